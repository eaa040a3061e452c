//! Solves a small linear program in exact fractions, by the criss-cross method (Terlaky 1985).
//!
//! Rows that are nearly parallel meet very far out, where doubles cannot tell on which side of them a point is.

use super::evidence::{Attained, Bounds};
use crate::budget::{Activity, Budget};
use crate::interval::precise::{PRECISIONS, Real};
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Id, Node, Tape};
use crate::model::{Bound, Model};
use dashu_ratio::RBig;

/// The limits on a program and on its pivots. At these sizes the method takes up to some tenths of a second.
const MOST_VARIABLES: usize = 20;
const MOST_ROWS: usize = 40;
const MOST_PIVOTS: usize = 500;
/// With so few coefficients it takes only a handful of pivots on short fractions.
const TINY: usize = 25;
/// Two rows are nearly parallel if the ratios of their coefficients agree to this share, but differ.
const NEARLY_PARALLEL: f64 = 1e-4;

/// A constant, and then a coefficient for each variable.
type Affine = Vec<RBig>;

/// An optimal vertex.
pub struct Vertex {
    /// The doubles nearest to the vertex.
    pub x: Vec<f64>,
    /// A multiplier for each row, positive at its upper end.
    pub multipliers: Vec<f64>,
    /// Whether more limits meet there than are needed, so that other multipliers may do too.
    pub is_degenerate: bool,
    /// The edges from it along which the objective may be level.
    pub level_edges: usize,
    pub bounds: Bounds,
    pub attained: Attained,
}

/// The points at which none of the `slacks` is negative.
pub struct Polyhedron {
    variables: usize,
    slacks: Vec<Affine>,
    /// For each slack that comes from a row: that row, and the sign of its multiplier.
    sources: Vec<Option<(usize, f64)>>,
    rows: Vec<WeightedSum>,
}

/// A node as a weighted sum of leaves, if it is one.
fn linear_terms(tape: &Tape, root: Id) -> Option<WeightedSum> {
    Some(WeightedSum::of(tape, root, |_, _| false)).filter(|sum| sum.terms.iter().all(|&(_, id)| tape[id].is_leaf()))
}

/// A weighted sum of variables in exact fractions, if its numbers are fractions.
fn affine(tape: &Tape, sum: &WeightedSum, variables: usize) -> Option<Affine> {
    let mut affine = vec![RBig::ZERO; variables + 1];
    affine[0] = sum.offset.rational()?;
    for (weight, id) in &sum.terms {
        let Node::Input(i) = tape[*id] else { return None };
        affine[1 + i as usize] += weight.rational()?;
    }
    Some(affine)
}

fn are_nearly_parallel(a: &WeightedSum, b: &WeightedSum) -> bool {
    if a.terms.len() != b.terms.len() || a.terms.iter().zip(&b.terms).any(|(a, b)| a.1 != b.1) {
        return false;
    }
    let ratio = |k: usize| a.terms[k].0.divide(b.terms[k].0);
    let others = || (1..a.terms.len()).map(ratio);
    others().all(|other| (other.value / ratio(0).value - 1.0).abs() < NEARLY_PARALLEL)
        && others().any(|other| other.key() != ratio(0).key())
}

impl Polyhedron {
    /// The polyhedron of a model's rows and bounds, with its integers made real and its bounds closed. `None` unless
    /// the rows are few and linear, and all their numbers are fractions.
    pub fn of(model: &Model) -> Option<Self> {
        let n = model.variables.len();
        let tape = &model.row_values;
        if n > MOST_VARIABLES || !(1..=MOST_ROWS).contains(&model.rows.len()) {
            return None;
        }
        let rows = tape.outputs.iter().map(|&id| linear_terms(tape, id)).collect::<Option<Vec<WeightedSum>>>()?;
        let mut polyhedron = Self { variables: n, slacks: Vec::new(), sources: Vec::new(), rows: Vec::new() };
        for (j, (row, sum)) in model.rows.iter().zip(&rows).enumerate() {
            polyhedron.add_slacks(
                &affine(tape, sum, n)?,
                [row.allowed.lo, row.allowed.hi].map(Constant::exact),
                Some(j),
            )?;
        }
        for (i, variable) in model.variables.iter().enumerate() {
            polyhedron.add_slacks(&polyhedron.coordinate(i, 1), [variable.lower.at, variable.upper.at], None)?;
        }
        Some(Self { rows, ..polyhedron })
    }

