//! Random problems, whose every claim is checked in exact rational arithmetic.
//!
//! The formulas use only operations that keep fractions exact, with decimal constants that doubles do not hold, jumps,
//! extreme scales, integers and constraints. The oracle tries every whole point and a grid of decimals, on which the
//! jumps lie. `planted` has larger problems that are built round their minima. `SA_JIT_SOUNDNESS_CASES` sets the
//! number of problems.

mod calculus;
mod cases;
mod planted;

use crate::budget::counted::timed;
use crate::{Options, Problem, Proof, Solution, Status, Values};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;

type Exact = num_rational::Ratio<BigInt>;

fn decimal(text: &str) -> Exact {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, places) = digits.split_once('.').unwrap_or((digits, ""));
    let ten = Exact::from_integer(10.into());
    Exact::from_integer(format!("{whole}{places}").parse().unwrap())
        * ten.pow(exponent.parse::<i32>().unwrap() - places.len() as i32)
}

/// The double's own value.
fn binary(x: f64) -> Exact {
    let (mantissa, exponent, sign) = num_traits::float::FloatCore::integer_decode(x);
    Exact::from_integer(BigInt::from(mantissa) * sign) * decimal("2").pow(exponent.into())
}

enum Term {
    Number(&'static str),
    Variable(usize),
    Apply(&'static str, Vec<Term>),
}

const NAMES: [&str; 2] = ["x", "y"];
const NUMBERS: [&str; 12] = ["0.1", "0.3", "0.7", "0.07", "1.1", "0.29", "2", "3", "10", "0.5", "100", "2.5"];
const EXTREMES: [&str; 6] = ["1e-30", "1e30", "1e17", "10000000000000001", "1e-9", "1e120"];

const TABLE: [&str; 5] = ["0.3", "2.5", "0.07", "10", "1.1"];

/// `mod(floor(x), 5)`.
fn small_remainder(x: Exact) -> i32 {
    i32::try_from(x.floor().to_integer() % BigInt::from(5)).unwrap().rem_euclid(5)
}

/// What every problem's text begins with.
fn definitions() -> String {
    format!("imaginary j; c = [{}]", TABLE.join(", "))
}

impl Term {
    fn random(random: &mut Random, variables: usize, depth: u32) -> Self {
        let variable = Self::Variable(random.random_range(0..variables));
        let number =
            Self::Number(if random.random_ratio(1, 25) { &EXTREMES[..] } else { &NUMBERS[..] }.choose(random).unwrap());
        if depth == 0 {
            return match random.random_range(0..6) {
                0 => number,
                1 => Self::Apply("-", vec![variable, number]),
                2 => variable,
                _ => Self::Apply("*", vec![number, variable]),
            };
        }
        let operations =
            ["+", "+", "-", "-", "*", "/", "square", "abs", "floor", "floor", "ceil", "min", "max", "if", "mod"];
        let of_arrays = ["norm", "dot", "complex", "heaviside"];
        let of_domains = ["power", "half power", "real part", "imaginary part"];
        let kind = match random.random_range(0..8) {
            0 => &of_arrays[..],
            1 => &of_domains,
            _ => &operations,
        };
        let operation = *kind.choose(random).unwrap();
        let arity = match operation {
            "square" | "abs" | "floor" | "ceil" | "mod" | "heaviside" => 1,
            "if" => 3,
            _ => 2,
        };
        let mut operands: Vec<Self> = Vec::new();
        for _ in 0..arity {
            let depth = random.random_range(0..depth);
            operands.push(Self::random(random, variables, depth));
        }
        operands.extend(["mod", "if"].contains(&operation).then_some(number));
        Self::Apply(operation, operands)
    }

    fn text(&self) -> String {
        let (operation, operands) = match self {
            Self::Number(text) => return text.to_string(),
            Self::Variable(i) => return NAMES[*i].into(),
            Self::Apply(operation, operands) => (*operation, operands.iter().map(Self::text).collect::<Vec<_>>()),
        };
        match (operation, &operands[..]) {
            ("+" | "-" | "*" | "/", [a, b]) => format!("({a} {operation} {b})"),
            ("sum", [a, b]) => format!("sum(if(i == 1, {a}, {b}), i = 1..2)"),
            ("norm", [a, b]) => format!("norm([{a}, {b}], 1)"),
            ("dot", [a, b]) => format!("dot([{a}, 0.3], [0.7, {b}])"),
            ("complex", [a, b]) => format!("re(({a} + j*{b})^2/(1 + j))"),
            ("power", [a, b]) => format!("({a})^(mod(floor({b}), 5) - 1)"),
            ("half power", [a, b]) => format!("(-1 - abs({a}))^(mod(floor({b}), 5)/2)"),
            ("real part", [a, b]) => format!("re({a} + j/({b}))"),
            ("imaginary part", [a, b]) => format!("im(j*{a} + 1/({b}))"),
            ("entry", [k, otherwise]) => format!("if({k} > 1, c[{k}], {otherwise})"),
            ("square", [a]) => format!("({a})^2"),
            ("if", [a, b, c, level]) => format!("if({a} >= {level}, {b}, {c})"),
            _ => format!("{operation}({})", operands.join(", ")),
        }
    }

    /// `None` where it is undefined.
    fn at(&self, x: &[Exact]) -> Option<Exact> {
        let (operation, operands) = match self {
            Self::Number(text) => return Some(decimal(text)),
            Self::Variable(i) => return Some(x[*i].clone()),
            Self::Apply(operation, operands) => (*operation, operands),
        };
        let operand = |k: usize| operands[k].at(x);
        let a = operand(0)?;
        Some(match operation {
            "+" | "sum" => a + operand(1)?,
            "-" => a - operand(1)?,
            "*" => a * operand(1)?,
            "/" => a / operand(1).filter(|b| !b.is_zero())?,
            "power" => {
                let exponent = small_remainder(operand(1)?) - 1;
                (exponent >= 0 || !a.is_zero()).then(|| a.pow(exponent))?
            }
            "half power" => {
                let halves = small_remainder(operand(1)?);
                (halves % 2 == 0).then(|| (-a.abs() - decimal("1")).pow(halves / 2))?
            }
            "real part" | "imaginary part" => operand(1).filter(|b| !b.is_zero()).map(|_| a)?,
            "entry" if a > decimal("1") => decimal(TABLE.get(usize::try_from(a.to_integer()).ok()? - 1)?),
            "entry" => operand(1)?,
            "square" => &a * &a,
            "norm" => a.abs() + operand(1)?.abs(),
            "dot" => a * decimal("0.7") + operand(1)? * decimal("0.3"),
            "complex" => operand(1).map(|b| (&a * &a - &b * &b) / decimal("2") + a * b)?,
            "heaviside" => (a.signum() + decimal("1")) / decimal("2"),
            "abs" => a.abs(),
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "min" => a.min(operand(1)?),
            "max" => a.max(operand(1)?),
            "mod" => &a - operand(1)? * (&a / operand(1)?).floor(),
            _ => operand(if a >= operand(3)? { 1 } else { 2 })?,
        })
    }
}

struct Case {
    objective: Term,
    /// A formula, and the number that it may not exceed.
    row: Option<(Term, &'static str)>,
    /// For each variable: its range in tenths, and whether it is whole.
    variables: Vec<(i32, i32, bool)>,
}

impl Case {
    fn random(random: &mut Random) -> Self {
        let count = random.random_range(1..=2);
        let mut variable = || {
            let (is_whole, from) = (random.random(), *[-30, -7, 0, 3, 29, 100].choose(random).unwrap());
            let length = random.random_range(5..if count == 1 { 120 } else { 30 });
            if is_whole { (10 * from, 10 * (from + length), true) } else { (from, from + length, false) }
        };
        let variables: Vec<_> = (0..count).map(|_| variable()).collect();
        // A shallow formula often splits into one for each variable.
        let depth = *[0, 1, 3, 3, 3, 3].choose(random).unwrap();
        let mut objective = Term::random(random, count, depth);
        for i in 0..count {
            let slope =
                Term::Apply("*", vec![Term::Number(["0.01", "0.1", "1"].choose(random).unwrap()), Term::Variable(i)]);
            objective = Term::Apply(["+", "-"].choose(random).unwrap(), vec![objective, slope]);
        }
        if variables[0].2 && variables[0].0 <= 30 && random.random_ratio(1, 3) {
            let entry = Term::Apply("entry", vec![Term::Variable(0), Term::random(random, count, 0)]);
            objective = Term::Apply("+", vec![objective, entry]);
        }
        for operation in ["+", "sum", "-"].repeat(usize::from(random.random_ratio(1, 3))) {
            objective = Term::Apply(operation, vec![objective, Term::Number(NUMBERS.choose(random).unwrap())]);
        }
        if random.random_ratio(1, 6) {
            objective = Term::Apply("*", vec![Term::Number(EXTREMES.choose(random).unwrap()), objective]);
        }
        let row = random.random_ratio(1, 3).then(|| (Term::random(random, count, 2), *NUMBERS.choose(random).unwrap()));
        Self { objective, row, variables }
    }

    fn text(&self) -> String {
        let mut text = format!("{}; minimize {}", definitions(), self.objective.text());
        for (&(from, to, is_whole), name) in self.variables.iter().zip(NAMES) {
            text += &format!("; {}{name} in [{from}/10, {to}/10]", if is_whole { "integer " } else { "" });
        }
        self.row.iter().fold(text, |text, (row, limit)| format!("{text}; subject to 0 + {} <= {limit}", row.text()))
    }

    fn is_discrete(&self) -> bool {
        self.variables.iter().all(|&(.., is_whole)| is_whole)
    }

    /// The least value at a feasible point of the grid. If every variable is whole, that is the minimum.
    fn least_on_grid(&self) -> Option<Exact> {
        let mut points: Vec<Vec<Exact>> = vec![Vec::new()];
        for &(from, to, is_whole) in &self.variables {
            let line =
                (from..=to).step_by(if is_whole { 10 } else { 1 }).map(|tenths| decimal(&format!("{tenths}e-1")));
            points =
                line.flat_map(|x| points.iter().map(move |rest| [rest.clone(), vec![x.clone()]].concat())).collect();
        }
        let is_feasible = |x: &&Vec<Exact>| {
            self.row.iter().all(|(row, limit)| row.at(x).is_some_and(|value| value <= decimal(limit)))
        };
        points.iter().filter(is_feasible).filter_map(|x| self.objective.at(x)).min()
    }

    /// The true values at a reported point, read as the decimals that it prints as and as its doubles.
    fn values_at(&self, point: &Values) -> Vec<Exact> {
        let readings: [fn(f64) -> Exact; 2] = [|x| decimal(&format!("{x:e}")), binary];
        let mixed = (0..4).map(|bits: usize| {
            point.as_slice().iter().enumerate().map(|(i, &x)| readings[bits >> i & 1](x)).collect::<Vec<_>>()
        });
        mixed.filter_map(|x| self.objective.at(&x)).collect()
    }
}

#[derive(Default)]
struct Tally {
    checked: BTreeMap<&'static str, usize>,
    false_claims: Vec<String>,
}

impl Tally {
    fn claim(&mut self, kind: &'static str, holds: bool, text: &str) {
        *self.checked.entry(kind).or_default() += 1;
        self.false_claims.extend((!holds).then(|| format!("{kind}: {text}")));
    }

    fn bounds(&mut self, case: &Case, least: &Option<Exact>, lower: Option<f64>, upper: Option<f64>) {
        if let Some((lower, least)) = lower.zip(least.as_ref()) {
            self.claim("lower bound", binary(lower) <= *least, &case.text());
        }
        if let Some(upper) = upper.filter(|_| case.is_discrete()) {
            self.claim("upper bound", least.as_ref().is_some_and(|least| *least <= binary(upper)), &case.text());
        }
    }

    fn check(&mut self, case: &Case) {
        let text = case.text();
        let least = case.least_on_grid();
        let problem = Problem::parse(&text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let solution = minimize(&problem, BRIEF);
        let proof = prove(&problem, BRIEF);
        self.bounds(case, &least, solution.lower(), solution.upper());
        self.bounds(case, &least, proof.lower(), proof.upper());
        for (status, proved) in [(solution.status(), solution.proved()), (proof.status(), proof.proved())] {
            if proved && matches!(status, Status::Infeasible | Status::Undefined) {
                self.claim("no feasible point", least.is_none(), &text);
            } else if case.is_discrete() {
                self.claim(
                    "a finite set has a minimum",
                    !matches!(status, Status::Unbounded | Status::NotAttained),
                    &text,
                );
            }
        }
        let (Status::Minimum, Some(value), Some(point)) = (solution.status(), solution.value(), solution.point())
        else {
            return;
        };
        let value = binary(value);
        let is_near = |truth: &Exact| {
            (truth - &value).abs() <= decimal("1e-9") * (value.abs() + decimal("1e-40").max(truth.abs()))
        };
        self.claim("value", case.values_at(point).iter().any(is_near), &text);
        if let Some(least) = least.filter(|_| solution.proved()) {
            let slack = decimal("1e-6") * value.abs().max(decimal("1"));
            self.claim(
                if case.row.is_some() { "proved under a constraint" } else { "proved" },
                value <= least + slack,
                &text,
            );
        }
    }
}

/// Random problems, with each variable confined to a few points of its grid.
#[test]
fn no_claim_about_choices_is_false() {
    let mut proved = 0;
    let mut enclosed = 0;
    for seed in 0..cases(150) {
        let mut random = Random::seed_from_u64(seed);
        let case = Case { row: None, ..Case::random(&mut random) };
        let mut text = format!("{}; minimize {}", definitions(), case.objective.text());
        let mut points: Vec<Vec<Exact>> = vec![Vec::new()];
        for (&(from, to, is_whole), name) in case.variables.iter().zip(NAMES) {
            let step = if is_whole { 10 } else { 1 };
            let choices: Vec<String> =
                (0..5).map(|_| format!("{}e-1", random.random_range(from..=to) / step * step)).collect();
            text += &format!("; {name} in {{{}}}", choices.join(", "));
            let extended =
                |x: &String| points.iter().map(|rest| [rest.clone(), vec![decimal(x)]].concat()).collect::<Vec<_>>();
            points = choices.iter().flat_map(extended).collect();
        }
        let least = points.iter().filter_map(|x| case.objective.at(x)).min();
        let proof = prove(&Problem::parse(&text).unwrap(), BRIEF);
        assert!(proof.lower().zip(least.as_ref()).is_none_or(|(lower, least)| binary(lower) <= *least), "{text}");
        assert!(
            proof.upper().is_none_or(|upper| least.as_ref().is_some_and(|least| *least <= binary(upper))),
            "{text}"
        );
        assert!(!(proof.proved() && proof.point().is_none() && least.is_some()), "{text}");
        proved += u64::from(proof.proved());
        enclosed += u64::from(least.is_some() && proof.lower().is_some() && proof.upper().is_some());
    }
    println!("{proved} proved, {enclosed} enclosed");
    assert!(proved.min(enclosed) >= cases(150) / 3, "{proved} proved, {enclosed} enclosed");
}

/// A short limit on a run, in interpreted operations. A limit changes how many claims are made, and must never change
/// whether they are true.
const BRIEF: f64 = 1e6;

fn prove(problem: &Problem, operations: f64) -> Proof {
    timed(|| problem.prove(&Options::new().threads(1).time(operations))).0.unwrap()
}

fn minimize(problem: &Problem, operations: f64) -> Solution {
    timed(|| problem.minimize(&Options::new().threads(1).time(operations))).0.unwrap()
}

fn cases(usual: u64) -> u64 {
    std::env::var("SA_JIT_SOUNDNESS_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn an_interrupted_proof_is_still_true() {
    let text = "x[1..12] in [-2, 2]; sum(sum((x[i] - x[j])^2 + (x[i] - x[j])^4 + x[i] x[j], j = 1..12), i = 1..12) - sum(x[i], i = 1..12)";
    let mut open = 0;
    for moment in (10..24).map(|power| 2f64.powi(power)) {
        let options = Options::new().threads(1).on_progress(move |progress| progress.seconds() < moment);
        let problem = Problem::parse(text).unwrap();
        // The earliest moments come while the problem is being compiled.
        let Ok(proof) = timed(|| problem.prove(&options)).0 else { continue };
        assert!(proof.lower().is_none_or(|lower| lower <= -0.25), "{proof}");
        assert!(proof.upper().is_none_or(|upper| upper >= -0.25), "{proof}");
        open += usize::from(!proof.proved() && proof.lower().is_some() && proof.upper().is_some());
    }
    println!("{open} open");
    assert!(open >= 2, "{open}");
}

#[test]
fn no_claim_about_a_linear_convex_or_bilinear_problem_is_false() {
    let cases = cases(240);
    let mut tally = Tally::default();
    (0..cases).for_each(|seed| planted::Planted::random(&mut Random::seed_from_u64(seed)).check(&mut tally));
    println!("{:#?}", tally.checked);
    assert_eq!(tally.false_claims, [""; 0]);
    assert_eq!(tally.checked.len(), 6, "{:?}", tally.checked);
    assert!(tally.checked.values().all(|&count| count as u64 >= cases / 12), "{:?}", tally.checked);
}

#[test]
fn no_claim_about_a_convex_sum_over_data_is_false() {
    let cases = cases(600) / 10;
    let mut tally = Tally::default();
    (0..cases).for_each(|seed| planted::data::PlantedSum::random(&mut Random::seed_from_u64(seed)).check(&mut tally));
    println!("{:#?}", tally.checked);
    assert_eq!(tally.false_claims, [""; 0]);
    assert_eq!(tally.checked.len(), 4, "{:?}", tally.checked);
    assert!(tally.checked.values().all(|&count| count as u64 >= cases / 4), "{:?}", tally.checked);
}

#[test]
fn no_claim_rules_out_a_planted_point() {
    let cases = cases(200);
    let mut tally = Tally::default();
    let problems = (0..cases).filter_map(|seed| planted::point::PlantedPoint::random(&mut Random::seed_from_u64(seed)));
    problems.for_each(|problem| problem.check(&mut tally));
    println!("{:#?}", tally.checked);
    assert_eq!(tally.false_claims, [""; 0]);
    assert_eq!(tally.checked.len(), 3, "{:?}", tally.checked);
    assert!(tally.checked.values().all(|&count| count as u64 >= cases / 10), "{:?}", tally.checked);
}

#[test]
fn no_claim_about_a_random_problem_is_false() {
    let cases = cases(600);
    let mut tally = Tally::default();
    (0..cases).for_each(|seed| tally.check(&Case::random(&mut Random::seed_from_u64(seed))));
    println!("{:#?}", tally.checked);
    assert_eq!(tally.false_claims, [""; 0]);
    assert_eq!(tally.checked.len(), 7, "{:?}", tally.checked);
    assert!(tally.checked.values().all(|&count| count as u64 >= cases / 40), "{:?}", tally.checked);
}
