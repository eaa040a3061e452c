//! Gives registers to straight code. When none is free, the value that is needed last gives way (Belady, 1966).

use super::instruction::{Factors, Instruction, Memory, Operand, Operation, Register, Signs, Step, Value};
use smallvec::SmallVec;

/// A value in memory is loaded, and not read in place, if it is needed again within so many instructions and more than
/// so many registers are free.
const SOON: usize = 24;
const SPARE_REGISTERS: usize = 3;

pub struct Allocation {
    pub steps: Vec<Step>,
    /// How many values were stored to make room, and how many places that took.
    pub spills: usize,
    pub slots: usize,
}

struct Allocator {
    /// For each value, the instructions that are still to use it, the next one last.
    uses: Vec<SmallVec<[u32; 4]>>,
    registers: Vec<Option<Register>>,
    homes: Vec<Option<Memory>>,
    holders: Vec<Option<Value>>,
    /// The registers that the current instruction uses, as bits.
    pinned: u32,
    free_slots: Vec<usize>,
    now: usize,
    done: Allocation,
}

pub fn allocate(instructions: &[Instruction], registers: usize) -> Allocation {
    let mut uses = vec![SmallVec::new(); instructions.len()];
    for (at, instruction) in instructions.iter().enumerate().rev() {
        instruction.operands.iter().for_each(|&operand| uses[operand].push(at as u32));
    }
    let mut allocator = Allocator {
        uses,
        registers: vec![None; instructions.len()],
        homes: vec![None; instructions.len()],
        holders: vec![None; registers],
        pinned: 0,
        free_slots: Vec::new(),
        now: 0,
        done: Allocation { steps: Vec::new(), spills: 0, slots: 0 },
    };
    for instruction in instructions {
        allocator.place(instruction);
        allocator.now += 1;
    }
    allocator.done
}

impl Allocator {
    fn next_use(&self, value: Value) -> Option<usize> {
        self.uses[value].last().map(|&at| at as usize)
    }

    fn location(&self, value: Value) -> Operand {
        let home = || Operand::Memory(self.homes[value].expect("a live value is in a register or in memory"));
        self.registers[value].map_or_else(home, Operand::Register)
    }

    /// A register that holds nothing, pinned.
    fn vacancy(&mut self) -> Register {
        let candidates = (0..self.holders.len()).rev().filter(|register| self.pinned >> register & 1 == 0);
        // A value that is in memory already gives way for nothing, so it counts as twice as far off.
        let remoteness = |&register: &Register| match self.holders[register] {
            None => usize::MAX,
            Some(value) => {
                (self.next_use(value).unwrap_or(self.now) - self.now) << u8::from(self.homes[value].is_some())
            }
        };
        let register = candidates.max_by_key(remoteness).expect("an instruction pins only a few registers");
        if let Some(value) = self.holders[register].take() {
            self.registers[value] = None;
            if self.homes[value].is_none() {
                let slot = self.free_slots.pop().unwrap_or(self.done.slots);
                self.done.slots = self.done.slots.max(slot + 1);
                self.done.spills += 1;
                self.homes[value] = Some(Memory::Spill(slot));
                self.done.steps.push(Step::Store(Memory::Spill(slot), register));
            }
        }
        self.pinned |= 1 << register;
        register
    }

    fn copy(&mut self, value: Value) -> Register {
        let register = self.vacancy();
        self.done.steps.push(Step::Move(register, self.location(value)));
        register
    }

    fn hold(&mut self, value: Value, register: Register) {
        self.holders[register] = Some(value);
        self.registers[value] = Some(register);
    }

    fn in_register(&mut self, value: Value) -> Register {
        let register = self.registers[value].unwrap_or_else(|| self.copy(value));
        self.hold(value, register);
        register
    }

    /// A register with the value, which the instruction may overwrite.
    fn consume(&mut self, value: Value) -> Register {
        self.registers[value].filter(|_| self.next_use(value).is_none()).unwrap_or_else(|| self.copy(value))
    }

