//! What can be shown of one cell: that it holds no minimum below a cutoff, or else a smaller cell and a lower bound.
//!
//! Every test keeps each point that could be a global minimum of value at most the cutoff. Tests that use
//! derivatives ask the enclosures' decorations whether the function is smooth enough.

use super::feasible::surely_meets;
use super::incumbent::{Incumbent, anchored};
use crate::interval::{Decoration, Interval};
use crate::ir::{Tape, hc4_revise};
use crate::nlp::Nlp;
use crate::verify::{krawczyk, lower_triangle};

/// Variables past which the Hessian costs more than it saves.
const MOST_FOR_NEWTON: usize = 12;

#[derive(Clone)]
pub struct Cell {
    pub lower: f64,
    pub sides: Vec<Interval>,
}

/// The point of a side about which the mean-value form gives the highest lower bound, after Baumann.
pub fn best_centre(side: Interval, slope: Interval) -> f64 {
    let share = match () {
        _ if slope.lo >= 0.0 => 0.0,
        _ if slope.hi <= 0.0 => 1.0,
        _ => Some(-slope.lo / slope.width()).filter(|share| share.is_finite()).unwrap_or(0.5),
    };
    (side.lo * (1.0 - share) + side.hi * share).max(side.lo).min(side.hi)
}

/// One thread's means of judging cells.
pub struct Bounder<'a> {
    pub nlp: &'a Nlp,
    cutoff: f64,
    multipliers: &'a [(usize, f64)],
    /// Interval operations so far.
    pub work: u64,
    /// The lowest value seen at a single point, and that point.
    pub lowest: (f64, Vec<f64>),
    /// How much each side adds to the doubt in the last cell's value.
    pub smear: Vec<f64>,
    values: Vec<Interval>,
}

impl<'a> Bounder<'a> {
    pub fn new(nlp: &'a Nlp, cutoff: f64, best: &'a Incumbent) -> Self {
        Self {
            nlp,
            cutoff,
            multipliers: &best.multipliers,
            work: 0,
            lowest: (best.upper, Vec::new()),
            smear: Vec::new(),
            values: Vec::new(),
        }
    }

    fn run(&mut self, tape: &Tape, sides: &[Interval]) -> Vec<Interval> {
        self.work += tape.nodes.len() as u64 + 10;
        tape.run(sides, &mut self.values);
        tape.outputs.iter().map(|id| self.values[id.index()]).collect()
    }

    /// `None` if that leaves nothing.
    fn raise(&self, cell: &mut Cell, value: Interval) -> Option<()> {
        cell.lower = cell.lower.max(value.lo);
        (!value.is_empty() && cell.lower <= self.cutoff).then_some(())
    }

    /// Whether a variable can move both ways from every point of the side.
    fn is_interior(&self, i: usize, side: Interval) -> bool {
        let variable = &self.nlp.variables[i];
        !variable.integer && variable.lower.at.range.hi < side.lo && side.hi < variable.upper.at.range.lo
    }

    /// Narrows the cell and raises its bound, or returns `None` if it can be dropped.
    pub fn narrow(&mut self, cell: &mut Cell) -> Option<()> {
        let tape = self.nlp.tape();
        self.smear.clear();
        let is_free = self.constrain(cell)?;
        let natural = self.run(tape, &cell.sides)[0];
        self.raise(cell, natural)?;
        self.work += tape.nodes.len() as u64;
        hc4_revise(tape, &mut self.values, &[Interval::new(f64::NEG_INFINITY, self.cutoff)], &mut cell.sides)
            .then_some(())?;
        self.round_integers(cell)?;
        let slopes = self.run(self.nlp.gradient_tape(), &cell.sides);
        let (value, slopes) = (slopes[0], &slopes[1..]);
        self.raise(cell, value)?;
        // A slope is undefined only at isolated points of a continuous function, where its enclosure still holds.
        if value.decoration < Decoration::Continuous || slopes.iter().any(|slope| slope.is_empty()) {
            let middle: Vec<f64> = cell.sides.iter().map(|side| side.mid()).collect();
            self.at_point(&middle);
            return Some(());
        }
        if is_free {
            self.slide_downhill(cell, slopes, value.decoration)?;
        }
        let mean_value = self.mean_value(cell, slopes, Self::at_point)?;
        self.smear.extend(cell.sides.iter().zip(slopes).map(|(side, slope)| side.width() * slope.magnitude()));
        if !is_free {
            return self.relax(cell, slopes);
        }
        // Only on a small cell does the mean-value form rival the plain one, and only there does Newton's method bite.
        let is_small = self.cutoff - mean_value < 1.5 * (self.cutoff - value.lo);
        if is_small && value.decoration == Decoration::Smooth && cell.sides.len() <= MOST_FOR_NEWTON {
            self.second_order(cell)?;
        }
        self.round_integers(cell)
    }

