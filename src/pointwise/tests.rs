use super::quadratic::{Side, in_ball_and_box, under_sides};
use super::*;
use crate::linalg::{Matrix, Vector};

fn is_near(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5 * b.abs().max(1.0))
}

/// Example 16.4 of Nocedal and Wright, Numerical Optimization.
#[test]
fn a_quadratic_program_has_its_published_solution_and_multipliers() {
    let side = |(a, b, least): (f64, f64, f64)| Side { normal: Vector::from(vec![a, b]), least, is_equality: false };
    let mut sides = [(1.0, -2.0, -2.0), (-1.0, -2.0, -6.0), (-1.0, 2.0, -2.0), (1.0, 0.0, 0.0)].map(side).to_vec();
    let (hessian, gradient) = (Matrix::identity(2, 2) * 2.0, Vector::from(vec![-2.0, -5.0]));
    let (step, multipliers) = under_sides(&hessian, &gradient, &sides).unwrap();
    assert!(is_near(step.as_slice(), &[1.4, 1.7]) && is_near(&multipliers, &[0.8, 0.0, 0.0, 0.0]));
    sides.push(side((0.0, 1.0, 2.1)));
    assert!(under_sides(&hessian, &gradient, &sides).is_none());
}

#[test]
fn a_step_follows_negative_curvature_to_the_edge_of_its_ball_or_box() {
    let (saddle, gradient) = (Matrix::from_diagonal(&Vector::from(vec![1.0, -1.0])), Vector::from(vec![-1.2, -1e-9]));
    assert!(is_near(in_ball_and_box(&saddle, &gradient, 1.0, &[(-9.0, 9.0); 2]).as_slice(), &[0.6, 0.8]));
    let boxed = in_ball_and_box(&saddle, &gradient, 2.0, &[(-9.0, 9.0), (-0.1, 0.1)]);
    assert!(is_near(boxed.as_slice(), &[1.2, 0.1]));
}

/// The outputs are `x0 d - total` in each row, and `x1 total`, where `total` is the sum of `exp(x1 d)`.
#[test]
fn a_template_has_the_slopes_of_its_closed_form_before_and_after_compiling() {
    let steps: [(&str, &[usize]); 9] = [
        ("x", &[0]),
        ("x", &[1]),
        ("datum", &[0]),
        ("mul", &[1, 2]),
        ("exp", &[3]),
        ("total", &[4]),
        ("mul", &[0, 2]),
        ("sub", &[6, 5]),
        ("mul", &[1, 5]),
    ];
    let steps = steps.map(|(name, operands)| (name.to_string(), operands.to_vec()));
    let template = Template::new(2, &steps, &[], &[(0, 1, 2, 100)], &[7, 8]).unwrap();
    assert!(template.bind(2, &[&[0.0; 199]]).is_none());
    for round in 0..1500 {
        let cells: Vec<f64> = (0..200).map(|k| f64::from(k + round).sin()).collect();
        let column: Vec<f64> = cells.iter().skip(1).step_by(2).copied().collect();
        let total: f64 = column.iter().map(|d| (0.5 * d).exp()).sum();
        let rate: f64 = column.iter().map(|d| d * (0.5 * d).exp()).sum();
        let arrays = [&cells[..]];
        let bound = template.bind(2, &arrays).unwrap();
        let outputs: Vec<f64> = column.iter().map(|d| 3.0 * d - total).chain([0.5 * total]).collect();
        assert!(is_near(&bound.outputs(&[3.0, 0.5]), &outputs));
        let slopes = [&column[..], &[0.0], &[-rate; 100], &[total + 0.5 * rate]].concat();
        assert!(is_near(&bound.slopes(&[3.0, 0.5]).unwrap(), &slopes));
    }
}
