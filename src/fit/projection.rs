//! Variable projection (Golub and Pereyra, 1973): for given nonlinear parameters, the linear ones are solved for.

use super::residuals::{Rows, Scratch};
use super::rounding::doubt;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::{Id, Node, Tape};
use crate::linalg::Matrix;
use crate::model::Variable;

/// The relative error of one rounded operation, taken as about one unit in the last place.
const ROUNDING: f64 = 2e-16;
/// The sum of squares that rounding leaves of a perfect fit, relative to the data's: a few times `ROUNDING` squared.
const PERFECT_FIT: f64 = 1e-31;
/// Two sums of squares tie if they differ by this share, or by so many times their rounding error. Chosen by trial.
const TIE: f64 = 1e-9;
const TIE_IN_ROUNDING_ERRORS: f64 = 100.0;
/// A shorter residual is separated within milliseconds, so that is done even if time is up.
const LONG_TAPE: usize = 10_000;
/// Keeps a length that scales something from being zero.
pub const TINY: f64 = 1e-300;

/// Which parameters enter the residual linearly, and which do not.
pub struct Separation {
    pub linear: Vec<usize>,
    pub nonlinear: Vec<usize>,
    pub variables: Vec<Variable>,
}

/// Whether the tape is an affine function of these inputs together.
fn is_affine(tape: &Tape, inputs: &[usize]) -> bool {
    // Each node's degree in those inputs, where 2 stands for anything that is not affine.
    let mut degrees: Vec<u8> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let degree = |id: Id| degrees[id.index()];
        let highest = node.operands().into_iter().map(degree).max().unwrap_or(0);
        degrees.push(match node {
            Node::Input(i) => u8::from(inputs.contains(&(i as usize))),
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => highest,
            Node::Mul(a, b) => (degree(a) + degree(b)).min(2),
            Node::Div(_, fixed) | Node::Select(fixed, ..) if degree(fixed) == 0 => highest,
            _ if highest == 0 => 0,
            _ => 2,
        });
    }
    degrees[tape.outputs[0].index()] <= 1
}

/// Takes each candidate in turn that keeps the residual affine in all that were taken.
fn linear_set(residual: &Tape, candidates: impl Iterator<Item = usize>, budget: &Budget) -> Vec<usize> {
    let mut set = Vec::new();
    for i in candidates.take_while(|_| residual.nodes.len() < LONG_TAPE || !budget.is_over()) {
        set.push(i);
        if !is_affine(residual, &set) {
            set.pop();
        }
    }
    set
}

impl Separation {
    /// A parameter that there was no time to examine counts as nonlinear, which is never wrong.
    pub fn new(residual: &Tape, variables: &[Variable], budget: &Budget) -> Self {
        // In `k (a + b x)` either side could be the linear one, so the set is grown from each end, and the larger wins.
        let continuous = (0..variables.len()).filter(|&i| !variables[i].integer);
        let forward = linear_set(residual, continuous.clone(), budget);
        let backward = linear_set(residual, continuous.rev(), budget);
        let linear = if backward.len() > forward.len() { backward } else { forward };
        let nonlinear = (0..variables.len()).filter(|i| !linear.contains(i)).collect();
        Self { linear, nonlinear, variables: variables.to_vec() }
    }

    pub fn range(&self, i: usize) -> Interval {
        self.variables[i].range()
    }

    /// The nonlinear ones among all the parameters.
    pub fn nonlinear_part(&self, parameters: &[f64]) -> Vec<f64> {
        self.nonlinear.iter().map(|&i| parameters[i]).collect()
    }
}

/// All the parameters, with the linear ones at their best, and the residual sum of squares there.
#[derive(Clone)]
pub struct Trial {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// How many rows that is of.
    pub rows: usize,
    /// The linear parameters that no bound holds.
    solved: Vec<usize>,
}

/// The residual as a function of the nonlinear parameters alone.
pub struct Projection<'a> {
    pub rows: &'a Rows<'a>,
    pub separation: &'a Separation,
    /// Whether each sum of squares has its [`doubt`] added, which is slow.
    pub is_wary: bool,
    scratch: Scratch,
}

