//! The proof for one group of coupled variables, which can be taken up again with more work.
//!
//! Plain intervals go first, since they close small problems at once. Then comes the dual bound, and after it intervals
//! and linear relaxations take turns. Whichever has the higher bound gets most of the work.

use super::chain::ChainBound;
use super::convex::Convex;
use super::incumbent::Incumbent;
use super::relaxed::Relaxed;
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
/// With rows, a linear program does it better, so confining by cones gets one part in so many.
const CONFINING_SHARE: u64 = 8;
/// If the variables cannot be confined to a box with this much work, more will not help.
const ENOUGH_TO_CONFINE: u64 = 10_000_000;
/// What intervals get before anything else is tried: about a millisecond.
const HEAD_START: u64 = 60_000;
/// The relaxations' work for each unit of the intervals', while their bound is the lower one and while it is not.
/// Intervals do best on a box alone.
const SHARES_WITH_CONSTRAINTS: [f64; 2] = [0.25, 12.0];
const SHARES_ON_A_BOX: [f64; 2] = [0.04, 0.5];
/// The most work in one turn, so that the shares are kept.
const LONGEST_TURN: u64 = 3_000_000;
/// Uniqueness may take this much, plus twice what the proof took, up to a limit.
const LEAST_FOR_UNIQUENESS: u64 = 100_000;
const MOST_FOR_UNIQUENESS: u64 = 20_000_000;

pub struct Prover {
    pub best: Incumbent,
    pub lower: f64,
    pub convex: Convex,
    /// Interval operations so far, on plain intervals.
    work: u64,
    boxes_for_uniqueness: u64,
    chain: Option<Box<ChainBound>>,
    tree: Option<Tree>,
    /// The plain intervals' own bound.
    plain_lower: f64,
    /// Whether more work on them would change nothing, unless a better point turns up.
    is_stuck: bool,
    /// Made when it is first wanted.
    relaxed: Option<Relaxed>,
}

impl Prover {
    pub fn new(nlp: &Nlp) -> Self {
        let lower = nlp.tape().value(&nlp.outer()).lo;
        Self {
            best: Incumbent::NONE,
            lower,
            convex: Convex::default(),
            work: 0,
            boxes_for_uniqueness: 0,
            chain: None,
            tree: None,
            plain_lower: lower,
            is_stuck: false,
            relaxed: None,
        }
    }

    /// The boxes that have been bounded, with a chain's pairs of cells.
    pub fn boxes(&self) -> u64 {
        self.chain.as_deref().map_or(0, ChainBound::boxes)
            + self.tree.as_ref().map_or(0, Tree::boxes)
            + self.relaxed.as_ref().map_or(0, |relaxed| relaxed.nodes)
            + self.boxes_for_uniqueness
    }

    pub fn leads(&self, most: usize) -> Vec<Vec<f64>> {
        let centre = |sides: &[Interval]| sides.iter().map(|side| side.mid()).collect();
        let relaxed = self.relaxed.as_ref().filter(|relaxed| relaxed.lower() >= self.plain_lower);
        let solutions = relaxed.into_iter().flat_map(Relaxed::solutions).map(<[f64]>::to_vec);
        solutions.chain(self.tree.iter().flat_map(Tree::open_boxes).map(centre)).take(most).collect()
    }

    /// Whether the bounds are `gap` apart, or as near as rounding allows.
    pub fn is_closed(&self, gap: f64) -> bool {
        self.best.upper - self.lower <= gap.max(self.best.rounding)
    }

