//! How a block's rows find their cells.

use super::plan::Place;
use crate::ir::program::Block;
use rustc_hash::FxHashMap;

/// A block of one row that has at most this many columns looks its cells up, so that its code can be reused.
const FEW_COLUMNS: usize = 32;

/// Where each read and each write column lies, and the table of cell numbers that the places refer to, by column.
///
/// Columns that move in step, such as `p[i,1]` and `p[i,2]` or a cell and its adjoint, share one register.
pub fn places<'a>(block: &'a Block, alone: bool) -> (Vec<Place>, Vec<&'a [u32]>) {
    let columns = || block.reads.iter().chain(&block.writes);
    let look_up_all = !alone && block.rows == 1 && columns().count() <= FEW_COLUMNS;
    let mut table: Vec<&[u32]> = Vec::new();
    let mut by_movement: FxHashMap<Vec<i64>, usize> = FxHashMap::default();
    let place = |cells: &'a Vec<u32>| {
        let first = i64::from(cells[0]);
        if !look_up_all && cells.iter().all(|&cell| cell == cells[0]) {
            return Place::Cell { column: None, offset: first };
        }
        let movement =
            if look_up_all { vec![first] } else { cells.iter().map(|&cell| i64::from(cell) - first).collect() };
        let column = *by_movement.entry(movement).or_insert_with(|| {
            table.push(cells);
            table.len() - 1
        });
        Place::Cell { column: Some(column), offset: first - i64::from(table[column][0]) }
    };
    (columns().map(place).collect(), table)
}
