//! Narrows one box by HC4 and by interval Newton steps, and then drops, traps or cuts it.

use super::trap::{Arithmetic, LARGEST_DENSE, Trap, centred, unknowns};
use crate::interval::{Decoration, Interval};
use crate::ir::hc4::other_factor;
use crate::linalg::elimination::SparseRow;
use crate::linalg::{Matrix, is_finite};
use crate::model::Propagator;
use crate::nlp::Nlp;

/// Boxes are cut off centre, since roots favour round numbers.
const CUT: f64 = 0.4863;
/// A side is not cut below this share of its size, or at zero of its variable's unit.
const SMALLEST: f64 = 1e-14;
/// A side that reaches this many times as far as it begins is cut by its logarithm.
const VAST: f64 = 1e3;
/// Nothing is looked for past this size, where products begin to overflow.
const HORIZON: f64 = 1e100;

// Efforts, all chosen by trial.
/// The steps are taken again while some side keeps less than this share of its width, up to so many times.
const PROGRESS: f64 = 0.7;
const MOST_ROUNDS: usize = 12;
/// A trap is tried once the diagonal of the preconditioned Jacobian is this near to 1.
const NEARLY_LINEAR: f64 = 0.3;
/// A box is lost in rounding error if no equation varies over it by more than so many times that error.
const NOISE: f64 = 4.0;
/// What a step costs beyond its tapes and matrices, in interval operations.
const OVERHEAD: u64 = 100;

pub enum Pruned {
    Empty,
    Trapped(Trap),
    Halves([Vec<Interval>; 2]),
    /// It is too small to cut, or lost in rounding error.
    Undecided(Vec<Interval>),
    /// Its values overflow or underflow.
    OutOfRange,
}

/// The mean-value form of a row over a box: it lies in `at_centre + slopes (x - centre)`.
struct Form {
    allowed: Interval,
    at_centre: Interval,
    slopes: SparseRow<Interval>,
}

/// What the last Newton step saw.
#[derive(Default)]
struct Seen {
    /// Of the equations, if each has one.
    forms: Option<Vec<Form>>,
    is_nearly_linear: bool,
    is_out_of_range: bool,
}

pub struct Pruner<'a> {
    nlp: &'a Nlp,
    propagator: Propagator,
    /// For each variable, the length that sizes are measured in.
    units: Vec<f64>,
    /// In interval operations.
    pub work: u64,
}

impl Form {
    /// Narrows the offsets from the centre to those at which the row can be as allowed. Returns whether any are left.
    fn narrow(&self, offsets: &mut [Interval]) -> bool {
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

    fn variation(&self, sides: &[Interval], unknowns: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let each = |&(k, slope): &(usize, Interval)| (unknowns[k], slope.magnitude() * sides[unknowns[k]].width());
        self.slopes.iter().map(each).filter(|(_, variation)| *variation > 0.0)
    }
}

/// Combinations of the equations, each of which mostly reads one unknown. Any combination is sound.
fn preconditioned(equations: &[Form], n: usize) -> Option<Vec<Form>> {
    let mut middle = Matrix::zeros(equations.len(), n);
    for (j, form) in equations.iter().enumerate() {
        form.slopes.iter().for_each(|&(k, slope)| middle[(j, k)] = slope.mid());
    }
    let inverse = if middle.is_square() {
        middle.try_inverse()?
    } else {
        middle.tr_mul(&middle).try_inverse()? * middle.transpose()
    };
    let combination = |i: usize| {
        let mut at_centre = Interval::ZERO;
        let mut slopes = (0..n).map(|k| (k, Interval::ZERO)).collect::<Vec<_>>();
        for (j, form) in equations.iter().enumerate() {
            let weight = Interval::point(inverse[(i, j)]);
            at_centre = at_centre + weight * (form.at_centre - form.allowed);
            form.slopes.iter().for_each(|&(k, slope)| slopes[k].1 = slopes[k].1 + weight * slope);
        }
        Form { allowed: Interval::ZERO, at_centre, slopes }
    };
    is_finite(&inverse).then(|| (0..n).map(combination).collect())
}

impl<'a> Pruner<'a> {
    pub fn new(nlp: &'a Nlp) -> Self {
        Self { nlp, propagator: Propagator::new(nlp), units: nlp.region.units(), work: 0 }
    }

    /// Where the box that holds all solutions is small, so are the units.
    pub fn resolve(&mut self, whole: &[Interval]) {
        for (unit, side) in self.units.iter_mut().zip(whole) {
            *unit = unit.min(side.width()).max(f64::MIN_POSITIVE / SMALLEST);
        }
    }

    /// Returns whether any point is left.
    pub fn propagate(&mut self, sides: &mut [Interval]) -> bool {
        let mut visited = 0;
        let is_left = self.propagator.narrow(sides, 0..sides.len(), &mut visited);
        self.work += 3 * visited + OVERHEAD;
        is_left
    }

