//! The nodes that are still to be searched, lowest bound first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

struct Entry<T> {
    lower: f64,
    node: T,
    arrival: u64,
}

impl<T> Ord for Entry<T> {
    /// Among equal bounds the newest comes first, so that a plateau is searched depth-first.
    fn cmp(&self, other: &Self) -> Ordering {
        other.lower.total_cmp(&self.lower).then(self.arrival.cmp(&other.arrival))
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.arrival == other.arrival
    }
}

impl<T> Eq for Entry<T> {}

pub struct Queue<T> {
    heap: BinaryHeap<Entry<T>>,
    arrivals: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), arrivals: 0 }
    }
}

impl<T> Queue<T> {
    pub fn push(&mut self, lower: f64, node: T) {
        self.arrivals += 1;
        self.heap.push(Entry { lower, node, arrival: self.arrivals });
    }

    pub fn pop(&mut self) -> Option<T> {
        self.heap.pop().map(|entry| entry.node)
    }

    pub fn lowest(&self) -> Option<&T> {
        self.heap.peek().map(|entry| &entry.node)
    }

    pub fn len(&self) -> usize {
        self.heap.len()
    }
}
