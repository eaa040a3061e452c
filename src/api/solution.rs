//! What minimising returns.

use super::digits::{ClosedForms, Digits};
use super::record::{record, result};
use super::values::Intervals;
use super::{Constraint, Theory, Values};
use crate::outcome::{Basis, Method, Status, Stop, Verdict};

result! {
    /// The best point found, and how sure that is.
    Solution {
        /// Whether the problem has a minimum.
        status: Status => Status,
        /// The best value found; after `maximize`, the highest.
        value: Option<f64> => Option<f64>,
        /// The natural logarithm of that value's size, if it is below 1e-304. `value` is then the nearest double, or 0.
        log_value: Option<f64> => Option<f64>,
        /// Where it was found. If there is no minimum, a point that shows why.
        point: Option<Values> => Option<&Values>,
        /// The verdict on that point.
        hessian: Option<Hessian> => Option<&Hessian>,
        /// The distinct minima found, best first.
        minima: Vec<Minimum> => &[Minimum],
        /// For a formula of a few variables that has no minimum, the local maxima found; after `maximize`, the local
        /// minima.
        #[serde(default)]
        other_extrema: Vec<Minimum> => &[Minimum],
        /// Whether more points of the best value were found than `minima` lists.
        #[serde(default)]
        more_ties: bool => bool,
        /// Whether this run proved that no point beats the value by more than 1e-9 of its size, or its rounding error.
        /// With the status `infeasible` or `undefined`, whether that was proved.
        proved: bool => bool,
        /// Whether some point attains the optimum, if that is proved either way.
        attained: Option<bool> => Option<bool>,
        /// A number that is proved to be no greater than the optimum, if one is known.
        lower: Option<f64> => Option<f64>,
        /// A number that is proved to be no less than the optimum, if one is known.
        upper: Option<f64> => Option<f64>,
        /// Given a target, whether the value is that good.
        target_met: Option<bool> => Option<bool>,
        /// The definitions that were asked for, at that point.
        shown: Values => &Values,
        /// How each constraint stands at that point.
        constraints: Vec<Constraint> => &[Constraint],
        /// For each continuous variable that is at a bound, how fast the best value gets better as that bound is loosened,
        /// if the first-order conditions leave that just one value.
        #[serde(default)]
        bound_multipliers: Values => &Values,
        /// On request, the value and the point to many digits, if intervals verify those.
        digits: Option<Digits> => Option<&Digits>,
        /// Short formulas that agree with the value or the point to 50 digits, if there are any. That is no proof.
        closed_form: Option<ClosedForms> => Option<&ClosedForms>,
        /// On request, the roots of the diagonal of the inverse Hessian; NaN for a variable that is whole or at a bound.
        std_errors: Option<Values> => Option<&Values>,
        /// With those, the standard errors of the definitions that are shown.
        shown_errors: Option<Values> => Option<&Values>,
        /// On request, each variable's interval by the profile of the log-likelihood.
        intervals: Option<Intervals> => Option<&Intervals>,
        /// The intervals' confidence, in per cent.
        ci: Option<f64> => Option<f64>,
        /// For the scheme of Tang and Zhou, what their theorems say of its schedule.
        theory: Option<Theory> => Option<&Theory>,
        /// What was done.
        run: Run => &Run,
    }
}

record! {
    /// A local minimum; after `maximize`, a local maximum.
    Minimum {
        /// The formula's value there.
        value: Option<f64> => Option<f64>,
        /// Where it is.
        point: Values => &Values,
        /// The verdict on it.
        hessian: Hessian => &Hessian,
        /// With a named dynamics, the part of the chains that ended in its well.
        share: Option<f64> => Option<f64>,
    }
}

record! {
    /// The Hessian at a point, on the directions that active bounds and constraints leave free.
    Hessian {
        /// Whether the point is isolated and smooth.
        verdict: Verdict => Verdict,
        /// [`Basis::Proved`] if intervals showed the point to be non-degenerate, and otherwise [`Basis::Estimate`].
        basis: Basis => Basis,
        /// The eigenvalues, ascending. For a large group of coupled variables, only estimates of the least and the greatest.
        eigenvalues: Vec<f64> => &[f64],
        /// The number of negative eigenvalues.
        index: usize => usize,
        /// The number of directions without curvature.
        zero_modes: usize => usize,
    }
}

