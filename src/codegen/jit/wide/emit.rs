//! Writes the whole function: a loop over rows, and in it loops over lanes and calls, in the System V convention.

use super::allocate::{Allocation, allocate};
use super::encode::{Assembler, Encoded, Label, Source};
use super::instruction::{Memory, Number, Operand, Operation, Registers, Step};
use super::schedule::{interleave, order};
use super::select::{Segment, select};
use crate::codegen::jit::frame::{Frame, NUMBER_BYTES};
use crate::codegen::jit::plan::{Call, Place, Plan};
use crate::ir::func::Func;
use crate::ir::lanes::simd::VECTOR;
use iced_x86::Code::*;
use iced_x86::Register::{self, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use iced_x86::{Instruction, MemoryOperand};
use std::mem::offset_of;

// These survive calls.
const FRAME: Register = RBX;
const ROW_CELLS: Register = R12;
const ROW_NUMBERS: Register = R13;
const TABLE: Register = R14;
const ROWS_LEFT: Register = R15;
const KEPT: [Register; 5] = [FRAME, ROW_CELLS, ROW_NUMBERS, TABLE, ROWS_LEFT];
// These belong to a loop over lanes. The pointers advance with it.
const BYTES_LEFT: Register = RAX;
const CELLS: Register = RCX;
const SCRATCH: Register = RDX;
const COLUMNS: [Register; 5] = [RSI, RDI, R8, R9, R10];
const IN_LOOP: [Register; 8] = [BYTES_LEFT, CELLS, SCRATCH, RSI, RDI, R8, R9, R10];
const TEMPORARY: Register = R11;

/// The stack frame begins with the vector that a routine mends, then has room for every register, and then the spills.
const VECTOR_BYTES: i64 = 8 * VECTOR as i64;
const PAGE: i64 = 4096;
/// A block that needs more stack than this stays with Cranelift.
const LARGEST_FRAME: i64 = 64 * PAGE;

/// The copies of a loop's body that may be interleaved, and the most instructions that they may come to.
const COPIES: [usize; 2] = [4, 2];
const LONGEST_UNROLLED: usize = 1500;
/// Copies are worth a spill for every so many instructions.
const INSTRUCTIONS_FOR_A_SPILL: usize = 16;

/// Takes the frame's context, a `Func`, where its arguments are, and how many rows of them.
type Callback = extern "sysv64" fn(*const (), *const (), *mut f64, usize);

#[derive(Clone, Copy)]
pub struct Callbacks {
    /// Applies a function to scratch rows.
    pub on_rows: Callback,
    /// Applies a function to [`VECTOR`] doubles.
    pub on_vector: Callback,
}

/// A function of a [`Frame`], and the numbers that it expects there.
pub struct Assembly {
    pub bytes: Vec<u8>,
    pub numbers: Vec<Number>,
}

/// The body of a loop that takes `copies` vectors of lanes at a time.
struct Body {
    copies: usize,
    allocation: Allocation,
}

/// Out-of-line code that is still to be written, for arguments that an inline function cannot take.
struct Detour {
    start: Label,
    back: Label,
    function: Func,
    result: Register,
    argument: Operand,
    columns: Vec<usize>,
}

struct Emitter<'a> {
    code: Assembler,
    plan: &'a Plan,
    registers: Registers,
    /// The columns that have a pointer of their own in the current segment.
    columns: Vec<usize>,
    detours: Vec<Detour>,
}

/// An unrolled body if one pays, and a single one for the lanes that are left.
fn bodies(segment: &Segment, plan: &Plan, registers: Registers) -> Vec<Body> {
    let order = order(&segment.instructions);
    let body = |copies| Body {
        copies,
        allocation: allocate(&interleave(&segment.instructions, &order, copies), registers.count()),
    };
    let single = body(1);
    let steps = single.allocation.steps.len();
    let fits = |&copies: &usize| copies * registers.lanes() <= plan.lanes && copies * steps <= LONGEST_UNROLLED;
    let pays = |unrolled: &Body| {
        unrolled.allocation.spills <= unrolled.copies * (single.allocation.spills + steps / INSTRUCTIONS_FOR_A_SPILL)
    };
    let unrolled = COPIES.into_iter().filter(fits).map(body).find(pays);
    unrolled.into_iter().chain([single]).collect()
}

