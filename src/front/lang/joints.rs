//! The words and marks with which prose joins the parts of a problem, as commas and ranges. What could be read in two ways
//! is refused.

use super::items::{has_mark, items};
use super::outline::{definition, ranges_start, variable_list};
use super::token::{Bracket, CONTINUOUS, Joint, Kind, OPEN_END, Token, each_level, span_of, spell, split_at_commas};
use super::vocabulary::{COMPARISONS, is_keyword};
use crate::error::Error;

/// Tells whether the name at a place has no other use in the problem.
pub type IsSpare<'a> = &'a dyn Fn(&[Token], usize) -> bool;

/// The length of `, ...,` or of `, 2, ...,` after the first value `1`, if these tokens begin so.
fn ellipsis(first: &Token, tokens: &[Token]) -> Option<usize> {
    let whole = |token: &Token| if let Kind::Number(digits) = &token.kind { digits.parse::<u64>().ok() } else { None };
    let listed = tokens.chunks_exact(2).zip(1..).take_while(|(pair, k)| {
        pair[0].is(",")
            && whole(&pair[1]).zip(whole(first)).is_some_and(|(next, first)| next.checked_sub(first) == Some(*k))
    });
    let start = 2 * listed.count();
    matches!(&tokens[start..], [a, dots, dot, b, ..] if a.is(",") && dots.is("..") && dot.is(".") && b.is(","))
        .then_some(start + 4)
}

/// Reads `i = 1, ..., n`, `for i = 1..n` and `for all i in 1..n` as `, i = 1..n`.
fn ranges(level: &mut Vec<Token>) -> Result<(), Error> {
    if !level.iter().any(|token| token.is("..")) {
        return Ok(());
    }
    let mut typed = Vec::with_capacity(level.len());
    let mut at = 0;
    while let Some(token) = level.get(at) {
        typed.push(token.clone());
        let dots = ellipsis(token, &level[at + 1..]).filter(|_| at > 0 && level[at - 1].is_any(&["=", "in"]));
        typed.extend(dots.map(|_| Token::symbol("..", token.span)));
        at += 1 + dots.unwrap_or(0);
    }
    level.clear();
    for (at, token) in typed.iter().enumerate() {
        let is_range = || {
            typed[at + 1..]
                .iter()
                .take_while(|token| !token.is_any(&[",", "for"]))
                .take(MOST_IN_AN_END)
                .any(|token| token.is(".."))
        };
        let leads = |token: &Token| token.is_any(&["for", "all", "each", "∀", ","]);
        let words = level.iter().rev().skip(1).take(3).take_while(|token| leads(token)).count();
        let start = level.len().saturating_sub(words + 1);
        if token.is_any(&["=", "in"]) && words > 0 && start > 0 && level[start].is_any(&["for", "∀", ","]) && is_range()
        {
            let comma = if level[start].is(",") { level[start].clone() } else { Token::symbol(",", level[start].span) };
            level.splice(start..start + words, [comma]);
            level.push(Token { kind: Kind::Symbol("=".into()), ..token.clone() });
        } else {
            level.push(token.clone());
        }
    }
    Ok(())
}

/// `t = a..b`, marked as all of an interval, if these tokens are `t in [a, b]`.
fn interval(tokens: &[Token]) -> Option<Vec<Token>> {
    let [index, word, range] = tokens else { return None };
    let [from, to] = split_at_commas(range.inside(Bracket::Square).or(range.inside(Bracket::Round))?)[..] else {
        return None;
    };
    let symbol = |text: &str| [Token::symbol(text, word.span)];
    let mut tokens = [std::slice::from_ref(index), &symbol("="), from, &symbol(".."), to, &symbol(CONTINUOUS)].concat();
    tokens.retain(|token| !token.is(OPEN_END));
    (index.name().is_some() && word.is("in")).then_some(tokens)
}

