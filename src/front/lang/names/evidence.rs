//! Every place where each name is used, with what stands around it.

use super::{Names, Typed};
use crate::error::Span;
use crate::front::lang::context::Context;
use crate::front::lang::outline::{Head, Outline, range_indices};
use crate::front::lang::token::{Bracket, Joint, Kind, Token};
use crate::front::lang::vocabulary::{COMPARISONS, is_callable, is_keyword};
use crate::front::lang::words::spelled;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many tokens to each side of a name are looked at for its term, which keeps a long product linear in time.
const TERM_REACH: usize = 16;

/// What the brackets around a name belong to.
#[derive(Clone, Copy, Default)]
pub struct Inside {
    pub brackets: bool,
    pub subscript: bool,
    /// Whether the innermost bracket is the argument of `exp`, or an exponent of `e`.
    pub exponential: bool,
    pub sine: bool,
    pub modulus: bool,
    /// Whether it is within `re`, `im`, `arg` or `conj`.
    pub complex_part: bool,
}

impl Inside {
    /// What holds within the bracket at `at`.
    fn entering(self, level: &[Token], at: usize) -> Self {
        let function = at.checked_sub(1).and_then(|before| level[before].name()).map_or("", |name| name);
        let word = spelled(function).map_or("", |word| word.name);
        let is_power_of_e = matches!(&level[..at], [.., base, power] if base.is_any(&["e", "E"]) && power.is("^"));
        let is_subscript = !function.is_empty() && !is_keyword(function) && level[at].inside(Bracket::Square).is_some();
        Self {
            brackets: true,
            subscript: self.subscript || (is_subscript && level[at].joint != Joint::Spaced),
            exponential: function == "exp" || is_power_of_e,
            sine: self.sine || ["sin", "cos", "tan"].contains(&function),
            modulus: self.modulus || function == "abs",
            complex_part: self.complex_part || ["re", "im", "arg", "conj"].contains(&word),
        }
    }
}

/// One place where a name stands, outside any function or range that has it as a parameter or an index.
#[derive(Clone, Copy)]
pub struct Use<'t> {
    pub statement: usize,
    pub inside: Inside,
    /// The index of a range around it that the name ends in, as `x_i` ends in `i`.
    pub trailing_index: Option<&'t str>,
    /// The tokens within the innermost brackets, and the name's place among them.
    level: &'t [Token],
    at: usize,
}

fn ends_side(token: &Token) -> bool {
    token.is_any(&[",", "=", "~", "and", "in"]) || token.is_any(COMPARISONS)
}

impl<'t> Use<'t> {
    pub fn token(&self) -> &'t Token {
        &self.level[self.at]
    }

    pub fn span(&self) -> Span {
        self.token().span
    }

    pub fn before(&self) -> &'t [Token] {
        &self.level[..self.at]
    }

    pub fn after(&self) -> &'t [Token] {
        &self.level[self.at + 1..]
    }

    /// The number that stands just before the name.
    pub fn coefficient(&self) -> Option<&'t str> {
        match &self.before().last()?.kind {
            Kind::Number(digits) => Some(digits),
            _ => None,
        }
    }

    /// The round bracket that follows the name.
    pub fn bracket(&self) -> Option<&'t Token> {
        self.after().first().filter(|next| next.inside(Bracket::Round).is_some())
    }

    /// The first token of the name's exponent, past any sign.
    pub fn exponent(&self) -> Option<&'t Token> {
        let (power, rest) = self.after().split_first()?;
        rest.iter().find(|token| !token.is_any(&["+", "-"])).filter(|_| power.is("^"))
    }

    /// Whether the name is raised to something other than a plain number, as Euler's number usually is.
    pub fn is_base_of_exponential(&self) -> bool {
        self.exponent().is_some_and(|exponent| !exponent.is_number())
    }

    fn run_between(&self, is_end: impl Fn(&Token) -> bool) -> &'t [Token] {
        let back = self.before().iter().rev().take(TERM_REACH).take_while(|token| !is_end(token)).count();
        let ahead = self.after().iter().take(TERM_REACH).take_while(|token| !is_end(token)).count();
        &self.level[self.at - back..=self.at + ahead]
    }

    /// The product that the name is a factor of.
    pub fn term(&self) -> &'t [Token] {
        self.run_between(|token| token.is_any(&["+", "-"]) || ends_side(token))
    }

    /// The side of a comparison, the body of a definition or the item of a list that the name is in.
    pub fn side(&self) -> &'t [Token] {
        self.run_between(ends_side)
    }
}

