//! Packs against exact fractions, many-digit arithmetic and the interpreter.

use super::elementary::{EXP_ERROR, LN_ERROR, LOG1P_ERROR, SINE_ERROR, UNIT_ROUNDOFF};
use super::{Encloser, LaneSet, Pack};
use crate::budget::Random;
use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{self, Func};
use crate::ir::lanes::polynomials::{ATANH, EXP, LN_2, PI, SIN};
use crate::ir::lanes::simd::Width;
use crate::ir::{Node, Tape, ad, hc4_revise};
use crate::testing::{formula, tape};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::array::from_fn;
use std::f64::consts::FRAC_PI_2;

fn real(x: f64) -> Real {
    Real::within(Interval::point(x), 192)
}

/// Ordinary numbers, short ones whose products are exact, and the extremes.
fn number(random: &mut Random) -> f64 {
    let size = match random.random_range(0..5) {
        0 => *[0.0, 0.0, 1.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY].choose(random).unwrap(),
        1 => f64::from(random.random_range(0..40)) / 8.0,
        2 => f64::from_bits(random.random_range(0..f64::MAX.to_bits())),
        _ => random.random_range(0.0..4.0),
    };
    if random.random() { size } else { -size }
}

fn interval(random: &mut Random) -> Interval {
    let a = number(random);
    let b = number(random);
    let b = if random.random_bool(0.3) { a } else { b };
    Interval::new(a.min(b).min(f64::MAX), a.max(b).max(f64::MIN))
}

/// A tape of one operation on two inputs.
fn operation(node: impl Fn(crate::ir::Id, crate::ir::Id) -> Node) -> Tape {
    let mut tape = Tape { inputs: 2, ..Tape::default() };
    let a = tape.push(Node::Input(0));
    let b = tape.push(Node::Input(1));
    tape.outputs = vec![tape.push(node(a, b))];
    tape
}

fn call(function: Func) -> Tape {
    operation(|a, b| Node::Call(function, a, if function.arity == 2 { b } else { a }))
}

fn packed(boxes: &[[Interval; 2]; Pack::LANES]) -> [Pack; 2] {
    [0, 1].map(|i| Pack::from_fn(|k| boxes[k][i]))
}

fn holds(outer: Interval, inner: Interval) -> bool {
    inner.is_empty() || (outer.lo <= inner.lo && inner.hi <= outer.hi)
}

/// The interval with room for the difference between two sound roundings.
fn roomy(x: Interval) -> Interval {
    let room = |end: f64| 1e-14 * end.abs() + 1e-26;
    if x.is_empty() { x } else { Interval::new(x.lo - room(x.lo), x.hi + room(x.hi)) }
}

#[test]
fn arithmetic_on_points_is_rounded_exactly() {
    use dashu_ratio::RBig;
    let exact = |x: f64| RBig::try_from(x).ok();
    type Exact = fn(RBig, RBig) -> RBig;
    let cases: [(Tape, Exact); 4] = [
        (operation(Node::Add), |a, b| a + b),
        (operation(Node::Sub), |a, b| a - b),
        (operation(Node::Mul), |a, b| a * b),
        (operation(Node::Div), |a, b| a / b),
    ];
    let random = &mut Random::seed_from_u64(1);
    let mut compared = 0;
    for width in Width::ALL {
        for (tape, truth) in cases.iter().cycle().take(2000) {
            let boxes = from_fn(|_| from_fn(|_| Interval::point(number(random).clamp(f64::MIN, f64::MAX))));
            let results = Encloser::new(width).enclose(tape, &packed(&boxes), LaneSet::MAX)[0];
            for (k, [a, b]) in boxes.into_iter().enumerate().filter(|(_, [_, b])| !b.is_zero()) {
                let found = results.get(k);
                let truth = truth(exact(a.lo).unwrap(), exact(b.lo).unwrap());
                let context = format!("{:?} of {a:?} and {b:?} gave {found:?}", tape.nodes[2]);
                assert!(found.lo == f64::NEG_INFINITY || exact(found.lo).is_some_and(|lo| lo <= truth), "{context}");
                assert!(found.hi == f64::INFINITY || exact(found.hi).is_some_and(|hi| truth <= hi), "{context}");
                let is_tight = found.is_point() || (found.lo.next_up() == found.hi && exact(found.lo) != Some(truth));
                assert!(is_tight || !width.has_fma(), "{context}");
                compared += 1;
            }
        }
    }
    assert!(compared > 40_000, "{compared}");
}

