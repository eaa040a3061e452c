//! Chooses vector instructions for a plan. Stages are merged wherever the functions between them can be inline.

use super::instruction::{Binary, Instruction, Memory, Number, Operation, Predicate, Signs, Unary, Value};
use crate::codegen::jit::plan::{Call, Op, Place, Plan};
use crate::ir::func::{self, Func, Lowering, Routine};
use crate::ir::lanes::polynomials::{self, EXP_UNDERFLOW, EXP_USUAL, Lanes, SINE_USUAL};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

const SIGN: u64 = 1 << 63;

/// One loop over the lanes, and then the calls that are not inline.
pub struct Segment {
    pub instructions: Vec<Instruction>,
    pub calls: Vec<Call>,
}

#[derive(Default)]
struct Selector {
    numbers: Vec<Number>,
    places_of_numbers: FxHashMap<Number, usize>,
    /// The cells that the plan writes.
    written: FxHashSet<Place>,
    instructions: Vec<Instruction>,
    shared: FxHashMap<Instruction, Value>,
    /// For a negated value, what it negates.
    negations: FxHashMap<Value, Value>,
    /// The scratch rows that this segment has computed, and that are not in memory.
    scratch: BTreeMap<usize, Value>,
}

/// The segments, and the table of numbers that they read.
pub fn select(plan: &Plan) -> (Vec<Segment>, Vec<Number>) {
    let mut selector = Selector::default();
    let mut last_reads = vec![0; plan.scratch];
    for (at, stage) in plan.stages.iter().enumerate() {
        for op in &stage.ops {
            match *op {
                Op::Load(Place::Scratch(row)) => last_reads[row] = at,
                Op::Store(place @ Place::Cell { .. }, _) => drop(selector.written.insert(place)),
                _ => {}
            }
        }
    }
    let mut segments = Vec::new();
    for (at, stage) in plan.stages.iter().enumerate() {
        let mut values = Vec::with_capacity(stage.ops.len());
        for &op in &stage.ops {
            values.push(selector.op(op, &values));
        }
        let mut calls = Vec::new();
        for call in &stage.calls {
            if !selector.call_inline(call) {
                last_reads[call.first..][..call.function.arity * call.count].fill(usize::MAX);
                calls.push(*call);
            }
        }
        if !calls.is_empty() || at + 1 == plan.stages.len() {
            segments.push(Segment { instructions: selector.end_segment(|row| last_reads[row] > at), calls });
        }
    }
    (segments, selector.numbers)
}

impl Selector {
    fn push(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let instruction = Instruction { operation, operands: operands.into() };
        let mut value = self.instructions.len();
        if !matches!(operation, Operation::Load(_) | Operation::Store(_)) {
            value = *self.shared.entry(instruction.clone()).or_insert(value);
        }
        if value == self.instructions.len() {
            self.instructions.push(instruction);
        }
        value
    }

    fn end_segment(&mut self, is_read_later: impl Fn(usize) -> bool) -> Vec<Instruction> {
        for (row, value) in std::mem::take(&mut self.scratch) {
            if is_read_later(row) {
                self.push(Operation::Store(Memory::Row(Place::Scratch(row), 0)), &[value]);
            }
        }
        self.shared.clear();
        self.negations.clear();
        std::mem::take(&mut self.instructions)
    }

    fn table(&mut self, number: Number) -> Value {
        let place = *self.places_of_numbers.entry(number).or_insert_with(|| {
            self.numbers.push(number);
            self.numbers.len() - 1
        });
        self.push(Operation::Fetch(Memory::Table(place)), &[])
    }

    fn unary(&mut self, operation: Unary, a: Value) -> Value {
        self.push(Operation::Unary(operation), &[a])
    }

    fn binary(&mut self, operation: Binary, a: Value, b: Value) -> Value {
        self.push(Operation::Binary(operation), &[a, b])
    }

    fn mask(&mut self, a: Value, predicate: Predicate, number: f64) -> Value {
        let number = self.number(number);
        self.binary(Binary::Compare(predicate), a, number)
    }

    fn abs(&mut self, a: Value) -> Value {
        let all_but_sign = self.bits(!SIGN);
        self.and(a, all_but_sign)
    }

    /// `result`, or NaN where `a` or `b` is.
    fn undefined_with(&mut self, a: Value, b: Value, result: Value) -> Value {
        let unordered = self.binary(Binary::Compare(Predicate::Unordered), a, b);
        self.binary(Binary::Or, result, unordered)
    }

    fn truth(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let mask = self.binary(Binary::Compare(predicate), a, b);
        let one = self.number(1.0);
        let truth = self.and(mask, one);
        self.undefined_with(a, b, truth)
    }

    /// Taking both orders and merging their bits puts -0 below 0, as Cranelift does.
    fn extreme(&mut self, extreme: Binary, merge: Binary, a: Value, b: Value) -> Value {
        let first = self.binary(extreme, a, b);
        let second = self.binary(extreme, b, a);
        let merged = self.binary(merge, first, second);
        self.undefined_with(a, b, merged)
    }

