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

/// In a short name, one letter for another is a slip only if their keys are next to each other. `lag` is no `log`.
pub fn is_likely_slip(typed: &str, meant: &str) -> bool {
    const KEYS: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
    const SHORT: usize = 4;
    let place = |letter: char| {
        KEYS.iter().enumerate().find_map(|(row, keys)| Some((row, keys.find(letter.to_ascii_lowercase())?)))
    };
    let differences: Vec<(char, char)> =
        typed.chars().zip(meant.chars()).filter(|(a, b)| !a.eq_ignore_ascii_case(b)).collect();
    match differences[..] {
        [(a, b)] if typed.len() == meant.len() && typed.len() <= SHORT => {
            place(a).zip(place(b)).is_none_or(|(a, b)| a.0.abs_diff(b.0) <= 1 && a.1.abs_diff(b.1) <= 1)
        }
        _ => true,
    }
}

/// How to say what a function of other languages does, which this one lacks.
pub fn instead_of(name: &str) -> Option<&'static str> {
    Some(match &*name.to_lowercase() {
        "lag" | "lead" | "shift" => {
            "an earlier element is `y[i-1]` in a sum over `i`; in a fit, add the shifted column to the data"
        }
        "std" | "sd" | "stdev" | "variance" => "the variance of a vector is `mean((v - mean(v))^2)`",
        "median" | "quantile" | "sort" => "there is no sorting; a median is the `m` that minimises `sum(abs(v - m))`",
        "det" | "inv" => "write a small determinant out; for `inv(A) b`, add variables `x` and `subject to A x == b`",
        "rand" | "randn" | "random" => "a formula has no randomness; give the numbers as a table or as data",
        "argmin" | "argmax" => "write `minimize` or `maximize`, and the report gives the point",
        _ => return None,
    })
}
