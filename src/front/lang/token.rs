//! Tokens, with the contents of each pair of brackets as one token.

use super::vocabulary::is_keyword;
use crate::budget::{NODE_WORK, checkpoint};
use crate::error::Span;
use std::rc::Rc;

pub type Name = Rc<str>;

/// Begins a group that must have a value everywhere. Only a notation can make this symbol.
pub const TOTAL: &str = "total:";

/// Stands first or last in a range whose end there is left out, as in `[0, 4)`. Only the lexer makes this symbol.
pub const OPEN_END: &str = "open end";
/// Ends a range that is a whole interval, and not its whole numbers. Only `joints` makes this symbol.
pub const CONTINUOUS: &str = "continuous range";
/// A call of `alldifferent` that is a whole constraint. It is a symbol, so that it is not taken for a variable.
pub const ALL_DIFFERENT: &str = "alldifferent";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bracket {
    Round,
    Square,
    Curly,
}

#[derive(Clone, Debug, Hash)]
pub enum Kind {
    Number(Rc<str>),
    Name(Name),
    Symbol(Rc<str>),
    /// What was in quotes.
    Text(Rc<str>),
    Group(Bracket, Vec<Token>),
}

/// How a token follows the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    Spaced,
    Touching,
    /// The two were written as one name.
    Split,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    pub joint: Joint,
}

/// What a token says, not where it stands.
impl std::hash::Hash for Token {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

impl Token {
    pub fn word(text: &str, span: Span) -> Self {
        Self { kind: Kind::Name(text.into()), span, joint: Joint::Spaced }
    }

    pub fn symbol(text: &str, span: Span) -> Self {
        Self { kind: Kind::Symbol(text.into()), span, joint: Joint::Spaced }
    }

    /// Whether this is the given symbol or word.
    pub fn is(&self, text: &str) -> bool {
        matches!(&self.kind, Kind::Symbol(spelling) | Kind::Name(spelling) if **spelling == *text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn name(&self) -> Option<&Name> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// Whether this is a number, a bracket or a name that may have a value. A sign after it adds or subtracts.
    pub fn is_operand(&self) -> bool {
        !matches!(self.kind, Kind::Symbol(_)) && !self.name().is_some_and(|name| is_keyword(name))
    }

    pub fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number(_))
    }

    /// Whether this is the number that is written so.
    pub fn is_digits(&self, text: &str) -> bool {
        matches!(&self.kind, Kind::Number(digits) if **digits == *text)
    }

    /// What is inside brackets of any kind.
    pub fn contents(&self) -> Option<&[Token]> {
        if let Kind::Group(_, inside) = &self.kind { Some(inside) } else { None }
    }

    pub fn inside(&self, bracket: Bracket) -> Option<&[Token]> {
        match &self.kind {
            Kind::Group(opened_by, inside) if *opened_by == bracket => Some(inside),
            _ => None,
        }
    }
}

/// From the first token to the last, or `fallback` if there are none.
pub fn span_of(tokens: &[Token], fallback: Span) -> Span {
    tokens.first().zip(tokens.last()).map_or(fallback, |(first, last)| first.span.to(last.span))
}

pub fn split_at_commas(tokens: &[Token]) -> Vec<&[Token]> {
    tokens.split(|token| token.is(",")).collect()
}

/// How many of these tokens, and of those in their brackets, are of a kind.
pub fn mentions(tokens: &[Token], is_wanted: &impl Fn(&Token) -> bool) -> usize {
    let inside = |token: &Token| token.contents().map_or(0, |contents| mentions(contents, is_wanted));
    tokens.iter().map(|token| usize::from(is_wanted(token)) + inside(token)).sum()
}

/// Calls `visit` on these tokens and on the contents of every bracket among them, innermost first.
pub fn each_level<E>(
    tokens: &mut Vec<Token>,
    visit: &mut impl FnMut(&mut Vec<Token>) -> Result<(), E>,
) -> Result<(), E> {
    for token in tokens.iter_mut() {
        checkpoint(NODE_WORK);
        if let Kind::Group(_, inside) = &mut token.kind {
            each_level(inside, visit)?;
        }
    }
    visit(tokens)
}

/// The tokens as text for a message, cut short if they are long.
pub fn spell(tokens: &[Token]) -> String {
    const LONGEST: usize = 70;
    let mut text = String::new();
    for token in tokens {
        if text.len() > LONGEST {
            return text + "...";
        }
        if token.joint == Joint::Spaced && !text.is_empty() {
            text.push(' ');
        }
        match &token.kind {
            _ if token.is_any(&[OPEN_END, CONTINUOUS]) => {}
            Kind::Number(spelling) | Kind::Name(spelling) | Kind::Symbol(spelling) => text.push_str(spelling),
            Kind::Text(inside) => text += &format!("\"{inside}\""),
            Kind::Group(Bracket::Square, inside) => text += &format!("[{}]", spell(inside)),
            Kind::Group(_, inside) => text += &format!("({})", spell(inside)),
        }
    }
    text
}
