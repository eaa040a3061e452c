//! Proves an enclosure of the global minimum, with searches for the upper bound between the rounds.

use super::record::{answer, finite, result};
use super::{Options, Problem, Values, text};
use crate::bound;
use crate::budget::{Budget, Stream};
use crate::error::Error;
use crate::interval::Interval;
use crate::nlp::Nlp;
use crate::nlp::region::normal;
use crate::outcome::{Sense, Status, Stop};

/// Interval operations in the first round, and in all rounds of a proof that has no time limit: about half a minute.
const FIRST_EFFORT: u64 = 600_000;
const MOST_EFFORT: u64 = 3_000_000_000;
/// A round's search may spend this many compiled operations for each interval operation of its proof.
const SEARCH_SHARE: u64 = 30;

result! {
    /// Two numbers between which the global minimum lies; after `maximize`, the global maximum.
    Proof {
        /// Whether the two are within the tolerance.
        proved: bool => bool,
        /// True in real arithmetic, also if the proof did not close. Absent if no finite bound is known.
        lower: Option<f64> => Option<f64>,
        /// As `lower`.
        upper: Option<f64> => Option<f64>,
        /// The best point known.
        point: Option<Values> => Option<&Values>,
        /// Whether it was shown that just one point attains the optimum.
        unique: bool => bool,
        /// Whether the problem has a minimum. Unless the proof closed, this is the search's opinion.
        status: Status => Status,
        /// Why the work ended.
        stop: Stop => Stop,
        /// How long it took.
        seconds: f64 => f64,
    }
}

/// How much the function varies near a point, up to 1.
fn spread(nlp: &Nlp, x: &[f64], budget: &Budget) -> f64 {
    let (mut random, mut evaluator) = (budget.random(Stream::Sizes), nlp.compiled.evaluator());
    let here = evaluator.value_at(x);
    let rises = (0..15).map(|_| {
        let moved =
            x.iter().zip(&nlp.region.axes).map(|(x, axis)| axis.admit(x + 0.1 * axis.unit * normal(&mut random)));
        (evaluator.value_at(&moved.collect::<Vec<_>>()) - here).abs()
    });
    crate::linalg::median(rises).unwrap_or(0.0).min(1.0)
}

impl Problem {
    /// Encloses the global minimum by interval arithmetic. It reads the options `tol`, `time`, `threads` and `seed`.
    pub fn prove(&self, options: &Options) -> Result<Proof, Error> {
        let budget = options.budget()?.showing(self.sign(), self.offset.value);
        let (nlp, tol) = (self.nlp()?, options.tol.unwrap_or(1e-6));
        let mut proof = bound::Proof::new(nlp)?;
        let (mut effort, mut status, mut wants_search) = (FIRST_EFFORT, Status::Minimum, true);
        let allowed = |proof: &bound::Proof| match proof.best_point() {
            Some(x) => tol * bound::size(proof.bounds().upper(), self.offset.value).max(spread(nlp, x, &budget)),
            _ => 0.0,
        };
        let is_closed = |proof: &bound::Proof| {
            let Interval { lo, hi, .. } = self.with_offset(proof.bounds().lower(), proof.bounds().upper());
            let rounding = proof.bounds().rounding() + 4.0 * f64::EPSILON * self.offset.value.abs();
            hi.is_finite() && hi - lo <= allowed(proof).max(rounding.min(tol * hi.abs()))
        };
        let stop = loop {
            if wants_search {
                let mut searching = budget.clone();
                searching.seed = budget.seed.wrapping_add(effort - FIRST_EFFORT);
                let outcome = self.search(SEARCH_SHARE * effort, &searching)?;
                outcome.minima.first().inspect(|best| proof.offer(&best.at.x, &budget));
                (status, wants_search) = (outcome.status, outcome.stop == Stop::Work || effort > 4 * FIRST_EFFORT);
            }
            let is_hopeful =
                !is_closed(&proof) && proof.advance(0.9 * allowed(&proof), &budget.with_interval_work(effort));
            match budget.halt() {
                _ if is_closed(&proof) => break Stop::Proved,
                _ if proof.bounds().lower() == f64::INFINITY => break Stop::Proved,
                Some(stop) => break stop,
                _ if effort > 20 * FIRST_EFFORT && (!is_hopeful || status == Status::Unbounded) => break Stop::Work,
                _ if options.time.is_none() && 2 * effort > MOST_EFFORT => break Stop::Work,
                _ => {
                    (effort, wants_search) =
                        (effort.saturating_mul(2).min(1 << 50), wants_search || effort > 4 * FIRST_EFFORT)
                }
            }
        };
        let status = match status {
            _ if proof.bounds().lower() == f64::INFINITY => {
                if self.model.rows.is_empty() {
                    Status::Undefined
                } else {
                    Status::Infeasible
                }
            }
            Status::NotAttained => status,
            _ if stop == Stop::Proved || (proof.bounds().upper().is_finite() && status != Status::Unbounded) => {
                Status::Minimum
            }
            _ => status,
        };
        let unique = stop == Stop::Proved && proof.prove_unique(&budget).is_some();
        let bounds = self.with_offset(proof.bounds().lower(), proof.bounds().upper());
        let bounds = if self.model.maximize { -bounds } else { bounds };
        Ok(answer!(Proof, self.model, [], {
            proved: stop == Stop::Proved,
            lower: finite(bounds.lo),
            upper: finite(bounds.hi),
            point: proof.best_point().map(|x| self.point(x)),
            unique,
            status,
            stop,
            seconds: self.reading_seconds + budget.seconds(),
        }))
    }

    fn with_offset(&self, lower: f64, upper: f64) -> Interval {
        Interval::new(lower, upper) + self.offset.range
    }
}

impl std::fmt::Display for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.proved && self.point.is_none() {
            return writeln!(f, "proved: no point meets the constraints and gives the formula a value");
        }
        // Shortest round-trip digits could fall inside the true interval, so each end moves out by one double first.
        let [lower, upper] = [
            self.lower.map_or(f64::NEG_INFINITY, |x| text::outward(x, f64::next_down)),
            self.upper.map_or(f64::INFINITY, |x| text::outward(x, f64::next_up)),
        ];
        let best = if self.sense == Sense::Maximize { "maximum" } else { "minimum" };
        let best = if self.status == Status::NotAttained { "limit, which seems not to be attained," } else { best };
        writeln!(
            f,
            "{}: the global {best} is in [{lower:?}, {upper:?}]",
            if self.proved { "proved" } else { "not closed" }
        )?;
        text::reading(f, self.reading())?;
        if let Some(point) = self.point.as_ref().filter(|_| !self.variables.is_empty()) {
            writeln!(
                f,
                "{}:",
                if self.unique {
                    "Just one point attains it. The best point known is"
                } else {
                    "The best point known is"
                }
            )?;
            text::grid(f, point)?;
        }
        let advice = match (self.stop, self.status) {
            (Stop::Proved, _) => "",
            (_, Status::Unbounded) => " The search suggests that the formula is unbounded.",
            (_, Status::Undefined | Status::Infeasible) => " No point was found at which the problem has a value.",
            _ => {
                " The bounds are true, but not within the tolerance; more --time, a greater --tol or tighter bounds may help."
            }
        };
        writeln!(f, "Gap {}. Took {}.{advice}", text::digits(upper - lower, 2), text::duration(self.seconds))
    }
}
