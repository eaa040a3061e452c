//! Puts the statements together into a model.

use super::ast::{Bounds, Comparison, Comparisons, Definition, End, Range, Statement, Target};
use super::context::Context;
use super::expand::{Expander, UNDECIDED_HELP};
use super::variables::{Indices, natural_key, wrong_rank};
use super::vocabulary::nearest;
use crate::error::{Error, Span};
use crate::front::Parsed;

use crate::interval::{Decoration, Interval};
use crate::ir::Id;
use crate::model::{Bound, Variable, label};

/// Past this many, unused definitions are not worth naming one by one.
const MOST_WARNINGS: usize = 10;

pub fn assemble(statements: &[Statement], context: &Context, text: &str) -> Result<Parsed, Error> {
    let definitions: Vec<&Definition> =
        statements.iter().filter_map(|s| if let Statement::Definition(d) = s { Some(d) } else { None }).collect();
    let all_bounds: Vec<&Bounds> =
        statements.iter().filter_map(|s| if let Statement::Bounds(b) = s { Some(b) } else { None }).collect();
    let mut expander = Expander::new(&definitions, context)?;
    expander.declared.extend(all_bounds.iter().flat_map(|bounds| &bounds.targets).map(|target| &*target.name));

    objective(&mut expander, statements, &definitions)?;
    for statement in statements {
        if let Statement::Constraints(chains, ranges) = statement {
            constraints(&mut expander, chains, ranges)?;
        }
    }
    let count = expander.model.variables.len();
    expander.in_bound = true;
    all_bounds.into_iter().try_for_each(|bounds| apply_bounds(&mut expander, bounds))?;
    let shown = context.show.iter().map(|name| {
        let definition =
            definitions.iter().find(|definition| *definition.name == **name && definition.parameters.is_none());
        expander
            .whole_definition(definition.ok_or_else(|| Error::new(format!("there is no definition `{name}` to show")))?)
    });
    let shown = shown.collect::<Result<Vec<Id>, _>>()?;
    if let Some(stray) = expander.model.variables.get(count) {
        return Err(Error::new(format!("`{}` is neither defined nor a variable of the objective", stray.name)));
    }
    check_defined(&mut expander)?;
    let mut warnings = unused_definitions(&expander, statements, text)?;
    warnings.append(&mut expander.warnings);
    check_set_names(&expander, &definitions)?;
    check_case(&expander)?;

    // Variables go in natural order, and the columns of a fit after them.
    let mut builder = expander.model;
    let columns: Vec<usize> = expander.columns_read.iter().map(|&(_, number)| number).collect();
    let column_names = columns.iter().map(|&number| builder.variables[number].name.clone()).collect();
    let mut order: Vec<usize> = (0..count).filter(|number| !columns.contains(number)).collect();
    order.sort_by_cached_key(|&number| natural_key(&builder.variables[number].name));
    builder.arrange(order, columns);
    let shown_values = builder.tape(&shown);
    Ok(Parsed {
        model: builder.finish(),
        warnings,
        columns: column_names,
        columns_indexed: expander.columns_indexed.into_iter().collect(),
        shown: context.show.clone(),
        shown_values,
        ..Parsed::default()
    })
}

fn objective<'a>(
    expander: &mut Expander<'a>,
    statements: &'a [Statement],
    definitions: &[&'a Definition],
) -> Result<(), Error> {
    let mut candidates =
        statements.iter().filter(|s| matches!(s, Statement::Objective { .. } | Statement::Model { .. }));
    let (first, fit) = (candidates.next(), expander.context.fit);
    if let Some(Statement::Objective { span, .. } | Statement::Model { span, .. }) = candidates.next() {
        let help = "to go on with the formula above, indent this line or end that one with its operator";
        return Err(span.error("this is a second objective").with_help(help));
    }
    match (first, definitions.last()) {
        (Some(Statement::Model { left, right, .. }), _) if fit => {
            let (left, right) = (expander.node(left)?, expander.node(right)?);
            warn_of_both_sides(expander, left, right);
            expander.model.regression(left, right);
            Ok(())
        }
        (Some(Statement::Model { span, .. }), _) => {
            Err(span.error("this is a model to fit, not an objective").with_help("run `sa-jit fit MODEL FILE`"))
        }
        _ if fit => Err(Error::new("there is no model to fit")
            .with_help("write the measured column, `~`, and the formula: `y ~ a exp(-b x)`")),
        (Some(Statement::Objective { maximize, formula, .. }), _) => {
            expander.forecast(&[], Some(formula))?;
            let formula = expander.node(formula)?;
            expander.model.objective(formula, *maximize);
            Ok(())
        }
        (_, Some(last)) => {
            let formula = expander.whole_definition(last)?;
            expander.model.objective(formula, false);
            Ok(())
        }
        _ => Err(Error::new("there is no formula to minimise").with_help("try `sa-jit \"x^4 - 3x^2 + 0.5x\"`")),
    }
}

