//! Refusals, for people and for scripts.

use serde_json::json;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Bad input or usage, a file that cannot be written, or a run that ended before it had a result.
pub struct Failure {
    pub message: String,
    help: Option<String>,
    position: Option<(usize, usize)>,
    /// As it is shown on a terminal.
    pub rendered: String,
    /// Whether it was the time limit or Ctrl-C.
    pub is_stopped: bool,
    /// Whether it was a panic.
    pub is_bug: bool,
    /// The JSON of a result that was reached all the same.
    result: Option<Box<str>>,
}

/// Turns a panic in `work` into a failure, so that it ends neither a sweep nor a Python program.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = format!("sa-jit has a bug: {}", cause.unwrap_or("it panicked"));
        Failure { is_bug: true, ..Failure::new(message, "please report it, with the problem that led to it") }
    })
}

impl Failure {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        let message = message.into();
        let help = Some(help.into()).filter(|help| !help.is_empty());
        let rendered =
            format!("error: {message}{}", help.as_ref().map_or(String::new(), |help| format!("\n  = help: {help}")));
        Self { message, help, position: None, rendered, is_stopped: false, is_bug: false, result: None }
    }

    pub fn stopped(message: &str) -> Self {
        Self { is_stopped: true, ..Self::new(message, "allow it more time") }
    }

    pub fn beside(self, result: String) -> Self {
        Self { result: Some(result.into()), ..self }
    }

    pub fn to_json(&self) -> serde_json::Value {
        let (line, column) = self.position.unzip();
        let error = json!({"message": self.message, "help": self.help, "line": line, "column": column});
        if self.is_stopped {
            json!({"schema": 1, "status": "not_found", "error": error})
        } else {
            json!({"schema": 1, "error": error})
        }
    }

    /// The one object that a script gets. A result's text is extended and not parsed, which keeps its keys in order.
    pub fn json_line(&self) -> String {
        match self.result.as_ref().and_then(|result| result.strip_suffix('}')) {
            Some(result) => format!("{result},\"error\":{}}}\n", self.to_json()["error"]),
            None => format!("{}\n", self.to_json()),
        }
    }
}

impl From<sa_jit::Error> for Failure {
    fn from(error: sa_jit::Error) -> Self {
        Self {
            message: error.message().into(),
            help: error.help().map(Into::into),
            position: error.position(),
            rendered: format!("error: {error}"),
            is_stopped: error.is_stopped(),
            is_bug: false,
            result: None,
        }
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        let rendered = error.render().to_string().trim_end().to_string();
        let message = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { rendered, ..Self::new(message, "") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_that_names_its_cause() {
        let failure = contained(|| panic!("no row {}", std::hint::black_box(7))).err().unwrap();
        assert!(failure.is_bug && failure.message.ends_with("no row 7"));
        assert_eq!(contained(|| 7).ok(), Some(7));
    }
}
