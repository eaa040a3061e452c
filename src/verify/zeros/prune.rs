//! Narrows one box of a model's equations by HC4 and by interval Newton steps (Hansen and Sengupta 1981), and then
//! drops, traps or cuts it.

use super::confine::{confined, is_confined};
use super::growth::Exponentials;
use super::trap::{Arithmetic, MOST_UNKNOWNS, Trap, unknowns};
use crate::budget::{Activity, Budget, Meter};
use crate::interval::{Decoration, Interval};
use crate::ir::hc4::other_factor;
use crate::linalg::elimination::SparseRow;
use crate::linalg::{Matrix, is_finite};
use crate::model::Propagator;
use crate::nlp::Nlp;
use crate::verify::boxes::centred;
use crate::verify::branch::{CUT, Equations, Pruned};
use std::sync::OnceLock;

/// A side is not cut below this share of its size, or at zero of its variable's unit.
const SMALLEST: f64 = 1e-14;
/// A side that reaches this many times as far as it begins is cut by its logarithm.
const VAST: f64 = 1e3;
/// Nothing is looked for past this size, where products begin to overflow.
const HORIZON: f64 = 1e100;
/// The steps are taken again while some side keeps less than this share of its width, up to so many times.
const PROGRESS: f64 = 0.7;
const MOST_ROUNDS: usize = 12;
/// A trap is tried once the diagonal of the preconditioned Jacobian is this near to 1.
const NEARLY_LINEAR: f64 = 0.3;
/// A box is lost in rounding error if no equation varies over it by more than so many times that error.
const NOISE: f64 = 4.0;
/// What a step costs beyond its tapes and matrices, in interval operations.
const OVERHEAD: u64 = 100;
/// What a comparison of growth costs for each node and variable.
const GROWTH_COST: usize = 10;

/// The mean-value form of a row over a box: the row lies in `at_centre + slopes (x - centre)`.
struct MeanValueForm {
    allowed: Interval,
    at_centre: Interval,
    /// By the places of the box's unknowns.
    slopes: SparseRow<Interval>,
}

impl MeanValueForm {
    /// Narrows the offsets from the centre to those at which the row can be as allowed. Returns whether any are left.
    fn narrow(&self, offsets: &mut [Interval]) -> bool {
        // Each term is solved for in turn, from the sum of those after it and what those before it have left.
        let mut after = vec![Interval::ZERO; self.slopes.len() + 1];
        for (at, &(k, slope)) in self.slopes.iter().enumerate().rev() {
            after[at] = after[at + 1] + slope * offsets[k];
        }
        let mut rest = self.allowed - self.at_centre;
        for (at, &(k, slope)) in self.slopes.iter().enumerate() {
            offsets[k] = offsets[k].meet(other_factor(rest - after[at + 1], slope));
            rest = rest - slope * offsets[k];
        }
        rest.contains(0.0)
    }

    /// Each variable that can change the row over the box, and by how much.
    fn variations(&self, sides: &[Interval], unknowns: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let each = |&(k, slope): &(usize, Interval)| (unknowns[k], slope.magnitude() * sides[unknowns[k]].width());
        self.slopes.iter().map(each).filter(|(_, variation)| *variation > 0.0)
    }

    fn total_variation(&self, sides: &[Interval], unknowns: &[usize]) -> f64 {
        self.variations(sides, unknowns).map(|(_, variation)| variation).sum()
    }
}

/// Combinations of the equations, each of which mostly reads one of the `n` unknowns. Any combination is sound.
fn preconditioned(equations: &[MeanValueForm], n: usize) -> Option<Vec<MeanValueForm>> {
    let mut middle = Matrix::zeros(equations.len(), n);
    for (j, form) in equations.iter().enumerate() {
        for &(k, slope) in &form.slopes {
            middle[(j, k)] = slope.mid();
        }
    }
    let inverse = if middle.is_square() {
        middle.try_inverse()?
    } else {
        middle.tr_mul(&middle).try_inverse()? * middle.transpose()
    };
    let combination = |i: usize| {
        let mut at_centre = Interval::ZERO;
        let mut slopes: SparseRow<Interval> = (0..n).map(|k| (k, Interval::ZERO)).collect();
        for (j, form) in equations.iter().enumerate() {
            let weight = Interval::point(inverse[(i, j)]);
            at_centre = at_centre + weight * (form.at_centre - form.allowed);
            for &(k, slope) in &form.slopes {
                slopes[k].1 = slopes[k].1 + weight * slope;
            }
        }
        MeanValueForm { allowed: Interval::ZERO, at_centre, slopes }
    };
    is_finite(&inverse).then(|| (0..n).map(combination).collect())
}

