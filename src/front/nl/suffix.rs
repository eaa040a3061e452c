//! An `.nl` file's suffixes. They are advice that a solver may pass over, except those that declare special ordered sets.

use super::cursor::Cursor;
use super::header::refusal;
use crate::error::Error;
use rustc_hash::FxHashMap;

/// The bits of a suffix's kind that say what it is of, which are zero for variables.
const OWNER: i32 = 3;
/// The bit of a suffix's kind that says that its values are real numbers.
const IS_REAL: i32 = 4;
/// The bit of a value of `sos` that marks a binary variable or a constraint with which AMPL has enforced a set.
const ENFORCES: i64 = 2;

#[derive(Default)]
pub struct Suffixes {
    /// The size of each set that the model declares with `sosno`. Those of type 2 have negative numbers.
    declared: FxHashMap<i64, usize>,
    /// Whether `sos` names members of sets, which AMPL makes for piecewise-linear terms and for unions of ranges.
    has_derived_sets: bool,
    are_derived_sets_enforced: bool,
}

impl Suffixes {
    /// Reads one segment, after its letter and but for the end of its last line.
    pub fn read(&mut self, cursor: &mut Cursor) -> Result<(), Error> {
        let kind = cursor.integer()?;
        let count = cursor.count()?;
        let name = cursor.name()?;
        let is_of_variables = kind & OWNER == 0;
        for _ in 0..count {
            cursor.end_line()?;
            cursor.integer()?;
            let value = if kind & IS_REAL == 0 { cursor.integer()?.into() } else { cursor.real()? as i64 };
            match name {
                _ if value == 0 => {}
                "sosno" if is_of_variables => *self.declared.entry(value).or_default() += 1,
                "sos" if value & ENFORCES != 0 => self.are_derived_sets_enforced = true,
                "sos" if is_of_variables => self.has_derived_sets = true,
                _ => {}
            }
        }
        Ok(())
    }

    /// Refuses a set that rules out points which the bounds and the constraints allow.
    pub fn check(&self) -> Result<(), Error> {
        let restricts = |(&number, &size): (&i64, &usize)| size > if number < 0 { 2 } else { 1 };
        if self.declared.iter().any(restricts) || (self.has_derived_sets && !self.are_derived_sets_enforced) {
            return Err(refusal("SOS sets (special ordered sets)"));
        }
        Ok(())
    }
}
