//! Turns the sheets of a workbook into text, so that they are read as any other table.

use crate::error::Error;
use crate::limits;
use calamine::{Data, Range, Reader};

/// The first bytes of a zip archive (`.xlsx`, `.ods`) and of a compound file (`.xls`).
const SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

pub fn is_one(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(own) if own.is_duration() || own.as_f64() < 1.0 => {
            let seconds = (own.as_f64() * 864e5).round() / 1e3;
            if own.is_duration() {
                seconds.to_string()
            } else {
                format!("{}:{}:{:06.3}", (seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0, seconds % 60.0)
            }
        }
        Data::DateTime(own) => {
            let (year, month, day, hour, minute, second, milli) = own.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        // With an exponent, a point cannot be taken for a separator of thousands.
        Data::Float(number) if number.fract() != 0.0 => format!("{number:e}"),
        other => other.to_string().replace(['\t', '\r', '\n'], " ").replace('"', "'"),
    }
}

fn unreadable(why: calamine::Error) -> Error {
    Error::new(format!("the file is an archive or a workbook, and cannot be read as a workbook: {why}"))
        .with_help("save it as .xlsx without a password, or as CSV")
}

/// A row keeps its number as a line. `room` has the cells and the bytes that the workbook may still take.
fn lines_of(range: &Range<Data>, room: &mut [usize; 2]) -> Result<String, Error> {
    let too_large = || {
        let (cells, size) = (limits::TABLE_CELLS, limits::TABLE_BYTES >> 20);
        Error::new(format!("the workbook has more than {cells} cells, or {size} MiB of text"))
    };
    room[0] = room[0].checked_sub(range.height() * range.width()).ok_or_else(too_large)?;
    let mut text = "\n".repeat(range.start().map_or(0, |(row, _)| row as usize));
    for row in range.rows() {
        let line = row.iter().map(text_of).collect::<Vec<_>>().join("\t") + "\n";
        room[1] = room[1].checked_sub(line.len()).ok_or_else(too_large)?;
        text += &line;
    }
    Ok(text)
}

/// A name, and the text or why there is none.
pub type Sheet = (String, Result<String, Error>);

/// Each sheet, or the one that is named.
pub fn sheets(bytes: &[u8], wanted: Option<&str>) -> Result<Vec<Sheet>, Error> {
    let mut workbook = calamine::open_workbook_auto_from_rs(std::io::Cursor::new(bytes)).map_err(unreadable)?;
    let (names, mut sheets, mut room) =
        (workbook.sheet_names(), Vec::new(), [limits::TABLE_CELLS, limits::TABLE_BYTES]);
    for name in names.iter().filter(|name| wanted.is_none_or(|wanted| name.trim().eq_ignore_ascii_case(wanted.trim())))
    {
        let range = workbook.worksheet_range(name).map_err(unreadable);
        sheets.push((name.clone(), range.and_then(|range| lines_of(&range, &mut room))));
    }
    match wanted {
        Some(name) if sheets.is_empty() => Err(Error::new(format!("the workbook has no sheet `{name}`"))
            .with_help(format!("its sheets are {}", names.join(", ")))),
        _ => Ok(sheets),
    }
}
