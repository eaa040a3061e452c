//! Chooses the variable that enters the basis: Harris's ratio test (1973), with long steps that flip bounds
//! (Koberstein 2005).

use super::basis::lesser;
use super::program::{DUAL_TOLERANCE, Rest, Simplex};

/// Smaller pivots count as zero.
const SMALLEST_PIVOT: f64 = 1e-9;
/// A step is shortened for a pivot that is at least this share of the largest that it passed, or of 1.
const SOUND_SHARE: f64 = 0.1;

/// A variable that could enter, the step at which its reduced cost reaches zero, and the size of its pivot.
type Eligible = (usize, f64, f64);

/// The longest step that leaves no reduced cost wrong by more than the tolerance.
fn longest_step(eligible: &[Eligible]) -> f64 {
    let limit = |&(_, step, pivot): &Eligible| step + DUAL_TOLERANCE / pivot;
    eligible.iter().map(limit).fold(f64::INFINITY, lesser)
}

fn steepest<'a>(group: impl Iterator<Item = &'a Eligible>) -> Option<&'a Eligible> {
    group.max_by(|a, b| a.2.total_cmp(&b.2))
}

impl Simplex {
    /// Lists the variables whose move would take the leaving one in the direction `sign`.
    fn list_eligible(&mut self, sign: f64) {
        let Self { scratch, state, lower, upper, .. } = self;
        scratch.eligible.clear();
        for (j, entry) in scratch.tableau_row.entries() {
            let fall = sign * entry;
            let can_move = match state.rests[j] {
                Rest::Basic => false,
                Rest::Lower => fall < -SMALLEST_PIVOT,
                Rest::Upper => fall > SMALLEST_PIVOT,
                Rest::Between => fall.abs() > SMALLEST_PIVOT,
            };
            if can_move && lower[j] < upper[j] {
                scratch.eligible.push((j, -state.prices[j] / fall, fall.abs()));
            }
        }
    }

    /// How much of the leaving variable's excess a flip of this one would mend. It is infinite if that cannot flip.
    fn mended_by(&self, &(j, _, pivot): &Eligible) -> f64 {
        let range = self.upper[j] - self.lower[j];
        if range <= self.reach { pivot * range } else { f64::INFINITY }
    }

    /// The variable that enters as the leaving one moves by `excess` in the direction `sign`, and how many at the head
    /// of the eligible ones flip. `None` if nothing can move it that far.
    pub(super) fn ratio_test(&mut self, sign: f64, excess: f64) -> Option<(usize, usize)> {
        self.list_eligible(sign);
        self.work += 2 * self.scratch.eligible.len() as u64;
        let eligible = &self.scratch.eligible;
        let longest = longest_step(eligible);
        let first = || eligible.iter().filter(|candidate| candidate.1 <= longest);
        if first().map(|candidate| self.mended_by(candidate)).sum::<f64>() >= excess {
            return Some((steepest(first())?.0, 0));
        }

        self.scratch.eligible.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        self.work += 8 * self.scratch.eligible.len() as u64;
        let eligible = &self.scratch.eligible;
        // Each group of near ties that the step reaches: where it begins, and its steepest member.
        let mut groups: Vec<(usize, Eligible)> = Vec::new();
        let mut left = excess;
        let mut start = 0;
        while start < eligible.len() && left > 0.0 {
            let mut longest = f64::INFINITY;
            let is_tie = |candidate: &&Eligible| {
                longest = longest.min(longest_step(&[**candidate]));
                candidate.1 <= longest
            };
            let group = &eligible[start..][..eligible[start..].iter().take_while(is_tie).count().max(1)];
            left -= group.iter().map(|candidate| self.mended_by(candidate)).sum::<f64>();
            groups.push((start, *steepest(group.iter())?));
            start += group.len();
        }
        if left > self.scratch.tolerance {
            return None;
        }
        let sound = SOUND_SHARE * steepest(groups.iter().map(|group| &group.1))?.2.min(1.0);
        groups.iter().rfind(|group| group.1.2 >= sound).map(|&(flips, (entering, ..))| (entering, flips))
    }
}
