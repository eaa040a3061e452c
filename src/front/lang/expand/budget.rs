//! Keeps expansion within its limits, and sees early when it will not stay there.

use crate::error::{Error, Span};
use crate::limits::{EXPANDED_SIZE, EXPANSION_DEPTH, TERMS};

/// How far a forecast may pass a limit before it is believed: nested ranges often shrink as they go.
const FORECAST_MARGIN: u64 = 4;
/// A loop's pace is judged once it has used this share of the limit.
const SAMPLE: u64 = EXPANDED_SIZE / 100;

#[derive(Default)]
pub struct Budget {
    depth: usize,
    size: u64,
    terms: u64,
}

pub struct Loop {
    count: u64,
    size_before: u64,
    terms_before: u64,
    span: Span,
}

fn too_large(span: Span) -> Error {
    span.error(format!("written out, the formula would have more than {EXPANDED_SIZE} parts"))
        .with_help("shorten its ranges, or let its functions call each other less often")
}

fn too_many_terms(span: Span) -> Error {
    span.error(format!("the problem's ranges have more than {TERMS} terms in all"))
}

impl Budget {
    #[inline]
    pub fn enter(&mut self, span: Span) -> Result<(), Error> {
        (self.depth, self.size) = (self.depth + 1, self.size + 1);
        match () {
            _ if self.size > EXPANDED_SIZE => Err(too_large(span)),
            _ if self.depth > EXPANSION_DEPTH => {
                Err(span.error(format!("definitions are nested more than {EXPANSION_DEPTH} deep")))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Refuses work of a known size that would not fit.
    pub fn expect(&self, size: u64, span: Span) -> Result<(), Error> {
        if size > EXPANDED_SIZE { Err(too_large(span)) } else { Ok(()) }
    }

    pub fn begin_loop(&mut self, count: u64, span: Span) -> Result<Loop, Error> {
        self.terms = self.terms.saturating_add(count);
        if self.terms > TERMS {
            return Err(too_many_terms(span));
        }
        Ok(Loop { count, size_before: self.size, terms_before: self.terms, span })
    }

    /// Forecasts the whole loop from its first `done` rounds.
    #[inline]
    pub fn check_pace(&self, repeat: &Loop, done: u64) -> Result<(), Error> {
        let (size, terms) = (self.size - repeat.size_before, self.terms - repeat.terms_before);
        match () {
            _ if size < SAMPLE => Ok(()),
            _ if terms * repeat.count / done > FORECAST_MARGIN * TERMS => Err(too_many_terms(repeat.span)),
            _ if size * repeat.count / done > FORECAST_MARGIN * EXPANDED_SIZE => Err(too_large(repeat.span)),
            _ => Ok(()),
        }
    }
}
