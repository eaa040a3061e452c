//! Shows in exact fractions that rows follow from others, which no enclosure can: it holds with no room to spare.
//!
//! Each row is read as a linear form in atoms: the unknown variables, and whatever is not linear in them. Elimination
//! then finds the rows that reduce to a constant. A variable that it determines is put in, which may make more linear.

use super::face::{Active, MOST_WORK};
use crate::interval::precise::PRECISIONS;
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, Id, Node, Tape};
use crate::linalg::elimination::{Echelon, Entry, SparseRow};
use crate::nlp::Nlp;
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

pub fn fraction(constant: &Constant) -> Option<RBig> {
    constant.real(PRECISIONS[0]).fraction().cloned()
}

/// Each node's exact value, where that is known.
fn exact_values(tape: &Tape, inputs: &[Option<RBig>], enclosures: &[Interval]) -> Vec<Option<RBig>> {
    let mut values: Vec<Option<RBig>> = Vec::with_capacity(tape.nodes.len());
    for (id, node) in tape.iter() {
        let of = |id: Id| values[id.index()].as_ref();
        let computed = || match node {
            Node::Input(i) => inputs[i as usize].clone(),
            Node::Const(c) => fraction(&tape.constants[c as usize]),
            Node::Neg(a) => Some(-of(a)?),
            Node::Add(a, b) | Node::Sum(a, b) => Some(of(a)? + of(b)?),
            Node::Sub(a, b) => Some(of(a)? - of(b)?),
            Node::Mul(a, b) => Some(of(a)? * of(b)?),
            Node::Div(a, b) => Some(of(a)? / of(b).filter(|b| !b.is_zero())?),
            Node::Powi(a, n @ 0..=HIGHEST_POWER) => of(a).map(|base| (0..n).fold(RBig::ONE, |power, _| power * base)),
            _ => None,
        };
        let range = enclosures[id.index()];
        let enclosed = || RBig::try_from(range.lo).ok().filter(|_| range.is_point());
        let is_defined = range.decoration > Decoration::Partial;
        values.push(is_defined.then(|| computed().or_else(enclosed)).flatten().filter(|x| bits(x) <= MOST_BITS));
    }
    values
}

/// A node as a form in atoms, each in the column of its own number. The constant is in the column after all of those.
fn linear_form(tape: &Tape, root: Id, values: &[Option<RBig>], mut constant: RBig) -> SparseRow<RBig> {
    let mut form = Vec::new();
    let mut pending = BTreeMap::from([(root, RBig::ONE)]);
    // Taking the latest node first visits a shared node once, with its weights added up.
    while let Some((id, weight)) = pending.pop_last() {
        let known = |id: Id| values[id.index()].as_ref();
        let mut open = |id: Id, weight: RBig| *pending.entry(id).or_insert(RBig::ZERO) += weight;
        match tape[id] {
            _ if weight.is_zero() => {}
            _ if let Some(value) = known(id) => constant += weight * value,
            _ if bits(&weight) > MOST_BITS => form.push((id.index(), weight)),
            Node::Neg(a) => open(a, -weight),
            Node::Add(a, b) | Node::Sum(a, b) => [a, b].into_iter().for_each(|part| open(part, weight.clone())),
            Node::Sub(a, b) => [(a, weight.clone()), (b, -weight)].into_iter().for_each(|(part, by)| open(part, by)),
            Node::Mul(a, b) if let Some(factor) = known(a) => open(b, weight * factor),
            Node::Mul(a, b) if let Some(factor) = known(b) => open(a, weight * factor),
            Node::Div(a, b) if let Some(by) = known(b).filter(|by| !by.is_zero()) => open(a, weight / by),
            _ => form.push((id.index(), weight)),
        }
    }
    form.reverse();
    form.extend((!constant.is_zero()).then_some((tape.nodes.len(), constant)));
    form
}

/// The atoms that the pivots' rows determine.
fn determined(echelon: &Echelon<RBig>, constant_column: usize) -> BTreeMap<usize, RBig> {
    let mut known = BTreeMap::from([(constant_column, RBig::ONE)]);
    for &(i, column) in echelon.pivots.iter().rev() {
        let (own, others): (Vec<_>, Vec<_>) = echelon.rows[i].iter().partition(|entry| entry.0 == column);
        let rest = others.iter().try_fold(RBig::ZERO, |rest, (j, entry)| Some(rest - entry * known.get(j)?));
        known.extend(rest.map(|rest| (column, rest / &own[0].1)).filter(|(_, value)| bits(value) <= MOST_BITS));
    }
    known
}

/// Whether each of the `doubtful` rows holds at a point of `sides` that meets the `solved` ones with equality, and has
/// the exact coordinates that are `known`. Every row must be defined all over the box.
pub fn are_implied(
    nlp: &Nlp,
    solved: &[Active],
    doubtful: &[usize],
    sides: &[Interval],
    mut known: Vec<Option<RBig>>,
) -> Option<bool> {
    let rows = solved.iter().map(|active| active.row).chain(doubtful.iter().copied());
    let tape = nlp.row_values.extract(&rows.map(|j| nlp.row_values.outputs[j]).collect::<Vec<Id>>());
    let enclosures = tape.values_of_all(sides);
    let weights: Vec<f64> = tape.nodes.iter().map(|_| 1.0).chain([0.0]).collect();
    for _ in 0..MOST_ROUNDS {
        let values = exact_values(&tape, &known, &enclosures);
        let limits = solved.iter().map(|active| active.limit).chain(std::iter::repeat(0.0));
        let form = |(&id, limit): (&Id, f64)| Some(linear_form(&tape, id, &values, RBig::try_from(-limit).ok()?));
        let forms = tape.outputs.iter().zip(limits).map(form).collect::<Option<Vec<_>>>()?;
        let echelon = Echelon::of(forms, |k| (k < solved.len()).then_some(0), &weights, MOST_WORK)?;

        let holds = |(&j, form): (&usize, &SparseRow<RBig>)| {
            let value = match &form[..] {
                [] => &RBig::ZERO,
                [(column, constant)] if *column == tape.nodes.len() => constant,
                _ => return false,
            };
            // An infinite end is no fraction, and no limit.
            let [lo, hi] = [nlp.rows[j].allowed.lo, nlp.rows[j].allowed.hi].map(|end| RBig::try_from(end).ok());
            lo.is_none_or(|lo| &lo <= value) && hi.is_none_or(|hi| value <= &hi)
        };
        if doubtful.iter().zip(&echelon.rows[solved.len()..]).all(holds) {
            return Some(true);
        }
        let mut has_learnt = false;
        for (column, value) in determined(&echelon, tape.nodes.len()) {
            if let Some(&Node::Input(i)) = tape.nodes.get(column) {
                (known[i as usize], has_learnt) = (Some(value), true);
            }
        }
        if !has_learnt {
            break;
        }
    }
    Some(false)
}
