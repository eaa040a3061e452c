//! Linear programs, by the dual simplex method with Harris's ratio test (Lemke 1954; Harris 1973).
//!
//! A basis is a set of active rows and as many basic columns, so a row that is slack costs only its evaluation, and
//! cuts can be added at any time. Nothing here is trusted: callers check the multipliers in interval arithmetic.

mod inverse;
mod pivot;
#[cfg(test)]
mod tests;

use inverse::Inverse;

// Tolerances are in the columns' scales, with each row's and the cost's largest entry made 1.
/// How far a bound or a row may be broken.
pub const PRIMAL_TOLERANCE: f64 = 1e-9;
/// A range narrower than this is a point.
const THIN: f64 = 1e-11;
/// How far a reduced cost may have the wrong sign.
const DUAL_TOLERANCE: f64 = 1e-12;
/// The costs are perturbed by up to twice this, so that ties cannot make the method cycle.
const PERTURBATION: f64 = 1e-10;
/// A bound farther than this from the column's centre is taken to be here. That is near enough to keep
/// [`PRIMAL_TOLERANCE`].
const FARTHEST: f64 = 1e6;
/// A basis is too large past this many rows, when a pivot takes a millisecond.
const MOST_ACTIVE: usize = 1000;

#[derive(Clone, Copy)]
pub struct Column {
    pub lo: f64,
    pub hi: f64,
    /// A value that it might well take, and a length by which it might well differ from that.
    pub centre: f64,
    pub scale: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Optimal,
    /// With the weights of some rows whose sum cannot be met within the bounds (Farkas' lemma).
    Infeasible(Vec<(usize, f64)>),
    /// The least cost is above the cutoff.
    CutOff,
    /// The work ran out. The multipliers still give a bound.
    Unfinished,
}

/// A range of a column or a row, and the place in it where that rests while it is nonbasic or active.
#[derive(Clone, Copy)]
struct Range {
    lo: f64,
    hi: f64,
    at: f64,
    /// The reduced cost or the multiplier: what a step up from there costs.
    price: f64,
}

impl Range {
    /// Moves to the end that the price favours.
    fn follow_price(&mut self) {
        if self.price.abs() > 100.0 * DUAL_TOLERANCE {
            self.at = if self.price > 0.0 { self.lo } else { self.hi };
        }
    }
}

struct ScaledRow {
    entries: std::ops::Range<usize>,
    range: Range,
    /// What the given row was multiplied by, to make its largest entry 1.
    factor: f64,
    is_active: bool,
}

pub struct Simplex {
    scales: Vec<f64>,
    columns: Vec<Range>,
    /// For each column, which way the perturbation pushes it: to a true bound, if it has one.
    leanings: Vec<f64>,
    cost: Vec<f64>,
    nudges: Vec<f64>,
    perturbed_cost: Vec<f64>,
    cost_factor: f64,
    rows: Vec<ScaledRow>,
    entries: Vec<(usize, f64)>,
    active: Vec<usize>,
    basic: Vec<usize>,
    /// Each column's place in `basic`.
    places: Vec<Option<usize>>,
    inverse: Inverse,
    /// Sparse multiplications so far.
    work: u64,
}

impl Simplex {
    /// A program with no rows and no cost.
    pub fn new(columns: &[Column]) -> Self {
        let mut ranges = Vec::with_capacity(columns.len());
        let mut leanings = Vec::with_capacity(columns.len());
        for &Column { lo, hi, centre, scale } in columns {
            let [lo, hi, centre] = [lo, hi, centre.max(lo).min(hi)].map(|x| x / scale);
            let hi = if hi - lo < THIN { lo } else { hi };
            let (leaning, at) = match (lo >= centre - FARTHEST, hi <= centre + FARTHEST) {
                (true, _) => (1.0, lo),
                (false, true) => (-1.0, hi),
                (false, false) => (0.0, centre),
            };
            ranges.push(Range { lo: lo.max(centre - FARTHEST), hi: hi.min(centre + FARTHEST), at, price: 0.0 });
            leanings.push(leaning);
        }
        Self {
            scales: columns.iter().map(|column| column.scale).collect(),
            columns: ranges,
            leanings,
            cost: vec![0.0; columns.len()],
            nudges: vec![0.0; columns.len()],
            perturbed_cost: vec![0.0; columns.len()],
            cost_factor: 1.0,
            rows: Vec::new(),
            entries: Vec::new(),
            active: Vec::new(),
            basic: Vec::new(),
            places: vec![None; columns.len()],
            inverse: Inverse::default(),
            work: 0,
        }
    }

