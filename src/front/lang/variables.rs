//! The variables that a problem turns out to have.

use super::token::Name;
use crate::error::{Error, Span};
use crate::limits;
use crate::model::{Element, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Indices = SmallVec<[i64; 3]>;

/// The variables that share a name: `x` alone, or `p[1,1]`, `p[1,2]`, ...
pub struct Family {
    pub rank: usize,
    /// Counts the families in order of first use.
    number: usize,
    pub members: FxHashMap<Indices, usize>,
}

#[derive(Default)]
pub struct Variables {
    /// In order of first use.
    pub list: Vec<Variable>,
    pub families: FxHashMap<Name, Family>,
}

pub fn label(name: &str, indices: &[i64]) -> String {
    let indices: Vec<String> = indices.iter().map(i64::to_string).collect();
    if indices.is_empty() { name.to_string() } else { format!("{name}[{}]", indices.join(",")) }
}

pub fn wrong_rank(name: &str, rank: usize, given: usize, span: Span) -> Error {
    let spell = |count: usize| label(name, &vec![1; count.min(9)]);
    span.error(format!("`{name}` is used both as `{}` and as `{}`", spell(rank), spell(given)))
        .with_help("give it the same number of indices everywhere, or use two names")
}

impl Variables {
    /// The variable's number, which is new if this is its first use.
    pub fn number(&mut self, name: &Name, indices: Indices, span: Span) -> Result<usize, Error> {
        if let Some(&number) = self.families.get(name).and_then(|family| family.members.get(&indices)) {
            return Ok(number);
        }
        let number = self.families.len();
        let family = self.families.entry(name.clone()).or_insert(Family {
            rank: indices.len(),
            number,
            members: FxHashMap::default(),
        });
        if family.rank != indices.len() {
            return Err(wrong_rank(name, family.rank, indices.len(), span));
        }
        if indices.iter().any(|&index| index < 0) {
            let error = span.error(format!("`{}` has a negative index", label(name, &indices)));
            return Err(error.with_help("indices do not count back from the end; write the position itself"));
        }
        if self.list.len() == limits::VARIABLES {
            return Err(span.error(format!("the problem has more than {} variables", limits::VARIABLES)));
        }
        let element = (family.rank > 0).then(|| Element { array: family.number, indices: indices.clone() });
        self.list.push(Variable { element, ..Variable::free(label(name, &indices)) });
        family.members.insert(indices, self.list.len() - 1);
        Ok(self.list.len() - 1)
    }
}

/// Sorts by code point, with runs of digits compared as numbers.
pub fn natural_key(name: &str) -> Vec<(u8, usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = runs.map(|run| match run[0] {
        b'0'..=b'9' => (
            b'0',
            run.iter().skip_while(|&&digit| digit == b'0').count(),
            &run[run.iter().take_while(|&&digit| digit == b'0').count()..],
        ),
        // An index sorts like the end of the name: `x[2]` comes before `x1`.
        b'[' => (0, 0, run),
        byte => (byte, 0, run),
    });
    key.collect()
}
