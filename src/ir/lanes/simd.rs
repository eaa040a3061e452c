//! The machine's vector width, chosen at run time, and aligned storage for vectors.

use fearless_simd::{Level, f64x8, i64x8, mask64x8, prelude::*};
use std::sync::LazyLock;

/// Lanes in the widest vector of doubles. Rows of lanes are multiples of it.
pub const VECTOR: usize = 8;

/// Evaluates `$body` with the vector instructions of `$level`.
///
/// It is `fearless_simd::dispatch!` without the copy for SSE4.2, which is a third of all vector code to compile and
/// serves only processors too old for AVX2. Those run the baseline's.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $body:expr) => {
        match $level {
            fearless_simd::Level::Avx512(token) => dispatch!(@with token, $simd => $body),
            fearless_simd::Level::Avx2(token) => dispatch!(@with token, $simd => $body),
            older => {
                let token = older.as_sse2().expect("x86-64 includes SSE2");
                dispatch!(@with token, $simd => $body)
            }
        }
    };
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || $body,
        )
    }};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;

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
    #[cfg(test)]
    pub const ALL: [Self; 3] = [Self::Native, Self::Avx2, Self::Baseline];

    /// `SA_JIT_SIMD=avx2` or `baseline` holds the program back, to test it as on an older processor.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Width> = LazyLock::new(|| match std::env::var("SA_JIT_SIMD").as_deref() {
            Ok("avx2") => Width::Avx2,
            Ok("baseline") => Width::Baseline,
            _ => Width::Native,
        });
        *CHOSEN
    }

    #[inline]
    pub fn chosen_level() -> Level {
        static LEVEL: LazyLock<Level> = LazyLock::new(|| Width::chosen().level());
        *LEVEL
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

/// Which back end compiles a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Cranelift at first, and the wide back end once a kernel has run long enough to repay it.
    Automatic,
    Cranelift,
    /// From the first run on, where the processor has AVX2.
    Wide,
}

/// What code is compiled for, and by what.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub width: Width,
    pub tier: Tier,
}

impl Target {
    /// `SA_JIT_TIER=cranelift` or `wide` forces a tier.
    pub fn chosen() -> Self {
        static TIER: LazyLock<Tier> = LazyLock::new(|| match std::env::var("SA_JIT_TIER").as_deref() {
            Ok("cranelift") => Tier::Cranelift,
            Ok("wide") => Tier::Wide,
            _ => Tier::Automatic,
        });
        Self { width: Width::chosen(), tier: *TIER }
    }
}

/// One vector of lanes in memory, which is also one cache line.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f64; VECTOR]);

impl Line {
    pub const ZERO: Self = Self([0.0; VECTOR]);

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn set_where<S: Simd>(&mut self, lanes: Chosen<S>, vector: f64x8<S>) {
        let old: i64x8<S> = self.get(vector.simd).bitcast();
        let new: i64x8<S> = vector.bitcast();
        self.set((old ^ ((old ^ new) & lanes.0)).bitcast());
    }
}

/// A mask that the compiler cannot see through. It would otherwise make masked stores, which with AVX2 take AMD's
/// processors far longer than a blend and a store.
#[derive(Clone, Copy)]
pub struct Chosen<S: Simd>(i64x8<S>);

impl<S: Simd> Chosen<S> {
    #[inline(always)]
    pub fn new(lanes: mask64x8<S>) -> Self {
        Self(std::hint::black_box(lanes.to_vector()))
    }
}

/// The lanes whose bits are set, from the last to the first.
#[inline(always)]
pub fn lanes_of(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = bits.checked_ilog2()?;
        bits ^= 1 << lane;
        Some(lane as usize)
    })
}

/// Doubles that start on a cache line, so that no vector straddles two.
#[derive(Clone, Default)]
pub struct Aligned(Vec<Line>);

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self(vec![Line::ZERO; len.div_ceil(VECTOR)])
    }

    #[inline(always)]
    pub fn lines(&mut self) -> &mut [Line] {
        &mut self.0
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
