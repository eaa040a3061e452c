//! A second reading of a name, and the refusal that shows both.

use super::evidence::{Evidence, Use};
use crate::error::Error;
use crate::phrase::{Phrase, phrase};

pub struct Rival {
    /// What the name would be, as in "the imaginary unit".
    pub reading: String,
    /// How to say so, as in "declare `imaginary j`".
    pub cure: Phrase,
}

impl Rival {
    pub fn new(reading: impl Into<String>, cure: impl Into<Phrase>) -> Self {
        Self { reading: reading.into(), cure: cure.into() }
    }

    /// The refusal of a name that has this reading, and that of a variable.
    pub fn refusal(&self, name: &str, place: &Use, evidence: &Evidence) -> Error {
        let unknown = if evidence.context.fit { "parameter" } else { "variable" };
        let error = place.span().error(format!("`{name}` could be {} or a {unknown}", self.reading));
        error.with_help(phrase![self.cure.clone(), format!(", or declare `var {name}` for the {unknown}")])
    }
}
