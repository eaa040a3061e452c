//! LaTeX's commands, subscripts and sums.

use super::{Dialect, call, factor, name, number, quotient, round, symbol, visit_levels};
use crate::error::{Error, Span};
use crate::front::lang::lex::too_deep;
use crate::front::lang::token::{Bracket, Joint, Kind, Name, Token, each_level, spell};
use crate::front::lang::vocabulary::{is_callable, is_greek, is_keyword};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

const LAYOUT: &[&str] = &[
    ",",
    ";",
    ":",
    "!",
    " ",
    "quad",
    "qquad",
    "displaystyle",
    "textstyle",
    "limits",
    "big",
    "Big",
    "bigg",
    "Bigg",
    "bigl",
    "bigr",
    "Bigl",
    "Bigr",
    "biggl",
    "biggr",
    "left",
    "right",
];
const SYMBOLS: &[(&str, &str)] = &[
    ("cdot", "*"),
    ("times", "×"),
    ("ast", "*"),
    ("div", "/"),
    ("le", "<="),
    ("leq", "<="),
    ("leqslant", "<="),
    ("ge", ">="),
    ("geq", ">="),
    ("geqslant", ">="),
    ("lt", "<"),
    ("gt", ">"),
    ("ne", "!="),
    ("neq", "!="),
    ("implies", "=>"),
    ("Rightarrow", "=>"),
    ("forall", "∀"),
    ("sim", "~"),
    ("pm", "±"),
    ("mp", "∓"),
    ("int", "∫"),
    ("partial", "∂"),
    ("vert", "|"),
    ("lvert", "\\lvert"),
    ("rvert", "\\rvert"),
    ("lfloor", "⌊"),
    ("rfloor", "⌋"),
    ("lceil", "⌈"),
    ("rceil", "⌉"),
    ("sum", "∑"),
    ("prod", "∏"),
];
const UPRIGHT: &[&str] = &["mathrm", "operatorname", "text", "textrm", "mathit"];
/// An odd root of a negative number is real, though the power is undefined. A function writes the radicand only once.
pub const ROOT_DEFINITION: &str = "_root(_x, _n) = if(mod(_n, 2) == 1 and _x < 0, -(-_x)^(1/_n), _x^(1/_n))";
/// The most sums in one term.
const MOST_SUMS: usize = 32;

type Rest = VecDeque<Token>;

/// The pieces of a name as TeX sets them: `ax_1y` is `a`, `x`, `_`, `1`, `y`. `None` for a word such as `unit_cost`.
fn atoms(word: &str, is_latex: bool) -> Option<Vec<&str>> {
    if let Some(stem) = word.strip_suffix('_').filter(|stem| stem.len() > 2 && !stem.contains('_') || !is_latex) {
        return Some([stem, "_"].into_iter().filter(|part| !part.is_empty()).collect());
    }
    let is_known = is_callable(word)
        || is_keyword(word)
        || is_greek(word)
        || super::calls::is_foreign(word)
        || word == "inf"
        || word == "to";
    let is_short = word.split('_').all(|part| part.len() <= 3)
        && word.is_ascii()
        && (word.contains('_') || word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let runs = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let is_label = word
        .split_once('_')
        .is_some_and(|(_, rest)| rest.len() > 1 && rest.bytes().all(|byte| byte.is_ascii_alphabetic()));
    (is_latex && is_short && !is_known && !is_label).then(|| runs.filter_map(|run| str::from_utf8(run).ok()).collect())
}

fn split_names(tokens: Vec<Token>, dialect: &Dialect) -> Rest {
    let mut out = Rest::new();
    let mut rest = tokens.into_iter().peekable();
    while let Some(token) = rest.next() {
        let has_subscript = dialect.latex || rest.peek().is_some_and(|next| next.inside(Bracket::Curly).is_some());
        let Some(parts) = token
            .name()
            .filter(|word| has_subscript && !dialect.taken.contains(*word))
            .and_then(|word| atoms(word, dialect.latex))
        else {
            out.push_back(token);
            continue;
        };
        out.extend(parts.into_iter().enumerate().map(|(k, part)| {
            let make = if part == "_" {
                symbol
            } else if part.starts_with(|c: char| c.is_ascii_digit()) {
                number
            } else {
                name
            };
            Token { joint: if k == 0 { token.joint } else { Joint::Split }, ..make(part, token.span) }
        }));
    }
    out
}

/// A command's argument: a group, or else one character, as in `\frac12`.
fn argument(rest: &mut Rest, command: Span, dialect: &Dialect) -> Result<Token, Error> {
    let missing = || command.error("this command lacks an argument").with_help("put each argument in braces");
    let token = rest.pop_front().ok_or_else(missing)?;
    match &token.kind {
        Kind::Number(digits) if digits.len() > 1 && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            rest.push_front(Token { joint: Joint::Touching, ..number(&digits[1..], token.span) });
            Ok(number(&digits[..1], token.span))
        }
        Kind::Symbol(_) => commands(Rest::from([token]), dialect)?.pop().filter(Token::is_operand).ok_or_else(missing),
        _ => Ok(token),
    }
}

