//! A sum that stays a loop is the same function as the sum written out.

use crate::codegen::Compiled;
use crate::front::lang::{Context, read};
use crate::front::table::Matrix;
use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::{Tape, ad};
use crate::model::Model;
use crate::testing::{formula, seeded};
use rand::SeedableRng;

const ROWS: usize = 30;

/// As a loop if it can be one, and written out.
fn both(text: &str) -> [Result<Model, String>; 2] {
    let sequence: Vec<String> = (1..=ROWS).map(|k| format!("x/{k} + y^{}", k % 3)).collect();
    let text = &text.replace("SEQUENCE", &sequence.join(", "));
    let column = |name: &str, cell: fn(f64) -> f64| (name.into(), (0..ROWS).map(|k| cell(k as f64)).collect());
    let columns = vec![column("t", |k| k / 10.0), column("u", |k| (k * k) % 7.0)];
    let matrix = Matrix {
        lengths: vec![ROWS, 2],
        columns: vec![column("", |k| k / 4.0).1, column("", |k| (k * k % 5.0 + 0.3) / 8.0).1],
    };
    let entries = |j: usize| (0..ROWS).map(|i| ((i * i + 3 * i * j + j) % 19) as f64 / 100.0 - 0.09).collect();
    let square = Matrix { lengths: vec![ROWS, ROWS], columns: (0..ROWS).map(entries).collect() };
    let named = [("M", matrix), ("S", square)].into_iter().filter(|(name, _)| text.contains(name));
    let matrices = named.map(|(name, matrix)| (name.into(), matrix)).collect();
    let context = Context { columns, matrices, ..Context::default() };
    [Some(ROWS - 5), None].map(|long_loop| match read(text, &Context { long_loop, ..context.clone() }) {
        Ok(parsed) => parsed.check_odd_roots().map(|()| parsed.finished().model).map_err(|why| why.message().into()),
        Err(error) => Err(error.message().into()),
    })
}

fn is_near(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * (1.0 + b.abs()) || (a.is_nan() && b.is_nan())
}

/// The value, the gradient and the Hessian by the interpreter, and again from machine code.
fn derivatives(tape: &Tape, x: &[f64]) -> Vec<f64> {
    let gradient = ad::gradient(tape, x.len());
    let compiled = Compiled::new(tape.clone().into(), x.len()).unwrap();
    let mut evaluator = compiled.evaluator();
    let mut slopes = vec![0.0; x.len()];
    let value = evaluator.gradient(x, &mut slopes);
    let hessian = evaluator.hessian(x).unwrap().as_slice().to_vec();
    [gradient.values(x), ad::hessian(&gradient).values(x), vec![value], slopes, hessian].concat()
}

#[test]
fn loops_have_the_values_and_derivatives_of_their_sums() {
    for (text, must_be_loop) in [
        ("sum(sin(x + i)/i, i = 1..30)", true),
        ("sum(ln(y) + (t[i] - x)^2/(2y^2), i = 1..30)^2 + x", true),
        ("sum(abs(x)^i (-1)^i + y u[31 - i], i = 1..30)", true),
        ("sum(x^i + y, i = 1..30)", true),
        ("sum(y x^u)", true),
        ("sum(if(i > 1, x y, x^(1 + (i - 1) y)), i = 1..30)", true),
        ("sum(if(u[i] > 0, y, x^(2 + u[i] y)), i = 1..30)", true),
        ("sum(if(i > 1, y, x^(i/2 + 0.5)) + (-1)^(i + floor(y)), i = 1..30)", false),
        ("sum((t + x^2)^(1/3) + (y u)^(2/3)); y >= 0", true),
        ("sum((sqrt(3 - 0.1i) x + floor(0.1i) y + mod(i, 3))^2, i = 1..30)", true),
        ("sum(lgamma(y) + t/y - (x - 1) ln(u + 1))", false),
        ("sum(exp(M [x, y]) - u .* (M [y, 2]))", true),
        ("sum(ln(1 + exp(-M [x, y])))", true),
        (
            "sum(max(x u, t - 2) + min(y t, u) ceil(x t) + sqrt(u + y) + if(y t <= u, x, y) + if(u == floor(y), x, 0))",
            true,
        ),
        ("norm(M [x, y] - u, 1) + norm(t - x, 2)", true),
        ("v = [SEQUENCE]; sum(sin(S v - t + x))", true),
        ("v = [SEQUENCE]; 2v' S v + x", true),
        ("v = [SEQUENCE]; v @ S @ exp(v)", true),
        ("sum(ln((y + t)^40 exp(-x^2 - u)))", true),
        ("sum(if(u[i] > 0, ln(u[i]) x, y^2), i = 1..30)", true),
        ("sum(cos(x i - y k) M[i, 2], i = 1..6, k = 1..5)", true),
        ("imaginary j; abs(sum(exp(j x t[i]) y, i = 1..30))", true),
        ("r = u - x t; sum(r^2) + y mean(r)", true),
        ("f(k) = k t; a = f(1); sum(sin(x f(1) a)) + sum(cos(u + y a))", true),
        ("sum((u - mean(u) - x)^2) + norm(t - y)", true),
        ("dot(t[2..30] - t[1..29], exp(x u[2..30])) + sum(y M[:, 1])", true),
        ("x + y sum(0.1, i = 1..30)", false),
        ("sum(x i + y k, i = 1..30, k = 1..31 - i)", false),
        ("sum(if(i > 1, t[i - 1] x, y), i = 1..30)", false),
        ("sum(if(i < 0, z, x y), i = 1..30)", false),
        ("sum(x^2 t[i] + y, i = 1..20)", false),
        ("sum(x t + y (u @ t))", false),
        ("f(v) = v - mean(v); sum(f(x t + y u)^2)", false),
    ] {
        let [looped, flat] = both(text).map(|model| model.unwrap_or_else(|why| panic!("{text}: {why}")));
        assert_eq!(looped.names(), flat.names(), "{text}");
        assert!(
            flat.formula.loops.is_empty()
                && (!must_be_loop || looped.formula.nodes.len() < flat.formula.nodes.len() / 2),
            "{text}"
        );
        let x = &[-0.7, 1.3][..flat.variables.len()];
        let [got, expected] = [looped, flat].map(|model| derivatives(&model.formula, x));
        assert!(got.iter().zip(&expected).all(|(&a, &b)| is_near(a, b)), "{text}: {got:?} and {expected:?}");
    }
}

