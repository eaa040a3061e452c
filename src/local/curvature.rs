//! Quasi-Newton estimates of inverse Hessians, one to a lane: BFGS in full for few variables, and with limited memory
//! for many. See Nocedal and Wright, Numerical Optimization, sections 6.1 and 7.2.

use crate::ir::lanes::simd::{Chosen, Line, VECTOR, lanes_of};
use fearless_simd::{f64x8, mask64x8, prelude::*};

/// The pairs that limited-memory BFGS keeps. Between 3 and 20 is usual.
const MEMORY: usize = 6;
/// Up to here the whole matrix takes no more numbers than those pairs.
const LARGEST_FULL: usize = 2 * MEMORY;
/// The least product of a step and the change in the gradient whose reciprocal is safely a double.
const LEAST_PRODUCT: f64 = 1e-300;

/// A step `s` and the change `y` in the gradient along it, with `s'y` and `y'My` for the metric `M`.
pub struct Pair<'a, S: Simd> {
    pub step: &'a [Line],
    pub change: &'a [Line],
    pub product: f64x8<S>,
    pub square: f64x8<S>,
}

pub struct Curvature {
    /// The estimate starts as this multiple of the metric, from the latest pair (Shanno and Phua, 1978).
    scale: Line,
    pub updates: [usize; VECTOR],
    /// The whole matrix, or a ring of the last few pairs.
    numbers: Vec<Line>,
    /// Zero where a lane has no pair.
    inverse_products: [Line; MEMORY],
    /// The ring's latest slot. A lane that has sat out some updates has its own, and is turned when it is next wanted.
    latest: usize,
    latest_by_lane: [usize; VECTOR],
}

impl Curvature {
    pub fn new(n: usize) -> Self {
        Self {
            scale: Line([1.0; VECTOR]),
            updates: [0; VECTOR],
            numbers: vec![Line::ZERO; n * n.min(LARGEST_FULL)],
            inverse_products: [Line::ZERO; MEMORY],
            latest: 0,
            latest_by_lane: [0; VECTOR],
        }
    }

    pub fn forget(&mut self, lane: usize) {
        self.updates[lane] = 0;
        self.scale.0[lane] = 1.0;
        self.inverse_products.iter_mut().for_each(|line| line.0[lane] = 0.0);
    }

    /// Every number of a lane's estimate, but its counts.
    pub fn lines(&mut self) -> impl Iterator<Item = &mut Line> {
        self.numbers.iter_mut().chain(&mut self.inverse_products).chain([&mut self.scale])
    }

    pub fn counts(&mut self, lane: usize) -> [&mut usize; 2] {
        [&mut self.updates[lane], &mut self.latest_by_lane[lane]]
    }

    /// Turns the rings of these lanes until their latest pairs are in the shared slot.
    fn turn(&mut self, lanes: u64) {
        fn rotate(ring: &mut [Line], stride: usize, lane: usize, by: usize) {
            for first in 0..stride {
                let old: [f64; MEMORY] = std::array::from_fn(|slot| ring[first + slot * stride].0[lane]);
                (0..MEMORY).for_each(|slot| ring[first + (slot + by) % MEMORY * stride].0[lane] = old[slot]);
            }
        }
        for lane in lanes_of(lanes) {
            let by = (MEMORY + self.latest - std::mem::replace(&mut self.latest_by_lane[lane], self.latest)) % MEMORY;
            if by > 0 && self.updates[lane] > 0 {
                let stride = self.numbers.len() / MEMORY;
                rotate(&mut self.numbers, stride, lane, by);
                rotate(&mut self.inverse_products, 1, lane, by);
            }
        }
    }

