//! AMPL's solver protocol, from David Gay's "Hooking Your Solver to AMPL": a model in, and a `.sol` file out.

use super::builder::Source;
use super::{Builder, Options, Problem, Values, text};
use crate::claims::optimum::is_status_proved;
use crate::error::Error;
use crate::front::{Parsed, nl};
use crate::global::Outcome;
use crate::outcome::{Status, Stop};
use std::sync::Arc;

// The first number of each class of result.
const PROVED: u32 = 0;
const BEST_FOUND: u32 = 1;
const INFEASIBLE: u32 = 200;
const UNBOUNDED: u32 = 300;
const LIMIT: u32 = 400;
const LIMIT_WITHOUT_A_POINT: u32 = 470;
const FAILURE: u32 = 500;

/// A model in the `.nl` format, which AMPL, Pyomo and JuMP write.
pub struct Nl {
    header: nl::Header,
    model: Arc<Parsed>,
}

/// What a `.sol` file says.
#[derive(Default)]
struct Ending {
    code: u32,
    message: String,
    values: Vec<f64>,
    duals: Vec<f64>,
}

/// The code and the words for a run. It `is_finished` unless a limit ended it before it had what was asked for.
fn judged(status: Status, is_proved: bool, is_finished: bool) -> (u32, &'static str) {
    match status {
        Status::Infeasible if is_proved => (INFEASIBLE, "infeasible, proved"),
        Status::Infeasible => (INFEASIBLE, "no feasible point was found"),
        Status::Unbounded => (UNBOUNDED, "the objective seems to be unbounded"),
        Status::NotAttained => (UNBOUNDED, "the objective seems to approach a limit that no point attains"),
        Status::Undefined => (FAILURE, "no point was found at which the objective has a value"),
        Status::Minimum if is_proved => (PROVED, "global optimum, proved"),
        Status::Minimum if is_finished => (BEST_FOUND, "best optimum found, not proved"),
        Status::Minimum => (LIMIT, "stopped at a limit with the best point so far, not proved"),
        _ => (LIMIT_WITHOUT_A_POINT, "stopped at a limit before any feasible point was found"),
    }
}

impl Nl {
    /// Reads a file, text or binary. `names` and `labels` are the texts of the `.col` and `.row` files, or empty.
    pub fn parse(bytes: &[u8], names: &str, labels: &str) -> Result<Self, Error> {
        nl::read(bytes, names, labels).map(|(header, model)| Self { header, model: model.into() })
    }

    /// Begins the problem, whose variables keep the file's order.
    pub fn builder(&self) -> Builder {
        Builder::of(Source::Model(self.model.clone()))
    }

    /// Minimises, or with `prove` proves, and gives the text of the `.sol` file. Its first paragraph says how that went.
    pub fn solve(&self, options: &Options, prove: bool) -> String {
        let failure = |why: Error| {
            let code = if why.is_stopped() { LIMIT_WITHOUT_A_POINT } else { FAILURE };
            Ending { code, message: why.message().into(), ..Ending::default() }
        };
        let Ending { code, message, values, duals } = self.ending(options, prove).unwrap_or_else(failure);
        let nl::Header { options, tolerance, variables, rows, .. } = &self.header;
        let mut lines = vec![format!("sa-jit {}: {message}\n", env!("CARGO_PKG_VERSION"))];
        if !options.is_empty() {
            let count = options.len() + if tolerance.is_some() { 2 } else { 0 };
            let counts = [&[count], &options[..], &[*rows, duals.len(), *variables, values.len()]].concat();
            lines.extend(["Options".into()].into_iter().chain(counts.iter().map(usize::to_string)));
        }
        lines.extend(tolerance.iter().chain(&duals).chain(&values).map(|x| format!("{x:?}")));
        lines.join("\n") + &format!("\nobjno 0 {code}\n")
    }

    fn ending(&self, options: &Options, prove: bool) -> Result<Ending, Error> {
        let problem = self.builder().build()?;
        let ((code, words), point, outcome, warnings) = if prove {
            let (proof, outcome) = problem.proving(options)?;
            let is_proved = is_status_proved(proof.status, proof.proved, proof.attained);
            // The search may have a point that the prover could not verify.
            let searched = outcome.minima.first().filter(|_| proof.status == Status::Minimum);
            let point = searched.map(|best| problem.point(&problem.model.chosen(&best.at.x))).or(proof.point);
            (judged(proof.status, is_proved, proof.proved), point, outcome, proof.warnings)
        } else {
            let (found, outcome) = problem.minimizing(options)?;
            let is_proved = is_status_proved(found.status, found.proved, found.attained);
            let is_cut_short = found.run.stop == Stop::Interrupted || found.target_met == Some(false);
            // A search that stalled has a feasible point to give.
            let has_stalled = found.status == Status::NotFound && outcome.status() == Status::Minimum;
            let status = if has_stalled { Status::Minimum } else { found.status };
            (judged(status, is_proved, !is_cut_short && !has_stalled), found.point, outcome, found.warnings)
        };
        let mut values = point.as_ref().map_or(&[][..], Values::as_slice).to_vec();
        let value = problem.value(&values).ok().filter(|_| code != INFEASIBLE && code != UNBOUNDED);
        let objective = value.map_or(String::new(), |value| format!("; objective {}", text::digits(value, 12)));
        let message = [vec![format!("{words}{objective}")], warnings].concat().join("\n");
        let duals = value.and_then(|_| problem.duals(&outcome, self.header.rows)).unwrap_or_default();
        // Special ordered sets have added variables.
        values.truncate(self.header.variables);
        Ok(Ending { code, message, values, duals })
    }
}

impl Problem {
    /// A dual solution for the first rows: the objective's derivative by each one's right side, where that is unique.
    /// A model with integers or logic has none.
    fn duals(&self, outcome: &Outcome, rows: usize) -> Option<Vec<f64>> {
        if self.minimised.variables.iter().any(|variable| variable.integer)
            || self.model.rows.iter().any(|row| row.is_logic)
        {
            return None;
        }
        let multipliers = outcome.minima.first()?.multipliers.as_ref()?;
        Some(multipliers.values.iter().take(rows).map(|value| 0.0 - self.sign() * value).collect())
    }
}
