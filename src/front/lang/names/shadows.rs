//! Names that have a meaning already, as a constant, a function or a column, where the problem suggests another.

use super::evidence::{Evidence, Use, is_function};
use super::products::{is_run_of_letters, spelled_as_product};
use super::rival::Rival;
use crate::error::Error;
use crate::front::lang::outline::Head;
use crate::front::lang::token::{Bracket, Joint, Token, spell};
use crate::front::lang::vocabulary::is_callable;
use crate::phrase::{OptionName, phrase};
use rustc_hash::{FxHashMap, FxHashSet};

/// With one argument, these read a whole column and not a row's cell.
const REDUCTIONS: &[&str] = &["sum", "mean", "prod", "min", "max", "norm", "len"];

pub fn check(evidence: &Evidence) -> Result<(), Error> {
    check_euler(evidence)?;
    for (name, uses) in &evidence.all {
        if evidence.data.contains(name) {
            uses.iter().try_for_each(|place| check_column(name, place, evidence))?;
        } else if is_function(name) && !evidence.names.functions.contains(*name) {
            uses.iter().try_for_each(|place| check_call(name, place, evidence))?;
        } else if evidence.names.declared.contains(*name) {
            check_bounded_product(name, uses, evidence)?;
        }
    }
    check_sides(evidence)
}

/// Unknowns are often lettered from `a` on, and the fifth would be held at 2.718.
fn check_euler(evidence: &Evidence) -> Result<(), Error> {
    if evidence.names.given.contains("e") {
        return Ok(());
    }
    let neighbours = ["a", "b", "c", "d", "f", "g"].into_iter().filter(|letter| evidence.is_unknown(letter));
    let is_lettered = evidence.context.fit || evidence.is_unknown("d") || neighbours.count() >= 3;
    let is_doubtful = |place: &&Use| {
        let head = &evidence.outlines[place.statement].head;
        let is_limited = || {
            let mut others = place.before().iter().chain(place.after());
            matches!(head, Head::Constraint { .. })
                && !place.inside.brackets
                && others.all(|token| token.name().is_none() && token.contents().is_none())
        };
        let is_plain_letter = evidence.spelling(place).chars().count() == 1 && evidence.spelling(place) != "E";
        let is_in_bound = matches!(head, Head::Bounds { .. } | Head::Declaration { .. });
        is_plain_letter && !is_in_bound && !place.is_base_of_exponential() && (is_lettered || is_limited())
    };
    match evidence.uses("e").iter().find(is_doubtful) {
        Some(place) => Err(Rival::new("Euler's number", "write `exp(1)` for that").refusal("e", place, evidence)),
        None => Ok(()),
    }
}

/// Nobody chose a column's name with the language in mind, so it does not silently hide a constant or a function.
fn check_column(name: &str, place: &Use, evidence: &Evidence) -> Result<(), Error> {
    let (meaning, cure) = match name {
        "e" | "E" if place.exponent().is_some_and(|exponent| evidence.reads_data(exponent)) => (
            "Euler's number".to_string(),
            "write `exp(...)` for the number, or give the column another name".to_string(),
        ),
        "pi" if place.inside.sine || place.coefficient().is_some() => {
            ("the number".into(), "write `acos(-1)` for the number, or give the column another name".into())
        }
        _ if is_function(name) && place.bracket().is_some_and(|bracket| !has_comma(bracket)) => {
            ("the function".into(), format!("write `{name}*(...)` for a product, or give the column another name"))
        }
        _ => return Ok(()),
    };
    let error = place.span().error(format!("`{name}` could be {meaning} or the column of that name"));
    Err(error.with_help(phrase![format!("{cure} with "), OptionName::Column.naming("NAME", name)]))
}

fn has_comma(bracket: &Token) -> bool {
    bracket.contents().unwrap_or_default().iter().any(|token| token.is(","))
}

