//! Langevin dynamics with momentum, by the BAOAB splitting of Leimkuhler and Matthews (2013): kick, drift, friction
//! and noise, drift, kick.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::noise::GROUP;
use crate::codegen::Evaluator;
use crate::ir::lanes::simd::{Aligned, VECTOR, dispatch};
use fearless_simd::{f64x8, prelude::*};

/// Friction, as a share of the stiffest frequency.
const FRICTION: f64 = 0.3;
/// A kick is cut to this many typical speeds, or a steep wall would fling chains out.
const HARDEST_KICK: f64 = 4.0;

#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &[f64], at: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &numbers[at..][..VECTOR])
}

pub struct Underdamped {
    velocities: Aligned,
    /// For each lane, the time for which its gradient acts in this step.
    kicks: Aligned,
    friction: f64,
}

impl Underdamped {
    pub fn new(potential: &Potential, eta0: f64) -> Self {
        Self {
            velocities: Aligned::zeros(potential.nlp.len() * potential.lanes),
            kicks: Aligned::zeros(potential.lanes),
            friction: FRICTION / eta0.sqrt(),
        }
    }

    /// The closing half kick of one step and the opening one of the next are taken together.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, chains: &mut Chains, potential: &Potential, h: f64, tau: f64) {
        let n = potential.nlp.len();
        let lanes = potential.lanes;
        let keep = (-self.friction * h).exp();
        let spread = (tau * (1.0 - keep * keep)).sqrt();
        let hardest = HARDEST_KICK * (tau * n as f64).sqrt();
        let (positions, gradients) = chains.cells.numbers.split_at_mut(potential.gradient_cell() * lanes);
        for lane in (0..lanes).step_by(VECTOR) {
            let mut square = f64x8::splat(simd, 0.0);
            for i in 0..n {
                let slope = load(simd, gradients, i * lanes + lane);
                square = slope.mul_add(slope, square);
            }
            (square.sqrt().recip() * hardest).min_precise(h).store_slice(&mut self.kicks[lane..][..VECTOR]);
        }
        chains.counts.capped += self.kicks[..chains.count].iter().filter(|&&kick| kick < h).count() as u64;
        chains.noise.draw(
            n,
            #[inline(always)]
            |i, row| {
                for lane in (0..lanes).step_by(VECTOR) {
                    let at = i * lanes + lane;
                    let normal = row[lane / GROUP].normals(simd)[lane / VECTOR % 2];
                    let kick = load(simd, gradients, at) * load(simd, &self.kicks, lane);
                    let kick = kick.is_finite().select(kick, f64x8::splat(simd, 0.0));
                    let before = load(simd, &self.velocities, at) - kick;
                    let after = normal.mul_add(spread, before * keep);
                    let position = (before + after).mul_add(0.5 * h, load(simd, positions, at));
                    position.store_slice(&mut positions[at..][..VECTOR]);
                    after.store_slice(&mut self.velocities[at..][..VECTOR]);
                }
            },
        );
        chains.arrive(potential, |i, lane| self.velocities[i * lanes + lane] *= -1.0);
    }
}

impl Dynamics for Underdamped {
    /// With momentum, a step of `sqrt(eta)` is about as stable as an overdamped one of `eta`.
    fn step(&mut self, chains: &mut Chains, potential: &Potential, _: &mut Evaluator, eta: f64, tau: f64) {
        dispatch!(potential.level, simd => self.advance(simd, chains, potential, eta.sqrt(), tau));
    }
}
