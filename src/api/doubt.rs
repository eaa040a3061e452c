//! Repairs or withholds an answer that doubles, rather than the formula, have decided, or at which the search stalled.

use super::{Problem, Solution, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::global::{Check, Outcome};
use crate::interval::Interval;
use crate::limits;
use crate::local::Solver;
use crate::model::{Model, Variable};
use crate::nlp::region::Region;
use crate::nlp::scales;
use crate::outcome::{Method, Sense, Status, Stop, Verdict};
use crate::verify::{has_sure_value, is_lost_in_underflow, leans_on_overflow, rises_beyond, stays_low_beyond};

/// The variables that a refusal shows of a point.
const SHOWN: usize = 4;

impl Solution {
    /// Whether the formula curves the wrong way at the best point, which then is not even a local optimum.
    pub(super) fn is_on_a_slope(&self) -> bool {
        let may_be_regular = |verdict| matches!(verdict, Verdict::Nondegenerate | Verdict::Unknown);
        self.hessian.as_ref().filter(|hessian| may_be_regular(hessian.verdict)).is_some_and(|hessian| {
            if self.sense == Sense::Maximize {
                hessian.eigenvalues.last().is_some_and(|&most| most > 0.0)
            } else {
                hessian.index > 0
            }
        })
    }

    /// A search that ended by itself on a slope has found no minimum. One that was cut short reports its best so far.
    pub(super) fn withhold_if_stalled(&mut self) {
        let has_ended = self.run.method == Method::Auto && matches!(self.run.stop, Stop::Work | Stop::Agreement);
        if has_ended && !self.proved && self.is_on_a_slope() {
            self.status = Status::NotFound;
            self.minima.remove(0);
        }
    }
}

impl Problem {
    /// A warning for constraints that no point meets in real arithmetic, though one does within the tolerance.
    pub(super) fn near_miss(&self, outcome: &Outcome) -> Option<String> {
        let nearest = outcome.minima.first().filter(|_| outcome.status() == Status::Infeasible)?;
        let warning = "no point meets the constraints exactly, but one misses them by less than 1e-9 of their size; \
                       rounded data can cause that";
        (outcome.claim.is_proved() && self.nlp().ok()?.is_feasible(&nearest.at.x)).then(|| warning.into())
    }

    fn place_in_words(&self, x: &[f64]) -> String {
        match x {
            [] => String::new(),
            _ => format!(" at {}", text::point(&self.point(&self.model.chosen(x)), 10, SHOWN)),
        }
    }

    /// Refuses an outcome that the range of doubles has decided.
    pub(super) fn check_range(&self, outcome: &Outcome) -> Result<(), Error> {
        let Some(x) = outcome.minima.first().map(|best| &best.at.x) else { return Ok(()) };
        let status = outcome.status();
        let is_proved = outcome.claim.is_proved();
        let cure = "work with the logarithm: write `ln(...)` round a product, and `lgamma(n + 1)` for that of `n!`";
        let refusal =
            |what: &str, help: &str| Err(Error::new(format!("{what}{}", self.place_in_words(x))).with_help(help));
        let is_too_large = |(variable, x): (&Variable, &f64)| variable.integer && x.abs() > limits::WHOLE;

        if status == Status::Minimum && self.minimised.variables.iter().zip(x).any(is_too_large) {
            let what = "whole numbers past 2^53 cannot be told apart, but the best point found is";
            return refusal(what, "bound the integer, or count it from a number near there, as in `k = 10^18 + j`");
        }
        if status == Status::Minimum && outcome.minima[0].at.value.abs() >= f64::MAX {
            if self.minimised.formula.value(&Interval::points(x)).distance_from_zero() < f64::MAX.sqrt() {
                return refusal("part of the formula overflows or underflows", cure);
            }
            let size = outcome
                .logarithm
                .map_or("past 1e308".into(), |logarithm| format!("about {}", text::exponential(logarithm, 6)));
            return refusal(&format!("the best value is too large for a double: its size is {size}"), cure);
        }
        if outcome.logarithm.is_some() {
            return Ok(());
        }
        if (outcome.claim.underflows() || self.minimised.formula.is_steep()) && self.has_underflowed(x, status) {
            return refusal("the formula underflows, so no point can be told from another. It is below 1e-290", cure);
        }
        // Far enough out, some part of any formula without a minimum overflows.
        let is_far = x.iter().any(|x| x.abs() > Region::HORIZON);
        let matters = || match status {
            Status::Unbounded | Status::NotAttained if is_far => rises_beyond(&self.minimised, x),
            Status::Unbounded => !stays_low_beyond(&self.minimised, x),
            status => status == Status::Minimum,
        };
        if !is_proved && leans_on_overflow(&self.minimised, x) && matters() {
            let help = format!("use units nearer 1, or bound the variables, or {cure}");
            return refusal("part of the formula overflows, so the search could not look past its best point", &help);
        }
        Ok(())
    }

    /// Whether underflow hides the best point of the formula, or of one of its independent parts.
    fn has_underflowed(&self, x: &[f64], status: Status) -> bool {
        // A positive formula may truly fade to nothing. A negative one that does is at its worst there.
        let is_lost = |model: &Model, x: &[f64]| {
            let is_negative = model.formula.value(&Interval::points(x)).hi <= 0.0;
            (status == Status::Minimum || (status == Status::NotAttained && is_negative))
                && is_lost_in_underflow(model, x)
        };
        match self.minimised.split() {
            Some(pieces) => pieces.iter().any(|piece| is_lost(&piece.model, &piece.select(x))),
            None => is_lost(&self.minimised, x),
        }
    }

    /// Like [`Self::check_range`]. Then, if rounding leaves the best value in doubt, it takes a point next to the best
    /// at which it does not, or else refuses.
    pub(super) fn without_doubt(&self, mut outcome: Outcome, budget: &Budget) -> Result<Outcome, Error> {
        self.check_range(&outcome)?;
        // A point next to a permutation is none.
        let is_settled = outcome.claim.is_proved() || outcome.logarithm.is_some() || self.model.has_permutations();
        if outcome.status() != Status::Minimum || is_settled {
            return Ok(outcome);
        }
        let Some(best) = outcome.minima.first_mut() else { return Ok(outcome) };
        let spread = |x: &[f64]| self.nlp().map_or(0.0, |nlp| scales::spread(nlp, x, budget));
        let is_sure = |x: &[f64]| has_sure_value(&self.model, &self.model.chosen(x), || spread(x));
        if is_sure(&best.at.x) {
            return Ok(outcome);
        }
        let solver = Solver::within(self.nlp()?, budget)?;
        let finishing = budget.with_grace();
        *best = Check::new(&solver, &finishing).sure_neighbour(best, outcome.verified.clone(), is_sure).ok_or_else(
            || {
                Error::new(format!("rounding leaves the formula's value in doubt{}", self.place_in_words(&best.at.x)))
                    .with_help("cancel its large terms on paper, or bound the variables away from there")
            },
        )?;
        Ok(outcome)
    }
}
