//! A lifted form, with all that the programs on its boxes share.

use super::form::{Cut, Side};
use super::lifted::{Definition, Lifted, Needs, Purpose};
use super::probing::Implications;
use crate::interval::Interval;
use std::sync::Arc;

#[derive(Clone)]
pub struct Relaxation {
    pub lifted: Lifted,
    /// The best point known, or some point of the first box.
    pub centre: Vec<f64>,
    /// The variables that the model declares whole.
    pub integers: Vec<usize>,
    /// The nonlinear columns, with the sides from which the problem's own rows need them bounded.
    pub terms: Vec<(usize, Side)>,
    pub implications: Implications,
    /// The columns that have planes, each with the sides on which they can help.
    pub(super) supported: Vec<(usize, Needs)>,
    /// Rows that go into a program only where they are broken.
    pub(super) lazy: Vec<Arc<Cut>>,
}

impl Relaxation {
    pub fn new(mut lifted: Lifted, x: Option<&[f64]>) -> Self {
        let columns = 0..lifted.columns.len();
        let is_nonlinear = |&j: &usize| !lifted.columns[j].definition.is_linear();
        let for_cuts = lifted.needs(Purpose::Cuts);
        let supported = columns.clone().filter(|j| is_nonlinear(j) || lifted.columns[*j].shape.is_some());
        let for_feasibility = lifted.needs(Purpose::Feasibility);
        let terms = columns.filter(is_nonlinear).flat_map(|j| for_feasibility[j].sides().map(move |side| (j, side)));
        let terms = terms.collect();
        let supported = supported.map(|j| (j, for_cuts[j])).collect();
        let lazy = lifted.take_lazy_rows().into_iter().map(|row| Arc::new(Cut { row, column: None })).collect();
        let zeros = vec![0.0; lifted.variables];
        Self {
            centre: lifted.point(x.unwrap_or(&zeros), &lifted.ranges()),
            integers: (0..lifted.variables).filter(|&j| lifted.columns[j].is_whole).collect(),
            terms,
            implications: Implications::default(),
            supported,
            lazy,
            lifted,
        }
    }

    pub fn is_linear(&self) -> bool {
        self.supported.is_empty()
    }

    /// Whether a term's planes are exact wherever the integers are whole: it has tangents, or a binary factor.
    pub fn is_exact(&self, (column, side): (usize, Side), sides: &[Interval]) -> bool {
        let has_binary_factor = matches!(self.lifted.columns[column].definition, Definition::Product(a, b)
            if [a, b].into_iter().any(|factor| self.lifted.is_binary(factor, sides)) && sides[column].is_bounded());
        has_binary_factor || self.lifted.has_tangents(column, side, sides)
    }
}
