//! Proofs, against minima known in closed form and formulas built to mislead.

use sa_jit::{Options, Problem, Proof};

fn prove(text: &str) -> Proof {
    Problem::parse(text).unwrap().prove(&Options::new()).unwrap()
}

fn holds(proof: &Proof, optimum: f64) -> bool {
    let slack = 4e-16 * optimum.abs();
    proof.lower().is_none_or(|lower| lower <= optimum + slack)
        && proof.upper().is_none_or(|upper| upper >= optimum - slack)
}

#[test]
fn proofs_close_round_the_true_optimum() {
    for (text, optimum) in [
        ("3x^4 + 4x^3 - 12x^2", -32.0),
        ("4x^2 - 2.1x^4 + x^6/3 + x y - 4y^2 + 4y^4", -1.0316284534898774),
        ("maximize x exp(-x); x in [0, 9]", (-1f64).exp()),
        ("1e-30*(x^4 - 2x^2)", -1e-30),
        ("x in [0, pi]; -x", -std::f64::consts::PI),
        ("x in [-9, 9]; sqrt(x - 0.1) + x", 0.1),
        ("x in [0, 3]; x - 2floor(x)", -3.0),
        ("x in [-1, 1]; if(x == 0.375, -1, x^2)", -1.0),
        ("x in [-1, 1]; 1e17*(0.1 + 0.2 - 0.3) + x^2", 0.0),
        ("x in [-5, 5]; min(x^2, 1e20*(x - 0.7)^2 - 3)", -3.0),
        ("x[1..20] in [-3, 3]; exp(sum(x[i]^4 - 2x[i]^2, i = 1..20)/20)", (-1f64).exp()),
        ("x[1..20] in [-2, 2]; sum(x[i]^4 + x[i+1]^4 - 4x[i] x[i+1], i = 1..19)", -38.0),
    ] {
        let proof = prove(text);
        assert!(proof.proved() && holds(&proof, optimum), "{text}\n{proof}");
        assert!(
            proof.upper().unwrap() - proof.lower().unwrap()
                <= 1e-6 * if optimum == 0.0 { 1.0 } else { 40.0 * optimum.abs() }
        );
    }
}

#[test]
fn what_cannot_be_closed_is_still_enclosed() {
    let rump = "a = 77617; b = 33096; x^2 + 333.75b^6 + a^2*(11a^2 b^2 - b^6 - 121b^4 - 2) + 5.5b^8 + a/(2b)";
    let proof = prove(rump);
    assert!(!proof.proved() && holds(&proof, -0.8273960599468214), "{proof}");
    assert!(proof.lower().is_some() && proof.upper().is_some(), "{proof}");
    assert!(!Problem::parse(rump).unwrap().minimize(&Options::new()).unwrap().proved());
    for text in ["x in [-1, 1]; 1/x", "x in [0, 1]; 1e-9ln(x) + (x - 0.5)^2", "x^2 - 1e-30x^4"] {
        assert_eq!((prove(text).proved(), prove(text).lower()), (false, None), "{text}");
    }
}

#[test]
fn uniqueness_is_claimed_only_where_it_holds() {
    assert!(prove("3x^4 + 4x^3 - 12x^2").unique() && prove("x, y in [0, 1]; x + (y - x - 0.5)^2").unique());
    assert!(!prove("(x^2 - 1)^2").unique() && !prove("x, y in [-1, 1]; floor(x^2 + y^2)").unique());
}

#[test]
fn a_plain_run_proves_what_is_cheap_and_finds_needles_that_way() {
    let solve = |text: &str| Problem::parse(text).unwrap().minimize(&Options::new()).unwrap();
    assert!(solve("x^4 - 3x^2 + 0.5x").proved() && solve("100(y - x^2)^2 + (1 - x)^2").proved());
    let needle = solve("x in [-5, 5]; x^2 - 3exp(-1e12*(x - 0.7)^2)");
    assert!(needle.proved() && (needle.value().unwrap() + 2.51).abs() < 1e-9, "{needle}");
}

