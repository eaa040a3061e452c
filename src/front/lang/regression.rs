//! Puts together the statements of a model that is to be fitted: its `~`s and its differential equations.

use super::ast::{Definition, Expr, Statement};
use super::expand::{Expander, Placeholder, Value};
use crate::error::{Error, Span};
use crate::ir::Id;
use crate::limits;
use crate::model::regression::{Column, Equations, Input, Regression, Response};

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
    let is_column = |placeholder: &Placeholder| matches!(placeholder, Placeholder::Column(_));
    if !placeholders(expander, left).iter().all(is_column) {
        return Err(left_span.error("the left side of `~` is what was measured, and can read only columns"));
    }
    for placeholder in placeholders(expander, right) {
        let is_known = match placeholder {
            Placeholder::Time => false,
            Placeholder::State(_, time) => {
                let own = placeholders(expander, time);
                own.iter().all(is_column) && own.len() == expander.model.graph.extract(&[time]).inputs_read().len()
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
    let values = [expander.value(left)?, expander.value(right)?];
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

fn equations<'a>(expander: &mut Expander<'a>, statements: &'a [Statement]) -> Result<Option<Equations>, Error> {
    let states: Vec<_> = statements
        .iter()
        .filter_map(|s| if let Statement::State(name, span) = s { Some((name, *span)) } else { None })
        .collect();
    if states.len() > limits::STATES {
        return Err(Error::new(format!("the differential equations have more than {} states", limits::STATES)));
    }
    let mut rates = Vec::new();
    let mut initial = Vec::new();
    let mut start = None;
    for (k, &(name, span)) in states.iter().enumerate() {
        let next = format!("{name}'");
        let time = expander.time();
        let definition = statements.iter().find_map(|s| match s {
            Statement::Definition(own @ Definition { name, .. }) if **name == *next => Some(own),
            _ => None,
        });
        let rate = match definition {
            Some(definition) => expander.whole_definition(definition)?,
            None => expander.state(k + 1, None).and_then(|value| expander.real(value, span))?,
        };
        if placeholders(expander, rate)
            .iter()
            .any(|placeholder| matches!(placeholder, Placeholder::State(_, at) if *at != time))
        {
            return Err(span.error("the right side of this equation reads a state at another time than `t`"));
        }
        let mut given = statements.iter().filter_map(|s| match s {
            Statement::Initial { state, time, value } if state == name => Some((time, value)),
            _ => None,
        });
        let (Some((at, value)), None) = (given.next(), given.next()) else {
            let error = span.error(format!("`{name}` needs one initial value"));
            return Err(
                error.with_help(format!("write `{name}(0) = 1`, or a parameter in place of the 1 if it is unknown"))
            );
        };
        let when = expander.constant(at, "the time of an initial value")?.value;
        if *start.get_or_insert(when) != when {
            return Err(at.span.error("the initial values must all be given at one time"));
        }
        let first = expander.node(value)?;
        if placeholders(expander, first)
            .iter()
            .any(|placeholder| matches!(placeholder, Placeholder::State(..) | Placeholder::Time))
        {
            return Err(value.span.error("an initial value cannot read a state or the time"));
        }
        rates.push(rate);
        initial.push(first);
    }
    Ok(start.map(|start| Equations {
        start,
        rates: expander.model.outputs(&rates),
        initial: expander.model.outputs(&initial),
    }))
}

/// All but its inputs, which [`arrange`] adds.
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
        return Err(Error::new("there is no model to fit")
            .with_help("write the measured column, `~`, and the formula: `y ~ a exp(-b x)`"));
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
        Placeholder::Column(_) => 3,
    });
    let places: rustc_hash::FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
    let columns = &mut regression.columns;
    let mut column = |k: usize, labels: Option<Vec<String>>| {
        let name = &expander.context.columns[k].0;
        columns.iter().position(|own| own.name == *name && own.labels.is_some() == labels.is_some()).unwrap_or_else(
            || {
                columns.push(Column { name: name.clone(), labels });
                columns.len() - 1
            },
        )
    };
    // The plain columns are listed first, as they were met.
    met.iter().for_each(|(placeholder, _)| {
        if let Placeholder::Column(k) = placeholder {
            column(*k, None);
        }
    });
    let input = |(placeholder, _): &(Placeholder, usize)| match placeholder {
        Placeholder::Grouped(k, members) => Input::Grouped {
            column: column(*k, Some(expander.inputs.labels[k].to_vec())),
            members: members.iter().map(|number| places[number]).collect(),
        },
        Placeholder::State(state, time) => Input::State { state: *state, time: expander.model.outputs(&[*time]).start },
        Placeholder::Time => Input::Time,
        Placeholder::Column(k) => Input::Column(column(*k, None)),
    };
    regression.inputs = met.iter().map(input).collect();
    met.into_iter().map(|(_, number)| number).collect()
}
