//! The text report of a solution: the answer, then the verdict in plain words, then the rest.

use crate::api::text::{self, Estimate, brief, counted, percent};
use crate::api::{Hessian, Minimum, Run, Solution};
use crate::claims::optimum::is_status_proved;
use crate::global::is_tie;
use crate::outcome::{Basis, Method, Sense, Status, Stop, Verdict};
use crate::phrase::{OptionName, Spelling};
use crate::search::agreement;
use std::fmt::{Formatter, Result};

/// A point of more variables than this gets lines of its own.
const INLINE: usize = 4;
const MOST_OTHERS: usize = 5;
const MOST_DIFFERENCES: usize = 5;
const MOST_ACTIVE: usize = 8;
const MOST_ESTIMATES: usize = 12;
/// A smaller share of the value would be printed as no gap at all.
const LEAST_PERCENTAGE: f64 = 1e-4;

impl Solution {
    pub(crate) fn write_report(&self, f: &mut Formatter, spelling: Spelling) -> Result {
        self.headline(f)?;
        text::reading(f, self.reading())?;
        text::shown(f, &self.shown)?;
        if self.target_met == Some(false) {
            writeln!(f, "The target was not reached.")?;
        }
        if let Some(hessian) = &self.hessian {
            self.verdict(f, hessian)?;
        }
        if let Some(forms) = &self.closed_form {
            forms.write_report(f, &self.variables)?;
        }
        if let Some(digits) = &self.digits {
            writeln!(f, "With the digits that intervals verify, it is {} at:", digits.value)?;
            crate::api::digits::write_point(f, &self.variables, &digits.point)?;
        }
        self.constraints_in_force(f)?;
        self.uncertainty(f)?;
        self.others(f)?;
        if self.status == Status::Unbounded
            && let Some(point) = &self.point
        {
            writeln!(
                f,
                "Far out, it is {} at {}.",
                self.value.map_or("not finite".into(), brief),
                text::point(point, 6, INLINE)
            )?;
        }
        if let Some(theory) = &self.theory {
            theory.report(f)?;
        }
        self.work(f, spelling)
    }

    fn uncertainty(&self, f: &mut Formatter) -> Result {
        let Some(point) = self.point.as_ref().filter(|_| self.std_errors.is_some() || self.intervals.is_some()) else {
            return Ok(());
        };
        match self.std_errors {
            Some(_) => writeln!(f, "With standard errors, from the Hessian of a log-likelihood:")?,
            None => writeln!(f, "By the profile of a log-likelihood:")?,
        }
        let mut estimates = Estimate::all(point, self.std_errors.as_ref());
        estimates.truncate(MOST_ESTIMATES);
        estimates.extend(self.shown_errors.iter().flat_map(|errors| Estimate::all(&self.shown, Some(errors))));
        text::estimates(f, &estimates, self.ci.zip(self.intervals.as_ref()))?;
        text::more(f, point.as_slice().len(), MOST_ESTIMATES)
    }

    /// The words for a best point, for several, and for the way in which values get better.
    fn words(&self) -> (&'static str, &'static str, &'static str) {
        if self.sense == Sense::Maximize { ("maximum", "maxima", "rises") } else { ("minimum", "minima", "falls") }
    }

    /// A value that no double holds. It has one digit fewer for each that its exponent has.
    fn tiny_value(&self, logarithm: f64) -> String {
        let is_negative = self.lower.is_some_and(|lower| lower < 0.0) || self.upper.is_some_and(|upper| upper <= 0.0);
        let sign = if is_negative { "-" } else { "" };
        format!(
            "{sign}{}",
            text::exponential(logarithm, 12usize.saturating_sub(logarithm.abs().log10() as usize).max(1))
        )
    }