/// What a Newton step learnt of the equations on a box.
#[derive(Default)]
struct Linearisation {
    unknowns: Vec<usize>,
    /// The form of each equation, unless one has none because it jumps or has no slope.
    forms: Option<Vec<MeanValueForm>>,
    is_nearly_linear: bool,
    has_underflowed: bool,
}

/// A model's equations and inequalities, ready for branch and prune.
pub struct Pruner<'a> {
    nlp: &'a Nlp,
    propagator: Propagator,
    /// A box that holds every solution.
    pub whole: Vec<Interval>,
    /// The work that finding that box took.
    pub setup_work: u64,
    /// For each variable, the length that sizes are measured in.
    units: Vec<f64>,
    /// For each row, its exponentials, once it has left the range of doubles.
    exponentials: Vec<OnceLock<Option<Exponentials>>>,
    pub persists: bool,
}

impl Equations for Pruner<'_> {
    type Trap = Trap;

    const MOST_UNDECIDED: usize = 2000;

    fn prune(&self, mut sides: Vec<Interval>, meter: &mut Meter) -> Pruned<Trap> {
        let Some(linear) = self.contract(&mut sides, meter) else { return Pruned::Empty };
        let halves = if self.is_lost_in_rounding(&sides, &linear) { None } else { self.halves(&sides, &linear) };
        if linear.is_nearly_linear || halves.is_none() {
            let trap = run_contractor("Krawczyk on the equations", meter, |meter| {
                let n = linear.unknowns.len() as u64;
                meter.spend_on_intervals(4 * n * n * (4 + n / 8));
                let trap = Trap::around(self.nlp, &sides, Arithmetic::Doubles);
                (trap.is_some(), trap)
            });
            if let Some(trap) = trap {
                return Pruned::Trapped(trap);
            }
        }
        let is_far = sides.iter().any(|side| side.distance_from_zero() > HORIZON);
        if (is_far || linear.has_underflowed) && linear.unknowns.iter().any(|&i| self.cut(i, sides[i]).is_some()) {
            return Pruned::OutOfRange;
        }
        match halves {
            Some(halves) => Pruned::Halves(halves),
            None => Pruned::Undecided(sides),
        }
    }

    fn persists(&self) -> bool {
        self.persists
    }

    /// Where the search has no end, the boxes nearest the origin come first.
    fn rank(&self, sides: &[Interval]) -> u64 {
        // Only two bits of the fraction are kept, so that boxes about equally far are searched depth first.
        const DROPPED_BITS: u32 = 50;
        let endless = (0..sides.len()).filter(|&i| !self.whole[i].is_bounded());
        endless.map(|i| sides[i].distance_from_zero()).fold(0.0, f64::max).to_bits() >> DROPPED_BITS
    }
}

/// Runs a contractor, which returns whether it gained and its result, and accounts for the work that it spends.
fn run_contractor<T>(name: &'static str, meter: &mut Meter, contractor: impl FnOnce(&mut Meter) -> (bool, T)) -> T {
    let budget = meter.budget;
    budget.account(Activity::Contractor(name), |tally| {
        let spent_before = meter.spent();
        let (has_gained, result) = contractor(meter);
        tally.work = meter.spent() - spent_before;
        tally.gains = u64::from(has_gained);
        result
    })
}

/// Whether some side keeps less than `share` of its width.
fn has_shrunk(sides: &[Interval], before: &[Interval], share: f64) -> bool {
    sides.iter().zip(before).any(|(side, before)| side.width() < share * before.width())
}

