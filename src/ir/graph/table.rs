//! A table's entry at an index that varies.

use super::Graph;
use crate::ir::Id;
use crate::ir::func::{LESS, MAX, MIN};

impl Graph {
    /// `entries[place]`, where `place` is whole and within the table, which is counted from 0.
    ///
    /// Between whole places it is linear, which gives a search that relaxes them a slope to follow.
    pub fn entry(&mut self, entries: &[Id], place: Id) -> Id {
        let steps: Vec<Id> = entries.windows(2).map(|pair| self.sub(pair[1], pair[0])).collect();
        match steps[..] {
            _ if !entries.iter().all(|&entry| self.defined_everywhere(entry)) => self.bisected(entries, &[], place, 0),
            [step, ..] if steps.iter().all(|&other| other == step) => {
                let rise = self.mul(step, place);
                self.add(entries[0], rise)
            }
            _ => self.bisected(entries, &steps, place, 0),
        }
    }

    /// Chooses among the entries from `first` on. `steps` may be empty, and is otherwise the whole table's.
    fn bisected(&mut self, entries: &[Id], steps: &[Id], place: Id, first: usize) -> Id {
        if let [only] = *entries {
            let Some(&step) = steps.get(first) else { return only };
            let past = self.shift(place, -(first as f64));
            let zero = self.number(0.0);
            let one = self.number(1.0);
            let past = self.call2(&MAX, past, zero);
            let share = self.call2(&MIN, past, one);
            let rise = self.mul(step, share);
            return self.add(only, rise);
        }
        let (lower, upper) = entries.split_at(entries.len() / 2);
        let middle = self.number((first + lower.len()) as f64);
        let is_lower = self.call2(&LESS, place, middle);
        let below = self.bisected(lower, steps, place, first);
        let above = self.bisected(upper, steps, place, first + lower.len());
        self.select(is_lower, below, above)
    }
}
