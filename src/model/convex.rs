//! Recognises the convex problems of statistics and data analysis, and gives their derivatives as vectors and matrices.
//!
//! The objective is a quadratic, plus loops that are convex, plus multiples of `|x[i]|`. It may stand inside a root or a
//! logarithm. The rows are linear. All coefficients are enclosures, so the same form serves the proof.

use super::{Model, Variable};
use crate::budget::{NODE_WORK, checkpoint};
use crate::interval::{Decoration, Interval};
use crate::ir::func::{ABS, LN, SQRT};
use crate::ir::{Datum, Id, Loop, Node, Scalar, Tape, curvature};
use crate::linalg::definite::Pattern;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// Reading gives up after so many steps for each node, and so many more. A product of two dense forms takes many.
const STEPS_PER_NODE: usize = 20;
const MORE_STEPS: usize = 10_000_000;
/// Each row costs a solve with the Hessian's factors. The interior-point method takes problems with more.
const MOST_ROWS: usize = 50;

/// A constant plus multiples of some variables.
#[derive(Default)]
pub struct Affine {
    offset: Option<Interval>,
    pub terms: SmallVec<[(usize, Interval); 4]>,
}

/// A multiple of a loop's sum at affine arguments.
struct Total {
    weight: Interval,
    repeated: Arc<Loop>,
    arguments: Vec<Affine>,
    /// What each entry of the loop's Hessian adds to the problem's: the place in each, and the factor.
    spread: Vec<(usize, usize, Interval)>,
}

/// A problem that is convex, provided that its Hessian is positive definite somewhere.
pub struct Convex {
    /// The convex function.
    pub function: Arc<Tape>,
    /// The objective, as a strictly increasing function of that one's value.
    pub outer: Tape,
    /// The multiple of each variable's absolute value, which is not negative.
    pub kinks: Vec<Interval>,
    /// Each row's function, and the values that it may take.
    pub rows: Vec<(Affine, Interval)>,
    /// Where the Hessian has entries.
    pub pattern: Pattern,
    /// Whether the Hessian is the same everywhere.
    pub is_quadratic: bool,
    linear: Vec<Interval>,
    /// The Hessian of all but the loops.
    quadratic: Vec<Interval>,
    totals: Vec<Total>,
}

/// A coefficient as a double or as an enclosure.
pub fn coefficient<T: Scalar>(range: Interval) -> T {
    T::datum(Datum::new(0.5 * range.lo + 0.5 * range.hi, range))
}

impl Affine {
    /// With each variable listed once.
    fn merged(mut self) -> Self {
        self.terms.sort_by_key(|&(i, _)| i);
        self.terms.dedup_by(|next, first| {
            let is_same = next.0 == first.0;
            if is_same {
                first.1 = first.1 + next.1;
            }
            is_same
        });
        self
    }

    pub fn value<T: Scalar>(&self, x: &[T]) -> T {
        let offset = coefficient(self.offset.unwrap_or(Interval::ZERO));
        self.terms.iter().fold(offset, |sum: T, &(i, factor)| sum + coefficient::<T>(factor) * x[i])
    }

    /// Adds a multiple of its gradient to `sum`.
    pub fn add_slopes<T: Scalar>(&self, multiple: T, sum: &mut [T]) {
        self.terms.iter().for_each(|&(i, factor)| sum[i] = sum[i] + coefficient::<T>(factor) * multiple);
    }
}

/// A constant's enclosure, if it is surely a number.
#[inline(always)]
fn number(tape: &Tape, id: Id) -> Option<Interval> {
    tape.constant(id).map(|constant| constant.range).filter(|range| range.is_number())
}

#[inline(always)]
fn product(a: Interval, b: Interval) -> Interval {
    if a == Interval::ONE {
        b
    } else if b == Interval::ONE {
        a
    } else {
        a * b
    }
}

