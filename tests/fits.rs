//! Fits against the parameters that made the data and against regression formulas, and tables as people save them.

use sa_jit::{Error, Fit, Options, Problem, Table};

fn fit(model: &str, table: Table) -> Result<Fit, Error> {
    Problem::builder(model).data(table).fit(&Options::new())
}

fn curve(from: f64, to: f64, rows: usize, f: impl Fn(f64) -> f64) -> Table {
    let x: Vec<f64> = (0..rows).map(|row| from + (to - from) * row as f64 / (rows - 1) as f64).collect();
    let y: Vec<f64> = x.iter().map(|&x| f(x)).collect();
    Table::new().column("y", &y).unwrap().column("x", &x).unwrap()
}

fn assert_near(found: &[f64], expected: &[f64]) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-7),
        "{found:?}"
    );
}

#[test]
fn awkward_units_need_no_start_and_give_the_plain_parameters() {
    for (model, table, expected) in [
        ("y ~ a exp(-x/b)", curve(0.0, 8e-8, 3000, |x| 3e-12 * (-x / 1.3e-8).exp()), &[3e-12, 1.3e-8][..]),
        (
            "y ~ a/(1 + ((x - b)/c)^2)",
            curve(4.9e9, 5.1e9, 200, |x| -2.0 / (1.0 + ((x - 5.03e9) / 2e6).powi(2))),
            &[-2.0, 5.03e9, 2e6],
        ),
        (
            "y ~ a/(1 + exp(b - c x))",
            curve(1990.0, 2020.0, 31, |x| 9e3 / (1.0 + (602.0 - 0.3 * x).exp())),
            &[9e3, 602.0, 0.3],
        ),
        ("y ~ a sin(b x + c)", curve(0.0, 1e-6, 200, |x| 2.0 * (4.1e8 * x - 2.5).sin()), &[2.0, 4.1e8, -2.5]),
    ] {
        assert_near(fit(model, table).unwrap().parameters().as_slice(), expected);
    }
}

/// The line is 1.3 + 0.8 x, with a residual sum of squares of 1.8.
const LINE: &str = "x,y\n0,1\n1,3\n2,2\n3,4\n";

#[test]
fn standard_errors_match_linear_regression() {
    let line = fit("y ~ a + b x", Table::parse(LINE).unwrap()).unwrap();
    assert_near(line.std_errors().as_slice(), &[(0.9f64 * 0.7).sqrt(), (0.9f64 / 5.0).sqrt()]);
    assert_near(&[line.rss(), line.r_squared().unwrap(), line.degrees_of_freedom() as f64], &[1.8, 0.64, 2.0]);
    let weighted = Problem::builder("y ~ a + b x").data(Table::parse("x y s\n0 1 2\n1 3 2\n2 2 2\n3 4 2").unwrap());
    let absolute = weighted.fit(&Options::new().sigma("s").absolute_sigma(true)).unwrap();
    assert_near(absolute.std_errors().as_slice(), &[(4.0f64 * 0.7).sqrt(), (4.0f64 / 5.0).sqrt()]);
}

#[test]
fn warns_of_bounds_and_of_parameters_that_cannot_be_told_apart() {
    let held = fit("y ~ a + b x; b <= 0.5", Table::parse(LINE).unwrap()).unwrap();
    assert_near(held.parameters().as_slice(), &[1.75, 0.5]);
    assert!(held.warnings()[0].contains("bound"));
    assert!(fit("y ~ a + b c x", Table::parse(LINE).unwrap()).unwrap().warnings()[0].ends_with("b, c"));
}

#[test]
fn a_likelihood_can_be_typed_over_columns() {
    let problem =
        Problem::builder("sum((y[i] - m)^2/2, i = 1..len(y))").data(Table::parse("x,y\n0,1\n1,\n,3\n").unwrap());
    let solution = problem.build().unwrap().minimize(&Options::new().std_errors(true)).unwrap();
    assert_near(
        &[solution.point().unwrap().as_slice()[0], solution.std_errors().unwrap().as_slice()[0]],
        &[2.0, 0.5f64.sqrt()],
    );
}

