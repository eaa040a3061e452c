//! Instructions as bytes, by way of iced-x86, and jumps to labels.

use super::instruction::Factors::{self, FirstAndSecond, FirstAndThird, SecondAndThird};
use super::instruction::{Binary, Registers, Signs, Unary};
use iced_x86::Code::{self, *};
use iced_x86::{Encoder, IcedError, Instruction, MemoryOperand, Register};

/// The immediates of a rounding that raises no exception, downward and upward.
const DOWN: i32 = 0b1001;
const UP: i32 = 0b1010;

pub type Encoded = Result<(), IcedError>;

/// A vector instruction's AVX2 form and its AVX-512 form.
type Forms = [Code; 2];

/// A last operand.
#[derive(Clone, Copy)]
pub enum Source {
    Register(Register),
    Memory(MemoryOperand),
}

#[derive(Clone, Copy)]
pub struct Label(usize);

pub struct Assembler {
    registers: Registers,
    encoder: Encoder,
    length: usize,
    labels: Vec<usize>,
    /// Where each jump ends, and where it goes.
    jumps: Vec<(usize, Label)>,
}

fn binary_forms(binary: Binary) -> Forms {
    match binary {
        Binary::Add => [VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::Sub => [VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::Mul => [VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::Div => [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::And => [VEX_Vandpd_ymm_ymm_ymmm256, EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64],
        Binary::Or => [VEX_Vorpd_ymm_ymm_ymmm256, EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64],
        Binary::Xor => [VEX_Vxorpd_ymm_ymm_ymmm256, EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64],
        Binary::AddBits => [VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64],
        Binary::Min => [VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae],
        Binary::Max => [VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae],
        Binary::Compare(_) => [VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
    }
}

fn fused_forms(signs: Signs, factors: Factors) -> Forms {
    match (signs.negates_product, signs.negates_addend, factors) {
        (false, false, FirstAndThird) => [VEX_Vfmadd132pd_ymm_ymm_ymmm256, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er],
        (false, false, FirstAndSecond) => [VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
        (false, false, SecondAndThird) => [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
        (false, true, FirstAndThird) => [VEX_Vfmsub132pd_ymm_ymm_ymmm256, EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er],
        (false, true, FirstAndSecond) => [VEX_Vfmsub213pd_ymm_ymm_ymmm256, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er],
        (false, true, SecondAndThird) => [VEX_Vfmsub231pd_ymm_ymm_ymmm256, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er],
        (true, false, FirstAndThird) => [VEX_Vfnmadd132pd_ymm_ymm_ymmm256, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er],
        (true, false, FirstAndSecond) => {
            [VEX_Vfnmadd213pd_ymm_ymm_ymmm256, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er]
        }
        (true, false, SecondAndThird) => {
            [VEX_Vfnmadd231pd_ymm_ymm_ymmm256, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er]
        }
        (true, true, FirstAndThird) => [VEX_Vfnmsub132pd_ymm_ymm_ymmm256, EVEX_Vfnmsub132pd_zmm_k1z_zmm_zmmm512b64_er],
        (true, true, FirstAndSecond) => [VEX_Vfnmsub213pd_ymm_ymm_ymmm256, EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er],
        (true, true, SecondAndThird) => [VEX_Vfnmsub231pd_ymm_ymm_ymmm256, EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er],
    }
}

impl Assembler {
    pub fn new(registers: Registers) -> Self {
        Self { registers, encoder: Encoder::new(64), length: 0, labels: Vec::new(), jumps: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut bytes = self.encoder.take_buffer();
        for (end, Label(label)) in self.jumps {
            bytes[end - 4..end].copy_from_slice(&(self.labels[label] as i32 - end as i32).to_le_bytes());
        }
        bytes
    }

    pub fn put(&mut self, instruction: Result<Instruction, IcedError>) -> Encoded {
        self.length += self.encoder.encode(&instruction?, 0)?;
        Ok(())
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, Label(label): Label) {
        self.labels[label] = self.length;
    }

    /// `code` is a jump or a call with a 32-bit displacement.
    pub fn jump(&mut self, code: Code, to: Label) -> Encoded {
        self.put(Instruction::with_branch(code, 0))?;
        self.jumps.push((self.length, to));
        Ok(())
    }

    pub fn vector(&self, number: usize) -> Register {
        self.pick([Register::YMM0, Register::ZMM0]) + number as u32
    }

    fn pick<T: Copy>(&self, [avx2, avx512]: [T; 2]) -> T {
        if self.registers == Registers::Ymm { avx2 } else { avx512 }
    }

    pub fn load(&mut self, to: Register, from: Source) -> Encoded {
        let code = self.pick([VEX_Vmovupd_ymm_ymmm256, EVEX_Vmovupd_zmm_k1z_zmmm512]);
        self.put(match from {
            Source::Register(from) => Instruction::with2(code, to, from),
            Source::Memory(from) => Instruction::with2(code, to, from),
        })
    }

    pub fn store(&mut self, to: MemoryOperand, from: Register) -> Encoded {
        self.put(Instruction::with2(self.pick([VEX_Vmovupd_ymmm256_ymm, EVEX_Vmovupd_zmmm512_k1z_zmm]), to, from))
    }

    pub fn broadcast(&mut self, to: Register, from: MemoryOperand) -> Encoded {
        self.put(Instruction::with2(self.pick([VEX_Vbroadcastsd_ymm_m64, EVEX_Vbroadcastsd_zmm_k1z_xmmm64]), to, from))
    }

    pub fn unary(&mut self, unary: Unary, to: Register, a: Register) -> Encoded {
        let round = [VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae];
        let (forms, immediate) = match unary {
            Unary::Sqrt => {
                let code = self.pick([VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er]);
                return self.put(Instruction::with2(code, to, a));
            }
            Unary::Floor => (round, DOWN),
            Unary::Ceil => (round, UP),
            Unary::ShiftLeft(by) => ([VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8], by.into()),
            Unary::ShiftRight(by) => ([VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8], by.into()),
        };
        self.put(Instruction::with3(self.pick(forms), to, a, immediate))
    }

    fn three(&mut self, forms: Forms, to: Register, a: Register, b: Source) -> Encoded {
        self.put(match b {
            Source::Register(b) => Instruction::with3(self.pick(forms), to, a, b),
            Source::Memory(b) => Instruction::with3(self.pick(forms), to, a, b),
        })
    }

    pub fn binary(&mut self, binary: Binary, to: Register, a: Register, b: Source) -> Encoded {
        let Binary::Compare(predicate) = binary else { return self.three(binary_forms(binary), to, a, b) };
        // AVX-512 compares into a mask register, from which the lanes are then filled.
        let code = self.pick(binary_forms(binary));
        let mask = self.pick([to, Register::K1]);
        self.put(match b {
            Source::Register(b) => Instruction::with4(code, mask, a, b, predicate as i32),
            Source::Memory(b) => Instruction::with4(code, mask, a, b, predicate as i32),
        })?;
        if mask == to { Ok(()) } else { self.put(Instruction::with2(EVEX_Vpmovm2q_zmm_kr, to, mask)) }
    }

    pub fn mul_add(&mut self, signs: Signs, factors: Factors, to: Register, a: Register, b: Source) -> Encoded {
        self.three(fused_forms(signs, factors), to, a, b)
    }

    pub fn jump_if_any(&mut self, mask: Register, to: Label) -> Encoded {
        if self.registers == Registers::Ymm {
            self.put(Instruction::with2(VEX_Vtestpd_ymm_ymmm256, mask, mask))?;
        } else {
            self.put(Instruction::with2(EVEX_Vpmovq2m_kr_zmm, Register::K1, mask))?;
            self.put(Instruction::with2(VEX_Kortestb_kr_kr, Register::K1, Register::K1))?;
        }
        self.jump(Jne_rel32_64, to)
    }
}
