//! Finds the like terms of a model, such as its peaks: each an amplitude times one shape with parameters of its own.

use super::data::{Data, Segment};
use super::separation::Separation;
use crate::ir::{Node, Tape, ad};
use crate::sorting::SortByValue;
use rustc_hash::FxHashMap;

/// A model of more nodes is not examined.
const LONGEST: usize = 20_000;
/// A peak's centre says so many times more of which peak it is than its other parameters do.
const WEIGHT_OF_CENTRE: f64 = 10.0;

#[derive(Clone)]
pub struct LikeTerms {
    /// For each term, its amplitude and then its other parameters. A parameter's index in its term is its *place*.
    pub terms: Vec<Vec<usize>>,
    /// What the first term's amplitude multiplies. It reads the inputs of the segment's formula.
    pub shape: Tape,
    pub centre: Option<Centre>,
}

/// The parameter of each term that is subtracted from a column, as a peak's centre is.
#[derive(Clone, Copy)]
pub struct Centre {
    pub place: usize,
    pub column: usize,
}

/// The terms of one shape.
struct Family {
    /// The shape's nodes, with its slots left blank.
    pattern: Vec<String>,
    shape: Tape,
    /// For each term, the slot of its amplitude and then those that its shape reads.
    slots: Vec<Vec<usize>>,
}

/// Sorts the linear parameters by the shapes that they multiply.
fn families(segment: &Segment, separation: &Separation) -> Vec<Family> {
    let formula = &segment.formula;
    let gradient = ad::gradient(&formula.right, formula.slots);
    let mut families: Vec<Family> = Vec::new();
    for amplitude in (0..formula.slots).filter(|&slot| separation.linear().any(|i| i == segment.parameters[slot])) {
        let shape = Tape { inputs: formula.inputs.len(), ..gradient.extract(&[gradient.outputs[1 + amplitude]]) };
        let mut slots = vec![amplitude];
        let mut pattern = Vec::new();
        for &node in &shape.nodes {
            pattern.push(match node {
                Node::Input(slot) if (slot as usize) < formula.slots => {
                    slots.push(slot as usize);
                    String::new()
                }
                Node::Const(c) => shape.constants[c as usize].value.to_string(),
                _ => format!("{node:?}"),
            });
        }
        match families.iter_mut().find(|family| family.pattern == pattern) {
            Some(family) => family.slots.push(slots),
            None => families.push(Family { pattern, shape, slots: vec![slots] }),
        }
    }
    families
}

impl Family {
    /// `None` unless there are several terms, each with private parameters, and all their other parameters are common.
    fn into_terms(self, segment: &Segment, is_private: impl Fn(usize) -> bool) -> Option<LikeTerms> {
        let first = &self.slots[0];
        let is_private_at = |k: usize| k == 0 || self.slots.iter().all(|term| is_private(term[k]));
        let (private, others): (Vec<usize>, Vec<usize>) = (0..first.len()).partition(|&k| is_private_at(k));
        let are_others_common = others.iter().all(|&k| self.slots.iter().all(|term| term[k] == first[k]));
        if self.slots.len() < 2 || private.len() < 2 || !are_others_common {
            return None;
        }
        let centre = self.shape.nodes.iter().find_map(|&node| {
            let Node::Sub(a, b) = node else { return None };
            let (Node::Input(a), Node::Input(b)) = (self.shape[a], self.shape[b]) else { return None };
            // Slots come before columns among the inputs.
            let place = private.iter().position(|&k| first[k] == a.min(b) as usize)?;
            Some(Centre { place, column: (a.max(b) as usize).checked_sub(segment.formula.slots)? })
        });
        let parameters_of = |term: &Vec<usize>| private.iter().map(|&k| segment.parameters[term[k]]).collect();
        Some(LikeTerms { terms: self.slots.iter().map(parameters_of).collect(), shape: self.shape, centre })
    }
}

impl LikeTerms {
    /// The largest set of them, if the data are one segment.
    pub fn of(data: &Data, separation: &Separation) -> Option<Self> {
        let [segment] = data.measured().collect::<Vec<_>>()[..] else { return None };
        let has_enough = separation.linear().count() >= 2 && separation.nonlinear.len() >= 2;
        if !has_enough || segment.formula.states > 0 || segment.formula.right.nodes.len() > LONGEST {
            return None;
        }
        let families = families(segment, separation);
        let mut readers = FxHashMap::<usize, usize>::default();
        for &slot in families.iter().flat_map(|family| &family.slots).flat_map(|term| &term[1..]) {
            *readers.entry(slot).or_default() += 1;
        }
        let is_private = |slot: usize| readers[&slot] == 1 && separation.nonlinear.contains(&segment.parameters[slot]);
        let sets = families.into_iter().filter_map(|family| family.into_terms(segment, is_private));
        sets.max_by_key(|like| like.terms.len())
    }

    /// The place by which terms are told apart.
    fn key(&self) -> usize {
        self.centre.map_or(1, |centre| centre.place)
    }

    /// How far a fitted term is from the start that was given under some label. `None` if none was.
    fn distance(&self, parameters: &[f64], term: usize, start: &[f64], label: usize) -> Option<f64> {
        let mut distance = None;
        for (place, &parameter) in self.terms[label].iter().enumerate().filter(|&(_, &i)| !start[i].is_nan()) {
            let values = || self.terms.iter().map(|term| parameters[term[place]]);
            let spread = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
            let weight = if place == self.key() { WEIGHT_OF_CENTRE } else { 1.0 };
            let apart = (parameters[self.terms[term][place]] - start[parameter]).abs();
            *distance.get_or_insert(0.0) += weight * apart / spread.max(f64::MIN_POSITIVE);
        }
        distance
    }

    /// The parameters of a fit with its terms in another order: each nearest to its `start`, which has NaN where none is given, and
    /// the rest by their centres.
    pub fn relabelled(&self, parameters: &[f64], start: &[f64]) -> Vec<f64> {
        let count = self.terms.len();
        let mut in_order: Vec<usize> = (0..count).collect();
        in_order.sort_ascending(|&k| parameters[self.terms[k][self.key()]]);
        let mut pairs = Vec::new();
        for label in 0..count {
            for &term in &in_order {
                pairs.push((self.distance(parameters, term, start, label).unwrap_or(f64::INFINITY), label, term));
            }
        }
        pairs.sort_ascending(|entry| entry.0);
        let mut relabelled = parameters.to_vec();
        let mut has_term = vec![false; count];
        let mut has_label = vec![false; count];
        for (_, label, term) in pairs {
            if !has_term[label] && !has_label[term] {
                has_term[label] = true;
                has_label[term] = true;
                for (&to, &from) in self.terms[label].iter().zip(&self.terms[term]) {
                    relabelled[to] = parameters[from];
                }
            }
        }
        relabelled
    }
}