/// Minimises `|R x + r|` over the leading unknowns, where `r` is the last column. A dependent unknown is left at zero.
fn back_substitute(triangle: &Matrix) -> Vec<f64> {
    let count = triangle.ncols() - 1;
    let mut x = vec![0.0; count];
    for k in (0..count).rev().filter(|&k| triangle[(k, k)] != 0.0) {
        let known: f64 = (k + 1..count).map(|j| triangle[(k, j)] * x[j]).sum();
        x[k] = -(triangle[(k, count)] + known) / triangle[(k, k)];
    }
    x
}

impl<'a> Projection<'a> {
    pub fn new(rows: &'a Rows<'a>, separation: &'a Separation) -> Self {
        Self { rows, separation, is_wary: false, scratch: rows.scratch() }
    }

    /// How far rounding may move a sum of squares: errors `e` in residuals `r` move it by up to `2 |r| |e| + |e|^2`.
    pub fn rounding_error(&self, rss: f64) -> f64 {
        2.0 * ROUNDING * (rss * self.rows.size).sqrt() + PERFECT_FIT * self.rows.size
    }

    pub fn is_as_good(&self, rss: f64, as_this: f64) -> bool {
        rss <= as_this * (1.0 + TIE) + TIE_IN_ROUNDING_ERRORS * self.rounding_error(as_this)
    }

    /// The best fit with these nonlinear parameters, if the model has a value there.
    ///
    /// Bounds on linear parameters are met greedily: the worst offender is held at its bound, and the rest are solved
    /// for again. One that is held is never released.
    pub fn project(&mut self, nonlinear: &[f64]) -> Option<Trial> {
        let mut parameters = vec![0.0; self.rows.parameters];
        for (&i, &x) in self.separation.nonlinear.iter().zip(nonlinear) {
            parameters[i] = x;
        }
        let mut solved = self.separation.linear.clone();
        loop {
            let triangle = self.rows.factor(&parameters, &solved, &mut self.scratch)?;
            let best = back_substitute(&triangle);
            if !best.iter().all(|x| x.is_finite()) {
                return None;
            }
            let held = |k: usize| {
                let range = self.separation.range(solved[k]);
                best[k].clamp(range.lo, range.hi)
            };
            let overshoot = |k: usize| (best[k] - held(k)).abs() * triangle[(k, k)].max(TINY);
            let offenders = (0..best.len()).filter(|&k| held(k) != best[k]);
            if let Some(worst) = offenders.max_by(|&a, &b| overshoot(a).total_cmp(&overshoot(b))) {
                parameters[solved[worst]] = held(worst);
                solved.remove(worst);
                continue;
            }
            // Large coefficients that cancel leave a residual that is only rounding, so that is added in.
            let rounding: f64 = (0..best.len()).map(|k| ROUNDING * best[k].abs() * triangle.column(k).norm()).sum();
            let mut rss = triangle[(solved.len(), solved.len())].powi(2) + rounding * rounding;
            for (&i, x) in solved.iter().zip(best) {
                parameters[i] = x;
            }
            if self.is_wary {
                rss += doubt(self.rows, &parameters, rss);
            }
            return Some(Trial { parameters, rss, rows: self.rows.data.rows(), solved });
        }
    }

    /// The Jacobian by the nonlinear parameters, in Kaufman's (1975) approximation, and the residual as one column.
    ///
    /// Both are given in the orthonormal basis of a QR factorisation, so they have a row for each nonlinear parameter.
    /// The linear parameters' columns are factored first, which projects them out of the rest.
    pub fn linearise(&mut self, at: &Trial) -> Option<(Matrix, Matrix)> {
        let columns = [&at.solved[..], &self.separation.nonlinear].concat();
        let triangle = self.rows.factor(&at.parameters, &columns, &mut self.scratch)?;
        let (first, n) = (at.solved.len(), self.separation.nonlinear.len());
        let jacobian = triangle.view((first, first), (n, n)).into_owned();
        let residual = triangle.view((first, first + n), (n, 1)).into_owned();
        Some((jacobian, residual))
    }
}
