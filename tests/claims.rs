//! Values, statuses and attainment, on formulas whose truth is known and on which doubles mislead.

use sa_jit::{Method, Options, Problem, Solution, Status};

fn solve(text: &str) -> Solution {
    Problem::parse(text).unwrap().minimize(&Options::new()).unwrap()
}

#[test]
fn values_are_the_formulas_own() {
    for (text, expected) in [
        ("floor(0.1k) + k; integer k; k in [100, 150]", 110.0),
        ("ceil(0.07k) + 0.01k; integer k; k in [100, 200]", 8.0),
        ("0.1x - floor(0.1x); x in [5, 35]", 0.0),
        ("floor(100x) + x; x in [0.29, 1]", 29.29),
        ("(exp(x) - 1)/x; x in [1e-16, 1]", 1.0),
        ("(1 - cos(x))/x^2 + 0.001x; x in [1e-9, 3]", (1.0 - 3f64.cos()) / 9.0 + 0.003),
        ("if(x >= 0.1, x, 1)", 0.1),
        ("maximize exp(x); x in [0, 700]", 700f64.exp()),
        ("maximize 1e101 x; subject to x^2 <= 1", 1e101),
        ("ln(k); integer k; k in [0, 5]", 0.0),
        ("if(x > 0, -x ln(x), 0); x in [0, 0.5]", 0.0),
        ("x in [-5, 5]; if(x == 1, 0, exp(2ln(abs(x - 1)))) + 3", 3.0),
    ] {
        let solution = solve(text);
        assert_eq!(solution.status(), Status::Minimum, "{text}: {solution}");
        assert!((solution.value().unwrap() - expected).abs() <= 1e-9 * expected.abs() + 1e-15, "{text}: {solution}");
    }
}

#[test]
fn a_closed_gap_is_not_attainment() {
    for text in ["sin(x) + 1/x; x >= 1", "cos(x) + cos(sqrt(2) x)", "tanh(x) + tanh(y); subject to x <= y"] {
        let solution = solve(text);
        assert!(
            solution.attained().is_none() && !solution.to_string().contains("minimum, proved"),
            "{text}: {solution}"
        );
    }
    for text in ["x^4 - 3x^2 + 0.5x", "sin(x) + cos(2x)", "x + 1/x; x > 0", "sqrt(x - 2) + x"] {
        let solution = solve(text);
        assert!(solution.attained() == Some(true) && solution.lower() <= solution.upper(), "{text}: {solution}");
    }
}

#[test]
fn limits_and_poles_are_no_minima() {
    for (text, status) in [
        ("tanh(x) + (y - x)^2", Status::NotAttained),
        ("erf(x) + (y - 2x)^2", Status::NotAttained),
        ("maximize mod(x, 3); x in [0, 25]", Status::NotAttained),
        ("maximize x - floor(x); x in [-1, 1]", Status::NotAttained),
        ("if(x > 0, x ln(1 + x), 1); x in [-1, 1]", Status::NotAttained),
        ("if(x > 0, ln(x), 0); x in [-1, 1]", Status::Unbounded),
        ("ln(cos(x)); x in [0, pi/2]", Status::Unbounded),
        ("maximize 1/sin(x); x in [1, pi]", Status::Unbounded),
        ("x; subject to exp(-x) <= 0", Status::Infeasible),
    ] {
        assert_eq!(solve(text).status(), status, "{text}");
    }
}

#[test]
fn a_proof_of_infeasibility_is_kept() {
    for text in ["x; x in [0, 1]; subject to x^2 >= 4", "3; subject to 1 <= 0", "sqrt(-1 - x^2) + y^2"] {
        let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
        assert!(proof.proved() && proof.attained() == Some(false) && proof.point().is_none(), "{text}: {proof}");
    }
}

#[test]
fn an_interrupted_run_does_not_blame_the_model() {
    let text = "sum(x[i], i = 1..60); subject to sum(x[i]^2, i = 1..60) + sum(sin(x[i] x[i+1]), i = 1..59) == -70";
    let solution = Problem::parse(text).unwrap().minimize(&Options::new().time(1e-9)).unwrap();
    assert_eq!((solution.status(), solution.proved()), (Status::NotFound, false));
}

