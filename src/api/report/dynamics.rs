//! The lines of a report that say how the chains were run, and how they fared.

use crate::api::Run;
use crate::api::text::{brief, counted, digits, percent};
use std::fmt::{Formatter, Result};

impl Run {
    pub(super) fn dynamics(&self, f: &mut Formatter, has_theorem: bool) -> Result {
        let Some(annealing) = &self.annealing else { return Ok(()) };
        let chains = counted(self.chains, "chain", "chains");
        let steps = self.chain_steps / self.chains.max(1) as u64;
        let e = brief(annealing.e);
        let eta0 = digits(annealing.eta0, 3);
        let theta = annealing.theta;
        let heat = match (&annealing.schedule, annealing.ratio) {
            (_, Some(ratio)) if annealing.control.is_some() => {
                format!("temperatures from {} to {e}", digits(annealing.e / ratio, 3))
            }
            (Some(schedule), _) if schedule.contains('E') => format!("tau = {schedule}, E = {e}"),
            (Some(schedule), _) => format!("tau = {schedule}"),
            (None, _) => format!("E = {e}"),
        };
        let ratio = annealing.ratio.filter(|_| annealing.control.is_none());
        let ratio = ratio.map_or(String::new(), |ratio| format!(", ratio {}", brief(ratio)));
        let decay = if theta == 0.0 { String::new() } else { format!(" k^-{theta}") };
        let method = self.method;
        let time = digits(annealing.time, 3);
        writeln!(
            f,
            "Method {method}: {chains}, {steps} steps each, {heat}{ratio}, eta_k = {eta0}{decay}, up to t = {time}."
        )?;
        if let Some(control) = &annealing.control {
            let [entropy, discount] = [control.entropy, control.discount].map(|term| digits(term, 3));
            let cells = control.cells;
            let residual = digits(control.residual, 2);
            writeln!(
                f,
                "HJB equation: lambda = {entropy}, rho = {discount}, {cells} cells a side, residual {residual}."
            )?;
        }
        let uncovered = if annealing.tamed > 0.0 && has_theorem { ", which Theorem 2 does not cover" } else { "" };
        let shares = [
            annealing.in_best_well.map(|share| format!("{} of chains ended in this well", percent(share))),
            Some(format!("{} of steps were tamed{uncovered}", percent(annealing.tamed))),
            annealing.capped.map(|share| format!("{} were capped", percent(share))),
            (annealing.rejected > 0.0)
                .then(|| format!("{} left the domain and were undone", percent(annealing.rejected))),
        ];
        writeln!(f, "{}.", shares.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
