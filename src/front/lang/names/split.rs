//! Splits names that were written together, such as `xy` or `xsin(x)`.

use super::Names;
use crate::error::{Error, Span};
use crate::front::lang::outline::Outline;
use crate::front::lang::token::{Bracket, Joint, Kind, Name, Token, each_level};
use crate::front::lang::vocabulary::{self, is_callable, is_greek};
use crate::front::lang::words::spelled;
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer name is taken as it stands.
pub const LONGEST_PRODUCT: usize = 40;

/// What follows a name, which decides what its last part may be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Next {
    Power,
    Bracket,
    Other,
}

fn next_after(tokens: &[Token], at: usize) -> Next {
    match tokens.get(at + 1) {
        Some(next) if next.is("^") => Next::Power,
        Some(next) if next.inside(Bracket::Round).is_some() => Next::Bracket,
        _ => Next::Other,
    }
}

/// Up to two ways to write `name` as two or more parts. `is_part` is also told whether the part is the last.
fn ways_to_split(name: &str, is_part: impl Fn(&str, bool) -> bool) -> Vec<Vec<&str>> {
    let mut ways: Vec<Vec<Vec<&str>>> = vec![Vec::new(); name.len() + 1];
    ways[0].push(Vec::new());
    for (start, _) in name.char_indices() {
        if ways[start].is_empty() {
            continue;
        }
        for end in (start + 1..=name.len()).filter(|&end| name.is_char_boundary(end) && end - start < name.len()) {
            let part = &name[start..end];
            if part == "pi" || is_part(part, end == name.len()) {
                let longer: Vec<Vec<&str>> = ways[start].iter().map(|way| [&way[..], &[part]].concat()).collect();
                ways[end].extend(longer);
                ways[end].truncate(2);
            }
        }
    }
    ways.pop().unwrap_or_default()
}

/// The factors of a name that is wholly made of the names for which `is_factor` holds.
pub fn is_product_of(name: &str, is_factor: impl Fn(&str) -> bool) -> Option<Vec<&str>> {
    if name.len() > LONGEST_PRODUCT || is_greek(name) {
        return None;
    }
    ways_to_split(name, |part, _| is_factor(part)).pop()
}

/// Replaces each name that is a product by its factors, and returns whether there was one.
pub fn split_names(outlines: &mut [Outline], names: &Names, written: FxHashSet<Name>) -> Result<bool, Error> {
    let mut splitter = Splitter { names, factors: FxHashSet::default(), decided: FxHashMap::default() };
    let mut by_length: Vec<Name> = written.into_iter().filter(|name| !names.is_built_in(name)).collect();
    by_length.sort_by_cached_key(|name| name.len());
    for name in by_length {
        if splitter.is_whole(&name) || splitter.ways_to_split(&name, Next::Other).is_empty() {
            splitter.factors.insert(name);
        }
    }
    for outline in outlines {
        each_level(&mut outline.tokens, &mut |tokens| splitter.split_all(tokens))?;
    }
    Ok(splitter.decided.values().any(|parts| parts.len() > 1))
}

struct Splitter<'a> {
    names: &'a Names,
    /// The names in use that are not themselves products.
    factors: FxHashSet<Name>,
    decided: FxHashMap<(Name, Next), Vec<Name>>,
}

