//! The linear relaxation on a box. The simplex method only proposes weights for the rows: their weighted sum is formed in
//! interval arithmetic, and all else follows from that one row (Neumaier and Shcherbina 2004).

use super::confine::TrialBox;
use super::curve::middle;
use super::form::{Form, LinearRow, Side, merged, midpoints, sum_over};
use super::lifted::{Definition, Lifted, Needs, Purpose};
use crate::interval::Interval;
use crate::linalg::simplex::{Column, PRIMAL_TOLERANCE, Simplex, Status};
use crate::model::has_shrunk;
use std::sync::Arc;

/// A column's scale is its width, but within these multiples of its size.
const SMALLEST_SCALE: f64 = 1e-3;
const LARGEST_SCALE: f64 = 1e2;
/// A cut must be broken by this much.
const USEFUL_CUT: f64 = 3.0 * PRIMAL_TOLERANCE;
/// A column with one infinite end gets this share of the largest cost towards it, so that rounding leaves its reduced cost
/// on the harmless side of zero.
const NUDGE: f64 = 1e-12;
/// The simplex method stops this share above the cutoff, which leaves room for the rounding in the true bound.
const CUTOFF_MARGIN: f64 = 1e-8;
/// Roughly the simplex method's multiplications that take as long as one interval operation.
const PRODUCTS_PER_OPERATION: u64 = 8;
/// Roughly the interval operations for a supporting plane.
const PLANE_COST: u64 = 25;
/// Rounds of giving up the columns that cannot be confined.
const MOST_RETREATS: usize = 4;

/// What the programs on all the boxes of one problem share.
pub struct Relaxation {
    pub lifted: Lifted,
    /// The best point known, or some point of the first box.
    pub centre: Vec<f64>,
    /// The columns that have planes, each with the sides on which they can help.
    terms: Vec<(usize, Needs)>,
}

/// A supporting plane of a column, as a row.
struct Cut {
    column: usize,
    row: LinearRow,
}

/// Where a program ended. The cuts hold on every part of its box.
#[derive(Clone, Default)]
pub struct WarmStart {
    cuts: Vec<Arc<Cut>>,
    active: Vec<usize>,
    basic: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Effort {
    /// The most rounds of cuts.
    pub rounds: usize,
    /// The rounds end sooner if two of them close less than this share of the gap.
    pub stall: f64,
    /// The most interval operations.
    pub work: u64,
}

impl Effort {
    /// Whether the last two rounds of cuts, which ended at the last of these `values`, gained too little.
    fn has_stalled(&self, values: &[f64], cutoff: f64) -> bool {
        let [.., old, _, new] = *values else { return false };
        new - old < self.stall * (cutoff - old).min(old.abs().max(new.abs()))
    }
}

/// The linear relaxation on one box.
pub struct Program<'a> {
    relaxation: &'a Relaxation,
    simplex: Simplex,
    /// The simplex method's rows are the problem's, and then these.
    cuts: Vec<Arc<Cut>>,
    scales: Vec<f64>,
    work: u64,
}

impl Relaxation {
    pub fn new(lifted: Lifted, x: Option<&[f64]>) -> Self {
        let needs = lifted.needs(Purpose::Cuts);
        let has_planes = |&j: &usize| !lifted.columns[j].definition.is_linear() || lifted.columns[j].shape.is_some();
        let terms = (0..needs.len()).filter(has_planes).map(|j| (j, needs[j])).collect();
        let ranges = lifted.ranges();
        let middles: Vec<f64> = ranges.iter().map(|&range| middle(range)).collect();
        Self { centre: lifted.point(x.unwrap_or(&middles), &ranges), lifted, terms }
    }

    /// The planes that are nearest at the centre, with no basis.
    pub fn first_cuts(&self, sides: &[Interval]) -> WarmStart {
        let wanted = self.terms.iter().flat_map(|&(j, needs)| needs.sides().map(move |side| (j, side)));
        let cut = |(column, side)| {
            let row = self.lifted.support(column, side, sides, &self.centre)?.bounding(column, side);
            Some(Arc::new(Cut { column, row }))
        };
        WarmStart { cuts: wanted.filter_map(cut).collect(), ..WarmStart::default() }
    }
}

impl WarmStart {
    /// The numbers that it keeps, roughly.
    pub fn size(&self) -> usize {
        8 * self.cuts.len() + self.active.len() + self.basic.len()
    }
}

impl<'a> Program<'a> {
    pub fn new(relaxation: &'a Relaxation, sides: &[Interval], warm: &WarmStart) -> Self {
        let column = |(side, &centre): (&Interval, &f64)| {
            let centre = centre.max(side.lo).min(side.hi);
            let widest = if side.is_bounded() { LARGEST_SCALE } else { 1.0 } * centre.abs().max(1.0);
            let scale = side.width().min(widest).max(SMALLEST_SCALE * centre.abs());
            Column { lo: side.lo, hi: side.hi, centre, scale: if scale > 1e-100 { scale } else { f64::EPSILON } }
        };
        let mut columns: Vec<Column> = sides.iter().zip(&relaxation.centre).map(column).collect();
        // The objective's own lower bound would only make every basis below it optimal.
        columns[relaxation.lifted.objective].lo = f64::NEG_INFINITY;
        let mut simplex = Simplex::new(&columns);
        for row in relaxation.lifted.rows.iter().chain(warm.cuts.iter().map(|cut| &cut.row)) {
            simplex.add_row(midpoints(&row.entries), row.allowed.lo, row.allowed.hi);
        }
        simplex.start_from(&warm.active, &warm.basic);
        let scales = columns.iter().map(|column| column.scale).collect();
        Self { relaxation, simplex, cuts: warm.cuts.clone(), scales, work: relaxation.lifted.size() }
    }

