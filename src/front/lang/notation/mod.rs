//! Rewrites the tokens of pasted notations as those of the core language. Tokens keep their places in the typed text.
//!
//! A form that its notation reads otherwise than mathematics does is refused.

mod calls;
mod fences;
mod heads;
mod latex;
mod operators;

use super::context::Context;
use super::lex::too_deep;
use super::token::{Bracket, Joint, Kind, Name, Token, each_level};
use super::vocabulary::COMPARISONS;
use super::words::spelled;
use crate::error::{Error, Span};
use crate::limits::BRACKET_DEPTH;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::cell::Cell;
use std::hash::BuildHasher;

/// A name of up to this length before a square bracket, such as `Re[1]`, is an array unless something else shows
/// Mathematica.
const SHORTEST_ALIAS: usize = 4;

/// What the text as a whole shows of where it came from.
#[derive(Default)]
pub struct Dialect {
    latex: bool,
    has_braces: bool,
    python: bool,
    matlab: bool,
    mathematica: bool,
    spreadsheet: bool,
    /// Whether an operator such as `.^` was met.
    has_dots: bool,
    /// Whether `**` or a call such as `Max(...)` was met.
    may_be_sympy: bool,
    is_fit: bool,
    /// Whether the text needs the definition of a real root.
    has_root: Cell<bool>,
    /// Names that the problem defines, declares or bounds, which no notation may claim.
    taken: FxHashSet<Name>,
    /// Functions that were defined as `f[x_] :=`.
    bracketed: FxHashSet<Name>,
    /// Parameters that a MATLAB function has indexed, as in `@(x) x(1)`.
    vectors: FxHashSet<Name>,
    /// Whether `E` only ever stands before an exponent that is not a number.
    e_is_a_base: bool,
}

fn token(kind: Kind, span: Span) -> Token {
    Token { kind, span, joint: Joint::Spaced }
}

fn name(text: &str, span: Span) -> Token {
    Token::word(text, span)
}

fn symbol(text: &str, span: Span) -> Token {
    Token::symbol(text, span)
}

fn number(text: &str, span: Span) -> Token {
    token(Kind::Number(text.into()), span)
}

fn round(inside: Vec<Token>, span: Span) -> Token {
    Token { kind: Kind::Group(Bracket::Round, inside), span, joint: Joint::Touching }
}

/// One factor. Curly brackets only ever group, so a name before them is not taken for a function.
fn factor(inside: Vec<Token>, span: Span) -> Token {
    token(Kind::Group(Bracket::Curly, inside), span)
}

fn call(function: &str, arguments: Vec<Token>, span: Span) -> Token {
    factor(vec![name(function, span), round(arguments, span)], span)
}

fn quotient(top: Token, bottom: Token, span: Span) -> Token {
    factor(vec![top, symbol("/", span), bottom], span)
}

fn visit_levels(tokens: &[Token], visit: &mut impl FnMut(&[Token])) {
    visit(tokens);
    tokens.iter().filter_map(Token::contents).for_each(|inside| visit_levels(inside, visit));
}

/// Rewriting adds brackets, and the later passes recurse into them.
fn check_depth(tokens: &[Token], room: usize) -> Result<(), Error> {
    let mut groups = tokens.iter().filter_map(|token| Some((token.span, token.contents()?)));
    groups.try_for_each(|(span, inside)| if room == 0 { Err(too_deep(span)) } else { check_depth(inside, room - 1) })
}

impl Dialect {
    fn learn_taken_names(&mut self, statements: &[Vec<Token>], context: &Context) {
        self.taken.extend(context.given_names().map(Name::from));
        for tokens in statements {
            let introduced: &[Token] = match &tokens[..] {
                [first, rest @ ..] if first.is_any(&["var", "integer", "binary", "imaginary", "permutation"]) => rest,
                [_, equals, ..] if equals.is("=") => &tokens[..1],
                [function, parameters, equals, ..] if equals.is("=") => {
                    self.taken.extend(function.name().cloned());
                    parameters.contents().unwrap_or_default()
                }
                [bounded, mark, ..] | [_, mark, bounded, _, _] if mark.is("in") || mark.is_any(COMPARISONS) => {
                    std::slice::from_ref(bounded)
                }
                _ => &tokens[..tokens.iter().position(|token| token.is("in")).unwrap_or(0)],
            };
            self.taken.extend(introduced.iter().filter_map(Token::name).cloned());
        }
    }

