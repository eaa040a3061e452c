//! Fits as people bring them: long chains, doses, measured inputs, groups and long tables, against closed forms.

use sa_jit::{Fit, Options, Problem, Table};

fn table(header: &str, rows: impl IntoIterator<Item = String>) -> Table {
    let text = format!("{header}\n{}\n", rows.into_iter().collect::<Vec<_>>().join("\n"));
    Table::read(text.as_bytes(), None, None).unwrap()
}

fn curve(times: u32, f: impl Fn(f64) -> f64) -> Table {
    table("time,y", (1..=times).map(|t| format!("{t},{}", f(f64::from(t)))))
}

fn fit(model: &str, table: Table, options: Options) -> Fit {
    Problem::builder(model).data(table).fit(&options).unwrap_or_else(|error| panic!("{model}\n{error}"))
}

#[track_caller]
fn assert_has(fit: &Fit, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        assert!((fit.parameters().get(name).unwrap() / value - 1.0).abs() < 1e-5, "{name}: {fit}");
    }
}

#[test]
fn the_end_of_a_chain_that_begins_empty_is_an_erlang_curve() {
    let links: String = (2..=12).map(|i| format!("u{i}' = k (u{} - u{i}); u{i}(0) = 0; ", i - 1)).collect();
    let erlang = |t: f64| 100.0 * (0.7 * t).powi(11) * (-0.7 * t).exp() / 39_916_800.0;
    let model = format!("u1' = -k u1; u1(0) = 100; {links} y ~ u12(time)");
    assert_has(&fit(&model, curve(20, erlang), Options::new()), &[("k", 0.7)]);
}

#[test]
fn a_fast_intermediate_that_stays_tiny_is_seen_to_be_stiff() {
    let model = "A' = -k A; I' = 1e-6 A - 1e7 I; A(0) = 1; I(0) = 0; y ~ A(time)";
    assert_has(&fit(model, curve(10, |t| (-0.3 * t).exp()), Options::new()), &[("k", 0.3)]);
}

#[test]
fn early_growth_in_a_large_population_is_found_at_any_seed() {
    let model = "S' = -b S I; I' = b S I - g I; S(0) = 1000000; I(0) = 10; y ~ I(time)";
    for seed in 0..3 {
        let fit = fit(model, curve(12, |t| (10.0 * (0.4 * t).exp()).round()), Options::new().seed(seed));
        assert!(fit.rss() < 3.0, "{fit}");
    }
}

#[test]
fn no_shape_of_dose_is_stepped_over() {
    // Each has the area 1. It is so narrow that what follows is a decay from its centre.
    for dose in ["500/cosh(1000(t - 3.4))^2", "1000 sqrt(2)/(pi (1 + (1000(t - 3.4))^4))"] {
        let decay = |t: f64| if t < 3.4 { 0.0 } else { 7.0 * (-0.3 * (t - 3.4)).exp() };
        let fit = fit(&format!("C' = a*{dose} - k C; C(0) = 0; y ~ C(time)"), curve(12, decay), Options::new());
        assert_has(&fit, &[("a", 7.0), ("k", 0.3)]);
    }
}

#[test]
fn a_measured_input_holds_until_the_next_row() {
    let mut rise = 0.0;
    let rows = [4.0, 4.0, 1.0, 0.0, 0.0, 3.0, 5.0, 0.0, 2.0].into_iter().enumerate().map(|(t, heater)| {
        let row = format!("{t},{heater},{rise}");
        let level = 0.5 * heater / 0.3;
        rise = level + (rise - level) * (-0.3f64).exp();
        row
    });
    let fit = fit("T' = a heater - k T; T(0) = 0; T ~ T(time)", table("time,heater,T", rows), Options::new());
    assert_has(&fit, &[("a", 0.5), ("k", 0.3)]);
}

const ORAL: &str = "y ~ 100 ka[id] (exp(-ke[id] time) - exp(-ka[id] time))/(V[id] (ka[id] - ke[id]))";