    /// Interval operations so far, or what takes as long.
    pub fn work(&self) -> u64 {
        self.work + self.simplex.work() / PRODUCTS_PER_OPERATION
    }

    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    fn row(&self, i: usize) -> &LinearRow {
        let rows = &self.relaxation.lifted.rows;
        rows.get(i).unwrap_or_else(|| &self.cuts[i - rows.len()].row)
    }

    /// The last solution, moved into the box.
    pub fn point(&self, sides: &[Interval]) -> Vec<f64> {
        let mut point = Vec::with_capacity(sides.len());
        for (j, &side) in sides.iter().enumerate() {
            let value = self.simplex.value(j);
            point.push(if value.is_finite() { value } else { middle(side) }.max(side.lo).min(side.hi));
        }
        point
    }

    /// The basis and the active cuts, for a program on a part of this box to start from.
    pub fn warm_start(&self) -> WarmStart {
        let (active, basic) = self.simplex.basis();
        let rows = self.relaxation.lifted.rows.len();
        let mut warm = WarmStart { basic: basic.to_vec(), ..WarmStart::default() };
        for &i in active {
            if i < rows {
                warm.active.push(i);
            } else {
                warm.active.push(rows + warm.cuts.len());
                warm.cuts.push(self.cuts[i - rows].clone());
            }
        }
        warm
    }

    /// Adds the planes that the solution breaks. Returns whether there were any.
    fn separate(&mut self, sides: &[Interval]) -> bool {
        let Relaxation { lifted, terms, .. } = self.relaxation;
        let point = self.point(sides);
        let known = self.cuts.len();
        for &(column, needs) in terms {
            let term = &lifted.columns[column];
            // A chord between whole numbers is above its curve, and a shape need not follow the parts' columns.
            let may_exceed = term.shape.is_some()
                || matches!(term.definition, Definition::Curve(_, a) if lifted.columns[a].is_whole);
            let shortfall = (term.definition.at(&point) - point[column]) / self.scales[column];
            self.work += 2;
            for side in needs.sides().filter(|side| may_exceed || !(side.sign() * shortfall <= USEFUL_CUT)) {
                self.work += PLANE_COST;
                let Some(plane) = lifted.support(column, side, sides, &point) else { continue };
                let row = plane.bounding(column, side);
                if self.simplex.shortfall(midpoints(&row.entries), row.allowed.lo) > USEFUL_CUT {
                    self.simplex.add_row(midpoints(&row.entries), row.allowed.lo, row.allowed.hi);
                    self.cuts.push(Arc::new(Cut { column, row }));
                }
            }
        }
        self.cuts.len() > known
    }

    /// The rows' sum, with only a lower end. A weight that points at a missing end is left out.
    fn combined(&mut self, weights: &[(usize, f64)]) -> LinearRow {
        let mut sums = vec![Interval::ZERO; self.scales.len()];
        let mut least = Interval::ZERO;
        for &(i, weight) in weights.iter().filter(|(_, weight)| weight.is_normal()) {
            let row = self.row(i);
            let weight = Interval::point(weight);
            let end = (weight * row.allowed).lo;
            if end.is_finite() {
                row.entries.iter().for_each(|&(j, coefficient)| sums[j] = sums[j] + weight * coefficient);
                least = least + Interval::point(end);
                self.work += 2 * row.entries.len() as u64;
            }
        }
        let entries = sums.into_iter().enumerate().filter(|(_, sum)| !sum.is_zero()).collect();
        LinearRow { entries, allowed: Interval::new(least.lo, f64::INFINITY) }
    }

    /// Minimises a form, with rounds of cuts. Returns the combined row and the multipliers, or `None` if no point is left.
    fn minimise(
        &mut self,
        cost: &Form,
        sides: &[Interval],
        cutoff: f64,
        effort: Effort,
    ) -> Option<(LinearRow, Vec<(usize, f64)>)> {
        let nudge = |(j, side): (usize, &Interval)| {
            (j, NUDGE * (f64::from(side.hi.is_finite()) - f64::from(side.lo.is_finite())))
        };
        self.simplex.set_cost(midpoints(&cost.entries), sides.iter().enumerate().map(nudge));
        let cutoff = cutoff - cost.offset.mid();
        let end = self.work().saturating_add(effort.work);
        let mut values = Vec::new();
        loop {
            let left = end.saturating_sub(self.work()).saturating_mul(PRODUCTS_PER_OPERATION);
            let status = self.simplex.solve(cutoff + CUTOFF_MARGIN * cutoff.abs(), left);
            if let Status::Infeasible(weights) = &status {
                let row = self.combined(weights);
                if sum_over(&row.entries, |j| sides[j]).hi < row.allowed.lo {
                    return None;
                }
            }
            values.push(self.simplex.objective());
            if status != Status::Optimal
                || effort.has_stalled(&values, cutoff)
                || values.len() > effort.rounds
                || !self.separate(sides)
            {
                break;
            }
        }
        let multipliers = self.simplex.multipliers();
        Some((self.combined(&multipliers), multipliers))
    }

