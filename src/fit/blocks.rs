//! The search over many groups of rows: a few together, and then each of the others alone.

use super::levenberg_marquardt::descend;
use super::projection::{Projection, Trial};
use super::restarts::Searched;
use super::separation::Separation;
use super::stage::{Stage, Traits};
use crate::budget::{Budget, SEARCH_SHARE};
use crate::linalg::median;
use crate::local::Goal;
use crate::nlp::Found;

// All of these were chosen by trial.
/// The search's part of a time limit if it sees only a sample of the rows, since the finish on all of them is then slow.
const SEARCH_SHARE_ON_A_SAMPLE: f64 = 0.7;
/// Of many groups, so many are searched together. Each of the others begins at their parameters, and is searched only if
/// it then fits so many times worse than is usual.
const LEADING_BLOCKS: usize = 3;
const POOR_BLOCK: f64 = 3.0;
/// The part of a time limit for the leading groups.
const LEADING_SHARE: f64 = 0.5;
/// Of the descent in one group.
const EVALUATIONS: usize = 60;

impl Stage {
    /// `start` has all the parameters, with NaN for those that are not given.
    pub fn search(&self, start: &[f64], budget: &Budget) -> (Searched, Traits) {
        let is_sampled = self.few.data.rows() < self.all.data.rows();
        let budget = &budget.share_of_time(if is_sampled { SEARCH_SHARE_ON_A_SAMPLE } else { SEARCH_SHARE });
        if self.separation.blocks.len() > LEADING_BLOCKS && !self.separation.nonlinear.is_empty() {
            (self.by_blocks(start, budget), Traits::default())
        } else {
            self.search_whole(start, budget)
        }
    }

    /// The problem of some blocks alone, with the shared parameters free or held at these values.
    fn of_blocks(&self, blocks: &[usize], shared: Option<&[f64]>, budget: &Budget) -> Self {
        let segments = blocks.iter().flat_map(|&block| &self.separation.blocks[block].segments);
        let data = self.all.data.with_segments(segments.map(|&k| self.all.data.segments[k].clone()));
        let mut held = self.separation.held.clone();
        for (values, i) in shared
            .iter()
            .flat_map(|values| self.separation.shared.iter().map(move |&k| (values, self.separation.nonlinear[k])))
        {
            held[i] = values[i];
        }
        let separation = Separation::new(&data, self.separation.variables.clone(), held, budget);
        Self::new(data, separation, budget)
    }

    fn best_of(&self, starts: impl Iterator<Item = Vec<f64>>, budget: &Budget) -> Option<Trial> {
        let mut projection = Projection::new(&self.few, &self.separation);
        let goal = Goal { resolution: self.few.precision, ..Goal::bottom(EVALUATIONS) };
        starts.filter_map(|x| descend(&mut projection, &x, &goal, budget).end).min_by(|a, b| a.rss.total_cmp(&b.rss))
    }

    fn searched_alone(&self, start: &[f64], budget: &Budget) -> Option<Trial> {
        self.best_of(self.search(start, budget).0.candidates.into_iter().take(1).map(|found| found.x), budget)
    }

    /// With the shared parameters known, the groups are independent, so the work is linear in their number.
    fn by_blocks(&self, start: &[f64], budget: &Budget) -> Searched {
        let Separation { blocks, nonlinear, shared, .. } = &self.separation;
        let mut leading: Vec<usize> =
            (0..LEADING_BLOCKS).map(|k| k * (blocks.len() - 1) / (LEADING_BLOCKS - 1)).collect();
        leading.extend((0..blocks.len()).filter(|&k| blocks[k].own.is_empty() && blocks[k].linear.is_empty()));
        leading.sort_unstable();
        leading.dedup();
        let first = self.of_blocks(&leading, None, budget);
        let searched = if first.separation.blocks.len() > LEADING_BLOCKS {
            self.of_blocks(&leading[..LEADING_BLOCKS], None, budget)
        } else {
            first
        };
        let (found, _) = searched.search(start, &budget.share_of_time(LEADING_SHARE));
        let Some(best) = searched.best_of(found.candidates.iter().take(1).map(|own| own.x.clone()), budget) else {
            return found;
        };
        let mut values = best.parameters;
        shared
            .iter()
            .for_each(|&k| values[nonlinear[k]] = Some(values[nonlinear[k]]).filter(|x| !x.is_nan()).unwrap_or(1.0));

        let members = |block: usize| blocks[block].own.iter().map(|&k| nonlinear[k]).collect::<Vec<_>>();
        let models: Vec<Vec<f64>> =
            leading.iter().map(|&block| members(block).iter().map(|&i| values[i]).collect()).collect();
        let alone: Vec<(usize, Stage)> = (0..blocks.len())
            .filter(|&k| !blocks[k].own.is_empty())
            .map(|k| (k, self.of_blocks(&[k], Some(&values), budget)))
            .collect();
        let fitted = budget.map(alone.len(), |k| {
            let own = members(alone[k].0);
            let stage = &alone[k].1;
            let given: Vec<f64> = own.iter().map(|&i| start[i]).collect();
            let starts =
                models.iter().chain([&given]).filter(|x| x.len() == own.len() && !x.iter().any(|x| x.is_nan()));
            let value = |x: &[f64], i: usize| {
                own.iter().position(|&j| j == i).map_or(f64::NAN, |place| {
                    x[place].clamp(stage.separation.range(i).lo, stage.separation.range(i).hi)
                })
            };
            stage.best_of(starts.map(|x| stage.separation.nonlinear.iter().map(|&i| value(x, i)).collect()), budget)
        });
        let usual = median(fitted.iter().flatten().map(|own| own.rss / own.rows as f64)).unwrap_or(0.0);
        for ((block, stage), own) in alone.iter().zip(fitted) {
            let is_poor = own.as_ref().is_none_or(|own| own.rss / own.rows as f64 > POOR_BLOCK * usual);
            let again = (is_poor && !budget.is_over())
                .then(|| stage.searched_alone(start, &budget.share_of_time(1.0 / alone.len() as f64)))
                .flatten();
            let Some(best) = own.into_iter().chain(again).min_by(|a, b| a.rss.total_cmp(&b.rss)) else {
                return Searched::default();
            };
            members(*block).into_iter().for_each(|i| values[i] = best.parameters[i]);
        }
        Searched { candidates: vec![Found { x: self.separation.nonlinear_part(&values), value: 0.0 }], ..found }
    }
}
