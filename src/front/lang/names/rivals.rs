//! The readings that an undeclared name may have beside that of a variable. Where one is likely, the problem is refused.
//!
//! Each rival asks for evidence in how the name is used, since most names that look like something else are variables.

use super::evidence::{Evidence, Use};
use super::products::{self, is_argument};
use super::rival::Rival;
use super::slips::Targets;
use super::units;
use crate::error::Error;
use crate::front::lang::token::{Joint, Token};
use crate::front::lang::vocabulary::{is_greek, nearest};
use crate::phrase::phrase;

pub fn check(evidence: &Evidence) -> Result<(), Error> {
    let targets = Targets::new(evidence);
    let letters = products::letters_in_products(evidence);
    for (name, uses) in evidence.all.iter().filter(|(name, _)| evidence.is_undeclared(name)) {
        let rival = (targets.slip(name, uses, evidence))
            .or_else(|| foreign_constant(name, uses, evidence))
            .or_else(|| imaginary_unit(name, uses, evidence))
            .or_else(|| units::unit(name, uses, evidence))
            .or_else(|| prose(name, uses))
            .or_else(|| element(name, uses, evidence))
            .or_else(|| products::lost_power(name, evidence))
            .or_else(|| products::product(name, uses, &letters, evidence))
            .or_else(|| missing_column(name, uses, evidence));
        if let Some(rival) = rival {
            return Err(rival.refusal(name, &uses[0], evidence));
        }
    }
    Ok(())
}

/// Constants of other languages: each one's name, what it is there, and how to write that.
const FOREIGN_CONSTANTS: &[(&str, &str, &str)] = &[
    ("oo", "infinity", "inf"),
    ("Inf", "infinity", "inf"),
    ("INF", "infinity", "inf"),
    ("Infinity", "infinity", "inf"),
    ("infinity", "infinity", "inf"),
    ("realmin", "MATLAB's constant", "2^-1022"),
    ("realmax", "MATLAB's constant", "1.797e308"),
    ("M_E", "Euler's number", "exp(1)"),
    ("Degree", "Mathematica's constant", "(pi/180)"),
    ("GoldenRatio", "the golden ratio", "((1 + sqrt(5))/2)"),
    ("EulerGamma", "Euler's constant", "0.5772156649015329"),
    ("Catalan", "Catalan's constant", "0.915965594177219"),
    ("True", "a truth value", "1"),
    ("TRUE", "a truth value", "1"),
    ("true", "a truth value", "1"),
    ("False", "a truth value", "0"),
    ("FALSE", "a truth value", "0"),
    ("false", "a truth value", "0"),
];
const NOT_NUMBERS: &[&str] = &["nan", "NaN", "NAN", "None", "zoo", "ComplexInfinity", "Indeterminate"];
const ERROR_TERMS: &[&str] = &["eps", "epsilon", "ε", "error"];

fn foreign_constant(name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
    if let Some((_, meaning, spelling)) = FOREIGN_CONSTANTS.iter().find(|(foreign, ..)| *foreign == name) {
        return Some(Rival::new(*meaning, format!("write `{spelling}` for that")));
    }
    if NOT_NUMBERS.contains(&name) {
        return Some(Rival::new("a missing number", "put a number in its place"));
    }
    let has_others = evidence.variable_count > 1;
    let is_added = |place: &Use| place.term().len() == 1 && place.before().last().is_some_and(|sign| sign.is("+"));
    let is_only_added = has_others && uses.iter().all(is_added);
    if ERROR_TERMS.contains(&name) && is_only_added && evidence.context.fit && !uses[0].inside.brackets {
        return Some(Rival::new("the model's noise", "leave the noise out"));
    }
    if name == "eps" && is_only_added {
        return Some(Rival::new("MATLAB's constant", "write `2^-52` for that"));
    }
    // An energy or a modulus is often squared, or stands beside a moment of area.
    let is_quantity =
        uses.iter().any(|place| place.exponent().is_some_and(Token::is_number)) || evidence.is_variable("I");
    let may_be_sympy = || evidence.typed.text.contains("**") && !evidence.context.fit && has_others && !is_quantity;
    let is_euler = name == "E" && (may_be_sympy() || uses.iter().any(Use::is_base_of_exponential));
    is_euler.then(|| Rival::new("Euler's number", "write `exp(1)` or `exp(...)` for that"))
}

fn imaginary_unit(name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
    let partner = match name {
        "i" => "j",
        "j" => "i",
        "I" => "J",
        _ => return None,
    };
    // A capital `I` is also a current, so `5I` and `abs(V - I R)` are no evidence.
    let is_lower_case = name != "I";
    let is_suffix = |place: &Use| place.coefficient().is_some() && place.token().joint == Joint::Touching;
    let is_in_complex_form = |place: &Use| {
        let inside = place.inside;
        inside.exponential || inside.complex_part || (inside.modulus && (is_lower_case || evidence.typed.is_pasted))
    };
    let is_factor = |place: &Use| place.term().len() > 1 && place.exponent().is_none();
    let looks_complex = (is_lower_case && uses.iter().any(is_suffix))
        || (uses.iter().all(is_in_complex_form) && uses.iter().any(is_factor));
    let is_python = is_lower_case && uses.iter().any(|place| is_suffix(place) && place.coefficient() == Some("1"));
    (is_python || (looks_complex && !evidence.is_variable(partner)))
        .then(|| Rival::new("the imaginary unit", format!("declare `imaginary {name}` for that")))
}

