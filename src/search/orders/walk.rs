//! One run of Metropolis's method on permutations, which cools geometrically and spends its work on the moves that gain.

use super::energy::{Energy, inputs, random_order, random_others};
use super::moves::{self, Chain, Draw, Move};
use super::network::Values;
use crate::budget::{Budget, Random};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use std::sync::LazyLock;

/// In compiled operations: a trial, a term of a table, and a slot that is written.
const MOVE_COST: u64 = 70;
const TERM_COST: u64 = 6;
const PAIR_COST: u64 = 12;
const SLOT_COST: u64 = 4;
/// The work that one kind of move gets before the next has a turn.
const TURN: u64 = 6_000;
/// The clock is read after this much work.
const CLOCK_EVERY: u64 = 2_000_000;
/// The temperatures of a run. The last is zero.
const STAGES: u64 = 64;
/// The share of the work that each kind of move keeps, whatever it gains.
const LEAST_SHARE: f64 = 0.02;
/// What is left of a kind's record after each stage.
const MEMORY: f64 = 0.7;
/// A move is made if it rises by less than the temperature times one of these, which are exponentially distributed.
const QUANTILES: usize = 1024;
static ALLOWANCES: LazyLock<[f64; QUANTILES]> =
    LazyLock::new(|| std::array::from_fn(|k| -((k as f64 + 0.5) / QUANTILES as f64).ln()));
/// The trials of each kind from which the temperatures are set.
const PROBES: usize = 300;
/// The first temperature is a share of the rise that a share of the moves from a local minimum stay below. So is the last.
const HOT: (f64, f64) = (0.9, 0.2);
const COLD: (f64, f64) = (0.2, 0.02);
/// The least and the greatest ratio of the two.
const COOLINGS: (f64, f64) = (8.0, 1000.0);
/// The steps of another variable span so many powers of ten.
const STEP_DECADES: f64 = 4.0;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Swap,
    Reversal,
    Shift,
    NearReversal,
    NearShift,
    NearExchange,
    /// Of a variable that is in no permutation.
    Step,
}

/// A kind of move on one permutation, and its record.
struct Arm {
    kind: Kind,
    owner: usize,
    /// The changes that it made, and its work, with older stages counting less.
    gain: f64,
    work: f64,
    share: f64,
    /// Its work so far, each part over the share that it had then.
    due: f64,
}

#[derive(Clone, Copy)]
pub struct Cooling {
    pub hot: f64,
    pub cold: f64,
}

/// The best point of a run.
#[derive(Clone, Default)]
pub struct End {
    pub order: Vec<u32>,
    pub others: Vec<f64>,
    pub moves: u64,
}

