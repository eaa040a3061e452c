//! The syntax tree. Chains of operators are lists, so its depth follows the brackets and not the length of the text.

use super::token::Name;
use crate::error::Span;
use crate::ir::Constant;
use crate::ir::func::Func;
use std::rc::Rc;

pub struct Expr {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Number(Rc<str>, Box<Constant>),
    Name(Name),
    Indexed(Name, Vec<Expr>),
    Negated(Box<Expr>),
    /// Each term, and whether it is subtracted.
    Sum(Vec<(bool, Expr)>),
    /// Each factor, and whether it divides.
    Product(Vec<(bool, Expr)>),
    /// Each storey of `a^-b^c`, and whether the tower from there up is negated.
    Tower(Vec<(bool, Expr)>),
    BuiltIn(Func, Vec<Expr>),
    Call(Name, Vec<Expr>),
    If(Box<(Condition, Expr, Expr)>),
    Reduce(Reduction, Box<Expr>, Vec<Range>),
    /// An expression that is refused unless it has a value everywhere within the bounds.
    Total(Box<Expr>),
    Length(Name),
    List(Vec<Expr>),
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
}

/// `index = from..to`.
pub struct Range {
    pub index: Name,
    pub from: Expr,
    pub to: Expr,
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

pub struct Bounds {
    pub targets: Vec<Target>,
    pub lower: End,
    pub upper: End,
    pub integer: bool,
    pub ranges: Vec<Range>,
}

pub enum Statement {
    Definition(Definition),
    /// Declarations too, which may have neither end.
    Bounds(Bounds),
    Constraints(Vec<Comparisons>, Vec<Range>),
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

impl Comparison {
    pub const SPELLINGS: [(&'static str, Self); 6] = [
        ("<", Self::Less),
        ("<=", Self::LessEqual),
        (">", Self::Greater),
        (">=", Self::GreaterEqual),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
    ];
}
