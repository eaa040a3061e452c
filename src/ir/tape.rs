//! A finished graph: nodes in an order where operands come before their users, and its interpreter.

use super::column::Column;
use super::func::Func;
use super::{Constant, Id, Scalar, Totals};
use crate::budget::{NODE_WORK, checkpoint};
use crate::interval::{Decoration, Interval};
use std::ops::Index;
use std::sync::{Arc, OnceLock};

/// The sums that share a pass over their rows stand within so many passes of each other.
const RECENT_PASSES: usize = 256;

/// One operation. An undefined result is NaN, and spreads through everything but `Select` and `Chain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Input(u32),
    Const(u32),
    Neg(Id),
    Add(Id, Id),
    /// An addition that appends one term to a list of like terms, which the compiler may keep as a loop.
    Sum(Id, Id),
    Sub(Id, Id),
    Mul(Id, Id),
    Div(Id, Id),
    /// The chain rule's product: zero if either factor is zero, even if the other is infinite or undefined.
    Chain(Id, Id),
    Powi(Id, i64),
    /// Condition (1 or 0), then, otherwise.
    Select(Id, Id, Id),
    /// A function of one argument has it twice.
    Call(Func, Id, Id),
    /// The sum of one of the tape's loops, at one argument or a list of them.
    Total(u32, Id),
    /// A list of a loop's arguments: those before, and one more. It has no value of its own.
    Arguments(Id, Id),
}

/// Numbers that a procedure computes from some arguments, such as an integral or the states of a differential equation.
pub trait Operator: Totals + std::any::Any {
    /// The derivatives of the number at `place`: a tape of the arguments, with an output for each.
    fn slopes(self: Arc<Self>, place: usize) -> Tape;

    /// Its numbers for several lists of arguments, which may cost little more than one.
    fn at_each(&self, points: &[Vec<f64>]) -> Vec<Arc<[f64]>>;
}

impl std::fmt::Debug for dyn Operator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Operator")
    }
}

/// A long sum that is not written out: one term, and a table with a row for each time that it is added.
#[derive(Debug)]
pub struct Loop {
    /// The term's inputs are the arguments and then the columns.
    pub term: Tape,
    pub columns: Vec<Column>,
    pub rows: usize,
    /// If it is one of an operator's numbers, and no sum. Its one term then says only that nothing is known of it.
    pub operator: Option<Arc<dyn Operator>>,
    /// What computes the sum, beside others that are wanted with it, and its place among those.
    pub(super) totals: Arc<dyn Totals>,
    pub place: usize,
    pub(super) derivatives: OnceLock<Arc<Derivatives>>,
    /// If it is a slope of another loop, that one's derivatives.
    pub(super) slope_of: Option<Arc<Derivatives>>,
}

/// A loop's derivatives by its arguments. All tapes that are derived from the loop share them, and so their passes over the rows.
#[derive(Debug)]
pub struct Derivatives {
    /// The term, and then its slopes.
    pub(super) gradient: Tape,
    /// The sums of those.
    pub slopes: Arc<dyn Totals>,
    pub(super) hessian: OnceLock<Arc<dyn Totals>>,
    /// The entries of the Hessian times a direction, which follows the arguments.
    pub(super) products: OnceLock<Vec<Arc<Loop>>>,
}

impl Loop {
    pub(super) fn among(totals: Arc<dyn Totals>, place: usize, term: Tape, columns: Vec<Column>, rows: usize) -> Self {
        Self { term, columns, rows, totals, place, operator: None, derivatives: OnceLock::new(), slope_of: None }
    }

    /// The number at `place` among an operator's.
    pub fn of_operator(operator: Arc<dyn Operator>, place: usize, arguments: usize) -> Arc<Self> {
        let unknown = Constant::from_range(f64::NAN, Interval::ALL.at_most(Decoration::Partial), || None);
        let mut term = Tape { inputs: arguments, ..Tape::default() };
        term.outputs = vec![term.push_constant(unknown)];
        Arc::new(Self { operator: Some(operator.clone()), ..Self::among(operator, place, term, Vec::new(), 1) })
    }

    fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.operator.is_some() && self.place == other.place && Arc::ptr_eq(&self.totals, &other.totals))
    }

    pub fn arguments(&self) -> usize {
        self.term.inputs - self.columns.len()
    }

    pub fn total<T: Scalar>(&self, arguments: &[T]) -> T {
        T::totals(&*self.totals, arguments).map_or_else(|| self.row_by_row(arguments), |totals| totals[self.place])
    }

    /// Encloses each node of the term in all rows at once, which takes no pass over them.
    pub fn hulls(&self, arguments: &[Interval]) -> Vec<Interval> {
        self.term
            .values_of_all(&arguments.iter().copied().chain(self.columns.iter().map(Column::hull)).collect::<Vec<_>>())
    }

    fn row_by_row<T: Scalar>(&self, arguments: &[T]) -> T {
        let mut inputs = arguments.to_vec();
        let mut values = Vec::new();
        (0..self.rows).fold(T::constant(&Constant::exact(0.0)), |sum, row| {
            inputs.truncate(arguments.len());
            inputs.extend(self.columns.iter().map(|column| T::datum(column.at(row))));
            sum + self.term.value_in(&inputs, &mut values)
        })
    }
}

/// Up to three nodes.
pub struct Operands([Id; 3], usize);

impl Operands {
    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, Id> {
        self.0[..self.1].iter()
    }

    /// With the last one repeated, if there are fewer than three.
    #[inline]
    pub fn padded(self) -> [Id; 3] {
        self.0
    }
}

impl IntoIterator for Operands {
    type Item = Id;
    type IntoIter = std::iter::Take<std::array::IntoIter<Id, 3>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().take(self.1)
    }
}

impl Node {
    #[inline]
    pub fn operands(self) -> Operands {
        use Node::*;
        match self {
            Input(_) | Const(_) => Operands([Id(0); 3], 0),
            Neg(a) | Powi(a, _) | Total(_, a) => Operands([a; 3], 1),
            Call(f, a, b) => Operands([a, b, b], f.arity),
            Add(a, b) | Sum(a, b) | Sub(a, b) | Mul(a, b) | Div(a, b) | Chain(a, b) | Arguments(a, b) => {
                Operands([a, b, b], 2)
            }
            Select(c, a, b) => Operands([c, a, b], 3),
        }
    }

    /// This operation on other operands.
    #[inline]
    pub fn map(self, mut to: impl FnMut(Id) -> Id) -> Self {
        use Node::*;
        match self {
            Input(_) | Const(_) => self,
            Neg(a) => Neg(to(a)),
            Add(a, b) => Add(to(a), to(b)),
            Sum(a, b) => Sum(to(a), to(b)),
            Sub(a, b) => Sub(to(a), to(b)),
            Mul(a, b) => Mul(to(a), to(b)),
            Div(a, b) => Div(to(a), to(b)),
            Chain(a, b) => Chain(to(a), to(b)),
            Powi(a, n) => Powi(to(a), n),
            Select(c, a, b) => Select(to(c), to(a), to(b)),
            Call(f, a, _) if f.arity == 1 => {
                let a = to(a);
                Call(f, a, a)
            }
            Call(f, a, b) => Call(f, to(a), to(b)),
            Total(k, a) => Total(k, to(a)),
            Arguments(a, b) => Arguments(to(a), to(b)),
        }
    }

    /// The result of an operation, given its operands' values. Leaves and loops need [`Tape::result`].
    #[inline(always)]
    pub fn apply<T: Scalar>(self, value: impl Fn(Id) -> T) -> T {
        match self {
            Node::Input(_) | Node::Const(_) | Node::Total(..) | Node::Arguments(..) => {
                unreachable!("only the tape knows this node's value")
            }
            Node::Neg(a) => -value(a),
            Node::Add(a, b) | Node::Sum(a, b) => value(a) + value(b),
            Node::Sub(a, b) => value(a) - value(b),
            Node::Mul(a, b) => value(a) * value(b),
            Node::Div(a, b) => value(a).divide(value(b)),
            Node::Chain(a, b) => value(a).chain(value(b)),
            Node::Powi(a, n) => value(a).whole_power(n),
            Node::Select(c, a, b) => value(c).select(value(a), value(b)),
            Node::Call(f, a, b) => T::call(f, value(a), value(b)),
        }
    }

    pub fn is_leaf(self) -> bool {
        matches!(self, Node::Input(_) | Node::Const(_))
    }

    pub fn is_of_loop(self) -> bool {
        matches!(self, Node::Total(..) | Node::Arguments(..))
    }
}

/// A function from `inputs` numbers to the values of the `outputs` nodes.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub nodes: Vec<Node>,
    pub constants: Vec<Constant>,
    pub loops: Vec<Arc<Loop>>,
    pub inputs: usize,
    pub outputs: Vec<Id>,
}

