//! Integrals, derivatives, recurrences, differential equations, worst cases, inequalities and digits, against closed forms
//! and mpmath.

use sa_jit::{Options, Problem, Solution, Status, Verdict};
use std::f64::consts::{E, LN_2, PI, SQRT_2};

fn read(text: &str) -> Problem {
    let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    let reading = problem.to_string();
    assert_eq!(Problem::parse(&reading).unwrap_or_else(|error| panic!("{reading}\n{error}")).to_string(), reading);
    problem
}

fn solved(text: &str) -> Solution {
    read(text).minimize(&Options::new()).unwrap()
}

#[track_caller]
fn assert_values(cases: &[(&str, f64)]) {
    for &(text, expected) in cases {
        let found = solved(text);
        assert_eq!(found.status(), Status::Minimum, "{text}\n{found}");
        assert!((found.value().unwrap() - expected).abs() <= 1e-8 * expected.abs(), "{text}\n{found}");
    }
}

#[test]
fn random_integrals_and_their_slopes_are_right_or_said_to_be_unknown() {
    let lines: Vec<&str> = include_str!("data/integrals.tsv").lines().collect();
    let (mut wrong, mut unknown) = (Vec::new(), Vec::new());
    for line in &lines {
        let (text, numbers) = line.split_once('\t').unwrap();
        let [a, value, slope, size] = numbers.split('\t').map(|x| x.parse().unwrap()).collect::<Vec<f64>>()[..] else {
            panic!("{line}")
        };
        let at = Problem::parse(text).unwrap().eval(&[("a", a)]).unwrap();
        match (at.value(), at.gradient().as_slice()[0]) {
            (Some(ours), _) if (ours - value).abs() > 1e-9 * size => wrong.push(format!("{line}: the value {ours}")),
            (_, ours) if (ours - slope).abs() > 1e-5 * (size + slope.abs()) => {
                wrong.push(format!("{line}: the slope {ours}"))
            }
            (Some(_), ours) if ours.is_finite() => {}
            _ => unknown.push(line),
        }
    }
    assert_eq!((lines.len(), wrong), (500, Vec::new()));
    assert!(unknown.len() <= 10, "{unknown:#?}");
}

#[test]
fn hard_integrals_have_their_closed_forms() {
    for (integral, expected) in [
        ("t^(-0.99), t = 0..1", 100.0),
        ("1/sqrt(1 - t^2), t = -1..1", PI),
        ("ln(sin(t)), t = 0..pi", -PI * LN_2),
        ("t^3/(exp(t) - 1), t = 0..inf", PI.powi(4) / 15.0),
        ("exp(-(t - 1e6)^2), t = -inf..inf", PI.sqrt()),
        ("exp(-1e4 (t^2 - 2t + 1)), t = -40..70", PI.sqrt() / 100.0),
        ("max(0, 1 - 1e6 abs(t - 0.4)), t = 0..1", 1e-6),
        ("1/sqrt(t - 1e6), t = 1e6..1000001", 2.0),
        ("floor(t), t = 0..10.5", 50.0),
        ("t, t = 1..0", -0.5),
        ("s t, s = 0..1, t = 0..s", 0.125),
    ] {
        let value = read(&format!("x integral({integral})")).eval(&[("x", 1.0)]).unwrap().value();
        assert!(value.is_some_and(|value| (value / expected - 1.0).abs() < 1e-9), "{integral}: {value:?}");
    }
}

#[test]
fn an_integral_that_diverges_or_cannot_be_summed_has_no_value() {
    let at_one = |integral: &str| read(&format!("x integral({integral})")).eval(&[("x", 1.0)]).unwrap();
    for integral in ["1/t, t = 0..1", "1/t, t = -1..1", "1/t, t = 1..inf", "sqrt(t), t = -1..1", "sin(t), t = 0..inf"] {
        assert_eq!(at_one(integral).value(), None, "{integral}");
    }
    assert!(at_one("sin(1/t), t = 0..1").warnings()[0].contains("1e-9"));
}

