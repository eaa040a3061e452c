//! Puts the statements together into a model.

use super::ast::{Comparison, Constraints, Definition, Requirement, Statement};
use super::context::Context;
use super::expand::{Expander, Placeholder};
use super::print::is_claim;
use super::rows::{self, Pending};
use super::token::Name;
use super::variables::natural_key;
use super::vocabulary::nearest;
use super::{bounds, regression};
use crate::error::{Error, ErrorKind, Span};
use crate::front::{Inequality, OddRoots, Parsed};

use crate::interval::{Decoration, Interval};
use crate::ir::Id;
use crate::ir::func::MIN;
use crate::model::regression::Regression;

/// Past this many, unused definitions are not worth naming one by one.
const MOST_WARNINGS: usize = 10;

/// `implied` is the definition to minimise if no objective is stated.
pub fn assemble(
    statements: &[Statement],
    implied: Option<&Name>,
    context: &Context,
    text: &str,
) -> Result<Parsed, Error> {
    let definitions: Vec<&Definition> =
        statements.iter().filter_map(|s| if let Statement::Definition(d) = s { Some(d) } else { None }).collect();
    let implied = definitions.iter().copied().find(|definition| Some(&definition.name) == implied);
    let (mut expander, (mut regression, pending)) =
        Expander::rehearsed(statements, context, |expander| formulas(expander, statements, implied))?;
    let count = expander.model.variables.len();
    expander.in_bound = true;
    for statement in statements {
        if let Statement::Bounds(limits) = statement {
            bounds::apply(&mut expander, limits)?;
        }
    }
    bounds::settle(&mut expander)?;
    let strict_rows = pending.settle(&mut expander)?;
    let mut shown = Vec::new();
    for name in &context.show {
        let definition =
            definitions.iter().find(|definition| *definition.name == **name && definition.parameters.is_none());
        let definition = definition.ok_or_else(|| Error::new(format!("there is no definition `{name}` to show")))?;
        shown.push(expander.whole_definition(definition)?);
    }
    if let Some(stray) = expander.model.variables.get(count) {
        return Err(Error::new(format!("`{}` is neither defined nor a variable of the objective", stray.name)));
    }
    check_defined(&mut expander)?;
    let warnings = unused_definitions(&expander, statements, text)?;
    check_set_names(&expander, &definitions)?;
    if let Some((name, _)) = context.matrices.iter().find(|(name, _)| expander.is_unused(name)) {
        return Err(Error::new(format!("the array `{name}` is given, but the problem never reads it")));
    }

    // Variables go in natural order, and the columns of a fit after them.
    let placeholders: rustc_hash::FxHashSet<usize> = expander.inputs.met.iter().map(|(_, number)| *number).collect();
    let mut order: Vec<usize> = (0..count).filter(|number| !placeholders.contains(number)).collect();
    order.sort_by_cached_key(|&number| natural_key(&expander.model.variables[number].name));
    let inputs = regression::arrange(&mut expander, &mut regression, &order);
    let cells = expander.cells_of(&inputs, order.len());
    let (bases, refusals): (Vec<Id>, _) =
        expander.odd_roots(&[expander.model.results(), shown.clone()].concat()).into_iter().unzip();
    let mut builder = expander.model;
    builder.arrange(order, inputs);
    let odd_roots = (!bases.is_empty()).then(|| OddRoots { bases: builder.tape(&bases), refusals, text: text.into() });
    let shown_values = builder.tape(&shown);
    let mut model = builder.finish();
    if expander.recurrences.is_long() && !context.fit {
        let sides = model.ranges();
        for tape in [&mut model.formula, &mut model.row_values] {
            *tape = expander.calculus.with_iterations(tape, &sides)?.map_or_else(|| tape.clone(), Into::into);
        }
    }
    Ok(Parsed {
        model,
        warnings,
        regression,
        columns_indexed: expander.columns_indexed.into_iter().collect(),
        shown: context.show.clone(),
        shown_values,
        strict_rows,
        cells,
        odd_roots,
        notes: expander.calculus.notes,
        inequality: claim(statements, implied, context)
            .map(|claim| Inequality { is_strict: strictness(claim).all(|is_strict| is_strict) }),
        ..Parsed::default()
    })
}

/// Writes out the objective, the equations or the model, and the constraints.
fn formulas<'a>(
    expander: &mut Expander<'a>,
    statements: &'a [Statement],
    implied: Option<&'a Definition>,
) -> Result<(Regression, Pending), Error> {
    let mut pending = Pending::default();
    for statement in statements {
        if let Statement::Bounds(bounds) = statement
            && bounds.is_permutation
        {
            bounds.targets.iter().try_for_each(|target| pending.permutation(expander, target))?;
        }
    }
    expander.list_recurrences(statements)?;
    if !expander.context.fit {
        expander.solve_equations(statements)?;
    }
    expander.expand_recurrences()?;
    let claim = claim(statements, implied, expander.context);
    let mut regression = Regression::default();
    if let Some(claim) = claim {
        margin(expander, claim)?;
    } else if expander.context.solve {
        equations(expander, statements)?;
    } else if expander.context.fit {
        regression = regression::assemble(expander, statements)?;
    } else {
        objective(expander, statements, implied)?;
    }
    for statement in statements {
        if let Statement::Constraints(constraints) = statement
            && !claim.is_some_and(|claim| std::ptr::eq(claim, constraints))
        {
            pending.constraints(expander, constraints)?;
        }
    }
    Ok((regression, pending))
}

