//! The boxes that are still to be searched, lowest bound first.

use super::contract::SearchBox;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

struct Entry {
    item: SearchBox,
    arrival: u64,
}

impl Ord for Entry {
    /// Among equal bounds the newest comes first, so that a plateau is searched depth-first.
    fn cmp(&self, other: &Self) -> Ordering {
        other.item.lower.total_cmp(&self.item.lower).then(self.arrival.cmp(&other.arrival))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.arrival == other.arrival
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub struct Queue {
    heap: BinaryHeap<Entry>,
    arrivals: u64,
}

impl Queue {
    pub fn push(&mut self, item: SearchBox) {
        self.arrivals += 1;
        self.heap.push(Entry { item, arrival: self.arrivals });
    }

    pub fn pop(&mut self) -> Option<SearchBox> {
        self.heap.pop().map(|entry| entry.item)
    }

    pub fn lowest(&self) -> Option<&SearchBox> {
        self.heap.peek().map(|entry| &entry.item)
    }

    /// In no exact order, but the low ones tend to come first.
    pub fn iter(&self) -> impl Iterator<Item = &SearchBox> {
        self.heap.iter().map(|entry| &entry.item)
    }

    pub fn len(&self) -> usize {
        self.heap.len()
    }
}
