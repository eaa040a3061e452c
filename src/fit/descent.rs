//! Levenberg-Marquardt on the nonlinear parameters, with the linear ones at their best throughout (Kaufman's method).

use super::residuals::Rows;
use crate::codegen::Workspace;
use crate::interval::Interval;
use crate::ir::{Id, Node, Tape};
use crate::linalg::{Matrix, Vector};
use crate::local::Goal;
use crate::model::Variable;

/// Which parameters are which.
pub struct Shape {
    pub linear: Vec<usize>,
    pub nonlinear: Vec<usize>,
    pub variables: Vec<Variable>,
}

/// Whether the tape is an affine function of these inputs together.
fn is_affine(tape: &Tape, inputs: &[usize]) -> bool {
    let mut degrees: Vec<u8> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let degree = |id: Id| degrees[id.index()];
        let highest = node.operands().into_iter().map(degree).max().unwrap_or(0);
        degrees.push(match node {
            Node::Input(i) => u8::from(inputs.contains(&(i as usize))),
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => highest,
            Node::Mul(a, b) => (degree(a) + degree(b)).min(2),
            Node::Div(_, fixed) | Node::Select(fixed, ..) if degree(fixed) == 0 => highest,
            _ => 2 * highest.min(1),
        });
    }
    degrees[tape.outputs[0].index()] <= 1
}

impl Shape {
    pub fn new(residual: &Tape, variables: &[Variable]) -> Self {
        // In `k (a + b x)` either side could be the linear one, so the set is grown from each end, and the larger wins.
        let grow = |order: &mut dyn Iterator<Item = usize>| {
            order.filter(|&i| !variables[i].integer).fold(Vec::new(), |set, i| {
                Some([&set[..], &[i]].concat()).filter(|more| is_affine(residual, more)).unwrap_or(set)
            })
        };
        let (forward, backward) = (grow(&mut (0..variables.len())), grow(&mut (0..variables.len()).rev()));
        let linear = if backward.len() > forward.len() { backward } else { forward };
        Self {
            nonlinear: (0..variables.len()).filter(|i| !linear.contains(i)).collect(),
            linear,
            variables: variables.to_vec(),
        }
    }

    pub fn range(&self, i: usize) -> Interval {
        self.variables[i].range()
    }
}

#[derive(Clone)]
pub struct Trial {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// The linear parameters that no bound holds.
    solved: Vec<usize>,
}

pub struct Projection<'a> {
    pub rows: &'a Rows<'a>,
    pub shape: &'a Shape,
    workspace: (Workspace, Vec<f64>),
}

/// Minimises `|R x + r|` over the leading unknowns, where `r` is the last column. A dependent unknown is left at zero.
fn back_substitute(triangle: &Matrix) -> Vec<f64> {
    let count = triangle.ncols() - 1;
    let mut x = vec![0.0; count];
    for k in (0..count).rev().filter(|&k| triangle[(k, k)] != 0.0) {
        x[k] =
            -(triangle[(k, count)] + (k + 1..count).map(|j| triangle[(k, j)] * x[j]).sum::<f64>()) / triangle[(k, k)];
    }
    x
}

impl<'a> Projection<'a> {
    pub fn new(rows: &'a Rows<'a>, shape: &'a Shape) -> Self {
        Self { rows, shape, workspace: rows.workspace() }
    }

    /// How far rounding may move a sum of squares.
    fn noise(&self, rss: f64) -> f64 {
        4e-16 * (rss * self.rows.size).sqrt() + 1e-31 * self.rows.size
    }

    pub fn is_as_good(&self, rss: f64, as_this: f64) -> bool {
        rss <= as_this * (1.0 + 1e-9) + 100.0 * self.noise(as_this)
    }

