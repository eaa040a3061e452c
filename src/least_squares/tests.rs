use super::scales::Scales;
use super::{Data, FINE, Formulas, Projection, Residuals, Separation, Series, limit};
use crate::budget::Budget;
use crate::front::lang::{Context, read};
use crate::local::Goal;

/// A model of `y` against `x`, with `y = truth(x)` at `x = 0, 1, ...`.
pub fn tabulated(text: &str, rows: u32, truth: fn(f64) -> f64) -> (Residuals, Separation) {
    let x: Series = (0..rows).map(f64::from).collect();
    let y: Series = x.iter().map(|&x| truth(x)).collect();
    let columns = vec![("x".into(), x.clone()), ("y".into(), y.clone())];
    let parsed = read(text, &Context { fit: true, columns, ..Context::default() }).unwrap();
    let budget = Budget::plain();
    let formulas = Formulas::new(parsed.model, parsed.regression, &budget).unwrap();
    let segments = formulas.segments(0, &[y, x], &(0..rows).collect::<Vec<_>>(), None, &[], &budget).unwrap();
    let data = Data { formulas: formulas.into(), segments };
    let separation = Separation::of(&data, &budget);
    (Residuals::new(data, FINE, &budget), separation)
}

fn with_projection(text: &str, rows: u32, truth: fn(f64) -> f64, test: impl FnOnce(&mut Projection)) {
    let (residuals, separation) = tabulated(text, rows, truth);
    test(&mut Projection::new(&residuals, &separation));
}

#[track_caller]
pub fn assert_near(got: &[f64], expected: &[f64]) {
    assert_eq!(got.len(), expected.len());
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{got:?} is not {expected:?}");
}

pub fn decay(x: f64) -> f64 {
    3.0 * (-0.25 * x).exp() + 1.0
}

#[test]
fn the_larger_set_of_linear_parameters_is_taken() {
    for (text, linear) in [
        ("y ~ a exp(-b x) + c", &[0, 2][..]),
        ("y ~ a (b + c x)", &[1, 2]),
        ("y ~ a + b x; integer b", &[0]),
        ("y ~ x/a", &[]),
    ] {
        with_projection(text, 4, decay, |projection| {
            assert_eq!(projection.separation.blocks[0].linear, linear, "{text}")
        });
    }
}

/// The line nearest to `x^2` at 0, 1, 2 and 3 is `3x - 1`, and misses each point by 1.
#[test]
fn projection_gives_the_regression_line() {
    with_projection(
        "y ~ a + b x",
        4,
        |x| x * x,
        |projection| {
            let trial = projection.project(&[]).unwrap();
            assert_near(&trial.parameters, &[-1.0, 3.0]);
            assert_near(&[trial.rss], &[4.0]);
        },
    );
}

/// Through the origin, the slope is `sum(x^3)/sum(x^2)`.
#[test]
fn projection_holds_a_parameter_at_its_bound_and_solves_for_the_rest() {
    with_projection(
        "y ~ a + b x; a >= 0",
        4,
        |x| x * x,
        |projection| {
            assert_near(&projection.project(&[]).unwrap().parameters, &[0.0, 36.0 / 14.0]);
        },
    );
}

/// With more rows than one block holds, so that the factorisation is updated.
#[test]
fn levenberg_marquardt_recovers_a_decay_in_few_evaluations() {
    with_projection("y ~ a exp(-b x) + c", 300, decay, |projection| {
        for start in [0.01, 2.0] {
            let descent = projection.descend(&[start], &Goal::bottom(1000), &Budget::plain());
            assert_near(&descent.end.unwrap().parameters, &[3.0, 0.25, 1.0]);
            assert!(descent.evaluations < 50, "{}", descent.evaluations);
        }
    });
}

#[test]
fn levenberg_marquardt_stops_at_a_bound_and_leaves_integers_alone() {
    for (text, end) in [("y ~ a exp(-b x) + c; b >= 0.5", 0.5), ("y ~ a exp(-b x) + c; integer b", 1.0)] {
        with_projection(text, 20, decay, |projection| {
            let descent = projection.descend(&[1.0], &Goal::bottom(1000), &Budget::plain());
            assert_eq!(descent.end.unwrap().parameters[1], end);
        });
    }
}

#[test]
fn levenberg_marquardt_needs_a_defined_start_and_heeds_the_deadline() {
    with_projection("y ~ a ln(x + b)", 300, decay, |projection| {
        assert!(projection.descend(&[-1.0], &Goal::bottom(1000), &Budget::plain()).end.is_none());
        let late = projection.descend(&[1.0], &Goal::bottom(1000), &Budget::new(0, 1, Some(0.0), None));
        assert_eq!((late.end.unwrap().parameters[1], late.evaluations), (1.0, 1));
    });
}

#[test]
fn scales_put_a_peak_among_the_data_and_know_the_nyquist_limit() {
    let infer = |text: &str| {
        let (all, separation) = tabulated(text, 1001, decay);
        Scales::infer(&separation, &all.data, &all.data, &Budget::plain())
    };
    let place = infer("y ~ exp(-((x - m)/s)^2)").axes[0].landmarks[0];
    assert_near(&[place.centre, place.width], &[500.0, 250.0]);
    let waves = infer("y ~ sin(w x + p)").waves;
    assert_eq!(waves.phases, [0]);
    assert!(!waves.is_aliased(&[0.0, 3.1]) && waves.is_aliased(&[0.0, 3.2]));
}

#[test]
fn limits_at_zero_are_those_of_calculus() {
    for (text, expected) in [
        ("1/(1 + (a/x)^b)", Some(0.0)),
        ("a/(1 + exp(-b (ln(x) - a)))", Some(0.0)),
        ("a/(1 + 10^(b log10(x)))", Some(2.0)),
        ("a sin(b x)/x", Some(6.0)),
        ("a (1 - cos(b x))/x^2", Some(9.0)),
        ("a + b x ln(x)", Some(2.0)),
        ("a exp(-b/x)", Some(0.0)),
        ("a + b/x", None),
        ("a + b ln(x)", None),
    ] {
        let limit = limit::at_zero(&read(text, &Context::default()).unwrap().formula, &[2]);
        assert_eq!(limit.map(|limit| (limit.value(&[2.0, 3.0, 0.0]) * 1e9).round() / 1e9), expected, "{text}");
    }
}
