//! Decides what each name is, and splits names that were written together, such as `xy` or `xsin(x)`.

use super::context::Context;
use super::outline::{Head, Outline, variable_list};
use super::token::{Bracket, Joint, Kind, Name, Token, each_level};
use super::vocabulary::{self, CONSTANTS, is_callable, is_greek, is_keyword};
use super::words::spelled;
use crate::error::{Error, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer name is taken as it stands.
const LONGEST_PRODUCT: usize = 40;

#[derive(Default)]
pub struct Names {
    /// The functions that the problem defines.
    pub functions: FxHashSet<Name>,
    /// Names that are defined, declared, bounded or given as data. They hide built-in ones.
    pub given: FxHashSet<Name>,
    /// Of differential equations.
    pub states: FxHashSet<Name>,
    /// Parameters and indices.
    pub local: FxHashSet<Name>,
    /// Names that stand somewhere without a round bracket after them.
    pub plain: FxHashSet<Name>,
    /// Free words that can only be calls here, and so are never split.
    calls: FxHashSet<Name>,
    pub split_any: bool,
    pub warnings: Vec<String>,
}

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

impl Names {
    pub fn resolve(outlines: &mut [Outline], context: &Context) -> Result<Self, Error> {
        let mut names = Self::default();
        names.given.extend(context.data_names().map(Name::from));
        let mut written = FxHashSet::default();
        let is_complex = outlines.iter().any(|outline| matches!(outline.head, Head::Imaginary(_)));
        for outline in outlines.iter_mut() {
            names.learn_head(outline);
            each_level(&mut outline.tokens, &mut |tokens| {
                for (at, name) in tokens.iter().enumerate().filter_map(|(at, token)| Some((at, token.name()?))) {
                    written.insert(name.clone());
                    if next_after(tokens, at) != Next::Bracket {
                        names.plain.insert(name.clone());
                    }
                    if let Some(inside) = tokens.get(at + 1).and_then(|next| next.inside(Bracket::Round))
                        && spelled(name).is_some()
                        && (is_complex || inside.iter().any(|token| token.is(",")))
                    {
                        names.calls.insert(name.clone());
                    }
                    if tokens.get(at + 1).is_some_and(|next| next.is("=")) {
                        names.local.insert(name.clone());
                    }
                }
                Ok::<(), Error>(())
            })?;
        }
        let set = context.set.iter().filter_map(|(name, _)| written.get(&**name)).filter(|name| !is_callable(name));
        names.given.extend(set.cloned().collect::<Vec<_>>());
        written.extend(names.given.iter().chain(&names.local).cloned());

        let mut splitter = Splitter {
            names: &names,
            factors: FxHashSet::default(),
            decided: FxHashMap::default(),
            warnings: Vec::new(),
        };
        let mut by_length: Vec<Name> = written.into_iter().filter(|name| !names.is_built_in(name)).collect();
        by_length.sort_by_key(|name| name.len());
        for name in by_length {
            if names.is_whole(&name) || splitter.ways_to_split(&name, Next::Other).is_empty() {
                splitter.factors.insert(name);
            }
        }
        outlines
            .iter_mut()
            .try_for_each(|outline| each_level(&mut outline.tokens, &mut |tokens| splitter.split_all(tokens)))?;
        let (split_any, warnings) = (splitter.decided.values().any(|parts| parts.len() > 1), splitter.warnings);
        Ok(Self { split_any, warnings, ..names })
    }

    fn learn_head(&mut self, outline: &Outline) {
        let variables = match &outline.head {
            Head::Definition { name, parameters } => {
                if parameters.is_some() { &mut self.functions } else { &mut self.given }.insert(name.clone());
                return self.local.extend(parameters.iter().flatten().cloned());
            }
            Head::Bounds { targets } => &outline.tokens[targets.clone()],
            Head::Declaration { .. } | Head::Binary => &outline.tokens[..],
            Head::Imaginary(name) => return self.given.extend([name.clone()]),
            Head::State(name) => {
                self.states.insert(name.clone());
                return self.given.extend([name.clone()]);
            }
            _ => return,
        };
        let items = variables.split(|token| token.is(",") || token.is("in")).filter_map(variable_list).flatten();
        self.given.extend(items.filter_map(|(name, _)| name.name().cloned()));
    }

    fn is_built_in(&self, name: &str) -> bool {
        let known = is_keyword(name) || CONSTANTS.contains(&name) || (is_callable(name) && name != "gamma");
        self.functions.contains(name) || (known && !self.given.contains(name) && !self.local.contains(name))
    }

    fn is_whole(&self, name: &str) -> bool {
        let given = self.given.contains(name) || self.local.contains(name) || self.calls.contains(name);
        name.len() == 1 || name.len() > LONGEST_PRODUCT || given || is_greek(name) || self.is_built_in(name)
    }
}

struct Splitter<'a> {
    names: &'a Names,
    /// The names in use that are not themselves products.
    factors: FxHashSet<Name>,
    decided: FxHashMap<(Name, Next), Vec<Name>>,
    warnings: Vec<String>,
}

impl Splitter<'_> {
    /// Up to two ways to write `name` as two or more parts, each as the list of its parts.
    fn ways_to_split<'n>(&self, name: &'n str, next: Next) -> Vec<Vec<&'n str>> {
        let mut ways: Vec<Vec<Vec<&str>>> = vec![Vec::new(); name.len() + 1];
        ways[0].push(Vec::new());
        for (start, _) in name.char_indices() {
            if ways[start].is_empty() {
                continue;
            }
            for end in (start + 1..=name.len()).filter(|&end| name.is_char_boundary(end) && end - start < name.len()) {
                let part = &name[start..end];
                let ends_well = end == name.len()
                    && match next {
                        Next::Power => part == "e",
                        Next::Bracket => is_callable(part) || self.names.functions.contains(part),
                        Next::Other => false,
                    };
                if ends_well || part == "pi" || self.factors.contains(part) {
                    let longer: Vec<Vec<&str>> = ways[start].iter().map(|way| [&way[..], &[part]].concat()).collect();
                    ways[end].extend(longer);
                    ways[end].truncate(2);
                }
            }
        }
        ways.pop().unwrap_or_default()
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
        if let [a, b] = name.chars().collect::<Vec<_>>()[..] {
            let used = |letter: char| self.factors.contains(&*letter.to_string());
            if a.is_alphabetic() && b.is_alphabetic() && (used(a) || used(b) || (b == 'e' && next == Next::Power)) {
                let warning = format!(
                    "`{name}` is read as one variable; write `{a}*{b}` for the product, or `var {name}` to declare it"
                );
                self.warnings
                    .extend((self.warnings.len() < 20 && !self.warnings.contains(&warning)).then_some(warning));
            }
        }
        Ok(vec![name.clone()])
    }

    fn split_all(&mut self, tokens: &mut Vec<Token>) -> Result<(), Error> {
        if tokens.iter().filter_map(Token::name).all(|name| self.names.is_whole(name)) {
            return Ok(());
        }
        let following: Vec<Next> = (0..tokens.len()).map(|at| next_after(tokens, at)).collect();
        for (token, next) in std::mem::take(tokens).into_iter().zip(following) {
            let Some(name) = token.name().filter(|name| !self.names.is_whole(name)) else {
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