    /// Narrows the box by a row that holds in it. Returns whether any point is left.
    fn apply(&mut self, row: &LinearRow, sides: &mut [Interval]) -> bool {
        let lifted = &self.relaxation.lifted;
        let mut changed = Vec::new();
        self.work += 4 * row.entries.len() as u64;
        let is_left = row.revise(sides, |j, before, side| {
            lifted.round(j, side);
            changed.extend(has_shrunk(before, *side).then_some(j));
        });
        is_left && lifted.narrow(sides, changed, &mut self.work)
    }

    /// A lower bound on the box, and for each column the weight that its planes have in it. It also cuts off what the
    /// reduced costs put above the objective's side. `None` if no point is left.
    pub fn bound(&mut self, sides: &mut [Interval], effort: Effort) -> Option<(f64, Vec<f64>)> {
        let lifted = &self.relaxation.lifted;
        let Definition::Sum(cost) = &lifted.columns[lifted.objective].definition else { unreachable!("it is a sum") };
        let cutoff = sides[lifted.objective].hi;
        let (row, multipliers) = self.minimise(cost, sides, cutoff, effort)?;
        if !row.allowed.lo.is_finite() {
            return Some((f64::NEG_INFINITY, vec![0.0; sides.len()]));
        }
        // The cost less the combined row's slack, which is nowhere negative.
        let entries = row.entries.iter().map(|&(j, sum)| (j, -sum)).chain(cost.entries.iter().copied()).collect();
        let reduced = Form { entries: merged(entries), offset: cost.offset + Interval::point(row.allowed.lo) };
        let lower = reduced.over(|j| sides[j]).lo;

        let mut weights = vec![0.0; sides.len()];
        reduced.entries.iter().for_each(|&(j, cost)| weights[j] = cost.magnitude());
        for (i, multiplier) in multipliers {
            if let Some(k) = i.checked_sub(lifted.rows.len()) {
                weights[self.cuts[k].column] += multiplier.abs();
            }
        }
        self.apply(&reduced.within(Interval::new(f64::NEG_INFINITY, cutoff)), sides).then_some((lower, weights))
    }

    /// Moves in some ends of the box, by minimising each in turn. Returns whether any point is left.
    pub fn tighten(&mut self, sides: &mut [Interval], ends: &mut Vec<(usize, Side)>, effort: Effort) -> bool {
        let end = self.work().saturating_add(effort.work);
        let mut unconfirmed = Vec::new();
        while self.work() < end
            && let Some((j, side)) = ends.pop()
        {
            let cost = Form { entries: vec![(j, side.signed(Interval::ONE))], offset: Interval::ZERO };
            let effort_left = Effort { work: end - self.work(), ..effort };
            let Some((row, _)) = self.minimise(&cost, sides, f64::INFINITY, effort_left) else { return false };
            if !self.apply(&row, sides) {
                return false;
            }
            if !side.signed(sides[j]).lo.is_finite() {
                unconfirmed.push((j, row));
            }
            // An end that some solution reaches cannot move.
            let is_reached = |&(k, side): &(usize, Side)| {
                side.sign() * self.simplex.value(k) - side.signed(sides[k]).lo <= USEFUL_CUT * self.scales[k]
            };
            ends.retain(|end| !is_reached(end));
        }
        unconfirmed.is_empty() || self.confine(unconfirmed, sides)
    }

    /// Bounds some columns together, given a row for each that bounds it but for traces of others that are unbounded.
    /// Returns whether any point is left.
    fn confine(&mut self, rows: Vec<(usize, LinearRow)>, sides: &mut [Interval]) -> bool {
        let centre = self.point(sides);
        let (mut chosen, rows): (Vec<usize>, Vec<LinearRow>) = rows.into_iter().unzip();
        let lengths: Vec<f64> = centre.iter().map(|x| x.abs().max(1.0)).collect();
        let given = sides.to_vec();
        for _ in 0..MOST_RETREATS {
            let trial = TrialBox::new(&centre, &lengths, &given, chosen.iter().copied());
            match trial.confirm(&rows.iter().map(|row| trial.admitting_centre(row.clone())).collect::<Vec<_>>()) {
                Ok(confined) => {
                    sides.copy_from_slice(&confined);
                    return self.relaxation.lifted.narrow(sides, 0..given.len(), &mut self.work);
                }
                Err(doubtful) => chosen.retain(|j| !doubtful.contains(j)),
            }
        }
        true
    }
}