pub struct Evidence<'t> {
    pub outlines: &'t [Outline],
    pub names: &'t Names,
    pub typed: Typed<'t>,
    pub context: &'t Context,
    /// Each name with its uses, in the order of their first appearance.
    pub all: Vec<(&'t str, Vec<Use<'t>>)>,
    places: FxHashMap<&'t str, usize>,
    pub data: FxHashSet<&'t str>,
    /// The names that serve somewhere as the index of a range.
    pub indices: FxHashSet<&'t str>,
    pub has_power: bool,
    pub variable_count: usize,
}

/// The parameters and indices that are in force at a place.
struct Scope<'t> {
    statement: usize,
    parameters: FxHashSet<&'t str>,
    indices: Vec<&'t str>,
}

impl<'t> Evidence<'t> {
    pub fn gather(outlines: &'t [Outline], names: &'t Names, typed: Typed<'t>, context: &'t Context) -> Self {
        let mut evidence = Self {
            outlines,
            names,
            typed,
            context,
            all: Vec::new(),
            places: FxHashMap::default(),
            data: context.data_names().collect(),
            indices: FxHashSet::default(),
            has_power: false,
            variable_count: 0,
        };
        for (statement, outline) in outlines.iter().enumerate() {
            let parameters = match &outline.head {
                Head::Definition { parameters, .. } => parameters.iter().flatten().map(|name| &**name).collect(),
                _ => FxHashSet::default(),
            };
            let mut scope = Scope { statement, parameters, indices: Vec::new() };
            evidence.walk(&outline.tokens, &mut scope, Inside::default());
        }
        evidence.variable_count = evidence.all.iter().filter(|(name, _)| evidence.is_variable(name)).count();
        evidence
    }

    fn walk(&mut self, level: &'t [Token], scope: &mut Scope<'t>, inside: Inside) {
        let outer = scope.indices.len();
        scope.indices.extend(range_indices(level).map(|name| &**name));
        self.indices.extend(&scope.indices[outer..]);
        for (at, token) in level.iter().enumerate() {
            self.has_power |= token.is("^");
            if let Some(contents) = token.contents() {
                self.walk(contents, scope, inside.entering(level, at));
            }
            let Some(name) = token.name().map(|name| &**name) else { continue };
            if scope.parameters.contains(name) || scope.indices.contains(&name) {
                continue;
            }
            let trailing_index = scope.indices.iter().copied().find(|index| name.ends_with(index));
            let place = *self.places.entry(name).or_insert(self.all.len());
            if place == self.all.len() {
                self.all.push((name, Vec::new()));
            }
            self.all[place].1.push(Use { statement: scope.statement, inside, trailing_index, level, at });
        }
        scope.indices.truncate(outer);
    }

    pub fn uses(&self, name: &str) -> &[Use<'t>] {
        self.places.get(name).map_or(&[], |&place| &self.all[place].1)
    }

    /// Whether the problem uses a name as a value, and says nothing of what it is.
    pub fn is_undeclared(&self, name: &str) -> bool {
        let names = self.names;
        let is_time = name == "t" && !names.states.is_empty();
        let is_stated = names.given.contains(name) || names.is_built_in(name) || is_time;
        // In a fit, a word in square brackets may be a group's label.
        let is_call = |place: &Use| place.bracket().is_some() && is_function(name);
        let is_value = |place: &Use| !place.inside.subscript && !is_call(place);
        !is_stated && self.uses(name).iter().any(is_value)
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.names.declared.contains(name) || self.is_undeclared(name)
    }

    /// Whether a name is a variable, or a function's parameter.
    pub fn is_unknown(&self, name: &str) -> bool {
        self.is_variable(name) || (self.names.local.contains(name) && !self.indices.contains(name))
    }

    /// The characters that were typed for a name, which a notation may have translated.
    pub fn spelling(&self, place: &Use) -> &'t str {
        self.typed.text.get(place.span().start..place.span().end).unwrap_or_default()
    }

    /// Whether a token is a column of the data, or is a bracket with one in it.
    pub fn reads_data(&self, token: &Token) -> bool {
        token.name().is_some_and(|name| self.data.contains(&**name))
            || token.contents().is_some_and(|inside| inside.iter().any(|token| self.reads_data(token)))
    }
}

/// Whether the language has a function of this name, reserved or not.
pub fn is_function(name: &str) -> bool {
    is_callable(name) || spelled(name).is_some()
}
