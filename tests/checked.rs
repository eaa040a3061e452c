//! What the last step repairs or withholds: points that only look feasible, stalls at kinks, and multipliers.

use sa_jit::{Options, Problem, Solution, Status};
use std::f64::consts::{FRAC_PI_2, TAU};

fn solve_with(text: &str, options: Options) -> Solution {
    Problem::parse(text).unwrap().minimize(&options.threads(1)).unwrap()
}

fn solve(text: &str) -> Solution {
    solve_with(text, Options::new())
}

fn multipliers(solution: &Solution) -> Vec<Option<f64>> {
    solution.constraints().iter().map(|constraint| constraint.multiplier()).collect()
}

#[test]
fn neither_a_pole_nor_a_far_point_excuses_a_violation() {
    let repelled = solve(
        "x[1..3] in [0, 3]; sum((x[i] - 1)^2, i = 1..3); subject to sum(1/(x[i] - x[j])^2, i = 1..3, j = i+1..3) <= 30",
    );
    assert!((repelled.value().unwrap() - 0.15).abs() < 1e-9, "{repelled}");
    let text = "u, x, y, z in [-1e8, 1e8]; u; subject to u >= (y - (x - z^4)^4)^2 + x^2/1e9";
    let cancelling = solve_with(text, Options::new().seed(1));
    assert!(cancelling.value().unwrap().abs() < 1e-6, "{cancelling}");
}

#[test]
fn the_answer_is_no_worse_than_the_runs_own_verified_point() {
    let solution = solve(
        "minimize -4.6000001a - 2.20000009b + 2.4c + 3.99999974d; a in [-9.7, 0.3]; c in [3.7, 5.7]; d in [-1e7, 1e7]
         subject to 2.3a + 1.1b - 1.2c - 2d <= -1.71; 0.9b + 2.6d <= 1.38",
    );
    assert!(solution.value().unwrap() <= solution.upper().unwrap() + 1e-8, "{solution}");
    assert!(solution.minima().iter().all(|other| (other.value().unwrap() - 3.419999832).abs() < 1e-7), "{solution}");
}

#[test]
fn kinks_are_finished_exactly_with_their_multipliers() {
    for (text, value, multiplier) in [
        ("x, y >= 0; maximize min(x, 2y); subject to 3x + 4y <= 100", 20.0, 0.2),
        ("x, y, z >= 0; maximize min(x/2, y/3, z); subject to 2x + y + 5z <= 120", 10.0, 1.0 / 12.0),
        ("max(2x, 3y); subject to x + y >= 10", 12.0, 1.2),
        ("x, y >= 0; maximize sqrt(min(x, 2y)); subject to 3x + 4y <= 125", 5.0, 0.02),
        ("x, y >= 0; maximize min(x, 2y)^2; subject to 3x + 4y <= 100", 400.0, 8.0),
        ("x, y, z >= 0; maximize z min(x, 2y); subject to 3x + 4y + z <= 100", 500.0, 10.0),
        ("abs(x) + 2abs(y); subject to x + y == 3", 3.0, -1.0),
    ] {
        let solution = solve(text);
        assert!((solution.value().unwrap() / value - 1.0).abs() < 1e-12, "{text}\n{solution}");
        assert!(solution.constraints()[0].active() && solution.minima().len() == 1, "{text}\n{solution}");
        assert!((multipliers(&solution)[0].unwrap() - multiplier).abs() < 1e-9, "{text}\n{solution}");
    }
}

#[test]
fn a_whole_number_with_a_better_neighbour_is_no_minimum() {
    let solution = solve("integer k; k in [0, 1000]; maximize k + sin(k)/2");
    assert!(solution.minima().len() == 1, "{solution}");
}

#[test]
fn a_multiplier_is_right_or_absent() {
    let at_an_edge = solve("x, y >= 0; 4sqrt(x) + 5sqrt(y); subject to x + y >= 16");
    assert!((multipliers(&at_an_edge)[0].unwrap() - 0.5).abs() < 1e-9, "{at_an_edge}");
    // Loosening either row alone gains nothing, though their multipliers must add up to 2.
    assert_eq!(multipliers(&solve("x^2 + y^2; subject to x + y >= 2; x y >= 1; x, y >= 0")), [None, None]);
    assert_eq!(multipliers(&solve("x + y^2; subject to (x - 1)^2 <= 0")), [None]);
}

#[test]
fn rounded_data_are_named_as_the_cause_of_infeasibility() {
    let problem = Problem::parse("x, y in [0, 1]; x y; subject to x + y == 1; x + y <= 0.99999999999999").unwrap();
    let (solution, proof) = (problem.minimize(&Options::new()).unwrap(), problem.prove(&Options::new()).unwrap());
    assert!(solution.status() == Status::Infeasible && solution.minima().is_empty(), "{solution}");
    assert_eq!(multipliers(&solution), [None, None]);
    assert!([solution.warnings(), proof.warnings()].iter().all(|warnings| warnings[0].contains("rounded data")));
}

#[test]
fn of_equal_minima_the_nearest_is_reported() {
    for seed in 0..4 {
        let seeded = || Options::new().seed(seed);
        let at = |solution: Solution| solution.point().unwrap().as_slice().to_vec();
        let is_near =
            |x: &[f64], expected: &[f64]| x.iter().zip(expected).all(|(x, expected)| (x - expected).abs() < 1e-6);
        let free = at(solve_with("sin(x) + sin(y/3)", seeded()));
        assert!(is_near(&free, &[-FRAC_PI_2, -3.0 * FRAC_PI_2]), "{free:?}");
        let started = at(solve_with("sin(x)", seeded().start("x", 60.0)));
        assert!(is_near(&started, &[10.0 * TAU - FRAC_PI_2]), "{started:?}");
        let tied = at(solve_with("sin(pi x/12) cos(pi y/16); subject to 4x - 3y == 0", seeded()));
        assert!(is_near(&tied, &[-3.0, -4.0]), "{tied:?}");
        let box_in_angles =
            "-a b c; subject to a == 4.2sin(p)^2; b == 4.2sin(q)^2; c == 4.2sin(r)^2; a + 2b + 2c == 7.2sin(s)^2";
        let angles = solve_with(box_in_angles, seeded());
        assert!((angles.value().unwrap() + 3.456).abs() < 1e-9 && at(angles).iter().all(|x| x.abs() < TAU / 2.0));
        let proof = Problem::parse("cos(x - 1)").unwrap().prove(&seeded()).unwrap();
        assert!(is_near(proof.point().unwrap().as_slice(), &[1.0 - TAU / 2.0]), "{proof}");
    }
}

#[test]
fn the_point_of_a_proof_bears_out_its_upper_bound() {
    // The double nearest to 1/pi is just outside the domain.
    let proof = Problem::parse("sqrt(acos(pi x)); x >= -4.4").unwrap().prove(&Options::new().time(0.1)).unwrap();
    assert!(proof.point().unwrap().as_slice()[0] < std::f64::consts::FRAC_1_PI, "{proof}");
}
