//! Least squares with no start values.
//!
//! The rows are split into segments (`data`), each with a compiled `formula`, which all that follows sees through
//! `residuals`. Parameters that enter linearly are solved for (`separation`, `projection`), and descents in the others are
//! by `levenberg_marquardt`. A `stage` searches a sample of the rows: by `probes` and basin `hopping` on `scales` from the data,
//! `stepwise` for a sum of like terms, or over growing `spans` for differential equations, and many groups by `blocks`.
//! A `criterion` turns a robust
//! loss and constraints into such stages. `ties` chooses among equal fits, and `statistics` and `profile` say how well
//! the data fix the result. `rounding` keeps all of them from following its errors.

mod blocks;
mod conditions;
mod criterion;
mod data;
mod formula;
mod hopping;
mod levenberg_marquardt;
mod like;
mod likelihood;
mod limit;
mod plain;
mod prediction;
mod probes;
mod profile;
mod projection;
mod residuals;
mod restarts;
mod rounding;
mod runaway;
mod scales;
mod separation;
mod sizes;
mod spans;
mod stage;
mod statistics;
mod stepwise;
#[cfg(test)]
mod tests;
mod ties;
mod trajectories;
mod units;
mod waves;

pub use data::{Data, Frame, Segment, Series, split};
pub use formula::Formulas;
pub use likelihood::standard_errors;
pub use prediction::Predictor;
pub use statistics::{Uncertainty, quantile};

use crate::budget::Budget;
use crate::error::Error;
use crate::limits;
use crate::nlp::Found;
use crate::outcome::{Loss, Stop};
use criterion::{Criterion, RIGID, SOFT, Standing};
use projection::{Projection, Trial};
use restarts::Searched;
use separation::Separation;
use stage::{Stage, Traits};

/// The most searches that follow the first under a robust loss, each weighted by the best fit so far.
const MOST_REWEIGHTED: usize = 3;
/// The candidates of each search that are settled under the criterion.
const SETTLED_CANDIDATES: usize = 4;
/// The part of a time limit for a search that other long work follows.
const EARLY_SHARE: f64 = 0.4;

pub struct Job<'a> {
    /// All the parameters, with NaN for those that are not given.
    pub start: &'a [f64],
    /// Whether only the descent from there is wanted.
    pub is_local: bool,
    pub loss: Option<Loss>,
    pub loss_scale: Option<f64>,
    /// Whether the weights are one over true standard deviations.
    pub is_absolute: bool,
    /// Of the profile intervals, if they are wanted.
    pub confidence: Option<f64>,
}

pub struct Fitted {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// The robust loss and its scale.
    pub loss: Option<(f64, f64)>,
    pub degrees_of_freedom: usize,
    pub uncertainty: Uncertainty,
    /// What multiplies its covariance.
    pub variance: f64,
    pub intervals: Option<Vec<[Option<f64>; 2]>>,
    /// Other parameters that fit as well, with their sums of squares.
    pub alternatives: Vec<(Vec<f64>, f64)>,
    /// The parameters whose best value is infinite.
    pub runaways: Vec<usize>,
    /// The independent searches, and how many of them reached the best fit if there were any.
    pub searches: usize,
    pub agreeing: Option<usize>,
    pub evaluations: u64,
    pub stop: Stop,
    /// Whether the budget ended before the last descents did.
    pub is_cut_short: bool,
}

fn stage(data: Data, budget: &Budget) -> Stage {
    let variables = &data.formulas.model.variables;
    let fixed =
        |variable: &crate::model::Variable| if variable.range().is_point() { variable.range().lo } else { f64::NAN };
    let mut separation = Separation::new(&data, variables[..].into(), variables.iter().map(fixed).collect(), budget);
    // A label that is in no complete row leaves its parameter unread.
    let is_read: rustc_hash::FxHashSet<usize> = data.segments.iter().flat_map(Segment::reads).collect();
    (0..variables.len())
        .filter(|i| !is_read.contains(i))
        .for_each(|i| separation.held[i] = 0f64.clamp(variables[i].range().lo, variables[i].range().hi));
    Stage::new(data, separation, budget)
}

