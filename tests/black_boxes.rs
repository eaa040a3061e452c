//! Functions that can only be called, against their known minima.

use sa_jit::{BlackBox, Options, Solution, Status};
use std::f64::consts::{PI, TAU};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[track_caller]
fn assert_reaches(solution: &Solution, least: f64, tolerance: f64) {
    assert!(solution.status() == Status::Minimum && !solution.proved(), "{solution}");
    assert!((solution.value().unwrap() - least).abs() < tolerance, "{solution}");
}

fn minimum(bounds: &[(f64, f64)], function: impl Fn(&[f64]) -> f64 + Sync) -> Solution {
    BlackBox::new(bounds, function).minimize(&Options::new()).unwrap()
}

fn branin(x: &[f64]) -> f64 {
    (x[1] - 5.1 / (4.0 * PI * PI) * x[0] * x[0] + 5.0 / PI * x[0] - 6.0).powi(2)
        + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * x[0].cos()
        + 10.0
}

#[test]
fn smooth_rugged_kinked_and_failing_functions_reach_their_minima() {
    assert_reaches(&minimum(&[(-5.0, 10.0), (0.0, 15.0)], branin), 5.0 / (4.0 * PI), 1e-9);
    let ripples = |x: &[f64]| x.iter().map(|x| (x - 1.7).powi(2) - 10.0 * (TAU * (x - 1.7)).cos()).sum();
    assert_reaches(&minimum(&[(-5.0, 5.0); 3], ripples), -30.0, 1e-8);
    let kinks = |x: &[f64]| (x[0] + x[1] - 1.0).abs().max(30.0 * (x[0] - 2.0 * x[1]).abs());
    assert_reaches(&minimum(&[(-5.0, 5.0); 2], kinks), 0.0, 1e-8);
    assert_reaches(&minimum(&[(-5.0, 5.0); 2], |x| (x[0] - 4.0).sqrt() + (x[1] - x[0]).powi(2)), 0.0, 1e-4);
    let far = |x: &[f64]| (x[0] - 3e4).powi(2) + (1e3 * x[1] - 2.0).powi(2);
    assert_reaches(&minimum(&[(f64::NEG_INFINITY, f64::INFINITY); 2], far), 0.0, 1e-8);
}

#[test]
fn a_quadratic_takes_little_more_than_a_call_for_each_coefficient() {
    let bowl = |x: &[f64]| (0..6).map(|i| 10f64.powi(i as i32) * (x[i] + x[(i + 1) % 6] / 2.0 - 1.0).powi(2)).sum();
    let solution = BlackBox::new(&[(-5.0, 5.0); 6], bowl).minimize(&Options::new().target(1e-8)).unwrap();
    assert!(solution.target_met() == Some(true) && solution.run().chain_steps() < 70, "{solution}");
}

#[test]
fn noise_hides_no_more_than_its_own_size() {
    let calls = AtomicU64::new(0);
    let noise = || 1e-3 * (1e3 * (calls.fetch_add(1, Relaxed) as f64).powf(1.3)).sin();
    assert_reaches(
        &minimum(&[(-5.0, 5.0); 3], |x| x.iter().map(|x| (x - 2.0).powi(2)).sum::<f64>() + noise()),
        0.0,
        2e-3,
    );
}

#[test]
fn integers_and_constraints_hold() {
    // With 4 for the integer, the other is 3 at most. With 3 it may be 4, but is best at 3.4.
    let problem = BlackBox::new(&[(0.0, 9.0); 2], |x| (x[0] - 3.7).powi(2) + (x[1] - 3.4).powi(2))
        .integrality(&[true, false])
        .constraint(f64::NEG_INFINITY, 25.0, |x| x[0] * x[0] + x[1] * x[1]);
    let solution = problem.minimize(&Options::new()).unwrap();
    assert_reaches(&solution, 0.25, 1e-7);
    assert!(solution.constraints()[0].active());
    let impossible = problem.constraint(30.0, 30.0, |x| x[0] * x[1]).most_calls(100_000).minimize(&Options::new());
    assert_eq!(impossible.unwrap().status(), Status::Infeasible);
}

#[test]
fn a_descent_stays_in_its_well() {
    let wells = BlackBox::new(&[(-3.0, 3.0)], |x| x[0].powi(4) - 3.0 * x[0] * x[0] + 0.5 * x[0]);
    assert_reaches(&wells.minimize(&Options::new().start("x[0]", 1.0).local(true)).unwrap(), -1.64842513147, 1e-9);
}

#[test]
fn the_limit_on_calls_is_hard_on_any_number_of_threads() {
    for threads in [1, 4] {
        let calls = AtomicU64::new(0);
        let counted = |x: &[f64]| branin(x) + 0.0 * calls.fetch_add(1, Relaxed) as f64;
        let problem = BlackBox::new(&[(-5.0, 10.0), (0.0, 15.0)], counted).most_calls(77);
        let solution = problem.minimize(&Options::new().threads(threads)).unwrap();
        assert_eq!([solution.run().chain_steps(), calls.load(Relaxed)], [77; 2]);
    }
}

#[test]
fn a_function_that_drifts_down_does_not_run_for_ever() {
    let calls = AtomicU64::new(0);
    let solution = minimum(&[(0.0, 1.0)], |x| x[0] - calls.fetch_add(1, Relaxed) as f64);
    assert!(solution.run().chain_steps() <= 100_000, "{solution}");
}

#[test]
fn a_function_without_a_minimum_says_so() {
    assert_eq!(minimum(&[(0.0, f64::INFINITY)], |x| -x[0]).status(), Status::Unbounded);
    assert_eq!(minimum(&[(0.0, 1.0)], |_| f64::NAN).status(), Status::Undefined);
    assert!(BlackBox::new(&[(1.0, 0.0)], |x| x[0]).minimize(&Options::new()).is_err());
}

#[test]
fn limits_and_integrality_that_cannot_be_meant_are_refused() {
    let plane = || BlackBox::new(&[(0.0, 1.0); 2], |x| x[0] + x[1]);
    let refusal = |problem: BlackBox| problem.minimize(&Options::new()).unwrap_err().to_string();
    assert!(refusal(plane().constraint(f64::NAN, 1.0, |x| x[0])).contains("constraint 0"));
    assert!(refusal(plane().constraint(1.0, 0.0, |x| x[0])).contains("constraint 0"));
    assert!(refusal(plane().integrality(&[true])).contains("there are 2"));
}
