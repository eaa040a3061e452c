//! Brings the ways in which books and modelling languages phrase a problem into one form: a statement for each part, which
//! begins with `minimize`, `maximize` or `subject to` where that is what it meant.

use super::context::Context;
use super::items::{has_mark, is_mark};
use super::joints;
use super::outline::{definition, ranges_start, variable_list};
use super::parse::decimal_comma;
use super::token::{ALL_DIFFERENT, Bracket, Joint, Kind, Name, Token};
use super::vocabulary::{COMPARISONS, CONSTANTS, MAXIMIZE, MINIMIZE, is_callable, is_keyword};
use crate::error::{Error, Span};
use rustc_hash::FxHashMap;

const WHOLE_NUMBERS: &[&str] = &["Integers", "integers", "Z"];
const REAL_NUMBERS: &[&str] = &["Reals", "reals", "R"];
const UNRESTRICTED: &[&str] = &["unrestricted", "urs", "free"];
const ALL_DIFFERENT_NAMES: &[&str] = &["alldifferent", "alldiff", "all_different", "AllDifferent"];

/// What the problem as a whole says of a word, which is free to be a name.
struct Words {
    /// How often each stands with no round bracket after it.
    plain: FxHashMap<Name, usize>,
    /// Those that are defined, or given as data.
    taken: rustc_hash::FxHashSet<Name>,
}

impl Words {
    fn of(statements: &[Vec<Token>], context: &Context) -> Self {
        let defined = statements.iter().filter_map(|tokens| Some(definition(tokens)?.0));
        let taken = defined.chain(context.given_names().map(Name::from)).collect();
        let mut words = Self { plain: FxHashMap::default(), taken };
        statements.iter().for_each(|tokens| words.count(tokens));
        words
    }

    fn count(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.iter().enumerate() {
            if let Some(name) = token.name().filter(|_| !is_called(tokens, at)) {
                *self.plain.entry(name.clone()).or_default() += 1;
            }
            self.count(token.contents().unwrap_or_default());
        }
    }

    fn is_taken(&self, token: &Token) -> bool {
        token.name().is_none_or(|name| self.taken.contains(name))
    }

    /// Whether the name at `at` has no other use as a value.
    fn is_spare(&self, tokens: &[Token], at: usize) -> bool {
        let uses = tokens[at].name().and_then(|name| self.plain.get(name)).copied().unwrap_or(0);
        !self.is_taken(&tokens[at]) && uses <= usize::from(!is_called(tokens, at))
    }
}

fn is_called(tokens: &[Token], at: usize) -> bool {
    tokens.get(at + 1).is_some_and(|next| next.inside(Bracket::Round).is_some())
}

fn is_in_any_case(token: &Token, words: &[&str]) -> bool {
    token.name().is_some_and(|name| words.iter().any(|word| name.eq_ignore_ascii_case(word)))
}

fn is_sense(token: &Token) -> bool {
    token.is_any(MINIMIZE) || token.is_any(MAXIMIZE)
}

/// The label that a constraint begins with, as [`rephrase`] leaves it.
pub fn label(token: &Token) -> Option<&str> {
    let Kind::Symbol(text) = &token.kind else { return None };
    text.strip_suffix(':').filter(|name| !name.is_empty())
}

/// Reads a leading `min` or `Max` as the sense, unless it is a call or a name of the problem.
fn mark_sense(tokens: &mut [Token], words: &Words) {
    let [first, next, ..] = &*tokens else { return };
    let sense = match () {
        _ if is_in_any_case(first, &["min", "minimize", "minimise"]) => MINIMIZE[0],
        _ if is_in_any_case(first, &["max", "maximize", "maximise"]) => MAXIMIZE[0],
        _ => return,
    };
    let has_commas = next.contents().is_some_and(|inside| inside.iter().any(|token| token.is(",")));
    let is_call = next.contents().is_some() && (next.joint == Joint::Touching || has_commas);
    if (next.is_operand() || next.is_any(&["-", ":"])) && !is_call && words.is_spare(tokens, 0) {
        tokens[0] = Token::word(sense, tokens[0].span);
    }
}

/// How many tokens from `at` on say `subject to`.
fn subject_to(tokens: &[Token], at: usize, words: &Words) -> Option<usize> {
    let is = |token: &Token, word: &str| is_in_any_case(token, &[word]);
    match &tokens[at..] {
        [a, b, ..] if (is(a, "subject") && is(b, "to")) || (is(a, "such") && is(b, "that")) => Some(2),
        [s, dot, t, rest @ ..] if is(s, "s") && dot.is(".") && is(t, "t") => {
            Some(3 + usize::from(rest.first().is_some_and(|dot| dot.is("."))))
        }
        // Beside variables `s` and `t` it is their product.
        [st, rest @ ..] if is(st, "st") && words.is_spare(tokens, at) && !words.plain.contains_key("s") => {
            let leads_on = rest.first().is_none_or(|next| next.is(":") || (next.is_operand() && has_mark(rest)));
            (leads_on && (at == 0 || is_sense(&tokens[0]))).then_some(1)
        }
        _ => None,
    }
}

