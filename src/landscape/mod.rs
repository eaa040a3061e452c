//! The critical points of a function, how they connect, the critical depth, and the assumptions of Tang and Zhou.
//!
//! This module proposes and lists. What is proved of the list comes from `verify`, by way of `claims`.

mod assumptions;
mod connect;
mod explore;
mod far;
mod graph;
mod map;
mod points;
mod product;
mod seek;
mod survey;

pub use crate::claims::critical::Judgement;
pub use map::{BRIEF, Map, THOROUGH, map, work_within};
pub use points::Point;
