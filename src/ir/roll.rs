//! Turns a tape back into loops: terms of one shape become the rows of one block, whichever output they add into.
//!
//! `ports` name the tape's leading outputs, each with the number that it takes.

use super::program::{Block, Port, Ports, Program};
use crate::budget::{NODE_WORK, checkpoint};
use crate::ir::structure::WeightedSum;
use crate::ir::tape::Loop;
use crate::ir::{Constant, Datum, Graph, Id, Node, Tape};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A sum of this many terms is worth a loop.
const LONG_SUM: u32 = 8;
/// A subexpression that is used this often, or is shared and larger than `CHEAP`, is computed once into a cell.
const POPULAR: u32 = 8;
const CHEAP: u32 = 32;
/// No block's tape grows much past this, which keeps compile time linear.
const LARGEST_TERM: u32 = 256;

/// The whole tape as one block of one row.
pub fn straight(tape: &Tape, ports: &[(Port, usize)]) -> Program {
    let outputs = named_outputs(tape, ports);
    let cells = tape.inputs + outputs.len();
    let columns = |cells: Range<usize>| cells.map(|cell| vec![cell as u32]).collect();
    let block = Block {
        tape: Tape { outputs: outputs.to_vec(), ..tape.clone() },
        reads: columns(0..tape.inputs),
        numbers: Default::default(),
        writes: columns(tape.inputs..cells),
        rows: 1,
    };
    program(vec![block], tape.inputs, ports, cells)
}

fn named_outputs<'a>(tape: &'a Tape, ports: &[(Port, usize)]) -> &'a [Id] {
    &tape.outputs[..ports.iter().map(|&(_, count)| count).sum()]
}

/// The outputs' cells follow the inputs.
fn program(blocks: Vec<Block>, inputs: usize, named: &[(Port, usize)], cells: usize) -> Program {
    let mut ports = Ports::default();
    let mut first = inputs;
    for &(port, count) in named {
        ports = ports.with(port, first..first + count);
        first += count;
    }
    Program { blocks, ports, inputs, cells, sums: std::iter::once(inputs..cells).collect(), marks_undefined: true }
}

/// Marks the nodes that get a cell of their own.
fn choose_cells(tape: &Tape, uses: &[u32]) -> Vec<bool> {
    let count = tape.nodes.len();
    let mut inner_sum = vec![false; count];
    for &node in &tape.nodes {
        if let Node::Sum(..) = node {
            for part in node.operands() {
                inner_sum[part.index()] = matches!(tape[part], Node::Sum(..)) && uses[part.index()] == 1;
            }
        }
    }
    let mut has_cell = vec![false; count];
    let mut size = vec![0u32; count];
    let mut summands = vec![1u32; count];
    for (id, node) in tape.iter() {
        if let Node::Total(_, list) = node {
            tape.arguments(list).into_iter().chain([id]).for_each(|id| has_cell[id.index()] = !tape[id].is_leaf());
        }
    }
    for (id, node) in tape.iter().filter(|(_, node)| !node.is_leaf() && !node.is_of_loop()) {
        let i = id.index();
        size[i] = node.operands().iter().fold(1, |sum: u32, operand| sum.saturating_add(size[operand.index()]));
        if let Node::Sum(a, b) = node {
            summands[i] = summands[a.index()].saturating_add(summands[b.index()]);
        }
        let shared = uses[i] >= POPULAR || (uses[i] > 1 && size[i] > CHEAP);
        has_cell[i] |= !inner_sum[i] && (shared || summands[i] >= LONG_SUM || size[i] > LARGEST_TERM);
        if has_cell[i] {
            size[i] = 0;
            summands[i] = 1;
        }
    }
    has_cell
}

/// One term, with its cells and constants replaced by numbered columns.
#[derive(Default)]
struct Summand {
    shape: Vec<Node>,
    reads: Vec<u32>,
    numbers: Vec<Constant>,
    level: u32,
}

/// The rows of one shape, by column.
struct Table {
    shape: Vec<Node>,
    level: u32,
    reads: Vec<Vec<u32>>,
    /// A column has just one entry for as long as all its rows have the same number.
    numbers: Vec<Vec<Constant>>,
    writes: Vec<u32>,
}