/// `None` if the block's cells or its stack frame are too far apart for the instructions' displacements.
pub fn assemble(plan: &Plan, registers: Registers, callbacks: Callbacks) -> Option<Assembly> {
    let (segments, numbers) = select(plan);
    let bodies: Vec<Vec<Body>> = segments.iter().map(|segment| bodies(segment, plan, registers)).collect();
    let slots = bodies.iter().flatten().map(|body| body.allocation.slots).max().unwrap_or(0);
    let frame = VECTOR_BYTES + registers.bytes() * (registers.count() + slots) as i64;
    if frame > LARGEST_FRAME {
        return None;
    }
    let mut emitter =
        Emitter { code: Assembler::new(registers), plan, registers, columns: Vec::new(), detours: Vec::new() };
    emitter.function(&segments, &bodies, frame, callbacks).ok()?;
    Some(Assembly { bytes: emitter.code.finish(), numbers })
}

fn at(base: Register, bytes: i64) -> MemoryOperand {
    if bytes == 0 { MemoryOperand::with_base(base) } else { MemoryOperand::with_base_displ(base, bytes) }
}

fn field(offset: usize) -> MemoryOperand {
    at(FRAME, offset as i64)
}

fn places(segment: &Segment) -> impl Iterator<Item = Place> {
    segment.instructions.iter().filter_map(|instruction| match instruction.operation {
        Operation::Fetch(Memory::Row(place, _))
        | Operation::Load(Memory::Row(place, _))
        | Operation::Store(Memory::Row(place, _)) => Some(place),
        _ => None,
    })
}

