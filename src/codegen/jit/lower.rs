//! Writes a plan as Cranelift IR: a loop over rows, and in it one loop over lanes for each stage, two lanes at a time.

use super::frame::{Frame, NUMBER_BYTES};
use super::plan::{Op, Place, Plan, Stage};
use crate::ir::func::Instruction;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64X2, I64, I64X2};
use cranelift_codegen::ir::{AbiParam, BlockArg, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;

/// Bytes in Cranelift's widest vector.
const PAIR: i64 = 16;

/// A stage with no more shared numbers than this keeps them in registers.
const FEW_NUMBERS: usize = 6;
/// The most columns that each have a register that advances with the lanes.
const FEW_COLUMNS: usize = 3;
/// A loop of at most so many operations is unrolled four times, or twice.
const TINY_BODY: usize = 16;
const SHORT_BODY: usize = 28;

/// Takes the frame's context, a `Func`, the first scratch row, and the number of rows.
pub type Callback = extern "C" fn(*const (), *const (), *mut f64, usize);

pub fn signature(convention: CallConv, words: usize) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend((0..words).map(|_| AbiParam::new(I64)));
    signature
}

struct Lowerer<'a, 'b> {
    builder: &'a mut FunctionBuilder<'b>,
    plan: &'a Plan,
    frame: Value,
    row_cells: Value,
    row_numbers: Value,
}

/// The registers that a stage's loop reads.
struct Bases {
    shared: Value,
    scratch: Value,
    cells: Value,
    columns: FxHashMap<usize, Value>,
    numbers: FxHashMap<usize, Value>,
}

impl Bases {
    /// A few columns advance with the lanes, since an operand addressed by two registers costs an extra micro-operation.
    fn columns_move(&self) -> bool {
        self.columns.len() <= FEW_COLUMNS
    }
}

macro_rules! field {
    ($builder:expr, $frame:expr, $field:ident) => {
        $builder.ins().load(I64, MemFlagsData::trusted(), $frame, std::mem::offset_of!(Frame, $field) as i32)
    };
}

pub fn lower(builder: &mut FunctionBuilder, plan: &Plan, callback: Callback) {
    let entry = builder.create_block();
    let row = builder.create_block();
    let exit = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let frame = builder.block_params(entry)[0];
    let start = [field!(builder, frame, rows), field!(builder, frame, row_cells), field!(builder, frame, row_numbers)];
    builder.ins().jump(row, &start.map(BlockArg::from));

    builder.switch_to_block(row);
    let [left, row_cells, row_numbers] = [(); 3].map(|()| builder.append_block_param(row, I64));
    let mut lowerer = Lowerer { builder, plan, frame, row_cells, row_numbers };
    for stage in &plan.stages {
        lowerer.lane_loop(stage);
        lowerer.calls(stage, callback);
    }
    let steps =
        [(left, -1), (row_cells, 8 * plan.row_cells as i64), (row_numbers, NUMBER_BYTES * plan.row_numbers as i64)];
    let next = steps.map(|(value, step)| lowerer.plus(value, step));
    builder.ins().brif(next[0], row, &next.map(BlockArg::from), exit, &[]);

    builder.switch_to_block(exit);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
}

impl Lowerer<'_, '_> {
    fn plus(&mut self, value: Value, step: i64) -> Value {
        if step == 0 {
            return value;
        }
        let step = self.builder.ins().iconst(I64, step);
        self.builder.ins().iadd(value, step)
    }

    fn row_bytes(&self) -> i64 {
        8 * self.plan.lanes as i64
    }

    fn calls(&mut self, stage: &Stage, callback: Callback) {
        for call in &stage.calls {
            let signature = self.builder.import_signature(signature(self.builder.func.signature.call_conv, 4));
            let context = field!(self.builder, self.frame, context);
            let scratch = field!(self.builder, self.frame, scratch);
            let first = self.plus(scratch, call.first as i64 * self.row_bytes());
            let words = [callback as usize, std::ptr::from_ref(call.function) as usize, call.count];
            let [callback, function, count] = words.map(|word| self.builder.ins().iconst(I64, word as i64));
            self.builder.ins().call_indirect(signature, callback, &[context, function, first, count]);
        }
    }