fn says_subject_to(text: &Token) -> bool {
    let letters: String = spell(text.contents().unwrap_or_default()).chars().filter(|c| c.is_alphabetic()).collect();
    let has_words = text.contents().is_some_and(|inside| inside.len() > 1);
    has_words && ["st", "subjectto", "suchthat"].contains(&&*letters.to_lowercase())
}

fn lists_variables(under: &Token) -> bool {
    under
        .contents()
        .unwrap_or(std::slice::from_ref(under))
        .iter()
        .all(|token| token.name().is_some_and(|name| !is_keyword(name)) || token.is(","))
}

fn is_whole_number(token: &Token) -> bool {
    matches!(token.contents().unwrap_or(std::slice::from_ref(token)), [Token { kind: Kind::Number(digits), .. }] if !digits.contains('.'))
}

fn is_even(degree: &Token) -> bool {
    spell(degree.contents().unwrap_or_default()).parse::<u64>().is_ok_and(|degree| degree.is_multiple_of(2))
}

/// `\frac{top}{bottom}`, after the tokens `before`.
fn fraction(before: &[Token], rest: &mut Rest, span: Span, dialect: &Dialect) -> Result<Token, Error> {
    let top = argument(rest, span, dialect)?;
    let bottom = argument(rest, span, dialect)?;
    let is_after_number =
        before.last().is_some_and(Token::is_number) && !matches!(before, [.., mark, _] if mark.is_any(&["^", "_"]));
    if is_after_number && is_whole_number(&top) && is_whole_number(&bottom) {
        let error = span.error("this could be a mixed number or a product");
        return Err(error.with_help("put `+` or `\\cdot` before the fraction"));
    }
    if let (Some([d_above, ..]), Some([d_below, variable, ..])) = (top.contents(), bottom.contents())
        && d_above.is("d")
        && d_below.is("d")
        && variable.name().is_some()
    {
        let error = span.error("this could be a derivative or a fraction");
        return Err(error.with_help("write `diff(x^3, x)`, or use `/` if `d` is a variable"));
    }
    let span = span.to(bottom.span);
    Ok(quotient(top, bottom, span))
}

/// `\sqrt{x}` or `\sqrt[n]{x}`.
fn root(rest: &mut Rest, span: Span, dialect: &Dialect) -> Result<Token, Error> {
    let degree = rest.pop_front_if(|next| next.inside(Bracket::Square).is_some());
    let under = argument(rest, span, dialect)?;
    Ok(match degree {
        None => call("sqrt", vec![under], span),
        Some(degree) if spell(degree.contents().unwrap_or_default()) == "3" => call("cbrt", vec![under], span),
        Some(degree) if is_even(&degree) => {
            factor(vec![under, symbol("^", span), quotient(number("1", span), degree, span)], span)
        }
        Some(degree) => {
            dialect.has_root.set(true);
            call("_root", vec![under, symbol(",", span), degree], span)
        }
    })
}