fn search(stage: &Stage, job: &Job, budget: &Budget) -> Result<(Searched, Traits), Error> {
    if !job.is_local {
        return Ok(stage.search(job.start, budget));
    }
    if let Some(&i) = stage.separation.nonlinear.iter().find(|&&i| job.start[i].is_nan()) {
        let name = &stage.separation.variables[i].name;
        return Err(Error::new(format!("a local fit needs a start for `{name}`"))
            .with_help(format!("give --start {name}=VALUE")));
    }
    let candidates = vec![Found { x: stage.separation.nonlinear_part(job.start), value: 0.0 }];
    Ok((Searched { candidates, ..Searched::default() }, Traits::default()))
}

struct Reweighted {
    standing: Standing,
    trial: Trial,
    /// The least squares that stand for the criterion there.
    stage: Stage,
    /// The last search, if there was another.
    again: Option<(Searched, Traits)>,
}

/// The best fit under a loss or constraints, from the plain fits `ends`.
fn under(criterion: &Criterion, ends: &[Trial], job: &Job, budget: &Budget) -> Option<Reweighted> {
    let first = criterion.standing(&ends[0].parameters)?;
    let (firm, finishing) = (stage(criterion.weighted(&first, None), budget), budget.with_grace());
    let mut best: Option<(Standing, Trial)> = None;
    let offer = |best: &mut Option<(Standing, Trial)>, trials: &[Trial]| {
        let settled = trials
            .iter()
            .take(SETTLED_CANDIDATES)
            .filter_map(|own| criterion.settle(&criterion.standing(&own.parameters)?, &firm.separation, &finishing));
        let mut has_gained = false;
        for own in settled {
            if best.as_ref().is_none_or(|(known, _)| criterion.beats(&own.0, known)) {
                (*best, has_gained) = (Some(own), true);
            }
        }
        has_gained
    };
    offer(&mut best, ends);
    let rounds = if job.is_local {
        0
    } else if job.loss.is_some() {
        MOST_REWEIGHTED
    } else {
        usize::from(!first.is_feasible)
    };
    let mut last = None;
    for _ in 0..rounds {
        let near = best.as_ref().and_then(|(own, _)| criterion.standing(&own.parameters)).unwrap_or(first.clone());
        let soft = stage(criterion.weighted(&near, Some(SOFT)), budget);
        let (searched, traits) = soft.search(job.start, &budget.share_of_time(EARLY_SHARE));
        let mut projection = Projection::new(&soft.few, &soft.separation);
        let has_gained = offer(
            &mut best,
            &searched
                .candidates
                .iter()
                .take(SETTLED_CANDIDATES)
                .filter_map(|own| projection.project(&own.x))
                .collect::<Vec<_>>(),
        );
        last = Some((searched, traits));
        if !has_gained || budget.is_over() {
            break;
        }
    }
    let (standing, trial) = best?;
    let stage = stage(criterion.weighted(&standing, None), budget);
    Some(Reweighted { standing, trial, stage, again: last })
}

