//! The search over many groups of rows: a few together, and then each of the others alone.

use super::problem::{Group, LeastSquares, Searched};
use super::ties;
use crate::budget::{Activity, Budget, SEARCH_SHARE};
use crate::least_squares::{Symmetries, Trial};
use crate::linalg::median;
use crate::local::Goal;
use crate::nlp::Found;
use crate::sorting::SortByValue;

/// The search's part of a time limit if it sees only a sample of the rows, since the finish on all of them is then slow.
const SEARCH_SHARE_ON_A_SAMPLE: f64 = 0.7;
/// Of many groups that share parameters, so many are searched together, in this part of a time limit.
const LEADING_GROUPS: usize = 3;
const LEADING_SHARE: f64 = 0.5;
/// Each other group begins at their parameters. Then the groups are searched, the worst first: all that fit so many times
/// worse than is usual, and more until so many searches in a row have gained nothing.
const POOR_GROUP: f64 = 3.0;
const FRUITLESS_SEARCHES: usize = 4;
/// A search gains if it takes this share off a group's sum of squares.
const CLEAR_GAIN: f64 = 1e-4;
/// The work is divided by these for the search of a poor group, and of another.
const POOR_DIVISOR: u64 = 400;
const OTHER_DIVISOR: u64 = 4000;
/// The evaluations of a descent in one group.
const EVALUATIONS: usize = 60;

/// The best fit so far of one group.
struct GroupFit {
    /// Its members' values.
    values: Vec<f64>,
    rss: f64,
    /// The sum of squares for each degree of freedom.
    variance: f64,
}

impl GroupFit {
    fn of(group: &Group, fit: Option<Trial>) -> Self {
        let Some(Trial { parameters, rss, rows, .. }) = fit else {
            return Self { values: Vec::new(), rss: f64::INFINITY, variance: f64::INFINITY };
        };
        // A group that has no more rows than parameters is suspect unless it is fitted exactly.
        let freedom = (rows.saturating_sub(group.members.len()) as f64).max(f64::EPSILON);
        Self { values: group.values(&parameters), rss, variance: rss / freedom }
    }
}

impl LeastSquares {
    /// `start` has all the parameters, with NaN for those that are not given.
    pub fn search(&self, start: &[f64], budget: &Budget) -> Searched {
        let is_sampled = self.sample.data.rows() < self.all.data.rows();
        let budget = &budget.share_of_time(if is_sampled { SEARCH_SHARE_ON_A_SAMPLE } else { SEARCH_SHARE });
        let groups = self.nonlinear_groups();
        let has_many_blocks = self.separation.blocks.len() > LEADING_GROUPS && !self.separation.nonlinear.is_empty();
        if has_many_blocks || groups.len() > 1 {
            return self.search_by_groups(&groups, start, budget);
        }
        self.search_together(start, budget)
    }

