//! Presolve for the proof. Each step keeps, in exact arithmetic, some point that is as good as any that it removes.

use super::domain::Domain;
use super::form::{LinearRow, Side, is_whole, sum_over};
use super::lifted::Lifted;
use super::probing::Implications;
use super::relaxation::Relaxation;
use crate::interval::Interval;
use crate::limits::LARGEST_WHOLE;

/// The rows are gone through again, up to so many times, while that fixes columns.
const MOST_PASSES: usize = 4;
/// A coefficient is changed only if that takes off this share of it.
const WORTH_TIGHTENING: f64 = 1e-6;

fn greatest_common_divisor(a: f64, b: f64) -> f64 {
    if b == 0.0 { a.abs() } else { greatest_common_divisor(b, a % b) }
}

/// The step between the values of a sum of whole multiples of whole numbers, if that is known.
fn step_of(entries: &[(usize, Interval)]) -> Option<f64> {
    let are_small = entries.iter().all(|entry| entry.1.magnitude() < LARGEST_WHOLE);
    let step = entries.iter().fold(0.0, |step, entry| greatest_common_divisor(entry.1.lo, step));
    (are_small && step > 0.0).then_some(step)
}

/// The least range that holds the multiples of `step` in this one.
fn multiples_in(range: Interval, step: f64) -> Interval {
    let step = Interval::point(step);
    let counts = range / step;
    range.meet(Interval::new(counts.lo.ceil(), counts.hi.floor()) * step)
}

impl LinearRow {
    /// Moves the terms that `are_constant`, as far as their sides allow, into the limits.
    pub(super) fn absorb(&mut self, sides: &[Interval], are_constant: impl Fn(usize, Interval) -> bool) {
        let mut absorbed = Interval::ZERO;
        self.entries.retain(|&(j, coefficient)| {
            let is_constant = are_constant(j, coefficient);
            absorbed = if is_constant { absorbed + coefficient * sides[j] } else { absorbed };
            !is_constant
        });
        self.allowed = self.allowed - absorbed;
    }

    /// If a row with one limit is slack as soon as a whole column leaves one end, that column's coefficient need be no
    /// more than the most by which the row can be broken (Savelsbergh 1994). That makes a big M as small as it can be.
    pub(super) fn tighten_coefficients(&mut self, lifted: &Lifted, sides: &[Interval]) {
        let [side] = Side::needed_for(self.allowed).collect::<Vec<_>>()[..] else { return };
        // With these signs the row is at most its limit.
        let mut limit = Interval::point(side.signed(self.allowed).hi);
        let most = (side.signed(sum_over(&self.entries, |j| sides[j])) - limit).hi;
        if !(most > 0.0 && most.is_finite()) {
            return;
        }
        for (j, coefficient) in self.entries.iter_mut().filter(|(j, _)| lifted.columns[*j].is_whole) {
            let given = side.signed(*coefficient);
            if given.distance_from_zero() * (1.0 - WORTH_TIGHTENING) > most {
                let tightened = Interval::point(most.copysign(given.lo));
                let end = Interval::point(if given.lo > 0.0 { sides[*j].hi } else { sides[*j].lo });
                limit = Interval::point((limit - (given - tightened) * end).hi);
                *coefficient = side.signed(tightened);
            }
        }
        self.allowed = side.signed(Interval::new(f64::NEG_INFINITY, limit.hi));
    }
}

impl Lifted {
    /// Takes out fixed columns and limits that the box implies, and tightens what is left. Returns false if some row
    /// cannot be met.
    fn reduce_rows(&mut self, sides: &[Interval]) -> bool {
        let mut kept = Vec::with_capacity(self.rows.len());
        for mut row in std::mem::take(&mut self.rows) {
            let defines_objective = self.defines_objective(&row);
            row.absorb(sides, |j, _| sides[j].is_point() && j != self.objective);
            if !defines_objective {
                if let Some(step) = self.is_whole(&row).then(|| step_of(&row.entries)).flatten() {
                    row.allowed = multiples_in(row.allowed, step);
                }
                let values = sum_over(&row.entries, |j| sides[j]);
                if values.meet(row.allowed).is_empty() {
                    return false;
                }
                // An equality stays one, since the simplex method does better with it.
                let is_implied = [values.lo >= row.allowed.lo, values.hi <= row.allowed.hi];
                match is_implied {
                    [true, true] => continue,
                    _ if row.entries.len() == 1 && !row.entries[0].1.contains(0.0) => continue,
                    [true, _] if !row.allowed.is_point() => row.allowed.lo = f64::NEG_INFINITY,
                    [_, true] if !row.allowed.is_point() => row.allowed.hi = f64::INFINITY,
                    _ => {}
                }
                row.tighten_coefficients(self, sides);
            }
            kept.push(row);
        }
        self.rows = kept;
        self.list_readers();
        true
    }

