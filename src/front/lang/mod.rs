//! From text to a model: `unicode` -> `lex` -> `notation` -> `phrasing` -> `sequence` -> `names` -> `parse` -> `expand` -> `assemble`.

mod assemble;
mod ast;
mod bounds;
mod context;
mod differential;
mod equations;
mod expand;
mod headers;
mod implicit;
mod items;
mod joints;
mod lex;
mod missing;
mod names;
mod notation;
mod numbers;
mod outline;
mod parse;
mod phrasing;
mod print;
mod quotes;
mod regression;
mod rows;
mod sequence;
mod stack;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod unicode;
mod variables;
mod vocabulary;
mod words;

pub use context::Context;
pub use vocabulary::nearest;
pub use words::formula_of;

use crate::error::Error;
use crate::front::Parsed;
use crate::limits;

pub fn read(text: &str, context: &Context) -> Result<Parsed, Error> {
    if text.len() > limits::TEXT_BYTES {
        let help = "write repeated terms with sum(...), and put numbers in a data file";
        return Err(Error::new(format!("the problem is longer than {} MiB", limits::TEXT_BYTES >> 20)).with_help(help));
    }
    read_within_limit(text, context).map_err(|error| error.locate(text))
}

fn read_within_limit(text: &str, context: &Context) -> Result<Parsed, Error> {
    let mut tokens = lex::statements(text)?;
    context.check_time()?;
    let is_typeset = text.lines().any(|line| line.split('#').next().unwrap_or_default().contains(unicode::is_typeset));
    headers::join(&mut tokens, context);
    implicit::make_explicit(&mut tokens)?;
    let states = differential::states(&mut tokens, context)?;
    let is_pasted = notation::translate(&mut tokens, context)? || is_typeset;
    context.check_time()?;
    let mut outlines = sequence::outlines(phrasing::rephrase(tokens, context)?, &states, context)?;
    let names = names::Names::resolve(&mut outlines, names::Typed { text, is_pasted }, context)?;
    numbers::check(&outlines, &names, text)?;
    context.check_time()?;
    let mut parser = parse::Parser::new(&names);
    let statements = outlines.iter().map(|outline| parser.statement(outline)).collect::<Result<Vec<_>, _>>()?;
    drop(outlines);
    let mut model = assemble::assemble(&statements, names.objective.as_ref(), context, text)?;
    if !context.fit {
        missing::check_tables(&model.model, &names)?;
    }
    model.translated = is_pasted || names.split_any || parser.met_textbook_form;
    model.reading = print::problem(&statements, model.inequality.is_some());
    Ok(model)
}
