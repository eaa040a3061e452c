//! Reads the sheets of a workbook, with each cell as the text that a CSV file would have for it.

use super::grid::Grid;
use super::ods;
use super::sheet::{Cells, clock, number, unreadable};
use crate::error::Error;
use calamine::{Data, Dimensions, Reader, SheetType, Sheets};
use std::io::Cursor;

/// The first bytes of a zip archive (`.xlsx`, `.ods`) and of a compound file (`.xls`).
const SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
/// A date in the first year of a workbook's calendar is a time that has run past midnight.
const DAYS_OF_A_CLOCK: f64 = 366.0;

pub fn is_one(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_duration() => number((time.as_f64() * 864e5).round() / 1e3),
        Data::DateTime(time) if (0.0..DAYS_OF_A_CLOCK).contains(&time.as_f64()) => clock(time.as_f64() * 86_400.0),
        Data::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
        Data::Float(value) => number(*value),
        other => other.to_string(),
    }
}

fn add(cells: &mut Cells, (row, column): (u32, u32), cell: &Data) -> Result<(), Error> {
    cells.add(row..row.saturating_add(1), column..column.saturating_add(1), &text_of(cell))
}

fn read_sheet(workbook: &mut Sheets<Cursor<&[u8]>>, name: &str, cells: &mut Cells) -> Result<(), Error> {
    match workbook {
        Sheets::Xlsx(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
            while let Some(cell) = reader.next_cell().map_err(unreadable)? {
                add(cells, cell.get_position(), &cell.get_value().clone().into())?;
            }
        }
        Sheets::Xlsb(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
            while let Some(cell) = reader.next_cell().map_err(unreadable)? {
                add(cells, cell.get_position(), &cell.get_value().clone().into())?;
            }
        }
        _ => {
            let range = workbook.worksheet_range(name).map_err(unreadable)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, cell) in range.used_cells() {
                add(cells, (top + row as u32, left + column as u32), cell)?;
            }
        }
    }
    let merged: Vec<Dimensions> = match workbook {
        // Finding them takes a second pass over the sheet.
        Sheets::Xlsx(workbook) if cells.has_hole() => workbook.merge_cells_by_sheet_name(name).map_err(unreadable)?,
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(name).map_err(unreadable)?,
        _ => Vec::new(),
    };
    merged.iter().for_each(|region| cells.merge(region.start, region.end.0));
    cells.end()
}

fn read_excel(bytes: &[u8], cells: &mut Cells) -> Result<(), Error> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && cells.begin(&sheet.name) {
            read_sheet(&mut workbook, &sheet.name, cells)?;
        }
    }
    Ok(())
}

/// The name and the cells of each sheet, or of the one that is wanted.
pub fn sheets(bytes: &[u8], wanted: Option<&str>, rows: (u64, u64)) -> Result<Vec<(String, Grid)>, Error> {
    let mut cells = Cells::new(wanted, rows);
    ods::read(bytes, &mut cells).unwrap_or_else(|| read_excel(bytes, &mut cells))?;
    cells.finish()
}
