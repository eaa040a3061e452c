//! Gives operators their precedence, and refuses what can be read in two ways.

mod call;
mod refusal;

pub use refusal::decimal_comma;

use super::ast::{Comparison, Comparisons, Condition, Expr, Form, Operator};
use super::names::Names;
use super::stack::with_stack;
use super::token::{Bracket, Joint, Kind, Name, TOTAL, Token, span_of, spell, split_at_commas};
use super::vocabulary::COMPARISONS;
use crate::budget::{NODE_WORK, checkpoint};
use crate::error::{Error, Span};
use crate::ir::Constant;
use std::cell::Cell;

const OPERATORS: [(&str, Operator); 4] =
    [("*", Operator::Star), (".*", Operator::Elements), ("@", Operator::Matrix), ("/", Operator::Over)];

pub struct Parser<'a> {
    pub names: &'a Names,
    /// The parameters and indices in scope.
    pub locals: Vec<Name>,
    /// Whether a form such as `sin x` was met, which the report should show as it was read.
    pub met_textbook_form: bool,
}

/// A position in the tokens of one expression.
pub struct Cursor<'t> {
    tokens: &'t [Token],
    at: usize,
    /// What to blame if there are no tokens.
    around: Span,
}

impl<'t> Cursor<'t> {
    fn peek(&self) -> Option<&'t Token> {
        self.tokens.get(self.at)
    }

    fn take_if(&mut self, wanted: impl FnOnce(&Token) -> bool) -> Option<&'t Token> {
        self.peek().filter(|token| wanted(token)).inspect(|_| self.at += 1)
    }

    /// The next token, if it can begin a factor.
    fn factor_ahead(&self) -> Option<&'t Token> {
        self.peek().filter(|token| token.is_operand())
    }

    /// Skips any signs, and says whether they make a minus.
    fn signs(&mut self) -> bool {
        std::iter::from_fn(|| self.take_if(|token| token.is_any(&["+", "-"]))).filter(|sign| sign.is("-")).count() % 2
            == 1
    }

    fn span_from(&self, start: usize) -> Span {
        span_of(&self.tokens[start..self.at], self.around)
    }

    fn text_from(&self, start: usize) -> String {
        spell(&self.tokens[start..self.at])
    }

    /// A list of one item that is neither negated nor inverted is that item.
    fn chain(&self, start: usize, mut items: Vec<(bool, Expr)>, form: fn(Vec<(bool, Expr)>) -> Form) -> Expr {
        match items.pop() {
            Some((false, only)) if items.is_empty() => only,
            last => {
                items.extend(last);
                Expr { form: form(items), span: self.span_from(start) }
            }
        }
    }
}

fn negated_if(negate: bool, expr: Expr) -> Expr {
    if negate { Expr { span: expr.span, form: Form::Negated(Box::new(expr)) } } else { expr }
}