/// The written-out sum is computed in many digits, so the loop's enclosures must allow for all of their own rounding.
#[test]
fn enclosures_of_products_with_data_are_narrow_and_hold_the_true_derivatives() {
    for text in [
        "v = [SEQUENCE]; sum(exp(S v) - u .* (S v))",
        "v = [SEQUENCE]; v' S v",
        "sum((1000.1 t x - 1000 t y + 0.3 u x - 0.7 M[:, 2] y)^2)",
    ] {
        let [looped, flat] = both(text).map(|model| {
            let gradient = ad::gradient(&model.unwrap().formula, 2);
            [ad::hessian(&gradient), gradient]
        });
        assert!(!looped[0].loops.is_empty(), "{text}");
        for x in (1..20).map(|k| [f64::from(k) / 7.0, f64::from(k) / 7.0 + 1e-4]) {
            let inputs = x.map(|x| Real::within(Interval::point(x), 200));
            for (looped, flat) in looped.iter().zip(&flat) {
                for (range, truth) in looped.values(&Interval::points(&x)).into_iter().zip(flat.reals(&inputs, 200)) {
                    assert!(range.contains(truth.nearest().unwrap()), "{text} at {x:?}: {range:?}");
                    assert!(range.width() < 1e-6 * (1.0 + range.magnitude()), "{text} at {x:?}: {range:?}");
                }
            }
        }
    }
}

#[test]
fn a_long_column_makes_a_loop_unasked() {
    let context = Context { columns: vec![("y".into(), (0..60_000).map(f64::from).collect())], ..Context::default() };
    for text in ["sum(ln(s) + (y - m)^2/(2s^2))", "sum((y[i] - m)^2, i = 1..len(y))"] {
        assert!(read(text, &context).unwrap().formula.nodes.len() < 20, "{text}");
    }
}

#[test]
fn loops_are_refused_as_their_sums_are() {
    for text in [
        "sum(x t[i + 1], i = 1..30)",
        "sum(x t + [1, 2])",
        "sum(x t[1..29] + u)",
        "sum(x t[i/2], i = 2..30)",
        "sum(x)",
        "sum((t - x)^(1/3)); x in [-1, 0.05]",
        "sum(x (u - 1)^(1/3))",
        "sum(x^(1/(u + 1)))",
    ] {
        let [looped, flat] = both(text).map(Result::unwrap_err);
        assert_eq!(looped, flat);
    }
}

proptest::proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_loops_enclosure_holds_its_sums_values(seed: u64, x in -3.0..3.0, width in 0.0..0.5) {
        let term = formula(&mut crate::budget::Random::seed_from_u64(seed));
        let text = format!("{term}; sum(f(a + t[i], u[i]/3) + f(0.1i, a), i = 1..30) + 0a");
        let [looped, flat] = both(&text);
        let (Ok(looped), Ok(flat)) = (looped, flat) else { return Ok(()) };
        let enclosure = looped.formula.value(&[Interval::new(x, x + width)]);
        let truth = flat.formula.value(&[Interval::point(x)]);
        proptest::prop_assert!(truth.decoration == Decoration::Partial || !truth.meet(enclosure).is_empty(), "{text}");
        proptest::prop_assert!(!truth.is_empty() || enclosure.decoration == Decoration::Partial, "{text}");
    }
}
