//! The automatic search, against minima known in closed form and problems that have none.

use sa_jit::{Options, Problem, Solution, Status, Verdict};

fn solve(text: &str) -> Solution {
    Problem::parse(text).unwrap().minimize(&Options::new()).unwrap()
}

#[test]
fn finds_minima_whatever_the_units_and_structure() {
    for (text, expected) in [
        ("1e-30*(x^4 - 2x^2)", -1e-30),
        ("u = (x - 1e6)/1e-3; u^4 - 2u^2", -1.0),
        ("min(x^2, (x - 5000)^2 - 10)", -10.0),
        ("1 + ceil(x) - x", 1.0),
        ("1 + (x^2 - 2)^2 exp(-x^2)", 1.0),
        ("maximize x y; subject to x + y <= 1e-18; x, y >= 0", 2.5e-37),
        ("x + y; subject to x^2 + y^2 <= 2e-30", -2e-15),
        ("r^2 + r h; subject to r^2 h == 2e-15; r, h > 0", 3e-10),
        ("(x + 1)^2 + y^2; subject to x - y^2 >= 1e-12", 1.0),
        ("p^2/2e-30 - 2e-28/r; r, p > 0; subject to r p >= 1e-34", -2e-18),
        ("x ln(x)", -(-1f64).exp()),
        ("floor(abs(x - 3.5)) + 2", 2.0),
        ("x in [2, 2]; y in [-1e300, 1e300]; x + (y - 3)^2", 2.0),
        ("x[1..30] in [-5, 5]; sum(x[i]^2 - 10cos(2pi x[i]), i = 1..30)", -300.0),
        ("1 + sum(100(x[i+1] - x[i]^2)^2 + (1 - x[i])^2, i = 1..19)", 1.0),
        // Far out along x = y the first three terms cancel, and rounding there looks like a deep minimum.
        ("x^2 - 2x y + y^2 + sin(x)", -1.0),
    ] {
        let solution = solve(text);
        assert_eq!(solution.status(), Status::Minimum, "{text}");
        assert!((solution.value().unwrap() / expected - 1.0).abs() < 1e-6, "{text}: {solution}");
    }
}

#[test]
fn says_when_there_is_no_minimum() {
    for (text, status) in [
        ("x^3 - 3x", Status::Unbounded),
        ("1/x", Status::Unbounded),
        ("ln(x) + x^2", Status::Unbounded),
        ("exp(-x)", Status::NotAttained),
        ("x exp(-x); x >= 1", Status::NotAttained),
        ("exp(-0.2t) - exp(-1.5t); t >= 0.5", Status::NotAttained),
        ("ln(1 + exp(a + b)) + ln(1 + exp(-a - 2b))", Status::NotAttained),
        ("1/x; x >= 1", Status::NotAttained),
        ("1/ln(x); x > 2", Status::NotAttained),
        ("exp(-1/x); x > 0", Status::NotAttained),
        ("exp(-1/x^2)", Status::NotAttained),
        ("-mod(x, 1); 0 <= x <= 3", Status::NotAttained),
        ("floor(3x) - 3x; 0 <= x <= 1", Status::NotAttained),
        ("x^2 + y^2; subject to x + y == 4; y < 1", Status::NotAttained),
        ("r h; subject to r^2 h == 1; r, h > 0", Status::NotAttained),
        ("x^2 - 1e-13x^3", Status::Unbounded),
        ("x^2 + 0.5ln(abs(x - 5))", Status::Unbounded),
        ("1/x + 1/y; subject to x + y == 1", Status::Unbounded),
        ("x; subject to x^2 + y^2 <= -1e-30", Status::Infeasible),
        ("x; x > 0", Status::NotAttained),
        ("sqrt(-1 - x^2)", Status::Undefined),
    ] {
        assert_eq!(solve(text).status(), status, "{text}");
    }
}

/// Its one critical point is a saddle at the origin.
#[test]
fn a_valley_that_falls_for_ever_has_no_local_minima() {
    let solution = solve("x^2 + (x y - 1)^2");
    assert_eq!((solution.status(), solution.minima().len()), (Status::NotAttained, 0));
}

#[test]
fn a_valley_that_runs_to_infinity_is_a_minimum() {
    let solution = solve("(x y - 1)^2");
    assert_eq!((solution.status(), solution.hessian().unwrap().verdict()), (Status::Minimum, Verdict::Degenerate));
}

