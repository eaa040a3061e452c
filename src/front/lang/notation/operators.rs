//! Other languages' operators.

use super::{Dialect, call, name, number, symbol};
use crate::error::Error;
use crate::front::lang::lex::too_deep;
use crate::front::lang::token::{Bracket, Joint, Kind, Token, span_of, spell};
use crate::front::lang::vocabulary::{is_callable, is_greek};
use crate::phrase::{OptionName, phrase};

const SPELLINGS: &[(&str, &str)] =
    &[("**", "^"), (".^", "^"), ("./", "/"), ("×", "*"), (":=", "="), ("<>", "!="), ("~=", "!="), ("==>", "=>")];
/// The most branches of `a if c else b if d else ...`.
const MOST_BRANCHES: usize = 100;

/// The place after the signs and the one operand, with its arguments or indices, that start at `at`.
fn after_operand(tokens: &[Token], at: usize) -> usize {
    let start = at + tokens[at..].iter().take_while(|token| token.is_any(&["+", "-"])).take(8).count();
    let is_applied = tokens.get(start).is_some_and(|token| token.name().is_some())
        && tokens.get(start + 1).is_some_and(|next| next.contents().is_some());
    start + 1 + usize::from(is_applied)
}

fn refuse_other_meanings(tokens: &[Token], dialect: &Dialect) -> Result<(), Error> {
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| matches!(token.kind, Kind::Symbol(_))) {
        let power = tokens.get(after_operand(tokens, at + 1)).filter(|next| next.is_any(&["^", ".^"]));
        let groups_left = |next: &Token| {
            token.is(".^") || (token.is("^") && (next.is(".^") || dialect.matlab || dialect.spreadsheet))
        };
        let span = token.span.to(power.unwrap_or(token).span);
        let is_sign = token.is("-") && (at == 0 || !tokens[at - 1].is_operand());
        let (message, help) = match (power, &tokens[at + 1..]) {
            (Some(next), _) if groups_left(next) => (
                "powers group to the left in this notation, and to the right in mathematics",
                "write `(a^b)^c` or `a^(b^c)`",
            ),
            (Some(_), _) if is_sign && dialect.spreadsheet => {
                ("a spreadsheet reads `-x^2` as `(-x)^2`, and mathematics as `-(x^2)`", "write the one that you mean")
            }
            (_, [first, times, ten, raised, ..])
                if token.is("/") && first.is_number() && times.is("×") && ten.is_number() && raised.is("^") =>
            {
                ("it is not clear whether the power of ten is part of the divisor", "write the number as in `1.5e-3`")
            }
            _ if token.is(":") && dialect.spreadsheet => {
                let help =
                    phrase!["write the terms out, or give the table with ", OptionName::Data.alone(), " and use `sum`"];
                return Err(span.error("a range of cells has no values here").with_help(help));
            }
            _ => continue,
        };
        return Err(span.error(message).with_help(help));
    }
    Ok(())
}

/// Replaces symbols by those of the core language, unless they mean something else there.
pub fn respell(tokens: &mut Vec<Token>, dialect: &Dialect) -> Result<(), Error> {
    join_pieces(tokens);
    refuse_other_meanings(tokens, dialect)?;
    for token in tokens {
        if let Some((_, core)) = SPELLINGS.iter().find(|(foreign, _)| token.is(foreign)) {
            token.kind = Kind::Symbol((*core).into());
        }
    }
    Ok(())
}