impl Index<Id> for Tape {
    type Output = Node;
    #[inline]
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Tape {
    /// Its one output is its one input.
    pub fn identity() -> Self {
        Self { nodes: vec![Node::Input(0)], inputs: 1, outputs: vec![Id(0)], ..Self::default() }
    }

    pub fn push(&mut self, node: Node) -> Id {
        checkpoint(NODE_WORK);
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub fn push_constant(&mut self, constant: Constant) -> Id {
        self.constants.push(constant);
        self.push(Node::Const(self.constants.len() as u32 - 1))
    }

    /// The loop's number, which is new if the tape does not have it yet.
    pub fn number_of(&mut self, repeated: &Arc<Loop>) -> u32 {
        if let Some(number) = self.loops.iter().position(|known| known.is_same(repeated)) {
            return number as u32;
        }
        self.loops.push(repeated.clone());
        self.loops.len() as u32 - 1
    }

    /// The arguments in the list of a [`Node::Total`].
    pub fn arguments(&self, mut list: Id) -> Vec<Id> {
        let mut arguments = Vec::new();
        while let Node::Arguments(before, last) = self[list] {
            arguments.push(last);
            list = before;
        }
        arguments.push(list);
        arguments.reverse();
        arguments
    }

    /// The operations in one evaluation. In a loop, one operation takes a vector of rows.
    pub fn size(&self) -> usize {
        let passes = self.loops.chunk_by(|a, b| Arc::ptr_eq(&a.totals, &b.totals));
        let of_sums =
            passes.filter(|together| together[0].operator.is_none()).map(|together| together[0].totals.size());
        self.nodes.len() + of_sums.sum::<usize>() + self.size_of_operators()
    }

    /// The tape itself, and the terms of its loops.
    pub fn with_terms(&self) -> impl Iterator<Item = &Tape> {
        std::iter::once(self).chain(self.loops.iter().map(|repeated| &repeated.term))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Id, Node)> + '_ {
        self.nodes.iter().enumerate().map(|(i, &node)| (Id(i as u32), node))
    }

    /// A result for each node, from the node and the results for those before it.
    pub fn scan<T>(&self, mut result: impl FnMut(Id, Node, &[T]) -> T) -> Vec<T> {
        let mut results = Vec::with_capacity(self.nodes.len());
        for (id, node) in self.iter() {
            results.push(result(id, node, &results));
        }
        results
    }

    /// The outputs' entries in a list that has one for each node.
    pub fn at_outputs<T: Clone>(&self, entries: &[T]) -> Vec<T> {
        self.outputs.iter().map(|id| entries[id.index()].clone()).collect()
    }

    #[inline]
    pub fn constant(&self, id: Id) -> Option<&Constant> {
        if let Node::Const(c) = self[id] { Some(&self.constants[c as usize]) } else { None }
    }

    /// How often each node is an operand or an output.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut uses = vec![0; self.nodes.len()];
        for id in self.nodes.iter().flat_map(|node| node.operands()).chain(self.outputs.iter().copied()) {
            uses[id.index()] += 1;
        }
        uses
    }

    /// Whether some function on the tape has the given property.
    pub fn calls(&self, property: impl Fn(Func) -> bool) -> bool {
        self.with_terms().flat_map(|tape| &tape.nodes).any(|node| matches!(*node, Node::Call(f, ..) if property(f)))
    }

    /// A node's value, given the inputs and the values of the nodes before it.
    #[inline(always)]
    pub fn result<T: Scalar>(&self, node: Node, inputs: &[T], values: &[T]) -> T {
        match node {
            Node::Input(i) => inputs[i as usize],
            Node::Const(c) => T::constant(&self.constants[c as usize]),
            Node::Total(..) | Node::Arguments(..) => self.result_of_loop(node, values),
            _ => node.apply(|id| values[id.index()]),
        }
    }

    #[cold]
    #[inline(never)]
    fn result_of_loop<T: Scalar>(&self, node: Node, values: &[T]) -> T {
        let Node::Total(k, list) = node else { return T::constant(&Constant::exact(0.0)) };
        self.loops[k as usize].total(&self.argument_values(list, values))
    }

    pub(super) fn argument_values<T: Scalar>(&self, list: Id, values: &[T]) -> Vec<T> {
        self.arguments(list).iter().map(|id| values[id.index()]).collect()
    }