record! {
    /// The work behind a result.
    Run {
        /// How the search was made.
        method: Method => Method,
        /// The seed.
        seed: u64 => u64,
        /// The number of chains; for the automatic search, of independent searches.
        chains: usize => usize,
        /// How many of the automatic search's independent searches reached the best value.
        agreeing: Option<usize> => Option<usize>,
        /// The steps of all chains together, each with one gradient. The automatic search counts its other work in the
        /// same unit.
        chain_steps: u64 => u64,
        /// Why it ended.
        stop: Stop => Stop,
        /// How long it took.
        #[serde(default = "Seconds::forgotten", skip_serializing_if = "Seconds::is_forgotten")]
        seconds: Seconds => &Seconds,
        /// The schedule of a named dynamics, and how its chains fared.
        annealing: Option<Annealing> => Option<&Annealing>,
        /// The run's course, at a few moments.
        history: Vec<Moment> => &[Moment],
        /// On request, the paths of up to 16 chains at up to about 1,000 moments each. A row has the
        /// [`Run::TRACE_COLUMNS`] and then the variables. They are not in the JSON.
        #[serde(skip)]
        trace: Vec<Vec<f64>> => &[Vec<f64>],
    }
}

impl Run {
    /// What each row of a trace begins with.
    pub const TRACE_COLUMNS: [&str; 5] = ["chain", "step", "t", "temperature", "f"];
}

record! {
    /// Time by the clock.
    Seconds {
        /// Reading the formula, and compiling it before the search.
        compile: f64 => f64,
        /// The search, with all annealing.
        search: f64 => f64,
        /// Everything.
        total: f64 => f64,
    }
}

record! {
    /// A schedule, and how the chains fared under it.
    Annealing {
        /// The temperature is `E/ln(e + t)`. It is the first one of a schedule that has no E, and the highest of control.
        #[serde(rename = "E")]
        e: f64 => f64,
        /// The first step size.
        eta0: f64 => f64,
        /// Step `k` has the size `eta0 k^-theta`.
        theta: f64 => f64,
        /// The sum of the step sizes, which is the `t` that was reached.
        time: f64 => f64,
        /// The share of steps whose drift was shortened.
        tamed: f64 => f64,
        /// The share of steps that were undone because they left the domain.
        rejected: f64 => f64,
        /// The share of chains that ended in the well of the best minimum that they found.
        in_best_well: Option<f64> => Option<f64>,
        /// The temperature's formula, unless it is the paper's.
        schedule: Option<String> => Option<&str>,
        /// For a method with several temperatures, the hottest over the coldest.
        ratio: Option<f64> => Option<f64>,
        /// The share of steps whose extra heat (state-dependent) or whose kick (underdamped) was cut to its limit.
        capped: Option<f64> => Option<f64>,
        /// The equation behind the method control.
        control: Option<Control> => Option<&Control>,
    }
}

record! {
    /// The HJB equation that gave each place its temperature.
    Control {
        /// The weight `lambda` of the entropy.
        entropy: f64 => f64,
        /// The discount rate `rho`.
        discount: f64 => f64,
        /// The grid's cells along each variable.
        cells: usize => usize,
        /// The most by which the equation fails on that grid, in the formula's units.
        residual: f64 => f64,
    }
}

record! {
    /// One moment of a run.
    Moment {
        /// The steps of all chains until then.
        chain_steps: u64 => u64,
        /// The best value until then, before any polish.
        best: Option<f64> => Option<f64>,
        /// The temperature.
        temperature: Option<f64> => Option<f64>,
    }
}

impl Seconds {
    pub(super) fn forgotten() -> Self {
        Self { compile: f64::NAN, search: f64::NAN, total: f64::NAN }
    }

    fn is_forgotten(&self) -> bool {
        self.total.is_nan()
    }
}
