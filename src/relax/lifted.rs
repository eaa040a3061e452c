//! A problem in which each nonlinear term is a column of its own (McCormick 1976; Smith and Pantelides 1999).

use super::curve::{Curve, middle};
use super::form::{Form, LinearRow, Side, is_whole};
use super::shape::Shape;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::linalg::gather;
use smallvec::{SmallVec, smallvec};

/// An objective with more terms is revised only when its own side changes. It seldom narrows any of them, and reduced
/// costs do that better.
const LONG_OBJECTIVE: usize = 60;

/// Up to so many rows that follow from the others cost a linear program little, and help to narrow its box.
const MANY_DERIVED_ROWS: usize = 150;

/// A column, in terms of those before it.
#[derive(Clone)]
pub enum Definition {
    Variable,
    Sum(Form),
    Product(usize, usize),
    Curve(Curve, usize),
    /// A function of these variables of which only the range is known.
    Opaque(Box<Tape>, Vec<usize>),
}

#[derive(Clone)]
pub struct Column {
    pub definition: Definition,
    /// What bounds it better from one side.
    pub shape: Option<Box<Shape>>,
    pub is_whole: bool,
    /// Holds its value at every feasible point.
    pub range: Interval,
}

/// The sides from which a column must be bounded, by [`Side`].
#[derive(Clone, Copy, Default)]
pub struct Needs([bool; 2]);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A solution that is on the right side of each term in this sense gives a feasible point that is as good.
    Feasibility,
    /// Whatever could raise the bound.
    Cuts,
}

impl Needs {
    pub fn sides(self) -> impl Iterator<Item = Side> {
        Side::BOTH.into_iter().filter(move |&side| self.0[side as usize])
    }

    /// Adds what a column needs because another, which must be bounded from `side`, depends on it at a slope in this
    /// range.
    fn add(&mut self, side: Side, slope: Interval) {
        self.0[side as usize] |= !(slope.hi <= 0.0) || slope.is_empty();
        self.0[side.opposite() as usize] |= !(slope.lo >= 0.0) || slope.is_empty();
    }
}

/// A lifted form of a problem. Every feasible point at which the problem is defined extends to a point of it, with the
/// same value.
#[derive(Clone)]
pub struct Lifted {
    /// The variables come first.
    pub columns: Vec<Column>,
    pub variables: usize,
    /// The column of the objective, which is a sum.
    pub objective: usize,
    /// The model's own rows, in their order, and then some that follow from them and from the definitions.
    pub rows: Vec<LinearRow>,
    model_rows: usize,
    /// For each column, the rows that read it, and then the definitions that do, numbered on from the rows.
    pub(super) readers: Vec<Vec<usize>>,
}

impl Definition {
    pub fn arguments(&self) -> SmallVec<[usize; 2]> {
        match self {
            Self::Variable => smallvec![],
            Self::Sum(form) => form.entries.iter().map(|entry| entry.0).collect(),
            Self::Product(a, b) => smallvec![*a, *b],
            Self::Curve(_, a) => smallvec![*a],
            Self::Opaque(_, variables) => variables.iter().copied().collect(),
        }
    }

    pub fn is_linear(&self) -> bool {
        matches!(self, Self::Variable | Self::Sum(_))
    }

    pub fn over(&self, side: impl Fn(usize) -> Interval) -> Interval {
        match self {
            Self::Variable => Interval::ALL,
            Self::Sum(form) => form.over(side),
            Self::Product(a, b) => side(*a) * side(*b),
            Self::Curve(curve, a) => curve.over(side(*a)),
            Self::Opaque(tape, variables) => tape.value(&variables.iter().map(|&i| side(i)).collect::<Vec<_>>()),
        }
    }

    /// The value at a point of the earlier columns, or NaN for a variable.
    pub fn at(&self, point: &[f64]) -> f64 {
        match self {
            Self::Variable => f64::NAN,
            Self::Sum(form) => form.at(point),
            Self::Product(a, b) => point[*a] * point[*b],
            Self::Curve(curve, a) => curve.at(point[*a]),
            Self::Opaque(tape, variables) => tape.value(&gather(point, variables)),
        }
    }
}

impl Lifted {
    /// Adds a row for each sum's definition.
    pub(super) fn new(columns: Vec<Column>, objective: usize, mut rows: Vec<LinearRow>, model_rows: usize) -> Self {
        for (j, column) in columns.iter().enumerate() {
            if let Definition::Sum(form) = &column.definition {
                let entries = form.entries.iter().copied().chain([(j, -Interval::ONE)]).collect();
                rows.push(LinearRow { entries, allowed: -form.offset });
            }
        }
        let variables = columns.iter().take_while(|column| matches!(column.definition, Definition::Variable)).count();
        let mut lifted = Self { columns, variables, objective, rows, model_rows, readers: Vec::new() };
        lifted.list_readers();
        lifted
    }

    /// Must follow any change of the rows.
    pub(super) fn list_readers(&mut self) {
        let mut readers = vec![Vec::new(); self.columns.len()];
        let is_linear = self.is_linear();
        for (i, row) in self.rows.iter().enumerate() {
            if is_linear && row.entries.len() > LONG_OBJECTIVE && self.defines_objective(row) {
                readers[self.objective].push(i);
            } else {
                row.entries.iter().for_each(|entry| readers[entry.0].push(i));
            }
        }
        for (j, column) in self.columns.iter().enumerate().filter(|(_, column)| !column.definition.is_linear()) {
            column.definition.arguments().into_iter().chain([j]).for_each(|k| readers[k].push(self.rows.len() + j));
        }
        self.readers = readers;
    }

    pub(super) fn defines_objective(&self, row: &LinearRow) -> bool {
        row.entries.last().is_some_and(|entry| entry.0 == self.objective)
    }

