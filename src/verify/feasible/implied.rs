//! Shows in exact fractions that rows follow from others, which no enclosure can: it holds with no room to spare.
//!
//! Each row is read as a linear form in atoms: the unknown variables, and whatever is not linear in them. Elimination
//! then finds the rows that reduce to a constant. A variable that it determines is put in, which may make more linear.

use super::face::MOST_WORK;
use crate::interval::{Decoration, Interval};
use crate::ir::{Id, Node, Tape};
use crate::linalg::elimination::{Echelon, Entry, SparseRow, entry};
use crate::nlp::Nlp;
use crate::nlp::projection::ActiveRow;
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_ratio::RBig;
use std::collections::BTreeMap;

/// Rounds of putting in variables. Each makes products of one more degree linear.
const MOST_ROUNDS: usize = 6;
/// A value with more bits than this is left as an atom, so that repeated squaring cannot exhaust memory.
const MOST_BITS: usize = 20_000;
const HIGHEST_POWER: i64 = 16;

fn bits(x: &RBig) -> usize {
    x.numerator().unsigned_abs().bit_len() + x.denominator().bit_len()
}

impl Entry for RBig {
    const DEPENDENT: f64 = 0.0;

    fn zero() -> Self {
        Self::ZERO
    }

    fn is_zero(&self) -> bool {
        RBig::is_zero(self)
    }

    fn size(&self) -> f64 {
        f64::from(!RBig::is_zero(self))
    }

    fn less_product(&self, a: &Self, b: &Self) -> Self {
        self - a * b
    }

    fn over(&self, pivot: &Self) -> Self {
        self / pivot
    }

    fn cost(&self) -> u64 {
        let words = bits(self) as u64 / 64 + 1;
        40 * words + words * words
    }
}

/// A node's exact value, if it is rational arithmetic on what is known.
fn computed(tape: &Tape, node: Node, inputs: &[Option<RBig>], values: &[Option<RBig>]) -> Option<RBig> {
    let known = |id: Id| values[id.index()].as_ref();
    match node {
        Node::Input(i) => inputs[i as usize].clone(),
        Node::Const(c) => tape.constants[c as usize].rational(),
        Node::Neg(a) => known(a).map(|value| -value),
        Node::Add(a, b) | Node::Sum(a, b) => Some(known(a)? + known(b)?),
        Node::Sub(a, b) => Some(known(a)? - known(b)?),
        Node::Mul(a, b) => Some(known(a)? * known(b)?),
        Node::Div(a, b) => Some(known(a)? / known(b).filter(|divisor| !divisor.is_zero())?),
        Node::Powi(a, n @ 0..=HIGHEST_POWER) => known(a).map(|base| (0..n).fold(RBig::ONE, |power, _| power * base)),
        _ => None,
    }
}

/// Each node's exact value, where it can be computed from the known inputs or its enclosure is a single double.
fn exact_values(tape: &Tape, inputs: &[Option<RBig>], enclosures: &[Interval]) -> Vec<Option<RBig>> {
    let mut values = vec![None; tape.nodes.len()];
    for (id, node) in tape.iter() {
        let enclosure = enclosures[id.index()];
        if enclosure.decoration == Decoration::Partial {
            continue;
        }
        let mut value = computed(tape, node, inputs, &values);
        if value.is_none() && enclosure.is_point() {
            value = RBig::try_from(enclosure.lo).ok();
        }
        values[id.index()] = value.filter(|value| bits(value) <= MOST_BITS);
    }
    values
}

/// `root + constant` as a linear form. An atom's column is its node's number, and the constant's comes after all of those.
fn linear_form(tape: &Tape, root: Id, values: &[Option<RBig>], mut constant: RBig) -> SparseRow<RBig> {
    let known = |id: Id| values[id.index()].as_ref();
    let mut form = Vec::new();
    let mut pending = BTreeMap::from([(root, RBig::ONE)]);
    // Taking the latest node first visits a shared node once, with its weights added up.
    while let Some((id, weight)) = pending.pop_last() {
        let mut expand = |id: Id, weight: RBig| *pending.entry(id).or_insert(RBig::ZERO) += weight;
        match tape[id] {
            _ if weight.is_zero() => {}
            _ if let Some(value) = known(id) => constant += weight * value,
            _ if bits(&weight) > MOST_BITS => form.push((id.index(), weight)),
            Node::Neg(a) => expand(a, -weight),
            Node::Add(a, b) | Node::Sum(a, b) => {
                expand(a, weight.clone());
                expand(b, weight);
            }
            Node::Sub(a, b) => {
                expand(a, weight.clone());
                expand(b, -weight);
            }
            Node::Mul(a, b) if let Some(factor) = known(a) => expand(b, weight * factor),
            Node::Mul(a, b) if let Some(factor) = known(b) => expand(a, weight * factor),
            Node::Div(a, b) if let Some(by) = known(b).filter(|by| !by.is_zero()) => expand(a, weight / by),
            _ => form.push((id.index(), weight)),
        }
    }
    form.reverse();
    if !constant.is_zero() {
        form.push((tape.nodes.len(), constant));
    }
    form
}