struct Roller<'a> {
    tape: &'a Tape,
    outputs: Range<usize>,
    /// The cell of each node that has one so far, and how many blocks must run in turn to fill it.
    cells: FxHashMap<Id, (u32, u32)>,
    tables: Vec<Table>,
    /// The blocks of the tape's own loops, with their levels.
    loops: Vec<(u32, Block)>,
    table_of: FxHashMap<(u32, Vec<Node>), usize>,
    /// For each node, the number of the last row that copied it, and its place there.
    copied: Vec<(usize, Id)>,
    rows: usize,
}

impl Roller<'_> {
    /// Recursion is as deep as a term is large, which `LARGEST_TERM` limits.
    fn copy(&mut self, id: Id, row: &mut Summand) -> Id {
        if self.copied[id.index()].0 == self.rows {
            return self.copied[id.index()].1;
        }
        let node = match (self.tape[id], self.cells.get(&id)) {
            // Constants are not shared, or two that happened to be equal would change the shape.
            (Node::Const(c), _) => return row.number(self.tape.constants[c as usize]),
            (Node::Input(cell), _) => row.read(cell, 0),
            (_, Some(&(cell, level))) => row.read(cell, level),
            (node, None) => node.map(|operand| self.copy(operand, row)),
        };
        let copy = row.push(node);
        self.copied[id.index()] = (self.rows, copy);
        copy
    }

    /// Adds `weight * term` into `cell`, and returns the level at which that happens.
    fn add_row(&mut self, weight: Constant, term: Option<Id>, cell: u32) -> u32 {
        let mut row = Summand { shape: Vec::with_capacity(32), reads: Vec::with_capacity(8), ..Summand::default() };
        self.rows += 1;
        let term = term.map(|term| self.copy(term, &mut row));
        let weight = row.number(weight);
        if let Some(term) = term {
            row.push(Node::Mul(weight, term));
        }
        // Nothing reads an output, so all their terms can share the last level, and with it their loops.
        let level = if self.outputs.contains(&(cell as usize)) { u32::MAX } else { row.level + 1 };
        let index = *self.table_of.entry((level, row.shape)).or_insert_with_key(|(_, shape)| {
            self.tables.push(Table {
                shape: shape.clone(),
                level,
                reads: vec![Vec::new(); row.reads.len()],
                numbers: row.numbers.iter().map(|&number| vec![number]).collect(),
                writes: Vec::new(),
            });
            self.tables.len() - 1
        });
        let table = &mut self.tables[index];
        table.reads.iter_mut().zip(row.reads).for_each(|(column, cell)| column.push(cell));
        for (column, number) in table.numbers.iter_mut().zip(row.numbers) {
            if column.len() > 1 || column[0].key() != number.key() {
                column.resize(table.writes.len(), column[0]);
                column.push(number);
            }
        }
        table.writes.push(cell);
        level
    }

    /// Adds a loop's total into `cell`, and returns the level of that. The arguments are constants or have cells.
    fn add_loop(&mut self, repeated: &Loop, arguments: &[Id], cell: u32) -> u32 {
        let mut graph = Graph::default();
        let mut row = Summand::default();
        let argument = |&id: &Id| match self.tape[id] {
            Node::Const(c) => graph.literal(self.tape.constants[c as usize]),
            Node::Input(cell) => graph.intern(row.read(cell, 0)),
            _ => graph.intern(row.read(self.cells[&id].0, self.cells[&id].1)),
        };
        let mut inputs: Vec<Id> = arguments.iter().map(argument).collect();
        inputs.extend((0..repeated.columns.len()).map(|k| graph.input(row.reads.len() + k)));
        let term = graph.import(&repeated.term, |_, i| inputs[i]);
        let block = Block {
            tape: Tape { inputs: row.reads.len() + repeated.columns.len(), ..graph.extract(&term) },
            reads: row.reads.iter().map(|&cell| vec![cell; repeated.rows]).collect(),
            numbers: repeated.columns.clone(),
            writes: vec![vec![cell; repeated.rows]],
            rows: repeated.rows,
        };
        self.loops.push((row.level + 1, block));
        row.level + 1
    }

    fn add_terms(&mut self, sum: &WeightedSum, cell: u32) -> u32 {
        let mut level = 0;
        for &(weight, term) in &sum.terms {
            level = level.max(self.add_row(weight, Some(term), cell));
        }
        if sum.offset.is(0.0) { level } else { level.max(self.add_row(sum.offset, None, cell)) }
    }
}

impl Summand {
    fn push(&mut self, node: Node) -> Id {
        checkpoint(NODE_WORK);
        self.shape.push(node);
        Id(self.shape.len() as u32 - 1)
    }

