//! The messages for expressions that are broken or ambiguous. Each shows the mended text where there is one.

use super::{Cursor, is_comparison};
use crate::error::Error;
use crate::front::lang::items::has_mark;
use crate::front::lang::token::{ALL_DIFFERENT, Joint, Kind, Token, spell};

/// The factors written side by side at the cursor, with their powers.
fn factors_ahead(cursor: &Cursor) -> String {
    let rest = &cursor.tokens[cursor.at..];
    let count = rest.iter().take_while(|token| !matches!(token.kind, Kind::Symbol(_)) || token.is("^")).count();
    spell(&rest[..count])
}

pub fn factor_after_divisor(cursor: &Cursor, product_start: usize, divisor_start: usize) -> Error {
    let top = spell(&cursor.tokens[product_start..divisor_start - 1]);
    let bottom = cursor.text_from(divisor_start);
    let rest = factors_ahead(cursor);
    (cursor.tokens[divisor_start - 1].span.to(cursor.tokens[cursor.at].span))
        .error(format!("it is not clear whether `{rest}` is part of the divisor"))
        .with_help(format!("write `{top}/({bottom}*{rest})` or `({top}/{bottom})*{rest}`"))
}

pub fn factor_after_exponent(cursor: &Cursor, base_start: usize, exponent_start: usize) -> Error {
    let base = spell(&cursor.tokens[base_start..exponent_start - 1]);
    let exponent = cursor.text_from(exponent_start);
    let rest = factors_ahead(cursor);
    (cursor.tokens[exponent_start].span.to(cursor.tokens[cursor.at].span))
        .error(format!("it is not clear whether `{rest}` is part of the exponent"))
        .with_help(format!("write `{base}^({exponent}*{rest})` or `{base}^{exponent} * {rest}`"))
}

/// `2 3`, `1.2.3` and `(x + 1)2` are slips more often than products; `2pi 3^k` and `2x 3y` are products.
pub fn number_as_later_factor(cursor: &Cursor) -> Result<(), Error> {
    let before = &cursor.tokens[cursor.at - 1];
    let token = &cursor.tokens[cursor.at];
    let Kind::Number(number) = &token.kind else { return Ok(()) };
    let leads_on =
        cursor.tokens.get(cursor.at + 1).is_some_and(|next| !matches!(next.kind, Kind::Symbol(_)) || next.is("^"));
    let span = before.span.to(token.span);
    match &before.kind {
        Kind::Number(_) if token.joint != Joint::Spaced => Err(span
            .error("this number has two decimal points")
            .with_help("keep one, and leave out separators of thousands")),
        Kind::Number(first) => Err(span
            .error("two numbers stand side by side")
            .with_help(format!("write `{first}*{number}` for their product, or `{first}{number}` for one number"))),
        _ if leads_on && token.joint == Joint::Spaced => Ok(()),
        _ => Err(token
            .span
            .error("an operator is missing before this number")
            .with_help(format!("write `*{number}` or `^{number}`"))),
    }
}

/// For a comma between digits that separates nothing, the advice to give.
pub fn decimal_comma(tokens: &[Token]) -> Option<Error> {
    tokens.windows(3).find_map(|three| match three {
        [
            Token { kind: Kind::Number(a), span, .. },
            comma,
            last @ Token { kind: Kind::Number(b), joint: Joint::Touching, .. },
        ] if comma.is(",") && comma.joint == Joint::Touching => {
            let thousands = if b.len() == 3 && &**a != "0" {
                format!(", or `{a}{b}` if it separates thousands")
            } else {
                String::new()
            };
            Some(
                span.to(last.span)
                    .error("this looks like a decimal comma")
                    .with_help(format!("write `{a}.{b}`{thousands}")),
            )
        }
        _ => None,
    })
}

