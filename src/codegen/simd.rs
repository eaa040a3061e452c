//! The machine's vector width, chosen at run time, and aligned storage for vectors.

use fearless_simd::Level;
use std::sync::LazyLock;

/// Lanes in the widest vector of doubles. Rows of lanes are multiples of it.
pub const VECTOR: usize = 8;

/// The instruction set that compiled code and the vector routines use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// The best that this processor has.
    Native,
    /// At most 256 bits.
    Avx2,
    /// What every processor of this architecture has: on x86-64, 128 bits and no fused multiply-add.
    Baseline,
}

impl Width {
    /// `SA_JIT_SIMD=avx2` or `baseline` holds the program back, to test it as on an older processor.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Width> = LazyLock::new(|| match std::env::var("SA_JIT_SIMD").as_deref() {
            Ok("avx2") => Width::Avx2,
            Ok("baseline") => Width::Baseline,
            _ => Width::Native,
        });
        *CHOSEN
    }

    pub fn level(self) -> Level {
        match self {
            Self::Baseline => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
            _ => Level::new(),
        }
    }

    /// Without the instruction, a fused multiply-add is a slow library call.
    pub fn has_fma(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.level().as_avx2().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        true
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; VECTOR]);

/// Doubles that start on a cache line, so that no vector straddles two.
#[derive(Clone)]
pub struct Aligned(Vec<CacheLine>);

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self(vec![CacheLine([0.0; VECTOR]); len.div_ceil(VECTOR)])
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl std::ops::DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
