//! How compiled code of either tier is called.

/// A number in a table is stored twice over, so that it can be an operand of Cranelift's vectors as it lies.
pub const NUMBER_BYTES: i64 = 16;

/// What compiled code is given. Every field is one word.
#[repr(C)]
pub struct Frame {
    pub cells: *mut f64,
    pub scratch: *mut f64,
    /// For each row, the byte offsets of its cells.
    pub row_cells: *const usize,
    pub row_numbers: *const [f64; 2],
    /// Laid out as the tier wants them.
    pub shared_numbers: *const f64,
    pub rows: usize,
    /// How much of each row of lanes is wanted.
    pub active_bytes: usize,
    /// Handed back to the callback.
    pub context: *const (),
}
