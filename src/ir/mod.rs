//! Formulas as data: a graph of shared subexpressions, and the table of maths functions.

pub mod ad;
mod column;
mod constant;
pub mod curvature;
mod entries;
pub mod func;
mod graph;
pub mod hc4;
mod id;
pub mod lanes;
mod memo;
mod operator;
pub mod parts;
mod precise;
pub mod program;
mod real;
mod recipe;
pub mod removable;
pub mod roll;
mod scalar;
pub mod sparsity;
pub mod structure;
mod tape;
mod totals;

pub use column::{Column, Datum, drawn_rows};
pub use constant::Constant;
pub use graph::{Domain, FEWEST_ROWS, FIRST_BOUND, Graph, LONG_LOOP, Rows, Source, Spacing};
pub use hc4::hc4_revise;
pub use id::Id;
pub use memo::Memo;
pub use scalar::{Scalar, Totals};
pub use tape::{Loop, Node, Operator, Tape};