/// `in [-inf, inf]`.
fn unbounded(span: Span) -> [Token; 2] {
    let infinity = Token::word("inf", span);
    let ends = vec![Token::symbol("-", span), infinity.clone(), Token::symbol(",", span), infinity];
    [Token::word("in", span), Token { kind: Kind::Group(Bracket::Square, ends), span, joint: Joint::Spaced }]
}

/// Whether one variable stands before `at`, as an item of a list. A formula of two factors alone is not taken for that.
fn is_after_variable(tokens: &[Token], at: usize) -> bool {
    let start = tokens[..at].iter().rposition(|token| token.is(",")).map_or(0, |comma| comma + 1);
    variable_list(&tokens[start..at]).is_some() && (start > 0 || !tokens[at].is("free"))
}

/// Gives one spelling to `subject to`, the sets of numbers and `alldifferent`.
fn respelled(tokens: &[Token], words: &Words) -> Vec<Token> {
    let mut out = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let span = token.span;
        let is_set = |set: &Token, names: &[&str]| token.is("in") && set.is_any(names) && !words.is_taken(set);
        let mut length = 1;
        match &tokens[at + 1..] {
            _ if let Some(count) = subject_to(tokens, at, words) => {
                out.extend(["subject", "to"].map(|word| Token::word(word, span)));
                length = count;
            }
            [word, ..]
                if word.is("in")
                    && let Some(members) = token.inside(Bracket::Curly) =>
            {
                out.extend_from_slice(members)
            }
            [set, ..] if is_set(set, WHOLE_NUMBERS) => {
                out.push(Token::word("integer", span.to(set.span)));
                length = 2;
            }
            [set, ..] if is_set(set, REAL_NUMBERS) => {
                out.extend(unbounded(span.to(set.span)));
                length = 2;
            }
            rest if token.is_any(UNRESTRICTED)
                && is_after_variable(tokens, at)
                && !words.is_taken(token)
                && rest.first().is_none_or(|next| next.is_any(&[",", "in"])) =>
            {
                out.extend(unbounded(span));
                length += 2 * usize::from(rest.get(1).is_some_and(|word| word.is("sign")));
            }
            _ if token.is_any(ALL_DIFFERENT_NAMES) && is_called(tokens, at) && words.is_spare(tokens, at) => {
                out.push(Token::symbol(ALL_DIFFERENT, span));
            }
            _ if token.is("integers") && at > 0 && words.is_spare(tokens, at) => out.push(Token::word("integer", span)),
            _ => out.push(token.clone()),
        }
        at += length;
    }
    out
}

/// `minimize f subject to g` on one line is two statements, and so is `x > 0, minimize f`.
fn split_at_keywords(tokens: Vec<Token>) -> Vec<Vec<Token>> {
    let mut parts: Vec<Vec<Token>> = vec![Vec::new()];
    for token in tokens {
        let last = parts.last_mut().expect("there is always one");
        let follows_comma = last.len() > 1 && last.last().is_some_and(|comma| comma.is(","));
        if (token.is("subject") && !last.is_empty()) || (is_sense(&token) && follows_comma) {
            last.truncate(last.len() - usize::from(follows_comma));
            parts.push(vec![token]);
        } else {
            last.push(token);
        }
    }
    parts
}

/// Drops an objective's label, and makes one token of a constraint's.
fn mark_label(tokens: &mut Vec<Token>) {
    let start = match &tokens[..] {
        [first, ..] if is_sense(first) => 1,
        [first, to, ..] if first.is("subject") && to.is("to") => 2,
        _ => 0,
    };
    if start > 0 && tokens.get(start).is_some_and(|colon| colon.is(":")) {
        tokens.remove(start);
    }
    let [name, colon, rest @ ..] = &tokens[start..] else { return };
    let Some(text) = name.name().filter(|name| colon.is(":") && !is_keyword(name)) else { return };
    let label = Token::symbol(&format!("{text}:"), name.span.to(colon.span));
    if start == 1 {
        tokens.drain(1..3);
    } else if has_mark(rest) {
        let keywords = ["subject", "to"].map(|word| Token::word(word, label.span));
        tokens.splice(..start + 2, keywords.into_iter().chain([label]));
    }
}

