//! Takes a constrained minimum to machine precision, and judges it by the Lagrangian's Hessian on the free directions.

use super::Lagrangian;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, least_squares, restrict, spectrum};
use crate::local::Goal;
use crate::nlp::Found;
use crate::nlp::constraints::FEASIBLE;
use crate::nlp::region::Region;
use crate::outcome::Verdict;
use crate::verify::{Classification, LARGEST_DENSE};

/// So small a weight that the augmented function is the plain Lagrangian.
const FAINT: f64 = 1e-60;

/// A feasible point, at which `grad f + sum multiplier grad c` vanishes in the variables that are free.
#[derive(Clone)]
pub struct Stationary {
    pub at: Found,
    pub multipliers: Vec<f64>,
}

/// The conditions of Karush, Kuhn and Tucker at one point.
struct System {
    active: Vec<usize>,
    free: Vec<usize>,
    gradient: Vector,
    hessian: Matrix,
    jacobian: Matrix,
}

impl Lagrangian {
    fn system(&self, region: &Region, x: &[f64], multipliers: &[f64]) -> Option<System> {
        let (constraints, mut evaluator) = (&self.nlp.constraints, self.augmented.compiled.evaluator());
        let active: Vec<usize> =
            (0..multipliers.len()).filter(|&j| constraints.rows[j].equality || multipliers[j] > 0.0).collect();
        (x.len() + active.len() <= 2 * LARGEST_DENSE).then_some(())?;
        let inputs: Vec<f64> =
            x.iter().copied().chain(multipliers.iter().flat_map(|m| [0.5 * m / FAINT, FAINT])).collect();
        let mut gradient = vec![0.0; x.len()];
        evaluator.gradient(&inputs, &mut gradient);
        let free: Vec<usize> = (0..x.len()).filter(|&i| !region.is_blocked(i, x[i], gradient[i])).collect();
        let (hessian, jacobian) =
            (restrict(&evaluator.hessian(&inputs).ok()?, &free), constraints.jacobian(x, &active, &free));
        Some(System {
            gradient: Vector::from_fn(free.len(), |k, _| gradient[free[k]]),
            active,
            free,
            hessian,
            jacobian,
        })
    }

    fn newton(&self, region: &Region, from: &Stationary) -> Option<Stationary> {
        let System { active, free, gradient, hessian, jacobian } =
            self.system(region, &from.at.x, &from.multipliers)?;
        let (n, size, values) = (free.len(), free.len() + active.len(), self.nlp.constraints.tape.values(&from.at.x));
        let entry = |i: usize, j: usize| match (i.max(j), i.min(j)) {
            (row, column) if row < n => hessian[(row, column)],
            (row, column) => {
                if column < n {
                    jacobian[(row - n, column)]
                } else {
                    0.0
                }
            }
        };
        let (balanced, scale) = balance(&Matrix::from_fn(size, size, entry));
        let residual = Vector::from_fn(size, |k, _| if k < n { gradient[k] } else { values[active[k - n]] });
        let step = least_squares(balanced, &-residual.component_mul(&scale))?.component_mul(&scale);
        let (mut x, mut multipliers) = (from.at.x.clone(), from.multipliers.clone());
        free.iter().zip(&step).for_each(|(&i, step)| x[i] += step);
        for (&j, step) in active.iter().zip(&step.as_slice()[n..]) {
            multipliers[j] =
                (multipliers[j] + step).max(if self.nlp.constraints.rows[j].equality { f64::MIN } else { 0.0 });
        }
        region.clamp(&mut x);
        Some(Stationary { at: self.nlp.found(x), multipliers })
    }

