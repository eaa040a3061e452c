//! Puts together the statements of a model that is to be fitted: its `~`s and its differential equations.

use super::ast::{Expr, Statement};
use super::expand::{Expander, Placeholder, Value, states};
use crate::error::{Error, Span};
use crate::ir::Id;
use crate::limits;
use crate::model::regression::{Column, Equations, Family, Input, Regression, Response};

/// What a node reads beside variables.
fn placeholders(expander: &Expander, id: Id) -> Vec<Placeholder> {
    let read = expander.model.graph.extract(&[id]).inputs_read();
    let met = expander.inputs.met.iter().filter(|(_, number)| read.binary_search(number).is_ok());
    met.map(|(placeholder, _)| placeholder.clone()).collect()
}

fn check_sides(
    expander: &Expander,
    (left, left_span): (Id, Span),
    (right, right_span): (Id, Span),
) -> Result<(), Error> {
    let is_column = |placeholder: &Placeholder| matches!(placeholder, Placeholder::Column(_) | Placeholder::Label(_));
    if !placeholders(expander, left).iter().all(is_column) {
        return Err(left_span.error("the left side of `~` is what was measured, and can read only columns"));
    }
    for placeholder in placeholders(expander, right) {
        let is_known = match placeholder {
            Placeholder::Time => false,
            Placeholder::State(_, time) => {
                let read = placeholders(expander, time);
                read.iter().all(is_column) && read.len() == expander.model.graph.extract(&[time]).inputs_read().len()
            }
            _ => true,
        };
        if !is_known {
            let error = right_span.error("a state needs a time here, which the data must give");
            return Err(error.with_help("name the column of times, as in `cases ~ I(day)`"));
        }
    }
    Ok(())
}

/// The label of each real response that one `~` gives.
fn responses<'a>(expander: &mut Expander<'a>, left: &'a Expr, right: &'a Expr) -> Result<Vec<String>, Error> {
    let values = [expander.measured(left)?, expander.value(right)?];
    let sides = [expander.parts(values[0], left.span)?, expander.parts(values[1], right.span)?];
    let mut parts = vec![(sides[0].0, sides[1].0, left.to_string())];
    if let Value::Complex(..) = values[0] {
        parts = vec![(sides[0].0, sides[1].0, format!("re({left})")), (sides[0].1, sides[1].1, format!("im({left})"))];
    } else if let Value::Complex(..) = values[1] {
        let error = right.span.error("this is complex, but the left side is real");
        return Err(
            error.with_help("take its `abs(...)`, `re(...)` or `im(...)`, or give the left side an imaginary part")
        );
    }
    let add = |(observed, predicted, label)| {
        check_sides(expander, (observed, left.span), (predicted, right.span))?;
        expander.model.regression(observed, predicted);
        Ok(label)
    };
    parts.into_iter().map(add).collect()
}

/// The derivative of the state `k`: the definition of its primed name, or else the next state.
fn rate(expander: &mut Expander, k: usize, name: &str, span: Span) -> Result<Id, Error> {
    let time = expander.time();
    let rate = match expander.defined_rate(name)? {
        Some(rate) => rate,
        None => expander.state(k + 1, None).and_then(|value| expander.real(value, span))?,
    };
    let is_at_another_time = |read: &Placeholder| matches!(read, Placeholder::State(_, at) if *at != time);
    if placeholders(expander, rate).iter().any(is_at_another_time) {
        return Err(span
            .error("the right side of this equation reads a state at another time than `t`")
            .with_help("delays are not supported; for a product, put `*` before the bracket"));
    }
    Ok(rate)
}

