//! The language's rules on powers, branches, choices and complex parts, against values found by hand.

use sa_jit::{Options, Problem, Status, Table};

fn options() -> Options {
    Options::new().threads(1)
}

#[track_caller]
fn assert_optima(cases: &[(&str, f64)]) {
    for (text, expected) in cases {
        let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let value = problem.minimize(&options()).unwrap().value();
        assert!(value.is_some_and(|value| (value - expected).abs() < 1e-6), "{text}: {value:?}");
    }
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let error = Problem::parse(text).expect_err(text).to_string();
    assert!(error.contains(cause), "{text}: {error}");
}

#[test]
fn a_negative_base_has_its_whole_powers() {
    assert_optima(&[
        ("integer k; k in [1, 9]; (-1)^k * k", -9.0),
        ("maximize (-1)^n n/(n^2 + 10); integer n; n in [1, 20]", 4.0 / 26.0),
        ("x^k; x in [-2, 1]; integer k; k in [1, 4]", -8.0),
        ("(-1)^(n (n + 1)/2) n; integer n; n in [1, 8]", -6.0),
        ("(-2)^(k/2); integer k; k in [1, 7]", -8.0),
        ("(-2)^floor(x); x in [0, 4.5]", -8.0),
        ("x^p; x in [-2, 1]; p in {0.5, 2.5, 3}", -8.0),
        ("x^p; x in [-2, 1]; p in [3, 3]", -8.0),
        ("p = [2, 3, 4]; x^p[k]; x in [-2, 1]; integer k", -8.0),
        ("x^if(y > 0, 3, y + 2); x in [-2, 1]; y in [-1, 1]", -8.0),
        // An odd power of a negative number has no square root.
        ("sqrt((-1)^k)^2 + k; integer k; k in [1, 3]", 3.0),
        // A continuous exponent leaves negative bases out.
        ("x^y; x in [-2, 1]; y in [1, 3]", 0.0),
    ]);
}

#[test]
fn a_whole_power_has_the_derivatives_of_a_polynomial() {
    let problem = Problem::parse("x^k; integer k").unwrap();
    for (k, x, slope, curvature) in [(3.0, -2.0, 12.0, -12.0), (1.0, 0.0, 1.0, 0.0), (2.0, 0.0, 0.0, 2.0)] {
        assert_eq!(problem.gradient(&[k, x]).unwrap()[1], slope);
        assert_eq!(problem.hessian(&[k, x]).unwrap()[1][1], curvature);
    }
}

#[test]
fn a_column_of_whole_numbers_is_a_whole_exponent() {
    let lags = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let table = Table::new().column("n", &lags).unwrap().column("y", &lags.map(|n| 3.0 * (-0.5f64).powf(n))).unwrap();
    let fit = Problem::builder("y ~ a r^n").data(table).fit(&options()).unwrap();
    assert!((fit.parameters().as_slice()[1] + 0.5).abs() < 1e-8, "{fit}");
}

#[test]
fn a_branch_that_is_not_taken_confines_no_index() {
    assert_optima(&[
        ("c = [5, 6, 7]; integer k; k in [1, 3]; c[k] + if(k > 1, c[k-1], 0)", 5.0),
        ("c = [5, 6, 7]; integer k; before = c[k-1]; minimize c[k] + if(k > 1, before, 0)", 5.0),
        ("c = [5, 6, 7]; integer k; f(a) = if(k > 1, a, 0); minimize c[k] + f(c[k-1])", 5.0),
        ("c = [5, 6, 7]; integer k; k in [0, 9]; if(k >= 1 and k <= 3 and c[k] > 5, 9, 8 - k)", -1.0),
        ("A = [[4, 5], [6, 7]]; integer i, m; A[i, m] + if(i > 1, A[i-1, m], 0)", 4.0),
        // A branch that is taken has no value outside its table.
        ("c = [5, 6, 7]; integer k; k in [-3, 9]; if(k > 1, c[k] - 2k, 4)", 1.0),
        ("c = [5, 6, 7]; integer k; x in [-1, 1]; if(x > 0, c[k], 2c[k]) - 2k", 1.0),
    ]);
    let bounds = |text: &str| Problem::parse(text).unwrap().bounds();
    assert_eq!(bounds("c = [5, 6, 7]; integer k; c[k] + c[k-1]"), [(2.0, 3.0)]);
}