#[test]
fn each_operation_agrees_with_the_interpreter_and_holds_its_ends() {
    let mut tapes = vec![operation(|a, _| Node::Neg(a)), operation(|a, b| Node::Select(a, a, b))];
    tapes.extend([Node::Add, Node::Sub, Node::Mul, Node::Div, Node::Chain].map(operation));
    tapes.extend([-3, -2, -1, 0, 1, 2, 3, 4, 7].map(|n| operation(|a, _| Node::Powi(a, n))));
    tapes.extend(func::all().map(call));
    tapes.extend(["0.1x", "-3x"].map(tape));
    let random = &mut Random::seed_from_u64(2);
    let mut compared = 0;
    for (tape, width) in tapes.iter().flat_map(|tape| Width::ALL.map(|width| (tape, width))) {
        for _ in 0..300 {
            let boxes =
                from_fn(|_| from_fn(|_| if random.random_bool(0.02) { Interval::EMPTY } else { interval(random) }));
            let results = Encloser::new(width).enclose(tape, &packed(&boxes), LaneSet::MAX)[0];
            for (k, sides) in boxes.iter().enumerate() {
                let found: Interval = results.get(k);
                let expected: Interval = tape.value(sides);
                let context = format!("{:?} of {sides:?} gave {found:?}, not {expected:?}", tape.nodes[2]);
                let saturated = |x: Interval| {
                    x.hull(Interval::new(x.lo.min(1e280), x.hi.max(-1e280))).meet(Interval::new(-1e280, 1e280))
                };
                let holds_saturated = !expected.is_bounded() && holds(roomy(saturated(found)), saturated(expected));
                assert!(holds(roomy(found), expected) || holds_saturated, "{context}");
                // Near its zero, `logaddexp` is a difference.
                let cancelled = if tape.calls(|f| f == &func::LOG_ADD_EXP) { 4e-15 } else { 0.0 };
                let widest = roomy(saturated(expected)) + Interval::new(-cancelled, cancelled);
                assert!(holds(widest, saturated(found)), "{context}");
                // The interpreter counts the doubles next to a jump as touching it.
                let is_next_to_zero = sides[0].distance_from_zero() == 5e-324;
                assert!(found.decoration == expected.decoration || is_next_to_zero, "{context}");
                compared += 1;
            }
        }
    }
    assert!(compared > 300_000, "{compared}");
}

/// The greatest relative error of a fit on a grid of `[0, end]`, in units of roundoff.
fn misfit(end: f64, fit: impl Fn(&Real) -> Real, truth: impl Fn(&Real) -> Option<Real>) -> f64 {
    let error = |x: Real| (fit(&x) / truth(&x).unwrap() - x.number(1)).interval().magnitude();
    (1..=400).map(|k| error(real(end * f64::from(k) / 400.0))).fold(0.0, f64::max) / UNIT_ROUNDOFF
}

#[test]
fn the_fits_and_the_split_constants_are_as_good_as_the_bounds_assume() {
    let horner =
        |terms: &[f64], x: &Real| terms.iter().rev().fold(real(0.0), |sum, &term| sum * x.clone() + real(term));
    let exp = |r: &Real| r.number(1) + r.clone() + r.powi(2) * horner(&EXP, r);
    let sin = |r: &Real| r + r.powi(3) * horner(&SIN, &r.powi(2));
    let atanh = |s: &Real| s * s.number(2) + s.powi(3) * horner(&ATANH, &s.powi(2));
    let misfits = [
        (misfit(0.34658, exp, Real::exp), 0.25),
        (misfit(-0.34658, exp, Real::exp), 0.25),
        (misfit(1.570_797, sin, Real::sin), 1.0),
        (misfit(0.171_573, atanh, |s| ((s.number(1) + s.clone()) / (s.number(1) - s.clone())).ln()), 0.25),
    ];
    assert!(misfits.iter().all(|(misfit, allowed)| misfit < allowed), "{misfits:?}");
    let rest =
        |whole: Real, parts: &[f64]| parts.iter().fold(whole, |rest, &part| rest - real(part)).interval().magnitude();
    assert!(rest(Real::pi(192), &PI) < 1e-35 && rest(real(2.0).ln().unwrap(), &LN_2) < 1e-25);
}