    /// Rough multiplications so far. A dense one, which is done in vectors, counts for a quarter.
    pub fn work(&self) -> u64 {
        self.work + self.inverse.work / 4
    }

    /// Sets the cost, in which a column may appear more than once. `nudges` are further costs, as shares of the
    /// largest. They also tilt the sum of rows that shows infeasibility.
    pub fn set_cost(&mut self, cost: impl Iterator<Item = (usize, f64)>, nudges: impl Iterator<Item = (usize, f64)>) {
        self.cost.fill(0.0);
        cost.for_each(|(j, entry)| self.cost[j] += entry * self.scales[j]);
        let largest = self.cost.iter().zip(&self.columns).filter(|(_, range)| range.lo < range.hi);
        self.cost_factor = reciprocal(largest.fold(0.0, |most, (entry, _)| entry.abs().max(most)));
        self.cost.iter_mut().for_each(|entry| *entry *= self.cost_factor);
        nudges.for_each(|(j, share)| self.nudges[j] = share);
        for j in 0..self.cost.len() {
            self.cost[j] += self.nudges[j];
            // The multiples of the golden ratio are spread evenly, and no two are alike.
            let share = 1.0 + (j as f64 * 0.618_033_988_749_895).fract();
            self.perturbed_cost[j] = self.cost[j] + PERTURBATION * share * self.leanings[j];
        }
    }

    /// Adds `lo <= entries . x <= hi`, in which no column appears twice. Rows are numbered as they are added.
    pub fn add_row(&mut self, entries: impl Iterator<Item = (usize, f64)>, lo: f64, hi: f64) {
        let first = self.entries.len();
        self.entries.extend(entries.map(|(j, entry)| (j, entry * self.scales[j])));
        let added = &mut self.entries[first..];
        let factor = reciprocal(added.iter().fold(0.0, |most, (_, entry)| entry.abs().max(most)));
        // A missing end is put where the bounds imply one, so that any basis can be made dual feasible.
        let mut least = -1.0;
        let mut most = 1.0;
        for (j, entry) in added.iter_mut() {
            *entry *= factor;
            let ends = [self.columns[*j].lo * *entry, self.columns[*j].hi * *entry];
            least += ends[0].min(ends[1]);
            most += ends[0].max(ends[1]);
        }
        let lo = lo * factor;
        let hi = hi * factor;
        let (lo, hi) = (lo.max(least.min(hi)), hi.min(most.max(lo)));
        let hi = if hi - lo < THIN { lo } else { hi };
        self.work += 4 * added.len() as u64;
        let range = Range { lo, hi, at: if lo > least { lo } else { hi }, price: 0.0 };
        self.rows.push(ScaledRow { entries: first..self.entries.len(), range, factor, is_active: false });
    }

    /// By how much the solution falls short of `entries . x >= lo`, in the terms of [`PRIMAL_TOLERANCE`].
    pub fn shortfall(&self, entries: impl Iterator<Item = (usize, f64)>, lo: f64) -> f64 {
        let mut sum = 0.0;
        let mut largest = 0.0;
        for (j, entry) in entries {
            sum += entry * self.value(j);
            largest = (entry * self.scales[j]).abs().max(largest);
        }
        (lo - sum) * reciprocal(largest)
    }

    pub fn value(&self, column: usize) -> f64 {
        self.columns[column].at * self.scales[column]
    }

