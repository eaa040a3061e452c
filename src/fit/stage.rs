//! One least-squares problem, from the choice of its search to its best fits on all rows.

use super::data::Data;
use super::levenberg_marquardt::descend;
use super::like::Like;
use super::projection::{Projection, Trial};
use super::residuals::{FINE, ROUGH, Rows};
use super::restarts::{NOISE, Searched};
use super::scales::Scales;
use super::separation::Separation;
use super::{hopping, probes, spans, stepwise};
use crate::budget::{Budget, Stream};
use crate::local::Goal;
use crate::nlp::Found;
use crate::outcome::Stop;

// All of these were chosen by trial.
/// The most rows that a search looks at, and that one on differential equations does.
const SEARCH_ROWS: usize = 1200;
const SEARCH_ROWS_OF_EQUATIONS: usize = 300;
/// Like terms are fitted stepwise if they have so many nonlinear parameters, with this share of the work and time.
const FEWEST_STEPWISE: usize = 4;
const STEPWISE_SHARE: f64 = 0.5;
/// Any other model is probed with this share.
const PROBING_SHARE: f64 = 0.15;
/// Basin hopping has the rest. One search must gain this share on another to have found another fit.
const CLEAR_GAIN: f64 = 1e-5;
/// Fits that leave less than this share of the data are all exact.
const EXACT: f64 = 1e-24;
/// A candidate within this factor of the best on a sample of the rows may be the best on all of them.
const CONTENDER: f64 = 1.2;
const MOST_CONTENDERS: usize = 8;
pub const EVALUATIONS: usize = 1000;
/// With more rows than this, only the best candidate is finished, in fewer evaluations.
const MANY_ROWS: usize = 120_000;
const EVALUATIONS_ON_MANY_ROWS: usize = 60;

pub struct Stage {
    /// A sample of the rows, and all.
    pub few: Rows,
    pub all: Rows,
    pub separation: Separation,
}

/// What a search learns of a model from its formula.
#[derive(Default)]
pub struct Traits {
    pub phases: Vec<usize>,
    pub like: Option<Like>,
}

impl Stage {
    pub fn new(data: Data, separation: Separation, budget: &Budget) -> Self {
        let most = if data.formulas.dynamics.is_some() { SEARCH_ROWS_OF_EQUATIONS } else { SEARCH_ROWS };
        let sample = data.sample(most, &mut budget.random(Stream::Rows));
        Self {
            few: Rows::new(sample, ROUGH, &budget.with_grace()),
            all: Rows::new(data, FINE, &budget.with_grace()),
            separation,
        }
    }

    /// Searches all groups of rows together.
    pub fn search_whole(&self, start: &[f64], budget: &Budget) -> (Searched, Traits) {
        let Self { few, all, separation } = self;
        if separation.nonlinear.is_empty() {
            return (
                Searched { candidates: vec![Found { x: Vec::new(), value: 0.0 }], ..Searched::default() },
                Traits::default(),
            );
        } else if few.data.segments.iter().any(|segment| segment.experiment.is_some()) {
            return (spans::run(few, separation, start, budget), Traits::default());
        }
        let scales = Scales::infer(separation, &few.data, &all.data, budget);
        let like = Like::of(&few.data, separation);
        let suits_steps = |like: &&Like| {
            like.terms.len() * (like.terms[0].len() - 1) >= FEWEST_STEPWISE
                && (like.centre.is_some() || !scales.waves.is_empty())
        };
        let share = budget.share(STEPWISE_SHARE);
        let searched = match like
            .as_ref()
            .filter(suits_steps)
            .and_then(|like| stepwise::run(few, separation, &scales, like, start, &share))
        {
            Some(stepped) if stepped.stop == Some(Stop::Agreement) => stepped,
            Some(stepped) if !stepped.candidates.is_empty() => {
                let rest = budget.with_work(budget.work() - share.work());
                let hopped = hopping::run(few, separation, &scales, &stepped.candidates[0].x, &rest);
                // Its first run began at that best, and so is no witness of it.
                if hopped.best() < (1.0 - CLEAR_GAIN) * stepped.best() {
                    hopped
                } else {
                    Searched { stop: budget.halt().or(stepped.stop), ..stepped }
                }
            }
            _ => self.probe_and_hop(&scales, &separation.nonlinear_part(start), budget),
        };
        (searched, Traits { phases: scales.waves.phases, like })
    }

    /// `start` has the nonlinear parameters.
    fn probe_and_hop(&self, scales: &Scales, start: &[f64], budget: &Budget) -> Searched {
        let Self { few, separation, .. } = self;
        let probed = probes::run(few, separation, scales, start, &budget.share(PROBING_SHARE));
        let is_settled =
            probed.stop == Some(Stop::Agreement) && probes::leaves_noise(few, separation, &probed.candidates[0].x);
        if is_settled {
            return probed;
        }
        let hopped = hopping::run(few, separation, scales, start, budget);
        if probed.best() < (1.0 - CLEAR_GAIN) * hopped.best() - NOISE {
            Searched { stop: budget.halt().or(probed.stop), steps: probed.steps + hopped.steps, ..probed }
        } else {
            Searched { steps: probed.steps + hopped.steps, ..hopped }
        }
    }

    /// The candidates that may be best, after their descents on all the rows, best first. If there is no time for those,
    /// it is the best fit on the sample.
    pub fn finish(&self, candidates: &[Found], budget: &Budget) -> Vec<Trial> {
        let mut projection = Projection::new(&self.all, &self.separation);
        let (most, evaluations) = if self.all.data.rows() > MANY_ROWS {
            (1, EVALUATIONS_ON_MANY_ROWS)
        } else {
            (MOST_CONTENDERS, EVALUATIONS)
        };
        let mut ends = Vec::new();
        for start in candidates.iter().take_while(|own| own.value <= CONTENDER * candidates[0].value + EXACT).take(most)
        {
            ends.extend(descend(&mut projection, &start.x, &Goal::bottom(evaluations), budget).end);
            if !ends.is_empty() && budget.is_over() {
                break;
            }
        }
        if let Some(first) = candidates.first().filter(|_| ends.is_empty() && budget.is_over()) {
            ends.extend(Projection::new(&self.few, &self.separation).project(&first.x));
        }
        ends.sort_by(|a, b| a.rss.total_cmp(&b.rss));
        ends
    }
}
