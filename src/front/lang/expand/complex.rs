//! Complex numbers as pairs of real nodes. Roots, powers and logarithms take their principal branches.

use crate::ir::func::{ATAN2, COS, COSH, EXP, Func, HYPOT, LN, POW, SIN, SINH, SQRT, TANH};
use crate::ir::{Constant, Graph, Id};

/// The real and the imaginary part.
pub type Complex = (Id, Id);

/// A part that is zero adds no term, since `0 * x` stays in the graph wherever `x` may be undefined.
fn times(g: &mut Graph, a: Id, b: Id) -> Id {
    if g.is(a, 0.0) {
        a
    } else if g.is(b, 0.0) {
        b
    } else {
        g.mul(a, b)
    }
}

/// Whether a product would lose track of a part that may be undefined, if its zero terms were left out.
fn is_zero(g: &Graph, (re, im): Complex) -> bool {
    g.is(re, 0.0) && g.is(im, 0.0)
}

/// One part of a number, which has no value where the other part has none.
pub fn part(g: &mut Graph, part: Id, other: Id) -> Id {
    let zero = g.number(0.0);
    let nothing = g.mul(zero, other);
    g.add(part, nothing)
}

pub fn product(g: &mut Graph, (a, b): Complex, (c, d): Complex) -> Complex {
    let times = if is_zero(g, (a, b)) || is_zero(g, (c, d)) { Graph::mul } else { times };
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| times(g, x, y));
    // A number times its conjugate is real, and is seen to be.
    let is_conjugate = a == c && g.neg(b) == d;
    (g.sub(ac, bd), if is_conjugate { g.number(0.0) } else { g.add(ad, bc) })
}

pub fn quotient(g: &mut Graph, top: Complex, (c, d): Complex) -> Complex {
    if g.is(d, 0.0) {
        return (g.div(top.0, c), g.div(top.1, c));
    }
    let squares = [c, d].map(|part| g.powi(part, 2));
    let conjugate = (c, g.neg(d));
    let size = g.add(squares[0], squares[1]);
    let (re, im) = product(g, top, conjugate);
    (g.div(re, size), g.div(im, size))
}

pub fn whole_power(g: &mut Graph, z: Complex, n: i64) -> Complex {
    let one = (g.number(1.0), g.number(0.0));
    if n == 0 {
        let [re, im] = [z.0, z.1].map(|part| g.powi(part, 0));
        return (g.mul(re, im), one.1);
    }
    let power = crate::interval::round::power_by(z, n.unsigned_abs(), |a, b| product(g, a, b));
    if n < 0 { quotient(g, one, power) } else { power }
}

pub fn modulus(g: &mut Graph, (re, im): Complex) -> Id {
    g.call2(&HYPOT, re, im)
}

pub fn argument(g: &mut Graph, (re, im): Complex) -> Id {
    g.call2(&ATAN2, im, re)
}

fn polar(g: &mut Graph, size: Id, angle: Id) -> Complex {
    let [cos, sin] = [&COS, &SIN].map(|wave| g.call(wave, angle));
    (g.mul(size, cos), g.mul(size, sin))
}

fn logarithm(g: &mut Graph, z: Complex) -> Complex {
    if g.is(z.1, 0.0) && g.never_negative(z.0) {
        return (g.call(&LN, z.0), z.1);
    }
    let size = modulus(g, z);
    (g.call(&LN, size), argument(g, z))
}

fn exponential(g: &mut Graph, (re, im): Complex) -> Complex {
    let size = g.call(&EXP, re);
    polar(g, size, im)
}

pub fn power(g: &mut Graph, base: Complex, exponent: Complex) -> Complex {
    if !g.is(exponent.1, 0.0) {
        let logarithm = logarithm(g, base);
        let product = product(g, exponent, logarithm);
        return exponential(g, product);
    } else if let Some(n) = g.constant(exponent.0).and_then(Constant::whole) {
        return whole_power(g, base, n);
    }
    let size = modulus(g, base);
    let angle = argument(g, base);
    let size = g.call2(&POW, size, exponent.0);
    let angle = g.mul(exponent.0, angle);
    polar(g, size, angle)
}

/// In terms of `tanh(a)`, which does not overflow.
fn hyperbolic_tangent(g: &mut Graph, (a, b): Complex) -> Complex {
    let [t, cos, sin] = [(&TANH, a), (&COS, b), (&SIN, b)].map(|(function, x)| g.call(function, x));
    let slope = (TANH.partials)(g, a, a, t)[0].expect("tanh has a slope");
    let ts = g.mul(t, sin);
    let sc = g.mul(sin, cos);
    let squares = [cos, ts].map(|part| g.powi(part, 2));
    let size = g.add(squares[0], squares[1]);
    let top = g.mul(slope, sc);
    (g.div(t, size), g.div(top, size))
}

/// `None` if the function takes only real numbers.
pub fn call(g: &mut Graph, function: Func, z @ (a, b): Complex) -> Option<Complex> {
    let mut pair = |[re, im]: [[Func; 2]; 2]| {
        let [re, im] = [re, im].map(|[of_a, of_b]| {
            let factors = (g.call(of_a, a), g.call(of_b, b));
            g.mul(factors.0, factors.1)
        });
        (re, im)
    };
    Some(match function {
        _ if function == &SIN => pair([[&SIN, &COSH], [&COS, &SINH]]),
        _ if function == &SINH => pair([[&SINH, &COS], [&COSH, &SIN]]),
        _ if function == &COSH => pair([[&COSH, &COS], [&SINH, &SIN]]),
        _ if function == &COS => {
            let (re, im) = pair([[&COS, &COSH], [&SIN, &SINH]]);
            (re, g.neg(im))
        }
        _ if function == &TANH => hyperbolic_tangent(g, z),
        _ if function == &EXP => exponential(g, z),
        _ if function == &LN => logarithm(g, z),
        _ if function == &SQRT => {
            let half = (g.number(0.5), g.number(0.0));
            power(g, z, half)
        }
        _ => return None,
    })
}
