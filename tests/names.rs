//! Text with one likely reading is read so, and text with two is refused with the way to write each.

use sa_jit::{Error, Fit, Options, Problem, Table};

fn options() -> Options {
    Options::new().threads(1)
}

/// The message and the advice, without the quoted text.
fn words(error: &Error) -> String {
    format!("{}; {}", error.message(), error.help().unwrap_or_default())
}

fn table() -> Table {
    let column = |of: fn(f64) -> f64| (1..=8).map(|row| of(row.into())).collect::<Vec<f64>>();
    let columns = [
        ("x", column(|x| x)),
        ("y", column(|x| 1.0 + x.powi(4))),
        ("time", column(|x| x * x)),
        ("T", column(f64::recip)),
    ];
    columns.into_iter().fold(Table::new(), |table, (name, cells)| table.column(name, &cells).unwrap())
}

fn fit(model: &str) -> Result<Fit, Error> {
    Problem::builder(model).data(table()).fit(&options())
}

#[test]
fn one_likely_reading_is_taken() {
    for (text, expected) in [
        ("minimize x^2 + y^2; subject to xy = 4", 8.0),
        ("minimize x + y + z; subject to xyz = 8; x, y, z > 0", 6.0),
        ("(x - PI)^2 + x^2", std::f64::consts::PI.powi(2) / 2.0),
        ("f = g^2 + 2; g = x - 1", 2.0),
        ("f = x^2 + y^2; subject to x + y >= 1; x = 2y", 5.0 / 9.0),
        ("cost = x^2 + y^2; g = x + y; subject to g >= 1", 0.5),
        ("s[1..2] >= 0; var s[0]; minimize sum((s[t] - s[t-1] - 1)^2, t = 1..2) + s[0]^2 + 3", 3.0),
    ] {
        let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let value = problem.minimize(&options()).unwrap().value().unwrap();
        assert!((value - expected).abs() < 1e-7, "{text}: {value}");
    }
    for (text, count) in [
        ("x + y = 5; xy = 6", 2),
        ("h in [0, 9]; h = 2; h w = 6", 1),
        ("NSolve[x^2 + y^2 == 13 && x y == 6 && x > 0, {x, y}]", 2),
    ] {
        assert_eq!(Problem::builder(text).solve(&options()).unwrap().roots().len(), count, "{text}");
    }
}

#[test]
fn ordinary_names_are_variables() {
    for (text, names) in [
        ("dx^2 + (dy - 1)^2 + v0^2", "dx dy v0"),
        ("(vx - 1)^2 + (vy - 2)^2 + x^2 + y^2", "vx vy x y"),
        ("(x - cx)^2 + x^2", "cx x"),
        ("maximize 100L^0.6K^0.4; subject to 20L + 30K <= 600", "K L"),
        ("maximize 3m + 2s; subject to 2m <= 10; 3s <= 12", "m s"),
        ("maximize 40 chairs + 30 tables; subject to 2 chairs + tables <= 100", "chairs tables"),
        ("(i - 1)^2 + (j - 2)^2 + 2i j", "i j"),
        ("5I^2 + abs(V - 3I)", "I V"),
        ("(E - 1)^2 + p^2", "E p"),
        ("(rate - 1)^2 + rates^2; rate > 0", "rate rates"),
        ("cost1^2 + cost2^2; cost1 >= 0", "cost1 cost2"),
        ("(alpha - 1)^2 + beta^2 + gamma^2", "alpha beta gamma"),
        ("R = 2; (r - R)^2", "r"),
        ("x ln(x) - e x", "x"),
        ("c = [100,200,300]; sum((x - c)^2)", "x"),
        ("max((x - k)^2, k = 0..2)", "x"),
    ] {
        let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        assert_eq!(problem.variables().join(" "), names, "{text}");
    }
}

