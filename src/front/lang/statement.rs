//! Parses each kind of statement.

use super::ast::{Bounds, Comparison, Constraints, Definition, Elements, Expr, Form, Requirement, Statement, Target};
use super::items::is_logical;
use super::outline::{Head, Outline, ranges_start, variable_list};
use super::parse::{Parser, decimal_comma};
use super::stack::with_stack;
use super::token::{ALL_DIFFERENT, Bracket, OPEN_END, Token, span_of, split_at_commas};
use crate::error::{Error, Span};
use crate::ir::Constant;

/// The most parameters of one function.
const MOST_PARAMETERS: usize = 1000;

impl Parser<'_> {
    pub fn statement(&mut self, outline: &Outline) -> Result<Statement, Error> {
        let tokens = &outline.tokens[..];
        let span = outline.span;
        let (main, ranges) = tokens.split_at(ranges_start(tokens));
        Ok(match &outline.head {
            Head::Definition { name, parameters } => {
                self.locals = parameters.clone().unwrap_or_default();
                if self.locals.len() > MOST_PARAMETERS {
                    return Err(span.error(format!("a function takes at most {MOST_PARAMETERS} parameters")));
                }
                if let Some((_, twice)) =
                    self.locals.iter().enumerate().find(|(at, name)| self.locals[..*at].contains(name))
                {
                    return Err(span.error(format!("`{twice}` is a parameter of `{name}` twice")));
                }
                let body = if parameters.is_some() { self.expression(tokens, span) } else { self.entry(tokens, span) }?;
                self.locals.clear();
                Statement::Definition(Definition { name: name.clone(), parameters: parameters.clone(), body, span })
            }
            Head::Objective { maximize } => {
                Statement::Objective { maximize: *maximize, formula: self.expression(tokens, span)?, span }
            }
            Head::Model => {
                let at = tokens.iter().position(|token| token.is("~")).unwrap_or_default();
                Statement::Model {
                    left: self.expression(&tokens[..at], span)?,
                    right: self.expression(&tokens[at + 1..], span)?,
                    span,
                }
            }
            Head::Constraint { name, is_bare } => {
                let (all, ranges) = self.over_ranges(ranges, |parser| {
                    let each = main.split(|token| token.is(",")).map(|item| parser.requirement(item, span));
                    each.collect::<Result<_, _>>().map_err(|error| decimal_comma(main).unwrap_or(error))
                })?;
                self.check_whole_numbers(&ranges, main, false)?;
                Statement::Constraints(Constraints { name: name.clone(), is_bare: *is_bare, all, ranges })
            }
            Head::Elements => {
                let ((target, body), ranges) = self.over_ranges(ranges, |parser| {
                    Ok((parser.targets(&main[..2], span)?.remove(0), parser.expression(&main[3..], span)?))
                })?;
                Statement::Elements(Elements { target, body, ranges })
            }
            Head::Permutation => Statement::Bounds(Bounds {
                integer: true,
                is_permutation: true,
                ..self.bounds(tokens, 0..tokens.len(), span)?
            }),
            Head::Bounds { targets } => {
                let (bounds, ranges) = self.over_ranges(ranges, |parser| parser.bounds(main, targets.clone(), span))?;
                Statement::Bounds(Bounds { ranges, ..bounds })
            }
            Head::Imaginary(name) => Statement::Imaginary(name.clone()),
            Head::State(name) => Statement::State(name.clone(), span),
            Head::Initial => Statement::Initial {
                state: tokens[0].name().expect("it was marked for its state").clone(),
                time: self.expression(&tokens[1..2], span)?,
                value: self.expression(&tokens[3..], span)?,
            },
            Head::Binary => {
                let (bounds, ranges) = self.over_ranges(ranges, |parser| parser.bounds(main, 0..main.len(), span))?;
                let end = |text: &str, at: f64| {
                    Some((Expr { form: Form::Number(text.into(), Constant::exact(at).into()), span }, false))
                };
                Statement::Bounds(Bounds {
                    ranges,
                    integer: true,
                    lower: end("0", 0.0),
                    upper: end("1", 1.0),
                    ..bounds
                })
            }
            Head::Declaration { integer } => {
                let targets =
                    0..main.iter().position(|token| token.is_any(&["in", "<", "<=", ">", ">="])).unwrap_or(main.len());
                let (bounds, ranges) = self.over_ranges(ranges, |parser| parser.bounds(main, targets, span))?;
                Statement::Bounds(Bounds { ranges, integer: *integer, ..bounds })
            }
        })
    }

    fn requirement(&mut self, tokens: &[Token], around: Span) -> Result<Requirement, Error> {
        let span = span_of(tokens, around);
        match tokens {
            [word, call]
                if word.is(ALL_DIFFERENT)
                    && let Some(inside) = call.inside(Bracket::Round) =>
            {
                let (terms, ranges) = inside.split_at(ranges_start(inside));
                let (terms, ranges) = self.over_ranges(ranges, |parser| parser.list(terms, span))?;
                Ok(Requirement::AllDifferent(terms, ranges, span))
            }
            _ if is_logical(tokens) => Ok(Requirement::Logic(self.condition(tokens, span)?, span)),
            _ => self.comparisons(tokens, around).map(Requirement::Compare),
        }
    }

    /// A table, or an expression.
    fn entry(&mut self, tokens: &[Token], around: Span) -> Result<Expr, Error> {
        let [group] = tokens else { return self.expression(tokens, around) };
        let Some(inside) = group.inside(Bracket::Square) else { return self.expression(tokens, around) };
        let mut items = split_at_commas(inside);
        items.pop_if(|last| last.is_empty());
        let entries = items.into_iter().map(|entry| with_stack(|| self.entry(entry, group.span)));
        Ok(Expr { form: Form::List(entries.collect::<Result<_, _>>()?), span: group.span })
    }

    fn targets(&mut self, tokens: &[Token], around: Span) -> Result<Vec<Target>, Error> {
        let expected = || {
            span_of(tokens, around)
                .error("a list of variables is expected here")
                .with_help("for example `x, y` or `k[1..n]`")
        };
        let targets = variable_list(tokens).ok_or_else(expected)?.into_iter().map(|(name, group)| {
            let span = name.span.to(group.unwrap_or(name).span);
            let indices =
                group.and_then(|group| group.inside(Bracket::Square)).map(split_at_commas).unwrap_or_default();
            let indices =
                indices.into_iter().map(|index| self.ends(index, &["..", ":"], span)).collect::<Result<_, _>>()?;
            Ok(Target { name: name.name().ok_or_else(expected)?.clone(), indices, span })
        });
        targets.collect()
    }

    fn bounds(&mut self, tokens: &[Token], at: std::ops::Range<usize>, span: Span) -> Result<Bounds, Error> {
        let targets = self.targets(&tokens[at.clone()], span)?;
        let mut bounds = Bounds {
            targets,
            lower: None,
            upper: None,
            choices: None,
            integer: false,
            is_permutation: false,
            ranges: Vec::new(),
        };
        if let [word, interval @ ..] = &tokens[at.end..]
            && word.is("in")
        {
            if let ([set], 0) = (interval, at.start) {
                let list = set.inside(Bracket::Curly).map(|inside| self.list(inside, set.span)).transpose()?;
                let form = list.map(Form::List).or(set.name().cloned().map(Form::Name));
                bounds.choices = form.map(|form| Expr { form, span: set.span });
                if bounds.choices.is_some() {
                    return Ok(bounds);
                }
            }
            let group = if let ([group], 0) = (interval, at.start) { Some(group) } else { None };
            let is_open = group.is_some_and(|group| group.inside(Bracket::Round).is_some());
            let inside = group.and_then(Token::contents);
            let [lower, upper] = split_at_commas(inside.unwrap_or_default())[..] else {
                let expected = span_of(interval, span).error("a range with two ends in brackets is expected here");
                return Err(inside.and_then(decimal_comma).unwrap_or(expected.with_help(
                    "write `x in [0, 1]`, `x in (0, 1)` to leave the ends out, or `x in {0, 1}` for just those values",
                )));
            };
            for (end, tokens) in [(&mut bounds.lower, lower), (&mut bounds.upper, upper)] {
                let value: Vec<Token> = tokens.iter().filter(|token| !token.is(OPEN_END)).cloned().collect();
                *end = Some((self.expression(&value, span)?, is_open || value.len() < tokens.len()));
            }
            return Ok(bounds);
        }
        let left = tokens[..at.start].split_last().map(|(symbol, side)| (symbol, side, true));
        let right = tokens[at.end..].split_first().map(|(symbol, side)| (symbol, side, false));
        for (symbol, side, on_left) in left.into_iter().chain(right) {
            let comparison = Comparison::of(symbol);
            let rises = matches!(comparison, Some(Comparison::Less | Comparison::LessEqual));
            let end = if rises == on_left { &mut bounds.lower } else { &mut bounds.upper };
            if end.is_some() || comparison.is_none() {
                return Err(symbol
                    .span
                    .error("these comparisons do not point the same way")
                    .with_help("write `0 <= x <= 1`"));
            }
            *end = Some((self.expression(side, span)?, symbol.is_any(&["<", ">"])));
        }
        Ok(bounds)
    }
}
