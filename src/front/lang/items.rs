//! Divides a list such as `x + y <= 4, x, y >= 0 and integer` into its items, and tells bounds from constraints.

use super::outline::{Head, Outline, definition, ranges_start, targets, variable_list};
use super::token::{ALL_DIFFERENT, Bracket, CONTINUOUS, Kind, Name, Token, span_of};
use super::vocabulary::{COMPARISONS, CONSTANTS, LOGIC, is_callable, is_keyword};
use super::words::spelled;
use crate::error::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Ranges are copied for each bound of a list. Past so many copied tokens, the rest are left to be constraints.
const MOST_COPIED: usize = 10_000;

/// Whether the token at `at` shows a bound, a constraint or a declaration.
pub fn is_mark(tokens: &[Token], at: usize) -> bool {
    let token = &tokens[at];
    let follows_value = || at > 0 && tokens[at - 1].is_operand();
    match &token.kind {
        Kind::Group(Bracket::Round, inside) => !follows_value() && compares(inside),
        Kind::Symbol(_) => token.is_any(&["=", "=>", ALL_DIFFERENT]) || token.is_any(COMPARISONS),
        _ => token.is_any(&["in", "integer"]) || (token.is("binary") && is_declaration(tokens, at)),
    }
}

/// Whether a word that is free to be a name ends an item, or begins one before a variable.
fn is_declaration(tokens: &[Token], at: usize) -> bool {
    let ends_item = |at: usize| tokens.get(at + 1).is_none_or(is_joint);
    let begins_item = at == 0 || is_joint(&tokens[at - 1]);
    let is_named = tokens.get(at + 1).is_some_and(|next| next.name().is_some());
    let follows_value = at > 0 && (tokens[at - 1].is_operand() || is_joint(&tokens[at - 1]));
    (ends_item(at) && (follows_value || tokens.len() == 1))
        || (begins_item && is_named && (ends_item(at + 1) || ends_item(at + 2) && tokens[at + 2].contents().is_some()))
}

pub fn has_mark(tokens: &[Token]) -> bool {
    (0..tokens.len()).any(|at| is_mark(tokens, at))
}

/// Whether the contents of a bracket are a condition, and not the arguments of a call.
pub fn compares(inside: &[Token]) -> bool {
    !inside.iter().any(|token| token.is(","))
        && has_mark(inside)
        && !inside.last().is_some_and(|last| last.is("binary"))
}

fn is_joint(token: &Token) -> bool {
    token.is(",") || token.is("and")
}

/// Whether one constraint joins comparisons by logic.
pub fn is_logical(tokens: &[Token]) -> bool {
    let is_condition = |at: usize| tokens[at].contents().is_some() && is_mark(tokens, at);
    (0..tokens.len()).any(|at| tokens[at].is_any(LOGIC) || is_condition(at))
}

/// How many tokens are a list of variables that stand alone between commas.
fn leading_variables(tokens: &[Token]) -> usize {
    let names = tokens.split(|token| token.is(",")).take_while(|name| variable_list(name).is_some());
    names.map(|name| name.len() + 1).sum::<usize>().saturating_sub(1)
}

/// A bound may begin with a list of variables, so an item runs to the first joint after its comparison. Beside other
/// logic, `and` is a part of it.
pub fn items(tokens: &[Token]) -> Vec<&[Token]> {
    let mut items = Vec::new();
    let mut rest = tokens;
    while !rest.is_empty() {
        // A declaration that leads takes the whole list of variables after it.
        let names = if rest[0].is_any(&["integer", "binary"]) { leading_variables(&rest[1..]) } else { 0 };
        let mark = if names > 0 { names } else { (0..rest.len()).find(|&at| is_mark(rest, at)).unwrap_or(rest.len()) };
        let comma = (mark..rest.len()).find(|&at| rest[at].is(",")).unwrap_or(rest.len());
        let (clause, after) = (&rest[..comma], rest.get(comma + 1..).unwrap_or_default());
        if clause.iter().any(|token| token.is_any(LOGIC)) {
            items.push(clause);
        } else {
            let mut start = 0;
            for and in (mark..comma).filter(|&at| clause[at].is("and")) {
                items.push(&clause[start..and]);
                start = and + 1;
            }
            // In `x > 0 and y, z > 0` the comma goes on with a list of variables.
            if start > 0 && !has_mark(&clause[start..]) && !after.is_empty() {
                rest = &rest[start..];
                continue;
            }
            items.push(&clause[start..]);
        }
        rest = after;
    }
    items
}