    /// Variable `i` times a sign.
    fn coordinate(&self, i: usize, sign: i8) -> Affine {
        (0..=self.variables).map(|k| RBig::from(if k == i + 1 { sign } else { 0 })).collect()
    }

    /// Adds a slack for each finite one of a value's two ends. `None` if such an end is no fraction.
    fn add_slacks(&mut self, value: &Affine, ends: [Constant; 2], row: Option<usize>) -> Option<()> {
        for (end, sign) in ends.iter().zip([-1.0, 1.0]).filter(|(end, _)| end.value.is_finite()) {
            let mut excess = value.clone();
            excess[0] -= end.rational()?;
            self.slacks.push(if sign > 0.0 { excess.into_iter().map(|entry| -entry).collect() } else { excess });
            self.sources.push(row.map(|row| (row, sign)));
        }
        Some(())
    }

    pub fn has_nearly_parallel_rows(&self) -> bool {
        self.rows.iter().enumerate().any(|(j, a)| self.rows[..j].iter().any(|b| are_nearly_parallel(a, b)))
    }

    /// Whether an exact solution costs no more than the first steps of a search.
    pub fn is_tiny(&self) -> bool {
        self.variables * self.rows.len() <= TINY
    }

    /// Whether a point is much further out than any one row or bound would put it, as where rows are nearly dependent.
    pub fn is_far(&self, x: &[f64]) -> bool {
        let size = |numbers: &[RBig]| numbers.iter().map(|number| number.to_f64().value().abs()).fold(0.0, f64::max);
        let reach = self.slacks.iter().map(|slack| size(&slack[..1]) / size(&slack[1..])).fold(0.0, f64::max);
        x.iter().any(|x| x.abs() * NEARLY_PARALLEL > reach)
    }

    /// The minimum of the model that the polyhedron was made from, if that is a linear program.
    pub fn optimum(&self, model: &Model, budget: &Budget) -> Option<Vertex> {
        if model.variables.iter().any(|variable| variable.integer || variable.lower.strict || variable.upper.strict) {
            return None;
        }
        let cost = linear_terms(&model.formula, model.formula.outputs[0])?;
        self.lowest(&affine(&model.formula, &cost, self.variables)?, budget)
    }

    /// The model that the polyhedron was made from, with the bounds that its rows imply, and the best of the vertices
    /// that show them.
    pub fn bounded(&self, model: &Model, budget: &Budget) -> (Model, Option<Vec<f64>>) {
        let mut bounded = model.clone();
        let mut corners = Vec::new();
        for (i, variable) in bounded.variables.iter_mut().enumerate() {
            let is_whole = variable.integer;
            for (bound, sign) in [(&mut variable.lower, 1), (&mut variable.upper, -1)] {
                let Some(Vertex { x, bounds, .. }) = self.lowest(&self.coordinate(i, sign), budget) else { continue };
                let least = if is_whole { bounds.lower().floor() } else { bounds.lower() };
                if least > (f64::from(sign) * bound.at.value).next_up() {
                    *bound = Bound::closed(f64::from(sign) * least + 0.0);
                }
                corners.push(x);
            }
        }
        let value = |x: &Vec<f64>| model.formula.value::<f64>(x);
        (bounded, corners.into_iter().filter(|x| !value(x).is_nan()).min_by(|a, b| value(a).total_cmp(&value(b))))
    }

    /// The vertex at which a cost is least. `None` if there is no minimum, or the work runs out.
    fn lowest(&self, cost: &Affine, budget: &Budget) -> Option<Vertex> {
        let n = self.variables;
        let mut dictionary = Dictionary {
            variables: n,
            lines: self.slacks.iter().chain([cost]).cloned().collect(),
            basic: (n..n + self.slacks.len()).collect(),
            nonbasic: (0..n).collect(),
        };
        budget.account(Activity::Contractor("exact simplex"), |tally| {
            dictionary.optimise(budget)?;
            tally.gains = 1;
            self.vertex(dictionary)
        })
    }

