//! Lets a header such as `leaf.area` be typed as it is, though its column is called `leaf_area`.

use super::context::Context;
use super::token::{Joint, Kind, Token, each_level};

/// The most tokens of one header.
const LONGEST: usize = 15;

/// The longest column's name that these tokens begin with, if it has a dot, and their number.
fn dotted(tokens: &[Token], context: &Context) -> Option<(String, usize)> {
    let mut text = tokens[0].name()?.to_string();
    let mut found = None;
    for (token, count) in tokens[1..].iter().zip(2..LONGEST).take_while(|(token, _)| token.joint == Joint::Touching) {
        match &token.kind {
            Kind::Name(part) | Kind::Number(part) => text += &part.replace('.', "_"),
            _ if token.is(".") => text.push('_'),
            _ => break,
        }
        if context.columns.iter().any(|(name, _)| *name == text) {
            found = Some((text.clone(), count));
        }
    }
    found
}

pub fn join(statements: &mut [Vec<Token>], context: &Context) {
    if !context.table.has_dotted_header() {
        return;
    }
    for tokens in statements {
        let _ = each_level::<()>(tokens, &mut |level| {
            let old = std::mem::take(level);
            let mut at = 0;
            while at < old.len() {
                let (kind, count) = match dotted(&old[at..], context) {
                    Some((name, count)) => (Kind::Name(name.into()), count),
                    None => (old[at].kind.clone(), 1),
                };
                level.push(Token { kind, span: old[at].span.to(old[at + count - 1].span), joint: old[at].joint });
                at += count;
            }
            Ok(())
        });
    }
}
