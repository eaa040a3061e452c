//! Products of arrays, the transpose, and the functions that make one number of an array.

use super::Expander;
use super::constant::Purpose;
use super::loops::not_a_loop;
use super::value::{Array, Shape, Value};
use crate::budget::{NODE_WORK, checkpoint};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form, Operator, Reduction};
use crate::ir::func::{ABS, MAX, SQRT};
use crate::ir::{Graph, Id, Node};
use crate::phrase::{OptionName, phrase};
use std::cell::Cell;
use std::rc::Rc;

/// Each term of a product of matrices is a multiplication and an addition.
const PARTS_OF_A_TERM: usize = 2;
/// Between two matrices with variables, each stays in the formula, and counts as `A[i, k] B[k, j]` does.
const PARTS_OF_A_TYPED_TERM: usize = 7;
/// A matrix in which at most one entry in so many is not zero is quicker written out.
const SPARSE: usize = 8;

/// Rows and columns, with a vector as a column, unless it is transposed or `is_on_the_left`.
fn as_matrix(shape: &Shape, is_on_the_left: bool) -> Option<(usize, usize)> {
    match shape.lengths[..] {
        [length] if shape.is_row || is_on_the_left => Some((1, length)),
        [length] => Some((length, 1)),
        [rows, columns] => Some((rows, columns)),
        _ => None,
    }
}

fn is_matrix_product(operator: Operator) -> bool {
    matches!(operator, Operator::Matrix | Operator::Beside | Operator::BesideAsMatrix)
}

/// So that it is printed as one.
fn mark_as_matrix_product(operator: &Cell<Operator>) {
    if operator.get() != Operator::Matrix {
        operator.set(Operator::BesideAsMatrix);
    }
}

impl<'a> Expander<'a> {
    /// Multiplies from the left. In a loop, a matrix of data and the vector after it make one number in each row.
    pub(super) fn product_of_all(&mut self, factors: &'a [(Cell<Operator>, Expr)]) -> Result<Value, Error> {
        let start = factors[0].1.span;
        let vectors_read = self.vectors_read();
        let mut product = None;
        let mut rest = factors;
        while let [(operator, factor), after @ ..] = rest {
            rest = after;
            let (is_negated, unsigned) =
                if let Form::Negated(inner) = &factor.form { (true, &**inner) } else { (false, factor) };
            let value = match (self.data_matrix(unsigned).filter(|_| self.is_over_vectors()), after) {
                // Only a number may come before the matrix, since `y X w` is not `y (X w)`.
                (Some(matrix), [(times, vector), after @ ..]) if self.vectors_read() == vectors_read => {
                    let is_divisor = product.is_some() && operator.get() == Operator::Over;
                    if is_divisor || !is_matrix_product(times.get()) {
                        return Err(not_a_loop(factor.span));
                    }
                    rest = after;
                    let value = self.row_times(matrix, vector, start.to(vector.span))?;
                    mark_as_matrix_product(times);
                    if is_negated { self.negated(value, factor.span)? } else { value }
                }
                _ => {
                    if let (Some(left), [(times, right), after @ ..]) = (product, after)
                        && let Some(form) = self.bilinear(left, [operator, times], factor, right)
                    {
                        rest = after;
                        product = Some(form);
                        continue;
                    }
                    self.value(factor)?
                }
            };
            product = Some(match product {
                Some(before) => self.product(before, operator, value, start.to(factor.span))?,
                None => value,
            });
        }
        Ok(product.expect("a product has factors"))
    }

    /// `left matrix right`, if that is a number, and the matrix is data and is better kept whole.
    fn bilinear(
        &mut self,
        left: Value,
        operators: [&Cell<Operator>; 2],
        matrix: &'a Expr,
        right: &'a Expr,
    ) -> Option<Value> {
        let left = self.array(left).filter(|_| self.open.is_empty() && !self.context.fit)?;
        let (name, width) = self.data_matrix(matrix)?;
        let is_row = left.shape.is_row || (left.shape.is_vector() && operators[0].get() == Operator::Matrix);
        let are_products = operators.iter().all(|operator| is_matrix_product(operator.get()));
        if !is_row || !are_products || left.items.len() < self.context.fewest_in_a_loop() {
            return None;
        }
        let form = self.attempt(|expander| {
            let span = matrix.span;
            let data = expander.data(name, span)?;
            let right = expander.value(right)?;
            let right = expander.array(right).filter(|right| right.shape.is_vector() && right.items.len() == width);
            let variables = |array: &Array| -> Option<Vec<Id>> {
                let varying = |item: &Value| if let Value::Node(id) = *item { Some(id) } else { None };
                array
                    .items
                    .iter()
                    .map(|item| varying(item).filter(|&id| expander.model.graph.constant(id).is_none()))
                    .collect()
            };
            let is_dense = data.columns.iter().flat_map(|column| column.iter()).filter(|&&x| x != 0.0).count()
                > left.items.len() * width / SPARSE;
            let sides = variables(&left).zip(right.and_then(|right| variables(&right)));
            let (left, right) = sides
                .filter(|(left, _)| is_dense && left.len() == data.lengths[0] && left.len() <= 2 * width)
                .ok_or_else(|| not_a_loop(span))?;
            expander.quota.spend((PARTS_OF_A_TERM * left.len() * width) as u64, span)?;
            Ok(Value::Node(expander.model.graph.bilinear(&left, &data.columns, &right)))
        })?;
        operators.into_iter().for_each(mark_as_matrix_product);
        Some(form)
    }

