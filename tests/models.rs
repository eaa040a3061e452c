//! Differential equations, groups, losses and intervals, against closed forms and the parameters that made the data.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use sa_jit::{Fit, Loss, Options, Problem, Table};

fn grid(from: f64, to: f64, rows: usize) -> Vec<f64> {
    (0..rows).map(|row| from + (to - from) * row as f64 / (rows - 1) as f64).collect()
}

fn table(x: &[f64], columns: &mut [(&str, &mut dyn FnMut(f64) -> f64)]) -> Table {
    columns.iter_mut().fold(Table::new().column("x", x).unwrap(), |table, (name, f)| {
        table.column(name, &x.iter().map(|&x| f(x)).collect::<Vec<_>>()).unwrap()
    })
}

fn curve(x: &[f64], mut f: impl FnMut(f64) -> f64) -> Table {
    table(x, &mut [("y", &mut f)])
}

fn fit(model: &str, table: Table, options: Options) -> Fit {
    Problem::builder(model).data(table).fit(&options).unwrap()
}

fn normal(random: &mut Random) -> f64 {
    random.sample(rand_distr::StandardNormal)
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], share: f64) {
    let is_near = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < share;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

#[test]
fn differential_equations_give_the_parameters_of_their_closed_forms() {
    let (x, decades) = (grid(0.0, 12.0, 60), grid(-6.0, 1.0, 40).iter().map(|k| 10f64.powf(*k)).collect::<Vec<_>>());
    let chain = |a: f64, b: f64| move |t: f64| a / (b - a) * ((-a * t).exp() - (-b * t).exp());
    let ringing = |t: f64| (-0.1 * t).exp() * ((7.0 * t).cos() + (7.0 * t).sin() / 70.0);
    let logistic = |t: f64| 50.0 / (1.0 + 24.0 * (-0.8 * (t - 3.0)).exp());
    for (model, table, expected) in [
        ("dN/dt = r N (1 - N/K); N(3) = N0; y ~ N(x)", curve(&x, logistic), &[50.0, 2.0, 0.8][..]),
        ("u'' = -k u - c u'; u(0) = 1; u'(0) = 0; y ~ u(x)", curve(&x, ringing), &[0.2, 49.01]),
        ("A' = -a A; B' = a A - b B; A(0) = 1; B(0) = 0; y ~ B(x)", curve(&decades, chain(1e5, 0.5)), &[1e5, 0.5]),
        ("u' = a cos(t); u(0) = 0; y ~ u(x) + c", curve(&x, |t| 3.0 * t.sin() + 1.0), &[3.0, 1.0]),
    ] {
        assert_near(fit(model, table, Options::new()).parameters().as_slice(), expected, 1e-6);
    }
}

#[test]
fn an_equation_has_the_errors_of_its_solution() {
    let mut random = Random::seed_from_u64(1);
    let table = curve(&grid(0.0, 5.0, 30), |t| 4.0 * (-0.7 * t).exp() + 0.1 * normal(&mut random));
    let [solved, closed] =
        ["u' = -k u; u(0) = a; y ~ u(x)", "y ~ a exp(-k x)"].map(|model| fit(model, table.clone(), Options::new()));
    assert_near(solved.std_errors().as_slice(), closed.std_errors().as_slice(), 1e-6);
}

#[test]
fn groups_and_statements_share_parameters() {
    let rows = (0..40).flat_map(|g| (0..8).map(move |x| (g, x, f64::from(g + 1) * (-0.3 * f64::from(x)).exp())));
    let text = rows.fold("g,x,y\n".to_string(), |text, (g, x, y)| text + &format!("s{g},{x},{y:e}\n"));
    let found = fit("y ~ a[g] exp(-k x)", Table::parse(&text).unwrap(), Options::new());
    assert_near(&["a[s0]", "a[s39]", "k"].map(|name| found.parameters().get(name).unwrap()), &[1.0, 40.0, 0.3], 1e-8);

    // The means are 2 and 5, of three cells and of two.
    let found = fit("u ~ m + 0x; v ~ m", Table::parse("x,u,v\n1,1,4\n2,2,\n3,3,6\n").unwrap(), Options::new());
    assert_near(&[found.parameters().as_slice()[0], found.degrees_of_freedom() as f64], &[3.2, 4.0], 1e-9);
}

#[test]
fn peaks_come_in_order_or_with_the_labels_of_the_start() {
    let peaks = [(3.0, 12.0, 2.0), (7.0, 30.0, 4.0), (2.0, 38.0, 1.5), (5.0, 71.0, 3.0), (1.0, 90.0, 1.0)];
    let table =
        curve(&grid(0.0, 100.0, 300), |x| peaks.iter().map(|(a, c, w)| a * (-((x - c) / w).powi(2)).exp()).sum());
    let centres = |options| {
        let found = fit("y ~ sum(a[k] exp(-((x - c[k])/w[k])^2), k = 1..5)", table.clone(), options);
        found.parameters().as_slice()[5..10].to_vec()
    };
    assert_near(&centres(Options::new()), &peaks.map(|peak| peak.1), 1e-7);
    let start = Options::new().start("c[1]", 88.0).start("c[2]", 70.0);
    assert_near(&centres(start)[..2], &[90.0, 71.0], 1e-7);
}

#[test]
fn a_circuit_and_a_narrow_resonance_need_no_start() {
    let inverse = |[a, b]: [f64; 2]| [a / (a * a + b * b), -b / (a * a + b * b)];
    let circuit = |w: f64| {
        let ([a, b], size, angle) =
            (inverse([900.0 + 80.0 / w.sqrt(), -80.0 / w.sqrt()]), 3e-6 * w.powf(0.9), 0.45 * std::f64::consts::PI);
        inverse([a + size * angle.cos(), b + size * angle.sin()])
    };
    let decades: Vec<f64> = grid(-1.0, 6.0, 40).iter().map(|k| 10f64.powf(*k)).collect();
    let data = table(&decades, &mut [("u", &mut |w| 35.0 + circuit(w)[0]), ("v", &mut |w| circuit(w)[1])]);
    let model = "imaginary j; u + j v ~ R + 1/(Q (j x)^n + 1/(T + W*(1 - j)/sqrt(x)))";
    let found = fit(model, data, Options::new().sigma("hypot(u, v)"));
    assert_near(found.parameters().as_slice(), &[3e-6, 35.0, 900.0, 80.0, 0.9], 1e-6);

    let dip = curve(&grid(6.999e9, 7.001e9, 150), |f| 1.0 - 0.6 / (1.0 + (8e4 * (f / 7.0003e9 - 1.0)).powi(2)));
    let found = fit("y ~ 1 - d/(1 + (2 Q (x/f - 1))^2)", dip, Options::new());
    assert_near(found.parameters().as_slice(), &[4e4, 0.6, 7.0003e9], 1e-6);
}

#[test]
fn a_second_fit_that_ties_is_named() {
    let table = curve(&grid(0.5, 24.0, 20), |t| 1.5 / (10.0 * 1.3) * ((-0.2 * t).exp() - (-1.5 * t).exp()));
    let found = fit("y ~ a (exp(-k x) - exp(-a x))/(V (a - k))", table, Options::new().start("a", 2.0).start("k", 0.1));
    assert_near(found.parameters().as_slice(), &[10.0, 1.5, 0.2], 1e-7);
    assert_near(found.alternatives()[0].parameters().as_slice(), &[10.0 * 0.2 / 1.5, 0.2, 1.5], 1e-7);
}

#[test]
fn a_loss_and_a_constraint_reach_their_closed_forms() {
    // Huber's location: the outlier pulls by the scale alone, so 4 (m - 2) = 3.
    let data = Table::parse("x,y\n1,1\n1,2\n1,2\n1,3\n1,100\n").unwrap();
    let robust = fit("y ~ m x", data, Options::new().loss(Loss::Huber).loss_scale(3.0));
    assert_near(&[robust.parameters().as_slice()[0], robust.loss().unwrap()], &[2.75, 4.25 + 6.0 * 97.25 - 9.0], 1e-7);

    let line = Table::parse("x,y\n0,1\n1,3\n2,2\n3,4\n").unwrap();
    let held = fit("y ~ a + b x; subject to a == b", line, Options::new());
    assert_near(
        &[held.parameters().as_slice(), &[held.degrees_of_freedom() as f64]].concat(),
        &[29.0 / 30.0, 29.0 / 30.0, 3.0],
        1e-7,
    );
}

#[test]
fn a_line_has_the_textbook_statistics() {
    let line = Problem::builder("c = a + 2b; y ~ a + b x").data(Table::parse("x,y\n0,1\n1,3\n2,2\n3,4\n").unwrap());
    let found = line.show("c").fit(&Options::new().ci(95.0)).unwrap();
    let (reach, likelihood) = (4.302652729749 * 0.18f64.sqrt(), 4.0 * 0.45f64.ln());
    assert_near(&found.intervals().unwrap()["b"].map(Option::unwrap), &[0.8 - reach, 0.8 + reach], 1e-5);
    let figures = [found.covariance()[0][1], found.aic(), found.bic(), found.shown_errors().unwrap().get("c")];
    assert_near(
        &figures.map(Option::unwrap),
        &[-0.27, likelihood + 4.0, likelihood + 2.0 * 4f64.ln(), 0.27f64.sqrt()],
        1e-9,
    );
}

#[test]
fn a_dose_of_zero_takes_the_limit() {
    let table = curve(&[0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0], |x| 5.0 + 90.0 * x * x / (x * x + 4.0));
    let found = fit("y ~ a + b/(1 + (c/x)^n)", table, Options::new());
    assert_near(&[found.parameters().as_slice(), &[found.rows() as f64]].concat(), &[5.0, 90.0, 2.0, 2.0, 7.0], 1e-7);
}

#[test]
fn many_quotients_take_their_limits() {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { x.sin() / x };
    let table = curve(&grid(0.0, 3.0, 40), |x| 2.0 * (1..=25).map(|j| sinc(0.5 * f64::from(j) * x)).sum::<f64>());
    let found = fit("y ~ a sum(sin(j w x)/(j w x), j = 1..25)", table, Options::new().start("w", 0.501).local(true));
    assert_near(found.parameters().as_slice(), &[2.0, 0.5], 1e-8);
}

#[test]
fn a_prediction_loses_only_rows_without_a_time_and_refuses_those_past_a_blow_up() {
    let table = curve(&grid(0.0, 0.25, 12), |x| 1.0 / (1.0 - x.sqrt()));
    let found = fit("u' = k u^2; u(0) = 1; y ~ u(sqrt(x))", table, Options::new());
    let predict = |x: &[f64]| found.curves().unwrap().predict(&Table::new().column("x", x).unwrap());
    let values = predict(&[-1.0, 0.64]).unwrap().remove(0).1;
    assert!(values[0].is_nan() && (values[1] - 5.0).abs() < 1e-6, "{values:?}");
    assert!(predict(&[0.64, 4.0]).unwrap_err().message().contains("does not reach"));
}

#[test]
fn differential_equations_that_cannot_be_fitted_say_why() {
    let refusal = |model: &str, rows: usize| {
        let table = table(&grid(0.0, 1.0, rows), &mut [("a", &mut |_| 2.0), ("b", &mut |x| x), ("y", &mut |x| x)]);
        Problem::builder(model).data(table).fit(&Options::new()).unwrap_err().message().to_string()
    };
    let many: String = (0..100).map(|i| format!("u{i}' = -k{i} u{i}; u{i}(0) = 1; ")).collect();
    assert!(refusal(&(many + "y ~ u0(x)"), 10_001).contains("states, parameters and time points"));
}

/// The cells of each line of a fit's table of residuals, without its header.
fn residual_lines(found: &Fit) -> Vec<Vec<String>> {
    let mut csv = Vec::new();
    found.curves().unwrap().write_csv(&mut csv).unwrap();
    String::from_utf8(csv).unwrap().lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

#[test]
fn both_parts_of_a_complex_response_lose_the_same_rows() {
    let table = Table::parse("x,p,q\n1,2,3\n2,4,\n3,6,9\n4,8,12\n").unwrap();
    let found = fit("imaginary j; p + j q ~ (a + j b) x", table, Options::new());
    assert_near(found.parameters().as_slice(), &[2.0, 3.0], 1e-12);
    assert_eq!(residual_lines(&found).iter().map(|cells| &*cells[0]).collect::<String>(), "134134");
}

/// Of 1,000 data sets, one binomial standard deviation is 7.
#[test]
fn intervals_and_the_band_cover_the_truth_as_often_as_they_say() {
    let (x, truth) = (grid(0.0, 6.0, 15), |x: f64| 4.0 * (-0.7 * x).exp() + 1.0);
    let (mut random, mut covered) = (Random::seed_from_u64(0), [0; 6]);
    let options = Options::new().start("k", 1.0).local(true).ci(95.0).threads(1);
    for _ in 0..1000 {
        let found = fit("y ~ a exp(-k x) + c", curve(&x, |x| truth(x) + 0.15 * normal(&mut random)), options.clone());
        let intervals =
            found.intervals().unwrap().values().zip([4.0, 1.0, 0.7]).map(|(ends, own)| (ends.map(Option::unwrap), own));
        let lines = residual_lines(&found);
        let band = |k: usize| [2, 1].map(|from_end| lines[k][lines[k].len() - from_end].parse::<f64>().unwrap());
        let places = [0, x.len() / 3, x.len() - 1].map(|k| (band(k), truth(x[k])));
        for (count, ([from, to], own)) in covered.iter_mut().zip(intervals.chain(places)) {
            *count += u32::from(from <= own && own <= to);
        }
    }
    println!("covered: {covered:?}");
    assert!(covered.iter().all(|count| (930..=970).contains(count)), "{covered:?}");
}
