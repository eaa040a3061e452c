//! The choices that a run takes.

use crate::budget::{Budget, Progress, Watcher};
use crate::error::Error;
use crate::limits;
use crate::outcome::{Loss, Method};
use crate::phrase::{Phrase, Spelling, in_rust};
use std::time::Instant;

/// How to run a command. Every option has a default, and each command reads only those that apply to it.
///
/// ```
/// let options = sa_jit::Options::new().e(2.5).chains(1000).seed(7);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) e: Option<f64>,
    pub(crate) method: Option<Method>,
    pub(crate) eta0: Option<f64>,
    pub(crate) theta: Option<f64>,
    pub(crate) chains: Option<usize>,
    pub(crate) steps: Option<u64>,
    pub(crate) start: Vec<(String, f64)>,
    pub(crate) seed: Option<u64>,
    pub(crate) threads: Option<usize>,
    pub(crate) time: Option<f64>,
    pub(crate) target: Option<f64>,
    pub(crate) e_auto: bool,
    pub(crate) delta: Option<f64>,
    pub(crate) tau: Option<f64>,
    pub(crate) tol: Option<f64>,
    pub(crate) digits: Option<usize>,
    pub(crate) times: Vec<f64>,
    pub(crate) exact: bool,
    pub(crate) sigmas: Vec<String>,
    pub(crate) loss: Option<Loss>,
    pub(crate) loss_scale: Option<f64>,
    pub(crate) ci: Option<f64>,
    pub(crate) local: bool,
    pub(crate) absolute_sigma: bool,
    pub(crate) std_errors: bool,
    pub(crate) schedule: Option<String>,
    pub(crate) power: Option<f64>,
    pub(crate) ratio: Option<f64>,
    pub(crate) level: Option<f64>,
    pub(crate) alphas: Option<[f64; 2]>,
    pub(crate) entropy: Option<f64>,
    pub(crate) discount: Option<f64>,
    pub(crate) trace: bool,
    pub(crate) stats: bool,
    spelling: Option<Spelling>,
    since: Option<Instant>,
    watcher: Option<Watcher>,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        $($(#[$doc])*
        pub fn $name(self, $name: $type) -> Self {
            Self { $name: Some($name), ..self }
        })*
    };
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Cools as `E/ln(e + t)`. Unless a method is named, this or any other setting of the chains chooses [`Method::Langevin`].
        e: f64,
        /// Adds so many verified digits of a minimum, or of each root.
        digits: usize,
        /// How to search.
        method: Method,
        /// The first step size, in `eta_k = eta0 k^-theta`. By default it comes from the curvature.
        eta0: f64,
        /// How fast the step size falls, from 0 to 1.
        theta: f64,
        /// The number of chains.
        chains: usize,
        /// The steps that each chain takes.
        steps: u64,
        /// The seed of all randomness. Without a time limit, one seed gives one result at any thread count.
        seed: u64,
        /// The number of threads; by default, all cores.
        threads: usize,
        /// Seconds to spend: no more, and fewer only if the answer is proved or the target is met.
        time: f64,
        /// Counts [`Self::time`] from this moment and not from the call, so that reading and solving can share one limit.
        since: Instant,
        /// Stops the search at the first point whose value is this good.
        target: f64,
        /// The tail counts values more than this above the minimum. By default, half the height of the lowest trap.
        delta: f64,
        /// The temperature of a sample, or of a landscape's escape rates.
        tau: f64,
        /// The relative gap at which a proof is closed; by default 1e-6.
        tol: f64,
        /// Cools as `E/(1 + t)^(2 power)`, so that the noise falls as `t^-power`.
        power: f64,
        /// The hottest temperature over the coldest, in exchange, infinite swapping and control.
        ratio: f64,
        /// A fixed value above which Lévy and state-dependent noise are stronger, in place of the running minimum.
        level: f64,
        /// The weight `lambda` of the entropy in the HJB equation.
        entropy: f64,
        /// The discount rate `rho` in the HJB equation.
        discount: f64,
        /// For a fit, a robust loss in place of least squares.
        loss: Loss,
        /// The residual at which the robust loss begins to give way. By default, a robust estimate of the scatter.
        loss_scale: f64,
        /// For a fit or a log-likelihood, finds profile intervals of this confidence, in per cent.
        ci: f64,
    }

    /// The temperature as a formula of `t`, which may also read `E`, in place of `E/ln(e + t)`.
    pub fn schedule(self, formula: &str) -> Self {
        Self { schedule: Some(formula.into()), ..self }
    }

    /// The stability indices of Lévy noise above the level and below it, each from 0.5 to below 2.
    pub fn alpha(self, above: f64, below: f64) -> Self {
        Self { alphas: Some([above, below]), ..self }
    }

    /// Whether to keep the paths of some chains, for [`Run::trace`](crate::Run::trace).
    pub fn trace(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// Whether the result lists the work, time and gains of each phase, method and contractor.
    pub fn stats(self, stats: bool) -> Self {
        Self { stats, ..self }
    }

    /// Like [`Self::e`], with the E that gives the theorems' best rate: `E* + 2 delta`.
    pub fn e_auto(self) -> Self {
        Self { e_auto: true, e: None, ..self }
    }

    /// The times at which a tail is measured.
    pub fn times(self, times: &[f64]) -> Self {
        Self { times: times.to_vec(), ..self }
    }

    /// Whether a tail is that of the continuous process, from the Fokker-Planck equation.
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Weights a fit's rows by the uncertainties in this column.
    pub fn sigma(self, column: &str) -> Self {
        self.sigmas(&[column])
    }

    /// Weights a fit's rows by one column of uncertainties for each `~` of the model, in order.
    pub fn sigmas(self, columns: &[impl AsRef<str>]) -> Self {
        Self { sigmas: columns.iter().map(|column| column.as_ref().into()).collect(), ..self }
    }

    /// For a fit, runs only the descent from the start.
    pub fn local(self, local: bool) -> Self {
        Self { local, ..self }
    }

    /// Whether the uncertainties count as absolute, so that a fit's standard errors are not scaled by its scatter.
    pub fn absolute_sigma(self, absolute_sigma: bool) -> Self {
        Self { absolute_sigma, ..self }
    }

    /// Whether the formula is a negative log-likelihood (after `maximize`, a log-likelihood) that wants standard errors.
    pub fn std_errors(self, std_errors: bool) -> Self {
        Self { std_errors, ..self }
    }

    pub(super) fn check_digits(&self) -> Result<(), Error> {
        match self.digits {
            Some(digits) if !(1..=limits::DIGITS).contains(&digits) => {
                Err(Error::new(format!("from 1 to {} digits can be asked for, not {digits}", limits::DIGITS)))
            }
            _ => Ok(()),
        }
    }

    /// Starts chains at this value of a variable. Call it once for each.
    pub fn start(mut self, name: &str, value: f64) -> Self {
        self.start.push((name.into(), value));
        self
    }

    /// Calls `watcher` a few times a second, from any thread. If it returns false, the run ends with the best so far.
    pub fn on_progress(self, watcher: impl Fn(&Progress) -> bool + Send + Sync + 'static) -> Self {
        Self { watcher: Some(std::sync::Arc::new(watcher)), ..self }
    }

    /// Words a result's warnings for another interface than Rust's.
    #[doc(hidden)]
    pub fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling: Some(spelling), ..self }
    }

    pub(crate) fn spell(&self, phrase: impl Into<Phrase>) -> String {
        phrase.into().spelt(self.spelling.unwrap_or(in_rust))
    }

    fn check(&self) -> Result<(), Error> {
        let positive = [
            ("E", self.e),
            ("eta0", self.eta0),
            ("time", self.time),
            ("delta", self.delta),
            ("tau", self.tau),
            ("tol", self.tol),
            ("power", self.power),
            ("entropy", self.entropy),
            ("discount", self.discount),
        ];
        for (name, value) in positive.into_iter().chain(self.times.iter().map(|&time| ("times", Some(time)))) {
            require(name, value, |x| x.is_finite() && x > 0.0, "a positive number")?;
        }
        let counts = [
            ("chains", self.chains, limits::CHAINS),
            ("threads", self.threads, limits::THREADS),
            ("steps", self.steps.map(|n| n as usize), 1 << 50),
        ];
        for (name, count, most) in counts {
            require(
                name,
                count.map(|count| count as f64),
                |x| (1.0..=most as f64).contains(&x),
                &format!("from 1 to {most}"),
            )?;
        }
        require(
            "ratio",
            self.ratio,
            |x| (1.0..=limits::RATIO).contains(&x),
            &format!("from 1 to {:e}", limits::RATIO),
        )?;
        for &alpha in self.alphas.iter().flatten() {
            let needed = format!("at least {} and below 2", limits::LEAST_ALPHA);
            require("alpha", Some(alpha), |x| (limits::LEAST_ALPHA..2.0).contains(&x), &needed)?;
        }
        require("ci", self.ci, |x| (1.0..100.0).contains(&x), "in per cent, from 1 to below 100")?;
        require("level", self.level, f64::is_finite, "a finite number")?;
        require("theta", self.theta, |x| (0.0..=1.0).contains(&x), "from 0 to 1")?;
        require("target", self.target, f64::is_finite, "a finite number")
    }

    /// Checks the values, and starts the clock.
    pub(crate) fn budget(&self) -> Result<Budget, Error> {
        self.check()?;
        let threads = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let spent = self.since.map_or(0.0, |since| since.elapsed().as_secs_f64());
        let deadline = self.time.map(|time| (time - spent).max(0.0));
        let budget = Budget::new(self.seed.unwrap_or(0), threads, deadline, self.watcher.clone());
        if self.stats {
            budget.keep_ledger();
        }
        Ok(budget)
    }
}

/// Refuses an option that is given and not valid. `needed` says what it must be.
fn require(name: &str, value: Option<f64>, is_valid: impl Fn(f64) -> bool, needed: &str) -> Result<(), Error> {
    match value {
        Some(value) if !is_valid(value) => Err(Error::new(format!("`{name}` must be {needed}, not {value}"))),
        _ => Ok(()),
    }
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options")
            .field("method", &self.method)
            .field("e", &self.e)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