impl Splitter<'_> {
    fn is_whole(&self, name: &str) -> bool {
        let names = self.names;
        let given = names.given.contains(name) || names.local.contains(name) || names.calls.contains(name);
        name.len() == 1 || name.len() > LONGEST_PRODUCT || given || is_greek(name) || names.is_built_in(name)
    }

    fn ways_to_split<'n>(&self, name: &'n str, next: Next) -> Vec<Vec<&'n str>> {
        let may_end = |part: &str| match next {
            Next::Power => part == "e",
            // `ymax (1 - u)` has no maximum in it.
            Next::Bracket => {
                (is_callable(part) && !["min", "max"].contains(&part)) || self.names.functions.contains(part)
            }
            Next::Other => false,
        };
        ways_to_split(name, |part, is_last| self.factors.contains(part) || (is_last && may_end(part)))
    }

    /// For `sinx` or `xcos2t`, the same with a bracket round the argument.
    fn as_call(&self, name: &str) -> Option<String> {
        let is_product = |part: &str| {
            part == "pi" || self.factors.contains(part) || !self.ways_to_split(part, Next::Other).is_empty()
        };
        let unary = vocabulary::callables().filter(|name| vocabulary::function(name).is_some_and(|f| f.arity == 1));
        let readings = unary.filter_map(|function| {
            let (before, argument) = name.split_once(function)?;
            let variable = argument.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_argument = ["x", "y", "z", "θ", "theta"].contains(&variable) || is_product(variable);
            (is_argument && (before.is_empty() || is_product(before))).then_some((before, function, argument))
        });
        let (before, function, argument) = readings.max_by_key(|(_, function, _)| function.len())?;
        Some(format!("{before} {function}({argument})").trim_start().to_string())
    }

    fn decide(&mut self, name: &Name, next: Next, span: Span) -> Result<Vec<Name>, Error> {
        let declare = format!("or declare `var {name}` if it is one variable");
        match &self.ways_to_split(name, next)[..] {
            [parts] => return Ok(parts.iter().map(|&part| part.into()).collect()),
            [one, other] => {
                let help = format!("write `{}` or `{}`, {declare}", one.join("*"), other.join("*"));
                return Err(span.error(format!("`{name}` can be read as two different products")).with_help(help));
            }
            _ if next == Next::Bracket && spelled(name).is_some() && !self.names.plain.contains(name) => {
                return Ok(vec![name.clone()]);
            }
            _ => {}
        }
        if let Some(call) = self.as_call(name) {
            return Err(span
                .error(format!("`{name}` looks like a call without its bracket"))
                .with_help(format!("write `{call}`, {declare}")));
        }
        Ok(vec![name.clone()])
    }

    /// In `(x - xc)` beside a `c`, the second name is a centre as likely as a product.
    fn check_offset(&self, tokens: &[Token]) -> Result<(), Error> {
        let [first, minus, second] = tokens else { return Ok(()) };
        let (Some(base), Some(name)) = (first.name(), second.name()) else { return Ok(()) };
        if !minus.is("-") || !self.names.columns.contains(base) || self.is_whole(name) {
            return Ok(());
        }
        match &self.ways_to_split(name, Next::Other)[..] {
            [parts] if parts.contains(&&**base) => {
                let error = second.span.error(format!("`{name}` could be a product, or one name"));
                Err(error.with_help(format!("write `{}`, or declare `var {name}`", parts.join("*"))))
            }
            _ => Ok(()),
        }
    }

    fn split_all(&mut self, tokens: &mut Vec<Token>) -> Result<(), Error> {
        if tokens.iter().filter_map(Token::name).all(|name| self.is_whole(name)) {
            return Ok(());
        }
        self.check_offset(tokens)?;
        let following: Vec<Next> = (0..tokens.len()).map(|at| next_after(tokens, at)).collect();
        for (token, next) in std::mem::take(tokens).into_iter().zip(following) {
            let Some(name) = token.name().filter(|name| !self.is_whole(name)) else {
                tokens.push(token);
                continue;
            };
            let key = (name.clone(), next);
            if !self.decided.contains_key(&key) {
                let parts = self.decide(name, next, token.span)?;
                self.decided.insert(key.clone(), parts);
            }
            tokens.extend(self.decided[&key].iter().enumerate().map(|(k, part)| Token {
                kind: Kind::Name(part.clone()),
                span: token.span,
                joint: if k == 0 { token.joint } else { Joint::Split },
            }));
        }
        Ok(())
    }
}
