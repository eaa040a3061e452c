//! Runs a job once, and treats the results of all commands alike.

use super::terminal::{self, Exit};
use crate::api::Timed;
use crate::cli::args::Job;
use crate::cli::flags::in_shell;
use crate::{
    Builder, Error, Evaluation, Fit, Landscape, Options, Problem, Proof, Roots, Sample, Solution, Stat, Status, Tail,
};

/// A result, with its problem if a plot needs that.
#[expect(clippy::large_enum_variant, reason = "a run has only one")]
pub enum Answer {
    Solution(Solution, Problem),
    Evaluation(Evaluation, Problem),
    Landscape(Landscape, Problem),
    Proof(Proof, Problem),
    Fit(Fit),
    Roots(Roots, Problem),
    Tail(Tail),
    Sample(Sample),
}

macro_rules! whichever {
    ($answer:expr, $result:ident => $then:expr) => {
        match $answer {
            Answer::Solution($result, _) => $then,
            Answer::Evaluation($result, _) => $then,
            Answer::Landscape($result, _) => $then,
            Answer::Proof($result, _) => $then,
            Answer::Fit($result) => $then,
            Answer::Roots($result, _) => $then,
            Answer::Tail($result) => $then,
            Answer::Sample($result) => $then,
        }
    };
}

impl Answer {
    pub fn to(job: &Job, builder: &Builder, options: &Options) -> Result<Self, Error> {
        let problem = || builder.build_within(options);
        let mut answer = match job {
            Job::Minimize(_) => {
                let problem = problem()?;
                Self::Solution(problem.minimize(options)?, problem)
            }
            Job::Eval { at, .. } => {
                let at: Vec<(&str, f64)> = at.iter().map(|(name, value)| (name.as_str(), *value)).collect();
                let problem = builder.build_for_points(options)?;
                Self::Evaluation(problem.eval_within(&at, options)?, problem)
            }
            Job::Landscape { .. } => {
                let problem = problem()?;
                Self::Landscape(problem.landscape(options)?, problem)
            }
            Job::Prove { .. } => {
                let problem = problem()?;
                Self::Proof(problem.prove(options)?, problem)
            }
            Job::Fit { .. } => Self::Fit(builder.fit(options)?),
            Job::Solve { .. } => {
                let (roots, system) = builder.solving(options)?;
                Self::Roots(roots, system)
            }
            Job::Tail { .. } => Self::Tail(problem()?.tail(options)?),
            Job::Sample { .. } => Self::Sample(problem()?.sample(options)?),
        };
        if job.input().no_times {
            whichever!(&mut answer, result => result.forget_times());
        }
        Ok(answer)
    }

    /// The report without its timing.
    pub fn report(&self) -> String {
        whichever!(self, result => result.findings(in_shell) + &Stat::table(result.stats()))
    }

    pub fn timing(&self) -> Option<String> {
        whichever!(self, result => result.timing())
    }

    pub fn to_json(&self) -> String {
        whichever!(self, result => result.to_json())
    }

    pub fn print_json(&self) {
        whichever!(self, result => terminal::print_json(result));
    }

    pub fn warnings(&self) -> &[String] {
        whichever!(self, result => result.warnings())
    }

    pub fn exit(&self) -> Exit {
        let (status, is_reached) = match self {
            Self::Solution(solution, _) => (solution.status(), solution.target_met() != Some(false)),
            Self::Landscape(landscape, _) => (landscape.status(), true),
            Self::Proof(proof, _) if proof.holds() == Some(false) => return Exit::NoMinimum,
            // The enclosure of a limit that no point attains is still an answer.
            Self::Proof(proof, _) if proof.proved() && proof.status() == Status::NotAttained => return Exit::Answered,
            Self::Proof(proof, _) => (proof.status(), proof.proved()),
            Self::Fit(fit) => (fit.status().unwrap_or(Status::Minimum), true),
            Self::Roots(roots, _) if roots.count() == 0 => return Exit::NoMinimum,
            _ => return Exit::Answered,
        };
        match status {
            Status::Minimum if is_reached => Exit::Answered,
            Status::Minimum | Status::NotFound => Exit::NotReached,
            _ => Exit::NoMinimum,
        }
    }
}