    /// Marks as whole each column that an equality makes a sum of whole multiples of whole ones.
    fn infer_integers(&mut self) {
        for row in self.rows.iter().filter(|row| is_whole(row.allowed)) {
            let mut others = row.entries.iter().filter(|entry| !self.columns[entry.0].is_whole);
            let (Some(&(j, by)), None) = (others.next(), others.next()) else { continue };
            let divides = |number: Interval| is_whole(number) && number.lo % by.lo == 0.0;
            self.columns[j].is_whole =
                by.is_point() && divides(row.allowed) && row.entries.iter().all(|entry| divides(entry.1));
        }
    }

    /// For each column, whether a fall and whether a rise could break a row or a definition, or raise the objective.
    fn locks(&self) -> Vec<[bool; 2]> {
        let mut locks = vec![[false; 2]; self.columns.len()];
        let mut lock =
            |j: usize, rate: Interval| locks[j] = [locks[j][0] || rate.lo < 0.0, locks[j][1] || rate.hi > 0.0];
        for row in self.rows.iter().filter(|row| !self.defines_objective(row)) {
            for side in Side::needed_for(row.allowed) {
                row.entries.iter().for_each(|&(j, coefficient)| lock(j, side.signed(coefficient)));
            }
        }
        self.cost().entries.iter().for_each(|&(j, cost)| lock(j, cost));
        for (j, column) in self.columns.iter().enumerate().skip(self.variables) {
            lock(j, Interval::ALL);
            if j != self.objective {
                column.definition.arguments().into_iter().for_each(|k| lock(k, Interval::ALL));
            }
        }
        locks
    }

    /// Each variable that loses nothing by going to one end of its side, with that end.
    fn dominated(&self, sides: &[Interval]) -> Vec<(usize, Interval)> {
        let end = |(j, [is_fall_locked, is_rise_locked]): (usize, [bool; 2])| match sides[j] {
            side if !is_fall_locked && side.lo.is_finite() => Some((j, Interval::point(side.lo))),
            side if !is_rise_locked && side.hi.is_finite() => Some((j, Interval::point(side.hi))),
            _ => None,
        };
        self.locks().into_iter().enumerate().filter_map(end).collect()
    }
}

impl Relaxation {
    /// Presolves on a box, and probes with about so many interval operations. Returns whether any point is left.
    ///
    /// Fixing dominated variables trades points for others, which a cut that was derived before might rule out. So it
    /// comes before probing, and only if the relaxation `is_fresh`.
    pub fn presolve(&mut self, domain: &mut Domain, probing_work: u64, is_fresh: bool) -> bool {
        if !self.reduce(domain, is_fresh && self.lazy.is_empty()) {
            return false;
        }
        let mark = domain.mark();
        let Some(implications) = Implications::by_probing(&self.lifted, domain, probing_work) else { return false };
        self.implications = implications;
        domain.mark() == mark || self.reduce(domain, false)
    }

    fn reduce(&mut self, domain: &mut Domain, fixes_dominated: bool) -> bool {
        let lifted = &mut self.lifted;
        for _ in 0..MOST_PASSES {
            lifted.infer_integers();
            if !domain.propagate(lifted, (0..lifted.columns.len()).collect()) || !lifted.reduce_rows(&domain.sides) {
                return false;
            }
            domain.work += 6 * lifted.size();
            if !fixes_dominated {
                break;
            }
            // A move to a better point must not be stopped by a lower end that the objective has been given.
            domain.sides[lifted.objective].lo = f64::NEG_INFINITY;
            let mark = domain.mark();
            if !domain.restrict(lifted, lifted.dominated(&domain.sides)) {
                return false;
            } else if domain.mark() == mark {
                break;
            }
        }
        true
    }
}
