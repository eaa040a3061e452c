//! The expression that defines a constant, in postfix order and in few enough bytes to be copied with it.

use dashu_int::IBig;

/// Enough for a dozen operations on short numbers, or a numeral of 130 digits. With its length it fills 63 bytes.
const CAPACITY: usize = 62;

/// The steps that one byte stands for.
const PLAIN: [Step; 6] = [Step::Pi, Step::Neg, Step::Add, Step::Mul, Step::Div, Step::Power];
/// The code that is followed by the eight bytes of a double.
const DOUBLE: u8 = 15;
/// A call's code is this plus the function's number.
const CALL: u8 = 16;
/// A whole number's code is this plus the count of the bytes that follow, which hold it in two's complement.
const WHOLE: u8 = 192;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Whole(IBig),
    Double(f64),
    Pi,
    Neg,
    Add,
    Mul,
    Div,
    /// A power with a whole exponent.
    Power,
    /// Calls the function with this place in the table.
    Call(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipe {
    len: u8,
    bytes: [u8; CAPACITY],
}

impl std::hash::Hash for Recipe {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self.used());
    }
}

/// Each method that lengthens a recipe gives `None` if the result would not fit.
impl Recipe {
    pub const EMPTY: Self = Self { len: 0, bytes: [0; CAPACITY] };
    /// The first of the plain steps has the code 0.
    pub const PI: Self = Self { len: 1, ..Self::EMPTY };

    fn used(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    fn extended(mut self, bytes: &[u8]) -> Option<Self> {
        self.bytes[self.len.into()..].get_mut(..bytes.len())?.copy_from_slice(bytes);
        self.len += bytes.len() as u8;
        Some(self)
    }

    pub fn join(self, next: &Self) -> Option<Self> {
        self.extended(next.used())
    }

    /// Adds a [`Step::Whole`] without allocating.
    pub fn whole(self, n: i64) -> Option<Self> {
        let count = (64 - (n ^ (n >> 63)).leading_zeros() as usize) / 8 + 1;
        self.extended(&[WHOLE + count as u8])?.extended(&n.to_le_bytes()[..count])
    }

    pub fn then(self, step: Step) -> Option<Self> {
        match step {
            Step::Whole(n) if let Ok(n) = i64::try_from(&n) => self.whole(n),
            Step::Whole(n) => {
                let bytes = n.to_le_bytes();
                self.extended(&[WHOLE.checked_add(bytes.len().try_into().ok()?)?])?.extended(&bytes)
            }
            Step::Double(x) => self.extended(&[DOUBLE])?.extended(&x.to_le_bytes()),
            Step::Call(function) => self.extended(&[CALL + function]),
            plain => self.extended(&[PLAIN.iter().position(|step| *step == plain)? as u8]),
        }
    }

    pub fn negated(mut self) -> Option<Self> {
        if self.steps().last() != Some(Step::Neg) {
            return self.then(Step::Neg);
        }
        self.len -= 1;
        self.bytes[usize::from(self.len)] = 0;
        Some(self)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let mut rest = self.used();
        std::iter::from_fn(move || {
            Some(match *rest.split_off_first()? {
                code @ WHOLE.. => Step::Whole(IBig::from_le_bytes(rest.split_off(..usize::from(code - WHOLE))?)),
                code @ CALL.. => Step::Call(code - CALL),
                DOUBLE => Step::Double(f64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
                code => PLAIN[usize::from(code)].clone(),
            })
        })
    }
}