    fn bases(&mut self, stage: &Stage) -> Bases {
        let builder = &mut *self.builder;
        let frame = self.frame;
        let shared = field!(builder, frame, shared_numbers);
        let scratch = field!(builder, frame, scratch);
        let cells = field!(builder, frame, cells);
        let mut bases = Bases { shared, scratch, cells, columns: FxHashMap::default(), numbers: FxHashMap::default() };
        let mut numbers = Vec::new();
        for op in &stage.ops {
            match *op {
                Op::Load(Place::Cell { column: Some(c), .. }) | Op::Store(Place::Cell { column: Some(c), .. }, _) => {
                    bases.columns.entry(c).or_insert_with(|| {
                        let offset = builder.ins().load(I64, MemFlagsData::trusted(), self.row_cells, 8 * c as i32);
                        builder.ins().iadd(cells, offset)
                    });
                }
                Op::SharedNumber(k) if numbers.len() <= FEW_NUMBERS && !numbers.contains(&k) => numbers.push(k),
                _ => {}
            }
        }
        if numbers.len() <= FEW_NUMBERS {
            bases.numbers = numbers.into_iter().map(|k| (k, self.number(shared, k))).collect();
        }
        bases
    }

    fn number(&mut self, table: Value, index: usize) -> Value {
        self.builder.ins().load(F64X2, MemFlagsData::trusted(), table, NUMBER_BYTES as i32 * index as i32)
    }

