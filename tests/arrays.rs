//! Vectors, matrices, choices, complex numbers and long sums, against closed forms.

use sa_jit::{Options, Problem, Solution, Table};

fn near(got: f64, expected: f64, text: &str) {
    assert!((got - expected).abs() <= 1e-9 * expected.abs().max(1e-3), "{text}: {got} is not {expected}");
}

fn minimum(text: &str) -> Solution {
    Problem::parse(text).unwrap_or_else(|error| panic!("{error}")).minimize(&Options::new()).unwrap()
}

#[test]
fn arrays_have_their_usual_values() {
    // At x = (1, 2), A x is (5, 11).
    for (formula, expected) in [
        ("x' A x", 27.0),
        ("sum(A x)", 16.0),
        ("sum(A' x)", 17.0),
        ("x @ A @ b", 5.0 * 7.0 - 10.0),
        ("sum(A A)", 54.0),
        ("sum(A .* A) + sum(x b)", 33.0),
        ("dot(x, b) + mean(x)", 4.5),
        ("norm(A x - [2, 7])", 5.0),
        ("norm(b - x, 1) + norm(b - x, inf)", 11.0),
        ("prod(A[2, :]) + max(A[:, 1]) + min(x[2..2])", 17.0),
        ("sum(exp(0 x) + 2^x)", 8.0),
    ] {
        let text = format!("A = [[1, 2], [3, 4]]; b = [5, -1]; var x[1..2]; minimize {formula} + 0 sum(x)");
        near(
            Problem::parse(&text).unwrap_or_else(|error| panic!("{error}")).value(&[1.0, 2.0]).unwrap(),
            expected,
            formula,
        );
    }
}

#[test]
fn a_matrix_of_constraints_gives_a_row_for_each_element() {
    let solution = minimum("A = [[6, 4], [1, 2]]; x[1..2] >= 0; maximize dot([5, 4], x); subject to A x <= [24, 6]");
    near(solution.value().unwrap(), 21.0, "a linear program");
    assert_eq!(solution.constraints().len(), 2);
}

#[test]
fn a_matrix_comes_from_a_labelled_table() {
    let table = Table::parse(",p,q\np,2,0\nq,0,6\n").unwrap();
    let builder = Problem::builder("w[1..2] in [0, 1]; w' C w; subject to sum(w) == 1").array("C", &table).unwrap();
    let solution = builder.build().unwrap().minimize(&Options::new()).unwrap();
    near(solution.value().unwrap(), 1.5, "a portfolio");
}

#[test]
fn choices_allow_just_their_values() {
    for (text, point) in [
        ("d in {0.5, 0.75, 1.5}; (d - 1)^2", &[0.75][..]),
        ("s[1..3] in {-1, 1}; s[1] s[2] - s[2] s[3] + s[1]", &[-1.0, 1.0, 1.0]),
        ("binary b[1..3]; maximize dot([3, 4, 5], b); subject to dot([2, 3, 4], b) <= 5", &[1.0, 1.0, 0.0]),
        ("price = [7, 3, 9, 4]; integer k; price[k] - k", &[4.0]),
    ] {
        let solution = minimum(text);
        assert!(solution.point().unwrap().as_slice() == point && solution.proved(), "{text}: {solution}");
    }
}

#[test]
fn complex_functions_take_the_principal_branch() {
    use std::f64::consts::{FRAC_PI_2, PI};
    for (formula, expected) in [
        ("abs(3 + 4j x)", 5.0),
        ("im(sqrt(-4x + 0j))", 2.0),
        ("im(ln(-x + 0j))", PI),
        ("re(j^(j x))", (-FRAC_PI_2).exp()),
        ("arg(conj(x + j))", -PI / 4.0),
        ("re(1/(x + 2j)) + im(sin(j x))", 0.2 + 1f64.sinh()),
    ] {
        near(Problem::parse(&format!("imaginary j; {formula}")).unwrap().value(&[1.0]).unwrap(), expected, formula);
    }
}

#[test]
fn new_words_stay_free_as_names() {
    let problem = Problem::parse("norm(t) = 2t; re = 3; binary + imaginary^2 + norm(voigt) + re mean").unwrap();
    assert_eq!(problem.variables(), ["binary", "imaginary", "mean", "voigt"]);
    near(problem.value(&[1.0, 2.0, 3.0, 4.0]).unwrap(), 22.0, "names");
}

#[test]
fn a_likelihood_over_many_rows_has_its_closed_form_minimum() {
    let y: Vec<f64> = (0..60_000).map(|k| f64::from(6500 + k % 7 * (k % 5)) / 10.0).collect();
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    let deviation = (y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / y.len() as f64).sqrt();
    let builder = Problem::builder("sum(ln(s) + (y - m)^2/(2s^2))").data(Table::new().column("y", &y).unwrap());
    let solution = builder.build().unwrap().minimize(&Options::new()).unwrap();
    let point = solution.point().unwrap().as_slice();
    assert!((point[0] - mean).abs() < 1e-6 && (point[1] - deviation).abs() < 1e-6, "{solution}");
}

#[test]
fn reports_show_arrays_differences_and_local_extrema() {
    let spins = minimum("s[1..20] in {-1, 1}; sum(s[i] s[i+1], i = 1..19) + s[1]").to_string();
    assert!(spins.contains(&format!("  s[1..20] = [{}]\n", ["-1, 1"; 10].join(", "))), "{spins}");

    let wells = minimum("sum((x[i] - 1)^2, i = 1..7) + x[8]^4 - 3x[8]^2 + 0.5x[8]").to_string();
    assert!(wells.contains("at x[8] = 1.18073, and otherwise as the best"), "{wells}");

    let cubic = minimum("x^3 - 3x + 1").to_string();
    let expected = "no minimum: the formula falls without limit\nLocal minima found:\n  -1 at x = 1\n\
                    Local maxima found:\n  3 at x = -1\n";
    assert!(cubic.starts_with(expected), "{cubic}");
}
