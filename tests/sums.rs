//! Sums over long data and dense matrices, against closed forms, and by the method that their structure calls for.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use sa_jit::{Builder, Options, Problem, Solution, Status, Table};

#[track_caller]
fn assert_near(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() <= tolerance * expected.abs().max(1.0), "{got} is not {expected}");
}

fn noise(count: usize) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}

fn column(name: &str, values: impl IntoIterator<Item = f64>) -> Table {
    Table::new().column(name, &values.into_iter().collect::<Vec<_>>()).unwrap()
}

fn matrix(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Table {
    let add = |table: Table, j: usize| table.column("", &(0..rows).map(|i| entry(i, j)).collect::<Vec<_>>()).unwrap();
    (0..columns).fold(Table::new(), add)
}

fn minimum(builder: Builder) -> Solution {
    builder.build().unwrap_or_else(|error| panic!("{error}")).minimize(&Options::new().stats(true)).unwrap()
}

/// The minimum of a problem that Newton's method alone should solve and prove.
#[track_caller]
fn convex_minimum(builder: Builder) -> Solution {
    let solution = minimum(builder);
    assert!(solution.proved() && !solution.stats().iter().any(|stat| stat.name() == "search"), "{solution}");
    solution
}

/// Each of four groups has its own coefficient, which is then the logit of its share of ones.
#[test]
fn logistic_regression_on_groups_gives_their_log_odds() {
    let ones = |row: usize| f64::from(row / 4 % 10 <= row % 4);
    for (loss, rows) in [
        ("z = X w; sum(ln(1 + exp(z)) - y z)", 4000),
        ("p = 1/(1 + exp(-X w)); -sum(y ln(p) + (1 - y) ln(1 - p))", 400),
    ] {
        let builder =
            Problem::builder(&format!("var w[1..4]; {loss}")).array("y", &column("", (0..rows).map(ones))).unwrap();
        let solution = convex_minimum(builder.array("X", &matrix(rows, 4, |i, j| f64::from(i % 4 == j))).unwrap());
        for (&w, k) in solution.point().unwrap().as_slice().iter().zip(1..) {
            assert_near(w, (f64::from(k) / f64::from(10 - k)).ln(), 1e-9);
        }
    }
}

/// With orthogonal columns, the lasso shrinks each coefficient towards zero by the same amount.
#[test]
fn the_lasso_thresholds_an_orthogonal_design() {
    let sign = |i: usize, j: usize| if (i & (j + 1)).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
    let truth = |j: usize| (j as f64 - 7.0) / 10.0;
    let observed = (0..128).map(|i| (0..16).map(|j| sign(i, j) * truth(j)).sum());
    let builder = Problem::builder("var x[1..16]; sum((A x - b)^2) + 64 norm(x, 1)").array("A", &matrix(128, 16, sign));
    let solution = convex_minimum(builder.unwrap().array("b", &column("", observed)).unwrap());
    for (j, &x) in solution.point().unwrap().as_slice().iter().enumerate() {
        assert_near(x, (truth(j).abs() - 0.25).max(0.0).copysign(truth(j)), 1e-12);
    }
}

/// Every pair of assets has the covariance 0.5, so only the variances choose the weights.
#[test]
fn a_dense_portfolio_meets_its_rows_and_gives_their_multipliers() {
    let covariance = matrix(100, 100, |i, j| if i == j { 1.5 } else { 0.5 });
    for (row, value, multiplier) in [("<= 0.2", 0.5 + 0.04 / 50.0 + 0.64 / 50.0, 1.2 / 50.0), ("<= 0.7", 0.51, 0.0)] {
        let text = format!("w[1..100] in [0, 1]; minimize w' C w; subject to sum(w) == 1; sum(w[1..50]) {row}");
        let solution = convex_minimum(Problem::builder(&text).array("C", &covariance).unwrap());
        assert_near(solution.value().unwrap(), value, 1e-12);
        assert_near(solution.constraints()[1].multiplier().unwrap(), multiplier, 1e-9);
    }
}

/// The least eigenvalue is -1, along differences, so Newton's method must not take the saddle at zero for a minimum.
#[test]
fn an_indefinite_form_is_left_to_the_search() {
    let form = matrix(100, 100, |i, j| if i == j { 0.0 } else { 1.0 });
    let solution = minimum(Problem::builder("w[1..100] in [-1, 1]; w' C w").array("C", &form).unwrap());
    assert_near(solution.value().unwrap(), -100.0, 1e-9);
}

/// Each of four groups has its own coefficient, which is then a quantile of its rows.
#[test]
fn absolute_residuals_give_medians_and_tilted_ones_quantiles() {
    let y = noise(404);
    let quantile = |group: usize, rank: usize| {
        let mut rows: Vec<f64> = y.iter().copied().skip(group).step_by(4).collect();
        rows.sort_by(f64::total_cmp);
        rows[rank]
    };
    for (loss, rank) in [("norm(y - X w, 1)", 50), ("r = y - X w; mean(max(0.2r, -0.8r))", 20)] {
        let builder = Problem::builder(&format!("var w[1..4]; {loss}")).array("y", &column("", y.clone())).unwrap();
        let solution = convex_minimum(builder.array("X", &matrix(404, 4, |i, j| f64::from(i % 4 == j))).unwrap());
        for (group, &w) in solution.point().unwrap().as_slice().iter().enumerate() {
            assert_near(w, quantile(group, rank), 1e-9);
        }
    }
}

/// A straight line has no bend, so smoothing leaves it as it is.
#[test]
fn a_banded_quadratic_is_solved_at_once() {
    let text = "n = 2000; var x[1..n]; 1 + sum((x - y)^2) + 100 sum((x[1..n-2] - 2x[2..n-1] + x[3..n])^2)";
    let solution = convex_minimum(Problem::builder(text).data(column("y", (0..2000).map(|k| f64::from(k) / 100.0))));
    assert_near(solution.point().unwrap().as_slice()[1234], 12.34, 1e-10);
}

#[test]
fn a_likelihood_that_is_searched_on_samples_ends_at_the_estimates_of_all_rows() {
    let x: Vec<f64> = noise(20_000).iter().map(|z| 3.0 + 2.0 * z).collect();
    let mean = x.iter().sum::<f64>() / 2e4;
    let deviation = (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 2e4).sqrt();
    let solution = minimum(Problem::builder("s > 0; sum(ln(s) + (x - m)^2/(2s^2))").data(column("x", x)));
    assert_near(solution.point().unwrap().as_slice()[0], mean, 1e-10);
    assert_near(solution.point().unwrap().as_slice()[1], deviation, 1e-10);
}

/// The clusters are so far apart that each has the weight and the mean of its own rows.
#[test]
fn a_mixture_finds_each_cluster() {
    let centre = |row: usize| [0.0, 0.0, 20.0, 45.0][row % 4];
    let x = noise(4000).into_iter().enumerate().map(|(row, z)| centre(row) + z);
    let text = "m[1..3] in [-10, 60]; w[1..3] in [0, 1]; s in [0.5, 20]; g(k) = w[k] exp(-(x - m[k])^2/(2s^2))
                minimize -sum(ln((g(1) + g(2) + g(3))/s)); subject to sum(w) == 1";
    let solution = minimum(Problem::builder(text).data(column("x", x)));
    let mut weights = solution.point().unwrap().as_slice()[4..].to_vec();
    weights.sort_by(f64::total_cmp);
    weights.into_iter().zip([0.25, 0.25, 0.5]).for_each(|(got, expected)| assert_near(got, expected, 1e-7));
}

/// The first terms are nearly all of this sum, so a sample would miss the minimum at 3.
#[test]
fn a_series_is_not_sampled() {
    let text = "x in [-10, 10]; sum(if(i < 3, -exp(-4(x - 3)^2), -exp(-(x + 3)^2)/i^2), i = 1..60000)";
    assert_near(minimum(Problem::builder(text)).point().unwrap().as_slice()[0], 3.0, 1e-9);
}

/// By Eckart and Young's theorem, what is left is the squares of all singular values but the first two.
#[test]
fn a_low_rank_factorisation_is_a_flat_minimum() {
    let diagonal = matrix(60, 60, |i, j| if i == j { [9.0, 5.0].get(i).copied().unwrap_or(0.5) } else { 0.0 });
    let text = "var U[1..60, 1..2]; var V[1..2, 1..60]; sum((U V - M)^2)";
    let solution = minimum(Problem::builder(text).array("M", &diagonal).unwrap());
    assert_eq!(solution.status(), Status::Minimum, "{solution}");
    assert_near(solution.value().unwrap(), 58.0 / 4.0, 1e-9);
}

/// Descents that may cross a Lorentzian width of zero stall at that edge of the domain.
#[test]
fn every_search_for_voigt_peaks_reaches_the_fit() {
    let peaks =
        Problem::parse("3 voigt(x - 4, 0.9, 0.6) + voigt(x - 15, 0.6, 0.8) + 2 voigt(x - 25, 0.5, 0.5)").unwrap();
    let x: Vec<f64> = (0..300).map(|k| f64::from(k) / 10.0).collect();
    let y: Vec<f64> = x.iter().zip(noise(300)).map(|(&x, z)| peaks.value(&[x]).unwrap() + 0.003 * z).collect();
    let model = Problem::builder("y ~ sum(a[k] voigt(x - c[k], s[k], g[k]), k = 1..3)");
    let fit = model.data(column("x", x).column("y", &y).unwrap()).fit(&Options::new()).unwrap();
    assert_near(fit.parameters().as_slice()[0], 3.0, 0.02);
    assert_eq!(fit.run().agreeing(), Some(fit.run().chains()), "{fit}");
}
