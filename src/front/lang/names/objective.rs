//! Finds the definition that is to be minimised, in a problem that states no objective.

use super::evidence::Evidence;
use crate::error::Error;
use crate::front::lang::outline::{Head, Outline};
use crate::front::lang::token::Name;
use rustc_hash::FxHashSet;

fn defined_name(outline: &Outline) -> Option<&Name> {
    if let Head::Definition { name, .. } = &outline.head { Some(name) } else { None }
}

/// The definitions that read a variable, themselves or through others.
pub fn varying_definitions<'t>(evidence: &Evidence<'t>) -> FxHashSet<&'t str> {
    let mut varying = FxHashSet::default();
    let mut pending: Vec<&str> =
        evidence.all.iter().map(|(name, _)| *name).filter(|name| evidence.is_variable(name)).collect();
    while let Some(name) = pending.pop() {
        for reader in evidence.uses(name).iter().filter_map(|place| defined_name(&evidence.outlines[place.statement])) {
            if varying.insert(&**reader) {
                pending.push(reader);
            }
        }
    }
    varying
}

/// The one definition that the others lead up to. `None` if the problem needs none, or has none.
pub fn implied(evidence: &Evidence) -> Result<Option<Name>, Error> {
    let is_stated = |outline: &Outline| matches!(outline.head, Head::Objective { .. } | Head::Model);
    if evidence.context.fit || evidence.context.solve || evidence.outlines.iter().any(is_stated) {
        return Ok(None);
    }
    let varying = varying_definitions(evidence);
    let is_read_by_definition =
        |name: &str| evidence.uses(name).iter().any(|place| evidence.outlines[place.statement].is_definition());
    let is_candidate = |name: &str| {
        let is_rate = name.ends_with('\'');
        (varying.contains(name) || evidence.names.functions.contains(name)) && !is_read_by_definition(name) && !is_rate
    };
    let definitions = || evidence.outlines.iter().filter_map(|outline| Some((defined_name(outline)?, outline.span)));
    let mut candidates: Vec<_> = definitions().filter(|(name, _)| is_candidate(name)).collect();

    // A definition that a constraint reads, or that is to be shown, has a purpose already.
    let is_spare =
        |name: &str| evidence.uses(name).is_empty() && !evidence.context.show.iter().any(|shown| shown == name);
    if candidates.iter().any(|(name, _)| is_spare(name)) {
        candidates.retain(|(name, _)| is_spare(name));
    } else if evidence.outlines.iter().any(|outline| matches!(outline.head, Head::Constraint { is_bare: true, .. })) {
        return Ok(None);
    }
    match candidates[..] {
        [] if evidence
            .outlines
            .iter()
            .any(|outline| matches!(outline.head, Head::Constraint { .. } | Head::State(_))) =>
        {
            Ok(None)
        }
        [] => Ok(definitions().next_back().map(|(name, _)| name.clone())),
        [(only, _)] => Ok(Some(only.clone())),
        [.., (other, _), (last, span)] => {
            let call =
                |name: &str| if evidence.names.functions.contains(name) { format!("{name}(...)") } else { name.into() };
            let error = span.error(format!("either `{other}` or `{last}` could be the objective"));
            Err(error.with_help(format!(
                "add `minimize {}` or `minimize {}`; a constraint is written `subject to a == b`",
                call(other),
                call(last)
            )))
        }
    }
}