impl<'a> Pruner<'a> {
    /// Spends the budget on a box that holds every solution. `None` if there surely is no solution.
    pub fn new(nlp: &'a Nlp, budget: &Budget) -> Option<Self> {
        let propagator = Propagator::new(nlp);
        let mut meter = Meter::new(budget);
        let mut whole = nlp.outer();
        if !propagate(&propagator, &mut whole, &mut meter) {
            return None;
        }
        if !is_confined(&whole) {
            budget.account(Activity::Phase("confinement"), |tally| {
                if let Some(finite) = confined(nlp, &whole, &mut meter) {
                    whole = finite;
                    tally.gains = 1;
                }
                tally.work = meter.spent();
            });
        }
        // Where the box that holds all solutions is small, so are the units.
        let mut units = nlp.region.units();
        for (unit, side) in units.iter_mut().zip(&whole) {
            *unit = unit.min(side.width()).max(f64::MIN_POSITIVE / SMALLEST);
        }
        let exponentials = nlp.rows.iter().map(|_| OnceLock::new()).collect();
        Some(Self { nlp, propagator, whole, setup_work: meter.spent(), units, exponentials, persists: true })
    }

    /// Takes HC4 and Newton steps in turn while they make progress. `None` if no point is left.
    fn contract(&self, sides: &mut [Interval], meter: &mut Meter) -> Option<Linearisation> {
        let mut linear = Linearisation::default();
        let mut before_round = sides.to_vec();
        let mut before_newton = sides.to_vec();
        for _ in 0..MOST_ROUNDS {
            let is_left = run_contractor("HC4 on the equations", meter, |meter| {
                let is_left = propagate(&self.propagator, sides, meter);
                (!is_left || has_shrunk(sides, &before_round, 1.0), is_left)
            });
            if !is_left {
                return None;
            }
            before_newton.copy_from_slice(sides);
            linear = run_contractor("Newton on the equations", meter, |meter| {
                let linear = self.newton(sides, meter);
                (linear.is_none() || has_shrunk(sides, &before_newton, 1.0), linear)
            })?;
            if !has_shrunk(sides, &before_round, PROGRESS) {
                break;
            }
            before_round.copy_from_slice(sides);
        }
        Some(linear)
    }

    /// One Gauss-Seidel step on the rows, and one on the preconditioned equations. `None` if no point is left.
    fn newton(&self, sides: &mut [Interval], meter: &mut Meter) -> Option<Linearisation> {
        let nlp = self.nlp;
        let unknowns = unknowns(nlp, sides);
        let n = unknowns.len();
        let centre = centred(sides, &unknowns);
        let mut offsets: Vec<Interval> = unknowns.iter().map(|&i| sides[i] - centre[i]).collect();
        let mut linear = self.narrow_by_rows(sides, &centre, unknowns, &mut offsets, meter)?;
        if let Some(equations) = &linear.forms
            && (1..=MOST_UNKNOWNS.min(equations.len())).contains(&n)
        {
            meter.spend_on_intervals((n * (n * n / 16 + 4 * n + 2 * nlp.constraints.non_zeros())) as u64);
            if let Some(forms) = preconditioned(equations, n) {
                linear.is_nearly_linear =
                    (0..n).all(|k| (forms[k].slopes[k].1 - Interval::ONE).magnitude() < NEARLY_LINEAR);
                if !forms.iter().all(|form| form.narrow(&mut offsets)) {
                    return None;
                }
            }
        }
        for (&i, offset) in linear.unknowns.iter().zip(offsets) {
            let side = sides[i].meet(centre[i] + offset);
            sides[i] = if nlp.variables[i].integer { Interval::new(side.lo.ceil(), side.hi.floor()) } else { side };
        }
        sides.iter().all(|side| !side.is_empty()).then_some(linear)
    }

    /// Narrows the unknowns' offsets from the centre by each row's mean-value form. `None` if no point is left.
    fn narrow_by_rows(
        &self,
        sides: &[Interval],
        centre: &[Interval],
        unknowns: Vec<usize>,
        offsets: &mut [Interval],
        meter: &mut Meter,
    ) -> Option<Linearisation> {
        let mut equations = Vec::new();
        let mut has_all_forms = true;
        let mut has_underflowed = false;
        let rows = self.nlp.constraints.rows.iter().zip(&self.exponentials);
        for ((row, exponentials), at_centre) in rows.zip(self.nlp.row_values.values(centre)) {
            let (value, slopes) = row.linearised(sides, &unknowns);
            if (!value.is_bounded() || value.has_underflowed() || at_centre.has_underflowed())
                && let Some(exponentials) = exponentials.get_or_init(|| Exponentials::of(row))
            {
                meter.spend_on_intervals((GROWTH_COST * row.tape.size() * row.variables.len()) as u64);
                if exponentials.exclude(row, sides) {
                    return None;
                }
            }
            meter.spend_on_intervals((row.gradient().size() + row.tape.size() + 4 * slopes.len()) as u64);
            let has_form = value.decoration >= Decoration::Continuous
                && !at_centre.is_empty()
                && slopes.iter().all(|(_, slope)| slope.decoration > Decoration::Partial);
            let form = MeanValueForm { allowed: row.allowed, at_centre, slopes };
            if value.meet(row.allowed).is_empty() || (has_form && !form.narrow(offsets)) {
                return None;
            }
            if row.is_equality() {
                has_all_forms &= has_form;
                has_underflowed |= value.has_underflowed();
                equations.push(form);
            }
        }
        let forms = has_all_forms.then_some(equations);
        Some(Linearisation { unknowns, forms, is_nearly_linear: false, has_underflowed })
    }

