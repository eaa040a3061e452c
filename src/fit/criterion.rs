//! Robust losses and constraints, as least squares whose weights and shifts are corrected between descents.
//!
//! A loss is met by iteratively reweighted least squares, and a constraint by the method of multipliers. Whether a
//! constraint is met is judged as in minimising.

use super::problem::EVALUATIONS;
use crate::budget::Budget;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Tape, ad};
use crate::least_squares::{Data, Projection, Residuals, Segment, Separation, Trial};
use crate::linalg::{dot, median};
use crate::local::{Penalties, onto_rows};
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::Loss;
use crate::verify::{checked, checked_nearby};

/// The standard deviation of a normal distribution, over its median absolute deviation.
const PER_MEDIAN: f64 = 1.482_602_218_505_602;
/// How many times harder than the data a constraint pulls: in a search, and at the start of a descent.
pub const SOFT: f64 = 9.0;
const FIRM: f64 = 1e4;
/// For the covariance, a constraint pulls so many times harder than in the descent.
const RIGID: f64 = 1e8;
/// Beyond this stiffness the data are lost in the rounding of the penalties.
const STIFFEST: f64 = 1e28;
/// A constraint that has a slope never needs this stiffness.
const SLOPELESS: f64 = 1e12;
/// Breaking a constraint by its own size counts for at least this share of the data, however loose its parameters are.
const LEAST_PULL: f64 = 1e-2;
/// The most corrections of the weights and shifts. Constraints that are still broken after `MOST_SHIFTS` cannot be met
/// from here.
const MOST_CORRECTIONS: usize = 500;
const MOST_SHIFTS: usize = 50;
/// The corrections end at this relative change of the loss.
const SETTLED: f64 = 1e-14;
/// The share of the data's size by which a constraint may still be broken then.
const MET: f64 = 1e-12;
/// The share by which one fit must beat another.
const CLEAR_GAIN: f64 = 1e-8;

/// A loss at one residual, as a function of `z`: the square of that residual over the scale.
struct LossAt {
    value: f64,
    slope: f64,
    /// The second derivative by the residual, over that of least squares.
    curvature: f64,
}

fn loss_at(loss: Loss, residual: f64, scale: f64) -> LossAt {
    let z = (residual / scale).powi(2);
    let [value, slope, curvature] = match loss {
        Loss::Huber if z <= 1.0 => [z, 1.0, 1.0],
        Loss::Huber => [2.0 * z.sqrt() - 1.0, z.sqrt().recip(), 0.0],
        Loss::Cauchy => [z.ln_1p(), 1.0 / (1.0 + z), (1.0 - z) / (1.0 + z).powi(2)],
        Loss::SoftL1 => [2.0 * z / ((1.0 + z).sqrt() + 1.0), (1.0 + z).sqrt().recip(), (1.0 + z).powf(-1.5)],
    };
    LossAt { value, slope, curvature }
}

/// The loss of all these residuals, which for small ones is their sum of squares.
fn total_loss(loss: Loss, residuals: impl Iterator<Item = f64>, scale: f64) -> f64 {
    scale * scale * residuals.map(|residual| loss_at(loss, residual, scale).value).sum::<f64>()
}

/// A constraint, as one more row of the data.
struct Penalty {
    segment: Segment,
    /// The weight at which it pulls as hard as the data.
    weight: f64,
}

/// What a fit minimises, and what it must meet.
pub struct Criterion<'a> {
    /// The user's rows and weights, with no penalties.
    pub residuals: &'a Residuals,
    loss: Option<Loss>,
    /// The scale of the loss, if the user gave one.
    scale: Option<f64>,
    penalties: Vec<Penalty>,
    /// The constraints alone, if there are any.
    constraints: Option<Nlp>,
}

/// A fit as the criterion judges it.
#[derive(Clone)]
pub struct Assessment {
    pub parameters: Vec<f64>,
    /// The weighted residuals of each segment.
    residuals: Vec<Vec<f64>>,
    /// The state of the method of multipliers. Its weights are relative to those at which constraints match the data.
    multipliers: Penalties,
    /// Where the constraints' pull balances that of the data. It breaks them by a trifle.
    pub balance: Vec<f64>,
    /// The loss, or else the sum of squares.
    pub value: f64,
    /// The scale of the loss: the user's, or the scatter of these residuals.
    pub scale: Option<f64>,
    pub is_feasible: bool,
}

