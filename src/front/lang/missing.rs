//! Notices an array that was meant as data, but was never given.

use super::names::Names;
use crate::error::Error;
use crate::ir::Node;
use crate::model::Model;
use crate::phrase::{OptionName, phrase};
use std::collections::BTreeMap;

/// The fewest elements of an array that is suspected of being a table.
const LEAST_TABLE: usize = 8;

/// Refuses an undeclared array of free variables that is used as data are: each element once, beside another variable.
pub fn check_tables(model: &Model, names: &Names) -> Result<(), Error> {
    let mut arrays = BTreeMap::<usize, Vec<usize>>::new();
    for (i, variable) in model.variables.iter().enumerate() {
        if let Some(element) = &variable.element {
            arrays.entry(element.array).or_default().push(i);
        }
    }
    let name = |elements: &[usize]| model.variables[elements[0]].name.split('[').next().unwrap_or_default();
    arrays.retain(|_, elements| {
        (LEAST_TABLE..model.variables.len()).contains(&elements.len()) && !names.given.contains(name(elements))
    });
    if arrays.is_empty() {
        return Ok(());
    }
    // A use that is not beside another variable counts twice.
    let mut uses = vec![0; model.formula.inputs];
    for tape in [&model.formula, &model.row_values] {
        for &node in &tape.nodes {
            let varying = node.operands().into_iter().filter(|&operand| tape.constant(operand).is_none()).count();
            for operand in node.operands() {
                if let Node::Input(i) = tape[operand] {
                    uses[i as usize] += if varying == 2 { 1 } else { 2 };
                }
            }
        }
    }
    let Some(elements) = arrays.values().find(|elements| elements.iter().all(|&i| uses[i] == 1)) else { return Ok(()) };
    let name = name(elements);
    let error = Error::new(format!("`{name}` could be a table that is missing, or {} variables", elements.len()));
    let declare = format!(", or declare `var {name}` for the variables");
    Err(error.with_help(phrase!["define it or give it with ", OptionName::Data.alone(), declare]))
}