fn equations<'a>(expander: &mut Expander<'a>, statements: &'a [Statement]) -> Result<Option<Equations>, Error> {
    let (start, values) = expander.initial_values(statements)?;
    let mut rates = Vec::new();
    let mut initial = Vec::new();
    for (k, ((name, span), value)) in states(statements)?.into_iter().zip(values).enumerate() {
        rates.push(rate(expander, k, name, span)?);
        let first = expander.node(value)?;
        if placeholders(expander, first).iter().any(|read| matches!(read, Placeholder::State(..) | Placeholder::Time)) {
            return Err(value.span.error("an initial value cannot read a state or the time"));
        }
        initial.push(first);
    }
    let Some(start) = start else { return Ok(None) };
    Ok(Some(Equations { start, rates: expander.model.outputs(&rates), initial: expander.model.outputs(&initial) }))
}

/// The regression without its inputs, which [`arrange`] adds.
pub fn assemble<'a>(expander: &mut Expander<'a>, statements: &'a [Statement]) -> Result<Regression, Error> {
    let mut regression = Regression::default();
    for statement in statements {
        match statement {
            Statement::Model { span, .. } if regression.responses.len() >= limits::RESPONSES => {
                return Err(span.error(format!("a model can have at most {} responses", limits::RESPONSES)));
            }
            Statement::Model { left, right, .. } => {
                let statement = regression.statements();
                regression
                    .responses
                    .extend(responses(expander, left, right)?.into_iter().map(|label| Response { label, statement }));
            }
            Statement::Objective { span, .. } if statements.iter().any(|s| matches!(s, Statement::Model { .. })) => {
                let help = "to go on with the formula above, indent this line or end that one with its operator";
                return Err(span.error("this is an objective, beside a model to fit").with_help(help));
            }
            _ => {}
        }
    }
    if regression.responses.is_empty() {
        let example = match states(statements)?.first() {
            Some((state, _)) => format!("the solution at its times: `{state} ~ {state}(t)`"),
            None => "the formula: `y ~ a exp(-b x)`".into(),
        };
        return Err(
            Error::new("there is no model to fit").with_help(format!("write the measured column, `~`, and {example}"))
        );
    }
    regression.equations = equations(expander, statements)?;
    Ok(regression)
}

/// Lists the inputs, and returns the numbers of the variables that stand for them. `order` has those of the others.
pub fn arrange(expander: &mut Expander, regression: &mut Regression, order: &[usize]) -> Vec<usize> {
    let mut met = expander.inputs.met.clone();
    met.sort_by_key(|(placeholder, _)| match placeholder {
        Placeholder::Grouped(..) => 0,
        Placeholder::State(..) => 1,
        Placeholder::Time => 2,
        Placeholder::Column(_) | Placeholder::Label(_) => 3,
    });
    let places: rustc_hash::FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
    let columns = &mut regression.columns;
    let mut column = |k: usize, labels: Option<Vec<String>>| {
        let name = &expander.context.columns[k].0;
        let is_same = |listed: &Column| listed.name == *name && listed.labels.is_some() == labels.is_some();
        if let Some(place) = columns.iter().position(is_same) {
            return place;
        }
        columns.push(Column { name: name.clone(), labels });
        columns.len() - 1
    };
    // The plain columns are listed first, as they were met.
    for (placeholder, _) in &met {
        if let Placeholder::Column(k) = placeholder {
            column(*k, None);
        }
    }
    let input = |(placeholder, _): &(Placeholder, usize)| match placeholder {
        Placeholder::Grouped(family) => Input::Grouped(Family {
            columns: family.columns.iter().map(|k| column(*k, Some(expander.inputs.labels[k].names.clone()))).collect(),
            members: family.members.iter().map(|(labels, number)| (labels.clone(), places[number])).collect(),
        }),
        Placeholder::Label(k) => Input::Column(column(*k, Some(expander.inputs.labels[k].names.clone()))),
        Placeholder::State(state, time) => Input::State { state: *state, time: expander.model.outputs(&[*time]).start },
        Placeholder::Time => Input::Time,
        Placeholder::Column(k) => Input::Column(column(*k, None)),
    };
    regression.inputs = met.iter().map(input).collect();
    met.into_iter().map(|(_, number)| number).collect()
}