/// `fmax` and `fmin` are `max` and `min` only where their arguments have values.
fn check_defined(expander: &mut Expander) -> Result<(), Error> {
    if expander.must_be_defined.is_empty() {
        return Ok(());
    }
    let (parts, spans): (Vec<Id>, Vec<Span>) = expander.must_be_defined.iter().copied().unzip();
    let mut bounds: Vec<Interval> = expander.model.variables.iter().map(|variable| variable.range()).collect();
    for &(column, variable) in &expander.columns_read {
        let cells = expander.context.columns[column].1.iter();
        bounds[variable] = cells.map(|&cell| Interval::point(cell)).reduce(Interval::hull).unwrap_or(bounds[variable]);
    }
    let enclosures = expander.model.graph.extract(&parts).values(&bounds);
    let Some(at) = enclosures.iter().position(|enclosure| enclosure.decoration < Decoration::Defined) else {
        return Ok(());
    };
    let error = spans[at].error("this may be undefined within the bounds, which `fmax` and `fmin` would pass over");
    Err(error.with_help("write `max` or `min` to leave such points out, or choose with `if`"))
}

/// A model that can copy the measured column, the first on its left, fits perfectly and says nothing.
fn warn_of_both_sides(expander: &mut Expander, left: Id, right: Id) {
    let [on_left, on_right] = [left, right].map(|side| expander.model.graph.extract(&[side]).inputs_read());
    if let Some(measured) = on_left.iter().min().filter(|measured| on_right.contains(measured)) {
        let name = &expander.model.variables[*measured].name;
        expander.warnings.push(format!(
            "`{name}` is on both sides of the model, so the fit may only be copying it; solve the model for `{name}`"
        ));
    }
}

