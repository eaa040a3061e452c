//! The proof for a whole problem, which a driver feeds with points and with work.

use super::attain::is_compact_below;
use super::evidence::{Attained, Bounds, Unique};
use super::incumbent::Incumbent;
use super::prover::{Goal, Prover};
use super::separable::Separable;
use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::local::{Solver, Stationary};
use crate::nlp::{Found, Nlp};
use std::sync::Arc;

enum Structure {
    Coupled(Box<Prover>),
    Separable(Box<Separable>),
}

pub struct Proof {
    nlp: Arc<Nlp>,
    structure: Structure,
}

impl Proof {
    pub fn new(nlp: &Arc<Nlp>) -> Result<Self, Error> {
        let structure = match Separable::new(nlp)? {
            Some(groups) => Structure::Separable(groups.into()),
            None => Structure::Coupled(Prover::new(nlp).into()),
        };
        Ok(Self { nlp: nlp.clone(), structure })
    }

    /// Lets the tree of relaxations solve locally for points.
    pub fn with_solver(mut self, solver: &Arc<Solver>) -> Self {
        if let Structure::Coupled(prover) = &mut self.structure {
            prover.solver = Some(solver.clone());
        }
        self
    }

    /// Proposes a point. It lowers the upper bound only if it, or one next to it, is verified.
    pub fn offer(&mut self, x: &[f64], budget: &Budget) {
        match &mut self.structure {
            Structure::Coupled(prover) => prover.best.offer(&self.nlp, x, budget),
            Structure::Separable(groups) => groups.offer(&self.nlp, x, budget),
        }
    }

    /// Proposes a local minimum, whose multipliers may also give a lower bound.
    pub fn offer_minimum(&mut self, minimum: &Stationary, budget: &Budget) {
        self.offer(&minimum.at.x, budget);
        if let Structure::Coupled(prover) = &mut self.structure {
            prover.convex.offer(minimum);
        }
    }

    /// Whether one local minimum might close the gap, however large the problem is.
    pub fn may_be_convex(&mut self, budget: &Budget) -> bool {
        match &mut self.structure {
            Structure::Coupled(prover) => prover.convex.is_possible(&self.nlp, budget),
            Structure::Separable(_) => false,
        }
    }

    /// Spends the budget's work on reaching a goal. Returns whether more could help.
    pub fn advance(&mut self, goal: Goal, budget: &Budget) -> bool {
        match &mut self.structure {
            Structure::Coupled(prover) => prover.advance(&self.nlp, goal, budget),
            Structure::Separable(groups) => groups.advance(&self.nlp, (goal.gap)(groups.best.upper), budget),
        }
    }

    /// Whether only integers stand between the tree and the end of the proof.
    pub fn has_exact_planes(&self) -> bool {
        matches!(&self.structure, Structure::Coupled(prover) if prover.has_exact_planes())
    }

    /// A point below the best that seems feasible, but could not be verified.
    pub fn unverified_point(&self) -> Option<&Found> {
        self.best().unverified.as_ref()
    }

    /// Tries to show that one point alone attains the minimum, with a few times the work that the proof took.
    pub fn prove_unique(&mut self, budget: &Budget) -> Option<Unique> {
        budget.account(Activity::Contractor("uniqueness"), |tally| {
            let is_unique = match &mut self.structure {
                Structure::Coupled(prover) => prover.prove_unique(&self.nlp, budget),
                Structure::Separable(groups) => groups.prove_unique(budget),
            };
            tally.gains = u64::from(is_unique);
            is_unique.then_some(Unique(()))
        })
    }

    /// Tries to show that the minimum is attained: by the best point itself, or by Weierstrass' theorem.
    pub fn prove_attained(&self, budget: &Budget) -> Option<Attained> {
        let bounds = self.bounds();
        let best = self.best_point()?;
        let level_set = match &self.structure {
            Structure::Coupled(prover) => prover.convex.level_set.clone(),
            Structure::Separable(_) => None,
        };
        let outer = level_set.unwrap_or_else(|| self.nlp.outer());
        let is_compact = || is_compact_below(&self.nlp, outer.clone(), Some(best), bounds.upper(), budget);
        budget.account(Activity::Contractor("attainment"), |tally| {
            let is_attained = bounds.upper() <= bounds.lower() || budget.attempt(is_compact)?;
            tally.gains = u64::from(is_attained);
            is_attained.then_some(Attained(()))
        })
    }

    pub fn bounds(&self) -> Bounds {
        let lower = match &self.structure {
            Structure::Coupled(prover) => prover.lower,
            Structure::Separable(groups) => groups.lower(),
        };
        Bounds::new(lower, self.best().upper, self.best().rounding)
    }

    /// The boxes, nodes and pairs of cells that have been bounded.
    pub fn boxes(&self) -> u64 {
        match &self.structure {
            Structure::Coupled(prover) => prover.boxes(),
            Structure::Separable(groups) => groups.boxes(),
        }
    }

    /// The point behind the upper bound.
    pub fn best_point(&self) -> Option<&[f64]> {
        self.best().point()
    }

    fn best(&self) -> &Incumbent {
        match &self.structure {
            Structure::Coupled(prover) => &prover.best,
            Structure::Separable(groups) => &groups.best,
        }
    }
}