/// `gamma (z - 1)` and `norm (1 - x)`: a function whose name is also an everyday one for a coefficient.
fn check_call(name: &str, place: &Use, evidence: &Evidence) -> Result<(), Error> {
    let names = evidence.names;
    let Some(bracket) = place.bracket().filter(|bracket| !has_comma(bracket)) else { return Ok(()) };
    let inside = bracket.inside(Bracket::Round).unwrap_or_default();
    let is_translated =
        evidence.spelling(place) != name && place.token().joint != Joint::Split && evidence.typed.is_pasted;
    if names.given.contains(name) {
        if is_translated
            && is_callable(name)
            && evidence.spelling(place).is_ascii()
            && !evidence.spelling(place).starts_with('\\')
        {
            let error = place.span().error(format!("the function `{name}` is hidden by the problem's own `{name}`"));
            return Err(error.with_help(format!("give the problem's `{name}` another name")));
        }
        return Ok(());
    }
    let is_reserved = is_callable(name) && name != "gamma";
    // An unreserved word that also stands alone is a variable everywhere.
    let is_factor = name != "gamma" && names.plain.contains(name);
    if is_reserved || is_factor || evidence.spelling(place) != name {
        return Ok(());
    }
    let is_sum = inside.iter().skip(1).any(|token| token.is_any(&["+", "-"]));
    let mentions = |letter: &str| inside.iter().any(|token| token.is(letter));
    let is_third_letter =
        name == "gamma" && ["alpha", "beta"].iter().all(|letter| evidence.is_unknown(letter) && !mentions(letter));
    if !is_sum || !(bracket.joint == Joint::Spaced || names.plain.contains(name) || is_third_letter) {
        return Ok(());
    }
    let argument = spell(inside);
    let function = if name == "gamma" { "Gamma" } else { name };
    let error = place.span().to(bracket.span).error(format!("`{name}` could be the function or a factor"));
    Err(error.with_help(format!("write `{function}({argument})` or `{name}*({argument})`")))
}

/// `xy >= 4` beside `x` and `y` would make `xy` a third variable.
fn check_bounded_product(name: &str, uses: &[Use], evidence: &Evidence) -> Result<(), Error> {
    if !is_run_of_letters(name) || !name.chars().all(|letter| evidence.is_unknown(&letter.to_string())) {
        return Ok(());
    }
    let head = |place: &Use| &evidence.outlines[place.statement].head;
    let is_listed = |place: &Use| place.before().iter().chain(place.after()).any(|token| token.is(","));
    let is_declared = |place: &Use| match head(place) {
        Head::Declaration { .. } | Head::Binary => true,
        Head::Bounds { .. } => is_listed(place),
        _ => false,
    };
    match uses.iter().find(|place| matches!(head(place), Head::Bounds { .. })) {
        Some(bound) if !uses.iter().any(is_declared) => {
            let cure = format!("write `subject to {} ...` for that", spelled_as_product(name));
            Err(Rival::new("a product", cure).refusal(name, bound, evidence))
        }
        _ => Ok(()),
    }
}

/// A model that reads all that was measured can fit by copying it. A definition that only renames a column says that this is meant.
fn check_sides(evidence: &Evidence) -> Result<(), Error> {
    if !evidence.context.fit {
        return Ok(());
    }
    let bodies: FxHashMap<&str, &[Token]> = (evidence.outlines.iter())
        .filter_map(|outline| match &outline.head {
            Head::Definition { name, .. } => Some((&**name, &outline.tokens[..])),
            _ => None,
        })
        .collect();
    let models = evidence.outlines.iter().filter(|outline| matches!(outline.head, Head::Model));
    for model in models.take(crate::limits::RESPONSES) {
        let at = model.tokens.iter().position(|token| token.is("~")).unwrap_or_default();
        let measured = columns_read(&model.tokens[..at], &bodies, evidence);
        let read = columns_read(&model.tokens[at..], &bodies, evidence);
        let Some(name) = measured.iter().min().filter(|_| measured.is_subset(&read)) else { continue };
        let error = model.span.error(format!("`{name}` is on both sides of the model, which could fit by copying it"));
        return Err(error.with_help(format!(
            "solve the model for `{name}`; or, to use it as an input too, define `input = {name}` and write `input` on the right"
        )));
    }
    Ok(())
}

/// The columns of which these tokens read each row's cell, also through definitions that do more than rename.
fn columns_read<'t>(
    tokens: &'t [Token],
    bodies: &FxHashMap<&str, &'t [Token]>,
    evidence: &Evidence,
) -> FxHashSet<&'t str> {
    let mut met = FxHashSet::default();
    let mut pending = vec![tokens];
    while let Some(level) = pending.pop() {
        for (at, token) in level.iter().enumerate() {
            let is_whole_column = at > 0 && level[at - 1].is_any(REDUCTIONS) && !has_comma(token);
            pending.extend(token.contents().filter(|_| !is_whole_column));
            let is_indexed = level.get(at + 1).is_some_and(|next| next.inside(Bracket::Square).is_some());
            let Some(name) = token.name().filter(|_| !is_indexed) else { continue };
            if met.insert(&**name) {
                pending.extend(bodies.get(&**name).copied().filter(|body| body.len() > 1));
            }
        }
    }
    met.retain(|name| evidence.data.contains(name) && !evidence.names.states.contains(*name));
    met
}