/// The operands of an addition or a constant multiple, each with its factor. `None` for any other node.
#[inline(always)]
fn linear_parts(tape: &Tape, node: Node) -> Option<[Option<(Id, Interval)>; 2]> {
    let one = Interval::ONE;
    Some(match node {
        Node::Neg(a) => [Some((a, -one)), None],
        Node::Add(a, b) | Node::Sum(a, b) => [Some((a, one)), Some((b, one))],
        Node::Sub(a, b) => [Some((a, one)), Some((b, -one))],
        Node::Mul(c, a) | Node::Mul(a, c) if let Some(c) = number(tape, c) => [Some((a, c)), None],
        Node::Div(a, c) => [Some((a, one / number(tape, c).filter(|c| !c.contains(0.0))?)), None],
        _ => return None,
    })
}

/// A problem's parts, as they are gathered.
struct Reader {
    steps_left: usize,
    kinks: Vec<Interval>,
    linear: Vec<Interval>,
    quadratic: Vec<Interval>,
    pairs: Vec<(usize, usize)>,
    places: FxHashMap<(u32, u32), u32>,
    totals: Vec<Total>,
    /// Whether each term is convex by itself, and whether each is quadratic.
    are_terms_convex: bool,
    are_terms_quadratic: bool,
}

impl Reader {
    fn spend(&mut self, steps: usize) -> Option<()> {
        checkpoint(steps);
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    fn affine(&mut self, tape: &Tape, root: Id) -> Option<Affine> {
        let mut affine = Affine::default();
        // In ascending order, so that a node which many read, as in a recurrence, is taken apart once.
        let mut pending: SmallVec<[(Id, Interval); 8]> = smallvec![];
        let mut parts = [Some((root, Interval::ONE)), None];
        let mut weight = Interval::ONE;
        loop {
            for (id, factor) in parts.into_iter().flatten() {
                self.spend(1)?;
                let weight = product(weight, factor);
                match tape[id] {
                    Node::Input(i) => affine.terms.push((i as usize, weight)),
                    Node::Const(_) => {
                        let term = product(weight, number(tape, id)?);
                        affine.offset = Some(affine.offset.map_or(term, |offset| offset + term));
                    }
                    _ => match pending.binary_search_by_key(&id, |&(known, _)| known) {
                        Ok(at) => pending[at].1 = pending[at].1 + weight,
                        Err(at) => pending.insert(at, (id, weight)),
                    },
                }
            }
            let Some((id, of_node)) = pending.pop() else { return Some(affine.merged()) };
            (parts, weight) = (linear_parts(tape, tape[id])?, of_node);
        }
    }

    /// Where the Hessian keeps an entry, or its mirror image.
    fn place(&mut self, i: usize, j: usize) -> usize {
        if i == j {
            return i;
        }
        let pair = (i.min(j), i.max(j));
        let place = *self.places.entry((pair.0 as u32, pair.1 as u32)).or_insert(self.quadratic.len() as u32) as usize;
        if place == self.quadratic.len() {
            self.pairs.push(pair);
            self.quadratic.push(Interval::ZERO);
        }
        place
    }

    /// Adds a multiple of `x[i] x[j]`.
    fn add_monomial(&mut self, i: usize, j: usize, multiple: Interval) {
        let place = self.place(i, j);
        self.quadratic[place] = self.quadratic[place] + if i == j { multiple + multiple } else { multiple };
    }

    fn add_product(&mut self, weight: Interval, a: &Affine, b: &Affine) -> Option<()> {
        self.spend(a.terms.len().saturating_mul(b.terms.len()))?;
        for &(j, second) in &b.terms {
            let scaled = product(weight, second);
            a.terms.iter().for_each(|&(i, first)| self.add_monomial(i, j, product(scaled, first)));
        }
        for (form, other) in [(a, b), (b, a)] {
            other.offset.into_iter().for_each(|offset| form.add_slopes(weight * offset, &mut self.linear));
        }
        self.are_terms_convex = false;
        Some(())
    }

    fn add_square(&mut self, weight: Interval, form: &Affine) -> Option<()> {
        self.spend(form.terms.len().saturating_pow(2) / 2)?;
        for (k, &(i, first)) in form.terms.iter().enumerate() {
            let scaled = product(weight, first);
            self.add_monomial(i, i, product(scaled, first));
            let twice = scaled + scaled;
            form.terms[..k].iter().for_each(|&(j, second)| self.add_monomial(i, j, product(twice, second)));
        }
        form.offset.into_iter().for_each(|offset| form.add_slopes((weight + weight) * offset, &mut self.linear));
        self.are_terms_convex &= weight.lo >= 0.0;
        Some(())
    }

    fn add_total(
        &mut self,
        weight: Interval,
        repeated: &Arc<Loop>,
        arguments: Vec<Affine>,
        sides: &[Interval],
    ) -> Option<()> {
        let ranges: Vec<Interval> = arguments.iter().map(|argument| argument.value(sides)).collect();
        self.are_terms_convex &= curvature::of_total(repeated, &ranges).times(weight).is_convex;
        self.are_terms_quadratic &= curvature::is_quadratic(repeated);
        if !self.are_terms_convex && !self.are_terms_quadratic {
            return None;
        }
        let terms =
            arguments.iter().enumerate().flat_map(|(k, argument)| argument.terms.iter().map(move |&term| (k, term)));
        let terms: Vec<(usize, (usize, Interval))> = terms.collect();
        self.spend(terms.len().saturating_pow(2))?;
        let mut spread = Vec::new();
        for &(column, (j, second)) in &terms {
            for &(row, (i, first)) in terms.iter().filter(|(_, (i, _))| *i <= j) {
                spread.push((
                    column * arguments.len() + row,
                    self.place(i, j),
                    product(weight, product(first, second)),
                ));
            }
        }
        self.totals.push(Total { weight, repeated: repeated.clone(), arguments, spread });
        Some(())
    }

    /// Hands each node's weight down to its operands, as far as the terms.
    fn add_terms(&mut self, tape: &Tape, sides: &[Interval]) -> Option<()> {
        let mut weights: Vec<Option<Interval>> = vec![None; tape.nodes.len()];
        weights[tape.outputs[0].index()] = Some(Interval::ONE);
        for (id, node) in tape.iter().rev() {
            let Some(weight) = weights[id.index()] else { continue };
            checkpoint(NODE_WORK);
            match node {
                Node::Const(_) => drop(number(tape, id)?),
                Node::Input(i) => self.linear[i as usize] = self.linear[i as usize] + weight,
                _ if let Some(parts) = linear_parts(tape, node) => {
                    for (part, factor) in parts.into_iter().flatten() {
                        let term = product(weight, factor);
                        weights[part.index()] = Some(weights[part.index()].map_or(term, |sum| sum + term));
                    }
                }
                Node::Powi(a, 2) => self.affine(tape, a).and_then(|form| self.add_square(weight, &form))?,
                Node::Mul(a, b) => {
                    let forms = [self.affine(tape, a)?, self.affine(tape, b)?];
                    self.add_product(weight, &forms[0], &forms[1])?;
                }
                Node::Call(f, a, _) if f == &ABS && weight.lo > 0.0 => {
                    let Node::Input(i) = tape[a] else { return None };
                    self.kinks[i as usize] = self.kinks[i as usize] + weight;
                }
                Node::Total(k, list) if tape.loops[k as usize].operator.is_none() => {
                    let arguments =
                        tape.arguments(list).into_iter().map(|id| self.affine(tape, id)).collect::<Option<_>>()?;
                    self.add_total(weight, &tape.loops[k as usize], arguments, sides)?;
                }
                _ => return None,
            }
        }
        (self.are_terms_convex || self.are_terms_quadratic).then_some(())
    }
}

/// Takes roots, logarithms and the positive factors before them off an objective. Returns the node that is left, and the
/// objective as a function of that.
fn peeled(tape: &Tape) -> (Id, Tape) {
    let is_positive = |id: Id| number(tape, id).is_some_and(|range| range.lo > 0.0);
    let mut inner = tape.outputs[0];
    let mut next = inner;
    loop {
        next = match tape[next] {
            Node::Mul(c, a) | Node::Div(a, c) if is_positive(c) => a,
            Node::Call(f, a, _) if f == &SQRT || f == &LN => {
                inner = a;
                a
            }
            _ => break,
        };
    }
    if inner == tape.outputs[0] {
        return (inner, Tape::identity());
    }
    let mut cut = tape.clone();
    cut.nodes[inner.index()] = Node::Input(0);
    (inner, Tape { inputs: 1, ..cut.extract(&cut.outputs) })
}

impl Convex {
    /// `None` unless the model, which minimises, has this form.
    pub fn of(model: &Model) -> Option<Self> {
        let n = model.variables.len();
        let is_continuous = model.variables.iter().all(|variable| !variable.integer && variable.choices.is_none());
        if !is_continuous || model.rows.len() > MOST_ROWS {
            return None;
        }
        let formula = &model.formula;
        let (inner, outer) = peeled(formula);
        let function = if inner == formula.outputs[0] { formula.clone() } else { formula.extract(&[inner]).into() };
        let mut reader = Reader {
            steps_left: STEPS_PER_NODE * (function.nodes.len() + model.row_values.nodes.len()) + MORE_STEPS,
            kinks: vec![Interval::ZERO; n],
            linear: vec![Interval::ZERO; n],
            quadratic: vec![Interval::ZERO; n],
            pairs: Vec::new(),
            places: FxHashMap::default(),
            totals: Vec::new(),
            are_terms_convex: true,
            are_terms_quadratic: true,
        };
        let mut rows = Vec::new();
        for (row, &output) in model.rows.iter().zip(&model.row_values.outputs) {
            rows.push((reader.affine(&model.row_values, output)?, row.allowed));
        }
        reader.add_terms(&function, &model.variables.iter().map(Variable::outer).collect::<Vec<_>>())?;

        let Reader { kinks, linear, quadratic, pairs, totals, are_terms_quadratic: is_quadratic, .. } = reader;
        Some(Self {
            function,
            outer,
            kinks,
            rows,
            pattern: Pattern::new(n, pairs)?,
            is_quadratic,
            linear,
            quadratic,
            totals,
        })
    }