#[test]
fn integrals_are_minimised() {
    assert_values(&[
        ("integral((sin(t) - a t)^2, t = 0..pi/2)", PI / 4.0 - 24.0 / PI.powi(3)),
        (r"\int_0^1 (t^2 - a t)^2 \, dt", 1.0 / 80.0),
        ("NMinimize[Integrate[(t^2 - a)^2, {t, 0, 1}], a]", 4.0 / 45.0),
        ("a > 0; a + integral(exp(-a t), t = 0..inf)", 2.0),
        ("x > 0; x + 1/integral(1/sqrt(x - t), t = 0..x)", 3.0 * 0.25f64.powf(2.0 / 3.0)),
        ("x in [0, 3]; integral(abs(t - x), t = 0..2)", 1.0),
        ("integral = 3; diff = 2; (x - integral)^2 + diff", 2.0),
    ]);
}

#[test]
fn only_an_enclosed_integral_is_proved() {
    let proof = read("a in [-5, 5]; integral((t^2 - a t)^2, t = 0..1)").prove(&Options::new()).unwrap();
    assert!(proof.proved() && proof.lower() <= Some(0.0125) && Some(0.0125) <= proof.upper(), "{proof}");
    let found = solved("a in [0.5, 2]; a + integral(exp(-a t), t = 0..inf)");
    assert_eq!((found.proved(), found.hessian().unwrap().verdict()), (false, Verdict::Nondegenerate), "{found}");
}

#[test]
fn derivatives_are_exact() {
    assert_values(&[
        ("f(x) = ln(x); x > 0; maximize abs(f''(x))/(1 + f'(x)^2)^1.5", 2.0 / 27f64.sqrt()),
        ("diff(x^4 + x^3, x, 2)", -0.75),
        ("x in [1, 2]; diff(integral(sin(t)/t, t = 0..x), x)", 2f64.sin() / 2.0),
    ]);
}

#[test]
fn recurrences_define_their_elements() {
    assert_values(&[
        ("F[1] = 1; F[2] = 1; F[k] = F[k-1] + F[k-2], k = 3..20; x^2 + F[20]", 6765.0),
        ("V[5] = 0; V[k] = u[k]^2 + 0.9 V[k+1] - u[k], k = 1..4; minimize V[1]", -0.85975),
        ("d = [4, 9, 2]; p[1..3] in [0, 7]; minimize sum(p) + sum(cumsum(p - d)); subject to cumsum(p - d) >= 0", 17.0),
        // It reads each element twice, which a walk of its tree would take 2^300 steps for.
        ("x[0] = 0; x[k] = x[k-1] + (a - x[k-1])/1000, k = 1..300; minimize x[300]^2 + (a - 1)^2", {
            let gain = (1.0 - 0.999f64.powi(300)).powi(2);
            gain / (1.0 + gain)
        }),
    ]);
}

#[test]
fn a_long_recurrence_whose_intervals_grow_apart_is_solved_without_a_proof() {
    let found = solved(
        "x[0] = 1; x[k] = x[k-1] + (a - x[k-1]^2)/100, k = 1..3000; a in [1, 3]; minimize (x[3000] - 1.5)^2 + 1",
    );
    assert!((found.point().unwrap().as_slice()[0] - 2.25).abs() < 1e-7 && !found.proved(), "{found}");
    assert_eq!(found.hessian().unwrap().verdict(), Verdict::Nondegenerate);
}

#[test]
fn a_recurrence_that_cannot_be_checked_is_refused_and_not_called_undefined() {
    let text = |steps: usize| {
        format!(
            "x[0] = 1; x[k] = x[k-1] + (u[mod(k, 320) + 1] - x[k-1]^2)/20, k = 1..{steps}; u[1..320] in [1, 3]; x[{steps}]"
        )
    };
    assert!(Problem::parse(&text(6400)).unwrap_err().message().contains("300 variables"));
    assert!(Problem::parse(&text(320)).is_ok());
}

