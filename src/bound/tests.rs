//! No point may fall below a lower bound, whatever the formula and the box.

use super::{Bounds, Goal, LinearProof, Proof};
use crate::budget::{Activity, Budget, Random};
use crate::front::lang::{Context, read};
use crate::interval::Decoration;
use crate::nlp::Nlp;
use crate::testing::{feasible_grid, formula, integer_program};
use crate::verify::Feasible;
use rand::{RngExt, SeedableRng};

const SPIN_GLASS: &str = "sum(sum(sin(i j^2) x[i] x[j], j = 1..i-1), i = 2..16); integer x[1..16] in [-1, 1]
    subject to sum(x[i], i = 1..16) <= 9";

const NO_GAP: Goal = Goal { gap: &|_| 0.0, target: None };

/// How many problems put a lower bound to a real test.
#[derive(Clone, Copy, Debug, Default)]
struct Checked {
    /// The bound was finite, and some point had a value to compare with it.
    finite: u64,
    /// It was also above the natural extension's, and so was the prover's doing.
    raised: u64,
    /// It was also so near a point's value that a slightly higher bound would have failed.
    tight: u64,
}

/// The prover gets no help from a search, and a loose gap, so that each of its tests has boxes to drop.
fn check(text: &str, random: &mut Random, checked: &mut Checked) {
    let model = read(text, &Context::default()).unwrap_or_else(|error| panic!("{text}\n{error}"));
    let nlp = std::sync::Arc::new(Nlp::new(model.model).unwrap());
    let budget = Budget::plain();
    let mut proof = Proof::new(&nlp).unwrap();
    proof.offer(&nlp.region.near_point(random), &budget);
    proof.advance(Goal { gap: &|_| 1e-7, target: None }, &budget.with_interval_work(150_000));
    proof.prove_unique(&budget);
    let lower = proof.bounds().lower();
    let mut x = vec![0.0; nlp.len()];
    assert!(lower <= proof.bounds().upper(), "{text}");
    let mut least_value = f64::INFINITY;
    for attempt in 0..300 {
        nlp.region.any_point(&mut x, random);
        if attempt % 3 == 0 {
            x.iter_mut().for_each(|x| *x = (*x * 2.0).round() / 2.0);
        }
        nlp.region.clamp(&mut x);
        if attempt % 50 == 0 {
            x = crate::local::polish(&nlp, &nlp.region, &x, &budget).x;
        }
        let Some(point) = Feasible::at(&nlp, &x) else { continue };
        let value = point.value(&nlp);
        if value.decoration > Decoration::Partial {
            assert!(value.hi >= lower, "{text}\n{x:?}: {value:?} < {lower}");
            least_value = least_value.min(value.hi);
        }
    }
    if lower.is_finite() && least_value.is_finite() {
        let is_raised = lower > Bounds::natural(&nlp).lower();
        checked.finite += 1;
        checked.raised += u64::from(is_raised);
        checked.tight += u64::from(is_raised && least_value - lower <= 1e-4 * lower.abs().max(1.0));
    }
}

fn bounds(name: &str, random: &mut Random) -> String {
    let lo = random.random_range(-40..30);
    let width = 10f64.powf(random.random_range(-1.0..1.3));
    match random.random_range(0..8) {
        0 => format!("var {name}"),
        _ => format!("{name} in [{lo}/10, {lo}/10 + {width:.1}]"),
    }
}

