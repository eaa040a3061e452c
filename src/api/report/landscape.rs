//! The text report of a landscape.

use crate::api::text::{self, brief, counted};
use crate::api::{CriticalPoint, Landscape};
use crate::outcome::{Basis, Sense, Verdict};
use crate::phrase::Spelling;
use std::fmt::{Formatter, Result};

/// The most points of one kind that are listed.
const MOST: usize = 6;

impl Landscape {
    pub(crate) fn write_report(&self, f: &mut Formatter, _: Spelling) -> Result {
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
        let title = |point: &CriticalPoint| match (point.is_optimum, self.sense) {
            (true, Sense::Maximize) => "Maxima",
            (true, Sense::Minimize) => "Minima",
            (false, _) if point.joins.is_some() => "Passes",
            (false, _) => "Others",
        };
        let mut first = 0;
        for group in points.chunk_by(|a, b| title(a) == title(b)) {
            writeln!(f, "{}:", title(&group[0]))?;
            let mut hidden = 0;
            for (point, k) in group.iter().zip(first..) {
                if k - first >= MOST && Some(k) != self.deepest_trap {
                    hidden += 1;
                    continue;
                }
                let value = text::digits(point.value.unwrap_or(f64::NAN), 8);
                writeln!(f, "{:>4}  {value} at {}{}", k + 1, text::point(&point.point, 6, 4), notes(point))?;
            }
            if hidden > 0 {
                writeln!(f, "      and {hidden} more")?;
            }
            first += group.len();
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
        for (label, assumption) in self.assumptions.labelled() {
            let verdict = match assumption.holds {
                Some(holds) => format!("{}, {}", if holds { "holds" } else { "fails" }, assumption.basis),
                None => "unknown".into(),
            };
            writeln!(f, "  {label:<24}{verdict}: {}", assumption.why)?;
        }
        Ok(())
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
