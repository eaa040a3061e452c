//! A program's matrix, bounds and costs in scaled units, and the ways to change them.

use super::inverse::Inverse;
use super::storage::{Entry, Lines, Scattered};

// Tolerances are in the scaled units.
/// How far a bound may be broken.
pub const PRIMAL_TOLERANCE: f64 = 1e-9;
/// How far a reduced cost may have the wrong sign.
pub(super) const DUAL_TOLERANCE: f64 = 2e-11;
/// A range narrower than this is a point.
const THIN: f64 = 1e-11;
/// A row is scaled by the geometric mean of its extreme entries, but so that none is larger than this.
const LARGEST_ENTRY: f64 = 64.0;
/// A smaller entry is left out.
const SMALLEST_ENTRY: f64 = 1e-13;
/// A variable that has no bound within this distance of its centre rests there, if its cost drives it that way. That
/// makes every basis dual feasible.
const FIRST_REACH: f64 = 1e6;
/// The factor by which that distance grows on request, and its limit.
const WIDENING: f64 = 1e3;
const LONGEST_REACH: f64 = 1e13;

#[derive(Clone, Copy)]
pub struct Column {
    pub lo: f64,
    pub hi: f64,
    /// A value that it might well take, and a length by which it might well differ from that.
    pub centre: f64,
    pub scale: f64,
}

/// Where a variable is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rest {
    Basic,
    Lower,
    Upper,
    /// At its centre, since it has no bound within reach and costs nothing.
    Between,
}

/// All that pivots change.
#[derive(Clone, Default)]
pub(super) struct State {
    pub rests: Vec<Rest>,
    pub values: Vec<f64>,
    /// The reduced costs.
    pub prices: Vec<f64>,
    pub are_prices_current: bool,
    /// For a basic variable, about the squared length of its row of the inverse.
    pub weights: Vec<f64>,
    /// The variable at each place of the basis. It is out of date while there is no inverse.
    pub basic: Vec<u32>,
    pub inverse: Option<Inverse>,
    pub objective: f64,
}

/// A program as it was, to return to after a trial that only moved bounds and added rows.
pub struct Snapshot {
    state: State,
    lower: Vec<f64>,
    upper: Vec<f64>,
}

#[derive(Default)]
pub struct Simplex {
    pub(super) columns: Vec<Vec<Entry>>,
    pub(super) rows: Lines,
    /// The slacks' columns, of one entry each.
    pub(super) units: Vec<Entry>,
    /// What each variable is multiplied by to give its true size. All are powers of two.
    pub(super) scales: Vec<f64>,
    pub(super) centres: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
    pub(super) costs: Vec<f64>,
    pub(super) cost_scale: f64,
    /// A column with one infinite end costs this much more towards it, so that rounding leaves its true reduced cost on
    /// the harmless side of zero.
    pub(super) nudge: f64,
    pub(super) reach: f64,
    pub(super) state: State,
    pub(super) scratch: Scratch,
    /// Sparse multiplications so far.
    pub(super) work: u64,
}

/// What one solve works with.
#[derive(Default)]
pub(super) struct Scratch {
    /// Changes of the costs that keep the method from stalling or stepping back.
    pub shifts: Vec<(usize, f64)>,
    /// By how much the basic variable at each place is outside its bounds.
    pub excesses: Scattered,
    pub tolerance: f64,
    pub inverse_row: Scattered,
    pub tableau_row: Scattered,
    pub column: Scattered,
    pub spare: Scattered,
    /// What the solves for that row and that column had halfway.
    pub halfway_row: Vec<Entry>,
    pub spike: Vec<Entry>,
    /// The variables that could enter, each with its step and the size of its pivot.
    pub eligible: Vec<(usize, f64, f64)>,
}

fn power_of_two(size: f64) -> f64 {
    if size.is_normal() { f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) } else { 1.0 }
}

