//! Gathers a problem's source, settings and tables, and reads them.

use super::problem::{Problem, without_spaces};
use super::{Options, columns, text};
use crate::budget::Budget;
use crate::error::{Error, ErrorKind};
use crate::front::lang::{self, Context};
use crate::front::table::Table;
use crate::front::trace::{self, Trace};
use crate::front::{Parsed, data};
use std::sync::Arc;
use std::time::Instant;

/// A table, and the places that its rows had if a condition chose them.
type ChosenRows = (Table, Option<Vec<usize>>);

/// Gives a problem what is not in its text. [`Problem::builder`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    source: Source,
    bounds: Option<Vec<(f64, f64)>>,
    pub(crate) context: Context,
    table: Option<Table>,
    /// The tables that go under the first.
    stacked: Vec<Table>,
    /// What the rows of the data must meet.
    condition: Option<String>,
}

#[derive(Clone)]
pub(super) enum Source {
    Text(String),
    Model(Arc<Parsed>),
    Trace(Arc<Trace>),
}

impl Builder {
    pub(super) fn of(source: Source) -> Self {
        Self { source, bounds: None, context: Context::default(), table: None, stacked: Vec::new(), condition: None }
    }

    /// Begins the problem of a traced function. The columns of a model to fit become its table.
    #[doc(hidden)]
    pub fn of_trace(trace: Trace) -> Result<Self, Error> {
        let mut table = None;
        if trace.observed.is_some() {
            let mut columns = trace.columns.iter().enumerate();
            table =
                Some(columns.try_fold(Table::new(), |table, (k, cells)| table.column(&trace::column_name(k), cells))?);
        }
        Ok(Self { table, ..Self::of(Source::Trace(trace.into())) })
    }

    /// Gives each variable a lower and an upper bound, in the order of [`Problem::variables`], beside any that it has.
    pub fn bounds(self, bounds: &[(f64, f64)]) -> Self {
        Self { bounds: Some(bounds.into()), ..self }
    }

    /// Overrides a definition, or fixes a variable.
    pub fn set(mut self, name: &str, value: f64) -> Self {
        self.context.set.push((without_spaces(name), value));
        self
    }

    /// Gives the formula a table's columns, which it reads as `t[i]` and `len(t)`; or gives a model its data.
    pub fn data(self, table: Table) -> Self {
        Self { table: Some(table), stacked: Vec::new(), ..self }
    }

    /// Puts another table under the data. Their columns are matched by name, and one more, `file`, counts them from 1.
    pub fn stack(mut self, table: Table) -> Self {
        self.stacked.push(table);
        self
    }

    /// Keeps only the rows of the data that meet a condition on its columns, such as `x > 3 and site == "north"`.
    pub fn rows_where(self, condition: &str) -> Self {
        Self { condition: Some(condition.into()), ..self }
    }

    /// With a table whose rows are chosen already.
    pub(super) fn with_chosen(&self, table: Table) -> Self {
        Self { condition: None, ..self.clone().data(table) }
    }

    /// Picks from each file the table that the text names, stacks those, and keeps the rows that meet the condition.
    pub(super) fn chosen_table(&self) -> Result<Option<ChosenRows>, Error> {
        let text = if let Source::Text(text) = &self.source { &**text } else { "" };
        if self.table.is_none() && self.stacked.is_empty() {
            return self.condition.as_ref().map_or(Ok(None), |_| Err(Error::new("a condition on rows needs a table")));
        }
        let tables = self.table.iter().chain(&self.stacked);
        let Some(condition) = &self.condition else {
            return Ok(Table::for_text(tables, text)?.map(|table| (table, None)));
        };
        let Some(table) = Table::for_text(tables, &format!("{text}\n{condition}"))? else { return Ok(None) };
        columns::rows_where(condition, &table).map(|(table, places)| Some((table, Some(places))))
    }

    /// Gives the formula a table's numbers as one matrix, or as a vector if there is one column of them. A first column
    /// of labels is left out. It overrides a definition of that name.
    pub fn array(mut self, name: &str, table: &Table) -> Result<Self, Error> {
        let matrix = table.matrix().map_err(|why| why.prefixed(&format!("the array `{name}` cannot be read: ")))?;
        self.context.matrices.push((without_spaces(name), matrix));
        Ok(self)
    }

    /// Asks a [`Solution`](crate::Solution) or a [`Fit`](crate::Fit) for this definition's value at the best point.
    pub fn show(mut self, name: &str) -> Self {
        let name = without_spaces(name);
        self.context.show.retain(|other| *other != name);
        self.context.show.push(name);
        self
    }

