//! One fit from its data to its result: search, reweight, choose among ties, examine, and measure the uncertainty.

use super::criterion::{Assessment, Criterion};
use super::problem::{LeastSquares, Searched};
use super::reweighting::{self, EARLY_SHARE};
use super::runaway::{self, Runaways};
use super::statistics::{Uncertainty, quantile};
use super::{labelling, profile};
use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::least_squares::{Data, Residuals, Separation, Symmetries, Trial, rounding};
use crate::limits;
use crate::outcome::{Loss, Stop};
use crate::phrase::{OptionName, phrase};

pub struct Job<'a> {
    /// All the parameters, with NaN for those that are not given.
    pub start: &'a [f64],
    /// Whether only the descent from there is wanted.
    pub is_local: bool,
    pub loss: Option<Loss>,
    pub loss_scale: Option<f64>,
    /// Whether the weights are one over true standard deviations.
    pub is_absolute: bool,
    /// The confidence of the profile intervals, if they are wanted.
    pub confidence: Option<f64>,
}

pub struct Fitted {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// The robust loss and its scale.
    pub loss: Option<(f64, f64)>,
    pub degrees_of_freedom: usize,
    pub uncertainty: Uncertainty,
    /// What multiplies the covariance in `uncertainty`.
    pub variance: f64,
    pub intervals: Option<Vec<[Option<f64>; 2]>>,
    /// Other parameters that fit as well, with their sums of squares.
    pub alternatives: Vec<(Vec<f64>, f64)>,
    /// The parameters whose best value is infinite.
    pub runaways: Vec<usize>,
    /// The parameters of groups that have no complete row. They are NaN.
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

/// The best fits under the criterion, before any is examined.
struct Candidates {
    /// Best first.
    fits: Vec<Trial>,
    searched: Searched,
    /// Under a loss or constraints: the best fit as it settled, and the least squares that stand for the criterion there.
    reweighted: Option<(Assessment, LeastSquares)>,
}

/// A fit, and what is known of it.
struct Examined {
    trial: Trial,
    /// `None` if there was no time to go through a long table again.
    assessment: Option<Assessment>,
    uncertainty: Uncertainty,
    runaways: Runaways,
}

/// The search of plain least squares, or for a local fit just its start.
fn first_search(problem: &LeastSquares, job: &Job, budget: &Budget) -> Result<Searched, Error> {
    let separation = &problem.separation;
    if !job.is_local {
        let has_constraints = !problem.all.data.formulas.model.rows.is_empty();
        let is_followed = job.loss.is_some() || job.confidence.is_some() || has_constraints;
        return Ok(problem.search(job.start, &budget.share_of_time(if is_followed { EARLY_SHARE } else { 1.0 })));
    }
    if let Some(&i) = separation.nonlinear.iter().find(|&&i| job.start[i].is_nan()) {
        let name = &separation.variables[i].name;
        return Err(Error::new(format!("a local fit needs a start for `{name}`"))
            .with_help(phrase!["give ", OptionName::Start.naming(name, "VALUE")]));
    }
    Ok(Searched::only(separation.nonlinear_part(job.start)))
}

/// Goes on from the plain fits to the best under a loss or constraints.
fn reweight(plain: Candidates, criterion: &Criterion, job: &Job, budget: &Budget) -> Result<Option<Candidates>, Error> {
    let start = (!job.is_local).then_some(job.start);
    let Some(best) = reweighting::best_fit(criterion, plain.fits, start, budget) else { return Ok(None) };
    if !best.assessment.is_feasible {
        let error = Error::new("no parameters were found that meet the constraints")
            .with_help("check that they agree with each other and with the bounds");
        return if budget.is_over() { Ok(None) } else { Err(error) };
    }
    let searched = match best.searched {
        Some(last) => Searched { evaluations: plain.searched.evaluations + last.evaluations, ..last },
        // Constraints may tell the like terms apart, and only a search under them would have seen that.
        None => Searched { symmetries: Symmetries { like_terms: None, ..plain.searched.symmetries }, ..plain.searched },
    };
    let problem = LeastSquares::of(criterion.weighted(&best.assessment, None), budget);
    let fit = problem.fit_at(&best.trial.parameters);
    let fits = vec![fit.unwrap_or(best.trial)];
    Ok(Some(Candidates { fits, searched, reweighted: Some((best.assessment, problem)) }))
}

/// The last steps of a fit, once its search is over.
struct Conclusion<'a> {
    criterion: &'a Criterion<'a>,
    /// The least squares that stand for the criterion near the best fit.
    problem: &'a LeastSquares,
    /// The best fit under a criterion that is not plain.
    settled: Option<&'a Assessment>,
    job: &'a Job<'a>,
    budget: &'a Budget,
}

