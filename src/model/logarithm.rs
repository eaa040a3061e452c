//! An objective that is one product, as its logarithm. That has the same best points, and stays within range.

use super::{Model, Variable};
use crate::ir::func::{LGAMMA, LN, LOG1P, X_LN_X};
use crate::ir::{Constant, Domain, Spacing};

/// Where each variable is tried, as a share of its bounds, to see how large the objective is.
const PROBES: [f64; 3] = [0.31, 0.53, 0.83];
/// A logarithm past this is a value outside 1e-43 to 1e43. Such a formula is level to a descent nearly everywhere.
const EXTREME: f64 = 100.0;

/// For a function `f` that is minimised: `ln(f)` if `f` is always positive, and otherwise `-ln(-f)`.
pub struct Logarithmic {
    /// The model that minimises the logarithm, less `offset`.
    pub model: Model,
    pub offset: Constant,
    pub is_negative: bool,
    /// Whether `f` has a factor of either sign, so that it may have no negative value at all.
    pub has_signed_factor: bool,
    /// Whether `f` reads as minus a likelihood: a product, and not a multiple of a sum of logarithms.
    pub is_likelihood: bool,
}

impl Variable {
    fn spacing(&self) -> Spacing {
        if self.integer {
            return Spacing::Whole;
        }
        if self.choices.is_some() || self.range().is_point() { Spacing::Discrete } else { Spacing::Continuous }
    }

    /// A value this share of the way through its range, or through a few units if that is unbounded.
    fn probe(&self, share: f64) -> f64 {
        let range = self.range();
        let x = match (range.lo.is_finite(), range.hi.is_finite()) {
            (true, true) => range.lo * (1.0 - share) + range.hi * share,
            (true, false) => range.lo + 4.0 * share,
            (false, true) => range.hi - 4.0 * share,
            (false, false) => 4.0 * share,
        };
        if self.integer { x.round() } else { x }
    }
}

impl Model {
    /// The values that its variables can take.
    pub fn domain(&self) -> Domain {
        Domain {
            ranges: self.variables.iter().map(Variable::outer).collect(),
            spacings: self.variables.iter().map(Variable::spacing).collect(),
            has_all_whole_powers: false,
        }
    }

    /// A few ordinary points within the bounds.
    pub fn probes(&self) -> [Vec<f64>; 3] {
        PROBES.map(|share| self.variables.iter().map(|variable| variable.probe(share)).collect())
    }

    /// The logarithm of a model that minimises. `None` if its objective is no product, or its least value may be zero.
    pub fn logarithmic(&self) -> Option<Logarithmic> {
        let logarithm = self.formula.logarithm(&self.domain())?;
        let is_negative = logarithm.is_negative;
        let (model, offset) =
            Self { maximize: is_negative, formula: logarithm.tape.into(), ..self.clone() }.minimised();
        let is_logarithm = |f| [&LN, &LOG1P, &LGAMMA, &X_LN_X].contains(&f);
        let has_logarithms = logarithm.signed.as_ref().is_some_and(|signed| signed.calls(is_logarithm));
        let has_signed_factor = logarithm.signed.is_some();
        let is_likelihood = is_negative && !has_logarithms;
        Some(Logarithmic { model, offset, is_negative, has_signed_factor, is_likelihood })
    }
}

impl Logarithmic {
    /// Whether the product is extremely large or small at most of a few ordinary points.
    pub fn is_extreme(&self) -> bool {
        let is_extreme = |x: &&Vec<f64>| self.size(self.model.formula.value(x)).abs() > EXTREME;
        2 * self.model.probes().iter().filter(is_extreme).count() > PROBES.len()
    }

    /// `ln|f|`, from a value of the model.
    pub fn size(&self, value: f64) -> f64 {
        (value + self.offset.value) * self.sign()
    }

    /// `f`, from a value of the model.
    pub fn product(&self, value: f64) -> f64 {
        self.sign() * self.size(value).exp()
    }

    /// The model's value at which `f` is `product`. It is infinite if `f` is on one side of that everywhere.
    pub fn level(&self, product: f64) -> f64 {
        self.sign() * (self.sign() * product).max(0.0).ln() - self.offset.value
    }

    fn sign(&self) -> f64 {
        if self.is_negative { -1.0 } else { 1.0 }
    }
}
