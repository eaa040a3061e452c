//! What a name means with what follows it: a call, an index, or a factor.

use super::{Cursor, Parser, refusal};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form, Range, Reduction};
use crate::front::lang::items::has_mark;
use crate::front::lang::outline::{MOST_INDICES, ranges_start};
use crate::front::lang::token::{self, Bracket, Joint, Kind, Name, Token, span_of, spell, split_at_commas};
use crate::front::lang::vocabulary::{self, CONSTANTS, is_callable, nearest};
use crate::front::lang::words::{Meaning, WORDS, Word, spelled};
use crate::ir::func::{FLOOR, Func, LN, MAX, MIN};

/// Names that usually stand for a real number, and not for a count.
const CONTINUOUS: &[&str] = &["t", "x", "y", "z", "u", "theta", "θ", "phi", "φ", "tau", "τ", "omega", "ω"];

/// Names that usually stand for a count.
const COUNTS: &[&str] = &["i", "j", "k", "l", "m", "n"];
/// A range that is no longer than this would hardly be written for the few whole numbers in it.
const SHORT_RANGE: f64 = 2.0;

/// The value of a number, perhaps with a sign.
fn literal(expr: &Expr) -> Option<f64> {
    match &expr.form {
        Form::Number(_, number) => Some(number.value),
        Form::Negated(inner) => literal(inner).map(|value| -value),
        _ => None,
    }
}

/// Whether an index only makes a grid, as in `sin(t/100)`.
fn is_always_divided(tokens: &[Token], index: &str) -> bool {
    tokens.iter().enumerate().all(|(at, token)| match token.contents() {
        Some(inside) => is_always_divided(inside, index),
        None => {
            !token.is(index) || matches!(&tokens[at + 1..], [over, steps, ..] if over.is("/") && !steps.is_digits("2"))
        }
    })
}

fn is_round(token: &Token) -> bool {
    token.inside(Bracket::Round).is_some()
}

