//! The text report of a landscape.

use crate::api::text::{self, brief, counted};
use crate::api::{CriticalPoint, Landscape};
use crate::outcome::{Basis, Sense, Verdict};
use std::fmt::{Display, Formatter, Result};

/// The most points of one kind that are listed.
const MOST: usize = 6;

impl Display for Landscape {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let points = &self.critical_points;
        match (self.critical_depth, self.critical_depth_basis) {
            (Some(depth), basis) => writeln!(f, "E* = {} ({basis})", text::digits(depth, 10)),
            (_, Basis::Undefined) => {
                writeln!(f, "E* is undefined: the function has no minimum, or does not rise at infinity")
            }
            _ => writeln!(f, "E* not computed"),
        }?;
        text::reading(f, self.reading())?;
        let extent = if self.complete { "proved to be all" } else { "as found and listed; there may be more" };
        writeln!(f, "{}, {extent}.", counted(points.len(), "critical point", "critical points"))?;
        let kind = |point: &CriticalPoint| {
            usize::from(!point.is_optimum) + usize::from(!point.is_optimum && point.joins.is_none())
        };
        let optima = if self.sense == Sense::Maximize { "Maxima" } else { "Minima" };
        let numbered: Vec<(usize, &CriticalPoint)> = (1..).zip(points).collect();
        for run in numbered.chunk_by(|a, b| kind(a.1) == kind(b.1)) {
            writeln!(f, "{}:", [optima, "Passes", "Others"][kind(run[0].1)])?;
            let is_shown = |(at, (number, _)): &(usize, &(usize, &CriticalPoint))| {
                *at < MOST || Some(number - 1) == self.deepest_trap
            };
            let shown: Vec<_> = run.iter().enumerate().filter(is_shown).collect();
            for (_, (number, point)) in &shown {
                let value = text::digits(point.value.unwrap_or(f64::NAN), 8);
                writeln!(f, "{number:>4}  {value} at {}{}", text::point(&point.point, 6, 4), notes(point))?;
            }
            if run.len() > shown.len() {
                writeln!(f, "      and {} more", run.len() - shown.len())?;
            }
        }
        if let Some(escape) = &self.eyring_kramers {
            let time = escape.time.map_or("more than 1e308".into(), brief);
            writeln!(
                f,
                "Eyring-Kramers: the deepest trap empties at the rate {}, in a mean time of {time}.",
                brief(escape.rate)
            )?;
        }
        writeln!(f, "Assumptions:")?;
        self.assumptions.labelled().into_iter().try_for_each(|(label, assumption)| {
            let verdict = match assumption.holds {
                Some(holds) => format!("{}, {}", if holds { "holds" } else { "fails" }, assumption.basis),
                None => "unknown".into(),
            };
            writeln!(f, "  {label:<24}{verdict}: {}", assumption.why)
        })
    }
}

/// Where the Hessian is singular or missing, its index says little.
fn shape(point: &CriticalPoint) -> String {
    match point.kind {
        Some(kind) if point.verdict == Verdict::Nondegenerate => format!("{kind}, index {}", point.index),
        Some(kind) => kind.to_string(),
        None => format!("index {}", point.index),
    }
}

fn notes(point: &CriticalPoint) -> String {
    let mut joined: Vec<usize> = point.joins.iter().flatten().chain(&point.also_joins).copied().collect();
    joined.sort_unstable();
    let joined: Vec<String> = joined.iter().map(|end| (end + 1).to_string()).collect();
    let notes = [
        point.depth.zip(point.exit).map(|(depth, exit)| format!("depth {} over {}", brief(depth), exit + 1)),
        point
            .eyring_kramers
            .as_ref()
            .and_then(|escape| escape.time)
            .map(|time| format!("escape time {}", text::digits(time, 3))),
        (!point.is_optimum).then(|| shape(point)),
        joined.split_last().map(|(last, rest)| format!("joins {} and {last}", rest.join(", "))),
        (point.verdict != Verdict::Nondegenerate).then(|| point.verdict.to_string()),
    ];
    notes.into_iter().flatten().map(|note| format!("; {note}")).collect()
}
