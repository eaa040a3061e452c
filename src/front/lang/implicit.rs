//! Solves a differential equation such as `m x'' + c x' + k x = 0` for its highest derivative.

use super::differential::{derivative, head, is_of_time, primed};
use super::outline::definition;
use super::token::{Bracket, Joint, Kind, Name, Token, span_of};
use super::vocabulary::{COMPARISONS, is_callable};
use crate::error::{Error, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A derivative at the time `t`, and where it stands among some tokens.
struct Occurrence<'t> {
    function: &'t str,
    order: usize,
    place: Range<usize>,
}

/// Those outside brackets. One that is read at another time, as in `x'(0)`, is a state's value.
fn occurrences(tokens: &[Token]) -> impl Iterator<Item = Occurrence<'_>> {
    (0..tokens.len()).filter_map(|at| {
        let (function, order, length) = derivative(&tokens[at..])?;
        let is_argument = |next: &&Token| next.joint == Joint::Touching && next.inside(Bracket::Round).is_some();
        let argument = tokens.get(at + length).filter(is_argument);
        let end = at + length + usize::from(argument.is_some());
        argument.is_none_or(is_of_time).then_some(Occurrence { function, order, place: at..end })
    })
}

/// How often a derivative occurs, also inside brackets.
fn count(tokens: &[Token], wanted: &Occurrence) -> usize {
    let is_wanted = |other: &Occurrence| (other.function, other.order) == (wanted.function, wanted.order);
    let inside: usize = tokens.iter().filter_map(Token::contents).map(|inside| count(inside, wanted)).sum();
    inside + occurrences(tokens).filter(is_wanted).count()
}

/// The place of the `=` or `==`, if the statement is one equation.
fn equals_sign(tokens: &[Token]) -> Option<usize> {
    let mut marks =
        (0..tokens.len()).filter(|&at| tokens[at].is_any(&["=", "~", ","]) || tokens[at].is_any(COMPARISONS));
    marks.next().filter(|&at| tokens[at].is_any(&["=", "=="]) && marks.next().is_none())
}

fn bracketed(tokens: Vec<Token>, span: Span) -> Token {
    Token { kind: Kind::Group(Bracket::Round, tokens), span, joint: Joint::Spaced }
}

/// A term without its factor at `place`. `None` if that is no plain factor, as in `1/x'`, `x'^2` and `sin x'`.
fn coefficient(term: &[Token], place: Range<usize>, span: Span) -> Option<Vec<Token>> {
    let (mut before, mut after) = (term[..place.start].to_vec(), term[place.end..].to_vec());
    let is_starred = before.pop_if(|last| last.is("*")).is_some();
    let may_bind = |token: &Token| token.is("/") || token.name().is_some_and(|name| is_callable(name));
    let is_sign = matches!(&before[..], [sign] if sign.is_any(&["+", "-"]));
    let follows_factor = before.last().is_some_and(Token::is_operand) && (is_starred || !before.iter().any(may_bind));
    if !(before.is_empty() || is_sign || follows_factor) {
        return None;
    }
    if !follows_factor {
        before.push(Token { kind: Kind::Number("1".into()), span, joint: Joint::Spaced });
    }
    match after.first() {
        Some(next) if next.is_operand() => after.insert(0, Token::symbol("*", span)),
        Some(next) if !next.is_any(&["*", "/"]) => return None,
        _ => {}
    }
    Some([before, after].concat())
}

/// `a D + b = c` as `D = ((c) - (b))/(a)`.
fn solved(tokens: &[Token], equals: usize, highest: &Occurrence) -> Option<Vec<Token>> {
    let Range { start, end } = highest.place;
    let span = span_of(&tokens[start..end], Span::default());
    let (left, right) = (0..equals, equals + 1..tokens.len());
    let (own, other) = if start < equals { (left, right) } else { (right, left) };
    let ends_value = |token: &Token| token.is_operand() || token.is_any(&["'", "!"]);
    let begins_term = |&at: &usize| tokens[at].is_any(&["+", "-"]) && ends_value(&tokens[at - 1]);
    let first = (own.start + 1..start).rfind(begins_term).unwrap_or(own.start);
    let last = (end..own.end).find(begins_term).unwrap_or(own.end);
    let factor = coefficient(&tokens[first..last], start - first..end - first, span)?;
    let rest = [&tokens[own.start..first], &tokens[last..own.end]].concat();
    let mut numerator = vec![bracketed(tokens[other].to_vec(), span)];
    if !rest.is_empty() {
        numerator.extend([Token::symbol("-", span), bracketed(rest, span)]);
    }
    let quotient = match &factor[..] {
        [one] if one.is_digits("1") => numerator,
        _ => vec![bracketed(numerator, span), Token::symbol("/", span), bracketed(factor, span)],
    };
    Some([&tokens[start..end], &[Token::symbol("=", tokens[equals].span)], &quotient].concat())
}

/// The name that a statement defines. `y = -2 y'` defines none.
fn defined(tokens: &[Token]) -> Option<Name> {
    let (name, ..) = definition(tokens)?;
    (!occurrences(tokens).any(|found| found.function == &*name)).then_some(name)
}

/// The functions that have an initial value, and no equation that gives a derivative alone.
fn unsolved(statements: &[Vec<Token>]) -> FxHashSet<Name> {
    let mut functions = FxHashSet::default();
    for tokens in statements.iter().filter(|tokens| definition(tokens).is_none()) {
        if let [function, time, equals, ..] = &tokens[..]
            && time.inside(Bracket::Round).is_some()
            && equals.is("=")
        {
            functions.extend(function.name().cloned());
        }
    }
    for tokens in statements {
        if let Some((function, ..)) = head(tokens) {
            functions.remove(function);
        } else if let Some(name) = defined(tokens) {
            functions.remove(&name);
        }
    }
    functions
}

pub fn make_explicit(statements: &mut [Vec<Token>]) -> Result<(), Error> {
    let functions = unsolved(statements);
    if functions.is_empty() {
        return Ok(());
    }
    let mut orders = FxHashMap::<Name, usize>::default();
    for found in statements.iter().filter(|tokens| equals_sign(tokens).is_some()).flat_map(|tokens| occurrences(tokens))
    {
        if let Some(function) = functions.get(found.function) {
            let order = orders.entry(function.clone()).or_default();
            *order = found.order.max(*order);
        }
    }
    for tokens in statements.iter_mut().filter(|tokens| head(tokens).is_none() && defined(tokens).is_none()) {
        let Some(equals) = equals_sign(tokens).filter(|_| !tokens[0].is_any(&["subject", "minimize", "maximize"]))
        else {
            continue;
        };
        let highest: Vec<_> =
            occurrences(tokens).filter(|found| orders.get(found.function) == Some(&found.order)).collect();
        let Some(first) = highest.first() else { continue };
        let is_alone = highest.len() == 1 && count(tokens, first) == 1;
        let Some(explicit) = is_alone.then(|| solved(tokens, equals, first)).flatten() else {
            let name = primed(first.function, first.order);
            let error = span_of(&tokens[first.place.clone()], Span::default())
                .error("an equation must have one highest derivative, as a factor of one term");
            return Err(error.with_help(format!("solve for it, and write `{name} = ...`")));
        };
        *tokens = explicit;
    }
    Ok(())
}
