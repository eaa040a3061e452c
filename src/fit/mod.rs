//! Least squares with no start values.
//!
//! The rows are split into segments (`data`), each with a compiled `formula`, which all that follows sees through
//! `residuals`. Parameters that enter linearly are solved for (`separation`, `projection`), and descents in the others are
//! by `levenberg_marquardt`. A `stage` searches a sample of the rows: by `probes` and basin `hopping` on `scales` from the data,
//! `stepwise` for a sum of like terms, or over growing `spans` for differential equations, and many groups by `blocks`.
//! A `criterion` turns a robust
//! loss and constraints into such stages. `ties` chooses among equal fits, and `statistics` and `profile` say how well
//! the data fix the result. `rounding` keeps all of them from following its errors, and `runaway` finds parameters that
//! have no finite best value.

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
mod linear;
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
use crate::local::Goal;
use crate::nlp::Found;
use crate::outcome::{Loss, Stop};
use crate::phrase::{OptionName, phrase};
use criterion::{Criterion, SOFT, Standing};
use levenberg_marquardt::descend;
use projection::{Projection, Trial};
use restarts::Searched;
use runaway::Runaways;
use separation::Separation;
use stage::{EVALUATIONS, Stage, Traits};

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
    /// Those of groups that have no complete row. They are NaN.
    pub without_rows: Vec<usize>,
    pub is_worse_than_constant: bool,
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
            .with_help(phrase!["give ", OptionName::Start.naming(name, "VALUE")]));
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
    let firm = stage(criterion.weighted(&first, None), budget);
    let finishing = budget.with_grace();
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

/// The parameters of groups that nothing reads or fixes.
fn without_rows(data: &Data) -> Vec<usize> {
    let is_read: rustc_hash::FxHashSet<usize> = data.segments.iter().flat_map(Segment::reads).collect();
    let is_open = |i: &usize| !is_read.contains(i) && !data.formulas.model.variables[*i].range().is_point();
    let mut all: Vec<usize> = separation::families(data).into_keys().filter(is_open).collect();
    all.sort_unstable();
    all
}

/// A fit that has been checked.
struct Examined {
    trial: Trial,
    /// `None` if there was no time to go through a long table again.
    standing: Option<Standing>,
    uncertainty: Uncertainty,
    runaways: Runaways,
}

/// `stage` stands for the criterion near `settled`, which is the best fit under one that is not plain.
fn examine(
    criterion: &Criterion,
    stage: &Stage,
    trial: Trial,
    settled: Option<&Standing>,
    budget: &Budget,
) -> Examined {
    let mut standing = criterion.standing(&trial.parameters);
    if let Some(settled) = settled {
        let again = standing.and_then(|own| criterion.settle(&own, &stage.separation, budget));
        standing = Some(again.map(|(own, _)| own).filter(|own| own.is_feasible).unwrap_or_else(|| settled.clone()));
    }
    let uncertainty = match standing.as_ref().filter(|_| settled.is_some()) {
        Some(own) => Uncertainty::at(&criterion.rows.on(criterion.rigid(own)), &stage.separation, &own.balance),
        None => Uncertainty::at(criterion.rows, &stage.separation, &trial.parameters),
    };
    let runaways = runaway::runaways(stage, &trial, &uncertainty, budget);
    Examined { trial, standing, uncertainty, runaways }
}