    fn read(&mut self, cell: u32, level: u32) -> Node {
        self.level = self.level.max(level);
        self.reads.push(cell);
        Node::Input(self.reads.len() as u32 - 1)
    }

    fn number(&mut self, constant: Constant) -> Id {
        self.numbers.push(constant);
        self.push(Node::Const(self.numbers.len() as u32 - 1))
    }
}

impl Table {
    /// A column that holds one number throughout goes back into the tape, where it can fold.
    fn into_block(self) -> Block {
        let mut term = Tape {
            outputs: vec![Id(self.shape.len() as u32 - 1)],
            constants: self.numbers.iter().map(|column| column[0]).collect(),
            nodes: self.shape,
            ..Tape::default()
        };
        let mut numbers = Vec::new();
        for node in &mut term.nodes {
            if let Node::Const(c) = *node
                && let column @ [_, _, ..] = &self.numbers[c as usize][..]
            {
                *node = Node::Input((self.reads.len() + numbers.len()) as u32);
                numbers.push(column.iter().map(|number| Datum::new(number.value, number.range)).collect());
            }
        }
        let (graph, outputs) = Graph::of(&term);
        let tape = graph.extract(&outputs);
        Block { tape, reads: self.reads, numbers, rows: self.writes.len(), writes: vec![self.writes] }
    }
}

/// The sum that each output is, and each node that needs a cell with the sum that fills it, operands first.
fn sums(tape: &Tape, outputs: &[Id]) -> (Vec<WeightedSum>, Vec<(Id, WeightedSum)>) {
    let uses = tape.use_counts();
    let has_cell = choose_cells(tape, &uses);
    let is_sum = |id: Id| matches!(tape[id], Node::Sum(..));
    let is_term = |id: Id, summand: bool| uses[id.index()] > 1 || (summand && !is_sum(id));
    let terms_of_output = |&id: &Id| {
        let is_shared = has_cell[id.index()] && uses[id.index()] > 1;
        if is_shared { WeightedSum::single(id) } else { WeightedSum::of(tape, id, is_term) }
    };
    let outputs: Vec<WeightedSum> = outputs.iter().map(terms_of_output).collect();
    let mut needed = vec![false; tape.nodes.len()];
    outputs.iter().flat_map(|output| &output.terms).for_each(|(_, term)| needed[term.index()] = true);
    let mut definitions = Vec::new();
    for (id, node) in tape.iter().rev() {
        if !needed[id.index()] {
            continue;
        }
        if has_cell[id.index()] && is_sum(id) {
            let sum = WeightedSum::of(tape, id, is_term);
            sum.terms.iter().for_each(|(_, term)| needed[term.index()] = true);
            definitions.push((id, sum));
        } else {
            node.operands().iter().for_each(|operand| needed[operand.index()] = true);
            if has_cell[id.index()] {
                definitions.push((id, WeightedSum::single(id)));
            }
        }
    }
    definitions.reverse();
    (outputs, definitions)
}

/// The tape as loops.
pub fn rolled(tape: &Tape, ports: &[(Port, usize)]) -> Program {
    let (outputs, definitions) = sums(tape, named_outputs(tape, ports));
    let mut roller = Roller {
        tape,
        outputs: tape.inputs..tape.inputs + outputs.len(),
        cells: Default::default(),
        tables: Vec::new(),
        loops: Vec::new(),
        table_of: Default::default(),
        copied: vec![(0, Id(0)); tape.nodes.len()],
        rows: 0,
    };
    let mut cells = roller.outputs.end;
    for (id, terms) in &definitions {
        let level = match tape[*id] {
            Node::Total(k, list) => roller.add_loop(&tape.loops[k as usize], &tape.arguments(list), cells as u32),
            _ => roller.add_terms(terms, cells as u32),
        };
        roller.cells.insert(*id, (cells as u32, level));
        cells += 1;
    }
    for (cell, terms) in (tape.inputs..).zip(&outputs) {
        roller.add_terms(terms, cell as u32);
    }
    let mut blocks: Vec<(u32, Block)> =
        roller.tables.into_iter().map(|table| (table.level, table.into_block())).collect();
    blocks.extend(roller.loops);
    blocks.sort_by_cached_key(|&(level, _)| level);
    program(blocks.into_iter().map(|(_, block)| block).collect(), tape.inputs, ports, cells)
}
