//! The role of each line of a table, and the rows that are in doubt.

use super::grid::{Grid, Line};
use super::layout::Section;
use super::style::Style;
use crate::error::Error;

/// Doubtful rows after this many are refused whether they are used or not.
const MOST_DOUBTS: usize = 10_000;

/// What a line is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Row,
    Comment,
    /// Words, with no value in the table's columns or with a caption.
    Note,
    /// The header or its units again.
    Repeat,
    Summary,
    /// A time of zero and nothing else, with which instruments fill up a run that was ended early.
    Filler,
}

/// A row that may be no data, or whose cells may have shifted. It is refused if it is used.
#[derive(Clone)]
pub struct Doubt {
    pub row: usize,
    pub error: Error,
}

/// A table's lines, while their roles are found.
pub struct Ledger<'a> {
    pub grid: &'a Grid,
    pub section: &'a Section,
    pub style: Style,
    /// For each line of the body.
    pub roles: Vec<Role>,
    /// By line of the body.
    pub doubts: Vec<(usize, Error)>,
}

impl<'a> Ledger<'a> {
    #[inline]
    pub fn line(&self, k: usize) -> Line<'a> {
        self.grid.line(self.section.body.start + k)
    }

    /// The lines of the body that are rows so far.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.roles.len()).filter(|&k| self.roles[k] == Role::Row)
    }

    pub fn doubt(&mut self, k: usize, error: Error) -> Result<(), Error> {
        if self.doubts.len() >= MOST_DOUBTS {
            return Err(error);
        }
        self.doubts.push((k, error));
        Ok(())
    }
}
