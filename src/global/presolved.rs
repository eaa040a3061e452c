//! The search of a problem's presolved form, seen in the problem's own variables.

use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::least_squares::typed;
use crate::local::Solver;
use crate::model::Presolved;
use crate::nlp::{Found, Nlp};
use crate::outcome::Stop;
use crate::search::{Formula, Pause, Search, SearchOptions, on_samples};
use std::sync::Arc;

/// Each thread of a search holds about 200 bytes for each node of the problem, so a large one gets fewer threads.
const NODES_OF_ALL_THREADS: usize = 8_000_000;

pub struct PresolvedSearch {
    original: Arc<Nlp>,
    /// `None` if presolve changed nothing.
    presolved: Option<Presolved>,
    search: Search,
}

/// Counts and values need no translation.
impl std::ops::Deref for PresolvedSearch {
    type Target = Search;

    fn deref(&self) -> &Search {
        &self.search
    }
}

impl PresolvedSearch {
    pub fn new(solver: &Arc<Solver>, mut options: SearchOptions, budget: &Budget) -> Result<Self, Error> {
        let original = solver.nlp.clone();
        let presolved = original.presolved();
        let mut solver = solver.clone();
        if let Some(presolved) = &presolved {
            solver = Solver::within(&Nlp::new(presolved.model.clone())?.into(), budget)?.into();
            options.start = options.start.map(|x| presolved.select(&x));
        }
        let formula = Formula::new(solver.clone(), budget);
        let mut arms = formula.arms();
        on_samples(&mut arms, &solver.nlp, budget);
        arms.extend(typed::arms(&solver.nlp, budget));
        Ok(Self { original, presolved, search: Search::new(Arc::new(formula), arms, options) })
    }

    /// A point of the problem, in the presolved variables.
    fn select(&self, x: &[f64]) -> Vec<f64> {
        self.presolved.as_ref().map_or_else(|| x.to_vec(), |presolved| presolved.select(x))
    }

    /// A point of the presolved form, in the problem's variables.
    fn restore(&self, at: &Found) -> Found {
        let Some(presolved) = &self.presolved else { return at.clone() };
        let mut x = presolved.restore(&at.x);
        self.original.region.clamp(&mut x);
        Found { x, value: at.value }
    }

    /// The good minima of all runs, best first.
    pub fn minima(&self) -> impl Iterator<Item = Found> {
        self.search.candidates().iter().map(|at| self.restore(at))
    }

    pub fn run(&mut self, pause: Pause, budget: &Budget) -> Option<Stop> {
        let size = self.original.formula.nodes.len() + self.original.row_values.nodes.len();
        budget.account(Activity::Phase("search"), |tally| {
            let work = self.work();
            let best = self.best();
            let stop = self.search.run(pause, &budget.with_threads(NODES_OF_ALL_THREADS / size.max(1)));
            tally.work = self.work() - work;
            tally.gains = u64::from(self.best() < best);
            stop
        })
    }

    pub fn offer(&mut self, at: &Found) {
        self.search.offer(&Found { x: self.select(&at.x), value: at.value });
    }

    pub fn restart_at(&mut self, x: &[f64]) {
        self.search.restart_at(self.select(x));
    }
}
