use super::Nlp;
use crate::budget::Random;
use crate::interval::{Decoration, Interval};
use crate::ir::program::Port;
use crate::ir::{Graph, Id, Tape, ad, roll};
use crate::model::{Model, Row};
use crate::testing::{formula, model, nlp, tape};
use rand::{RngExt, SeedableRng};

const VARIABLES: usize = 10;

/// A few random formulas, each on several random pairs of variables, so that rows share shapes and subexpressions.
fn random_model(random: &mut Random) -> Model {
    let mut g = Graph::default();
    let mut values: Vec<Id> = Vec::new();
    for _ in 0..random.random_range(1..4) {
        let shape = tape(&formula(random));
        for _ in 0..random.random_range(1..6) {
            let pair = [(); 2].map(|()| random.random_range(0..VARIABLES));
            values.push(g.import(&shape, |g, i| g.input(pair[i]))[0]);
        }
    }
    let objective = values[0];
    let hub = g.input(0);
    let all: Vec<Id> = (0..VARIABLES).map(|i| g.input(i)).collect();
    let total = g.sum(&all);
    if random.random() {
        values.extend([total, total, g.mul(hub, total)]);
    }
    let extract = |outputs: &[Id]| Tape { inputs: VARIABLES, ..g.extract(outputs) }.into();
    Model {
        formula: extract(&[objective]),
        row_values: extract(&values),
        rows: vec![Row::new(String::new(), Interval::UNIT); values.len()],
        ..model(&format!("sum(x[i]^2, i = 1..{VARIABLES})"))
    }
}

/// The value, gradient and Hessian's triangle from the interpreter, unless rounding near `x` could change them much.
fn interpreted(function: &Tape, x: &[f64]) -> Option<Vec<f64>> {
    let gradient = ad::gradient(function, VARIABLES);
    let hessian = ad::hessian(&gradient);
    let nearby: Vec<Interval> = x.iter().map(|&x| Interval::new(x - 1e-13, x + 1e-13)).collect();
    let enclosures = [gradient.values(&nearby), hessian.values(&nearby)].concat();
    let is_tame = enclosures.iter().all(|y| y.width() < 1e-8 && y.magnitude() < 1e4);
    (is_tame && enclosures[0].decoration == Decoration::Smooth)
        .then(|| [gradient.values(x), hessian.values(x)].concat())
}

#[test]
fn compiled_rows_jacobian_and_hessian_agree_with_the_interpreter() {
    let mut rows = 0;
    let mut slopes = 0;
    let mut curvatures = 0;
    let mut rolled = 0;
    for seed in 0..400 {
        let mut random = Random::seed_from_u64(seed);
        let nlp = Nlp::new(random_model(&mut random)).unwrap();
        let x: Vec<f64> = (0..VARIABLES).map(|_| random.random_range(0.05..1.5)).collect();
        let multipliers: Vec<f64> = nlp.rows.iter().map(|_| random.random_range(-2.0..2.0)).collect();
        let agree = |got: f64, expected: f64| {
            assert!((got - expected).abs() <= 1e-6, "seed {seed}: {got} for {expected}");
            usize::from(expected != 0.0)
        };

        let linear = nlp.constraints.at(&x);
        let mut lagrangian = interpreted(&nlp.formula, &x);
        for (j, &output) in nlp.row_values.outputs.iter().enumerate() {
            let Some(expected) = interpreted(&nlp.row_values.extract(&[output]), &x) else {
                lagrangian = None;
                continue;
            };
            rows += agree(linear.values[j], expected[0]);
            let jacobian = linear.dense_jacobian(&[j], &Vec::from_iter(0..VARIABLES));
            slopes += jacobian.iter().zip(&expected[1..]).map(|(&got, &slope)| agree(got, slope)).sum::<usize>();
            if let Some(sum) = &mut lagrangian {
                crate::linalg::add_scaled(sum, multipliers[j], &expected);
            }
        }

        let Some(expected) = lagrangian else { continue };
        let compiled = nlp.lagrangian().unwrap();
        let mut triangle = vec![0.0; VARIABLES * (VARIABLES + 1) / 2];
        for (&(i, j), value) in compiled.entries.iter().zip(compiled.hessian(&x, &multipliers).unwrap()) {
            triangle[i * (i + 1) / 2 + j] = value;
        }
        slopes +=
            compiled.gradient(&x, &multipliers).iter().zip(&expected[1..]).map(|(&a, &b)| agree(a, b)).sum::<usize>();
        curvatures += triangle.iter().zip(&expected[1 + VARIABLES..]).map(|(&a, &b)| agree(a, b)).sum::<usize>();
        rolled += usize::from(nlp.row_values.nodes.len() > 200);
    }
    let compared = format!("{rows} rows, {slopes} slopes and {curvatures} curvatures not zero; {rolled} large models");
    println!("{compared}");
    assert!(rows > 1500 && slopes > 5000 && curvatures > 1200 && rolled > 10, "{compared}");
}