fn constraints<'a>(expander: &mut Expander<'a>, chains: &'a [Comparisons], ranges: &'a [Range]) -> Result<(), Error> {
    for chain in chains {
        let lefts = std::iter::once(&chain.first).chain(chain.rest.iter().map(|(_, side)| side));
        let texts: Vec<String> = lefts
            .zip(&chain.rest)
            .map(|(left, (comparison, right))| {
                let text = format!("{left} {comparison} {right}");
                if text.len() > 200 { format!("{}...", &text[..text.floor_char_boundary(200)]) } else { text }
            })
            .collect();
        expander.each(ranges, &mut |expander| {
            for ((left, comparison, right), text) in expander.pairs(chain)?.into_iter().zip(&texts) {
                let value = match comparison {
                    Comparison::LessEqual | Comparison::Equal => expander.model.graph.sub(left, right),
                    Comparison::GreaterEqual => expander.model.graph.sub(right, left),
                    _ => {
                        let error = chain.first.span.error(format!(
                            "a constraint cannot use `{comparison}`, since its edge could not be reached"
                        ));
                        return Err(error.with_help("use `<=`, `>=` or `==`"));
                    }
                };
                let label = [vec![text.clone()], expander.indices_now()].concat().join(", ");
                let lower = if comparison == Comparison::Equal { 0.0 } else { f64::NEG_INFINITY };
                expander.model.row(label, value, Interval::new(lower, 0.0));
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The indices of every variable that a target names, whether the formula uses it or not.
fn members<'a>(expander: &mut Expander<'a>, target: &'a Target) -> Result<Vec<Indices>, Error> {
    let mut all = vec![Indices::new()];
    for (from, to) in &target.indices {
        let from = expander.whole(from, "an index")?;
        let to = to.as_ref().map_or(Ok(from), |to| expander.whole(to, "an index"))?;
        expander.spend_terms(((to - from + 1).max(0) as u64).saturating_mul(all.len() as u64), target.span)?;
        all = all
            .iter()
            .flat_map(|outer| (from..=to).map(move |index| outer.iter().copied().chain([index]).collect()))
            .collect();
    }
    Ok(all)
}

fn apply_bounds<'a>(expander: &mut Expander<'a>, bounds: &'a Bounds) -> Result<(), Error> {
    expander.each(&bounds.ranges, &mut |expander| {
        let mut end = |end: &'a End| match end {
            Some((expr, strict)) => match expander.constant(expr, "a bound") {
                Ok(at) => Ok(Some(Bound { at, strict: *strict })),
                Err(error) if error.help().is_some() && error.message().starts_with("a bound") => {
                    Err(error.with_help("to compare variables, start the statement with `subject to`"))
                }
                Err(error) => Err(error),
            },
            None => Ok(None),
        };
        let (lower, upper) = (end(&bounds.lower)?, end(&bounds.upper)?);
        for target in &bounds.targets {
            let (name, span) = (&*target.name, target.span);
            let mut named = members(expander, target)?;
            let fixed: Vec<_> =
                expander.context.set.iter().filter(|(given, _)| given.split('[').next() == Some(name)).collect();
            for (given, value) in fixed
                .iter()
                .filter(|(given, _)| target.indices.is_empty() || named.iter().any(|i| label(name, i) == *given))
            {
                let mut allowed = Variable::free(given.clone());
                narrow(&mut allowed, lower, upper, bounds.integer, span)?;
                if !allowed.range().contains(*value) || (bounds.integer && value.fract() != 0.0) {
                    return Err(span.error(format!("`{given}` is set to {value}, which this statement does not allow")));
                }
            }
            let Some(family) = expander.variables.families.get(name) else {
                let only_declared = lower.is_none() && upper.is_none() && !bounds.integer && !expander.is_defined(name);
                if only_declared || !fixed.is_empty() {
                    continue;
                }
                return Err(not_a_variable(expander, name, span));
            };
            if target.indices.is_empty() {
                named = family.members.keys().cloned().collect();
            } else if family.rank != target.indices.len() {
                return Err(wrong_rank(name, family.rank, target.indices.len(), span));
            }
            let numbers: Vec<usize> = named.iter().filter_map(|indices| family.members.get(indices).copied()).collect();
            expander.spend_terms(if target.indices.is_empty() { numbers.len() as u64 } else { 0 }, span)?;
            numbers.into_iter().try_for_each(|number| {
                narrow(&mut expander.model.variables[number], lower, upper, bounds.integer, span)
            })?;
        }
        Ok(())
    })
}

fn not_a_variable(expander: &Expander, name: &str, span: Span) -> Error {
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

fn unused_definitions(expander: &Expander, statements: &[Statement], text: &str) -> Result<Vec<String>, Error> {
    let mut warnings = Vec::new();
    // With no objective the last definition is one, unless it stands among constraints and leaves an earlier one unused.
    let is_chosen = |s: &Statement| matches!(s, Statement::Objective { .. } | Statement::Model { .. });
    let constraints_at = statements.iter().position(|s| matches!(s, Statement::Constraints(..)));
    let equation = constraints_at.filter(|_| !statements.iter().any(is_chosen)).and_then(|at| {
        statements[at..]
            .iter()
            .rev()
            .find_map(|s| if let Statement::Definition(d) = s { Some((at, d.span)) } else { None })
    });
    let instead = match statements.iter().rfind(|s| matches!(s, Statement::Definition(_))) {
        Some(Statement::Definition(last)) if !statements.iter().any(is_chosen) => {
            format!("; the last definition, `{}`, is minimised, unless a line starts with `minimize`", last.name)
        }
        _ => String::new(),
    };
    for (at, statement) in statements.iter().enumerate() {
        let Statement::Definition(Definition { name, span: own, .. }) = statement else { continue };
        if !expander.is_unused(name) {
            continue;
        }
        if let Some(Statement::Objective { span, .. }) = statements.get(at + 1)
            && text.get(span.start..).is_some_and(|rest| rest.starts_with(['+', '-', '−', '–']))
            && text.get(own.end..span.start).is_some_and(|between| between.contains('\n'))
        {
            let help =
                format!("if it goes on with `{name}`, indent it; if it is the objective, start it with `minimize`");
            return Err(span
                .error("this line could be the objective or the rest of the definition above")
                .with_help(help));
        }
        if let Some((constraints_at, last)) = equation
            && at < constraints_at
        {
            let help =
                format!("for a constraint, write `==`; and put `minimize` before the objective, which may be `{name}`");
            return Err(last.error("this could be the objective or a constraint").with_help(help));
        }
        warnings
            .extend((warnings.len() < MOST_WARNINGS).then(|| format!("`{name}` is defined but never used{instead}")));
    }
    Ok(warnings)
}

fn check_set_names(expander: &Expander, definitions: &[&Definition]) -> Result<(), Error> {
    let is_scalar =
        |name: &str| definitions.iter().any(|d| *d.name == *name && d.parameters.is_none() && expander.is_unused(name));
    let Some((name, _)) =
        expander.context.set.iter().find(|(name, _)| !expander.set_used.contains(&**name) && !is_scalar(name))
    else {
        return Ok(());
    };
    let known = definitions
        .iter()
        .map(|definition| &*definition.name)
        .chain(expander.model.variables.iter().map(|variable| &*variable.name));
    let known: Vec<&str> = known.collect();
    let help = match nearest(name, known.iter().copied()).filter(|near| near != name) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has {}", known[..known.len().min(12)].join(", ")),
    };
    Err(Error::new(format!("cannot set `{name}`: the problem has no such number or variable"))
        .with_help(help)
        .for_setting(name))
}

/// A name that differs from a column's only in case was probably meant as that column.
fn check_case(expander: &Expander) -> Result<(), Error> {
    let columns: rustc_hash::FxHashMap<String, &String> =
        expander.context.columns.iter().map(|(name, _)| (name.to_lowercase(), name)).collect();
    let names = expander
        .variables
        .families
        .keys()
        .filter(|name| !expander.declared.contains(&***name) && !expander.is_defined(name));
    let Some((name, column)) = names.filter_map(|name| Some((name, columns.get(&name.to_lowercase())?))).min() else {
        return Ok(());
    };
    let error = Error::new(format!("`{name}` differs from the column `{column}` only in case"));
    Err(error.with_help(format!("write `{column}` for the column, or declare `var {name}` if it is a parameter")))
}
