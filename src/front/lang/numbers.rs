//! Refuses numbers that can be read in two ways, such as the `1,500` of `min(x, 1,500)`.

use super::names::Names;
use super::outline::{Head, Outline};
use super::token::{Bracket, Joint, Kind, Token, spell};
use crate::error::Error;

pub fn check(outlines: &[Outline], names: &Names, text: &str) -> Result<(), Error> {
    for outline in outlines {
        // The two ends of a range are counted, so there a comma too many is noticed anyway.
        let has_lists = !matches!(outline.head, Head::Bounds { .. } | Head::Declaration { .. });
        check_level(&outline.tokens, has_lists, names, text)?;
    }
    Ok(())
}

fn check_level(tokens: &[Token], has_lists: bool, names: &Names, text: &str) -> Result<(), Error> {
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &tokens[before]);
        match &token.kind {
            Kind::Number(digits) => {
                check_exponent(token, digits, names)?;
                check_root(&tokens[..at], &tokens[at..])?;
            }
            Kind::Group(bracket, inside) => {
                let is_extreme = before.is_some_and(|name| name.is_any(&["min", "max"]));
                let is_subscript = before.is_some_and(|name| name.name().is_some() && !name.is("in"));
                let is_table = *bracket == Bracket::Square && has_lists && !is_subscript;
                if is_extreme || is_table || *bracket == Bracket::Curly {
                    check_commas(inside, is_extreme, text)?;
                }
                check_level(inside, has_lists, names, text)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// `3e2` in a problem that has a variable `e2`, and `2e+1` in one that has its own `e`.
fn check_exponent(token: &Token, digits: &str, names: &Names) -> Result<(), Error> {
    let Some(at) = digits.find(['e', 'E']) else { return Ok(()) };
    let (coefficient, rest) = digits.split_at(at);
    let is_signed = rest[1..].starts_with(['+', '-']);
    let name = if is_signed { &rest[..1] } else { rest };
    // `1e-3` is never one times `e`, less three.
    if coefficient == "1" || coefficient.contains('.') && is_signed || !names.is_variable_name(name) {
        return Ok(());
    }
    let error = token.span.error(format!("`{digits}` could be one number, or a multiple of `{name}`"));
    Err(error.with_help(format!("write `{coefficient}*10^({})` or `{coefficient}*{rest}`", &rest[1..])))
}

/// Nobody raises to the power 1, so `x^1/2` may be a root.
fn check_root(before: &[Token], from_number: &[Token]) -> Result<(), Error> {
    let [one, over, divisor, ..] = from_number else { return Ok(()) };
    let sign = match before {
        [.., power] if power.is("^") => "",
        [.., power, minus] if power.is("^") && minus.is("-") => "-",
        _ => return Ok(()),
    };
    if !(one.is_digits("1") && over.is("/") && over.joint == Joint::Touching && divisor.is_number())
        || divisor.is_digits("1")
    {
        return Ok(());
    }
    let divisor_text = spell(std::slice::from_ref(divisor));
    let error =
        one.span.to(divisor.span).error(format!("it is not clear whether `{divisor_text}` is part of the exponent"));
    Err(error.with_help(format!("write `^({sign}1/{divisor_text})`, or put the power in brackets")))
}

/// The digits on each side of the comma at `at`, if nothing parts them from it.
fn digits_around(list: &[Token], at: usize) -> Option<(&str, &str)> {
    let [left, comma, right] = list.get(at.checked_sub(1)?..at + 2)? else { return None };
    let is_tight = comma.is(",") && comma.joint == Joint::Touching && right.joint == Joint::Touching;
    match (&left.kind, &right.kind) {
        (Kind::Number(left), Kind::Number(right)) if is_tight && !left.contains(['.', 'e', 'E']) => Some((left, right)),
        _ => None,
    }
}

/// In a list of any length, a comma between digits may be part of a number.
fn check_commas(list: &[Token], is_extreme: bool, text: &str) -> Result<(), Error> {
    let tight: Vec<usize> = (0..list.len()).filter(|&at| digits_around(list, at).is_some()).collect();
    let Some(&first) = tight.first() else { return Ok(()) };
    let right_of = |at: usize| digits_around(list, at).map_or("", |(_, right)| right);
    let whole_digits = |at: usize| right_of(at).split('.').next().unwrap_or_default();
    let has_leading_zero = |at: &usize| whole_digits(*at).len() > 1 && whole_digits(*at).starts_with('0');

    // A number has one decimal comma, or commas that each come before three digits.
    let is_one_number = |run: &[usize]| run.len() == 1 || run.iter().all(|&at| whole_digits(at).len() == 3);
    let could_be_numbers = tight.chunk_by(|a, b| a + 2 == *b).all(is_one_number);
    let is_spaced_comma = |pair: &[Token]| {
        let gap = text.get(pair[0].span.end..pair[1].span.start).unwrap_or_default();
        pair[0].is(",") && pair[1].joint == Joint::Spaced && !gap.contains('\n')
    };
    let separates_otherwise = list.windows(2).any(is_spaced_comma);
    // Of two plain numbers in `min`, one would be idle.
    let is_whole_item =
        |at: usize| (at < 2 || list[at - 2].is(",")) && list.get(at + 2).is_none_or(|next| next.is(","));
    let has_idle_number = is_extreme && tight.iter().any(|&at| is_whole_item(at));
    let has_room = !is_extreme || list.iter().filter(|token| token.is(",")).count() > tight.len();

    let doubtful = tight.iter().copied().find(|at| has_leading_zero(at));
    let doubtful =
        doubtful.or((could_be_numbers && has_room && (separates_otherwise || has_idle_number)).then_some(first));
    let Some((at, (left, right))) = doubtful.and_then(|at| Some((at, digits_around(list, at)?))) else { return Ok(()) };
    let as_one =
        if whole_digits(at).len() == 3 && left != "0" { format!("{left}{right}") } else { format!("{left}.{right}") };
    let error = list[at - 1].span.to(list[at + 1].span).error(format!("`{left},{right}` could be one number or two"));
    Err(error.with_help(format!("write `{as_one}` or `{left}, {right}`")))
}
