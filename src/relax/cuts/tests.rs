//! No cut, plane or step of presolve loses a feasible point, of all that enumeration finds.

use super::pool::{Pool, site};
use crate::budget::{Budget, Random};
use crate::interval::Interval;
use crate::relax::form::{LinearRow, Side, sum_over};
use crate::relax::{Domain, Effort, Lifted, Program, Relaxation, liftings};
use crate::testing::{feasible_grid, integer_program, model};
use rand::SeedableRng;

const EFFORT: Effort = Effort { rounds: 3, stall: 0.0, work: 1 << 20 };

/// How much was put to a real test.
#[derive(Debug, Default)]
struct Checked {
    /// In the order of [`Pool::separated`].
    cuts: [u64; 5],
    /// Planes that have a switch in them.
    perspectives: u64,
    /// Problems whose box presolve narrowed, and those in which it changed the coefficient of a free column.
    narrowed: u64,
    tightened: u64,
}

/// The values of all columns at a point of the variables.
fn extended(lifted: &Lifted, x: &[f64]) -> Vec<Interval> {
    let mut truth = Interval::points(x);
    for column in &lifted.columns[x.len()..] {
        truth.push(column.definition.over(|j| truth[j]));
    }
    truth
}

fn keeps(row: &LinearRow, truth: &[Interval]) -> bool {
    !sum_over(&row.entries, |j| truth[j]).meet(row.allowed).is_empty()
}

/// Whether the box and the rows that presolve has left hold a point.
fn is_left(lifted: &Lifted, sides: &[Interval], truth: &[Interval]) -> bool {
    let is_inside = sides.iter().zip(truth).all(|(side, value)| !side.meet(*value).is_empty());
    is_inside && lifted.rows.iter().all(|row| keeps(row, truth))
}

fn check_cuts(text: &str, lifted: Lifted, points: &[Vec<f64>], checked: &mut Checked) {
    let truths: Vec<Vec<Interval>> = points.iter().map(|x| extended(&lifted, x)).collect();
    let ranges = lifted.ranges();
    let given = lifted.rows.clone();
    let mut domain = Domain::new(ranges.clone());
    let mut relaxation = Relaxation::new(lifted, None);
    assert!(relaxation.presolve(&mut domain, 1 << 20, false), "{text}");
    let sides = &domain.sides;
    assert!(truths.iter().all(|truth| is_left(&relaxation.lifted, sides, truth)), "presolve: {text}");
    let is_given = |&(j, entry): &(usize, Interval)| given.iter().any(|row| row.coefficient(j).mid() == entry.mid());
    checked.narrowed += u64::from(sides.iter().zip(&ranges).any(|(side, range)| side.width() < range.width()));
    checked.tightened += u64::from(!relaxation.lifted.rows.iter().flat_map(|row| &row.entries).all(is_given));

    let holds = |row: &LinearRow| truths.iter().all(|truth| keeps(row, truth));
    let budget = Budget::plain();
    let mut pool = Pool::default();
    let mut program = Program::default();
    program.restart(&relaxation, sides);
    relaxation.planes_at(None, sides).into_iter().for_each(|plane| program.add_cut(plane));
    // Later rounds derive cuts from cuts.
    for _ in 0..4 {
        let bound = program.bound(&relaxation, sides, EFFORT).unwrap_or_else(|| panic!("{text}"));
        assert!(truths.iter().all(|truth| bound.lower <= truth[relaxation.lifted.objective].hi), "bound: {text}");
        let point = program.point();
        let site = site(&relaxation, &program, sides, &point);
        for (kind, cuts) in pool.separated(&relaxation, &mut program, &site, &budget).iter().enumerate() {
            assert!(cuts.iter().all(holds), "cut of kind {kind}: {text}");
            checked.cuts[kind] += cuts.len() as u64;
        }
        for &(column, _) in &relaxation.supported {
            let arguments = relaxation.lifted.columns[column].definition.arguments().len();
            for plane in Side::BOTH.into_iter().filter_map(|side| relaxation.plane(column, side, sides, &point)) {
                assert!(holds(&plane), "plane: {text}");
                checked.perspectives += u64::from(arguments == 1 && plane.entries.len() == 3);
            }
        }
        pool.separate(&relaxation, &mut program, sides, true, &budget);
    }
}

/// Runs a check on each lifted form of so many random problems that have a feasible point.
fn for_each_problem(has_reals: bool, mut check: impl FnMut(&str, Lifted, &[Vec<f64>])) {
    let cases: u64 = std::env::var("SA_JIT_PROOF_CASES").map_or(300, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let text = integer_program(&mut Random::seed_from_u64(seed), has_reals);
        let model = model(&text);
        let points = feasible_grid(&model);
        let outer: Vec<Interval> = model.variables.iter().map(|variable| variable.outer()).collect();
        for lifted in liftings(&model, &outer).into_iter().filter(|_| !points.is_empty()) {
            check(&text, lifted, &points);
        }
    }
}

#[test]
fn cuts_planes_and_presolve_keep_every_feasible_point() {
    let mut checked = Checked::default();
    for has_reals in [false, true] {
        for_each_problem(has_reals, |text, lifted, points| check_cuts(text, lifted, points, &mut checked));
    }
    println!("{checked:?}");
    let Checked { cuts, perspectives, narrowed, tightened } = checked;
    assert!(cuts.into_iter().chain([perspectives, narrowed, tightened]).all(|count| count >= 10), "{checked:?}");
}

#[test]
fn fixing_dominated_variables_keeps_a_best_point() {
    let mut with_losses = 0;
    for_each_problem(false, |text, lifted, points| {
        let objective = lifted.objective;
        let truths: Vec<Vec<Interval>> = points.iter().map(|x| extended(&lifted, x)).collect();
        let mut domain = Domain::new(lifted.ranges());
        let mut relaxation = Relaxation::new(lifted, None);
        assert!(relaxation.presolve(&mut domain, 1 << 20, true), "{text}");
        let least = truths.iter().map(|truth| truth[objective].hi).fold(f64::INFINITY, f64::min);
        let left: Vec<_> = truths.iter().filter(|truth| is_left(&relaxation.lifted, &domain.sides, truth)).collect();
        assert!(left.iter().any(|truth| truth[objective].lo <= least), "{text}");
        with_losses += u64::from(left.len() < truths.len());
    });
    assert!(with_losses >= 10, "{with_losses}");
}
