//! Schedules a block as stages of plain arithmetic, with calls of the vector routines between them.
//!
//! A plan holds no numbers and knows nothing of Cranelift: it is the seam to the back end, and the key to cached code.

use super::arithmetic::elementary;
use crate::ir::func::{Func, Instruction, Lowering};
use crate::ir::lanes::simd::Width;
use crate::ir::program::{Block, Program};
use crate::ir::{Constant, Id, Node, Tape};
use rustc_hash::FxHashMap;

/// A value that was last fetched from memory longer ago than this is fetched again rather than held in a register.
const RELOAD_AFTER: usize = 32;

/// A row of lanes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// `offset` cells past the one that the current row names in `column`, or past cell 0.
    Cell {
        column: Option<usize>,
        offset: i64,
    },
    Scratch(usize),
}

/// An instruction whose operands are the positions of earlier ones in the same stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Load(Place),
    Store(Place, usize),
    SharedNumber(usize),
    RowNumber(usize),
    Neg(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    MulAdd(usize, usize, usize),
    Div(usize, usize),
    /// NaN where the divisor is zero.
    CheckedDiv(usize, usize),
    Chain(usize, usize),
    Select(usize, usize, usize),
    Instruction(Instruction, usize, usize),
}

/// Applies a function in place to `count` scratch rows from `first`; any second arguments follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Func,
    pub first: usize,
    pub count: usize,
}

/// A loop over the lanes, and then calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub ops: Vec<Op>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub stages: Vec<Stage>,
    /// Cell numbers and plain numbers in each row of the block's table.
    pub row_cells: usize,
    pub row_numbers: usize,
    pub scratch: usize,
    pub lanes: usize,
    pub width: Width,
}

fn called(node: Node) -> Option<Func> {
    let Node::Call(function, ..) = node else { return None };
    if let Lowering::Instruction(_) = function.lowering { None } else { Some(function) }
}

/// What one stage must do.
#[derive(Clone, Default)]
struct Agenda {
    /// The nodes to compute, each with the place to store it, if any.
    nodes: Vec<(Id, Option<Place>)>,
    /// The nodes that later stages fetch from scratch rows.
    carried: Vec<(Id, Place)>,
    calls: Vec<Call>,
}

/// Writes one stage's instructions at a time.
struct Emitter<'a> {
    tape: &'a Tape,
    marks_undefined: bool,
    /// How to fetch each value that is in memory by now.
    stored: Vec<Option<Op>>,
    /// Products that are left to fuse with the additions that use them.
    fused: Vec<bool>,
    held: FxHashMap<Id, usize>,
    ops: Vec<Op>,
}

impl Emitter<'_> {
    /// Groups each stage's calls of one function, and gives their arguments scratch rows. Returns how many it took.
    fn assign_calls(&mut self, timing: &Timing, agendas: &mut [Agenda]) -> usize {
        let mut calls: Vec<(usize, Func, Id)> =
            self.tape.iter().filter_map(|(id, node)| Some((timing.depth[id.index()], called(node)?, id))).collect();
        // Addresses would group them too, but in an order that differs between builds.
        calls.sort_by_key(|&(stage, function, _)| (stage, function.name));
        let mut scratch = 0;
        for group in calls.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (stage, function, _) = group[0];
            agendas[stage].calls.push(Call { function, first: scratch, count: group.len() });
            for (k, &(_, _, id)) in group.iter().enumerate() {
                self.stored[id.index()] = Some(Op::Load(Place::Scratch(scratch + k)));
                for (position, operand) in self.tape[id].operands().into_iter().enumerate() {
                    agendas[stage].nodes.push((operand, Some(Place::Scratch(scratch + position * group.len() + k))));
                }
            }
            scratch += function.arity * group.len();
        }
        scratch
    }

    /// Gives each other node to the first stage that needs it. Returns `scratch` plus the rows that carry values on.
    fn assign_arithmetic(&self, timing: &Timing, agendas: &mut [Agenda], mut scratch: usize) -> usize {
        for (id, _) in self.tape.iter().filter(|(id, _)| self.stored[id.index()].is_none() && !self.fused[id.index()]) {
            let stage = timing.first[id.index()];
            if timing.last[id.index()] > stage {
                agendas[stage].nodes.push((id, Some(Place::Scratch(scratch))));
                agendas[stage].carried.push((id, Place::Scratch(scratch)));
                scratch += 1;
            } else {
                agendas[stage].nodes.push((id, None));
            }
        }
        scratch
    }

    fn stage(&mut self, Agenda { mut nodes, carried, calls }: Agenda) -> Stage {
        nodes.sort_by_key(|&(id, _)| id);
        for (id, place) in nodes {
            let value = self.value(id);
            self.ops.extend(place.map(|place| Op::Store(place, value)));
        }
        carried.into_iter().for_each(|(id, place)| self.stored[id.index()] = Some(Op::Load(place)));
        self.held.clear();
        Stage { ops: std::mem::take(&mut self.ops), calls }
    }

    fn push(&mut self, op: Op) -> usize {
        self.ops.push(op);
        self.ops.len() - 1
    }

    fn value(&mut self, id: Id) -> usize {
        let fetch = self.stored[id.index()];
        match (self.held.get(&id), fetch) {
            (Some(&at), None) => at,
            (Some(&at), Some(_)) if self.ops.len() - at < RELOAD_AFTER => at,
            _ => {
                let op = fetch.unwrap_or_else(|| self.operation(self.tape[id]));
                let at = self.push(op);
                self.held.insert(id, at);
                at
            }
        }
    }

    fn negated_if(&mut self, negate: bool, id: Id) -> usize {
        let value = self.value(id);
        if negate { self.push(Op::Neg(value)) } else { value }
    }

    fn sum(&mut self, a: Id, b: Id, subtract: bool) -> Op {
        let factors = |id: Id| match self.tape[id] {
            Node::Mul(x, y) if self.fused[id.index()] => Some((x, y)),
            _ => None,
        };
        let ((x, y), addend, negate_product, negate_addend) = match (factors(a), factors(b)) {
            (_, Some(product)) => (product, a, subtract, false),
            (Some(product), None) => (product, b, false, subtract),
            (None, None) if subtract => return Op::Sub(self.value(a), self.value(b)),
            (None, None) => return Op::Add(self.value(a), self.value(b)),
        };
        let addend = self.negated_if(negate_addend, addend);
        Op::MulAdd(self.negated_if(negate_product, y), self.value(x), addend)
    }

    fn operation(&mut self, node: Node) -> Op {
        match node {
            Node::Neg(a) => Op::Neg(self.value(a)),
            Node::Add(a, b) => self.sum(a, b, false),
            Node::Sub(a, b) => self.sum(a, b, true),
            Node::Mul(a, b) => Op::Mul(self.value(b), self.value(a)),
            Node::Div(a, b) if !self.marks_undefined || self.tape.constant(b).is_some_and(Constant::is_ordinary) => {
                Op::Div(self.value(a), self.value(b))
            }
            Node::Div(a, b) => Op::CheckedDiv(self.value(a), self.value(b)),
            Node::Chain(a, b) => Op::Chain(self.value(a), self.value(b)),
            Node::Select(c, a, b) => Op::Select(self.value(c), self.value(a), self.value(b)),
            Node::Call(f, a, b) if let Lowering::Instruction(i) = f.lowering => {
                Op::Instruction(i, self.value(a), self.value(b))
            }
            _ => unreachable!("{node:?} is fetched from memory or was multiplied out"),
        }
    }
}