#[test]
fn prove_searches_as_well_as_a_plain_run() {
    let gears = "integer a, b, c, d; a, b, c, d in [12, 60]; (1/6.931 - a b/(c d))^2";
    let chain = "sum(100(x[i+1] - x[i]^2)^2 + (1 - x[i])^2, i = 1..99)";
    for (text, minimum) in
        [(gears, (1.0 / 6.931 - 304.0 / 2107f64).powi(2)), (chain, 0.0), ("x ln(x); x in [0, 3]", -(-1f64).exp())]
    {
        let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
        assert!(proof.proved() && (proof.upper().unwrap() - minimum).abs() <= 1e-6 * minimum.abs(), "{text}: {proof}");
    }
}

/// The two wells of `3x^4 + 4x^3 - 12x^2` are at 1 and -2, and the barrier between them is 5 high.
#[test]
fn annealing_reports_only_where_its_chains_went() {
    let problem = Problem::parse("3x^4 + 4x^3 - 12x^2").unwrap();
    for method in [Method::Langevin, Method::Underdamped] {
        let options = Options::new().method(method).start("x", 1.1).chains(64).eta0(0.005).theta(0.0);
        let cold = problem.minimize(&options.clone().e(0.01).steps(200)).unwrap();
        assert_eq!((cold.value(), cold.minima().len(), cold.minima()[0].share()), (Some(-5.0), 1, Some(1.0)));
        let hot = problem.minimize(&options.e(20.0).steps(20_000)).unwrap();
        assert!(hot.value() == Some(-32.0) && hot.minima()[0].share() > Some(0.8), "{hot}");
    }
    let trapped = problem.minimize(&Options::new().e(0.01).start("x", 1.1).steps(10)).unwrap();
    assert!((trapped.theory().unwrap().critical_depth().unwrap() - 5.0).abs() < 1e-9);
}

#[test]
fn a_constant_within_a_sum_is_in_the_bounds() {
    for (text, truth) in [
        ("maximize sum(-sum((t[j] x[i] - 1)^2, j = 1..3), i = 1..2); t = [0, 1, 2]", -2.4),
        ("sum(x^2 + y^2 + 5, i = 1..2) + 1", 11.0),
        ("maximize sum(x(1 - x) + y(1 - y) + 5, i = 1..3)", 16.5),
        ("sum(if(i == 1, x^2 + y^2 - 5, 1), i = 1..2)", -4.0),
        ("exp(sum(x^2 + y^2 + 1, i = 1..2) + 1)", 3f64.exp()),
    ] {
        let plain = solve(text);
        let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
        for (lower, upper) in [(plain.lower(), plain.upper()), (proof.lower(), proof.upper())] {
            assert!([lower, upper].iter().all(|end| (end.unwrap() - truth).abs() < 1e-4), "{text}: {proof}");
        }
    }
}

#[test]
fn rounding_at_the_edge_of_the_domain_excuses_no_gap() {
    // The minimum is 0, but in doubles the angle is known only to 2e-4.
    for seed in 0..8 {
        let found =
            Problem::parse("sqrt(sin(x - 2e12)^3); x in [0, 560]").unwrap().minimize(&Options::new().seed(seed));
        assert!(found.as_ref().is_ok_and(|found| !found.proved() || found.value() < Some(1e-13)), "{found:?}");
    }
}

/// Next to `y = -pi` the cosine rounds to -1, which hides the kink. The minimum is there, with `x` on its bound.
#[test]
fn a_variable_on_its_bound_does_not_hide_a_better_point_nearby() {
    let text = "minimize hypot(y, x^2) asin(cos(y)); x in [-3.4, 4.3]; y in [-3.7, 0.1]";
    let solution = Problem::parse(text).unwrap().minimize(&Options::new()).unwrap();
    let truth = -std::f64::consts::FRAC_PI_2 * std::f64::consts::PI.hypot(4.3 * 4.3);
    assert!(solution.lower().unwrap() <= truth && truth <= solution.upper().unwrap(), "{solution}");
    assert!(!solution.proved() || solution.value().unwrap() - truth <= 1e-9 * truth.abs(), "{solution}");
}

#[test]
fn a_long_sum_may_be_undefined_on_part_of_its_box() {
    let found = solve("x in [-5, 5]; sum(sqrt(x + i), i = 1..60000)");
    let truth: f64 = (0..60000).map(|i| f64::from(i).sqrt()).sum();
    assert!((found.value().unwrap() / truth - 1.0).abs() < 1e-9, "{found}");
}