    /// Interprets a tape with loops. Those that share their totals and their arguments take one pass over the rows.
    fn run_with_loops<T: Scalar>(&self, inputs: &[T], values: &mut Vec<T>) {
        struct Pass<'a, T> {
            totals: &'a Arc<dyn Totals>,
            arguments: Id,
            sums: Arc<[T]>,
        }
        let mut passes: Vec<Pass<T>> = Vec::new();
        for &node in &self.nodes {
            let (k, list) = match node {
                Node::Total(k, list) if self.loops[k as usize].totals.entries().is_none() => (k, list),
                _ => {
                    values.push(self.result(node, inputs, values));
                    continue;
                }
            };
            let Loop { totals, place, .. } = &*self.loops[k as usize];
            if let Some(pass) = passes
                .iter()
                .rev()
                .take(RECENT_PASSES)
                .find(|pass| Arc::ptr_eq(pass.totals, totals) && pass.arguments == list)
            {
                values.push(pass.sums[*place]);
            } else if let Some(sums) = T::totals(&**totals, &self.argument_values(list, values)) {
                values.push(sums[*place]);
                passes.push(Pass { totals, arguments: list, sums });
            } else {
                values.push(self.result(node, inputs, values));
            }
        }
    }

    /// Interprets the tape, leaving every node's value in `values`.
    pub fn run<T: Scalar>(&self, inputs: &[T], values: &mut Vec<T>) {
        checkpoint(self.nodes.len());
        values.clear();
        values.reserve(self.nodes.len());
        if !self.loops.is_empty() {
            return self.run_with_loops(inputs, values);
        }
        for &node in &self.nodes {
            values.push(self.result(node, inputs, values));
        }
    }

    /// The first output.
    pub fn value<T: Scalar>(&self, inputs: &[T]) -> T {
        self.value_in(inputs, &mut Vec::new())
    }

    /// The first output, reusing `values` as working memory.
    pub fn value_in<T: Scalar>(&self, inputs: &[T], values: &mut Vec<T>) -> T {
        self.run(inputs, values);
        values[self.outputs[0].index()]
    }

    /// All outputs.
    pub fn values<T: Scalar>(&self, inputs: &[T]) -> Vec<T> {
        self.at_outputs(&self.values_of_all(inputs))
    }

    /// Every node's value.
    pub fn values_of_all<T: Scalar>(&self, inputs: &[T]) -> Vec<T> {
        let mut values = Vec::new();
        self.run(inputs, &mut values);
        values
    }

    /// A tape of just what `outputs` need, with each node as close to its first user as it can be.
    pub fn extract(&self, outputs: &[Id]) -> Tape {
        self.extractor()(outputs)
    }

    /// Does [`Self::extract`] many times, each at a cost that depends only on what is extracted.
    pub fn extractor(&self) -> impl FnMut(&[Id]) -> Tape {
        const NOT_YET: Id = Id(u32::MAX);
        let mut copies = vec![NOT_YET; self.nodes.len()];
        move |outputs| {
            let mut copy = Tape { inputs: self.inputs, ..Tape::default() };
            let mut touched = Vec::new();
            let mut pending: Vec<Id> = outputs.iter().rev().copied().collect();
            while let Some(&id) = pending.last() {
                if let Some(&operand) = self[id].operands().iter().find(|operand| copies[operand.index()] == NOT_YET) {
                    pending.push(operand);
                    continue;
                }
                pending.pop();
                if copies[id.index()] == NOT_YET {
                    copies[id.index()] = match self[id].map(|operand| copies[operand.index()]) {
                        Node::Const(c) => copy.push_constant(self.constants[c as usize]),
                        Node::Total(k, list) => {
                            let k = copy.number_of(&self.loops[k as usize]);
                            copy.push(Node::Total(k, list))
                        }
                        node => copy.push(node),
                    };
                    touched.push(id);
                }
            }
            copy.outputs = outputs.iter().map(|id| copies[id.index()]).collect();
            touched.into_iter().for_each(|id| copies[id.index()] = NOT_YET);
            copy
        }
    }

    pub fn renumber_inputs(&mut self, inputs: usize, number: impl Fn(usize) -> usize) {
        self.inputs = inputs;
        for node in &mut self.nodes {
            if let Node::Input(i) = node {
                *i = number(*i as usize) as u32;
            }
        }
    }

    /// The inputs that the tape reads, in ascending order.
    pub fn inputs_read(&self) -> Vec<usize> {
        let input = |node: &Node| if let Node::Input(i) = *node { Some(i as usize) } else { None };
        let mut read: Vec<usize> = self.nodes.iter().filter_map(input).collect();
        read.sort_unstable();
        read.dedup();
        read
    }

    /// Drops the inputs that are never read, and returns the old numbers of the rest.
    pub fn compact_inputs(&mut self) -> Vec<usize> {
        let read = self.inputs_read();
        self.renumber_inputs(read.len(), |old| read.partition_point(|&i| i < old));
        read
    }
}
