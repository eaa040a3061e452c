//! Functions that are written as a pair of marks: `|x|`, `⌊x⌋` and `⌈x⌉`.

use super::call;
use crate::error::Error;
use crate::front::lang::lex::too_deep;
use crate::front::lang::token::Token;
use crate::front::lang::vocabulary::is_callable;
use crate::limits::BRACKET_DEPTH;

const PAIRS: &[(&str, &str, &str)] =
    &[("|", "|", "abs"), ("\\lvert", "\\rvert", "abs"), ("⌊", "⌋", "floor"), ("⌈", "⌉", "ceil")];

pub fn rewrite(tokens: &mut Vec<Token>) -> Result<(), Error> {
    // Each open mark, with its place among the tokens.
    let mut open: Vec<(Token, usize)> = Vec::new();
    let mut could_have_opened: bool = false;
    let mut rest = std::mem::take(tokens).into_iter().peekable();
    while let Some(token) = rest.next() {
        let since = open.last().map_or(0, |&(_, at)| at);
        let follows_operand = tokens[since..]
            .last()
            .is_some_and(|last| last.is_operand() && !last.name().is_some_and(|word| is_callable(word)));
        let closed = PAIRS
            .iter()
            .find(|(opener, closer, _)| token.is(closer) && open.last().is_some_and(|(mark, _)| mark.is(opener)));
        if let Some((.., function)) = closed.filter(|_| follows_operand || !token.is("|"))
            && let Some((mark, at)) = open.pop()
        {
            could_have_opened |= token.is("|") && rest.peek().is_some_and(Token::is_operand);
            let inside = tokens.split_off(at);
            tokens.push(Token { joint: mark.joint, ..call(function, inside, mark.span.to(token.span)) });
        } else if !PAIRS.iter().any(|(opener, ..)| token.is(opener)) {
            tokens.push(token);
        } else if token.is("|") && follows_operand && could_have_opened {
            return Err(token
                .span
                .error("these bars can be paired in two ways")
                .with_help("write `abs(...)`, or put `*` beside the bars"));
        } else if open.len() >= BRACKET_DEPTH {
            return Err(too_deep(token.span));
        } else {
            open.push((token, tokens.len()));
        }
    }
    open.pop().map_or(Ok(()), |(mark, _)| {
        Err(mark
            .span
            .error("this bar is never closed")
            .with_help("close it, or write `abs(...)`; `or` joins conditions"))
    })
}
