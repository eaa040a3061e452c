//! Outlines all statements, with the rules that look beyond one: what follows `subject to`, and a model without `~`.

use super::context::Context;
use super::items::{self, Known, has_mark};
use super::outline::{Head, Outline, classify, definition, is_initial, ranges_start, variable_list};
use super::phrasing::label;
use super::token::{Bracket, Kind, Name, Token, mentions, span_of};
use super::vocabulary::is_keyword;
use super::{differential, equations};
use crate::error::{Error, Span};
use rustc_hash::FxHashSet;

pub fn outlines(
    mut statements: Vec<Vec<Token>>,
    states: &[(Name, Span)],
    context: &Context,
) -> Result<Vec<Outline>, Error> {
    if context.fit {
        mark_model(&mut statements, context);
    }
    differential::mark(&mut statements, states, context);
    let unit = imaginary_unit(&mut statements, context);
    equations::mark_variables(&mut statements, context)?;
    if context.solve {
        equations::mark(&mut statements, unit.as_ref().map(|(name, _)| name), context);
    }
    let recurrences = recurrences(&statements, context);
    let known = Known::new(&statements, context.given_names().collect(), &recurrences);
    let mut after_subject_to = context.solve;
    let count = statements.len();
    let mut outlines =
        Vec::from_iter(unit.map(|(name, span)| Outline { head: Head::Imaginary(name), tokens: Vec::new(), span }));
    outlines.extend(states.iter().map(|(name, span)| Outline {
        head: Head::State(name.clone()),
        tokens: Vec::new(),
        span: *span,
    }));
    for (at, tokens) in statements.into_iter().enumerate() {
        let span = span_of(&tokens, Span::default());
        match &tokens[..] {
            [first, to, rest @ ..] if first.is("subject") && to.is("to") => {
                after_subject_to = true;
                let name = rest.first().and_then(label).map(Name::from);
                let rest = &rest[usize::from(name.is_some())..];
                // On a line of its own, it heads the lines that follow.
                if !rest.is_empty() || at + 1 == count {
                    outlines.extend(items::outlines(rest, name, false, &known, span));
                }
            }
            _ if !after_subject_to && defined_element(&tokens).is_some_and(|name| recurrences.contains(name)) => {
                outlines.push(Outline { head: Head::Elements, tokens, span });
            }
            [first, rest @ ..] if first.is("var") && has_attributes(rest) => {
                outlines.extend(items::outlines(rest, None, true, &known, span));
            }
            _ if is_list(&tokens, &known) => {
                outlines.extend(items::outlines(&tokens, None, !after_subject_to, &known, span))
            }
            _ => outlines.push(classify(tokens, &known.defined)?),
        }
    }
    Ok(outlines)
}

/// The name in a statement such as `l[t] = ...`.
fn defined_element(tokens: &[Token]) -> Option<&Name> {
    let [name, indices, equals, ..] = tokens else { return None };
    name.name().filter(|_| indices.inside(Bracket::Square).is_some() && equals.is("="))
}

/// The names whose elements are defined over a range, before any `subject to`. Those of a variable that is declared or has a
/// range of values are constrained instead, to the same effect.
fn recurrences(statements: &[Vec<Token>], context: &Context) -> FxHashSet<Name> {
    let definitions = statements.iter().take_while(|tokens| !context.solve && !tokens[0].is("subject"));
    let mut names: FxHashSet<Name> = definitions
        .filter(|tokens| ranges_start(tokens) < tokens.len())
        .filter_map(|tokens| defined_element(tokens).cloned())
        .collect();
    for item in
        statements.iter().filter(|_| !names.is_empty()).flat_map(|tokens| items::items(tokens)).collect::<Vec<_>>()
    {
        let item = &item[item.iter().take_while(|token| token.is_any(&["subject", "to"])).count()..];
        for name in item.first().map_or(Vec::new(), |_| equations::bounded(item)) {
            names.remove(name);
        }
    }
    names.retain(|name| context.data_names().all(|given| given != &**name));
    names
}

/// Whether a declaration says more than one bound, as in AMPL's `var x >= 0, <= 5, integer`.
fn has_attributes(tokens: &[Token]) -> bool {
    let main = &tokens[..ranges_start(tokens)];
    items::items(main).len() > 1
        || (main.len() > 1 && main.last().is_some_and(|last| last.is_any(&["integer", "binary"])))
}

/// Whether a statement is a constraint, or several bounds and constraints.
fn is_list(tokens: &[Token], known: &Known) -> bool {
    let main = &tokens[..ranges_start(tokens)];
    let is_other_statement = tokens[0].name().is_some_and(|name| is_keyword(name) && &**name != "not")
        || definition(tokens).is_some()
        || (tokens[0].is("binary") && variable_list(&main[1..]).is_some())
        || is_initial(tokens)
        || main.iter().any(|token| token.is("~"))
        || matches!(main, [rest @ .., last] if last.is("binary") && variable_list(rest).is_none() && !has_mark(rest));
    has_mark(main) && !is_other_statement && !known.is_one_bound(tokens)
}

/// Takes out the statement `imaginary j`. It is a product if it is all there is, or if `imaginary` is a variable.
fn imaginary_unit(statements: &mut Vec<Vec<Token>>, context: &Context) -> Option<(Name, Span)> {
    let is_declaration = |tokens: &Vec<Token>| matches!(&tokens[..], [word, unit] if word.is("imaginary") && unit.name().is_some_and(|name| !is_keyword(name)));
    let at = statements.iter().position(is_declaration)?;
    let is_column = context.data_names().any(|name| name == "imaginary");
    let is_variable = !is_column
        && statements.iter().map(|tokens| mentions(tokens, &|token| token.is("imaginary"))).sum::<usize>() > 1;
    if statements.len() == 1 || is_variable {
        return None;
    }
    let tokens = statements.remove(at);
    Some((tokens[1].name()?.clone(), span_of(&tokens, Span::default())))
}

/// A column cannot be defined, so in a fit without a `~`, `y = a x` is the model.
fn mark_model(statements: &mut [Vec<Token>], context: &Context) {
    let is_column = |token: &Token| context.columns.iter().any(|(column, _)| token.is(column));
    if !statements.iter().flatten().any(|token| token.is("~"))
        && let Some(tokens) =
            statements.iter_mut().find(|tokens| tokens.len() > 1 && tokens[1].is("=") && is_column(&tokens[0]))
    {
        tokens[1].kind = Kind::Symbol("~".into());
    }
}