    /// Reads the vertex off an optimal dictionary. `None` if it is beyond the range of doubles.
    fn vertex(&self, Dictionary { variables: n, lines, basic, nonbasic }: Dictionary) -> Option<Vertex> {
        let cost = &lines[basic.len()];

        let mut x = vec![0.0; n];
        let mut multipliers = vec![0.0; self.rows.len()];
        for (&id, line) in basic.iter().zip(&lines).filter(|&(&id, _)| id < n) {
            x[id] = line[0].to_f64().value();
        }
        for (&id, price) in nonbasic.iter().zip(&cost[1..]) {
            if let Some((row, sign)) = id.checked_sub(n).and_then(|slack| self.sources[slack]) {
                multipliers[row] += sign * price.to_f64().value();
            }
        }
        // An equality has a slack for each side, and both are always zero.
        let row_of = |id: usize| Some(self.sources[id.checked_sub(n)?]?.0);
        let is_twin = |id: usize| row_of(id).is_some() && nonbasic.iter().any(|&other| row_of(other) == row_of(id));
        let is_degenerate = basic.iter().zip(&lines).any(|(&id, line)| id >= n && line[0].is_zero() && !is_twin(id));
        let value = Real::of_fraction(cost[0].clone(), PRECISIONS[0]).interval();
        let level_edges = cost[1..].iter().filter(|price| price.is_zero()).count();
        let bounds = Bounds::new(value.lo, value.hi, value.width());
        let is_in_range = value.is_bounded() && x.iter().all(|x| x.is_finite());
        is_in_range.then_some(Vertex { x, multipliers, is_degenerate, level_edges, bounds, attained: Attained(()) })
    }
}

/// The basic unknowns, and last the cost, in terms of the nonbasic ones. The variables are numbered before the slacks.
struct Dictionary {
    variables: usize,
    lines: Vec<Affine>,
    basic: Vec<usize>,
    nonbasic: Vec<usize>,
}

impl Dictionary {
    /// Exchanges the basic unknown of a row for the nonbasic one of a column.
    fn pivot(&mut self, row: usize, column: usize) {
        let pivot = std::mem::replace(&mut self.lines[row][1 + column], RBig::NEG_ONE);
        let solved: Affine = self.lines[row].iter().map(|entry| -(entry / &pivot)).collect();
        for line in &mut self.lines {
            let weight = std::mem::replace(&mut line[1 + column], RBig::ZERO);
            if !weight.is_zero() {
                line.iter_mut().zip(&solved).for_each(|(entry, other)| *entry += &weight * other);
            }
        }
        self.lines[row] = solved;
        std::mem::swap(&mut self.basic[row], &mut self.nonbasic[column]);
    }

    /// The place in `ids` of the slack with the least number among those that pass a test.
    fn least(&self, ids: &[usize], passes: impl Fn(usize) -> bool) -> Option<usize> {
        (0..ids.len()).filter(|&k| ids[k] >= self.variables && passes(k)).min_by_key(|&k| ids[k])
    }

    /// Pivots by the least-index rule until no slack and no price is negative. `None` if the program is infeasible or
    /// unbounded, or the pivots or the time run out.
    fn optimise(&mut self, budget: &Budget) -> Option<()> {
        let cost = self.basic.len();
        // The variables have no sign to keep, so they become basic for good. One that no slack reads must cost nothing.
        for column in 0..self.variables {
            match self.least(&self.basic, |row| !self.lines[row][1 + column].is_zero()) {
                Some(row) => self.pivot(row, column),
                None if self.lines[cost][1 + column].is_zero() => {}
                None => return None,
            }
        }
        for _ in (0..MOST_PIVOTS).take_while(|_| !budget.is_over()) {
            let broken = self.least(&self.basic, |row| self.lines[row][0] < RBig::ZERO);
            let gaining = self.least(&self.nonbasic, |column| self.lines[cost][1 + column] < RBig::ZERO);
            let (row, column) = match (broken, gaining) {
                (Some(row), _) if gaining.is_none_or(|column| self.basic[row] < self.nonbasic[column]) => {
                    (row, self.least(&self.nonbasic, |column| self.lines[row][1 + column] > RBig::ZERO)?)
                }
                (_, Some(column)) => (self.least(&self.basic, |row| self.lines[row][1 + column] < RBig::ZERO)?, column),
                (_, None) => return Some(()),
            };
            self.pivot(row, column);
        }
        None
    }
}