/// What to divide a row or the costs by.
fn scale_of(entries: impl Iterator<Item = f64>) -> f64 {
    let sizes = entries.map(f64::abs).filter(|&size| size > 0.0);
    let (least, most) = sizes.fold((f64::INFINITY, 0.0), |(least, most), size| (size.min(least), size.max(most)));
    power_of_two((least.sqrt() * most.sqrt()).max(most / LARGEST_ENTRY))
}

impl Simplex {
    /// A program with no rows and no cost.
    pub fn new(columns: &[Column]) -> Self {
        let mut simplex = Self {
            columns: vec![Vec::new(); columns.len()],
            costs: vec![0.0; columns.len()],
            cost_scale: 1.0,
            reach: FIRST_REACH,
            ..Self::default()
        };
        for column in columns {
            simplex.push_variable(Column { scale: power_of_two(column.scale), ..*column }, Rest::Lower);
        }
        simplex
    }

    fn push_variable(&mut self, Column { lo, hi, centre, scale }: Column, rest: Rest) {
        self.scales.push(scale);
        self.centres.push(centre / scale);
        self.lower.push(0.0);
        self.upper.push(0.0);
        self.set_bounds(self.scales.len() - 1, lo, hi);
        self.state.rests.push(rest);
        self.state.values.push(0.0);
        self.state.prices.push(0.0);
        self.state.weights.push(1.0);
    }

