//! Runs a loop's term on all its rows. Each operation takes a block of rows at once, so choosing it costs little, and
//! nothing has to be compiled.

use super::stages::{Product, Source, Stages};
use crate::budget::checkpoint;
use crate::ir::column::Column;
use crate::ir::func::{Instruction, Lowering};
use crate::ir::lanes::routines;
use crate::ir::lanes::simd::{Aligned, VECTOR, Width, dispatch};
use crate::ir::{Id, Node, Scalar, Tape};
use crate::linalg::add_scaled;
use fearless_simd::Level;
use std::ops::Range;

/// The rows of a block. A dozen blocks fit in the first-level cache.
pub const BLOCK: usize = 256;

/// Rows that fill whole vectors, of which the first `repeated` were in the block before.
pub struct Block {
    pub rows: Range<usize>,
    pub repeated: usize,
}

impl Block {
    /// The rows that were in no block before.
    pub fn new_rows(&self) -> Range<usize> {
        self.rows.start + self.repeated..self.rows.end
    }
}

/// A node's values for a block.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Uniform(f64),
    ByRow(&'a [f64]),
}

impl Operand<'_> {
    #[inline(always)]
    fn at(self, row: usize) -> f64 {
        match self {
            Self::Uniform(x) => x,
            Self::ByRow(values) => values[row],
        }
    }
}

/// Each pair of kinds has a loop of its own, which the compiler turns into vector code.
#[inline(always)]
fn fill(results: &mut [f64], a: Operand, b: Operand, operation: impl Fn(f64, f64) -> f64) {
    match (a, b) {
        (Operand::ByRow(a), Operand::ByRow(b)) => {
            for row in 0..results.len().min(a.len()).min(b.len()) {
                results[row] = operation(a[row], b[row]);
            }
        }
        (Operand::ByRow(a), Operand::Uniform(b)) => fill_from(results, a, |a| operation(a, b)),
        (Operand::Uniform(a), Operand::ByRow(b)) => fill_from(results, b, |b| operation(a, b)),
        (Operand::Uniform(a), Operand::Uniform(b)) => results.fill(operation(a, b)),
    }
}

#[inline(always)]
fn fill_from(results: &mut [f64], operand: &[f64], operation: impl Fn(f64) -> f64) {
    for row in 0..results.len().min(operand.len()) {
        results[row] = operation(operand[row]);
    }
}

#[inline(always)]
fn if_defined(a: f64, b: f64, result: f64) -> f64 {
    if a.is_nan() | b.is_nan() { f64::NAN } else { result }
}

/// One operation on a block. `spare` is working memory of the same length as `results`.
fn operate(level: Level, node: Node, [a, b, c]: [Operand; 3], results: &mut [f64], spare: &mut [f64]) {
    let none = Operand::Uniform(0.0);
    dispatch!(level, _simd => match node {
        Node::Neg(_) => fill(results, a, none, |a, _| -a),
        Node::Add(..) | Node::Sum(..) => fill(results, a, b, |a, b| a + b),
        Node::Sub(..) => fill(results, a, b, |a, b| a - b),
        Node::Mul(..) | Node::Powi(_, 2) => fill(results, a, b, |a, b| a * b),
        Node::Div(..) => fill(results, a, b, Scalar::divide),
        Node::Chain(..) => fill(results, a, b, Scalar::chain),
        Node::Powi(_, -1) => fill(results, a, none, |a, _| 1f64.divide(a)),
        Node::Powi(_, n) => fill(results, a, none, |a, _| a.whole_power(n)),
        Node::Select(..) => {
            for (row, result) in results.iter_mut().enumerate() {
                *result = Scalar::select(a.at(row), b.at(row), c.at(row));
            }
        }
        Node::Call(function, ..) if let Lowering::Instruction(instruction) = function.lowering => match instruction {
            Instruction::Sqrt => fill(results, a, none, |a, _| a.sqrt()),
            Instruction::Abs => fill(results, a, none, |a, _| a.abs()),
            Instruction::Floor => fill(results, a, none, |a, _| a.floor()),
            Instruction::Ceil => fill(results, a, none, |a, _| a.ceil()),
            Instruction::Min => fill(results, a, b, |a, b| if_defined(a, b, if a < b { a } else { b })),
            Instruction::Max => fill(results, a, b, |a, b| if_defined(a, b, if a > b { a } else { b })),
            Instruction::Less => fill(results, a, b, |a, b| if_defined(a, b, f64::from(a < b))),
            Instruction::LessEqual => fill(results, a, b, |a, b| if_defined(a, b, f64::from(a <= b))),
            Instruction::Equal => fill(results, a, b, |a, b| if_defined(a, b, f64::from(a == b))),
        },
        Node::Call(function, ..) => {
            fill(results, a, none, |a, _| a);
            if function.arity == 2 {
                fill(spare, b, none, |b, _| b);
            }
            routines::apply(level, function, results, (function.arity == 2).then_some(spare));
        }
        Node::Input(_) | Node::Const(_) | Node::Total(..) | Node::Arguments(..) => {
            unreachable!("a leaf is a source, and a term holds no loop")
        }
    });
}

/// A tape whose inputs are some arguments and then the columns, of at least [`VECTOR`] rows.
pub struct ByRows {
    pub stages: Stages,
    pub columns: Vec<Column>,
    pub rows: usize,
    /// For each node of the body, the slot that holds its values. Columns and uniform values need none.
    slot_of: Vec<Option<usize>>,
    slots: usize,
}

