//! Chooses the sums of rows that are rounded: rows of the simplex tableau, and paths through the model's own rows.

use super::aggregate::{Aggregate, Sum};
use super::base::Base;
use super::cover::cover_cut;
use super::rounding::rounding_cut;
use super::site::{AT_THE_LIMIT, Site};
use crate::interval::Interval;
use crate::relax::form::{LinearRow, Side};
use crate::sorting::SortByValue;

/// The most rows in a path.
const LONGEST_PATH: usize = 7;
/// A row takes part in a path if the point is no further inside it than this.
const NEARLY_ACTIVE: f64 = 1e-3;
/// A sum with more terms is not extended.
const LONGEST_SUM: usize = 500;
/// A coefficient below this share of the sum's largest is what rounding has left of it.
const CANCELLED: f64 = 1e-9;
/// Paths are begun until they have taken so many interval operations for each entry of the lifted form, and so many more.
const WORK_PER_ENTRY: u64 = 40;
const MORE_WORK: u64 = 100_000;

/// The nearest limit on one side of a column.
#[derive(Clone, Copy)]
struct Limit<'a> {
    distance: f64,
    /// The row that sets it by a whole column, unless it is the column's own bound.
    row: Option<&'a LinearRow>,
}

struct Paths<'a> {
    site: &'a Site<'a>,
    /// For each column, by [`Side`].
    limits: Vec<[Limit<'a>; 2]>,
    /// How far the point is inside each row.
    slacks: Vec<f64>,
    substituted: Aggregate<'a>,
    sum: Sum,
    cuts: Vec<LinearRow>,
}

/// The nearest limits of each column. Of two that are as near, one that moves with a whole column says more.
fn nearest_limits<'a>(site: &Site<'a>) -> Vec<[Limit<'a>; 2]> {
    let bounds =
        |(side, x): (&Interval, &f64)| [x - side.lo, side.hi - x].map(|distance| Limit { distance, row: None });
    let mut limits: Vec<[Limit; 2]> = site.sides.iter().zip(site.point).map(bounds).collect();
    let is_whole = |j: usize| site.lifted.columns[j].is_whole;
    for row in site.lifted.rows.iter().chain(&site.implications.bounds) {
        let [(j, by), (k, _)] = match row.entries[..] {
            [a, b] if is_whole(a.0) => [b, a],
            [a, b] => [a, b],
            _ => continue,
        };
        if is_whole(j) || !is_whole(k) || site.sides[k].is_point() || by.contains(0.0) {
            continue;
        }
        for needed in Side::needed_for(row.allowed) {
            let distance = (needed.signed(row.allowed).hi - needed.sign() * row.at(site.point)) / by.magnitude();
            let side = if needed.signed(by).lo > 0.0 { Side::Above } else { Side::Below };
            let nearest = &mut limits[j][side as usize];
            if distance <= nearest.distance + AT_THE_LIMIT * site.scales[j] {
                *nearest = Limit { distance: distance.max(0.0), row: Some(row) };
            }
        }
    }
    site.spend(site.sides.len() + site.lifted.rows.len() + site.implications.bounds.len());
    limits
}

impl<'a> Paths<'a> {
    /// The real columns that have not cancelled from a sum.
    fn real_terms(&self, aggregate: &Aggregate) -> Vec<(usize, Interval)> {
        let size = |&(j, coefficient): &(usize, Interval)| coefficient.magnitude() * self.site.scales[j];
        let largest = aggregate.sum.entries().map(|entry| size(&entry)).fold(0.0, f64::max);
        let is_real = |j: usize| !self.site.lifted.columns[j].is_whole && !self.site.sides[j].is_point();
        aggregate.sum.entries().filter(|entry| is_real(entry.0) && size(entry) > CANCELLED * largest).collect()
    }

