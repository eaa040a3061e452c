//! The best fit under a robust loss or constraints, by searches of least squares that are weighted to stand for them.

use super::criterion::{Assessment, Criterion, SOFT};
use super::problem::{LeastSquares, Searched};
use crate::budget::Budget;
use crate::least_squares::{Separation, Trial};

/// The most searches that follow the first under a robust loss, each weighted by the best fit so far.
const MOST_SEARCHES: usize = 3;
/// The candidates of each search that are settled under the criterion.
const SETTLED_CANDIDATES: usize = 4;
/// The part of a time limit for a search that other long work follows.
pub const EARLY_SHARE: f64 = 0.4;

pub struct Reweighted {
    pub assessment: Assessment,
    pub trial: Trial,
    /// The last search, if there was one.
    pub searched: Option<Searched>,
}

/// The best fit so far under a criterion.
struct Incumbent<'a> {
    criterion: &'a Criterion<'a>,
    separation: Separation,
    best: Option<(Assessment, Trial)>,
}

impl Incumbent<'_> {
    /// Settles the first few fits under the criterion. Returns whether any of them became the best.
    fn offer(&mut self, fits: impl Iterator<Item = Trial>, budget: &Budget) -> bool {
        let mut has_gained = false;
        for fit in fits.take(SETTLED_CANDIDATES) {
            let Some(from) = self.criterion.assess(&fit.parameters) else { continue };
            let Some(settled) = self.criterion.settle(&from, &self.separation, budget) else { continue };
            if self.best.as_ref().is_none_or(|(best, _)| self.criterion.beats(&settled.0, best)) {
                self.best = Some(settled);
                has_gained = true;
            }
        }
        has_gained
    }
}

/// Goes on from the plain fits `ends`, best first. With no `start`, there is no further search.
pub fn best_fit(criterion: &Criterion, ends: Vec<Trial>, start: Option<&[f64]>, budget: &Budget) -> Option<Reweighted> {
    let finishing = budget.with_grace();
    let first = criterion.assess(&ends[0].parameters)?;
    let separation = Separation::of(&criterion.weighted(&first, None), budget);
    let mut incumbent = Incumbent { criterion, separation, best: None };
    incumbent.offer(ends.into_iter(), &finishing);

    // A plain fit that meets the constraints is the best of all, so only a loss or a broken constraint needs more search.
    let searches = if criterion.has_loss() { MOST_SEARCHES } else { usize::from(!first.is_feasible) };
    let mut last_search = None;
    for start in start.into_iter().cycle().take(searches) {
        let near = incumbent.best.as_ref().and_then(|(best, _)| criterion.assess(&best.parameters));
        let soft = LeastSquares::of(criterion.weighted(near.as_ref().unwrap_or(&first), Some(SOFT)), budget);
        let searched = soft.search(start, &budget.share_of_time(EARLY_SHARE));
        let mut projection = soft.on_sample();
        let has_gained =
            incumbent.offer(searched.candidates.iter().filter_map(|end| projection.project(&end.x)), &finishing);
        last_search = Some(searched);
        if !has_gained || budget.is_over() {
            break;
        }
    }
    let (assessment, trial) = incumbent.best?;
    Some(Reweighted { assessment, trial, searched: last_search })
}