impl Conclusion<'_> {
    /// The feasible optimum of the criterion below a fit.
    fn settle(&self, fit: &Trial) -> Option<Assessment> {
        let from = self.criterion.assess(&fit.parameters)?;
        let (settled, _) = self.criterion.settle(&from, &self.problem.separation, self.budget)?;
        settled.is_feasible.then_some(settled)
    }

    /// Finds a fit's covariance and runaways. Under a loss or constraints the fit is settled again first, since the
    /// choice among ties may have moved it.
    fn examine(&self, trial: Trial) -> Examined {
        let Self { criterion, problem, .. } = *self;
        let (assessment, uncertainty) = match self.settled {
            Some(settled) => {
                let assessment = self.settle(&trial).unwrap_or_else(|| settled.clone());
                // Constraints enter as very stiff rows, so that the covariance is nearly zero across those that hold the fit.
                let rigid = criterion.residuals.on(criterion.rigid(&assessment));
                let uncertainty = Uncertainty::at(&rigid, &problem.separation, &assessment.balance);
                (Some(assessment), uncertainty)
            }
            None => {
                let uncertainty = Uncertainty::at(criterion.residuals, &problem.separation, &trial.parameters);
                (criterion.assess(&trial.parameters), uncertainty)
            }
        };
        let runaways = runaway::runaways(problem, &trial, &uncertainty, self.budget);
        Examined { trial, assessment, uncertainty, runaways }
    }

    /// Examines the first of the `fits`, and leaves the others there. Looking for runaways can turn up a better fit,
    /// which then replaces them all.
    fn examine_best(&self, fits: &mut Vec<Trial>) -> Examined {
        let examined = self.examine(fits.remove(0));
        let Some(better) = &examined.runaways.better else { return examined };
        let start = Searched::only(self.problem.separation.nonlinear_part(&better.parameters));
        match self.problem.finish(&start.candidates, self.budget).pop() {
            Some(end) if end.rss < examined.trial.rss => {
                fits.clear();
                self.examine(end)
            }
            _ => examined,
        }
    }

    /// The sum of squares with the user's weights, in real arithmetic.
    fn true_rss(&self, parameters: &[f64]) -> Option<f64> {
        let residuals: &Residuals = self.criterion.residuals;
        let segments: Vec<usize> = (0..residuals.data.segments.len()).collect();
        // With no slopes asked for, the QR factor is one number: the length of the residuals.
        let rounded = residuals.factor(&segments, parameters, &[], &mut residuals.scratch())?[0].powi(2);
        Some(rounding::true_rss(residuals, &self.problem.separation.variables, parameters, rounded, self.budget))
    }

    /// Another fit with its sum of squares, if it is as good as the `best` under the criterion too.
    fn alternative(&self, fit: Trial, best: Option<&Assessment>) -> Option<(Vec<f64>, f64)> {
        let mut parameters = fit.parameters.clone();
        if !self.criterion.is_plain() {
            let best = best?;
            parameters = self.settle(&fit).filter(|settled| !self.criterion.beats(best, settled))?.parameters;
        }
        let rss = self.true_rss(&parameters)?;
        Some((parameters, rss))
    }

    /// The profile intervals of a fit, if they are wanted.
    fn intervals(&self, fitted: &Fitted, best: &Assessment) -> Option<Vec<[Option<f64>; 2]>> {
        let freedom = (!self.job.is_absolute).then_some(fitted.degrees_of_freedom);
        let rise = fitted.variance * quantile(self.job.confidence?, freedom).powi(2);
        let covariance = &fitted.uncertainty.covariance;
        let reaches: Vec<f64> = (0..fitted.parameters.len()).map(|i| (rise * covariance.at(i, i)).sqrt()).collect();
        let profile = |_: &mut _| profile::intervals(self.criterion, best, &reaches, rise, self.budget);
        self.budget.account(Activity::Phase("profile"), profile)
    }

    /// `fits` has the one to report first.
    fn fitted(&self, mut fits: Vec<Trial>, searched: &Searched) -> Option<Fitted> {
        let Self { criterion, problem, budget, .. } = *self;
        let Examined { trial, assessment, mut uncertainty, runaways } =
            budget.account(Activity::Phase("examine"), |_| self.examine_best(&mut fits));
        let assessment = assessment.as_ref();
        let parameters = assessment.map_or(&trial.parameters, |best| &best.parameters).clone();
        let rows = criterion.residuals.data.rows();
        // There may be no time to go through a long table again.
        let known_rss = (criterion.is_plain() && trial.rows == rows).then_some(trial.rss);
        let rss = self.true_rss(&parameters).or(known_rss)?;

        uncertainty.withhold(&runaways.unfixed);
        uncertainty.withhold(&assessment.map_or(Vec::new(), |best| criterion.held_without_slope(best)));
        let active_constraints = assessment.map_or(0, |best| criterion.active(best));
        let degrees_of_freedom = (rows + active_constraints).saturating_sub(uncertainty.rank);
        let plain_variance = if self.job.is_absolute { 1.0 } else { rss / degrees_of_freedom as f64 };
        let robust_variance = assessment.and_then(|best| criterion.variance(best, degrees_of_freedom));
        // A linear fit on a short table has no step that a time limit could have cut.
        let halt = budget.halt().filter(|_| !problem.separation.nonlinear.is_empty() || problem.all.is_long());
        // Where the data fix too little, any number of fits are as good, and a warning says that.
        if !uncertainty.non_identifiable.is_empty() || !runaways.parameters.is_empty() {
            fits.clear();
        }
        let mut fitted = Fitted {
            parameters,
            rss,
            loss: assessment.and_then(|best| Some((best.value, best.scale?))),
            degrees_of_freedom,
            uncertainty,
            variance: robust_variance.unwrap_or(plain_variance),
            intervals: None,
            alternatives: fits.into_iter().filter_map(|fit| self.alternative(fit, assessment)).collect(),
            runaways: runaways.parameters,
            without_rows: Vec::new(),
            is_worse_than_constant: assessment.is_some_and(|best| criterion.is_worse_than_constant(best)),
            searches: searched.runs,
            agreeing: (searched.runs > 0).then_some(searched.agreeing),
            evaluations: searched.evaluations,
            stop: halt.or(searched.stop).unwrap_or(Stop::Work),
            is_cut_short: halt.is_some(),
        };
        // A profile is measured from the best fit, so there must be one.
        if let Some(best) = assessment.filter(|_| fitted.runaways.is_empty()) {
            fitted.intervals = self.intervals(&fitted, best);
        }
        fitted.blank_parameters_without_rows(&problem.all.data);
        Some(fitted)
    }
}

