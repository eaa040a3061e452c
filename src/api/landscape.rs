//! Maps a problem's landscape, and words it for the formula as it was typed.

use super::record::{answer, finite, record, result};
use super::stats::stats;
use super::terrain::Terrain;
use super::theory::{Assumptions, assumptions};
use super::{Options, Problem, Values, text};
use crate::error::Error;
use crate::landscape::{self, Judgement, Map};
use crate::outcome::{Basis, Kind, Status, Verdict};
use crate::phrase::{OptionName, phrase};

/// The least barrier that needs no warning, in multiples of the temperature. The Eyring-Kramers formula is asymptotic in this ratio; three is a rule of thumb.
const LEAST_BARRIER: f64 = 3.0;

result! {
    /// A formula's critical points, how they connect, and what follows for the theorems of Tang and Zhou.
    ///
    /// Depths and assumptions describe the function that is minimised, which after `maximize` is minus the formula.
    Landscape {
        /// Whether the formula has a minimum.
        status: Status => Status,
        /// Minima first, then passes, then the rest; within each kind, best first.
        critical_points: Vec<CriticalPoint> => &[CriticalPoint],
        /// Whether intervals proved that there are no others.
        complete: bool => bool,
        /// E*: the greatest climb from a minimum that is not global to one that is.
        critical_depth: Option<f64> => Option<f64>,
        /// What E* rests on.
        critical_depth_basis: Basis => Basis,
        /// The position in `critical_points` of the minimum whose depth is E*.
        deepest_trap: Option<usize> => Option<usize>,
        /// The paper's assumptions.
        assumptions: Assumptions => &Assumptions,
        /// Given a temperature, the escape from the deepest trap.
        eyring_kramers: Option<Escape> => Option<&Escape>,
    }
}

record! {
    /// A point where the gradient vanishes, or is held by bounds.
    CriticalPoint {
        /// Where it is.
        point: Values => &Values,
        /// The formula's value there.
        value: Option<f64> => Option<f64>,
        /// The number of negative eigenvalues.
        index: usize => usize,
        /// Whether it is a minimum, a saddle or a maximum. At a degenerate point, it is judged from values nearby.
        kind: Option<Kind> => Option<Kind>,
        /// The eigenvalues of the Hessian on the free directions, ascending.
        eigenvalues: Vec<f64> => &[f64],
        /// Whether the point is isolated and smooth.
        verdict: Verdict => Verdict,
        /// Whether it is a local minimum; after `maximize`, a local maximum.
        is_optimum: bool => bool,
        /// For a pass, the positions in the list of the two minima that it joins.
        joins: Option<[usize; 2]> => Option<[usize; 2]>,
        /// For a degenerate pass, such as a monkey saddle, any further minima that it joins.
        #[serde(default)]
        also_joins: Vec<usize> => &[usize],
        /// For a minimum other than the best, the climb that it takes to reach a lower one.
        depth: Option<f64> => Option<f64>,
        /// The position in the list of the pass at the top of that climb.
        exit: Option<usize> => Option<usize>,
        /// Given a temperature, the escape over that pass.
        eyring_kramers: Option<Escape> => Option<&Escape>,
    }
}

record! {
    /// Escape from a well, by the Eyring-Kramers formula.
    Escape {
        /// Escapes in a unit of time.
        rate: f64 => f64,
        /// The mean time to escape, unless it overflows.
        time: Option<f64> => Option<f64>,
    }
}

impl Problem {
    /// Finds the critical points and the critical depth, and judges the assumptions of Tang and Zhou.
    ///
    /// It reads the options `tau`, `time` and `seed`.
    pub fn landscape(&self, options: &Options) -> Result<Landscape, Error> {
        self.refuse_constraints("landscape")?;
        let budget = self.budget(options)?;
        let effort = landscape::work_within(options.time);
        let Terrain { outcome, map } = self.terrain(effort, &budget)?;
        let landscape = match map {
            Some(map) => self.mapped(&map, outcome.status(), options),
            None if budget.is_over() || outcome.status() == Status::NotFound => self
                .unmapped(outcome.status(), "the run ended before the landscape was mapped; allow it more time".into()),
            None => {
                let why = "the problem is too large to map, or has no variables; a time limit such as ";
                self.unmapped(outcome.status(), options.spell(phrase![why, OptionName::Time.with(60), " allows more"]))
            }
        };
        Ok(Landscape { stats: stats(&budget), ..landscape })
    }

