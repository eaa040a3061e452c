//! One least-squares problem, from its search on a sample of the rows to its best fits on all of them.

use crate::budget::{Activity, Budget, Stream};
use crate::least_squares::{
    Data, FINE, Projection, ROUGH, Residuals, Separation, Structure, Symmetries, Trial, joined,
};
use crate::linalg::gather;
use crate::local::Goal;
use crate::nlp::Found;
use crate::outcome::Stop;
use crate::search::{Arm, Evaluator, Pause, Search, SearchOptions};
use crate::sorting::SortByValue;
use std::sync::Arc;

/// The search gives up after so many evaluations that met no parameters at which the model has a value.
const FRUITLESS_STEPS: u64 = 30_000;
/// Waves past the Nyquist limit are tried if the best fit leaves more than this share of the variation, with one part
/// in so many of the work. They are believed only if they leave less than the share `FAR_BETTER` of what it left.
const POOR_FIT: f64 = 0.1;
const PARTS_FOR_FAST_WAVES: u64 = 20;
const FAR_BETTER: f64 = 0.5;
/// A candidate within this factor of the best on a sample of the rows may be the best on all of them.
const CONTENDER: f64 = 1.2;
const MOST_CONTENDERS: usize = 8;
/// Fits that leave less than this share of the data are all exact, and so all contenders.
const EXACT: f64 = 1e-24;
/// Candidates whose parameters all differ by less than this share lead to one minimum.
const SAME_BASIN: f64 = 0.03;
/// The evaluations of a descent to the bottom.
pub const EVALUATIONS: usize = 1000;
/// With more rows than this, only the best candidate is finished, in fewer evaluations.
const MANY_ROWS: usize = 120_000;
const EVALUATIONS_ON_MANY_ROWS: usize = 60;
/// A descent that needs more evaluations than this has not settled.
const SETTLING: usize = 60;
/// Groups and shared parameters take turns so many times, while a turn gains this share.
const MOST_ALTERNATIONS: usize = 10;
const ALTERNATION_GAIN: f64 = 1e-8;

pub struct LeastSquares {
    /// The rows that a search looks at.
    pub sample: Arc<Residuals>,
    pub all: Residuals,
    pub separation: Separation,
}

/// Rows that have parameters of their own, which no other rows read.
#[derive(Default)]
pub struct Group {
    pub segments: Vec<usize>,
    /// Those of its parameters that are free, ascending.
    pub members: Vec<usize>,
}

/// What a search found, and what it learnt of the model.
#[derive(Default)]
pub struct Searched {
    /// The nonlinear parameters of good fits, best first. Each value is the share of the data that is left unexplained.
    pub candidates: Vec<Found>,
    pub runs: usize,
    /// The runs that reached the best value.
    pub agreeing: usize,
    pub evaluations: u64,
    pub stop: Option<Stop>,
    pub symmetries: Symmetries,
}

impl Group {
    /// Its members' values, among all the parameters.
    pub fn values(&self, parameters: &[f64]) -> Vec<f64> {
        gather(parameters, &self.members)
    }

    pub fn set(&self, values: &[f64], parameters: &mut [f64]) {
        self.members.iter().zip(values).for_each(|(&i, &x)| parameters[i] = x);
    }
}

impl Searched {
    /// With no search, and one candidate.
    pub fn only(x: Vec<f64>) -> Self {
        Self { candidates: vec![Found { x, value: 0.0 }], ..Self::default() }
    }
}

fn best_value(searched: &Searched) -> f64 {
    searched.candidates.first().map_or(f64::INFINITY, |best| best.value)
}

/// Searches until runs agree, or until the time limit if there is one.
fn search_to_the_end(
    evaluator: Arc<dyn Evaluator>,
    arms: Vec<Arm>,
    options: SearchOptions,
    budget: &Budget,
) -> Searched {
    let mut search = Search::new(evaluator, arms, options);
    let mut stop = None;
    while stop.is_none() && (search.steps() < FRUITLESS_STEPS || !search.candidates().is_empty()) {
        let runs = if search.candidates().is_empty() { 2 * search.runs() + 2 } else { usize::MAX };
        stop = search.run(Pause { runs, value: f64::NEG_INFINITY, persists: budget.has_deadline() }, budget);
    }
    Searched {
        candidates: search.candidates().to_vec(),
        runs: search.witnesses().runs,
        agreeing: search.witnesses().hits.len(),
        evaluations: search.steps(),
        stop,
        ..Searched::default()
    }
}

