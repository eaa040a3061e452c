//! Decides the sign of a row whose terms overflow or underflow, by comparing how fast they grow.
//!
//! On a box, each quantity is written as `factor exp(level + rates . u)`, where `u` is the offset from the box's corner
//! nearest to zero. At every point, some numbers within the intervals make that exact. A sum is divided by its greater
//! term, so `exp(2x) - exp(x)` becomes `exp(2x) (1 - exp(-x))`, whose factor is positive all the way to infinity.

use crate::interval::{Decoration, Interval};
use crate::ir::func::{COSH, EXP, LN, POW, SINH, SQRT, WHOLE_POW};
use crate::ir::{Graph, Id, Node, Tape, ad};
use crate::linalg::gather;
use crate::nlp::constraints::Constraint;
use rustc_hash::FxHashMap;

/// A row of more nodes, times its variables, is not examined.
const LARGEST: usize = 20_000;

#[derive(Clone)]
struct Growth {
    factor: Interval,
    /// The level, and then the rate in each variable.
    exponent: Vec<Interval>,
}

fn exp(x: Interval) -> Interval {
    EXP.over(x, x)
}

impl Growth {
    fn plain(range: Interval, variables: usize) -> Self {
        Self { factor: range, exponent: vec![Interval::ZERO; 1 + variables] }
    }

    fn times(&self, factor: Interval) -> Self {
        Self { factor: self.factor * factor, exponent: self.exponent.clone() }
    }

    fn power(&self, n: i64) -> Self {
        let exponent = self.exponent.iter().map(|&part| part * Interval::around(n as f64)).collect();
        Self { factor: self.factor.powi(n), exponent }
    }

    fn product(&self, other: &Self) -> Self {
        let exponent = self.exponent.iter().zip(&other.exponent).map(|(&a, &b)| a + b).collect();
        Self { factor: self.factor * other.factor, exponent }
    }

    /// `offsets` has 1 for the level, and then the range of `u` in each variable.
    fn sum(&self, other: &Self, offsets: &[Interval]) -> Self {
        let parts = || self.exponent.iter().zip(&other.exponent).zip(offsets);
        // The logarithm of the other's exponential over this one's.
        let excess: Interval = parts().map(|((&own, &others), &offset)| (others - own) * offset).sum();
        let (greater, lesser, ratio) =
            if excess.hi <= -excess.lo { (self, other, excess) } else { (other, self, -excess) };
        if ratio.hi < f64::INFINITY {
            return Self { factor: greater.factor + lesser.factor * exp(ratio), exponent: greater.exponent.clone() };
        }
        // Neither is the greater throughout. Both are below an exponential that has the steeper rate of each pair.
        let steeper = |((&own, &others), offset): ((&Interval, &Interval), &Interval)| match own.hull(others) {
            both if both.is_zero() => Some(both),
            both if !both.is_bounded() => None,
            both if offset.lo >= 0.0 => Some(Interval::point(both.hi)),
            both => (offset.hi <= 0.0).then_some(Interval::point(both.lo)),
        };
        let share = Interval::new(0.0, 1.0);
        match parts().map(steeper).collect() {
            Some(exponent) => Self { factor: self.factor * share + other.factor * share, exponent },
            None => Self::plain(Interval::ALL, offsets.len() - 1),
        }
    }
}

/// A row that has exponentials.
pub struct Exponentials {
    /// For each node that is the exponential of something, that and its gradient. `sinh` and `cosh` are two such.
    exponents: FxHashMap<Id, Tape>,
}

impl Exponentials {
    pub fn of(row: &Constraint) -> Option<Self> {
        let tape = &row.tape;
        let is_sign_condition = [row.allowed.lo, row.allowed.hi].iter().all(|&end| end == 0.0 || end.is_infinite());
        if !is_sign_condition || tape.nodes.len() * row.variables.len() > LARGEST {
            return None;
        }
        let mut exponents = FxHashMap::default();
        for (id, node) in tape.iter() {
            let Node::Call(f, a, b) = node else { continue };
            let is_power = f == &POW || f == &WHOLE_POW || f == &SQRT;
            if !(is_power || f == &EXP || f == &SINH || f == &COSH) {
                continue;
            }
            let (mut graph, operands) = Graph::of(&tape.extract(&[a, b]));
            let mut exponent = operands[0];
            if is_power {
                let logarithm = graph.call(&LN, operands[0]);
                let power = if f == &SQRT { graph.number(0.5) } else { operands[1] };
                exponent = graph.mul(power, logarithm);
            }
            let exponent = Tape { inputs: row.variables.len(), ..graph.extract(&[exponent]) };
            exponents.insert(id, ad::gradient(&exponent, row.variables.len()));
        }
        (!exponents.is_empty()).then_some(Self { exponents })
    }