/// The comma that ends an objective or a definition, if bounds, constraints or definitions follow it.
fn comma_after_formula(tokens: &[Token]) -> Option<usize> {
    let comma = tokens.iter().position(|token| token.is(","))?;
    let (head, rest) = (&tokens[..comma], &tokens[comma + 1..]);
    let mark = (0..rest.len()).find(|&at| is_mark(rest, at))?;
    let is_formula = match head.first()? {
        first if is_sense(first) => true,
        first if first.is_any(&["subject", "var", "integer", "binary"]) => false,
        _ if definition(head).is_some() => true,
        _ => !has_mark(head) && variable_list(&tokens[..=comma + mark]).is_none(),
    };
    let next_comma = rest.iter().position(|token| token.is(",")).unwrap_or(rest.len());
    let begins_range = ranges_start(&tokens[comma..=comma + next_comma]) == 0;
    (is_formula && !begins_range && decimal_comma(&tokens[comma - 1..comma + 2]).is_none()).then_some(comma)
}

/// The comma before an objective that follows its bounds, as in `x > 0, x + 1/x`.
fn comma_before_formula(tokens: &[Token]) -> Option<usize> {
    let comma = tokens.iter().rposition(|token| token.is(","))?;
    let (head, last) = (&tokens[..comma], &tokens[comma + 1..]);
    let is_formula = last.len() > 1 && !has_mark(last) && last.iter().all(|token| !token.is(".."));
    let follows_bounds = has_mark(head) && !head[0].name().is_some_and(|name| is_keyword(name));
    (is_formula && follows_bounds && decimal_comma(&tokens[comma - 1..comma + 2]).is_none()).then_some(comma)
}

fn split_at_formulas(tokens: Vec<Token>, context: &Context) -> Vec<Vec<Token>> {
    let mut parts = Vec::new();
    let mut rest = &tokens[..];
    while let Some(comma) = comma_after_formula(rest) {
        parts.push(rest[..comma].to_vec());
        rest = &rest[comma + 1..];
    }
    match comma_before_formula(rest).filter(|_| parts.is_empty() && !context.solve) {
        Some(comma) => vec![rest[..comma].to_vec(), rest[comma + 1..].to_vec()],
        None if parts.is_empty() => vec![tokens],
        None => parts.into_iter().chain([rest.to_vec()]).collect(),
    }
}

/// Whether some token can make a statement more than a formula. Most of a long table has none.
fn is_phrased(tokens: &[Token]) -> bool {
    let is_word = |token: &Token| token.name().is_some_and(|name| name.len() > 1);
    tokens.iter().any(|token| token.is_any(&[",", ":", ".", "in"]) || token.is_any(COMPARISONS) || is_word(token))
}

/// The statements that one typed statement holds.
fn parts(mut tokens: Vec<Token>, words: &Words, context: &Context) -> Result<Vec<Vec<Token>>, Error> {
    let is_spare = |tokens: &[Token], at: usize| words.is_spare(tokens, at);
    let is_variable = |token: &Token| {
        !words.is_taken(token) && !token.name().is_some_and(|name| CONSTANTS.contains(&&**name) || is_callable(name))
    };
    let is_constant = |tokens: &[Token]| !tokens.iter().any(is_variable);
    if !context.fit && !context.solve {
        mark_sense(&mut tokens, words);
    }
    let mut tokens = respelled(&tokens, words);
    joints::rejoin(&mut tokens, &is_spare)?;
    let mut parts = Vec::new();
    for mut part in split_at_keywords(tokens) {
        mark_label(&mut part);
        parts.extend(split_at_formulas(part, context).into_iter().filter(|part| !part.is_empty()));
    }
    for part in &parts {
        let words = part.iter().take_while(|token| token.is_any(&["subject", "to"]) || label(token).is_some()).count();
        joints::check_list(&part[words..], words == 0 && parts.len() == 1, &is_spare, &is_constant)?;
    }
    Ok(parts)
}

pub fn rephrase(mut statements: Vec<Vec<Token>>, context: &Context) -> Result<Vec<Vec<Token>>, Error> {
    if !statements.iter().any(|tokens| is_phrased(tokens)) {
        return Ok(statements);
    }
    let words = Words::of(&statements, context);
    // LINDO's and CPLEX's files end so.
    let is_end =
        |last: &mut Vec<Token>| last.len() == 1 && is_in_any_case(&last[0], &["end"]) && words.is_spare(last, 0);
    if statements.len() > 2 {
        statements.pop_if(is_end);
    }
    if let [only] = &mut statements[..]
        && !context.fit
        && !context.solve
    {
        joints::domain_of_inequality(only);
    }
    let mut phrased = Vec::new();
    for tokens in statements {
        if is_phrased(&tokens) {
            phrased.extend(parts(tokens, &words, context)?);
        } else {
            phrased.push(tokens);
        }
    }
    Ok(phrased)
}