    fn round_integers(&self, cell: &mut Cell) -> Option<()> {
        for (side, _) in cell.sides.iter_mut().zip(&self.nlp.variables).filter(|(_, variable)| variable.integer) {
            *side = Interval::new(side.lo.ceil(), side.hi.floor());
        }
        cell.sides.iter().all(|side| !side.is_empty()).then_some(())
    }

    /// Cuts off what breaks a constraint. Returns whether they all hold, with room to spare, on what is left.
    fn constrain(&mut self, cell: &mut Cell) -> Option<bool> {
        let constraints = &self.nlp.constraints;
        if constraints.is_empty() {
            return Some(true);
        }
        let values = self.run(&constraints.tape, &cell.sides);
        self.work += 2 * constraints.tape.nodes.len() as u64;
        hc4_revise(&constraints.tape, &mut self.values, &constraints.allowed(), &mut cell.sides).then_some(())?;
        self.round_integers(cell)?;
        Some(
            constraints
                .rows
                .iter()
                .zip(values)
                .all(|(row, value)| !row.equality && value.hi < 0.0 && value.decoration == Decoration::Smooth),
        )
    }

    /// At a feasible point the Lagrangian is at most the function, and near the minimum it is flat, so it bounds well.
    fn relax(&mut self, cell: &mut Cell, own_slopes: &[Interval]) -> Option<()> {
        let (rows, mut slopes, mut doubts) = (&self.nlp.constraints.rows, own_slopes.to_vec(), self.smear.clone());
        let mut is_continuous = true;
        for &(j, multiplier) in self.multipliers {
            self.work += rows[j].gradient().nodes.len() as u64;
            let values = rows[j].at(&cell.sides);
            is_continuous &=
                values[0].decoration >= Decoration::Continuous && values.iter().all(|value| !value.is_empty());
            for (&i, &slope) in rows[j].variables.iter().zip(&values[1..]) {
                slopes[i] = slopes[i] + Interval::point(multiplier) * slope;
                doubts[i] += (multiplier * slope.magnitude() * cell.sides[i].width()).abs();
            }
        }
        // A variable that only the constraints read must be cut as well.
        let (most, axes) = (doubts.iter().copied().fold(1e-300, f64::max), &self.nlp.region.axes);
        let longest = (0..axes.len()).map(|i| cell.sides[i].width() / axes[i].unit).fold(1e-300, f64::max);
        self.smear =
            (0..axes.len()).map(|i| doubts[i] / most + 1.5 * cell.sides[i].width() / axes[i].unit / longest).collect();
        if is_continuous && !self.multipliers.is_empty() {
            self.mean_value(cell, &slopes, |this, x| {
                let (x, multipliers) = (Interval::points(x), this.multipliers);
                let values = this.run(&this.nlp.constraints.tape, &x);
                this.run(this.nlp.tape(), &x)[0]
                    + multipliers.iter().map(|&(j, multiplier)| Interval::point(multiplier) * values[j]).sum()
            })?;
        }
        self.round_integers(cell)
    }

    fn at_point(&mut self, x: &[f64]) -> Interval {
        let value = self.run(self.nlp.tape(), &Interval::points(x))[0];
        if value.hi < self.lowest.0
            && value.decoration > Decoration::Partial
            && anchored(self.nlp, x).is_some()
            && self.is_feasible(x)
        {
            self.lowest = (value.hi, x.to_vec());
        }
        value
    }

    fn is_feasible(&self, x: &[f64]) -> bool {
        let constraints = &self.nlp.constraints;
        constraints
            .rows
            .iter()
            .zip(constraints.tape.values(&Interval::points(x)))
            .all(|(row, value)| surely_meets(row, value))
    }

