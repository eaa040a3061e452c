//! The interior-point method alone, from one start, against published and closed-form solutions.

use super::*;
use crate::local::tests::assert_near;
use crate::testing::model;

fn solve(text: &str, start: &[f64]) -> Option<End> {
    let nlp: Arc<Nlp> = Nlp::new(model(text)).unwrap().into();
    let method = InteriorPoint::new(nlp.clone(), nlp.smoothed().as_ref()).unwrap();
    let start: Vec<f64> = start.iter().copied().cycle().take(nlp.len()).collect();
    let sides: Vec<Interval> = nlp.variables.iter().map(|variable| variable.range()).collect();
    method.solves().unwrap().solve(&start, &sides, Aim::exact(0.1), Budget::endless())
}

/// Problem 71 of Hock and Schittkowski (1981).
#[test]
fn it_reaches_a_published_solution_exactly_on_its_active_set() {
    let text =
        "a, b, c, d in [1, 5]; minimize a d (a + b + c) + c; subject to 25 - a b c d <= 0; a^2 + b^2 + c^2 + d^2 == 40";
    let end = solve(text, &[1.0, 5.0, 5.0, 1.0]).unwrap();
    assert_near(&end.at.x, &[1.0, 4.7429996, 3.8211500, 1.3794083], 1e-6);
    assert_near(&end.multipliers, &[0.5522937, 0.1614686], 1e-6);
    assert!(end.is_exact && end.at.x[0] == 1.0 && (end.at.x.iter().product::<f64>() - 25.0).abs() < 1e-13);
}

#[test]
fn rows_may_depend_on_each_other_or_leave_no_room() {
    for rows in
        ["x + y == 2; 2x + 2y == 4; 3x + 3y >= 6", "x + y <= 2; x + y >= 2", "x + y >= 2; x - y <= 0; x + 0 y >= 1"]
    {
        let end = solve(&format!("minimize x^2 + y^2; subject to {rows}"), &[5.0, -3.0]).unwrap();
        assert_near(&end.at.x, &[1.0, 1.0], if end.is_exact { 1e-12 } else { 1e-5 });
    }
}

/// Newton's step alone would go to the maximum at the start.
#[test]
fn inertia_correction_leads_to_a_minimum() {
    let end = solve("minimize x; subject to x^2 + y^2 == 1", &[0.99, 0.1]).unwrap();
    assert_near(&end.at.x, &[-1.0, 0.0], 1e-13);
}

/// The example of Wächter and Biegler (2000), on which steps that keep to the linearised rows are stuck at the bounds.
#[test]
fn restoration_gets_past_a_blocked_start() {
    let end = solve("y, z >= 0; minimize x; subject to x^2 - y == 1; x - z == 0.5", &[-2.0, 3.0, 1.0]);
    assert_near(&end.unwrap().at.x, &[1.0, 0.0, 0.5], 1e-12);
}

#[test]
fn rows_without_a_solution_give_no_point() {
    assert!(solve("minimize x; subject to x^2 + y^2 <= 1; x + y >= 2", &[0.3, 0.1]).is_none());
}

#[test]
fn units_do_not_matter() {
    let end =
        solve("x in [0, 1e-9]; y in [0, 1e12]; minimize -1e-20 x y; subject to 1e9 x + 1e-12 y <= 1", &[1e-10, 7e11]);
    let x = end.unwrap().at.x;
    assert_near(&[x[0] * 1e9, x[1] * 1e-12], &[0.5, 0.5], 1e-12);
}

/// Chebyshev's best line to `t^2` on [0, 1] is `t - 1/8`.
#[test]
fn kinks_become_rows() {
    let end = solve("minimize max(abs((k/10)^2 - a k/10 - b), k = 0..10)", &[3.0]).unwrap();
    assert_near(&[end.at.x[0], end.at.x[1], end.at.value], &[1.0, -0.125, 0.125], 1e-14);
}
