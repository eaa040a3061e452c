use super::Compiled;
use crate::budget::Random;
use crate::interval::{Decoration, Interval};
use crate::ir::ad;
use crate::ir::func;
use crate::ir::lanes::simd::{Target, Tier, Width};
use crate::testing::{formula, tape};
use rand::{RngExt, SeedableRng};

fn near(x: &[f64], radius: f64) -> Vec<Interval> {
    x.iter().map(|&x| Interval::new(x - radius, x + radius)).collect()
}

/// Random formulas, each with a point within `reach` of the origin.
fn cases(count: u64, reach: f64) -> impl Iterator<Item = (String, [f64; 2])> {
    let mut random = Random::seed_from_u64(1);
    (0..count).map(move |_| (formula(&mut random), [(); 2].map(|()| random.random_range(-reach..reach))))
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let mut undefined = 0;
    let mut compared = 0;
    for (text, x) in cases(300, 2.0) {
        let value = tape(&text);
        let gradient = ad::gradient(&value, 2);
        let hessian = ad::hessian(&gradient);
        let around = near(&x, 1e-13);
        let range = value.value(&around);
        let is_tame = |y: &Interval| y.width() < 1e-7 * (1.0 + y.magnitude()) && y.magnitude() < 1e6;
        let is_comparable = range.decoration == Decoration::Smooth
            && gradient.values(&around).iter().chain(&hessian.values(&around)).all(is_tame);
        let expected = [gradient.values(&x), hessian.values(&x)].concat();
        for (width, largest_straight) in Width::ALL.into_iter().flat_map(|w| [(w, 0), (w, usize::MAX / 100)]) {
            let target = Target { width, tier: Tier::Cranelift };
            let compiled = Compiled::tuned(value.clone().into(), 2, largest_straight, target).unwrap();
            let mut evaluator = compiled.evaluator();
            let mut slopes = [0.0; 2];
            let f = evaluator.gradient(&x, &mut slopes);
            let h = evaluator.hessian(&x).unwrap();
            let got = [f, slopes[0], slopes[1], h[(0, 0)], h[(1, 0)], h[(1, 1)]];
            let agrees = got.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-7 * (1.0 + b.abs()));
            assert!(f.is_nan() || !range.is_empty(), "{text}");
            assert!(agrees || !is_comparable, "{text} {width:?}: {got:?} for {expected:?}");
        }
        undefined += usize::from(range.is_empty());
        compared += usize::from(is_comparable);
    }
    assert!(undefined > 30 && compared > 100, "{undefined} undefined, {compared} compared");
}

/// By the mean value theorem, a difference quotient lies in the derivative's range over the step.
#[test]
fn derivatives_agree_with_differences() {
    let mut compared = 0;
    for (text, x) in cases(3000, 2.0) {
        let gradient = ad::gradient(&tape(&text), 2);
        let step = near(&x, 1e-6);
        let to = [x[0], x[1] + 5e-7];
        if gradient.value(&step).decoration != Decoration::Smooth {
            continue;
        }
        let before = gradient.values(&Interval::points(&x));
        let after = gradient.values(&Interval::points(&to));
        let first = gradient.values(&step);
        let second = ad::hessian(&gradient).values(&step);
        for (k, derivative) in [first[2], second[1], second[2]].into_iter().enumerate() {
            let quotient = (after[k] - before[k]) / (Interval::point(to[1]) - Interval::point(x[1]));
            assert!(!quotient.meet(derivative).is_empty(), "{text}: {quotient:?} against {derivative:?}");
            compared += usize::from(derivative.is_bounded() && !derivative.contains(0.0));
        }
    }
    assert!(compared > 1000, "only {compared} derivatives were bounded and clear of zero");
}

