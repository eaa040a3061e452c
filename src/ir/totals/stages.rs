//! Cuts a loop's term into stages, so that products with a matrix of data take no operation for each of its cells.
//!
//! First come the values that are the same in all rows, and the linear forms of the columns, such as `X w`. The *body*
//! takes those to a few *factors*. An output is a factor, or a factor times a column, as in `X' r`.

use crate::ir::column::Column;
use crate::ir::{Constant, Id, Node, Tape};

/// A sum of fewer products is left to the body.
const FEWEST_PRODUCTS: usize = 3;

/// What an input of the body is. Each number is a place among the outputs of `uniform`, or among the columns.
pub enum Source {
    Uniform(usize),
    Column(usize),
    Form(Vec<Product>),
}

/// One term of a linear form: a uniform value, times a column if it has one.
pub struct Product {
    pub uniform: usize,
    pub column: Option<usize>,
    pub is_subtracted: bool,
}

#[derive(Clone, Copy)]
pub struct Output {
    /// Its place among the outputs of the body.
    pub factor: usize,
    pub column: Option<usize>,
    /// Whether a zero in the column beats an undefined factor, as in [`Node::Chain`].
    pub is_guarded: bool,
}

pub struct Stages {
    /// From the arguments to the values that are the same in all rows.
    pub uniform: Tape,
    pub sources: Vec<Source>,
    pub body: Tape,
    pub outputs: Vec<Output>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Uniform,
    Column(usize),
    /// A sum of uniform values, and of so many products of one with a column of data.
    Linear(usize),
    Other,
}

struct Kinds<'a> {
    of_nodes: Vec<Kind>,
    columns: &'a [Column],
}

impl<'a> Kinds<'a> {
    fn of(tape: &Tape, columns: &'a [Column]) -> Self {
        let arguments = tape.inputs - columns.len();
        let uses = tape.use_counts();
        let mut kinds = Self { of_nodes: Vec::new(), columns };
        for &node in &tape.nodes {
            let products = |id: Id| match kinds.at(id) {
                Kind::Uniform => Some(0),
                Kind::Linear(count) if count == 1 || uses[id.index()] == 1 => Some(count),
                _ => None,
            };
            let kind = match node {
                Node::Input(i) => (i as usize).checked_sub(arguments).map_or(Kind::Uniform, Kind::Column),
                _ if node.operands().iter().all(|&id| kinds.at(id) == Kind::Uniform) => Kind::Uniform,
                Node::Mul(..) if kinds.scaled(node).is_some_and(|(id, _)| kinds.at(id) == Kind::Uniform) => {
                    Kind::Linear(1)
                }
                Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) => {
                    products(a).zip(products(b)).map_or(Kind::Other, |(a, b)| Kind::Linear(a + b))
                }
                _ => Kind::Other,
            };
            kinds.of_nodes.push(kind);
        }
        kinds
    }

    fn at(&self, id: Id) -> Kind {
        self.of_nodes[id.index()]
    }

    /// If a node is a product with a column of data, its other factor and that column.
    fn scaled(&self, node: Node) -> Option<(Id, usize)> {
        let (Node::Mul(a, b) | Node::Chain(a, b)) = node else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(factor, other)| match self.at(other) {
            Kind::Column(k) if self.columns[k].has_relative_errors() => Some((factor, k)),
            _ => None,
        })
    }

    fn is_source(&self, id: Id) -> bool {
        matches!(self.at(id), Kind::Uniform | Kind::Column(_) | Kind::Linear(FEWEST_PRODUCTS..))
    }
}

/// The terms of a linear node. It adds their uniform nodes to the list.
fn form(tape: &Tape, kinds: &Kinds, root: Id, uniform: &mut Vec<Id>) -> Vec<Product> {
    let mut products = Vec::new();
    let mut pending = vec![(root, false)];
    while let Some((id, is_subtracted)) = pending.pop() {
        let (node, column) = match tape[id] {
            _ if kinds.at(id) == Kind::Uniform => (id, None),
            node @ (Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b)) => {
                pending.extend([(b, is_subtracted ^ matches!(node, Node::Sub(..))), (a, is_subtracted)]);
                continue;
            }
            node => kinds.scaled(node).map(|(node, k)| (node, Some(k))).expect("a linear node is a sum or a product"),
        };
        products.push(Product { uniform: uniform.len(), column, is_subtracted });
        uniform.push(node);
    }
    products
}

impl Stages {
    /// The tape's inputs are some arguments and then the columns.
    pub fn of(tape: &Tape, columns: &[Column]) -> Self {
        let mut tape = tape.clone();
        let one = tape.push_constant(Constant::exact(1.0));
        let tape = &tape;
        let kinds = Kinds::of(tape, columns);
        let split = |id: &Id| {
            let product = kinds
                .scaled(tape[*id])
                .or_else(|| kinds.scaled(Node::Mul(one, *id)).filter(|_| tape.outputs.len() > 1));
            product.map_or((*id, None), |(factor, k)| (factor, Some(k)))
        };
        let mut factors: Vec<Id> = tape.outputs.iter().map(|id| split(id).0).collect();
        factors.sort_unstable();
        factors.dedup();
        let output = |id: &Id| {
            let (factor, column) = split(id);
            let is_guarded = matches!(tape[*id], Node::Chain(..));
            Output { factor: factors.partition_point(|&other| other < factor), column, is_guarded }
        };
        let outputs = tape.outputs.iter().map(output).collect();

        let cut = tape.iter().map(|(id, node)| if kinds.is_source(id) { Node::Input(id.0) } else { node });
        let mut body = Tape { nodes: cut.collect(), ..Tape::default() }.extract(&factors);
        let mut uniform = Vec::new();
        let source = |id: Id| match kinds.at(id) {
            Kind::Column(k) => Source::Column(k),
            Kind::Uniform => {
                uniform.push(id);
                Source::Uniform(uniform.len() - 1)
            }
            _ => Source::Form(form(tape, &kinds, id, &mut uniform)),
        };
        let sources = body.compact_inputs().into_iter().map(|i| Id(i as u32)).map(source).collect();
        Self { uniform: tape.extract(&uniform), sources, body, outputs }
    }

    /// The operations for one row. A product with a column, and its addition, count as one.
    pub fn size(&self) -> usize {
        let products = |source: &Source| if let Source::Form(products) = source { products.len() } else { 0 };
        self.sources.iter().map(products).sum::<usize>() + self.body.nodes.len() + self.outputs.len()
    }
}
