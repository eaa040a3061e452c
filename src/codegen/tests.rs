use super::Compiled;
use super::simd::{Target, Tier, Width};
use crate::budget::Random;
use crate::interval::{Decoration, Interval};
use crate::ir::ad;
use crate::ir::func;
use crate::testing::{formula, seeded, tape};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

const WIDTHS: [Width; 3] = [Width::Native, Width::Avx2, Width::Baseline];

fn near(x: &[f64], radius: f64) -> Vec<Interval> {
    x.iter().map(|&x| Interval::new(x - radius, x + radius)).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn machine_code_agrees_with_the_interpreter(seed: u64, x in prop::array::uniform2(-2.0..2.0)) {
        let text = formula(&mut Random::seed_from_u64(seed));
        let value = tape(&text);
        let gradient = ad::gradient(&value, 2);
        let hessian = ad::hessian(&gradient);
        let is_tame = |outputs: Vec<Interval>| outputs.iter().all(|y| y.width() < 1e-7 * (1.0 + y.magnitude()) && y.magnitude() < 1e6);
        let is_smooth = value.value(&near(&x, 1e-13)).decoration == Decoration::Smooth;
        let expected = [gradient.values(&x), hessian.values(&x)].concat();
        for (width, largest_straight) in WIDTHS.into_iter().flat_map(|width| [(width, 0), (width, usize::MAX / 100)]) {
            let compiled = Compiled::tuned(value.clone().into(), 2, largest_straight, Target { width, tier: Tier::Cranelift }).unwrap();
            let mut evaluator = compiled.evaluator();
            let mut slopes = [0.0; 2];
            let f = evaluator.gradient(&x, &mut slopes);
            let h = evaluator.hessian(&x).unwrap();
            if value.value(&near(&x, 1e-13)).is_empty() {
                prop_assert!(f.is_nan(), "{text}");
            } else if is_smooth && is_tame([&gradient, &hessian].iter().flat_map(|tape| tape.values(&near(&x, 1e-13))).collect()) {
                for (got, expected) in [f, slopes[0], slopes[1], h[(0, 0)], h[(1, 0)], h[(1, 1)]].into_iter().zip(&expected) {
                    prop_assert!((got - expected).abs() <= 1e-7 * (1.0 + expected.abs()), "{text} {width:?}: {got} for {expected}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// By the mean value theorem, a difference quotient lies in the derivative's range over the step.
    #[test]
    fn derivatives_agree_with_differences(seed: u64, x in prop::array::uniform2(-2.0..2.0)) {
        let text = formula(&mut Random::seed_from_u64(seed));
        let gradient = ad::gradient(&tape(&text), 2);
        let step = near(&x, 1e-6);
        let to = [x[0], x[1] + 5e-7];
        if gradient.value(&step).decoration == Decoration::Smooth {
            let before = gradient.values(&Interval::points(&x));
            let after = gradient.values(&Interval::points(&to));
            let first = gradient.values(&step);
            let second = ad::hessian(&gradient).values(&step);
            for (k, derivative) in [first[2], second[1], second[2]].into_iter().enumerate() {
                let quotient = (after[k] - before[k]) / (Interval::point(to[1]) - Interval::point(x[1]));
                prop_assert!(!quotient.meet(derivative).is_empty(), "{text}: {quotient:?} against {derivative:?}");
            }
        }
    }

    #[test]
    fn intervals_enclose_and_contraction_keeps_points(seed: u64, x in prop::array::uniform2(-3.0..3.0), size in -8.0..1.0) {
        let mut random = Random::seed_from_u64(seed);
        let text = formula(&mut random);
        let x = if random.random() { x } else { x.map(f64::round) };
        let mut reach = || 10f64.powf(size) * f64::from(random.random_range(0..3));
        let mut bounds = x.map(|x| Interval::new(x - reach(), x + reach()));
        let tape = tape(&text);
        let mut values = Vec::new();
        let at_point = tape.value(&Interval::points(&x));
        let over_box = tape.value_in(&bounds, &mut values);
        prop_assert!(over_box.decoration == Decoration::Partial || !at_point.is_empty(), "{text}");
        if at_point.decoration > Decoration::Partial {
            let value: f64 = tape.value(&x);
            prop_assert!(at_point.contains(value) || !at_point.is_bounded(), "{text}: {value} outside {at_point:?}");
            prop_assert!(!over_box.meet(at_point).is_empty(), "{text}: {at_point:?} outside {over_box:?}");
            prop_assert!(crate::ir::hc4_revise(&tape, &mut values, &[at_point], &mut bounds), "{text}");
            prop_assert!(bounds[0].contains(x[0]) && bounds[1].contains(x[1]), "{text}");
        }
    }
}

#[test]
fn vector_routines_match_the_scalar_functions_on_awkward_arguments() {
    let sizes = [
        0.0,
        1e-310,
        1e-200,
        1e-9,
        0.3,
        0.5,
        1.0,
        2.5,
        40.0,
        700.0,
        709.5,
        800.0,
        1e5,
        1e9,
        1e17,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let arguments: Vec<f64> = sizes.into_iter().flat_map(|x| [x, -x]).collect();
    for (function, width) in func::named().chain(func::unnamed()).flat_map(|f| WIDTHS.map(|width| (f, width))) {
        for (&a, &b) in
            arguments.iter().flat_map(|a| arguments.iter().map(move |b| (a, b))).filter(|(_, b)| b.is_finite())
        {
            let mut lanes = [a; 8];
            let second = (function.arity == 2).then_some([b; 8]);
            super::routines::apply(width.level(), function, &mut lanes, second.as_ref().map(|second| &second[..]));
            let expected = function.at(a, if function.arity == 2 { b } else { a });
            let tolerance = if function == &func::POW { 1e-12 } else { 1e-15 } * expected.abs() + 1e-300;
            let agree = lanes[0] == expected
                || (lanes[0] - expected).abs() <= tolerance
                || (lanes[0].is_nan() && expected.is_nan());
            assert!(agree, "{}({a}, {b}) at {width:?} is {}, not {expected}", function.name, lanes[0]);
        }
    }
}
