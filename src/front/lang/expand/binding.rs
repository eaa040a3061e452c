//! What a name can stand for.

use super::value::Value;
use crate::front::lang::ast::{Bounds, Definition, Target};
use crate::front::lang::token::Name;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The first and the last value of each index.
pub type Extents = SmallVec<[(i64, i64); 3]>;

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Value(Value),
    /// A name passed as it stands, so that a function can index a table or a family of variables.
    Alias(&'a Name),
    /// A parameter of the function that is the objective.
    Variable(&'a Name),
}

#[derive(Clone, Copy)]
pub enum State {
    Unused,
    /// Being expanded, so meeting it again is a circle.
    Open,
    Known(Value),
    /// A table or function that has been used, with the least size that one use expands to.
    Used(u64),
}

#[derive(Clone, Copy)]
pub enum Global<'a> {
    Defined(&'a Definition, State),
    Column(usize),
    /// A place among the arrays that were given, and whether it has been read.
    Matrix(usize, bool),
    ImaginaryUnit,
    /// An array whose elements are defined one by one.
    Recurrence,
    /// A state of the differential equations, by its number.
    State(usize),
    /// The `t` of the differential equations.
    Time,
}

/// The ranges of a variable's indices.
#[derive(Clone)]
pub enum Declared<'a> {
    /// The statements that give them, until they are needed.
    In(Vec<(&'a Bounds, &'a Target)>),
    As(Option<Extents>),
}

pub fn ranged<'a>(all: &[&'a Bounds]) -> FxHashMap<&'a str, Declared<'a>> {
    let mut found = FxHashMap::<&str, Vec<_>>::default();
    for (bounds, target) in all.iter().flat_map(|&bounds| bounds.targets.iter().map(move |target| (bounds, target))) {
        if !target.indices.is_empty() {
            found.entry(&target.name).or_default().push((bounds, target));
        }
    }
    let has_range = |(bounds, target): &(&Bounds, &Target)| {
        !bounds.ranges.is_empty() || target.indices.iter().any(|(_, to)| to.is_some())
    };
    found
        .into_iter()
        .filter(|(_, statements)| statements.iter().any(has_range))
        .map(|(name, statements)| (name, Declared::In(statements)))
        .collect()
}
