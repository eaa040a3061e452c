//! Robust losses and constraints, as least squares whose weights and shifts are corrected between descents.
//!
//! A loss is met by iteratively reweighted least squares, and a constraint by the method of multipliers.

use super::data::{Data, Segment};
use super::levenberg_marquardt::descend;
use super::projection::{Projection, Trial};
use super::residuals::Rows;
use super::separation::Separation;
use super::stage::EVALUATIONS;
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::ad;
use crate::linalg::{dot, median};
use crate::local::Goal;
use crate::outcome::Loss;

/// The standard deviation of a normal distribution, over its median absolute deviation.
const PER_MEDIAN: f64 = 1.482_602_218_505_602;
/// How many times harder than the data a constraint pulls: in a search, in a descent, and for the covariance.
pub const SOFT: f64 = 3.0;
const FIRM: f64 = 100.0;
pub const RIGID: f64 = 1e6;
/// Breaking a constraint by its own size counts for at least this share of the data, however loose its parameters are.
const LEAST_PULL: f64 = 1e-2;
const MOST_CORRECTIONS: usize = 500;
/// After so many, constraints that are still broken cannot be met from here.
const MOST_SHIFTS: usize = 30;
/// They end at this relative change of the loss. The next two are shares of the data's size, by which a constraint may
/// be broken at the end of the corrections, and in a fit that counts as feasible.
const SETTLED: f64 = 1e-14;
const MET: f64 = 1e-12;
const FEASIBLE: f64 = 1e-8;
/// The share by which one fit must beat another.
const CLEAR_GAIN: f64 = 1e-8;

impl Loss {
    /// Its value and its slope at `z`, and its second derivative by the residual over that of least squares.
    fn at(self, z: f64) -> [f64; 3] {
        match self {
            Self::Huber if z <= 1.0 => [z, 1.0, 1.0],
            Self::Huber => [2.0 * z.sqrt() - 1.0, z.sqrt().recip(), 0.0],
            Self::Cauchy => [z.ln_1p(), 1.0 / (1.0 + z), (1.0 - z) / (1.0 + z).powi(2)],
            Self::SoftL1 => [2.0 * z / ((1.0 + z).sqrt() + 1.0), (1.0 + z).sqrt().recip(), (1.0 + z).powf(-1.5)],
        }
    }
}

pub struct Criterion<'a> {
    /// With no penalties, and the user's weights.
    pub rows: &'a Rows,
    loss: Option<Loss>,
    scale: Option<f64>,
    /// Each constraint, and the weight at which it pulls as hard as the data.
    penalties: Vec<(Segment, f64)>,
}

/// How a fit stands.
#[derive(Clone)]
pub struct Standing {
    pub parameters: Vec<f64>,
    /// Of each segment, weighted.
    residuals: Vec<Vec<f64>>,
    shifts: Vec<f64>,
    /// The loss, or else the sum of squares.
    pub value: f64,
    pub scale: Option<f64>,
    pub is_feasible: bool,
}

/// The sum of the squares of each parameter's weighted slopes.
fn squared_slopes(rows: &Rows, at: &[f64]) -> Vec<f64> {
    let (mut squares, mut scratch) = (vec![0.0; at.len()], rows.scratch());
    for (k, segment) in rows.data.segments.iter().enumerate() {
        let which: Vec<usize> = segment.reads().collect();
        rows.visit(k, at, &which, &mut scratch, |block, slopes| {
            slopes.resize(block.rows.len(), 0.0);
            for &i in &which {
                block.slopes(i, slopes);
                squares[i] += block
                    .rows
                    .clone()
                    .zip(&*slopes)
                    .map(|(row, slope)| (slope * segment.weight(row)).powi(2))
                    .sum::<f64>();
            }
            Some(())
        });
    }
    squares
}

impl<'a> Criterion<'a> {
    /// The constraints are weighed against the data at the parameters `at`.
    pub fn new(
        rows: &'a Rows,
        loss: Option<Loss>,
        scale: Option<f64>,
        at: &[f64],
        budget: &Budget,
    ) -> Result<Self, Error> {
        let model = &rows.data.formulas.model;
        let squares = if model.rows.is_empty() { Vec::new() } else { squared_slopes(rows, at) };
        let penalty = |j: usize| {
            let slopes = ad::gradient(&model.row_values.extract(&model.row_values.outputs[j..=j]), at.len()).values(at);
            let give: f64 = slopes[1..]
                .iter()
                .zip(&squares)
                .map(|(slope, square)| slope * slope / square)
                .filter(|x| x.is_finite())
                .sum();
            let reach =
                slopes[1..].iter().zip(at).map(|(slope, x)| (slope * x).abs()).sum::<f64>().max(slopes[0].abs());
            let weights = [give.sqrt().recip(), LEAST_PULL * rows.size.sqrt() / reach];
            Ok((
                rows.data.formulas.penalty(j, budget)?,
                weights.into_iter().filter(|weight| weight.is_normal()).reduce(f64::max).unwrap_or(rows.size.sqrt()),
            ))
        };
        Ok(Self { rows, loss, scale, penalties: (0..model.rows.len()).map(penalty).collect::<Result<_, Error>>()? })
    }

    pub fn is_plain(&self) -> bool {
        self.loss.is_none() && self.penalties.is_empty()
    }

    fn excess(&self, j: usize, at: &[f64], shift: f64) -> f64 {
        let segment = &self.penalties[j].0;
        -segment.formula.residual.value(&segment.parameters.iter().map(|&i| at[i]).chain([shift]).collect::<Vec<_>>())
    }