    /// Where the function is monotone its minimum is on one face, and not even there if it falls on beyond.
    fn slide_downhill(&self, cell: &mut Cell, slopes: &[Interval], decoration: Decoration) -> Option<()> {
        for ((side, slope), variable) in cell.sides.iter_mut().zip(slopes).zip(&self.nlp.variables) {
            let (least, most) = (variable.lower.at.range, variable.upper.at.range);
            let goes_on = (slope.lo > 0.0 && side.lo > least.hi) || (slope.hi < 0.0 && side.hi < most.lo);
            if goes_on && decoration == Decoration::Smooth && !variable.integer {
                return None;
            } else if slope.lo > 0.0 {
                side.hi = side.hi.min(side.lo.max(least.hi));
            } else if slope.hi < 0.0 {
                side.lo = side.lo.max(side.hi.min(most.lo));
            }
        }
        Some(())
    }

    /// Bounds a function by its value at one point and its `slopes`, and cuts off what that puts above the cutoff.
    fn mean_value(
        &mut self,
        cell: &mut Cell,
        slopes: &[Interval],
        at: impl FnOnce(&mut Self, &[f64]) -> Interval,
    ) -> Option<f64> {
        let centre: Vec<f64> = cell.sides.iter().zip(slopes).map(|(&side, &slope)| best_centre(side, slope)).collect();
        let there = at(self, &centre);
        let term = |i: usize| slopes[i] * (cell.sides[i] - Interval::point(centre[i]));
        let falls: Vec<f64> = (0..centre.len()).map(|i| term(i).lo).collect();
        if !(there.lo.is_finite() && falls.iter().all(|fall| fall.is_finite())) {
            return Some(f64::NEG_INFINITY);
        }
        let total = falls.iter().map(|&fall| Interval::point(fall)).sum::<Interval>() + Interval::point(there.lo);
        self.raise(cell, total)?;
        for i in (0..centre.len()).filter(|&i| !slopes[i].contains(0.0) && self.cutoff.is_finite()) {
            let room = (Interval::point(self.cutoff) - total + Interval::point(falls[i])).hi;
            cell.sides[i] =
                cell.sides[i].meet(Interval::point(centre[i]) + Interval::new(f64::NEG_INFINITY, room) / slopes[i]);
        }
        cell.sides.iter().all(|side| !side.is_empty()).then_some(total.lo)
    }

    /// In variables that are clear of their bounds, a minimum has no slope and no negative curvature.
    fn second_order(&mut self, cell: &mut Cell) -> Option<()> {
        let hessian = self.run(self.nlp.hessian_tape(), &cell.sides);
        let (n, entry) = (cell.sides.len(), |i: usize, j: usize| lower_triangle(&hessian, i, j));
        if !hessian.iter().all(|entry| entry.is_bounded()) {
            return Some(());
        }
        let free: Vec<usize> = (0..n).filter(|&i| self.is_interior(i, cell.sides[i])).collect();
        free.iter().all(|&i| entry(i, i).hi >= 0.0).then_some(())?;
        let middle: Vec<Interval> = cell.sides.iter().map(|side| Interval::point(side.mid())).collect();
        let there = self.run(self.nlp.gradient_tape(), &middle);
        let offset = |j: usize| cell.sides[j] - middle[j];
        let change = |i: usize| (0..n).map(|j| entry(i, j) * offset(j)).sum::<Interval>();
        let curved = |i: usize| {
            let across: Interval = (0..i).map(|j| entry(i, j) * offset(j)).sum();
            (there[i + 1] + across) * offset(i) + Interval::point(0.5) * entry(i, i) * offset(i).powi(2)
        };
        if there.iter().all(|value| value.is_bounded()) {
            free.iter().all(|&i| (there[i + 1] + change(i)).contains(0.0)).then_some(())?;
            let taylor = there[0] + (0..n).map(curved).sum::<Interval>();
            self.raise(cell, taylor)?;
        }
        self.work += (self.nlp.gradient_tape().nodes.len() + 3 * n.pow(3) + 50) as u64;
        if let Some(image) = krawczyk(self.nlp, &cell.sides, &hessian, &free) {
            free.iter().for_each(|&i| cell.sides[i] = cell.sides[i].meet(image[i]));
        }
        cell.sides.iter().all(|side| !side.is_empty()).then_some(())
    }
}
