//! Gives the variables their bounds, their choices and their integrality.

use super::ast::{Bounds, End, Expr, Target};
use super::expand::{Expander, Indexing, Purpose, UNDECIDED_HELP};
use super::variables::{Indices, wrong_rank};
use super::vocabulary::nearest;
use crate::error::{Error, Span};
use crate::ir::Constant;
use crate::model::{Bound, Variable, label};
use crate::phrase::{OptionName, phrase};
use crate::sorting::SortByValue;
use std::sync::Arc;

/// What one statement says of each of its variables. An end has one number for all, or one for each.
struct Limits {
    lower: Vec<Bound>,
    upper: Vec<Bound>,
    choices: Option<Arc<[Constant]>>,
    integer: bool,
}

/// The different values in a list, in ascending order.
fn choices<'a>(expander: &mut Expander<'a>, list: &'a Expr) -> Result<Arc<[Constant]>, Error> {
    let mut choices = expander.constants(list, Purpose::Choice)?;
    if choices.iter().any(|choice| !choice.value.is_finite()) {
        return Err(list.span.error("a choice must be a finite number"));
    }
    choices.sort_ascending(|choice| choice.value);
    let are_confused = |[a, b]: &[Constant; 2]| a.value == b.value && a.compare(b).is_some_and(|order| order.is_ne());
    if choices.array_windows().any(are_confused) {
        let error = list.span.error("two of these choices agree in their first 16 digits");
        return Err(error.with_help("choose among their differences from a common value"));
    }
    choices.dedup_by_key(|choice| choice.value);
    Ok(choices.into())
}

impl Limits {
    fn of<'a>(expander: &mut Expander<'a>, bounds: &'a Bounds) -> Result<Self, Error> {
        let mut end = |end: &'a End| -> Result<Vec<Bound>, Error> {
            let Some((expr, strict)) = end else { return Ok(Vec::new()) };
            Ok(expander.constants(expr, Purpose::Bound)?.into_iter().map(|at| Bound { at, strict: *strict }).collect())
        };
        let lower = end(&bounds.lower)?;
        let upper = end(&bounds.upper)?;
        let choices = bounds.choices.as_ref().map(|list| choices(expander, list)).transpose()?;
        Ok(Self { lower, upper, choices, integer: bounds.integer })
    }

    fn is_empty(&self) -> bool {
        self.lower.is_empty() && self.upper.is_empty() && self.choices.is_none() && !self.integer
    }

    /// For the variable that is `k`th in its target.
    fn apply(&self, variable: &mut Variable, k: usize, span: Span) -> Result<(), Error> {
        let [lower, upper] = [&self.lower, &self.upper].map(|end| end.get(k).or(end.first()).copied());
        if let Some(choices) = &self.choices {
            variable.choose_among(choices);
        }
        narrow(variable, lower, upper, self.integer, span)
    }
}

/// The indices of every variable that a target names, whether the formula uses it or not.
fn members<'a>(expander: &mut Expander<'a>, target: &'a Target) -> Result<Vec<Indices>, Error> {
    let mut all = vec![Indices::new()];
    for (position, (from, to)) in target.indices.iter().enumerate() {
        let indices = match expander.group_indices(&target.name, position, from)? {
            Some(indices) => {
                expander.spend_terms((indices.len() * all.len()) as u64, target.span)?;
                indices
            }
            None => {
                let (from, to) = expander.index_range(from, to.as_ref())?;
                expander.spend_terms(((to - from + 1).max(0) as u64).saturating_mul(all.len() as u64), target.span)?;
                if all.is_empty() { Vec::new() } else { (from..=to).collect() }
            }
        };
        all = all
            .iter()
            .flat_map(|outer| indices.iter().map(move |&index| outer.iter().copied().chain([index]).collect()))
            .collect();
    }
    Ok(all)
}

pub fn apply<'a>(expander: &mut Expander<'a>, bounds: &'a Bounds) -> Result<(), Error> {
    expander.each(&bounds.ranges, &mut |expander| {
        let limits = Limits::of(expander, bounds)?;
        bounds.targets.iter().try_for_each(|target| apply_to(expander, &limits, target))
    })
}

