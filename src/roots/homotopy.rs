//! Proposes all real solutions of polynomial equations, by continuation from equations whose solutions are known.
//!
//! `F(x) = 0`, of degrees `d`, is reached from `G(x) = x^d - 1` along `(1 - t) F + gamma t G = 0`, as `t` falls from 1.
//! For almost every complex `gamma` the paths never meet, and each isolated solution is the end of one (Morgan 1987;
//! Sommese and Wampler 2005). The paths are followed in `s = -ln t`, in which those that run to infinity do so slowly.

use crate::budget::{Activity, Budget, Stream};
use crate::ir::func::Func;
use crate::ir::{Constant, Id, Node, Scalar, Tape};
use crate::nlp::Nlp;
use crate::nlp::constraints::Constraint;
use nalgebra::{Complex, DMatrix, DVector};
use rand::RngExt;
use std::f64::consts::TAU;

type Number = Complex<f64>;
type Point = DVector<Number>;

/// The steps of a usual path, the evaluations in one, and what an operation of those costs in compiled ones.
const USUAL_STEPS: u64 = 50;
const EVALUATIONS_IN_A_STEP: u64 = 6;
const COMPLEX_COST: u64 = 12;
const MOST_STEPS: usize = 400;
const FIRST_STEP: f64 = 0.05;
const SHORTEST_STEP: f64 = 1e-7;
const LONGEST_STEP: f64 = 4.0;
/// A step aims to miss the path by this share of the point's size, and is refused at ten times that.
const MISS: f64 = 3e-4;
/// A correction must leave no more than this share of itself, or of a size, for the next.
const CONTRACTION: f64 = 0.1;
const ROUNDING: f64 = 1e-9;
/// A path has ended once it moves by less than this share for each unit of `s`, at an `s` past the next number.
const STILL: f64 = 1e-6;
const NEAR_THE_END: f64 = 12.0;
/// A path that gets so many units out runs to infinity.
const FAR: f64 = 1e8;
/// An end is worth Newton's method if its imaginary part is less than this share of its size.
const NEARLY_REAL: f64 = 1e-2;

/// A polynomial calls functions only of what is fixed, and so real.
impl Scalar for Number {
    fn constant(constant: &Constant) -> Self {
        constant.value.into()
    }

    fn divide(self, by: Self) -> Self {
        self / by
    }

    fn chain(self, other: Self) -> Self {
        self * other
    }

    fn whole_power(self, n: i64) -> Self {
        self.powi(n as i32)
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        if self.re == 0.0 { otherwise } else { then }
    }

    fn call(function: Func, a: Self, b: Self) -> Self {
        function.at(a.re, b.re).into()
    }
}

/// The degree of a tape's output in the inputs that are unknown, if it is a polynomial in them.
fn degree(tape: &Tape, is_unknown: impl Fn(usize) -> bool) -> Option<u32> {
    let degrees = tape.scan(|_, node, earlier: &[Option<u32>]| {
        let of = |id: Id| earlier[id.index()];
        let highest = node.operands().into_iter().try_fold(0, |highest, id| Some(of(id)?.max(highest)))?;
        match node {
            Node::Input(i) => Some(is_unknown(i as usize).into()),
            _ if highest == 0 => Some(0),
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => Some(highest),
            Node::Mul(a, b) => of(a)?.checked_add(of(b)?),
            Node::Div(_, b) if of(b) == Some(0) => Some(highest),
            Node::Powi(_, n) => highest.checked_mul(n.try_into().ok()?),
            _ => None,
        }
    });
    degrees[tape.outputs[0].index()]
}

fn turned(share: f64) -> Number {
    let (sine, cosine) = (TAU * share).sin_cos();
    Complex::new(cosine, sine)
}

struct Equation<'a> {
    row: &'a Constraint,
    degree: u32,
    /// What gives it a size of about 1.
    weight: f64,
}