/// The values of the atoms that back substitution determines, by column.
fn determined(echelon: &Echelon<RBig>, constant_column: usize) -> BTreeMap<usize, RBig> {
    let mut known = BTreeMap::from([(constant_column, RBig::ONE)]);
    for &(i, column) in echelon.pivots.iter().rev() {
        let row = &echelon.rows[i];
        let mut others = row.iter().filter(|(j, _)| *j != column);
        let rest = others.try_fold(RBig::ZERO, |sum, (j, weight)| Some(sum + weight * known.get(j)?));
        let Some(rest) = rest else { continue };
        let value = -rest / entry(row, column).expect("a pivot stays in its row");
        if bits(&value) <= MOST_BITS {
            known.insert(column, value);
        }
    }
    known
}

/// Whether a form has no atom left, and its constant is allowed.
fn is_allowed_constant(form: &SparseRow<RBig>, constant_column: usize, allowed: Interval) -> bool {
    let value = match &form[..] {
        [] => &RBig::ZERO,
        [(column, constant)] if *column == constant_column => constant,
        _ => return false,
    };
    // An infinite end is no fraction, and no limit.
    let [lo, hi] = [allowed.lo, allowed.hi].map(|end| RBig::try_from(end).ok());
    lo.is_none_or(|lo| &lo <= value) && hi.is_none_or(|hi| value <= &hi)
}

/// The tape's outputs as linear forms, after elimination by the first ones, which are the `solved` rows less their limits.
fn eliminated(tape: &Tape, solved: &[ActiveRow], values: &[Option<RBig>]) -> Option<Echelon<RBig>> {
    let mut forms = Vec::new();
    for (k, &output) in tape.outputs.iter().enumerate() {
        let limit = solved.get(k).map_or(0.0, |active| active.limit);
        forms.push(linear_form(tape, output, values, RBig::try_from(-limit).ok()?));
    }
    // Any atom may be a pivot, but not the constant.
    let mut weights = vec![1.0; tape.nodes.len()];
    weights.push(0.0);
    Echelon::of(forms, |k| (k < solved.len()).then_some(0), &weights, MOST_WORK)
}

/// Whether each of the `doubtful` rows is shown to hold at a point of `sides` that meets the `solved` ones with equality,
/// and has the exact coordinates that are `known`. Every row must be defined all over the box.
pub fn are_implied(
    nlp: &Nlp,
    solved: &[ActiveRow],
    doubtful: &[usize],
    sides: &[Interval],
    mut known: Vec<Option<RBig>>,
) -> bool {
    let rows = solved.iter().map(|active| active.row).chain(doubtful.iter().copied());
    let tape = nlp.row_values.extract(&rows.map(|j| nlp.row_values.outputs[j]).collect::<Vec<Id>>());
    let enclosures = tape.values_of_all(sides);
    let constant_column = tape.nodes.len();
    for _ in 0..MOST_ROUNDS {
        let Some(echelon) = eliminated(&tape, solved, &exact_values(&tape, &known, &enclosures)) else { break };
        let mut reduced = doubtful.iter().zip(&echelon.rows[solved.len()..]);
        if reduced.all(|(&j, form)| is_allowed_constant(form, constant_column, nlp.rows[j].allowed)) {
            return true;
        }
        let mut has_learnt = false;
        for (column, value) in determined(&echelon, constant_column) {
            if let Some(&Node::Input(i)) = tape.nodes.get(column) {
                known[i as usize] = Some(value);
                has_learnt = true;
            }
        }
        if !has_learnt {
            break;
        }
    }
    false
}
