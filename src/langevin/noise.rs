//! Gaussian noise for a block of chains: xoshiro128++ (Blackman and Vigna, 2021) in each lane, and the transform of
//! Box and Muller (1958) in single precision.
//!
//! The radius has 40 random bits, which reaches 7.5 standard deviations.

use crate::budget::Random;
use crate::ir::lanes::simd::dispatch;
use fearless_simd::{Level, f32x16, f64x8, i32x16, prelude::*, u32x16};
use rand::Rng;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

/// The single-precision numbers in the widest vector.
pub const GROUP: usize = 16;

/// `-2 ln(1 + m)/m` for `1 + m` from `sqrt(1/2)` to `sqrt(2)`.
const LOG: [f32; 8] = [-2.0, 1.0000075, -0.6666921, 0.49937814, -0.39826696, 0.34556412, -0.32252496, 0.19790702];
/// `sin(t pi/2)/t` and `cos(t pi/2)` in `t^2`, for `|t| <= 1`.
const SIN: [f32; 4] = [1.570795, -0.6459257, 0.07950001, -0.004370586];
const COS: [f32; 5] = [0.99999995, -1.2336982, 0.25365067, -0.020810515, 0.0008581345];

/// Normals that are made at once for each chain.
pub const BATCH: usize = 16;

/// A word for each of sixteen chains: a generator's state, or the bits of a single-precision number.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Group([u32; GROUP]);

impl Group {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u32x16<S> {
        u32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, numbers: f32x16<S>) {
        numbers.bitcast::<u32x16<S>>().store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn normals<S: Simd>(&self, simd: S) -> [f64x8<S>; 2] {
        self.load(simd).bitcast::<f32x16<S>>().widen().into()
    }
}

pub struct Noise {
    states: Vec<[Group; 4]>,
    /// [`BATCH`] rows, each with a group for each state.
    rows: Vec<Group>,
    used: usize,
    level: Level,
}

#[inline(always)]
fn horner<S: Simd, const TERMS: usize>(simd: S, x: f32x16<S>, coefficients: [f32; TERMS]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, coefficients[TERMS - 1]);
    for k in (0..TERMS - 1).rev() {
        sum = x.mul_add(sum, coefficients[k]);
    }
    sum
}

#[inline(always)]
fn rotate<S: Simd>(x: u32x16<S>, by: u32) -> u32x16<S> {
    (x << by) | (x >> (32 - by))
}

#[inline(always)]
fn next<S: Simd>(state: &mut [u32x16<S>; 4]) -> u32x16<S> {
    let [a, b, c, d] = *state;
    let ac = a ^ c;
    let bd = b ^ d;
    *state = [a ^ bd, b ^ ac, ac ^ (b << 9), rotate(bd, 11)];
    rotate(a + d, 7) + a
}

#[inline(always)]
fn float<S: Simd>(bits: u32x16<S>) -> f32x16<S> {
    bits.bitcast::<i32x16<S>>().to_float()
}

/// A uniform number in (0, 2^31], and the bits of an angle.
#[inline(always)]
fn uniforms<S: Simd>(state: &mut [u32x16<S>; 4]) -> (f32x16<S>, u32x16<S>) {
    let first = next(state);
    let second = next(state);
    // 31 bits of the first word, and 9 of the second after the point.
    let uniform = float((second & 511) | 512).mul_add(1.0 / 512.0, float(first >> 1) - 1023.0 / 1024.0);
    (uniform, (second >> 9) | (first << 31))
}

/// `-2 ln(uniform/2^31)`.
#[inline(always)]
fn squared_radius<S: Simd>(simd: S, uniform: f32x16<S>) -> f32x16<S> {
    let bits = uniform.bitcast::<u32x16<S>>() - FRAC_1_SQRT_2.to_bits();
    let halvings = float(u32x16::splat(simd, 31) - (bits.bitcast::<i32x16<S>>() >> 23).bitcast::<u32x16<S>>());
    let m = ((bits & 0x7f_ffff) + FRAC_1_SQRT_2.to_bits()).bitcast::<f32x16<S>>() - 1.0;
    let tail = horner(simd, m, LOG);
    tail.mul_add(m, halvings * (2.0 * LN_2))
}

/// The low 23 bits give an angle in the right half of the circle, and the top bit mirrors it to the left.
#[inline(always)]
fn on_circle<S: Simd>(simd: S, radius: f32x16<S>, angle: u32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let t = ((angle & 0x7f_ffff) | 2f32.to_bits()).bitcast::<f32x16<S>>() - 3.0;
    let square = t * t;
    let sine = horner(simd, square, SIN);
    let cosine = horner(simd, square, COS);
    (((radius * cosine).bitcast::<u32x16<S>>() ^ (angle & (1 << 31))).bitcast(), radius * t * sine)
}

impl Noise {
    pub fn new(lanes: usize, level: Level, mut stream_of_lane: impl FnMut(usize) -> Random) -> Self {
        let mut states = vec![[Group::default(); 4]; lanes / GROUP];
        for lane in 0..lanes {
            let state = &mut states[lane / GROUP];
            let mut random = stream_of_lane(lane);
            state.iter_mut().for_each(|word| word.0[lane % GROUP] = random.next_u32());
            state[0].0[lane % GROUP] |= 1;
        }
        Self { rows: vec![Group::default(); BATCH * states.len()], states, used: BATCH, level }
    }

    /// One normal takes over a hundred cycles from start to end, which is more than a processor looks ahead.
    /// Three short loops let it work on several at once.
    #[inline(always)]
    fn make_batch<S: Simd>(&mut self, simd: S) {
        let groups = self.states.len();
        let (radii, angles) = self.rows.split_at_mut(BATCH / 2 * groups);
        for (group, stored) in self.states.iter_mut().enumerate() {
            let mut state = [stored[0].load(simd), stored[1].load(simd), stored[2].load(simd), stored[3].load(simd)];
            for row in 0..BATCH / 2 {
                let (uniform, angle) = uniforms(&mut state);
                radii[row * groups + group].store(uniform);
                angles[row * groups + group].store(angle.bitcast::<f32x16<S>>());
            }
            for word in 0..4 {
                state[word].store_array(&mut stored[word].0);
            }
        }
        for radius in radii.iter_mut() {
            radius.store(squared_radius(simd, radius.load(simd).bitcast()));
        }
        for (radius, angle) in radii.iter_mut().zip(angles) {
            let (x, y) = on_circle(simd, radius.load(simd).bitcast::<f32x16<S>>().sqrt(), angle.load(simd));
            radius.store(x);
            angle.store(y);
        }
    }

    #[inline(never)]
    fn refill(&mut self) {
        dispatch!(self.level, simd => self.make_batch(simd));
        self.used = 0;
    }

    /// Calls `take(i, row)` for each `i` below `count`, with a normal for each lane.
    #[inline(always)]
    pub fn draw(&mut self, count: usize, mut take: impl FnMut(usize, &[Group])) {
        let groups = self.states.len();
        let mut done = 0;
        while done < count {
            if self.used == BATCH {
                self.refill();
            }
            let ready = (BATCH - self.used).min(count - done);
            for k in 0..ready {
                take(done + k, &self.rows[(self.used + k) * groups..][..groups]);
            }
            self.used += ready;
            done += ready;
        }
    }
}
