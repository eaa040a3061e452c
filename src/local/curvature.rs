//! The quasi-Newton estimate of an inverse Hessian: BFGS in full for few variables, and with limited memory for many.
//!
//! See Nocedal and Wright, Numerical Optimization, sections 6.1 and 7.2.

use crate::linalg::{add_scaled, dot};

/// The pairs that limited-memory BFGS keeps. Between 3 and 20 is usual.
const MEMORY: usize = 6;
/// Up to here the whole matrix takes no more numbers than those pairs.
const LARGEST_FULL: usize = 2 * MEMORY;
/// The least product of a step and the change in the gradient whose reciprocal is safely a double.
const LEAST_PRODUCT: f64 = 1e-300;

pub struct Curvature {
    /// The square of each variable's unit: the estimate starts as a multiple of this diagonal.
    metric: Vec<f64>,
    /// That multiple, from the latest pair (Shanno and Phua, 1978).
    scale: f64,
    updates: usize,
    /// The whole matrix, or the last few pairs of a step and the change in the gradient along it.
    numbers: Vec<f64>,
    inverse_products: [f64; MEMORY],
    scratch: Vec<f64>,
}

impl Curvature {
    pub fn new(metric: Vec<f64>) -> Self {
        let n = metric.len();
        let numbers = vec![0.0; if n <= LARGEST_FULL { n * n } else { 2 * MEMORY * n }];
        Self { metric, scale: 1.0, updates: 0, numbers, inverse_products: [0.0; MEMORY], scratch: vec![0.0; n] }
    }

    pub fn forget(&mut self) {
        self.updates = 0;
    }

    pub fn updates(&self) -> usize {
        self.updates
    }

    /// Takes a step and the change in the gradient along it. A pair without positive curvature is skipped, which keeps
    /// the estimate positive definite.
    #[inline(always)]
    pub fn learn(&mut self, step: &[f64], change: &[f64]) {
        let n = step.len();
        for i in 0..n {
            self.scratch[i] = self.metric[i] * change[i];
        }
        let product = dot(step, change);
        let scale = product / dot(&self.scratch, change);
        if !(scale > 0.0 && scale.is_finite() && product > LEAST_PRODUCT) {
            return;
        }
        self.scale = scale;
        if n > LARGEST_FULL {
            let slot = self.updates % MEMORY;
            self.numbers[2 * slot * n..][..n].copy_from_slice(step);
            self.numbers[(2 * slot + 1) * n..][..n].copy_from_slice(change);
            self.inverse_products[slot] = 1.0 / product;
        } else {
            self.update_matrix(step, change, product);
        }
        self.updates += 1;
    }

    /// With `s` the step, `y` the change and `u = H y / s'y`, adds `(1 + u'y) s s' / s'y - u s' - s u'` to `H`.
    #[inline(always)]
    fn update_matrix(&mut self, step: &[f64], change: &[f64], product: f64) {
        let n = step.len();
        if self.updates == 0 {
            self.numbers.fill(0.0);
            (0..n).for_each(|i| self.numbers[i * n + i] = self.scale * self.metric[i]);
        }
        for i in 0..n {
            self.scratch[i] = dot(&self.numbers[i * n..][..n], change) / product;
        }
        let weight = (1.0 + dot(&self.scratch, change)) / product;
        for i in 0..n {
            let (along_step, along_image) = (weight * step[i] - self.scratch[i], step[i]);
            for ((entry, step), image) in self.numbers[i * n..][..n].iter_mut().zip(step).zip(&self.scratch) {
                *entry += along_step * step - along_image * image;
            }
        }
    }

    /// Replaces `v` by the estimate times `v`.
    #[inline(always)]
    pub fn apply(&mut self, v: &mut [f64]) {
        let n = v.len();
        if n <= LARGEST_FULL && self.updates > 0 {
            self.scratch.copy_from_slice(v);
            for i in 0..n {
                v[i] = dot(&self.numbers[i * n..][..n], &self.scratch);
            }
            return;
        }
        // The two-loop recursion (Nocedal, 1980).
        let pair = |slot: usize| self.numbers[2 * slot * n..][..2 * n].split_at(n);
        let slots = (self.updates.saturating_sub(MEMORY)..self.updates).map(|k| k % MEMORY);
        let mut weights = [0.0; MEMORY];
        for slot in slots.clone().rev() {
            weights[slot] = self.inverse_products[slot] * dot(pair(slot).0, v);
            add_scaled(v, -weights[slot], pair(slot).1);
        }
        let scale = if self.updates == 0 { 1.0 } else { self.scale };
        for (v, metric) in v.iter_mut().zip(&self.metric) {
            *v *= scale * metric;
        }
        for slot in slots {
            let back = self.inverse_products[slot] * dot(pair(slot).1, v);
            add_scaled(v, weights[slot] - back, pair(slot).0);
        }
    }
}
