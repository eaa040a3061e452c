//! The command line's flags.

use crate::cli::flags::in_shell;
use crate::cli::values::{Axis, Depth, assignment, depth, indices, lines, loss, method, naming, svg_path};
use crate::{Loss, Method, Options};
use clap::{Args, Parser, Subcommand};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = r#"Examples:
  sa-jit "x^4 - 3x^2 + 0.5x"                        the global minimum
  sa-jit "x^4 - 3x^2 + 0.5x" --E 1.2                by Langevin annealing at E/ln(e + t)
  sa-jit "maximize x sin(10pi x); x in [-1, 2]"     with bounds
  sa-jit "x^2 + y^2; subject to x + y >= 1"         with a constraint
  sa-jit "x^4 - 3x^2 + a x" --sweep a=-1:1:21       a CSV row for each value
  sa-jit cluster.sa --set n=13 --json               from a file, for a script
  sa-jit fit "y ~ a exp(-b x)" data.csv             least squares
  sa-jit solve "x^2 + y^2 = 4; x y = 1"             all real solutions
  sa-jit model.nl -AMPL prove=1                     as a solver for AMPL, Pyomo or JuMP
  sa-jit eval "x^2 y" --at x=1 --at y=2             value, gradient and Hessian

Exit status:
  0 answered, 1 no minimum, root or finite fit, 2 bad input, 3 proof, target or fit not reached, 130 interrupted"#;

/// Finds the global minimum of a formula, and says how sure that is
#[derive(Parser)]
#[command(name = "sa-jit", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(
    subcommand_negates_reqs = true,
    disable_help_subcommand = true,
    allow_negative_numbers = true,
    args_override_self = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub minimize: Minimize,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Job(Box<Job>),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// The commands that take a problem.
#[derive(Subcommand)]
pub enum Job {
    #[command(skip)]
    Minimize(Minimize),
    /// Print the value, gradient and Hessian at a point
    Eval {
        #[command(flatten)]
        input: Input,
        /// The value of a variable; give each once
        #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
        at: Vec<(String, f64)>,
    },
    /// Find the minima, the passes between them and the critical depth E*, and check the paper's assumptions
    Landscape {
        #[command(flatten)]
        input: Input,
        /// Add the Eyring-Kramers rates of escape at this temperature
        #[arg(long, value_name = "T")]
        tau: Option<f64>,
        #[command(flatten)]
        work: Work,
    },
    /// Enclose the global minimum between two numbers, by interval arithmetic
    Prove {
        #[command(flatten)]
        input: Input,
        /// The relative gap at which the proof is closed [default: 1e-6]
        #[arg(long, value_name = "TOL")]
        tol: Option<f64>,
        #[command(flatten)]
        work: Work,
    },
    /// Fit a model such as "y ~ a exp(-b x)" to a table by least squares, with no start values
    #[command(override_usage = "sa-jit fit [OPTIONS] <MODEL> <FILE>...")]
    Fit {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        show: Show,
        #[command(flatten)]
        fitting: Fitting,
        #[command(flatten)]
        work: Work,
    },
    /// List the real solutions of equations such as "x^2 + y^2 = 4; x y = 1"
    Solve {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        show: Show,
        /// Add so many verified digits of each root
        #[arg(long, value_name = "N")]
        digits: Option<usize>,
        #[command(flatten)]
        work: Work,
    },
    /// Measure P(f > min f + delta) over time, beside the theorems' rate
    Tail {
        #[command(flatten)]
        input: Input,
        /// The times, such as 1,10,100 [default: those that take about a second to reach]
        #[arg(long, value_name = "T,T,...", value_delimiter = ',')]
        times: Vec<f64>,
        /// Solve the Fokker-Planck equation instead of running chains; for one or two variables
        #[arg(long, conflicts_with_all = ["theta", "chains", "eta0"])]
        exact: bool,
        #[command(flatten)]
        work: Work,
        #[command(flatten)]
        cooling: Cooling,
        #[command(flatten)]
        chains: Chains,
        #[command(flatten)]
        dynamics: Dynamics,
    },
    /// Draw from the Gibbs measure at a fixed temperature
    Sample {
        #[command(flatten)]
        input: Input,
        /// The temperature
        #[arg(long, value_name = "T", required_unless_present = "sweep")]
        tau: Option<f64>,
        /// Write the draws as CSV
        #[arg(long, value_name = "FILE", conflicts_with = "sweep")]
        out: Option<PathBuf>,
        /// The steps that each chain takes
        #[arg(long, value_name = "N")]
        steps: Option<u64>,
        #[command(flatten)]
        work: Work,
        #[command(flatten)]
        chains: Chains,
    },
}