    /// The best fit with these nonlinear parameters. A linear one that passes a bound is held there.
    pub fn project(&mut self, nonlinear: &[f64]) -> Option<Trial> {
        let (shape, mut parameters, mut solved) =
            (self.shape, vec![0.0; self.rows.parameters], self.shape.linear.clone());
        shape.nonlinear.iter().zip(nonlinear).for_each(|(&i, &x)| parameters[i] = x);
        loop {
            let triangle = self.rows.factor(&parameters, &solved, &mut self.workspace)?;
            let best = Some(back_substitute(&triangle)).filter(|best| best.iter().all(|x| x.is_finite()))?;
            let held = |k: usize| best[k].clamp(shape.range(solved[k]).lo, shape.range(solved[k]).hi);
            let overshoots = (0..best.len())
                .map(|k| (k, (best[k] - held(k)).abs() * triangle[(k, k)].max(1e-300)))
                .filter(|&(k, _)| held(k) != best[k]);
            let Some((worst, _)) = overshoots.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                // Large coefficients that cancel leave a residual that is only rounding, so that is added in.
                let doubt: f64 = (0..best.len()).map(|k| 2e-16 * best[k].abs() * triangle.column(k).norm()).sum();
                solved.iter().zip(best).for_each(|(&i, x)| parameters[i] = x);
                return Some(Trial {
                    parameters,
                    rss: triangle[(solved.len(), solved.len())].powi(2) + doubt * doubt,
                    solved,
                });
            };
            parameters[solved[worst]] = held(worst);
            solved.remove(worst);
        }
    }

    /// The fit at the bottom, if the start is defined, and the number of evaluations.
    pub fn descend(&mut self, start: &[f64], goal: &Goal) -> (Option<Trial>, usize) {
        let Some(mut at) = self.project(start) else { return (None, 1) };
        let (shape, mut steps, mut damping, mut scales) = (self.shape, 1, 1e-3, vec![0.0f64; start.len()]);
        while steps < goal.most_steps {
            let all = [&at.solved[..], &shape.nonlinear].concat();
            let Some(triangle) = self.rows.factor(&at.parameters, &all, &mut self.workspace) else { break };
            let (first, n) = (at.solved.len(), start.len());
            let (mut slopes, residual) = (
                triangle.view((first, first), (n, n)).into_owned(),
                triangle.view((first, first + n), (n, 1)).into_owned(),
            );
            let x: Vec<f64> = shape.nonlinear.iter().map(|&i| at.parameters[i]).collect();
            for (k, &i) in shape.nonlinear.iter().enumerate() {
                let (pull, range) = (slopes.column(k).dot(&residual), shape.range(i));
                let is_held =
                    shape.variables[i].integer || (x[k] <= range.lo && pull > 0.0) || (x[k] >= range.hi && pull < 0.0);
                scales[k] = slopes.column(k).norm().max(0.1 * scales[k]).max(1e-300);
                slopes.column_mut(k).scale_mut(if is_held { 0.0 } else { 1.0 / scales[k] });
            }
            let (normal, pull): (Matrix, Vector) =
                (slopes.transpose() * &slopes, slopes.transpose() * residual.column(0));
            let step = |damping: f64| Some(-(&normal + Matrix::identity(n, n) * damping).cholesky()?.solve(&pull));
            let promise = step(1e-14).map_or(f64::INFINITY, |step| -step.dot(&pull));
            let (value, size) = (at.rss / self.rows.size, self.rows.size);
            let is_lost =
                steps > 12 && (value - 3.0 * promise / size > goal.worth || value - 300.0 * promise / size > goal.best);
            let is_last = promise <= self.noise(at.rss).max(goal.resolution * size).max(1e-15 * at.rss);
            if is_lost || (is_last && goal.resolution > 0.0) {
                break;
            }
            let next = (0..if is_last { 1 } else { 12 }).find_map(|_| {
                let step = step(if is_last { 1e-14 } else { damping });
                (steps, damping) = (steps + 1, damping * 6.0);
                let step = step?;
                let moved =
                    |(k, &i): (usize, &usize)| (x[k] + step[k] / scales[k]).clamp(shape.range(i).lo, shape.range(i).hi);
                // At the bottom the sum is flat to rounding, but a Gauss-Newton step still gains digits.
                let limit = at.rss + if is_last { self.noise(at.rss) } else { 0.0 };
                self.project(&shape.nonlinear.iter().enumerate().map(moved).collect::<Vec<_>>())
                    .filter(|next| next.rss < limit)
            });
            let Some(next) = next else { break };
            (at, steps, damping) = (next, steps + 1, (damping / 30.0).max(1e-14));
            if is_last {
                break;
            }
        }
        (Some(at), steps)
    }
}