    /// Updates the given lanes. A pair without positive curvature is skipped, which keeps the estimate positive definite.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, pair: Pair<S>, metric: &[f64], lanes: mask64x8<S>) {
        let scale = pair.product / pair.square;
        let lanes = lanes & scale.simd_gt(0.0) & scale.simd_le(f64::MAX) & pair.product.simd_gt(LEAST_PRODUCT);
        if !lanes.any_true() {
            return;
        }
        let chosen = Chosen::new(lanes);
        self.scale.set_where(chosen, scale);
        let n = metric.len();
        if n <= LARGEST_FULL {
            self.update_matrix(simd, pair, metric, lanes);
        } else {
            self.turn(lanes.to_bitmask());
            self.latest = (self.latest + 1) % MEMORY;
            let (steps, changes) = self.numbers[2 * n * self.latest..][..2 * n].split_at_mut(n);
            for i in 0..n {
                steps[i].set_where(chosen, pair.step[i].get(simd));
                changes[i].set_where(chosen, pair.change[i].get(simd));
            }
            self.inverse_products[self.latest].set_where(chosen, 1.0 / pair.product);
        }
        for lane in lanes_of(lanes.to_bitmask()) {
            self.updates[lane] += 1;
            self.latest_by_lane[lane] = self.latest;
        }
    }

    #[inline(always)]
    fn untaught<S: Simd>(&self, simd: S) -> mask64x8<S> {
        mask64x8::from_bitmask(simd, (0..VECTOR).map(|lane| u64::from(self.updates[lane] == 0) << lane).sum())
    }

    /// With `u = H y / s'y`, adds `(1 + u'y) s s' / s'y - u s' - s u'` to `H`.
    #[inline(always)]
    fn update_matrix<S: Simd>(&mut self, simd: S, pair: Pair<S>, metric: &[f64], lanes: mask64x8<S>) {
        let n = metric.len();
        let zero = f64x8::splat(simd, 0.0);
        let first_time = lanes & self.untaught(simd);
        if first_time.any_true() {
            let first_time = Chosen::new(first_time);
            for entry in &mut self.numbers {
                entry.set_where(first_time, zero);
            }
            for i in 0..n {
                self.numbers[i * n + i].set_where(first_time, self.scale.get(simd) * metric[i]);
            }
        }
        // Zeros leave the other lanes' matrices as they are.
        let inverse = 1.0 / pair.product;
        let mut steps = [Line::ZERO; LARGEST_FULL];
        let mut images = [Line::ZERO; LARGEST_FULL];
        for i in 0..n {
            steps[i].set(lanes.select(pair.step[i].get(simd), zero));
            images[i].set(lanes.select(dot(simd, &self.numbers[i * n..][..n], pair.change) * inverse, zero));
        }
        let weight = lanes.select((dot(simd, &images[..n], pair.change) + 1.0) * inverse, zero);
        for i in 0..n {
            let along_image = -steps[i].get(simd);
            let along_step = weight * steps[i].get(simd) - images[i].get(simd);
            for ((entry, step), image) in self.numbers[i * n..][..n].iter_mut().zip(&steps).zip(&images) {
                entry.set(along_step.mul_add(step.get(simd), along_image.mul_add(image.get(simd), entry.get(simd))));
            }
        }
    }

    /// Writes the estimate times `v`, which is right at least in the given lanes.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, v: &[Line], metric: &[f64], lanes: u64, out: &mut [Line]) {
        let n = metric.len();
        if n <= LARGEST_FULL {
            let untaught = self.untaught(simd);
            for i in 0..n {
                out[i].set(untaught.select(v[i].get(simd) * metric[i], dot(simd, &self.numbers[i * n..][..n], v)));
            }
            return;
        }
        // The two-loop recursion (Nocedal, 1980), with each update of the vector in the loop of the next product.
        self.turn(lanes);
        let pairs = lanes_of(lanes).map(|lane| self.updates[lane]).max().unwrap_or(0).clamp(1, MEMORY);
        let slot = |age: usize| (MEMORY + self.latest - age) % MEMORY;
        let pair = |age: usize| self.numbers[2 * n * slot(age)..][..2 * n].split_at(n);
        let zero = f64x8::splat(simd, 0.0);
        let mut weights = [zero; MEMORY];
        out.copy_from_slice(v);
        let mut product = dot(simd, pair(0).0, v);
        for age in 0..pairs {
            weights[age] = weighted(self.inverse_products[slot(age)].get(simd), product);
            if age + 1 < pairs {
                product = add_and_dot(simd, out, -weights[age], pair(age).1, pair(age + 1).0);
            }
        }
        product = zero;
        let scale = self.scale.get(simd);
        for ((out, change), &metric) in out.iter_mut().zip(pair(pairs - 1).1).zip(metric) {
            let scaled = (-weights[pairs - 1]).mul_add(change.get(simd), out.get(simd)) * (scale * metric);
            product = scaled.mul_add(change.get(simd), product);
            out.set(scaled);
        }
        for age in (0..pairs).rev() {
            let back = weighted(self.inverse_products[slot(age)].get(simd), product);
            product = add_and_dot(simd, out, weights[age] - back, pair(age).0, pair(age.saturating_sub(1)).1);
        }
    }
}

/// Zero for a missing pair, whose slot holds numbers of some earlier descent.
#[inline(always)]
fn weighted<S: Simd>(inverse_product: f64x8<S>, product: f64x8<S>) -> f64x8<S> {
    inverse_product.simd_gt(0.0).select(inverse_product * product, inverse_product)
}

/// Sums a term for each index below `n`. Even and odd ones are summed apart, so that each need not wait for the last.
#[inline(always)]
fn sum_of<S: Simd>(simd: S, n: usize, mut add_term: impl FnMut(usize, f64x8<S>) -> f64x8<S>) -> f64x8<S> {
    let [mut even, mut odd] = [f64x8::splat(simd, 0.0); 2];
    for pair in 0..n / 2 {
        even = add_term(2 * pair, even);
        odd = add_term(2 * pair + 1, odd);
    }
    odd + if n % 2 == 1 { add_term(n - 1, even) } else { even }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[Line], b: &[Line]) -> f64x8<S> {
    let b = &b[..a.len()];
    sum_of(
        simd,
        a.len(),
        #[inline(always)]
        |i, sum| a[i].get(simd).mul_add(b[i].get(simd), sum),
    )
}

/// Adds `weight a` to `v`, and returns the product of the sum with `b`.
#[inline(always)]
fn add_and_dot<S: Simd>(simd: S, v: &mut [Line], weight: f64x8<S>, a: &[Line], b: &[Line]) -> f64x8<S> {
    let a = &a[..v.len()];
    let b = &b[..v.len()];
    sum_of(
        simd,
        v.len(),
        #[inline(always)]
        |i, sum| {
            let moved = weight.mul_add(a[i].get(simd), v[i].get(simd));
            v[i].set(moved);
            moved.mul_add(b[i].get(simd), sum)
        },
    )
}
