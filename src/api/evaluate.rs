//! The value and derivatives at one point.

use super::record::{answer, finite, result};
use super::{Problem, Values, text};
use crate::error::Error;
use crate::interval::{Decoration, Interval};
use crate::limits;
use crate::phrase::{OptionName, Spelling, phrase};

result! {
    /// A formula's value and derivatives at one point.
    Evaluation {
        /// The point.
        point: Values => &Values,
        /// The value, unless it is undefined or overflows.
        value: Option<f64> => Option<f64>,
        /// The derivative by each variable.
        gradient: Values => &Values,
        /// The rows of the Hessian. There are none if the problem is too large for it.
        hessian: Vec<Vec<Option<f64>>> => &[Vec<Option<f64>>],
    }
}

impl Problem {
    /// Like [`Self::eval`], but heeds the options' `time` and `on_progress`.
    #[cfg(any(feature = "cli", test))]
    pub(crate) fn eval_within(&self, at: &[(&str, f64)], options: &super::Options) -> Result<Evaluation, Error> {
        options.budget()?.prepare(|| self.eval(at))
    }

    /// Evaluates at a point that gives every variable once, by name.
    pub fn eval(&self, at: &[(&str, f64)]) -> Result<Evaluation, Error> {
        let x = self.place(&at.iter().map(|&(name, value)| (name.to_string(), value)).collect::<Vec<_>>())?;
        let missing = || self.names.iter().zip(&x).filter(|(_, x)| x.is_nan()).map(|(name, _)| name);
        if let Some(first) = missing().next() {
            let error = Error::new(format!("no value is given for {}", text::shortened(missing().cloned(), 8)));
            return Err(error.with_help(phrase!["give every variable once, as in ", OptionName::At.naming(first, 1)]));
        }
        let value = self.value(&x)?;
        let enclosure = self.model.formula.value(&Interval::points(&x));
        if value.is_nan() {
            self.model.check_odd_roots()?;
        }
        let hessian = if x.len() <= limits::DENSE_HESSIAN { self.hessian(&x)? } else { Vec::new() };
        let failure = self.failures(None);
        let warnings = [
            (value.is_nan(), failure.as_deref().unwrap_or("the formula is undefined at this point")),
            (
                !value.is_nan() && enclosure.decoration < Decoration::Smooth,
                "part of the formula has a kink, a jump or an edge here, so these may not be true derivatives",
            ),
            (hessian.len() < x.len(), "the Hessian is left out, because the problem has too many variables"),
        ];
        Ok(answer!(Evaluation, self.model, text::applying(warnings), {
            point: self.point(&x),
            value: finite(value),
            gradient: self.point(&self.gradient(&x)?),
            hessian: hessian.into_iter().map(|row| row.into_iter().map(finite).collect()).collect(),
        }))
    }
}

impl Evaluation {
    pub(crate) fn write_report(&self, f: &mut std::fmt::Formatter, _: Spelling) -> std::fmt::Result {
        const MOST: usize = 8;
        writeln!(f, "value {}", self.value.map_or("not finite".into(), |value| text::digits(value, 15)))?;
        text::reading(f, self.reading())?;
        writeln!(f, "Gradient:")?;
        text::grid(f, &self.gradient)?;
        writeln!(f, "Hessian{}:", if self.hessian.len() > MOST { ", its first rows and columns" } else { "" })?;
        for row in self.hessian.iter().take(MOST) {
            for entry in row.iter().take(MOST) {
                write!(f, "{:>15}", text::digits(entry.unwrap_or(f64::NAN), 8))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
