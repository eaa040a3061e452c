//! What an expression stands for, and how an operation on numbers extends to arrays of them.

use super::Expander;
use crate::error::{Error, Span};
use crate::ir::Id;
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    Node(Id),
    /// The real and the imaginary part.
    Complex(Id, Id),
    /// A place among the expander's arrays.
    Array(usize),
}

#[derive(Clone, PartialEq)]
pub struct Shape {
    pub lengths: SmallVec<[usize; 2]>,
    /// Whether it is a vector that was transposed.
    pub is_row: bool,
}

/// Numbers, row by row.
pub struct Array {
    pub shape: Shape,
    pub items: Vec<Value>,
}

impl Shape {
    pub fn of(lengths: &[usize]) -> Self {
        Self { lengths: lengths.into(), is_row: false }
    }

    pub fn is_vector(&self) -> bool {
        self.lengths.len() == 1 && !self.is_row
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.lengths[..] {
            [length] => write!(f, "a {}vector of {length}", if self.is_row { "transposed " } else { "" }),
            [rows, columns] => write!(f, "a {rows} by {columns} matrix"),
            _ => write!(f, "an array with {} indices", self.lengths.len()),
        }
    }
}

/// An operation on numbers.
pub type Operation<'o, 'a> = &'o dyn Fn(&mut Expander<'a>, &[Value]) -> Result<Value, Error>;

impl<'a> Expander<'a> {
    pub fn array(&self, value: Value) -> Option<Rc<Array>> {
        if let Value::Array(place) = value { Some(self.arrays[place].clone()) } else { None }
    }

    pub(super) fn new_array(&mut self, shape: Shape, items: Vec<Value>) -> Value {
        self.arrays.push(Rc::new(Array { shape, items }));
        Value::Array(self.arrays.len() - 1)
    }

    /// An array's numbers, or the one number.
    pub fn items(&self, value: Value) -> Vec<Value> {
        self.array(value).map_or_else(|| vec![value], |array| array.items.clone())
    }

    /// The node of a real number.
    pub fn real(&mut self, value: Value, span: Span) -> Result<Id, Error> {
        match value {
            Value::Whole(n) => Ok(self.model.graph.number(n as f64)),
            Value::Node(id) => Ok(id),
            Value::Complex(re, im) if self.model.graph.is(im, 0.0) => Ok(re),
            Value::Complex(..) => Err(span
                .error("this is complex, but a real number is needed here")
                .with_help("take its `abs(...)`, `re(...)` or `im(...)`")),
            Value::Array(place) if let [only] = self.arrays[place].items[..] => self.real(only, span),
            Value::Array(place) => Err(span
                .error(format!("this is {}, but one number is needed here", self.arrays[place].shape))
                .with_help("pick an element by its index, or take its `sum(...)` or `norm(...)`")),
        }
    }

    /// Applies an operation to arrays of one shape, element by element. A number goes with every element.
    pub(super) fn elementwise(
        &mut self,
        operands: &[Value],
        span: Span,
        operation: Operation<'_, 'a>,
    ) -> Result<Value, Error> {
        if !operands.iter().any(|operand| matches!(operand, Value::Array(_))) {
            return operation(self, operands);
        }
        let arrays: Vec<Option<Rc<Array>>> = operands.iter().map(|&operand| self.array(operand)).collect();
        let first = arrays.iter().flatten().next().expect("one is an array");
        if let Some(other) = arrays.iter().flatten().find(|other| other.shape != first.shape) {
            return Err(span
                .error(format!("{} and {} do not fit together", first.shape, other.shape))
                .with_help("element by element, both need the same shape, or one must be a number"));
        }
        let mut items = Vec::with_capacity(first.items.len());
        let mut elements = operands.to_vec();
        for k in 0..first.items.len() {
            self.quota.spend(operands.len() as u64, span)?;
            for (element, array) in elements.iter_mut().zip(&arrays) {
                if let Some(array) = array {
                    *element = array.items[k];
                }
            }
            items.push(operation(self, &elements)?);
        }
        Ok(self.new_array(first.shape.clone(), items))
    }

    /// Applies an operation on real numbers element by element.
    pub(super) fn real_elementwise(
        &mut self,
        operands: &[Value],
        span: Span,
        operation: &dyn Fn(&mut crate::ir::Graph, &[Id]) -> Id,
    ) -> Result<Value, Error> {
        self.elementwise(operands, span, &|expander, operands| {
            let ids = operands
                .iter()
                .map(|&operand| expander.real(operand, span))
                .collect::<Result<SmallVec<[Id; 3]>, _>>()?;
            Ok(Value::Node(operation(&mut expander.model.graph, &ids)))
        })
    }
}