/// `None` if no parameters were found at which the model has a value on all rows.
pub fn run(data: Data, job: &Job, budget: &Budget) -> Result<Option<Fitted>, Error> {
    let (plain, finishing) = (stage(data, budget), budget.with_grace());
    if plain.all.sensitivities() > limits::SENSITIVITIES {
        let message =
            format!("the states, times the parameters, times the times are more than {}", limits::SENSITIVITIES);
        return Err(Error::new(message).with_help("fit fewer rows, or averages of neighbouring ones"));
    }
    let has_more = job.loss.is_some() || job.confidence.is_some() || !plain.all.data.formulas.model.rows.is_empty();
    let (mut searched, mut traits) =
        search(&plain, job, &budget.share_of_time(if has_more { EARLY_SHARE } else { 1.0 }))?;
    let mut ends = plain.finish(&searched.candidates, &finishing);
    let Some(first) = ends.first() else { return Ok(None) };
    let criterion = Criterion::new(&plain.all, job.loss, job.loss_scale, &first.parameters, &finishing)?;
    let (mut weighted, mut settled) = (None, None);
    if !criterion.is_plain() {
        let Some(Reweighted { standing, trial, stage, again }) = under(&criterion, &ends, job, budget) else {
            return Ok(None);
        };
        if !standing.is_feasible {
            return Err(Error::new("no parameters were found that meet the constraints")
                .with_help("check that they agree with each other and with the bounds"));
        }
        if let Some((other, own)) = again {
            (searched, traits) = (Searched { steps: searched.steps + other.steps, ..other }, own);
        } else {
            traits.like = None;
        }
        ends = Projection::new(&stage.all, &stage.separation)
            .project(&stage.separation.nonlinear_part(&trial.parameters))
            .into_iter()
            .chain([trial])
            .take(1)
            .collect();
        (weighted, settled) = (Some(stage), Some(standing));
    }
    let last = weighted.as_ref().unwrap_or(&plain);
    let mut fits = if job.is_local { ends } else { ties::resolve(last, &traits, ends, job.start, &finishing) };
    let best = fits.remove(0);
    let standing = criterion.standing(&best.parameters).and_then(|own| match settled {
        Some(_) => criterion
            .settle(&own, &last.separation, &finishing)
            .map(|(own, _)| own)
            .filter(|own| own.is_feasible)
            .or(settled),
        None => Some(own),
    });
    let runaways = runaway::runaways(&mut Projection::new(&last.all, &last.separation), &best, &finishing);
    let parameters = standing.as_ref().map_or(&best.parameters, |own| &own.parameters).clone();

    let rss_at = |at: &[f64]| {
        let segments: Vec<usize> = (0..plain.all.data.segments.len()).collect();
        let rounded = plain.all.factor(&segments, at, &[], &mut plain.all.scratch())?[0].powi(2);
        Some(rounding::true_rss(&plain.all, &plain.separation.variables, at, rounded, &finishing))
    };
    // There may have been no time to go through a long table again.
    let Some(rss) = rss_at(&parameters).or((best.rows == plain.all.data.rows()).then_some(best.rss)) else {
        return Ok(None);
    };
    let rigid =
        standing.as_ref().filter(|_| weighted.is_some()).map(|own| plain.all.on(criterion.constrained(own, RIGID)));
    let uncertainty = Uncertainty::at(rigid.as_ref().unwrap_or(&plain.all), &last.separation, &parameters);
    let active = standing.as_ref().map_or(0, |own| criterion.active(own));
    let freedom = (plain.all.data.rows() + active).saturating_sub(uncertainty.rank);
    let robust = standing.as_ref().and_then(|own| criterion.variance(own, freedom));
    let variance = robust.unwrap_or(if job.is_absolute { 1.0 } else { rss / freedom as f64 });
    let halt = if last.separation.nonlinear.is_empty() && !last.all.is_long() { None } else { finishing.halt() };
    let intervals = job.confidence.zip(standing.as_ref()).and_then(|(confidence, standing)| {
        let rise = variance * quantile(confidence, (!job.is_absolute).then_some(freedom)).powi(2);
        let reaches: Vec<f64> = (0..parameters.len()).map(|i| (rise * uncertainty.covariance[(i, i)]).sqrt()).collect();
        profile::intervals(&criterion, standing, &reaches, rise, &finishing)
    });
    // Where the data fix too little, any number of fits are as good, and a warning says that.
    fits.retain(|_| uncertainty.non_identifiable.is_empty() && runaways.is_empty());
    Ok(Some(Fitted {
        rss,
        loss: standing.and_then(|own| Some((own.value, own.scale?))),
        degrees_of_freedom: freedom,
        uncertainty,
        variance,
        intervals,
        alternatives: fits
            .into_iter()
            .filter_map(|own| rss_at(&own.parameters).map(|rss| (own.parameters, rss)))
            .collect(),
        parameters,
        runaways,
        searches: searched.runs,
        agreeing: (searched.runs > 0).then_some(searched.agreeing),
        evaluations: searched.steps,
        stop: halt.or(searched.stop).unwrap_or(Stop::Work),
        is_cut_short: halt.is_some(),
    }))
}
