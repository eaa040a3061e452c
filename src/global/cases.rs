//! A problem that is solved case by case: the best point of any, and the bounds of all.

use super::check::Minimum;
use super::outcome::{Effort, Findings};
use super::task::{GAP_MARGIN, Request};
use crate::bound::{Bounds, Cover};
use crate::budget::Budget;
use crate::claims::optimum::{Evidence, Standard};
use crate::error::{Error, unless_stopped};
use crate::model::Model;
use crate::nlp::Found;
use crate::outcome::{Stop, Verdict};
use crate::search::SearchOptions;
use crate::verify::Classification;

/// What a case that is proved counts for, in compiled operations: this much, and so much more for each of its nodes.
const CASE_COST: u64 = 4_000_000;
const COST_PER_NODE: u64 = 20_000;
/// The cost of each node of a case that has no variables.
const FOLDING_COST: u64 = 600;

/// Solves a model of any kind.
pub type Solve = fn(&Model, Request, &Budget) -> Result<Findings, Error>;

pub struct Cases<'a> {
    solve: Solve,
    request: &'a Request,
    pub cover: Cover,
    best: Option<Findings>,
    /// The point behind the upper bound.
    verified: Option<Vec<f64>>,
    /// What the cases have taken so far, roughly.
    pub work: u64,
    pub boxes: u64,
}

/// For a model that has no variables.
fn of_constants(model: &Model) -> Findings {
    let (bounds, is_feasible) = Bounds::of_constants(model);
    let value = Some(model.formula.value::<f64>(&[])).filter(|value| is_feasible && !value.is_nan());
    let minimum = |value| Minimum::new(Found { x: Vec::new(), value }, Classification::of(Verdict::Nondegenerate));
    Findings {
        minima: value.map(minimum).into_iter().collect(),
        verified: Some(Vec::new()),
        evidence: Evidence::without_proof(value, None, bounds, false),
        effort: Effort::none(Stop::Work),
    }
}

impl Findings {
    /// The best point, if it is feasible.
    pub fn point(&self) -> Option<&[f64]> {
        self.minima.first().filter(|_| self.evidence.value.is_some()).map(|best| &best.at.x[..])
    }

    /// Keeps only the best point, as a point of another model.
    pub fn moved(mut self, place: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        self.minima.truncate(1);
        for best in &mut self.minima {
            best.at.x = place(&best.at.x);
            best.has_more_ties = false;
        }
        Self { verified: self.verified.map(|x| place(&x)), ..self }
    }

    fn is_unbounded(&self) -> bool {
        self.evidence.status() == crate::outcome::Status::Unbounded
    }
}

impl<'a> Cases<'a> {
    pub fn new(solve: Solve, request: &'a Request) -> Self {
        Self { solve, request, cover: Cover::default(), best: None, verified: None, work: 0, boxes: 0 }
    }

    /// `None` if the time was over before it began.
    pub fn solve(&mut self, model: &Model, search: SearchOptions, budget: &Budget) -> Result<Option<Findings>, Error> {
        let size = (model.formula.size() + model.row_values.size()) as u64;
        if model.variables.is_empty() {
            self.work += FOLDING_COST * size;
            return Ok(Some(of_constants(model)));
        }
        let (minimised, offset) = model.minimised();
        let mut standard: Standard = self.request.standard;
        standard.offset = standard.offset + offset;
        let search = SearchOptions { target: search.target.map(|target| target - offset.value), ..search };
        let Some(mut findings) = unless_stopped((self.solve)(&minimised, Request { standard, search }, budget))? else {
            return Ok(None);
        };
        let evidence = &mut findings.evidence;
        let is_closed = evidence.bounds.is_empty() || standard.is_met(evidence.bounds, evidence.spread);
        self.work += if is_closed { CASE_COST + COST_PER_NODE * size } else { budget.work() };
        self.boxes += findings.effort.boxes;
        evidence.bounds = evidence.bounds.shifted(&offset);
        evidence.value = evidence.value.map(|value| value + offset.value);
        findings.minima.iter_mut().for_each(|minimum| minimum.at.value += offset.value);
        Ok(Some(findings))
    }

    /// Takes the findings for some of the problem's own points.
    pub fn offer(&mut self, findings: Findings) {
        if self.cover.note_feasible(findings.evidence.bounds) {
            self.verified = findings.verified.clone();
        }
        if !self.is_unbounded() && (findings.is_unbounded() || findings.value() < self.value()) {
            self.best = Some(findings);
        }
    }

    /// The best value, or infinity.
    pub fn value(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, Findings::value)
    }

    fn is_unbounded(&self) -> bool {
        self.best.as_ref().is_some_and(Findings::is_unbounded)
    }

    fn spread(&self) -> f64 {
        self.best.as_ref().map_or(0.0, |best| best.evidence.spread)
    }

    /// A case with this lower bound is no better than the best, as far as the request cares.
    pub fn cutoff(&self) -> f64 {
        let gap = GAP_MARGIN * self.request.standard.allowed_gap(self.value(), self.spread());
        self.value() - gap.max(0.5 * self.cover.bounds().rounding())
    }

    /// Whether the bounds of this cover answer the request.
    pub fn is_closed(&self, cover: &Cover) -> bool {
        cover.bounds().is_empty() || self.request.standard.is_met(cover.bounds(), self.spread())
    }

    /// Why no more cases are wanted, if that is so.
    pub fn ending(&self, budget: &Budget) -> Option<Stop> {
        match self.request.search.target {
            Some(target) if self.value() <= target => Some(Stop::Target),
            _ if self.is_unbounded() => Some(Stop::Work),
            _ => budget.halt(),
        }
    }

    /// Every point must be in a case that the cover has closed.
    pub fn conclude(self, has_rows: bool, effort: Effort) -> Findings {
        let is_cut_short = matches!(effort.stop, Stop::Time | Stop::Interrupted);
        let none = Evidence::without_proof(None, None, Bounds::NONE, is_cut_short);
        let (minima, evidence) = self.best.map_or((Vec::new(), none), |best| (best.minima, best.evidence));
        let (bounds, attained) = (self.cover.bounds(), self.cover.attained());
        Findings {
            minima,
            verified: self.verified,
            evidence: Evidence { bounds, attained, unique: None, has_rows, is_cut_short, ..evidence },
            effort: Effort { boxes: effort.boxes + self.boxes, ..effort },
        }
    }
}
