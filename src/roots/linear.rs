//! The solution of linear equations, by one factorisation.

use crate::ir::Node;
use crate::ir::structure::{WeightedSum, degree};
use crate::linalg::elimination::{Echelon, SparseRow};
use crate::linalg::{Matrix, Vector};
use crate::nlp::Nlp;

/// A square matrix is dense if it has more than one entry in so many.
const DENSE_SHARE: usize = 10;
/// The operations that a sparse elimination may take.
const MOST_WORK: u64 = 2_000_000_000;

/// `None` unless the equations are linear in real variables, and fix them all. It need not be within the bounds.
pub fn solution(nlp: &Nlp) -> Option<Vec<f64>> {
    let n = nlp.len();
    let mut rows: Vec<SparseRow<f64>> = Vec::new();
    let mut right = Vec::new();
    for row in nlp.constraints.rows.iter().filter(|row| row.is_equality()) {
        (degree(&row.tape) <= 1).then_some(())?;
        let WeightedSum { offset, terms } = WeightedSum::of(&row.tape, row.tape.outputs[0], |_, _| false);
        let entry = |&(weight, term): &(crate::ir::Constant, _)| match row.tape[term] {
            Node::Input(k) => Some((row.variables[k as usize], weight.value)),
            _ => None,
        };
        let mut entries: SparseRow<f64> = terms.iter().map(entry).collect::<Option<_>>()?;
        entries.sort_unstable_by_key(|entry| entry.0);
        rows.push(entries);
        right.push(row.allowed.lo - offset.value);
    }
    for (i, variable) in nlp.variables.iter().enumerate() {
        if variable.range().is_point() {
            rows.push(vec![(i, 1.0)]);
            right.push(variable.range().lo);
        } else if variable.integer {
            return None;
        }
    }
    let x = if rows.len() == n && DENSE_SHARE * nlp.constraints.non_zeros() > n * n {
        let mut matrix = Matrix::zeros(n, n);
        for (j, row) in rows.iter().enumerate() {
            row.iter().for_each(|&(i, entry)| matrix[(j, i)] = entry);
        }
        matrix.lu().solve(&Vector::from(right))?.data.into()
    } else {
        let echelon = Echelon::of(rows, |_| Some(0), &vec![1.0; n], MOST_WORK)?;
        (echelon.pivots.len() == n).then(|| echelon.solve(right, n))?
    };
    Some(x).filter(|x: &Vec<f64>| x.iter().all(|x| x.is_finite()))
}
