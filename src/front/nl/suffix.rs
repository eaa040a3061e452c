//! An `.nl` file's suffixes. They are advice that a solver may pass over, except those that declare special ordered sets.

use super::cursor::Cursor;
use super::header::refusal;
use crate::error::Error;
use crate::model::OrderedSet;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The bits of a suffix's kind that say what it is of, which are zero for variables.
const OWNER: i32 = 3;
/// The bit of a suffix's kind that says that its values are real numbers.
const IS_REAL: i32 = 4;
/// The bit of a value of `sos` that marks a binary variable or a constraint with which AMPL has enforced a set.
const ENFORCES: i64 = 2;

#[derive(Default)]
pub struct Suffixes {
    /// The members of each set that the model declares with `sosno`. Sets of type 2 have negative numbers.
    declared: BTreeMap<i64, Vec<usize>>,
    /// The values of `ref`, which put the members in order.
    weights: FxHashMap<usize, f64>,
    /// Whether `sos` names members of sets, which AMPL makes for piecewise-linear terms and for unions of ranges.
    has_derived_sets: bool,
    are_derived_sets_enforced: bool,
}

impl Suffixes {
    /// Reads one segment, after its letter and but for the end of its last line.
    pub fn read(&mut self, cursor: &mut Cursor, variables: usize) -> Result<(), Error> {
        let kind = cursor.integer()?;
        let count = cursor.count()?;
        let name = cursor.name()?;
        let is_of_variables = kind & OWNER == 0;
        for _ in 0..count {
            cursor.end_line()?;
            let variable = if is_of_variables {
                Some(cursor.index(variables, "variables")?)
            } else {
                cursor.integer()?;
                None
            };
            let real = if kind & IS_REAL == 0 { cursor.integer()?.into() } else { cursor.real()? };
            let value = real as i64;
            match (name, variable) {
                ("ref", Some(variable)) => drop(self.weights.insert(variable, real)),
                _ if value == 0 => {}
                ("sosno", Some(variable)) => self.declared.entry(value).or_default().push(variable),
                ("sos", _) if value & ENFORCES != 0 => self.are_derived_sets_enforced = true,
                ("sos", Some(_)) => self.has_derived_sets = true,
                _ => {}
            }
        }
        Ok(())
    }

    /// The declared sets that rule anything out.
    pub fn ordered_sets(&self) -> Result<Vec<OrderedSet>, Error> {
        if self.has_derived_sets && !self.are_derived_sets_enforced {
            return Err(refusal("SOS sets that only the suffix `sos` gives"));
        }
        let weight = |member: &usize| self.weights.get(member).copied().unwrap_or(0.0);
        let mut sets = Vec::new();
        for (&number, members) in &self.declared {
            let width = if number < 0 { 2 } else { 1 };
            let mut members = members.clone();
            members.sort_by(|a, b| weight(a).total_cmp(&weight(b)).then(a.cmp(b)));
            members.dedup();
            if members.len() <= width {
                continue;
            } else if width == 2 && members.windows(2).any(|pair| weight(&pair[0]) == weight(&pair[1])) {
                return Err(Error::new(format!(
                    "the SOS set {number} has two members of the same weight, and so no order"
                ))
                .with_help("give each member its own value of the suffix `ref`"));
            }
            sets.push(OrderedSet { members, width });
        }
        Ok(sets)
    }
}
