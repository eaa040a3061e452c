//! What a fit says of itself is true: its status, its constraints and bounds, and the definitions that it shows.

#[cfg(feature = "cli")]
mod program;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use sa_jit::{Fit, Loss, Options, Problem, Status, Table};

type Curve = fn(f64) -> f64;

fn points() -> Vec<f64> {
    (1..=12).map(|k| f64::from(k) / 2.0).collect()
}

fn table(curve: impl Fn(f64) -> f64) -> Table {
    let y: Vec<f64> = points().into_iter().map(curve).collect();
    Table::new().column("x", &points()).unwrap().column("y", &y).unwrap()
}

fn fit(model: &str, curve: impl Fn(f64) -> f64) -> Fit {
    Problem::builder(model).data(table(curve)).fit(&Options::new()).unwrap_or_else(|error| panic!("{model}\n{error}"))
}

fn wobble(x: f64) -> f64 {
    (37.0 * x).cos()
}

fn is_near(found: f64, expected: f64, share: f64) -> bool {
    (found - expected).abs() <= share * expected.abs()
}

#[test]
fn parameters_that_run_to_infinity_together_are_no_fit() {
    let cases: [(&str, Curve, &[&str]); 6] = [
        ("y ~ a x^b + c; b > 0", |x| x.ln() - 0.3 / x, &["a", "c"]),
        ("y ~ q/(1 + x/a)^n; a, n > 0", |x| (-0.5 * x - 0.02 * x * x).exp(), &["a", "n"]),
        ("y ~ v x/(k + x); k > 0", |x| x + 0.01 * x * x, &["k", "v"]),
        ("y ~ a exp(b x) + c; b > 0", f64::sqrt, &["a", "c"]),
        ("y ~ a exp(-k x) + b exp(-m x)", |x| (0.7 * x).sin() * (-0.5 * x).exp(), &["a", "b"]),
        ("y ~ 1/(1 + exp(-a - b x))", |x| if x > 3.2 { 1.02 } else { -0.02 }, &["a", "b"]),
    ];
    for (model, curve, names) in cases {
        let found = fit(model, curve);
        assert!(found.status() == Some(Status::NotAttained) && found.runaways() == names, "{model}\n{found}");
        assert!(names.iter().all(|name| found.std_errors().get(name).unwrap().is_nan()), "{model}\n{found}");
    }
}

#[test]
fn redundant_or_loose_parameters_do_not_run_away() {
    let cases: [(&str, Curve); 8] = [
        ("y ~ a b^3 x", |x| 2.0 * x + 0.1 * wobble(x)),
        ("y ~ a + c (1 + b x)", |x| 2.0 * x + 0.1 * wobble(x)),
        ("y ~ a x/(b + c x)", |x| 2.0 * x / (1.0 + x) + 0.02 * wobble(x)),
        ("y ~ a exp(b + c x)", |x| (0.3 * x).exp() + 0.1 * wobble(x)),
        ("y ~ sqrt(b^2 - c^2) x", |x| 2.0 * x + 0.1 * wobble(x)),
        ("y ~ a exp(b x) + c", |x| 2.0 * x + 0.05 * wobble(x)),
        ("y ~ q/(1 + x/a)^n; a, n > 0", |x| (1.0 + x / 300.0).powi(-100)),
        ("y ~ a exp(-k x) + c", |_| 3.0),
    ];
    for (model, curve) in cases {
        let found = fit(model, curve);
        assert!(found.status() == Some(Status::Minimum) && found.runaways().is_empty(), "{model}\n{found}");
    }
}

#[cfg(feature = "cli")]
#[test]
fn a_runaway_exits_with_1_and_has_its_status_in_a_sweep() {
    let rows = "x,y\n1,71\n2,74\n3,69\n4,75\n";
    let (exit, result) = program::json_with_input(&["fit", "y ~ 50 (1 - exp(-r x))", "-", "--ci", "95"], rows);
    assert!(result["intervals"].is_null() && !result["warnings"].to_string().contains("intervals"), "{result}");
    assert!(exit == 1 && result["status"] == "not_attained" && result["parameters"]["r"].is_number(), "{result}");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rows).unwrap();
    let path = file.path().to_str().unwrap();
    let (_, lines) = program::text(&["fit", "cap = 50; y ~ cap (1 - exp(-r x))", path, "--sweep", "cap=50:80:2"]);
    let statuses: Vec<&str> = lines.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(statuses, ["not_attained", "ok"]);
}

#[test]
fn a_fit_that_is_worse_than_a_constant_says_so() {
    let says_so = |model: &str, options: &Options| {
        let found = Problem::builder(model).data(table(|x| 10.0 - x + wobble(x))).fit(options).unwrap();
        found.warnings().iter().any(|warning| warning.contains("worse than a constant"))
    };
    for options in [Options::new(), Options::new().loss(Loss::Huber)] {
        assert!(says_so("y ~ a x", &options));
        assert!(!says_so("y ~ a + b x", &options) && !says_so("y ~ a + b x; b >= 0", &options));
    }
}