/// Subject `i` has the rates `1 + i/4` and `0.1 + i/100`.
fn subjects() -> Table {
    let row = |i: u8, t: f64| {
        let (ka, ke) = (1.0 + f64::from(i) / 4.0, 0.1 + f64::from(i) / 100.0);
        format!("s{i},{t},{}", 10.0 * ka * ((-ke * t).exp() - (-ka * t).exp()) / (ka - ke))
    };
    table("id,time,y", (0..6).flat_map(|i| [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 12.0, 24.0].map(|t| row(i, t))))
}

#[test]
fn all_groups_get_one_labelling_which_a_start_or_a_constraint_chooses() {
    let absorbs_faster = |fit: Fit| -> Vec<bool> {
        let rate = |name: &str, i: u8| fit.parameters().get(&format!("{name}[s{i}]")).unwrap();
        assert!(fit.rss() < 1e-12, "{fit}");
        (0..6).map(|i| rate("ka", i) > rate("ke", i)).collect()
    };
    let plain = fit(ORAL, subjects(), Options::new());
    assert!(!plain.alternatives().is_empty());
    assert_eq!(absorbs_faster(plain), [true; 6]);
    let slow_start = Options::new().start("ka", 0.1).start("ke", 2.0).start("V", 1.0);
    assert_eq!(absorbs_faster(fit(ORAL, subjects(), slow_start)), [false; 6]);
    let constrained = format!("{ORAL}; subject to ka[id] <= ke[id]");
    assert_eq!(absorbs_faster(fit(&constrained, subjects(), Options::new())), [false; 6]);
}

fn plots() -> Table {
    let slopes = [("clay", 2021, 1), ("clay", 2022, 2), ("sand", 2021, 3), ("sand", 2022, 5)];
    let rows =
        slopes.into_iter().flat_map(|(soil, year, k)| (1..4).map(move |x| format!("{soil},{year},{x},{}", k * x)));
    table("soil,year,x,y", rows)
}

#[test]
fn two_columns_make_a_group_and_quoted_text_picks_rows() {
    assert_has(&fit("y ~ k[soil, year] x", plots(), Options::new()), &[("k[clay,2022]", 2.0), ("k[sand,2021]", 3.0)]);
    assert_has(&fit("y ~ if(soil == \"sand\", a, b) x", plots(), Options::new()), &[("a", 4.0), ("b", 1.5)]);
    let chosen = |condition| Problem::builder("y ~ k x").data(plots()).rows_where(condition).fit(&Options::new());
    assert_has(&chosen("soil != \"clay\" and year > 2021").unwrap(), &[("k", 5.0)]);
    assert!(chosen("soil == \"snad\"").unwrap_err().to_string().contains("snad"));
    assert!(chosen("x > 9").is_err());
}

#[test]
fn a_likelihood_has_the_profile_interval_of_its_closed_form() {
    // With s refitted, the deviance at m is n ln(1 + (m - 3)^2/2.5).
    let text = "s > 0; y = [1, 2, 4, 5]; v = s^2; minimize sum(ln(s) + (y - m)^2/(2s^2))";
    let problem = Problem::builder(text).show("v").build().unwrap();
    let solution = problem.minimize(&Options::new().ci(95.0)).unwrap();
    let json: serde_json::Value = serde_json::from_str(&solution.to_json()).unwrap();
    let half_width = (2.5 * ((3.841458820694124f64 / 4.0).exp() - 1.0)).sqrt();
    for (key, expected) in [
        ("/intervals/m/0", 3.0 - half_width),
        ("/intervals/m/1", 3.0 + half_width),
        ("/shown_errors/v", 2.5 * 0.5f64.sqrt()),
    ] {
        assert!((json.pointer(key).unwrap().as_f64().unwrap() - expected).abs() < 1e-5, "{key}: {solution}");
    }
}
