//! The memory that a kernel works in.

use crate::ir::lanes::simd::Aligned;

/// A row of lanes for each cell of a kernel.
#[derive(Clone)]
pub struct Workspace {
    pub numbers: Aligned,
    pub lanes: usize,
}

impl Workspace {
    #[inline(always)]
    pub fn row(&self, cell: usize) -> &[f64] {
        &self.numbers[cell * self.lanes..][..self.lanes]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, cell: usize) -> &mut [f64] {
        &mut self.numbers[cell * self.lanes..][..self.lanes]
    }

    /// Writes `values` to one lane of the cells from `first` on.
    #[inline]
    pub fn put(&mut self, first: usize, lane: usize, values: &[f64]) {
        let numbers = &mut *self.numbers;
        let lanes = self.lanes;
        for (k, &value) in values.iter().enumerate() {
            numbers[(first + k) * lanes + lane] = value;
        }
    }

    /// Reads one lane of the cells from `first` on.
    #[inline]
    pub fn get(&self, first: usize, lane: usize, values: &mut [f64]) {
        let numbers = &*self.numbers;
        let lanes = self.lanes;
        for (k, value) in values.iter_mut().enumerate() {
            *value = numbers[(first + k) * lanes + lane];
        }
    }
}
