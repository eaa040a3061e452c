//! Runs a loop's term on all its rows. Each operation takes a block of rows at once, so choosing it costs little, and
//! nothing has to be compiled.

use crate::budget::checkpoint;
use crate::interval::Interval;
use crate::ir::column::Column;
use crate::ir::lanes::intervals::{Encloser, LaneSet, Pack};
use crate::ir::lanes::routines;
use crate::ir::lanes::simd::{VECTOR, Width, dispatch};
use crate::ir::{Id, Node, Scalar, Tape};
use fearless_simd::Level;
use std::ops::Range;

/// The rows of a block. A dozen blocks fit in the first-level cache.
pub const BLOCK: usize = 256;

type Vector = [f64; VECTOR];

/// Where a node's values for a block are.
#[derive(Clone, Copy)]
enum Place {
    /// It is the same in all rows.
    Uniform,
    Column(usize),
    Slot(usize),
}

/// A node's values for a block, or one vector that stands for them all.
#[derive(Clone, Copy)]
struct Operand<'a> {
    vectors: &'a [Vector],
    /// Takes a vector's number to its index.
    mask: usize,
}

impl Operand<'_> {
    #[inline(always)]
    fn at(self, k: usize) -> Vector {
        self.vectors[k & self.mask]
    }
}

/// Rows that fill whole vectors, of which the first `repeated` were in the block before.
struct Block {
    rows: Range<usize>,
    repeated: usize,
}

/// Covers all rows. Those that fill no vector come last, with enough of the others to fill one.
fn blocks(rows: usize, length: usize) -> impl Iterator<Item = Block> {
    let whole = rows - rows % VECTOR;
    let full =
        (0..whole).step_by(length).map(move |first| Block { rows: first..whole.min(first + length), repeated: 0 });
    full.chain((whole < rows).then(|| Block { rows: rows - VECTOR..rows, repeated: VECTOR - rows % VECTOR }))
}

#[inline(always)]
fn fill(results: &mut [Vector], [a, b, c]: [Operand; 3], operation: impl Fn(f64, f64, f64) -> f64) {
    for (k, result) in results.iter_mut().enumerate() {
        let [a, b, c] = [a.at(k), b.at(k), c.at(k)];
        for lane in 0..VECTOR {
            result[lane] = operation(a[lane], b[lane], c[lane]);
        }
    }
}

/// One operation on a block. `spare` is working memory of the same length as `results`.
fn operate(level: Level, node: Node, operands: [Operand; 3], results: &mut [Vector], spare: &mut [Vector]) {
    dispatch!(level, _simd => match node {
        Node::Neg(_) => fill(results, operands, |a, _, _| -a),
        Node::Add(..) | Node::Sum(..) => fill(results, operands, |a, b, _| a + b),
        Node::Sub(..) => fill(results, operands, |a, b, _| a - b),
        Node::Mul(..) => fill(results, operands, |a, b, _| a * b),
        Node::Div(..) => fill(results, operands, |a, b, _| a.divide(b)),
        Node::Chain(..) => fill(results, operands, |a, b, _| a.chain(b)),
        Node::Powi(_, 2) => fill(results, operands, |a, _, _| a * a),
        Node::Powi(_, -1) => fill(results, operands, |a, _, _| 1f64.divide(a)),
        Node::Powi(_, n) => fill(results, operands, |a, _, _| a.whole_power(n)),
        Node::Select(..) => fill(results, operands, Scalar::select),
        Node::Call(function, ..) => {
            fill(results, operands, |a, _, _| a);
            if function.arity == 2 {
                fill(spare, operands, |_, b, _| b);
            }
            let second = (function.arity == 2).then_some(spare.as_flattened());
            routines::apply(level, function, results.as_flattened_mut(), second);
        }
        Node::Input(_) | Node::Const(_) | Node::Total(..) | Node::Arguments(..) => {
            unreachable!("a leaf has no slot, and a term holds no loop")
        }
    });
}

/// A tape whose inputs are some arguments and then the columns, of at least [`VECTOR`] rows.
pub struct ByRows {
    pub tape: Tape,
    columns: Vec<Column>,
    pub rows: usize,
    places: Vec<Place>,
    slots: usize,
    /// Each output's node and number, in the order of the nodes.
    outputs: Vec<(Id, usize)>,
}

/// Gives each node that varies by row a slot, which is used again once the node's last user has run. Returns their number too.
fn places(tape: &Tape, arguments: usize) -> (Vec<Place>, usize) {
    let mut users_left = tape.use_counts();
    tape.outputs.iter().for_each(|id| users_left[id.index()] -= 1);
    let mut slots = 0;
    let mut unused = Vec::new();
    let places = tape.scan(|id, node, places: &[Place]| {
        if let Node::Input(i) = node {
            return (i as usize).checked_sub(arguments).map_or(Place::Uniform, Place::Column);
        } else if node.operands().iter().all(|operand| matches!(places[operand.index()], Place::Uniform)) {
            return Place::Uniform;
        }
        let slot = unused.pop().unwrap_or(slots);
        slots = slots.max(slot + 1);
        for operand in node.operands() {
            users_left[operand.index()] -= 1;
            if let (Place::Slot(finished), 0) = (places[operand.index()], users_left[operand.index()]) {
                unused.push(finished);
            }
        }
        if users_left[id.index()] == 0 {
            unused.push(slot);
        }
        Place::Slot(slot)
    });
    (places, slots)
}