#[test]
fn a_plain_run_proves_convex_problems() {
    let (n, root) = (40.0, 40f64.sqrt());
    for (text, optimum) in [
        ("x[1..40] in [0, inf]; sum(i x[i], i = 1..40); subject to sum(x[i], i = 1..40) >= 0.3", 0.3),
        ("t; subject to abs(k^2/16 - a - b k/4) <= t, k = 0..4", 0.125),
        ("sum(x[i], i = 1..40)^2 + sum((x[i] - 1)^2, i = 1..40)", n * n / (n + 1.0)),
        ("sum(sum(x[i] x[j], j = 1..i), i = 1..8); subject to sum(x[i], i = 1..8) == 4", 9.0),
        ("sum(ln(1 + exp(x[i] - x[i-1])) + ln(1 + exp(x[i-1] - x[i])), i = 1..40) + x[0]^2", 2.0 * n * 2f64.ln()),
        ("p[1..40] in [0, 1]; sum(p[i] ln(p[i]), i = 1..40); subject to sum(p[i], i = 1..40) == 1", -n.ln()),
        ("x[1..40] in [0.1, 9]; sum(x[i]/x[i+1], i = 1..39) + x[40] + 1/x[1]", n + 1.0),
        ("sum(x[i], i = 1..40); subject to sqrt(sum(x[i]^2, i = 1..40)) <= 1", -root),
        ("sum(abs(x[i] - x[i-1] - 1), i = 1..40) + (x[40] - x[0])^2 + x[0]^2", n - 0.25),
        ("x, y in [0, 1]; x + 2y^2; subject to x + y <= 0.7; x + y >= 0.7", 0.575),
    ] {
        let solution = Problem::parse(text).unwrap().minimize(&Options::new()).unwrap();
        assert!(solution.proved() && solution.attained() == Some(true), "{text}\n{solution}");
        assert!((solution.value().unwrap() / optimum - 1.0).abs() < 1e-10, "{text}\n{solution}");
    }
}

#[test]
fn relaxations_close_what_plain_intervals_cannot() {
    // Haverly's pooling problem.
    let pooling = "a, b, c, d, px, py in [0, 200]; q in [1, 3]; 6a + 16b + 10(c + d) - 9(px + c) - 15(py + d)
        subject to a + b == px + py; q*(px + py) == 3a + b; px + c <= 100; py + d <= 200
        subject to q px + 2c <= 2.5(px + c); q py + 2d <= 1.5(py + d)";
    let assignment = "integer x[1..8, 1..8] in [0, 1]; sum(sum(i j x[i, j], j = 1..8), i = 1..8)
        subject to sum(x[i, j], j = 1..8) == 1, i = 1..8
        subject to sum(x[i, j], i = 1..8) == 1, j = 1..8";
    let concave = "x[1..20] in [0, 1]; -sum(i x[i]^2, i = 1..20); subject to sum(x[i], i = 1..20) <= 2.5";
    let whole = "integer k[1..30] in [-1, 1]; -sum(k[i], i = 1..30); subject to sum(k[i]^2 - 0.99k[i], i = 1..30) <= 0";
    for (text, optimum) in [(pooling, -400.0), (assignment, 120.0), (concave, -43.5), (whole, 0.0)] {
        let proof = prove(text);
        assert!(proof.proved() && holds(&proof, optimum), "{text}\n{proof}");
    }
}

#[test]
fn zero_times_infinity_and_overflow_do_not_stop_a_proof() {
    let e = std::f64::consts::E;
    for (text, optimum) in [
        ("x^2 ln(x); x in [0, 2]", -0.5 / e),
        ("sqrt(x) ln(x); x in [0, 1]", -2.0 / e),
        ("-sin(x)/x; x in [-10, 10]", -1.0),
        ("(exp(x) - 1)/x - x/2; x in [-3, 3]", 1.0),
        ("ln(cosh(x)) + (x - 800)^2; x in [0, 1000]", 799.75 - 2f64.ln()),
        // The minimum of each is mpmath's.
        ("ln(erfc(x)) + 2x^2; x in [-5, 100]", -0.24064678761836888),
        ("-ln(erfc(x)) - 80x; x in [0, 100]", -1595.7385994504805),
    ] {
        let proof = prove(text);
        assert!(proof.proved() && holds(&proof, optimum), "{text}\n{proof}");
    }
}

#[test]
fn a_proof_reports_the_best_point_of_the_search() {
    let gears = "x[1..4] in [12, 60]; (1/6.931 - floor(x[1]) floor(x[2])/(floor(x[3]) floor(x[4])))^2";
    let best = (1.0 / 6.931 - 304.0 / 2107.0f64).powi(2);
    assert!((prove(gears).upper().unwrap() / best - 1.0).abs() < 1e-6);
}