/// `None` if no parameters were found at which the model has a value on all rows.
pub fn run(data: Data, job: &Job, budget: &Budget) -> Result<Option<Fitted>, Error> {
    let plain = stage(data, budget);
    let finishing = budget.with_grace();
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
    let mut weighted = None;
    let mut settled = None;
    if !criterion.is_plain() {
        let Some(Reweighted { standing, trial, stage, again }) = under(&criterion, &ends, job, budget) else {
            return Ok(None);
        };
        if !standing.is_feasible && budget.is_over() {
            return Ok(None);
        } else if !standing.is_feasible {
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
    let mut examined = examine(&criterion, last, fits.remove(0), settled.as_ref(), &finishing);
    if let Some(better) = examined.runaways.better.take() {
        let x = last.separation.nonlinear_part(&better.parameters);
        let goal = Goal::bottom(EVALUATIONS);
        let end = descend(&mut Projection::new(&last.all, &last.separation), &x, &goal, &finishing).end;
        if let Some(end) = end.filter(|end| end.rss < examined.trial.rss) {
            examined = examine(&criterion, last, end, settled.as_ref(), &finishing);
            fits.clear();
        }
    }
    let Examined { trial: best, standing, mut uncertainty, runaways: Runaways { parameters: runaways, unfixed, .. } } =
        examined;
    uncertainty.withhold(&unfixed);
    standing.iter().for_each(|own| uncertainty.withhold(&criterion.held_without_slope(own)));
    let mut parameters = standing.as_ref().map_or(&best.parameters, |own| &own.parameters).clone();

    let rss_at = |at: &[f64]| {
        let segments: Vec<usize> = (0..plain.all.data.segments.len()).collect();
        let rounded = plain.all.factor(&segments, at, &[], &mut plain.all.scratch())?[0].powi(2);
        Some(rounding::true_rss(&plain.all, &plain.separation.variables, at, rounded, &finishing))
    };
    // There may have been no time to go through a long table again.
    let known = (criterion.is_plain() && best.rows == plain.all.data.rows()).then_some(best.rss);
    let Some(rss) = rss_at(&parameters).or(known) else { return Ok(None) };
    let active = standing.as_ref().map_or(0, |own| criterion.active(own));
    let freedom = (plain.all.data.rows() + active).saturating_sub(uncertainty.rank);
    let robust = standing.as_ref().and_then(|own| criterion.variance(own, freedom));
    let variance = robust.unwrap_or(if job.is_absolute { 1.0 } else { rss / freedom as f64 });
    let halt = if last.separation.nonlinear.is_empty() && !last.all.is_long() { None } else { finishing.halt() };
    // A profile is measured from the best fit, so there must be one.
    let intervals =
        job.confidence.filter(|_| runaways.is_empty()).zip(standing.as_ref()).and_then(|(confidence, standing)| {
            let rise = variance * quantile(confidence, (!job.is_absolute).then_some(freedom)).powi(2);
            let reaches: Vec<f64> =
                (0..parameters.len()).map(|i| (rise * uncertainty.covariance[(i, i)]).sqrt()).collect();
            profile::intervals(&criterion, standing, &reaches, rise, &finishing)
        });
    // Where the data fix too little, any number of fits are as good, and a warning says that.
    fits.retain(|_| uncertainty.non_identifiable.is_empty() && runaways.is_empty());
    let feasible = |own: Trial| {
        if criterion.is_plain() {
            return Some(own.parameters);
        }
        let (own, _) = criterion.settle(&criterion.standing(&own.parameters)?, &last.separation, &finishing)?;
        (own.is_feasible && !criterion.beats(standing.as_ref()?, &own)).then_some(own.parameters)
    };
    let mut alternatives: Vec<_> =
        fits.into_iter().filter_map(feasible).filter_map(|x| rss_at(&x).map(|rss| (x, rss))).collect();
    let without_rows = without_rows(&last.all.data);
    uncertainty.withhold(&without_rows);
    for own in alternatives.iter_mut().map(|(own, _)| own).chain([&mut parameters]) {
        without_rows.iter().for_each(|&i| own[i] = f64::NAN);
    }
    Ok(Some(Fitted {
        without_rows,
        rss,
        is_worse_than_constant: standing.as_ref().is_some_and(|own| criterion.is_worse_than_constant(own)),
        loss: standing.and_then(|own| Some((own.value, own.scale?))),
        degrees_of_freedom: freedom,
        uncertainty,
        variance,
        intervals,
        alternatives,
        parameters,
        runaways,
        searches: searched.runs,
        agreeing: (searched.runs > 0).then_some(searched.agreeing),
        evaluations: searched.steps,
        stop: halt.or(searched.stop).unwrap_or(Stop::Work),
        is_cut_short: halt.is_some(),
    }))
}