    /// The gradient of all but the kinks.
    pub fn gradient<T: Scalar>(&self, x: &[T]) -> Option<Vec<T>> {
        let mut gradient: Vec<T> = self.linear.iter().map(|&slope| coefficient(slope)).collect();
        for ((i, j), &entry) in self.pattern.places().zip(&self.quadratic).filter(|(_, entry)| !entry.is_zero()) {
            gradient[i] = gradient[i] + coefficient::<T>(entry) * x[j];
            if i != j {
                gradient[j] = gradient[j] + coefficient::<T>(entry) * x[i];
            }
        }
        for total in &self.totals {
            let slopes = T::totals(&*total.repeated.derivatives().slopes, &total.arguments_at(x))?;
            for (argument, &slope) in total.arguments.iter().zip(&slopes[1..]) {
                argument.add_slopes(coefficient::<T>(total.weight) * slope, &mut gradient);
            }
        }
        Some(gradient)
    }

    /// The Hessian's entries, in the order of the pattern.
    pub fn hessian<T: Scalar>(&self, x: &[T]) -> Option<Vec<T>> {
        let mut entries: Vec<T> = self.quadratic.iter().map(|&entry| coefficient(entry)).collect();
        for total in &self.totals {
            let hessian = T::totals(&**total.repeated.hessian(), &total.arguments_at(x))?;
            for &(from, to, factor) in &total.spread {
                entries[to] = entries[to] + coefficient::<T>(factor) * hessian[from];
            }
        }
        Some(entries)
    }

    /// The Hessian in doubles. A constant one is taken from its enclosure, which the proof will need anyway.
    pub fn hessian_near(&self, x: &[f64]) -> Option<Vec<f64>> {
        if !self.is_quadratic {
            return self.hessian(x);
        }
        Some(self.hessian(&Interval::points(x))?.into_iter().map(Interval::mid).collect())
    }

    /// Whether all but the kinks is defined and smooth on a box.
    pub fn is_smooth(&self, sides: &[Interval]) -> bool {
        let is_smooth = |total: &Total| {
            let arguments = total.arguments_at(sides);
            let in_any_row = total.repeated.hulls(&arguments)[total.repeated.term.outputs[0].index()];
            in_any_row.decoration == Decoration::Smooth
                || total.repeated.total(&arguments).decoration == Decoration::Smooth
        };
        self.is_quadratic || self.totals.iter().all(is_smooth)
    }
}

impl Total {
    fn arguments_at<T: Scalar>(&self, x: &[T]) -> Vec<T> {
        self.arguments.iter().map(|argument| argument.value(x)).collect()
    }
}
