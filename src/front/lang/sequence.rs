//! Outlines all statements, with the rules that look beyond one: what follows `subject to`, and a model without `~`.

use super::context::Context;
use super::outline::{Head, Outline, classify, definition, ranges_start, targets};
use super::token::{Bracket, Kind, Name, Token, span_of};
use super::vocabulary::{COMPARISONS, CONSTANTS, is_callable, is_keyword};
use super::{differential, equations};
use crate::error::{Error, Span};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub fn outlines(
    statements: Vec<Vec<Token>>,
    states: &[(Name, Span)],
    context: &Context,
) -> Result<Vec<Outline>, Error> {
    // `minimize f subject to g` on one line is two statements.
    let mut statements: Vec<Vec<Token>> = statements.into_iter().flat_map(split_before_constraints).collect();
    if context.fit {
        mark_model(&mut statements, context);
        differential::mark(&mut statements, states, context);
    }
    let unit = imaginary_unit(&mut statements, context);
    equations::mark_variables(&mut statements, context)?;
    if context.solve {
        equations::mark(&mut statements, unit.as_ref().map(|(name, _)| name), context);
    }
    let defined: FxHashSet<Name> =
        statements.iter().filter_map(|tokens| definition(tokens)).map(|(name, ..)| name).collect();
    let names = Known { given: context.given_names().collect(), defined: &defined };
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
                let rest = &rest[usize::from(rest.first().is_some_and(|colon| colon.is(":")))..];
                // On a line of its own, it heads the lines that follow.
                if !rest.is_empty() || at + 1 == count {
                    outlines.extend(conditions(rest, &names, span));
                }
            }
            _ if after_subject_to && is_further_constraint(&tokens, &names) => {
                outlines.extend(conditions(&tokens, &names, span));
            }
            _ => outlines.push(classify(tokens, &defined)?),
        }
    }
    Ok(outlines)
}

/// Takes out the statement `imaginary j`. It is a product if it is all there is, or if `imaginary` is a variable.
fn imaginary_unit(statements: &mut Vec<Vec<Token>>, context: &Context) -> Option<(Name, Span)> {
    fn mentions(tokens: &[Token]) -> usize {
        tokens.iter().map(|token| usize::from(token.is("imaginary")) + token.contents().map_or(0, mentions)).sum()
    }
    let is_declaration = |tokens: &Vec<Token>| matches!(&tokens[..], [word, unit] if word.is("imaginary") && unit.name().is_some_and(|name| !is_keyword(name)));
    let at = statements.iter().position(is_declaration)?;
    let is_column = context.data_names().any(|name| name == "imaginary");
    let is_variable = !is_column && statements.iter().map(|tokens| mentions(tokens)).sum::<usize>() > 1;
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

fn split_before_constraints(mut tokens: Vec<Token>) -> Vec<Vec<Token>> {
    let mut parts = Vec::new();
    while let Some(at) = tokens.iter().rposition(|token| token.is("subject")).filter(|&at| at > 0) {
        parts.push(tokens.split_off(at));
        tokens.pop_if(|last| last.is(",") && at > 1);
    }
    parts.push(tokens);
    parts.reverse();
    parts
}

/// The names that are not variables.
struct Known<'a> {
    defined: &'a FxHashSet<Name>,
    given: FxHashSet<&'a str>,
}

fn names_only(tokens: &[Token], is_known: &impl Fn(&Name) -> bool) -> bool {
    // An index is taken on trust, since it cannot be a variable.
    let is_index =
        |at: usize| at > 0 && tokens[at - 1].name().is_some() && tokens[at].inside(Bracket::Square).is_some();
    tokens.iter().enumerate().all(|(at, token)| {
        token.name().is_none_or(is_known)
            && (is_index(at) || token.contents().is_none_or(|inside| names_only(inside, is_known)))
    })
}

