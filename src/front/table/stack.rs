//! Tables one under another.

use super::words::Labels;
use super::{Column, Table, check_lengths};
use crate::error::Error;

impl Table {
    /// One under another, with a column `file` that counts them from 1. A column that one lacks is missing there.
    pub(crate) fn stacked(tables: &[Self]) -> Result<Self, Error> {
        let (mut all, rows) = (Self::new(), tables.iter().map(Self::rows).sum());
        for (table, k) in tables.iter().zip(1..) {
            table.columns.iter().try_for_each(|column| check_lengths(&table.columns[0], column))?;
            all.warnings.extend(table.warnings.iter().map(|warning| format!("in file {k}, {warning}")));
        }
        let find = |table: &'_ Self, name: &str| table.columns.iter().position(|own| own.name == name);
        for first in tables.iter().flat_map(|table| &table.columns).filter(|column| !column.name.is_empty()) {
            if find(&all, &first.name).is_some() {
                continue;
            }
            let own =
                || tables.iter().map(|table| (table.rows(), find(table, &first.name).map(|at| &table.columns[at])));
            let timed = own().filter_map(|(_, column)| Some((column?.epoch?.origin, column?)));
            let like = timed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(first, |(_, earliest)| earliest);
            let numbers = own().zip(1..).map(|((rows, column), k)| match column {
                Some(column) => column
                    .values
                    .as_ref()
                    .map(|values| column.counted_as(like, values))
                    .map_err(|fault| fault.in_file(k)),
                None => Ok(vec![f64::NAN; rows]),
            });
            let values = numbers.collect::<Result<Vec<_>, _>>().map(|parts| parts.concat().into());
            let texts = own().map(|(rows, column)| {
                column.map_or_else(|| Some(Box::new(std::iter::repeat_n(String::new(), rows)) as _), Column::texts)
            });
            let has_words = own().any(|(_, column)| column.is_some_and(|column| column.labels.is_some()));
            let labels =
                has_words.then(|| Labels::of(texts.collect::<Option<Vec<_>>>()?.into_iter().flatten())).flatten();
            let doubt = like.doubt.clone().or_else(|| own().find_map(|(_, column)| column?.doubt.clone()));
            let labels = labels.map(|labels| labels.finish().into());
            let column = Column { values, labels, doubt, rows, source: 0, ..like.clone() };
            // A name that one table has twice stays ambiguous.
            let is_twice = |table: &Self| table.columns.iter().filter(|own| own.name == first.name).count() > 1;
            all.columns.extend(std::iter::repeat_n(column, if tables.iter().any(is_twice) { 2 } else { 1 }));
        }
        if find(&all, "file").is_some() {
            return Ok(all);
        }
        let counts: Vec<f64> =
            tables.iter().zip(1..).flat_map(|(table, k)| std::iter::repeat_n(f64::from(k), table.rows())).collect();
        all.column("file", &counts)
    }
}