#[test]
fn two_readings_are_refused_with_the_way_to_write_each() {
    for (text, one, other) in [
        ("a^2 + b^2 + c^2 + d^2 + (e - 5)^2", "exp(1)", "var e"),
        ("x^2 + bx", "b*x", "var bx"),
        ("k = 2; kx^2 - 3", "k*x", "var kx"),
        ("3x2 - 2x", "x^2", "var x2"),
        ("abs(3 + 2j*w + 8/(1j*w))", "imaginary j", "var j"),
        ("gamma (x - 1)^2 + gamma^2", "Gamma(x - 1)", "gamma*(x - 1)"),
        ("C = 100n; (x - C)^2", "100e-9", "var n"),
        ("(x - 5 km)^2", "unit", "var km"),
        ("x^2 where x", "word", "var where"),
        ("rate = 0.05; minimize (x - 100 rte)^2", "`rate`", "var rte"),
        ("sum(x_i^2, i = 1..3)", "x[i]", "var x_i"),
        ("x^2 + oo", "inf", "var oo"),
        ("min(x, 1,500)", "1500", "1, 500"),
        ("x^1/2", "^(1/2)", "brackets"),
        ("max(abs(exp(t) - a), t = 0..1)", "call it `k`", "t in [0, 1]"),
        ("cost = x^2 + y^2; g = 4 - x - y", "minimize cost", "minimize g"),
        ("s[1..3] >= 0; sum((s[t] - s[t-1])^2, t = 1..3)", "narrow the range", "var s[0]"),
        ("w[1..2] in [0, 1]; w' C w", "Builder::array(\"C\", FILE)", "var C"),
        ("w[1..30] in [0, 1]; sum(w[i] C[i, k] w[k], i = 1..30, k = 1..30)", "Builder::data", "var C"),
        ("sum((y[i] - a)^2, i = 1..10)", "Builder::data", "var y"),
    ] {
        let said = words(&Problem::parse(text).expect_err(text));
        assert!(said.contains(one) && said.contains(other), "{text}: {said}");
    }
}

#[test]
fn a_model_is_read_against_its_table() {
    let quartic = fit("var e; y ~ a + b x + c x^2 + d x^3 + e x^4").unwrap();
    assert!((quartic.parameters().as_slice()[4] - 1.0).abs() < 1e-8);
    for model in ["y ~ a e^x", "y ~ a + dT x + b T", "y ~ mean(y) + b (x - mean(x))", "input = y; y ~ a + b input x"] {
        fit(model).unwrap_or_else(|error| panic!("{model}\n{error}"));
    }
    for (model, cause) in [
        ("y ~ a + b x + c x^2 + d x^3 + e x^4", "Euler's number"),
        ("y ~ a + bx", "b*x"),
        ("y ~ ymax (1 + x)", "ymax*(1 + x)"),
        ("y ~ a (x - xc)^2 + c", "x*c"),
        ("y ~ a + b tme", "the column `time`"),
        ("y ~ a + b Time", "the column `time`"),
        ("y ~ a x + b pressure^c", "`pressure` could be a column"),
        ("y ~ a x + eps", "noise"),
        ("y ~ a y + b x", "both sides"),
    ] {
        let said = words(&fit(model).expect_err(model));
        assert!(said.contains(cause), "{model}: {said}");
    }
}

#[test]
fn a_column_in_a_rate_tells_experiments_apart_or_is_an_input() {
    let fit = |model: &str, times: [f64; 6], heater: [f64; 6]| {
        let rise: Vec<f64> = times.iter().zip(heater).map(|(time, heater)| 3.0 * heater * time).collect();
        let columns = [("time", &times[..]), ("heater", &heater), ("rise", &rise)];
        let table = columns.into_iter().fold(Table::new(), |table, (name, cells)| table.column(name, cells).unwrap());
        Problem::builder(model).data(table).fit(&options()).map(|fit| fit.parameters().as_slice()[0])
    };
    let model = "T' = a heater; T(0) = 0; rise ~ T(time)";
    let (one_run, steps) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [4.0, 4.0, 4.0, 1.0, 1.0, 1.0]);
    // The heater has given 4, 8, 12, 16, 17 and 18 by these times, and the rises are 12, 24, 36, 12, 15 and 18.
    assert!((fit(model, one_run, steps).unwrap() - 1443.0 / 1093.0).abs() < 1e-8);
    for rate in [
        fit(model, [1.0, 3.0, 5.0, 2.0, 4.0, 6.0], steps),
        fit(model, [1.0, 1.0, 2.0, 2.0, 3.0, 3.0], [4.0, 1.0, 4.0, 1.0, 4.0, 1.0]),
        fit("T' = a u; T(0) = 0; u' = 0; u(0) = heater; rise ~ T(time)", one_run, steps),
    ] {
        assert!((rate.unwrap() - 3.0).abs() < 1e-8);
    }
}