    /// The minimum near `start`, if a feasible one is reached.
    pub fn polish(&self, region: &Region, start: &[f64], budget: &Budget) -> Option<Stationary> {
        let is_feasible = |point: &Stationary| {
            point.at.value < f64::INFINITY && self.nlp.constraints.violation(&point.at.x, region) <= FEASIBLE
        };
        let given =
            Stationary { at: self.nlp.found(start.to_vec()), multipliers: vec![0.0; self.nlp.constraints.rows.len()] };
        let mut best = Some(given).filter(is_feasible);
        // Stiff penalties keep the descent in this basin. The first tolerance is for Newton's method to take over from.
        for tolerance in [1e-7, 0.1 * FEASIBLE] {
            let mut attempt =
                self.attempt(start.to_vec(), Goal { reach: 1e-6, ..Goal::bottom(500 + 50 * start.len()) });
            attempt.parameters.iter_mut().skip(1).step_by(2).for_each(|weight| *weight *= 1e3);
            let deadline = budget.with_grace(0.05);
            self.solve(&mut self.bfgs(region), std::slice::from_mut(&mut attempt), tolerance, &mut || {
                deadline.halt() == Some(crate::outcome::Stop::Time)
            });
            let multipliers = attempt.parameters.chunks(2).map(|pair| 2.0 * pair[0] * pair[1]).collect();
            let rough = Stationary { at: self.nlp.found(attempt.x), multipliers };
            let mut last = rough.clone();
            for _ in 0..if start.len() > 50 { 3 } else { 8 } {
                let Some(next) =
                    self.newton(region, &last).filter(|next| region.distance(&next.at.x, &rough.at.x) < 0.01)
                else {
                    break;
                };
                let is_settled = next.at.x == last.at.x;
                last = next;
                if is_settled {
                    break;
                }
            }
            // What the tolerance on the constraints is worth, which a rough point may have gained by breaking them.
            let slack = |point: &Stationary| {
                let rows = self.nlp.constraints.rows.iter().zip(&point.multipliers);
                rows.map(|(row, m)| 2.0 * tolerance * m.abs() * row.measure(&point.at.x, region).1).sum::<f64>()
                    + 1e-12 * point.at.value.abs()
            };
            let limit = rough.at.value + slack(&rough);
            let end = Some(last)
                .filter(|last| is_feasible(last) && last.at.value <= limit)
                .or(Some(rough).filter(is_feasible));
            if let Some(end) =
                end.filter(|end| best.as_ref().is_none_or(|given| end.at.value <= given.at.value + slack(end)))
            {
                best = Some(end);
                break;
            }
        }
        best
    }

    pub fn classify(&self, point: &Stationary) -> Classification {
        let (nlp, x) = (&self.nlp, &point.at.x);
        let Some(system) = self.system(&nlp.region, x, &point.multipliers) else {
            return Classification::of(Verdict::Degenerate);
        };
        let mut nearby = Interval::points(x);
        for &i in &system.free {
            nearby[i] =
                nearby[i] + Interval::UNIT * Interval::point(1e-9 * x[i].abs() + 1e-8 * nlp.region.axes[i].unit);
        }
        let edges = system.active.iter().map(|&j| nlp.constraints.rows[j].at(&nearby)[0]);
        if !system.free.is_empty()
            && edges.chain([nlp.tape().value(&nearby)]).any(|value| value.decoration < Decoration::Smooth)
        {
            return Classification::of(Verdict::Nonsmooth);
        }
        let mut normals = system.jacobian;
        normals.row_iter_mut().for_each(|mut row| row /= row.norm().max(f64::MIN_POSITIVE));
        let Some(spans) = spectrum(&(normals.transpose() * normals)) else {
            return Classification::of(Verdict::Nonsmooth);
        };
        let along = spans.vectors.columns(0, spans.values.iter().filter(|&&value| value < 1e-14).count());
        // What is left where the curvatures of the function and the constraints cancel is only rounding.
        let own = nlp
            .compiled
            .evaluator()
            .hessian(x)
            .map_or(system.hessian.abs(), |hessian| restrict(&hessian, &system.free).abs());
        let noise = along.abs().transpose() * (own + system.hessian.abs()) * along.abs() * 1e-11;
        let reduced = along.transpose() * system.hessian * along;
        Classification::numerical(
            &reduced.zip_map(&noise, |entry, noise| if entry.abs() <= noise { 0.0 } else { entry }),
        )
    }
}
