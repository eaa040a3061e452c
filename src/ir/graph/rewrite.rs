//! Identities that remove a false singularity, an overflow or a repeated variable from what people commonly type.

use super::Graph;
use crate::ir::func::{
    ABS, COSH, EQUAL, ERFC, EXP, HYPOT, LESS, LN, LN_COSH, LN_ERFC, LOG_ADD_EXP, LOG1P, LOGISTIC, POW, SQRT, WHOLE_POW,
    X_LN_X,
};
use crate::ir::{Constant, Id, Node};

/// Sums of more exponentials than this are left as typed, which bounds the work at each node.
const MOST_EXPONENTIALS: usize = 1000;
/// Higher powers are not merged, so that repeated squaring cannot overflow an exponent.
const LARGEST_MERGED: i64 = 1000;

/// A better-behaved equivalent of `node`, if one is known.
pub fn improve(g: &mut Graph, node: Node) -> Option<Id> {
    match node {
        Node::Mul(a, b) => {
            merge_powers(g, a, b).or_else(|| times_logarithm(g, a, b)).or_else(|| times_logarithm(g, b, a))
        }
        Node::Powi(a, n) => power_of(g, a, n),
        Node::Div(a, b) => share_of_exponentials(g, a, b),
        Node::Sub(one, p) if g.is(one, 1.0) => {
            let u = argument_of(g, p, &LOGISTIC)?;
            let minus_u = g.neg(u);
            Some(g.call(&LOGISTIC, minus_u))
        }
        Node::Call(f, a, b) if f == &POW => general_power(g, a, b),
        Node::Call(f, a, b) if f == &WHOLE_POW => g.constant(b)?.whole().map(|n| g.powi(a, n)),
        Node::Call(f, a, _) if f == &LN => logarithm(g, a),
        Node::Call(f, a, _) if f == &LOG1P => {
            let u = argument_of(g, a, &EXP)?;
            let zero = g.number(0.0);
            Some(g.call2(&LOG_ADD_EXP, zero, u))
        }
        _ => None,
    }
}

fn argument_of(g: &Graph, id: Id, function: crate::ir::func::Func) -> Option<Id> {
    if let Node::Call(f, a, _) = g[id] { (f == function).then_some(a) } else { None }
}

/// `x x^2` is `x^3`, whose enclosure is exact.
fn merge_powers(g: &mut Graph, a: Id, b: Id) -> Option<Id> {
    let power = |id: Id| if let Node::Powi(base, n @ 1..LARGEST_MERGED) = g[id] { (base, n) } else { (id, 1) };
    let (a, m) = power(a);
    let (b, n) = power(b);
    (a == b && g.constant(a).is_none()).then(|| g.powi(a, m + n))
}

/// `c u^p ln(u)` in terms of `x ln(x)`, which has an enclosure at zero.
fn times_logarithm(g: &mut Graph, a: Id, b: Id) -> Option<Id> {
    let u = argument_of(g, g.core_of(b), &LN)?;
    let (first, power) = g.factor_of(a);
    let factor = Some(first * g.factor_of(b).0).filter(Constant::is_ordinary)?;
    let exponent = match g[power] {
        _ if power == u => Constant::exact(1.0),
        Node::Powi(base, n @ 2..LARGEST_MERGED) if base == u => Constant::exact(n as f64),
        Node::Call(f, base, _) if f == &SQRT && base == u => Constant::exact(0.5),
        Node::Call(f, base, p) if f == &POW && base == u => {
            *g.constant(p).filter(|p| p.is_ordinary() && p.value > 0.0)?
        }
        _ => return None,
    };
    if exponent.value < 1.0 {
        let product = g.call(&X_LN_X, power);
        return Some(g.scale(factor.divide(exponent), product));
    }
    let mut product = g.call(&X_LN_X, u);
    if power != u {
        let rest = g.literal(exponent - Constant::exact(1.0));
        let rest = g.call2(&POW, u, rest);
        product = g.mul(rest, product);
    }
    Some(g.scale(factor, product))
}

/// An even power of a norm is smooth at the origin, though the norm is not.
fn power_of(g: &mut Graph, base: Id, n: i64) -> Option<Id> {
    let Node::Call(f, a, b) = g[base] else { return None };
    if n % 2 != 0 || n == 0 {
        None
    } else if f == &ABS {
        Some(g.powi(a, n))
    } else if f == &SQRT && g.never_negative(a) {
        Some(g.powi(a, n / 2))
    } else if f == &HYPOT {
        let aa = g.powi(a, 2);
        let bb = g.powi(b, 2);
        let squared = g.add(aa, bb);
        Some(g.powi(squared, n / 2))
    } else {
        None
    }
}

