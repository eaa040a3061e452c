//! One least-squares problem, from its search on a sample of the rows to its best fits on all of them.

use crate::budget::{Activity, Budget, Stream};
use crate::least_squares::{Data, FINE, LikeTerms, Projection, ROUGH, Residuals, Separation, Structure, Trial};
use crate::nlp::Found;
use crate::outcome::Stop;
use crate::search::{Arm, Evaluator, Pause, Search, SearchOptions};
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

pub struct LeastSquares {
    /// The rows that a search looks at.
    pub sample: Arc<Residuals>,
    pub all: Residuals,
    pub separation: Separation,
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
    /// The parameters that are added to the argument of a wave.
    pub phases: Vec<usize>,
    pub like_terms: Option<LikeTerms>,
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
        Searched { phases: structure.phases().to_vec(), like_terms: structure.like_terms, ..searched }
    }

    /// The candidates that may be best, after their descents on all the rows, best first. If there is no time for those,
    /// it is the best fit on the sample.
    pub fn finish(&self, candidates: &[Found], budget: &Budget) -> Vec<Trial> {
        let is_long = self.all.data.rows() > MANY_ROWS;
        let evaluations = if is_long { EVALUATIONS_ON_MANY_ROWS } else { EVALUATIONS };
        let mut projection = self.on_all_rows();
        let mut ends = Vec::new();
        for start in contenders(candidates, if is_long { 1 } else { MOST_CONTENDERS }) {
            ends.extend(budget.account(Activity::Phase("finish"), |_| projection.bottom(start, evaluations, budget)));
            if !ends.is_empty() && budget.is_over() {
                break;
            }
        }
        if let Some(first) = candidates.first().filter(|_| ends.is_empty() && budget.is_over()) {
            ends.extend(self.on_sample().project(&first.x));
        }
        ends.sort_by(|a, b| a.rss.total_cmp(&b.rss));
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
