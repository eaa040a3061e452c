//! Every row and every plane holds at every point, and a convex problem is closed at its minimum.

use super::form::{LinearRow, Side, sum_over};
use super::squares::Squares;
use super::{Domain, Effort, Program, Relaxation, dual_bound, liftings};
use crate::budget::Random;
use crate::interval::{Decoration, Interval};
use crate::testing::{formula, model, nlp};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Formulas that the lifting treats specially, which random ones seldom are.
const SPECIAL: [&str; 15] = [
    "x/(1 + x) - (2y + 1)/(y + 5)",
    "(y + 0.1) (x/(y + 0.1))^2",
    "(y + 0.5) ln(1 + x/(y + 0.5))",
    "x^2 - 1.9x y + y^2",
    "x^2 + 2x y + y^2",
    "x ln(x/y)",
    "x^2/y + 1/(x y)",
    "x^0.3 y^0.6 + x^1.5/y^0.2",
    "sqrt(2 + x^2 + 3y^2)",
    "2^x 3^y + x^y",
    "ln(exp(x) + exp(2y))",
    "max(x, y, 0.3) - min(x y, 1)",
    "(x + 2y - 1) (x - y) x",
    "x^3 - 2y^5 + x^pi",
    "sqrt(x^2) + (x y)^0.5 + (-2x)^1.5",
];

/// How much was put to a real test.
#[derive(Debug, Default)]
struct Checked {
    /// Feasible points at which the problem has a value.
    points: u64,
    /// Planes that were compared with a finite value of their term.
    planes: u64,
}

fn check(text: &str, random: &mut Random, checked: &mut Checked) {
    let model = model(text);
    let outer: Vec<Interval> = model.variables.iter().map(|variable| variable.outer()).collect();
    for lifted in liftings(&model, &outer) {
        for _ in 0..20 {
            let mut sides = lifted.ranges();
            let mut draw = |i: usize| {
                let x = random.random_range(outer[i].lo..outer[i].hi);
                if model.variables[i].integer || random.random_ratio(1, 8) {
                    x.round().clamp(outer[i].lo, outer[i].hi)
                } else {
                    x
                }
            };
            let [x, near, other] = [(); 3].map(|()| [draw(0), draw(1)]);
            let mut truth = Interval::points(&x);
            let value = model.formula.value(&truth);
            let row = model.row_values.value(&truth);
            let allowed = model.rows[0].allowed;
            if value.decoration.min(row.decoration) == Decoration::Partial || row.lo < allowed.lo || row.hi > allowed.hi
            {
                continue;
            }
            for column in &lifted.columns[2..] {
                truth.push(column.definition.over(|j| truth[j]));
            }
            checked.points += 1;
            let meet = |a: Interval, b: Interval, what: &str| assert!(!a.meet(b).is_empty(), "{what}: {text} at {x:?}");
            meet(truth[lifted.objective], value, "objective");
            lifted.rows.iter().for_each(|row| meet(sum_over(&row.entries, |j| truth[j]), row.allowed, "row"));
            (0..2).for_each(|i| sides[i] = truth[i].hull(Interval::point(other[i])).hull(Interval::point(near[i])));
            assert!(lifted.narrow(&mut sides, 0..truth.len(), &mut 0), "{text} at {x:?}");
            let near = lifted.point(&near, &sides);
            for (j, side) in (0..truth.len()).flat_map(|j| Side::BOTH.map(|side| (j, side))) {
                meet(sides[j], truth[j], "side");
                if let Some(plane) = lifted.support(j, side, &sides, &near) {
                    meet(side.signed(truth[j] - plane.over(|k| truth[k])), Interval::NON_NEGATIVE, "plane");
                    checked.planes += u64::from(truth[j].is_bounded());
                }
            }
        }
    }
}