impl LeastSquares {
    pub fn of(data: Data, budget: &Budget) -> Self {
        let separation = Separation::of(&data, budget);
        Self::new(data, separation, budget)
    }

    pub fn new(data: Data, separation: Separation, budget: &Budget) -> Self {
        let sample = data.sample(&mut budget.random(Stream::Rows));
        Self {
            sample: Residuals::new(sample, ROUGH, &budget.with_grace()).into(),
            all: Residuals::new(data, FINE, &budget.with_grace()),
            separation,
        }
    }

    pub fn on_sample(&self) -> Projection<'_> {
        Projection::new(&self.sample, &self.separation)
    }

    pub fn on_all_rows(&self) -> Projection<'_> {
        Projection::new(&self.all, &self.separation)
    }

    pub fn is_of_a_group(&self, parameter: usize) -> bool {
        self.all.data.formulas.families[parameter].is_some() && self.separation.held[parameter].is_nan()
    }

    /// All its rows, in groups. Those that have no parameter of their own are a group for each segment.
    pub fn groups(&self) -> Vec<Group> {
        let data = &self.all.data;
        let mut groups: Vec<Group> = data.segments.iter().map(|_| Group::default()).collect();
        for (k, first) in joined(data, |&i| self.is_of_a_group(i)).into_iter().enumerate() {
            groups[first].segments.push(k);
            groups[first].members.extend(data.segments[k].reads().filter(|&i| self.is_of_a_group(i)));
        }
        groups.retain(|group| !group.segments.is_empty());
        for Group { members, .. } in &mut groups {
            members.sort_unstable();
            members.dedup();
        }
        groups
    }

    /// The groups that have nonlinear parameters. If there are several, each is best worked on alone.
    pub fn nonlinear_groups(&self) -> Vec<Group> {
        let nonlinear = &self.separation.nonlinear;
        if !nonlinear.iter().any(|&i| self.is_of_a_group(i)) {
            return Vec::new();
        }
        let mut groups = self.groups();
        groups.retain(|group| group.members.iter().any(|i| nonlinear.binary_search(i).is_ok()));
        groups
    }

    /// The free parameters that belong to no group.
    pub fn shared(&self) -> Vec<usize> {
        let free = self.separation.nonlinear.iter().copied().chain(self.separation.linear());
        free.filter(|&i| !self.is_of_a_group(i)).collect()
    }

    /// The separation for some of its `data`, with these parameters held at their `values` too.
    pub fn holding(&self, data: &Data, parameters: &[usize], values: &[f64], budget: &Budget) -> Separation {
        let mut held = self.separation.held.clone();
        parameters.iter().for_each(|&i| held[i] = values[i]);
        Separation::new(data, self.separation.variables.clone(), held, budget)
    }

    /// The problem of some segments alone, with these parameters held at their `values`.
    pub fn part(&self, segments: &[usize], held: &[usize], values: &[f64], budget: &Budget) -> Self {
        let data = self.all.data.with_segments(segments.iter().map(|&k| self.all.data.segments[k].clone()));
        let separation = self.holding(&data, held, values, budget);
        Self::new(data, separation, budget)
    }

    /// Does some work on each group's own problem, in which the shared parameters are held at their `values`.
    pub fn each_alone<T: Send>(
        &self,
        groups: &[Group],
        values: &[f64],
        budget: &Budget,
        work: impl Fn(&Group, &Self) -> T + Sync,
    ) -> Vec<T> {
        let shared = self.shared();
        budget.map(groups.len(), |k| work(&groups[k], &self.part(&groups[k].segments, &shared, values, budget)))
    }

    /// The fit on all its rows that has the nonlinear ones among these parameters.
    pub fn fit_at(&self, parameters: &[f64]) -> Option<Trial> {
        self.on_all_rows().project(&self.separation.nonlinear_part(parameters))
    }

    /// The best fit below `start`, for a problem of several `groups`.
    ///
    /// A descent has one damping, so a group that runs away would hold back all the others. So each descends alone, and
    /// those that do not settle are held while the shared parameters move.
    fn bottom_by_groups(&self, groups: &[Group], start: &[f64], budget: &Budget) -> Option<Trial> {
        let has_shared = !self.shared().is_empty();
        let mut best = self.on_all_rows().bottom(start, if has_shared { SETTLING } else { 0 }, budget)?;
        for _ in 0..MOST_ALTERNATIONS {
            let mut values = best.parameters.clone();
            let ends = self.each_alone(groups, &best.parameters, budget, |group, alone| {
                let start = alone.separation.nonlinear_part(&best.parameters);
                let descent = alone.on_all_rows().descend(&start, &Goal::bottom(EVALUATIONS), budget);
                Some((group.values(&descent.end?.parameters), descent.evaluations > SETTLING))
            });
            let mut unsettled = Vec::new();
            for (group, (own, is_unsettled)) in groups.iter().zip(ends).filter_map(|(group, end)| Some((group, end?))) {
                group.set(&own, &mut values);
                unsettled.extend(
                    group.members.iter().filter(|i| is_unsettled && self.separation.nonlinear.binary_search(i).is_ok()),
                );
            }
            if has_shared {
                let separation = self.holding(&self.all.data, &unsettled, &values, budget);
                let end = Projection::new(&self.all, &separation).bottom(
                    &separation.nonlinear_part(&values),
                    EVALUATIONS,
                    budget,
                );
                values = end.map_or(values, |end| end.parameters);
            }
            let Some(next) = self.fit_at(&values) else { break };
            let is_last = !has_shared || unsettled.is_empty() || next.rss > (1.0 - ALTERNATION_GAIN) * best.rss;
            best = next;
            if is_last || budget.is_over() {
                break;
            }
        }
        Some(best)
    }

    /// Searches all groups of rows together. `start` has all the parameters, with NaN for those that are not given.
    pub fn search_whole(&self, start: &[f64], budget: &Budget) -> Searched {
        if self.separation.nonlinear.is_empty() {
            return Searched::only(Vec::new());
        }
        let start = Some(self.separation.nonlinear_part(start)).filter(|x| x.iter().any(|x| !x.is_nan()));
        let options = |stream| SearchOptions { fills_time: true, target: None, start: start.clone(), stream };
        let structure = Structure::of(self.sample.clone(), &self.all.data, &self.separation, budget);
        let mut searched = search_to_the_end(structure.projected.clone(), structure.arms(), options(1), budget);

        let is_poor = best_value(&searched) * self.sample.size > POOR_FIT * self.sample.data.variation();
        if is_poor
            && !budget.is_over()
            && let Some((evaluator, arms)) = structure.with_fast_waves()
        {
            let briefly = budget.with_work(budget.work() / PARTS_FOR_FAST_WAVES);
            let faster = search_to_the_end(evaluator, arms, options(0), &briefly);
            if best_value(&faster) < FAR_BETTER * best_value(&searched) {
                searched = faster;
            }
        }
        Searched { symmetries: structure.symmetries, ..searched }
    }

    /// The candidates that may be best, after their descents on all the rows, best first. If there is no time for those,
    /// it is the best fit on the sample.
    pub fn finish(&self, candidates: &[Found], budget: &Budget) -> Vec<Trial> {
        let is_long = self.all.data.rows() > MANY_ROWS;
        let evaluations = if is_long { EVALUATIONS_ON_MANY_ROWS } else { EVALUATIONS };
        let mut projection = self.on_all_rows();
        let groups = self.nonlinear_groups();
        let mut ends = Vec::new();
        for start in contenders(candidates, if is_long { 1 } else { MOST_CONTENDERS }) {
            ends.extend(budget.account(Activity::Phase("finish"), |_| match &groups[..] {
                [] | [_] => projection.bottom(start, evaluations, budget),
                groups => self.bottom_by_groups(groups, start, budget),
            }));
            if !ends.is_empty() && budget.is_over() {
                break;
            }
        }
        if let Some(first) = candidates.first().filter(|_| ends.is_empty() && budget.is_over()) {
            ends.extend(self.on_sample().project(&first.x));
        }
        ends.sort_ascending(|end| end.rss);
        ends
    }
}

/// The best candidate of each basin that may be the best on all the rows.
fn contenders(candidates: &[Found], most: usize) -> Vec<&[f64]> {
    let are_alike =
        |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= SAME_BASIN * a.abs().max(b.abs()));
    let mut contenders: Vec<&[f64]> = Vec::new();
    for candidate in candidates.iter().take_while(|other| other.value <= CONTENDER * candidates[0].value + EXACT) {
        if contenders.len() < most && !contenders.iter().any(|known| are_alike(known, &candidate.x)) {
            contenders.push(&candidate.x);
        }
    }
    contenders
}