impl ByRows {
    pub fn new(tape: Tape, columns: Vec<Column>, rows: usize) -> Self {
        assert!(rows >= VECTOR, "a loop fills a vector");
        let (places, slots) = places(&tape, tape.inputs - columns.len());
        let mut outputs: Vec<(Id, usize)> = tape.outputs.iter().copied().zip(0..).collect();
        outputs.sort_unstable();
        Self { tape, columns, rows, places, slots, outputs }
    }

    /// The operations on vectors in one pass.
    pub fn size(&self) -> usize {
        self.tape.nodes.len() * self.rows / VECTOR
    }

    /// The value of each node that is the same in all rows, in all lanes.
    fn uniform_values(&self, arguments: &[f64]) -> Vec<Vector> {
        let values = self.tape.scan(|id, node, values| match self.places[id.index()] {
            Place::Uniform => self.tape.result(node, arguments, values),
            _ => 0.0,
        });
        values.into_iter().map(|value| [value; VECTOR]).collect()
    }

    /// Gives `visit` the number and the values of each output in turn, for one block of rows after another.
    pub fn values(&self, arguments: &[f64], visit: &mut dyn FnMut(usize, &[f64])) {
        let level = Width::chosen_level();
        let uniform = self.uniform_values(arguments);
        let mut spare = vec![[0.0; VECTOR]; BLOCK / VECTOR];
        let mut slots = vec![spare.clone(); self.slots];
        for Block { rows, repeated } in blocks(self.rows, BLOCK) {
            let count = rows.len() / VECTOR;
            checkpoint(self.tape.nodes.len() * count);
            let mut outputs = self.outputs.iter().peekable();
            for (id, node) in self.tape.iter() {
                if let Place::Slot(slot) = self.places[id.index()] {
                    let mut results = std::mem::take(&mut slots[slot]);
                    let ids = node.operands();
                    let ids = ids.iter().as_slice();
                    let operand = |k: usize| self.operand(ids[k.min(ids.len() - 1)], &rows, &uniform, &slots);
                    operate(level, node, [0, 1, 2].map(operand), &mut results[..count], &mut spare[..count]);
                    slots[slot] = results;
                }
                while let Some(&(_, output)) = outputs.next_if(|(node, _)| *node == id) {
                    let vectors = if let Place::Uniform = self.places[id.index()] {
                        spare.fill(uniform[id.index()]);
                        &spare[..]
                    } else {
                        self.operand(id, &rows, &uniform, &slots).vectors
                    };
                    visit(output, &vectors.as_flattened()[repeated..rows.len()]);
                }
            }
        }
    }

    fn operand<'a>(
        &'a self,
        id: Id,
        rows: &Range<usize>,
        uniform: &'a [Vector],
        slots: &'a [Vec<Vector>],
    ) -> Operand<'a> {
        match self.places[id.index()] {
            Place::Uniform => Operand { vectors: &uniform[id.index()..][..1], mask: 0 },
            Place::Column(k) => {
                Operand { vectors: self.columns[k].values[rows.clone()].as_chunks().0, mask: usize::MAX }
            }
            Place::Slot(slot) => Operand { vectors: &slots[slot], mask: usize::MAX },
        }
    }

    /// Gives `visit` the enclosures of all outputs, for one vector of rows after another. Spare lanes hold zero.
    pub fn ranges(&self, arguments: &[Interval], visit: &mut dyn FnMut(&[Pack])) {
        let mut encloser = Encloser::new(Width::chosen());
        let mut inputs: Vec<Pack> = arguments.iter().map(|&side| Pack::splat(side)).collect();
        inputs.resize(self.tape.inputs, Pack::splat(Interval::ZERO));
        for Block { rows, repeated } in blocks(self.rows, VECTOR) {
            checkpoint(self.tape.nodes.len());
            for (input, column) in inputs[arguments.len()..].iter_mut().zip(&self.columns) {
                *input = Pack::of_rows(column, rows.start);
            }
            let outputs = encloser.enclose(&self.tape, &inputs, LaneSet::MAX);
            if repeated == 0 {
                visit(outputs);
            } else {
                let cleared =
                    |pack: &Pack| Pack::from_fn(|lane| if lane < repeated { Interval::ZERO } else { pack.get(lane) });
                visit(&outputs.iter().map(cleared).collect::<Vec<_>>());
            }
        }
    }
}