/// For each node, the first and last stage that needs it; for a call, also the stage after which it is made.
struct Timing {
    first: Vec<usize>,
    last: Vec<usize>,
    depth: Vec<usize>,
    stages: usize,
}

impl Timing {
    fn of(tape: &Tape) -> Self {
        let depth = tape.scan(|_, node, depth: &[usize]| {
            let ready = |&id: &Id| depth[id.index()] + usize::from(called(tape[id]).is_some());
            node.operands().iter().map(ready).max().unwrap_or(0)
        });
        let stages =
            1 + tape.iter().filter_map(|(id, node)| called(node).map(|_| depth[id.index()] + 1)).max().unwrap_or(0);
        let mut first = vec![stages - 1; depth.len()];
        let mut last = vec![0; depth.len()];
        tape.outputs.iter().for_each(|id| last[id.index()] = stages - 1);
        for (id, node) in tape.iter().rev() {
            let stage = if called(node).is_some() { depth[id.index()] } else { first[id.index()] };
            for operand in node.operands().iter().map(|operand| operand.index()) {
                first[operand] = first[operand].min(stage);
                last[operand] = last[operand].max(stage);
            }
        }
        Self { first, last, depth, stages }
    }
}

/// Products whose every use is in an addition of the same stage.
fn fusable(tape: &Tape, timing: &Timing) -> Vec<bool> {
    let in_one_stage = |id: Id| timing.first[id.index()] == timing.last[id.index()];
    let mut fused: Vec<bool> =
        tape.iter().map(|(id, node)| matches!(node, Node::Mul(..)) && in_one_stage(id)).collect();
    let other_uses = tape.nodes.iter().filter(|node| !matches!(node, Node::Add(..) | Node::Sub(..)));
    for id in other_uses.flat_map(|node| node.operands()).chain(tape.outputs.iter().copied()) {
        fused[id.index()] = false;
    }
    fused
}

impl Plan {
    /// Returns the plan and its shared numbers. `places` are those of the block's reads and then its writes.
    pub fn new(
        program: &Program,
        block: &Block,
        places: &[Place],
        row_cells: usize,
        lanes: usize,
        width: Width,
    ) -> (Self, Vec<f64>) {
        let tape = elementary(block, program.is_straight());
        let timing = Timing::of(&tape);
        let reads = block.reads.len();
        let numbers = block.numbers.len();
        let stored = tape.nodes.iter().map(|&node| match node {
            Node::Const(c) => Some(Op::SharedNumber(c as usize)),
            Node::Input(i) if (i as usize) < reads => Some(Op::Load(places[i as usize])),
            Node::Input(i) if (i as usize) < reads + numbers => Some(Op::RowNumber(i as usize - reads)),
            Node::Input(i) => Some(Op::Load(places[i as usize - numbers])),
            _ => None,
        });
        let fused = if width.has_fma() { fusable(&tape, &timing) } else { vec![false; tape.nodes.len()] };
        let mut emitter = Emitter {
            tape: &tape,
            marks_undefined: program.marks_undefined,
            stored: stored.collect(),
            fused,
            held: FxHashMap::default(),
            ops: Vec::new(),
        };
        let mut agendas = vec![Agenda::default(); timing.stages];
        let scratch = emitter.assign_calls(&timing, &mut agendas);
        let scratch = emitter.assign_arithmetic(&timing, &mut agendas, scratch);
        let outputs = tape.outputs.iter().zip(&places[reads..]).map(|(&id, &place)| (id, Some(place)));
        agendas[timing.stages - 1].nodes.extend(outputs);
        let stages = agendas.into_iter().map(|agenda| emitter.stage(agenda)).collect();
        let shared = tape.constants.iter().map(|constant| constant.value).collect();
        (Self { stages, row_cells, row_numbers: numbers, scratch, lanes, width }, shared)
    }

    pub fn size(&self) -> usize {
        self.stages.iter().map(|stage| stage.ops.len()).sum()
    }
}
