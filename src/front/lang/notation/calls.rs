//! Other languages' names for functions and constants.

use super::{Dialect, call, factor, name, number, quotient, round, symbol};
use crate::error::{Error, Span};
use crate::front::lang::token::{Bracket, Joint, Kind, TOTAL, Token, span_of, split_at_commas};
use crate::front::lang::vocabulary::is_callable;
use crate::front::lang::words::{MARK, spelled};

pub const MODULES: &[&str] =
    &["np", "numpy", "math", "jnp", "torch", "sp", "sympy", "scipy", "special", "Math", "linalg", "stats"];

/// In lower case. Any of the core language's names may also be written with capitals, or as `arc...` for `a...`.
const SYNONYMS: &[(&str, &str)] = &[
    ("fabs", "abs"),
    ("absolute", "abs"),
    ("sgn", "sign"),
    ("ceiling", "ceil"),
    ("power", "pow"),
    ("cuberoot", "cbrt"),
    ("maximum", "max"),
    ("minimum", "min"),
    ("where", "if"),
    ("product", "prod"),
    ("loggamma", "lgamma"),
    ("gammaln", "lgamma"),
    ("arsinh", "asinh"),
    ("arcosh", "acosh"),
    ("artanh", "atanh"),
];
const RECIPROCALS: &[(&str, &str)] =
    &[("sec", "cos"), ("csc", "sin"), ("cot", "tan"), ("sech", "cosh"), ("csch", "sinh"), ("coth", "tanh")];
const OTHERS: &[&str] = &["pi", "square", "piecewise", "fmax", "fmin"];

fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|(name, _)| *name == key).map(|&(_, value)| value)
}

/// The name in the core language, or one of this module's.
fn canonical(word: &str) -> Option<String> {
    let lower = Some(word).filter(|word| word.len() < 12)?.to_lowercase();
    let plain = look_up(SYNONYMS, &lower)
        .map(String::from)
        .or(lower.strip_prefix("arc").map(|rest| format!("a{rest}")))
        .unwrap_or(lower);
    (is_callable(&plain) || look_up(RECIPROCALS, &plain).is_some() || OTHERS.contains(&&*plain)).then_some(plain)
}

/// The free word that a name stands for, and for scipy's `j0` and the like, the order that it implies.
fn free_word(word: &str, has_module: bool) -> Option<(&'static str, Option<&str>)> {
    match word {
        "j0" | "j1" if has_module => Some(("besselj", Some(&word[1..]))),
        "i0" | "i1" if has_module => Some(("besseli", Some(&word[1..]))),
        "psi" if has_module => Some(("digamma", None)),
        _ => Some((spelled(word)?.name, None)),
    }
}

pub fn is_foreign(word: &str) -> bool {
    ["BESSELJ", "BESSELI"].contains(&word) || !is_callable(word) && word != "pi" && canonical(word).is_some()
}

fn listed(items: impl IntoIterator<Item = Vec<Token>>, separator: &str, span: Span) -> Vec<Token> {
    items.into_iter().collect::<Vec<_>>().join(&symbol(separator, span))
}

/// sympy's `Piecewise((a, c), (b, True))`.
fn piecewise(arguments: &[&[Token]], span: Span) -> Option<Token> {
    let mut pairs = Some(arguments).filter(|pairs| pairs.len() < 50)?.iter().rev().map(|pair| match pair {
        [group] => <[&[Token]; 2]>::try_from(split_at_commas(group.contents()?)).ok(),
        _ => None,
    });
    let [last, _] = pairs.next()?.filter(|[_, condition]| matches!(condition, [only] if only.is("True")))?;
    pairs.try_fold(factor(last.to_vec(), span), |otherwise, pair| {
        pair.map(|[value, condition]| {
            call("if", listed([condition.to_vec(), value.to_vec(), vec![otherwise]], ",", span), span)
        })
    })
}

/// NumPy's `max` and `maximum` each give a further argument a meaning of its own.
fn check_extreme(word: &str, module: Option<&str>, inside: &[Token], span: Span) -> Result<(), Error> {
    let arguments = split_at_commas(inside);
    let is_numpy = matches!(module, Some("np" | "numpy" | "jnp")) && !inside.iter().any(|token| token.is(".."));
    match (word, &arguments[..]) {
        ("max" | "min", [_, second, ..])
            if is_numpy || (module == Some("torch") && second.iter().all(Token::is_number)) =>
        {
            let error = span.error(format!("the second argument of this `{word}` is an axis, and not a value"));
            Err(error.with_help(format!("write `np.{word}imum(a, b)` or `{word}(a, b)`")))
        }
        ("maximum" | "minimum" | "fmax" | "fmin", [_, _, _, ..]) if is_numpy => {
            let error = span.error(format!("the third argument of `{word}` is where NumPy puts the result"));
            Err(error.with_help("write `max(a, b, c)` or `min(a, b, c)`"))
        }
        _ => Ok(()),
    }
}

