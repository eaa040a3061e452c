//! The ways in: the formula language and tables of data. A front end ends in the model's [`Builder`](crate::model::Builder).

pub mod lang;
mod parsed;
pub mod table;

pub use parsed::Parsed;
