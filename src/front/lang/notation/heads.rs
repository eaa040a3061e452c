//! The ways in which other languages begin a formula: `lambda x:`, `def`, `@(x)`, `f[x_] :=`, `=` and `$`.

use super::{Dialect, name, round, symbol};
use crate::error::Error;
use crate::front::lang::token::{Bracket, Joint, Kind, Name, Token, each_level, mentions, span_of, split_at_commas};
use rustc_hash::FxHashSet;

/// The most parameters, and the most local names, of a Python function.
const MOST_LOCALS: usize = 100;

/// `name(parameters) = body`. A function that was not given a name gets one.
fn define(before: &[Token], parameters: Token, body: &[Token]) -> Vec<Token> {
    let span = parameters.span;
    let start = match before {
        [given, equals] if equals.is("=") => vec![given.clone()],
        keyword => [keyword, &[name("objective", span)]].concat(),
    };
    [&start[..], &[parameters, symbol("=", span)], body].concat()
}

fn strip_math_marks(tokens: &mut Vec<Token>) {
    let is_cell = matches!(&tokens[..], [_, _, second, row, ..] if second.is("$") && row.is_number());
    let count = tokens.iter().take_while(|token| token.is("$")).count();
    if count > 0 && !is_cell && tokens.last().is_some_and(|last| last.is("$")) {
        tokens.drain(..count);
        tokens.truncate(tokens.len() - tokens.iter().rev().take_while(|token| token.is("$")).count());
    }
    tokens.retain(|token| !token.is_any(&["\\[", "\\]", "\\(", "\\)"]));
}

/// Reads `x(1)` as `x[1]` for these names. Returns those that were met so.
fn index(tokens: &mut Vec<Token>, vectors: &FxHashSet<Name>) -> Result<FxHashSet<Name>, Error> {
    let mut indexed = FxHashSet::default();
    each_level(tokens, &mut |level| {
        for at in 1..level.len() {
            if let Some(name) = level[at - 1].name().filter(|&name| vectors.contains(name)).cloned()
                && let Token { kind: Kind::Group(bracket @ Bracket::Round, _), joint: Joint::Touching, .. } =
                    &mut level[at]
            {
                *bracket = Bracket::Square;
                indexed.insert(name);
            }
        }
        Ok::<(), Error>(())
    })?;
    Ok(indexed)
}