#[test]
fn rows_sides_and_planes_hold() {
    let cases: u64 = std::env::var("SA_JIT_PROOF_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let mut checked = Checked::default();
    for seed in 0..cases {
        let random = &mut Random::seed_from_u64(seed);
        let f = if seed % 3 == 0 { format!("f(x, y) = {}", SPECIAL.choose(random).unwrap()) } else { formula(random) };
        let [x, y] = [(); 2].map(|()| ["[-3, 2]", "[0, 4]", "[1, 3]", "[-4, -1]"].choose(random).unwrap());
        let whole = ["", "integer "][usize::from(seed % 5 == 0)];
        let row = ["f(y, x) <= 3", "x + 2y >= 1"][usize::from(seed % 7 < 3)];
        check(
            &format!("{f}; {whole}x in {x}; y in {y}; minimize f(x, y) + x - y; subject to {row}"),
            random,
            &mut checked,
        );
    }
    println!("{checked:?}");
    assert!(checked.points >= 5 * cases && checked.planes >= 20 * cases, "{checked:?}");
}

#[test]
fn squares_show_the_least_eigenvalue_and_no_more() {
    // The second differences on 50 points have the least eigenvalue 2 - 2cos(pi/51), which is 0.00379.
    let least = |shift: f64| {
        let entries = (0..50).map(|i| (i, i, 2.0 - shift)).chain((1..50).map(|i| (i, i - 1, -1.0)));
        let entries: Vec<_> = entries.map(|(i, j, entry)| (i, j, Interval::point(entry))).collect();
        Some(Squares::of(50, &entries)?.diagonal.iter().map(|rest| rest.lo).fold(f64::INFINITY, f64::min))
    };
    assert!((1e-4..0.0038).contains(&least(0.0).unwrap()));
    assert!(least(0.003_793_4).unwrap() < 0.0);
    assert!(least(0.004).is_none());
}

#[test]
fn the_dual_bound_is_tight_at_a_convex_minimum_and_true_elsewhere() {
    let cases = [
        ("(x + y - 1)^2 + (x - y)^2 + (x - 2)^2", [1.0, 0.5], &[][..], 1.5),
        ("x^2 + x y + y^2; subject to x + y == 2", [1.0, 1.0], &[(0, -3.0)], 3.0),
        ("y; subject to y - x >= 0; y + 2x >= 3", [1.0, 1.0], &[(0, -2.0 / 3.0), (1, -1.0 / 3.0)], 1.0),
        ("x/y + y + 1/x; x > 0; y > 0", [1.0, 1.0], &[], 3.0),
    ];
    for (text, x, multipliers, minimum) in cases {
        let nlp = nlp(text);
        let lower = |x: &[f64]| {
            let bound = |lifted| Some(dual_bound(lifted, x, &[1.0; 2], multipliers, minimum + 1e-13)?.lower);
            liftings(&nlp, &nlp.outer()).iter().filter_map(bound).fold(f64::NEG_INFINITY, f64::max)
        };
        assert!((minimum - 1e-12..=minimum).contains(&lower(&x)), "{text}: {}", lower(&x));
        assert!(lower(&[x[0] + 0.01, x[1] - 0.01]) <= minimum, "{text}");
    }
}

#[test]
fn a_slope_that_rounding_hides_gives_no_bound() {
    // It falls without end along x = y, by one part in 1e20.
    let nlp = nlp("(1 - 1e-20) y - x; subject to y - x >= 0");
    let lifted = liftings(&nlp, &nlp.outer()).remove(0);
    let bound = dual_bound(&lifted, &[0.0, 0.0], &[1.0; 2], &[(0, -1.0)], 0.0);
    assert_eq!(bound.unwrap().lower, f64::NEG_INFINITY);
}

#[test]
fn a_linear_program_confines_free_variables_to_their_polytope() {
    let nlp = nlp("x y; subject to x + 0.1y <= 1; x - 0.3y >= -1; x - y <= 3; 0.1x + y <= 9");
    let relaxation = Relaxation::new(liftings(&nlp, &nlp.outer()).remove(0), Some(&[0.0, 0.0]));
    let mut domain = Domain::new(relaxation.lifted.ranges());
    let mut ends = (0..2).flat_map(|j| Side::BOTH.map(|side| (j, side))).collect();
    let mut program = Program::default();
    program.restart(&relaxation, &domain.sides);
    assert!(program.tighten(&relaxation, &mut domain, &mut ends, Effort { rounds: 0, stall: 0.0, work: 1 << 20 }));
    let sides = domain.sides;
    for (side, [lo, hi]) in sides.iter().zip([[-19.0 / 7.0, 13.0 / 11.0], [-40.0 / 7.0, 5.0]]) {
        assert!((lo - 1e-6..=lo).contains(&side.lo) && (hi..hi + 1e-6).contains(&side.hi), "{sides:?}");
    }
}

#[test]
fn rounding_in_the_weight_of_a_row_with_an_unbounded_column_does_not_hide_infeasibility() {
    let nlp = nlp("x, y in [0, 1]; z >= 0; minimize x + y + z");
    let mut relaxation = Relaxation::new(liftings(&nlp, &nlp.outer()).remove(0), None);
    let sides = relaxation.lifted.ranges();
    let sum = |columns: [usize; 2], lo: f64, hi: f64| LinearRow {
        entries: columns.map(|j| (j, Interval::ONE)).into(),
        allowed: Interval::new(lo, hi),
    };
    let rows = [sum([0, 1], 1.5, f64::INFINITY), sum([0, 1], f64::NEG_INFINITY, 1.4), sum([0, 2], 0.0, f64::INFINITY)];
    relaxation.lifted.rows.splice(..0, rows);
    let mut program = Program::default();
    program.restart(&relaxation, &sides);
    program.solve(&relaxation, &sides, Effort { rounds: 0, stall: 0.0, work: 1 << 20 });
    let is_refuted = |program: &mut Program, weights: &[(usize, f64)]| {
        program.check(&relaxation, &crate::lp::Status::Infeasible(weights.into()), &sides).is_none()
    };
    assert!(is_refuted(&mut program, &[(0, 1.0), (1, -1.0), (2, 1e-17)]));
    assert!(!is_refuted(&mut program, &[(0, 1.0), (2, 1e-17)]));
}
