//! Warnings about names that are read in one way, and may well have been meant in another.

use super::context::Context;
use super::names::Names;
use super::outline::Outline;
use super::token::Token;
use crate::model::Variable;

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