/// The value of a constant, where the text shows that it is in the language which has it. Elsewhere it is a variable.
fn constant(word: &str, span: Span, dialect: &Dialect) -> Option<Token> {
    // Any name in a model may be a parameter.
    let is_matlab = (dialect.matlab || dialect.has_dots) && !dialect.is_fit;
    let digits = |text: &str| number(text, span);
    Some(match word {
        "Infinity" if dialect.mathematica => name("inf", span),
        "Degree" if dialect.mathematica => quotient(name("pi", span), digits("180"), span),
        "GoldenRatio" if dialect.mathematica => {
            let top = vec![digits("1"), symbol("+", span), call("sqrt", vec![digits("5")], span)];
            quotient(factor(top, span), digits("2"), span)
        }
        "oo" if (dialect.python || dialect.may_be_sympy) && !dialect.is_fit => name("inf", span),
        "Inf" if is_matlab => name("inf", span),
        "eps" if is_matlab => factor(vec![digits("2"), symbol("^", span), symbol("-", span), digits("52")], span),
        _ => return None,
    })
}

/// The tokens for one call. `module` is the Python module that it was taken from.
fn translate(
    function: &str,
    module: Option<&str>,
    bracket: Bracket,
    inside: Vec<Token>,
    span: Span,
    dialect: &Dialect,
) -> Result<Vec<Token>, Error> {
    let arguments = split_at_commas(&inside);
    let is_mathematica = bracket == Bracket::Square;
    let refuse = |message: &str, help: &str| Err(span.error(message).with_help(help));
    let logarithm =
        |of: &[Token], base: &[Token]| quotient(call("ln", of.to_vec(), span), call("ln", base.to_vec(), span), span);
    let whole = match (function, &arguments[..]) {
        ("log", _) if dialect.spreadsheet => {
            return refuse("`LOG` is base 10 in a spreadsheet, and natural elsewhere", "write `LOG10(x)` or `LN(x)`");
        }
        ("atan2", _) if dialect.spreadsheet => {
            return refuse(
                "a spreadsheet's `ATAN2` takes x first, and others take y first",
                "write `atan2(y, x)`, in a formula with no `=` or capitals",
            );
        }
        ("round", _) if is_mathematica || dialect.python => {
            return refuse(
                "this `round` takes halves to even numbers, and ours takes them away from zero",
                "write `floor(x + 0.5)`",
            );
        }
        ("log", [base, of]) if is_mathematica => logarithm(of, base),
        ("log", [of, base]) if module == Some("math") => logarithm(of, base),
        ("atan", [x, y]) if is_mathematica => call("atan2", listed([y.to_vec(), x.to_vec()], ",", span), span),
        // These pass over an undefined argument, which nothing in the core language can do.
        ("fmax" | "fmin", _) => {
            let total = |argument: &&[Token]| {
                vec![factor([&[symbol(TOTAL, span)], *argument].concat(), span_of(argument, span))]
            };
            call(&function[1..], listed(arguments.iter().map(total), ",", span), span)
        }
        ("pi", [[]]) => name("pi", span),
        ("square", [base]) => factor(vec![round(base.to_vec(), span), symbol("^", span), number("2", span)], span),
        ("piecewise", _) if let Some(choice) = piecewise(&arguments, span) => choice,
        ("sum", [_, ..]) if dialect.spreadsheet => {
            factor(listed(arguments.iter().map(|term| vec![factor(term.to_vec(), span)]), "+", span), span)
        }
        ("sum" | "prod", [body, [range]])
            if let Some([index, ends @ ..]) = range.contents().map(split_at_commas).as_deref()
                && (1..=2).contains(&ends.len()) =>
        {
            let from = if ends.len() == 2 { ends[0].to_vec() } else { vec![number("1", span)] };
            let range = [index, &[symbol("=", span)][..], &from, &[symbol("..", span)], ends[ends.len() - 1]].concat();
            call(function, listed([body.to_vec(), range], ",", span), span)
        }
        _ if let Some(inverse) = look_up(RECIPROCALS, function) => {
            quotient(number("1", span), call(inverse, inside, span), span)
        }
        _ => return Ok(vec![name(function, span), round(inside, span)]),
    };
    Ok(vec![whole])
}

/// Reads each `{t, a, b}` or `(t, a, b)` after an integrand as `t = a..b`. Mathematica lists the outermost first, as we do.
fn integration_ranges(level: &mut [Token]) {
    for at in 1..level.len() {
        let is_integral =
            level[at - 1].name().and_then(|word| spelled(word)).is_some_and(|word| word.name == "integral");
        let span = level[at].span;
        let Kind::Group(_, inside) = &mut level[at].kind else { continue };
        let range = |(k, clause): (usize, &[Token])| match clause {
            [group]
                if k > 0
                    && let Some([index, from, to]) = group.contents().map(split_at_commas).as_deref() =>
            {
                [index, &[symbol("=", span)][..], from, &[symbol("..", span)], to].concat()
            }
            _ => clause.to_vec(),
        };
        if is_integral
            && inside.last().is_some_and(|last| last.contents().is_some())
            && !inside.iter().any(|token| token.is(".."))
        {
            *inside = listed(split_at_commas(inside).into_iter().enumerate().map(range), ",", span);
        }
    }
}

