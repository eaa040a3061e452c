//! Decides what each name is.
//!
//! A name that the problem defines, declares or bounds is what it says. Any other is a variable, unless it splits into
//! other names (`split`). If the way it is used (`evidence`) makes a second reading likely (`rivals`), the problem is refused.

mod evidence;
mod objective;
mod products;
mod rival;
mod rivals;
mod shadows;
mod slips;
mod split;
mod units;

pub use split::is_product_of;

use super::context::Context;
use super::outline::{Head, Outline, range_indices, variable_list};
use super::token::{Bracket, Name, Token, each_level};
use super::vocabulary::{COMPARISONS, CONSTANTS, is_callable, is_keyword};
use super::words::spelled;
use crate::error::Error;
use evidence::Evidence;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Names {
    /// The functions that the problem defines.
    pub functions: FxHashSet<Name>,
    /// Names that are defined, declared, bounded or given as data. They hide built-in ones.
    pub given: FxHashSet<Name>,
    /// The variables that the problem declares or bounds.
    declared: FxHashSet<Name>,
    /// The definitions that are not functions.
    defined: FxHashSet<Name>,
    /// The columns and arrays of the data.
    columns: FxHashSet<Name>,
    /// The unknown functions of differential equations.
    pub states: FxHashSet<Name>,
    /// Parameters of functions, and indices of ranges.
    local: FxHashSet<Name>,
    /// Names that stand somewhere without a round bracket after them.
    pub plain: FxHashSet<Name>,
    /// Names that stand somewhere as an index in square brackets.
    pub subscripts: FxHashSet<Name>,
    /// Free words that can only be calls here, and so are never split.
    calls: FxHashSet<Name>,
    /// The definition to minimise, in a problem that states no objective.
    pub objective: Option<Name>,
    pub split_any: bool,
}

/// The problem as it was typed.
#[derive(Clone, Copy)]
pub struct Typed<'t> {
    pub text: &'t str,
    /// Whether it is in another language's notation.
    pub is_pasted: bool,
}

impl Names {
    pub fn resolve(outlines: &mut [Outline], typed: Typed, context: &Context) -> Result<Self, Error> {
        let mut names = Self::default();
        let written = names.learn(outlines, context)?;
        names.split_any = split::split_names(outlines, &names, written)?;
        context.check_time()?;

        let evidence = Evidence::gather(outlines, &names, typed, context);
        shadows::check(&evidence)?;
        rivals::check(&evidence)?;
        names.objective = objective::implied(&evidence)?;
        Ok(names)
    }

    /// Takes in what the statements say outright, and returns every name that is written or given.
    fn learn(&mut self, outlines: &mut [Outline], context: &Context) -> Result<FxHashSet<Name>, Error> {
        self.columns.extend(context.data_names().map(Name::from));
        self.given.extend(self.columns.iter().cloned());
        let mut written = FxHashSet::default();
        let is_complex = outlines.iter().any(|outline| matches!(outline.head, Head::Imaginary(_)));
        for outline in outlines.iter_mut() {
            self.learn_head(outline);
            each_level(&mut outline.tokens, &mut |tokens| {
                self.learn_level(tokens, is_complex);
                written.extend(tokens.iter().filter_map(Token::name).cloned());
                Ok::<(), Error>(())
            })?;
        }
        let set = context.set.iter().filter_map(|(name, _)| written.get(&**name)).filter(|name| !is_callable(name));
        self.given.extend(set.cloned());
        written.extend(self.given.iter().chain(&self.local).cloned());
        Ok(written)
    }

    fn learn_level(&mut self, tokens: &[Token], is_complex: bool) {
        self.local.extend(range_indices(tokens).cloned());
        for (at, token) in tokens.iter().enumerate() {
            let Some(name) = token.name() else { continue };
            let next = tokens.get(at + 1);
            if let Some(indices) = next.and_then(|next| next.inside(Bracket::Square)) {
                self.subscripts.extend(indices.iter().filter_map(Token::name).cloned());
            }
            let Some(arguments) = next.and_then(|next| next.inside(Bracket::Round)) else {
                self.plain.insert(name.clone());
                continue;
            };
            if spelled(name).is_some() && (is_complex || arguments.iter().any(|token| token.is(","))) {
                self.calls.insert(name.clone());
            }
        }
    }

    fn learn_head(&mut self, outline: &Outline) {
        let variables = match &outline.head {
            Head::Definition { name, parameters } => {
                if let Some(parameters) = parameters {
                    self.functions.insert(name.clone());
                    self.local.extend(parameters.iter().cloned());
                } else {
                    self.given.insert(name.clone());
                    self.defined.insert(name.clone());
                }
                return;
            }
            Head::Bounds { targets } => &outline.tokens[targets.clone()],
            Head::Declaration { .. } | Head::Binary | Head::Permutation => &outline.tokens[..],
            Head::Elements => {
                self.defined.extend(outline.tokens[0].name().cloned());
                return self.given.extend(outline.tokens[0].name().cloned());
            }
            Head::Imaginary(name) => return self.given.extend([name.clone()]),
            Head::State(name) => {
                self.states.insert(name.clone());
                return self.given.extend([name.clone()]);
            }
            _ => return,
        };
        let end = variables.iter().position(|token| token.is("in") || token.is_any(COMPARISONS));
        let items = variables[..end.unwrap_or(variables.len())].split(|token| token.is(","));
        for (token, _) in items.filter_map(variable_list).flatten() {
            self.given.extend(token.name().cloned());
            self.declared.extend(token.name().cloned());
        }
    }

    /// Whether a name is declared as a variable, or stands in the problem with no other meaning.
    pub fn is_variable_name(&self, name: &str) -> bool {
        let is_free = self.plain.contains(name) && !self.given.contains(name) && !self.is_built_in(name);
        self.declared.contains(name) || (is_free && name.len() > 1)
    }

    fn is_built_in(&self, name: &str) -> bool {
        let known = is_keyword(name) || CONSTANTS.contains(&name) || (is_callable(name) && name != "gamma");
        self.functions.contains(name) || (known && !self.given.contains(name) && !self.local.contains(name))
    }
}