    /// Frees what the operands held, if this was their last use.
    fn release(&mut self, operands: &[Value]) {
        for &value in operands {
            if self.next_use(value).is_some() {
                continue;
            }
            if let Some(register) = self.registers[value].take() {
                self.holders[register] = None;
                self.pinned &= !(1 << register);
            }
            if let Some(Memory::Spill(slot)) = self.homes[value].take() {
                self.free_slots.push(slot);
            }
        }
    }

    /// A register for the result, which may be that of an operand that ends here.
    fn result_of(&mut self, operands: &[Value]) -> Register {
        let ending = operands.iter().filter(|&&value| self.next_use(value).is_none());
        ending.filter_map(|&value| self.registers[value]).next().unwrap_or_else(|| self.vacancy())
    }

    fn place(&mut self, Instruction { operation, operands }: &Instruction) {
        self.pinned = 0;
        for &value in operands {
            self.uses[value].pop();
            self.pinned |= self.registers[value].map_or(0, |register| 1 << register);
        }
        for &value in operands {
            let is_needed_soon = self.next_use(value).is_some_and(|at| at - self.now <= SOON);
            if is_needed_soon && self.holders.iter().filter(|holder| holder.is_none()).count() > SPARE_REGISTERS {
                self.in_register(value);
            }
        }
        let (result, step) = match (*operation, &operands[..]) {
            (Operation::Fetch(memory), _) => return self.homes[self.now] = Some(memory),
            (Operation::Store(memory), &[a]) => (None, Step::Store(memory, self.in_register(a))),
            (Operation::Load(memory), _) => {
                let result = self.vacancy();
                (Some(result), Step::Move(result, Operand::Memory(memory)))
            }
            (Operation::RowNumber(k), _) => {
                let result = self.vacancy();
                (Some(result), Step::RowNumber(result, k))
            }
            (Operation::Unary(unary), &[a]) => {
                let a = self.in_register(a);
                let result = self.result_of(operands);
                (Some(result), Step::Unary(unary, result, a))
            }
            (Operation::Binary(binary), &[a, b]) => {
                let (a, b) = if binary.commutes() && self.registers[a].is_none() { (b, a) } else { (a, b) };
                let a = self.in_register(a);
                let result = self.result_of(operands);
                (Some(result), Step::Binary(binary, result, a, self.location(b)))
            }
            (Operation::MulAdd(signs), &[a, b, c]) => self.mul_add(signs, a, b, c),
            (Operation::Mend(function), &[inline, argument, mask]) => {
                let mask = self.in_register(mask);
                let result = self.consume(inline);
                (Some(result), Step::Mend { function, result, argument: self.location(argument), mask })
            }
            _ => unreachable!("{operation:?} has other operands"),
        };
        self.done.steps.push(step);
        self.release(operands);
        if let Some(register) = result.filter(|_| self.next_use(self.now).is_some()) {
            self.hold(self.now, register);
        }
    }

    /// The instruction overwrites one operand and may read one from memory.
    fn mul_add(&mut self, signs: Signs, a: Value, b: Value, c: Value) -> (Option<Register>, Step) {
        let cost = |value: Value| match self.registers[value] {
            Some(_) if self.next_use(value).is_none() => 0,
            None => 1,
            Some(_) => 2,
        };
        let (a, b) = if cost(b) < cost(a) { (b, a) } else { (a, b) };
        let (factors, first, second, third) = match (self.registers[a], self.registers[b], self.registers[c]) {
            (Some(_), ..) if cost(c) <= cost(a) => (Factors::SecondAndThird, c, a, b),
            _ if cost(c) <= cost(a) => (Factors::SecondAndThird, c, b, a),
            (_, None, Some(_)) => (Factors::FirstAndThird, a, c, b),
            _ => (Factors::FirstAndSecond, a, b, c),
        };
        let second = self.in_register(second);
        let result = self.consume(first);
        (Some(result), Step::MulAdd(signs, factors, result, second, self.location(third)))
    }
}
