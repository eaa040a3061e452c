//! Sums over data with a kink in each row, such as absolute residuals or hinges, and two smooth functions near them.
//!
//! Each `max(a, b)` is `(a + b + |a - b|)/2`, so all kinks are positive multiples of some `|z|`.

use super::Model;
use crate::budget::checkpoint;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{ABS, MAX, MIN, SQRT, Trait};
use crate::ir::structure::WeightedSum;
use crate::ir::{Column, Constant, Datum, Graph, Id, Loop, Node, Tape};
use std::sync::Arc;

/// A loop's term as a smooth part and some kinks.
struct Term {
    repeated: Arc<Loop>,
    /// Outputs the smooth part, and then the `z` of each kink.
    parts: Tape,
    /// The positive multiple of each `|z|`.
    weights: Vec<Constant>,
    /// The loop's positive multiple in the objective, and its arguments as functions of the variables.
    weight: Constant,
    arguments: Tape,
}

/// A model without rows, whose objective is continuous on its closed bounds, and gains wherever a kink is made lower.
pub struct Kinked<'a> {
    pub model: &'a Model,
    /// All of the objective but the loops with kinks.
    rest: Tape,
    terms: Vec<Term>,
}

/// A model whose objective is nowhere above that of a [`Kinked`] one with the same bounds.
pub struct Minorant<'a> {
    pub model: Model,
    pub above: &'a Model,
}

fn has_kinks(tape: &Tape) -> bool {
    tape.calls(|f| f.has(Trait::Piecewise))
}

impl Term {
    /// `None` unless the kinks are terms of the loop's term, and point down.
    fn of(repeated: &Arc<Loop>, weight: Constant, arguments: Tape) -> Option<Self> {
        let (mut g, outputs) = Graph::of(&repeated.term);
        let WeightedSum { offset, terms } = WeightedSum::of(&g, outputs[0], |_, _| false);
        let mut smooth = vec![g.literal(offset)];
        let mut kinks = Vec::new();
        let mut weights = Vec::new();
        for (factor, id) in terms {
            let half = factor * Constant::exact(0.5);
            let (z, weight) = match g[id] {
                Node::Call(f, z, _) if f == &ABS => (z, factor),
                Node::Call(f, a, b) if f == &MAX || f == &MIN => {
                    let both = g.add(a, b);
                    smooth.push(g.scale(half, both));
                    (g.sub(a, b), if f == &MAX { half } else { -half })
                }
                _ => {
                    smooth.push(g.scale(factor, id));
                    continue;
                }
            };
            kinks.push(z);
            weights.push(weight);
        }
        kinks.insert(0, g.sum(&smooth));
        let parts = Tape { inputs: repeated.term.inputs, ..g.extract(&kinks) };
        let point_down = weights.iter().chain([&weight]).all(|weight| weight.range.lo > 0.0);
        (point_down && !has_kinks(&parts)).then(|| Self {
            repeated: repeated.clone(),
            parts,
            weights,
            weight,
            arguments,
        })
    }

    /// For each kink, its `z` in each row.
    fn offsets(&self, x: &[f64]) -> Vec<Vec<f64>> {
        let mut inputs = self.arguments.values(x);
        let mut values = Vec::new();
        let mut offsets = vec![Vec::with_capacity(self.repeated.rows); self.weights.len()];
        for row in 0..self.repeated.rows {
            inputs.truncate(self.repeated.arguments());
            inputs.extend(self.repeated.columns.iter().map(|column| column.values[row]));
            self.parts.run(&inputs, &mut values);
            offsets.iter_mut().zip(&self.parts.outputs[1..]).for_each(|(kink, z)| kink.push(values[z.index()]));
        }
        offsets
    }

    /// The loop with `absolute(graph, k, z)` in place of the `k`th `|z|`. It may read `more` columns, after the loop's own.
    fn with(&self, more: Vec<Column>, absolute: impl Fn(&mut Graph, usize, Id) -> Id) -> Arc<Loop> {
        let (mut g, mut parts) = Graph::of(&self.parts);
        for (k, &weight) in self.weights.iter().enumerate() {
            let replacement = absolute(&mut g, k, parts[k + 1]);
            parts[k + 1] = g.scale(weight, replacement);
        }
        let sum = g.sum(&parts);
        let term = Tape { inputs: self.parts.inputs + more.len(), ..g.extract(&[sum]) };
        Loop::new(term, [self.repeated.columns.clone(), more].concat(), self.repeated.rows)
    }
}

