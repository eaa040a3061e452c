//! Reads the filled cells of an OpenDocument spreadsheet. `calamine` would lay out every empty cell between them.

use super::sheet::{self, Cells, unreadable};
use crate::error::Error;
use crate::limits;
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use std::io::{BufReader, Cursor, Read};

/// The markup takes some ten times the room of the cells' text.
const MOST_BYTES: u64 = 8 * limits::TABLE_BYTES as u64;

/// The seconds in a duration such as `PT10H05M00S`.
fn seconds_in(duration: &str) -> Option<f64> {
    let (days, time) = duration.strip_prefix('P')?.split_once('T')?;
    let part = |text: &str| {
        let unit = [('D', 86_400.0), ('H', 3_600.0), ('M', 60.0), ('S', 1.0)];
        unit.iter().find_map(|&(letter, seconds)| Some(text.strip_suffix(letter)?.parse::<f64>().ok()? * seconds))
    };
    days.split_inclusive('D').chain(time.split_inclusive(['H', 'M', 'S'])).map(part).sum()
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(tag.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
}

fn count(tag: &BytesStart, name: &str) -> u32 {
    attribute(tag, name).and_then(|count| count.parse().ok()).unwrap_or(1).max(1)
}

/// What a cell holds, if that is not just the text that it shows.
fn value(tag: &BytesStart) -> Option<String> {
    let number = || attribute(tag, "office:value")?.parse().ok().map(sheet::number);
    let time = || seconds_in(&attribute(tag, "office:time-value")?).map(sheet::clock);
    let as_written = ["office:date-value", "office:boolean-value", "office:string-value"];
    let value = number().or_else(time).or_else(|| as_written.iter().find_map(|name| attribute(tag, name)));
    let is_error = || attribute(tag, "calcext:value-type").is_some_and(|kind| kind == "error");
    value.filter(|value| !value.is_empty() && !is_error())
}

#[derive(Default)]
struct Cell {
    value: Option<String>,
    shown: String,
    repeats: u32,
    /// The rows that it is merged over.
    span: u32,
}

/// The place in the document.
#[derive(Default)]
struct Walk {
    row: u32,
    row_repeats: u32,
    column: u32,
    cell: Cell,
    /// How many comments and drawings are open, whose text is not the cell's.
    asides: usize,
}

impl Walk {
    fn start(&mut self, tag: &BytesStart, cells: &mut Cells) {
        match tag.name().0 {
            name if is_aside(name) => self.asides += 1,
            _ if self.asides > 0 => {}
            "table:table" => {
                self.row = 0;
                cells.begin(&attribute(tag, "table:name").unwrap_or_default());
            }
            "table:table-row" => {
                self.column = 0;
                self.row_repeats = count(tag, "table:number-rows-repeated");
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let [repeats, span] =
                    ["table:number-columns-repeated", "table:number-rows-spanned"].map(|name| count(tag, name));
                self.cell = Cell { value: value(tag), shown: String::new(), repeats, span };
            }
            "text:p" | "text:s" | "text:tab" | "text:line-break" => self.text(" "),
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        if self.asides == 0 {
            self.cell.shown.push_str(text);
        }
    }

    fn end(&mut self, name: &str, cells: &mut Cells) -> Result<(), Error> {
        match name {
            name if is_aside(name) => self.asides -= 1,
            _ if self.asides > 0 => {}
            "table:table" => cells.end()?,
            "table:table-row" => self.row = self.row.saturating_add(self.row_repeats),
            "table:table-cell" | "table:covered-table-cell" => {
                let Cell { value, shown, repeats, span } = std::mem::take(&mut self.cell);
                let columns = self.column..self.column.saturating_add(repeats);
                self.column = columns.end;
                let rows = self.row..self.row.saturating_add(self.row_repeats);
                cells.add(rows, columns.clone(), &value.unwrap_or(shown))?;
                cells.merge((self.row, columns.start), self.row.saturating_add(span.saturating_sub(1)));
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_aside(name: &str) -> bool {
    name == "office:annotation" || name.starts_with("draw:")
}

/// `None` if the bytes are not such a spreadsheet.
pub fn read(bytes: &[u8], cells: &mut Cells) -> Option<Result<(), Error>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    let content = archive.by_name("content.xml").ok()?;
    Some(read_content(content.take(MOST_BYTES), cells))
}

fn read_content(content: impl Read, cells: &mut Cells) -> Result<(), Error> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    let mut walk = Walk::default();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(tag) => walk.start(&tag, cells),
            Event::Text(text) => walk.text(&text.xml10_content()),
            Event::GeneralRef(name) => walk.text(&unescape(&format!("&{};", &*name)).map_err(unreadable)?),
            Event::End(tag) if tag.name().0 == "office:spreadsheet" => return Ok(()),
            Event::End(tag) => walk.end(tag.name().0, cells)?,
            Event::Eof => return Err(unreadable("it holds no whole spreadsheet")),
            _ => {}
        }
    }
}