    pub fn objective(&self) -> f64 {
        self.cost.iter().zip(&self.columns).map(|(cost, column)| cost * column.at).sum::<f64>() / self.cost_factor
    }

    /// The active rows and the basic columns.
    pub fn basis(&self) -> (&[usize], &[usize]) {
        (&self.active, &self.basic)
    }

    /// The active rows' multipliers, positive at a lower end. The cost less their weighted sum is zero on the basic
    /// columns.
    pub fn multipliers(&mut self) -> Vec<(usize, f64)> {
        let cost = self.cost.clone();
        let (prices, _) = self.prices(&cost);
        let unscaled = |(&i, price): (&usize, f64)| (i, price * self.rows[i].factor / self.cost_factor);
        self.active.iter().zip(prices).map(unscaled).collect()
    }

    /// Goes on from the present basis, for about `most_work`.
    pub fn solve(&mut self, cutoff: f64, most_work: u64) -> Status {
        let end = self.work().saturating_add(most_work);
        let between_refreshes = 50 + 2 * self.active.len();
        self.settle();
        for pivots in 1.. {
            let Some(broken) = self.most_broken() else { break };
            if self.objective() > cutoff {
                return Status::CutOff;
            }
            if self.work() > end || self.active.len() > MOST_ACTIVE {
                return Status::Unfinished;
            }
            if let Err(weights) = self.mend(broken) {
                return Status::Infeasible(weights);
            }
            // The updated inverse gathers rounding error, so now and then it is made anew.
            if pivots % between_refreshes == 0 {
                self.start_from(&self.active.clone(), &self.basic.clone());
                self.settle();
            }
        }
        Status::Optimal
    }

    fn entries_of(&self, i: usize) -> &[(usize, f64)] {
        &self.entries[self.rows[i].entries.clone()]
    }

    fn activity(&self, i: usize) -> f64 {
        self.entries_of(i).iter().map(|&(j, entry)| entry * self.columns[j].at).sum()
    }

    /// Subtracts from `vector` the active rows, each times its weight.
    fn subtract_active(&mut self, vector: &mut [f64], weights: &[f64]) {
        for (&i, &weight) in self.active.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
            let entries = &self.entries[self.rows[i].entries.clone()];
            entries.iter().for_each(|&(j, entry)| vector[j] -= weight * entry);
            self.work += entries.len() as u64;
        }
    }

    /// The active rows' multipliers and the reduced costs, with a step of iterative refinement.
    fn prices(&mut self, cost: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let mut multipliers = vec![0.0; self.active.len()];
        let mut reduced = cost.to_vec();
        for _ in 0..2 {
            let on_basis = self.basic.iter().map(|&j| reduced[j]).enumerate().filter(|&(_, entry)| entry != 0.0);
            let change = self.inverse.combination(on_basis);
            self.subtract_active(&mut reduced, &change);
            multipliers.iter_mut().zip(change).for_each(|(multiplier, change)| *multiplier += change);
        }
        (multipliers, reduced)
    }

    /// Makes the basis dual feasible, and finds its point.
    fn settle(&mut self) {
        let cost = self.perturbed_cost.clone();
        let (multipliers, reduced) = self.prices(&cost);
        for (&i, price) in self.active.iter().zip(multipliers) {
            self.rows[i].range.price = price;
            self.rows[i].range.follow_price();
        }
        for (j, column) in self.columns.iter_mut().enumerate() {
            column.price = if self.places[j].is_some() { 0.0 } else { reduced[j] };
            column.follow_price();
        }
        for _ in 0..2 {
            let residuals: Vec<f64> = self.active.iter().map(|&i| self.rows[i].range.at - self.activity(i)).collect();
            let steps = self.inverse.solve(&residuals);
            self.basic.iter().zip(steps).for_each(|(&j, step)| self.columns[j].at += step);
        }
        self.work += 2 * (self.entries.len() + self.columns.len()) as u64;
    }
}

fn reciprocal(size: f64) -> f64 {
    if size.is_normal() { 1.0 / size } else { 1.0 }
}
