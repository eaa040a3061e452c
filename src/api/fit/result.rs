//! What fitting returns.

use super::curves::Curves;
use crate::api::record::{record, result};
use crate::api::values::Intervals;
use crate::api::{Run, Values};
use crate::outcome::{Loss, Status};

result! {
    /// The parameters that fit a table best, by least squares or a robust loss.
    Fit {
        /// `minimum` for a fit, `not_attained` if it is best as parameters run to infinity, and `not_found` if the run
        /// ended before it converged. A result that an earlier release stored has none.
        status: Option<Status> => Option<Status>,
        /// The parameters that run to infinity. Their values only show where the search stopped.
        #[serde(default)]
        runaways: Vec<String> => &[String],
        /// The best values found.
        parameters: Values => &Values,
        /// The parameters' standard errors; NaN for one that is whole, at a bound, or not fixed by the data.
        std_errors: Values => &Values,
        /// The parameters' covariance, scaled as the standard errors are,
        /// in the order of the variables. An entry is absent where a standard error is. Past 1,000 parameters it is empty.
        #[serde(default)]
        covariance: Vec<Vec<Option<f64>>> => &[Vec<Option<f64>>],
        /// Each entry of the covariance over both standard errors.
        #[serde(default)]
        correlation: Vec<Vec<Option<f64>>> => &[Vec<Option<f64>>],
        /// On request, each parameter's interval by the profile of the sum of squares.
        intervals: Option<Intervals> => Option<&Intervals>,
        /// The intervals' confidence, in per cent.
        ci: Option<f64> => Option<f64>,
        /// Other fits that are as good, and differ by more than signs, phases and the order of like terms.
        #[serde(default)]
        alternatives: Vec<Alternative> => &[Alternative],
        /// The definitions that were asked for, at the best values. One that depends on a group has a value for each.
        shown: Values => &Values,
        /// The shown definitions' standard errors, by way of the covariance.
        shown_errors: Option<Values> => Option<&Values>,
        /// The residual sum of squares; with uncertainties, chi-squared.
        rss: f64 => f64,
        /// `rss` over the degrees of freedom.
        reduced_chi_squared: Option<f64> => Option<f64>,
        /// Akaike's criterion, `N ln(rss/N) + 2p` for `N` residuals and `p` parameters.
        aic: Option<f64> => Option<f64>,
        /// The Bayesian criterion, `N ln(rss/N) + p ln(N)`.
        bic: Option<f64> => Option<f64>,
        /// With a robust loss, its sum, which is twice scipy's `cost`.
        loss: Option<f64> => Option<f64>,
        /// The robust loss, if there is one.
        loss_function: Option<Loss> => Option<Loss>,
        /// The robust loss's scale, as given or estimated.
        loss_scale: Option<f64> => Option<f64>,
        /// The rows that were used.
        rows: usize => usize,
        /// The residuals less the parameters that they fix.
        degrees_of_freedom: usize => usize,
        /// The share of the left side's variation that the model explains.
        r_squared: Option<f64> => Option<f64>,
        /// The columns that the model reads.
        columns: Vec<String> => &[String],
        /// The column or formula of uncertainties, if there is one. Several are separated by semicolons.
        sigma: Option<String> => Option<&str>,
        /// Whether the uncertainties count as absolute. If not, the standard errors are scaled by the scatter.
        absolute_sigma: bool => bool,
        /// Whether there was no search, but only the descent from the start.
        #[serde(default)]
        local: bool => bool,
        /// What was done.
        run: Run => &Run,
        /// The fitted model with its data, to evaluate. It is not in the JSON.
        #[serde(skip)]
        curves: Option<Curves> => Option<&Curves>,
    }
}

record! {
    /// Other parameters that fit as well.
    Alternative {
        /// The parameters' values.
        parameters: Values => &Values,
        /// The residual sum of squares at those values.
        rss: f64 => f64,
    }
}