    /// Works until the gap is closed or the budget is spent. Returns whether more work could help.
    pub fn advance(&mut self, nlp: &Nlp, gap: f64, budget: &Budget) -> bool {
        let allowed = budget.interval_work();
        let end = (self.work + self.relaxed_work()).saturating_add(allowed);
        let evaluation = nlp.tape().size() as u64;
        let is_affordable = FEWEST_EVALUATIONS * evaluation <= allowed;
        let can_relax = FEWEST_EVALUATIONS * (evaluation + nlp.row_values.size() as u64) <= allowed;
        if self.work == 0 && is_affordable && !self.is_closed(gap) {
            self.chain = budget.attempt(|| ChainBound::new(nlp)).flatten().map(Box::new);
        }
        let mut can_go_on = is_affordable;
        while !self.is_closed(gap) && !budget.is_over() {
            let left = end.saturating_sub(self.work + self.relaxed_work());
            let has_head_start = can_go_on && self.work < HEAD_START && left > 0;
            if !has_head_start && let Some(lower) = self.convex.lower(nlp, &self.best, budget) {
                self.lower = self.lower.max(lower);
                continue;
            }
            let cutoff = self.best.upper - GAP_SHARE * gap.max(self.best.rounding);
            let turn = |most: u64| budget.with_interval_work(left.min(most));
            let suggested = if left == 0 {
                break;
            } else if can_relax && self.can_relax() && (!can_go_on || self.is_relaxed_turn(nlp)) {
                self.relaxed_round(nlp, cutoff, &turn(LONGEST_TURN))
            } else if can_go_on {
                let most = if has_head_start { HEAD_START } else { self.work };
                let round = self.plain_round(nlp, cutoff, &turn(most), budget);
                can_go_on = round.is_some();
                round.flatten()
            } else {
                break;
            };
            if let Some(mut x) = suggested {
                nlp.region.clamp(&mut x);
                self.best.descend_from(nlp, &x, budget);
                self.work += DESCENT_EVALUATIONS * evaluation + DESCENT_OVERHEAD;
            }
            self.lower = self.lower.max(self.plain_lower);
            budget.note_best(self.best.upper);
            budget.note_gap(self.best.upper - self.lower);
        }
        !self.is_closed(gap) && (!self.is_stuck || self.can_relax())
    }

    fn relaxed_work(&self) -> u64 {
        self.relaxed.as_ref().map_or(0, |relaxed| relaxed.work)
    }

    fn can_relax(&self) -> bool {
        self.relaxed.as_ref().is_none_or(|relaxed| !relaxed.is_done())
    }

    fn is_relaxed_turn(&self, nlp: &Nlp) -> bool {
        let shares = if nlp.is_plain() { SHARES_ON_A_BOX } else { SHARES_WITH_CONSTRAINTS };
        let is_ahead = self.relaxed.as_ref().is_some_and(|relaxed| relaxed.lower() >= self.plain_lower);
        self.work >= HEAD_START && self.relaxed_work() as f64 <= shares[usize::from(is_ahead)] * self.work as f64
    }

    /// Returns a point that may beat the best.
    fn relaxed_round(&mut self, nlp: &Nlp, cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        if self.relaxed.is_none() {
            self.relaxed = budget.attempt(|| Relaxed::new(nlp, self.best.point(), cutoff));
        }
        let relaxed = self.relaxed.as_mut()?;
        let mut suggested = relaxed.round(cutoff, budget);
        self.lower = self.lower.max(relaxed.lower());
        for (x, _) in suggested.iter_mut().flatten().zip(&nlp.variables).filter(|(_, variable)| variable.integer) {
            *x = x.round() + 0.0;
        }
        suggested
    }

    /// The same for plain intervals, in a `turn` of the `whole` budget. `None` if they can do no more with this much work.
    fn plain_round(&mut self, nlp: &Nlp, cutoff: f64, turn: &Budget, whole: &Budget) -> Option<Option<Vec<f64>>> {
        let allowed = whole.interval_work();
        if let Some(chain) = self.chain.as_mut().filter(|chain| !chain.is_done()) {
            let before = chain.work();
            let point = chain.round(self.best.point(), cutoff, whole);
            self.plain_lower = self.plain_lower.max(chain.lower());
            self.work += chain.work() - before + 1;
            return Some(point.filter(|_| allowed > WORTH_CHAIN_DESCENTS));
        }
        if self.tree.is_none() {
            let own = if nlp.rows.is_empty() { whole.clone() } else { whole.with_work(whole.work() / CONFINING_SHARE) };
            self.tree = whole.attempt(|| Tree::new(nlp, &self.best, cutoff, &own))?;
        }
        self.is_stuck = self.tree.as_ref().map_or(allowed > ENOUGH_TO_CONFINE, Tree::is_done);
        let tree = self.tree.as_mut()?;
        let before = tree.work();
        let round = (!self.is_stuck).then(|| tree.round(nlp, cutoff, &self.best, turn));
        self.plain_lower = self.plain_lower.max(tree.lower());
        self.work += tree.work() - before + 1;
        round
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
