//! Finds the differential equations of a model.
//!
//! A derivative becomes one name, such as `x''`. The highest of each is then an ordinary definition, and the lower ones
//! are states.

use super::context::Context;
use super::outline::{INITIALLY, definition};
use super::token::{Bracket, Joint, Kind, Name, Token, each_level, span_of};
use crate::error::{Error, Span};
use rustc_hash::FxHashMap;

const HIGHEST_ORDER: usize = 9;

/// The function, the order and the number of tokens, if these begin with `x'`, `x''` or `dx/dt`.
pub fn derivative(tokens: &[Token]) -> Option<(&str, usize, usize)> {
    let name = tokens.first()?.name()?;
    match tokens[1..].iter().take_while(|token| token.is("'")).count() {
        0 => match (name.strip_prefix('d'), &tokens[1..]) {
            (Some(function), [over, dt, ..]) if !function.is_empty() && over.is("/") && dt.is("dt") => {
                Some((function, 1, 3))
            }
            _ => None,
        },
        order => Some((name, order, 1 + order)),
    }
}

pub fn primed(function: &str, order: usize) -> Name {
    format!("{function}{}", "'".repeat(order)).into()
}

/// Whether this is `(t)`.
pub fn is_of_time(token: &Token) -> bool {
    matches!(token.inside(Bracket::Round), Some([only]) if only.is("t"))
}

/// `x'(t) =` is the same as `x' =`, unless `x'` is a state. Returns the number of tokens before the `=`.
pub fn head(tokens: &[Token]) -> Option<(&str, usize, usize)> {
    let (function, order, length) = derivative(tokens)?;
    let length = length + usize::from(is_of_time(tokens.get(length)?));
    tokens.get(length)?.is("=").then_some((function, order, length))
}

/// Joins each derivative into one name, and returns the states, with where each is introduced.
pub fn states(statements: &mut [Vec<Token>], context: &Context) -> Result<Vec<(Name, Span)>, Error> {
    let applied =
        statements.iter().filter(|tokens| tokens.get(1).is_some_and(|next| next.inside(Bracket::Round).is_some()));
    let applied: rustc_hash::FxHashSet<Name> = applied.filter_map(|tokens| tokens[0].name().cloned()).collect();
    let functions =
        statements.iter().filter_map(|tokens| definition(tokens)).filter(|(_, parameters, _)| parameters.is_some());
    let functions: rustc_hash::FxHashSet<Name> = functions.map(|(name, ..)| name).collect();
    let mut orders = FxHashMap::<String, usize>::default();
    let mut states = Vec::new();
    for tokens in statements.iter_mut() {
        let Some((function, order, length)) = head(tokens) else { continue };
        // Outside a fit, `dx/dt = ...` with no initial value is an equation of two variables, and `f'(t) = 0` one of `t`.
        let is_of_variables =
            if tokens[1].is("'") { functions.contains(function) } else { !applied.contains(function) };
        if is_of_variables && !context.fit {
            continue;
        }
        let span = span_of(&tokens[..length], Span::default());
        if order > HIGHEST_ORDER || orders.insert(function.into(), order).is_some() {
            return Err(
                span.error(format!("`{function}` must have one differential equation, of order up to {HIGHEST_ORDER}"))
            );
        }
        states.extend((0..order).map(|lower| (primed(function, lower), span)));
        let name = Token { kind: Kind::Name(primed(function, order)), span, joint: Joint::Spaced };
        tokens.splice(..length, [name]);
    }
    let mut join = |tokens: &mut Vec<Token>| {
        let old = std::mem::take(tokens);
        let mut at = 0;
        while at < old.len() {
            let Some((function, order, length)) =
                derivative(&old[at..]).filter(|(function, ..)| orders.contains_key(*function))
            else {
                tokens.push(old[at].clone());
                at += 1;
                continue;
            };
            let span = span_of(&old[at..at + length], Span::default());
            if order > orders[function] {
                return Err(span.error(format!("the equation of `{function}` does not give this derivative")));
            }
            tokens.push(Token { kind: Kind::Name(primed(function, order)), span, joint: old[at].joint });
            at += length;
        }
        Ok(())
    };
    if !states.is_empty() {
        statements.iter_mut().try_for_each(|tokens| each_level(tokens, &mut join))?;
    }
    Ok(states)
}

/// Marks the initial values, and puts a `*` where a state before a bracket is a factor. The others are calls.
pub fn mark(statements: &mut [Vec<Token>], states: &[(Name, Span)], context: &Context) {
    let names: rustc_hash::FxHashSet<&Name> = states.iter().map(|(state, _)| state).collect();
    let is_state = |token: &Token| token.name().is_some_and(|name| names.contains(name));
    for tokens in statements.iter_mut().filter(|tokens| !names.is_empty() && !tokens.iter().any(|token| token.is("~")))
    {
        let is_initial = matches!(&tokens[..], [state, time, equals, ..] if is_state(state) && time.contents().is_some() && equals.is("="));
        let is_rate = tokens[0].name().is_some_and(|name| name.ends_with('\''));
        let is_time =
            |token: &Token| token.is("t") || (!is_rate && context.columns.iter().any(|(name, _)| token.is(name)));
        if is_initial {
            tokens[2].kind = Kind::Symbol(INITIALLY.into());
            continue;
        }
        let _ = each_level::<()>(tokens, &mut |level| {
            for token in std::mem::take(level) {
                // Outside a fit, any formula of the variables may be a time.
                let may_be_time = |inside: &[Token]| !context.fit && !is_rate && !inside.iter().any(is_state);
                // `y(t - 1)` may be a delay, and is refused as one.
                let may_be_delay = |inside: &[Token]| {
                    is_rate
                        && token.joint == Joint::Touching
                        && matches!(inside, [t, sign, ..] if t.is("t") && sign.is("-"))
                };
                let is_factor = token.inside(Bracket::Round).is_some_and(|inside| {
                    !matches!(inside, [only] if is_time(only)) && !may_be_time(inside) && !may_be_delay(inside)
                });
                if is_factor && level.last().is_some_and(is_state) {
                    level.push(Token { kind: Kind::Symbol("*".into()), span: token.span, joint: Joint::Spaced });
                }
                level.push(token);
            }
            Ok(())
        });
    }
}
