//! Names that may be a product or a power, although they do not split wholly into other names.

use super::evidence::{Evidence, Use};
use super::rival::Rival;
use super::split::LONGEST_PRODUCT;
use crate::front::lang::token::Token;
use crate::front::lang::vocabulary::is_greek;
use rustc_hash::FxHashMap;

/// The letters that stand for what a formula is a function of.
const ARGUMENTS: &[&str] = &["x", "y", "z", "t", "θ"];

/// `x2`, as `x²` becomes when it is copied as plain text.
pub fn lost_power(name: &str, evidence: &Evidence) -> Option<Rival> {
    let base = name.strip_suffix(|digit| ('2'..='9').contains(&digit))?;
    let is_numbered = evidence.is_variable(&format!("{base}1"));
    let is_likely = ARGUMENTS.contains(&base) && evidence.is_unknown(base) && !is_numbered && !evidence.has_power;
    (is_likely && !evidence.context.fit)
        .then(|| Rival::new("a power", format!("write `{base}^{}` for that", &name[base.len()..])))
}

/// Letters that usually name quantities of one problem, and so are multiplied without a sign.
const LETTER_FAMILIES: &[&str] = &["xyz", "abc", "uvw", "pq", "mn", "lwh", "rh", "bh"];

/// Whether a name is two or more different letters of one family, as `xy` is.
pub fn is_run_of_letters(name: &str) -> bool {
    let are_distinct = || name.char_indices().all(|(at, letter)| !name[..at].contains(letter));
    let is_within = |family: &&str| name.len() <= family.len() && name.chars().all(|letter| family.contains(letter));
    name.len() > 1 && LETTER_FAMILIES.iter().any(is_within) && are_distinct()
}

/// For each letter, the number of undeclared runs of letters that have it.
pub fn letters_in_products(evidence: &Evidence) -> FxHashMap<char, usize> {
    let mut counts = FxHashMap::default();
    let runs = evidence.all.iter().filter(|(name, _)| is_run_of_letters(name) && evidence.is_undeclared(name));
    for letter in runs.flat_map(|(name, _)| name.chars()) {
        *counts.entry(letter).or_default() += 1;
    }
    counts
}

pub fn spelled_as_product(name: &str) -> String {
    name.chars().map(String::from).collect::<Vec<_>>().join("*")
}

/// A name of which only a part is known, such as `bx` beside `x`.
pub fn product(name: &str, uses: &[Use], letters: &FxHashMap<char, usize>, evidence: &Evidence) -> Option<Rival> {
    let as_product = |spelling: String| Rival::new("a product", format!("write `{spelling}` for that"));
    let is_shared = |letter: char| letters.get(&letter) > Some(&1) || evidence.is_unknown(&letter.to_string());
    if !evidence.context.fit && is_run_of_letters(name) && name.chars().any(is_shared) {
        return Some(as_product(spelled_as_product(name)));
    }
    let is_exponential = |place: &Use| {
        place.exponent().is_some_and(|exponent| exponent.contents().is_some() || place.after()[1].is("-"))
    };
    if let Some(coefficient) = name.strip_suffix('e').filter(|rest| is_coefficient(rest))
        && uses.iter().all(|place| is_exponential(place) || (place.is_base_of_exponential() && name != "Re"))
    {
        return Some(as_product(format!("{coefficient}*e")));
    }
    if let Some(factors) = with_constant(name, evidence) {
        return Some(as_product(factors));
    }
    // What multiplies an argument already is a coefficient as it stands: `ke t`, `vx*t`.
    let has_argument = |place: &Use| {
        let next = place.after().iter().find(|token| !token.is("*")).and_then(Token::name);
        next.is_some_and(|next| is_argument(next, evidence))
    };
    if is_greek(name) || uses.iter().any(has_argument) {
        return None;
    }
    let mut cuts = name.char_indices().take(LONGEST_PRODUCT).skip(1).map(|(at, _)| name.split_at(at));
    let is_likely = |&(head, tail): &(&str, &str)| {
        // After a capital, a small letter is a subscript, as in `Kd`. `dT` is a difference, and `mid` has no `id` in it.
        let is_subscript = head.starts_with(char::is_uppercase) && tail.starts_with(char::is_lowercase);
        let is_difference = head == "d" && tail.starts_with(char::is_uppercase) && evidence.data.contains(tail);
        let fits_tail = match tail.chars().count() {
            _ if is_difference => false,
            1 => !is_subscript || ["x", "t"].contains(&tail),
            _ => head.starts_with(['a', 'b', 'c', 'k']) || is_greek(head),
        };
        is_coefficient(head) && is_argument(tail, evidence) && fits_tail && !is_component(head, tail, uses, evidence)
    };
    cuts.find(is_likely).map(|(head, tail)| as_product(format!("{head}*{tail}")))
}

/// Two letters of which the first is defined, as in `k = 2; kx^2`, where the second is the like of `x` or nothing reads the first.
fn with_constant(name: &str, evidence: &Evidence) -> Option<String> {
    let [head, tail] = <[char; 2]>::try_from(name.chars().collect::<Vec<_>>()).ok()?.map(String::from);
    let is_defined = evidence.names.defined.contains(&*head) && !evidence.context.show.contains(&head);
    let is_likely = ARGUMENTS.contains(&&*tail) || evidence.uses(&head).is_empty();
    (is_defined && is_likely && tail.chars().all(char::is_alphabetic) && !is_greek(name))
        .then(|| format!("{head}*{tail}"))
}

/// Whether a name's second part is a subscript, as in `vx` beside `vy`, or in `(x - cx)`.
fn is_component(head: &str, axis: &str, uses: &[Use], evidence: &Evidence) -> bool {
    const AXES: [&str; 3] = ["x", "y", "z"];
    let is_sibling = |other: &&str| *other != axis && evidence.is_variable(&format!("{head}{other}"));
    let has_sibling = AXES.contains(&axis) && !["a", "b", "k", "m"].contains(&head) && AXES.iter().any(is_sibling);
    let is_offset = |place: &Use| {
        place.inside.brackets && matches!(place.side(), [a, minus, b] if minus.is("-") && (a.is(axis) || b.is(axis)))
    };
    has_sibling || uses.iter().any(is_offset)
}

/// Whether a name is one letter, perhaps Greek and spelled out, and perhaps with digits after it.
fn is_coefficient(name: &str) -> bool {
    let letter = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (letter.chars().count() == 1 && letter != "_") || is_greek(letter)
}

/// Whether a name is what a model is a function of: a column that is not the measured one, a state, or the like of `x`.
pub fn is_argument(name: &str, evidence: &Evidence) -> bool {
    let states = &evidence.names.states;
    let is_measured = || evidence.uses(name).iter().any(|place| place.after().first().is_some_and(|next| next.is("~")));
    if evidence.data.contains(name) {
        return !is_measured();
    }
    states.contains(name)
        || (name == "t" && !states.is_empty())
        || (ARGUMENTS.contains(&name) && evidence.is_unknown(name))
}