pub(super) struct Walk<'a> {
    energy: &'a Energy<'a>,
    random: Random,
    pub(super) order: Vec<u32>,
    /// The slot of each value, within its permutation.
    slots: Vec<u32>,
    /// The order, in which a trial puts its values for a moment.
    tried: Vec<u32>,
    changed: Vec<usize>,
    pub(super) others: Vec<f64>,
    values: Values,
    arms: Vec<Arm>,
    temperature: f64,
    /// The energy, counted from that at the start.
    pub(super) level: f64,
    best_level: f64,
    best: End,
    /// The sum of the changes that were made, without their signs.
    traffic: f64,
    work: u64,
    /// While probing, the rises that were tried. No move is made then.
    rises: Option<Vec<f64>>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(energy: &'a Energy, mut random: Random) -> Self {
        let problem = energy.problem;
        let order = random_order(problem, &mut random);
        let others = random_others(problem, &mut random);
        let mut slots = vec![0; order.len()];
        let mut kinds = Vec::from_iter((!others.is_empty()).then_some((Kind::Step, 0)));
        for (owner, permutation) in problem.permutations.iter().enumerate() {
            let start = permutation.slots.start;
            permutation.slots.clone().for_each(|slot| slots[start + order[slot] as usize] = (slot - start) as u32);
            let all =
                [Kind::Reversal, Kind::Shift, Kind::Swap, Kind::NearReversal, Kind::NearShift, Kind::NearExchange];
            let count =
                if energy.tables.links[owner].is_some() { all.len() } else { (permutation.slots.len() - 1).min(3) };
            kinds.extend(all[..count].iter().map(|&kind| (kind, owner)));
        }
        let arm = |(kind, owner)| Arm { kind, owner, gain: 0.0, work: 0.0, share: 1.0, due: 0.0 };
        Self {
            values: energy.network.values_at(inputs(problem, &order, &others)),
            energy,
            random,
            tried: order.clone(),
            best: End { order: order.clone(), others: others.clone(), moves: 0 },
            order,
            slots,
            changed: Vec::new(),
            others,
            arms: kinds.into_iter().map(arm).collect(),
            temperature: 0.0,
            level: 0.0,
            best_level: 0.0,
            traffic: 0.0,
            work: 0,
            rises: None,
        }
    }

    fn note_best(&mut self) {
        if self.level < self.best_level {
            self.best_level = self.level;
            self.best.order.copy_from_slice(&self.order);
            self.best.others.copy_from_slice(&self.others);
        }
    }

    /// Metropolis's rule. A point is remembered only as it is left uphill.
    fn accepts(&mut self, change: f64, allowance: f64) -> bool {
        if let Some(rises) = &mut self.rises {
            rises.push(change);
            return false;
        }
        if !(change <= allowance) {
            return false;
        }
        if change > 0.0 {
            self.note_best();
        }
        self.level += change;
        self.traffic += change.abs();
        true
    }

    /// The change in the matrices by a move of many slots, which take their values one by one, so that the changes add up.
    fn change_in_matrices<const PIECES: usize>(&mut self, owner: usize, step: &Move<PIECES>) -> f64 {
        let (tables, slots) = (&self.energy.tables, &self.energy.problem.permutations[owner].slots);
        let (order, tried) = (&self.order[slots.clone()], &mut self.tried[slots.clone()]);
        let mut change = 0.0;
        for (target, piece) in step.displaced() {
            for offset in 0..piece.len() {
                let value = order[piece.slot(offset)];
                change += tables.matrices[owner]
                    .iter()
                    .map(|matrix| tables.matrix_change(matrix, target + offset, value, tried))
                    .sum::<f64>();
                tried[target + offset] = value;
            }
            self.work += TERM_COST * (piece.len() * order.len() * tables.matrices[owner].len()) as u64;
        }
        tried[step.first..=step.last].copy_from_slice(&order[step.first..=step.last]);
        change
    }

    /// Likewise for the terms of single slots, of pairs, and of the network.
    fn change_in_terms<const PIECES: usize>(&mut self, start: usize, step: &Move<PIECES>) -> f64 {
        let Energy { problem, tables, network, next_read, .. } = self.energy;
        let mut change = 0.0;
        for (target, piece) in step.displaced() {
            let target = start + target;
            let mut slot = next_read[target];
            while slot < target + piece.len() {
                let value = self.order[start + piece.slot(slot - target)];
                change += tables.sparse_change(slot, value, &self.tried);
                self.work += PAIR_COST * (4 + tables.pairs[slot].len() as u64);
                network.set(slot, problem.number(slot, value), &mut self.values);
                self.tried[slot] = value;
                self.changed.push(slot);
                slot = next_read[slot + 1];
            }
        }
        self.changed.drain(..).for_each(|slot| self.tried[slot] = self.order[slot]);
        change + network.change(&mut self.values, &mut self.work)
    }

    fn make<const PIECES: usize>(&mut self, owner: usize, step: &Move<PIECES>) {
        let slots = &self.energy.problem.permutations[owner].slots;
        let order = &mut self.order[slots.clone()];
        step.apply(order);
        let places = &mut self.slots[slots.clone()];
        for (target, piece) in step.displaced() {
            let moved = &order[target..target + piece.len()];
            self.tried[slots.start + target..][..moved.len()].copy_from_slice(moved);
            moved.iter().zip(target as u32..).for_each(|(&value, slot)| places[value as usize] = slot);
            self.work += 2 * MOVE_COST + SLOT_COST * moved.len() as u64;
        }
    }

    /// Draws moves until one is not refused by its links and matrices alone. Returns it, their change, and the rise that
    /// it is allowed. Nearly all the time goes here, so there is a copy for where symmetric links are all that count.
    #[inline(always)]
    fn next_hope<const PIECES: usize, const ONLY_LINKS: bool>(
        &mut self,
        owner: usize,
        until: u64,
        propose: impl Fn(&[u32], &[u32], &mut Draw) -> Move<PIECES>,
    ) -> Option<(Move<PIECES>, f64, f64)> {
        let Energy { problem, tables, next_read, .. } = self.energy;
        let slots = &problem.permutations[owner].slots;
        let (order, places) = (&self.order[slots.clone()], &self.slots[slots.clone()]);
        let (links, matrices) =
            (tables.links[owner].as_ref(), if ONLY_LINKS { &[][..] } else { &tables.matrices[owner][..] });
        let has_terms = !ONLY_LINKS && next_read[slots.start] < slots.end;
        let is_undecided = !ONLY_LINKS && (self.rises.is_some() || (PIECES != 3 && !matrices.is_empty()));
        let cost = MOVE_COST * (1 + u64::from(PIECES > 1))
            + if PIECES == 3 { TERM_COST * (order.len() * matrices.len()) as u64 } else { 0 };
        let (allowances, temperature) = (&*ALLOWANCES, self.temperature);
        let width = tables.width;
        let (mut random, mut work, mut moves) = (self.random.clone(), self.work, 0);
        let mut hope = None;
        while work < until {
            let mut draw = Draw(random.next_u64());
            let step = propose(order, places, &mut draw);
            let mut is_void = step.is_void;
            let mut change = 0.0;
            work += cost;
            if let Some(links) = links {
                let turned;
                (change, turned) = step.change_in(&links.costs, ONLY_LINKS || links.is_symmetric, order, width);
                work += 2 * TERM_COST * turned as u64;
                is_void |= step.last - step.first + 1 == order.len();
            }
            for matrix in matrices.iter().filter(|_| PIECES == 3) {
                change += tables.matrix_swap(matrix, step.first, step.last, order);
            }
            moves += u64::from(!is_void);
            let allowance = temperature * allowances[draw.below(QUANTILES)];
            let is_read = has_terms && next_read[slots.start + step.first] <= slots.start + step.last;
            let excess = std::hint::select_unpredictable(is_read | is_undecided, 0.0, change - allowance);
            if std::hint::select_unpredictable(is_void, 1.0, excess) <= 0.0 {
                hope = Some((step, change, allowance));
                break;
            }
        }
        (self.random, self.work) = (random, work);
        self.best.moves += moves;
        hope
    }

    #[inline(never)]
    fn try_moves<const PIECES: usize>(
        &mut self,
        owner: usize,
        until: u64,
        propose: impl Fn(&[u32], &[u32], &mut Draw) -> Move<PIECES>,
    ) {
        let Energy { problem, tables, next_read, .. } = self.energy;
        let std::ops::Range { start, end } = problem.permutations[owner].slots;
        let has_only_links = tables.links[owner].as_ref().is_some_and(|links| links.is_symmetric)
            && tables.matrices[owner].is_empty()
            && next_read[start] >= end;
        if has_only_links && self.rises.is_none() {
            while let Some((step, change, allowance)) = self.next_hope::<PIECES, true>(owner, until, &propose) {
                if self.accepts(change, allowance) {
                    self.make(owner, &step);
                }
            }
        }
        while let Some((step, mut change, allowance)) = self.next_hope::<PIECES, false>(owner, until, &propose) {
            if PIECES != 3 && !self.energy.tables.matrices[owner].is_empty() {
                change += self.change_in_matrices(owner, &step);
            }
            if self.energy.next_read[start + step.first] <= start + step.last {
                change += self.change_in_terms(start, &step);
            }
            let is_made = self.accepts(change, allowance);
            self.values.finish(is_made);
            if is_made {
                self.make(owner, &step);
            }
        }
    }

    fn try_step(&mut self) {
        let problem = self.energy.problem;
        let mut draw = Draw(self.random.next_u64());
        let k = draw.below(self.others.len());
        let (variable, x) = (&problem.others[k], self.others[k]);
        let range = variable.range();
        let reach = if range.is_bounded() { range.width() } else { 10.0 * x.abs().max(1.0) };
        let length = reach * 10f64.powf(-STEP_DECADES * self.random.random::<f64>());
        let step = length * self.random.sample::<f64, _>(StandardNormal);
        let next =
            (x + if variable.integer { step.abs().ceil().copysign(step) } else { step }).clamp(range.lo, range.hi);
        self.energy.network.set(problem.slots() + k, next, &mut self.values);
        let change = self.energy.network.change(&mut self.values, &mut self.work);
        self.work += 4 * MOVE_COST;
        self.best.moves += 1;
        let allowance = self.temperature * ALLOWANCES[draw.below(QUANTILES)];
        let is_made = !variable.excludes(next) && next.is_finite() && self.accepts(change, allowance);
        self.values.finish(is_made);
        if is_made {
            self.others[k] = next;
        }
    }

    /// Moves of one kind, for so much work.
    fn take_turn(&mut self, kind: Kind, owner: usize, work: u64) {
        let until = self.work + work;
        match (kind, self.energy.tables.links[owner].as_ref()) {
            (Kind::NearReversal, Some(links)) => {
                self.try_moves(owner, until, |order, slots, draw| Chain { links, order, slots }.reversal(draw))
            }
            (Kind::NearShift, Some(links)) => {
                self.try_moves(owner, until, |order, slots, draw| Chain { links, order, slots }.shift(draw))
            }
            (Kind::NearExchange, Some(links)) => {
                self.try_moves(owner, until, |order, slots, draw| Chain { links, order, slots }.exchange(draw))
            }
            (Kind::Swap, _) => self.try_moves(owner, until, |order, _, draw| moves::any_swap(order.len(), draw)),
            (Kind::Reversal, _) => {
                self.try_moves(owner, until, |order, _, draw| moves::any_reversal(order.len(), draw))
            }
            (Kind::Shift, _) => self.try_moves(owner, until, |order, _, draw| moves::any_shift(order.len(), draw)),
            _ => {
                while self.work < until {
                    self.try_step();
                }
            }
        }
    }

    /// Gives each kind a share of the work that follows its gains for work done.
    fn share_out(&mut self) {
        let rate = |arm: &Arm| (arm.gain / arm.work.max(1.0)).powi(2);
        let total: f64 = self.arms.iter().map(rate).sum();
        let least_due = self.arms.iter().map(|arm| arm.due).fold(f64::INFINITY, f64::min);
        for arm in &mut self.arms {
            arm.share = if total.is_normal() { LEAST_SHARE + rate(arm) / total } else { 1.0 };
            // Steps may all be short, and so gain little, while the order waits for them.
            arm.share = if arm.kind == Kind::Step { arm.share.max(0.5) } else { arm.share };
            arm.due -= least_due;
            arm.gain *= MEMORY;
            arm.work *= MEMORY;
        }
    }

    /// Works at one temperature. Returns false if the time is over.
    pub(super) fn stage(&mut self, temperature: f64, work: u64, budget: &Budget) -> bool {
        self.temperature = temperature;
        let until = self.work + work;
        while self.work < until {
            let Some(k) = (0..self.arms.len()).min_by(|&a, &b| self.arms[a].due.total_cmp(&self.arms[b].due)) else {
                break;
            };
            let before = self.work;
            self.take_turn(self.arms[k].kind, self.arms[k].owner, TURN.min(until - before));
            let (arm, spent) = (&mut self.arms[k], (self.work - before) as f64);
            arm.gain += std::mem::take(&mut self.traffic);
            arm.work += spent;
            arm.due += spent / arm.share;
            if before / CLOCK_EVERY < self.work / CLOCK_EVERY && budget.is_over() {
                return false;
            }
        }
        self.share_out();
        true
    }

    fn end(mut self) -> End {
        self.note_best();
        self.best
    }
}

