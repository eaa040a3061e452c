//! Estimates the extreme eigenvalues of a symmetric matrix that is known only by its products (Lanczos 1950).

use crate::budget::{Budget, Random};
use crate::codegen::Evaluator;
use crate::linalg::{Matrix, Vector, spectrum};
use crate::nlp::region::normal;
use rand::SeedableRng;

/// A balanced eigenvalue smaller than this is a zero mode, once the point is known to be degenerate. It is a little
/// above the square root of the unit roundoff, which is how well such a point can be located.
pub(super) const ZERO_MODE: f64 = 1e-7;
/// The iteration takes as many steps as this many operations allow, within these limits.
const WORK: u64 = 50_000_000;
const FEWEST_STEPS: u64 = 4;
const MOST_STEPS: u64 = 150;
/// Beside the matrix's size, what the iteration cannot tell from zero, since it does not reorthogonalise.
const ZERO: f64 = 1e-10;
/// An estimate has settled if its residual is below this share of it.
const SETTLED: f64 = 0.01;

/// Estimates of the least and the greatest eigenvalue. Both lie within the spectrum.
pub struct Extremes {
    pub least: f64,
    pub most: f64,
    /// Some eigenvalue is this near to `least` (Parlett, The Symmetric Eigenvalue Problem, chapter 13).
    residual: f64,
}

impl Extremes {
    /// The extremes of a matrix on the `free` ones of `n` coordinates, whose `product` with a vector takes `cost`
    /// operations. `None` if a product is not finite, or the budget ends first.
    pub fn of(
        n: usize,
        free: &[usize],
        cost: u64,
        budget: &Budget,
        mut product: impl FnMut(&Vector) -> Option<Vector>,
    ) -> Option<Self> {
        let steps = free.len().min((WORK / (cost + 1)).clamp(FEWEST_STEPS, MOST_STEPS) as usize);
        let mut random = Random::seed_from_u64(0);
        let mut mask = Vector::zeros(n);
        free.iter().for_each(|&i| mask[i] = 1.0);
        let mut v = mask.map(|free| free * normal(&mut random)).normalize();
        // The previous basis vector, times the entry that couples it to `v`.
        let mut before = Vector::zeros(n);
        let mut tridiagonal = Matrix::zeros(steps + 1, steps + 1);
        let mut size = 0;
        while size < steps {
            if budget.is_over() {
                return None;
            }
            let mut next = product(&v)?.component_mul(&mask) - before;
            tridiagonal[(size, size)] = next.dot(&v);
            next -= &v * tridiagonal[(size, size)];
            let length = next.norm();
            tridiagonal[(size + 1, size)] = length;
            tridiagonal[(size, size + 1)] = length;
            size += 1;
            if !(length > ZERO * tridiagonal[(0, 0)].abs()) {
                break;
            }
            before = v * length;
            v = next / length;
        }
        let ritz = spectrum(&tridiagonal.view((0, 0), (size, size)).into_owned())?;
        let least = *ritz.values.first()?;
        let most = *ritz.values.last()?;
        Some(Self { least, most, residual: (tridiagonal[(size, size - 1)] * ritz.vectors[(size - 1, 0)]).abs() })
    }

    /// The extremes of the Hessian at `x`, on the free variables.
    pub fn of_hessian(evaluator: &mut Evaluator, x: &[f64], free: &[usize], budget: &Budget) -> Option<Self> {
        if budget.is_over() || !evaluator.compiled.prepare_hessian(budget) {
            return None;
        }
        Self::of(x.len(), free, evaluator.compiled.cost(), budget, |v| {
            let product = evaluator.hessian_times(x, &Matrix::from_column_slice(x.len(), 1, v.as_slice())).ok()?;
            Some(product.column(0).into_owned())
        })
    }

    pub fn is_singular(&self) -> bool {
        // A descent ends a little off the floor of a flat valley, where the curvature along it may be slightly negative.
        (-ZERO_MODE..=ZERO).contains(&(self.least / self.most.abs().max(f64::MIN_POSITIVE)))
    }

    /// Whether `least` is positive, and has stopped falling.
    pub fn is_definite(&self) -> bool {
        !self.is_singular() && self.residual < SETTLED * self.least
    }
}
