//! Runs wide code from its bytes, as Intel's manual defines them, so that AVX-512 is tested on any x86-64 processor.
#![allow(unsafe_code)]

use crate::codegen::jit::frame::Frame;
use crate::ir::lanes::simd::dispatch;
use fearless_simd::{Level, f64x2, prelude::*};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic::*, OpKind, Register};
use std::cmp::Ordering;

type Vector = [f64; 8];

/// The return address of the first call.
const CALLER: u64 = u64::MAX;
/// What a call leaves in the registers that it need not keep.
const GARBAGE: u64 = 0x4009_dead_beef_0001;

struct Machine {
    words: [u64; 16],
    vectors: [Vector; 32],
    mask: u8,
    /// How the last result compared with zero.
    flags: Ordering,
}

/// `f64::mul_add` calls the C library, and MinGW's rounds wrongly.
fn fused(a: f64, b: f64, c: f64) -> f64 {
    dispatch!(Level::new(), simd => f64x2::splat(simd, a).mul_add_precise(b, c)[0])
}

fn holds(predicate: u8, a: f64, b: f64) -> bool {
    // For each predicate: whether it holds where `a` is greater, less, equal and unordered.
    let table = [
        0b0010, 0b0100, 0b0110, 0b0001, 0b1101, 0b1011, 0b1001, 0b1110, 0b0011, 0b0101, 0b0111, 0, 0b1100, 0b1010,
        0b1000, 0b1111,
    ];
    let bit = match a.partial_cmp(&b) {
        Some(Ordering::Greater) => 3,
        Some(Ordering::Less) => 2,
        Some(Ordering::Equal) => 1,
        None => 0,
    };
    table[usize::from(predicate & 15)] >> bit & 1 == 1
}

fn lane(i: &Instruction, [old, a, b]: [f64; 3]) -> f64 {
    let x = a.to_bits();
    let y = b.to_bits();
    let bits = f64::from_bits;
    let fused = |p: f64, q: f64, addend: f64| match i.mnemonic() {
        Vfmadd132pd | Vfmadd213pd | Vfmadd231pd => fused(p, q, addend),
        Vfmsub132pd | Vfmsub213pd | Vfmsub231pd => fused(p, q, -addend),
        Vfnmadd132pd | Vfnmadd213pd | Vfnmadd231pd => fused(-p, q, addend),
        _ => fused(-p, q, -addend),
    };
    match i.mnemonic() {
        Vmovupd => a,
        Vaddpd => a + b,
        Vsubpd => a - b,
        Vmulpd => a * b,
        Vdivpd => a / b,
        Vsqrtpd => a.sqrt(),
        Vandpd => bits(x & y),
        Vorpd => bits(x | y),
        Vxorpd => bits(x ^ y),
        Vpaddq => bits(x.wrapping_add(y)),
        Vpsllq => bits(x << i.immediate8()),
        Vpsrlq => bits(x >> i.immediate8()),
        Vminpd if a < b => a,
        Vmaxpd if a > b => a,
        Vminpd | Vmaxpd => b,
        Vroundpd | Vrndscalepd if i.immediate8() & !8 == 1 => a.floor(),
        Vroundpd | Vrndscalepd if i.immediate8() & !8 == 2 => a.ceil(),
        Vcmppd => bits(if holds(i.immediate8(), a, b) { u64::MAX } else { 0 }),
        Vfmadd132pd | Vfmsub132pd | Vfnmadd132pd | Vfnmsub132pd => fused(old, b, a),
        Vfmadd213pd | Vfmsub213pd | Vfnmadd213pd | Vfnmsub213pd => fused(a, old, b),
        Vfmadd231pd | Vfmsub231pd | Vfnmadd231pd | Vfnmsub231pd => fused(a, b, old),
        other => panic!("{other:?} is not emulated"),
    }
}

fn signs(vector: Vector) -> u8 {
    (0..8).map(|k| u8::from(vector[k].is_sign_negative()) << k).sum()
}

fn read<T>(address: u64) -> T {
    // SAFETY: the code under test names only its frame's memory and its stack, as it must when it is really run.
    unsafe { (address as *const T).read_unaligned() }
}

fn write<T>(address: u64, value: T) {
    // SAFETY: as in `read`.
    unsafe { (address as *mut T).write_unaligned(value) }
}

impl Machine {
    fn word(&mut self, register: Register) -> &mut u64 {
        &mut self.words[register.number()]
    }

    fn address(&self, i: &Instruction) -> u64 {
        let word = |register: Register| if register == Register::None { 0 } else { self.words[register.number()] };
        let index = word(i.memory_index()).wrapping_mul(i.memory_index_scale().into());
        word(i.memory_base()).wrapping_add(index).wrapping_add(i.memory_displacement64())
    }

    fn integer(&self, i: &Instruction, operand: u32) -> u64 {
        match i.op_kind(operand) {
            OpKind::Register => self.words[i.op_register(operand).number()],
            OpKind::Memory => read(self.address(i)),
            _ => i.immediate(operand),
        }
    }

