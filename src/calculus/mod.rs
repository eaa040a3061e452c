//! Integrals, solutions of differential equations and worst cases, as nodes of a graph.
//!
//! Each is a `procedure`: numbers that follow from some arguments, with derivatives, and with enclosures where it can give
//! them. An `integral` is summed by `quadrature` on `panel`s, and has an `enclosure` from Gauss's rule. The `sampler`
//! fills a panel, and reads states from their `chart`. A formula that cannot be treated part by part is `sealed`.

mod binding;
mod chart;
mod enclosure;
mod extreme;
mod flow;
mod integral;
mod panel;
mod procedure;
mod quadrature;
mod sampler;
mod sealed;

pub use binding::{derivative, substituted};
pub use extreme::Greatest;
pub use flow::{Equations, Flow};
pub use procedure::{Calculus, Notes, procedure_of};