/// The name in `\mathrm{name}` and the like.
fn upright_name(rest: &mut Rest, span: Span, dialect: &Dialect) -> Result<Token, Error> {
    let inside = argument(rest, span, dialect)?;
    let letters = inside.contents().unwrap_or(std::slice::from_ref(&inside));
    if let [first, others @ ..] = letters
        && first.name().is_some()
        && others.iter().all(|letter| letter.joint == Joint::Split)
    {
        return Ok(name(&spell(letters), span.to(inside.span)));
    }
    Err(inside
        .span
        .error("one name is expected here")
        .with_help("a problem holds no prose, except in comments after `#`"))
}

fn commands(mut rest: Rest, dialect: &Dialect) -> Result<Vec<Token>, Error> {
    let mut out: Vec<Token> = Vec::new();
    while let Some(token) = rest.pop_front() {
        let (span, Kind::Symbol(text)) = (token.span, &token.kind) else {
            out.push(token);
            continue;
        };
        let Some(word) = text.strip_prefix('\\') else {
            out.push(token);
            continue;
        };
        let is_before_bracket =
            rest.front().is_some_and(|next| next.is("\\left") || next.inside(Bracket::Round).is_some());
        let mut made = match word.trim_start_matches('[').trim_end_matches(']') {
            side @ ("left" | "right") if rest.front().is_some_and(|next| next.is_any(&["|", "\\vert"])) => {
                rest.pop_front();
                symbol(if side == "left" { "\\lvert" } else { "\\rvert" }, span)
            }
            word if LAYOUT.contains(&word) => {
                if let Some(next) = rest.front_mut() {
                    next.joint = if word.len() > 1 && !word.contains("quad") { token.joint } else { Joint::Spaced };
                }
                continue;
            }
            "frac" | "dfrac" | "tfrac" | "cfrac" => fraction(&out, &mut rest, span, dialect)?,
            "sqrt" => root(&mut rest, span, dialect)?,
            word if UPRIGHT.contains(&word) && rest.pop_front_if(|text| says_subject_to(text)).is_some() => {
                out.push(name("subject", span));
                name("to", span)
            }
            // The variables under a leading sense are all the problem's.
            "min" | "max"
                if out.is_empty()
                    && rest.get(1).is_some_and(lists_variables)
                    && rest.pop_front_if(|under| under.is("_")).is_some() =>
            {
                rest.pop_front();
                name(&format!("{word}imize"), span)
            }
            word if UPRIGHT.contains(&word) => upright_name(&mut rest, span, dialect)?,
            "Gamma" if is_before_bracket => name("gamma", span),
            "gamma" if is_before_bracket => factor(vec![name("gamma", span)], span),
            "Pi" if word == "Pi" && !dialect.taken.contains("Pi") && !rest.front().is_some_and(|next| next.is("_")) => {
                return Err(span
                    .error("`\\Pi` is a capital letter, and not the number")
                    .with_help("write `\\pi` for the number or `\\prod` for a product, or declare `var Pi`"));
            }
            "infty" | "Infinity" => name("inf", span),
            letter if word.starts_with('[') && is_greek(letter) => name(&letter.to_lowercase(), span),
            word if let Some((_, sign)) = SYMBOLS.iter().find(|(command, _)| *command == word) => symbol(sign, span),
            word if word == "in"
                || is_greek(word.trim_start_matches("var"))
                || is_callable(word)
                || super::calls::is_foreign(word) =>
            {
                name(word, span)
            }
            _ => {
                return Err(span
                    .error(format!("the command `{text}` is not supported"))
                    .with_help("write out what it stands for"));
            }
        };
        made.joint = token.joint;
        if made.name().is_some_and(|word| is_callable(word) || super::calls::is_foreign(word))
            && let Some(Kind::Group(bracket @ Bracket::Curly, _)) = rest.front_mut().map(|next| &mut next.kind)
        {
            *bracket = Bracket::Round;
        }
        out.push(made);
    }
    Ok(out)
}