/// The names that are not variables.
pub struct Known<'a> {
    pub defined: FxHashSet<Name>,
    given: FxHashSet<&'a str>,
    /// The definitions that read a variable.
    varying: FxHashSet<Name>,
}

/// Visits the names that give these tokens their value. A plain index is taken on trust, but not one such as `p[1]`.
fn each_value<'t>(tokens: &'t [Token], indices: &mut Vec<&'t Name>, visit: &mut impl FnMut(&'t Name)) {
    let outer = indices.len();
    indices.extend(super::outline::range_indices(tokens));
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        let follows_name = at > 0 && tokens[at - 1].name().is_some();
        match &token.kind {
            Kind::Name(name) if spelled(name).is_some() && next.is_some_and(|next| next.contents().is_some()) => {}
            Kind::Name(name) if CONSTANTS.contains(&&**name) || is_keyword(name) || is_callable(name) => {}
            Kind::Name(name) if !indices.contains(&name) => visit(name),
            Kind::Group(Bracket::Square, inside) if follows_name => {
                let elements = inside.array_windows().filter(|[_, next]| next.inside(Bracket::Square).is_some());
                elements.for_each(|element| each_value(element, indices, visit));
            }
            Kind::Group(_, inside) => each_value(inside, indices, visit),
            _ => {}
        }
    }
    indices.truncate(outer);
}

impl<'a> Known<'a> {
    pub fn new(statements: &[Vec<Token>], given: FxHashSet<&'a str>, recurrences: &FxHashSet<Name>) -> Self {
        let definitions: Vec<_> = statements.iter().filter_map(|tokens| Some((definition(tokens)?, tokens))).collect();
        let defined: FxHashSet<Name> = definitions.iter().map(|((name, ..), _)| name.clone()).collect();
        let mut readers = FxHashMap::<&Name, Vec<&Name>>::default();
        for ((name, parameters, length), tokens) in &definitions {
            let mut note = |read| readers.entry(read).or_default().push(name);
            each_value(
                &tokens[*length..],
                &mut parameters.iter().flatten().take(super::outline::MOST_INDICES).collect(),
                &mut note,
            );
        }
        let is_variable = |name: &&Name| !defined.contains(*name) && !given.contains(&***name);
        let mut pending: Vec<&Name> = readers.keys().copied().filter(is_variable).collect();
        let mut varying = FxHashSet::default();
        while let Some(name) = pending.pop() {
            for reader in readers.remove(name).unwrap_or_default() {
                if !given.contains(&**reader) && varying.insert(reader.clone()) {
                    pending.push(reader);
                }
            }
        }
        varying.extend(recurrences.iter().cloned());
        Self { defined: &defined | recurrences, given, varying }
    }

    /// Where the variables stand, if these tokens compare only variables with what may be constants.
    pub fn as_bound(&self, tokens: &[Token]) -> Option<Range<usize>> {
        let at = targets(tokens, &self.defined, Span::default()).ok()?;
        let main = &tokens[..ranges_start(tokens)];
        let mut indices = super::outline::range_indices(tokens).collect();
        let mut is_constant = !is_logical(main)
            && !tokens.iter().any(|token| token.is(CONTINUOUS))
            && !main.iter().any(|token| token.is("and"));
        for side in [&main[..at.start], &main[at.end..]] {
            is_constant &= !side.iter().any(|token| token.is(","));
            each_value(side, &mut indices, &mut |name| {
                is_constant &=
                    self.given.contains(&**name) || (self.defined.contains(name) && !self.varying.contains(name));
            });
        }
        is_constant.then_some(at)
    }