#[test]
fn lower_bounds_hold() {
    let cases: u64 = std::env::var("SA_JIT_PROOF_CASES").map_or(500, |cases| cases.parse().unwrap());
    let mut checked_by_family = [Checked::default(); 5];
    for seed in 0..cases {
        let random = &mut Random::seed_from_u64(seed);
        let f = formula(random);
        let x = bounds("x", random);
        let y = bounds("y", random);
        let family = (seed % 7).min(4) as usize;
        let text = match family {
            0 => format!("{f}; z[1..4] in [-1.5, 2]; minimize sum(f(z[i], z[i+1]), i = 1..3)"),
            1 => format!("{f}; {x}; {y}; minimize -atan(3 - f(x, 0.5) - f(0.7, y) - 0.1x - 0.1y)"),
            2 => format!("{f}; {x}; {y}; minimize x - 2y + 0.1x^2; subject to f(x, y) <= 0.7"),
            3 => format!("{f}; {x}; integer y in [-4, 5]; minimize f(x, y); subject to x y + x <= 2"),
            _ => format!("{f}; {x}; {y}; minimize f(x, y) + 0.01x^2 + 0.01y^2"),
        };
        check(&text, random, &mut checked_by_family[family]);
    }
    println!("{checked_by_family:?}");
    for Checked { finite, raised, tight } in checked_by_family {
        assert!(finite >= cases / 25 && raised >= cases / 70 && tight >= cases / 125, "{checked_by_family:?}");
    }
}

#[test]
fn branch_and_cut_closes_on_the_minimum_that_enumeration_finds() {
    let cases: u64 = std::env::var("SA_JIT_PROOF_CASES").map_or(300, |cases| cases.parse().unwrap());
    let budget = Budget::plain();
    // The problems that have no feasible point, and those that have one.
    let mut counts = [0; 2];
    for seed in 0..cases {
        let text = integer_program(&mut Random::seed_from_u64(seed), false);
        let nlp = crate::testing::nlp(&text);
        let Some(mut proof) = LinearProof::new(&nlp) else { continue };
        while proof.branch(1e-6, &budget) {}
        let least = feasible_grid(&nlp).iter().map(|x| nlp.enclose(x).hi).fold(f64::INFINITY, f64::min);
        let bounds = proof.bounds();
        let is_closed = if least.is_finite() { (bounds.upper() - least).abs() < 1e-6 } else { bounds.is_empty() };
        assert!(bounds.lower() <= least && is_closed, "{text}\n{least} {}", bounds.upper());
        assert!(bounds.is_empty() || bounds.are_within(1e-6), "{text}");
        counts[usize::from(least.is_finite())] += 1;
    }
    assert!(counts[0] >= cases / 100 && counts[1] >= cases / 2, "{counts:?}");
}

#[test]
fn statistics_name_the_contractors_and_change_no_result() {
    let nlp = std::sync::Arc::new(crate::testing::nlp(SPIN_GLASS));
    let budgets = [Budget::plain(), Budget::plain()];
    budgets[1].keep_ledger();
    let [unwatched, watched] = budgets.each_ref().map(|budget| {
        let mut proof = Proof::new(&nlp).unwrap();
        proof.advance(NO_GAP, &budget.with_interval_work(3_000_000));
        (proof.bounds().lower(), proof.bounds().upper(), proof.boxes())
    });
    assert_eq!(unwatched, watched);
    for name in ["interval tree", "hc4 on objective", "relaxation tree", "linear relaxation", "propagation"] {
        let tally = budgets[1].ledger()[&Activity::Contractor(name)];
        assert!(tally.work > 0 && tally.gains <= tally.calls, "{name}: {tally:?}");
    }
    assert!(budgets[1].ledger()[&Activity::Contractor("relaxation tree")].gains > 0);
}

#[test]
fn the_thread_count_changes_nothing() {
    check_threads("sum(sin(3x[i] + x[1] x[3]) + 0.01x[i]^2 cos(x[2]), i = 1..4); x[1..4] in [-9, 9]", 600_000);
    check_threads(SPIN_GLASS, 30_000_000);
}

fn check_threads(text: &str, work: u64) {
    let nlp = std::sync::Arc::new(crate::testing::nlp(text));
    let [alone, shared] = [1, 3].map(|threads| {
        let mut proof = Proof::new(&nlp).unwrap();
        proof.advance(NO_GAP, &Budget::new(0, threads, None, None).with_interval_work(work));
        (proof.bounds().lower(), proof.bounds().upper(), proof.best_point().map(<[f64]>::to_vec), proof.boxes())
    });
    assert_eq!(alone, shared);
    assert!(alone.0.is_finite() && alone.3 > 100, "{alone:?}");
}