impl Assessment {
    /// Each constraint's shift, which is zero unless it holds the fit.
    fn shifts(&self) -> impl Iterator<Item = f64> {
        self.multipliers.terms.iter().map(|&[shift, _]| shift)
    }
}

/// The same multipliers, with every constraint at this stiffness.
fn stiffened(mut multipliers: Penalties, stiffness: f64) -> Penalties {
    multipliers.stiffness = stiffness;
    (0..multipliers.terms.len()).for_each(|j| multipliers.set_weight(j, stiffness));
    multipliers
}

/// The sum of the squares of each parameter's weighted slopes.
fn squared_slopes(residuals: &Residuals, at: &[f64]) -> Vec<f64> {
    let mut squares = vec![0.0; at.len()];
    let mut scratch = residuals.scratch();
    for (k, segment) in residuals.data.segments.iter().enumerate() {
        let which: Vec<usize> = segment.reads().collect();
        residuals.visit(k, at, &which, &mut scratch, |block, slopes| {
            slopes.resize(block.rows.len(), 0.0);
            for &i in &which {
                block.slopes(i, slopes);
                for (row, slope) in block.rows.clone().zip(&*slopes) {
                    squares[i] += (slope * segment.weight(row)).powi(2);
                }
            }
            Some(())
        });
    }
    squares
}

/// The weight at which a constraint pulls as hard as the data, whose [`squared_slopes`] and size are given.
fn matching_weight(constraint: &Tape, at: &[f64], squared_slopes: &[f64], size: f64) -> f64 {
    let value_and_slopes = ad::gradient(constraint, at.len()).values(at);
    let value = value_and_slopes[0];
    let slopes = &value_and_slopes[1..];
    // The variance that the data leave in the constraint, if the parameters were independent.
    let variances = slopes.iter().zip(squared_slopes).map(|(slope, square)| slope * slope / square);
    let variance: f64 = variances.filter(|x| x.is_finite()).sum();
    let size_of_terms = slopes.iter().zip(at).map(|(slope, x)| (slope * x).abs()).sum::<f64>().max(value.abs());
    let weights = [variance.sqrt().recip(), LEAST_PULL * size.sqrt() / size_of_terms];
    weights.into_iter().filter(|weight| weight.is_normal()).reduce(f64::max).unwrap_or(size.sqrt())
}

/// The model's constraints with no objective, in units that suit the parameters `at`.
fn constraints_of(model: &Model, at: &[f64], budget: &Budget) -> Result<Nlp, Error> {
    let mut variables = model.variables.clone();
    for (variable, x) in variables.iter_mut().zip(at).filter(|(variable, x)| !variable.integer && x.is_normal()) {
        variable.length = Some(x.abs());
    }
    let row_values = Tape { inputs: at.len(), ..(*model.row_values).clone() }.into();
    let alone = Model { variables, row_values, ..model.without_objective() };
    budget.prepare(|| Nlp::new(alone.clone()))
}

impl<'a> Criterion<'a> {
    /// The constraints are weighed against the data at the parameters `at`.
    pub fn new(
        residuals: &'a Residuals,
        loss: Option<Loss>,
        scale: Option<f64>,
        at: &[f64],
        budget: &Budget,
    ) -> Result<Self, Error> {
        let mut criterion = Self { residuals, loss, scale, penalties: Vec::new(), constraints: None };
        let formulas = &residuals.data.formulas;
        let model = &formulas.model;
        if model.rows.is_empty() {
            return Ok(criterion);
        }
        let squares = squared_slopes(residuals, at);
        for (j, &output) in model.row_values.outputs.iter().enumerate() {
            let weight = matching_weight(&model.row_values.extract(&[output]), at, &squares, residuals.size);
            criterion.penalties.push(Penalty { segment: formulas.penalty(j, budget)?, weight });
        }
        criterion.constraints = Some(constraints_of(model, at, budget)?);
        Ok(criterion)
    }

    pub fn has_loss(&self) -> bool {
        self.loss.is_some()
    }

    /// Whether it is least squares within bounds, and no more.
    pub fn is_plain(&self) -> bool {
        self.loss.is_none() && self.penalties.is_empty()
    }

    /// A robust estimate of the residuals' standard deviation, which is no less than their rounding error.
    fn scatter(&self, residuals: &[Vec<f64>]) -> f64 {
        let Residuals { precision, size, data, .. } = self.residuals;
        let typical = median(residuals.iter().flatten().map(|residual| residual.abs())).unwrap_or(0.0);
        (PER_MEDIAN * typical).max(precision * (size / data.rows() as f64).sqrt())
    }

