//! Solves a linear program in exact fractions where doubles fail on it. Fractions are slow, so doubles mostly go first.

use super::outcome::Findings;
use super::rescale;
use super::task::{Budgets, Request};
use crate::bound::Polyhedron;
use crate::claims::optimum::Claim;
use crate::error::Error;
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::Stop;
use std::sync::Arc;

pub struct LinearProgram<'a> {
    model: &'a Model,
    polyhedron: Polyhedron,
    budgets: &'a Budgets,
}

impl<'a> LinearProgram<'a> {
    /// `None` unless the model is linear, and small enough for exact fractions.
    pub fn of(model: &'a Model, budgets: &'a Budgets) -> Option<Self> {
        Some(Self { model, polyhedron: Polyhedron::of(model)?, budgets })
    }

    pub fn solve(
        &self,
        compile: impl FnOnce() -> Result<Arc<Nlp>, Error>,
        request: Request,
    ) -> Result<Findings, Error> {
        if self.polyhedron.has_nearly_parallel_rows() {
            return self.exactly().map_or_else(|| self.search_in_wedge(request), Ok);
        }
        // A tiny program costs nothing in fractions, and they place a far vertex better than any search.
        if self.polyhedron.is_tiny()
            && let Some(exact) = self.exactly()
            && self.polyhedron.is_far(&exact.minima[0].at.x)
        {
            return Ok(exact);
        }
        let standard = request.standard;
        let findings = rescale::solve(compile()?, request, self.budgets)?;
        if Claim::of(&findings.evidence, &standard).is_proved() || findings.effort.stop == Stop::Target {
            return Ok(findings);
        }
        Ok(self.exactly().unwrap_or(findings))
    }

    fn exactly(&self) -> Option<Findings> {
        let vertex = self.polyhedron.optimum(self.model, &self.budgets.concluding)?;
        Some(Findings::at_vertex(self.model, vertex))
    }

    /// In doubles the wedge between nearly parallel rows has no tip, so the search is told how far out that is.
    fn search_in_wedge(&self, mut request: Request) -> Result<Findings, Error> {
        let (bounded, corner) = self.polyhedron.bounded(self.model, &self.budgets.searching);
        let nlp = Nlp::new(bounded)?;
        request.search.start = request.search.start.or(corner.map(|x| nlp.region.admit(x)));
        let mut findings = rescale::solve(nlp.into(), request, self.budgets)?;
        // The bounds that were added may have taken the rows' share.
        findings.minima.iter_mut().for_each(|minimum| minimum.multipliers = None);
        Ok(findings)
    }
}
