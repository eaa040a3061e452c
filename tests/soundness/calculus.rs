//! Integrals, worst cases, recurrences, inequalities and digits, against exact fractions.

use super::{BRIEF, Exact, NUMBERS, Random, Tally, Term, binary, cases, decimal, definitions, minimize, prove};
use crate::{Options, Problem};
use num_traits::Signed;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

fn numbers<const N: usize>(random: &mut Random) -> [&'static str; N] {
    std::array::from_fn(|_| *NUMBERS.choose(random).unwrap())
}

/// A problem and its minimum.
fn with_known_minimum(random: &mut Random) -> (String, Exact) {
    let [a, b] = numbers(random);
    let (p, q, whole) = (decimal(a), decimal(b), |n: i32| binary(n.into()));
    let n = random.random_range(1..5);
    match random.random_range(0..5) {
        0 => {
            let variance = &q * (q.pow(2 * n) / whole(2 * n + 1) - q.pow(2 * n) / whole(n + 1).pow(2));
            (format!("x in [-1e9, 1e9]; integral(({a} t^{n} - x)^2, t = 0..{b})"), p.pow(2) * variance)
        }
        1 => (format!("x in [0, 200]; integral(t^{n} - {a}^{n}, t = 0..x)"), -p.pow(n + 1) * whole(n) / whole(n + 1)),
        2 => (format!("x in [0, {b}]; integral({a} abs(t - x), t = 0..{b})"), p * q.pow(2) / whole(4)),
        3 => (format!("minimize max(abs({a} t^2 - x - y t), t in [0, {b}])"), p * q.pow(2) / whole(8)),
        _ => {
            let last = (0..n).fold(whole(1), |s, _| &p * s + &q);
            (format!("s[0] = x; s[k] = {a} s[k-1] + {b}, k = 1..{n}; x in [1, 2]; minimize s[{n}]"), last)
        }
    }
}

