//! Turns typeset characters into those of the grammar, and remembers where each came from.

use crate::error::{Error, Span};
use std::borrow::Cow;
use unicode_normalization::char::decompose_compatible;

/// Ends a name or a number without being a space. It is Unicode's invisible times.
pub const SEAM: char = '\u{2062}';

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵅᵝᵞᵟᶿᵠ";
const SUBSCRIPTS: &str = "₀₁₂₃₄₅₆₇₈₉ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ";
/// Unicode would merge these with other Greek letters, from which formulas keep them apart.
const VARIANTS: &str = "ϕϑϵϱϖϰ";

pub struct Plain<'a> {
    pub text: Cow<'a, str>,
    /// For each byte, the place of the typed character that it stands for. Empty if nothing was changed.
    sources: Vec<[u32; 2]>,
}

fn spelling(typed: char) -> Option<&'static str> {
    Some(match typed {
        '−' | '–' | '—' | '‐' | '‑' | '‒' => "-",
        '·' | '⋅' | '∙' | '•' | '∗' => "*",
        '✕' | '⨯' => "×",
        '÷' | '∕' | '⁄' => "/",
        '≤' | '⩽' | '≦' => "<=",
        '≥' | '⩾' | '≧' => ">=",
        '≠' => "!=",
        '⇒' | '⟹' => "=>",
        '∨' => " or ",
        '∧' => " and ",
        '′' | '’' | 'ᵀ' => "'",
        'ˆ' => "^",
        '∣' => "|",
        '∈' => " in ",
        '∞' => "\u{2062}inf\u{2062}",
        'π' => "\u{2062}pi\u{2062}",
        '\u{2061}' => "\u{2062}",
        '\u{2028}' | '\u{2029}' | '\u{85}' => "\n",
        '\u{200b}'..='\u{200f}' | '\u{202a}' | '\u{202c}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => "",
        _ if typed.is_whitespace() => " ",
        _ => return None,
    })
}

fn push_plain(typed: char, text: &mut String) {
    let is_styled =
        typed.is_alphanumeric() || ('\u{fe50}'..='\u{ff5e}').contains(&typed) || SUPERSCRIPTS.contains(typed);
    let mut push = |part: char| match spelling(part).filter(|_| !part.is_ascii()) {
        Some(plain) => text.push_str(plain),
        None => text.push(part),
    };
    let is_accented = unicode_normalization::char::canonical_combining_class(last_part(typed)) != 0;
    if is_styled && !is_accented && !VARIANTS.contains(typed) { decompose_compatible(typed, push) } else { push(typed) }
}

/// Whether a character is read as something other than itself.
pub fn is_typeset(typed: char) -> bool {
    let mut plain = String::new();
    if !typed.is_ascii() {
        push_plain(typed, &mut plain);
    }
    plain.chars().any(|part| part != typed && part != ' ')
}

fn last_part(typed: char) -> char {
    let mut last = typed;
    decompose_compatible(typed, |part| last = part);
    last
}

impl<'a> Plain<'a> {
    pub fn new(typed: &'a str) -> Result<Self, Error> {
        if typed.is_ascii() {
            return Ok(Self { text: typed.into(), sources: Vec::new() });
        }
        let mut text = String::new();
        let mut sources = Vec::new();
        let mut before = ' ';
        let mut in_comment = false;
        let mut characters = typed.char_indices().peekable();
        while let Some((start, character)) = characters.next() {
            let after = characters.peek().map_or(' ', |&(_, next)| next);
            let span = Span { start, end: start + character.len_utf8() };
            in_comment = character == '#'
                || (in_comment && !['\n', '\r', '\u{2028}', '\u{2029}', '\u{85}'].contains(&character));
            let in_run = |set: &str| set.contains(character).then(|| (!set.contains(before), !set.contains(after)));
            let (open, close) = match (in_run(SUPERSCRIPTS), in_run(SUBSCRIPTS)) {
                _ if character.is_ascii() => ("", ""),
                (Some((is_first, is_last)), _) => (if is_first { "^(" } else { "" }, if is_last { ")" } else { "" }),
                (_, Some((is_first, is_last))) => {
                    (if is_first { "_" } else { "" }, if is_last { "\u{2062}" } else { "" })
                }
                _ if !matches!(character, '¼'..='¾' | '⅐'..='⅞') => ("", ""),
                _ if !in_comment
                    && typed[..start].trim_end_matches([' ', '\u{a0}']).ends_with(|c: char| c.is_ascii_digit()) =>
                {
                    return Err(span
                        .error("this could be a mixed number or a product")
                        .with_help("write `(2 + 1/2)` or `2*(1/2)`"));
                }
                _ => ("(", ")"),
            };
            text.truncate(text.len() - if open == "_" && text.ends_with(SEAM) { SEAM.len_utf8() } else { 0 });
            sources.truncate(text.len());
            text.push_str(open);
            push_plain(character, &mut text);
            text.push_str(close);
            sources.resize(text.len(), [span.start as u32, span.end as u32]);
            before = character;
        }
        Ok(Self { text: text.into(), sources })
    }

    /// The part of the typed text that a part of the plain one stands for.
    pub fn source(&self, span: Span) -> Span {
        let ends = self.sources.get(span.start).zip(self.sources.get(span.end.saturating_sub(1)));
        ends.map_or(span, |(first, last)| Span { start: first[0] as usize, end: last[1] as usize })
    }
}