#[test]
fn ties_are_listed_and_symmetric_copies_are_not() {
    assert_eq!(solve("(x^2 - 1)^2").minima().len(), 2);
    assert_eq!(solve("(x^2 + y^2 - 1)^2").minima().len(), 1);
}

#[test]
fn a_lone_minimum_is_listed_once_and_to_full_precision() {
    for (text, place) in [
        ("maximize 144 R/(R + 50)^2; R > 0", 50.0),
        ("1e-68/(1e-30 a^2) - 1e-38/(1e-10 a); a > 0", 2e-10),
        ("-8e44/r + 6e55/r^2; r > 0", 1.5e11),
        ("1.65e-21 ((3.4e-10/r)^12 - (3.4e-10/r)^6); r > 0", 3.4e-10 * 2f64.powf(1.0 / 6.0)),
        // Wien's law, whose constant solves `x = 5 (1 - exp(-x))`.
        ("maximize 1.2e-16/w^5/(exp(2e-25/(8e-20 w)) - 1); w > 0", 2.5e-6 / 4.965114231744276),
        // These fade to nothing far out, but are also exactly zero somewhere.
        ("(x - 1)^2 exp(-x^2)", 1.0),
        ("(x^3 - 2)^2 exp(-x)", 2f64.cbrt()),
        ("2pi r^2 + 2pi r h; subject to pi r^2 h == 2pi; h, r >= 0", 2.0),
    ] {
        let solution = solve(text);
        assert_eq!((solution.status(), solution.minima().len()), (Status::Minimum, 1), "{text}: {solution}");
        assert!((solution.point().unwrap().as_slice()[0] / place - 1.0).abs() < 1e-12, "{text}: {solution}");
    }
}

#[test]
fn a_list_of_ties_says_when_there_are_more() {
    for (text, has_more) in [
        ("sin(x); x in [0, 100]", true),
        ("sin(x); x in [0, 20]", false),
        ("(x^2 - 1)^2", false),
        ("(x^2 + y^2 - 1)^2", false),
        // Each piece has two, and the list takes the pieces one at a time.
        ("(x^2 - 1)^2 + (y^2 - 1)^2", true),
    ] {
        let solution = solve(text);
        let says_so = solution.to_string().contains("More points tie");
        assert_eq!((solution.more_ties(), says_so), (has_more, has_more), "{text}: {solution}");
    }
}

const SHIFTED: &str = "x[1..5] in [-6, 6]; o = [1.3, -2.1, 0.7, 2.9, -0.4]; z(i) = x[i] - o[i]; ";

#[test]
fn finds_minima_where_the_gradient_misleads() {
    let turned = "y(i) = sum(cos(i j + j) z(j), j = 1..5); ";
    for text in [
        // A needle among wide basins (Xin-She Yang's second function), a staircase, and ripples on a cone.
        format!("{SHIFTED}sum(abs(z(i)), i = 1..5) exp(-sum(sin(z(i)^2), i = 1..5))"),
        format!("{SHIFTED}{turned}sum(10^i round(20 y(i))^2, i = 1..5)"),
        format!("{SHIFTED}{turned}s(i) = hypot(y(i), y(i + 1)); sum(sqrt(s(i)) (1 + sin(50 s(i)^0.2)^2), i = 1..4)^2"),
    ] {
        let solution = solve(&text);
        assert!(solution.value().unwrap() < 1e-6, "{text}: {solution}");
    }
}

/// Golay's energy of 20 signs, whose least value is 26 (Mertens, 1996). Four short runs often agree on 34.
const AUTOCORRELATION: &str = "integer b[1..20]; b[1..20] in [0, 1]; s(i) = 2 b[i] - 1
    minimize sum(sum(s(i) s(i + k), i = 1..20 - k)^2, k = 1..19)";

#[test]
fn short_runs_on_whole_variables_do_not_end_the_search() {
    let problem = Problem::parse(AUTOCORRELATION).unwrap();
    for seed in 1..4 {
        assert_eq!(problem.minimize(&Options::new().seed(seed)).unwrap().value(), Some(26.0));
    }
}

