//! What a program proves. The simplex method only proposes weights for the rows: their weighted sum is formed in interval
//! arithmetic, and all else follows from that one row (Neumaier and Shcherbina 2004).

use super::confine::TrialBox;
use super::domain::Domain;
use super::form::{Form, LinearRow, Side, sum_over};
use super::program::{Effort, NUDGES, Program, USEFUL_CUT};
use super::relaxation::Relaxation;
use crate::interval::Interval;
use crate::lp::Status;
use rustc_hash::FxHashSet;

/// Rounds of giving up the columns that cannot be confined, or the rows that read them.
const MOST_RETREATS: usize = 4;

/// A lower bound on a box, and what it follows from.
pub struct Bound {
    pub lower: f64,
    /// The reduced costs: a form that is nowhere above the objective.
    pub reduced: Form,
    /// The weight of each row that has one, positive at a lower end.
    pub multipliers: Vec<(usize, f64)>,
    /// Whether the simplex method got to its end, and whether that was an optimum.
    pub is_finished: bool,
    pub is_optimal: bool,
}

impl Bound {
    /// The row that holds wherever the objective is at most the cutoff.
    pub fn below(&self, cutoff: f64) -> LinearRow {
        let allowed = Interval::new(f64::NEG_INFINITY, cutoff) - self.reduced.offset;
        LinearRow { entries: self.reduced.entries.clone(), allowed }
    }
}

impl Program {
    /// A form less the weighted slacks of some rows, which are nowhere negative. A weight that points at a missing end
    /// is left out.
    fn reduced(&mut self, relaxation: &Relaxation, cost: &Form, weights: &[(usize, f64)]) -> Form {
        let mut sums = vec![Interval::ZERO; relaxation.centre.len()];
        cost.entries.iter().for_each(|&(j, coefficient)| sums[j] = coefficient);
        let mut offset = cost.offset;
        let mut work = sums.len() / 2;
        for &(i, weight) in weights.iter().filter(|(_, weight)| weight.is_normal()) {
            let row = self.row(relaxation, i);
            let weight = Interval::point(weight);
            let end = (weight * row.allowed).lo;
            if end.is_finite() {
                row.entries.iter().for_each(|&(j, coefficient)| sums[j] = sums[j] - weight * coefficient);
                offset = offset + Interval::point(end);
                work += row.entries.len() + 2;
            }
        }
        self.work += work as u64;
        Form { entries: sums.into_iter().enumerate().filter(|(_, sum)| !sum.is_zero()).collect(), offset }
    }

    /// The row, with only an upper end, that is the weighted sum of some rows with its sign changed.
    fn combined(&mut self, relaxation: &Relaxation, weights: &[(usize, f64)]) -> LinearRow {
        let Form { entries, offset } =
            self.reduced(relaxation, &Form { entries: Vec::new(), offset: Interval::ZERO }, weights);
        LinearRow { entries, allowed: Interval::new(f64::NEG_INFINITY, -offset.lo) }
    }

    /// Whether a solve ended with weights that show that no point of the box meets the rows.
    fn shows_infeasibility(&mut self, relaxation: &Relaxation, status: &Status, sides: &[Interval]) -> bool {
        let Status::Infeasible(weights) = status else { return false };
        let mut weights = weights.clone();
        for _ in 0..MOST_RETREATS {
            let row = self.combined(relaxation, &weights);
            if sum_over(&row.entries, |j| sides[j]).lo > row.allowed.hi {
                return true;
            }
            // Rounding error in the weight of a row that reads an unbounded column spoils the sum, so such rows go.
            let spoilers: FxHashSet<usize> = row
                .entries
                .iter()
                .filter(|&&(j, entry)| (entry * sides[j]).lo.is_infinite())
                .map(|&(j, _)| j)
                .collect();
            if spoilers.is_empty() {
                break;
            }
            weights.retain(|&(i, _)| !self.row(relaxation, i).entries.iter().any(|(j, _)| spoilers.contains(j)));
        }
        false
    }

    /// The lower bound that follows from a solve which ended in this way. `None` if no point is left below the
    /// objective's side.
    pub fn check(&mut self, relaxation: &Relaxation, status: &Status, sides: &[Interval]) -> Option<Bound> {
        if self.shows_infeasibility(relaxation, status, sides) {
            return None;
        }
        let lifted = &relaxation.lifted;
        let multipliers = self.simplex.multipliers();
        let reduced = self.reduced(relaxation, lifted.cost(), &multipliers);
        self.work += reduced.entries.len() as u64;
        let lower = if reduced.is_bounded() { reduced.over(|j| sides[j]).lo } else { f64::NEG_INFINITY };
        let bound = Bound {
            lower,
            reduced,
            multipliers,
            is_finished: *status != Status::Unfinished,
            is_optimal: *status == Status::Optimal,
        };
        (lower <= sides[lifted.objective].hi).then_some(bound)
    }

    /// Solves and checks. Where columns have no bounds, that may need a longer reach or a greater nudge.
    pub fn bound(&mut self, relaxation: &Relaxation, sides: &[Interval], effort: Effort) -> Option<Bound> {
        loop {
            let status = self.solve(relaxation, sides, effort);
            let bound = self.check(relaxation, &status, sides)?;
            if status == Status::Unfinished {
                return Some(bound);
            } else if self.simplex.is_at_full_reach() {
                // Far out, planes are of little use.
                let is_wanted = relaxation.is_linear() || status != Status::Optimal;
                if is_wanted && self.simplex.widen() {
                    continue;
                }
            } else if self.nudge + 1 < NUDGES.len() && wants_a_nudge(&bound.reduced, sides) {
                self.nudge += 1;
                self.set_cost(relaxation.lifted.cost());
                continue;
            }
            return Some(bound);
        }
    }