/// Where the variables stand, if these tokens compare only variables with what may be constants.
fn as_bound(tokens: &[Token], known: &Known) -> Option<Range<usize>> {
    let at = targets(tokens, known.defined, Span::default()).ok()?;
    let (main, ranges) = tokens.split_at(ranges_start(tokens));
    let indices: FxHashSet<&Name> = ranges.iter().filter_map(Token::name).collect();
    let is_fixed = |name: &Name| {
        let is_built_in = &**name == "inf" || CONSTANTS.contains(&&**name) || is_keyword(name) || is_callable(name);
        is_built_in || known.defined.contains(name) || known.given.contains(&**name) || indices.contains(name)
    };
    (names_only(&main[..at.start], &is_fixed) && names_only(&main[at.end..], &is_fixed)).then_some(at)
}

/// After one `subject to`, a comparison that is no bound needs none of its own.
fn is_further_constraint(tokens: &[Token], known: &Known) -> bool {
    let main = &tokens[..ranges_start(tokens)];
    let compares = main.iter().any(|token| token.is("=") || token.is_any(COMPARISONS));
    let is_other_statement = tokens[0].name().is_some_and(|name| is_keyword(name)) || definition(tokens).is_some();
    let could_be_bound =
        targets(tokens, known.defined, Span::default()).is_ok() && is_only_a_bound(main) && !compares_slices(main);
    compares && !is_other_statement && !could_be_bound && as_bound(tokens, known).is_none()
}

/// Whether there is a slice on each side, as in `x[2..n] >= x[1..n-1]`.
fn compares_slices(main: &[Token]) -> bool {
    let is_slice =
        |token: &Token| token.inside(Bracket::Square).is_some_and(|inside| inside.iter().any(|token| token.is("..")));
    let mut sides = main.split(|token| token.is_any(COMPARISONS));
    sides.clone().count() > 1 && sides.all(|side| side.iter().any(is_slice))
}

/// Whether no constraint can be written so: with a strict comparison, with `in`, or for several variables at once.
fn is_only_a_bound(main: &[Token]) -> bool {
    let spans_indices = |token: &Token| {
        token.inside(Bracket::Square).is_some_and(|inside| inside.iter().any(|token| token.is_any(&["..", ":"])))
    };
    main.iter().any(|token| token.is_any(&["<", ">", "in", ","]) || spans_indices(token))
}

/// What follows `subject to`, among which may be bounds such as `r > 0` and `x, y in [0, 1]`.
fn conditions(tokens: &[Token], known: &Known, span: Span) -> Vec<Outline> {
    let (mut rest, ranges) = tokens.split_at(ranges_start(tokens));
    let mut outlines = Vec::new();
    let mut constraints = Vec::new();
    let is_joint = |token: &Token| token.is(",") || token.is("and");
    while !rest.is_empty() {
        // A bound may begin with a list of variables, so an item runs to the first joint after its comparison.
        let mark = rest.iter().position(|token| token.is_any(&["=", "in"]) || token.is_any(COMPARISONS));
        let end = mark.and_then(|mark| (mark..rest.len()).find(|&at| is_joint(&rest[at]))).unwrap_or(rest.len());
        let condition = &rest[..end];
        let after = rest.len().min(end + 1);
        // Ranges are copied for each bound, so a long list of both is left to be refused as constraints.
        let ranged = (is_only_a_bound(condition) && outlines.len() * ranges.len() < 10_000)
            .then(|| [condition, ranges].concat());
        match ranged.and_then(|tokens| Some((as_bound(&tokens, known)?, tokens))) {
            Some((targets, tokens)) => {
                outlines.push(Outline { head: Head::Bounds { targets }, tokens, span: span_of(condition, span) })
            }
            None => constraints.extend_from_slice(&rest[..after]),
        }
        rest = &rest[after..];
    }
    if !outlines.is_empty() {
        constraints.pop_if(|last| is_joint(last));
    }
    if outlines.is_empty() || !constraints.is_empty() {
        outlines.push(Outline { head: Head::Constraint, tokens: [&constraints, ranges].concat(), span });
    }
    outlines
}
