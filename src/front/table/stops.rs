//! Finds the bytes of a text that no plain number has, a vector of them at a time.

use crate::ir::lanes::simd::{Width, dispatch};
use fearless_simd::{prelude::*, u8x64};

const CHUNK: usize = 64;

/// The places of all bytes but digits, points, signs and the `e` of an exponent. The end of the text is the last.
pub struct Stops<'a> {
    bytes: &'a [u8],
    /// Where the next chunk begins, and a bit for each stop that is left in the one before.
    next: usize,
    bits: u64,
}

impl<'a> Stops<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), next: 0, bits: 0 }
    }

    fn read_chunk(&mut self) {
        let rest = &self.bytes[self.next..];
        let mut padded = [0; CHUNK];
        let chunk = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        self.next += CHUNK;
        self.bits = dispatch!(Width::chosen_level(), simd => {
            let bytes = u8x64::from_slice(simd, chunk);
            let is_digit = bytes.simd_ge(b'0') & bytes.simd_le(b'9');
            let is_sign = bytes.simd_eq(b'-') | bytes.simd_eq(b'+');
            !(is_digit | is_sign | bytes.simd_eq(b'.') | bytes.simd_eq(b'e') | bytes.simd_eq(b'E')).to_bitmask()
        });
    }

    /// The next stop, and its byte. At the end of the text that is a line feed, and no more may be asked for.
    #[inline]
    pub fn next(&mut self) -> (usize, u8) {
        while self.bits == 0 {
            self.read_chunk();
        }
        let place = self.next - CHUNK + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        (place, self.bytes.get(place).copied().unwrap_or(b'\n'))
    }
}
