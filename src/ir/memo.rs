//! Remembers the last few passes over rows or over a long tape, since a check asks for the same point again and again.

use crate::budget::lock;
use crate::interval::Interval;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const REMEMBERED: usize = 8;

/// The bits of some arguments, and the results for them.
type Pass<T> = (Vec<u64>, Arc<[T]>);

pub struct Memo<T>(Mutex<VecDeque<Pass<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    fn by_key(&self, key: Vec<u64>, compute: impl FnOnce() -> Vec<T>) -> Arc<[T]> {
        if let Some((_, results)) = lock(&self.0).iter().find(|(known, _)| *known == key) {
            return results.clone();
        }
        let results: Arc<[T]> = compute().into();
        let mut passes = lock(&self.0);
        passes.truncate(REMEMBERED - 1);
        passes.push_front((key, results.clone()));
        results
    }
}

impl Memo<f64> {
    pub fn at(&self, arguments: &[f64], compute: impl FnOnce() -> Vec<f64>) -> Arc<[f64]> {
        self.by_key(arguments.iter().map(|x| x.to_bits()).collect(), compute)
    }
}

impl Memo<Interval> {
    pub fn at(&self, arguments: &[Interval], compute: impl FnOnce() -> Vec<Interval>) -> Arc<[Interval]> {
        let bits = |side: &Interval| [side.lo.to_bits(), side.hi.to_bits(), side.decoration as u64];
        self.by_key(arguments.iter().flat_map(bits).collect(), compute)
    }
}