#[test]
fn ten_thousand_variables_with_a_dense_row_stay_sparse() {
    let n = 10_000;
    let nlp = nlp("sum((x[i] - x[i+1])^2, i = 1..9999)
        subject to x[1] * sum(x[i], i = 1..10000) <= 1
        x[i]^2 <= i + x[i+1], i = 1..9999");
    let x: Vec<f64> = (1..=n).map(|i| i as f64).collect();
    let total = (n * (n + 1) / 2) as f64;
    assert_eq!(nlp.constraints.non_zeros(), n + 2 * (n - 1));
    let linear = nlp.constraints.at(&x);
    assert_eq!([linear.values[0], linear.values[100]], [total - 1.0, 1e4 - 201.0]);
    assert!(linear.slopes(0).all(|(i, slope)| slope == if i == 0 { total + 1.0 } else { 1.0 }));
    assert_eq!(Vec::from_iter(linear.slopes(100)), [(99, 200.0), (100, -1.0)]);
    assert!(roll::rolled(&nlp.row_values, &[(Port::Values, n)]).blocks.len() < 10, "rows share their loops");

    let lagrangian = nlp.lagrangian().unwrap();
    assert_eq!(lagrangian.entries.len(), n + (n - 1) + (n - 2));
    assert_eq!(lagrangian.products(), 4, "three for the band and one for the dense column");
    for (&(i, j), value) in lagrangian.entries.iter().zip(lagrangian.hessian(&x, &vec![3.0; n]).unwrap()) {
        let expected = match (i, j) {
            (0, 0) => 14.0,
            (1, 0) => 1.0,
            (_, 0) => 3.0,
            _ if i != j => -2.0,
            _ if i == n - 1 => 2.0,
            _ => 10.0,
        };
        assert_eq!(value, expected, "at {i}, {j}");
    }
}

#[test]
fn numbers_in_loops_keep_their_enclosures() {
    let program = roll::rolled(&tape("sum(sin(x[k] + k/7), k = 1..6)"), &[(Port::Values, 1)]);
    let derived = program.gradient(6, true, ad::Rule::Plain);
    let numbers: Vec<_> =
        derived.blocks.iter().flat_map(|block| &block.numbers).flat_map(|column| column.iter()).collect();
    assert_eq!(numbers.len(), 6);
    for (k, number) in (1..).zip(numbers) {
        // A fused product rounds once, so its sign is exact.
        let error = |end: f64| end.mul_add(7.0, -f64::from(k));
        assert!(error(number.range().lo) < 0.0 && error(number.range().hi) > 0.0, "{number:?}");
    }
}

#[test]
fn a_two_sided_row_is_broken_past_either_end() {
    let mut band = model("x + y");
    band.row_values = model("x - y").formula;
    band.rows.push(Row::new(String::new(), Interval::new(-1.0, 2.0)));
    let nlp = Nlp::new(band).unwrap();
    let violation = |x: [f64; 2]| nlp.constraints.violation(&x, &nlp.region);
    assert_eq!([[1.0, 4.0], [1.0, 2.0], [2.0, 1.0], [7.0, 1.0]].map(violation), [2.0 / 6.0, 0.0, 0.0, 4.0 / 10.0]);
    let is_active = |x: [f64; 2]| nlp.constraints.at(&x).is_active(0, 1e-9, &nlp.region);
    assert_eq!([[1.0, 2.0], [2.0, 1.0], [3.0, 1.0]].map(is_active), [true, false, true]);
}