/// `\int_a^b` takes what follows it up to the first `dt`.
fn integral(rest: &mut Rest, span: Span) -> Result<Token, Error> {
    let malformed = || {
        span.error("an integral needs both ends, and its variable after a `d`").with_help("write `\\int_0^x t^2 dt`")
    };
    let limits: Vec<Token> = rest.drain(..rest.len().min(4)).collect();
    let (from, to) = match &limits[..] {
        [under, from, over, to] | [over, to, under, from] if under.is("_") && over.is("^") => {
            (from.clone(), to.clone())
        }
        _ => return Err(malformed()),
    };
    let is_differential = |at: &usize| rest[*at].is("d") && rest.get(at + 1).is_some_and(|next| next.name().is_some());
    let length = (0..rest.len()).find(is_differential).ok_or_else(malformed)?;
    let mut arguments: Vec<Token> = rest.drain(..length + 2).collect();
    let index = arguments.split_off(length).remove(1);
    arguments.extend(arguments.is_empty().then(|| number("1", span)));
    arguments.extend([
        symbol(",", span),
        Token { joint: Joint::Spaced, ..index },
        symbol("=", span),
        from,
        symbol("..", span),
        to,
    ]);
    Ok(call("integral", arguments, span))
}

/// `\sum_{i=a}^{b}` takes what follows it up to the next `+` or `-`. Working backwards does inner sums first.
fn sums(tokens: &mut Vec<Token>) -> Result<(), Error> {
    let mut done = Rest::new();
    let mut nested = 0;
    while let Some(sign) = tokens.pop() {
        nested = if sign.is_any(&["+", "-"]) && tokens.last().is_some_and(Token::is_operand) { 0 } else { nested };
        if sign.is("∫") && done.front().is_some_and(|next| next.is_any(&["_", "^"])) {
            let integral = integral(&mut done, sign.span)?;
            done.push_front(integral);
            nested += 1;
            if nested > MOST_SUMS {
                return Err(too_deep(sign.span));
            }
            continue;
        }
        if !sign.is_any(&["∑", "∏"]) {
            done.push_front(sign);
            continue;
        }
        let span = sign.span;
        let limits = done.drain(..done.len().min(4)).collect::<Vec<Token>>();
        let ends = match &limits[..] {
            [under, from, over, to] | [over, to, under, from] if under.is("_") && over.is("^") => {
                from.contents().zip(Some(to))
            }
            _ => None,
        };
        let Some((from @ [index, equals, _, ..], to)) =
            ends.filter(|(from, _)| from.first().is_some_and(|index| index.name().is_some()))
        else {
            return Err(span.error("a sum needs its index and both ends").with_help("write `\\sum_{i=1}^{n}`"));
        };
        let is_end = |at: usize| {
            done[at].is_any(&[",", "=", "<=", ">=", "<", ">", "==", "\\rvert"])
                || (done[at].is_any(&["+", "-"]) && at > 0 && done[at - 1].is_operand())
        };
        let length = (0..done.len()).find(|&at| is_end(at)).unwrap_or(done.len());
        let body: Vec<Token> = done.drain(..length).collect();
        nested += 1;
        if nested > MOST_SUMS {
            return Err(too_deep(span));
        } else if !equals.is("=") || done.iter().take(200).any(|later| later.name() == index.name()) {
            return Err(span.error("it is not clear where this sum ends").with_help("put its terms in brackets"));
        }
        let arguments = [&body, &[symbol(",", span)][..], from, &[symbol("..", span), to.clone()]].concat();
        done.push_front(call(if sign.is("∑") { "sum" } else { "prod" }, arguments, span));
    }
    *tokens = done.into();
    Ok(())
}

