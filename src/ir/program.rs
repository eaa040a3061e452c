//! Functions with many outputs, as loops over numbered cells, so that machine code grows with the kinds of term and
//! not with their number. Everything that is compiled takes this form.

use crate::ir::ad::{self, Rule};
use crate::ir::column::Column;
use crate::ir::{Graph, Id, Tape};
use std::ops::Range;

/// A small tape and a table. Each row gathers cells and numbers, runs the tape, and adds its outputs into cells.
#[derive(Clone)]
pub struct Block {
    /// The tape's inputs are the `reads` columns and then the `numbers` columns.
    pub tape: Tape,
    pub reads: Vec<Vec<u32>>,
    /// Numbers with their enclosures, shared with the blocks that are derived from this one.
    pub numbers: Vec<Column>,
    pub writes: Vec<Vec<u32>>,
    pub rows: usize,
}

/// The name of a run of cells that a caller writes or reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// An objective, a fit's residual, or one value for each row.
    Values,
    /// The non-zeros of the rows' Jacobian.
    Jacobian,
    /// The one value's derivative by each variable.
    Gradient,
    /// An input: the vector that the Hessian multiplies.
    Direction,
    HessianProduct,
}

/// Where each port of a program lies.
#[derive(Clone, Default)]
pub struct Ports([Option<Range<usize>>; Port::HessianProduct as usize + 1]);

impl Ports {
    pub fn with(mut self, port: Port, cells: Range<usize>) -> Self {
        self.0[port as usize] = Some(cells);
        self
    }

    #[inline]
    pub fn cells(&self, port: Port) -> Range<usize> {
        self.0[port as usize].clone().expect("the program was derived with this port")
    }
}

/// Blocks to run in order. The inputs are the first cells, and the ports say where the outputs are.
#[derive(Clone)]
pub struct Program {
    pub blocks: Vec<Block>,
    pub inputs: usize,
    pub cells: usize,
    pub ports: Ports,
    /// The cells that must start at zero.
    pub sums: Vec<Range<usize>>,
    /// Whether a division by zero must give NaN. Only the value says where the formula is undefined.
    pub marks_undefined: bool,
}

fn shifted(column: &[u32], by: usize) -> Vec<u32> {
    column.iter().map(|&cell| cell + by as u32).collect()
}

impl Block {
    /// This block's tape in a graph that leaves room for `extra` more cell columns before the numbers.
    fn widened(&self, extra: usize) -> (Graph, Vec<Id>) {
        let mut graph = Graph::default();
        let outputs = graph.import(&self.tape, |g, i| g.input(if i < self.reads.len() { i } else { i + extra }));
        (graph, outputs)
    }

    fn derived(&self, graph: &Graph, extra_reads: Vec<Vec<u32>>, outputs: Vec<(Id, Vec<u32>)>) -> Self {
        let (outputs, writes): (Vec<Id>, _) = outputs.into_iter().unzip();
        let reads = [self.reads.clone(), extra_reads].concat();
        let tape = Tape { inputs: reads.len() + self.numbers.len(), ..graph.extract(&outputs) };
        Self { tape, reads, numbers: self.numbers.clone(), writes, rows: self.rows }
    }
}

impl Program {
    /// Whether the program is one run of one tape, which can overwrite its outputs instead of adding to them.
    pub fn is_straight(&self) -> bool {
        matches!(&self.blocks[..], [block] if block.rows == 1)
    }

    /// Reverse mode: adds the gradient of the one value by the first `variables` inputs. A cell's adjoint lies
    /// `self.cells` after it.
    pub fn gradient(&self, variables: usize, with_value: bool, rule: Rule) -> Self {
        let value_cells = self.ports.cells(Port::Values);
        assert_eq!(value_cells.len(), 1, "a gradient is of one value");
        // A block that adds into the value has a known weight, so it needs no forward pass of its own.
        let is_last = |block: &Block| block.writes[0][0] as usize == value_cells.start;
        let mut blocks: Vec<Block> = self.blocks.iter().filter(|block| !is_last(block)).cloned().collect();
        for block in self.blocks.iter().rev() {
            let weights = if is_last(block) { vec![] } else { vec![shifted(&block.writes[0], self.cells)] };
            let (mut graph, value) = block.widened(weights.len());
            let weight = if is_last(block) { graph.number(1.0) } else { graph.input(block.reads.len()) };
            let adjoints = ad::adjoint(&mut graph, value[0], weight, block.reads.len(), rule);
            let is_parameter =
                |column: &[u32]| column.iter().all(|&c| (variables..self.inputs).contains(&(c as usize)));
            let mut outputs = Vec::new();
            for (adjoint, column) in adjoints.into_iter().zip(&block.reads).filter(|(_, column)| !is_parameter(column))
            {
                outputs.extend(adjoint.map(|adjoint| (adjoint, shifted(column, self.cells))));
            }
            if with_value && is_last(block) {
                outputs.push((value[0], block.writes[0].clone()));
            }
            blocks.push(block.derived(&graph, weights, outputs));
        }
        let sums = std::iter::once(self.inputs..2 * self.cells).collect();
        let ports = self.ports.clone().with(Port::Gradient, self.cells..self.cells + variables);
        Self { blocks, ports, inputs: self.inputs, cells: 2 * self.cells, sums, marks_undefined: with_value }
    }

    /// Forward mode over [`Self::gradient`]: adds the Hessian's product with a direction. A cell's rate of change
    /// lies `self.cells` after it.
    pub fn hessian_product(&self, rule: Rule) -> Self {
        let blocks = self.blocks.iter().map(|block| {
            let count = block.reads.len();
            let (mut graph, values) = block.widened(count);
            let direction: Vec<Option<Id>> = (0..count).map(|i| Some(graph.input(count + i))).collect();
            let rates = ad::tangent(&mut graph, &values, &direction, rule);
            let mut outputs = Vec::new();
            for ((value, rate), column) in values.into_iter().zip(rates).zip(&block.writes) {
                outputs.push((value, column.clone()));
                outputs.extend(rate.map(|rate| (rate, shifted(column, self.cells))));
            }
            block.derived(&graph, block.reads.iter().map(|column| shifted(column, self.cells)).collect(), outputs)
        });
        let sums = self.sums.iter().flat_map(|r| [r.clone(), r.start + self.cells..r.end + self.cells]).collect();
        let gradient = self.ports.cells(Port::Gradient);
        let ports = self
            .ports
            .clone()
            .with(Port::Direction, self.cells..self.cells + gradient.len())
            .with(Port::HessianProduct, self.cells + gradient.start..self.cells + gradient.end);
        Self { ports, blocks: blocks.collect(), cells: 2 * self.cells, sums, ..*self }
    }
}