#[test]
fn tables_as_people_save_them() {
    for text in [
        "\u{feff}x;y\r\n0;1,5\r\n1;2\r\n\r\n2;2,5\r\n;\r\n",
        "Run 3, second day\n\n\"x\",\"note\",\"y (V)\"\n0,\"a, b\",1.5\n1,,2\n2,c,2.5\n7,d,NA\nTotal,,6\n",
        "# it's \"raw\n  x (s)    y (V)\n  0.0     1.5\n  1.0     2.0\n  2.0     2.5\n",
        "Run,7\nx,y\n(s),(V)\n0,1.5\n1,2\n2,2.5",
        "# x\ty\n0\t1.5e0\n1\t2\n2\t2.5\n",
        "x,y\r0,\"1,5\"\r1,2\r2,\"2,5\"\r",
    ] {
        assert_near(fit("y ~ a + b x", Table::parse(text).unwrap()).unwrap().parameters().as_slice(), &[1.5, 0.5]);
    }
    let bare = Table::parse("0 1.5\n1 2\n2 2.5").unwrap().name("x", "1").unwrap().name("y", "2").unwrap();
    assert_near(fit("y ~ a + b x", bare).unwrap().parameters().as_slice(), &[1.5, 0.5]);
}

#[test]
fn faults_in_tables_are_named() {
    for (model, text, cause) in [
        ("y ~ a x", "x,y\n0,1\n\n1,2x\n2,3\n3,4", "line 4, column 2"),
        ("y ~ a x", "x,y\n1,\"1,234\"\n2,\"2,468\"\n", "thousands"),
        ("y ~ a x", "x,y\n0,1\n1,2,5\n2,3\n3,4", "line 3"),
        ("y ~ a X", LINE, "a slip for the column `x`"),
        ("z ~ a x", LINE, "not a column"),
    ] {
        let error = Table::parse(text).and_then(|table| fit(model, table)).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn reads_a_model_with_an_equals_sign_and_a_table_with_a_footer() {
    let found = fit("k = 2; y = a x/k", Table::parse("x,y\n1,3\n2,6\n3,9\nEND\n").unwrap()).unwrap();
    assert_near(found.parameters().as_slice(), &[6.0]);
    assert!(found.warnings()[0].contains("line 5"));
}

#[test]
fn a_parameter_may_be_named_like_the_measured_column() {
    assert_near(fit("y ~ Y x", curve(1.0, 2.0, 4, |x| 3.0 * x)).unwrap().parameters().as_slice(), &[3.0]);
    assert!(fit("Y ~ a x", curve(1.0, 2.0, 4, |x| x)).is_err());
    assert!(fit("y' = -k Y; y(0) = 1; y ~ y(x)", curve(1.0, 2.0, 4, |x| x)).unwrap_err().message().contains("slip"));
}

#[test]
fn fits_a_differential_equation_as_a_textbook_writes_it() {
    let ringing = || curve(0.0, 6.0, 40, |t| (-t).exp() * ((2.0 * t).cos() + 0.5 * (2.0 * t).sin()));
    let equation = "u'' + c u' + k u = 0; u(0) = 1; u'(0) = 0";
    assert_near(fit(&format!("{equation}; y ~ u(x)"), ringing()).unwrap().parameters().as_slice(), &[2.0, 5.0]);
    assert!(fit(equation, ringing()).unwrap_err().help().unwrap().contains("`u ~ u(t)`"));
}

#[test]
fn refuses_a_model_that_cannot_use_the_data() {
    let refusal = |model: &str| fit(model, curve(-1.0, 2.0, 4, |x| x)).unwrap_err().to_string();
    assert!(refusal("y ~ a exp(b t)").contains("`t` could be a column"));
    assert!(refusal("y ~ a + exp(b)").contains("reads no column"));
    assert!(refusal("y ~ a + b/x").contains("row 2 of the data, where"));
}

#[test]
fn rows_do_not_vanish_into_a_quote_or_a_comment() {
    assert!(Table::parse("x,y,note\n1,2,a\n2,4,b\n3,6,\"c\n4,100,d\n").unwrap_err().to_string().contains("line 4"));
    let refusal = fit("y ~ a x", Table::parse("id,x,y\n#1,1,20\nb,2,4\nc,3,6\n").unwrap()).unwrap_err();
    assert!(refusal.message().contains("line 2 could be a comment"), "{refusal}");
}

/// The residual sum of squares of the regression line of `y` on `u`.
fn regression(u: &[f64], y: &[f64]) -> f64 {
    let centred = |v: &[f64]| v.iter().map(|x| x - v.iter().sum::<f64>() / v.len() as f64).collect::<Vec<_>>();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (u, y) = (centred(u), centred(y));
    dot(&y, &y) - dot(&u, &y).powi(2) / dot(&u, &u)
}

/// The truth is a dense scan of the rate, by `exp_m1`, which does not cancel.
#[test]
fn a_fit_does_not_follow_rounding_error() {
    use rand::{RngExt, SeedableRng};
    let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    for rows in (4..=12).cycle().take(27) {
        let t: Vec<f64> = (0..rows).map(|row| f64::from(50 * row + random.random_range(1..40)) / 10.0).collect();
        let reading = |t: &f64| (50.0 - 30.0 * (-t / 40.0).exp() + random.random_range(-1.0..1.0)).round() / 10.0;
        let y: Vec<f64> = t.iter().map(reading).collect();
        let shape = |rate: f64| t.iter().map(|t| -(-rate * t).exp_m1()).collect::<Vec<_>>();
        let least = (-5000..5000).map(|k| regression(&shape(1e-4 * (f64::from(k) + 0.5)), &y)).fold(f64::MAX, f64::min);

        let table = Table::new().column("y", &y).unwrap().column("t", &t).unwrap();
        let found = fit("y ~ a + b (1 - exp(-t/tau))", table).unwrap();
        let [a, b, tau] = found.parameters().as_slice().try_into().unwrap();
        let rss: f64 = shape(1.0 / tau).iter().zip(&y).map(|(u, y)| (y - a - b * u).powi(2)).sum();
        assert!((found.rss() / rss - 1.0).abs() < 1e-9, "{rss}\n{found}");
        assert!((rss / least - 1.0).abs() < 1e-4, "{least}\n{found}");
    }
}

#[test]
fn a_parameter_that_runs_to_infinity_is_named() {
    let runs_away = |model: &str, table: Table| fit(model, table).unwrap().runaways().contains(&"r".into());
    assert!(runs_away("y ~ 50 (1 - exp(-r x))", curve(1.0, 6.0, 6, |x| 70.0 + x.sin())));
    assert!(runs_away("y ~ a + b (1 - exp(-x/r)); r > 0", curve(1.0, 6.0, 6, |x| x * x)));
    assert!(runs_away("y ~ a x/(r + x); r > 0", curve(1.0, 6.0, 6, |x| x * x)));
    assert!(!runs_away("y ~ 50 (1 - exp(-r x))", curve(1.0, 6.0, 6, |x| 40.0 + x.sin())));
    assert!(!runs_away("y ~ a x sqrt(1 + r^2)", curve(1.0, 6.0, 6, |x| x * x)));
}

#[test]
fn joined_tables_give_all_their_columns() {
    let tables = ["id,u\n1,1\n2,\n3,3\n", "id,v\n1,10\n2,20\n3,30\n", "id,w\n1,100\n2,200\n"];
    let all = tables.iter().fold(Table::new(), |all, text| all.join(Table::parse(text).unwrap()));
    let value = |text: &str| Problem::builder(text).data(all.clone()).build()?.value(&[]);
    assert_eq!(value("sum(u[i] v[i], i = 1..len(u)) + sum(w[i], i = 1..len(w))").unwrap(), 400.0);
    assert!(value("id[1]").is_err() && value("len(id)").is_err());
    assert!(Problem::builder("v ~ a w").data(all).fit(&Options::new()).unwrap_err().message().contains("2 rows"));
}
