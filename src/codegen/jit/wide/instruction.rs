//! Vector instructions, first on numbered values and then on registers.

use crate::codegen::jit::plan::Place;
use crate::ir::func::Func;
use crate::ir::lanes::simd::Width;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registers {
    /// AVX2: sixteen, of four doubles each.
    Ymm,
    /// AVX-512: thirty-two, of eight.
    Zmm,
}

impl Registers {
    pub fn of(width: Width) -> Option<Self> {
        let has_avx512 = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
        width.has_fma().then_some(if width == Width::Native && has_avx512 { Self::Zmm } else { Self::Ymm })
    }

    pub fn lanes(self) -> usize {
        if self == Self::Ymm { 4 } else { 8 }
    }

    pub fn count(self) -> usize {
        if self == Self::Ymm { 16 } else { 32 }
    }

    pub fn bytes(self) -> i64 {
        8 * self.lanes() as i64
    }
}

/// An entry of a block's table, which holds it once for each lane of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// One of the plan's shared numbers.
    Shared(usize),
    Bits(u64),
}

/// Where a vector lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// So many vectors past the loop's current lane.
    Row(Place, usize),
    Table(usize),
    Spill(usize),
}

/// The predicates of `vcmppd`, by their codes. Those that begin with `Not` hold of NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal = 0x00,
    Unordered = 0x03,
    NotEqual = 0x04,
    Less = 0x11,
    LessEqual = 0x12,
    NotLessEqual = 0x16,
    NotGreaterEqual = 0x19,
    GreaterEqual = 0x1d,
    Greater = 0x1e,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    And,
    Or,
    Xor,
    AddBits,
    /// `Min` and `Max` give their second operand if the operands are equal or unordered.
    Min,
    Max,
    /// All ones where it holds. As a double, that is a NaN.
    Compare(Predicate),
}

impl Binary {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::AddBits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Sqrt,
    Floor,
    Ceil,
    ShiftLeft(u8),
    ShiftRight(u8),
}

/// The signs in `±a b ± c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signs {
    pub negates_product: bool,
    pub negates_addend: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Memory that does not change during the loop, and so can be read whenever it is wanted.
    Fetch(Memory),
    /// Memory that the loop also writes.
    Load(Memory),
    Store(Memory),
    RowNumber(usize),
    Unary(Unary),
    Binary(Binary),
    MulAdd(Signs),
    /// Takes an inline result, its argument and a mask. Gives that result, or the routine's if the mask has a lane set.
    Mend(Func),
}

/// The position of an instruction in its list.
pub type Value = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub operation: Operation,
    pub operands: SmallVec<[Value; 3]>,
}

pub type Register = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
}

/// Which two operands of a fused multiply-add are the factors. The first is also the result.
#[derive(Clone, Copy, Debug)]
pub enum Factors {
    FirstAndThird,
    FirstAndSecond,
    SecondAndThird,
}

/// An instruction on registers, with its result first.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Move(Register, Operand),
    Store(Memory, Register),
    RowNumber(Register, usize),
    Unary(Unary, Register, Register),
    Binary(Binary, Register, Register, Operand),
    MulAdd(Signs, Factors, Register, Register, Operand),
    Mend { function: Func, result: Register, argument: Operand, mask: Register },
}