#[test]
fn differential_equations_stand_in_any_problem() {
    assert_values(&[
        ("A' = -A; B' = A - 2B; A(0) = 1; B(0) = 0; T in [0, 9]; maximize B(T)", 0.25),
        ("y' = -k y; y(0) = 1; k in [0, 3]; minimize y(1) + y(-1)/4", 1.0),
        ("y' = -k y; y(0) = 1; k in [0, 3]; minimize k; subject to y(t) <= 1/(1 + t) for all t in [1, 3]", LN_2),
    ]);
    let roots =
        Problem::builder("y'' = -y; y(0) = 0; y'(0) = s; s in [0, 5]; y(1) == 1").solve(&Options::new()).unwrap();
    assert!(!roots.complete() && (roots.roots()[0].point().as_slice()[0] * 1f64.sin() - 1.0).abs() < 1e-8, "{roots}");
}

#[test]
fn a_differential_equation_need_not_be_solved_for_its_derivative() {
    for equation in [
        "2 y' + 6 y = 0",
        "0 = y' + 3y",
        "3y + y' == 0",
        "-y' = 3 y",
        "-y'/3 - y = 0",
        "y = 2y + y'(t)*(1/3)",
        "2 dy/dt = -6y",
        "y' exp(t) + 3 y exp(t) = 0",
        "1/4*y' + y - y/4 = 0",
    ] {
        assert_values(&[(&format!("{equation}; y(0) = 1; minimize y(1) + x^2"), (-3f64).exp())]);
    }
    let springs = "m = 2; m u'' + 2(u - v) = 0; 2(v - u) + m v'' = 0; u(0) = 1; u'(0) = 0; v(0) = -1; v'(0) = 0";
    assert_values(&[(&format!("{springs}; minimize u(1) + x^2"), SQRT_2.cos())]);
    for equation in ["y'^2 + y = 0", "1/y' = y", "sin y' + y = 0", "y' + t y' = y", "y' + exp(y') = y", "1/2 y' = y"] {
        let refusal = Problem::parse(&format!("{equation}; y(0) = 1; minimize y(T)")).unwrap_err();
        assert!(refusal.help().unwrap().contains("`y' = ...`"), "{refusal}");
    }
}

#[test]
fn integrals_of_states_have_their_closed_forms() {
    let damped = "y'' = -c y' - y; y(0) = 1; y'(0) = 0; c in [0.5, 3]";
    assert_values(&[(&format!("{damped}; minimize integral(y(t)^2 + 0.1 y'(t)^2, t = 0..80)"), 1.1f64.sqrt())]);
    for (integral, expected) in [
        ("integral(abs(y(t)), t = 0..5pi)", 10.0),
        ("integral(max(y(s), 0)^2, s = 0..2pi)", PI / 2.0),
        ("integral(1e-30 t y(t), t = 0..pi)", -2e-30),
        ("integral(y(t), t = 0..-1)", -1f64.sin()),
        ("integral(y(t), t = 1..2)", 2f64.sin() - 1f64.sin()),
        ("integral(y(2t), t = 0..1)", 2f64.sin() / 2.0),
        ("integral(y(t) y(1), t = 0..1)", 1f64.sin() * 1f64.cos()),
        ("integral(y(t) y(s), t = 0..1, s = 0..2)", 1f64.sin() * 2f64.sin()),
        ("sum(integral(y(t), t = 0..k), k = 1..2)", 1f64.sin() + 2f64.sin()),
    ] {
        let value = read(&format!("y'' = -y; y(0) = 1; y'(0) = 0; minimize {integral}")).eval(&[]).unwrap().value();
        assert!((value.unwrap() / expected - 1.0).abs() < 1e-9, "{integral}: {value:?}");
    }
}

#[test]
fn an_integral_of_states_is_as_exact_where_a_parameter_makes_a_kink() {
    for (integrand, a) in [("sqrt(y(t)^2 + a)", 0.0), ("(y(t)^2)^a", 0.5), ("abs(y(t))/a", 1.0)] {
        let problem = read(&format!("y'' = -y; y(0) = 1; y'(0) = 0; minimize integral({integrand}, t = 0..5pi)"));
        let value = problem.eval(&[("a", a)]).unwrap().value().unwrap();
        assert!((value / 10.0 - 1.0).abs() < 1e-9, "{integrand}: {value}");
    }
}