    fn search_together(&self, start: &[f64], budget: &Budget) -> Searched {
        budget.account(Activity::Phase("search"), |tally| {
            let searched = self.search_whole(start, budget);
            tally.work = searched.evaluations * self.sample.cost;
            searched
        })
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

    /// The groups that are searched together. If they share nothing, it is the longest. Otherwise they are all of a few,
    /// or some that are spread evenly or have only shared parameters.
    fn leading_groups(&self) -> Vec<Group> {
        let mut groups = self.groups();
        if self.shared().is_empty() {
            let rows = |group: &Group| group.segments.iter().map(|&k| self.all.data.segments[k].rows()).sum::<usize>();
            groups.sort_by_cached_key(|group| (group.members.is_empty(), std::cmp::Reverse(rows(group))));
            groups.truncate(1);
        } else if self.separation.blocks.len() > LEADING_GROUPS {
            let last = groups.len() - 1;
            let is_spread = |k: usize| (0..LEADING_GROUPS).any(|j| k == j * last / (LEADING_GROUPS - 1));
            let numbered = groups.into_iter().enumerate();
            let chosen = numbered.filter(|(k, group)| is_spread(*k) || group.members.is_empty());
            groups = chosen.map(|(_, group)| group).take(LEADING_GROUPS).collect();
        }
        groups
    }

    /// For the problem of one group: the best fit below each of the `examples`, which have values for its members.
    fn fit_like(&self, group: &Group, examples: &[Vec<f64>], budget: &Budget) -> GroupFit {
        let start = |example: &Vec<f64>| {
            let within = |(&i, x): (&usize, &f64)| x.clamp(self.separation.range(i).lo, self.separation.range(i).hi);
            let own = group.members.iter().zip(example).filter(|(i, _)| self.separation.nonlinear.contains(i));
            own.map(within).collect::<Vec<f64>>()
        };
        let starts = examples.iter().filter(|x| x.len() == group.members.len()).map(start);
        GroupFit::of(group, self.best_below(starts.filter(|x| !x.iter().any(|x| x.is_nan())), budget))
    }

    /// Searches the groups whose `fits` are worst. The shared parameters have their `values`.
    fn search_the_worst(
        &self,
        groups: &[Group],
        fits: &mut [GroupFit],
        values: &[f64],
        start: &[f64],
        budget: &Budget,
    ) {
        let usual = median(fits.iter().map(|fit| fit.variance)).unwrap_or(0.0);
        let shared = self.shared();
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_descending(|&k| fits[k].variance);
        let mut fruitless = 0;
        for k in order {
            let is_poor = fits[k].variance > POOR_GROUP * usual;
            if (!is_poor && fruitless >= FRUITLESS_SEARCHES) || budget.is_over() {
                break;
            }
            let alone = self.part(&groups[k].segments, &shared, values, budget);
            let work = budget.work() / if is_poor { POOR_DIVISOR } else { OTHER_DIVISOR };
            let share = budget.share_of_time(1.0 / groups.len() as f64).with_work(work);
            let found = GroupFit::of(&groups[k], alone.best_of(&alone.search_together(start, &share), budget));
            fruitless += 1;
            if found.rss < (1.0 - CLEAR_GAIN) * fits[k].rss {
                fits[k] = found;
                fruitless = 0;
            }
        }
    }

    /// With the shared parameters known, the groups are independent, so the work is linear in their number.
    fn search_by_groups(&self, groups: &[Group], start: &[f64], budget: &Budget) -> Searched {
        let leading = self.leading_groups();
        let segments: Vec<usize> = leading.iter().flat_map(|group| &group.segments).copied().collect();
        let together = self.part(&segments, &[], &[], budget);
        let searched = together.search_together(start, &budget.share_of_time(LEADING_SHARE));
        let Some(best) = together.best_of(&searched, budget) else { return Searched::default() };
        // The others take their signs from these.
        let mut values = ties::plainest(&together, &searched.symmetries, best, start, budget).parameters;
        // The leading groups may not read every parameter that is shared, or that only one group has.
        for &i in self.separation.nonlinear.iter().chain(&self.shared()) {
            values[i] = if values[i].is_nan() { 1.0 } else { values[i] };
        }

        let mut fits = self.each_alone(groups, &values, budget, |group, alone| {
            let is_leading = leading.iter().any(|other| other.members == group.members);
            let models = if is_leading { std::slice::from_ref(group) } else { &leading };
            let mut examples: Vec<Vec<f64>> = models.iter().map(|other| other.values(&values)).collect();
            examples.push(group.values(start));
            alone.fit_like(group, &examples, budget)
        });
        self.search_the_worst(groups, &mut fits, &values, start, budget);
        if fits.iter().any(|fit| fit.rss == f64::INFINITY) {
            return Searched::default();
        }
        groups.iter().zip(&fits).for_each(|(group, fit)| group.set(&fit.values, &mut values));
        let candidates = vec![Found { x: self.separation.nonlinear_part(&values), value: 0.0 }];
        Searched { candidates, symmetries: Symmetries::of(&self.sample.data, &self.separation), ..searched }
    }
}