/// A slot is used again once its node's last user has run. Returns their number too.
fn slots(stages: &Stages) -> (Vec<Option<usize>>, usize) {
    let mut users_left = stages.body.use_counts();
    let mut count = 0;
    let mut unused = Vec::new();
    let slot_of = stages.body.scan(|_, node, slot_of: &[Option<usize>]| {
        if matches!(node, Node::Input(i) if !matches!(stages.sources[i as usize], Source::Form(_))) {
            return None;
        }
        let slot = unused.pop().unwrap_or(count);
        count = count.max(slot + 1);
        for operand in node.operands() {
            users_left[operand.index()] -= 1;
            unused.extend(slot_of[operand.index()].filter(|_| users_left[operand.index()] == 0));
        }
        Some(slot)
    });
    (slot_of, count)
}

/// The values of a body's nodes, for one block after another.
pub struct Values<'a> {
    term: &'a ByRows,
    uniform: Vec<f64>,
    slots: Vec<Aligned>,
    block: Block,
}

impl Values<'_> {
    #[inline(always)]
    fn operand(&self, id: Id) -> Operand<'_> {
        let ByRows { stages, columns, slot_of, .. } = self.term;
        match (slot_of[id.index()], stages.body[id]) {
            (Some(slot), _) => Operand::ByRow(&self.slots[slot]),
            (None, Node::Input(i)) if let Source::Column(k) = stages.sources[i as usize] => {
                Operand::ByRow(&columns[k].values[self.block.rows.clone()])
            }
            (None, Node::Input(i)) if let Source::Uniform(k) = stages.sources[i as usize] => {
                Operand::Uniform(self.uniform[k])
            }
            _ => unreachable!("every other node has a slot"),
        }
    }

    fn add_up(&self, level: Level, form: &[Product], sums: &mut [f64]) {
        sums.fill(0.0);
        dispatch!(level, _simd => for product in form {
            let value = if product.is_subtracted { -self.uniform[product.uniform] } else { self.uniform[product.uniform] };
            match product.column {
                Some(k) => add_scaled(sums, value, &self.term.columns[k].values[self.block.rows.clone()]),
                None => sums.iter_mut().for_each(|sum| *sum += value),
            }
        });
    }

    fn compute(&mut self, level: Level, spare: &mut [f64]) {
        let ByRows { stages, slot_of, .. } = self.term;
        let count = self.block.rows.len();
        for (&node, &slot) in stages.body.nodes.iter().zip(slot_of) {
            let Some(slot) = slot else { continue };
            let mut results = std::mem::take(&mut self.slots[slot]);
            if let Node::Input(i) = node
                && let Source::Form(form) = &stages.sources[i as usize]
            {
                self.add_up(level, form, &mut results[..count]);
            } else {
                let [a, b, c] = node.operands().padded();
                let operands = [self.operand(a), self.operand(b), self.operand(c)];
                operate(level, node, operands, &mut results[..count], &mut spare[..count]);
            }
            self.slots[slot] = results;
        }
    }

    /// A factor's values in the block's new rows. They are put in `room` if they are all the same.
    pub fn factor<'a>(&'a self, k: usize, room: &'a mut [f64; BLOCK]) -> &'a [f64] {
        let values = match self.operand(self.term.stages.body.outputs[k]) {
            Operand::ByRow(values) => values,
            Operand::Uniform(value) => {
                room.fill(value);
                room
            }
        };
        &values[self.block.repeated..self.block.rows.len()]
    }

    /// A column's numbers in the block's new rows.
    pub fn column(&self, k: usize) -> &[f64] {
        &self.term.columns[k].values[self.block.new_rows()]
    }
}

impl ByRows {
    pub fn new(tape: &Tape, columns: &[Column], rows: usize) -> Self {
        assert!(rows >= VECTOR, "a loop fills a vector");
        let stages = Stages::of(tape, columns);
        let (slot_of, slots) = slots(&stages);
        Self { stages, columns: columns.to_vec(), rows, slot_of, slots }
    }

    /// The operations on vectors in one pass.
    pub fn size(&self) -> usize {
        self.stages.size() * self.rows / VECTOR
    }

    /// Covers all rows. Those that fill no vector come last, with enough of the others to fill one.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        let rows = self.rows;
        let whole = rows - rows % VECTOR;
        let size = self.stages.size();
        let full =
            (0..whole).step_by(BLOCK).map(move |first| Block { rows: first..whole.min(first + BLOCK), repeated: 0 });
        let last = (whole < rows).then(|| Block { rows: rows - VECTOR..rows, repeated: VECTOR - rows % VECTOR });
        full.chain(last).inspect(move |block| checkpoint(size * block.rows.len() / VECTOR))
    }

    /// Gives `visit` the values for one block after another.
    pub fn values(&self, arguments: &[f64], visit: &mut dyn FnMut(&Values)) {
        let mut spare = Aligned::zeros(BLOCK);
        let mut values = Values {
            term: self,
            uniform: self.stages.uniform.values(arguments),
            slots: vec![spare.clone(); self.slots],
            block: Block { rows: 0..0, repeated: 0 },
        };
        for block in self.blocks() {
            values.block = block;
            values.compute(Width::chosen_level(), &mut spare);
            visit(&values);
        }
    }
}
