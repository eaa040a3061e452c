//! The solutions of a system of equations, and their report.

use super::record::{answer, record, result};
use super::stats::{READ, stats};
use super::{Builder, Options, Problem, Values, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::outcome::Stop;
use crate::phrase::{OptionName, Spelling, phrase};
use crate::roots;
use std::collections::BTreeMap;

/// The roots that a report shows, and the coordinates that it puts on one line.
const MOST_SHOWN: usize = 20;
const INLINE: usize = 6;

result! {
    /// The real solutions of a system of equations.
    Roots {
        /// Sorted by the first variable, and then the next. A multiple root is there once.
        roots: Vec<Root> => &[Root],
        /// How many there are in the list.
        count: usize => usize,
        /// Whether it is proved that there is no other.
        complete: bool => bool,
        /// Why the work ended.
        stop: Stop => Stop,
        /// How long it took.
        #[serde(default, skip_serializing_if = "super::record::is_forgotten")]
        seconds: f64 => f64,
    }
}

record! {
    /// One solution.
    Root {
        /// Where it is.
        point: Values => &Values,
        /// Whether intervals show exactly one solution there.
        verified: bool => bool,
        /// On request, the point to many digits by name, if intervals verify those.
        digits: Option<BTreeMap<String, String>> => Option<&BTreeMap<String, String>>,
        /// The definitions that were asked for, at that point.
        shown: Values => &Values,
    }
}

impl Builder {
    /// Lists the real solutions of the equations in the text. It reads the options `digits`, `time`, `seed` and `threads`.
    pub fn solve(&self, options: &Options) -> Result<Roots, Error> {
        self.solving(options).map(|(roots, _)| roots)
    }

    /// The roots, and the system that they solve.
    pub(crate) fn solving(&self, options: &Options) -> Result<(Roots, Problem), Error> {
        options.check_digits()?;
        let budget = options.budget()?;
        let problem = budget.account(READ, |_| self.system(&budget))?;
        let model = &problem.model;
        let budget = problem.metered(budget);
        let mut solved = roots::solve(&model.by_places(), &model.strict_rows, &budget)?;
        if model.notes.has_estimated() {
            solved.claims = solved.claims.without_proof();
        }
        let complete = solved.claims.is_complete;
        let root = |root: &crate::claims::roots::Root| {
            let x = model.chosen(&root.x);
            let digits = options
                .digits
                .and_then(|digits| budget.with_grace().attempt(|| problem.digits_of_root(&root.x, digits))?);
            Root { point: problem.point(&x), verified: root.is_verified, digits, shown: problem.shown(&x) }
        };
        let warning = if solved.has_continuum {
            Some("the solutions seem to form a curve or a surface, of which a few points are listed".into())
        } else if !solved.is_searched && !model.notes.has_estimated() {
            let why = "the list may be incomplete, since intervals did not cover the region; tighter bounds or more ";
            Some(options.spell(phrase![why, OptionName::Time.alone(), " may help"]))
        } else {
            None
        };
        let stop = match budget.halt() {
            _ if complete => Stop::Proved,
            Some(stop) => stop,
            None if budget.has_deadline() && !solved.is_searched => Stop::Time,
            None => Stop::Work,
        };
        let roots: Vec<Root> = solved.claims.roots.iter().map(root).collect();
        let lacks_digits = options.digits.is_some() && roots.iter().any(|root| root.digits.is_none());
        let warnings = [
            warning,
            lacks_digits.then(|| super::refine::NO_DIGITS.into()),
            problem.failures(roots.last().map(|root| root.point.as_slice())).filter(|_| !complete),
        ];
        let roots = answer!(Roots, model, warnings.into_iter().flatten(), {
            roots,
            count: solved.claims.roots.len(),
            complete,
            stop,
            seconds: budget.seconds(),
        });
        Ok((Roots { stats: stats(&budget), ..roots }, problem))
    }

    /// Reads the text as a system, which must have an equation and an unknown.
    fn system(&self, budget: &Budget) -> Result<Problem, Error> {
        let mut builder = self.clone();
        builder.context.solve = true;
        let problem = builder.problem(false, Some(budget))?;
        if !problem.model.rows.iter().any(|row| row.allowed.is_point()) {
            let help = if problem.model.rows.is_empty() {
                "`x = 2` alone defines `x`; an equation has an unknown, as in `x^2 = 2` or `x == 2`"
            } else {
                "write `==` to find where an inequality begins to hold, or ask `prove` whether it always does"
            };
            return Err(Error::new("there is no equation to solve").with_help(help));
        }
        if problem.model.variables.is_empty() {
            return Err(Error::new("the equations have no unknown")
                .with_help("a name with a constant after its `=` is defined by that; write `==` to solve for it"));
        }
        Ok(problem)
    }
}

impl Roots {
    pub(crate) fn write_report(&self, f: &mut std::fmt::Formatter, _: Spelling) -> std::fmt::Result {
        let solutions = text::counted(self.count, "solution", "solutions");
        match (self.count, self.complete) {
            (0, true) => writeln!(f, "no real solution, proved"),
            (0, false) => writeln!(f, "no solution found, which is not a proof that there is none"),
            (_, true) => writeln!(f, "{solutions}, and it is proved that there is no other"),
            (_, false) => writeln!(f, "{solutions} found; there may be others"),
        }?;
        text::reading(f, self.reading())?;
        for (root, k) in self.roots.iter().take(MOST_SHOWN).zip(1..) {
            let note = if root.verified { "" } else { " (not verified)" };
            let shown: String =
                root.shown.iter().map(|(name, x)| format!("; {name} = {}", text::digits(x, 10))).collect();
            if self.variables.len() <= INLINE {
                writeln!(f, "  {}{shown}{note}", text::point(&root.point, 12, INLINE))?;
            } else {
                writeln!(f, "Solution {k}{note}{shown}:")?;
                text::grid(f, &root.point)?;
            }
            root.digits.iter().try_for_each(|digits| super::digits::write_point(f, &self.variables, digits))?;
        }
        text::more(f, self.count, MOST_SHOWN)?;
        if self.roots.iter().any(|root| !root.verified) {
            writeln!(
                f,
                "A point that is not verified is a solution to all the digits that can be computed, but may not be alone: it \
                 may be a multiple root, or lie on a curve of solutions."
            )?;
        } else if self.count > 0 {
            writeln!(f, "Intervals verify {}.", if self.count == 1 { "it" } else { "each one" })?;
        }
        Ok(())
    }
}
