//! The letters and numbers of an `.nl` file, which are text or binary after the header.

use crate::error::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    pub encoding: Encoding,
    /// Whether an operator's code takes two bytes and not four.
    pub has_short_opcodes: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, encoding: Encoding::Text, has_short_opcodes: false }
    }

    /// How many bytes are left.
    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.at
    }

    pub fn error(&self, why: impl std::fmt::Display) -> Error {
        let place = match self.encoding {
            Encoding::Text => {
                format!("line {}", 1 + self.bytes[..self.at].iter().filter(|&&byte| byte == b'\n').count())
            }
            _ => format!("byte {}", self.at),
        };
        Error::new(format!("the .nl file cannot be read at {place}: {why}"))
    }

    fn cut_short(&self) -> Error {
        self.error("it ends too early").with_help("it may have been cut short; write it again")
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Error> {
        let taken = self.bytes[self.at..].get(..count).ok_or_else(|| self.cut_short())?;
        self.at += count;
        Ok(taken)
    }

    /// In the order of a little-endian machine.
    fn binary<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes: [u8; N] = self.take(N)?.try_into().expect("so many were taken");
        if self.encoding == Encoding::BigEndian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let taken = &rest[..rest.iter().position(|&byte| !is_wanted(byte)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// The next word of this line, which is empty if there is none before its end or a comment.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        str::from_utf8(self.take_while(|byte| !byte.is_ascii_whitespace() && byte != b'#')).unwrap_or("?")
    }

    fn parsed<T: std::str::FromStr>(&mut self, what: &str) -> Result<T, Error> {
        let word = self.word();
        word.parse().map_err(|_| match self.remaining() {
            0 => self.cut_short(),
            _ => self.error(format!("`{word:.30}` stands where {what} should")),
        })
    }

    /// Every line ends, so that a number which was cut short is not taken for a whole one.
    pub fn end_line(&mut self) -> Result<(), Error> {
        if self.encoding == Encoding::Text {
            self.take_while(|byte| byte != b'\n');
            self.take(1)?;
        }
        Ok(())
    }

    pub fn is_at_end(&mut self) -> bool {
        if self.encoding == Encoding::Text {
            self.take_while(|byte| byte.is_ascii_whitespace());
        }
        self.remaining() == 0
    }

    pub fn letter(&mut self) -> Result<char, Error> {
        self.is_at_end();
        Ok(self.take(1)?[0].into())
    }

    pub fn integer(&mut self) -> Result<i32, Error> {
        if self.encoding == Encoding::Text {
            self.parsed("a whole number")
        } else {
            self.binary().map(i32::from_le_bytes)
        }
    }

    pub fn short(&mut self) -> Result<i32, Error> {
        if self.encoding == Encoding::Text { self.integer() } else { Ok(i16::from_le_bytes(self.binary()?).into()) }
    }

    pub fn opcode(&mut self) -> Result<i32, Error> {
        if self.has_short_opcodes { self.short() } else { self.integer() }
    }

    pub fn real(&mut self) -> Result<f64, Error> {
        let x =
            if self.encoding == Encoding::Text { self.parsed("a number")? } else { f64::from_le_bytes(self.binary()?) };
        if x.is_nan() { Err(self.error("a number is NaN")) } else { Ok(x) }
    }

    /// The number of one of `count` things.
    pub fn index(&mut self, count: usize, things: &str) -> Result<usize, Error> {
        let k = self.integer()?;
        let index = usize::try_from(k).ok().filter(|&k| k < count);
        index.ok_or_else(|| self.error(format!("it refers to number {k} of the {things}, but the header has {count}")))
    }

    /// How many items follow, each of at least one byte.
    pub fn count(&mut self) -> Result<usize, Error> {
        let count = self.integer()?;
        let count = usize::try_from(count).map_err(|_| self.error(format!("a count is {count}")))?;
        if count > self.remaining() { Err(self.cut_short()) } else { Ok(count) }
    }

    pub fn name(&mut self) -> Result<&'a str, Error> {
        if self.encoding == Encoding::Text {
            return Ok(self.word());
        }
        let length = self.count()?;
        Ok(str::from_utf8(self.take(length)?).unwrap_or("?"))
    }
}
