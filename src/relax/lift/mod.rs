//! From a model to its lifted forms: `reader` expands the formulas into polynomials, and `columns` names their terms.

mod columns;
mod polynomial;
mod products;
mod reader;

use super::form::{LinearRow, Side};
use super::lifted::{Definition, Lifted};
use crate::interval::Interval;
use crate::model::Model;
use columns::{Columns, Style};

/// A lifted form takes some hundreds of bytes for each node, so a larger model has none.
const MOST_NODES: usize = 6_000_000;

/// The lifted form in one style, and whether the logarithmic style is worth a try. `None` if a number in it is not
/// finite.
fn lift(model: &Model, sides: &[Interval], style: Style) -> Option<(Lifted, bool)> {
    let mut columns = Columns::new(&model.variables, sides, style);
    let mut outputs = reader::read(&model.joined(), &mut columns)?.into_iter();
    let objective = columns.form(outputs.next()?, &[Side::Below]);
    let objective = columns.push(Definition::Sum(objective), None);
    let given: Vec<_> = outputs.zip(model.rows.iter().map(|row| row.allowed)).collect();
    let mut rows: Vec<LinearRow> = Vec::new();
    for (polynomial, allowed) in &given {
        let needs: Vec<Side> = Side::needed_for(*allowed).collect();
        rows.push(columns.form(polynomial.clone(), &needs).within(*allowed));
    }
    let has_positive_products = columns.has_positive_products;
    rows.extend(products::products_of_rows(&given, &mut columns));
    rows.append(&mut columns.redundant);
    let lifted = Lifted::new(columns.list, objective, rows, given.len());
    let is_finite = |row: &LinearRow| !row.allowed.is_empty() && row.entries.iter().all(|entry| entry.1.is_bounded());
    lifted.rows.iter().all(is_finite).then_some((lifted, has_positive_products))
}

/// The plain form of a model that minimises, and the logarithmic one if that differs. `sides` holds its feasible points.
pub fn liftings(model: &Model, sides: &[Interval]) -> Vec<Lifted> {
    if model.formula.nodes.len() + model.row_values.nodes.len() > MOST_NODES {
        return Vec::new();
    }
    let Some((plain, has_positive_products)) = lift(model, sides, Style::Plain) else { return Vec::new() };
    let mut forms = vec![plain];
    if has_positive_products && let Some((logarithmic, _)) = lift(model, sides, Style::Logarithmic) {
        forms.push(logarithmic);
    }
    forms
}
