//! Enclosures against mpmath's values, which `tests/data/functions.py` tabulates, and against many-digit ones.

use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, ad};
use crate::testing::tape;

#[test]
fn enclosures_hold_the_true_values_and_are_narrow() {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/functions.csv")).unwrap();
    assert!(table.lines().count() > 1000);
    for line in table.lines() {
        let (name, numbers) = line.split_once(',').unwrap();
        let [a, b, below, above] = numbers.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>()[..]
        else {
            panic!("{line}")
        };
        let function = super::all().find(|function| function.name == name).unwrap();
        let range = function.over(Interval::point(a), Interval::point(b));
        assert!(range.lo <= below && above <= range.hi, "{line}: {range:?}");
        assert!(range.width() <= 1e-9 * above.abs().max(1.0), "{line}: {range:?}");
        // These are computed here and not by the library, and must keep their digits in the tails.
        if ["erfcx", "bessel", "lambertw", "rew", "imw", "tetragamma"].iter().any(|prefix| name.starts_with(prefix)) {
            let error = (function.at(a, b) - below).abs();
            assert!(error <= 1e-10 * below.abs() + 1e-290, "{line}: {:e}", function.at(a, b));
            let nearby = |x: f64| Interval::new(x - 0.003 * x.abs(), x + 0.1 * x.abs());
            let wide =
                function.over(if name.starts_with("bessel") { Interval::point(a) } else { nearby(a) }, nearby(b));
            assert!(wide.lo <= below && above <= wide.hi, "{line}: {wide:?}");
        }
        let fine = function.precisely(&real(a), &real(b)).interval();
        assert!(fine.lo <= below && above <= fine.hi, "{line}: {fine:?}");
    }
}

fn real(x: f64) -> Real {
    Real::within(Interval::point(x), 128)
}

/// A number of each sign for each binary exponent, in ascending order.
fn every_exponent() -> Vec<f64> {
    let mut positive = vec![f64::from_bits(1), f64::from_bits(1 << 20), f64::from_bits(1 << 45)];
    positive.extend(
        (1..2047u64)
            .map(|exponent| f64::from_bits(exponent << 52 | exponent.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 12)),
    );
    positive.push(f64::MAX);
    positive.iter().rev().map(|x| -x).chain([0.0]).chain(positive.iter().copied()).collect()
}

#[test]
fn enclosures_hold_at_every_exponent() {
    let xs = every_exponent();
    let mut compared = 0;
    for function in super::all() {
        for (k, &x) in xs.iter().enumerate() {
            let others = if function.arity == 1 { vec![x] } else { vec![1.5, xs[k * 37 % xs.len()]] };
            for y in others {
                let context = format!("{function:?}({x:e}, {y:e})");
                let range = function.over(Interval::point(x), Interval::point(y));
                let value = function.at(x, y);
                assert!(range.decoration == Decoration::Partial || !value.is_nan(), "{context} is NaN");
                let fine = function.precisely(&real(x), &real(y)).interval();
                assert_eq!(range.meet(fine).is_empty(), fine.is_empty(), "{context}: {range:?} and {fine:?}");
                compared += usize::from(fine.width() < range.width());
                // A box that ends here must hold the values at both its ends.
                for other_end in [xs[k.saturating_sub(1)], 1.25, -f64::INFINITY, f64::INFINITY] {
                    let side = Interval::new(x.min(other_end), x.max(other_end));
                    let whole = function.over(side, if function.arity == 1 { side } else { Interval::point(y) });
                    assert_eq!(whole.meet(fine).is_empty(), fine.is_empty(), "{context} to {other_end:e}: {whole:?}");
                }
            }
        }
    }
    assert!(compared > 30_000, "only {compared} values had more digits");
}

#[test]
fn slopes_survive_extreme_arguments() {
    let cases = [
        ("acosh(x)", 1e200, 1e-200),
        ("asinh(x)", -1e200, 1e-200),
        ("atan2(x, 1e200)", 1e200, 5e-201),
        ("atan2(x, 1e-200)", 1e-200, 5e199),
    ];
    for (text, x, slope) in cases {
        let found = ad::gradient(&tape(text), 1).values(&[x])[1];
        assert!((found / slope - 1.0f64).abs() < 1e-14, "{text}: {found:e}");
    }
}

#[test]
fn constants_fold_to_their_true_values() {
    let wholes = [
        ("floor(0.29*100)", 29),
        ("1000^(1/3)", 10),
        ("8^(2/3)", 4),
        ("sqrt(2)^2", 2),
        ("ln(1000)/ln(10)", 3),
        ("log2(8)", 3),
        ("cos(pi/2)", 0),
        ("2sin(pi/6)", 1),
        ("tan(pi/4)", 1),
        ("4atan(1)/pi", 1),
        ("ln(e^2)", 2),
        ("exp(ln(7))", 7),
        ("gamma(6)", 120),
        ("sqrt(8) - 2sqrt(2)", 0),
        ("10000000000000001 - 1e16", 1),
        ("floor(10^400/10^399)", 10),
        ("ceil(1e-400)", 1),
        ("(-1)^(1e17 + 1)", -1),
        ("if(1e16 + 1 == 1e16, 1, 2)", 2),
        ("floor(exp(pi sqrt(163))) - 262537412640768000", 743),
    ];
    for (text, whole) in wholes {
        let tape = tape(text);
        assert_eq!(tape.constant(tape.outputs[0]).and_then(Constant::whole), Some(whole), "{text}");
    }
}

#[test]
fn whole_powers_of_either_sign_are_enclosed() {
    let bases: [f64; 7] = [-2.5, -1.0, -0.5, 0.0, 0.5, 1.0, 2.5];
    let runs = |count: usize| (0..count).flat_map(move |first| (first..count).map(move |last| (first, last)));
    let exponents: [i32; 7] = [-3, -2, -1, 0, 1, 2, 3];
    for ((low, high), (first, last)) in runs(7).flat_map(|a| runs(7).map(move |b| (a, b))) {
        let base = Interval::new(bases[low], bases[high]);
        let exponent = Interval::new(exponents[first].into(), exponents[last].into());
        let range = super::WHOLE_POW.over(base, exponent);
        for (&a, &n) in bases[low..=high].iter().flat_map(|a| exponents[first..=last].iter().map(move |n| (a, n))) {
            let value = super::WHOLE_POW.at(a, n.into());
            if a == 0.0 && n < 0 {
                assert!(value.is_nan() && range.decoration == Decoration::Partial, "{base:?}^{exponent:?}");
                continue;
            }
            assert!((value - a.powi(n)).abs() < 1e-14 && range.contains(value), "{a}^{n} in {range:?}");
            let around = Interval::around(value);
            assert!((super::WHOLE_POW.preimage)(around, base, exponent).contains(a), "{a}^{n} in {base:?}");
        }
    }
}
