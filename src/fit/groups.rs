//! The search over many groups of rows: a few together, and then each of the others alone.

use super::problem::{LeastSquares, Searched};
use crate::budget::{Activity, Budget, SEARCH_SHARE};
use crate::least_squares::{Separation, Trial};
use crate::linalg::median;
use crate::local::Goal;

/// The search's part of a time limit if it sees only a sample of the rows, since the finish on all of them is then slow.
const SEARCH_SHARE_ON_A_SAMPLE: f64 = 0.7;
/// Of many groups, so many are searched together, in this part of a time limit.
const LEADING_BLOCKS: usize = 3;
const LEADING_SHARE: f64 = 0.5;
/// Each other group begins at their parameters, and is searched only if it then fits so many times worse than is usual.
const POOR_BLOCK: f64 = 3.0;
/// The evaluations of a descent in one group.
const EVALUATIONS: usize = 60;

fn mean_square(fit: &Trial) -> f64 {
    fit.rss / fit.rows as f64
}

impl LeastSquares {
    /// `start` has all the parameters, with NaN for those that are not given.
    pub fn search(&self, start: &[f64], budget: &Budget) -> Searched {
        let is_sampled = self.sample.data.rows() < self.all.data.rows();
        let budget = &budget.share_of_time(if is_sampled { SEARCH_SHARE_ON_A_SAMPLE } else { SEARCH_SHARE });
        if self.separation.blocks.len() > LEADING_BLOCKS && !self.separation.nonlinear.is_empty() {
            return self.search_by_blocks(start, budget);
        }
        budget.account(Activity::Phase("search"), |tally| {
            let searched = self.search_whole(start, budget);
            tally.work = searched.evaluations * self.sample.cost;
            searched
        })
    }

    /// The problem of some blocks alone. The shared parameters are held at `values`, if those are given.
    fn of_blocks(&self, blocks: &[usize], values: Option<&[f64]>, budget: &Budget) -> Self {
        let segments = blocks.iter().flat_map(|&block| &self.separation.blocks[block].segments);
        let data = self.all.data.with_segments(segments.map(|&k| self.all.data.segments[k].clone()));
        let mut held = self.separation.held.clone();
        if let Some(values) = values {
            self.parameters_at(&self.separation.shared).into_iter().for_each(|i| held[i] = values[i]);
        }
        let separation = Separation::new(&data, self.separation.variables.clone(), held, budget);
        Self::new(data, separation, budget)
    }

    /// The parameters at these places among the nonlinear ones.
    fn parameters_at(&self, places: &[usize]) -> Vec<usize> {
        places.iter().map(|&k| self.separation.nonlinear[k]).collect()
    }

    /// The lowest end of descents from some nonlinear parameters.
    fn best_below(&self, starts: impl IntoIterator<Item = Vec<f64>>, budget: &Budget) -> Option<Trial> {
        let mut projection = self.on_sample();
        let goal = Goal { resolution: self.sample.precision, ..Goal::bottom(EVALUATIONS) };
        let ends = starts.into_iter().filter_map(|x| projection.descend(&x, &goal, budget).end);
        ends.min_by(|a, b| a.rss.total_cmp(&b.rss))
    }

    fn best_of(&self, searched: &Searched, budget: &Budget) -> Option<Trial> {
        self.best_below(searched.candidates.first().map(|best| best.x.clone()), budget)
    }

    /// The blocks that are searched together: some that are spread evenly, or that have only shared parameters.
    fn leading_blocks(&self) -> Vec<usize> {
        let blocks = &self.separation.blocks;
        let mut leading: Vec<usize> =
            (0..LEADING_BLOCKS).map(|k| k * (blocks.len() - 1) / (LEADING_BLOCKS - 1)).collect();
        leading.extend((0..blocks.len()).filter(|&k| blocks[k].private.is_empty() && blocks[k].linear.is_empty()));
        leading.sort_unstable();
        leading.dedup();
        leading.truncate(LEADING_BLOCKS);
        leading
    }

    /// For the problem of one block: the best fit below each of the `examples`, which have values for its `members`.
    fn fit_like(&self, members: &[usize], examples: &[Vec<f64>], budget: &Budget) -> Option<Trial> {
        let usable = examples.iter().filter(|x| x.len() == members.len() && !x.iter().any(|x| x.is_nan()));
        let start = |example: &Vec<f64>| {
            let mut parameters = self.separation.held.clone();
            for (&i, x) in members.iter().zip(example) {
                parameters[i] = x.clamp(self.separation.range(i).lo, self.separation.range(i).hi);
            }
            self.separation.nonlinear_part(&parameters)
        };
        self.best_below(usable.map(start), budget)
    }

    /// With the shared parameters known, the groups are independent, so the work is linear in their number.
    fn search_by_blocks(&self, start: &[f64], budget: &Budget) -> Searched {
        let blocks = &self.separation.blocks;
        let members = |block: usize| self.parameters_at(&blocks[block].private);
        let select = |block: usize, values: &[f64]| members(block).iter().map(|&i| values[i]).collect::<Vec<_>>();

        let leading = self.leading_blocks();
        let together = self.of_blocks(&leading, None, budget);
        let searched = together.search(start, &budget.share_of_time(LEADING_SHARE));
        let Some(best) = together.best_of(&searched, budget) else { return Searched::default() };
        let mut values = best.parameters;
        // The leading blocks may not read every shared parameter.
        for i in self.parameters_at(&self.separation.shared) {
            values[i] = if values[i].is_nan() { 1.0 } else { values[i] };
        }

        let nonlinear_blocks: Vec<usize> = (0..blocks.len()).filter(|&k| !blocks[k].private.is_empty()).collect();
        let fitted = budget.map(nonlinear_blocks.len(), |k| {
            let block = nonlinear_blocks[k];
            let alone = self.of_blocks(&[block], Some(&values), budget);
            let mut examples: Vec<Vec<f64>> = leading.iter().map(|&other| select(other, &values)).collect();
            examples.push(select(block, start));
            let fit = alone.fit_like(&members(block), &examples, budget);
            (alone, fit)
        });
        let usual = median(fitted.iter().filter_map(|(_, fit)| fit.as_ref()).map(mean_square)).unwrap_or(0.0);
        for (&block, (alone, fit)) in nonlinear_blocks.iter().zip(fitted) {
            let mut fits: Vec<Trial> = fit.into_iter().collect();
            if fits.iter().all(|fit| mean_square(fit) > POOR_BLOCK * usual) && !budget.is_over() {
                let share = budget.share_of_time(1.0 / nonlinear_blocks.len() as f64);
                fits.extend(alone.best_of(&alone.search(start, &share), &share));
            }
            let Some(best) = fits.iter().min_by(|a, b| a.rss.total_cmp(&b.rss)) else { return Searched::default() };
            members(block).into_iter().for_each(|i| values[i] = best.parameters[i]);
        }
        let candidates = Searched::only(self.separation.nonlinear_part(&values)).candidates;
        Searched { candidates, phases: Vec::new(), like_terms: None, ..searched }
    }
}