/// Makes words and numbers of `$B$2`, `1.5*^-3`, `s.t.` and `&&`.
fn join_pieces(tokens: &mut Vec<Token>) {
    let typed = std::mem::take(tokens);
    let mut at = 0;
    while let Some(first) = typed.get(at) {
        let span = |count: usize| span_of(&typed[at..at + count], first.span);
        let joined = |count: usize| {
            typed[at..at + count]
                .iter()
                .filter(|token| !token.is("$"))
                .map(|token| spell(std::slice::from_ref(token)).replace("*^", "e"))
                .collect::<String>()
        };
        let is_whole = |token: &Token| matches!(&token.kind, Kind::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()));
        let is_cell =
            |token: &Token| token.name().is_some_and(|name| name.starts_with(|c: char| c.is_ascii_uppercase()));
        let (count, token) = match &typed[at..] {
            [lock, column, second, row, ..] if lock.is("$") && is_cell(column) && second.is("$") && is_whole(row) => {
                (4, name(&joined(4), span(4)))
            }
            [column, lock, row, ..] if is_cell(column) && lock.is("$") && is_whole(row) => {
                (3, name(&joined(3), span(3)))
            }
            [lock, cell, ..] if lock.is("$") && is_cell(cell) => (2, name(&joined(2), span(2))),
            [digits, times, sign, power, ..]
                if digits.is_number() && times.is("*^") && sign.is_any(&["+", "-"]) && is_whole(power) =>
            {
                (4, number(&joined(4), span(4)))
            }
            [digits, times, power, ..] if digits.is_number() && times.is("*^") && is_whole(power) => {
                (3, number(&joined(3), span(3)))
            }
            [s, dot, t, second, ..] if s.is("s") && dot.is(".") && t.is("t") && second.is(".") => {
                tokens.push(name("subject", span(4)));
                (4, name("to", span(4)))
            }
            [dot, t, ..] if dot.is(".") && t.is("T") && t.joint == Joint::Touching => (2, symbol("'", span(2))),
            [norm, dot, cdf, ..] if norm.is("norm") && dot.is(".") && cdf.is("cdf") => (3, name("normcdf", span(3))),
            [and, ..] if and.is_any(&["&", "&&"]) => (1, name("and", span(1))),
            _ => (1, first.clone()),
        };
        tokens.push(Token { joint: first.joint, ..token });
        at += count;
    }
}

/// A root sign has no bar in plain text, so it takes one atom, and only if no factor could be under it too.
fn roots(tokens: &mut Vec<Token>) -> Result<(), Error> {
    let mut rest = std::mem::take(tokens).into_iter().peekable();
    while let Some(sign) = rest.next() {
        if !sign.is_any(&["√", "∛"]) {
            tokens.push(sign);
            continue;
        }
        let is_atom = |token: &Token| {
            token.name().is_none_or(|word| {
                !is_callable(word) && (word.chars().filter(|c| c.is_alphabetic()).count() == 1 || is_greek(word))
            })
        };
        let under = rest.next_if(|next| next.is_operand() && is_atom(next));
        let goes_on = rest.peek().is_some_and(|next| {
            next.is("^") || (next.is_operand() && !next.name().is_some_and(|word| is_callable(word)))
        });
        let Some(under) = under.filter(|under| under.contents().is_some() || !goes_on) else {
            return Err(sign
                .span
                .error("it is not clear how far this root reaches")
                .with_help("write `√(2x)` or `√(2) x`"));
        };
        let span = sign.span.to(under.span);
        tokens
            .push(Token { joint: sign.joint, ..call(if sign.is("√") { "sqrt" } else { "cbrt" }, vec![under], span) });
    }
    Ok(())
}

/// Python's `a if c else b`, in one item of a list.
fn choice(tokens: &[Token]) -> Result<Vec<Token>, Error> {
    let head =
        tokens.iter().rposition(|token| token.is_any(&["=", "~", "minimize", "maximize"])).map_or(0, |at| at + 1);
    let mut branches: Vec<&[Token]> = tokens[head..].split(|token| token.is("else")).collect();
    let span = span_of(tokens, Default::default());
    let mut otherwise = branches.pop().unwrap_or_default().to_vec();
    if branches.len() > MOST_BRANCHES {
        return Err(too_deep(span));
    }
    for branch in branches.into_iter().rev() {
        let is_infix = |&at: &usize| branch[at].is("if") && branch[at - 1].is_operand();
        let at = (1..branch.len())
            .find(is_infix)
            .ok_or_else(|| span.error("this `else` has no `if`").with_help("write `if(x < 0, a, b)`"))?;
        otherwise = vec![call("if", [&branch[at + 1..], &branch[..at], &otherwise].join(&symbol(",", span)), span)];
    }
    Ok([&tokens[..head], &otherwise].concat())
}

/// The operators that take their operands in another order than the core language.
pub fn restructure(tokens: &mut Vec<Token>) -> Result<(), Error> {
    roots(tokens)?;
    if let Some(comma) = tokens.iter().find(|token| token.is("else")).map(|word| symbol(",", word.span)) {
        *tokens = tokens
            .split(|token| token.is(","))
            .map(choice)
            .collect::<Result<Vec<_>, _>>()?
            .join(&Token { joint: Joint::Touching, ..comma });
    }
    // After a function's name, a translated factor is its whole argument if it was fenced, as in `ln|x| y`.
    for at in 1..tokens.len() {
        if tokens[at - 1].name().is_some_and(|word| is_callable(word))
            && let Kind::Group(bracket @ Bracket::Curly, inside) = &mut tokens[at].kind
            && inside.first().is_some_and(|first| first.is_any(&["abs", "floor", "ceil"]))
        {
            *bracket = Bracket::Round;
        }
    }
    Ok(())
}