fn general_power(g: &mut Graph, base: Id, exponent: Id) -> Option<Id> {
    if let Some(&c) = g.constant(exponent) {
        if let Some(n) = c.whole() {
            return Some(g.powi(base, n));
        } else if c.is(0.5) {
            return Some(g.call(&SQRT, base));
        } else if !g.never_negative(base) && c.is_whole() == Some(true) {
            return whole_power(g, base, c.settled());
        }
    }
    if g.constant(base).is_some_and(|c| c.value == std::f64::consts::E && c.key() == Constant::e().key()) {
        return Some(g.call(&EXP, exponent));
    }
    // 0^b is constant for b > 0, where the general derivative has a logarithm of zero.
    if !g.is(base, 0.0) {
        return None;
    }
    let positive = g.call2(&LESS, base, exponent);
    let zero = g.call2(&EQUAL, base, exponent);
    let rest = g.only_where(zero, zero);
    Some(g.select(positive, base, rest))
}

/// A power with a whole exponent of any size, which a negative base has too.
fn whole_power(g: &mut Graph, base: Id, exponent: Constant) -> Option<Id> {
    if let Some(n) = exponent.whole() {
        return Some(g.powi(base, n));
    }
    let is_even = exponent.divide(Constant::exact(2.0)).is_whole()?;
    let even = g.literal(if is_even { exponent } else { exponent - Constant::exact(1.0) });
    let size = g.call(&ABS, base);
    let power = g.call2(&POW, size, even);
    Some(if is_even { power } else { g.mul(base, power) })
}

/// If `id` is a sum of positive multiples of exponentials and positive constants, the logarithms of its terms.
fn logarithms_of_terms(g: &mut Graph, id: Id) -> Option<Vec<Id>> {
    let mut pending = vec![id];
    let mut terms = Vec::new();
    while let Some(id) = pending.pop() {
        if terms.len() + pending.len() > MOST_EXPONENTIALS {
            return None;
        } else if let Node::Add(a, b) | Node::Sum(a, b) = g[id] {
            pending.extend([a, b]);
            continue;
        }
        let (factor, exponent) = match (g.constant(id), g.factor_of(id)) {
            (Some(&c), _) => (c, None),
            (_, (factor, core)) => (factor, Some(argument_of(g, core, &EXP)?)),
        };
        if !(factor.is_ordinary() && factor.value > 0.0) {
            return None;
        }
        terms.push((factor, exponent));
    }
    if terms.iter().all(|(_, exponent)| exponent.is_none()) {
        return None;
    }
    let logarithms = terms.into_iter().rev().map(|(factor, exponent)| {
        let factor = g.literal(factor);
        let logarithm = g.call(&LN, factor);
        exponent.map_or(logarithm, |exponent| g.add(exponent, logarithm))
    });
    Some(logarithms.collect())
}

fn log_sum_exp(g: &mut Graph, exponents: Vec<Id>) -> Option<Id> {
    g.tree(exponents, |g, a, b| g.call2(&LOG_ADD_EXP, a, b))
}

fn logarithm(g: &mut Graph, a: Id) -> Option<Id> {
    if let Some(u) = argument_of(g, a, &LOGISTIC) {
        let zero = g.number(0.0);
        let minus_u = g.neg(u);
        let softplus = g.call2(&LOG_ADD_EXP, zero, minus_u);
        return Some(g.neg(softplus));
    }
    let (factor, core) = g.factor_of(a);
    for (function, logarithm) in [(&ERFC, &LN_ERFC), (&COSH, &LN_COSH)] {
        if let Some(u) = argument_of(g, core, function).filter(|_| factor.value > 0.0) {
            let factor = g.literal(factor);
            let shift = g.call(&LN, factor);
            let of_core = g.call(logarithm, u);
            return Some(g.add(of_core, shift));
        }
    }
    let exponents = logarithms_of_terms(g, a)?;
    log_sum_exp(g, exponents)
}

/// `a/(1 + exp(u))` and `exp(u)/(exp(u) + exp(v))` as logistic functions, which do not overflow.
fn share_of_exponentials(g: &mut Graph, numerator: Id, denominator: Id) -> Option<Id> {
    let mut others = logarithms_of_terms(g, denominator).filter(|terms| terms.len() > 1)?;
    let (factor, core) = g.factor_of(numerator);
    let (weight, exponent) = match argument_of(g, core, &EXP).filter(|u| others.contains(u)) {
        Some(u) => (g.literal(factor), u),
        None => (numerator, g.number(0.0)),
    };
    others.remove(others.iter().position(|&u| u == exponent)?);
    let rest = log_sum_exp(g, others)?;
    let lead = g.sub(exponent, rest);
    let share = g.call(&LOGISTIC, lead);
    Some(g.mul(weight, share))
}