impl Parser<'_> {
    fn is_value(&self, name: &Name) -> bool {
        self.locals.contains(name) || self.names.given.contains(name)
    }

    fn is_function(&self, token: &Token) -> bool {
        token
            .name()
            .is_some_and(|name| !self.is_value(name) && (is_callable(name) || self.names.functions.contains(name)))
    }

    /// The cursor is just past `name`.
    pub(super) fn named(&mut self, name: &Name, cursor: &mut Cursor) -> Result<Form, Error> {
        let token = &cursor.tokens[cursor.at - 1];
        if self.names.states.contains(name)
            && !self.locals.contains(name)
            && let Some(group) = cursor.take_if(is_round)
        {
            return Ok(Form::Call(name.clone(), self.list(group.contents().unwrap_or_default(), group.span)?));
        }
        if self.is_function(token) {
            let user_defined = self.names.functions.contains(name);
            let order = cursor.tokens[cursor.at..].iter().take_while(|token| token.is("'")).count();
            if let Some(group) =
                cursor.tokens.get(cursor.at + order).filter(|next| user_defined && order > 0 && is_round(next))
            {
                cursor.at += order + 1;
                let argument = self.expression(group.contents().unwrap_or_default(), group.span)?;
                return Ok(Form::Primed(name.clone(), order, Box::new(argument)));
            }
            if let Some(group) = cursor.take_if(is_round) {
                let inside = group.inside(Bracket::Round).unwrap_or_default();
                let span = token.span.to(group.span);
                return if user_defined {
                    Ok(Form::Call(name.clone(), self.list(inside, span)?))
                } else {
                    self.built_in(name, inside, span)
                };
            }
            match vocabulary::function(name) {
                _ if user_defined || &**name == "gamma" => {}
                Some(function) if function.arity == 1 => return self.without_bracket(function, cursor),
                _ => {
                    let help = format!(
                        "write `{name}(...)`, or declare `var {name}` if it is a variable; an objective may start with `minimize` or `maximize`"
                    );
                    return Err(token.span.error(format!("`{name}` needs its arguments in brackets")).with_help(help));
                }
            }
        }
        if let Some(word) = self.word(name, cursor.peek())
            && let Some(group) = cursor.take_if(is_round)
        {
            self.met_textbook_form |= word.name != &**name;
            return self.word_call(word, group.contents().unwrap_or_default(), token.span.to(group.span));
        }
        let mut indices = Vec::new();
        while let Some(group) = cursor.take_if(is_index) {
            for index in split_at_commas(group.contents().unwrap_or_default()) {
                indices.push(self.index(index, group.span)?);
            }
        }
        if !indices.is_empty() {
            return Ok(Form::Indexed(name.clone(), indices));
        }
        if let Some(group) = cursor.peek().filter(|next| is_round(next)) {
            self.check_is_factor(name, token, group)?;
        }
        Ok(Form::Name(name.clone()))
    }

    fn word_call(&mut self, word: &'static Word, inside: &[Token], span: Span) -> Result<Form, Error> {
        let (body, ranges) = inside.split_at(ranges_start(inside));
        if matches!(word.meaning, Meaning::Integral) && !ranges.is_empty() {
            let (integrand, ranges) = self.over_ranges(ranges, |parser| parser.expression(body, span))?;
            return Ok(Form::Integral(Box::new(integrand), ranges));
        }
        let arguments = self.list(inside, span)?;
        if !word.takes(arguments.len()) {
            let error = span.error(format!("`{}` cannot take {} argument(s)", word.name, arguments.len()));
            let error = error.with_help(format!("write `{}({})`", word.name, word.example));
            return Err(refusal::decimal_comma(inside).unwrap_or(error));
        }
        Ok(match word.meaning {
            Meaning::Function(function) if function == &FLOOR => Form::BuiltIn(function, arguments),
            _ => Form::Word(word, arguments),
        })
    }

    /// The word that a name is, before the token `next`. A name that the problem uses as a number is a factor instead,
    /// unless commas show a call.
    fn word(&self, name: &Name, next: Option<&Token>) -> Option<&'static Word> {
        let has_commas = next?.inside(Bracket::Round)?.iter().any(|token| token.is(","));
        spelled(name).filter(|_| has_commas || !(self.is_value(name) || self.names.plain.contains(name)))
    }

    fn index(&mut self, tokens: &[Token], around: Span) -> Result<Expr, Error> {
        let span = span_of(tokens, around);
        match tokens {
            [all] if all.is(":") => Ok(Expr { form: Form::Slice(None), span }),
            _ if tokens.iter().any(|token| token.is(":")) => Err(span
                .error("a slice with `:` leaves its end out in Python, and includes it in MATLAB")
                .with_help("write `x[2..5]`, in which both ends count")),
            _ => Ok(match self.ends(tokens, &[".."], around)? {
                (from, Some(to)) => Expr { form: Form::Slice(Some(Box::new((from, to)))), span },
                (only, None) => only,
            }),
        }
    }

    /// Refuses `max(sin(t), t = 0..1)`, which would take two values and not the interval between them.
    ///
    /// With `any_length`, a range of any length is doubted, and otherwise only one with few whole numbers in it.
    pub fn check_whole_numbers(&self, ranges: &[Range], body: &[Token], any_length: bool) -> Result<(), Error> {
        for Range { index, from, to, .. } in ranges.iter().filter(|range| !range.is_continuous) {
            let (Some(first), Some(last)) = (literal(from), literal(to)) else { continue };
            let is_short = first <= 0.0 && last - first <= SHORT_RANGE;
            let is_real = CONTINUOUS.contains(&&**index);
            let is_count = index.len() > 1 && !is_real || COUNTS.contains(&&**index);
            let is_doubtful = if is_short { !is_count } else { any_length && is_real };
            if is_doubtful && !self.names.subscripts.contains(index) && !is_always_divided(body, index) {
                let error = from
                    .span
                    .to(to.span)
                    .error(format!("`{index}` could take only whole values, or all of an interval"));
                return Err(error.with_help(format!(
                    "for whole values, call it `k`; for the interval, write `{index} in [{first}, {last}]`, in a constraint after `for all`"
                )));
            }
        }
        Ok(())
    }

    /// A name before a bracket is a factor only if nothing suggests a call or an index.
    fn check_is_factor(&self, name: &Name, token: &Token, group: &Token) -> Result<(), Error> {
        let inside = group.inside(Bracket::Round).unwrap_or_default();
        let span = token.span.to(group.span);
        let text = spell(inside);
        if matches!(inside, [only] if only.is_number()) && group.joint == Joint::Touching {
            let help = format!("write `{name}[{text}]` or `{name}*{text}`; to call a function, define it first");
            return Err(span.error(format!("`{name}({text})` could be an index or a product")).with_help(help));
        }
        let known = self.is_value(name)
            || self.names.plain.contains(name)
            || CONSTANTS.contains(&&**name)
            || token.joint == Joint::Split;
        let is_coefficient = group.joint == Joint::Spaced
            && (name.chars().count() == 1 || vocabulary::is_greek(name))
            && !["f", "g", "h"].contains(&&**name)
            && inside.len() > 1;
        if (known || is_coefficient) && !inside.iter().any(|token| token.is(",")) {
            return Ok(());
        }
        if let Some(error) = refusal::decimal_comma(inside).filter(|_| known) {
            return Err(error);
        }
        let functions = vocabulary::callables()
            .chain(WORDS.iter().map(|word| word.name))
            .map(|name| -> &str { name })
            .chain(self.names.functions.iter().map(|name| &**name));
        let help = match nearest(name, functions).filter(|function| vocabulary::is_likely_slip(name, function)) {
            _ if let Some(advice) = vocabulary::instead_of(name) => advice.into(),
            Some(function) => format!("did you mean `{function}({text})`, or the product `{name}*({text})`?"),
            None => format!("define it, as in `{name}(t) = t^2`, or write `{name}*({text})` for a product"),
        };
        Err(token.span.error(format!("there is no function `{name}`")).with_help(help))
    }

    /// `sin x`, `sin 2x` and `sin^2(x)`.
    fn without_bracket(&mut self, function: Func, cursor: &mut Cursor) -> Result<Form, Error> {
        self.met_textbook_form = true;
        let name = function.name;
        let start = cursor.at - 1;
        let exponent = match cursor.take_if(|token| token.is("^")) {
            Some(_) => Some(self.power_of_function(name, cursor)?),
            None => None,
        };
        let argument = match cursor.factor_ahead() {
            None => {
                let help = format!("write `{name}(x)`, or declare `var {name}` if it is a variable");
                return Err(cursor.span_from(start).error(format!("`{name}` has no argument")).with_help(help));
            }
            Some(Token { kind: Kind::Group(bracket, _), .. }) if *bracket != Bracket::Curly || exponent.is_some() => {
                self.atom(cursor)?
            }
            Some(_) => self.bare_argument(name, cursor)?,
        };
        let call = Form::BuiltIn(function, vec![argument]);
        let span = cursor.span_from(start);
        Ok(match exponent {
            Some(exponent) => Form::Tower(vec![(false, Expr { form: call, span }), (false, exponent)]),
            None => call,
        })
    }

    fn power_of_function(&mut self, name: &str, cursor: &mut Cursor) -> Result<Expr, Error> {
        let start = cursor.at;
        let exponent = match cursor.take_if(|token| token.is_number() || matches!(token.kind, Kind::Group(..))) {
            Some(token) => Some(self.expression(std::slice::from_ref(token), token.span)?),
            None => None,
        };
        exponent.filter(|exponent| matches!(exponent.form, Form::Number(..))).ok_or_else(|| {
            let inverse = if vocabulary::function(&format!("a{name}")).is_some() {
                format!("`a{name}(x)`, ")
            } else {
                String::new()
            };
            (cursor.tokens[start - 2].span.to(cursor.tokens[start - 1].span))
                .error(format!("this power of `{name}` could mean its inverse or a power of its value"))
                .with_help(format!("write {inverse}`1/{name}(x)` or `{name}(x)^n`"))
        })
    }

    /// The argument runs over factors written side by side, up to the next function.
    fn bare_argument(&mut self, name: &str, cursor: &mut Cursor) -> Result<Expr, Error> {
        let start = cursor.at;
        let ahead = &cursor.tokens[start..];
        let in_exponent =
            |at: usize| at > 0 && (ahead[at - 1].is("^") || (at > 1 && ahead[at - 2].is("^") && ahead[at - 1].is("-")));
        let belongs = |at: usize| match &ahead[at].kind {
            Kind::Symbol(_) => ahead[at].is("^") || in_exponent(at),
            Kind::Name(word) => {
                !vocabulary::is_keyword(word) && !self.is_function(&ahead[at]) && (at == 0 || &**word != "e")
            }
            Kind::Group(bracket, _) => at == 0 || in_exponent(at) || *bracket == Bracket::Curly || is_index(&ahead[at]),
            Kind::Number(_) => true,
            Kind::Text(_) => false,
        };
        cursor.at += (0..ahead.len()).take_while(|&at| belongs(at)).count();
        let rest = &cursor.tokens[cursor.at..];
        let is_clear = match rest {
            _ if cursor.at == start => false,
            [operator, next, ..] if operator.is_any(&["*", ".*", "/"]) => self.is_function(next),
            [next, ..] => cursor.factor_ahead().is_none() || self.is_function(next),
            [] => true,
        };
        if !is_clear {
            let argument = cursor.text_from(start);
            let more = spell(&rest[..rest.len().min(2)]);
            let help = if argument.is_empty() {
                format!("write `{name}(...)`")
            } else {
                format!("write `{name}({argument} {more})` or `{name}({argument}) {more}`")
            };
            return Err(cursor
                .span_from(start - 1)
                .error(format!("it is not clear where the argument of `{name}` ends"))
                .with_help(help));
        }
        self.expression(&cursor.tokens[start..cursor.at], cursor.around)
    }

    fn built_in(&mut self, name: &str, inside: &[Token], span: Span) -> Result<Form, Error> {
        let function = vocabulary::function(name);
        let is_extreme = function.is_some_and(|f| f == &MIN || f == &MAX);
        let (body, ranges) = inside.split_at(ranges_start(inside));
        let reduction =
            function.map_or(if name == "sum" { Reduction::Sum } else { Reduction::Product }, Reduction::Extreme);
        if !ranges.is_empty() && (is_extreme || name == "sum" || name == "prod") {
            let (term, ranges) = self.over_ranges(ranges, |parser| parser.expression(body, span))?;
            if is_extreme {
                self.check_whole_numbers(&ranges, body, true)?;
            }
            return Ok(Form::Reduce(reduction, Box::new(term), ranges));
        }
        let arguments = split_at_commas(inside);
        let (message, help) = match (name, function, &arguments[..]) {
            ("if", _, [condition, then, otherwise]) => {
                let condition = self.condition(condition, span)?;
                return Ok(Form::If(Box::new((
                    condition,
                    self.expression(then, span)?,
                    self.expression(otherwise, span)?,
                ))));
            }
            ("len", _, [[table]]) if let Some(table) = table.name() => return Ok(Form::Length(table.clone())),
            (_, Some(function), _) if arguments.len() == function.arity || (is_extreme && arguments.len() > 2) => {
                return Ok(Form::BuiltIn(function, self.list(inside, span)?));
            }
            ("if", ..) => ("`if` takes three arguments".into(), "write `if(x < 0, a, b)`".into()),
            ("len", ..) => ("`len` takes the name of a table".into(), "for example `c = [1, 2, 3]; len(c)`".into()),
            (_, _, [array]) if is_extreme || function.is_none() => {
                return Ok(Form::Fold(reduction, Box::new(self.expression(array, span)?)));
            }
            (_, None, _) => {
                (format!("`{name}` takes a term and a range"), format!("write `{name}(x[i]^2, i = 1..10)`"))
            }
            _ if let Some(error) = refusal::decimal_comma(inside) => return Err(error),
            (_, Some(function), [a, b]) if function == &LN => {
                let a = spell(a);
                let b = spell(b);
                (
                    "either argument of this logarithm could be its base".into(),
                    format!("write `ln({a})/ln({b})` or `ln({b})/ln({a})`"),
                )
            }
            (_, Some(function), _) => {
                let (count, example) =
                    if function.arity == 1 { ("one argument", "x") } else { ("two arguments", "a, b") };
                (format!("`{name}` takes {count}, not {}", arguments.len()), format!("write `{name}({example})`"))
            }
        };
        Err(span.error(message).with_help(help))
    }

    /// Parses `, i = 1..n, j = i..n`, and then a body that can see those indices.
    pub fn over_ranges<T>(
        &mut self,
        tokens: &[Token],
        body: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<(T, Vec<Range>), Error> {
        let outer = self.locals.len();
        let whole = span_of(tokens, Span::default());
        let mut ranges: Vec<Range> = Vec::new();
        for clause in split_at_commas(tokens).into_iter().skip(1) {
            let span = span_of(clause, whole);
            let is_range = clause.get(1).is_some_and(|equals| equals.is("="));
            if let Some(last) = ranges.last_mut().filter(|_| !is_range && has_mark(clause)) {
                last.conditions.push((self.condition(clause, span)?, span));
                continue;
            }
            let is_continuous = clause.last().is_some_and(|last| last.is(token::CONTINUOUS));
            let range = match &clause[..clause.len() - usize::from(is_continuous)] {
                [index, equals, ends @ ..] if equals.is("=") && ranges.len() < MOST_INDICES => {
                    index.name().zip(Some(self.ends(ends, &[".."], span)?))
                }
                _ => None,
            };
            let Some((index, (from, Some(to)))) = range else {
                return Err(span
                    .error("a range is expected here")
                    .with_help("write `i = 1..n`, or a condition such as `i != j` or `i == j`"));
            };
            self.locals.push(index.clone());
            ranges.push(Range { index: index.clone(), from, to, is_continuous, conditions: Vec::new() });
        }
        let body = body(self)?;
        self.locals.truncate(outer);
        Ok((body, ranges))
    }

    /// `a..b` with one of the `marks` between, or just `a`.
    pub fn ends(&mut self, tokens: &[Token], marks: &[&str], around: Span) -> Result<(Expr, Option<Expr>), Error> {
        match tokens.iter().position(|token| token.is_any(marks)) {
            Some(at) => {
                Ok((self.expression(&tokens[..at], around)?, Some(self.expression(&tokens[at + 1..], around)?)))
            }
            None => Ok((self.expression(tokens, around)?, None)),
        }
    }
}

/// After a space, a square bracket round an expression only groups it.
fn is_index(token: &Token) -> bool {
    token.inside(Bracket::Square).is_some_and(|inside| token.joint != Joint::Spaced || inside.len() == 1)
}
