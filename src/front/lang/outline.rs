//! Tells a statement's kind, and finds the names that it introduces, before any formula is parsed.

use super::token::{Bracket, Name, Token, span_of, split_at_commas};
use super::vocabulary::{COMPARISONS, CONSTANTS, MAXIMIZE, MINIMIZE, is_keyword};
use crate::error::{Error, Span};
use rustc_hash::FxHashSet;

/// Ranges after one term; more can be had by nesting.
pub const MOST_INDICES: usize = 32;

/// Takes the place of the `=` in `x(0) = 1`. No one can type it.
pub const INITIALLY: &str = "initially";

pub enum Head {
    Definition {
        name: Name,
        parameters: Option<Vec<Name>>,
    },
    /// `targets` is where the bounded variables stand among the tokens.
    Bounds {
        targets: std::ops::Range<usize>,
    },
    Declaration {
        integer: bool,
    },
    Binary,
    Permutation,
    Imaginary(Name),
    State(Name),
    Initial,
    Constraint {
        name: Option<Name>,
        /// Whether no `subject to` has come before it.
        is_bare: bool,
    },
    /// Some elements of a recurrence, with their name among the tokens.
    Elements,
    Objective {
        maximize: bool,
    },
    Model,
}

pub struct Outline {
    pub head: Head,
    /// What follows the keyword or the `=`.
    pub tokens: Vec<Token>,
    pub span: Span,
}

impl Outline {
    pub fn is_definition(&self) -> bool {
        matches!(self.head, Head::Definition { .. })
    }
}

/// The indices of the trailing `, i = 1..n` clauses.
pub fn range_indices(tokens: &[Token]) -> impl Iterator<Item = &Name> {
    let clauses = tokens[ranges_start(tokens)..].windows(3).filter(|three| three[0].is(",") && three[2].is("="));
    clauses.filter_map(|three| three[1].name()).take(MOST_INDICES)
}

/// Where the trailing `, i = 1..n` clauses start.
pub fn ranges_start(tokens: &[Token]) -> usize {
    let is_range = |at: usize| match &tokens[at..] {
        [comma, index, equals, rest @ ..] if comma.is(",") && index.name().is_some() && equals.is("=") => {
            rest.iter().take_while(|token| !token.is(",")).any(|token| token.is(".."))
        }
        _ => false,
    };
    (0..tokens.len()).find(|&at| is_range(at)).unwrap_or(tokens.len())
}

/// The name and any indices of each of `x, y[1..n]`.
pub fn variable_list(tokens: &[Token]) -> Option<Vec<(&Token, Option<&Token>)>> {
    let items = split_at_commas(tokens).into_iter().map(|entry| match entry {
        [name] => Some((name, None)),
        [name, indices] if indices.inside(Bracket::Square).is_some() => Some((name, Some(indices))),
        _ => None,
    });
    items.map(|entry| entry.filter(|(name, _)| name.name().is_some_and(|name| !is_keyword(name)))).collect()
}

/// The name, the parameters and the length of a head such as `u(r) =`.
pub fn definition(tokens: &[Token]) -> Option<(Name, Option<Vec<Name>>, usize)> {
    let name = tokens[0].name().filter(|name| !is_keyword(name))?.clone();
    match &tokens[1..] {
        [equals, ..] if equals.is("=") => Some((name, None, 2)),
        [group, equals, ..] if equals.is("=") => {
            let parameters = split_at_commas(group.inside(Bracket::Round)?).into_iter();
            let parameters = parameters.map(|entry| if let [only] = entry { only.name().cloned() } else { None });
            Some((name, Some(parameters.collect::<Option<_>>()?), 3))
        }
        _ => None,
    }
}

pub fn is_initial(tokens: &[Token]) -> bool {
    tokens.get(2).is_some_and(|third| third.name().is_none() && third.is(INITIALLY))
}

fn is_list_of_vectors(tokens: &[Token]) -> bool {
    let has_range =
        |indices: &Token| indices.contents().unwrap_or_default().iter().any(|token| token.is_any(&["..", ":"]));
    variable_list(tokens).is_some_and(|list| list.iter().all(|(_, indices)| indices.is_some_and(has_range)))
}

pub fn classify(mut tokens: Vec<Token>, defined: &FxHashSet<Name>) -> Result<Outline, Error> {
    let span = span_of(&tokens, Span::default());
    let has = |symbols: &[&str]| tokens.iter().any(|token| token.is_any(symbols));
    let (head, length) = match &tokens[..] {
        [first, ..] if first.is_any(MINIMIZE) || first.is_any(MAXIMIZE) => {
            // `minimize f(x) = ...` names its objective in passing.
            let named = (tokens.len() > 1).then(|| definition(&tokens[1..])).flatten().map_or(0, |(.., length)| length);
            (Head::Objective { maximize: first.is_any(MAXIMIZE) }, 1 + named)
        }
        [first, ..] if first.is("var") || first.is("integer") => {
            (Head::Declaration { integer: first.is("integer") }, 1)
        }
        _ if let Some((name, parameters, length)) = definition(&tokens) => {
            (Head::Definition { name, parameters }, length)
        }
        [first, rest @ ..] if first.is("binary") && variable_list(&rest[..ranges_start(rest)]).is_some() => {
            (Head::Binary, 1)
        }
        [first, rest @ ..] if first.is("permutation") && is_list_of_vectors(rest) => (Head::Permutation, 1),
        _ if is_initial(&tokens) => (Head::Initial, 0),
        _ if has(&["~"]) => (Head::Model, 0),
        _ if has(&["in"]) || has(COMPARISONS) => (Head::Bounds { targets: targets(&tokens, defined, span)? }, 0),
        _ => (Head::Objective { maximize: false }, 0),
    };
    tokens.drain(..length);
    Ok(Outline { head, tokens, span })
}

/// Finds the side of `x in [0, 1]`, `0 <= x <= 1` or `x > 0` that holds the variables.
pub fn targets(tokens: &[Token], defined: &FxHashSet<Name>, span: Span) -> Result<std::ops::Range<usize>, Error> {
    let tokens = &tokens[..ranges_start(tokens)];
    let marks: Vec<usize> =
        (0..tokens.len()).filter(|&at| tokens[at].is("in") || tokens[at].is_any(COMPARISONS)).collect();
    let sides = match marks[..] {
        [at] if tokens[at].is("in") => Vec::from_iter(Some(0..at)),
        [at] => vec![0..at, at + 1..tokens.len()],
        [first, second] => Vec::from_iter(Some(first + 1..second)),
        _ => Vec::new(),
    };
    // In `x <= pi` the constant is not the variable, but `e > 0` does make `e` one.
    let rank = |side: &std::ops::Range<usize>| {
        let name = variable_list(&tokens[side.clone()])?[0].0.name()?;
        (!defined.contains(name)).then(|| CONSTANTS.contains(&&**name))
    };
    let is_equation =
        marks.iter().any(|&at| tokens[at].is_any(&["==", "!="])) || tokens.iter().any(|token| token.is("="));
    let best = sides.into_iter().filter_map(|side| Some((rank(&side)?, side))).min_by_key(|(rank, _)| *rank);
    best.filter(|_| !is_equation).map(|(_, side)| side).ok_or_else(|| {
        span.error("this is neither a formula nor a bound on a variable")
            .with_help("give each its own statement, separated by `;`, as in `x^2 + y; x in [0, 1]; y >= 0`")
    })
}
