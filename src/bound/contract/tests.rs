//! Each contractor on boxes where the right answer is known: it must cut what it is for, and keep the minimum.

use super::*;
use crate::interval::Interval;
use crate::testing::nlp;

const NO_CUTOFF: f64 = 1e9;

/// The lane that is left of one box, unless it is dropped.
fn run(
    steps: &[&'static dyn Contractor],
    text: &str,
    sides: &[(f64, f64)],
    cutoff: f64,
    multipliers: &[(usize, f64)],
) -> Option<Lane> {
    let nlp = nlp(text);
    let sides = sides.iter().map(|&(lo, hi)| Interval::new(lo, hi)).collect();
    let mut lane = Lane::new(f64::INFINITY);
    lane.load(&nlp, &SearchBox { lower: f64::NEG_INFINITY, sides });
    for step in steps {
        step.contract(std::slice::from_mut(&mut lane), &mut Context::new(&nlp, cutoff, multipliers));
    }
    lane.is_live.then_some(lane)
}

#[track_caller]
fn assert_side(side: Interval, lo: f64, hi: f64) {
    assert!(side.contains(lo) && side.contains(hi) && side.width() < hi - lo + 1e-12, "{side:?}");
}

#[test]
fn rows_cut_off_what_breaks_them() {
    let revise = |sides| run(&[&ReviseRows], "minimize x y; subject to x + y <= 1", sides, NO_CUTOFF, &[]);
    let lane = revise(&[(0.0, 5.0), (0.25, 5.0)]).unwrap();
    assert_side(lane.sides[0], 0.0, 0.75);
    assert!(!lane.rows_are_slack);
    assert!(revise(&[(0.0, 0.25); 2]).unwrap().rows_are_slack);
    assert!(revise(&[(1.0, 2.0); 2]).is_none());
}

#[test]
fn the_cutoff_cuts_off_what_is_higher() {
    assert_side(run(&[&ReviseCutoff], "x^2", &[(-9.0, 9.0)], 4.0, &[]).unwrap().sides[0], -2.0, 2.0);
    assert!(run(&[&ReviseCutoff], "x^2", &[(3.0, 9.0)], 4.0, &[]).is_none());
}

#[test]
fn integers_round_inward() {
    let round = |side| run(&[&Integrality], "k^2; integer k", &[side], NO_CUTOFF, &[]);
    assert_side(round((-1.5, 2.5)).unwrap().sides[0], -1.0, 2.0);
    assert!(round((0.2, 0.8)).is_none());
}

#[test]
fn a_monotone_box_is_dropped_unless_a_bound_a_row_or_a_jump_stops_the_fall() {
    let test = |text, side| run(&[&Gradient, &Monotonicity], text, &[side], NO_CUTOFF, &[]);
    assert!(test("x^2; x in [1, 9]", (2.0, 3.0)).is_none());
    assert_side(test("x^2; x in [1, 9]", (1.0, 3.0)).unwrap().sides[0], 1.0, 1.0);
    assert_side(test("minimize x^2; subject to x^3 >= 10", (2.0, 3.0)).unwrap().sides[0], 2.0, 3.0);
    assert_side(test("x - 5floor(x)", (1.5, 2.5)).unwrap().sides[0], 1.5, 2.5);
}

#[test]
fn the_mean_value_form_is_of_second_order() {
    // The minimum is -1, and the natural extension gives only -1.04.
    let bound = |cutoff| run(&[&Gradient, &MeanValue], "x^2 - 2x", &[(0.99, 1.01)], cutoff, &[]);
    let lane = bound(NO_CUTOFF).unwrap();
    assert!((-1.0003..=-1.0).contains(&lane.lower), "{}", lane.lower);
    assert!((lane.best_point.unwrap()[0] - 1.0).abs() < 1e-9);
    assert!(bound(-1.001).is_none());
}

#[test]
fn the_lagrangian_bounds_a_constrained_minimum() {
    // The minimum is -2 at (-1, -1), where the multiplier is 1/2. The objective alone gives only -2.02.
    let text = "minimize x + y; subject to x^2 + y^2 <= 2";
    let lower = |multiplier| {
        run(&[&Gradient, &Lagrangian], text, &[(-1.01, -0.99); 2], NO_CUTOFF, &[(0, multiplier)]).unwrap().lower
    };
    assert!((-2.0003..=-2.0).contains(&lower(0.5)), "{}", lower(0.5));
    assert!(lower(-0.5) <= -2.0);
}

#[test]
fn second_order_contracts_onto_a_minimum_and_drops_a_maximum() {
    let newton = |text| run(&[&Gradient, &MeanValue, &SecondOrder], text, &[(0.99, 1.02)], NO_CUTOFF, &[]);
    let side = newton("x^3 - 3x").unwrap().sides[0];
    assert!(side.contains(1.0) && side.width() < 1e-3, "{side:?}");
    assert!(newton("3x - x^3").is_none());
}
