//! Finds text in quotes, and blanks it out, so that no later step takes its characters for brackets, comments or symbols.

use std::borrow::Cow;

/// The marks that may close a text which begins with this one, after the character `before` and any blanks.
fn closing(mark: char, before: char, is_spaced: bool) -> &'static [char] {
    // Elsewhere these are primes, as in `x'`, or stand for two of them.
    let may_be_text = "=[,(".contains(before);
    match mark {
        '"' | '“' | '”' | '„' if may_be_text || (is_spaced && before.is_alphabetic()) => &['"', '”', '“'],
        '\'' | '‘' | '’' if may_be_text => &['\'', '’'],
        _ => &[],
    }
}

/// The text with each quoted part replaced by one of as many bytes, which the grammar knows: `"___"`.
pub fn blanked(typed: &str) -> Cow<'_, str> {
    let mut text = Cow::from(typed);
    let mut before = ' ';
    let mut is_spaced = false;
    let mut at = 0;
    while let Some(mark) = typed[at..].chars().next() {
        let start = at;
        at += mark.len_utf8();
        let rest = &typed[at..];
        let marks = closing(mark, before, is_spaced);
        if mark == '#' {
            at += rest.find(['\n', '\r']).unwrap_or(rest.len());
        } else if !marks.is_empty()
            && let Some((length, end)) = rest.char_indices().find(|(_, c)| marks.contains(c) || "\n\r".contains(*c))
            && marks.contains(&end)
        {
            at += length + end.len_utf8();
            text.to_mut().replace_range(start..at, &format!("\"{}\"", "_".repeat(at - start - 2)));
        }
        is_spaced = mark.is_whitespace();
        if !is_spaced {
            before = mark;
        }
    }
    text
}

/// What is between the marks of a quoted text.
pub fn inside(quoted: &str) -> &str {
    let mut characters = quoted.chars();
    characters.next();
    characters.next_back();
    characters.as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_blanked_and_primes_are_not() {
        assert_eq!(blanked("if(a == 'b (#1', x', y') # ='c'"), "if(a == \"_____\", x', y') # ='c'");
        assert_eq!(blanked("k[“µ”]; x\" = y\""), "k[\"______\"]; x\" = y\"");
    }
}