    /// Judges the parameters `at`, with no multipliers yet. `None` if the model has no value there.
    pub fn assess(&self, at: &[f64]) -> Option<Assessment> {
        let mut scratch = self.residuals.scratch();
        let mut residuals = Vec::new();
        for k in 0..self.residuals.data.segments.len() {
            residuals.push(self.residuals.weighted(k, at, &mut scratch)?);
        }
        let scale = self.loss.map(|_| self.scale.unwrap_or_else(|| self.scatter(&residuals)));
        let value = match self.loss.zip(scale) {
            Some((loss, scale)) => total_loss(loss, residuals.iter().flatten().copied(), scale),
            None => residuals.iter().map(|segment| dot(segment, segment)).sum(),
        };
        Some(Assessment {
            parameters: at.to_vec(),
            residuals,
            multipliers: stiffened(Penalties::new(self.penalties.len(), FIRM), FIRM),
            balance: at.to_vec(),
            value,
            scale,
            is_feasible: self.constraints.as_ref().is_none_or(|nlp| nlp.is_feasible(at) && checked(nlp, at).is_some()),
        })
    }

    /// The user's rows, with the constraints at this stiffness.
    fn constrained(&self, fit: &Assessment, stiffness: f64) -> Data {
        let mut data = self.residuals.data.clone();
        for (penalty, shift) in self.penalties.iter().zip(fit.shifts()) {
            let weights = Some([stiffness.sqrt() * penalty.weight].into());
            data.segments.push(Segment { columns: vec![[shift].into()], weights, ..penalty.segment.clone() });
        }
        data
    }

    /// The user's rows, with constraints that hardly yield, for the covariance at [`Assessment::balance`].
    pub fn rigid(&self, fit: &Assessment) -> Data {
        self.constrained(fit, RIGID * fit.multipliers.stiffness)
    }

    /// The least squares that agree with the criterion near a fit. The stiffness is that of the fit, unless one is given.
    pub fn weighted(&self, fit: &Assessment, stiffness: Option<f64>) -> Data {
        let mut data = self.constrained(fit, stiffness.unwrap_or(fit.multipliers.stiffness));
        if let Some((loss, scale)) = self.loss.zip(fit.scale) {
            for (segment, residuals) in data.segments.iter_mut().zip(&fit.residuals) {
                let weight = |row: usize| segment.weight(row) * loss_at(loss, residuals[row], scale).slope.sqrt();
                segment.weights = Some((0..residuals.len()).map(weight).collect());
            }
        }
        data
    }

    /// Takes a fit onto its constraints as closely as doubles allow, with the parameters that are held left as they are.
    fn onto_constraints(&self, fit: Assessment, separation: &Separation, budget: &Budget) -> Assessment {
        let Some(nlp) = &self.constraints else { return fit };
        let mut region = nlp.region.clone();
        for (axis, &x) in region.axes.iter_mut().zip(&separation.held).filter(|(_, x)| !x.is_nan()) {
            axis.range = Interval::point(x);
        }
        let on_rows = onto_rows(nlp, &region, nlp.found(fit.parameters.clone()), budget);
        let x = checked_nearby(nlp, &on_rows).unwrap_or(on_rows).x;
        if x != fit.parameters
            && let Some(moved) = self.assess(&x)
        {
            return Assessment { multipliers: fit.multipliers, balance: fit.balance, ..moved };
        }
        fit
    }

    /// One descent on the least squares that stand for the criterion at `fit`, and the new weights and shifts at its end.
    fn correct(&self, fit: &Assessment, separation: &Separation, budget: &Budget) -> Option<(Assessment, Trial)> {
        let weighted = self.residuals.on(self.weighted(fit, None));
        let start = separation.nonlinear_part(&fit.balance);
        let end = Projection::new(&weighted, separation).bottom(&start, EVALUATIONS, budget)?;
        let model = &self.residuals.data.formulas.model;
        let allowed: Vec<Interval> = model.rows.iter().map(|row| row.allowed).collect();
        let size = |j: usize| self.residuals.size.sqrt() / self.penalties[j].weight;
        let multipliers = fit.multipliers.updated(&model.row_values.values(&end.parameters), &allowed, size);
        Some((Assessment { multipliers, ..self.assess(&end.parameters)? }, end))
    }