#[test]
fn elementary_functions_hold_their_true_values_with_room_to_spare() {
    type Argument = fn(&mut Random) -> f64;
    let angle: Argument = |random| match random.random_range(0..4) {
        0 => f64::from(random.random_range(-3_000_000..3_000_000)) * FRAC_PI_2,
        1 => random.random_range(-6e6..6e6),
        2 => number(random).clamp(-1e9, 1e9),
        _ => random.random_range(-4.0..4.0),
    };
    let cases: [(Func, f64, Argument); 5] = [
        // Beside a zero, this is `log1p(exp(x))`.
        (&func::LOG_ADD_EXP, LOG1P_ERROR, |random| {
            -random.random_range(0.0..1.0) * [1e-9, 1.0, 20.0].choose(random).unwrap()
        }),
        (&func::SIN, SINE_ERROR, angle),
        (&func::COS, SINE_ERROR, angle),
        (&func::EXP, EXP_ERROR, |random| random.random_range(-1.0..1.0) * [1e-9, 1.0, 750.0].choose(random).unwrap()),
        (&func::LN, LN_ERROR, |random| {
            if random.random() { number(random).abs().clamp(5e-324, f64::MAX) } else { random.random_range(0.6..1.5) }
        }),
    ];
    let random = &mut Random::seed_from_u64(3);
    for (function, allowed, argument) in cases {
        let tape = call(function);
        let mut worst = 0.0f64;
        let mut measured = 0;
        for _ in 0..800 {
            let boxes = from_fn(|_| [Interval::point(argument(random)), Interval::ZERO]);
            let results = Encloser::new(Width::Native).enclose(&tape, &packed(&boxes), LaneSet::MAX)[0];
            for (k, [x, _]) in boxes.into_iter().enumerate() {
                let found = results.get(k);
                let second = if function.arity == 2 { Interval::ZERO } else { x };
                let truth = function.precisely(&real(x.lo), &real(second.lo));
                let narrowest = truth.interval().meet(function.over(x, second));
                assert!(holds(found, narrowest), "{function:?}({:e}) is not in {found:?}", x.lo);
                if (1e-9..1e200).contains(&found.magnitude()) && found.magnitude() != 1.0 {
                    worst = worst.max(((real(found.mid()) - truth) / real(found.mid())).interval().magnitude());
                    measured += 1;
                }
            }
        }
        assert!(measured > 3000, "only {measured} errors of {function:?} were measured");
        assert!(0.0 < worst && worst < allowed, "{function:?} is off by {} roundoffs", worst / UNIT_ROUNDOFF);
    }
}

fn random_box(random: &mut Random) -> [Interval; 2] {
    from_fn(|_| {
        let lo = if random.random() { random.random_range(-3.0..3.0) } else { f64::from(random.random_range(-2..3)) };
        Interval::new(lo, lo + [0.0, 1e-6, 0.1, 1.0, 5.0].choose(random).unwrap())
    })
}

fn point_in(sides: &[Interval; 2], random: &mut Random) -> [Interval; 2] {
    sides.map(|side| {
        Interval::point(*[side.lo, side.hi, random.random_range(side.lo..=side.hi)].choose(random).unwrap())
    })
}

#[test]
fn formulas_hold_their_points_and_revising_keeps_them() {
    let random = &mut Random::seed_from_u64(4);
    let mut held = 0;
    let mut kept = 0;
    let mut cut = 0;
    let mut cut_by_interpreter = 0;
    for width in Width::ALL.into_iter().cycle().take(900) {
        let text = formula(random);
        let value = tape(&text);
        let encloser = &mut Encloser::new(width);
        let gradient = ad::gradient(&value, 2);
        let boxes = from_fn(|_| random_box(random));
        let mut sides = packed(&boxes);
        let ranges = encloser.enclose(&gradient, &sides, LaneSet::MAX).to_vec();
        let allowed = Interval::new(f64::NEG_INFINITY, random.random_range(-1.0..2.0));
        encloser.enclose(&value, &sides, LaneSet::MAX);
        let left = encloser.revise(&value, &[allowed], &mut sides, LaneSet::MAX);
        for (k, whole) in boxes.iter().enumerate() {
            let revised = sides.map(|side| if left >> k & 1 == 1 { side.get(k) } else { Interval::EMPTY });
            let mut interpreted = *whole;
            let is_left = hc4_revise(&value, &mut value.values_of_all(whole), &[allowed], &mut interpreted);
            let is_cut = |sides: [Interval; 2]| (0..2).any(|i| sides[i].width() < 0.99 * whole[i].width());
            cut += usize::from(is_cut(revised));
            cut_by_interpreter += usize::from(!is_left || is_cut(interpreted));
            for point in [(); 4].map(|()| point_in(whole, random)) {
                let there = gradient.values(&point);
                for (range, there) in
                    ranges.iter().zip(&there).filter(|(_, there)| there.decoration == Decoration::Smooth)
                {
                    assert!(!range.get(k).meet(*there).is_empty(), "{text} at {point:?} in {whole:?}");
                    held += 1;
                }
                if there[0].decoration > Decoration::Partial && there[0].hi < allowed.hi {
                    let is_kept = (0..2).all(|i| holds(revised[i], point[i]));
                    assert!(is_kept, "{text} <= {allowed:?} lost {point:?} of {whole:?}");
                    kept += 1;
                }
            }
            // Alone, the lane gives the same.
            let mut alone = whole.map(Pack::splat);
            encloser.enclose(&value, &alone, 1);
            let is_left = encloser.revise(&value, &[allowed], &mut alone, 1) == 1;
            assert_eq!(alone.map(|side| if is_left { side.get(0) } else { Interval::EMPTY }), revised, "{text}");
        }
    }
    assert!(held > 30_000 && kept > 5000, "{held} held, {kept} kept");
    assert!(cut > 2000 && cut * 100 > cut_by_interpreter * 99, "{cut} cut, against {cut_by_interpreter}");
}
