//! From text to a model: `unicode` -> `lex` -> `notation` -> `sequence` -> `names` -> `parse` -> `expand` -> `assemble`.

mod assemble;
mod ast;
mod expand;
mod lex;
mod names;
mod notation;
mod outline;
mod parse;
mod print;
mod sequence;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod unicode;
mod variables;
mod vocabulary;

pub use vocabulary::nearest;

use crate::error::Error;
use crate::front::Parsed;
use crate::limits;
use crate::model::Variable;
use std::sync::Arc;

/// What a problem is given beside its text.
#[derive(Clone, Default)]
pub struct Context {
    /// Values for definitions or variables, by name.
    pub set: Vec<(String, f64)>,
    pub columns: Vec<(String, Arc<[f64]>)>,
    /// Definitions to evaluate at the optimum.
    pub show: Vec<String>,
    /// Whether the text is a model `y ~ ...`, in which a column stands for its entry in one row.
    pub fit: bool,
}

pub fn read(text: &str, context: &Context) -> Result<Parsed, Error> {
    if text.len() > limits::TEXT_BYTES {
        let help = "write repeated terms with sum(...), and put numbers in a data file";
        return Err(Error::new(format!("the problem is longer than {} MiB", limits::TEXT_BYTES >> 20)).with_help(help));
    }
    read_within_limit(text, context).map_err(|error| error.locate(text))
}

fn read_within_limit(text: &str, context: &Context) -> Result<Parsed, Error> {
    let mut tokens = lex::statements(text)?;
    let is_typeset = text.lines().any(|line| line.split('#').next().unwrap_or_default().contains(unicode::is_typeset));
    let is_pasted = notation::translate(&mut tokens, context)? || is_typeset;
    let mut outlines = sequence::outlines(tokens, context)?;
    let names = names::Names::resolve(&mut outlines, context)?;
    let mut parser = parse::Parser::new(&names);
    let statements = outlines.iter().map(|outline| parser.statement(outline)).collect::<Result<Vec<_>, _>>()?;
    drop(outlines);
    let mut model = assemble::assemble(&statements, context, text)?;
    model.warnings.extend(names.warnings.iter().cloned());
    let is_loose_e = |variable: &Variable| variable.name == "E" && variable.range().lo == f64::NEG_INFINITY;
    if text.contains("**") && model.variables.iter().any(is_loose_e) {
        model.warnings.push("`E` is read as a variable; for sympy's constant, write `e`".into());
    }
    model.translated = is_pasted || names.split_any || parser.met_textbook_form;
    model.reading = print::problem(&statements);
    Ok(model)
}

/// Runs a step of a recursive pass, on a fresh piece of stack if this one is nearly full.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}