pub fn rewrite(tokens: &mut Vec<Token>, dialect: &Dialect) -> Result<(), Error> {
    integration_ranges(tokens);
    let mut rest = std::mem::take(tokens).into_iter().peekable();
    while let Some(mut token) = rest.next() {
        let mut module = None;
        let joint = token.joint;
        while token.is_any(MODULES)
            && let Some(dot) = rest.next_if(|next| next.is("."))
        {
            let member = rest
                .next_if(|next| next.name().is_some())
                .ok_or_else(|| dot.span.error("a name is missing after this dot"))?;
            (module, token) = (token.name().cloned(), Token { span: token.span.to(member.span), joint, ..member });
        }
        let Some(word) = token
            .name()
            .filter(|word| module.is_some() || dialect.bracketed.contains(*word) || !dialect.taken.contains(*word))
        else {
            tokens.push(token);
            continue;
        };
        let takes_square =
            dialect.bracketed.contains(word) || (dialect.mathematica && word.starts_with(char::is_uppercase));
        let function = if dialect.bracketed.contains(word) { Some(word.to_string()) } else { canonical(word) };
        let opens = |next: &Token| {
            next.inside(Bracket::Round).is_some() || (takes_square && next.inside(Bracket::Square).is_some())
        };
        let is_product = matches!(&**word, "pi" | "Pi" | "PI")
            && rest.peek().and_then(Token::contents).is_some_and(|inside| !inside.is_empty());
        let span = token.span;
        let first = tokens.len();
        match (function, &**word) {
            (None, _)
                if (module.is_some() || takes_square)
                    && let Some((core_name, order)) = free_word(word, module.is_some())
                    && let Some(Token { kind: Kind::Group(_, inside), span: end, .. }) = rest.next_if(opens) =>
            {
                let order = order.into_iter().flat_map(|order| [number(order, span), symbol(",", span)]);
                tokens.extend([name(&format!("{MARK}{core_name}"), span), round(order.chain(inside).collect(), end)]);
            }
            // A spreadsheet has the order last.
            (None, "BESSELJ" | "BESSELI")
                if let Some([x, order]) = rest.peek().and_then(Token::contents).map(split_at_commas).as_deref() =>
            {
                let arguments = listed([order.to_vec(), x.to_vec()], ",", span);
                tokens.push(call(&word.to_lowercase(), arguments, span));
                rest.next();
            }
            (Some(function), _)
                if !is_product
                    && let Some(Token { kind: Kind::Group(bracket, inside), span: end, joint: gap }) =
                        rest.next_if(opens) =>
            {
                check_extreme(word, module.as_deref(), &inside, span.to(end))?;
                tokens.extend(translate(&function, module.as_deref(), bracket, inside, span.to(end), dialect)?);
                // The gap in a leading `min (x - 1)^2` shows that it is the sense.
                if let ("min" | "max", [_, group]) = (&*function, &mut tokens[..]) {
                    group.joint = gap;
                }
            }
            (_, "Pi" | "PI" | "M_PI") => tokens.push(name("pi", span)),
            (_, "pi" | "inf") if module.is_some() => tokens.push(name(&word.to_lowercase(), span)),
            (_, "e" | "E") if module.is_some() => tokens.push(call("exp", vec![number("1", span)], span)),
            (_, "E") if dialect.mathematica || (dialect.e_is_a_base && !dialect.spreadsheet) => {
                tokens.push(if dialect.taken.contains("e") {
                    call("exp", vec![number("1", span)], span)
                } else {
                    name("e", span)
                });
            }
            (_, "I") if dialect.mathematica => {
                return Err(span
                    .error("`I` is the imaginary unit in Mathematica")
                    .with_help("declare `imaginary I` for that, or `var I` for a variable"));
            }
            _ if rest.peek().is_none_or(|next| next.joint != Joint::Touching || next.contents().is_none())
                && let Some(value) = constant(word, span, dialect) =>
            {
                tokens.push(value)
            }
            _ if module.is_some()
                || (takes_square
                    && word.len() > 2
                    && rest.peek().is_some_and(|next| next.inside(Bracket::Square).is_some())) =>
            {
                return Err(span
                    .error(format!("there is no function or constant `{word}`"))
                    .with_help("write it out with the functions in docs/language.md"));
            }
            // Only the names that textbooks use can do without a bracket; `power` and `Gamma` are then variables.
            (Some(function), _) if word.starts_with("ar") || &**word == "sgn" => tokens.push(name(&function, span)),
            (Some(function), _)
                if look_up(RECIPROCALS, &function).is_some()
                    && rest.peek().is_some_and(|next| next.is("^") || next.is_operand()) =>
            {
                return Err(span
                    .error(format!("`{word}` needs its argument in brackets"))
                    .with_help(format!("write `{word}(x)^2`, or declare `var {word}`")));
            }
            _ => tokens.push(token),
        }
        tokens[first].joint = joint;
    }
    Ok(())
}
