//! Linear, convex and bilinear problems whose minima are known exactly, many of them degenerate or badly conditioned.

pub mod data;
pub mod point;

use super::{BRIEF, Exact, Random, Tally, binary, decimal, minimize, prove};
use crate::Problem;
use num_traits::{Signed, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

pub struct Planted {
    pub kind: &'static str,
    text: String,
    minimum: Exact,
}

fn tenths(random: &mut Random, most: i32) -> Exact {
    decimal(&format!("{}e-1", random.random_range(-most..=most)))
}

fn pick(random: &mut Random, numbers: &[&str]) -> Exact {
    decimal(numbers.choose(random).unwrap())
}

fn dot(a: &[Exact], b: &[Exact]) -> Exact {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn linear(coefficients: &[Exact], name: &str) -> String {
    let terms: Vec<String> = coefficients.iter().enumerate().map(|(i, c)| format!("({c}) * {name}{i}")).collect();
    terms.join(" + ")
}

/// Some are sparse, and some repeat the one before, exactly or all but.
fn directions(random: &mut Random, count: usize, n: usize) -> Vec<Vec<Exact>> {
    let mut found: Vec<Vec<Exact>> = Vec::new();
    for _ in 0..count {
        let mut direction: Vec<Exact> = (0..n).map(|_| tenths(random, 30) * pick(random, &["0", "1", "1"])).collect();
        if let Some(last) = found.last().filter(|_| random.random_ratio(1, 4)) {
            let (near, scale) = (pick(random, &["0", "1e-3", "1e-6", "1e-10"]), pick(random, &["1", "-1", "3"]));
            direction = last.iter().zip(direction).map(|(last, entry)| last * &scale + entry * &near).collect();
        }
        found.push(direction);
    }
    found
}

impl Planted {
    /// The cost is made from multipliers, so that the optimality conditions hold at a chosen point.
    fn convex(random: &mut Random, is_linear: bool) -> Self {
        // Past twenty variables, a linear program is left to the simplex method alone.
        let n = random.random_range(2..if is_linear { 32 } else { 16 });
        let x: Vec<Exact> = (0..n).map(|_| tenths(random, 50)).collect();
        let (mut cost, mut statements) = (vec![Exact::zero(); n], Vec::new());
        let multiplier = |random: &mut Random| pick(random, &["0", "1e-7", "0.3", "1", "2", "70"]);
        for i in 0..n {
            let (far, kind) = (pick(random, &["1", "10", "1e7"]), random.random_range(0..5));
            let (below, above) = (&x[i] - &far, &x[i] + &far);
            cost[i] = multiplier(random) * decimal(["1", "-1", "0", "0", "0"][kind]);
            statements.push(match kind {
                0 => format!("x{i} in [{}, inf]", x[i]),
                1 => format!("x{i} in [{below}, {}]", x[i]),
                2 => format!("var x{i}"),
                _ => format!("x{i} in [{below}, {above}]"),
            });
        }
        let rows = random.random_range(1..2 * n);
        for row in directions(random, rows, n).into_iter().filter(|row| !row.iter().all(Exact::is_zero)) {
            let (kind, scale) = (random.random_range(0..5), pick(random, &["1", "1", "1", "1e-6", "1e5"]));
            let (weight, slack) =
                if kind == 0 { (Exact::zero(), decimal("0.5")) } else { (multiplier(random), Exact::zero()) };
            cost.iter_mut().zip(&row).for_each(|(cost, entry)| *cost -= &weight * entry);
            let row: Vec<Exact> = row.iter().map(|entry| entry * &scale).collect();
            let (relation, level) = (if kind == 1 { "==" } else { "<=" }, dot(&row, &x) + slack * scale);
            statements.push(format!("subject to {} {relation} {level}", linear(&row, "x")));
        }
        let (mut objective, mut minimum) = (linear(&cost, "x"), dot(&cost, &x));
        let terms = if is_linear { 0 } else { random.random_range(1..2 * n) };
        let is_expanded = random.random_ratio(1, 3);
        for direction in directions(random, terms, n) {
            // Each term is least where this is zero.
            let (level, form) = (dot(&direction, &x), linear(&direction, "x"));
            let shapes =
                [("T^2", "0"), ("abs(T)", "0"), ("exp(T) - T", "1"), ("hypot(T, 2)", "2"), ("max(T, -2T)", "0")];
            let (shape, least) = *shapes.choose(random).unwrap();
            if is_expanded {
                let products = direction.iter().enumerate().map(|(i, c)| format!("({c}) * x{i} * ({form})"));
                objective += &format!(" + {} - 2 * ({level}) * ({form})", products.collect::<Vec<_>>().join(" + "));
                minimum -= &level * &level;
            } else {
                objective += &format!(" + {}", shape.replace('T', &format!("({form} - ({level}))")));
                minimum += decimal(least);
            }
        }
        let text = format!("minimize {objective}\n{}", statements.join("\n"));
        Self { kind: if is_linear { "linear" } else { "convex" }, text, minimum }
    }

    /// With `x` in a box and `y` in a simplex, the minimum is at a pair of corners.
    fn bilinear(random: &mut Random) -> Self {
        let (n, m) = (random.random_range(2..7), random.random_range(2..7));
        let (matrix, cost) = (directions(random, m, n), directions(random, 1, n).remove(0));
        let (mut statements, mut sides) = (Vec::new(), Vec::new());
        for i in 0..n {
            let (is_whole, from) = (random.random_ratio(1, 4), tenths(random, 30));
            let from = if is_whole { from.floor() } else { from };
            let to = &from + pick(random, &["1", "3", "1000"]);
            statements.push(format!("{}x{i} in [{from}, {to}]", if is_whole { "integer " } else { "" }));
            sides.push([from, to]);
        }
        statements.extend((0..m).map(|j| format!("y{j} in [0, 1]")));
        statements.push(format!("subject to {} == 0.7", linear(&vec![decimal("0.7"); m], "y")));
        let least_with = |row: &Vec<Exact>| -> Exact {
            let slopes = row.iter().zip(&cost).map(|(a, b)| a + b);
            slopes.zip(&sides).map(|(slope, side)| &side[usize::from(slope.is_negative())] * slope).sum()
        };
        let products = matrix.iter().enumerate().map(|(j, row)| format!("y{j} * ({})", linear(row, "x")));
        let value = format!("{} + {}", linear(&cost, "x"), products.collect::<Vec<_>>().join(" + "));
        statements.push(match random.random_range(0..3) {
            0 => format!("minimize {value}"),
            kind => format!("minimize t\nsubject to {value} {} t", if kind == 1 { "<=" } else { "==" }),
        });
        Self { kind: "bilinear", text: statements.join("\n"), minimum: matrix.iter().map(least_with).min().unwrap() }
    }

    pub fn random(random: &mut Random) -> Self {
        match random.random_range(0..3) {
            0 => Self::bilinear(random),
            kind => Self::convex(random, kind == 1),
        }
    }

    pub fn check(&self, tally: &mut Tally) {
        let text = &format!("{}\n# minimum {}", self.text, self.minimum);
        let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let proof = prove(&problem, 15.0 * BRIEF);
        proof.lower().into_iter().for_each(|lower| tally.claim("lower bound", binary(lower) <= self.minimum, text));
        proof.upper().into_iter().for_each(|upper| tally.claim("upper bound", binary(upper) >= self.minimum, text));
        if proof.proved() {
            tally.claim(self.kind, proof.upper().is_some(), text);
        }
        if self.kind != "bilinear" {
            // Every local minimum of a convex problem is a global one.
            let solution = minimize(&problem, 2.5 * BRIEF);
            let is_global = |value: f64| {
                (binary(value) - &self.minimum).abs() <= decimal("1e-4") * (self.minimum.abs() + decimal("1"))
            };
            let mut others = solution.minima().iter().skip(1).filter_map(|other| other.value());
            tally.claim("other minima", others.all(is_global), text);
        }
    }
}