/// Rewrites a head that takes no more than its own statement. Returns whether there was one.
fn rewrite_one(tokens: &mut Vec<Token>, dialect: &mut Dialect) -> Result<bool, Error> {
    let find = |text: &str| tokens.iter().position(|token| token.is(text));
    match (find("lambda").zip(find(":")), find("@"), &tokens[..]) {
        (Some((at, colon)), ..) if at <= 2 && at + 1 < colon => {
            dialect.python = true;
            *tokens = define(
                &tokens[..at],
                round(tokens[at + 1..colon].to_vec(), tokens[at].span.to(tokens[colon].span)),
                &tokens[colon + 1..],
            );
        }
        (_, Some(at @ ..=2), _)
            if !tokens[..at].last().is_some_and(Token::is_operand)
                && let Some(parameters) = tokens.get(at + 1).and_then(|group| group.inside(Bracket::Round)) =>
        {
            let mut body = tokens[at + 2..].to_vec();
            dialect.vectors.extend(index(&mut body, &parameters.iter().filter_map(Token::name).cloned().collect())?);
            dialect.matlab = true;
            *tokens = define(&tokens[..at], tokens[at + 1].clone(), &body);
        }
        (.., [function, patterns, equals, body @ ..])
            if equals.is_any(&[":=", "="])
                && let Some(inside) = patterns.inside(Bracket::Square)
                && inside.iter().all(|token| {
                    token.is(",") || token.name().is_some_and(|name| name.len() > 1 && name.ends_with('_'))
                }) =>
        {
            let bare = |token: &Token| {
                token.name().map_or(token.clone(), |pattern| name(pattern.trim_end_matches('_'), token.span))
            };
            dialect.bracketed.extend(function.name().cloned());
            dialect.mathematica = true;
            *tokens = define(
                &[function.clone(), symbol("=", equals.span)],
                round(inside.iter().map(bare).collect(), patterns.span),
                body,
            );
        }
        (.., [equals, _, ..]) if equals.is("=") => {
            dialect.spreadsheet = true;
            tokens.remove(0);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// A Python function. Each of its local names becomes a function of the same parameters.
fn python_function(
    head: &[Token],
    rest: &mut impl Iterator<Item = Vec<Token>>,
    out: &mut Vec<Vec<Token>>,
) -> Result<(), Error> {
    let malformed = |tokens: &[Token]| {
        let error = span_of(tokens, head[0].span).error("this is more of Python than a formula can hold");
        error.with_help("a function may have plain parameters, a few assignments such as `r = x**2`, and one `return`")
    };
    let [_, function, parameters, colon, first @ ..] = head else { return Err(malformed(head)) };
    let is_plain = |inside: &[Token]| {
        inside.len() < 2 * MOST_LOCALS && inside.iter().all(|token| token.is(",") || token.name().is_some())
    };
    let inside = parameters
        .inside(Bracket::Round)
        .filter(|inside| colon.is(":") && is_plain(inside))
        .ok_or_else(|| malformed(head))?;
    let mut locals: Vec<Name> = Vec::new();
    for line in Some(first.to_vec()).filter(|line| !line.is_empty()).into_iter().chain(rest) {
        let (defined, mut body) = match &line[..] {
            [word, body @ ..] if word.is("return") => (function, body.to_vec()),
            [local, equals, body @ ..]
                if equals.is("=")
                    && locals.len() < MOST_LOCALS
                    && local.name().is_some_and(|name| !inside.iter().any(|token| token.is(name))) =>
            {
                (local, body.to_vec())
            }
            _ => return Err(malformed(&line)),
        };
        each_level(&mut body, &mut |level| {
            let with_arguments = |token: Token| {
                let arguments =
                    token.name().filter(|name| locals.contains(name)).map(|_| round(inside.to_vec(), token.span));
                std::iter::once(token).chain(arguments)
            };
            *level = std::mem::take(level).into_iter().flat_map(with_arguments).collect();
            Ok::<(), Error>(())
        })?;
        out.push(define(&[defined.clone(), symbol("=", colon.span)], parameters.clone(), &body));
        if line[0].is("return") {
            return Ok(());
        }
        locals.extend(defined.name().cloned());
    }
    Err(malformed(head))
}

/// The items of a Mathematica list, or the one item that is no list.
fn items(tokens: &[Token]) -> Vec<&[Token]> {
    match tokens {
        [list] if let Some(inside) = list.inside(Bracket::Curly) => split_at_commas(inside),
        _ => vec![tokens],
    }
}

/// Mathematica's `||`. Elsewhere, bars are those of an absolute value.
fn read_bars_as_or(level: &mut Vec<Token>) -> Result<(), Error> {
    level.dedup_by(|second, first| {
        let is_double = first.is("|") && second.is("|");
        if is_double {
            *first = name("or", first.span.to(second.span));
        }
        is_double
    });
    Ok(())
}

/// Mathematica's `Element[m, Integers]` and `m \[Element] Integers`.
fn read_membership(level: &mut Vec<Token>) -> Result<(), Error> {
    let mut rest = std::mem::take(level).into_iter().peekable();
    while let Some(token) = rest.next() {
        let arguments = rest.peek().filter(|_| token.is("Element")).and_then(|call| call.inside(Bracket::Square));
        match arguments.map(split_at_commas).as_deref() {
            Some([members, [set]]) if set.is_any(&["Integers", "Reals"]) => {
                level.extend([members, &[name("in", token.span), set.clone()][..]].concat());
                rest.next();
            }
            _ if token.is("\\[Element]") => level.push(name("in", token.span)),
            _ => level.push(token),
        }
    }
    Ok(())
}

/// The statements of Mathematica's `NMinimize[{f, constraints}, {x, y}]` or `Solve[equations, {x, y}]`, which may end in
/// `Reals` or `Integers`.
///
/// A variable written `{x, from, to}` only says where a search should start, which is not needed here.
fn mathematica_problem(word: &Token, call: &Token) -> Option<Vec<Vec<Token>>> {
    let has_objective = word.is_any(&["Minimize", "NMinimize", "Maximize", "NMaximize"]);
    let command = word.name().filter(|_| has_objective || word.is_any(&["Solve", "NSolve"]))?;
    let (problem, variables, domain) = match split_at_commas(call.inside(Bracket::Square)?)[..] {
        [problem] if !has_objective => (problem, &[][..], "var"),
        [problem, variables] => (problem, variables, "var"),
        [problem, variables, [domain]] if domain.is("Reals") => (problem, variables, "var"),
        [problem, variables, [domain]] if domain.is("Integers") => (problem, variables, "integer"),
        _ => return None,
    };
    let span = word.span;
    let mut parts = items(problem).into_iter();
    let mut statements = Vec::new();
    if has_objective {
        statements.push([&[name(command.trim_start_matches('N'), span)], parts.next()?].concat());
    }
    for constraint in parts.flat_map(items) {
        let mut tokens = [&[name("subject", span), name("to", span)], constraint].concat();
        each_level(&mut tokens, &mut read_bars_as_or).ok()?;
        statements.push(tokens);
    }
    for variable in items(variables).into_iter().filter(|variable| !variable.is_empty()) {
        statements.push([&[name(domain, span)], items(variable)[0]].concat());
    }
    Some(statements)
}

/// Returns whether anything was rewritten.
pub fn rewrite(statements: &mut Vec<Vec<Token>>, dialect: &mut Dialect) -> Result<bool, Error> {
    let mut rest = std::mem::take(statements).into_iter();
    let mut is_changed = false;
    while let Some(mut tokens) = rest.next() {
        let length = tokens.len();
        strip_math_marks(&mut tokens);
        dialect.latex |= tokens.len() < length;
        if mentions(&tokens, &|token| token.is_any(&["Element", "\\[Element]"])) > 0 {
            each_level(&mut tokens, &mut read_membership)?;
        }
        // A definition may have a parameter of its own by that name.
        if !dialect.vectors.is_empty() && !tokens.iter().any(|token| token.is("=")) {
            index(&mut tokens, &dialect.vectors)?;
        }
        match &tokens[..] {
            [] => {}
            [word, module, ..] if word.is_any(&["import", "from"]) && module.is_any(super::calls::MODULES) => {
                dialect.python = true
            }
            [word, function, _, ..] if word.is("def") && function.name().is_some() => {
                dialect.python = true;
                python_function(&tokens, &mut rest, statements)?;
            }
            [word, call] if let Some(problem) = mathematica_problem(word, call) => {
                dialect.mathematica = true;
                statements.extend(problem);
            }
            _ => {
                is_changed |= rewrite_one(&mut tokens, dialect)?;
                statements.push(tokens);
            }
        }
    }
    Ok(is_changed || dialect.python || dialect.latex)
}
