//! Sorting by a number.
//!
//! `sort_by` and `sort_by_key` compile a whole merge sort for each closure, which would be a tenth of this crate's
//! machine code. `sort_by_cached_key` sorts the keys alone, so all callers with one type of key share its code.

/// Stable sorts by a double, in the order of [`f64::total_cmp`].
pub trait SortByValue<T> {
    /// Puts the least value first.
    fn sort_ascending(&mut self, value: impl FnMut(&T) -> f64);

    /// Puts the greatest value first.
    fn sort_descending(&mut self, mut value: impl FnMut(&T) -> f64) {
        self.sort_ascending(|item| -value(item));
    }
}

impl<T> SortByValue<T> for [T] {
    fn sort_ascending(&mut self, mut value: impl FnMut(&T) -> f64) {
        self.sort_by_cached_key(|item| rank(value(item)));
    }
}

/// An integer that grows with the double. The bits of a negative double grow with its size, so they are reversed.
fn rank(value: f64) -> i64 {
    let bits = value.to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_total_and_ties_keep_their_places() {
        let values = [1.5, f64::NAN, -0.0, f64::NEG_INFINITY, 0.0, -2.0, 1.5, -f64::NAN, 5e-324, -2.0, f64::INFINITY];
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_ascending(|&k| values[k]);
        assert_eq!(order, [7, 3, 5, 9, 2, 4, 8, 0, 6, 10, 1]);
        order.sort_descending(|&k| values[k]);
        assert_eq!(order, [1, 10, 0, 6, 8, 4, 2, 5, 9, 3, 7]);
    }
}