fn apply_to<'a>(expander: &mut Expander<'a>, limits: &Limits, target: &'a Target) -> Result<(), Error> {
    let name = &*target.name;
    let span = target.span;
    let mut named = members(expander, target)?;
    if let Some(end) = [&limits.lower, &limits.upper].into_iter().find(|end| end.len() > 1 && end.len() != named.len())
    {
        let error = span.error(format!("{} bounds are given for {} variable(s)", end.len(), named.len()));
        return Err(error.with_help(format!("name as many, as in `{name}[1..{}]`", end.len())));
    }
    let fixed: Vec<_> =
        expander.context.set.iter().filter(|(given, _)| given.split('[').next() == Some(name)).collect();
    for (given, value) in &fixed {
        let place =
            if target.indices.is_empty() { Some(0) } else { named.iter().position(|i| label(name, i) == *given) };
        let mut allowed = Variable::free(given.clone());
        place.iter().try_for_each(|&k| limits.apply(&mut allowed, k, span))?;
        if !allowed.range().contains(*value)
            || (allowed.integer && value.fract() != 0.0)
            || allowed.place_of(*value).is_none()
        {
            return Err(span.error(format!("`{given}` is set to {value}, which this statement does not allow")));
        }
    }
    let Some(family) = expander.variables.families.get(name) else {
        let is_only_declared = limits.is_empty() && !expander.is_defined(name);
        return if is_only_declared || !fixed.is_empty() { Ok(()) } else { Err(not_a_variable(expander, name, span)) };
    };
    if target.indices.is_empty() {
        named = family.members.keys().cloned().collect();
    } else if family.rank != target.indices.len() {
        return Err(wrong_rank(name, family.rank, target.indices.len(), span));
    }
    let numbers: Vec<(usize, usize)> =
        named.iter().enumerate().filter_map(|(k, indices)| Some((k, *family.members.get(indices)?))).collect();
    let each = limits.choices.as_ref().map_or(usize::from(target.indices.is_empty()), |choices| choices.len());
    expander.spend_terms((numbers.len() * each) as u64, span)?;
    numbers.into_iter().try_for_each(|(k, number)| limits.apply(&mut expander.model.variables[number], k, span))
}

fn settle_choices(variable: &mut Variable) -> Result<(), Error> {
    match variable.settle_choices() {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::new(format!("none of the choices of `{}` is within its bounds", variable.name))),
        Err(_) => {
            let rival = if variable.integer { "a bound or to a whole number" } else { "a bound" };
            let message = format!("a choice of `{}` is too close to {rival} to tell if it is allowed", variable.name);
            Err(Error::new(message).with_help(UNDECIDED_HELP))
        }
    }
}

/// Once every statement is in: keeps the choices within their bounds, and the indices within the tables that are read
/// whichever branches are taken.
pub fn settle(expander: &mut Expander) -> Result<(), Error> {
    expander.model.variables.iter_mut().try_for_each(settle_choices)?;
    if expander.indexings.is_empty() {
        return Ok(());
    }
    let is_always_read = expander.model.graph.always_read(&expander.model.results());
    for Indexing { variable, range, is_within, span } in std::mem::take(&mut expander.indexings) {
        let variable = &mut expander.model.variables[variable];
        if !variable.integer {
            let name = &variable.name;
            let error =
                span.error(format!("an index must be a constant or an integer variable, but `{name}` is neither"));
            return Err(error.with_help(format!("declare `integer {name}`, or give it a value, as in `{name} = 1`")));
        }
        if !is_always_read[is_within.index()] {
            continue;
        }
        let [lower, upper] =
            [range.0, range.1].map(|end| Some(Bound { at: Constant::exact(end as f64), strict: false }));
        narrow(variable, lower, upper, true, span).and_then(|()| settle_choices(variable))?;
    }
    Ok(())
}

fn not_a_variable(expander: &Expander, name: &str, span: Span) -> Error {
    if expander.context.columns.iter().any(|(column, _)| column == name) {
        let error = span.error(format!("`{name}` is a column of the data, so it has no bounds"));
        let rows = OptionName::Where.with(format!("\"{name} > 3\""));
        return error.with_help(phrase!["to use only some rows, choose them as in ", rows]);
    }
    if expander.is_defined(name) {
        return span
            .error(format!("`{name}` is defined, so it is not a variable"))
            .with_help("to limit its value, use `subject to`");
    }
    let error = span.error(format!("the problem never uses `{name}`"));
    match nearest(name, expander.variables.families.keys().map(|name| &**name)) {
        Some(used) => error.with_help(format!("did you mean `{used}`?")),
        None => error.with_help("remove this statement, or check the name's spelling"),
    }
}

fn narrow(
    variable: &mut Variable,
    lower: Option<Bound>,
    upper: Option<Bound>,
    integer: bool,
    span: Span,
) -> Result<(), Error> {
    let Ok(is_impossible) = variable.narrow(lower, upper, integer).and_then(|()| variable.is_impossible()) else {
        let rival = if variable.integer { "a whole number or to another bound" } else { "another" };
        let message = format!("a bound of `{}` is too close to {rival} to tell which is greater", variable.name);
        return Err(span.error(message).with_help(UNDECIDED_HELP));
    };
    if is_impossible {
        let range = variable.range();
        let message =
            format!("no value of `{}` is within its bounds, from {} to {}", variable.name, range.lo, range.hi);
        return Err(span.error(message).with_help("the lower end comes first, and repeated bounds intersect"));
    }
    Ok(())
}