#[derive(Args)]
pub struct Input {
    /// A formula in quotes, a file that ends in .sa or .nl, or - for standard input. For fit, the model and then its tables
    #[arg(value_name = "PROBLEM", required = true)]
    pub problem: Vec<String>,
    /// Override a definition, or fix a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, f64)>,
    /// Run once for each value of a name in the problem, or of E, seed, method, eta0, theta, tau or delta; two make a grid
    #[arg(long, value_name = "NAME=FROM:TO:COUNT[:log]|NAME=A,B,C", value_parser = Axis::parse)]
    pub sweep: Vec<Axis>,
    /// Give the formula this table's columns as vectors, or with NAME= its numbers as one matrix; - is standard input; repeatable
    #[arg(long, value_name = "[NAME=]FILE")]
    pub data: Vec<String>,
    /// Call a column NAME; give its header, or its position from 1
    #[arg(long, value_name = "NAME=HEADER", value_parser = naming)]
    pub column: Vec<(String, String)>,
    /// Read this sheet of a workbook [default: the one that has the formula's columns]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Read only these lines of a table; either end may be left out
    #[arg(long, value_name = "FROM:TO", value_parser = lines)]
    pub lines: Option<(u64, u64)>,
    /// Use only the rows that meet this condition, such as "x > 3 and site == 'north'"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    pub condition: Option<String>,
    /// Print one JSON object instead of the report
    #[arg(long)]
    pub json: bool,
    /// Leave out all timings, so that the output can be compared with another run's
    #[arg(long)]
    pub no_times: bool,
    /// Draw the result
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    pub plot: Option<PathBuf>,
    /// In a sweep, draw this variable or other column of its rows
    #[arg(long, value_name = "NAME", requires_all = ["plot", "sweep"])]
    pub plot_of: Option<String>,
}

#[derive(Args)]
pub struct Minimize {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    show: Show,
    /// Stop as soon as a point this good is found
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    target: Option<f64>,
    /// Add so many verified digits of the value and the point
    #[arg(long, value_name = "N")]
    digits: Option<usize>,
    /// The formula is a negative log-likelihood: add standard errors from its exact Hessian
    #[arg(long)]
    std_errors: bool,
    /// The formula is a negative log-likelihood: add profile intervals at this confidence, such as 95
    #[arg(long, value_name = "PERCENT")]
    ci: Option<f64>,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    cooling: Cooling,
    #[command(flatten)]
    chains: Chains,
    /// The steps that each chain takes
    #[arg(long, value_name = "N", help_heading = "Annealing")]
    steps: Option<u64>,
    #[command(flatten)]
    dynamics: Dynamics,
}

