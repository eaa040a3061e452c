//! The variables that a problem turns out to have.

use super::token::Name;
use crate::error::{Error, Span};
use crate::limits;
use crate::model::{Array, Builder, label};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Indices = SmallVec<[i64; 3]>;

/// The variables that share a name: `x` alone, or `p[1,1]`, `p[1,2]`, ...
pub struct Family {
    pub rank: usize,
    array: Array,
    /// The number of each in the builder.
    pub members: FxHashMap<Indices, usize>,
}

#[derive(Default)]
pub struct Variables {
    pub families: FxHashMap<Name, Family>,
}

pub fn wrong_rank(name: &str, rank: usize, given: usize, span: Span) -> Error {
    let spell = |count: usize| label(name, &vec![1; count.min(9)]);
    span.error(format!("`{name}` is used both as `{}` and as `{}`", spell(rank), spell(given)))
        .with_help("give it the same number of indices everywhere, or use two names")
}

impl Variables {
    /// The variable's number, which is new if this is its first use.
    pub fn number(&mut self, model: &mut Builder, name: &Name, indices: Indices, span: Span) -> Result<usize, Error> {
        if let Some(&number) = self.families.get(name).and_then(|family| family.members.get(&indices)) {
            return Ok(number);
        }
        let family = self.families.entry(name.clone()).or_insert_with(|| Family {
            rank: indices.len(),
            array: model.array(name),
            members: FxHashMap::default(),
        });
        if family.rank != indices.len() {
            return Err(wrong_rank(name, family.rank, indices.len(), span));
        }
        if indices.iter().any(|&index| index < 0) {
            let error = span.error(format!("`{}` has a negative index", label(name, &indices)));
            return Err(error.with_help("indices do not count back from the end; write the position itself"));
        }
        if model.variables.len() == limits::VARIABLES {
            return Err(span.error(format!("the problem has more than {} variables", limits::VARIABLES)));
        }
        let number = if indices.is_empty() { model.variable(name) } else { model.element(family.array, &indices) };
        family.members.insert(indices, number);
        Ok(number)
    }
}

/// Sorts by code point, with runs of digits compared as numbers.
pub fn natural_key(name: &str) -> Vec<(u8, usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = runs.map(|run| match run[0] {
        b'0'..=b'9' => {
            let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
            (b'0', run.len() - zeros, &run[zeros..])
        }
        // An index sorts like the end of the name: `x[2]` comes before `x1`.
        b'[' => (0, 0, run),
        byte => (byte, 0, run),
    });
    key.collect()
}
