//! The syntax tree. Chains of operators are lists, so its depth follows the brackets and not the length of the text.

use super::token::{Name, Token};
use super::words::Word;
use crate::error::Span;
use crate::ir::Constant;
use crate::ir::func::Func;
use std::cell::Cell;
use std::rc::Rc;

pub struct Expr {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Number(Rc<str>, Box<Constant>),
    Name(Name),
    /// A label in quotes.
    Text(Rc<str>),
    Indexed(Name, Vec<Expr>),
    Negated(Box<Expr>),
    /// Each term, and whether it is subtracted.
    Sum(Vec<(bool, Expr)>),
    /// Each factor, and the operator before it.
    Product(Vec<(Cell<Operator>, Expr)>),
    Transposed(Box<Expr>),
    /// As an index, `from..to`, or `:` for all.
    Slice(Option<Box<(Expr, Expr)>>),
    /// Each storey of `a^-b^c`, and whether the tower from there up is negated.
    Tower(Vec<(bool, Expr)>),
    BuiltIn(Func, Vec<Expr>),
    Word(&'static Word, Vec<Expr>),
    Call(Name, Vec<Expr>),
    /// A function's derivative of some order, at an argument.
    Primed(Name, usize, Box<Expr>),
    /// Over intervals.
    Integral(Box<Expr>, Vec<Range>),
    If(Box<(Condition, Expr, Expr)>),
    Reduce(Reduction, Box<Expr>, Vec<Range>),
    /// Over the elements of an array.
    Fold(Reduction, Box<Expr>),
    /// An expression that is refused unless it has a value everywhere within the bounds.
    Total(Box<Expr>),
    Length(Name),
    List(Vec<Expr>),
}

/// Between two factors. What `Beside` and `Elements` mean for matrices is learnt only as they are expanded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Beside,
    BesideAsMatrix,
    /// `*`.
    Star,
    /// `.*`.
    Elements,
    ElementsOfMatrices,
    /// `@`.
    Matrix,
    /// `/`.
    Over,
}

#[derive(Clone, Copy)]
pub enum Reduction {
    Sum,
    Product,
    Extreme(Func),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

/// `a < b <= c`.
pub struct Comparisons {
    pub first: Expr,
    pub rest: Vec<(Comparison, Expr)>,
}

pub enum Condition {
    Compare(Comparisons),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Implies(Box<[Condition; 2]>),
}

/// One item of a list of constraints.
pub enum Requirement {
    Compare(Comparisons),
    Logic(Condition, Span),
    AllDifferent(Vec<Expr>, Vec<Range>, Span),
}

pub struct Constraints {
    pub name: Option<Name>,
    /// Whether no `subject to` has come before them.
    pub is_bare: bool,
    pub all: Vec<Requirement>,
    pub ranges: Vec<Range>,
}

/// `index = from..to`.
pub struct Range {
    pub index: Name,
    pub from: Expr,
    pub to: Expr,
    /// Whether it is all of an interval, and not its whole numbers.
    pub is_continuous: bool,
    /// What a value of the index must meet, given those of the ranges before it.
    pub conditions: Vec<(Condition, Span)>,
}

/// Variables named in bounds or a declaration: `x`, `x[i]` or `p[1..n, 2]`.
pub struct Target {
    pub name: Name,
    pub indices: Vec<(Expr, Option<Expr>)>,
    pub span: Span,
}

/// One end of a variable's range, and whether it is strict.
pub type End = Option<(Expr, bool)>;

pub struct Definition {
    pub name: Name,
    pub parameters: Option<Vec<Name>>,
    pub body: Expr,
    pub span: Span,
}

/// `l[t] = ..., t = 2..n`.
pub struct Elements {
    pub target: Target,
    pub body: Expr,
    pub ranges: Vec<Range>,
}

pub struct Bounds {
    pub targets: Vec<Target>,
    pub lower: End,
    pub upper: End,
    /// A list of the values that they may take.
    pub choices: Option<Expr>,
    pub integer: bool,
    pub is_permutation: bool,
    pub ranges: Vec<Range>,
}

pub enum Statement {
    Definition(Definition),
    Elements(Elements),
    Imaginary(Name),
    /// A function that a differential equation determines, or one of its lower derivatives.
    State(Name, Span),
    Initial {
        state: Name,
        time: Expr,
        value: Expr,
    },
    /// Declarations too, which may have neither end.
    Bounds(Bounds),
    Constraints(Constraints),
    Objective {
        maximize: bool,
        formula: Expr,
        span: Span,
    },
    Model {
        left: Expr,
        right: Expr,
        span: Span,
    },
}

impl Reduction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Product => "prod",
            Self::Extreme(function) => function.name,
        }
    }
}

impl Form {
    /// The expressions that are expanded whenever this is, once each.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Sum(items) | Self::Tower(items) => items.iter().map(|(_, operand)| operand).collect(),
            Self::Product(items) => items.iter().map(|(_, operand)| operand).collect(),
            Self::BuiltIn(_, items) | Self::Word(_, items) | Self::Indexed(_, items) | Self::List(items) => {
                items.iter().collect()
            }
            Self::Negated(inner) | Self::Transposed(inner) | Self::Total(inner) | Self::Fold(_, inner) => vec![inner],
            _ => Vec::new(),
        }
    }
}

impl Comparison {
    pub const SPELLINGS: [(&'static str, Self); 6] = [
        ("<", Self::Less),
        ("<=", Self::LessEqual),
        (">", Self::Greater),
        (">=", Self::GreaterEqual),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
    ];

    pub fn of(token: &Token) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(symbol, _)| token.is(symbol)).map(|&(_, comparison)| comparison)
    }
}