#[derive(Args)]
pub struct Fitting {
    /// Weight the rows by these uncertainties: a column, or a formula of columns. Give it once, or once for each ~
    #[arg(long, value_name = "FORMULA")]
    sigma: Vec<String>,
    /// Take the uncertainties as absolute, and do not scale the standard errors by the scatter
    #[arg(long, requires = "sigma")]
    absolute_sigma: bool,
    /// Let outliers count for less: huber, cauchy or soft_l1
    #[arg(long, value_name = "NAME", value_parser = loss)]
    loss: Option<Loss>,
    /// The residual at which the loss begins to give way [default: a robust estimate of the scatter]
    #[arg(long, value_name = "S", requires = "loss")]
    loss_scale: Option<f64>,
    /// Find each parameter's profile interval at this confidence, such as 95
    #[arg(long, value_name = "PERCENT")]
    ci: Option<f64>,
    /// A value to try for a parameter; repeatable. Among equal fits, the nearest is reported
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    start: Vec<(String, f64)>,
    /// Do not search, but only descend from the start
    #[arg(long)]
    local: bool,
    /// Write each row's data, fit, residual and 95% confidence band
    #[arg(long, value_name = "FILE.csv", conflicts_with = "sweep")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Show {
    /// Report these definitions at the best point
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    show: Vec<String>,
}

#[derive(Args)]
pub struct Work {
    /// Spend this long: no longer, and less only if the answer is proved or the target is met
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    time: Option<f64>,
    /// The seed of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Add the work, time and gains of each phase, method and contractor
    #[arg(long)]
    stats: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Annealing")]
pub struct Cooling {
    /// Run the scheme of Tang and Zhou at the temperature E/ln(e + t); `auto` picks E from the critical depth
    #[arg(long = "E", value_name = "E", allow_hyphen_values = true, value_parser = depth)]
    e: Option<Depth>,
    /// The temperature as a formula of t, and perhaps E, in place of E/ln(e + t)
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    schedule: Option<String>,
    /// Cool as E/(1 + t)^(2P), so that the noise falls as t^-P, as in Pavlyukevich's form of levy
    #[arg(long, value_name = "P")]
    power: Option<f64>,
    /// Write the paths of up to 16 chains, at up to about 1,000 moments each
    #[arg(long, value_name = "FILE.csv", conflicts_with = "sweep")]
    trace: Option<PathBuf>,
    /// The tail counts values more than D above the minimum [default: half the height of the lowest trap]
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    delta: Option<f64>,
    /// Step k has the size H k^-T; the theorem needs 1/2 < T <= 1 [default: 0.6]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    theta: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Annealing")]
pub struct Chains {
    /// The first step size [default: from the curvature]
    #[arg(long, value_name = "H", allow_hyphen_values = true)]
    eta0: Option<f64>,
    /// The number of chains
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Where chains start; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    start: Vec<(String, f64)>,
}

#[derive(Args)]
#[command(next_help_heading = "Methods")]
pub struct Dynamics {
    /// auto, langevin, underdamped, exchange, infinite-swapping, levy, state-dependent or control
    #[arg(long, value_name = "NAME", value_parser = method)]
    method: Option<Method>,
    /// For exchange, infinite-swapping and control: the hottest temperature over the coldest [default: 8, but for control]
    #[arg(long, value_name = "K")]
    ratio: Option<f64>,
    /// For levy and state-dependent: a fixed value above which the noise is stronger [default: the running minimum]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    level: Option<f64>,
    /// For levy: the stability index, or one above the level and one below [default: 1.2,1.8]
    #[arg(long, value_name = "A[,B]", value_parser = indices)]
    alpha: Option<[f64; 2]>,
    /// For control: the weight of the entropy [default: from the landscape]
    #[arg(long, value_name = "LAMBDA")]
    entropy: Option<f64>,
    /// For control: the discount rate [default: from the landscape]
    #[arg(long, value_name = "RHO")]
    discount: Option<f64>,
}

impl Job {
    pub fn input(&self) -> &Input {
        match self {
            Self::Minimize(Minimize { input, .. })
            | Self::Eval { input, .. }
            | Self::Landscape { input, .. }
            | Self::Prove { input, .. }
            | Self::Fit { input, .. }
            | Self::Solve { input, .. }
            | Self::Tail { input, .. }
            | Self::Sample { input, .. } => input,
        }
    }