#[test]
fn no_bound_on_an_integral_a_worst_case_or_a_recurrence_is_false() {
    let mut tally = Tally::default();
    for seed in 0..cases(600) / 10 {
        let (text, least) = with_known_minimum(&mut Random::seed_from_u64(seed));
        let problem = Problem::parse(&text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let (found, proof) = (minimize(&problem, 10.0 * BRIEF), prove(&problem, 10.0 * BRIEF));
        for (lower, upper) in [(found.lower(), found.upper()), (proof.lower(), proof.upper())] {
            lower.into_iter().for_each(|lower| tally.claim("lower bound", binary(lower) <= least, &text));
            upper.into_iter().for_each(|upper| tally.claim("upper bound", least <= binary(upper), &text));
        }
    }
    assert_eq!(tally.false_claims, [""; 0]);
    assert!(
        tally.checked.len() == 2 && tally.checked.values().all(|&count| count as u64 >= cases(600) / 15),
        "{:?}",
        tally.checked
    );
}

#[test]
fn a_rearranged_differential_equation_has_the_same_solution() {
    for seed in 0..cases(600) / 10 {
        let random = &mut Random::seed_from_u64(seed);
        let [a, b, c] = numbers(random);
        let mut sides = [Vec::new(), Vec::new()];
        // a y' - b t - c = 0.
        let rate = [format!("{a} y'"), format!("y'*{a}"), format!("{a}*dy/dt"), format!("y'(t)/(1/{a})")];
        for (term, is_added) in
            [(rate.choose(random).unwrap().clone(), true), (format!("{b} t"), false), (c.into(), false)]
        {
            let side = random.random_range(0..2);
            let place = random.random_range(0..=sides[side].len());
            sides[side].insert(place, format!("{} {term}", if is_added == (side == 0) { "+" } else { "-" }));
        }
        let [left, right] = sides.map(|terms| terms.join(" "));
        let text = format!("0 {left} = 0 {right}; y(0) = 0; minimize integral(y(t), t = 0..6)");
        let problem = Problem::parse(&text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let expected = (decimal("36") * decimal(b) + decimal("18") * decimal(c)) / decimal(a);
        let error = binary(problem.eval(&[]).unwrap().value().unwrap()) / expected - decimal("1");
        assert!(error.abs() < decimal("1e-9"), "{text}");
    }
}

#[test]
fn integrals_and_worst_cases_of_a_state_are_those_of_its_closed_form() {
    for seed in 0..cases(600) / 20 {
        let random = &mut Random::seed_from_u64(seed);
        let [decay, rate, level] = [0.02..1.0, 0.5..4.0, 0.01..0.9].map(|range| random.random_range::<f64, _>(range));
        let (from, to) = (random.random_range(-2..3), random.random_range(4..25));
        let shape = ["abs(y(t) - L)", "max(0, y(t) - L)", "if(y(t) > L, t, 1)", "t y(t)", "exp(-((y(t) - L)/0.01)^2)"];
        let formula = shape.choose(random).unwrap().replace('L', &level.to_string());
        let typed = match random.random_range(0..3) {
            0 => format!("max(t y(t) - abs(y(t) - {level}), t in [{from}, {to}])"),
            _ => format!("integral({formula}, t = {from}..{to})"),
        };
        let equation = format!("y'' = -2*{decay} y' - ({decay}^2 + {rate}^2) y; y(0) = 1; y'(0) = -{decay}");
        let closed_form = format!("y(t) = exp(-{decay} t) cos({rate} t)");
        let [found, expected] = [equation, closed_form].map(|state| {
            let text = format!("{state}; minimize {typed}");
            Problem::parse(&text).unwrap().eval(&[]).unwrap().value().unwrap_or_else(|| panic!("{text}"))
        });
        assert!((found - expected).abs() < 1e-8 * (1.0 + expected.abs()), "seed {seed}: {found} for {expected}");
    }
}

#[test]
fn no_verdict_on_an_inequality_is_false() {
    let mut tally = Tally::default();
    let mut decided = [0, 0];
    for seed in 0..cases(600) / 3 {
        let random = &mut Random::seed_from_u64(seed);
        let (term, [a, b]) = (Term::random(random, 2, 2), numbers(random));
        let shift = *["0", "0", "1e-30", "1e-9", "0.1"].choose(random).unwrap();
        let (sign, comparison) = (*["+", "-"].choose(random).unwrap(), *[">=", ">"].choose(random).unwrap());
        // It touches its shift at the point (a, b), and is above that elsewhere.
        let margin = match random.random_range(0..3) {
            0 => format!("x^2 - 2*{a} x + {a}^2 + (y - {b})^2 ({})^2", term.text()),
            1 => format!("exp(x - {a}) - 1 - (x - {a}) + (y - {b})^2"),
            _ => format!("1 - cos(x - {a}) + (x - {a})^2 + abs(y - {b})"),
        };
        let text = format!("{}; x in [-1, 101]; y in [-1, 101]; {margin} {sign} {shift} {comparison} 0", definitions());
        if term.at(&[a, b].map(decimal)).is_none() {
            continue;
        }
        let Ok(problem) = Problem::parse(&text) else { continue };
        let is_true = if shift == "0" { comparison == ">=" } else { sign == "+" };
        if let Some(holds) = prove(&problem, 30.0 * BRIEF).holds() {
            tally.claim("inequality", holds == is_true, &text);
            decided[usize::from(holds)] += 1;
        }
    }
    assert_eq!(tally.false_claims, [""; 0]);
    assert!(decided.iter().all(|&count| count >= cases(600) / 30), "{decided:?}");
}

#[test]
fn a_formula_that_is_proved_positive_is_so_at_each_point() {
    let mut tally = Tally::default();
    for seed in 0..cases(600) / 3 {
        let term = Term::random(&mut Random::seed_from_u64(seed), 2, 2);
        // The factor changes no sign, and leaves no lower bound above zero.
        let text = format!("{}; x > 0; y in [-3, 0]; exp(-x) ({}) > 0", definitions(), term.text());
        let Ok(problem) = Problem::parse(&text) else { continue };
        if prove(&problem, BRIEF).holds() != Some(true) {
            continue;
        }
        for x in ["1e-30", "0.1", "0.5", "1", "2", "3", "1000"] {
            for y in ["0", "0.1", "1", "2", "3"] {
                let value = term.at(&[decimal(x), -decimal(y)]);
                value.into_iter().for_each(|value| tally.claim("positive", value.is_positive(), &text));
            }
        }
    }
    assert_eq!(tally.false_claims, [""; 0]);
    assert!(tally.checked.values().sum::<usize>() as u64 >= cases(600) / 3, "{:?}", tally.checked);
}

#[test]
fn no_digit_is_false() {
    for seed in 0..cases(600) / 10 {
        let [a, b] = numbers(&mut Random::seed_from_u64(seed));
        let text = format!("x > 0; {a} x + {b}/x");
        let found = Problem::parse(&text).unwrap().minimize(&Options::new().digits(60)).unwrap();
        let x = decimal(&found.digits().unwrap_or_else(|| panic!("{text}")).point()["x"]);
        assert!((x.pow(2) * decimal(a) / decimal(b) - decimal("1")).abs() < decimal("2e-59"), "{text}\n{found}");
    }
}