    fn headline(&self, f: &mut Formatter) -> Result {
        let (best, _, improves) = self.words();
        let value = text::value(self.value);
        let value = self.log_value.map_or(value, |logarithm| self.tiny_value(logarithm));
        let place = match &self.point {
            Some(point) if (1..=INLINE).contains(&self.variables.len()) => {
                format!(" at {}", text::point(point, 10, INLINE))
            }
            _ => String::new(),
        };
        let nearest_miss =
            if self.point.is_some() { format!(". The least violation found is{place}") } else { String::new() };
        match self.status {
            Status::Minimum if is_status_proved(self.status, self.proved, self.attained) => {
                writeln!(f, "{value}{place}: global {best}, proved")
            }
            Status::Minimum if self.variables.is_empty() => writeln!(f, "{value}: computed, with no proof"),
            Status::Minimum if self.proved => writeln!(
                f,
                "{value}{place}: best {best} found. It is proved that no point does noticeably better; that a point attains the {best} is not proved"
            ),
            Status::NotFound if self.is_on_a_slope() => writeln!(
                f,
                "no answer: the search stalled short of a local {best}; bounds, or units nearer 1, may help. It reached {value}{place}"
            ),
            Status::NotFound => {
                writeln!(f, "no answer: the run ended before any feasible point with a value was found")
            }
            Status::Undefined if self.proved => writeln!(f, "no {best}: the formula has no value at any point, proved"),
            Status::Minimum => writeln!(f, "{value}{place}: best {best} found"),
            Status::Unbounded => writeln!(f, "no {best}: the formula {improves} without limit"),
            Status::NotAttained => writeln!(
                f,
                "no {best}: the formula {improves} towards a limit that it never reaches. It is {value}{place}"
            ),
            Status::Infeasible if self.proved => writeln!(f, "no {best}: no point is feasible, proved{nearest_miss}"),
            Status::Infeasible => {
                writeln!(f, "no {best}: no feasible point was found, which is not a proof{nearest_miss}")
            }
            Status::Undefined => writeln!(f, "no {best}: the formula has no finite value at any point that was tried"),
        }?;
        match &self.point {
            Some(point) if self.variables.len() > INLINE && self.status != Status::Unbounded => text::grid(f, point),
            None => writeln!(f, "Variables: {}", text::shortened(self.variables.iter().cloned(), 12)),
            _ => Ok(()),
        }
    }

    fn verdict(&self, f: &mut Formatter, hessian: &Hessian) -> Result {
        let listed = text::shortened(hessian.eigenvalues.iter().map(|&value| brief(value)), 6);
        let eigenvalues = match hessian.eigenvalues.len() {
            _ if self.log_value.is_some() => String::new(),
            0 => String::new(),
            1 => format!(" Hessian eigenvalue {listed}."),
            _ => format!(" Hessian eigenvalues {listed}."),
        };
        match hessian.verdict {
            _ if self.variables.is_empty() => writeln!(f, "The formula has no variables."),
            Verdict::Nonsmooth => writeln!(
                f,
                "Non-smooth: the point is at a kink, a jump or the edge of the domain, so no Hessian describes it."
            ),
            Verdict::Degenerate => {
                let flat = match hessian.zero_modes {
                    0 => "some direction may be".into(),
                    count => counted(count, "direction is", "directions are"),
                };
                writeln!(
                    f,
                    "Degenerate to working precision: {flat} flat, so other points may be as good.{eigenvalues}"
                )
            }
            Verdict::Unknown if !self.is_on_a_slope() => {
                writeln!(
                    f,
                    "Whether the point is degenerate is unknown: that would take more time, or a smaller problem."
                )
            }
            _ if hessian.eigenvalues.is_empty() => {
                writeln!(f, "Non-degenerate: every variable is a whole number, or is held by a bound or a constraint.")
            }
            _ if self.is_on_a_slope() => writeln!(
                f,
                "Not yet a local {}: the search ended before it left this slope.{eigenvalues}",
                self.words().0
            ),
            _ if hessian.basis == Basis::Proved => writeln!(f, "Non-degenerate, verified by intervals.{eigenvalues}"),
            _ => writeln!(f, "Non-degenerate by a floating-point estimate.{eigenvalues}"),
        }
    }

    fn constraints_in_force(&self, f: &mut Formatter) -> Result {
        let active: Vec<_> = self.constraints.iter().filter(|constraint| constraint.active).collect();
        if !self.constraints.is_empty() {
            writeln!(f, "Active constraints: {} of {}.", active.len(), self.constraints.len())?;
        }
        for constraint in active.iter().take(MOST_ACTIVE) {
            let title = constraint.name.as_ref().unwrap_or(&constraint.label);
            match constraint.multiplier {
                Some(multiplier) => writeln!(f, "  {title}: multiplier {}", brief(multiplier)),
                None if self.status != Status::Infeasible => writeln!(f, "  {title}"),
                None => writeln!(f, "  {title}: broken by {}", text::value(constraint.violation)),
            }?;
        }
        text::more(f, active.len(), MOST_ACTIVE)?;
        if self.bound_multipliers.as_slice().is_empty() {
            return Ok(());
        }
        let each = self.bound_multipliers.iter().map(|(name, multiplier)| format!("{} for {name}", brief(multiplier)));
        writeln!(f, "Multipliers of active bounds: {}.", text::shortened(each, MOST_ACTIVE))
    }