impl Fitted {
    /// Takes away the values of the parameters of groups that no row reads and no bounds fix.
    fn blank_parameters_without_rows(&mut self, data: &Data) {
        let read = data.parameters_read();
        let is_open =
            |i: &usize| read.binary_search(i).is_err() && !data.formulas.model.variables[*i].range().is_point();
        let families = &data.formulas.families;
        self.without_rows = (0..families.len()).filter(|&i| families[i].is_some()).filter(is_open).collect();
        self.uncertainty.withhold(&self.without_rows);
        for &i in &self.without_rows {
            self.parameters[i] = f64::NAN;
            self.alternatives.iter_mut().for_each(|(parameters, _)| parameters[i] = f64::NAN);
        }
    }
}

/// `None` if no parameters were found at which the model has a value on all rows.
pub fn run(data: Data, job: &Job, budget: &Budget) -> Result<Option<Fitted>, Error> {
    let finishing = budget.with_grace();
    let plain = LeastSquares::of(data, budget);
    if plain.all.sensitivities() > limits::SENSITIVITIES {
        let message = format!(
            "the product of the numbers of states, parameters and time points is more than {}",
            limits::SENSITIVITIES
        );
        return Err(Error::new(message).with_help("fit fewer rows, or averages of neighbouring ones"));
    }
    let Separation { blocks, shared, .. } = &plain.separation;
    if blocks.iter().any(|block| block.linear.len() + block.private.len() + shared.len() > limits::LINKED_PARAMETERS) {
        let message = format!("more than {} parameters are linked through their rows", limits::LINKED_PARAMETERS);
        return Err(Error::new(message).with_help("index the parameters by one column, or by fewer labels"));
    }
    let searched = first_search(&plain, job, budget)?;
    let fits = plain.finish(&searched.candidates, &finishing);
    let Some(best) = fits.first() else { return Ok(None) };

    let criterion = Criterion::new(&plain.all, job.loss, job.loss_scale, &best.parameters, &finishing)?;
    let mut candidates = Candidates { fits, searched, reweighted: None };
    if !criterion.is_plain() {
        let Some(reweighted) = reweight(candidates, &criterion, job, budget)? else { return Ok(None) };
        candidates = reweighted;
    }
    let Candidates { mut fits, searched, reweighted } = candidates;
    let problem = reweighted.as_ref().map_or(&plain, |(_, problem)| problem);
    if !job.is_local {
        fits = budget.account(Activity::Phase("ties"), |_| {
            labelling::resolve(problem, &searched.symmetries, fits, job.start, &finishing)
        });
    }
    let settled = reweighted.as_ref().map(|(settled, _)| settled);
    Ok(Conclusion { criterion: &criterion, problem, settled, job, budget: &finishing }.fitted(fits, &searched))
}
