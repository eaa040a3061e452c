//! Random formulas for the property tests.

use crate::budget::Random;
use crate::front::lang::{Context, read};
use crate::ir::{Tape, func};
use crate::model::Model;
use crate::nlp::Nlp;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn tape(text: &str) -> Tape {
    Tape::clone(&model(text).formula)
}

pub fn model(text: &str) -> Model {
    read(text, &Context::default()).unwrap_or_else(|error| panic!("{text}\n{error}")).finished().model
}

/// The problem as it is minimised, without its additive constant.
pub fn nlp(text: &str) -> Nlp {
    Nlp::new(model(text).minimised().0).unwrap()
}

fn expression(random: &mut Random, depth: u32) -> String {
    if depth == 0 {
        return ["x", "y", "x", "y", "0.3", "2", "pi", "(x - 0.7)", "1"].choose(random).unwrap().to_string();
    }
    let kind = random.random_range(0..17);
    let function = *func::named().collect::<Vec<_>>().choose(random).unwrap();
    let power = random.random_range(-3..6);
    let comparison = *["<", ">=", "==", "!="].choose(random).unwrap();
    let [a, b, c] = [1, 1, 2].map(|less| {
        let depth = depth.saturating_sub(less + random.random_range(0..2));
        expression(random, depth)
    });
    match kind {
        0..4 => format!("({a} {} {b})", ["+", "-", "*", "/"][kind]),
        4 => format!("({a})^{power}"),
        5 => format!("if({a} {comparison} {c}, {b}, {c})"),
        6 => format!("(sum(sin(k + {a}) * {c}/k, k = 1..9))"),
        7 => format!("(ln(2 + exp({a})) + {c}/(1 + exp({b})))"),
        8 => format!("({a} * {b} - {c})"),
        9 => format!(
            "{}({a})",
            ["erfcx", "digamma", "lambertw", "normcdf", "heaviside", "factorial"].choose(random).unwrap()
        ),
        10 if power < 0 => format!("voigt({a}, {b}, {c})"),
        10 => format!("{}({power}, {a})", ["besselj", "besseli"].choose(random).unwrap()),
        _ if function.arity == 2 => format!("{}({a}, {b})", function.name),
        _ => format!("{}({a})", function.name),
    }
}

/// A formula in `x` and `y`, over every operator and function.
pub fn formula(random: &mut Random) -> String {
    format!("f(x, y) = {}", expression(random, 4))
}