    /// The optimum below `from`, and the end of the last descent. The separation is that of [`Self::weighted`].
    pub fn settle(&self, from: &Assessment, separation: &Separation, budget: &Budget) -> Option<(Assessment, Trial)> {
        let mut fit = from.clone();
        fit.multipliers.error = f64::INFINITY;
        for round in 1.. {
            let stiffness = fit.multipliers.stiffness;
            let (mut next, end) = self.correct(&fit, separation, budget)?;
            let change = (next.value - fit.value).abs();
            // Without a slope, a small violation is still a long way off, and the fit shows that by changing.
            let is_creeping = stiffness > FIRM && change > CLEAR_GAIN * next.value;
            let is_shifting = round < MOST_SHIFTS && (is_creeping || !next.multipliers.has_converged(MET));
            let is_falling = self.has_loss() && change > (SETTLED + self.residuals.precision) * next.value;
            let is_last = !(is_shifting || is_falling) || round == MOST_CORRECTIONS || budget.is_over();
            let next_stiffness =
                if is_shifting && !is_last { next.multipliers.stiffness.min(STIFFEST) } else { stiffness };
            next.multipliers = stiffened(next.multipliers, next_stiffness);
            if is_last {
                return Some((self.onto_constraints(next, separation, budget), end));
            }
            fit = next;
        }
        None
    }

    /// The loss of one constant for a response: the median of its observations.
    fn loss_of_median(&self, response: usize, loss: Loss, scale: f64) -> f64 {
        let segments = || self.residuals.data.of_response(response);
        let middle = median(segments().flat_map(|segment| segment.observed.iter().copied())).unwrap_or(0.0);
        let miss = |segment: &Segment, row: usize| (segment.observed[row] - middle) * segment.weight(row);
        total_loss(loss, segments().flat_map(|segment| (0..segment.rows()).map(move |row| miss(segment, row))), scale)
    }

    /// Whether a constant for each response, its mean or under a loss its median, fits clearly better.
    pub fn is_worse_than_constant(&self, fit: &Assessment) -> bool {
        let Residuals { data, precision, size, .. } = self.residuals;
        let responses = 0..data.formulas.regression.responses.len();
        let constant = match self.loss.zip(fit.scale) {
            Some((loss, scale)) => responses.map(|response| self.loss_of_median(response, loss, scale)).sum(),
            None => data.variation(),
        };
        (1.0 - CLEAR_GAIN) * fit.value > constant + f64::EPSILON * precision.sqrt() * size
    }

    /// The parameters of active constraints, if those cannot be linearised for the covariance, as `(a - 3)^2 <= 0` cannot.
    pub fn held_without_slope(&self, fit: &Assessment) -> Vec<usize> {
        let active = self.penalties.iter().zip(fit.shifts()).filter(|&(_, shift)| shift != 0.0);
        active
            .filter(|_| fit.multipliers.stiffness >= SLOPELESS)
            .flat_map(|(penalty, _)| penalty.segment.reads())
            .collect()
    }

    /// How many constraints hold the fit.
    pub fn active(&self, fit: &Assessment) -> usize {
        let rows = self.residuals.data.formulas.model.rows.iter().zip(fit.shifts());
        rows.filter(|(row, shift)| row.allowed.is_point() || *shift != 0.0).count()
    }

    /// Whether one fit is clearly better. With an estimated scale, losses cannot be compared, and the lesser scale wins.
    pub fn beats(&self, one: &Assessment, other: &Assessment) -> bool {
        if one.is_feasible != other.is_feasible {
            return one.is_feasible;
        }
        let measure = |fit: &Assessment| fit.scale.filter(|_| self.scale.is_none()).unwrap_or(fit.value);
        measure(one) < (1.0 - CLEAR_GAIN) * measure(other)
    }

    /// What multiplies `(J'J)^-1` in the covariance under a robust loss. It is Huber's (1973), without its correction for
    /// few rows.
    pub fn variance(&self, fit: &Assessment, freedom: usize) -> Option<f64> {
        let (loss, scale) = self.loss.zip(fit.scale)?;
        let residuals = || fit.residuals.iter().flatten().copied();
        let squared_pulls: f64 = residuals().map(|r| (r * loss_at(loss, r, scale).slope).powi(2)).sum();
        let curvatures: f64 = residuals().map(|r| loss_at(loss, r, scale).curvature).sum();
        Some(squared_pulls / freedom as f64 / (curvatures / residuals().count() as f64).powi(2))
    }
}