    /// One Gauss-Seidel step on the rows, and one on the preconditioned equations. `None` if no point is left.
    fn newton(&mut self, sides: &mut [Interval], unknowns: &[usize]) -> Option<Seen> {
        let nlp = self.nlp;
        let centre = centred(sides, unknowns);
        let n = unknowns.len();
        let at_centre = nlp.row_values.values(&centre);
        let mut offsets: Vec<Interval> = unknowns.iter().map(|&i| sides[i] - centre[i]).collect();
        let mut equations = Vec::new();
        let mut has_all = true;
        let mut seen = Seen::default();
        for (j, row) in nlp.constraints.rows.iter().enumerate() {
            let (value, slopes) = nlp.constraints.rows[j].linearised(sides, unknowns);
            self.work += (row.gradient().size() + row.tape.size() + 4 * slopes.len()) as u64;
            if value.meet(row.allowed).is_empty() {
                return None;
            }
            seen.is_out_of_range |= row.is_equality() && value.has_underflowed();
            let form = Form { allowed: row.allowed, at_centre: at_centre[j], slopes };
            let has_form = value.decoration >= Decoration::Continuous
                && !form.at_centre.is_empty()
                && form.slopes.iter().all(|(_, slope)| slope.decoration > Decoration::Partial);
            if has_form && !form.narrow(&mut offsets) {
                return None;
            }
            if row.is_equality() {
                has_all &= has_form;
                equations.push(form);
            }
        }
        if has_all && (1..=LARGEST_DENSE.min(equations.len())).contains(&n) {
            self.work += (n * (n * n / 16 + 4 * n + 2 * nlp.constraints.non_zeros())) as u64;
            if let Some(forms) = preconditioned(&equations, n) {
                let is_near_one =
                    |(k, form): (usize, &Form)| (form.slopes[k].1 - Interval::ONE).magnitude() < NEARLY_LINEAR;
                seen.is_nearly_linear = forms.iter().enumerate().all(is_near_one);
                forms.iter().all(|form| form.narrow(&mut offsets)).then_some(())?;
            }
        }
        for (&i, offset) in unknowns.iter().zip(offsets) {
            let side = sides[i].meet(centre[i] + offset);
            sides[i] = if nlp.variables[i].integer { Interval::new(side.lo.ceil(), side.hi.floor()) } else { side };
        }
        sides.iter().all(|side| !side.is_empty()).then_some(Seen { forms: has_all.then_some(equations), ..seen })
    }

    /// Where to cut a side, unless it is too small.
    fn cut(&self, i: usize, side: Interval) -> Option<f64> {
        let near = side.distance_from_zero();
        let unit = self.units[i];
        let cut = if side.magnitude() > VAST * (near + unit) {
            let far = side.magnitude().min(VAST * (near + unit)).min(side.magnitude().sqrt() * (near + unit).sqrt());
            (CUT * far).copysign(if side.hi >= -side.lo { 1.0 } else { -1.0 })
        } else {
            side.lo * (1.0 - CUT) + side.hi * CUT
        };
        if self.nlp.variables[i].integer {
            return Some(cut.floor()).filter(|&cut| side.lo <= cut && cut < side.hi && cut + 1.0 > cut);
        }
        let is_wide = side.width() > SMALLEST * (near + unit) && !self.nlp.variables[i].range().is_point();
        (is_wide && side.lo < cut && cut < side.hi).then_some(cut)
    }

    /// The variable that does most to the equations, as a share of each one's variation (Araya and Neveu 2018), or
    /// where that is not known, the widest.
    fn halves(&self, sides: &[Interval], unknowns: &[usize], forms: &[Form]) -> Option<[Vec<Interval>; 2]> {
        let mut smear = vec![0.0; sides.len()];
        for form in forms {
            let total: f64 = form.variation(sides, unknowns).map(|(_, variation)| variation).sum();
            form.variation(sides, unknowns).for_each(|(i, variation)| smear[i] += variation / total);
        }
        if !smear.iter().all(|smear| smear.is_finite()) {
            smear.fill(0.0);
        }
        let width = |i: usize| sides[i].width() / (self.units[i] + sides[i].distance_from_zero());
        let cuts = unknowns.iter().filter_map(|&i| Some((i, self.cut(i, sides[i])?)));
        let (i, cut) =
            cuts.max_by(|&(a, _), &(b, _)| smear[a].total_cmp(&smear[b]).then(width(a).total_cmp(&width(b))))?;
        let mut halves = [sides.to_vec(), sides.to_vec()];
        halves[0][i].hi = cut;
        halves[1][i].lo = if self.nlp.variables[i].integer { cut + 1.0 } else { cut };
        Some(halves)
    }

    pub fn prune(&mut self, mut sides: Vec<Interval>) -> Pruned {
        let mut seen = Seen::default();
        let mut free = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let before = sides.clone();
            if !self.propagate(&mut sides) {
                return Pruned::Empty;
            }
            free = unknowns(self.nlp, &sides);
            let Some(now) = self.newton(&mut sides, &free) else { return Pruned::Empty };
            seen = now;
            if !sides.iter().zip(before).any(|(side, before)| side.width() < PROGRESS * before.width()) {
                break;
            }
        }
        let forms = seen.forms.as_deref();
        let is_noise = |form: &Form| {
            let variation: f64 = form.variation(&sides, &free).map(|(_, variation)| variation).sum();
            variation <= NOISE * form.at_centre.width()
        };
        let is_real = |&i: &usize| !self.nlp.variables[i].integer;
        let is_lost = free.iter().all(is_real) && forms.is_some_and(|forms| forms.iter().all(is_noise));
        let halves = if is_lost { None } else { self.halves(&sides, &free, forms.unwrap_or_default()) };
        if seen.is_nearly_linear || halves.is_none() {
            self.work += (4 * free.len().pow(2) * (4 + free.len() / 8)) as u64;
            if let Some(trap) = Trap::around(self.nlp, &sides, Arithmetic::Doubles) {
                return Pruned::Trapped(trap);
            }
        }
        let is_far = sides.iter().any(|side| side.distance_from_zero() > HORIZON);
        let is_small = |&i: &usize| self.cut(i, sides[i]).is_none();
        match halves {
            _ if (is_far || seen.is_out_of_range) && !free.iter().all(is_small) => Pruned::OutOfRange,
            Some(halves) => Pruned::Halves(halves),
            None => Pruned::Undecided(sides),
        }
    }
}
