//! Random programs that are built round a known optimum.

use super::*;
use crate::budget::Random;
use rand::{RngExt, SeedableRng};

const INFINITY: f64 = f64::INFINITY;

fn unit_box(count: usize) -> Simplex {
    Simplex::new(&vec![Column { lo: 0.0, hi: 1.0, centre: 0.0, scale: 1.0 }; count])
}

/// Its entries and its limits.
type Row = (Vec<(usize, f64)>, f64, f64);

struct Planted {
    columns: Vec<Column>,
    rows: Vec<Row>,
    cost: Vec<f64>,
    least: f64,
}

impl Planted {
    /// The cost is a sum of the normals of limits that hold at one point, so that point is optimal.
    fn new(n: usize, m: usize, length: usize, random: &mut Random) -> Self {
        let x: Vec<f64> = (0..n).map(|_| f64::from(random.random_range(0..=4)) / 4.0).collect();
        let mut cost = vec![0.0; n];
        let mut columns = Vec::new();
        for j in 0..n {
            let [lo, hi] =
                [[0.0, 1.0], [0.0, INFINITY], [-INFINITY, 1.0], [-INFINITY, INFINITY]][random.random_range(0..4)];
            cost[j] = f64::from(x[j] == lo) - f64::from(x[j] == hi);
            columns.push(Column { lo, hi, centre: 0.0, scale: [0.25, 1.0, 8.0][j % 3] });
        }
        let mut rows = Vec::new();
        for i in 0..m {
            let near = rand::seq::index::sample(random, n.min(4 * length), length.min(n)).into_vec();
            let row: Vec<(usize, f64)> =
                near.into_iter().map(|k| ((i * n / m + k) % n, f64::from(random.random_range(-3..=3)))).collect();
            let level: f64 = row.iter().map(|&(j, entry)| entry * x[j]).sum();
            let kind = random.random_range(0..4);
            row.iter().for_each(|&(j, entry)| cost[j] += [0.0, 0.0, 2.0, -1.0][kind] * entry);
            rows.push((row, level - f64::from(kind == 0), if kind == 3 { level } else { INFINITY }));
        }
        Self { least: crate::linalg::dot(&cost, &x), columns, rows, cost }
    }

    fn program(&self, rows: usize) -> Simplex {
        let mut lp = Simplex::new(&self.columns);
        self.add_rows(&mut lp, 0..rows);
        lp.set_cost(self.cost.iter().copied().enumerate(), 0.0);
        lp
    }

    fn add_rows(&self, lp: &mut Simplex, rows: std::ops::Range<usize>) {
        self.rows[rows].iter().for_each(|(row, lo, hi)| lp.add_row(row.iter().copied(), *lo, *hi));
    }

    fn assert_solved_by(&self, lp: &mut Simplex) {
        assert_eq!(lp.solve(INFINITY, 1 << 32), Status::Optimal);
        let value: f64 = self.cost.iter().enumerate().map(|(j, cost)| cost * lp.value(j)).sum();
        assert!(
            (value - self.least).abs() < 1e-6 && (lp.objective() - value).abs() < 1e-6,
            "{value}, not {}",
            self.least
        );
        for (row, lo, hi) in &self.rows {
            let value: f64 = row.iter().map(|&(j, entry)| entry * lp.value(j)).sum();
            assert!(lo - 1e-7 <= value && value <= hi + 1e-7);
        }
    }
}

#[test]
fn the_planted_optimum_is_found_from_cold_and_after_every_kind_of_change() {
    let mut random = Random::seed_from_u64(1);
    for _ in 0..400 {
        let m = random.random_range(1..40);
        let planted = Planted::new(random.random_range(1..30), m, random.random_range(1..8), &mut random);
        let mut cold = planted.program(m);
        planted.assert_solved_by(&mut cold);

        let mut warm = planted.program(m);
        warm.start_from(cold.rests());
        planted.assert_solved_by(&mut warm);

        warm.set_cost(planted.cost.iter().map(|cost| 1.0 - cost).enumerate(), 0.0);
        warm.descend(1 << 30);
        warm.set_cost(planted.cost.iter().copied().enumerate(), 0.0);
        warm.descend(1 << 30);
        planted.assert_solved_by(&mut warm);

        let snapshot = warm.snapshot();
        warm.set_bounds(0, 0.4, 0.4);
        warm.add_row([(0, 1.0)].into_iter(), 0.1, 0.9);
        warm.solve(INFINITY, 1 << 30);
        warm.return_to(&snapshot);
        planted.assert_solved_by(&mut warm);

        let mut growing = planted.program(m / 2);
        growing.add_row([(0, 1.0)].into_iter(), 0.6, 0.7);
        growing.solve(INFINITY, 1 << 30);
        planted.add_rows(&mut growing, m / 2..m);
        growing.keep_rows(m / 2, &(m / 2 + 1..=m).collect::<Vec<_>>());
        planted.assert_solved_by(&mut growing);
    }
}

#[test]
fn a_sparse_program_of_ten_thousand_rows_is_solved() {
    let planted = Planted::new(12_000, 10_000, 3, &mut Random::seed_from_u64(2));
    planted.assert_solved_by(&mut planted.program(10_000));
}

#[test]
fn weights_are_those_of_the_rows_as_given() {
    let mut lp = unit_box(2);
    lp.add_row([(0, 4.0), (1, 8.0)].into_iter(), 6.0, INFINITY);
    lp.set_cost([(0, 3.0), (1, 2.0)].into_iter(), 0.0);
    assert_eq!(lp.solve(INFINITY, 1 << 20), Status::Optimal);
    assert_eq!((lp.multipliers(), lp.value(1)), (vec![(0, 0.25)], 0.75));
    assert_eq!(lp.tableau_weights(1), [(0, 0.125)]);
    lp.add_row([(0, 1.0), (1, 2.0)].into_iter(), -INFINITY, 1.0);
    let Status::Infeasible(weights) = lp.solve(INFINITY, 1 << 20) else { panic!() };
    assert!(weights[0].1 > 0.0 && weights[1].1 == -4.0 * weights[0].1, "{weights:?}");
}

#[test]
fn a_variable_goes_beyond_its_first_reach_on_request() {
    let mut lp = Simplex::new(&[Column { lo: 0.0, hi: INFINITY, centre: 0.0, scale: 1.0 }; 2]);
    lp.add_row([(0, 1.0), (1, 1.0)].into_iter(), -INFINITY, 3e8);
    lp.set_cost([(0, -1.0)].into_iter(), 0.0);
    assert!(lp.solve(INFINITY, 1 << 20) == Status::Optimal && lp.is_at_full_reach() && lp.widen());
    assert!(lp.solve(INFINITY, 1 << 20) == Status::Optimal && !lp.is_at_full_reach());
    assert_eq!(lp.value(0), 3e8);
}