/// The equations, with each unknown in its own unit.
pub struct Homotopy<'a> {
    nlp: &'a Nlp,
    unknowns: Vec<usize>,
    equations: Vec<Equation<'a>>,
    gamma: Number,
    paths: u64,
}

/// One thread's memory for evaluations.
#[derive(Default)]
struct Scratch {
    inputs: Vec<Number>,
    values: Vec<Number>,
}

impl<'a> Homotopy<'a> {
    /// `None` unless the equations are polynomials, and as many as the unknowns, which are real.
    pub fn of(nlp: &'a Nlp, budget: &Budget) -> Option<Self> {
        let is_unknown = |i: usize| !nlp.variables[i].range().is_point();
        let unknowns: Vec<usize> = (0..nlp.len()).filter(|&i| is_unknown(i)).collect();
        let equation = |row: &'a Constraint| {
            let degree = degree(&row.tape, |k| is_unknown(row.variables[k])).filter(|&degree| degree > 0)?;
            Some(Equation { row, degree, weight: 1.0 })
        };
        let equations: Vec<Equation> =
            nlp.constraints.rows.iter().filter(|row| row.is_equality()).map(equation).collect::<Option<_>>()?;
        if equations.len() != unknowns.len() || unknowns.iter().any(|&i| nlp.variables[i].integer) {
            return None;
        }
        let paths = equations.iter().try_fold(1u64, |paths, equation| paths.checked_mul(equation.degree.into()))?;
        let mut random = budget.random(Stream::Roots);
        let somewhere = Point::from_fn(unknowns.len(), |_, _| turned(random.random()));
        let mut homotopy = Self { nlp, unknowns, equations, gamma: turned(random.random()), paths };
        let (values, slopes) = homotopy.target(&somewhere, &mut Scratch::default());
        for (j, equation) in homotopy.equations.iter_mut().enumerate() {
            equation.weight = 1.0 / values[j].norm_sqr().sqrt().max(slopes.row(j).norm() / f64::from(equation.degree));
        }
        homotopy.equations.iter().all(|equation| equation.weight.is_normal()).then_some(homotopy)
    }

    /// The value of variable `i` at a point.
    fn variable(&self, i: usize, point: &Point) -> Number {
        let axis = &self.nlp.region.axes[i];
        self.unknowns.binary_search(&i).map_or(axis.range.lo.into(), |k| point[k] * axis.unit)
    }

    /// `F` and its Jacobian.
    fn target(&self, point: &Point, Scratch { inputs, values }: &mut Scratch) -> (Point, DMatrix<Number>) {
        let n = point.len();
        let mut residuals = Point::zeros(n);
        let mut jacobian = DMatrix::zeros(n, n);
        for (j, &Equation { row, weight, .. }) in self.equations.iter().enumerate() {
            inputs.clear();
            inputs.extend(row.variables.iter().map(|&i| self.variable(i, point)));
            let gradient = row.gradient();
            gradient.run(inputs, values);
            residuals[j] = (values[gradient.outputs[0].index()] - row.allowed.lo) * weight;
            for (i, slope) in row.variables.iter().zip(&gradient.outputs[1..]) {
                if let Ok(k) = self.unknowns.binary_search(i) {
                    jacobian[(j, k)] = values[slope.index()] * (weight * self.nlp.region.axes[*i].unit);
                }
            }
        }
        (residuals, jacobian)
    }

    /// The path's velocity, and Newton's correction towards it, at a point near it.
    fn moves(&self, point: &Point, s: f64, scratch: &mut Scratch) -> Option<[Point; 2]> {
        let t = (-s).exp();
        let (target, mut jacobian) = self.target(point, scratch);
        jacobian *= Number::from(1.0 - t);
        let mut sides = DMatrix::zeros(point.len(), 2);
        for (j, equation) in self.equations.iter().enumerate() {
            let power = self.gamma * point[j].powu(equation.degree - 1);
            let start = power * point[j] - self.gamma;
            jacobian[(j, j)] += power * (t * f64::from(equation.degree));
            sides[(j, 0)] = (start - target[j]) * t;
            sides[(j, 1)] = -(target[j] * (1.0 - t) + start * t);
        }
        let is_solved = jacobian.lu().solve_mut(&mut sides) && sides.norm().is_finite();
        is_solved.then(|| [0, 1].map(|k| sides.column(k).into_owned()))
    }

    /// A step of Runge and Kutta's, and two corrections. Returns the new point, its velocity, and the share by which
    /// the step missed.
    fn step(
        &self,
        from: &Point,
        velocity: &Point,
        s: f64,
        length: f64,
        scratch: &mut Scratch,
    ) -> Option<(Point, Point, f64)> {
        let mut stage = velocity.clone();
        let mut sum = velocity.clone();
        for (share, weight) in [(0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            [stage, _] = self.moves(&(from + stage.scale(share * length)), s + share * length, scratch)?;
            sum += stage.scale(weight);
        }
        let predicted = from + sum.scale(length / 6.0);
        let [_, first] = self.moves(&predicted, s + length, scratch)?;
        let size = 1.0 + predicted.norm();
        let miss = first.norm() / size;
        (miss <= 10.0 * MISS).then_some(())?;
        let corrected = predicted + first;
        let [velocity, second] = self.moves(&corrected, s + length, scratch)?;
        (second.norm() / size <= CONTRACTION * miss + ROUNDING).then(|| (corrected + second, velocity, miss))
    }

    /// Where a path ends, or stalls at a multiple solution. `None` if it runs to infinity.
    fn end(&self, mut path: u64, budget: &Budget) -> Option<Point> {
        let root_of_unity = |equation: &Equation| {
            let degree = u64::from(equation.degree);
            let digit = path % degree;
            path /= degree;
            turned(digit as f64 / degree as f64)
        };
        let mut point = Point::from_iterator(self.unknowns.len(), self.equations.iter().map(root_of_unity));
        let scratch = &mut Scratch::default();
        let [mut velocity, _] = self.moves(&point, 0.0, scratch)?;
        let mut s = 0.0;
        let mut length = FIRST_STEP;
        for _ in 0..MOST_STEPS {
            let size = 1.0 + point.norm();
            if size > FAR || budget.is_over() {
                return None;
            } else if length < SHORTEST_STEP || (s > NEAR_THE_END && velocity.norm() < STILL * size) {
                break;
            }
            let Some((next, next_velocity, miss)) = self.step(&point, &velocity, s, length, scratch) else {
                length /= 3.0;
                continue;
            };
            point = next;
            velocity = next_velocity;
            s += length;
            // The miss grows as the fifth power of the length.
            length = (length * (MISS / miss).powf(0.2).clamp(0.5, 3.0)).min(LONGEST_STEP);
        }
        Some(point)
    }

    fn cost_of_a_path(&self) -> u64 {
        let evaluation: usize = self.equations.iter().map(|equation| equation.row.gradient().size()).sum();
        USUAL_STEPS * EVALUATIONS_IN_A_STEP * COMPLEX_COST * (evaluation + self.unknowns.len().pow(3) / 3) as u64
    }

    /// Whether the budget's work is enough for all the paths.
    pub fn is_within(&self, budget: &Budget) -> bool {
        self.paths.saturating_mul(self.cost_of_a_path()) <= budget.work()
    }

    /// The real parts of the ends that are nearly real.
    pub fn real_ends(&self, budget: &Budget) -> Vec<Vec<f64>> {
        let real_end = |path: usize| {
            let end = self.end(path as u64, budget)?;
            let is_real = end.iter().all(|x| x.im.abs() <= NEARLY_REAL * (1.0 + x.re.abs()));
            is_real.then(|| (0..self.nlp.len()).map(|i| self.variable(i, &end).re).collect())
        };
        budget.account(Activity::Phase("homotopy"), |tally| {
            tally.work = self.paths * self.cost_of_a_path();
            budget.map(self.paths as usize, real_end).into_iter().flatten().collect()
        })
    }
}
