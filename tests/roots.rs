//! Systems of equations whose solutions are known in closed form, or were planted.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use sa_jit::{Options, Problem, Roots};
use std::f64::consts::{PI, SQRT_2};

fn solve(text: &str) -> Roots {
    Problem::builder(text).solve(&Options::new()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

fn coordinates(roots: &Roots) -> Vec<f64> {
    roots.roots().iter().flat_map(|root| root.point().as_slice()).copied().collect()
}

fn agree(got: &[f64], expected: &[f64], tolerance: f64) -> bool {
    got.len() == expected.len()
        && got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs().max(1e-20))
}

#[test]
fn every_root_is_listed_in_order_and_proved() {
    let cases: [(&str, &[f64]); 22] = [
        ("x^2 = 2", &[-SQRT_2, SQRT_2]),
        ("x^2 - 2", &[-SQRT_2, SQRT_2]),
        ("x^2 + 1 = 0", &[]),
        ("x^2 = 1; y^2 = 2", &[-1.0, -SQRT_2, -1.0, SQRT_2, 1.0, -SQRT_2, 1.0, SQRT_2]),
        ("x^3 - 6x^2 + 11x = 6", &[1.0, 2.0, 3.0]),
        ("(x - 1e-12)(x + 1e12) + 0x^2 = 0", &[-1e12, 1e-12]),
        ("x^2 = 1e-60", &[-1e-30, 1e-30]),
        ("exp(x) = x + 2", &[-1.8414056604369606, 1.1461932206205825]),
        ("x + 1/x = 2.5", &[0.5, 2.0]),
        ("x in [0, pi]; sin(x) = 0", &[0.0, PI]),
        ("x in [0.1, 0.3]; 100x^2 - 40x + 3 = 0", &[0.1, 0.3]),
        ("x > 0; x^3 = 4x", &[2.0]),
        ("x^2 + y^2 = 2; x^2 = y^2; x + y > 0", &[1.0, 1.0]),
        ("x^2 + y^2 = 2; x^2 = y^2; x + y >= 0", &[-1.0, 1.0, 1.0, -1.0, 1.0, 1.0]),
        ("x + y = 3; x - y = 1; x y = 2", &[2.0, 1.0]),
        ("x + y = 3; x - y = 1; x y = 2.000001", &[]),
        ("integer a, b; a, b >= 1; a^2 + b^2 = 50", &[1.0, 7.0, 5.0, 5.0, 7.0, 1.0]),
        ("d in {0.5, 2}; x >= 0; d x^2 = 2", &[0.5, 2.0, 2.0, 1.0]),
        ("a = 2; f(t) = a t; y = f(x); x + y = 3", &[1.0, 2.0]),
        ("imaginary j; (x + j y)^2 = 2j", &[-1.0, -1.0, 1.0, 1.0]),
        (
            "x in [0.9, 2]; y, z in [-0.1, 0.1]; x^2 + 2y^2 + 2z^2 = x; 2x y + 2y z = y; x + 2y + 2z = 1",
            &[1.0, 0.0, 0.0],
        ),
        ("abs(x - 1) = 2", &[-1.0, 3.0]),
    ];
    for (text, expected) in cases {
        let roots = solve(text);
        let is_proved = roots.complete() && roots.roots().iter().all(|root| root.verified());
        assert!(agree(&coordinates(&roots), expected, 1e-12) && is_proved, "{text}: {roots}");
    }
}

#[test]
fn a_multiple_root_counts_once() {
    let cases: [(&str, &[f64]); 6] = [
        ("x in [2, 3]; besselj(0, x)^2 = 0", &[2.404825557695773]),
        ("x^3 - 3x + 2 = 0", &[-2.0, 1.0]),
        ("x^3 - 3x^2 + 3x = 1", &[1.0]),
        ("x^4 - 4x^2 + 4 = 0", &[-SQRT_2, SQRT_2]),
        ("x in [-1, 7]; cos(x) = 1", &[0.0, 2.0 * PI]),
        ("x^2 + y^2 = 2; x + y = 2", &[1.0, 1.0]),
    ];
    for (text, expected) in cases {
        let roots = solve(text);
        assert!(agree(&coordinates(&roots), expected, 1e-12), "{text}: {roots}");
    }
}

#[test]
fn a_root_has_its_digits_where_doubles_cancel() {
    let cases: [(&str, &[f64]); 9] = [
        ("x, y in [0, 2]; x^2 + y^2 - 2 sqrt(2) (x + y) + 4 = 0", &[SQRT_2, SQRT_2]),
        ("sqrt(1e20 + x) - 1e10 = 1e-7", &[2000.0]),
        ("tanh(x) = tanh(9.3456789)", &[9.3456789]),
        ("tanh(x) = tanh(25.37)", &[25.37]),
        ("erf(x) = erf(5.4321)", &[5.4321]),
        ("exp(x) + 1e8 = 1e8 + exp(-12.345)", &[-12.345]),
        ("x in [0, 1]; 1 - cos(x) = 1e-20", &[SQRT_2 * 1e-10]),
        ("x^2 - 2x + 1 = 1e-20", &[1.0 - 1e-10, 1.0 + 1e-10]),
        ("x^6 - 6x^4 + 12x^2 = 8", &[-SQRT_2, SQRT_2]),
    ];
    for (text, expected) in cases {
        let roots = solve(text);
        assert!(agree(&coordinates(&roots), expected, 1e-13), "{text}: {roots}");
    }
}

#[test]
fn a_near_miss_is_no_root() {
    for text in [
        "p in [-1e6, 1e6]; q = p^2; p q = p^3 + 1",
        "x + y = 1; x + y = 1 + 1e-17",
        "x^2 - 2x + 1 + 1e-20 = 0",
        "x in [1, 7]; cos(x) = 1 + 1e-18",
        "x^2 + y^2 = 2; x + y = 2 + 1e-17",
        "x^2 = 2; x^3 = 2x + 1e-20",
        "x^2 = 2; x in [0, 1.41421356237309504]",
        "x in [0, 1]; sin(x)^2 + cos(x)^2 = 1 + 1e-20",
    ] {
        let roots = solve(text);
        assert_eq!(roots.count(), 0, "{text}: {roots}");
    }
}

#[test]
fn poles_jumps_and_fading_tails_are_no_roots() {
    for text in [
        "x in [1, 2]; tan(x) = x",
        "1/(x^2 - 2) = 0",
        "x in [0, 3]; floor(x) + x = 1.5",
        "x > 1; x exp(-x) = 0",
        "tanh(x) = 1",
    ] {
        assert_eq!(solve(text).count(), 0, "{text}");
    }
}

#[test]
fn an_endless_list_is_never_called_complete() {
    let sine = solve("sin(x) = 0.5");
    assert!(!sine.complete() && coordinates(&sine).iter().any(|x| (x - PI / 6.0).abs() < 1e-12), "{sine}");
    for text in ["x^2 + y^2 = 1", "x + y = 1; 2x + 2y = 2", "floor(x) = 2"] {
        let roots = solve(text);
        assert!(
            !roots.complete() && roots.count() > 0 && roots.roots().iter().all(|root| !root.verified()),
            "{text}: {roots}"
        );
    }
}

/// Each equation is a product of lines in `u = x + a y` or `v = y - b x`, so the roots are a known lattice. Some
/// factors repeat, and some are a hair apart.
#[test]
fn no_claim_about_planted_roots_is_false() {
    let mut complete = 0;
    let mut incomplete = 0;
    let mut checked_roots = 0;
    for seed in 0..60 {
        let mut random = Random::seed_from_u64(seed);
        let [a, b] = [(); 2].map(|()| f64::from(random.random_range(0..8)) / 4.0);
        let mut draw_levels = || {
            let mut levels: Vec<f64> =
                (0..random.random_range(1..4)).map(|_| f64::from(random.random_range(-9..9)) / 8.0).collect();
            levels.extend(random.random_ratio(1, 4).then(|| levels[0] + 1.0 / 1024.0));
            levels
        };
        let mut us = draw_levels();
        let mut vs = draw_levels();
        let product = |line: String, levels: &[f64]| {
            levels.iter().map(|c| format!("({line} - ({c}))")).collect::<Vec<_>>().join("*")
        };
        let f = product(format!("x + {a}y"), &us);
        let g = product(format!("y - {b}x"), &vs);
        let text = format!("x, y in [-9, 9]; {f} + {g} == 0; {f} - 2*{g} == 0");
        for levels in [&mut us, &mut vs] {
            levels.sort_by(f64::total_cmp);
            levels.dedup();
        }
        // Returns how many roots are verified.
        let check = |roots: &Roots| {
            let mut verified = Vec::new();
            for x in roots.roots().iter().filter(|root| root.verified()).map(|root| root.point().as_slice()) {
                let place = |levels: &[f64], level: f64| levels.iter().position(|c| (c - level).abs() < 1e-9);
                let planted = place(&us, x[0] + a * x[1]).zip(place(&vs, x[1] - b * x[0]));
                assert!(planted.is_some() && !verified.contains(&planted), "{text}: {roots}");
                verified.push(planted);
            }
            assert!(!roots.complete() || roots.count() == us.len() * vs.len(), "{text}: {roots}");
            verified.len()
        };
        let roots = solve(&text);
        checked_roots += check(&roots);
        if roots.complete() {
            complete += 1
        } else {
            incomplete += 1
        }
        // The claims must be true wherever a time limit falls. Their number is up to the clock, so none is counted.
        check(&Problem::builder(&text).solve(&Options::new().time(0.02)).unwrap());
    }
    assert!(complete >= 10 && incomplete >= 1 && checked_roots >= 100, "{complete}, {incomplete} and {checked_roots}");
}

#[test]
fn terms_that_overflow_are_compared_by_their_growth() {
    let ln = f64::ln;
    let cases: [(&str, &[f64]); 3] = [
        ("exp(2x) - exp(x) = 6", &[ln(3.0)]),
        ("4^x - 6*2^x + 8 = 0", &[1.0, 2.0]),
        ("exp(2x) - 5exp(x) + 6 = 0", &[ln(2.0), ln(3.0)]),
    ];
    for (text, expected) in cases {
        let roots = solve(text);
        assert!(roots.complete() && agree(&coordinates(&roots), expected, 1e-14), "{text}: {roots}");
    }
    // The terms meet at 2000, far past the range of doubles.
    let beyond = solve("exp(2x) = exp(x + 2000)");
    assert!(!beyond.complete() || agree(&coordinates(&beyond), &[2000.0], 1e-12), "{beyond}");
}

#[test]
fn a_system_is_said_to_have_one_root_only_if_it_has() {
    let mut random = Random::seed_from_u64(5);
    let chain = |n: usize, source: &str| {
        format!("x[0] = 0; x[{}] = 0; 2x[i] - x[i-1] - x[i+1] + {source} == 0, i = 1..{n}", n + 1)
    };
    for n in [6, 40, 1500] {
        let roots = solve(&chain(n, "x[i]^3 + x[i] - 1"));
        assert!(roots.complete() && roots.count() == 1, "{n}: {roots}");
    }
    // Beside zero, a source that is steeper than the chain's least eigenvalue has two roots of opposite signs.
    for _ in 0..4 {
        let n = random.random_range(13..40);
        let least = 2.0 - 2.0 * (PI / (n + 1) as f64).cos();
        let roots = solve(&chain(n, &format!("x[i]^3 - {} x[i]", least * random.random_range(1.1..2.0))));
        assert!(!roots.complete() || roots.count() == 3, "{n}: {roots}");
    }
}

#[test]
fn a_linear_system_is_complete_only_if_it_is_regular() {
    let rows = |last: &str| format!("sum(x[j]/(i + j), j = 1..6) == 1/(i + 2), i = 1..5; {last}");
    let regular = solve(&rows("sum(x[j]/(6 + j), j = 1..6) == 1/8"));
    let error =
        coordinates(&regular).iter().zip([0.0, 1.0, 0.0, 0.0, 0.0, 0.0]).map(|(a, b)| (a - b).abs()).sum::<f64>();
    assert!(regular.complete() && regular.count() == 1 && error < 1e-9, "{regular}");
    assert!(!solve(&rows("sum(3x[j]/(5 + j), j = 1..6) == 3/7")).complete());
}

#[test]
fn all_planted_roots_of_cubics_in_many_unknowns_are_listed() {
    // In u[i] = x[i] + x[i+1]/2 + sum(x)/4, three of the cubics have three real roots, and the others one.
    let equation = |i: usize| {
        let u = format!("(x{i} + x{}/2 + (x0 + x1 + x2 + x3 + x4 + x5)/4)", (i + 1) % 6);
        format!("{u}^3 {} {}{u} == 1", if i < 3 { '-' } else { '+' }, 3 + i)
    };
    assert_eq!(solve(&(0..6).map(equation).collect::<Vec<_>>().join("; ")).count(), 27);
}

#[test]
fn what_is_no_system_is_refused() {
    for (text, word) in [("x = 2", "no equation"), ("1 + 1 == 2", "no unknown"), ("minimize x^2", "not an equation")] {
        let refusal = Problem::builder(text).solve(&Options::new()).unwrap_err();
        assert!(refusal.message().contains(word), "{refusal}");
    }
    let refusal = Problem::builder("x^2 - 3x + 2 < 0").solve(&Options::new()).unwrap_err();
    assert!(refusal.help().unwrap().contains("`prove`"), "{refusal}");
}

#[cfg(feature = "cli")]
#[test]
fn the_command_draws_and_exits_by_what_it_found() {
    let folder = tempfile::tempdir().unwrap();
    for (text, status, dots) in [("x^2 + y^2 = 4; x y = 1", 0, 4), ("x^3 = x", 0, 3), ("x^2 = -1", 1, 0)] {
        let path = folder.path().join("roots.svg");
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_sa-jit"));
        let output = command.args(["solve", text, "--plot"]).arg(&path).output().unwrap();
        let circles = std::fs::read_to_string(path).unwrap().matches("<circle").count();
        // The legend has a dot too.
        assert_eq!((output.status.code(), circles), (Some(status), dots + usize::from(dots > 0)), "{text}");
    }
}