    /// For each column, the weight that its side and its planes have in a bound.
    pub fn weights(&self, relaxation: &Relaxation, bound: &Bound) -> Vec<f64> {
        let mut weights = vec![0.0; relaxation.centre.len()];
        bound.reduced.entries.iter().for_each(|&(j, cost)| weights[j] = cost.magnitude());
        for &(i, multiplier) in &bound.multipliers {
            if let Some(column) = i.checked_sub(relaxation.lifted.rows.len()).and_then(|k| self.cuts[k].0.column) {
                weights[column] += multiplier.abs();
            }
        }
        weights
    }

    /// Narrows the box by the row that bounds a form below the cutoff, and returns that row. `None` if no point is left.
    fn narrow_by(
        &mut self,
        relaxation: &Relaxation,
        cost: &Form,
        domain: &mut Domain,
        effort: Effort,
    ) -> Option<LinearRow> {
        self.load(relaxation, &domain.sides, |_| true);
        let status = self.solve_for(relaxation, cost, &domain.sides, effort);
        if self.shows_infeasibility(relaxation, &status, &domain.sides) {
            return None;
        }
        let multipliers = self.simplex.multipliers();
        let row = self.combined(relaxation, &multipliers);
        domain.impose(&relaxation.lifted, &row).then_some(row)
    }

    /// Moves in some ends of the box, by minimising each in turn below the cutoff, and takes them off the list. Returns
    /// whether any point is left.
    pub fn tighten(
        &mut self,
        relaxation: &Relaxation,
        domain: &mut Domain,
        ends: &mut Vec<(usize, Side)>,
        effort: Effort,
    ) -> bool {
        let objective = relaxation.lifted.objective;
        let mark = self.mark();
        self.simplex.set_bounds(objective, f64::NEG_INFINITY, domain.sides[objective].hi);
        let is_left = self.tighten_ends(relaxation, domain, ends, effort).is_some();
        self.rewind(&mark);
        self.set_cost(relaxation.lifted.cost());
        is_left
    }

    fn tighten_ends(
        &mut self,
        relaxation: &Relaxation,
        domain: &mut Domain,
        ends: &mut Vec<(usize, Side)>,
        effort: Effort,
    ) -> Option<()> {
        let end = self.work().saturating_add(effort.work);
        // The sum of the columns that lack just one end bounds them all at once.
        let is_half_open = |side: Interval| side.lo.is_finite() != side.hi.is_finite();
        let missing = ends
            .iter()
            .filter(|&&(j, side)| side.signed(domain.sides[j]).lo.is_infinite() && is_half_open(domain.sides[j]));
        let entries: Vec<_> =
            missing.map(|&(j, side)| (j, side.signed(Interval::point(1.0 / self.scale(j))))).collect();
        if entries.len() > 1 {
            self.narrow_by(relaxation, &Form { entries, offset: Interval::ZERO }, domain, effort)?;
        }
        let mut unconfirmed = Vec::new();
        while let Some((j, side)) = ends.pop() {
            let cost = Form { entries: vec![(j, side.signed(Interval::ONE))], offset: Interval::ZERO };
            let row = self.narrow_by(relaxation, &cost, domain, effort)?;
            if !side.signed(domain.sides[j]).lo.is_finite() {
                unconfirmed.push((j, row));
            }
            // An end that some solution reaches cannot move.
            let is_reached = |&(k, side): &(usize, Side)| {
                side.sign() * self.simplex.value(k) - side.signed(domain.sides[k]).lo <= USEFUL_CUT * self.scale(k)
            };
            ends.retain(|end| !is_reached(end));
            if self.work() > end {
                break;
            }
        }
        (unconfirmed.is_empty() || self.confine(relaxation, unconfirmed, domain)).then_some(())
    }

    /// Bounds some columns together, given a row for each that bounds it but for traces of others that are unbounded.
    /// Returns whether any point is left.
    fn confine(&self, relaxation: &Relaxation, rows: Vec<(usize, LinearRow)>, domain: &mut Domain) -> bool {
        let given = domain.sides.clone();
        let centre: Vec<f64> = self.point().iter().zip(&given).map(|(x, side)| x.clamp(side.lo, side.hi)).collect();
        let (mut chosen, rows): (Vec<usize>, Vec<LinearRow>) = rows.into_iter().unzip();
        let lengths: Vec<f64> = centre.iter().map(|x| x.abs().max(1.0)).collect();
        for _ in 0..MOST_RETREATS {
            let trial = TrialBox::new(&centre, &lengths, &given, chosen.iter().copied());
            match trial.confirm(&rows.iter().map(|row| trial.admitting_centre(row.clone())).collect::<Vec<_>>()) {
                Ok(confined) => return domain.restrict(&relaxation.lifted, confined.into_iter().enumerate()),
                Err(doubtful) => chosen.retain(|j| !doubtful.contains(j)),
            }
        }
        true
    }
}

/// Whether a form has no lower bound on a box, but only by fault of columns that lack one end.
fn wants_a_nudge(reduced: &Form, sides: &[Interval]) -> bool {
    let mut unbounded = reduced
        .entries
        .iter()
        .filter(|&&(j, cost)| !sides[j].is_bounded() && (cost * sides[j]).lo.is_infinite())
        .peekable();
    unbounded.peek().is_some() && unbounded.all(|&(j, _)| sides[j].lo.is_finite() || sides[j].hi.is_finite())
}