#[test]
fn intervals_enclose_and_contraction_keeps_points() {
    let mut random = Random::seed_from_u64(2);
    let mut kept = 0;
    for (text, x) in cases(3000, 3.0) {
        let x = if random.random() { x } else { x.map(f64::round) };
        let size = 10f64.powf(random.random_range(-8.0..1.0));
        let mut reach = || size * f64::from(random.random_range(0..3));
        let mut bounds = x.map(|x| Interval::new(x - reach(), x + reach()));
        let tape = tape(&text);
        let mut values = Vec::new();
        let at_point = tape.value(&Interval::points(&x));
        let over_box = tape.value_in(&bounds, &mut values);
        assert!(over_box.decoration == Decoration::Partial || !at_point.is_empty(), "{text}");
        if at_point.decoration > Decoration::Partial {
            let value: f64 = tape.value(&x);
            assert!(at_point.contains(value) || !at_point.is_bounded(), "{text}: {value} outside {at_point:?}");
            assert!(!over_box.meet(at_point).is_empty(), "{text}: {at_point:?} outside {over_box:?}");
            assert!(crate::ir::hc4_revise(&tape, &mut values, &[at_point], &mut bounds), "{text}");
            assert!(bounds[0].contains(x[0]) && bounds[1].contains(x[1]), "{text}");
            kept += 1;
        }
    }
    assert!(kept > 1000, "only {kept} points were defined");
}

/// Checks a vector routine at each width. `floor` is an error that is always allowed.
fn assert_routine_matches(function: func::Func, a: f64, b: f64, floor: f64) {
    let expected = function.at(a, if function.arity == 2 { b } else { a });
    // An exponential magnifies the rounding of its argument.
    let is_composite = function == &func::POW || function.name == "erfcx";
    let tolerance = if is_composite { 1e-12 } else { 1e-14 } * expected.abs() + floor.max(floor_of(function, a, b));
    for width in Width::ALL {
        let mut lanes = [a; 8];
        crate::ir::lanes::routines::apply(
            width.level(),
            function,
            &mut lanes,
            (function.arity == 2).then_some(&[b; 8]),
        );
        let agree = lanes[0] == expected
            || (lanes[0] - expected).abs() <= tolerance
            || (lanes[0].is_nan() && expected.is_nan());
        assert!(agree, "{}({a}, {b}) at {width:?} is {}, not {expected}", function.name, lanes[0]);
    }
}

#[test]
fn vector_routines_match_the_scalar_functions_on_awkward_arguments() {
    let ordinary = [0.3, 0.5, 1.0, 2.5, 40.0, 700.0, 709.5, 800.0, 1e5];
    let extreme = [0.0, 1e-310, 1e-200, 1e-9, 1e9, 1e17, 1e300, f64::INFINITY, f64::NAN];
    let arguments: Vec<f64> = ordinary.into_iter().chain(extreme).flat_map(|x| [x, -x]).collect();
    for function in func::all() {
        for (&a, &b) in
            arguments.iter().flat_map(|a| arguments.iter().map(move |b| (a, b))).filter(|(_, b)| b.is_finite())
        {
            assert_routine_matches(function, a, b, 1e-300);
        }
    }
}

/// The parts of Faddeeva's function pass through zero, where only the size of the whole limits their error.
/// Near the origin, each step of the recurrence for its derivatives doubles that.
fn floor_of(function: func::Func, a: f64, b: f64) -> f64 {
    let func::Lowering::Vector(func::Routine::Faddeeva { order, .. }) = function.lowering else { return 0.0 };
    1e-14 * 2f64.powi(order.into()) / a.hypot(b).max(1.0).powi(i32::from(order) + 1)
}

#[test]
fn vector_routines_match_the_scalar_functions_at_random() {
    let mut random = Random::seed_from_u64(4);
    for function in func::all().filter(|f| matches!(f.lowering, func::Lowering::Vector(_))) {
        for _ in 0..3000 {
            let [a, b] = [(); 2].map(|()| random.random_range(-1.0..1.0) * 10f64.powf(random.random_range(-2.0..1.5)));
            assert_routine_matches(function, a, b, if function.arity == 2 { 1e-15 } else { 1e-20 });
        }
    }
}