    fn others(&self, f: &mut Formatter) -> Result {
        let others = &self.minima[usize::from(self.status == Status::Minimum).min(self.minima.len())..];
        let (optima, opposite) =
            if self.sense == Sense::Maximize { ("maxima", "minima") } else { ("minima", "maxima") };
        self.list(f, &format!("{} {optima}", if self.status == Status::Minimum { "Other" } else { "Local" }), others)?;
        self.list(f, &format!("Local {opposite}"), &self.other_extrema)?;
        if self.more_ties { writeln!(f, "More points tie with the best than are listed.") } else { Ok(()) }
    }

    fn list(&self, f: &mut Formatter, title: &str, others: &[Minimum]) -> Result {
        if !others.is_empty() {
            writeln!(f, "{title} found:")?;
        }
        for other in others.iter().take(MOST_OTHERS) {
            let is_tied = self.value.zip(other.value).is_some_and(|(best, value)| is_tie(best, value));
            let mut notes = String::from(if is_tied { " (tied)" } else { "" });
            if let Some(share) = other.share {
                notes += &format!(" ({} of chains)", percent(share));
            }
            if other.hessian.verdict != Verdict::Nondegenerate {
                notes += &format!(" ({})", other.hessian.verdict);
            }
            let place = match self.point.as_ref().filter(|_| self.status == Status::Minimum) {
                Some(best) if self.variables.len() > INLINE => {
                    text::differences(&other.point, best, 6, MOST_DIFFERENCES)
                }
                _ => text::point(&other.point, 6, INLINE),
            };
            writeln!(f, "  {} at {place}{notes}", text::value(other.value))?;
        }
        text::more(f, others.len(), MOST_OTHERS)
    }

    fn work(&self, f: &mut Formatter, spelling: Spelling) -> Result {
        let run = &self.run;
        run.dynamics(f, self.theory.is_some())?;
        if run.method != Method::Langevin && run.annealing.as_ref().is_some_and(|annealing| annealing.theta == 0.0) {
            let theta = spelling(&OptionName::Theta.alone());
            writeln!(
                f,
                "Constant steps reach a later t than langevin's default ones. To compare methods, give each the same {theta}."
            )?;
        }
        if self.status == Status::Minimum && !self.proved && !self.is_on_a_slope() && !self.variables.is_empty() {
            self.gap(f)?;
            run.evidence(f, !self.constraints.is_empty(), spelling)?;
        }
        Ok(())
    }

    /// How much better a point could be. Without constraints, the bound of a short proof is mostly too loose to tell.
    fn gap(&self, f: &mut Formatter) -> Result {
        let (bound, beyond) = if self.sense == Sense::Maximize { (self.upper, "above") } else { (self.lower, "below") };
        let Some((value, bound)) = self.value.zip(bound).filter(|_| !self.constraints.is_empty()) else {
            return Ok(());
        };
        let gap = (value - bound).abs();
        write!(f, "It is proved that no feasible point is {beyond} {bound}: a gap of {}", brief(gap))?;
        if (LEAST_PERCENTAGE..1.0).contains(&(gap / value.abs())) {
            write!(f, ", or {:.2}%", 100.0 * gap / value.abs())?;
        }
        writeln!(f, ".")
    }
}

impl Run {
    /// Under constraints, searches are drawn to the same places, and agree on a wrong value too often to be called strong.
    pub(super) fn evidence(&self, f: &mut Formatter, is_constrained: bool, spelling: Spelling) -> Result {
        let Some(agreeing) = self.agreeing.filter(|_| self.stop != Stop::Target) else { return Ok(()) };
        let is_enough = agreeing >= agreement::asked(self.chains - agreeing.min(self.chains));
        let searches = counted(self.chains, "independent search", "independent searches");
        let word = match (is_enough, is_constrained) {
            (true, false) => "Strong",
            (true, true) => "Some",
            (false, _) => "Weak",
        };
        write!(f, "{word} evidence: {agreeing} of {searches} reached this value.")?;
        if !is_constrained && (!is_enough || agreeing < self.chains) {
            let least = agreement::UNANIMOUS;
            let most = agreement::MOST_ASKED;
            write!(f, " Strong needs {least} and one more for each that missed, or {most} in all.")?;
        }
        if is_constrained || !is_enough {
            write!(f, "\nA longer search, such as {}, may do better.", spelling(&OptionName::Time.with(60)))?;
        }
        writeln!(f)
    }
}
