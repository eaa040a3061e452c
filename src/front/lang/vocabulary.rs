//! The words that the language knows.

use crate::ir::func::{self, Func, LN};

pub const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];
/// Beside `and`, which also joins the items of a list.
pub const LOGIC: &[&str] = &["or", "=>", "not"];
pub const MINIMIZE: &[&str] = &["minimize", "minimise", "Minimize", "Minimise"];
pub const MAXIMIZE: &[&str] = &["maximize", "maximise", "Maximize", "Maximise"];
/// Calls that are not functions of numbers.
pub const FORMS: &[&str] = &["if", "sum", "prod", "len"];
pub const CONSTANTS: &[&str] = &["pi", "e", "inf"];
const KEYWORDS: &[&str] = &["in", "and", "or", "not", "else", "for", "var", "integer", "subject"];

const GREEK: &[&str] = &[
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu", "xi",
    "omicron", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
];

pub fn is_greek(name: &str) -> bool {
    GREEK.iter().any(|letter| letter.eq_ignore_ascii_case(name) && letter[1..] == name[1..])
}

/// The name of a small Greek letter.
pub fn greek_name(letter: char) -> Option<&'static str> {
    "αβγδεζηθικλμνξοπρστυφχψω".chars().position(|greek| greek == letter).map(|place| GREEK[place])
}

pub fn is_keyword(name: &str) -> bool {
    [KEYWORDS, MINIMIZE, MAXIMIZE].iter().any(|words| words.contains(&name))
}

pub fn function(name: &str) -> Option<Func> {
    if name == "log" { Some(&LN) } else { func::named().find(|function| function.name == name) }
}

/// The names of everything that can be called.
pub fn callables() -> impl Iterator<Item = &'static str> {
    func::named().map(|function| function.name).chain(["log"]).chain(FORMS.iter().copied())
}

pub fn is_callable(name: &str) -> bool {
    function(name).is_some() || FORMS.contains(&name)
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = name.chars().count();
    let name = name.to_lowercase();
    let allowed = if length > 40 { 0 } else { length / 3 };
    let alike = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= 2 * allowed);
    let distance = |candidate: &str| match candidate.to_lowercase() {
        same if same == name => 0,
        _ if allowed == 0 => 1,
        other => strsim::osa_distance(&name, &other),
    };
    let scored = alike.map(|candidate| (distance(candidate), candidate)).filter(|&(distance, _)| distance <= allowed);
    scored
        .min_by_key(|&(distance, candidate)| (distance, candidate.chars().next() != name.chars().next()))
        .map(|(_, best)| best)
}
