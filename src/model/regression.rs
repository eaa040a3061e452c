//! What a model that is to be fitted has beside its parameters.

use std::collections::BTreeMap;
use std::ops::Range;

/// The model's formula has this many outputs for each response: its residual, its left side and its right side.
pub const SIDES: usize = 3;

/// A column of the data. One that indexes parameters or is compared with text stands for the number of its cell's label.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub labels: Option<Vec<String>>,
}

/// A parameter that has a value for each group of rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    /// The columns whose labels make the groups.
    pub columns: Vec<usize>,
    /// The variable for each combination of labels that occurs.
    pub members: BTreeMap<Vec<u32>, usize>,
}

impl Family {
    /// The member in a row, given the number of each column's label there, or NaN.
    pub fn member(&self, label: impl Fn(usize) -> f64) -> Option<usize> {
        let number = |&column: &usize| Some(label(column)).filter(|label| !label.is_nan()).map(|label| label as u32);
        let labels: smallvec::SmallVec<[u32; 4]> = self.columns.iter().map(number).collect::<Option<_>>()?;
        self.members.get(&labels[..]).copied()
    }
}

/// An input of the formula, after the variables.
#[derive(Clone, Debug)]
pub enum Input {
    /// In each row, the variable that belongs to the row's labels.
    Grouped(Family),
    /// A state of the differential equations, at the time that an output of the formula gives.
    State {
        state: usize,
        time: usize,
    },
    /// `t`, unless that is a column.
    Time,
    Column(usize),
}

/// One real measured quantity.
#[derive(Clone, Debug)]
pub struct Response {
    pub label: String,
    /// Which `~` it comes from. A complex one gives its real part and then its imaginary part.
    pub statement: usize,
}

/// First-order differential equations.
#[derive(Clone, Debug)]
pub struct Equations {
    /// When the initial values hold.
    pub start: f64,
    /// The formula's outputs that are the states' derivatives, and their initial values.
    pub rates: Range<usize>,
    pub initial: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Regression {
    pub columns: Vec<Column>,
    /// In the order of their kinds.
    pub inputs: Vec<Input>,
    pub responses: Vec<Response>,
    pub equations: Option<Equations>,
}

impl Regression {
    /// One response, of plain columns.
    pub fn plain(names: &[String]) -> Self {
        Self {
            columns: names.iter().map(|name| Column { name: name.clone(), labels: None }).collect(),
            inputs: (0..names.len()).map(Input::Column).collect(),
            responses: vec![Response { label: "y".into(), statement: 0 }],
            equations: None,
        }
    }

    pub fn statements(&self) -> usize {
        self.responses.last().map_or(0, |last| last.statement + 1)
    }
}
