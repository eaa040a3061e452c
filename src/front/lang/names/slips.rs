//! Names that may be a slip of the fingers for a column, a definition or a declared variable.

use super::evidence::{Evidence, Use};
use super::rival::Rival;
use super::split::LONGEST_PRODUCT;
use crate::front::lang::outline::Head;
use crate::front::lang::token::Bracket;
use crate::front::lang::vocabulary::{greek_name, is_greek};
use rustc_hash::FxHashMap;

/// Shorter names differ by one letter on purpose.
const FEWEST_LETTERS: usize = 4;
/// The fewest letters that shorten a name, as `temp` does `temperature`.
const SHORTEST_ABBREVIATION: usize = 3;
/// At most this many names that share a key are compared, which keeps the time linear.
const MOST_COMPARED: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Column,
    Definition,
    Variable,
}

#[derive(Clone, Copy)]
struct Target<'t> {
    name: &'t str,
    kind: Kind,
    /// A name that nothing reads was probably given for a purpose, so less likeness is needed.
    is_unused: bool,
}

/// The names that a slip could be for, by keys that they share with their slips.
pub struct Targets<'t>(FxHashMap<String, Vec<Target<'t>>>);

/// A name without its underscores, and with Greek letters spelled out.
fn bare(name: &str) -> String {
    let spell = |letter: char| greek_name(letter).map_or_else(|| letter.to_string(), String::from);
    name.chars().filter(|&letter| letter != '_').map(spell).collect()
}

fn letter_count(name: &str) -> usize {
    name.chars().filter(|letter| letter.is_alphabetic()).count()
}

/// The name in lower case, and that with each letter left out. Names that are one edit apart share one of these.
fn keys(name: &str) -> Vec<String> {
    let whole = bare(name).to_lowercase();
    let is_long = (FEWEST_LETTERS..=LONGEST_PRODUCT).contains(&letter_count(&whole)) && whole.len() <= LONGEST_PRODUCT;
    let letters = whole.char_indices().filter(|(_, letter)| is_long && letter.is_alphabetic());
    let mut keys: Vec<String> =
        letters.map(|(at, letter)| [&whole[..at], &whole[at + letter.len_utf8()..]].concat()).collect();
    keys.push(whole);
    keys
}

impl<'t> Targets<'t> {
    pub fn new(evidence: &Evidence<'t>) -> Self {
        // The right of a lone model cannot read its measured column, so `a` in `A ~ a exp(-b t)` is no slip for that.
        let models: Vec<_> = evidence.outlines.iter().filter(|outline| matches!(outline.head, Head::Model)).collect();
        let is_measured = |name: &str| {
            let is_left = matches!(&models[..], [only] if matches!(&only.tokens[..], [left, mark, ..] if left.is(name) && mark.is("~")));
            is_left && evidence.uses(name).len() == 1
        };
        let columns = evidence.context.data_names().filter(|name| !is_measured(name)).map(|name| (name, Kind::Column));
        let definitions = evidence.outlines.iter().filter_map(|outline| match &outline.head {
            Head::Definition { name, parameters: None } => Some((&**name, Kind::Definition)),
            _ => None,
        });
        let written = evidence.all.iter().map(|(name, _)| *name);
        let variables =
            written.filter(|name| evidence.names.declared.contains(*name)).map(|name| (name, Kind::Variable));

        // A definition that depends on variables may be the objective, or a result to look at.
        let varying = super::objective::varying_definitions(evidence);
        let mut by_key = FxHashMap::<String, Vec<Target>>::default();
        for (name, kind) in columns.chain(definitions).chain(variables) {
            let is_shown = evidence.context.show.iter().any(|shown| shown == name);
            let is_unused = evidence.uses(name).is_empty() && !is_shown && !varying.contains(name);
            let mut keys = keys(name);
            if is_unused && name.len() <= LONGEST_PRODUCT && name.chars().all(char::is_alphabetic) {
                let lower = name.to_lowercase();
                keys.extend(lower.char_indices().skip(SHORTEST_ABBREVIATION).map(|(at, _)| lower[..at].to_string()));
            }
            for key in keys {
                by_key.entry(key).or_default().push(Target { name, kind, is_unused });
            }
        }
        Self(by_key)
    }

    pub fn slip(&self, name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
        let candidates = keys(name).into_iter().rev().filter_map(|key| self.0.get(&key));
        let target =
            candidates.flat_map(|alike| alike.iter().take(MOST_COMPARED)).find(|target| target.is_meant_by(name, uses));
        if let Some(Target { name: meant, kind, .. }) = target {
            let article = if *kind == Kind::Column { "the column " } else { "" };
            return Some(Rival::new(format!("a slip for {article}`{meant}`"), format!("write `{meant}`")));
        }
        // `x1` beside `x[1]`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let array = stem.trim_end_matches('_');
        let index = &name[stem.len()..];
        let has_element = |place: &Use| {
            let indices = place.after().first().and_then(|next| next.inside(Bracket::Square));
            matches!(indices, Some([only]) if only.is_digits(index))
        };
        let is_element = !index.is_empty()
            && evidence.is_variable(array)
            && evidence.uses(array).iter().take(MOST_COMPARED).any(has_element);
        is_element.then(|| Rival::new(format!("a slip for `{array}[{index}]`"), format!("write `{array}[{index}]`")))
    }
}

impl Target<'_> {
    fn is_meant_by(&self, name: &str, uses: &[Use]) -> bool {
        let [typed, meant] = [name, self.name].map(bare);
        if typed == meant {
            return true;
        }
        let is_greek_pair = is_greek(&typed) && is_greek(&meant);
        let [typed, meant] = [typed, meant].map(|name| name.to_lowercase());
        let letters = letter_count(&typed).max(letter_count(&meant));
        if typed == meant {
            // `R` and `r` are often both wanted, and so are `Omega` and `omega`.
            return self.kind == Kind::Column || self.is_unused || (letters >= FEWEST_LETTERS && !is_greek_pair);
        }
        let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
        // `rate` is no slip for `date`, nor `rate2` for `rate1`, nor `rate_b` for `rate_a`.
        let is_variant = typed.chars().next() != meant.chars().next()
            || digits(&typed) != digits(&meant)
            || [name, self.name].iter().any(|name| ends_in_a_tag(name));
        if is_variant || is_greek_pair {
            return false;
        }
        let is_one_edit = letters >= FEWEST_LETTERS && strsim::osa_distance(&typed, &meant) == 1;
        if self.is_unused {
            return is_one_edit || (uses.len() == 1 && meant.starts_with(&typed));
        }
        // Beside the name itself, another ending makes a new name, as does another letter in a short one.
        let has_other_ending = typed.starts_with(&meant) || meant.starts_with(&typed);
        let is_substitution = strsim::hamming(&typed, &meant).is_ok_and(|count| count == 1);
        let ends_alike = typed.chars().last() == meant.chars().last();
        is_one_edit
            && uses.len() == 1
            && !has_other_ending
            && (!is_substitution || (letters > FEWEST_LETTERS && ends_alike))
    }
}

/// Whether a name ends in one letter that sets it apart from its like, as `cost_a` and `costA` do.
fn ends_in_a_tag(name: &str) -> bool {
    let mut from_end = name.chars().rev();
    let last = from_end.next().unwrap_or(' ');
    let before = from_end.next().unwrap_or(' ');
    before == '_' || (last.is_uppercase() && before.is_lowercase())
}