#[test]
fn threads_change_nothing_when_several_methods_take_turns() {
    let rippled = format!("{SHIFTED}sum(z(i)^2, i = 1..5)/20 - prod(cos(3 z(i) + z(1)) + 0.1 sin(40 z(i)), i = 1..5)");
    for text in [AUTOCORRELATION, &rippled] {
        let [one, three] = [1, 3].map(|threads| {
            let solution = Problem::parse(text).unwrap().minimize(&Options::new().threads(threads)).unwrap();
            (solution.point().unwrap().as_slice().to_vec(), solution.run().chains(), solution.run().chain_steps())
        });
        assert!(one == three && one.1 > 4, "{one:?} {three:?}");
    }
}

#[test]
fn the_word_for_the_evidence_follows_from_the_counts_and_the_rule_is_given() {
    let mut stored = serde_json::to_value(solve("x^2")).unwrap();
    stored["proved"] = false.into();
    for (agreeing, runs, word, has_rule) in [
        (4, 4, "Strong", false),
        (4, 5, "Weak", true),
        (5, 6, "Strong", true),
        (10, 26, "Weak", true),
        (20, 90, "Strong", true),
    ] {
        (stored["run"]["agreeing"], stored["run"]["chains"]) = (agreeing.into(), runs.into());
        let report = serde_json::from_value::<Solution>(stored.clone()).unwrap().to_string();
        assert!(report.contains(&format!("{word} evidence: {agreeing} of {runs}")), "{report}");
        assert_eq!(report.contains("one more for each that missed"), has_rule, "{report}");
    }
}

#[test]
fn agreement_under_constraints_is_not_called_strong() {
    let mut stored = serde_json::to_value(solve("x^2; subject to x^3 >= 1")).unwrap();
    (stored["proved"], stored["run"]["agreeing"], stored["run"]["chains"]) = (false.into(), 30.into(), 30.into());
    let report = serde_json::from_value::<Solution>(stored).unwrap().to_string();
    assert!(report.contains("Some evidence: 30 of 30") && !report.contains("Strong"), "{report}");
}

/// Dixon and Price's function. Almost every descent ends at 2/3, and a coarse grid favours that point too.
#[test]
fn a_narrow_minimum_along_a_chain_is_found() {
    let problem =
        Problem::parse("x[1..30] in [-10, 10]; (x[1] - 1)^2 + sum(i (2x[i]^2 - x[i-1])^2, i = 2..30)").unwrap();
    for seed in 0..4 {
        assert!(problem.minimize(&Options::new().seed(seed)).unwrap().value().unwrap() < 1e-12);
    }
}

/// Doubles near 3e17 are 64 apart, so the computed formula is level all over the box.
#[test]
fn a_search_that_rounding_has_blinded_ends_early_and_is_finished_in_more_digits() {
    let solution = solve("cos(x + 3e17); x in [0, 7]");
    assert_eq!(solution.run().chains(), 20);
    assert!(solution.value().is_some_and(|value| value < -1.0 + 1e-9), "{solution}");
}

#[test]
fn a_typed_sum_of_squares_gets_the_methods_of_a_fit_however_long_it_is() {
    let peaks = [(3.0, 1.1e-6, 1e-7), (1.0, 3.9e-6, 2e-7), (2.0, 8.2e-6, 6e-8)];
    let height = |x: f64| peaks.iter().map(|(a, m, s)| a * (-((x - m) / s).powi(2)).exp()).sum();
    for rows in [300, 50_000] {
        let x: Vec<f64> = (0..rows).map(|row| 1e-5 * f64::from(row) / f64::from(rows)).collect();
        let y: Vec<f64> = x.iter().map(|&x| height(x)).collect();
        let table = sa_jit::Table::new().column("x", &x).unwrap().column("y", &y).unwrap();
        let text = "g(k) = a[k] exp(-((x - m[k])/s[k])^2); minimize sum((y - g(1) - g(2) - g(3))^2)";
        let problem = Problem::builder(text).data(table).build().unwrap();
        let solution = problem.minimize(&Options::new().stats(true).target(1e-12)).unwrap();
        assert!(solution.value().unwrap() < 1e-12, "{solution}");
        assert!(solution.stats().iter().any(|stat| stat.name() == "stepwise" && stat.gains() > 0), "{solution}");
    }
}
