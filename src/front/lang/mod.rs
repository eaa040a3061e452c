//! From text to a model: `unicode` -> `lex` -> `notation` -> `sequence` -> `names` -> `parse` -> `expand` -> `assemble`.

mod assemble;
mod ast;
mod context;
mod expand;
mod lex;
mod names;
mod notation;
mod outline;
mod parse;
mod print;
mod sequence;
mod stack;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod unicode;
mod variables;
mod vocabulary;

pub use context::Context;
pub use vocabulary::nearest;

use crate::error::Error;
use crate::front::Parsed;
use crate::limits;
use crate::model::Variable;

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