    /// The exponential of a node's exponent, by the mean-value theorem.
    fn exponential(&self, id: Id, sides: &[Interval], corner: &[Interval]) -> Option<Growth> {
        let gradient = self.exponents.get(&id)?;
        let mut exponent = gradient.values(sides);
        let has_slopes = exponent[0].decoration >= Decoration::Continuous
            && exponent[1..].iter().all(|slope| slope.decoration > Decoration::Partial);
        exponent[0] = gradient.value(corner);
        (has_slopes && exponent[0].is_bounded() && !exponent[0].is_empty())
            .then_some(Growth { factor: Interval::ONE, exponent })
    }

    /// Whether the row is surely broken all over a box of all the variables.
    pub fn exclude(&self, row: &Constraint, all_sides: &[Interval]) -> bool {
        let sides = gather(all_sides, &row.variables);
        let n = sides.len();
        let corner: Vec<Interval> = sides.iter().map(|side| Interval::point(0f64.clamp(side.lo, side.hi))).collect();
        let offsets = sides.iter().zip(&corner).map(|(&side, &corner)| side - corner);
        let offsets: Vec<Interval> = [Interval::ONE].into_iter().chain(offsets).collect();
        let ranges = row.tape.values_of_all(&sides);
        let growths = row.tape.scan(|id, node, earlier: &[Growth]| {
            let of = |id: Id| &earlier[id.index()];
            let range = ranges[id.index()];
            let minus = -Interval::ONE;
            match node {
                // The slope of `ln |x|` is `1/x`.
                Node::Input(i) if !range.contains(0.0) => {
                    let size = corner[i as usize].abs();
                    let mut growth = Growth::plain(Interval::point(range.lo.signum()), n);
                    growth.exponent[0] = LN.over(size, size);
                    growth.exponent[1 + i as usize] = Interval::ONE / range;
                    growth
                }
                Node::Neg(a) => of(a).times(minus),
                Node::Add(a, b) | Node::Sum(a, b) => of(a).sum(of(b), &offsets),
                Node::Sub(a, b) => of(a).sum(&of(b).times(minus), &offsets),
                Node::Mul(a, b) => of(a).product(of(b)),
                Node::Div(a, b) => of(a).product(&of(b).power(-1)),
                Node::Powi(a, power) => of(a).power(power),
                Node::Call(f, ..) if let Some(rising) = self.exponential(id, &sides, &corner) => {
                    if f != &SINH && f != &COSH {
                        return rising;
                    }
                    let falling = rising.power(-1).times(if f == &SINH { minus } else { Interval::ONE });
                    rising.sum(&falling, &offsets).times(Interval::point(0.5))
                }
                _ => Growth::plain(range, n),
            }
        });
        let factor = growths[row.tape.outputs[0].index()].factor;
        !factor.is_empty() && factor.meet(row.allowed).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    #[test]
    fn a_tail_is_excluded_only_if_it_has_no_root() {
        let endless = f64::INFINITY;
        for (formula, from, to, has_no_root) in [
            ("exp(2x) - exp(x) - 6", 400.0, endless, true),
            ("2^x + 3^x - 5^x", 500.0, endless, true),
            ("2^x + 3^x - 5^x", -endless, -2000.0, true),
            ("x^3 - x^2 + exp(x)", 800.0, endless, true),
            ("sinh(x) - x^100", 900.0, endless, true),
            ("exp(x^2) - x exp(3x)", 30.0, endless, true),
            ("sinh(x) - x^100", 500.0, endless, false),
            ("exp(2x - 1000) - exp(x)", 800.0, endless, false),
            ("exp(2x - 1000) - exp(x)", 999.0, 1001.0, false),
            ("exp(x) sin(x) - 1", 800.0, endless, false),
            ("cosh(x) + sinh(x) - exp(-900)", -endless, -800.0, false),
        ] {
            let nlp = nlp(&format!("x; subject to {formula} == 0"));
            let row = &nlp.constraints.rows[0];
            let is_excluded = Exponentials::of(row).unwrap().exclude(row, &[Interval::new(from, to)]);
            assert_eq!(is_excluded, has_no_root, "{formula} from {from}");
        }
    }
}