/// The inequality that a problem with no objective is, if just one comparison stands before any `subject to`.
fn claim<'a>(statements: &'a [Statement], implied: Option<&Definition>, context: &Context) -> Option<&'a Constraints> {
    let has_objective = implied.is_some()
        || statements.iter().any(|s| matches!(s, Statement::Objective { .. } | Statement::Model { .. }));
    let mut bare = statements
        .iter()
        .filter_map(|s| if let Statement::Constraints(all) = s { all.is_bare.then_some(all) } else { None });
    bare.next()
        .filter(|only| !has_objective && !context.fit && !context.solve && bare.next().is_none() && is_claim(only))
}

/// Whether each comparison of a claim is strict.
fn strictness(claim: &Constraints) -> impl Iterator<Item = bool> {
    let Requirement::Compare(chain) = &claim.all[0] else { unreachable!("a claim is a chain") };
    chain.rest.iter().map(|(comparison, _)| matches!(comparison, Comparison::Less | Comparison::Greater))
}

/// Makes the objective the least margin by which a claim holds.
fn margin<'a>(expander: &mut Expander<'a>, claim: &'a Constraints) -> Result<(), Error> {
    let Requirement::Compare(chain) = &claim.all[0] else { unreachable!("a claim is a chain") };
    let span = chain.first.span;
    if strictness(claim).any(|is_strict| is_strict) != strictness(claim).all(|is_strict| is_strict) {
        return Err(span
            .error("this chain is strict only in part")
            .with_help("prove each of its inequalities in a run of its own"));
    }
    let mut margins = Vec::new();
    for k in 0..chain.rest.len() {
        let worst = expander.extreme(true, &claim.ranges, &mut |expander| rows::excess(expander, chain, k), span)?;
        for element in expander.items(worst) {
            let excess = expander.real(element, span)?;
            margins.push(expander.model.graph.neg(excess));
        }
    }
    let least = expander.model.graph.tree(margins, |g, a, b| g.call2(&MIN, a, b));
    expander.model.objective(least.ok_or_else(|| span.error("this compares nothing"))?, false);
    Ok(())
}

/// In a system to solve, a formula that stands alone is to be zero.
fn equations<'a>(expander: &mut Expander<'a>, statements: &'a [Statement]) -> Result<(), Error> {
    for statement in statements {
        match statement {
            Statement::Objective { maximize: false, formula, span } if span.start == formula.span.start => {
                let value = expander.value(formula)?;
                rows::zero(expander, value, &format!("{formula} == 0"), *span)?;
            }
            Statement::Objective { span, .. } | Statement::Model { span, .. } => {
                return Err(span
                    .error("this is not an equation")
                    .with_help("`solve` takes equations, such as `x^2 = 2`"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn objective<'a>(
    expander: &mut Expander<'a>,
    statements: &'a [Statement],
    implied: Option<&'a Definition>,
) -> Result<(), Error> {
    let mut candidates =
        statements.iter().filter(|s| matches!(s, Statement::Objective { .. } | Statement::Model { .. }));
    let first = candidates.next();
    if let Some(Statement::Objective { span, .. } | Statement::Model { span, .. }) = candidates.next() {
        let help = "to go on with the formula above, indent this line or end that one with its operator";
        return Err(span.error("this is a second objective").with_help(help));
    }
    match (first, implied) {
        (Some(Statement::Model { span, .. }), _) => {
            Err(span.error("this is a model to fit, not an objective").with_help("run `sa-jit fit MODEL FILE`"))
        }
        (Some(Statement::Objective { maximize, formula, .. }), _) => {
            expander.forecast(&[], Some(formula))?;
            let formula = expander.node(formula)?;
            expander.model.objective(formula, *maximize);
            Ok(())
        }
        (_, Some(definition)) => {
            let formula = expander.whole_definition(definition)?;
            expander.model.objective(formula, false);
            Ok(())
        }
        _ if statements.iter().any(|statement| matches!(statement, Statement::Constraints(_))) => {
            let help = "to solve equations, run `sa-jit solve`; to prove one inequality, put the others after `subject to`; for any feasible point, add `minimize 0`";
            Err(Error::new("there are constraints, but no formula to minimise").with_help(help))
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
    for (placeholder, variable) in expander.inputs.met.clone() {
        let Placeholder::Column(column) = placeholder else { continue };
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

fn unused_definitions(expander: &Expander, statements: &[Statement], text: &str) -> Result<Vec<String>, Error> {
    let mut warnings = Vec::new();
    for (at, statement) in statements.iter().enumerate() {
        let Statement::Definition(Definition { name, span: defined_at, .. }) = statement else { continue };
        if !expander.is_unused(name) {
            continue;
        }
        if let Some(Statement::Objective { span, .. }) = statements.get(at + 1)
            && text.get(span.start..).is_some_and(|rest| rest.starts_with(['+', '-', '−', '–']))
            && text.get(defined_at.end..span.start).is_some_and(|between| between.contains('\n'))
        {
            let help =
                format!("if it goes on with `{name}`, indent it; if it is the objective, start it with `minimize`");
            return Err(span
                .error("this line could be the objective or the rest of the definition above")
                .with_help(help));
        }
        if warnings.len() < MOST_WARNINGS {
            warnings.push(format!("`{name}` is defined but never used"));
        }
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
        .of_kind(ErrorKind::UnknownSetting(name.clone())))
}