    /// Reads the text.
    pub fn build(&self) -> Result<Problem, Error> {
        self.problem(false, None)
    }

    /// Like [`Self::build`], but heeds the options' `time` and `on_progress`: see [`Error::is_stopped`].
    pub fn build_within(&self, options: &Options) -> Result<Problem, Error> {
        self.problem(false, Some(&options.budget()?))
    }

    /// Like [`Self::build_within`], only for values at given points. The text may have two readings elsewhere, as
    /// `x^(1/3)` has below zero.
    pub(crate) fn build_for_points(&self, options: &Options) -> Result<Problem, Error> {
        self.unchecked_problem(false, Some(&options.budget()?))
    }

    /// Applies the settings to a model that has no text, which can only have its variables fixed.
    fn settled(&self, mut parsed: Parsed, fit: bool) -> Result<Parsed, Error> {
        let has_data = self.table.is_some() || self.condition.is_some() || !self.context.matrices.is_empty();
        if (fit || has_data) && parsed.regression.columns.is_empty() || !self.context.show.is_empty() {
            return Err(Error::new(
                "this problem is not a formula, so it has no data to read and no definitions to show",
            ));
        }
        if self.context.solve && !parsed.formula.inputs_read().is_empty() {
            return Err(Error::new("`solve` takes only equations, but this problem has an objective"));
        }
        for (name, value) in &self.context.set {
            let variable = parsed.model.variables.iter_mut().find(|variable| without_spaces(&variable.name) == *name);
            let Some(variable) = variable else {
                let error = Error::new(format!("cannot set `{name}`: the problem has no such variable"));
                return Err(error.of_kind(ErrorKind::UnknownSetting(name.clone())));
            };
            variable.narrow_to(*value, *value, false)?;
        }
        Ok(parsed)
    }

    fn read(&self, text: &str, fit: bool, budget: Option<&Budget>) -> Result<Parsed, Error> {
        let context = Context { fit, budget: budget.map(Budget::with_grace), ..self.context.clone() };
        let text = text.trim_start_matches('\u{feff}');
        match self.chosen_table()? {
            Some((table, _)) => data::read(text, Context { table, ..context }),
            None => lang::read(text, &context),
        }
    }

    pub(super) fn problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let problem = self.unchecked_problem(fit, budget)?;
        problem.model.check_odd_roots()?;
        Ok(problem)
    }

    fn unchecked_problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let read = || self.read_problem(fit, budget);
        let Some(budget) = budget else { return read() };
        budget.with_grace().attempt(read).unwrap_or_else(|| Err(Error::stopped_while("read")))
    }

    fn read_problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let started = Instant::now();
        if let Some((name, value)) = self.context.set.iter().find(|(_, value)| !value.is_finite()) {
            return Err(Error::new(format!("`{name}` must be set to a finite number, not {value}")));
        }
        let grace = budget.map(Budget::with_grace);
        let mut parsed = match &self.source {
            Source::Text(text) => self.read(text, fit, budget)?,
            Source::Model(model) => self.settled(Parsed::clone(model), fit)?,
            Source::Trace(trace) => self.settled(trace.read(grace.as_ref().unwrap_or(Budget::endless()))?, fit)?,
        };
        if let Some(bounds) = &self.bounds {
            add_bounds(&mut parsed, bounds)?;
        }
        parsed.model.check_rows()?;
        Ok(Problem::new(parsed.finished(), started))
    }
}

fn add_bounds(parsed: &mut Parsed, bounds: &[(f64, f64)]) -> Result<(), Error> {
    if bounds.len() != parsed.variables.len() {
        let names = text::shortened(parsed.names().into_iter(), 12);
        return Err(Error::new(format!("there are {} pairs of bounds, but the variables are {names}", bounds.len())));
    }
    for (variable, &(lower, upper)) in parsed.model.variables.iter_mut().zip(bounds) {
        variable.narrow_to(lower, upper, false)?;
        if !parsed.reading.is_empty() {
            parsed.reading += &format!("; {} in [{lower:?}, {upper:?}]", variable.name);
        }
    }
    Ok(())
}

impl Problem {
    /// Reads a problem in the formula language.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::builder(text).build()
    }

    /// Begins a problem that needs more than its text.
    pub fn builder(text: &str) -> Builder {
        Builder::of(Source::Text(text.into()))
    }
}