/// `x_{1}` is the name `x_1`, unless a sum's index runs over `x` somewhere, which makes it `x[1]`.
fn subscripts(tokens: &mut Vec<Token>, families: &FxHashSet<Name>) -> Result<(), Error> {
    let mut rest = Rest::from(std::mem::take(tokens));
    while let Some(base) = rest.pop_front() {
        let Some((word, mark)) = base.name().and_then(|word| Some((word, rest.pop_front_if(|next| next.is("_"))?)))
        else {
            tokens.push(base);
            continue;
        };
        let below = rest.pop_front().ok_or_else(|| mark.span.error("a subscript is missing here"))?;
        let span = base.span.to(below.span);
        let inside = below.contents().unwrap_or(std::slice::from_ref(&below));
        let label: String = spell(inside).split_whitespace().collect();
        let made = match (&**word, &*label) {
            ("log", "2" | "10") => name(&format!("log{label}"), span),
            ("log", _) => {
                let of = rest.pop_front().filter(|of| {
                    of.contents().is_some()
                        || (of.is_operand()
                            && !rest
                                .front()
                                .is_some_and(|next| next.is_operand() || next.is_any(&["^", "/", "*", "_"])))
                });
                let of = of.ok_or_else(|| span.error("this logarithm needs its argument in brackets"))?;
                quotient(call("ln", vec![of], span), call("ln", inside.to_vec(), span), span)
            }
            _ if is_callable(word) && &**word != "gamma" => {
                return Err(span
                    .error(format!("`{word}` takes no subscript"))
                    .with_help("start an objective with `minimize` or `maximize`, and write bounds after `;`"));
            }
            _ if families.contains(word) => {
                tokens.push(base.clone());
                tokens.push(Token { kind: Kind::Group(Bracket::Square, inside.to_vec()), ..round(Vec::new(), span) });
                continue;
            }
            _ if !label.is_empty() && label.chars().all(char::is_alphanumeric) => {
                name(&format!("{word}_{label}"), span)
            }
            _ => {
                return Err(span
                    .error("this subscript is neither a label nor the index of a sum")
                    .with_help("write an index in square brackets, as in `x[i+1]`"));
            }
        };
        tokens.push(Token { joint: base.joint, ..made });
    }
    Ok(())
}

pub fn rewrite(statements: &mut [Vec<Token>], dialect: &Dialect) -> Result<(), Error> {
    let mut indices = FxHashSet::<Name>::default();
    let mut families = FxHashSet::<Name>::default();
    for tokens in statements.iter_mut() {
        each_level(tokens, &mut |level| {
            commands(split_names(std::mem::take(level), dialect), dialect).map(|done| *level = done)
        })?;
        super::check_depth(tokens, 3 * crate::limits::BRACKET_DEPTH)?;
        visit_levels(tokens, &mut |level| {
            let limits = level.windows(2).filter(|pair| pair[0].is("_")).filter_map(|pair| pair[1].contents());
            indices.extend(
                limits.filter(|from| from.len() > 1 && from[1].is("=")).filter_map(|from| from[0].name().cloned()),
            );
        });
    }
    for tokens in statements.iter() {
        visit_levels(tokens, &mut |level| {
            let is_indexed = |below: &Token| {
                below
                    .contents()
                    .unwrap_or(std::slice::from_ref(below))
                    .iter()
                    .filter_map(Token::name)
                    .any(|word| indices.contains(word))
            };
            families.extend(
                level
                    .windows(3)
                    .filter(|three| three[1].is("_") && is_indexed(&three[2]))
                    .filter_map(|three| three[0].name().cloned()),
            );
        });
    }
    statements.iter_mut().try_for_each(|tokens| {
        each_level(tokens, &mut |level| subscripts(level, &families).and_then(|()| sums(level)))?;
        super::check_depth(tokens, 3 * crate::limits::BRACKET_DEPTH)
    })
}
