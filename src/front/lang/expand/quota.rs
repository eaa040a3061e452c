//! Keeps expansion within its limits, and sees early when it will not stay there.

use crate::error::{Error, ErrorKind, Span};
use crate::front::lang::context::Context;
use crate::limits::{EXPANDED_SIZE, EXPANSION_DEPTH, TERMS};

/// How far a forecast may pass a limit before it is believed: nested ranges often shrink as they go.
const FORECAST_MARGIN: u64 = 4;
/// A loop's pace is judged once it has used this share of the limit.
const SAMPLE: u64 = EXPANDED_SIZE / 100;
/// The clock is read once in this many parts, which take a few milliseconds.
const CLOCK_EVERY: u64 = 1 << 14;

/// The parts of a formula that is written out, and the terms of its ranges.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub size: u64,
    pub terms: u64,
}

/// How much of the limits an expansion has used.
pub struct Quota<'a> {
    context: &'a Context,
    depth: usize,
    pub spent: Cost,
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
        .of_kind(ErrorKind::TooLarge)
}

fn too_many_terms(span: Span) -> Error {
    span.error(format!("the problem's ranges have more than {TERMS} terms in all"))
}

impl Cost {
    pub fn check(&self, span: Span) -> Result<(), Error> {
        if self.terms > TERMS {
            return Err(too_many_terms(span));
        }
        if self.size > EXPANDED_SIZE { Err(too_large(span)) } else { Ok(()) }
    }
}

impl<'a> Quota<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, depth: 0, spent: Cost::default() }
    }

    #[inline]
    pub fn enter(&mut self, span: Span) -> Result<(), Error> {
        self.depth += 1;
        self.spent.size += 1;
        match () {
            _ if self.spent.size > EXPANDED_SIZE => Err(too_large(span)),
            _ if self.depth > EXPANSION_DEPTH => {
                Err(span.error(format!("definitions are nested more than {EXPANSION_DEPTH} deep")))
            }
            _ if self.spent.size.is_multiple_of(CLOCK_EVERY) => self.context.check_time(),
            _ => Ok(()),
        }
    }

    /// Counts the elements of an array as parts.
    #[inline]
    pub fn spend(&mut self, size: u64, span: Span) -> Result<(), Error> {
        let before = self.spent.size;
        self.spent.size = before.saturating_add(size);
        self.spent.check(span)?;
        if before / CLOCK_EVERY < self.spent.size / CLOCK_EVERY { self.context.check_time() } else { Ok(()) }
    }

    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn progress(&self) -> (usize, Cost) {
        (self.depth, self.spent)
    }

    /// After an attempt that failed. Its parts stay spent unless they broke the limit, so attempts cannot go on for ever.
    pub fn go_back(&mut self, (depth, spent): (usize, Cost)) {
        let size = if self.spent.size > EXPANDED_SIZE { spent.size + SAMPLE } else { self.spent.size };
        self.depth = depth;
        self.spent = Cost { size, terms: spent.terms };
    }

    /// Refuses work of a known size that would not fit.
    pub fn expect(&self, size: u64, span: Span) -> Result<(), Error> {
        if size > EXPANDED_SIZE { Err(too_large(span)) } else { Ok(()) }
    }

    pub fn begin_loop(&mut self, count: u64, span: Span) -> Result<Loop, Error> {
        self.spent.terms = self.spent.terms.saturating_add(count);
        if self.spent.terms > TERMS {
            return Err(too_many_terms(span));
        }
        Ok(Loop { count, size_before: self.spent.size, terms_before: self.spent.terms, span })
    }

    /// Forecasts the whole loop from its first `done` rounds.
    #[inline]
    pub fn check_pace(&self, repeat: &Loop, done: u64) -> Result<(), Error> {
        let size = self.spent.size - repeat.size_before;
        let terms = self.spent.terms - repeat.terms_before;
        match () {
            _ if size < SAMPLE => Ok(()),
            _ if terms * repeat.count / done > FORECAST_MARGIN * TERMS => Err(too_many_terms(repeat.span)),
            _ if size * repeat.count / done > FORECAST_MARGIN * EXPANDED_SIZE => Err(too_large(repeat.span)),
            _ => Ok(()),
        }
    }
}
