//! One step of the dual simplex method: a broken bound or row becomes active, and another is released.

use super::{DUAL_TOLERANCE, PRIMAL_TOLERANCE, Range, Simplex};

/// Smaller pivots count as zero.
const SMALLEST_PIVOT: f64 = 1e-9;
/// A basis that is taken over from another program keeps only the rows that have a pivot this large.
const SOUND_PIVOT: f64 = 1e-7;

/// A column's bounds, or a row.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    Column(usize),
    Row(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Broken {
    limit: Limit,
    /// How far its value must rise.
    shortfall: f64,
}

/// A limit's normal, as a weighted sum of the active rows and of what is left on the nonbasic columns.
struct Expansion {
    weights: Vec<f64>,
    rest: Vec<f64>,
}

impl Simplex {
    fn range(&mut self, limit: Limit) -> &mut Range {
        match limit {
            Limit::Column(j) => &mut self.columns[j],
            Limit::Row(i) => &mut self.rows[i].range,
        }
    }

    /// The basic column or slack row that is furthest outside its range, if any is.
    pub(super) fn most_broken(&mut self) -> Option<Broken> {
        self.work += (self.entries.len() + 4 * self.columns.len()) as u64;
        let columns = self.basic.iter().map(|&j| (Limit::Column(j), &self.columns[j], self.columns[j].at));
        let slack = (0..self.rows.len()).filter(|&i| !self.rows[i].is_active);
        let mut worst = None;
        let mut size = PRIMAL_TOLERANCE;
        for (limit, range, value) in
            columns.chain(slack.map(|i| (Limit::Row(i), &self.rows[i].range, self.activity(i))))
        {
            let shortfall = if value < range.lo { range.lo - value } else { (range.hi - value).min(0.0) };
            if shortfall.abs() > size {
                worst = Some(Broken { limit, shortfall });
                size = shortfall.abs();
            }
        }
        worst
    }

    fn expand(&mut self, limit: Limit) -> Expansion {
        let entries = match limit {
            Limit::Column(j) => &[(j, 1.0)],
            Limit::Row(i) => &self.entries[self.rows[i].entries.clone()],
        };
        let mut rest = vec![0.0; self.columns.len()];
        entries.iter().for_each(|&(j, entry)| rest[j] = entry);
        let weights = self.inverse.combination(entries.iter().filter_map(|&(j, entry)| Some((self.places[j]?, entry))));
        self.subtract_active(&mut rest, &weights);
        self.basic.iter().for_each(|&j| rest[j] = 0.0);
        Expansion { weights, rest }
    }

    /// How the basic columns must fall for the active rows to stay as they are when column `j` rises.
    fn response(&mut self, j: usize) -> Vec<f64> {
        let entry = |&i: &usize| self.entries_of(i).iter().find(|entry| entry.0 == j).map_or(0.0, |entry| entry.1);
        let column: Vec<f64> = self.active.iter().map(entry).collect();
        self.work += 4 * column.len() as u64;
        self.inverse.solve(&column)
    }

    /// The limit to release, with its pivot: of those whose price is about the first to reach zero, the steepest.
    fn ratio_test(&self, expansion: &Expansion, sign: f64) -> Option<(Limit, f64)> {
        let rows = self.active.iter().zip(&expansion.weights).map(|(&i, &by)| (Limit::Row(i), &self.rows[i].range, by));
        let columns = self.columns.iter().zip(&expansion.rest).enumerate();
        let mut eligible = Vec::new();
        let mut longest = f64::INFINITY;
        for (limit, range, pivot) in rows.chain(columns.map(|(j, (range, &by))| (Limit::Column(j), range, by))) {
            let rises = sign * pivot > 0.0;
            let can_move = if rises { range.at < range.hi } else { range.at > range.lo };
            if pivot.abs() > SMALLEST_PIVOT && can_move {
                let price = if rises { range.price } else { -range.price }.max(0.0);
                longest = longest.min((price + DUAL_TOLERANCE) / pivot.abs());
                eligible.push((limit, pivot, price / pivot.abs()));
            }
        }
        let first = eligible.into_iter().filter(|&(.., ratio)| ratio <= longest);
        first.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map(|(limit, pivot, _)| (limit, pivot))
    }

    /// Makes a broken limit active, and releases another. Fails with Farkas' weights for the rows if none can be
    /// released.
    pub(super) fn mend(&mut self, Broken { limit, shortfall }: Broken) -> Result<(), Vec<(usize, f64)>> {
        let expansion = self.expand(limit);
        let sign = shortfall.signum();
        let Some((released, pivot)) = self.ratio_test(&expansion, sign) else {
            let broken_row = if let Limit::Row(i) = limit { Some((i, sign)) } else { None };
            let (tilts, _) = self.prices(&self.nudges.clone());
            let weights = expansion.weights.iter().zip(tilts).map(|(weight, tilt)| tilt - sign * weight);
            let others = self.active.iter().copied().zip(weights);
            return Err(others.chain(broken_row).map(|(i, weight)| (i, weight * self.rows[i].factor)).collect());
        };

        let price = sign * (sign * self.range(released).price / pivot).max(0.0);
        self.active.iter().zip(&expansion.weights).for_each(|(&i, by)| self.rows[i].range.price -= price * by);
        self.columns.iter_mut().zip(&expansion.rest).for_each(|(column, by)| column.price -= price * by);
        self.range(released).price = 0.0;

        let step = shortfall / pivot;
        match released {
            Limit::Row(i) => {
                let p = self.active.iter().position(|&active| active == i).expect("only active rows are released");
                let moves = self.inverse.solve_unit(p);
                self.basic.iter().zip(moves).for_each(|(&j, by)| self.columns[j].at += step * by);
                self.release_row(p, limit, &expansion);
            }
            Limit::Column(j) => {
                let response = self.response(j);
                self.basic.iter().zip(&response).for_each(|(&j, by)| self.columns[j].at -= step * by);
                self.columns[j].at += step;
                self.release_column(j, limit, &expansion, &response);
            }
        }
        let range = self.range(limit);
        range.at = if sign > 0.0 { range.lo } else { range.hi };
        range.price = price;
        Ok(())
    }

    /// Updates the basis and its inverse when the active row in place `p` gives way to the limit that is now `held`.
    fn release_row(&mut self, p: usize, held: Limit, expansion: &Expansion) {
        self.rows[self.active[p]].is_active = false;
        match held {
            Limit::Row(i) => {
                self.inverse.replace_row(p, &expansion.weights);
                self.active[p] = i;
                self.rows[i].is_active = true;
            }
            Limit::Column(j) => {
                let q = self.places[j].take().expect("only basic columns break their bounds");
                self.inverse.shrink(p, q);
                self.active.swap_remove(p);
                self.basic.swap_remove(q);
                if let Some(&moved) = self.basic.get(q) {
                    self.places[moved] = Some(q);
                }
            }
        }
    }

    /// Updates the basis and its inverse when column `j` becomes basic, and another limit is now `held`.
    fn release_column(&mut self, j: usize, held: Limit, expansion: &Expansion, response: &[f64]) {
        match held {
            Limit::Row(i) => {
                self.inverse.grow(&expansion.weights, response, expansion.rest[j]);
                self.places[j] = Some(self.basic.len());
                self.rows[i].is_active = true;
                self.active.push(i);
                self.basic.push(j);
            }
            Limit::Column(leaving) => {
                let q = self.places[leaving].take().expect("only basic columns break their bounds");
                self.inverse.replace_column(q, response);
                self.basic[q] = j;
                self.places[j] = Some(q);
            }
        }
    }

    /// Takes as much of a basis as is regular.
    pub fn start_from(&mut self, active: &[usize], basic: &[usize]) {
        std::mem::take(&mut self.active).into_iter().for_each(|i| self.rows[i].is_active = false);
        self.basic.clear();
        self.places.fill(None);
        self.inverse.clear();
        // Short rows go first, since they fill the inverse least.
        let mut rows = active.to_vec();
        rows.sort_by_key(|&i| self.rows[i].entries.len());
        for i in rows {
            let expansion = self.expand(Limit::Row(i));
            let size = |j: usize| expansion.rest[j].abs();
            self.work += self.columns.len() as u64;
            if let Some(j) = basic.iter().copied().max_by(|&a, &b| size(a).total_cmp(&size(b)))
                && size(j) > SOUND_PIVOT
            {
                let response = self.response(j);
                self.release_column(j, Limit::Row(i), &expansion, &response);
            }
        }
        for &j in basic.iter().filter(|&&j| self.places[j].is_none()) {
            let column = &mut self.columns[j];
            column.at = if column.at - column.lo < column.hi - column.at { column.lo } else { column.hi };
        }
    }
}