    pub fn shown(&self) -> &[String] {
        match self {
            Self::Minimize(Minimize { show, .. }) | Self::Fit { show, .. } | Self::Solve { show, .. } => &show.show,
            _ => &[],
        }
    }

    fn annealing(&self) -> Option<(&Cooling, &Dynamics)> {
        match self {
            Self::Minimize(Minimize { cooling, dynamics, .. }) | Self::Tail { cooling, dynamics, .. } => {
                Some((cooling, dynamics))
            }
            _ => None,
        }
    }

    /// The file for the draws, the trace or the residuals.
    pub fn table_out(&self) -> Option<&Path> {
        match self {
            Self::Sample { out, .. } | Self::Fit { fitting: Fitting { out, .. }, .. } => out.as_deref(),
            _ => self.annealing()?.0.trace.as_deref(),
        }
    }

    fn work(&self) -> Option<&Work> {
        match self {
            Self::Minimize(Minimize { work, .. })
            | Self::Landscape { work, .. }
            | Self::Prove { work, .. }
            | Self::Fit { work, .. }
            | Self::Solve { work, .. }
            | Self::Tail { work, .. }
            | Self::Sample { work, .. } => Some(work),
            Self::Eval { .. } => None,
        }
    }

    /// The options that the job's flags set.
    pub fn options(&self) -> Options {
        let mut options = Options::new().spelling(in_shell);
        if let Some(work) = self.work() {
            work.apply(&mut options);
        }
        if let Some((cooling, dynamics)) = self.annealing() {
            cooling.apply(&mut options);
            dynamics.apply(&mut options);
        }
        match self {
            Self::Minimize(minimize) => {
                options.target = minimize.target;
                options.std_errors = minimize.std_errors;
                options.digits = minimize.digits;
                options.ci = minimize.ci;
                options.steps = minimize.steps;
                minimize.chains.apply(&mut options);
            }
            Self::Eval { .. } => {}
            Self::Solve { digits, .. } => options.digits = *digits,
            Self::Landscape { tau, .. } => options.tau = *tau,
            Self::Prove { tol, .. } => options.tol = *tol,
            Self::Fit { fitting, .. } => fitting.apply(&mut options),
            Self::Tail { times, exact, chains, .. } => {
                options.times = times.clone();
                options.exact = *exact;
                chains.apply(&mut options);
            }
            Self::Sample { tau, steps, chains, .. } => {
                options.tau = *tau;
                options.steps = *steps;
                chains.apply(&mut options);
            }
        }
        options
    }
}

impl Fitting {
    fn apply(&self, options: &mut Options) {
        options.sigmas = self.sigma.clone();
        options.absolute_sigma = self.absolute_sigma;
        options.loss = self.loss;
        options.loss_scale = self.loss_scale;
        options.ci = self.ci;
        options.start = self.start.clone();
        options.local = self.local;
    }
}

impl Work {
    fn apply(&self, options: &mut Options) {
        options.time = self.time;
        options.seed = self.seed;
        options.threads = self.threads;
        options.stats = self.stats;
    }
}

impl Cooling {
    fn apply(&self, options: &mut Options) {
        match self.e {
            Some(Depth::Given(e)) => options.e = Some(e),
            Some(Depth::Auto) => options.e_auto = true,
            None => {}
        }
        options.schedule = self.schedule.clone();
        options.power = self.power;
        options.trace = self.trace.is_some();
        options.delta = self.delta;
        options.theta = self.theta;
    }
}

impl Dynamics {
    fn apply(&self, options: &mut Options) {
        options.method = self.method;
        options.ratio = self.ratio;
        options.level = self.level;
        options.alphas = self.alpha;
        options.entropy = self.entropy;
        options.discount = self.discount;
    }
}

impl Chains {
    fn apply(&self, options: &mut Options) {
        options.eta0 = self.eta0;
        options.chains = self.chains;
        options.start = self.start.clone();
    }
}
