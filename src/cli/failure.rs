//! Refusals, for people and for scripts.

use super::flags::in_shell;
use serde_json::json;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Bad input or usage, or a file that cannot be written.
    BadInput,
    /// The time limit or Ctrl-C.
    Stopped,
    /// A panic.
    Bug,
}

/// Why a command has no result, or could not write it.
pub struct Failure {
    /// What went wrong, in one line.
    pub message: String,
    pub(super) cause: Cause,
    help: Option<String>,
    position: Option<(usize, usize)>,
    /// The text for a terminal.
    pub(super) rendered: String,
    /// The JSON of a result that was reached all the same.
    result: Option<Box<str>>,
}

/// Turns a panic in `work` into a failure, so that it ends neither a sweep nor a Python program.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = format!("sa-jit has a bug: {}", cause.unwrap_or("it panicked"));
        Failure {
            cause: Cause::Bug,
            ..Failure::new(message).with_help("please report it, with the problem that led to it")
        }
    })
}

impl Failure {
    pub(super) fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        let rendered = format!("error: {message}");
        Self { message, cause: Cause::BadInput, help: None, position: None, rendered, result: None }
    }

    pub(super) fn with_help(self, help: impl Into<String>) -> Self {
        let help = help.into();
        Self { rendered: format!("{}\n  = help: {help}", self.rendered), help: Some(help), ..self }
    }

    pub(super) fn stopped(message: &str) -> Self {
        Self { cause: Cause::Stopped, ..Self::new(message).with_help("allow it more time") }
    }

    pub(super) fn beside(self, result: String) -> Self {
        Self { result: Some(result.into()), ..self }
    }

    pub(super) fn to_json(&self) -> serde_json::Value {
        let (line, column) = self.position.unzip();
        let error = json!({"message": self.message, "help": self.help, "line": line, "column": column});
        if self.cause == Cause::Stopped {
            json!({"schema": 1, "status": "not_found", "error": error})
        } else {
            json!({"schema": 1, "error": error})
        }
    }

    /// The one object that a script gets. A result's text is extended and not parsed, which keeps its keys in order.
    pub(super) fn json_line(&self) -> String {
        match self.result.as_ref().and_then(|result| result.strip_suffix('}')) {
            Some(result) => format!("{result},\"error\":{}}}\n", self.to_json()["error"]),
            None => format!("{}\n", self.to_json()),
        }
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        let error = error.spelt(in_shell);
        Self {
            message: error.message().into(),
            help: error.help().map(Into::into),
            position: error.position(),
            rendered: format!("error: {error}"),
            cause: if error.is_stopped() { Cause::Stopped } else { Cause::BadInput },
            result: None,
        }
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        let rendered = error.render().to_string().trim_end().to_string();
        let message = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { rendered, ..Self::new(message) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_that_names_its_cause() {
        let failure = contained(|| panic!("no row {}", std::hint::black_box(7))).err().unwrap();
        assert!(failure.cause == Cause::Bug && failure.message.ends_with("no row 7"));
        assert_eq!(contained(|| 7).ok(), Some(7));
    }
}
