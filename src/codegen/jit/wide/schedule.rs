//! Orders a segment's instructions so that few values are live, and interleaves copies of them.

use super::instruction::{Instruction, Memory, Operation, Value};

/// Loads and stores keep their order, since two columns may name one cell. The rest come just before their first use.
pub fn order(instructions: &[Instruction]) -> Vec<Value> {
    let mut depths: Vec<usize> = Vec::with_capacity(instructions.len());
    for instruction in instructions {
        depths.push(instruction.operands.iter().map(|&operand| depths[operand] + 1).max().unwrap_or(0));
    }
    let mut order = Vec::new();
    let mut is_placed = vec![false; instructions.len()];
    let mut pending = Vec::new();
    for (value, instruction) in instructions.iter().enumerate() {
        if let Operation::Load(_) = instruction.operation {
            pending.push(value);
        }
        let Operation::Store(_) = instruction.operation else { continue };
        // The value to store comes first, and takes with it the loads that it needs.
        pending.insert(0, value);
        pending.push(instruction.operands[0]);
        while let Some(top) = pending.pop() {
            let waiting = instructions[top].operands.iter().filter(|&&operand| !is_placed[operand]);
            if let Some(&deepest) = waiting.max_by_key(|&&operand| depths[operand]) {
                pending.extend([top, deepest]);
            } else if !is_placed[top] {
                is_placed[top] = true;
                order.push(top);
            }
        }
    }
    order
}

/// Each instruction once for each of `copies` vectors of lanes, so that the processor has independent work at hand.
pub fn interleave(instructions: &[Instruction], order: &[Value], copies: usize) -> Vec<Instruction> {
    let mut interleaved = Vec::with_capacity(copies * order.len());
    // Where each instruction's first copy is, and whether the lanes share it.
    let mut places = vec![(0, false); instructions.len()];
    for &value in order {
        let Instruction { operation, operands } = &instructions[value];
        let is_shared = match operation {
            Operation::Fetch(Memory::Row(..)) | Operation::Load(_) | Operation::Store(_) => false,
            _ => operands.iter().all(|&operand| places[operand].1),
        };
        places[value] = (interleaved.len(), is_shared);
        for copy in 0..if is_shared { 1 } else { copies } {
            let operation = match *operation {
                Operation::Fetch(Memory::Row(place, _)) => Operation::Fetch(Memory::Row(place, copy)),
                Operation::Load(Memory::Row(place, _)) => Operation::Load(Memory::Row(place, copy)),
                Operation::Store(Memory::Row(place, _)) => Operation::Store(Memory::Row(place, copy)),
                other => other,
            };
            let in_copy = |&operand: &Value| places[operand].0 + if places[operand].1 { 0 } else { copy };
            interleaved.push(Instruction { operation, operands: operands.iter().map(in_copy).collect() });
        }
    }
    interleaved
}