    /// A product of two arrays that are not both vectors is marked for what it is, so that it is printed as that.
    pub(super) fn product(
        &mut self,
        a: Value,
        operator: &Cell<Operator>,
        b: Value,
        span: Span,
    ) -> Result<Value, Error> {
        if operator.get() == Operator::Matrix && self.is_over_vectors() {
            return Err(not_a_loop(span));
        }
        let Some((left, right)) = self.array(a).zip(self.array(b)).filter(|_| operator.get() != Operator::Over) else {
            self.check_missing_matrix(a, b, span)?;
            return self.arithmetic(if operator.get() == Operator::Over { Node::Div } else { Node::Mul }, a, b, span);
        };
        let are_vectors = left.shape.is_vector() && right.shape.is_vector();
        match operator.get() {
            Operator::Star if !are_vectors => Err(span
                .error(format!(
                    "`*` between {} and {} means one thing in NumPy and another in MATLAB",
                    left.shape, right.shape
                ))
                .with_help("write `@` for the matrix product, or `.*` for that of the elements")),
            Operator::Matrix => self.matrix_product(&left, &right, true, span),
            Operator::Beside if !are_vectors => {
                operator.set(Operator::BesideAsMatrix);
                self.matrix_product(&left, &right, false, span)
            }
            Operator::BesideAsMatrix if !are_vectors => self.matrix_product(&left, &right, false, span),
            _ => {
                if !are_vectors {
                    operator.set(Operator::ElementsOfMatrices);
                }
                self.arithmetic(Node::Mul, a, b, span)
            }
        }
    }

    /// In `w' C w`, a `C` that was never given would be one free variable.
    fn check_missing_matrix(&self, a: Value, b: Value, span: Span) -> Result<(), Error> {
        if let (Value::Array(place), Value::Node(id)) = (a, b)
            && let Node::Input(number) = self.model.graph[id]
            && let Some(name) = self.model.variables.get(number as usize).map(|variable| &variable.name)
            && self.arrays[place].shape.is_row
            && !self.declared.contains(&**name)
        {
            let error = span.error(format!("`{name}` could be an array that is missing, or one variable"));
            let give = OptionName::Array.naming(name, "FILE");
            let declare = format!(", or declare `var {name}` for the variable");
            return Err(error.with_help(phrase!["define it or give ", give, declare]));
        }
        Ok(())
    }