    /// Cuts a sum, with this sign, after it has put in their nearest limits for its real columns. Returns whether it could.
    fn cut(&mut self, aggregate: &Aggregate<'a>, sign: f64) -> bool {
        let site = self.site;
        self.substituted.copy(aggregate, sign);
        site.spend(2 * aggregate.sum.len());
        for (j, coefficient) in self.real_terms(&self.substituted) {
            let [below, above] = self.limits[j];
            // At a tie, the choice is that which leaves a part that the cut can drop.
            let is_tie = (below.distance - above.distance).abs() <= AT_THE_LIMIT * site.scales[j];
            let is_below = if is_tie { coefficient.lo > 0.0 } else { below.distance < above.distance };
            if let Some(row) = if is_below { below.row } else { above.row } {
                self.substituted.eliminate(j, coefficient, row);
            }
        }
        if !self.substituted.sum.entries().any(|(j, _)| site.is_fractional(j)) {
            return false;
        }
        let Some(mut base) = Base::of(&self.substituted, site) else { return false };
        let known = self.cuts.len();
        self.cuts.extend(cover_cut(base.clone(), &mut self.sum, site));
        self.cuts.extend(rounding_cut(&mut base, &mut self.sum, site));
        self.cuts.len() > known
    }

    /// Adds the row that takes out the real column which is furthest from its limits. Returns whether there is one.
    fn extend(&self, aggregate: &mut Aggregate<'a>) -> bool {
        let freedom = |j: usize| self.limits[j][0].distance.min(self.limits[j][1].distance) / self.site.scales[j];
        let mut terms = self.real_terms(aggregate);
        terms.retain(|&(j, _)| freedom(j) > AT_THE_LIMIT);
        terms.sort_descending(|entry| freedom(entry.0));
        for (j, coefficient) in terms {
            let is_new = |row: &LinearRow| !aggregate.rows.iter().any(|(used, _)| std::ptr::eq(*used, row));
            let usable = self.site.lifted.rows_of(j).filter(|&(i, row)| self.slacks[i] <= NEARLY_ACTIVE && is_new(row));
            if let Some((_, row)) = usable.min_by_key(|&(i, row)| (self.slacks[i] > AT_THE_LIMIT, row.entries.len())) {
                aggregate.eliminate(j, coefficient, row);
                self.site.spend(2 * row.entries.len());
                return true;
            }
        }
        false
    }
}

/// Rounding and cover cuts from each active row, with further rows added until one is found (Marchand and Wolsey 2001).
/// The rows are taken from `first` on, round and round, and it is left where the work ended.
pub fn paths(site: &Site, first: &mut usize) -> Vec<LinearRow> {
    let rows = &site.lifted.rows;
    let columns = site.sides.len();
    let end = site.work.get() + MORE_WORK + WORK_PER_ENTRY * site.lifted.size();
    let mut paths = Paths {
        site,
        limits: nearest_limits(site),
        slacks: rows.iter().map(|row| -site.depth(row)).collect(),
        substituted: Aggregate::new(columns),
        sum: Sum::new(columns),
        cuts: Vec::new(),
    };
    let mut aggregate = Aggregate::new(columns);
    for _ in (0..rows.len()).take_while(|_| site.work.get() < end) {
        *first = (*first + 1) % rows.len();
        let row = &rows[*first];
        if !(paths.slacks[*first] <= NEARLY_ACTIVE) || site.lifted.defines_objective(row) {
            continue;
        }
        aggregate.clear();
        aggregate.add(row, 1.0);
        let signs: Vec<f64> = Side::needed_for(row.allowed).map(Side::sign).collect();
        for _ in 0..LONGEST_PATH {
            let found = signs.iter().filter(|&&sign| paths.cut(&aggregate, sign)).count();
            if found > 0 || aggregate.sum.len() > LONGEST_SUM || !paths.extend(&mut aggregate) {
                break;
            }
        }
    }
    paths.cuts
}

/// Gomory's mixed-integer cuts (1960), and the like with other divisors, from the weights of rows of the tableau.
pub fn gomory(site: &Site, tableau: &[Vec<(&LinearRow, f64)>]) -> Vec<LinearRow> {
    let mut aggregate = Aggregate::new(site.sides.len());
    let mut sum = Sum::new(site.sides.len());
    let end = site.work.get() + MORE_WORK + WORK_PER_ENTRY * site.lifted.size();
    let mut cuts = Vec::new();
    for weights in tableau.iter().take_while(|_| site.work.get() < end) {
        aggregate.clear();
        for &(row, weight) in weights {
            aggregate.add(row, weight);
            site.spend(2 * row.entries.len());
        }
        cuts.extend(Base::of(&aggregate, site).and_then(|mut base| rounding_cut(&mut base, &mut sum, site)));
    }
    cuts
}
