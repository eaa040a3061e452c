//! Warnings about names that are read in one way, and may well have been meant in another.

use super::context::Context;
use super::names::Names;
use super::outline::Outline;
use super::token::{Joint, Token};
use crate::ir::Node;
use crate::model::{Model, Variable};
use std::collections::BTreeMap;

/// The fewest elements of an array that is suspected of being a table.
const LEAST_TABLE: usize = 100;

/// Constants of other languages that are variables here: each one's name, what it is there, and how to write that.
const FOREIGN_CONSTANTS: &[(&str, &str, &str)] = &[
    ("oo", "sympy's infinity", "inf"),
    ("Inf", "infinity", "inf"),
    ("Infinity", "infinity", "inf"),
    ("eps", "MATLAB's constant", "2^-52"),
    ("realmin", "MATLAB's constant", "2^-1022"),
    ("realmax", "MATLAB's constant", "1.797e308"),
    ("PI", "the number", "pi"),
    ("M_PI", "C's constant", "pi"),
    ("M_E", "C's constant", "e"),
    ("Degree", "Mathematica's constant", "(pi/180)"),
    ("GoldenRatio", "the number", "((1 + sqrt(5))/2)"),
    ("EulerGamma", "Euler's constant", "0.5772156649015329"),
    ("Catalan", "Catalan's constant", "0.915965594177219"),
    ("True", "the truth value", "1"),
    ("TRUE", "the truth value", "1"),
    ("False", "the truth value", "0"),
    ("FALSE", "the truth value", "0"),
];
/// These are everyday names of variables, and are doubted only beside Python's `**`.
const SYMPY_CONSTANTS: &[(&str, &str, &str)] = &[("E", "sympy's constant", "e")];
const NOT_REAL: &[&str] = &["nan", "NaN", "zoo", "ComplexInfinity", "Indeterminate"];

/// One warning for each variable that is neither declared nor bounded, and has the name of a constant elsewhere.
pub fn foreign_constants(variables: &[Variable], names: &Names, text: &str) -> Vec<String> {
    let sympy = if text.contains("**") { SYMPY_CONSTANTS } else { &[] };
    let mut warnings = Vec::new();
    for name in variables.iter().map(|variable| &*variable.name).filter(|name| !name.ends_with(']')) {
        if names.given.contains(name) || names.local.contains(name) {
            continue;
        }
        if let Some((_, meaning, spelling)) = FOREIGN_CONSTANTS.iter().chain(sympy).find(|(own, ..)| *own == name) {
            warnings.push(format!(
                "`{name}` is read as a variable; for {meaning}, write `{spelling}`, or else declare `var {name}`"
            ));
        } else if NOT_REAL.contains(&name) {
            warnings.push(format!("`{name}` is read as a variable; if it is one, declare `var {name}`"));
        }
    }
    warnings
}

/// Whether `e` stands anywhere but under an exponent that is more than a number.
fn has_lone_e(tokens: &[Token]) -> bool {
    tokens.iter().enumerate().any(|(at, token)| {
        let is_base = matches!(&tokens[at + 1..], [power, exponent, ..] if power.is("^") && !exponent.is_number());
        (token.is("e") && !is_base) || token.contents().is_some_and(has_lone_e)
    })
}

/// Parameters are often lettered `a` to `e`, and the last would be held at 2.718.
pub fn parameter_called_e(outlines: &[Outline], names: &Names, context: &Context) -> Option<String> {
    let is_constant = !names.given.contains("e") && !names.local.contains("e");
    let is_doubtful = context.fit && is_constant && outlines.iter().any(|outline| has_lone_e(&outline.tokens));
    is_doubtful.then(|| {
        "`e` is read as Euler's number, and is not fitted; declare `var e` if it is a parameter, or else write `exp(1)`"
            .into()
    })
}

/// The letters `i` and `j` that are written right after a number, as in `1j`, and are not the problem's own names.
pub fn imaginary_suffixes(outlines: &[Outline], names: &Names) -> Vec<&'static str> {
    fn has_suffix(tokens: &[Token], letter: &str) -> bool {
        tokens.windows(2).any(|pair| pair[0].is_number() && pair[1].is(letter) && pair[1].joint == Joint::Touching)
            || tokens.iter().filter_map(Token::contents).any(|inside| has_suffix(inside, letter))
    }
    let is_suffix = |letter: &&str| outlines.iter().any(|outline| has_suffix(&outline.tokens, letter));
    ["i", "j"].into_iter().filter(|letter| !names.given.contains(*letter)).filter(is_suffix).collect()
}

/// A warning for each of those that has turned out to be a variable.
pub fn undeclared_unit(variables: &[Variable], suffixes: &[&str]) -> Vec<String> {
    let warning = |unit: &&str| {
        format!(
            "`{unit}` is read as a variable; for the imaginary unit, declare `imaginary {unit}`, or else `var {unit}`"
        )
    };
    suffixes.iter().filter(|&&unit| variables.iter().any(|variable| variable.name == unit)).map(warning).collect()
}

/// A warning for each large array of free variables that is used as data are: each element once, beside another variable.
pub fn missing_tables(model: &Model, names: &Names) -> Vec<String> {
    let mut arrays = BTreeMap::<usize, Vec<usize>>::new();
    for (i, variable) in model.variables.iter().enumerate() {
        variable.element.iter().for_each(|element| arrays.entry(element.array).or_default().push(i));
    }
    let name = |elements: &[usize]| model.variables[elements[0]].name.split('[').next().unwrap_or_default();
    arrays.retain(|_, elements| {
        (LEAST_TABLE..model.variables.len()).contains(&elements.len()) && !names.given.contains(name(elements))
    });
    if arrays.is_empty() {
        return Vec::new();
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
    let warning = |elements: &Vec<usize>| {
        let (name, count) = (name(elements), elements.len());
        format!(
            "`{name}` is read as {count} free variables; if it is a table, define it or give --data {name}=FILE, or else declare `var {name}`"
        )
    };
    arrays.values().filter(|elements| elements.iter().all(|&i| uses[i] == 1)).map(warning).collect()
}
