//! The scheme of Tang and Zhou, `x <- x - eta g + sqrt(2 tau eta) Z`, with its drift tamed where it would overshoot.
//!
//! That is the Euler-Maruyama step, or the unadjusted Langevin algorithm. It diverges where the gradient grows faster
//! than linearly (Roberts and Tweedie, 1996), so a long drift is shortened by Armijo's (1966) backtracking.

use super::chains::{Chains, Potential};
use crate::codegen::Evaluator;
use crate::ir::lanes::simd::{VECTOR, dispatch};
use fearless_simd::{f64x8, prelude::*};

/// This shortens a drift 1e60 times. A chain for which that is too little gets only its noise.
const MOST_HALVINGS: usize = 200;
/// Armijo's constant. In a quadratic well of curvature `L`, it leaves alone every step up to `1.5/L`.
const SUFFICIENT_DECREASE: f64 = 0.25;
/// A rise by this share of the value is only rounding, which a frozen chain meets at every step.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// One step with every chain at the temperature `tau`.
pub fn step_all(chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, tau: f64) {
    let heat = Uniform { tau, spread: (2.0 * eta * tau).sqrt() };
    dispatch!(potential.level, simd => advance(simd, chains, potential, probe, eta, heat));
}

/// One step with a temperature for each chain.
pub fn step_each(chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, temperatures: &[f64]) {
    dispatch!(potential.level, simd => advance(simd, chains, potential, probe, eta, temperatures));
}

/// The temperature and the noise's standard deviation for the vector of lanes from `lane`.
trait Heat: Copy {
    fn tau<S: Simd>(self, simd: S, lane: usize) -> f64x8<S>;
    fn spread<S: Simd>(self, simd: S, lane: usize, eta: f64) -> f64x8<S>;
}

#[derive(Clone, Copy)]
struct Uniform {
    tau: f64,
    spread: f64,
}

impl Heat for Uniform {
    #[inline(always)]
    fn tau<S: Simd>(self, simd: S, _: usize) -> f64x8<S> {
        f64x8::splat(simd, self.tau)
    }

    #[inline(always)]
    fn spread<S: Simd>(self, simd: S, _: usize, _: f64) -> f64x8<S> {
        f64x8::splat(simd, self.spread)
    }
}

impl Heat for &[f64] {
    #[inline(always)]
    fn tau<S: Simd>(self, simd: S, lane: usize) -> f64x8<S> {
        f64x8::from_slice(simd, &self[lane..][..VECTOR])
    }

    #[inline(always)]
    fn spread<S: Simd>(self, simd: S, lane: usize, eta: f64) -> f64x8<S> {
        (self.tau(simd, lane) * (2.0 * eta)).sqrt()
    }
}

#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    chains: &mut Chains,
    potential: &Potential,
    probe: &mut Evaluator,
    eta: f64,
    heat: impl Heat,
) {
    // A constant number of lanes lets the loops over them unroll and lose their bounds checks.
    match potential.lanes / VECTOR {
        16 => advance_block::<S, 16>(simd, chains, potential, probe, eta, heat),
        8 => advance_block::<S, 8>(simd, chains, potential, probe, eta, heat),
        4 => advance_block::<S, 4>(simd, chains, potential, probe, eta, heat),
        _ => advance_block::<S, 2>(simd, chains, potential, probe, eta, heat),
    }
    chains.arrive(potential, |_, _| {});
}

#[inline(always)]
fn rows<const VECTORS: usize>(numbers: &mut [f64]) -> &mut [[[f64; VECTOR]; VECTORS]] {
    numbers.as_chunks_mut().0.as_chunks_mut().0
}

#[inline(always)]
fn advance_block<S: Simd, const VECTORS: usize>(
    simd: S,
    chains: &mut Chains,
    potential: &Potential,
    probe: &mut Evaluator,
    eta: f64,
    heat: impl Heat,
) {
    let n = potential.nlp.len();
    let gradient_cell = potential.gradient_cell();
    let squares = squared_lengths(simd, &rows::<VECTORS>(&mut chains.cells.numbers)[gradient_cell..][..n]);
    // Where the drift is no longer than the typical noise, the step is the paper's with no further check.
    let limit = 2.0 * n as f64 / eta;
    let mut all_gentle = squares[0].simd_le(heat.tau(simd, 0) * limit);
    for v in 1..VECTORS {
        all_gentle &= squares[v].simd_le(heat.tau(simd, v * VECTOR) * limit);
    }
    if all_gentle.all_true() {
        return shift::<S, VECTORS>(simd, chains, potential, &[f64x8::splat(simd, eta); VECTORS], eta, heat);
    }
    let mut steep = 0u128;
    let mut drifts = squares;
    for v in 0..VECTORS {
        steep |= u128::from(!squares[v].simd_le(heat.tau(simd, v * VECTOR) * limit).to_bitmask() as u8) << (v * VECTOR);
    }
    tame(chains, potential, probe, eta, steep);
    for v in 0..VECTORS {
        drifts[v] = f64x8::from_slice(simd, &chains.drift[v * VECTOR..][..VECTOR]);
    }
    shift(simd, chains, potential, &drifts, eta, heat);
}

