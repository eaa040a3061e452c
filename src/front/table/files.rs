//! Reads a file's tables, and chooses among them.

use super::layout::Layout;
use super::rows::Rows;
use super::{Column, Table, blocks, name_of, number};
use crate::error::Error;
use crate::limits;

impl Table {
    /// Reads text whose cells are separated by commas, semicolons, tabs or spaces, under a header.
    ///
    /// If it holds several tables, a problem reads the one that has its columns.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > limits::TABLE_BYTES {
            return Err(Error::new(format!("the table is longer than {} MiB", limits::TABLE_BYTES >> 20)));
        }
        let text = text.trim_start_matches('\u{feff}');
        super::rows::check_size(text)?;
        let parts = blocks::find(text).unwrap_or_default();
        if parts.is_empty()
            || matches!(&parts[..], [only] if only.closing.is_none() && matches!(&only.lines[..], [all] if *all.start() == 1))
        {
            return Self::under_one_header(text);
        }
        let read = |part: &blocks::Part| {
            let (first, last) = (part.first_row, part.last_line());
            let notes = [
                part.lines.get(1).map(|next| {
                    format!(
                        "another block of numbers starts at line {}, and all blocks are read as one table",
                        next.start()
                    )
                }),
                match part.closing {
                    _ if parts.len() > 1 => Some(format!(
                        "of several blocks of numbers, that on lines {first} to {last} is read; --lines picks another"
                    )),
                    Some(line) => Some(format!("line {line} and any after it look like a footer, and are left out")),
                    None => (*part.lines[0].start() > 1).then(|| {
                        format!("the lines above line {} are taken for notes, and left out", part.lines[0].start())
                    }),
                },
            ];
            Ok(Self::under_one_header(&blocks::only(text, &part.lines))?.warning(notes.into_iter().flatten()))
        };
        Ok(parts[1..].iter().flat_map(read).fold(read(&parts[0])?, Self::or))
    }

    /// Reads a file's bytes: text in UTF-8 or UTF-16, or a workbook (`.xlsx`, `.xls`, `.ods`).
    ///
    /// Unless a `sheet` is named, a problem reads the first that has its columns. `lines` are the first and the last line
    /// or row to read, counted from 1.
    #[cfg(feature = "files")]
    pub fn read(bytes: &[u8], sheet: Option<&str>, lines: Option<(u64, u64)>) -> Result<Self, Error> {
        let part = |text: &str| match lines {
            Some((from, to)) => Self::parse(&blocks::only(text, &[from..=to])),
            None => Self::parse(text),
        };
        if !super::workbook::is_one(bytes) {
            let text = encoding_rs::UTF_8.decode(bytes).0;
            return match sheet {
                Some(_) => Err(Error::new("a sheet is named, but the file is text and not a workbook")),
                None if text.contains('\0') => part(&text)
                    .map_err(|_| Error::new("the file is neither text nor a workbook").with_help("export it as CSV")),
                None => part(&text),
            };
        }
        let sheets = super::workbook::sheets(bytes, sheet)?;
        let mut tables: Vec<Result<Self, Error>> =
            sheets.iter().map(|(_, text)| part(text.as_ref().map_err(Error::clone)?)).collect();
        if tables.iter().flatten().count() > 1 {
            let named = |(table, (name, _)): (Result<Self, Error>, &super::workbook::Sheet)| {
                Ok(table?.warning([format!("the sheet `{name}` is read; --sheet picks another")]))
            };
            tables = tables.into_iter().zip(&sheets).map(named).collect();
        }
        let first = tables.first().and_then(|first| first.as_ref().err().cloned());
        tables
            .into_iter()
            .flatten()
            .reduce(Self::or)
            .ok_or_else(|| first.unwrap_or_else(|| Error::new("the workbook has no sheet")))
    }

    fn under_one_header(text: &str) -> Result<Self, Error> {
        let layout = Layout::of(text)?;
        let mut warnings = layout.warnings.clone();
        if let Some(garbled) = layout.header.iter().find(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
            warnings
                .push(format!("the header `{garbled}` has lost a character, since the table is not saved as UTF-8"));
        }
        let rows = Rows::read(text, &layout)?;
        warnings.extend(rows.warnings);
        let style = number::style(&rows.columns, layout.delimiter);
        let columns = layout.header.iter().zip(rows.columns);
        let columns = columns.map(|(header, cells)| Column::read(header, rows.count, cells, style, layout.delimiter));
        let mut table = Self { columns: columns.collect(), warnings, others: Vec::new() };
        // Of two lines above the data, either may be the header.
        if let Some(second) = &layout.second_header {
            let mut other = table.clone();
            for ((column, renamed), cell) in table.columns.iter_mut().zip(&mut other.columns).zip(second) {
                (renamed.name, renamed.header) = (name_of(cell), cell.clone());
                let (named, unit) =
                    if layout.has_units { (column, cell.clone()) } else { (renamed, column.header.clone()) };
                named.unit = unit.trim_matches(['(', ')', '[', ']', '-', '=']).into();
            }
            table.others.push(other);
        }
        Ok(table)
    }

    fn warning(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        for note in notes {
            self.others.iter_mut().for_each(|other| other.warnings.push(note.clone()));
            self.warnings.push(note);
        }
        self
    }

    pub(super) fn or(mut self, mut other: Self) -> Self {
        let further = std::mem::take(&mut other.others);
        self.others.extend([other].into_iter().chain(further));
        self
    }

    /// The first of the file's tables of whose columns a text names the most.
    pub(crate) fn chosen_by(&self, text: &str) -> Self {
        let words = |dot: &str| {
            text.replace('.', dot)
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .map(|word| word.trim_start_matches(char::is_numeric).to_string())
                .collect::<Vec<_>>()
        };
        let words: rustc_hash::FxHashSet<String> = if self.others.is_empty() {
            Default::default()
        } else {
            [words("_"), words(".")].concat().into_iter().collect()
        };
        let named = |table: &&Self| {
            std::cmp::Reverse(
                table.columns.iter().filter(|column| !column.name.is_empty() && words.contains(&column.name)).count(),
            )
        };
        let chosen = [self].into_iter().chain(&self.others).min_by_key(named).unwrap_or(self);
        Self { columns: chosen.columns.clone(), warnings: chosen.warnings.clone(), others: Vec::new() }
    }
}
