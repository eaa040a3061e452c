//! Constrained and mixed-integer problems of some size, against closed forms and exact algorithms.

use sa_jit::{Options, Problem, Solution, Status, Verdict};
use std::f64::consts::PI;

fn solve(text: &str) -> Solution {
    Problem::parse(text).unwrap().minimize(&Options::new()).unwrap()
}

fn assert_value(text: &str, truth: f64) -> Solution {
    let solution = solve(text);
    assert!((solution.value().unwrap() - truth).abs() <= 1e-11 * truth.abs(), "{truth}: {solution}");
    solution
}

/// The Hessian on the free directions is twice that of a string's second differences.
#[test]
fn a_large_problem_has_multipliers_and_a_verdict() {
    let solution = assert_value(
        "minimize sum((x[i+1] - x[i])^2, i = 0..399); subject to x[0]^3 == 0.125; x[400]^3 == 8",
        2.25 / 400.0,
    );
    let hessian = solution.hessian().unwrap();
    assert_eq!((hessian.verdict(), hessian.index()), (Verdict::Nondegenerate, 0));
    for (got, mode) in hessian.eigenvalues().iter().zip([1.0, 399.0]) {
        assert!((got / (8.0 * (mode * PI / 800.0).sin().powi(2)) - 1.0).abs() < 1e-3, "{hessian:?}");
    }
    let multiplier = solution.constraints()[1].multiplier().unwrap();
    assert!((multiplier + 3.0 / 400.0 / 12.0).abs() < 1e-14, "{multiplier}");
}

#[test]
fn a_large_valley_is_degenerate() {
    let solution = solve("minimize sum((x[i+1] - x[i] - 1)^2, i = 1..299) + y^2; subject to y + x[300] - x[1] == 0");
    assert_eq!(
        (solution.hessian().unwrap().verdict(), solution.hessian().unwrap().zero_modes()),
        (Verdict::Degenerate, 1)
    );
}

/// Falling data are best fitted by their mean.
#[test]
fn many_ordered_variables_end_on_their_rows() {
    let solution = assert_value(
        "minimize sum((x[i] + i)^2, i = 1..500); subject to x[i] <= x[i+1], i = 1..499",
        500.0 * 249_999.0 / 12.0,
    );
    assert!(solution.point().unwrap().as_slice().iter().all(|x| (x + 250.5).abs() < 1e-9));
}

#[test]
fn a_large_problem_without_a_minimum_says_so() {
    for (text, status) in [
        ("x[1..20] >= 0; minimize -sum(x[i], i = 1..20); subject to x[i] - x[i+1] <= 1, i = 1..19", Status::Unbounded),
        ("x[1..20] >= 1; minimize sum(1/x[i], i = 1..20); subject to x[i] <= x[i+1], i = 1..19", Status::NotAttained),
        ("x[1..20] in [0, 1]; minimize x[1] x[2]; subject to sum(x[i]^2, i = 1..20) >= 21", Status::Infeasible),
    ] {
        assert_eq!(solve(text).status(), status, "{text}");
    }
}

/// Nine points in a unit square are farthest apart on a grid.
#[test]
fn a_maximum_of_minima_is_found_to_full_precision() {
    assert_value(
        "x[1..9], y[1..9] in [0, 1]; maximize min(min(hypot(x[i] - x[j], y[i] - y[j]), j = i+1..9), i = 1..8)",
        0.5,
    );
}

#[test]
fn a_knapsack_agrees_with_dynamic_programming() {
    let (weights, worths): (Vec<usize>, Vec<usize>) =
        (1..=30).map(|i| (20 + i * i * 7 % 61, 25 + i * i * 11 % 53)).unzip();
    let mut best = [0; 401];
    for (&weight, &worth) in weights.iter().zip(&worths) {
        (weight..=400).rev().for_each(|room| best[room] = best[room].max(best[room - weight] + worth));
    }
    let text = format!(
        "w = {weights:?}; v = {worths:?}; integer b[1..30]; b[1..30] in [0, 1]
        maximize sum(v[i] b[i], i = 1..30); subject to sum(w[i] b[i], i = 1..30) <= 400"
    );
    assert_value(&text, best[400] as f64);
}

/// The pieces are 375 wide in all, so no fewer than four rolls will do.
const CUTTING: &str = "width = [45, 36, 31, 14]; wanted = [2, 3, 3, 6]
    integer cut[1..6, 1..4], used[1..6]; cut[1..6, 1..4] in [0, 7]; used[1..6] in [0, 1]
    minimize sum(used[k], k = 1..6)
    subject to sum(cut[k, t], k = 1..6) >= wanted[t], t = 1..4
    subject to sum(width[t] cut[k, t], t = 1..4) <= 100 used[k], k = 1..6";

#[test]
fn a_cutting_stock_model_is_solved_alike_on_any_number_of_threads() {
    let [one, three] =
        [1, 3].map(|threads| Problem::parse(CUTTING).unwrap().minimize(&Options::new().threads(threads)).unwrap());
    assert_eq!(one.value(), Some(4.0));
    assert_eq!(one.point().unwrap().as_slice(), three.point().unwrap().as_slice());
}

