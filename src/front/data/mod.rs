//! Reads a text with a table's columns as vectors. A missing value never shifts an index, and costs a row only to the
//! columns that the text reads beside it.

mod fingerprint;
mod gaps;

use crate::error::Error;
use crate::front::Parsed;
use crate::front::lang::{self, Context};
use crate::front::table::{self, Table};
use std::collections::BTreeMap;
use std::sync::Arc;

type Series = Arc<[f64]>;
/// Values for some of the table's columns, by their places.
type Columns = BTreeMap<usize, Series>;

/// A text that can be read with other values in its columns.
struct Reader<'a> {
    text: &'a str,
    context: Context,
    /// The columns of which it reads at most the length.
    counted: Vec<usize>,
}

impl Reader<'_> {
    /// The fewest rows that are left of the columns that were as long as the one at `at`.
    fn shortest_beside(&self, at: usize, columns: &Columns) -> usize {
        let rows = |at: usize| self.context.table.columns[at].rows();
        let peers = columns.iter().filter(|(peer, _)| rows(**peer) == rows(at));
        peers.map(|(_, values)| values.len()).fold(rows(at), usize::min)
    }

    fn read(&self, columns: &Columns) -> Result<Parsed, Error> {
        let mut context = self.context.clone();
        for &at in &self.counted {
            context.columns[at].1 = vec![1.0; self.shortest_beside(at, columns)].into();
        }
        columns.iter().for_each(|(&at, values)| context.columns[at].1 = values.clone());
        lang::read(self.text, &context)
    }
}

fn has_gaps(values: &Series) -> bool {
    values.iter().any(|x| x.is_nan())
}

/// The places of the columns that a model reads, by index or row by row.
fn columns_read(model: &Parsed, table: &Table) -> Vec<usize> {
    let by_row = model.regression.columns.iter().filter(|column| column.labels.is_none());
    let places = by_row.filter_map(|read| table.columns.iter().rposition(|column| column.name == read.name));
    model.columns_indexed.iter().copied().chain(places).collect()
}

/// `context` has the table, and gets its columns here.
pub fn read(text: &str, mut context: Context) -> Result<Parsed, Error> {
    let table = context.table.clone();
    let named = table.named_in(text);
    context.columns = table.provisional(&named);
    let mut reader = Reader { text, context, counted: Vec::new() };
    let mut model = reader.read(&Columns::new())?;
    // A column may be read under a spelling that is not its name, as in a product.
    let read = columns_read(&model, &table);
    if read.iter().any(|at| !named.contains(at)) {
        reader.context.columns = table.provisional(&[named.clone(), read].concat());
        model = reader.read(&Columns::new())?;
    }
    if let Some(&at) = model.columns_indexed.iter().find(|&&at| table.imaginary_part(at).is_some()) {
        let error = Error::new(format!(
            "the column `{}` is complex, which only the rows of a fit can be",
            table.columns[at].name
        ));
        return Err(error.with_help("give its real and imaginary parts as two columns"));
    }
    let mut warnings = table.warnings.clone();
    let mut used = Columns::new();
    for &at in &model.columns_indexed {
        let values = table.numbers(at, at, &mut warnings)?;
        table.columns[at].check_rows(|row| !values[row].is_nan())?;
        used.insert(at, values);
    }
    if used.is_empty() && named.is_empty() && !reader.context.fit {
        return Err(Error::new("a table is given, but the formula reads no column of it").with_help(table.listing()));
    }
    // Whatever is named and not read is there for its length, which follows the others' until that is settled.
    if !reader.context.fit {
        reader.counted = named.into_iter().filter(|at| !used.contains_key(at)).collect();
    }
    let mut kept = filled(&used);
    if used.values().any(has_gaps) {
        kept = gaps::close(&reader, &used, &mut warnings)?;
        model = reader.read(&kept)?;
    }
    model = gaps::with_lengths(&reader, &kept)?.unwrap_or(model);
    model.warnings.extend(warnings.into_iter().filter(|_| !reader.context.fit));
    Ok(model)
}

fn filled(columns: &Columns) -> Columns {
    columns.iter().map(|(&at, values)| (at, table::filled(values))).collect()
}