/// Reads `max(f, t in [a, b])` and `for all t in [a, b]` as ranges. The greatest value does not heed whether an end is open.
fn intervals(level: &mut Vec<Token>) -> Result<(), Error> {
    let mut at = 1;
    while at < level.len() {
        let is_call = level[at - 1].is_any(&["max", "min", "integral"]);
        if let Kind::Group(Bracket::Round, inside) = &mut level[at].kind
            && is_call
            && inside.iter().any(|token| token.is("in"))
        {
            let comma = Token { joint: Joint::Touching, ..Token::symbol(",", span_of(inside, Default::default())) };
            let clauses =
                split_at_commas(inside).into_iter().map(|clause| interval(clause).unwrap_or_else(|| clause.to_vec()));
            *inside = clauses.collect::<Vec<_>>().join(&comma);
        }
        let words = match &level[at..] {
            [first, second, ..] if first.is("for") && second.is_any(&["all", "each", "every"]) => 2,
            [first, ..] if first.is("∀") => 1,
            _ => 0,
        };
        if let Some(range) = level.get(at + words..at + words + 3).filter(|_| words > 0).and_then(interval) {
            let comma = (!level[at - 1].is(",")).then(|| Token::symbol(",", level[at].span));
            level.splice(at..at + words + 3, comma.into_iter().chain(range));
        }
        at += 1;
    }
    Ok(())
}

/// The first end of a range is looked for in so many tokens, which keeps a long statement linear in time.
const MOST_IN_AN_END: usize = 64;

/// `f(x) = ... on [a, b]` bounds the one parameter.
fn interval_of_parameter(tokens: &mut Vec<Token>, is_spare: IsSpare) -> Result<(), Error> {
    let [.., on, range] = &tokens[..] else { return Ok(()) };
    let at = tokens.len() - 2;
    let is_range =
        range.joint == Joint::Spaced && range.contents().is_some_and(|inside| inside.iter().any(|token| token.is(",")));
    if !on.is_any(&["on", "over"]) || !is_range || at == 0 || !is_spare(tokens, at) {
        return Ok(());
    }
    let start = usize::from(tokens[0].name().is_some_and(|name| is_keyword(name)));
    let parameters = definition(&tokens[start..]).and_then(|(_, parameters, _)| parameters);
    let Some([parameter]) = parameters.as_deref() else {
        let error = on.span.to(range.span).error("it is not said which variable has this range");
        return Err(error.with_help(format!("write `, x in {}`", spell(std::slice::from_ref(range)))));
    };
    let bound = [Token::symbol(",", on.span), Token::word(parameter, on.span), Token::word("in", on.span)];
    tokens.splice(at..=at, bound);
    Ok(())
}

/// Reads `for` or `for all` as a comma, where the whole problem is an inequality and then its bounds. It is claimed all
/// over them in any case.
pub fn domain_of_inequality(tokens: &mut Vec<Token>) {
    let Some(at) = tokens.iter().position(|token| token.is("for")) else { return };
    let end = at + 1 + usize::from(tokens.get(at + 1).is_some_and(|word| word.is("all")));
    let is_worded = |token: &Token| token.is_any(&[",", "."]) || token.name().is_some_and(|name| is_keyword(name));
    let compares = |tokens: &[Token]| tokens.iter().any(|token| token.is_any(&["<", "<=", ">", ">="]));
    let ends_in_bound = split_at_commas(&tokens[end..]).last().is_some_and(|last| compares(last));
    let has_range = tokens[end..].iter().any(|token| token.is(".."));
    if compares(&tokens[..at]) && !tokens[..at].iter().any(is_worded) && ends_in_bound && !has_range {
        tokens.splice(at..end, [Token::symbol(",", tokens[at].span)]);
    }
}