/// The gear train of Sandgren (1990), whose best teeth are 16, 19, 43 and 49.
#[test]
fn slack_variables_do_not_hide_a_discrete_problem() {
    let text = "integer a, b, c, d; a, b, c, d in [12, 60]; s, t >= 0; minimize s + t; subject to 1e6 a b/(c d) + s - t == 144279.32477276";
    let truth = 1e6 * 304.0 / 2107.0 - 144279.32477276;
    let solution = Problem::parse(text).unwrap().minimize(&Options::new().target(truth + 1e-6)).unwrap();
    assert!((solution.value().unwrap() - truth).abs() < 1e-9, "{solution}");
}

#[test]
fn a_switched_on_row_is_met_exactly() {
    assert_value(
        "integer on; on in [0, 1]; p in [0, 30]; maximize p + 50 on; subject to (p - 12)^2 <= 400 (1 - on)",
        62.0,
    );
}

/// The sine of 45 degrees, squared, is a half, but the angle here is cut off after 15 digits.
#[test]
fn a_model_that_only_rounded_data_make_infeasible_says_so() {
    let text = "a in [0.785398163397445, 0.785398163397445]; h in [0, 0.5]; minimize h; subject to 1 - sin(a)^2 <= h";
    let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
    assert_eq!((proof.status(), proof.proved()), (Status::Infeasible, true));
    assert!(proof.warnings()[0].contains("rounded data"), "{:?}", proof.warnings());
    let far = Problem::parse(&text.replace("0.5]", "0.4]")).unwrap().prove(&Options::new()).unwrap();
    assert_eq!((far.status(), far.warnings()), (Status::Infeasible, &[][..]));
}

#[test]
fn a_long_trajectory_is_found_from_the_plain_start() {
    // It turns at the full rate and then goes straight. Most other starts lead to paths that wind round.
    let text = "n = 150; T in [0.1, 100]; u[1..n] in [-2, 2]; var a[0..n], p[0..n], q[0..n]; minimize T
        subject to a[0] == 1.6; p[0] == 4.5; q[0] == 0; p[n] <= 0; q[n] <= 0
        a[i] == a[i-1] + T u[i]/n, i = 1..n
        p[i] == p[i-1] + T cos(a[i])/n, i = 1..n
        q[i] == q[i-1] + T sin(a[i])/n, i = 1..n";
    let solution = Problem::parse(text).unwrap().minimize(&Options::new().target(4.8)).unwrap();
    assert!(solution.value().unwrap() <= 4.8 && solution.run().chains() == 1, "{solution}");
}

#[test]
fn a_run_that_ends_with_a_gap_says_how_large_it_is() {
    // Only a long proof shows that twelve points on a circle cannot be further apart.
    let text = "x[1..12], y[1..12] in [-1, 1]; d in [0, 4]; maximize d; subject to x[i]^2 + y[i]^2 == 1, i = 1..12
        (x[i] - x[j])^2 + (y[i] - y[j])^2 >= d, i = 1..11, j = i+1..12";
    let solution = assert_value(text, 2.0 - 3f64.sqrt());
    let upper = solution.upper().unwrap();
    assert!(solution.to_string().contains(&format!("no feasible point is above {upper}: a gap of")), "{solution}");
}

#[test]
fn an_infeasible_linear_program_promises_no_point() {
    let solution = solve("x[1..30] in [0, 1]; minimize sum(x); subject to sum(x) >= 20; sum(i x[i], i = 1..30) <= 100");
    assert!(solution.to_string().starts_with("no minimum: no point is feasible, proved\n"), "{solution}");
}

/// The shape of a cam, from the COPS collection (Dolan, Moré and Munson, 2004), whose multipliers grow as the square of its steps.
#[test]
fn a_chain_of_second_differences_is_solved() {
    let text = "n = 200; dt = 2pi/(5(n+1)); r[1..n] in [1, 2]; maximize pi sum(r)/n
        subject to 2 r[i-1] r[i+1] cos(dt) <= r[i] (r[i-1] + r[i+1]), i = 2..n-1
        2 r[2] cos(dt) <= r[1] (1 + r[2]); 2 r[1] cos(dt) <= 1 + r[1]
        4 r[n-1] cos(dt) <= r[n] (r[n-1] + 2); 2 r[n]^2 cos(dt) <= 4 r[n]
        r[1] - 1 <= 1.5dt; 2 - r[n] <= 1.5dt
        -1.5dt <= r[i+1] - r[i] <= 1.5dt, i = 1..n-1";
    let solution = Problem::parse(text).unwrap().minimize(&Options::new().target(4.278)).unwrap();
    assert!((solution.value().unwrap() - 4.2785).abs() < 1e-5, "{solution}");
}

#[test]
fn a_linear_program_does_not_attain_a_strict_bound() {
    let solution = solve("x[1..22] > 0; minimize sum(x); subject to x[1] + x[2] >= 1");
    assert_eq!(solution.status(), Status::NotAttained);
}

/// Problem 9 of Hock and Schittkowski. Far out, points with the value -1 meet its row to the tolerance.
#[test]
fn a_far_point_that_only_seems_feasible_does_not_mislead_the_search() {
    let solution = assert_value("sin(pi x/12) cos(pi y/16); subject to 4x == 3y", -0.5);
    assert!(solution.run().agreeing() >= Some(4), "{solution}");
}
