//! Errors, and the places in a formula's text that they point to.

use crate::phrase::{Phrase, Spelling, in_rust};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;

/// A range of bytes in a problem's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        let mut error = Error::new(message);
        error.0.span = Some(self);
        error
    }
}

/// Why a problem, a table or an option was refused.
///
/// Its `Display` shows the line at fault with a caret, and how to mend it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// What went wrong, as far as some caller must tell it from other faults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The input is refused, and only the message says why.
    #[default]
    Refused,
    /// The time ran out, or the run was interrupted, before there was any result.
    Stopped,
    /// Written out, the formula would have too many parts.
    TooLarge,
    /// A value is set for this name, which the problem does not have.
    UnknownSetting(String),
}

#[derive(Clone, Debug, Default)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<Phrase>,
    /// The help, with its options as the caller's interface writes them.
    spelt_help: Option<String>,
    span: Option<Span>,
    place: Option<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    line: usize,
    column: usize,
    excerpt: String,
    marked: std::ops::Range<usize>,
}

/// Bytes of a long line that are shown on each side of a fault.
const CONTEXT: usize = 60;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// An error of the kind [`ErrorKind::Stopped`].
    pub(crate) fn stopped(message: impl Into<String>) -> Self {
        Self::new(message).of_kind(ErrorKind::Stopped).with_help("allow it more time")
    }

    /// The run was stopped while the problem was being `read` or `compiled`.
    pub(crate) fn stopped_while(phase: &str) -> Self {
        Self::stopped(format!("the run ended while the problem was being {phase}"))
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    pub(crate) fn with_help(mut self, help: impl Into<Phrase>) -> Self {
        self.0.help = Some(help.into());
        self.spelt(in_rust)
    }

    /// Words the help for another interface than Rust's.
    #[doc(hidden)]
    pub fn spelt(mut self, spelling: Spelling) -> Self {
        self.0.spelt_help = self.0.help.as_ref().map(|help| help.spelt(spelling));
        self
    }

    /// Puts words before the message, to say which input is at fault.
    pub(crate) fn prefixed(mut self, words: &str) -> Self {
        self.0.message.insert_str(0, words);
        self
    }

    /// Looks the error's span up in the text that it refers to.
    pub(crate) fn locate(mut self, text: &str) -> Self {
        let Some(span) = self.0.span.take() else { return self };
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |at| start + at);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end.min(start + CONTEXT)));
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT).max(line_start));
        let to = text.floor_char_boundary((end + CONTEXT).min(line_end));
        let [before, after] = [from > line_start, to < line_end].map(|cut| if cut { "..." } else { "" });
        self.0.place = Some(Place {
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: format!("{before}{}{after}", &text[from..to]),
            marked: before.len() + start - from..before.len() + end - from,
        });
        self
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to mend it.
    pub fn help(&self) -> Option<&str> {
        self.0.spelt_help.as_deref()
    }

    /// Whether nothing was found at fault, but the time ran out or the run was interrupted before it had a result.
    pub fn is_stopped(&self) -> bool {
        self.0.kind == ErrorKind::Stopped
    }

    /// The name that was given to [`Builder::set`](crate::Builder::set), if the fault is that the problem does not have it.
    pub fn unknown_setting(&self) -> Option<&str> {
        match &self.0.kind {
            ErrorKind::UnknownSetting(name) => Some(name),
            _ => None,
        }
    }

    /// The line and column of the fault in the problem's text, each counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.0.place.as_ref().map(|place| (place.line, place.column))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippet = self.0.place.iter().map(|place| {
            let mark = AnnotationKind::Primary.span(place.marked.clone());
            Snippet::source(&place.excerpt).line_start(place.line).annotation(mark)
        });
        let report = Level::ERROR.no_name().primary_title(self.message()).elements(snippet);
        let report = report.elements(self.help().map(|help| Level::HELP.message(help)));
        f.write_str(&Renderer::plain().term_width(4 * CONTEXT).render(&[report]))
    }
}

impl std::error::Error for Error {}

/// For a step that the run can do without: `None` if the time ran out, or the run was interrupted.
pub(crate) fn unless_stopped<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(why) if why.is_stopped() => Ok(None),
        other => other.map(Some),
    }
}