    /// Whether anything in these tokens is foreign to the core language.
    fn survey(&mut self, tokens: &[Token]) -> bool {
        let mut is_foreign = false;
        for (at, token) in tokens.iter().enumerate() {
            let next = tokens.get(at + 1);
            match &token.kind {
                Kind::Symbol(text) => {
                    self.latex |= text.starts_with('\\') && (text.len() < 4 || !text.starts_with("\\["));
                    self.mathematica |= token.is("*^");
                    self.spreadsheet |= token.is("$");
                    self.may_be_sympy |= token.is("**");
                    self.has_dots |= token.is_any(&[".^", ".*", "./"]);
                    is_foreign |= !["+", "-", "*", "/", "^", "=", "~", ",", "..", "'", "@"].contains(&&**text)
                        && !COMPARISONS.contains(&&**text);
                }
                Kind::Name(word) if !self.taken.contains(word) => {
                    let is_call = |bracket: Bracket| next.is_some_and(|next| next.inside(bracket).is_some());
                    let is_known = word.len() > 1 && calls::is_foreign(word);
                    self.mathematica |= is_known && is_call(Bracket::Square) && word.starts_with(char::is_uppercase);
                    self.spreadsheet |= is_known && is_call(Bracket::Round) && !word.contains(char::is_lowercase);
                    self.may_be_sympy |= is_known && is_call(Bracket::Round) && word.starts_with(char::is_uppercase);
                    self.python |= calls::MODULES.contains(&&**word) && next.is_some_and(|next| next.is("."));
                    self.e_is_a_base &= &**word != "E"
                        || matches!(&tokens[at + 1..], [power, exponent, ..] if power.is_any(&["^", "**"]) && !exponent.is_number());
                    let is_long_alias =
                        word.len() > SHORTEST_ALIAS && word.starts_with(char::is_uppercase) && spelled(word).is_some();
                    self.mathematica |= is_long_alias && is_call(Bracket::Square);
                    is_foreign |= is_known
                        || (is_long_alias && is_call(Bracket::Square))
                        || token.is_any(&["E", "Pi", "M_PI", "else"])
                        || (word.ends_with('_') && is_call(Bracket::Curly));
                }
                Kind::Group(Bracket::Curly, _) if at > 0 && tokens[at - 1].is("in") => {}
                Kind::Group(Bracket::Curly, _) => (self.has_braces, is_foreign) = (true, true),
                _ => {}
            }
        }
        is_foreign
    }
}

/// Returns whether any notation was met.
pub fn translate(statements: &mut Vec<Vec<Token>>, context: &Context) -> Result<bool, Error> {
    let mut dialect = Dialect { e_is_a_base: true, is_fit: context.fit, ..Dialect::default() };
    let mut is_foreign = heads::rewrite(statements, &mut dialect)?;
    dialect.learn_taken_names(statements, context);
    statements.iter().for_each(|tokens| visit_levels(tokens, &mut |level| is_foreign |= dialect.survey(level)));
    if !is_foreign {
        return Ok(false);
    }
    let before = FxBuildHasher.hash_one(&statements);
    let is_table = |tokens: &&Vec<Token>| matches!(&tokens[..], [_, equals, list] if equals.is("=") && list.inside(Bracket::Square).is_some());
    if let Some(table) = statements.iter().find(is_table).filter(|_| dialect.python) {
        let error = table[0].span.error("a list is counted from 0 in Python, and a table from 1 here");
        return Err(error.with_help("write the formula without `lambda`, `def` or `np.`, and count from 1"));
    }
    latex::rewrite(statements, &dialect)?;
    for tokens in statements.iter_mut() {
        each_level(tokens, &mut |level| {
            operators::respell(level, &dialect)?;
            calls::rewrite(level, &dialect)?;
            fences::rewrite(level)?;
            operators::restructure(level)
        })?;
        check_depth(tokens, 3 * BRACKET_DEPTH)?;
    }
    let is_changed = FxBuildHasher.hash_one(&statements) != before;
    statements.retain(|tokens| !tokens.is_empty());
    if dialect.has_root.get() {
        statements.splice(..0, super::lex::statements(latex::ROOT_DEFINITION)?);
    }
    Ok(is_changed
        || dialect.latex
        || dialect.has_braces
        || dialect.has_dots
        || dialect.python
        || dialect.matlab
        || dialect.mathematica
        || dialect.spreadsheet)
}