    /// With `may_turn`, a vector on the left is a row, as in NumPy.
    fn matrix_product(&mut self, a: &Array, b: &Array, may_turn: bool, span: Span) -> Result<Value, Error> {
        let is_turned = may_turn && a.shape.is_vector() && !b.shape.is_row;
        let sizes = as_matrix(&a.shape, is_turned).zip(as_matrix(&b.shape, false));
        let Some(((rows, inner), (_, columns))) = sizes.filter(|(a, b)| a.1 == b.0) else {
            return Err(span
                .error(format!("{} cannot be multiplied by {}", a.shape, b.shape))
                .with_help("the first needs as many columns as the second has rows; `'` transposes"));
        };
        let varies = |element: &Value| {
            !matches!(*element, Value::Whole(_))
                && !matches!(*element, Value::Node(id) if self.model.graph.constant(id).is_some())
        };
        let is_written_out = rows.min(columns) > 1 && a.items.iter().chain(&b.items).any(varies);
        let parts = if is_written_out { PARTS_OF_A_TYPED_TERM } else { PARTS_OF_A_TERM };
        self.quota.spend((parts * rows * inner).saturating_mul(columns) as u64, span)?;
        let terms = self.terms_to_write(rows, inner, columns);
        let mut items = Vec::with_capacity(rows * columns);
        for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
            let pairs = (0..terms).map(|k| (a.items[i * inner + k], b.items[k * columns + j]));
            items.push(self.sum_of_products(pairs, span)?);
        }
        let shape = match (a.shape.is_row || is_turned, b.shape.is_vector()) {
            (true, true) => return Ok(items[0]),
            (true, false) => Shape { is_row: a.shape.is_row, ..Shape::of(&[columns]) },
            (false, true) => Shape::of(&[rows]),
            (false, false) => Shape::of(&[rows, columns]),
        };
        Ok(self.new_array(shape, items))
    }

    fn sum_of_products(&mut self, mut pairs: impl Iterator<Item = (Value, Value)>, span: Span) -> Result<Value, Error> {
        pairs.try_fold(Value::Whole(0), |sum, (a, b)| {
            checkpoint(NODE_WORK);
            let product = self.arithmetic(Node::Mul, a, b, span)?;
            self.arithmetic(Node::Sum, sum, product, span)
        })
    }

    pub(super) fn transposed(&mut self, value: Value, span: Span) -> Result<Value, Error> {
        let Some(array) = self.array(value).filter(|array| array.shape.lengths.len() <= 2) else {
            return Err(span
                .error("only a vector or a matrix has a transpose, and `'` takes no derivative")
                .with_help("declare a vector's range, as in `w[1..3] in [0, 1]`; for another variable, use a name such as `x2`"));
        };
        self.quota.spend(array.items.len() as u64, span)?;
        Ok(match array.shape.lengths[..] {
            [rows, columns] => {
                let items = (0..rows * columns).map(|k| array.items[k % rows * columns + k / rows]).collect();
                self.new_array(Shape::of(&[columns, rows]), items)
            }
            _ => self.new_array(Shape { is_row: !array.shape.is_row, ..array.shape.clone() }, array.items.clone()),
        })
    }

    /// `[a, b]`, or `[[a, b], [c, d]]`.
    pub(super) fn stacked(&mut self, entries: &[Value], span: Span) -> Result<Value, Error> {
        let lengths = |entry: Value| self.array(entry).map(|array| array.shape.lengths.clone()).unwrap_or_default();
        let inner = entries.first().map(|&first| lengths(first)).unwrap_or_default();
        if entries.iter().any(|&entry| lengths(entry) != inner) {
            return Err(span.error("the entries of this table differ in their lengths"));
        }
        self.quota.spend((entries.len() * inner.iter().product::<usize>()) as u64, span)?;
        let items = entries.iter().flat_map(|&entry| self.items(entry)).collect();
        Ok(self.new_array(Shape::of(&[&[entries.len()], &inner[..]].concat()), items))
    }

    /// The argument of a function of arrays. A table of one entry is one too, though elsewhere it is a number.
    fn array_argument(&mut self, function: &str, takes_range: bool, argument: &'a Expr) -> Result<Rc<Array>, Error> {
        let value = match &argument.form {
            Form::Name(name) if let Some(whole) = self.whole_array(name, argument.span)? => whole,
            _ => self.value(argument)?,
        };
        let array = self.array(value).ok_or_else(|| {
            let by_index = if takes_range {
                format!("give an index and its range, as in `{function}(x[i]^2, i = 1..10)`, or ")
            } else {
                String::new()
            };
            let sense = if ["min", "max"].contains(&function) {
                format!("for an objective, write `{function}imize ...`; otherwise ")
            } else {
                String::new()
            };
            (argument.span.error(format!("`{function}` needs to know how many terms there are")))
                .with_help(format!("{sense}{by_index}declare a vector's range, as in `x[1..10] in [0, 1]`"))
        })?;
        self.quota.spend(array.items.len() as u64, argument.span)?;
        Ok(array)
    }

    pub(super) fn reduced(&mut self, reduction: Reduction, terms: &[Value], span: Span) -> Result<Value, Error> {
        let is_complex = terms.iter().any(|term| matches!(term, Value::Complex(..) | Value::Array(_)));
        match reduction {
            Reduction::Sum if is_complex => {
                terms.iter().try_fold(Value::Whole(0), |sum, &term| self.arithmetic(Node::Sum, sum, term, span))
            }
            Reduction::Product if is_complex => {
                terms.iter().try_fold(Value::Whole(1), |product, &term| self.arithmetic(Node::Mul, product, term, span))
            }
            Reduction::Sum => self.real_elementwise(terms, span, &Graph::sum),
            Reduction::Product => {
                let product =
                    |g: &mut Graph, ids: &[Id]| g.tree(ids.to_vec(), Graph::mul).unwrap_or_else(|| g.number(1.0));
                self.real_elementwise(terms, span, &product)
            }
            Reduction::Extreme(function) if terms.is_empty() => {
                Err(span.error(format!("`{}` of an empty range has no value", function.name)))
            }
            Reduction::Extreme(function) => self.function(function, terms, span),
        }
    }

    pub(super) fn fold(&mut self, reduction: Reduction, argument: &'a Expr, span: Span) -> Result<Value, Error> {
        if matches!(reduction, Reduction::Sum)
            && let Some((sum, _)) = self.loop_over_vectors(span, |expander| expander.value(argument))
        {
            return Ok(sum);
        }
        let array = self.array_argument(reduction.name(), true, argument)?;
        self.reduced(reduction, &array.items, span)
    }

    pub(super) fn mean(&mut self, argument: &'a Expr, span: Span) -> Result<Value, Error> {
        let (sum, count) = match self.loop_over_vectors(span, |expander| expander.value(argument)) {
            Some(looped) => looped,
            None => {
                let array = self.array_argument("mean", false, argument)?;
                (self.reduced(Reduction::Sum, &array.items, span)?, array.items.len())
            }
        };
        self.arithmetic(Node::Div, sum, Value::Whole(count as i64), span)
    }

    /// As in NumPy, it is the matrix product if either is a matrix.
    pub(super) fn dot(&mut self, a: &'a Expr, b: &'a Expr, span: Span) -> Result<Value, Error> {
        let product = |expander: &mut Self| {
            let [a, b] = [a, b].map(|factor| {
                let before = expander.vectors_read();
                let value = expander.value(factor)?;
                if expander.vectors_read() > before { Ok(value) } else { Err(not_a_loop(span)) }
            });
            expander.arithmetic(Node::Mul, a?, b?, span)
        };
        if let Some((sum, _)) = self.loop_over_vectors(span, product) {
            return Ok(sum);
        }
        let a = self.array_argument("dot", false, a)?;
        let b = self.array_argument("dot", false, b)?;
        let [a, b] = [a, b].map(|array| Array { shape: Shape::of(&array.shape.lengths), items: array.items.clone() });
        self.matrix_product(&a, &b, true, span)
    }

    /// Over all the elements. Of a matrix, only Frobenius's norm is the same in every language.
    pub(super) fn norm(&mut self, argument: &'a Expr, order: Option<&'a Expr>, span: Span) -> Result<Value, Error> {
        let size = |expander: &mut Self| {
            expander.value(argument).and_then(|element| expander.function(&ABS, &[element], span))
        };
        let square = |expander: &mut Self| size(expander).and_then(|size| expander.power(size, Value::Whole(2), span));
        let typed_order = match order.map(|order| &order.form) {
            None => Some(2),
            Some(Form::Number(_, number)) => number.whole(),
            Some(_) => None,
        };
        if typed_order == Some(2)
            && let Some((sum, _)) = self.loop_over_vectors(span, square)
        {
            return self.function(&SQRT, &[sum], span);
        } else if typed_order == Some(1)
            && let Some((sum, _)) = self.loop_over_vectors(span, size)
        {
            return Ok(sum);
        }
        let array = self.array_argument("norm", false, argument)?;
        let order = match order {
            Some(order) if array.shape.lengths.len() > 1 => {
                let error = order.span.error("this could be a norm of the matrix, or of its elements");
                return Err(error.with_help("write `sum(abs(A))` or `max(abs(A))` for its elements"));
            }
            Some(Expr { form: Form::Name(name), .. }) if ["inf", "Inf", "Infinity"].contains(&&**name) => None,
            Some(order) if self.constant(order, Purpose::NormOrder)?.value < 1.0 => {
                return Err(order.span.error("a norm's order is at least 1"));
            }
            Some(order) => Some(self.value(order)?),
            None => Some(Value::Whole(2)),
        };
        let mut terms = Vec::with_capacity(array.items.len());
        for &element in &array.items {
            let size = self.function(&ABS, &[element], span)?;
            terms.push(order.map_or(Ok(size), |order| self.power(size, order, span))?);
        }
        let Some(order) = order else { return self.reduced(Reduction::Extreme(&MAX), &terms, span) };
        let sum = self.reduced(Reduction::Sum, &terms, span)?;
        if matches!(order, Value::Whole(2)) {
            return self.function(&SQRT, &[sum], span);
        }
        let inverse = self.arithmetic(Node::Div, Value::Whole(1), order, span)?;
        self.power(sum, inverse, span)
    }
}