#[test]
fn a_constraint_without_a_slope_is_met_and_the_rest_refitted() {
    // With b = 3 - a, the model is a (x - 1) + 3.
    let sum = |of: fn(f64) -> f64| points().into_iter().map(of).sum::<f64>();
    let slope = sum(|x| (x - 1.0) * (2.0 * x - 3.0)) / sum(|x| (x - 1.0).powi(2));
    for row in ["a + b == 3", "(a + b - 3)^2 <= 0", "(a + b - 3)^2 == 0", "abs(a + b - 3) <= 0"] {
        let found = fit(&format!("y ~ a x + b; subject to {row}"), |x| 2.0 * x);
        let [a, b] = found.parameters().as_slice().try_into().unwrap();
        let rss: f64 = points().into_iter().map(|x| (2.0 * x - a * x - b).powi(2)).sum();
        assert!(is_near(a, slope, 1e-7) && is_near(a + b, 3.0, 1e-12), "{row}\n{found}");
        assert!(is_near(found.rss(), rss, 1e-12), "{row}\n{found}");
        assert!(found.std_errors().as_slice()[0].is_nan() || !row.contains('^'), "{row}\n{found}");
    }
}

#[test]
fn constraints_that_nearly_hold_are_refused() {
    for rows in ["(b - 3)^2 <= -1e-12", "a + b <= 1; a + b >= 1.00000001"] {
        let outcome =
            Problem::builder(&format!("y ~ a x + b; subject to {rows}")).data(table(|x| x)).fit(&Options::new());
        assert!(outcome.unwrap_err().message().contains("constraints"), "{rows}");
    }
}

/// At the best fit, the residual has no slope by a free coefficient, and pushes the others against their bounds.
#[test]
fn bounded_linear_coefficients_meet_the_optimality_conditions() {
    for seed in 0..40 {
        let mut random = Random::seed_from_u64(seed);
        let truth: [f64; 5] = std::array::from_fn(|_| random.random_range(-2.0..2.0));
        let basis = |k: usize, x: f64| (-(x - 1.0 - k as f64).powi(2) / 8.0).exp();
        let curve = |weights: &[f64], x: f64| (0..5).map(|k| weights[k] * basis(k, x)).sum::<f64>();
        let model = "y ~ sum(c[k] exp(-(x - k)^2/8), k = 1..5); c[1..5] in [0, 1]";
        let found = fit(model, |x| curve(&truth, x) + 0.3 * wobble(x));
        let best = found.parameters().as_slice();
        for (k, &c) in best.iter().enumerate() {
            let pull = |x: f64| (curve(&truth, x) + 0.3 * wobble(x) - curve(best, x)) * basis(k, x);
            let pull: f64 = points().into_iter().map(pull).sum();
            assert!((c == 1.0 || pull < 1e-8) && (c == 0.0 || pull > -1e-8), "{seed}: {pull}\n{found}");
        }
    }
}

#[test]
fn a_definition_is_shown_for_each_group() {
    let rows = "lot,dose,x,y\nu,5,1,2.1\nu,5,2,3.9\nu,5,3,6.1\nv,7,1,3\nv,7,2,6.2\nv,7,3,8.9\n";
    let builder = Problem::builder("y ~ k[lot] x dose; h = dose/k[lot]; ratio = k[v]/k[u]").show("h").show("ratio");
    let found = builder.data(Table::parse(rows).unwrap()).fit(&Options::new()).unwrap();
    // The slopes are u and v, each with this error.
    let (u, v, error) = (28.2 / 14.0, 42.1 / 14.0, (found.rss() / 4.0 / 14.0).sqrt());
    let expected = [
        ("h[u]", 25.0 / u, 25.0 * error / (u * u)),
        ("h[v]", 49.0 / v, 49.0 * error / (v * v)),
        ("ratio", 5.0 / 7.0 * v / u, 5.0 / 7.0 * error * u.hypot(v) / (u * u)),
    ];
    assert_eq!(found.shown().as_slice().len(), expected.len());
    for (name, value, error) in expected {
        assert!(is_near(found.shown().get(name).unwrap(), value, 1e-12), "{found}");
        assert!(is_near(found.shown_errors().unwrap().get(name).unwrap(), error, 1e-9), "{found}");
    }
}

#[test]
fn a_group_without_a_complete_row_gets_no_value() {
    let table = Table::parse("lot,x,y\nu,1,2\nu,2,4\nu,3,6\nw,1,\n").unwrap();
    let found = Problem::builder("y ~ k[lot] x").data(table.clone()).fit(&Options::new()).unwrap();
    let [u, w] = found.parameters().as_slice().try_into().unwrap();
    let predicted = &found.curves().unwrap().predict(&table).unwrap()[0].1;
    assert!(
        is_near(u, 2.0, 1e-12) && w.is_nan() && is_near(predicted[2], 6.0, 1e-12) && predicted[3].is_nan(),
        "{found}"
    );
}