    /// Rough multiplications so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn scale(&self, column: usize) -> f64 {
        self.scales[column]
    }

    #[inline]
    pub fn set_bounds(&mut self, variable: usize, lo: f64, hi: f64) {
        let inverse = 1.0 / self.scales[variable];
        let leaning = self.leaning(variable);
        self.lower[variable] = lo * inverse;
        self.upper[variable] = if (hi - lo) * inverse < THIN { lo } else { hi } * inverse;
        self.state.are_prices_current &= leaning == self.leaning(variable);
    }

    /// 1 if only a variable's upper end is finite, and -1 if only its lower is.
    #[inline]
    pub(super) fn leaning(&self, variable: usize) -> f64 {
        f64::from(self.upper[variable] < f64::INFINITY) - f64::from(self.lower[variable] > f64::NEG_INFINITY)
    }

    /// Sets the cost, in which a column may appear more than once, and the nudge as a share of its entries.
    pub fn set_cost(&mut self, cost: impl Iterator<Item = (usize, f64)>, nudge: f64) {
        self.costs.fill(0.0);
        cost.for_each(|(j, entry)| self.costs[j] += entry * self.scales[j]);
        let moving = (0..self.costs.len()).filter(|&j| self.lower[j] < self.upper[j]);
        self.cost_scale = scale_of(moving.map(|j| self.costs[j]));
        self.costs.iter_mut().for_each(|entry| *entry /= self.cost_scale);
        self.nudge = nudge;
        self.state.are_prices_current = false;
    }

    /// Adds `lo <= entries . x <= hi`, in which no column appears twice. Rows are numbered as they are added.
    pub fn add_row(&mut self, entries: impl Iterator<Item = (usize, f64)> + Clone, lo: f64, hi: f64) {
        let scale = scale_of(entries.clone().map(|(j, entry)| entry * self.scales[j]));
        for (j, entry) in entries {
            let entry = entry * self.scales[j] / scale;
            self.rows.entries.extend((entry.abs() > SMALLEST_ENTRY).then_some((j as u32, entry)));
        }
        self.end_row();
        self.push_variable(Column { lo: -hi, hi: -lo, centre: 0.0, scale }, Rest::Basic);
    }

    /// Makes a row of the entries that were pushed last.
    fn end_row(&mut self) {
        let i = self.rows.len();
        self.rows.end_line();
        self.rows.line(i).iter().for_each(|&(j, entry)| self.columns[j as usize].push((i as u32, entry)));
        self.units.push((i as u32, 1.0));
        self.work += 10 + 4 * self.rows.line(i).len() as u64;
        self.state.inverse = None;
    }

    /// Takes the rows from `first` on out of the matrix, and leaves their slacks.
    fn cut_matrix(&mut self, first: usize) {
        for i in first..self.rows.len() {
            for &(j, _) in self.rows.line(i) {
                self.columns[j as usize].pop();
            }
        }
        self.rows.truncate(first);
        self.units.truncate(first);
    }

    /// Keeps only the first `count` variables' scales and bounds.
    fn cut_variables(&mut self, count: usize) {
        let State { values, prices, weights, rests, .. } = &mut self.state;
        for list in [&mut self.scales, &mut self.centres, &mut self.lower, &mut self.upper, values, prices, weights] {
            list.truncate(count);
        }
        rests.truncate(count);
    }

    /// Deletes the rows from `first` on, but for those that are `kept`, which ascend.
    pub fn keep_rows(&mut self, first: usize, kept: &[usize]) {
        let n = self.columns.len();
        let moved: Vec<Vec<Entry>> = kept.iter().map(|&i| self.rows.line(i).to_vec()).collect();
        self.cut_matrix(first);
        for (&from, entries) in kept.iter().zip(moved) {
            let to = self.rows.len();
            let State { values, prices, weights, rests, .. } = &mut self.state;
            for list in [&mut self.scales, &mut self.lower, &mut self.upper, values, prices, weights] {
                list[n + to] = list[n + from];
            }
            rests[n + to] = rests[n + from];
            self.rows.entries.extend(entries);
            self.end_row();
        }
        self.cut_variables(n + self.rows.len());
        self.state.inverse = None;
    }

    /// Where the columns and the slacks are.
    pub fn rests(&self) -> &[Rest] {
        &self.state.rests
    }

    /// Takes as much of a basis as is regular. Rows that it does not reach are slack.
    pub fn start_from(&mut self, rests: &[Rest]) {
        for (j, rest) in self.state.rests.iter_mut().enumerate() {
            if *rest != Rest::Basic {
                self.state.weights[j] = 1.0;
            }
            *rest = rests.get(j).copied().unwrap_or(Rest::Basic);
        }
        self.state.inverse = None;
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.work += 2 * self.lower.len() as u64;
        Snapshot { state: self.state.clone(), lower: self.lower.clone(), upper: self.upper.clone() }
    }

    pub fn return_to(&mut self, snapshot: &Snapshot) {
        self.cut_matrix(snapshot.lower.len() - self.columns.len());
        self.cut_variables(snapshot.lower.len());
        self.state = snapshot.state.clone();
        self.lower.copy_from_slice(&snapshot.lower);
        self.upper.copy_from_slice(&snapshot.upper);
        self.work += 2 * self.lower.len() as u64;
    }

    /// Lets variables with no bounds go further. Returns whether they may.
    pub fn widen(&mut self) -> bool {
        let may_widen = self.reach < LONGEST_REACH;
        self.reach *= if may_widen { WIDENING } else { 1.0 };
        may_widen
    }

    pub fn value(&self, column: usize) -> f64 {
        self.state.values[column] * self.scales[column]
    }

    /// Whether a row holds the solution.
    pub fn is_active(&self, row: usize) -> bool {
        self.state.rests[self.columns.len() + row] != Rest::Basic
    }

    pub fn objective(&self) -> f64 {
        self.state.objective * self.cost_scale
    }

    /// By how much the solution falls short of `entries . x >= lo`, in the terms of [`PRIMAL_TOLERANCE`].
    pub fn shortfall(&self, entries: impl Iterator<Item = (usize, f64)> + Clone, lo: f64) -> f64 {
        let shortfall = lo - entries.clone().map(|(j, entry)| entry * self.value(j)).sum::<f64>();
        if shortfall > 0.0 { shortfall / scale_of(entries.map(|(j, entry)| entry * self.scales[j])) } else { 0.0 }
    }

    #[inline(always)]
    pub(super) fn column(&self, variable: usize) -> &[Entry] {
        match variable.checked_sub(self.columns.len()) {
            Some(row) => &self.units[row..=row],
            None => &self.columns[variable],
        }
    }
}
