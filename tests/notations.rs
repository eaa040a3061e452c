//! Pasted formulas mean what their core spelling means, or are refused; and no text causes a panic.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sa_jit::{Problem, Table};

const SAME: &[(&str, &str)] = &[
    ("lambda x: np.square(x[0] - 1)*np.pi + math.log(x[1], 2)", "(x[0] - 1)^2*pi + ln(x[1])/ln(2)"),
    ("import numpy as np\ndef f(x, y):\n    r = x**2 + y**2\n    return np.exp(-r) + r", "exp(-x^2 - y^2) + x^2 + y^2"),
    ("x if x > 1 else 2*x if (x > 0) else 0", "if(x > 1, x, if(x > 0, 2x, 0))"),
    ("Piecewise((x**2, (x < 1) & (y > 0)), (Abs(x), True)) + sec(y)", "if(x < 1 and y > 0, x^2, abs(x)) + 1/cos(y)"),
    ("@(z) z(1)^2 - z(2); z(2) in [0, 3]", "z[1]^2 - z[2]; z[2] in [0, 3]"),
    ("f = @(x) x(1).^2 + ...\n 2.^x(2); % a note (", "x[1]^2 + 2^x[2]"),
    (
        "f[x_, y_] := ArcTan[x, y] Cos[2 Pi x] + E^-x + Log[2, y] + 1.5*^-3",
        "atan2(y, x) cos(2pi x) + exp(-x) + log2(y) + 0.0015",
    ),
    ("=IF($A$1>0,A1^2,PI())+POWER(B1,3)", "if(A1 > 0, A1^2, pi) + B1^3"),
    (
        r"$\frac12 x_{1}^{2} + \sqrt[3]{x_1x_2} \cdot \ln\left|\theta\right| \theta$",
        "x_1^2/2 + cbrt(x_1 x_2) ln(abs(theta)) theta",
    ),
    (r"\sum_{i=1}^{2} (x_{i+1} - x_i^2)^2 + x_1", "(x[2] - x[1]^2)^2 + (x[3] - x[2]^2)^2 + x[1]"),
    ("𝑥² − ½πx + sin²(θ) × √(x＋1) ÷ e⁻ˣ + y₁y₂", "x^2 - pi x/2 + sin(θ)^2 sqrt(x + 1) exp(x) + y_1 y_2"),
    ("||x| - 1| + |x||y| + arctan x", "abs(abs(x) - 1) + abs(x y) + atan(x)"),
    ("Sin[x Degree] + GoldenRatio", "sin(x pi/180) + (1 + sqrt(5))/2"),
    ("x.^2 .* eps", "x^2 * 2^-52"),
    (r"\sqrt[5]{x - 1} + \sqrt[4]{x}", "x^(1/4) - (1 - x)^0.2"),
    ("np.fmax(np.sqrt(x), 0.1) + np.fmin(x, 0); x in [0.1, 1]", "sqrt(x)"),
    ("E*I + power^2 + lambda", "var E, I, power; E I + power^2 + lambda"),
];

const REFUSED: &[(&str, &str)] = &[
    ("=-x^2", "spreadsheet"),
    ("=-$A$1^2", "spreadsheet"),
    (r"\sin(\Pi x)", "capital letter"),
    ("np.max(x, 0)", "axis"),
    ("np.fmax(np.sqrt(x), 0)", "undefined"),
    ("Min(x**2, oo)", "inf"),
    ("=LOG(x)", "base 10"),
    ("ATAN2(x, y)", "x first"),
    ("x.^2.^3", "group to the left"),
    ("np.round(x)", "even"),
    ("c = [1, 2]; lambda x: c[1]*x", "counted from 0"),
    ("np.sum(x**2)", "how many"),
    ("Exp[I x]", "imaginary"),
    ("|2|x| - 1|", "two ways"),
    ("√2x", "how far"),
    ("2½x", "mixed number"),
    (r"\sum_{i=1}^{3} x + i", "where this sum ends"),
    (r"\vec{x}", "not supported"),
];

fn value(problem: &Problem) -> f64 {
    problem.value(&[0.3, 1.7, 0.9, 2.2][..problem.variables().len()]).unwrap()
}

#[test]
fn pasted_formulas_and_their_readings_mean_the_same() {
    for (pasted, core) in SAME {
        let [pasted, core] = [pasted, core].map(|text| Problem::parse(text).unwrap_or_else(|error| panic!("{error}")));
        for problem in [&Problem::parse(&pasted.to_string()).unwrap(), &pasted] {
            assert_eq!(problem.variables(), core.variables());
            assert!((value(problem) / value(&core) - 1.0).abs() < 1e-14, "{problem}");
        }
    }
}

#[test]
fn forms_with_two_meanings_are_refused() {
    for (text, cause) in REFUSED {
        let error = Problem::parse(text).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn errors_point_into_the_text_as_typed() {
    assert_eq!(Problem::parse("x⁴ − 3x² + sqr(x)").unwrap_err().position(), Some((1, 12)));
}

#[test]
fn long_and_deep_input_fits_a_small_stack() {
    let nested = |open: &str, close: &str, depth: usize| format!("{}x{}", open.repeat(depth), close.repeat(depth));
    let read = [
        nested("sin(", ")", 199),
        nested(r"\sqrt{", "}", 150),
        nested("x² + ", "", 20_000),
        nested("|x| + ", "", 20_000),
    ];
    let refused = [
        nested("(", ")", 201),
        nested("|1 + ", "|", 5000),
        nested("1 if x > 0 else ", "", 5000),
        nested(r"\sum_{i=1}^1", "", 5000),
        nested(r"(\]", "", 5000),
    ];
    let check = move || {
        read.iter().for_each(|text| assert!(Problem::parse(text).unwrap().gradient(&[0.5]).unwrap()[0].is_finite()));
        refused.iter().for_each(|text| assert!(Problem::parse(text).is_err()));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn spliced_text_never_panics(pieces in prop::collection::vec((0..SAME.len(), 0..60usize, 0..14usize), 0..6), noise in ".{0,3}") {
        let text: String = pieces.iter().flat_map(|&(k, from, length)| SAME[k].0.chars().skip(from).take(length)).chain(noise.chars()).collect();
        if let Err(error) = Problem::parse(&text) {
            prop_assert!(!error.to_string().is_empty());
        }
        drop(Table::parse(&text));
    }
}

#[test]
fn oversized_ranges_are_refused_before_any_is_written_out() {
    // Writing out the first term would meet the unknown entry.
    for ranges in ["i = 1..2001, j = 1..2001", "i = 1..3000, j = 1..i"] {
        let error = Problem::parse(&format!("c = [1]; sum(c[2] x, {ranges})")).unwrap_err();
        assert!(error.message().contains("terms in all"), "{error}");
    }
    let error = Problem::parse("c = [1]; sum(c[2] + x + x^2 + x^3 + x^4, i = 1..3000000)").unwrap_err();
    assert!(error.message().contains("parts"), "{error}");
    let shrinking = Problem::parse("sum(sum(x, j = i..3), i = 1..100000)").unwrap();
    assert_eq!(shrinking.value(&[1.0]).unwrap(), 6.0);
}