#[test]
fn nothing_that_a_state_does_between_samples_is_missed() {
    // It overshoots to 1.16303, and is above 1.16 for only 0.39.
    let step = "y'' = 1 - y - y'; y(0) = 0; y'(0) = 0";
    let dose = "y' = -9y + 9if(t > 400 and t < 401, 1, 0); y(0) = 0";
    let clock = "y' = 1; y(0) = 0";
    // The decimals are from mpmath, on the closed forms of the states.
    for (equations, formula, expected) in [
        (step, "integral(max(0, y(t) - 1.16), t = 0..20)", 0.0007814752667787113),
        (step, "integral(t abs(1 - y(t)), t = 0..100)", 2.941708134864512),
        (dose, "max(y(t), t in [0, 1000])", 1.0 - (-9f64).exp()),
        (dose, "min(-y(1000 - t), t in [0, 1000])", (-9f64).exp() - 1.0),
        (dose, "integral(y(t), t = 1..1000)", 1.0),
        (clock, "integral(exp(-((y(t) - 0.37)/0.001)^2), t = 0..10)", 0.001 * PI.sqrt()),
        (clock, "integral(exp(-((y(t) + 0.37)/0.001)^2), t = -10..1)", 0.001 * PI.sqrt()),
        (clock, "max(exp(-((y(t) - 0.37)/0.01)^2), t in [0, 10])", 1.0),
        (clock, "max(cos(20(t - 7)) - (y(t) - 7)^2/1000, t in [0, 30])", 1.0),
    ] {
        let value = read(&format!("{equations}; minimize {formula}")).eval(&[]).unwrap().value();
        assert!((value.unwrap() / expected - 1.0).abs() < 1e-9, "{formula}: {value:?}");
    }
}

#[test]
fn an_integral_of_states_has_its_slope_and_curvature() {
    let problem = read("y' = -k y; y(0) = 1; minimize integral(y(t), t = 1..40)");
    // It is exp(-k)/k, but for 1e-17.
    assert!((problem.gradient(&[1.0]).unwrap()[0] + 2.0 / E).abs() < 1e-8);
    assert!((problem.hessian(&[1.0]).unwrap()[0][0] - 5.0 / E).abs() < 1e-5);
}

#[test]
fn a_state_has_its_values_until_it_blows_up() {
    // It is 1/(1 - t).
    let value = |formula: &str| read(&format!("y' = y^2; y(0) = 1; minimize {formula}")).eval(&[]).unwrap().value();
    assert!((value("integral(if(t < 0.5, y(t), 0), t = 0..3)").unwrap() - LN_2).abs() < 1e-9);
    assert_eq!(value("integral(abs(y(t)), t = 0..3)"), None);
}

#[test]
fn a_worst_case_of_an_integral_finds_the_highest_of_many_peaks() {
    let formula = "max(integral(-sin(s), s = 0..20(w - 7)) - (w - 7)^2/1000, w in [0, 30])";
    let value = read(formula).eval(&[]).unwrap().value().unwrap();
    assert!(value.abs() < 1e-9, "{value}");
}

#[test]
fn a_number_without_a_proof_is_not_called_a_search() {
    let report = solved("integral(exp(-x^2), x = -inf..inf)").to_string();
    assert!(report.starts_with("1.77245385091: computed, with no proof") && !report.contains("search"), "{report}");
    let report = solved("y' = -k y; y(0) = 1; minimize (y(2) - 0.5)^2").to_string();
    assert!(report.contains("best minimum found") && !report.contains("Weak"), "{report}");
}

