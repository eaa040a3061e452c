//! A box in which Krawczyk's test leaves room for one solution at most.

use super::regular::{Comparison, Jacobian, factored, is_regular};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;
use crate::ir::structure::degree;
use crate::linalg::elimination::{Echelon, SparseRow};
use crate::linalg::{Matrix, gather, is_finite};
use crate::nlp::Nlp;
use crate::verify::boxes::{around, centred, is_subset, midpoint, overlap};
use crate::verify::krawczyk::{Image, System, tighten_by};
use crate::verify::value::meaning;

/// Unknowns past which no dense system is solved: its cubic cost is then about a second.
pub const MOST_UNKNOWNS: usize = 1000;
/// Where a Jacobian has less than one entry in so many, diagonal dominance is tried first, whose cost follows those.
const SPARSE_SHARE: usize = 10;
/// Times that the box is made to fit its image before the test is given up (Rump 1980).
const INFLATIONS: usize = 6;
/// After so many inflations, a side gains a few doubles of its variable's unit, since one at zero
/// feels the others' rounding.
const RELATIVE_INFLATIONS: usize = 3;
/// An inflation adds, at each end of a side, this share of its width, a few doubles, and at zero a trifle.
const GROWTH: f64 = 0.25;
const FEW_DOUBLES: f64 = 1e-15;
const TRIFLE: f64 = 1e-140;
/// An enclosure within this share of a coordinate fixes all the digits of the report.
pub const SHARP: f64 = 1e-13;

/// How the equations are evaluated at the centre of a box, which limits how narrow an enclosure can be.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Doubles,
    ManyDigits,
}

pub struct Trap {
    /// Some of the equations, as many as there are unknowns, have exactly one solution in it.
    pub region: Vec<Interval>,
    /// A narrow box round the solution in `region`.
    pub enclosure: Vec<Interval>,
    /// The rows of the equations that have one solution in `region`.
    pub solved: Vec<usize>,
}

/// The variables that are not fixed in a box, by their bounds or as whole numbers.
pub fn unknowns(nlp: &Nlp, sides: &[Interval]) -> Vec<usize> {
    let is_fixed = |i: usize| nlp.variables[i].range().is_point() || (nlp.variables[i].integer && sides[i].is_point());
    (0..sides.len()).filter(|&i| !is_fixed(i)).collect()
}

pub fn is_sharp(side: &Interval) -> bool {
    side.width() <= SHARP * side.distance_from_zero() || side.has_underflowed()
}

/// As many independent equations as there are unknowns.
fn square_part(nlp: &Nlp, sides: &[Interval], unknowns: &[usize]) -> Option<Vec<usize>> {
    let mut equations: Vec<usize> = (0..nlp.rows.len()).filter(|&j| nlp.rows[j].allowed.is_point()).collect();
    if equations.len() > unknowns.len() {
        let centre = centred(sides, unknowns);
        let mut jacobian = Vec::new();
        for &j in &equations {
            let (_, slopes) = nlp.constraints.rows[j].linearised(&centre, unknowns);
            jacobian.push(slopes.into_iter().map(|(k, slope)| (k, slope.mid())).collect());
        }
        let echelon = Echelon::<f64>::of(jacobian, |_| Some(0), &vec![1.0; unknowns.len()], u64::MAX)?;
        equations = echelon.pivots.iter().map(|&(k, _)| equations[k]).collect();
    }
    (equations.len() == unknowns.len()).then_some(equations)
}

fn residuals(nlp: &Nlp, rows: &[usize], centre: &[Interval], arithmetic: Arithmetic) -> Vec<Interval> {
    match arithmetic {
        Arithmetic::Doubles => {
            let values = nlp.row_values.values(centre);
            rows.iter().map(|&j| values[j] - nlp.rows[j].allowed).collect()
        }
        Arithmetic::ManyDigits => {
            let exactly = |&i: &usize| match nlp.variables[i].range() {
                range if range.is_point() => meaning(&nlp.variables[i], range.lo),
                _ => Constant::exact(centre[i].lo),
            };
            let residual = |&j: &usize| {
                let row = &nlp.constraints.rows[j];
                row.tape.true_value(&row.variables.iter().map(exactly).collect::<Vec<_>>()) - row.allowed
            };
            rows.iter().map(residual).collect()
        }
    }
}

/// The slopes of some rows over a box, if each row has at least this decoration there.
pub fn jacobian(
    nlp: &Nlp,
    rows: &[usize],
    unknowns: &[usize],
    sides: &[Interval],
    least: Decoration,
) -> Option<Vec<SparseRow<Interval>>> {
    let slopes_of = |&j: &usize| {
        let (value, slopes) = nlp.constraints.rows[j].linearised(sides, unknowns);
        let are_known = slopes.iter().all(|(_, slope)| slope.decoration > Decoration::Partial);
        (value.decoration >= least && are_known).then_some(slopes)
    };
    rows.iter().map(slopes_of).collect()
}