    /// `None` if the model has no value there.
    pub fn standing(&self, at: &[f64]) -> Option<Standing> {
        let (segments, mut scratch) = (&self.rows.data.segments, self.rows.scratch());
        let mut weighted = |k: usize| {
            Some(
                self.rows
                    .residuals(k, at, &mut scratch)?
                    .iter()
                    .enumerate()
                    .map(|(row, r)| r * segments[k].weight(row))
                    .collect(),
            )
        };
        let residuals: Vec<Vec<f64>> = (0..segments.len()).map(&mut weighted).collect::<Option<_>>()?;
        let scatter = || {
            let least = self.rows.precision * (self.rows.size / self.rows.data.rows() as f64).sqrt();
            (PER_MEDIAN * median(residuals.iter().flatten().map(|r| r.abs())).unwrap_or(0.0)).max(least)
        };
        let scale = self.loss.map(|_| self.scale.unwrap_or_else(scatter));
        let value = match self.loss.zip(scale) {
            Some((loss, scale)) => {
                scale * scale * residuals.iter().flatten().map(|r| loss.at((r / scale).powi(2))[0]).sum::<f64>()
            }
            None => residuals.iter().map(|own| dot(own, own)).sum(),
        };
        let is_feasible = (0..self.penalties.len())
            .all(|j| self.excess(j, at, 0.0).abs() * self.penalties[j].1 <= FEASIBLE * self.rows.size.sqrt());
        Some(Standing {
            parameters: at.to_vec(),
            residuals,
            shifts: vec![0.0; self.penalties.len()],
            value,
            scale,
            is_feasible,
        })
    }

    /// The user's rows, with the constraints at this stiffness.
    pub fn constrained(&self, standing: &Standing, stiffness: f64) -> Data {
        let penalty = |((segment, weight), shift): (&(Segment, f64), &f64)| Segment {
            columns: vec![[*shift].into()],
            weights: Some([stiffness * weight].into()),
            ..segment.clone()
        };
        let penalties = self.penalties.iter().zip(&standing.shifts).map(penalty);
        self.rows.data.with_segments(self.rows.data.segments.iter().cloned().chain(penalties))
    }

    /// The least squares that agree with the criterion near a fit.
    pub fn weighted(&self, standing: &Standing, stiffness: Option<f64>) -> Data {
        let mut data = self.constrained(standing, stiffness.unwrap_or(FIRM));
        if let Some((loss, scale)) = self.loss.zip(standing.scale) {
            for (segment, residuals) in data.segments.iter_mut().zip(&standing.residuals) {
                let weight = |(row, r): (usize, &f64)| segment.weight(row) * loss.at((r / scale).powi(2))[1].sqrt();
                segment.weights = Some(residuals.iter().enumerate().map(weight).collect());
            }
        }
        data
    }

    /// The optimum below `from`. The separation is that of [`Self::weighted`].
    pub fn settle(&self, from: &Standing, separation: &Separation, budget: &Budget) -> Option<(Standing, Trial)> {
        let mut standing = from.clone();
        for round in 1.. {
            let rows = self.rows.on(self.weighted(&standing, None));
            let x = separation.nonlinear_part(&standing.parameters);
            let end = descend(&mut Projection::new(&rows, separation), &x, &Goal::bottom(EVALUATIONS), budget).end?;
            let shifts: Vec<f64> =
                (0..self.penalties.len()).map(|j| self.excess(j, &end.parameters, standing.shifts[j])).collect();
            let next = Standing { shifts, ..self.standing(&end.parameters)? };
            let moves = |j: usize| {
                (next.shifts[j] - standing.shifts[j]).abs() * self.penalties[j].1 > MET * self.rows.size.sqrt()
            };
            let is_shifting = round < MOST_SHIFTS && (0..self.penalties.len()).any(moves);
            let is_falling = self.loss.is_some()
                && (next.value - standing.value).abs() > (SETTLED + self.rows.precision) * next.value;
            if !(is_shifting || is_falling) || round == MOST_CORRECTIONS || budget.is_over() {
                return Some((next, end));
            }
            standing = next;
        }
        None
    }

    /// How many constraints hold the fit.
    pub fn active(&self, standing: &Standing) -> usize {
        let rows = self.rows.data.formulas.model.rows.iter().zip(&standing.shifts);
        rows.filter(|(row, shift)| row.allowed.is_point() || **shift != 0.0).count()
    }

    /// Whether one fit is clearly better. With an estimated scale, losses cannot be compared, and the lesser scale wins.
    pub fn beats(&self, one: &Standing, other: &Standing) -> bool {
        let measure = |own: &Standing| own.scale.filter(|_| self.scale.is_none()).unwrap_or(own.value);
        (one.is_feasible && !other.is_feasible)
            || (one.is_feasible == other.is_feasible && measure(one) < (1.0 - CLEAR_GAIN) * measure(other))
    }

    /// What multiplies `(J'J)^-1` in the covariance. For a robust loss it is Huber's (1973), without its correction for
    /// few rows.
    pub fn variance(&self, standing: &Standing, freedom: usize) -> Option<f64> {
        let (loss, scale) = self.loss.zip(standing.scale)?;
        let each = || standing.residuals.iter().flatten().map(|r| (r, loss.at((r / scale).powi(2))));
        let pull: f64 = each().map(|(r, [_, slope, _])| (r * slope).powi(2)).sum();
        let curvature = each().map(|(_, [.., curvature])| curvature).sum::<f64>() / each().count() as f64;
        Some(pull / freedom as f64 / curvature.powi(2))
    }
}
