//! The proof for one group of coupled variables, which can be taken up again with more work.

use super::chain::ChainBound;
use super::incumbent::Incumbent;
use super::tree::Tree;
use super::unique::sole_minimiser;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::nlp::Nlp;

/// The cutoff is this share of the gap below the best value, so that rounding cannot leave the gap just open.
pub const GAP_SHARE: f64 = 0.9;

// Efforts, in interval operations unless said otherwise. All chosen by trial.
/// With work for fewer evaluations of the objective than this, nothing is tried.
const FEWEST_EVALUATIONS: u64 = 40;
/// A local minimisation is charged as so many evaluations, and so much more.
const DESCENT_EVALUATIONS: u64 = 20;
const DESCENT_OVERHEAD: u64 = 2000;
/// With less work than this, descents from the points that a chain suggests would take most of it.
const WORTH_CHAIN_DESCENTS: u64 = 1_000_000;
/// If the variables cannot be confined to a box with this much work, more will not help.
const ENOUGH_TO_CONFINE: u64 = 10_000_000;
/// Uniqueness may take this much, plus twice what the proof took, up to a limit.
const LEAST_FOR_UNIQUENESS: u64 = 100_000;
const MOST_FOR_UNIQUENESS: u64 = 20_000_000;

pub struct Prover {
    pub best: Incumbent,
    pub lower: f64,
    /// Interval operations so far.
    work: u64,
    boxes_for_uniqueness: u64,
    chain: Option<Box<ChainBound>>,
    tree: Option<Tree>,
    /// Whether more work would change nothing, unless a better point turns up.
    is_stuck: bool,
}

impl Prover {
    pub fn new(nlp: &Nlp) -> Self {
        let lower = nlp.tape().value(&nlp.outer()).lo;
        Self {
            best: Incumbent::NONE,
            lower,
            work: 0,
            boxes_for_uniqueness: 0,
            chain: None,
            tree: None,
            is_stuck: false,
        }
    }

    /// The boxes that have been bounded, with a chain's pairs of cells.
    pub fn boxes(&self) -> u64 {
        self.chain.as_deref().map_or(0, ChainBound::boxes)
            + self.tree.as_ref().map_or(0, Tree::boxes)
            + self.boxes_for_uniqueness
    }

    pub fn leads(&self, most: usize) -> Vec<Vec<f64>> {
        let centre = |sides: &[Interval]| sides.iter().map(|side| side.mid()).collect();
        self.tree.iter().flat_map(Tree::open_boxes).take(most).map(centre).collect()
    }

    /// Whether the bounds are `gap` apart, or as near as rounding allows.
    pub fn is_closed(&self, gap: f64) -> bool {
        self.best.upper - self.lower <= gap.max(self.best.rounding)
    }

    /// Works until the gap is closed or the budget is spent. Returns whether more work could help.
    pub fn advance(&mut self, nlp: &Nlp, gap: f64, budget: &Budget) -> bool {
        let allowed = budget.interval_work();
        let end = self.work.saturating_add(allowed);
        let evaluation = nlp.tape().nodes.len() as u64;
        let is_affordable = FEWEST_EVALUATIONS * evaluation <= allowed;
        if self.work == 0 && is_affordable && !self.is_closed(gap) {
            self.chain = ChainBound::new(nlp).map(Box::new);
        }
        while is_affordable && !self.is_closed(gap) && self.work < end && !budget.is_over() {
            let cutoff = self.best.upper - GAP_SHARE * gap.max(self.best.rounding);
            let suggested;
            if let Some(chain) = &mut self.chain
                && !chain.is_done()
            {
                let before = chain.work();
                let point = chain.round(self.best.point(), cutoff, budget);
                suggested = if allowed > WORTH_CHAIN_DESCENTS { point } else { None };
                self.lower = self.lower.max(chain.lower());
                self.work += chain.work() - before + 1;
            } else {
                if self.tree.is_none() {
                    self.tree = Tree::new(nlp, &self.best, cutoff, budget);
                }
                let Some(tree) = &mut self.tree else {
                    self.is_stuck = allowed > ENOUGH_TO_CONFINE;
                    break;
                };
                if tree.is_done() {
                    self.lower = self.lower.max(tree.lower());
                    self.is_stuck = true;
                    break;
                }
                let before = tree.work();
                suggested = tree.round(nlp, cutoff, &self.best, &budget.with_interval_work(end - self.work));
                self.lower = self.lower.max(tree.lower());
                self.work += tree.work() - before + 1;
            }
            if let Some(mut x) = suggested {
                nlp.region.clamp(&mut x);
                self.best.descend_from(nlp, &x, budget);
                self.work += DESCENT_EVALUATIONS * evaluation + DESCENT_OVERHEAD;
            }
            budget.note_best(self.best.upper);
            budget.note_gap(self.best.upper - self.lower);
        }
        !self.is_closed(gap) && !self.is_stuck
    }

    /// Tries to show that only one point attains the minimum. Success also closes the gap to rounding error.
    pub fn prove_unique(&mut self, nlp: &Nlp, budget: &Budget) -> bool {
        let work = LEAST_FOR_UNIQUENESS + (2 * self.work).min(MOST_FOR_UNIQUENESS);
        let Some(minimiser) =
            sole_minimiser(nlp, &self.best, &mut self.boxes_for_uniqueness, &budget.with_interval_work(work))
        else {
            return false;
        };
        self.lower = self.lower.max(nlp.tape().value(&minimiser).lo);
        true
    }
}
