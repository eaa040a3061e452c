//! Tells the equations that are written with `=` from the definitions.

use super::context::Context;
use super::names::is_product_of;
use super::outline::{definition, ranges_start, variable_list};
use super::token::{Kind, Name, Token, span_of};
use super::vocabulary::{COMPARISONS, CONSTANTS, is_callable, is_keyword};
use super::words::spelled;
use crate::error::Error;
use rustc_hash::{FxHashMap, FxHashSet};

/// Adds the names that these tokens read, and the indices that they set.
fn collect<'t>(tokens: &'t [Token], read: &mut FxHashSet<&'t Name>, indices: &mut FxHashSet<&'t Name>) {
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        match token.name() {
            Some(name) if next.is_some_and(|next| next.is("=")) => drop(indices.insert(name)),
            Some(name) if spelled(name).is_some() && next.is_some_and(|next| next.contents().is_some()) => {}
            name => read.extend(name),
        }
        collect(token.contents().unwrap_or_default(), read, indices);
    }
}

/// The names that a statement declares or bounds.
pub fn bounded(tokens: &[Token]) -> Vec<&Name> {
    let is_declaration = tokens[0].is_any(&["var", "integer", "binary"]);
    let mark = tokens.iter().position(|token| token.is("in") || (is_declaration && token.is_any(COMPARISONS)));
    let list = match mark {
        Some(end) => &tokens[usize::from(is_declaration).min(end)..end],
        None if is_declaration => &tokens[1..],
        None => return Vec::new(),
    };
    variable_list(list).into_iter().flatten().filter_map(|(name, _)| name.name()).collect()
}

fn count_names<'t>(tokens: &'t [Token], counts: &mut FxHashMap<&'t str, usize>) {
    for token in tokens {
        if let Some(name) = token.name() {
            *counts.entry(name).or_default() += 1;
        }
        count_names(token.contents().unwrap_or_default(), counts);
    }
}

/// Makes a constraint of each `NAME = ...` whose left side is made of variables: `xy = 4` or `xy >= 4` beside `x` and `y`, and among
/// equations `h = 2` where `h` has bounds.
pub fn mark_variables(statements: &mut [Vec<Token>], context: &Context) -> Result<(), Error> {
    let mut counts = FxHashMap::default();
    statements.iter().for_each(|tokens| count_names(tokens, &mut counts));
    let declared: FxHashSet<&Name> = statements.iter().flat_map(|tokens| bounded(tokens)).collect();
    let defined: FxHashSet<Name> = statements.iter().filter_map(|tokens| Some(definition(tokens)?.0)).collect();
    let data: FxHashSet<&str> = context.data_names().collect();
    let is_reserved = |name: &str| CONSTANTS.contains(&name) || is_callable(name) || is_keyword(name);
    let is_value = |name: &str| counts.contains_key(name) && !is_reserved(name);
    let is_variable = |name: &str| is_value(name) && !defined.contains(name) && !data.contains(name);

    let mut equations = Vec::new();
    let mut among_equations = context.solve;
    for (k, tokens) in statements.iter().enumerate() {
        among_equations |= tokens[0].is("subject");
        if let [first, comparison, ..] = &tokens[..]
            && let Some(name) = first.name().filter(|name| comparison.is_any(&["<=", ">="]) && counts[&***name] == 1)
            && is_variable(name)
            && is_product_of(name, is_value).is_some_and(|factors| factors.iter().any(|&f| is_variable(f)))
        {
            equations.push(k);
        }
        let Some((name, None, _)) = definition(tokens) else { continue };
        if context.show.iter().any(|shown| **shown == *name) || context.given_names().any(|given| given == &*name) {
            continue;
        }
        if declared.contains(&name) {
            if among_equations {
                equations.push(k);
            }
            continue;
        }
        let Some(factors) = is_product_of(&name, is_value).filter(|factors| factors.iter().any(|&f| is_variable(f)))
        else {
            continue;
        };
        let is_read = counts[&*name] > 1;
        let is_number = tokens[2..].iter().all(|token| token.name().is_none() && token.contents().is_none());
        if !is_read && (among_equations || is_number) {
            equations.push(k);
        } else if among_equations && (is_number || !context.solve) {
            let error = tokens[0].span.error(format!("`{name}` could be a product, or a name that is defined here"));
            return Err(
                error.with_help(format!("write `{} == ...`, or give the definition another name", factors.join("*")))
            );
        }
    }
    for k in equations {
        let span = span_of(&statements[k][..1], Default::default());
        if statements[k][1].is("=") {
            statements[k][1].kind = Kind::Symbol("==".into());
        }
        statements[k].splice(..0, ["subject", "to"].map(|word| Token::word(word, span)));
    }
    Ok(())
}

/// In a system to solve, turns the `=` of each equation into `==`. `unit` is the imaginary unit's name, if there is one.
///
/// `NAME = ...` defines a name if its right side is constant or it is to be shown, and `f(x) = ...` a function if `f` is none yet.
pub fn mark(statements: &mut [Vec<Token>], unit: Option<&Name>, context: &Context) {
    let given: FxHashSet<&str> = context.given_names().chain(unit.map(|unit| &**unit)).collect();
    let is_built_in =
        |name: &str| CONSTANTS.contains(&name) || is_callable(name) || is_keyword(name) || given.contains(name);
    let mut is_definition = vec![false; statements.len()];
    // For each candidate, how many of the names that it reads are not yet known to be constant.
    let mut unknown = vec![0; statements.len()];
    let mut readers = FxHashMap::<&Name, Vec<usize>>::default();
    let mut ready = Vec::new();
    let mut functions = FxHashSet::default();
    for (k, tokens) in statements.iter().enumerate() {
        let Some((name, parameters, length)) = definition(tokens) else { continue };
        if name.ends_with('\'') {
            is_definition[k] = true;
            continue;
        }
        let is_shown = context.show.iter().any(|shown| **shown == *name) && functions.insert(name.clone());
        if parameters.is_some() && (is_callable(&name) || spelled(&name).is_some() || !functions.insert(name)) {
            continue;
        }
        let mut read = FxHashSet::default();
        let mut indices = FxHashSet::default();
        collect(&tokens[length..], &mut read, &mut indices);
        let is_local =
            |name: &Name| indices.contains(name) || parameters.iter().flatten().any(|parameter| parameter == name);
        for name in read.into_iter().filter(|name| !is_local(name) && !is_built_in(name)) {
            readers.entry(name).or_default().push(k);
            unknown[k] += 1;
        }
        is_definition[k] = parameters.is_some() || is_shown;
        if unknown[k] == 0 {
            ready.push(k);
        }
    }
    while let Some(k) = ready.pop() {
        is_definition[k] = true;
        for reader in statements[k][0].name().and_then(|name| readers.remove(name)).unwrap_or_default() {
            unknown[reader] -= 1;
            if unknown[reader] == 0 {
                ready.push(reader);
            }
        }
    }
    for (tokens, _) in statements.iter_mut().zip(is_definition).filter(|(_, is_definition)| !is_definition) {
        let end = ranges_start(tokens);
        tokens[..end].iter_mut().filter(|token| token.is("=")).for_each(|token| token.kind = Kind::Symbol("==".into()));
    }
}
