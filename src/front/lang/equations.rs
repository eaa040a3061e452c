//! In a system to solve, tells the equations that are written with `=` from the definitions.

use super::context::Context;
use super::outline::{definition, ranges_start};
use super::token::{Kind, Name, Token};
use super::vocabulary::{CONSTANTS, is_callable, is_keyword};
use super::words::spelled;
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
        token.contents().into_iter().for_each(|inside| collect(inside, read, indices));
    }
}

/// Turns the `=` of each equation into `==`. `unit` is the imaginary unit's name, if there is one.
///
/// `NAME = ...` defines a name if its right side is constant or it is to be shown, and `f(x) = ...` a function if `f` is none yet.
pub fn mark(statements: &mut [Vec<Token>], unit: Option<&Name>, context: &Context) {
    let given: FxHashSet<&str> = context.given_names().chain(unit.map(|unit| &**unit)).collect();
    let is_built_in =
        |name: &str| CONSTANTS.contains(&name) || is_callable(name) || is_keyword(name) || given.contains(name);
    let mut is_definition = vec![false; statements.len()];
    // For each candidate, how many of the names that it reads are not yet known to be constant.
    let (mut unknown, mut readers, mut ready) =
        (vec![0; statements.len()], FxHashMap::<&Name, Vec<usize>>::default(), Vec::new());
    let mut functions = FxHashSet::default();
    for (k, tokens) in statements.iter().enumerate() {
        let Some((name, parameters, length)) = definition(tokens) else { continue };
        let is_shown = context.show.iter().any(|shown| **shown == *name) && functions.insert(name.clone());
        if parameters.is_some() && (is_callable(&name) || spelled(&name).is_some() || !functions.insert(name)) {
            continue;
        }
        let (mut read, mut indices) = Default::default();
        collect(&tokens[length..], &mut read, &mut indices);
        let is_local = |name: &Name| indices.contains(name) || parameters.iter().flatten().any(|own| own == name);
        for name in read.into_iter().filter(|name| !is_local(name) && !is_built_in(name)) {
            readers.entry(name).or_default().push(k);
            unknown[k] += 1;
        }
        is_definition[k] = parameters.is_some() || is_shown;
        ready.extend((unknown[k] == 0).then_some(k));
    }
    while let Some(k) = ready.pop() {
        is_definition[k] = true;
        for reader in statements[k][0].name().and_then(|name| readers.remove(name)).unwrap_or_default() {
            unknown[reader] -= 1;
            ready.extend((unknown[reader] == 0).then_some(reader));
        }
    }
    for (tokens, _) in statements.iter_mut().zip(is_definition).filter(|(_, is_definition)| !is_definition) {
        let end = ranges_start(tokens);
        tokens[..end].iter_mut().filter(|token| token.is("=")).for_each(|token| token.kind = Kind::Symbol("==".into()));
    }
}