    /// Whether a statement with a mark is one bound, as it stands.
    pub fn is_one_bound(&self, tokens: &[Token]) -> bool {
        let main = &tokens[..ranges_start(tokens)];
        let Ok(at) = targets(tokens, &self.defined, Span::default()) else { return false };
        let is_one = !is_logical(main)
            && !main[at.end..].iter().chain(&main[..at.start]).any(|token| is_joint(token) || token.is("integer"));
        // What is wrong with a bound that no constraint could be is best said of the bound.
        is_one && (self.as_bound(tokens).is_some() || (names_several(main) && !compares_slices(main)))
    }
}

/// Whether there is a slice on each side, as in `x[2..n] >= x[1..n-1]`.
fn compares_slices(main: &[Token]) -> bool {
    let is_slice =
        |token: &Token| token.inside(Bracket::Square).is_some_and(|inside| inside.iter().any(|token| token.is("..")));
    let mut sides = main.split(|token| token.is_any(COMPARISONS));
    sides.clone().count() > 1 && sides.all(|side| side.iter().any(is_slice))
}

/// Whether it has `in`, or is of several variables at once.
fn names_several(main: &[Token]) -> bool {
    let spans_indices = |token: &Token| {
        token.inside(Bracket::Square).is_some_and(|inside| inside.iter().any(|token| token.is_any(&["..", ":"])))
    };
    main.iter().any(|token| token.is_any(&["in", ","]) || spans_indices(token))
}

/// The outlines of a list. With `prefers_bounds`, `x >= 0` is a bound, and otherwise a constraint with its multiplier.
pub fn outlines(tokens: &[Token], name: Option<Name>, prefers_bounds: bool, known: &Known, span: Span) -> Vec<Outline> {
    let (main, ranges) = tokens.split_at(ranges_start(tokens));
    let items = items(main);
    let mut outlines = Vec::new();
    let mut constraints: Vec<Token> = Vec::new();
    // The variables that the last item named, of which AMPL's `>= 0, <= 5, integer` goes on to speak.
    let mut named: Vec<Token> = Vec::new();
    for (k, &item) in items.iter().enumerate() {
        let item_span = span_of(item, span);
        let can_copy = outlines.len() * (ranges.len() + named.len()) < MOST_COPIED || ranges.len() + named.len() < 8;
        let (item, kind) = match item {
            [first, rest @ ..] if first.is_any(&["integer", "binary"]) && is_mark(item, 0) && !rest.is_empty() => {
                (rest, Some(first))
            }
            [before @ .., last] if last.is_any(&["integer", "binary"]) && is_mark(item, before.len()) => {
                (before, Some(last))
            }
            _ => (item, None),
        };
        let goes_on = item.first().is_none_or(|first| first.is_any(COMPARISONS)) && can_copy;
        let item = [if goes_on { &named[..] } else { &[] }, item].concat();
        let ranged = if can_copy { [&item, ranges].concat() } else { Vec::new() };
        let bound = known.as_bound(&ranged);
        let is_list = kind.is_some() && variable_list(&item).is_some();
        named = if is_list { item.clone() } else { bound.clone().map_or(Vec::new(), |at| item[at].to_vec()) };
        let is_only_a_bound = names_several(&item) || item.iter().any(|token| token.is_any(&["<", ">"]));
        match bound.filter(|_| prefers_bounds || is_only_a_bound) {
            Some(targets) => outlines.push(Outline { head: Head::Bounds { targets }, tokens: ranged, span: item_span }),
            None if is_list => {}
            None => {
                // The typed comma shows whether it stood between digits.
                let joint = main.element_offset(items[k].first().unwrap_or(&main[0])).and_then(|at| at.checked_sub(1));
                let comma = joint.map(|at| &main[at]).filter(|joint| joint.is(",")).cloned();
                let comma = comma.unwrap_or_else(|| Token::symbol(",", item_span));
                constraints.extend((!constraints.is_empty()).then_some(comma).into_iter().chain(item));
            }
        }
        if let Some(kind) = kind {
            let head = if kind.is("binary") { Head::Binary } else { Head::Declaration { integer: true } };
            outlines.push(Outline { head, tokens: [&named, ranges].concat(), span: item_span });
        }
    }
    if outlines.is_empty() || !constraints.is_empty() {
        outlines.push(Outline {
            head: Head::Constraint { name, is_bare: prefers_bounds },
            tokens: [&constraints, ranges].concat(),
            span,
        });
    }
    outlines
}
