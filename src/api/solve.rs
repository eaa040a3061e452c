//! The solutions of a system of equations, and their report.

use super::record::{answer, record, result};
use super::{Builder, Options, Problem, Values, text};
use crate::error::Error;
use crate::outcome::Stop;
use crate::roots;
use std::sync::Arc;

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
        seconds: f64 => f64,
        /// The system itself, to evaluate or draw. It is not in the JSON.
        #[serde(skip)]
        equations: Option<Equations> => Option<&Equations>,
    }
}

record! {
    /// One solution.
    Root {
        /// Where it is.
        point: Values => &Values,
        /// Whether intervals show exactly one solution there.
        verified: bool => bool,
        /// The definitions that were asked for, at that point.
        shown: Values => &Values,
    }
}

/// The equations of a system that was solved.
#[derive(Clone, Debug)]
pub struct Equations(Arc<Problem>);

impl Equations {
    fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.0.model.rows.len()).filter(|&j| self.0.model.rows[j].allowed.is_point())
    }

    /// Each one as it was read.
    pub fn labels(&self) -> Vec<&str> {
        self.places().map(|j| &*self.0.model.rows[j].label).collect()
    }

    /// The lower and upper bound of each variable, infinite where there is none.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.0.bounds()
    }

    /// Each one's left side less its right, which is NaN where it is undefined.
    pub fn residuals(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        self.0.check_length(x)?;
        let values = self.0.model.row_values.values(x);
        Ok(self.places().map(|j| values[j]).collect())
    }
}

impl Builder {
    /// Lists the real solutions of the equations in the text. It reads the options `time`, `seed` and `threads`.
    pub fn solve(&self, options: &Options) -> Result<Roots, Error> {
        let budget = options.budget()?;
        let mut builder = self.clone();
        builder.context.solve = true;
        let problem = Arc::new(builder.problem(false, Some(&budget))?);
        let model = &problem.model;
        let equations = Equations(problem.clone());
        if equations.places().next().is_none() {
            return Err(Error::new("there is no equation to solve")
                .with_help("`x = 2` alone defines `x`; an equation has an unknown, as in `x^2 = 2` or `x == 2`"));
        } else if model.variables.is_empty() {
            return Err(Error::new("the equations have no unknown")
                .with_help("a name with a constant after its `=` is defined by that; write `==` to solve for it"));
        }
        let solved = roots::solve(&model.by_places(), &model.strict_rows, &budget)?;
        let complete = solved.claims.is_complete;
        let root = |root: &crate::claims::roots::Root| {
            let x = model.chosen(&root.x);
            Root { point: problem.point(&x), verified: root.is_verified, shown: problem.shown(&x) }
        };
        let warnings = [
            (solved.has_continuum, "the solutions seem to form a curve or a surface, of which a few points are listed"),
            (
                !solved.is_searched && !solved.has_continuum,
                "the list may be incomplete, since intervals did not cover the region; tighter bounds or more --time may help",
            ),
        ];
        Ok(answer!(Roots, model, text::applying(warnings), {
            roots: solved.claims.roots.iter().map(root).collect(),
            count: solved.claims.roots.len(),
            complete,
            stop: if complete { Stop::Proved } else { budget.halt().unwrap_or(if budget.has_deadline() && !solved.is_searched { Stop::Time } else { Stop::Work }) },
            seconds: budget.seconds(),
            equations: Some(equations),
        }))
    }
}

impl std::fmt::Display for Roots {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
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
        }
        text::more(f, self.count, MOST_SHOWN)?;
        if self.roots.iter().any(|root| !root.verified) {
            writeln!(
                f,
                "A point that is not verified is a solution by a test in many digits, but may not be alone: it may be a \
                 multiple root, or lie on a curve of solutions."
            )?;
        } else if self.count > 0 {
            writeln!(f, "Intervals verify {}.", if self.count == 1 { "it" } else { "each one" })?;
        }
        let why = match self.stop {
            Stop::Interrupted => "Interrupted after",
            Stop::Time => "Stopped by the time limit after",
            _ => "Took",
        };
        writeln!(f, "{why} {}.", text::duration(self.seconds))
    }
}
