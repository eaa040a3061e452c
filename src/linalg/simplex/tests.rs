//! Random programs that are built round a known optimum.

use super::*;
use crate::budget::Random;
use rand::{RngExt, SeedableRng};

fn unit_box(count: usize) -> Simplex {
    Simplex::new(&vec![Column { lo: 0.0, hi: 1.0, centre: 0.0, scale: 1.0 }; count])
}

#[test]
fn the_planted_optimum_is_found_from_cold_and_from_a_basis() {
    let mut random = Random::seed_from_u64(1);
    for _ in 0..200 {
        let n = random.random_range(1..15);
        let m = random.random_range(1..25);
        let x: Vec<f64> = (0..n).map(|_| f64::from(random.random_range(0..=4)) / 4.0).collect();
        // The cost is a sum of the normals of limits that hold at `x`, so `x` is optimal.
        let mut cost: Vec<f64> = x.iter().map(|&x| f64::from(x == 0.0) - f64::from(x == 1.0)).collect();
        let mut cold = unit_box(n);
        let mut warm = unit_box(n);
        for _ in 0..m {
            let row: Vec<f64> = (0..n).map(|_| f64::from(random.random_range(-3..=3))).collect();
            let level = crate::linalg::dot(&row, &x);
            let kind = random.random_range(0..4);
            crate::linalg::add_scaled(&mut cost, [0.0, 0.0, 2.0, -1.0][kind], &row);
            let lo = level - f64::from(kind == 0);
            let hi = if kind == 3 { level } else { f64::INFINITY };
            [&mut cold, &mut warm].into_iter().for_each(|lp| lp.add_row(row.iter().copied().enumerate(), lo, hi));
        }
        [&mut cold, &mut warm].into_iter().for_each(|lp| lp.set_cost(cost.iter().copied().enumerate(), [].into_iter()));
        assert_eq!(cold.solve(f64::INFINITY, 1 << 30), Status::Optimal);
        warm.start_from(cold.basis().0, cold.basis().1);
        assert_eq!(warm.solve(f64::INFINITY, 1 << 30), Status::Optimal);
        for lp in [cold, warm] {
            assert!((lp.objective() - crate::linalg::dot(&cost, &x)).abs() < 1e-7);
        }
    }
}

#[test]
fn multipliers_and_farkas_weights_are_those_of_the_rows_as_given() {
    let mut lp = unit_box(2);
    lp.add_row([(0, 4.0), (1, 8.0)].into_iter(), 6.0, f64::INFINITY);
    lp.set_cost([(0, 3.0), (1, 2.0)].into_iter(), [].into_iter());
    assert_eq!(lp.solve(f64::INFINITY, 1 << 20), Status::Optimal);
    assert!((lp.multipliers()[0].1 - 0.25).abs() < 1e-15 && (lp.value(1) - 0.75).abs() < 1e-15);
    lp.add_row([(0, 1.0), (1, 2.0)].into_iter(), f64::NEG_INFINITY, 1.0);
    let Status::Infeasible(weights) = lp.solve(f64::INFINITY, 1 << 20) else { panic!() };
    assert!(weights[0].1 > 0.0 && (weights[1].1 + 4.0 * weights[0].1).abs() < 1e-15, "{weights:?}");
}
