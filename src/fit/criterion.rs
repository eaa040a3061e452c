//! Robust losses and constraints, as least squares whose weights and shifts are corrected between descents.
//!
//! A loss is met by iteratively reweighted least squares, and a constraint by the method of multipliers. Whether a
//! constraint is met is judged as in minimising.

use super::data::{Data, Segment};
use super::levenberg_marquardt::descend;
use super::projection::{Projection, Trial};
use super::residuals::Rows;
use super::separation::Separation;
use super::stage::EVALUATIONS;
use crate::budget::Budget;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Graph, Tape, ad};
use crate::linalg::{dot, median};
use crate::local::{Goal, onto_rows};
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::Loss;
use crate::verify::{checked, checked_nearby};

/// The standard deviation of a normal distribution, over its median absolute deviation.
const PER_MEDIAN: f64 = 1.482_602_218_505_602;
/// How many times harder than the data a constraint pulls: in a search, and at the start of a descent.
pub const SOFT: f64 = 3.0;
const FIRM: f64 = 100.0;
/// For the covariance, it pulls so many times harder than in the descent.
const RIGID: f64 = 1e4;
/// If a correction leaves more than this share of the violation, as where a constraint has no slope, the pull is
/// multiplied by the next, up to the last (Conn, Gould and Toint 1991).
const VIOLATION_LEFT: f64 = 0.25;
const STIFFENING: f64 = 10.0;
const STIFFEST: f64 = 1e14;
/// A constraint that has a slope never needs this much.
const SLOPELESS: f64 = 1e6;
/// Breaking a constraint by its own size counts for at least this share of the data, however loose its parameters are.
const LEAST_PULL: f64 = 1e-2;
const MOST_CORRECTIONS: usize = 500;
/// After so many, constraints that are still broken cannot be met from here.
const MOST_SHIFTS: usize = 30;
/// They end at this relative change of the loss. The next is the share of the data's size by which a constraint may
/// still be broken then.
const SETTLED: f64 = 1e-14;
const MET: f64 = 1e-12;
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
    /// The constraints alone, if there are any.
    constraints: Option<Nlp>,
}

/// How a fit stands.
#[derive(Clone)]
pub struct Standing {
    pub parameters: Vec<f64>,
    /// Of each segment, weighted.
    residuals: Vec<Vec<f64>>,
    shifts: Vec<f64>,
    stiffness: f64,
    /// Where the constraints' pull balances that of the data. It breaks them by a trifle.
    pub balance: Vec<f64>,
    /// The loss, or else the sum of squares.
    pub value: f64,
    pub scale: Option<f64>,
    pub is_feasible: bool,
}