#[test]
fn a_choice_is_kept_or_the_problem_is_refused() {
    use std::f64::consts::{FRAC_PI_3, FRAC_PI_4, FRAC_PI_6};
    assert_optima(&[
        ("t in {pi/6, pi/4, pi/3}; t >= asin(0.5); t", FRAC_PI_6),
        ("t in {pi/6, pi/4, pi/3}; t > asin(0.5); t", FRAC_PI_4),
        ("t in {pi/6, pi/4, pi/3}; t <= acos(0.5); maximize t", FRAC_PI_3),
        ("t in {pi/6, pi/4, pi/3}; t <= atan(sqrt(3)); maximize t", FRAC_PI_3),
        ("integer k; k in {1, 2.5, 1e17}; maximize k/1e17", 1.0),
    ]);
    assert_refused("t in {1, 2}; t >= sin(1)^2 + cos(1)^2; t", "too close");
    assert_refused("integer t; t in {sin(1)^2 + cos(1)^2, 2}; t", "too close");
    assert_refused("t in {1e16, 1e16 + 1}; maximize t - 1e16", "16 digits");
}

#[test]
fn each_part_of_a_complex_number_keeps_the_domain_of_the_other() {
    assert_optima(&[
        ("imaginary j; x + im(sqrt(x)); x in [-4, 1]", 0.0),
        ("imaginary j; re(x + j sqrt(x)); x in [-4, 1]", 0.0),
        ("imaginary j; x + re((1 + j sqrt(x))^0); x in [-4, 1]", 1.0),
    ]);
    let problem = Problem::parse("imaginary j; maximize im(sqrt(x)); x in [-4, -1]").unwrap();
    assert_eq!(problem.minimize(&options()).unwrap().status(), Status::Undefined);
}

#[test]
fn an_odd_root_of_what_may_be_negative_is_refused() {
    for (text, cure) in [
        ("x^(2/3) (x - 5); x in [-1, 4]", "cbrt(x)^2"),
        ("pow(x, 1/3) + x^2", "cbrt(x)"),
        ("p = 1/5; x^p + x^2", "sign(x) abs(x)^(1/5)"),
        ("x^2 + (-8)^(1/3)", "cbrt"),
        ("(x^2 - 1e-9)^(1/3)", "cbrt"),
        ("if(x > -1, x^(1/3), 0)", "cbrt(x)"),
        ("x[1..9] in [-1, 9]; sum(x)^(2/3)", "cbrt"),
        ("x[1..3] in [-1, 1]; sum(x^(4/3))", "cbrt(x)^4"),
        ("x^2; subject to x^(1/3) <= -2", "cbrt(x)"),
    ] {
        assert_refused(text, cure);
    }
    assert!(Problem::builder("x^(1/3) = -2").solve(&options()).unwrap_err().to_string().contains("cbrt(x)"));
}

#[test]
fn an_odd_root_of_what_cannot_be_negative_is_read() {
    for text in [
        "x, y >= 0; maximize x^(1/3) y^(2/3); subject to x + 2y <= 3",
        "(x^2 + y^2)^(1/3)",
        "(x - x^2)^(1/3); x in [0, 1]",
        "(x^2 - 2x y + y^2)^(2/3)",
        "sin(x)^(2/3); x in [0, pi]",
        "if(x >= 1, (x - 1)^(1/3), 0)",
        "(k^2 - k)^(1/3); integer k",
        "x^(1/3) + y; y in [0, 1]; subject to x >= y",
        "x^0.6 + x^(1/2) + x^(3/4)",
        "v = [-1, 8]; x^2 + sum(if(v > 0, v^(1/3), 0))",
        r"\sqrt[5]{x - 1}",
    ] {
        Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    }
    assert!(Problem::builder("x^(1/3)").bounds(&[(0.0, 8.0)]).build().is_ok());
}

#[test]
fn the_data_say_whether_an_odd_root_is_read() {
    let fit = |model: &str| {
        let table = Table::new().column("x", &[1.0, 8.0, 27.0]).unwrap().column("y", &[2.0, 4.0, 6.0]).unwrap();
        Problem::builder(model).data(table).fit(&options())
    };
    assert!((fit("y ~ a x^(1/3)").unwrap().parameters().as_slice()[0] - 2.0).abs() < 1e-9);
    assert!(fit("y ~ a (x - y + 1)^(1/3)").is_ok());
    assert!(fit("W' = a W^(2/3); W(0) = 1; y ~ W(x)").is_ok());
    assert!(fit("y ~ a (x - 2)^(1/3)").unwrap_err().to_string().contains("cbrt(x - 2)"));
}

#[test]
fn a_start_without_a_value_is_not_used() {
    let solution = Problem::parse("x - ln(x)").unwrap().minimize(&options().start("x", -1.0)).unwrap();
    assert!((solution.value().unwrap() - 1.0).abs() < 1e-9);
}