    fn lane_loop(&mut self, stage: &Stage) {
        let mut bases = self.bases(stage);
        // Short bodies are repeated, or the loop itself would be most of the work.
        let repeats = match stage.ops.len() {
            ops if ops <= TINY_BODY => 4,
            ops if ops <= SHORT_BODY => 2,
            _ => 1,
        };
        let active = field!(self.builder, self.frame, active_bytes);
        let body = self.builder.create_block();
        let after = self.builder.create_block();
        let zero = self.builder.ins().iconst(I64, 0);
        let moving = if bases.columns_move() { bases.columns.values_mut().collect() } else { Vec::new() };
        let starts: Vec<BlockArg> =
            std::iter::once(zero).chain(moving.iter().map(|base| **base)).map(BlockArg::from).collect();
        self.builder.ins().jump(body, &starts);
        self.builder.switch_to_block(body);
        let lane = self.builder.append_block_param(body, I64);
        moving.into_iter().for_each(|base| *base = self.builder.append_block_param(body, I64));
        for repeat in 0..repeats {
            let mut values = Vec::with_capacity(stage.ops.len());
            for &op in &stage.ops {
                values.push(self.op(op, &values, &bases, lane, repeat * PAIR));
            }
        }
        let counters = self.builder.block_params(body).to_vec();
        let next: Vec<Value> = counters.into_iter().map(|counter| self.plus(counter, repeats * PAIR)).collect();
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next[0], active);
        self.builder.ins().brif(more, body, &next.into_iter().map(BlockArg::from).collect::<Vec<_>>(), after, &[]);
        self.builder.switch_to_block(after);
    }

    fn address(&mut self, place: Place, bases: &Bases, lane: Value, extra: i64) -> (Value, i32) {
        let (base, row) = match place {
            Place::Cell { column, offset } => (column.map_or(bases.cells, |column| bases.columns[&column]), offset),
            Place::Scratch(row) => (bases.scratch, row as i64),
        };
        let has_moved = matches!(place, Place::Cell { column: Some(_), .. }) && bases.columns_move();
        let address = if has_moved { base } else { self.builder.ins().iadd(base, lane) };
        let bytes = row * self.row_bytes() + extra;
        i32::try_from(bytes).map_or_else(|_| (self.plus(address, bytes), 0), |bytes| (address, bytes))
    }

    fn splat(&mut self, number: f64) -> Value {
        let bytes = [number.to_le_bytes(); 2].concat();
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.builder.ins().vconst(F64X2, constant)
    }

    /// All ones in the lanes where the comparison holds. As a double, that is a NaN.
    fn mask(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        let mask = self.builder.ins().fcmp(condition, a, b);
        debug_assert_eq!(self.builder.func.dfg.value_type(mask), I64X2);
        self.builder.ins().bitcast(F64X2, MemFlagsData::new(), mask)
    }

    fn undefined_where(&mut self, condition: FloatCC, a: Value, b: Value, otherwise: Value) -> Value {
        let mask = self.mask(condition, a, b);
        self.builder.ins().bor(otherwise, mask)
    }

    fn compare(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        let mask = self.mask(condition, a, b);
        let one = self.splat(1.0);
        let truth = self.builder.ins().band(mask, one);
        self.undefined_where(FloatCC::Unordered, a, b, truth)
    }

    fn op(&mut self, op: Op, v: &[Value], bases: &Bases, lane: Value, extra: i64) -> Value {
        match op {
            Op::Load(place) => {
                let (address, offset) = self.address(place, bases, lane, extra);
                self.builder.ins().load(F64X2, MemFlagsData::trusted(), address, offset)
            }
            Op::Store(place, a) => {
                let (address, offset) = self.address(place, bases, lane, extra);
                self.builder.ins().store(MemFlagsData::trusted(), v[a], address, offset);
                v[a]
            }
            Op::SharedNumber(k) => bases.numbers.get(&k).copied().unwrap_or_else(|| self.number(bases.shared, k)),
            Op::RowNumber(k) => self.number(self.row_numbers, k),
            Op::Neg(a) => self.builder.ins().fneg(v[a]),
            Op::Add(a, b) => self.builder.ins().fadd(v[a], v[b]),
            Op::Sub(a, b) => self.builder.ins().fsub(v[a], v[b]),
            Op::Mul(a, b) => self.builder.ins().fmul(v[a], v[b]),
            Op::MulAdd(a, b, c) => self.builder.ins().fma(v[a], v[b], v[c]),
            Op::Div(a, b) => self.builder.ins().fdiv(v[a], v[b]),
            Op::CheckedDiv(a, b) => {
                let quotient = self.builder.ins().fdiv(v[a], v[b]);
                let zero = self.splat(0.0);
                self.undefined_where(FloatCC::Equal, v[b], zero, quotient)
            }
            Op::Chain(a, b) => {
                let product = self.builder.ins().fmul(v[a], v[b]);
                let zero = self.splat(0.0);
                [a, b].into_iter().fold(product, |product, factor| {
                    let keep = self.mask(FloatCC::NotEqual, v[factor], zero);
                    self.builder.ins().band(product, keep)
                })
            }
            Op::Select(c, a, b) => {
                let zero = self.splat(0.0);
                let taken = self.mask(FloatCC::NotEqual, v[c], zero);
                let chosen = self.builder.ins().bitselect(taken, v[a], v[b]);
                self.undefined_where(FloatCC::Unordered, v[c], v[c], chosen)
            }
            Op::Instruction(instruction, a, b) => match instruction {
                Instruction::Sqrt => self.builder.ins().sqrt(v[a]),
                Instruction::Abs => self.builder.ins().fabs(v[a]),
                Instruction::Floor => self.builder.ins().floor(v[a]),
                Instruction::Ceil => self.builder.ins().ceil(v[a]),
                Instruction::Min => self.builder.ins().fmin(v[a], v[b]),
                Instruction::Max => self.builder.ins().fmax(v[a], v[b]),
                Instruction::Less => self.compare(FloatCC::LessThan, v[a], v[b]),
                Instruction::LessEqual => self.compare(FloatCC::LessThanOrEqual, v[a], v[b]),
                Instruction::Equal => self.compare(FloatCC::Equal, v[a], v[b]),
            },
        }
    }
}