#[inline(always)]
fn squared_lengths<S: Simd, const VECTORS: usize>(simd: S, rows: &[[[f64; VECTOR]; VECTORS]]) -> [f64x8<S>; VECTORS] {
    // A narrow block keeps several sums for each lane, so that each addition need not wait for the last.
    const SUMS: usize = 8;
    let mut squares = [f64x8::splat(simd, 0.0); VECTORS];
    let mut sums = [f64x8::splat(simd, 0.0); SUMS];
    let runs = if VECTORS < SUMS { rows.as_flattened().as_chunks::<SUMS>().0 } else { &[] };
    for run in runs {
        for k in 0..SUMS {
            let slope = f64x8::load_array(simd, run[k]);
            sums[k] = slope.mul_add(slope, sums[k]);
        }
    }
    for k in 0..if VECTORS < SUMS { SUMS } else { 0 } {
        squares[k % VECTORS] += sums[k];
    }
    for row in &rows[runs.len() * SUMS / VECTORS..] {
        for v in 0..VECTORS {
            let slope = f64x8::load_array(simd, row[v]);
            squares[v] = slope.mul_add(slope, squares[v]);
        }
    }
    squares
}

/// Moves each chain down its gradient by its drift, and adds the noise of a step `eta`.
#[inline(always)]
fn shift<S: Simd, const VECTORS: usize>(
    simd: S,
    chains: &mut Chains,
    potential: &Potential,
    drifts: &[f64x8<S>; VECTORS],
    eta: f64,
    heat: impl Heat,
) {
    let n = potential.nlp.len();
    let (positions, gradients) = rows::<VECTORS>(&mut chains.cells.numbers).split_at_mut(potential.gradient_cell());
    let positions = &mut positions[..n];
    let gradients = &gradients[..n];
    let mut spreads = *drifts;
    for v in 0..VECTORS {
        spreads[v] = heat.spread(simd, v * VECTOR, eta);
    }
    chains.noise.draw(
        n,
        #[inline(always)]
        |i, row| {
            let row = &row[..VECTORS / 2];
            let xs = &mut positions[i];
            let slopes = &gradients[i];
            for group in 0..VECTORS / 2 {
                let normals = row[group].normals(simd);
                for half in 0..2 {
                    let v = 2 * group + half;
                    let drifted =
                        f64x8::load_array(simd, slopes[v]).mul_add(-drifts[v], f64x8::load_array(simd, xs[v]));
                    normals[half].mul_add(spreads[v], drifted).store_array(&mut xs[v]);
                }
            }
        },
    );
}

/// As many chains as a probe can try at once. Each takes two of its lanes: where it is, and where it would drift to.
type Lanes = smallvec::SmallVec<[usize; VECTOR]>;

/// Drops the lanes whose drift meets Armijo's condition.
#[inline(always)]
fn keep_overshooting(lanes: &mut Lanes, chains: &Chains, potential: &Potential, probe: &mut Evaluator) {
    let gradient_cell = potential.gradient_cell();
    let mut promises = [0.0; VECTOR];
    for (i, axis) in potential.nlp.region.axes.iter().enumerate() {
        let xs = chains.cells.row(i);
        let slopes = chains.cells.row(gradient_cell + i);
        let row = probe.row_mut(i);
        for (k, &lane) in lanes.iter().enumerate() {
            let end = (xs[lane] - chains.drift[lane] * slopes[lane]).clamp(axis.range.lo, axis.range.hi);
            (row[2 * k], row[2 * k + 1]) = (xs[lane], end);
            promises[k] += slopes[lane] * (xs[lane] - end);
        }
    }
    probe.run(2 * lanes.len());
    let mut descends = (0..).map(|k| {
        let here = probe.value(2 * k);
        probe.value(2 * k + 1) <= here - SUFFICIENT_DECREASE * promises[k] + ROUNDING * here.abs()
    });
    lanes.retain(|_| descends.next() == Some(false));
}

/// For each lane in the mask, halves the drift's step until it meets Armijo's condition.
#[inline(never)]
fn tame(chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, mut pending: u128) {
    let n = potential.nlp.len();
    let gradient_cell = potential.gradient_cell();
    chains.drift.fill(eta);
    while pending != 0 {
        let mut lanes = Lanes::new();
        while pending != 0 && 2 * lanes.len() < Evaluator::LANES {
            lanes.push(pending.trailing_zeros() as usize);
            pending &= pending - 1;
        }
        for halvings in 0..=MOST_HALVINGS {
            keep_overshooting(&mut lanes, chains, potential, probe);
            for &lane in &lanes {
                chains.counts.tamed += u64::from(halvings == 0 && lane < chains.count);
                chains.drift[lane] /= 2.0;
            }
            if lanes.is_empty() {
                break;
            }
        }
        for lane in lanes {
            (0..n).for_each(|i| chains.cells.row_mut(gradient_cell + i)[lane] = 0.0);
        }
    }
}