    /// Whether the equations vary so little over the box that cutting it would show only their rounding error.
    fn is_lost_in_rounding(&self, sides: &[Interval], linear: &Linearisation) -> bool {
        let Some(forms) = &linear.forms else { return false };
        // An overflow at the centre says nothing of the rest of the box.
        let is_lost = |form: &MeanValueForm| {
            form.at_centre.is_bounded()
                && form.total_variation(sides, &linear.unknowns) <= NOISE * form.at_centre.width()
        };
        linear.unknowns.iter().all(|&i| !self.nlp.variables[i].integer) && forms.iter().all(is_lost)
    }

    /// Where to cut the side of variable `i`, unless it is too small.
    fn cut(&self, i: usize, side: Interval) -> Option<f64> {
        let variable = &self.nlp.variables[i];
        let near = side.distance_from_zero() + self.units[i];
        let far = side.magnitude();
        let cut = if far > VAST * near {
            let geometric_mean = far.sqrt() * near.sqrt();
            (CUT * geometric_mean.min(VAST * near)).copysign(if side.hi >= -side.lo { 1.0 } else { -1.0 })
        } else {
            side.lo * (1.0 - CUT) + side.hi * CUT
        };
        if variable.integer {
            // The upper half begins at the next whole number, which must be another double.
            let cut = cut.floor();
            return (side.lo <= cut && cut < side.hi && cut + 1.0 > cut).then_some(cut);
        }
        let is_wide = side.width() > SMALLEST * near && !variable.range().is_point();
        (is_wide && side.lo < cut && cut < side.hi).then_some(cut)
    }

    /// Cuts the variable that does most to the equations, as a share of each one's variation (its smear; Araya and
    /// Neveu 2018), or where that is not known, the widest.
    fn halves(&self, sides: &[Interval], linear: &Linearisation) -> Option<[Vec<Interval>; 2]> {
        let mut smear = vec![0.0; sides.len()];
        for form in linear.forms.iter().flatten() {
            let total = form.total_variation(sides, &linear.unknowns);
            for (i, variation) in form.variations(sides, &linear.unknowns) {
                smear[i] += variation / total;
            }
        }
        if !smear.iter().all(|smear| smear.is_finite()) {
            smear.fill(0.0);
        }
        let width = |i: usize| sides[i].width() / (self.units[i] + sides[i].distance_from_zero());
        let cuts = linear.unknowns.iter().filter_map(|&i| Some((i, self.cut(i, sides[i])?)));
        let (i, cut) =
            cuts.max_by(|&(a, _), &(b, _)| smear[a].total_cmp(&smear[b]).then(width(a).total_cmp(&width(b))))?;
        let mut halves = [sides.to_vec(), sides.to_vec()];
        halves[0][i].hi = cut;
        halves[1][i].lo = if self.nlp.variables[i].integer { cut + 1.0 } else { cut };
        // The search takes the outer half first, on either side of zero.
        if sides[i].lo.is_sign_negative() {
            halves.reverse();
        }
        Some(halves)
    }
}

/// Narrows a box by HC4. Returns whether any point is left.
fn propagate(propagator: &Propagator, sides: &mut [Interval], meter: &mut Meter) -> bool {
    let mut visited = 0;
    let is_left = propagator.narrow(sides, 0..sides.len(), &mut visited);
    meter.spend_on_intervals(3 * visited + OVERHEAD);
    is_left
}
