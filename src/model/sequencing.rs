//! A model with permutations, as their search and their proof see it.
//!
//! The elements of all permutations are its *slots*. An *order* gives each slot a value, counted from its permutation's least.

use super::monotone::eliminated;
use super::nonlinear_program::Model;
use super::variable::Variable;
use crate::interval::Interval;
use crate::ir::{Graph, Node, Tape};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone)]
pub struct Permutation {
    pub slots: Range<usize>,
    pub least: f64,
}

/// The slots that a node reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Support {
    Nothing,
    One(usize),
    /// In ascending order.
    Two(usize, usize),
    /// More than two, or another variable.
    More,
}

impl Support {
    fn with_slot(self, slot: usize) -> Self {
        match self {
            Self::Nothing => Self::One(slot),
            Self::One(a) if a != slot => Self::Two(a.min(slot), a.max(slot)),
            Self::Two(a, b) if a != slot && b != slot => Self::More,
            same => same,
        }
    }

    fn joined(self, other: Self) -> Self {
        match other {
            Self::Nothing => self,
            Self::One(a) => self.with_slot(a),
            Self::Two(a, b) => self.with_slot(a).with_slot(b),
            Self::More => other,
        }
    }
}

pub struct Sequencing {
    pub permutations: Vec<Permutation>,
    /// The permutation that each slot is in.
    pub owners: Vec<usize>,
    /// The model's variable for each input of the tape: the slots, and then those that the order does not decide.
    pub places: Vec<usize>,
    pub others: Vec<Variable>,
    /// The objective and then the rows, with the same minimum as the model's.
    pub tape: Tape,
    pub allowed: Vec<Interval>,
}

impl Sequencing {
    pub fn new(model: &Model) -> Self {
        let mut groups = BTreeMap::<(usize, i64), Vec<usize>>::new();
        for (i, group) in
            model.variables.iter().enumerate().filter_map(|(i, variable)| Some((i, variable.permutation?)))
        {
            groups.entry(group).or_default().push(i);
        }
        let (tape, mut allowed) = eliminated(model);
        let (mut g, mut outputs) = Graph::of(&tape);
        let (mut permutations, mut owners, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for ((_, least), members) in groups {
            let ranges = members.iter().map(|&i| model.variables[i].range());
            let hull = Interval::new(least as f64, least as f64 + (members.len() - 1) as f64);
            for (&i, range) in members.iter().zip(ranges).filter(|(_, range)| range.lo > hull.lo || range.hi < hull.hi)
            {
                outputs.push(g.input(i));
                allowed.push(range);
            }
            owners.resize(places.len() + members.len(), permutations.len());
            permutations.push(Permutation { slots: places.len()..owners.len(), least: hull.lo });
            places.extend(members);
        }
        let mut tape = g.extract(&outputs);
        places.extend(tape.inputs_read().into_iter().filter(|&i| model.variables[i].permutation.is_none()));
        let mut inputs = vec![0; model.variables.len()];
        places.iter().enumerate().for_each(|(input, &i)| inputs[i] = input);
        tape.renumber_inputs(places.len(), |i| inputs[i]);
        let others = places[owners.len()..].iter().map(|&i| model.variables[i].clone()).collect();
        Self { permutations, owners, places, others, tape, allowed }
    }

    pub fn slots(&self) -> usize {
        self.owners.len()
    }

    /// The length of the longest permutation.
    pub fn width(&self) -> usize {
        self.permutations.iter().map(|permutation| permutation.slots.len()).max().unwrap_or(0)
    }

    pub fn permutation_of(&self, slot: usize) -> &Permutation {
        &self.permutations[self.owners[slot]]
    }

    /// The number that a slot's value stands for.
    #[inline]
    pub fn number(&self, slot: usize, value: u32) -> f64 {
        self.permutation_of(slot).least + f64::from(value)
    }

    /// The support of each node of a tape that has the inputs of this one.
    pub fn supports(&self, tape: &Tape) -> Vec<Support> {
        tape.scan(|_, node, supports: &[Support]| match node {
            Node::Input(i) if (i as usize) < self.slots() => Support::One(i as usize),
            Node::Input(_) => Support::More,
            _ => node.operands().iter().fold(Support::Nothing, |all, operand| all.joined(supports[operand.index()])),
        })
    }

    /// The order in a point of the model, if it has one.
    pub fn order_at(&self, x: &[f64]) -> Option<Vec<u32>> {
        let values = (0..self.slots()).map(|slot| x[self.places[slot]] - self.permutation_of(slot).least);
        let order: Vec<u32> = values.map(|value| (value >= 0.0).then_some(value as u32)).collect::<Option<_>>()?;
        let has_each = |permutation: &Permutation| {
            let mut values = order[permutation.slots.clone()].to_vec();
            values.sort_unstable();
            values.into_iter().eq(0..permutation.slots.len() as u32)
        };
        self.permutations.iter().all(has_each).then_some(order)
    }

    /// A point of a model of so many variables, with NaN for all but the permutations.
    pub fn point(&self, order: &[u32], variables: usize) -> Vec<f64> {
        let mut x = vec![f64::NAN; variables];
        order.iter().enumerate().for_each(|(slot, &value)| x[self.places[slot]] = self.number(slot, value));
        x
    }
}

impl Model {
    pub fn has_permutations(&self) -> bool {
        self.variables.iter().any(|variable| variable.permutation.is_some())
    }

    /// The model with the permutations of `x` written into its formulas. It keeps all its variables.
    pub fn with_order_of(&self, x: &[f64]) -> Self {
        let is_permuted = |i: usize| self.variables[i].permutation.is_some();
        self.substituted(self.variables.clone(), |g, i| if is_permuted(i) { g.number(x[i]) } else { g.input(i) })
    }

    /// The problem that the permutations of `x` leave, and the places of its variables.
    pub fn given_order(&self, x: &[f64]) -> (Self, Vec<usize>) {
        let places: Vec<usize> = (0..x.len()).filter(|&i| self.variables[i].permutation.is_none()).collect();
        let fixed = self.with_order_of(x);
        let [formula, row_values] = [&fixed.formula, &fixed.row_values].map(|tape| {
            let mut tape = Tape::clone(tape);
            tape.renumber_inputs(places.len(), |i| places.partition_point(|&place| place < i));
            tape.into()
        });
        let variables = places.iter().map(|&i| self.variables[i].clone()).collect();
        (Self { variables, formula, row_values, ..fixed }, places)
    }
}