    fn vector(&self, i: &Instruction, operand: u32, lanes: usize) -> Vector {
        std::array::from_fn(|k| match i.op_kind(operand) {
            _ if k >= lanes || operand >= i.op_count() => 0.0,
            OpKind::Register => self.vectors[i.op_register(operand).number()][k],
            OpKind::Memory => read(self.address(i) + 8 * k as u64),
            _ => 0.0,
        })
    }

    fn push(&mut self, word: u64) {
        *self.word(Register::RSP) -= 8;
        write(*self.word(Register::RSP), word);
    }

    fn pop(&mut self) -> u64 {
        *self.word(Register::RSP) += 8;
        read(*self.word(Register::RSP) - 8)
    }

    fn call(&mut self, address: u64) {
        use Register::{R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI, RSP};
        assert_eq!(*self.word(RSP) % 16, 0, "the stack is not aligned at a call");
        // SAFETY: the only functions that the code calls by address are its callbacks, which take four words.
        let callback = unsafe { std::mem::transmute::<u64, extern "sysv64" fn(u64, u64, u64, u64)>(address) };
        let [a, b, c, d] = [RDI, RSI, RDX, RCX].map(|register| *self.word(register));
        callback(a, b, c, d);
        [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11].into_iter().for_each(|register| *self.word(register) = GARBAGE);
        self.vectors = [[f64::from_bits(GARBAGE); 8]; 32];
    }

    fn compute(&mut self, i: &Instruction) {
        assert!(i.op_mask() == Register::None && !i.is_broadcast());
        let lanes = if (0..i.op_count()).any(|k| i.op_register(k).is_zmm()) { 8 } else { 4 };
        let to = i.op0_register();
        let result: Vector = match i.mnemonic() {
            Vmovupd if i.op0_kind() == OpKind::Memory => {
                return (0..lanes).for_each(|k| write(self.address(i) + 8 * k as u64, self.vector(i, 1, lanes)[k]));
            }
            Vtestpd => return self.flags = (signs(self.vector(i, 0, lanes)) & signs(self.vector(i, 1, lanes))).cmp(&0),
            Vbroadcastsd => [read(self.address(i)); 8],
            Vpmovq2m => self.vector(i, 1, lanes),
            Vpmovm2q => std::array::from_fn(|k| f64::from_bits(u64::from(self.mask >> k & 1).wrapping_neg())),
            _ => {
                let operands = [0, 1, 2].map(|operand| self.vector(i, operand, lanes));
                std::array::from_fn(|k| lane(i, operands.map(|operand| operand[k])))
            }
        };
        if to.is_k() {
            self.mask = signs(result);
        } else {
            self.vectors[to.number()] = result;
        }
    }

    /// Returns where to go next.
    fn execute(&mut self, i: &Instruction) -> u64 {
        let branch = |taken: bool| if taken { i.near_branch_target() } else { i.next_ip() };
        match i.mnemonic() {
            Jmp => return branch(true),
            Jne => return branch(self.flags.is_ne()),
            Jg => return branch(self.flags.is_gt()),
            Jle => return branch(self.flags.is_le()),
            Ret => return self.pop(),
            Call if i.op0_kind() == OpKind::Register => self.call(self.integer(i, 0)),
            Call => {
                self.push(i.next_ip());
                return branch(true);
            }
            Push => self.push(self.integer(i, 0)),
            Pop => *self.word(i.op0_register()) = self.pop(),
            Mov => *self.word(i.op0_register()) = self.integer(i, 1),
            Lea => *self.word(i.op0_register()) = self.address(i),
            Cmp => self.flags = (self.integer(i, 0) as i64).cmp(&(self.integer(i, 1) as i64)),
            Add | And => {
                let a = self.integer(i, 0);
                let b = self.integer(i, 1);
                let result = if i.mnemonic() == Add { a.wrapping_add(b) } else { a & b };
                *self.word(i.op0_register()) = result;
                self.flags = (result as i64).cmp(&0);
            }
            Kortestb => self.flags = self.mask.cmp(&0),
            Vzeroupper => self.vectors[..16].iter_mut().for_each(|vector| vector[2..].fill(0.0)),
            _ => self.compute(i),
        }
        i.next_ip()
    }
}

pub fn emulate(bytes: &[u8], frame: &Frame) {
    let mut stack = vec![GARBAGE; 40_000];
    let words = std::array::from_fn(|k| GARBAGE + k as u64);
    let mut machine = Machine { words, vectors: [[f64::NAN; 8]; 32], mask: 0, flags: Ordering::Equal };
    let top = stack.as_mut_ptr_range().end as u64 & !15;
    *machine.word(Register::RSP) = top;
    *machine.word(Register::RDI) = std::ptr::from_ref(frame) as u64;
    machine.push(CALLER);
    let code: Vec<Instruction> = Decoder::with_ip(64, bytes, 0, DecoderOptions::NONE).into_iter().collect();
    let mut next = 0;
    while next != CALLER {
        let at = code.binary_search_by_key(&next, Instruction::ip).expect("a jump into an instruction");
        next = machine.execute(&code[at]);
    }
    assert_eq!(*machine.word(Register::RSP), top);
    for kept in [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15] {
        assert_eq!(*machine.word(kept), words[kept.number()], "{kept:?} was not kept");
    }
}