/// The sum of the squares of each parameter's weighted slopes.
fn squared_slopes(rows: &Rows, at: &[f64]) -> Vec<f64> {
    let mut squares = vec![0.0; at.len()];
    let mut scratch = rows.scratch();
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

/// The model's constraints with no objective, in units that suit the parameters `at`.
fn constraints_of(model: &Model, at: &[f64], budget: &Budget) -> Result<Nlp, Error> {
    let mut graph = Graph::default();
    let mut variables = model.variables.clone();
    for (variable, x) in variables.iter_mut().zip(at).filter(|(variable, x)| !variable.integer && x.is_normal()) {
        variable.length = Some(x.abs());
    }
    let zero = graph.number(0.0);
    let [formula, row_values] =
        [graph.extract(&[zero]), (*model.row_values).clone()].map(|tape| Tape { inputs: at.len(), ..tape }.into());
    let alone = Model { variables, formula, row_values, ..model.clone() };
    budget.prepare(|| Nlp::new(alone.clone()))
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
        let penalties = (0..model.rows.len()).map(penalty).collect::<Result<_, Error>>()?;
        let constraints = (!model.rows.is_empty()).then(|| constraints_of(model, at, budget)).transpose()?;
        Ok(Self { rows, loss, scale, penalties, constraints })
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
        let segments = &self.rows.data.segments;
        let mut scratch = self.rows.scratch();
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
        let is_feasible = self.constraints.as_ref().is_none_or(|nlp| nlp.is_feasible(at) && checked(nlp, at).is_some());
        Some(Standing {
            parameters: at.to_vec(),
            residuals,
            shifts: vec![0.0; self.penalties.len()],
            stiffness: FIRM,
            balance: at.to_vec(),
            value,
            scale,
            is_feasible,
        })
    }

    /// The user's rows, with the constraints at this stiffness.
    fn constrained(&self, standing: &Standing, stiffness: f64) -> Data {
        let penalty = |((segment, weight), shift): (&(Segment, f64), &f64)| Segment {
            columns: vec![[*shift].into()],
            weights: Some([stiffness * weight].into()),
            ..segment.clone()
        };
        let penalties = self.penalties.iter().zip(&standing.shifts).map(penalty);
        self.rows.data.with_segments(self.rows.data.segments.iter().cloned().chain(penalties))
    }

    /// The user's rows, with constraints that hardly yield, for the covariance at [`Standing::balance`].
    pub fn rigid(&self, standing: &Standing) -> Data {
        self.constrained(standing, RIGID * standing.stiffness)
    }

    /// The least squares that agree with the criterion near a fit.
    pub fn weighted(&self, standing: &Standing, stiffness: Option<f64>) -> Data {
        let mut data = self.constrained(standing, stiffness.unwrap_or(standing.stiffness));
        if let Some((loss, scale)) = self.loss.zip(standing.scale) {
            for (segment, residuals) in data.segments.iter_mut().zip(&standing.residuals) {
                let weight = |(row, r): (usize, &f64)| segment.weight(row) * loss.at((r / scale).powi(2))[1].sqrt();
                segment.weights = Some(residuals.iter().enumerate().map(weight).collect());
            }
        }
        data
    }

    /// The worst violation, as a share of the data's size.
    fn violation(&self, at: &[f64]) -> f64 {
        let each = (0..self.penalties.len()).map(|j| self.excess(j, at, 0.0).abs() * self.penalties[j].1);
        each.fold(0.0, f64::max) / self.rows.size.sqrt()
    }

    /// Takes a fit onto its constraints as closely as doubles allow, with the parameters that are held left as they are.
    fn projected(&self, standing: Standing, separation: &Separation, budget: &Budget) -> Standing {
        let Some(nlp) = &self.constraints else { return standing };
        let mut region = nlp.region.clone();
        for (axis, &x) in region.axes.iter_mut().zip(&separation.held).filter(|(_, x)| !x.is_nan()) {
            axis.range = Interval::point(x);
        }
        let on_rows = onto_rows(nlp, &region, nlp.found(standing.parameters.clone()), budget);
        let x = checked_nearby(nlp, &on_rows).unwrap_or(on_rows).x;
        match (x != standing.parameters).then(|| self.standing(&x)).flatten() {
            Some(own) => {
                Standing { shifts: standing.shifts, stiffness: standing.stiffness, balance: standing.balance, ..own }
            }
            None => standing,
        }
    }

    /// The optimum below `from`. The separation is that of [`Self::weighted`].
    pub fn settle(&self, from: &Standing, separation: &Separation, budget: &Budget) -> Option<(Standing, Trial)> {
        let mut standing = from.clone();
        let mut violation = f64::INFINITY;
        for round in 1.. {
            let rows = self.rows.on(self.weighted(&standing, None));
            let x = separation.nonlinear_part(&standing.balance);
            let end = descend(&mut Projection::new(&rows, separation), &x, &Goal::bottom(EVALUATIONS), budget).end?;
            let shifts: Vec<f64> =
                (0..self.penalties.len()).map(|j| self.excess(j, &end.parameters, standing.shifts[j])).collect();
            let mut next = Standing { shifts, stiffness: standing.stiffness, ..self.standing(&end.parameters)? };
            let moves = |j: usize| {
                (next.shifts[j] - standing.shifts[j]).abs() * self.penalties[j].1 > MET * self.rows.size.sqrt()
            };
            // Without a slope, a small violation is still a long way off, and the fit shows that by changing.
            let is_creeping = next.stiffness > FIRM && (next.value - standing.value).abs() > CLEAR_GAIN * next.value;
            let is_shifting = round < MOST_SHIFTS && (is_creeping || (0..self.penalties.len()).any(moves));
            let is_falling = self.loss.is_some()
                && (next.value - standing.value).abs() > (SETTLED + self.rows.precision) * next.value;
            if !(is_shifting || is_falling) || round == MOST_CORRECTIONS || budget.is_over() {
                return Some((self.projected(next, separation, budget), end));
            }
            let before = std::mem::replace(&mut violation, self.violation(&end.parameters));
            let is_stalled = violation > VIOLATION_LEFT * before && (violation > MET || next.stiffness > FIRM);
            if is_shifting && is_stalled && next.stiffness < STIFFEST {
                // A multiplier is the shift times the square of the stiffness.
                next.stiffness *= STIFFENING;
                next.shifts.iter_mut().for_each(|shift| *shift /= STIFFENING * STIFFENING);
            }
            standing = next;
        }
        None
    }

    /// Whether a constant for each response, its mean or under a loss its median, fits clearly better.
    pub fn is_worse_than_constant(&self, standing: &Standing) -> bool {
        let data = &self.rows.data;
        let constant = self.loss.zip(standing.scale).map_or_else(
            || data.variation(),
            |(loss, scale)| {
                let of = |response: usize| {
                    let own = || data.segments.iter().filter(move |segment| segment.response == Some(response));
                    let middle = median(own().flat_map(|segment| segment.observed.iter().copied())).unwrap_or(0.0);
                    let misses =
                        own().flat_map(|own| (0..own.rows()).map(move |k| (own.observed[k] - middle) * own.weight(k)));
                    misses.map(|r| scale * scale * loss.at((r / scale).powi(2))[0]).sum::<f64>()
                };
                (0..data.formulas.regression.responses.len()).map(of).sum()
            },
        );
        (1.0 - CLEAR_GAIN) * standing.value > constant + f64::EPSILON * self.rows.precision.sqrt() * self.rows.size
    }

    /// The parameters of active constraints, if those cannot be linearised for the covariance, as `(a - 3)^2 <= 0` cannot.
    pub fn held_without_slope(&self, standing: &Standing) -> Vec<usize> {
        let is_slopeless = |&(_, &shift): &(_, &f64)| standing.stiffness >= SLOPELESS && shift != 0.0;
        let rows = self.penalties.iter().zip(&standing.shifts).filter(is_slopeless);
        rows.flat_map(|((segment, _), _)| segment.reads()).collect()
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
