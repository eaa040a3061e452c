use super::curvature::{Curvature, Pair};
use super::lagrangian::AugmentedLagrangian;
use super::starts::Listed;
use super::{Goal, Penalties, Solver, minimise_each, polish};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::lanes::simd::{Line, VECTOR, Width, dispatch};
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::testing::{model, nlp};
use fearless_simd::{f64x8, mask64x8, prelude::*};

#[track_caller]
pub fn assert_near(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{got:?} for {expected:?}");
}

fn descend(text: &str, starts: Vec<Vec<f64>>, goal: Goal) -> Vec<Found> {
    let nlp = nlp(text);
    minimise_each(&nlp, &nlp.region, starts, goal, Budget::endless())
}

fn polished(text: &str, start: &[f64]) -> Vec<f64> {
    let nlp = nlp(text);
    polish(&nlp, &nlp.region, start, &Budget::plain()).x
}

fn solver(text: &str) -> Solver {
    Solver::new(nlp(text).into()).unwrap()
}

fn in_lanes(v: &[f64]) -> Vec<Line> {
    v.iter().map(|&x| Line([x; VECTOR])).collect()
}

fn learn(curvature: &mut Curvature, lane: usize, step: &[f64], change: &[f64]) {
    let dot = |a: &[f64]| a.iter().zip(change).map(|(a, b)| a * b).sum::<f64>();
    dispatch!(Width::chosen_level(), simd => {
        let product = f64x8::splat(simd, dot(step));
        let square = f64x8::splat(simd, dot(change));
        let pair = Pair { step: &in_lanes(step), change: &in_lanes(change), product, square };
        curvature.learn(simd, pair, &vec![1.0; step.len()], mask64x8::from_bitmask(simd, 1 << lane));
    });
}

fn apply(curvature: &mut Curvature, lane: usize, v: &[f64]) -> Vec<f64> {
    let mut out = in_lanes(v);
    dispatch!(Width::chosen_level(), simd => curvature.apply(simd, &in_lanes(v), &vec![1.0; v.len()], 1 << lane, &mut out));
    out.iter().map(|line| line.0[lane]).collect()
}

#[test]
fn the_curvature_update_inverts_a_diagonal_hessian_and_meets_the_secant_equation() {
    for n in [5, 30] {
        let curvature = &mut Curvature::new(n);
        let times_hessian = |v: &[f64]| -> Vec<f64> { (0..n).map(|i| (i + 2) as f64 * v[i]).collect() };
        for k in 0..5 {
            let step: Vec<f64> = (0..n).map(|i| f64::from(i == k)).collect();
            learn(curvature, 3, &step, &times_hessian(&step));
            // Another lane learns something else meanwhile.
            learn(curvature, 6, &vec![1.0; n], &vec![7.0; n]);
        }
        assert_near(
            &apply(curvature, 3, &vec![1.0; n])[..5],
            &[1.0 / 2.0, 1.0 / 3.0, 1.0 / 4.0, 1.0 / 5.0, 1.0 / 6.0],
            1e-15,
        );

        for k in 1..10 {
            let step: Vec<f64> = (0..n).map(|i| ((k * i + 1) as f64).sin()).collect();
            let change = times_hessian(&step);
            learn(curvature, 3, &step, &change);
            assert_near(&apply(curvature, 3, &change), &step, 1e-13);
        }
        learn(curvature, 3, &vec![1.0; n], &vec![-1.0; n]);
        assert_eq!(curvature.updates[3], 14, "negative curvature is skipped");
    }
}

#[test]
fn bfgs_follows_rosenbrocks_valley_in_far_fewer_steps_than_steepest_descent() {
    for (n, steps) in [(2, 100), (20, 400)] {
        let text = format!("sum(100(x[i+1] - x[i]^2)^2 + (1 - x[i])^2, i = 1..{})", n - 1);
        assert_near(&descend(&text, vec![vec![0.0; n]], Goal::bottom(steps))[0].x, &vec![1.0; n], 1e-6);
    }
}

#[test]
fn bfgs_gives_each_of_more_starts_than_lanes_its_own_minimum() {
    let starts: Vec<Vec<f64>> =
        (0..40).map(|k| vec![if k % 3 == 0 { -1.0 } else { 1.0 } * (0.8 + 0.01 * k as f64)]).collect();
    for (start, end) in starts.iter().zip(descend("(x^2 - 1)^2", starts.clone(), Goal::bottom(100))) {
        assert_near(&end.x, &[start[0].signum()], 1e-7);
    }
}

#[test]
fn bfgs_stops_at_bounds_follows_kinks_and_reports_an_undefined_start() {
    let end = |text: &str, start: &[f64]| descend(text, vec![start.to_vec()], Goal::bottom(500)).remove(0);
    assert_near(&end("(x - 3)^2 + (y - x)^2; x in [0, 1]", &[0.2, -2.0]).x, &[1.0, 1.0], 1e-7);
    assert_near(&end("8abs(y - x^2) + (1 - x)^2", &[-0.5, 1.0]).x, &[1.0, 1.0], 1e-4);
    assert_eq!(end("x + y - ln(x y)", &[1.0, -1.0]).value, f64::INFINITY);
}

#[test]
fn polish_reaches_regular_degenerate_and_nonsmooth_minima() {
    assert_near(&polished("exp(x) - 2x", &[0.6]), &[2f64.ln()], 3e-16);
    assert_near(&polished("(x - pi)^4 + (y - x)^2", &[3.0, 3.3]), &[std::f64::consts::PI; 2], 1e-7);
    assert_near(&polished("abs(x - sqrt(2)) + abs(y + 1/3)", &[1.4, -0.3]), &[2f64.sqrt(), -1.0 / 3.0], 1e-15);
}