/// Gives a statement the commas, ranges and arrows of the core language.
pub fn rejoin(tokens: &mut Vec<Token>, is_spare: IsSpare) -> Result<(), Error> {
    each_level(tokens, &mut |level| intervals(level).and_then(|()| ranges(level)))?;
    tokens.pop_if(|last| last.is(".") && last.joint == Joint::Touching);
    interval_of_parameter(tokens, is_spare)?;
    let typed = std::mem::take(tokens);
    let last_mark = (0..typed.len()).rfind(|&at| super::items::is_mark(&typed, at)).unwrap_or(0);
    let first_comparison = typed.iter().position(|token| token.is_any(COMPARISONS)).unwrap_or(typed.len());
    let mut open_if = None;
    for (at, token) in typed.iter().enumerate() {
        let follows_comma = tokens.last().is_some_and(|last| last.is(","));
        let leads_on = at > 0 && at < last_mark && typed[at + 1].is_operand() && typed[at + 1].joint == Joint::Spaced;
        let follows_value = follows_comma || (at > 0 && typed[at - 1].is_operand());
        match &token.kind {
            _ if token.is("and") && follows_comma && !typed.iter().any(|token| token.is_any(&["or", "=>"])) => {}
            // After a comparison, `for` could mean "for all".
            _ if leads_on
                && follows_value
                && (token.is("for") && at < first_comparison
                    || token.is_any(&["where", "with"]) && is_spare(&typed, at)) =>
            {
                tokens.extend((!follows_comma).then(|| Token::symbol(",", token.span)));
            }
            _ if token.is("if") => {
                open_if = Some(tokens.len());
                tokens.push(token.clone());
            }
            _ if token.is("then")
                && let Some(start) = open_if.take() =>
            {
                tokens.truncate(tokens.len() - usize::from(follows_comma));
                tokens.remove(start);
                tokens.push(Token::symbol("=>", token.span));
            }
            _ if token.is("<") && token.joint == Joint::Touching && at > 0 && typed[at - 1].is("=") => {
                *tokens.last_mut().expect("it follows one") = Token::symbol("<=", typed[at - 1].span.to(token.span));
            }
            _ => tokens.push(token.clone()),
        }
    }
    Ok(())
}

/// Refuses `0 <= x, y <= 1` among other items, where it could be one item or two.
fn check_shared_ends(first: &[Token], second: &[Token], is_constant: &dyn Fn(&[Token]) -> bool) -> Result<(), Error> {
    let mark = |item: &[Token]| item.iter().position(|token| token.is_any(&["<", "<=", ">", ">="]));
    let (Some(before), Some(after)) = (mark(first), mark(second)) else { return Ok(()) };
    let rises = |token: &Token| token.is_any(&["<", "<="]);
    let (left, right) = (&first[before + 1..], &second[..after]);
    let are_variables = [left, right].iter().all(|list| variable_list(list).is_some() && !is_constant(list));
    let are_ends = is_constant(&first[..before]) && is_constant(&second[after + 1..]);
    if !are_variables || !are_ends || rises(&first[before]) != rises(&second[after]) || spell(left) == spell(right) {
        return Ok(());
    }
    let error = first[0]
        .span
        .to(span_of(second, first[0].span))
        .error("both ends could bound all these variables, or each just one");
    let (first, second) = (spell(first), spell(second));
    Err(error.with_help(format!("write `{first}, {second}` after a `;` of its own, or `{first}; {second}`")))
}

/// Refuses `x + y <= 12 (labour)` and `x + y <= 12 (3)`, which would be products.
fn check_remark(item: &[Token], is_spare: IsSpare) -> Result<(), Error> {
    let [constraint @ .., number, remark] = item else { return Ok(()) };
    let inside = remark
        .inside(Bracket::Round)
        .filter(|_| number.is_number() && remark.joint == Joint::Spaced)
        .unwrap_or_default();
    let is_word =
        |at: usize| inside[at].name().is_some_and(|name| name.len() > 2 && &**name != "inf") && is_spare(inside, at);
    let is_remark = matches!(inside, [tag] if tag.is_number())
        || (!inside.is_empty()
            && (0..inside.len()).any(is_word)
            && inside.iter().all(|token| token.name().is_some() || token.is_number()));
    if !is_remark || !constraint.iter().any(|token| token.is_any(COMPARISONS)) {
        return Ok(());
    }
    let name = inside[0].name().map_or("first", |name| name);
    let error = remark.span.error("this could be a remark or a factor");
    Err(error.with_help(format!("begin the constraint with a name, as in `{name}: ...`, or write `*` for a product")))
}

/// Checks a list of bounds and constraints. One that `stands_alone` is a whole statement, with no word before it.
pub fn check_list(
    tokens: &[Token],
    stands_alone: bool,
    is_spare: IsSpare,
    is_constant: &dyn Fn(&[Token]) -> bool,
) -> Result<(), Error> {
    if !has_mark(tokens) {
        return Ok(());
    }
    let items = items(&tokens[..ranges_start(tokens)]);
    items.iter().try_for_each(|item| check_remark(item, is_spare))?;
    let pairs = items.windows(2).filter(|_| !stands_alone || items.len() > 2);
    pairs.into_iter().try_for_each(|pair| check_shared_ends(pair[0], pair[1], is_constant))
}