    fn op(&mut self, op: Op, v: &[Value]) -> Value {
        match op {
            Op::Load(Place::Scratch(row)) if let Some(&value) = self.scratch.get(&row) => value,
            Op::Load(place) if self.written.contains(&place) => self.push(Operation::Load(Memory::Row(place, 0)), &[]),
            Op::Load(place) => self.push(Operation::Fetch(Memory::Row(place, 0)), &[]),
            Op::Store(Place::Scratch(row), a) => {
                self.scratch.insert(row, v[a]);
                v[a]
            }
            Op::Store(place, a) => self.push(Operation::Store(Memory::Row(place, 0)), &[v[a]]),
            Op::SharedNumber(k) => self.table(Number::Shared(k)),
            Op::RowNumber(k) => self.push(Operation::RowNumber(k), &[]),
            Op::Neg(a) => {
                let sign = self.bits(SIGN);
                let negated = self.xor(v[a], sign);
                self.negations.insert(negated, v[a]);
                negated
            }
            Op::Add(a, b) => self.add(v[a], v[b]),
            Op::Sub(a, b) => self.sub(v[a], v[b]),
            Op::Mul(a, b) => self.mul(v[a], v[b]),
            Op::MulAdd(a, b, c) => self.mul_add(v[a], v[b], v[c]),
            Op::Div(a, b) => self.div(v[a], v[b]),
            Op::CheckedDiv(a, b) => {
                let quotient = self.div(v[a], v[b]);
                let by_zero = self.mask(v[b], Predicate::Equal, 0.0);
                self.binary(Binary::Or, quotient, by_zero)
            }
            Op::Chain(a, b) => [a, b].into_iter().fold(self.mul(v[a], v[b]), |product, factor| {
                let keep = self.mask(v[factor], Predicate::NotEqual, 0.0);
                self.and(product, keep)
            }),
            Op::Select(c, a, b) => {
                let taken = self.mask(v[c], Predicate::NotEqual, 0.0);
                let difference = self.xor(v[a], v[b]);
                let change = self.and(difference, taken);
                let chosen = self.xor(change, v[b]);
                self.undefined_with(v[c], v[c], chosen)
            }
            Op::Instruction(instruction, a, b) => match instruction {
                func::Instruction::Sqrt => self.unary(Unary::Sqrt, v[a]),
                func::Instruction::Abs => self.abs(v[a]),
                func::Instruction::Floor => self.unary(Unary::Floor, v[a]),
                func::Instruction::Ceil => self.unary(Unary::Ceil, v[a]),
                func::Instruction::Min => self.extreme(Binary::Min, Binary::Or, v[a], v[b]),
                func::Instruction::Max => self.extreme(Binary::Max, Binary::And, v[a], v[b]),
                func::Instruction::Less => self.truth(Predicate::Less, v[a], v[b]),
                func::Instruction::LessEqual => self.truth(Predicate::LessEqual, v[a], v[b]),
                func::Instruction::Equal => self.truth(Predicate::Equal, v[a], v[b]),
            },
        }
    }

    /// Returns false if the function has no inline form.
    fn call_inline(&mut self, call: &Call) -> bool {
        let inline: fn(&mut Self, Func, Value) -> Value = match call.function.lowering {
            Lowering::Vector(Routine::Exp) => Self::exp,
            Lowering::Vector(Routine::Ln) => Self::ln,
            Lowering::Vector(Routine::Sin) => |selector, function, x| selector.sine(function, x, 0.0),
            Lowering::Vector(Routine::Cos) => |selector, function, x| selector.sine(function, x, 0.5),
            _ => return false,
        };
        for row in call.first..call.first + call.count {
            let result = inline(self, call.function, self.scratch[&row]);
            self.scratch.insert(row, result);
        }
        true
    }

    /// Underflow to zero is too common, in the tails of Gaussians, to be left to the routine.
    fn exp(&mut self, function: Func, x: Value) -> Value {
        let is_positive = self.mask(x, Predicate::NotLessEqual, EXP_UNDERFLOW);
        let x = self.and(x, is_positive);
        let result = polynomials::scaled_exp(self, x, 0);
        let size = self.abs(x);
        let is_unusual = self.mask(size, Predicate::GreaterEqual, EXP_USUAL);
        let result = self.push(Operation::Mend(function), &[result, x, is_unusual]);
        self.and(result, is_positive)
    }

    fn ln(&mut self, function: Func, x: Value) -> Value {
        let result = polynomials::ln(self, x);
        let is_small = self.mask(x, Predicate::NotGreaterEqual, f64::MIN_POSITIVE);
        let is_infinite = self.mask(x, Predicate::Greater, f64::MAX);
        let is_unusual = self.binary(Binary::Or, is_small, is_infinite);
        self.push(Operation::Mend(function), &[result, x, is_unusual])
    }

    fn sine(&mut self, function: Func, x: Value, phase: f64) -> Value {
        let result = polynomials::sine(self, x, phase);
        let size = self.abs(x);
        let is_unusual = self.mask(size, Predicate::Greater, SINE_USUAL);
        self.push(Operation::Mend(function), &[result, x, is_unusual])
    }
}

impl Lanes for Selector {
    type Vector = Value;

    fn bits(&mut self, bits: u64) -> Value {
        self.table(Number::Bits(bits))
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Sub, a, b)
    }

    fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Mul, a, b)
    }

    fn div(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Div, a, b)
    }

    fn xor(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Xor, a, b)
    }

    fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    fn add_bits(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::AddBits, a, b)
    }

    fn shift_left(&mut self, a: Value, by: u8) -> Value {
        self.unary(Unary::ShiftLeft(by), a)
    }

    fn shift_right(&mut self, a: Value, by: u8) -> Value {
        self.unary(Unary::ShiftRight(by), a)
    }

    fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let [(a, first), (b, second), (c, negates_addend)] =
            [a, b, c].map(|value| self.negations.get(&value).map_or((value, false), |&of| (of, true)));
        self.push(Operation::MulAdd(Signs { negates_product: first != second, negates_addend }), &[a, b, c])
    }
}
