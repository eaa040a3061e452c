//! The library's errors and advice, in Python's terms.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use sa_jit::cli::{contained, printable};
use sa_jit::{Error, Example, Mention, OptionName};

pyo3::create_exception!(sa_jit, FormulaError, PyValueError, "A formula, a table or an option was refused.");

pyo3::create_exception!(sa_jit, TraceError, FormulaError, "A function cannot be traced, or disagrees with its trace.");

/// An option as a keyword, such as `start={"x": 1}`.
pub fn as_keyword(Mention(option, example): &Mention) -> String {
    let keyword = if *option == OptionName::Array { "set".into() } else { option.word() };
    match (option, example) {
        (OptionName::Array, Example::Named(name, _)) => format!("{keyword}={{{name:?}: ARRAY}}"),
        // A header is text, and a position a number.
        (OptionName::Column, Example::Named(name, header)) if header.parse::<usize>().is_err() => {
            format!("{keyword}={{{name:?}: \"{}\"}}", header.trim_matches('"'))
        }
        (OptionName::Method, Example::Value(method)) => format!("{keyword}={method:?}"),
        (_, Example::None) => format!("`{keyword}=`"),
        (_, Example::Value(value)) => format!("{keyword}={value}"),
        (_, Example::Named(name, value)) => format!("{keyword}={{{name:?}: {value}}}"),
        (_, Example::Lines(first, last)) => format!("{keyword}=({}, {last})", first.unwrap_or(1)),
    }
}

pub fn refusal(error: Error) -> PyErr {
    FormulaError::new_err(printable(&error.spelt(as_keyword).to_string()).into_owned())
}

/// Every call from Python goes through this. PyO3 would raise a panic as something that `except Exception` misses.
pub fn shielded<T>(call: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    contained(call).unwrap_or_else(|bug| Err(PyRuntimeError::new_err(bug.message)))
}
