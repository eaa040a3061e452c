//! Finds the like terms of a model, such as its peaks: each an amplitude times one shape with parameters of its own.

use super::data::Data;
use super::separation::Separation;
use crate::ir::{Node, Tape, ad};
use rustc_hash::FxHashMap;

/// A longer model is not examined.
const LONGEST: usize = 20_000;
/// A peak's place says more of which peak it is than its other parameters do. Chosen by trial.
const WEIGHT_OF_PLACE: f64 = 10.0;

pub struct Like {
    /// For each term, its amplitude and then its other parameters, in one order.
    pub terms: Vec<Vec<usize>>,
    /// What the first term's amplitude multiplies. It reads the inputs of the segment's formula.
    pub shape: Tape,
    /// If one of a term's parameters is taken from a column, as a peak's centre is: its place, and that column.
    pub centre: Option<(usize, usize)>,
}

/// The tape's nodes with its slots numbered as they come, and those slots.
fn pattern(tape: &Tape, slots: usize) -> (String, Vec<usize>) {
    let mut text = String::new();
    let mut met = Vec::new();
    for &node in &tape.nodes {
        text += &match node {
            Node::Input(i) if (i as usize) < slots => {
                met.push(i as usize);
                "p".into()
            }
            Node::Const(c) => format!("{:e}", tape.constants[c as usize].value),
            _ => format!("{node:?}"),
        };
    }
    (text, met)
}

impl Like {
    /// The largest set of them, if the data are one segment.
    pub fn of(data: &Data, separation: &Separation) -> Option<Self> {
        let mut measured = data.measured();
        let (Some(segment), None) = (measured.next(), measured.next()) else { return None };
        let formula = &segment.formula;
        let linear = separation.linear().collect::<Vec<_>>();
        if linear.len() < 2
            || separation.nonlinear.len() < 2
            || formula.states > 0
            || formula.sides.nodes.len() > LONGEST
        {
            return None;
        }
        let gradient = ad::gradient(&formula.sides.extract(&formula.sides.outputs[2..]), formula.slots);
        let (mut alike, mut readers) =
            (Vec::<(String, Tape, Vec<Vec<usize>>)>::new(), FxHashMap::<usize, usize>::default());
        for slot in (0..formula.slots).filter(|&slot| linear.contains(&segment.parameters[slot])) {
            let shape = Tape { inputs: formula.inputs.len(), ..gradient.extract(&gradient.outputs[1 + slot..][..1]) };
            let (text, read) = pattern(&shape, formula.slots);
            read.iter().for_each(|&slot| *readers.entry(slot).or_default() += 1);
            let term = [vec![slot], read].concat();
            match alike.iter_mut().find(|(own, ..)| *own == text) {
                Some((.., terms)) => terms.push(term),
                None => alike.push((text, shape, vec![term])),
            }
        }
        let own = |(_, shape, terms): (String, Tape, Vec<Vec<usize>>)| {
            let is_own = |slot: usize| readers[&slot] == 1 && separation.nonlinear.contains(&segment.parameters[slot]);
            let places: Vec<usize> =
                (0..terms[0].len()).filter(|&k| k == 0 || terms.iter().all(|term| is_own(term[k]))).collect();
            let is_common = |k: usize| places.contains(&k) || terms.iter().all(|term| term[k] == terms[0][k]);
            let centre = shape.nodes.iter().find_map(|&node| {
                let Node::Sub(a, b) = node else { return None };
                let (Node::Input(a), Node::Input(b)) = (shape[a], shape[b]) else { return None };
                let place = places.iter().position(|&k| terms[0][k] == a.min(b) as usize)?;
                Some((place, (a.max(b) as usize).checked_sub(formula.slots)?))
            });
            let parameters = terms.iter().map(|term| places.iter().map(|&k| segment.parameters[term[k]]).collect());
            (terms.len() > 1 && places.len() > 1 && (0..terms[0].len()).all(is_common)).then(|| Self {
                terms: parameters.collect(),
                shape,
                centre,
            })
        };
        alike.into_iter().filter_map(own).max_by_key(|like| like.terms.len())
    }

    /// The same fit with its terms in another order: each nearest to its `start`, which has NaN where none is given, and
    /// the rest by their places.
    pub fn relabelled(&self, parameters: &[f64], start: &[f64]) -> Vec<f64> {
        let count = self.terms.len();
        let key = self.centre.map_or(1, |(place, _)| place);
        let value = |term: usize, place: usize| parameters[self.terms[term][place]];
        let distance = |label: usize, term: usize| {
            let each =
                (0..self.terms[0].len()).filter(|&place| !start[self.terms[label][place]].is_nan()).map(|place| {
                    let (low, high) = (0..count).fold((f64::MAX, f64::MIN), |(low, high), k| {
                        (low.min(value(k, place)), high.max(value(k, place)))
                    });
                    let weight = if place == key { WEIGHT_OF_PLACE } else { 1.0 };
                    weight * (value(term, place) - start[self.terms[label][place]]).abs()
                        / (high - low).max(f64::MIN_POSITIVE)
                });
            each.reduce(|a, b| a + b)
        };
        let all = (0..count).flat_map(|label| (0..count).map(move |term| (label, term)));
        let mut pairs: Vec<(f64, usize, usize)> =
            all.filter_map(|(label, term)| Some((distance(label, term)?, label, term))).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut in_order: Vec<usize> = (0..count).collect();
        in_order.sort_by(|&a, &b| value(a, key).total_cmp(&value(b, key)));
        let rest = (0..count).flat_map(|label| in_order.iter().map(move |&term| (label, term)));
        let mut relabelled = parameters.to_vec();
        let mut has_term = vec![false; count];
        let mut has_label = vec![false; count];
        for (label, term) in pairs.into_iter().map(|(_, label, term)| (label, term)).chain(rest) {
            if !has_term[label] && !has_label[term] {
                (has_term[label], has_label[term]) = (true, true);
                self.terms[label].iter().enumerate().for_each(|(place, &i)| relabelled[i] = value(term, place));
            }
        }
        relabelled
    }
}
