//! Finds the global minimum of a typed formula, and says how sure that is.
//!
//! The formula is differentiated and compiled to machine code, simulated annealing runs on that code, and the
//! Hessian verifies each minimum.
//!
//! ```
//! use sa_jit::{Options, Problem, Verdict};
//!
//! let problem = Problem::parse("x^4 - 3x^2 + 0.5x")?;
//! let solution = problem.minimize(&Options::new())?;
//!
//! assert!((solution.value().unwrap() + 2.8724568800149).abs() < 1e-12);
//! assert_eq!(solution.hessian().unwrap().verdict(), Verdict::Nondegenerate);
//! println!("{solution}");
//! # Ok::<(), sa_jit::Error>(())
//! ```
//!
//! A [`Problem`] has a method for each command, and [`Options`] a method for each flag. Every result has getters named
//! as its JSON keys, and its `Display` is the command line's report. [`Problem::builder`] adds settings and a [`Table`],
//! [`Builder::fit`] fits a model, and [`Builder::solve`] solves equations. [`Nl`] reads a model that AMPL, Pyomo or JuMP wrote.
//!
//! The `cli` feature adds the command line. A library needs none of it: use `default-features = false`.

// In the order of the pipeline: each module imports only from those above it.
mod phrase;

mod error;

mod limits;

mod outcome;

mod sorting;

mod budget;

mod linalg;

mod lp;

mod interval;

mod ir;

mod codegen;

mod ode;

mod calculus;

mod model;

mod front;

mod nlp;

mod verify;

mod local;

mod relax;

mod bound;

mod claims;

mod langevin;

mod search;

mod pointwise;

mod least_squares;

mod global;

mod landscape;

mod roots;

mod theory;

mod fit;

mod api;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use api::*;
pub use budget::Progress;
pub use error::Error;
pub use front::table::Table;
#[doc(hidden)]
pub use front::trace::Trace;
pub use outcome::{Basis, Kind, Loss, Method, Sense, Status, Stop, Verdict};
#[doc(hidden)]
pub use phrase::{Example, Mention, OptionName};

#[doc(hidden)]
pub use pointwise::{Bound, End, Function, Outcome, Point, Task, Template};

#[cfg(test)]
mod testing;
