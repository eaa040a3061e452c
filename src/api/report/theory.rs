//! What the theorems say of a schedule, and the reports of the tail and the sample.

use crate::api::text::{self, brief, digits};
use crate::api::{Assumption, Assumptions, Sample, Tail, Theory};
use crate::outcome::{Basis, Method};
use crate::phrase::Spelling;
use std::fmt::{Formatter, Result};

impl Assumptions {
    pub(super) fn labelled(&self) -> [(&'static str, &Assumption); 7] {
        [
            ("1(i) non-degeneracy", &self.nondegenerate),
            ("1(ii) growth", &self.growth),
            ("1(ii) curvature", &self.curvature),
            ("2(i) one minimum", &self.unique_minimum),
            ("2(ii) unique passes", &self.unique_saddles),
            ("2(iii) one barrier", &self.dominant_barrier),
            ("3 Lipschitz gradient", &self.lipschitz),
        ]
    }
}

impl Theory {
    pub(super) fn report(&self, f: &mut Formatter) -> Result {
        let e = brief(self.e);
        let delta = digits(self.delta, 4);
        let theorem = if self.steps_qualify.is_some() { 2 } else { 1 };
        let depth = self
            .critical_depth
            .map(|depth| format!("the critical depth E* = {} ({})", brief(depth), self.critical_depth_basis));
        if self.applies == Some(false) {
            let beside = depth.map_or(String::new(), |depth| format!(", which must have E above {depth}"));
            return writeln!(f, "The theorems speak only of langevin at E/ln(e + t){beside}.");
        }
        match (depth, self.above_critical_depth) {
            (Some(depth), Some(true)) => writeln!(f, "E = {e} is above {depth}."),
            (Some(depth), _) => {
                writeln!(f, "E = {e} is not above {depth}: no guarantee. Some chains stay in a wrong well for ever.")
            }
            _ if self.critical_depth_basis == Basis::Undefined => {
                writeln!(f, "E* is undefined for this function: no guarantee.")
            }
            _ => writeln!(f, "E* not computed: that needs more work than a run spends on it. See `sa-jit landscape`."),
        }?;
        if let Some(rate) = self.rate {
            writeln!(
                f,
                "Under its assumptions, Theorem {theorem} bounds P(f > min f + {delta}) by C t^-({} - epsilon), for an unknown C.",
                digits(rate, 4)
            )?;
        }
        if let Some(best) = self.best_e {
            writeln!(
                f,
                "For delta = {delta}, E = {} would give the best exponent, {}.",
                digits(best, 4),
                digits(self.delta / best, 4)
            )?;
        }
        let steps = self.steps_qualify.map(|qualify| match (qualify, self.above_critical_depth) {
            (false, _) => "The steps fail condition (6), which needs 1/2 < theta <= 1, so Theorem 2 does not apply.",
            (true, Some(true)) => "The steps meet conditions (6) and (7).",
            (true, _) => "The steps meet condition (6); (7) needs E > E*.",
        });
        let failing = self
            .assumptions
            .iter()
            .flat_map(Assumptions::labelled)
            .filter(|(_, assumption)| assumption.holds == Some(false));
        let failing = failing.map(|(label, _)| label).collect::<Vec<_>>().join(", ");
        let failing = (!failing.is_empty()).then(|| format!("Failing assumptions: {failing}."));
        let line = steps.into_iter().chain(failing.as_deref()).collect::<Vec<_>>().join(" ");
        if line.is_empty() { Ok(()) } else { writeln!(f, "{line}") }
    }
}

impl Tail {
    pub(crate) fn write_report(&self, f: &mut Formatter, _: Spelling) -> Result {
        let process = match &self.run {
            None => "the continuous process".into(),
            Some(run) if run.method == Method::Exchange => "the coldest rung of each ladder".into(),
            Some(run) if run.method == Method::InfiniteSwapping => "the lower copy of each pair".into(),
            Some(run) => text::counted(run.chains, "chain", "chains"),
        };
        let delta = digits(self.theory.delta, 4);
        let best = brief(self.minimum);
        let start = text::point(&self.start, 6, 4);
        writeln!(
            f,
            "The chance of being more than {delta} from the best value found, {best}, for {process} from {start}:"
        )?;
        text::reading(f, self.reading())?;
        for row in &self.tail {
            let error = row.standard_error.map_or(String::new(), |error| format!(" ± {}", digits(error, 2)));
            writeln!(f, "  t = {:<8} {}{error}", digits(row.t, 4), digits(row.probability, 4))?;
        }
        if let [.., a, b] = &self.tail[..]
            && let slope = (a.probability / b.probability).ln() / (b.t / a.t).ln()
            && slope.is_finite()
        {
            let caution = if self.theory.applies == Some(false) {
                ""
            } else {
                " No finite run can confirm or refute the theorem."
            };
            writeln!(f, "Between the last two times it falls as t^{}.{caution}", digits(-slope, 3))?;
        }
        match (&self.run, &self.schedule) {
            (Some(run), _) => run.dynamics(f, self.theory.applies != Some(false))?,
            (None, Some(schedule)) => writeln!(f, "The temperature is {schedule}.")?,
            (None, None) => {}
        }
        self.theory.report(f)
    }
}

impl Sample {
    pub(crate) fn write_report(&self, f: &mut Formatter, _: Spelling) -> Result {
        writeln!(
            f,
            "At tau = {}, the formula's mean is {}.",
            brief(self.tau),
            digits(self.mean_f.unwrap_or(f64::NAN), 4)
        )?;
        text::reading(f, self.reading())?;
        for ((name, mean), variance) in self.mean.iter().zip(self.variance.as_slice()).take(12) {
            let known = (mean.abs() / variance.sqrt()).log10().clamp(0.0, 12.0) as usize + 4;
            writeln!(f, "  {name}: mean {}, variance {}", digits(mean, known), digits(*variance, 3))?;
        }
        if self.variables.len() > 12 {
            writeln!(f, "  and {} more; the JSON has them all", self.variables.len() - 12)?;
        }
        let run = &self.run;
        writeln!(f, "{} chains with exchanges, {} steps each.", run.chains, run.chain_steps / run.chains as u64)
    }
}
