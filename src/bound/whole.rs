//! The proof for a whole formula: its independent groups, under any monotone outer function.

use super::evidence::{Bounds, Unique};
use super::incumbent::Incumbent;
use super::part::Prover;
use crate::budget::{Budget, lock};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::Trait;
use crate::ir::parts::sum_of;
use crate::ir::structure::Terms;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::model::Piece;
use crate::nlp::Nlp;
use std::sync::{Arc, Mutex};

/// The formula as `outer(inner)`, where `outer` never falls, and `inner` has lost its additive constant.
fn peel(tape: &Tape) -> (Tape, Tape) {
    let (mut node, mut is_flipped): (Id, bool) = (tape.outputs[0], false);
    let mut layers: Vec<(Constant, Constant, Option<crate::ir::func::Func>)> = Vec::new();
    while let Terms { offset, terms } = Terms::of(tape, node, |_, _| false)
        && let [(weight, term)] = terms[..]
        && let Node::Call(f, argument, _) = tape[term]
        && f.has(Trait::Increasing)
        && weight.is_ordinary()
        && layers.len() < 20
    {
        layers.push((offset, weight, Some(f)));
        (node, is_flipped) = (argument, is_flipped != (weight.value < 0.0));
    }
    let sign = Constant::exact(if is_flipped { -1.0 } else { 1.0 });
    let inner = sum_of(tape, vec![(sign, node)]);
    layers.push((sign * crate::ir::parts::independent(&inner, inner.outputs[0]).1, sign, None));
    let mut outer = Graph::default();
    let mut value = outer.input(0);
    for (offset, weight, function) in layers.into_iter().rev() {
        let called = function.map_or(value, |function| outer.call(function, value));
        let (scaled, offset) = (outer.scale(weight, called), outer.literal(offset));
        value = outer.add(scaled, offset);
    }
    (outer.extract(&[value]), inner)
}

struct Group {
    variables: Vec<usize>,
    /// Absent where the group is the whole formula.
    nlp: Option<Nlp>,
    prover: Mutex<Prover>,
}

pub struct Proof {
    whole: Arc<Nlp>,
    /// From the sum of the groups to the formula.
    outer: Option<Tape>,
    groups: Vec<Group>,
    pub best: Incumbent,
    natural: f64,
}

impl Proof {
    pub fn new(whole: &Arc<Nlp>) -> Result<Self, Error> {
        let (outer, inner) = peel(whole.tape());
        let parts = if whole.rows.is_empty() { whole.with_only(inner).split() } else { None };
        let group = |part: Piece| {
            let nlp = Nlp::new(part.model)?;
            Ok(Group { variables: part.places, prover: Prover::new(&nlp).into(), nlp: Some(nlp) })
        };
        let (outer, groups) = if let Some(parts) = parts {
            (Some(outer), parts.into_iter().map(group).collect::<Result<_, Error>>()?)
        } else {
            (None, vec![Group { variables: (0..whole.len()).collect(), nlp: None, prover: Prover::new(whole).into() }])
        };
        Ok(Self {
            whole: whole.clone(),
            outer,
            groups,
            best: Incumbent::NONE,
            natural: whole.tape().value(&whole.outer()).lo,
        })
    }

    fn each<T: Send>(&self, budget: &Budget, work: impl Fn(&Group, &Nlp, &mut Prover, &Budget) -> T + Sync) -> Vec<T> {
        let own = budget.for_one_of(self.groups.len());
        budget.map(self.groups.len(), |k| {
            let group = &self.groups[k];
            work(group, group.nlp.as_ref().unwrap_or(&self.whole), &mut lock(&group.prover), &own)
        })
    }

    pub fn offer(&mut self, x: &[f64], budget: &Budget) {
        self.best.offer(&self.whole, x);
        self.each(budget, |group, nlp, prover, _| {
            prover.best.offer(nlp, &group.variables.iter().map(|&i| x[i]).collect::<Vec<_>>())
        });
        self.gather();
    }

    fn gather(&mut self) {
        let mut x = vec![f64::NAN; self.whole.len()];
        for group in &self.groups {
            group.variables.iter().zip(&lock(&group.prover).best.x).for_each(|(&i, &own)| x[i] = own);
        }
        self.best.offer(&self.whole, &x);
    }

    fn sum(&self, of: fn(&Prover) -> f64) -> Interval {
        self.groups.iter().map(|group| Interval::new(of(&lock(&group.prover)), f64::INFINITY)).sum()
    }

    pub fn lower(&self) -> f64 {
        let sum = self.sum(|prover| prover.lower);
        self.outer.as_ref().map_or(sum, |outer| outer.value(&[sum])).lo.max(self.natural)
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::new(self.lower(), self.best.upper, self.best.rounding)
    }

    /// The point behind the upper bound.
    pub fn best_point(&self) -> Option<&[f64]> {
        self.best.upper.is_finite().then_some(&self.best.x)
    }

    /// Spends the budget's work on closing the gap to `gap`. Returns whether more could help.
    pub fn advance(&mut self, gap: f64, budget: &Budget) -> bool {
        let effort = budget.interval_work();
        let upper = self.sum(|prover| prover.best.upper).lo;
        // The gap that the groups may leave is the widest that the outer function does not stretch past `gap`.
        let keeps = |outer: &Tape, inner: f64| {
            outer.value::<f64>(&[upper]) - outer.value(&[Interval::new(upper - inner, upper)]).lo <= 0.9 * gap
        };
        let inner = self.outer.as_ref().map_or(gap, |outer| {
            (0..400).map(|k| gap * 2f64.powi(200 - k)).find(|&inner| keeps(outer, inner)).unwrap_or(0.0)
        });
        let share = inner.min(1e-3 * upper.abs().max(gap * 1e3)) / self.groups.len() as f64;
        let open = self.groups.iter().filter(|group| !lock(&group.prover).is_closed(share)).count().max(1) as u64;
        let hopeful = self.each(budget, |_, nlp, prover, own| {
            prover.advance(nlp, share, effort / open, own);
            !prover.is_closed(share) && !prover.is_stuck()
        });
        self.gather();
        budget.note_gap(self.best.upper - self.lower());
        hopeful.contains(&true)
    }

    /// Tries to show that one point alone attains the minimum, with a few times the effort that the proof took.
    pub fn prove_unique(&mut self, budget: &Budget) -> Option<Unique> {
        let is_strict =
            self.outer.as_ref().is_none_or(|outer| !outer.calls(|f| f.has(Trait::Piecewise) || f.has(Trait::Partial)));
        let attempt = |_: &Group, nlp: &Nlp, prover: &mut Prover, own: &Budget| {
            prover.prove_unique(nlp, (2 * prover.work).min(20_000_000) + 100_000, own)
        };
        (is_strict && !self.each(budget, attempt).contains(&false)).then_some(Unique(()))
    }
}