#[test]
fn a_delay_is_not_taken_for_a_product() {
    let refusal = Problem::parse("y' = y(t - 1); y(0) = 1; minimize y(T)").unwrap_err();
    assert!(refusal.help().unwrap().contains("delays"), "{refusal}");
    assert_values(&[("y' = y*(t - 1); y(0) = 1; T in [0, 2]; minimize y(T)", (-0.5f64).exp())]);
}

#[test]
fn worst_cases_are_over_the_whole_interval() {
    let chebyshev = (2.0 - E + (E - 1.0) * (E - 1.0).ln()) / 2.0;
    assert_values(&[
        ("minimize max(abs(exp(t) - a - b t), t in [0, 1])", chebyshev),
        ("minimize max(abs(t^3 - a t), t in [-1, 1])", 0.25),
        ("minimize a; subject to a >= 1 + exp(-1e10 (t - 0.37)^2) for all t in [0, 1]", 2.0),
        ("min(x^2 + t x, t in [-1, 1]) + x^2", -0.125),
    ]);
    let proof = read("minimize max(abs(exp(t) - a - b t), t in [0, 1])").prove(&Options::new()).unwrap();
    assert!(proof.proved() && (proof.lower().unwrap() - chebyshev).abs() < 1e-8, "{proof}");
}

#[test]
fn inequalities_are_decided_with_no_tolerance() {
    let holds = |text: &str| read(text).prove(&Options::new()).unwrap().holds();
    for text in [
        "exp(x) >= 1 + x",
        "x >= x^2 for 0 <= x <= 1",
        "x^3 >= 0 for all x > 0",
        "exp(x) > 0",
        "x < 0; x exp(x)/(1 + x^2) < 0",
        "x > 0; sqrt(x) + y^2 > 0",
        "cos(x) >= 1 - x^2/2",
        "x ln(x) >= -1/e; x > 0",
        "sin(x) >= 2x/pi; x in [0, pi/2]",
        "(a + b)/2 >= sqrt(a b); a, b >= 0",
        "(a^2 + b^2)(c^2 + d^2) >= (a c + b d)^2",
        "x^4 + y^4 + 1 > 2 x y",
        "e^pi > pi^e",
    ] {
        assert_eq!(holds(text), Some(true), "{text}");
    }
    for text in [
        "exp(x) > 1 + x",
        "exp(x) >= 1 + x + 1e-30",
        "x^2 >= x",
        "x >= 0; sqrt(x) exp(x) + y^2 > 0",
        "exp(x) (y - 7)^2 > 0",
        "x^2 - 2.0000001 x y + y^2 >= 0",
        "(x - 0.3)^2 >= 1e-40",
    ] {
        assert_eq!(holds(text), Some(false), "{text}");
    }
    assert!(read("x^2 >= x").minimize(&Options::new()).unwrap_err().help().unwrap().contains("prove"));
}

#[test]
fn digits_are_those_of_the_closed_form() {
    let found = read("x^x; x > 0").minimize(&Options::new().digits(40)).unwrap();
    assert_eq!(found.digits().unwrap().point()["x"], "0.3678794411714423215955237701614608674458");
    let roots = Problem::builder("x = cos(x)").solve(&Options::new().digits(30)).unwrap();
    assert_eq!(roots.roots()[0].digits().unwrap()["x"], "0.739085133215160641655312087674");
    let kink = read("abs(x)").minimize(&Options::new().digits(20)).unwrap();
    assert!(kink.digits().is_none() && kink.warnings()[0].contains("digits"));
}

#[test]
fn a_closed_form_must_agree_to_fifty_digits() {
    let form = |text: &str| solved(text).closed_form().and_then(|forms| forms.point()["x"].clone());
    assert_eq!(form("x + 2/x; x > 0").as_deref(), Some("sqrt(2)"));
    assert_eq!(form("-sin(x); x in [0, 3]").as_deref(), Some("pi/2"));
    assert_eq!(form("x^3/3 - x^2/2 - x; x > 0").as_deref(), Some("(1 + sqrt(5))/2"));
    assert_eq!(form("x^2 + sin(x)"), None);
    assert_eq!(form(&format!("(x - {SQRT_2})^2")), None);
}
