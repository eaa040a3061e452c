//! The proof for one group of coupled variables, which can be taken up again with more effort.

use super::chain::Lattice;
use super::incumbent::Incumbent;
use super::tree::Tree;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::nlp::Nlp;
use crate::verify::krawczyk;

pub struct Prover {
    pub best: Incumbent,
    pub lower: f64,
    /// Interval operations so far.
    pub work: u64,
    lattice: Option<Lattice>,
    tree: Option<Tree>,
    is_stuck: bool,
}

impl Prover {
    pub fn new(nlp: &Nlp) -> Self {
        let lower = nlp.tape().value(&nlp.outer()).lo;
        Self { best: Incumbent::NONE, lower, work: 0, lattice: None, tree: None, is_stuck: false }
    }

    /// Whether the bounds are `gap` apart, or as near as rounding allows.
    pub fn is_closed(&self, gap: f64) -> bool {
        self.best.upper - self.lower <= gap.max(self.best.rounding)
    }

    /// Whether the proof is closed round this value, which a search has polished since. One below the lower bound
    /// comes from a point that breaks a constraint.
    pub fn confirms(&self, value: f64, gap: f64) -> bool {
        let slack = gap.max(self.best.rounding);
        self.is_closed(gap) && value - self.lower <= slack && self.lower - value <= slack + 1e-8 * value.abs()
    }

    /// Whether more effort would change nothing, unless a better point turns up.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    /// Works until the gap is closed, or `effort` more interval operations are spent.
    pub fn advance(&mut self, nlp: &Nlp, gap: f64, effort: u64, budget: &Budget) {
        let end = self.work.saturating_add(effort);
        let is_affordable = 40 * nlp.tape().nodes.len() as u64 <= effort;
        if self.work == 0 && is_affordable && !self.is_closed(gap) {
            self.lattice = Lattice::new(nlp);
        }
        while is_affordable && !self.is_closed(gap) && self.work < end && !budget.is_over() {
            let cutoff = self.best.upper - 0.9 * gap.max(self.best.rounding);
            let found = if let Some(lattice) = self.lattice.as_mut().filter(|lattice| !lattice.is_done()) {
                let (before, found) = (lattice.work, lattice.round(&self.best.x, cutoff, budget));
                (self.lower, self.work) = (self.lower.max(lattice.lower), self.work + lattice.work - before + 1);
                found.filter(|_| effort > 1_000_000)
            } else {
                self.tree = self.tree.take().or_else(|| Tree::plant(nlp, &self.best, cutoff, effort));
                let Some(tree) = self.tree.as_mut().filter(|tree| !tree.is_done()) else {
                    self.is_stuck = self.tree.is_some() || effort > 10_000_000;
                    return;
                };
                let (before, found) = (tree.work, tree.round(nlp, cutoff, &self.best, end - self.work, budget));
                (self.lower, self.work) = (self.lower.max(tree.lower()), self.work + tree.work - before + 1);
                found
            };
            if let Some(mut x) = found {
                nlp.region.clamp(&mut x);
                self.best.descend_from(nlp, &x, budget);
                self.work += 20 * nlp.tape().nodes.len() as u64 + 2000;
            }
            budget.note_best(self.best.upper);
            budget.note_gap(self.best.upper - self.lower);
        }
    }

    /// Tries to show that only one point attains the minimum. Success also closes the gap to rounding error.
    pub fn prove_unique(&mut self, nlp: &Nlp, effort: u64, budget: &Budget) -> bool {
        let (x, upper) = (&self.best.x, self.best.upper);
        let mut radii = (1..24).map(|k| 0.4f64.powi(k)).filter(|_| !x.is_empty() && x.len() <= 12 && nlp.is_plain());
        let Some((outer, core)) = radii.find_map(|radius| sole_candidate(nlp, x, radius)) else { return false };
        let Some(mut tree) = Tree::plant(nlp, &self.best, upper, effort) else { return false };
        tree.excluded = Some(outer);
        while !tree.is_done() && !tree.has_remnant && tree.work < effort && !budget.is_over() {
            tree.round(nlp, upper, &self.best, effort - tree.work, budget);
        }
        let is_unique = tree.is_cleared();
        if is_unique {
            self.lower = self.lower.max(nlp.tape().value(&core).lo);
        }
        is_unique
    }
}

/// A box of `radius` units round `x` in which just one point can be a minimum, and a tiny box that holds that point.
fn sole_candidate(nlp: &Nlp, x: &[f64], radius: f64) -> Option<(Vec<Interval>, Vec<Interval>)> {
    let side = |i: usize| Interval::point(x[i]) + Interval::UNIT * Interval::point(radius * nlp.region.axes[i].unit);
    let outer: Vec<Interval> = (0..x.len()).map(|i| side(i).meet(nlp.variables[i].outer())).collect();
    let slopes =
        Some(nlp.gradient_tape().values(&outer)).filter(|values| values[0].decoration == Decoration::Smooth)?;
    let (mut core, mut free) = (outer.clone(), Vec::new());
    for (i, variable) in nlp.variables.iter().enumerate() {
        let (least, most) = (variable.lower, variable.upper);
        match () {
            _ if outer[i].lo > least.at.range.hi && outer[i].hi < most.at.range.lo => free.push(i),
            _ if slopes[i + 1].lo > 0.0 && outer[i].lo <= least.at.range.lo && !least.strict => {
                core[i] = least.at.range
            }
            _ if slopes[i + 1].hi < 0.0 && outer[i].hi >= most.at.range.hi && !most.strict => core[i] = most.at.range,
            _ => outer[i].is_point().then_some(())?,
        }
    }
    for round in 0..30 {
        let image = krawczyk(nlp, &core, &nlp.hessian_tape().values(&core), &free)?;
        (round > 0 || free.iter().all(|&i| core[i].lo < image[i].lo && image[i].hi < core[i].hi)).then_some(())?;
        let shrinks = free.iter().any(|&i| image[i].width() < 0.999 * core[i].width());
        free.iter().for_each(|&i| core[i] = core[i].meet(image[i]));
        if !shrinks {
            break;
        }
    }
    Some((outer, core))
}
