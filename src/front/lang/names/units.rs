//! Names that may be a unit or a multiplier of the number before them, as in `C = 100n`.

use super::evidence::{Evidence, Use};
use super::rival::Rival;
use crate::front::lang::token::{Joint, Token};
use crate::front::lang::vocabulary::is_greek;

const PREFIXES: &[&str] = &["p", "n", "u", "µ", "μ", "m", "c", "k", "M", "G"];
const SYMBOLS: &[&str] = &[
    "m", "g", "s", "A", "K", "V", "W", "J", "N", "F", "H", "L", "l", "M", "Hz", "Pa", "eV", "Wh", "Ω", "ohm", "Ohm",
    "mol", "bar",
];
/// Units that take no prefix, and words for large numbers.
const WORDS: &[&str] = &[
    "C", "h", "hr", "sec", "deg", "degree", "degrees", "rad", "ft", "inch", "lb", "lbs", "mi", "mph", "psi", "atm",
    "rpm", "dB", "ppm", "pct", "percent", "USD", "EUR", "thousand", "million", "billion", "bn", "meg", "Meg",
];
/// The multipliers that are seldom the name of a variable that occurs once, right after a number such as 4.7 or 100.
const PLAIN_MULTIPLIERS: &[&str] = &["n", "u", "µ", "μ", "k", "M", "G"];

fn is_unit(name: &str) -> bool {
    let is_prefixed =
        PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(|rest| SYMBOLS.contains(&rest));
    is_prefixed || [PREFIXES, SYMBOLS, WORDS].iter().any(|units| units.contains(&name))
}

/// Whether a number and units are all that stands on the name's side of a statement, as in `9.81 m/s^2`.
fn is_quantity(place: &Use) -> bool {
    let belongs = |token: &Token| {
        token.is_any(&["/", "^", "-", "*"]) || token.is_number() || token.name().is_some_and(|name| is_unit(name))
    };
    let side = place.side();
    let number = side.iter().position(|token| !token.is("-")).unwrap_or(0);
    let follows_number = side.get(number + 1).is_some_and(|token| std::ptr::eq(token, place.token()));
    let is_sum = side[number..].windows(2).any(|pair| pair[1].is("-") && !pair[0].is("^"));
    follows_number && !is_sum && side.iter().all(belongs)
}

pub fn unit(name: &str, uses: &[Use], evidence: &Evidence) -> Option<Rival> {
    let is_times_ten = |place: &Use| match place.after() {
        [power, ..] if name == "x10" => power.is("^") && !evidence.is_variable("x1"),
        [ten, power, exponent, ..] if name == "x" => ten.is_digits("10") && power.is("^") && exponent.name().is_none(),
        _ => false,
    };
    if uses.iter().any(|place| place.coefficient().is_some() && is_times_ten(place)) {
        return Some(Rival::new("a sign for times", "write the number as in `1.5e3`"));
    }
    if !is_unit(name) || evidence.variable_count == 1 || uses.iter().any(|place| place.coefficient().is_none()) {
        return None;
    }
    let is_given_a_name = |place: &Use| {
        let is_equated = matches!(place.before(), [named, equals, _] if named.name().is_some() && equals.is("=="));
        is_quantity(place) && (is_equated || evidence.outlines[place.statement].is_definition())
    };
    let is_likely = match uses {
        // `2mu` and `3kg` differ: Greek letters are variables.
        _ if name.chars().count() > 1 => !is_greek(name) || uses.iter().all(is_given_a_name),
        [only] if is_quantity(only) && !only.inside.brackets => true,
        [only] if PLAIN_MULTIPLIERS.contains(&name) && !evidence.context.solve => {
            only.token().joint == Joint::Touching && only.coefficient().is_some_and(|digits| digits.len() > 1)
        }
        _ => uses.iter().all(is_given_a_name),
    };
    is_likely.then(|| Rival::new("a unit", "write plain numbers in one system of units, as in `100e-9` or `4.7e3`"))
}
