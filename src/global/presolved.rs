//! The search of a problem's presolved form, seen in the problem's own variables.

use super::run::{Run, Surface};
use super::search::{Brief, Limits, Search};
use super::surface::Formula;
use crate::budget::Budget;
use crate::error::Error;
use crate::local::Solver;
use crate::model::Presolved;
use crate::nlp::{Found, Nlp};
use crate::outcome::Stop;
use std::sync::Arc;

/// Each thread of a search holds about 200 bytes for each node of the problem, so a large one gets fewer threads.
const NODES_OF_ALL_THREADS: usize = 8_000_000;

pub struct PresolvedSearch {
    original: Arc<Nlp>,
    /// `None` if presolve changed nothing.
    presolved: Option<Presolved>,
    surface: Formula,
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
    pub fn new(solver: &Arc<Solver>, mut brief: Brief, budget: &Budget) -> Result<Self, Error> {
        let presolved = solver.nlp.presolved();
        let mut own = solver.clone();
        if let Some(presolved) = &presolved {
            own = Solver::within(&Nlp::new(presolved.model.clone())?.into(), budget)?.into();
            brief.start = brief.start.map(|x| presolved.select(&x));
        }
        Ok(Self {
            original: solver.nlp.clone(),
            presolved,
            surface: Formula::new(own, budget),
            search: Search::new(brief),
        })
    }

    fn select(&self, x: &[f64]) -> Vec<f64> {
        self.presolved.as_ref().map_or_else(|| x.to_vec(), |presolved| presolved.select(x))
    }

    fn restore(&self, at: &Found) -> Found {
        let Some(presolved) = &self.presolved else { return at.clone() };
        let mut x = presolved.restore(&at.x);
        self.original.region.clamp(&mut x);
        Found { x, value: at.value }
    }

    pub fn work(&self) -> u64 {
        self.steps() * self.surface.cost()
    }

    /// The good minima of all runs, best first.
    pub fn minima(&self) -> impl Iterator<Item = Found> {
        self.search.candidates().iter().map(|at| self.restore(at))
    }

    pub fn run(&mut self, limits: Limits, budget: &Budget) -> Option<Stop> {
        let size = self.original.formula.nodes.len() + self.original.row_values.nodes.len();
        self.search.run(&self.surface, limits, &budget.with_threads(NODES_OF_ALL_THREADS / size.max(1)))
    }

    pub fn offer(&mut self, at: &Found) {
        self.search.offer(self.surface.region(), &Found { x: self.select(&at.x), value: at.value });
    }

    pub fn restart_at(&mut self, x: &[f64]) {
        self.search.restart_at(self.select(x));
    }

    /// The lowest of the minima below some points.
    pub fn lowest_below(&self, points: &[Vec<f64>], budget: &Budget) -> Option<Found> {
        let axes = &self.surface.region().axes;
        let admitted = |x: &Vec<f64>| self.select(x).iter().zip(axes).map(|(&x, axis)| axis.admit(x)).collect();
        let run = Run::from_points(&self.surface, points.iter().map(admitted).collect(), budget);
        run.confirmed(&self.surface, self.best()).pool.best().map(|at| self.restore(at))
    }
}