/// The offsets from the centre within which any zero lies, if the Jacobian is diagonally dominant.
///
/// With `d` near Newton's step, a zero `x` has `J (x - c - d) = -(F(c) + J d)` for some `J` in the enclosure.
fn dominated_offsets(jacobian: &Jacobian, residual: &[Interval]) -> Option<Vec<Interval>> {
    let comparison = Comparison::of(jacobian)?;
    let middle = jacobian.iter().map(|row| row.iter().map(|&(k, slope)| (k, slope.mid())).collect());
    let step = factored(middle.collect())?.solve(residual.iter().map(|value| -value.mid()).collect(), residual.len());
    if !step.iter().all(|by| by.is_finite()) || !residual.iter().all(|value| value.is_bounded() && !value.is_empty()) {
        return None;
    }
    let left = |(row, &value): (&SparseRow<Interval>, &Interval)| {
        row.iter().fold(value, |sum, &(k, slope)| sum + slope * Interval::point(step[k])).magnitude()
    };
    let bounds = comparison.bound(&jacobian.iter().zip(residual).map(left).collect::<Vec<_>>())?;
    Some(step.iter().zip(bounds).map(|(&by, bound)| Interval::point(by) + Interval::new(-bound, bound)).collect())
}

/// Krawczyk's image of a box, or one that proves as much, with the sides of the other variables unchanged. `None` unless
/// the rows are smooth on it.
fn image(nlp: &Nlp, rows: &[usize], unknowns: &[usize], sides: &[Interval], arithmetic: Arithmetic) -> Option<Image> {
    let n = unknowns.len();
    let sparse = jacobian(nlp, rows, unknowns, sides, Decoration::Smooth)?;
    if !sparse.iter().flatten().all(|(_, slope)| slope.is_bounded()) {
        return None;
    }
    let centre = &midpoint(sides);
    let residual = &residuals(nlp, rows, &centred(sides, unknowns), arithmetic);
    let entries: usize = sparse.iter().map(Vec::len).sum();
    if SPARSE_SHARE * entries < n * n
        && let Some(offsets) = dominated_offsets(&sparse, residual)
    {
        return Some(
            Image::of(&gather(sides, unknowns), &gather(centre, unknowns), offsets.into_iter()).within(sides, unknowns),
        );
    }
    if n > MOST_UNKNOWNS {
        return None;
    }
    let mut dense = vec![Interval::ZERO; n * n];
    for (j, row) in sparse.iter().enumerate() {
        row.iter().for_each(|&(k, slope)| dense[j * n + k] = slope);
    }
    let preconditioner = &Matrix::from_fn(n, n, |j, k| dense[j * n + k].mid()).try_inverse().filter(is_finite)?;
    System { sides, centre, residual, jacobian: |j: usize, k: usize| dense[j * n + k], preconditioner }
        .krawczyk_in(unknowns)
}

impl Trap {
    /// A trap whose region holds the box, if the test passes on the box once that is inflated.
    pub fn around(nlp: &Nlp, sides: &[Interval], arithmetic: Arithmetic) -> Option<Self> {
        let unknowns = unknowns(nlp, sides);
        if unknowns.iter().any(|&i| nlp.variables[i].integer) {
            return None;
        }
        let mut region = sides.to_vec();
        for (side, variable) in region.iter_mut().zip(&nlp.variables) {
            if variable.range().is_point() {
                *side = variable.outer();
            }
        }
        if unknowns.is_empty() {
            return Some(Self { enclosure: region.clone(), region, solved: Vec::new() });
        }
        let solved = square_part(nlp, &region, &unknowns)?;
        let image_of = |sides: &[Interval]| image(nlp, &solved, &unknowns, sides, arithmetic);
        for inflation in 0..INFLATIONS {
            for &i in &unknowns {
                let side = region[i].hull(sides[i]);
                let least_size = if inflation < RELATIVE_INFLATIONS { 0.0 } else { nlp.region.axes[i].unit };
                let rounding = FEW_DOUBLES * side.magnitude().max(least_size);
                region[i] = side + around(0.0, GROWTH * side.width() + rounding + TRIFLE);
            }
            let image = image_of(&region)?;
            if image.proves_one_zero() {
                let enclosure = tighten_by(image.sides, &unknowns, image_of);
                return Some(Self { region, enclosure, solved });
            }
            region = image.sides;
        }
        None
    }

    /// Narrows the enclosure with residuals in many digits, until it is sharp or shrinks no more.
    pub fn tighten(&mut self, nlp: &Nlp, budget: &Budget) {
        let unknowns = unknowns(nlp, &self.region);
        self.enclosure = tighten_by(self.enclosure.clone(), &unknowns, |sides| {
            if sides.iter().all(is_sharp) || budget.is_over() {
                return None;
            }
            image(nlp, &self.solved, &unknowns, sides, Arithmetic::ManyDigits)
        });
    }

    /// Whether its equations have no other solution within the bounds.
    ///
    /// Its own test has shown that its Jacobian is regular, and that of linear equations is the same everywhere.
    pub fn is_alone(&self, nlp: &Nlp) -> bool {
        let whole: Vec<Interval> = nlp.outer().iter().zip(&self.region).map(|(side, &own)| side.hull(own)).collect();
        let unknowns = unknowns(nlp, &self.region);
        if unknowns != self::unknowns(nlp, &whole) {
            return false;
        }
        self.solved.iter().all(|&j| degree(&nlp.constraints.rows[j].tape) <= 1)
            || jacobian(nlp, &self.solved, &unknowns, &whole, Decoration::Continuous)
                .is_some_and(|slopes| is_regular(&slopes))
    }

    pub fn covers(&self, sides: &[Interval]) -> bool {
        is_subset(sides, &self.region)
    }

    /// Whether the two traps may hold the same solution.
    pub fn may_be(&self, other: &Self) -> bool {
        overlap(&self.enclosure, &other.enclosure)
    }

    /// Whether no solution of the whole system is in the other but not in this one.
    pub fn surely_is(&self, other: &Self) -> bool {
        self.covers(&other.enclosure) || (self.solved == other.solved && other.covers(&self.enclosure))
    }
}
