//! Random formulas and problems for the property tests.

use crate::budget::Random;
use crate::front::lang::{Context, read};
use crate::interval::Interval;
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

/// A random problem in a few whole variables, with knapsacks, conflicts and big Ms, and perhaps with products of binary
/// variables. If it `has_reals`, those have fixed charges.
pub fn integer_program(random: &mut Random, has_reals: bool) -> String {
    let mut names = vec!["a", "b", "c", "d", "k", "m"];
    let mut declarations = "binary a, b, c, d; integer k in [-2, 2]; integer m in [0, 3]".to_string();
    let mut rows = Vec::new();
    let mut objective = Vec::new();
    if has_reals {
        names.extend(["x", "y"]);
        declarations += "; x in [0, 3]; y in [-1, 1]";
        rows.push(format!("x <= {} a", [2.5, 3.0, 1000.0].choose(random).unwrap()));
        rows.push(format!("y <= {} m - 0.5", [0.5, 1.0, 40.0].choose(random).unwrap()));
        objective.push(["x^2 - 3x + 2a", "exp(x) - 5x + a", "0"].choose(random).unwrap().to_string());
    }
    let sum = |random: &mut Random, share: f64| {
        let chosen: Vec<_> = names.iter().filter(|_| random.random_bool(share)).collect();
        let unit = *[1.0, 1.0, 0.25, 0.1].choose(random).unwrap();
        let term = |name| format!("+ ({} * {unit}) {name}", random.random_range(-5..=9));
        let terms: Vec<String> = chosen.into_iter().map(term).collect();
        (format!("0 {}", terms.join(" ")), unit)
    };
    objective.push(format!("-({})", sum(random, 1.0).0));
    for _ in 0..random.random_range(2..5) {
        let (terms, unit) = sum(random, 0.6);
        let relation = if random.random_ratio(1, 10) { "==" } else { "<=" };
        rows.push(format!("{terms} + {unit} c {relation} {} * {unit}", random.random_range(0..12)));
    }
    match random.random_range(0..4) {
        0 => rows.extend(["b + c <= 1", "c + d <= 1", "b + d <= 1"].map(String::from)),
        1 => objective.push("9 (b c + c d + b d) - 7 (b + c + d)".into()),
        2 => rows.extend(["k <= 50 b", "m + k <= 1 + 20 d"].map(String::from)),
        _ => {}
    }
    format!("{declarations}; minimize {}; subject to {}", objective.join(" + "), rows.join("; "))
}

/// Every feasible point whose whole variables are whole, and whose others are multiples of a half.
pub fn feasible_grid(model: &Model) -> Vec<Vec<f64>> {
    let mut points = vec![Vec::new()];
    for variable in &model.variables {
        let range = variable.range();
        let step = if variable.integer { 1.0 } else { 0.5 };
        let values = (0..=(range.width() / step) as u32).map(|k| range.lo + step * f64::from(k));
        points = points.iter().flat_map(|x| values.clone().map(|value| [&x[..], &[value]].concat())).collect();
    }
    // The data have few digits, so a row that rounding leaves in doubt is met exactly.
    points.retain(|x| {
        let values = model.row_values.values(&Interval::points(x));
        values.iter().zip(&model.rows).all(|(value, row)| !value.meet(row.allowed).is_empty())
    });
    points
}