impl<'a> Parser<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, locals: Vec::new(), met_textbook_form: false }
    }

    /// Parses all of `tokens`.
    pub fn expression(&mut self, tokens: &[Token], around: Span) -> Result<Expr, Error> {
        with_stack(|| {
            let mut cursor = Cursor { tokens, at: 0, around };
            let mut terms = vec![(false, self.product(&mut cursor)?)];
            while let Some(sign) = cursor.take_if(|token| token.is_any(&["+", "-"])) {
                terms.push((sign.is("-"), self.product(&mut cursor)?));
            }
            match cursor.peek() {
                Some(_) => Err(refusal::unexpected(&cursor)),
                None => Ok(cursor.chain(0, terms, Form::Sum)),
            }
        })
    }

    fn product(&mut self, cursor: &mut Cursor) -> Result<Expr, Error> {
        let start = cursor.at;
        let mut factors = Vec::new();
        let mut operator = Operator::Beside;
        loop {
            let factor_start = cursor.at;
            let negate = cursor.signs();
            factors.push((Cell::new(operator), negated_if(negate, self.power(cursor)?)));
            if let Some(&(_, next)) =
                OPERATORS.iter().find(|(text, _)| cursor.take_if(|token| token.is(text)).is_some())
            {
                operator = next;
            } else if cursor.factor_ahead().is_some() {
                refusal::number_as_later_factor(cursor)?;
                if operator == Operator::Over {
                    return Err(refusal::factor_after_divisor(cursor, start, factor_start));
                }
                operator = Operator::Beside;
            } else if factors.len() == 1 {
                return Ok(factors.remove(0).1);
            } else {
                return Ok(Expr { form: Form::Product(factors), span: cursor.span_from(start) });
            }
        }
    }

    fn power(&mut self, cursor: &mut Cursor) -> Result<Expr, Error> {
        let start = cursor.at;
        let mut base = self.atom(cursor)?;
        if std::iter::from_fn(|| cursor.take_if(|token| token.is("'"))).count() > 0 {
            base = self.transposed(base, cursor, start)?;
        }
        let mut storeys = vec![(false, base)];
        let mut exponent_start = start;
        while cursor.take_if(|token| token.is("^")).is_some() {
            exponent_start = cursor.at;
            storeys.push((cursor.signs(), self.atom(cursor)?));
        }
        if let ([.., (_, base), _], Some(next)) = (&storeys[..], cursor.factor_ahead()) {
            let is_exponential =
                matches!(&base.form, Form::Number(..)) || matches!(&base.form, Form::Name(e) if &**e == "e");
            let is_bare = !matches!(cursor.tokens[cursor.at - 1].kind, Kind::Group(Bracket::Round | Bracket::Curly, _));
            if next.joint == Joint::Split || (is_exponential && is_bare && next.joint == Joint::Touching) {
                return Err(refusal::factor_after_exponent(cursor, start, exponent_start));
            }
        }
        Ok(cursor.chain(start, storeys, Form::Tower))
    }

    /// The cursor is just past the primes.
    fn transposed(&self, base: Expr, cursor: &Cursor, start: usize) -> Result<Expr, Error> {
        let span = cursor.span_from(start);
        if cursor.tokens[cursor.at - 2].is("'") {
            return Err(span
                .error("`'` is the transpose, unless it follows a function that the problem defines")
                .with_help("for a derivative, write `diff(x^3, x, 2)`"));
        }
        Ok(Expr { form: Form::Transposed(Box::new(base)), span })
    }

    fn atom(&mut self, cursor: &mut Cursor) -> Result<Expr, Error> {
        checkpoint(NODE_WORK);
        let start = cursor.at;
        let token = cursor.factor_ahead().ok_or_else(|| refusal::missing_operand(cursor))?;
        cursor.at += 1;
        let form = match &token.kind {
            Kind::Number(text) => {
                let number = Constant::decimal(text).filter(|number| number.value.is_finite());
                let number =
                    number.ok_or_else(|| token.span.error("this number is too large: the largest is about 1.8e308"))?;
                Form::Number(text.clone(), Box::new(number))
            }
            Kind::Text(text) => Form::Text(text.clone()),
            Kind::Name(name) => self.named(name, cursor)?,
            Kind::Group(_, inside) if inside.first().is_some_and(|mark| mark.is(TOTAL)) => {
                Form::Total(Box::new(self.expression(&inside[1..], token.span)?))
            }
            Kind::Group(Bracket::Square, inside) if inside.iter().any(|token| token.is(",")) => {
                Form::List(self.list(inside, token.span)?)
            }
            Kind::Group(_, inside) => {
                return self.expression(inside, token.span).map(|inner| Expr { span: token.span, ..inner });
            }
            Kind::Symbol(_) => unreachable!("a symbol does not begin a factor"),
        };
        Ok(Expr { form, span: cursor.span_from(start) })
    }

    /// Expressions separated by commas.
    pub fn list(&mut self, tokens: &[Token], around: Span) -> Result<Vec<Expr>, Error> {
        split_at_commas(tokens).into_iter().map(|entry| self.expression(entry, around)).collect()
    }

    pub fn comparisons(&mut self, tokens: &[Token], around: Span) -> Result<Comparisons, Error> {
        let comparison = |token: &Token| if token.is("=") { Some(Comparison::Equal) } else { Comparison::of(token) };
        let around = span_of(tokens, around);
        let mut sides = tokens.split(|token| comparison(token).is_some()).map(|side| self.expression(side, around));
        let first = sides.next().expect("splitting gives at least one part")?;
        let rest = tokens.iter().filter_map(comparison).zip(sides).map(|(comparison, side)| Ok((comparison, side?)));
        let rest = rest.collect::<Result<Vec<_>, Error>>()?;
        if rest.is_empty() {
            return Err(around
                .error("a comparison is needed here")
                .with_help(format!("for example `{} >= 0`", spell(tokens))));
        }
        Ok(Comparisons { first, rest })
    }

    pub fn condition(&mut self, tokens: &[Token], around: Span) -> Result<Condition, Error> {
        if let Some(at) = tokens.iter().position(|token| token.is("=>")) {
            let sides = [&tokens[..at], &tokens[at + 1..]];
            refusal::check_implication(&tokens[at], sides)?;
            return Ok(Condition::Implies(Box::new([
                self.condition(sides[0], around)?,
                self.condition(sides[1], around)?,
            ])));
        }
        for (word, join) in [("or", Condition::Any as fn(_) -> _), ("and", Condition::All)] {
            if tokens.iter().any(|token| token.is(word)) {
                let parts = tokens.split(|token| token.is(word)).map(|part| self.condition(part, around));
                return Ok(join(parts.collect::<Result<_, _>>()?));
            }
        }
        let nots = tokens.iter().take_while(|token| token.is("not")).count();
        let condition = match &tokens[nots..] {
            [Token { kind: Kind::Group(_, inside), span, .. }] => with_stack(|| self.condition(inside, *span))?,
            rest => Condition::Compare(self.comparisons(rest, around)?),
        };
        Ok(if nots % 2 == 1 { Condition::Not(Box::new(condition)) } else { condition })
    }
}

fn is_comparison(token: &Token) -> bool {
    token.is_any(COMPARISONS)
}