    fn unmapped(&self, status: Status, warning: String) -> Landscape {
        answer!(Landscape, self.model, [warning], {
            status,
            critical_points: Vec::new(),
            complete: false,
            critical_depth: None,
            critical_depth_basis: Basis::NotComputed,
            deepest_trap: None,
            eyring_kramers: None,
            assumptions: assumptions([(); 7].map(|()| Judgement::unknown("the landscape was not mapped"))),
        })
    }

    fn mapped(&self, map: &Map, status: Status, options: &Options) -> Landscape {
        let rank = |k: usize| (!map.points[k].is_minimum, !map.points[k].is_pass(), map.points[k].class.index);
        let mut order: Vec<usize> = (0..map.points.len()).collect();
        order.sort_by(|&a, &b| rank(a).cmp(&rank(b)).then(map.points[a].at.value.total_cmp(&map.points[b].at.value)));
        let mut place = vec![0; order.len()];
        for (at, &k) in order.iter().enumerate() {
            place[k] = at;
        }
        let deepest = map.flood.traps.first().filter(|_| map.critical_depth.is_some());
        let is_shallow = deepest.zip(options.tau).is_some_and(|((_, exit), tau)| exit.depth < LEAST_BARRIER * tau);
        let unfinished = "the work allowed ran out while new points were still turning up; ";
        let warnings = text::applying([
            (!map.exhausted, &options.spell(phrase![unfinished, OptionName::Time.alone(), " allows more"])),
            (!map.flood.is_connected, "no pass was found out of some minima, so E* may be greater"),
            (is_shallow, "the barrier is under three times tau, where the Eyring-Kramers formula is rough"),
        ]);
        answer!(Landscape, self.model, warnings, {
            status,
            critical_points: order.iter().map(|&k| self.critical_point(map, k, &place, options.tau)).collect(),
            complete: map.claims.is_complete(),
            critical_depth: map.critical_depth,
            critical_depth_basis: map.basis,
            deepest_trap: deepest.map(|&(trap, _)| place[trap]),
            eyring_kramers: deepest.and_then(|&(trap, exit)| map.escape_rate(trap, exit, options.tau?)).map(Escape::at),
            assumptions: assumptions(map.assumptions.clone()),
        })
    }

    /// The map's point `k`. `place` has the position in the result of each of the map's points.
    fn critical_point(&self, map: &Map, k: usize, place: &[usize], tau: Option<f64>) -> CriticalPoint {
        let point = &map.points[k];
        let exit = map.flood.exits[k];
        let hessian = self.hessian_as_typed(&point.class);
        let joined: Vec<usize> = point.joins.iter().map(|&end| place[end]).collect();
        let kind = match (point.is_minimum, self.model.maximize) {
            (false, _) if !point.is_maximum => Kind::Saddle,
            (true, false) | (false, true) => Kind::Minimum,
            _ => Kind::Maximum,
        };
        CriticalPoint {
            point: self.point(&point.at.x),
            value: finite(self.model.formula.value(&point.at.x)),
            index: hessian.index,
            kind: (hessian.verdict != Verdict::Unknown).then_some(kind),
            eigenvalues: hessian.eigenvalues,
            verdict: hessian.verdict,
            is_optimum: point.is_minimum,
            joins: joined.first_chunk().copied(),
            also_joins: joined.iter().skip(2).copied().collect(),
            depth: exit.map(|exit| exit.depth),
            exit: exit.map(|exit| place[exit.saddle]),
            eyring_kramers: exit.and_then(|exit| map.escape_rate(k, exit, tau?)).map(Escape::at),
        }
    }
}

impl Escape {
    fn at(rate: f64) -> Self {
        Self { rate, time: finite(1.0 / rate) }
    }
}