impl Energy<'_> {
    /// Descends with so much work, and sets the temperatures by the rises round where that ends.
    pub fn cooling(&self, work: u64, random: Random, budget: &Budget) -> (Cooling, End) {
        let mut walk = Walk::new(self, random);
        let has_time = (0..STAGES).all(|_| walk.stage(0.0, work / STAGES, budget));
        let mut lowest = [f64::INFINITY; 2];
        for k in (0..walk.arms.len()).filter(|_| has_time) {
            let (kind, owner) = (walk.arms[k].kind, walk.arms[k].owner);
            walk.rises = Some(Vec::new());
            let until = walk.work + work;
            for _ in 0..PROBES {
                if walk.work < until && kind != Kind::Step {
                    walk.take_turn(kind, owner, 1);
                }
            }
            let mut rises = walk.rises.take().unwrap_or_default();
            rises.retain(|&rise| rise > self.noise() && rise.is_finite());
            rises.sort_by(f64::total_cmp);
            for (lowest, (share, below)) in lowest.iter_mut().zip([HOT, COLD]) {
                *lowest =
                    rises.get((below * rises.len() as f64) as usize).map_or(*lowest, |rise| lowest.min(share * rise));
            }
        }
        let hot = if lowest[0].is_finite() { lowest[0] } else { self.usual_step() };
        (Cooling { hot, cold: lowest[1].clamp(hot / COOLINGS.1, hot / COOLINGS.0) }, walk.end())
    }

    /// One run of so much work, from a random point.
    pub fn anneal(&self, Cooling { hot, cold }: Cooling, work: u64, random: Random, budget: &Budget) -> End {
        let mut walk = Walk::new(self, random);
        let cooled = (0..STAGES - 1).map(|stage| hot * (cold / hot).powf(stage as f64 / (STAGES - 2) as f64));
        for temperature in cooled.chain([0.0]) {
            if !walk.stage(temperature, work / STAGES, budget) {
                break;
            }
        }
        walk.end()
    }
}