const PROSE: &[&str] = &[
    "and",
    "assume",
    "assuming",
    "between",
    "calculate",
    "compute",
    "cubed",
    "divided",
    "find",
    "for",
    "from",
    "given",
    "if",
    "integers",
    "is",
    "let",
    "minus",
    "nonnegative",
    "of",
    "or",
    "over",
    "plus",
    "positive",
    "solve",
    "squared",
    "st",
    "subject",
    "such",
    "that",
    "the",
    "then",
    "times",
    "what",
    "when",
    "where",
    "with",
];

/// A word that is joined to its neighbours by nothing but spaces.
fn prose(name: &str, uses: &[Use]) -> Option<Rival> {
    let lower = name.to_lowercase();
    let leads_on =
        |place: &Use| place.after().first().is_some_and(|next| next.is_operand() && next.joint == Joint::Spaced);
    let follows =
        |place: &Use| place.token().joint == Joint::Spaced && place.before().last().is_some_and(Token::is_operand);

    if let [only] = uses
        && only.before().is_empty()
        && !only.inside.brackets
        && (leads_on(only) || only.after().first().is_some_and(|sign| sign.is("-") && sign.joint == Joint::Spaced))
        && let Some(sense) = sense_of(&lower)
    {
        return Some(Rival::new("a word", format!("write `{sense}` for that")));
    }
    // A number is not written as a later factor, unless it is the base of a power.
    let heads_number = |place: &Use| match place.after() {
        [number, rest @ ..] => number.is_number() && !rest.first().is_some_and(|next| next.is("^")),
        [] => false,
    };
    let is_label =
        name.len() > 2 && name.chars().all(char::is_alphabetic) && !is_greek(name) && uses.iter().all(heads_number);
    let is_listed = PROSE.contains(&&*lower) && uses.iter().all(|place| leads_on(place) || follows(place));
    (is_label || is_listed)
        .then(|| Rival::new("a word", "leave words out of the formula, and separate statements with `;`"))
}

fn sense_of(word: &str) -> Option<&'static str> {
    let is_like = |sense: &&str| word == &sense[..3] || word.starts_with(&sense[..5]);
    let senses = ["minimize", "maximize"];
    let sense = senses.into_iter().find(is_like).or_else(|| nearest(word, senses));
    sense.or(word.starts_with("optim").then_some("minimize"))
}

/// `x_i` inside a sum over `i`, or that `i` outside the sum.
fn element(name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
    if evidence.indices.contains(name) {
        return Some(Rival::new("an index outside its range", format!("put it within the reach of `{name} = ...`")));
    }
    let index = uses[0].trailing_index.filter(|_| uses.iter().all(|place| place.trailing_index.is_some()))?;
    let stem = &name[..name.len() - index.len()];
    let is_glued = stem.chars().count() == 1 && ["i", "j", "k"].contains(&index);
    let array = stem.strip_suffix('_').or(is_glued.then_some(stem))?;
    Some(Rival::new(format!("an element of `{array}`"), format!("write `{array}[{index}]` for that")))
}

/// In `b tmp`, where neither name occurs again, no fit could tell the two apart: the second was meant as a column.
fn missing_column(name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
    let [only] = uses else { return None };
    // With no column at all, the left side is the better place to say so.
    if !evidence.context.fit || !evidence.all.iter().any(|(other, _)| evidence.data.contains(other)) {
        return None;
    }
    // A model that reads no column on its right is given the rows' numbers.
    if name == "row" && !evidence.all.iter().any(|(other, _)| is_argument(other, evidence)) {
        return None;
    }
    let term = only.term();
    let is_plain = term.iter().all(|token| token.contents().is_none() && !evidence.reads_data(token));
    let names: Vec<&Token> = term.iter().filter(|token| token.name().is_some()).collect();
    // The column would be the last factor: `t` in `b t`, in `b t^c` and in `t/tau`.
    let factors = term.split(|token| token.is_any(&["^", "/"])).next().unwrap_or_default();
    let suspect = factors.iter().rfind(|token| token.name().is_some()).or(names.last().copied());
    let is_lone = |token: &&Token| {
        token.name().is_some_and(|name| evidence.is_undeclared(name) && evidence.uses(name).len() == 1)
    };
    let is_suspect = suspect.is_some_and(|suspect| std::ptr::eq(suspect, only.token()));
    let is_likely = is_plain && names.len() > 1 && is_suspect && names.iter().all(is_lone);
    is_likely
        .then(|| Rival::new("a column that is missing", phrase!["name one (", evidence.context.table.listing(), ")"]))
}