#[test]
fn polish_leaves_a_saddle() {
    let x = polished("x^2 + (y^2 - 2)^2", &[0.0, 0.0]);
    assert_near(&[x[0], x[1].abs()], &[0.0, 2f64.sqrt()], 1e-15);
}

#[test]
fn the_augmented_lagrangian_finds_the_point_the_value_and_the_multipliers() {
    let method = AugmentedLagrangian::new(nlp("x + y; subject to x^2 + y^2 == 2; x <= y + 5").into()).unwrap();
    let mut starts = Listed::new(vec![vec![0.3, -2.0], vec![-3.0, 1.0]], Goal::bottom(200), Budget::endless());
    let mut attempts = method.attempts(&mut starts);
    method.solve(&mut method.bfgs(&method.nlp.region), &mut attempts, 1e-7, &mut starts);
    assert_eq!(attempts.len(), 2);
    for end in attempts {
        assert_near(&end.x, &[-1.0, -1.0], 1e-5);
        assert_near(&[end.value], &[-2.0], 1e-9);
        assert_near(&end.penalties.multipliers(), &[0.5, 0.0], 1e-4);
    }
}

/// The least of `x^2 + w (x - 1 + s)^2` is at `w (1 - s)/(1 + w)`, and that of `x^2` with `x == 1` has the multiplier -2.
#[test]
fn penalties_converge_on_the_multiplier_and_stall_on_a_row_that_does_not_move() {
    let after_rounds = |minimiser: fn([f64; 2]) -> f64| {
        let mut penalties = Penalties::new(1, 1.0);
        while !penalties.has_converged(1e-12) && !penalties.has_stalled() {
            penalties.set_weight(0, penalties.stiffness);
            penalties = penalties.updated(&[minimiser(penalties.terms[0])], &[Interval::ONE], |_| 1.0);
        }
        penalties
    };
    assert_near(&after_rounds(|[shift, weight]| weight * (1.0 - shift) / (1.0 + weight)).multipliers(), &[-2.0], 1e-9);
    assert!(after_rounds(|_| 0.0).has_stalled());
}

#[test]
fn rows_that_cannot_be_met_give_no_point() {
    let solver = solver("x + y; subject to x^2 + y^2 <= 1; x + y >= 3");
    let region = &solver.nlp.region;
    let budget = Budget::plain();
    assert_eq!(solver.minimise_each(region, vec![vec![0.0; 2]], Goal::bottom(200), &budget)[0].value, f64::INFINITY);
    assert!(solver.polish(region, &[1.0, 1.0], &budget).is_none());
}

#[test]
fn the_kkt_finish_is_exact_even_with_dependent_rows() {
    let solver = solver("x^2 + 2y^2 + 3z^2; subject to x + y + z == 1; 2x + 2y + 2z == 2");
    let end = solver.polish(&solver.nlp.region, &[0.5, 0.3, 0.1], &Budget::plain()).unwrap();
    assert_near(&end.at.x, &[6.0 / 11.0, 3.0 / 11.0, 2.0 / 11.0], 1e-15);
    assert_near(&[end.multipliers[0] + 2.0 * end.multipliers[1]], &[-12.0 / 11.0], 1e-14);
    let class = solver.classify(&end, &Budget::plain());
    assert_eq!((class.verdict, class.free, class.index), (Verdict::Nondegenerate, 2, 0));
}

/// The nearest point of the ring `1 <= r <= 2` to one at distance `d` has the multiplier `d/r - 1`.
#[test]
fn a_two_sided_row_holds_at_either_end_or_at_neither() {
    for (distance, radius) in [(0.5, 1.0), (1.5, 1.5), (5.0, 2.0)] {
        let mut ring = model(&format!("(x - 0.6*{distance})^2 + (y - 0.8*{distance})^2"));
        ring.row_values = model("x^2 + y^2").formula;
        ring.rows.push(crate::model::Row::new("ring".into(), Interval::new(1.0, 4.0)));
        let solver = Solver::new(Nlp::new(ring).unwrap().into()).unwrap();
        let region = &solver.nlp.region;
        let budget = Budget::plain();
        let rough = solver.minimise_each(region, vec![vec![1.0, 0.2]], Goal::bottom(200), &budget).remove(0);
        assert_near(&[rough.value], &[(distance - radius) * (distance - radius)], 1e-8);
        let end = solver.polish(region, &rough.x, &budget).unwrap();
        assert_near(&end.at.x, &[0.6 * radius, 0.8 * radius], 1e-15);
        assert_near(&end.multipliers, &[distance / radius - 1.0], 1e-14);
        let class = solver.classify(&end, &Budget::plain());
        assert_near(&class.eigenvalues[..1], &[2.0 * distance / radius], 1e-12);
        assert_eq!(class.free, if distance == radius { 2 } else { 1 });
    }
}

#[test]
fn a_spent_budget_leaves_the_start_where_it_is() {
    let spent = Budget::new(0, 1, Some(0.0), None);
    for text in ["(x - 1)^2 + y^2", "(x - 1)^2 + y^2; subject to x <= y"] {
        let solver = solver(text);
        assert_eq!(solver.polish(&solver.nlp.region, &[0.25, 3.0], &spent).unwrap().at.x, [0.25, 3.0]);
    }
}
