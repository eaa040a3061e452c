//! Answers that the range and the spacing of doubles must not decide: steep products, slow growth, oscillations, jumps,
//! large integers and nearly parallel rows.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use sa_jit::{Options, Problem, Solution, Status, Verdict};

fn solve(text: &str) -> Solution {
    let solution = Problem::parse(text).unwrap().minimize(&Options::new().threads(1));
    solution.unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn is_near(number: f64, truth: f64, share: f64) -> bool {
    (number - truth).abs() <= share * truth.abs()
}

fn place(solution: &Solution) -> f64 {
    solution.point().unwrap().as_slice()[0]
}

fn ln_factorial(n: u32) -> f64 {
    (2..=n).map(|k| f64::from(k).ln()).sum()
}

#[test]
fn products_whose_factors_overflow_have_their_optima() {
    let ln = f64::ln;
    let gamma_peak = |n: u32| f64::from(n) * (ln(n.into()) - 1.0) - ln_factorial(n);
    let binomial = ln_factorial(1500) - ln_factorial(600) - ln_factorial(900) + 600.0 * ln(0.4) + 900.0 * ln(0.6);
    for (text, at, logarithm) in [
        ("maximize x^150 exp(-x); x > 0", 150.0, 150.0 * (ln(150.0) - 1.0)),
        ("exp(x)/x^150; x > 0", 150.0, 150.0 * (1.0 - ln(150.0))),
        ("maximize x^199 exp(-x)/gamma(200); x > 0", 199.0, gamma_peak(199)),
        (
            "maximize 100.5^k exp(-100.5)/factorial(k); integer k; k in [0, 300]",
            100.0,
            100.0 * ln(100.5) - 100.5 - ln_factorial(100),
        ),
        ("maximize (factorial(1500)/(factorial(600) factorial(900))) p^600 (1 - p)^900; p in [0, 1]", 0.4, binomial),
        // The first term is below 1e-27 at the second's peak.
        (
            "maximize x^199 exp(-x)/gamma(200) + 2x^399 exp(-x)/gamma(400); x in [0, 999]",
            399.0,
            ln(2.0) + gamma_peak(399),
        ),
    ] {
        let solution = solve(text);
        let truth = logarithm.exp();
        assert!(is_near(place(&solution), at, 1e-9), "{text}: {solution}");
        assert!(is_near(solution.value().unwrap(), truth, 1e-9), "{text}: {solution}");
        let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
        let lower = proof.lower().unwrap();
        let upper = proof.upper().unwrap();
        assert!(proof.proved() && lower <= truth * (1.0 + 1e-10) && truth * (1.0 - 1e-10) <= upper, "{text}: {proof}");
        assert!(is_near(lower, upper, 1e-6), "{text}: {proof}");
    }
}

#[test]
fn the_hessian_and_the_multipliers_are_those_of_the_product() {
    let solution = solve("maximize x^150 exp(-x); x > 0");
    let hessian = solution.hessian().unwrap();
    assert_eq!(hessian.verdict(), Verdict::Nondegenerate);
    assert!(is_near(hessian.eigenvalues()[0], -solution.value().unwrap() / 150.0, 1e-9), "{solution}");
    // The maximum is homogeneous of degree 300 in the right side.
    let solution = solve("maximize p^60 q^90 r^150; p, q, r >= 0; subject to p + q + r <= 1");
    let truth = 0.2f64.powi(60) * 0.3f64.powi(90) * 0.5f64.powi(150);
    assert!(is_near(solution.constraints()[0].multiplier().unwrap(), 300.0 * truth, 1e-6), "{solution}");
}

#[test]
fn a_value_that_underflows_is_given_by_its_logarithm() {
    let solution = solve("maximize p^600 (1 - p)^900; p in [0, 1]");
    assert!(is_near(place(&solution), 0.4, 1e-12) && solution.proved(), "{solution}");
    assert!(is_near(solution.log_value().unwrap(), 600.0 * 0.4f64.ln() + 900.0 * 0.6f64.ln(), 1e-13));
    assert!(solution.to_string().contains("e-439 at p = 0.4"), "{solution}");
    assert!(solve("-p^600 (1 - p)^900; p in [0, 1]").to_string().starts_with('-'));
    assert!(is_near(place(&solve("exp((x - 3)^2 - 1000)")), 3.0, 1e-12));
}

#[test]
fn a_likelihood_has_the_standard_errors_of_its_logarithm() {
    for (text, truth) in [
        ("maximize p^7 (1 - p)^13; p in [0, 1]", (0.35f64 * 0.65 / 20.0).sqrt()),
        ("maximize 7ln(p) + 13ln(1 - p)", (0.35f64 * 0.65 / 20.0).sqrt()),
        ("-ln(p^600 (1 - p)^900); p in [0, 1]", (0.24f64 / 1500.0).sqrt()),
        ("maximize prod(exp(-(i - m)^2/8)/5, i = 1..100)", 0.2),
        ("maximize 3exp(-(x - 1)^2/8)", 2.0),
        ("maximize -(x - 1)^2/8", 2.0),
    ] {
        let solution = Problem::parse(text).unwrap().minimize(&Options::new().std_errors(true)).unwrap();
        assert!(is_near(solution.std_errors().unwrap().as_slice()[0], truth, 1e-8), "{text}: {solution}");
    }
}

#[test]
fn logarithms_of_steep_products_keep_their_values() {
    for (text, at) in [("ln(x^x) - 7x; x > 1", 6f64.exp()), ("ln(x erfc(x)); x in [20, 40]", 40.0)] {
        assert!(is_near(place(&solve(text)), at, 1e-9), "{text}");
    }
}

/// A factor's text, and its sign and logarithm at a point, or `None` where it is undefined.
type Factor = (&'static str, fn(f64) -> Option<(f64, f64)>);

fn power(base: f64, n: i32) -> Option<(f64, f64)> {
    (base != 0.0 || n > 0).then(|| (base.signum().powi(n), f64::from(n) * base.abs().ln()))
}

const FACTORS: [Factor; 12] = [
    ("x^150", |x| power(x, 150)),
    ("(x - 1)^151", |x| power(x - 1.0, 151)),
    ("(x - 2)^-149", |x| power(x - 2.0, -149)),
    ("(x - 3)", |x| power(x - 3.0, 1)),
    ("(x^3/x)", |x| (x != 0.0).then(|| (1.0, 2.0 * x.abs().ln()))),
    ("exp(-x)", |x| Some((1.0, -x))),
    ("exp(3x)", |x| Some((1.0, 3.0 * x))),
    ("(-exp(-800))", |_| Some((-1.0, -800.0))),
    ("gamma(200)", |_| Some((1.0, ln_factorial(199)))),
    ("x^(x + 0.5)", |x| (x >= 0.0).then(|| (1.0, (x + 0.5) * x.ln()))),
    ("(1/x^x)", |x| (x >= 0.0).then(|| (1.0, if x == 0.0 { 0.0 } else { -x * x.ln() }))),
    ("(1/factorial(x))", |x| (x >= 0.0).then(|| (1.0, -ln_factorial(x as u32)))),
];

#[test]
fn random_products_keep_their_values_domains_and_bounds() {
    let mut random = Random::seed_from_u64(1);
    let mut compared = 0;
    let mut undefined = 0;
    let mut bounded = 0;
    for _ in 0..150 {
        let count = random.random_range(2..=4);
        let factors: Vec<&Factor> = FACTORS.sample(&mut random, count).collect();
        let from = *[-3, 0, 2, 100].choose(&mut random).unwrap();
        let product = factors.iter().map(|factor| factor.0).collect::<Vec<_>>().join(" * ");
        let text = format!("{product}; x in [{from}, 400]");
        let Ok(problem) = Problem::parse(&text) else { continue };
        let lower = problem.minimize(&Options::new().threads(1)).ok().and_then(|found| found.lower());
        for x in [-3, -1, 0, 1, 2, 3, 7, 100, 150, 250, 400].into_iter().filter(|&x| x >= from).map(f64::from) {
            let parts: Option<Vec<(f64, f64)>> = factors.iter().map(|factor| factor.1(x)).collect();
            let value = problem.value(&[x]).unwrap();
            let Some(parts) = parts else {
                assert!(value.is_nan(), "{text} at {x}: {value}");
                undefined += 1;
                continue;
            };
            let (sign, logarithm) = parts.iter().fold((1.0, 0.0), |all, part| (all.0 * part.0, all.1 + part.1));
            let truth = sign * logarithm.exp();
            if let Some(lower) = lower {
                assert!(lower <= truth + 1e-9 * truth.abs().min(f64::MAX) + 1e-300, "{text} at {x}");
                bounded += 1;
            }
            if logarithm.abs() < 600.0 {
                assert!(is_near(value, truth, 1e-9), "{text} at {x}: {value}, not {truth}");
                compared += 1;
            }
        }
    }
    assert!(compared > 300 && undefined > 30 && bounded > 300, "{compared}, {undefined} and {bounded}");
}

#[test]
fn what_logarithms_cannot_mend_is_refused() {
    for (text, cause) in [
        ("maximize x^200 exp(-x); x > 0", "too large for a double: its size is about 2.22384e373 at x = 200"),
        ("maximize exp(x) + x; x in [0, 1000]", "too large for a double"),
        ("maximize p^600 (1 - p)^900 + p^900 (1 - p)^600; p in [0, 1]", "underflows"),
        ("maximize p^600 (1 - p)^900 + y (1 - y); p in [0, 1]", "underflows"),
        ("ln(1 + cosh(x)) - 2x; x in [0, 1000]", "overflows"),
        ("1e-200x^2 - x", "overflows"),
        ("x^2 + sqrt(-exp(-1e9))", "in doubt"),
        ("integer k; k in [2^53, 2^53 + 8]; maximize mod(k, 4)", "past 2^53"),
    ] {
        let error = Problem::parse(text).unwrap().minimize(&Options::new()).expect_err(text);
        assert!(error.message().contains(cause) && error.help().is_some(), "{text}: {error}");
    }
}

#[test]
fn a_high_power_that_underflows_at_its_zero_is_an_answer() {
    assert!(is_near(place(&solve("(x^2 - 2)^40; x > 0")), 2f64.sqrt(), 1e-6));
    assert_eq!(place(&solve("(x - 0.1)^1000")), 0.1);
    assert_eq!(solve("sum(abs(x[i])^(i + 1), i = 1..120)").value(), Some(0.0));
}

#[test]
fn a_proof_does_not_skip_the_whole_numbers_between_doubles() {
    let text = "integer k; k in [0, 2^53 + 8]; maximize if(k > 2^53, mod(k, 4), 2.5)";
    let proof = Problem::parse(text).unwrap().prove(&Options::new().time(0.2)).unwrap();
    assert!(proof.upper().is_none_or(|upper| upper >= 3.0), "{proof}");
}

#[test]
fn statuses_follow_slow_growth_oscillations_and_jumps() {
    let unbounded = [
        "maximize ln(ln(x))",
        "maximize sqrt(ln(x))",
        "-ln(-ln(x)); x in [0, 0.5]",
        "ln(x) sin(x); x > 1",
        "sqrt(x) cos(x)",
        "(-1)^k ln(k); integer k; k >= 1",
        "sin(1/x)/x; x in [0, 1]",
        "maximize exp(x) + x",
        "maximize exp(x)/1e18 + x",
        "((x + z)/1e18) cos(y); y in [-3.6, -1.9]; z in [-0.8, 5]",
    ];
    let not_attained = [
        "1/ln(ln(x)); x > 3",
        "sin(x) + 1/x; x > 0",
        "sin(x) + exp(-x)",
        "maximize (1 - exp(-t)) sin(t); t >= 0",
        "atan(x) sin(x)",
        "maximize x/(exp(x) - 1); x > 0",
        "maximize (1 - cos(x))/x^2",
        "sin(1/x) + x; x in [0, 1]",
        "maximize x; x in [0, 9]; subject to floor(x) <= 2",
        "maximize mod(x, 0.7); x in [2, 3]",
    ];
    let attained = [
        "exp(-t) sin(t); t >= 0",
        "sin(x)/x",
        "sin(x^2)",
        "acos(x^x)",
        "atan2(k, pi); integer k; k in [0, 10]",
        "(x - 0.1)^61; x >= 0.1",
        "sin(x) - 1/x; x >= 1",
        "(sin(x) - 0.5)^2 (1 + exp(-x))",
        "mod(x, 0.7) + 0.01x; x in [2, 3]",
        "x + 5(ceil(x) - floor(x)) + if(x < 1, 9, 0); x in [0, 3]",
        "x; x in [0, 9]; subject to floor(x) >= 2",
    ];
    for (texts, status) in
        [(&unbounded[..], Status::Unbounded), (&not_attained, Status::NotAttained), (&attained, Status::Minimum)]
    {
        for text in texts {
            let solution = solve(text);
            assert!(solution.status() == status && solution.warnings().is_empty(), "{text}: {solution}");
        }
    }
}

#[test]
fn a_step_that_is_one_point_is_found() {
    assert_eq!(place(&solve("x - 2.1floor(10x); x <= 2.8")), 2.8);
    assert_eq!(place(&solve("sign(x^x x); x in [-3.9, 3.5]")), 0.0);
    let solution = solve("sign(y)^2 + x; x in [-4.6, 1.4]; y in [-2.4, 4.9]; subject to y + cos(x) <= 0.34");
    assert!(is_near(solution.value().unwrap(), -4.6, 1e-12), "{solution}");
}

#[test]
fn jumps_in_rows_of_integers_fall_where_the_decimals_put_them() {
    for (text, at) in [
        ("integer k; k in [1, 9]; minimize k; subject to mod(k, 0.1) == 0", 1.0),
        ("integer k; k in [1, 200]; minimize k; subject to floor(0.29k) >= 29", 100.0),
        ("integer k; k in [1, 200]; maximize k; subject to ceil(0.07k) <= 7", 100.0),
    ] {
        let solution = solve(text);
        assert!(solution.proved() && place(&solution) == at, "{text}: {solution}");
    }
}

#[test]
fn nearly_parallel_rows_meet_where_their_decimals_say() {
    for (text, truth) in [
        ("maximize x + y; subject to x - y <= 1; y - 0.999999999999 x <= 1", 4e12 - 1.0),
        ("x; subject to x + y == 1; x + 1.000000000001 y == 2", 1.0 - 1e12),
        ("maximize z; subject to z <= x + y; x - y <= 1; y - 0.4999999995z <= 1", 3e9),
        ("x; y >= 0; subject to x - y >= 1; x - 1.000001y <= 0", 1e6 + 1.0),
    ] {
        let solution = solve(text);
        assert!(solution.proved() && solution.value() == Some(truth), "{text}: {solution}");
    }
    let solution = solve("maximize sqrt(x); subject to x - y <= 1; y - 0.999999999999 x <= 1");
    assert!(solution.status() == Status::Minimum && is_near(place(&solution), 2e12, 1e-3), "{solution}");
    let solution = solve("maximize x + y; subject to x - y <= 1; y - 0.999999 x <= 1");
    let multipliers: Vec<f64> = solution.constraints().iter().map(|row| row.multiplier().unwrap()).collect();
    assert_eq!(multipliers, [2e6 - 1.0, 2e6]);
    assert_eq!(solve("maximize x + y; subject to x - y <= 1; y - 1.000000000001 x <= 1").status(), Status::Unbounded);
}

#[test]
fn waves_that_quicken_towards_a_pole_are_unbounded_at_every_seed() {
    for seed in 0..8 {
        let solve = |text: &str| Problem::parse(text).unwrap().minimize(&Options::new().seed(seed)).unwrap();
        assert_eq!(solve("sin(1/x)/x; x in [0, 1]").status(), Status::Unbounded, "{seed}");
        assert_eq!(solve("sin(1/x); x in [0, 1]").status(), Status::Minimum, "{seed}");
    }
}