impl Emitter<'_> {
    fn read(&mut self, to: Register, from: MemoryOperand) -> Encoded {
        self.code.put(Instruction::with2(Mov_r64_rm64, to, from))
    }

    fn set(&mut self, to: Register, word: usize) -> Encoded {
        self.code.put(Instruction::with2(Mov_r64_imm64, to, word as u64))
    }

    fn add(&mut self, to: Register, bytes: i64) -> Encoded {
        self.code.put(Instruction::with2(Add_rm64_imm32, to, bytes))
    }

    fn push(&mut self, registers: &[Register]) -> Encoded {
        registers.iter().try_for_each(|&register| self.code.put(Instruction::with1(Push_r64, register)))
    }

    fn pop(&mut self, registers: &[Register]) -> Encoded {
        registers.iter().rev().try_for_each(|&register| self.code.put(Instruction::with1(Pop_r64, register)))
    }

    /// Code that was compiled for SSE is slow while the registers' upper halves are in use.
    fn clear_upper_halves(&mut self) -> Encoded {
        self.code.put(Ok(Instruction::with(VEX_Vzeroupper)))
    }

    fn row_bytes(&self) -> i64 {
        8 * self.plan.lanes as i64
    }

    fn function(&mut self, segments: &[Segment], bodies: &[Vec<Body>], frame: i64, callbacks: Callbacks) -> Encoded {
        self.enter(frame)?;
        let row = self.code.label();
        self.code.bind(row);
        for (segment, bodies) in segments.iter().zip(bodies) {
            self.lane_loops(segment, bodies)?;
            segment.calls.iter().try_for_each(|call| self.call(call, callbacks.on_rows))?;
        }
        self.add(ROW_CELLS, 8 * self.plan.row_cells as i64)?;
        self.add(ROW_NUMBERS, NUMBER_BYTES * self.plan.row_numbers as i64)?;
        self.add(ROWS_LEFT, -1)?;
        self.code.jump(Jne_rel32_64, row)?;
        self.leave()?;
        self.write_detours(callbacks.on_vector)
    }

    fn enter(&mut self, frame: i64) -> Encoded {
        self.push(&KEPT)?;
        self.push(&[RBP])?;
        self.code.put(Instruction::with2(Mov_r64_rm64, RBP, RSP))?;
        // Each page is touched in turn, so that the stack's guard page cannot be jumped.
        let mut left = frame;
        while left > 0 {
            self.add(RSP, -left.min(PAGE / 2))?;
            self.read(TEMPORARY, at(RSP, 0))?;
            left -= PAGE / 2;
        }
        self.code.put(Instruction::with2(And_rm64_imm32, RSP, -VECTOR_BYTES))?;
        self.code.put(Instruction::with2(Mov_r64_rm64, FRAME, RDI))?;
        self.read(ROW_CELLS, field(offset_of!(Frame, row_cells)))?;
        self.read(ROW_NUMBERS, field(offset_of!(Frame, row_numbers)))?;
        self.read(TABLE, field(offset_of!(Frame, shared_numbers)))?;
        self.read(ROWS_LEFT, field(offset_of!(Frame, rows)))
    }

    fn leave(&mut self) -> Encoded {
        self.clear_upper_halves()?;
        self.code.put(Instruction::with2(Mov_r64_rm64, RSP, RBP))?;
        self.pop(&[RBP])?;
        self.pop(&KEPT)?;
        self.code.put(Ok(Instruction::with(Retnq)))
    }

    /// Sets the pointers that a segment needs, and returns them.
    fn point(&mut self, segment: &Segment) -> Result<Vec<Register>, iced_x86::IcedError> {
        self.columns.clear();
        let mut needs_cells = false;
        let mut needs_scratch = false;
        for place in places(segment) {
            match place {
                Place::Cell { column: Some(c), .. } if self.columns.contains(&c) => {}
                Place::Cell { column: Some(c), .. } if self.columns.len() < COLUMNS.len() => self.columns.push(c),
                Place::Cell { .. } => needs_cells = true,
                Place::Scratch(_) => needs_scratch = true,
            }
        }
        self.read(CELLS, field(offset_of!(Frame, cells)))?;
        if needs_scratch {
            self.read(SCRATCH, field(offset_of!(Frame, scratch)))?;
        }
        for (column, pointer) in self.columns.clone().into_iter().zip(COLUMNS) {
            self.read(pointer, at(ROW_CELLS, 8 * column as i64))?;
            self.code.put(Instruction::with2(Add_r64_rm64, pointer, CELLS))?;
        }
        let bases = needs_cells.then_some(CELLS).into_iter().chain(needs_scratch.then_some(SCRATCH));
        Ok(bases.chain(COLUMNS.into_iter().take(self.columns.len())).collect())
    }

    /// Each body runs for as long as its last vector has a lane that is wanted.
    fn lane_loops(&mut self, segment: &Segment, bodies: &[Body]) -> Encoded {
        let pointers = self.point(segment)?;
        self.read(BYTES_LEFT, field(offset_of!(Frame, active_bytes)))?;
        for body in bodies {
            let top = self.code.label();
            let end = self.code.label();
            let stride = body.copies as i64 * self.registers.bytes();
            let test = Instruction::with2(Cmp_rm64_imm32, BYTES_LEFT, stride - self.registers.bytes())?;
            self.code.put(Ok(test))?;
            self.code.jump(Jle_rel32_64, end)?;
            self.code.bind(top);
            body.allocation.steps.iter().try_for_each(|&step| self.step(step))?;
            pointers.iter().try_for_each(|&pointer| self.add(pointer, stride))?;
            self.add(BYTES_LEFT, -stride)?;
            self.code.put(Ok(test))?;
            self.code.jump(Jg_rel32_64, top)?;
            self.code.bind(end);
        }
        Ok(())
    }

    fn address(&mut self, memory: Memory) -> Result<MemoryOperand, iced_x86::IcedError> {
        let vector = self.registers.bytes();
        let (place, past) = match memory {
            Memory::Table(k) => return Ok(at(TABLE, k as i64 * vector)),
            Memory::Spill(slot) => return Ok(at(RSP, VECTOR_BYTES + (self.registers.count() + slot) as i64 * vector)),
            Memory::Row(place, copy) => (place, copy as i64 * vector),
        };
        let (column, bytes) = match place {
            Place::Scratch(row) => return Ok(at(SCRATCH, row as i64 * self.row_bytes() + past)),
            Place::Cell { column, offset } => (column, offset * self.row_bytes() + past),
        };
        let Some(column) = column else { return Ok(at(CELLS, bytes)) };
        if let Some(k) = self.columns.iter().position(|&known| known == column) {
            return Ok(at(COLUMNS[k], bytes));
        }
        self.read(TEMPORARY, at(ROW_CELLS, 8 * column as i64))?;
        Ok(MemoryOperand { index: TEMPORARY, ..at(CELLS, bytes) })
    }

    fn source(&mut self, operand: Operand) -> Result<Source, iced_x86::IcedError> {
        Ok(match operand {
            Operand::Register(register) => Source::Register(self.code.vector(register)),
            Operand::Memory(memory) => Source::Memory(self.address(memory)?),
        })
    }

    fn step(&mut self, step: Step) -> Encoded {
        match step {
            Step::Move(to, from) => self.source(from).and_then(|from| self.code.load(self.code.vector(to), from)),
            Step::Store(to, from) => self.address(to).and_then(|to| self.code.store(to, self.code.vector(from))),
            Step::RowNumber(to, k) => {
                self.code.broadcast(self.code.vector(to), at(ROW_NUMBERS, NUMBER_BYTES * k as i64))
            }
            Step::Unary(unary, to, a) => self.code.unary(unary, self.code.vector(to), self.code.vector(a)),
            Step::Binary(binary, to, a, b) => {
                let b = self.source(b)?;
                self.code.binary(binary, self.code.vector(to), self.code.vector(a), b)
            }
            Step::MulAdd(signs, factors, to, a, b) => {
                let b = self.source(b)?;
                self.code.mul_add(signs, factors, self.code.vector(to), self.code.vector(a), b)
            }
            Step::Mend { function, result, argument, mask } => {
                let start = self.code.label();
                let back = self.code.label();
                let result = self.code.vector(result);
                self.code.jump_if_any(self.code.vector(mask), start)?;
                self.code.bind(back);
                self.detours.push(Detour { start, back, function, result, argument, columns: self.columns.clone() });
                Ok(())
            }
        }
    }

    /// The function and its arguments are in their registers already.
    fn call_back(&mut self, callback: Callback) -> Encoded {
        self.read(RDI, field(offset_of!(Frame, context)))?;
        self.set(RAX, callback as usize)?;
        self.clear_upper_halves()?;
        self.code.put(Instruction::with1(Call_rm64, RAX))
    }

    fn call(&mut self, call: &Call, on_rows: Callback) -> Encoded {
        self.set(RSI, std::ptr::from_ref(call.function) as usize)?;
        self.read(RDX, field(offset_of!(Frame, scratch)))?;
        self.add(RDX, call.first as i64 * self.row_bytes())?;
        self.set(RCX, call.count)?;
        self.call_back(on_rows)
    }

    /// Each detour puts its argument on the stack, and shares a subroutine that keeps every register round the call.
    fn write_detours(&mut self, on_vector: Callback) -> Encoded {
        let vector = self.registers.bytes();
        let subroutine = self.code.label();
        if self.detours.is_empty() {
            return Ok(());
        }
        for detour in std::mem::take(&mut self.detours) {
            self.columns = detour.columns;
            self.code.bind(detour.start);
            let argument = self.source(detour.argument)?;
            self.code.load(detour.result, argument)?;
            (0..VECTOR_BYTES / vector).try_for_each(|k| self.code.store(at(RSP, k * vector), detour.result))?;
            self.set(TEMPORARY, std::ptr::from_ref(detour.function) as usize)?;
            self.code.jump(Call_rel32_64, subroutine)?;
            self.code.load(detour.result, Source::Memory(at(RSP, 0)))?;
            self.code.jump(Jmp_rel32_64, detour.back)?;
        }
        self.code.bind(subroutine);
        // With the return address, these make an even number of words, which keeps the stack aligned.
        let saved = [&IN_LOOP[..], &[TEMPORARY]].concat();
        let frame = 8 * (saved.len() as i64 + 1);
        let home = |k: usize| at(RSP, frame + VECTOR_BYTES + k as i64 * vector);
        self.push(&saved)?;
        (0..self.registers.count()).try_for_each(|k| self.code.store(home(k), self.code.vector(k)))?;
        self.code.put(Instruction::with2(Mov_r64_rm64, RSI, TEMPORARY))?;
        self.code.put(Instruction::with2(Lea_r64_m, RDX, at(RSP, frame)))?;
        self.call_back(on_vector)?;
        (0..self.registers.count()).try_for_each(|k| self.code.load(self.code.vector(k), Source::Memory(home(k))))?;
        self.pop(&saved)?;
        self.code.put(Ok(Instruction::with(Retnq)))
    }
}