/// Refuses an arrow that may be a slip for `>=`, or is one of several.
pub fn check_implication(arrow: &Token, [premise, conclusion]: [&[Token]; 2]) -> Result<(), Error> {
    if conclusion.iter().any(|token| token.is("=>")) {
        let error = arrow.span.error("it is not clear how these implications group");
        return Err(error.with_help("write `(A => B) => C`, `A => (B => C)`, or one constraint for each"));
    }
    if has_mark(premise) && has_mark(conclusion) {
        return Ok(());
    }
    Err(arrow.span.error("`=>` means \"implies\", and needs a comparison on each side").with_help(format!(
        "write `{} >= {}` for \"at least\", or a condition as in `y == 1 => x >= 5`",
        spell(premise),
        spell(conclusion)
    )))
}

pub fn missing_operand(cursor: &Cursor) -> Error {
    match (cursor.at.checked_sub(1).map(|at| &cursor.tokens[at]), cursor.peek()) {
        (Some(last), None) => last
            .span
            .error(format!("nothing follows this `{}`", spell(std::slice::from_ref(last))))
            .with_help("finish the formula, or remove it"),
        (None, None) => cursor.around.error("an expression is missing here"),
        (_, Some(token)) if token.is_any(&["*", ".*", "@", "/", "^"]) => token
            .span
            .error(format!("`{}` needs something before it", spell(std::slice::from_ref(token))))
            .with_help("remove one operator; for Python's `a // b`, write `floor(a/b)`"),
        (_, Some(_)) => unexpected(cursor),
    }
}

pub fn unexpected(cursor: &Cursor) -> Error {
    let token = &cursor.tokens[cursor.at];
    let near = &cursor.tokens[cursor.at.saturating_sub(1)..cursor.tokens.len().min(cursor.at + 2)];
    if let Some(error) = decimal_comma(near) {
        return error;
    }
    let text = spell(std::slice::from_ref(token));
    let is_closed = cursor.tokens.get(cursor.at + 2).is_some_and(|later| spell(std::slice::from_ref(later)) == text);
    let (message, help) = match &*text {
        _ if is_comparison(token) => (
            "a comparison has no value of its own",
            "write `if(x > 0, 1, 0)`; bounds and constraints follow a `,` or a `;`",
        ),
        "=" => (
            "this `=` defines nothing",
            "to solve equations, run `sa-jit solve`; for a constraint, write `subject to a == b`",
        ),
        "," => ("this comma separates nothing", "separate statements with `;`"),
        ";" => {
            ("a bracket is still open at this `;`", "close it first; rows of a table are written `[[1, 2], [3, 4]]`")
        }
        ".." => ("a range belongs in a sum or in bounds", "for example `sum(x[i], i = 1..n)` or `x[1..n] in [0, 1]`"),
        "%" => ("`%` could be a percentage or a remainder", "write `a/100` or `mod(a, b)`; comments start with `#`"),
        "!" => ("factorials are not written with `!`", "write `factorial(n)` for n!"),
        "\"" | "'" if text == "\"" || is_closed => (
            "this quotation mark does not belong here",
            "in a fit, text in quotes is a label, as in `if(name == \"parent\", a, b)`; a derivative is written `x''`",
        ),
        "'" => ("`'` transposes the vector or matrix just before it", "put a power in brackets, as in `(x^2)'`"),
        "±" | "∓" => ("this is two formulas in one", "choose `+` or `-`"),
        "∫" | "∂" => ("this sign is not read here", "write `integral(t^2, t = 0..x)` or `diff(x^3, x)`"),
        "\u{fffd}" => ("a character was lost in copying or saving", "type it again, and save files as UTF-8"),
        "°" => ("angles are in radians", "for 30°, write `30pi/180`"),
        "for" => (
            "a range follows a comma, with no `for`",
            "for example `sum(x[i]^2, i = 1..5)` or `subject to x[i] >= i, i = 1..5`; both ends are included",
        ),
        "or" | "and" | "=>" => (
            "logic joins comparisons, in a constraint or in the condition of an `if`",
            "for example `subject to x <= 1 or x >= 3`",
        ),
        ALL_DIFFERENT => {
            ("`alldifferent` is a whole constraint, and has no value", "write `subject to alldifferent(p)`")
        }
        _ => {
            return token
                .span
                .error(format!("`{}` does not belong here", text.escape_debug().to_string().replace("\\\\", "\\")));
        }
    };
    token.span.error(message).with_help(help)
}