    /// The rows that read a column, each after its number.
    pub fn rows_of(&self, column: usize) -> impl Iterator<Item = (usize, &LinearRow)> {
        let rows = self.readers[column].iter().filter_map(|&i| Some((i, self.rows.get(i)?)));
        rows.filter(|(_, row)| !self.defines_objective(row))
    }

    /// The columns that share a short row or a definition with this one.
    pub fn neighbours(&self, column: usize, longest: usize) -> impl Iterator<Item = usize> {
        let rows = self.rows_of(column).filter(move |(_, row)| row.entries.len() <= longest);
        let terms = self.readers[column].iter().filter_map(|k| k.checked_sub(self.rows.len()));
        let in_terms = terms.flat_map(|j| self.columns[j].definition.arguments().into_iter().chain([j]));
        rows.flat_map(|(_, row)| row.entries.iter().map(|entry| entry.0)).chain(in_terms)
    }

    pub fn is_linear(&self) -> bool {
        self.columns.iter().all(|column| column.definition.is_linear())
    }

    /// Whether a column is 0 or 1 on a box, and may be either.
    pub fn is_binary(&self, column: usize, sides: &[Interval]) -> bool {
        self.columns[column].is_whole && sides[column].lo == 0.0 && sides[column].hi == 1.0
    }

    /// Whether a row's value is always a whole number.
    pub(super) fn is_whole(&self, row: &LinearRow) -> bool {
        row.entries.iter().all(|&(j, coefficient)| self.columns[j].is_whole && is_whole(coefficient))
    }

    pub fn cost(&self) -> &Form {
        let Definition::Sum(cost) = &self.columns[self.objective].definition else { unreachable!("it is a sum") };
        cost
    }

    pub fn ranges(&self) -> Vec<Interval> {
        self.columns.iter().map(|column| column.range).collect()
    }

    /// The number of entries and columns, as a measure of the work of one pass.
    pub fn size(&self) -> u64 {
        (self.columns.len() + self.rows.iter().map(|row| row.entries.len()).sum::<usize>()) as u64
    }

    /// Each column's value at `x`, moved into the box. Where there is none, some other point of its side.
    pub fn point(&self, x: &[f64], sides: &[Interval]) -> Vec<f64> {
        let mut point = Vec::with_capacity(sides.len());
        for (j, (column, side)) in self.columns.iter().zip(sides).enumerate() {
            let value = if j < self.variables { x[j] } else { column.definition.at(&point) };
            point.push(if value.is_finite() { value } else { middle(*side) }.max(side.lo).min(side.hi));
        }
        point
    }

    /// Whether every term that matters is convex or concave, and no variable is whole.
    pub fn may_be_convex(&self) -> bool {
        let has_tangents = |(column, needs): (&Column, Needs)| match &column.definition {
            Definition::Variable => !column.is_whole,
            _ if column.shape.is_some() || needs.sides().next().is_none() => true,
            Definition::Sum(_) => true,
            Definition::Product(a, b) => [a, b].iter().any(|&&factor| self.columns[factor].range.is_point()),
            Definition::Curve(curve, a) => curve.tangent_side(self.columns[*a].range).is_some(),
            Definition::Opaque(..) => false,
        };
        self.columns.iter().zip(self.needs(Purpose::Feasibility)).all(has_tangents)
    }

    /// Takes out the inequalities that follow from the others, if they are many. [`Self::needs`] must come first.
    pub(super) fn take_lazy_rows(&mut self) -> Vec<LinearRow> {
        let derived = self.model_rows..self.stated_rows();
        if derived.len() <= MANY_DERIVED_ROWS {
            return Vec::new();
        }
        let lazy = self.rows.extract_if(derived, |row| !row.allowed.is_bounded()).collect();
        self.list_readers();
        lazy
    }

    /// The rows before those that define the sums.
    fn stated_rows(&self) -> usize {
        self.rows.len() - self.columns.iter().filter(|column| matches!(column.definition, Definition::Sum(_))).count()
    }

    /// For each column, the sides from which it must be bounded, passed down from the objective and the rows.
    pub fn needs(&self, purpose: Purpose) -> Vec<Needs> {
        let rows = if purpose == Purpose::Feasibility { self.model_rows } else { self.stated_rows() };
        let mut needs = vec![Needs::default(); self.columns.len()];
        needs[self.objective].add(Side::Below, Interval::ONE);
        for row in &self.rows[..rows] {
            for side in Side::needed_for(row.allowed) {
                row.entries.iter().for_each(|&(j, coefficient)| needs[j].add(side, coefficient));
            }
        }
        let range = |j: usize| self.columns[j].range;
        for (j, column) in self.columns.iter().enumerate().rev() {
            for side in needs[j].sides() {
                let mut pass = |k: usize, slope: Interval| needs[k].add(side, slope);
                if let Some(shape) = column.shape.as_ref().filter(|shape| shape.side == side) {
                    shape.arguments.iter().for_each(|&k| pass(k, Interval::ALL));
                    if purpose == Purpose::Feasibility || shape.is_perspective() {
                        continue;
                    }
                }
                match &column.definition {
                    Definition::Sum(form) => form.entries.iter().for_each(|&(k, coefficient)| pass(k, coefficient)),
                    &Definition::Product(a, b) => [(a, b), (b, a)].into_iter().for_each(|(k, by)| pass(k, range(by))),
                    Definition::Curve(curve, a) if curve.tangent_side(range(*a)).is_some() => {
                        pass(*a, curve.slope(range(*a)))
                    }
                    other => other.arguments().into_iter().for_each(|k| pass(k, Interval::ALL)),
                }
            }
        }
        needs
    }
}