/// `sqrt(z^2 + width^2) - width`, which is zero at zero, and whose slope is between -1 and 1.
fn rounded(g: &mut Graph, z: Id, width: f64) -> Id {
    let width = Constant::exact(width);
    let square = g.powi(z, 2);
    let floor = g.literal(width * width);
    let sum = g.add(square, floor);
    let length = g.call(&SQRT, sum);
    let width = g.literal(width);
    g.sub(length, width)
}

impl<'a> Kinked<'a> {
    pub fn of(model: &'a Model) -> Option<Self> {
        let formula = &model.formula;
        let is_closed = model.variables.iter().all(|variable| !variable.lower.strict && !variable.upper.strict);
        if !model.rows.is_empty() || !is_closed || !formula.loops.iter().any(|repeated| has_kinks(&repeated.term)) {
            return None;
        }
        let (mut g, outputs) = Graph::of(formula);
        let WeightedSum { offset, terms: summands } = WeightedSum::of(&g, outputs[0], |_, _| false);
        let mut rest = vec![g.literal(offset)];
        let mut terms = Vec::new();
        for (weight, id) in summands {
            match g[id] {
                Node::Total(k, list) if has_kinks(&g.loops[k as usize].term) => {
                    terms.push(Term::of(&g.loops[k as usize], weight, g.extract(&g.arguments(list)))?);
                }
                _ => rest.push(g.scale(weight, id)),
            }
        }
        let rest = g.sum(&rest);
        let outer: Vec<Interval> = model.variables.iter().map(|variable| variable.outer()).collect();
        let is_continuous = formula.value(&outer).decoration >= Decoration::Continuous;
        (is_continuous && !terms.is_empty()).then(|| Self { model, rest: g.extract(&[rest]), terms })
    }

    /// The `z` of all kinks in all rows.
    pub fn offsets(&self, x: &[f64]) -> Vec<f64> {
        self.terms.iter().flat_map(|term| term.offsets(x)).flatten().collect()
    }

    /// The least multiple of a `|z|` in the objective.
    pub fn least_weight(&self) -> f64 {
        let weights = self.terms.iter().flat_map(|term| term.weights.iter().map(|kink| kink.value * term.weight.value));
        weights.fold(f64::INFINITY, f64::min)
    }

    fn with(&self, replaced: impl Fn(&Term) -> Arc<Loop>) -> Model {
        let (mut g, mut summands) = Graph::of(&self.rest);
        for term in &self.terms {
            checkpoint(term.repeated.rows);
            let arguments = g.import(&term.arguments, Graph::input);
            let total = g.total(&replaced(term), &arguments);
            summands.push(g.scale(term.weight, total));
        }
        let sum = g.sum(&summands);
        self.model.with_only(Tape { inputs: self.model.variables.len(), ..g.extract(&[sum]) })
    }

    /// The model with each kink rounded off over this width.
    pub fn rounded(&self, width: f64) -> Model {
        self.with(|term| term.with(Vec::new(), |g, _, z| rounded(g, z, width)))
    }

    /// A smooth minorant that has the slopes of [`Self::rounded`] with the width `narrow` at `x`, and is curved over the
    /// width `wide` in the rows that lie on their kinks.
    ///
    /// It has `s z + t rounded(z)` for each `|z|`. That is zero at zero, and no steeper than `|z|` since `|s| + t <= 1`.
    pub fn minorant(&self, x: &[f64], narrow: f64, wide: f64) -> Minorant<'a> {
        let exact = |x: f64| Datum::new(x, Interval::point(x));
        let model = self.with(|term| {
            let mut more: Vec<Column> = Vec::new();
            for offsets in term.offsets(x) {
                let slopes = offsets.iter().map(|z| z / z.hypot(narrow)).map(|s| if s.abs() <= 1.0 { s } else { 0.0 });
                more.push(slopes.clone().map(exact).collect());
                more.push(slopes.map(|s| exact((Interval::ONE - Interval::point(s.abs())).lo)).collect());
            }
            term.with(more, |g, k, z| {
                let [s, t] = [0, 1].map(|column| g.input(term.parts.inputs + 2 * k + column));
                let line = g.mul(s, z);
                let bend = rounded(g, z, wide);
                let bend = g.mul(t, bend);
                g.add(line, bend)
            })
        });
        Minorant { model, above: self.model }
    }
}
