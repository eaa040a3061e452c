//! Runs the grammar, and checks that brackets match.

use super::quotes;
use super::token::{Bracket, Joint, Kind, OPEN_END, Token};
use super::unicode::{Plain, SEAM};
use crate::budget::{NODE_WORK, checkpoint};
use crate::error::{Error, Span};
use crate::limits::BRACKET_DEPTH;
use pest::Parser;
use pest::iterators::Pair;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/sa.pest"]
struct Grammar;

/// The tokens of each statement that has any.
pub fn statements(typed: &str) -> Result<Vec<Vec<Token>>, Error> {
    let blanked = quotes::blanked(typed);
    let plain = Plain::new(&blanked)?;
    let text = &*plain.text;
    check_depth(text).map_err(|span| too_deep(plain.source(span)))?;
    let mut parsed = Grammar::parse(Rule::problem, text).map_err(|why| Error::new(why.variant.message()))?;
    let statements = parsed
        .next()
        .into_iter()
        .flat_map(Pair::into_inner)
        .map(|statement| tokens(statement.into_inner(), &plain, typed));
    statements.filter(|tokens| !tokens.as_ref().is_ok_and(Vec::is_empty)).collect()
}

pub fn too_deep(span: Span) -> Error {
    span.error(format!("brackets are nested more than {BRACKET_DEPTH} deep"))
        .with_help("close the ones that are left open, or give inner parts names of their own")
}

/// The grammar recurses into brackets, so their depth is checked before it runs.
fn check_depth(text: &str) -> Result<(), Span> {
    let mut depth = 0usize;
    let mut in_comment = false;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match character {
            '\n' | '\r' => in_comment = false,
            // The bracket of `\[Pi]` is counted, since the one that closes it will be.
            _ if in_comment || (is_escaped && !"[{}".contains(character)) => {}
            '#' => in_comment = true,

            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        if depth > BRACKET_DEPTH {
            return Err(Span { start: at, end: at + 1 });
        }
    }
    Ok(())
}

fn span(pair: &Pair<Rule>, plain: &Plain) -> Span {
    plain.source(Span { start: pair.as_span().start(), end: pair.as_span().end() })
}

fn tokens<'a>(pairs: impl Iterator<Item = Pair<'a, Rule>>, plain: &Plain, typed: &str) -> Result<Vec<Token>, Error> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut last_end: Option<usize> = None;
    for pair in pairs {
        checkpoint(NODE_WORK);
        let span = span(&pair, plain);
        let text = pair.as_str();
        let touching = last_end
            .replace(pair.as_span().end())
            .is_some_and(|end| plain.text[end..pair.as_span().start()].chars().all(|c| c == SEAM));
        let kind = match pair.as_rule() {
            Rule::number => Kind::Number(text.replace('_', "").into()),
            Rule::name => Kind::Name(text.into()),
            Rule::group => group(pair, tokens.last().is_some_and(|last| last.is_any(&["in", "\\in"])), plain, typed)?,
            Rule::text => Kind::Text(quotes::inside(&typed[span.start..span.end]).into()),
            Rule::stray_close => {
                return Err(span
                    .error(format!("this `{text}` closes nothing"))
                    .with_help("remove it, or open a bracket before it"));
            }
            _ => Kind::Symbol(text.into()),
        };

        tokens.push(Token { kind, span, joint: if touching { Joint::Touching } else { Joint::Spaced } });
    }
    Ok(tokens)
}

/// The brackets of a range need not match.
fn group(pair: Pair<Rule>, is_range: bool, plain: &Plain, typed: &str) -> Result<Kind, Error> {
    let mut parts = pair.into_inner();
    let open = parts.next().expect("a group starts with its bracket");
    let (bracket, wanted) = match open.as_str() {
        "(" => (Bracket::Round, ")"),
        "[" => (Bracket::Square, "]"),
        "{" => (Bracket::Curly, "}"),
        _ => (Bracket::Round, "\\}"),
    };
    match parts.next_back().filter(|last| last.as_rule() == Rule::close) {
        Some(close) if close.as_str() == wanted => Ok(Kind::Group(bracket, tokens(parts, plain, typed)?)),
        Some(close) if is_range && [("[", ")"), ("(", "]")].contains(&(open.as_str(), close.as_str())) => {
            let mut inside = tokens(parts, plain, typed)?;
            let (place, end) = if bracket == Bracket::Round { (0, open) } else { (inside.len(), close) };
            inside.insert(place, Token::symbol(OPEN_END, span(&end, plain)));
            Ok(Kind::Group(Bracket::Square, inside))
        }
        Some(close) => Err(span(&close, plain)
            .error(format!("`{}` is closed by `{}`", open.as_str(), close.as_str()))
            .with_help(format!("close it with `{wanted}`"))),
        None => Err(span(&open, plain)
            .error(format!("this `{}` is never closed", open.as_str()))
            .with_help(format!("add `{wanted}` where it should end"))),
    }
}
