//! An `.nl` file's expressions, in which each operator comes before its operands.

use super::cursor::Cursor;
use super::header::refusal;
use crate::error::Error;
use crate::front::operation::apply;
use crate::ir::func::{ABS, CEIL, EQUAL, FLOOR, LESS, LESS_EQUAL, LOGISTIC, MAX, MIN, POW};
use crate::ir::{Constant, Graph, Id};

#[derive(Clone, Copy)]
enum Operator {
    Named(&'static str),
    Built(fn(&mut Graph, &[Id]) -> Id),
}

enum Arity {
    Fixed(usize),
    /// The number of operands is on the next line.
    Listed,
    /// So many slopes, the breakpoints between them, and the argument.
    Slopes,
}

/// Each pair of the operands of `alldiff` is compared.
const MOST_DIFFERENT: usize = 200;

/// From code 37 on.
const FUNCTIONS: [&str; 17] = [
    "tanh", "tan", "sqrt", "sinh", "sin", "log10", "ln", "exp", "cosh", "cos", "atanh", "atan2", "atan", "asinh",
    "asin", "acosh", "acos",
];

/// Rounds towards zero. Both its terms rise with `x`, so its enclosure is tight.
fn truncated(g: &mut Graph, x: Id) -> Id {
    let zero = g.number(0.0);
    let [above, below] = [(&MAX, &FLOOR), (&MIN, &CEIL)].map(|(side, whole)| {
        let part = g.call2(side, x, zero);
        g.call(whole, part)
    });
    g.add(above, below)
}

/// Takes halves to even numbers: one staircase steps just after 0.5, 2.5 and so on, and the other at 1.5, 3.5 and so on.
fn rounded(g: &mut Graph, x: Id) -> Id {
    let [to_odd, to_even] = [(-0.5, &CEIL), (0.5, &FLOOR)].map(|(shift, whole)| {
        let shifted = g.shift(x, shift);
        let halved = g.scale(Constant::exact(0.5), shifted);
        g.call(whole, halved)
    });
    g.add(to_odd, to_even)
}

/// The power of the base's size, with the base's sign.
fn signed_power(g: &mut Graph, x: &[Id]) -> Id {
    let size = g.call(&ABS, x[0]);
    if g.constant(x[1]).is_some_and(|exponent| exponent.range.lo >= 1.0) {
        // This form has no branch, so the prover can relax it.
        let lowered = g.shift(x[1], -1.0);
        let power = g.call2(&POW, size, lowered);
        return g.mul(x[0], power);
    }
    let zero = g.number(0.0);
    let is_negative = g.call2(&LESS, x[0], zero);
    let power = g.call2(&POW, size, x[1]);
    let negated = g.neg(power);
    g.select(is_negative, negated, power)
}

fn quotient(g: &mut Graph, x: &[Id]) -> Id {
    let ratio = g.div(x[0], x[1]);
    truncated(g, ratio)
}

fn remainder(g: &mut Graph, x: &[Id]) -> Id {
    let times = quotient(g, x);
    let taken = g.mul(times, x[1]);
    g.sub(x[0], taken)
}

/// How far the first exceeds the second, or zero.
fn excess(g: &mut Graph, x: &[Id]) -> Id {
    let difference = g.sub(x[0], x[1]);
    let zero = g.number(0.0);
    g.call2(&MAX, difference, zero)
}

fn not(g: &mut Graph, x: &[Id]) -> Id {
    let zero = g.number(0.0);
    g.call2(&EQUAL, x[0], zero)
}

fn unequal(g: &mut Graph, x: &[Id]) -> Id {
    let equal = g.call2(&EQUAL, x[0], x[1]);
    g.one_minus(equal)
}

/// 1 or 0 for a condition, which may be any number.
pub fn truth(g: &mut Graph, condition: Id) -> Id {
    match g[condition] {
        crate::ir::Node::Call(f, ..) if [&LESS, &LESS_EQUAL, &EQUAL].contains(&f) => condition,
        _ => {
            let fails = not(g, &[condition]);
            g.one_minus(fails)
        }
    }
}

fn choice(g: &mut Graph, x: &[Id]) -> Id {
    let holds = truth(g, x[0]);
    g.select(holds, x[1], x[2])
}

fn equivalent(g: &mut Graph, x: &[Id]) -> Id {
    let [first, second] = [x[0], x[1]].map(|condition| truth(g, condition));
    g.call2(&EQUAL, first, second)
}

/// How many of the conditions hold.
fn count(g: &mut Graph, x: &[Id]) -> Id {
    let truths: Vec<Id> = x.iter().map(|&condition| truth(g, condition)).collect();
    g.sum(&truths)
}

/// How many of the others equal the first.
fn number_of(g: &mut Graph, x: &[Id]) -> Id {
    let matches: Vec<Id> = x[1..].iter().map(|&other| g.call2(&EQUAL, x[0], other)).collect();
    g.sum(&matches)
}

fn all(g: &mut Graph, x: &[Id]) -> Id {
    let no = g.number(0.0);
    let yes = g.number(1.0);
    x.iter().rev().fold(yes, |rest, &first| choice(g, &[first, rest, no]))
}

fn any(g: &mut Graph, x: &[Id]) -> Id {
    let no = g.number(0.0);
    let yes = g.number(1.0);
    x.iter().rev().fold(no, |rest, &first| choice(g, &[first, yes, rest]))
}

fn all_different(g: &mut Graph, x: &[Id]) -> Id {
    let pairs = (0..x.len()).flat_map(|j| (0..j).map(move |i| [x[i], x[j]]));
    let differences: Vec<Id> = pairs.map(|pair| unequal(g, &pair)).collect();
    all(g, &differences)
}

fn some_equal(g: &mut Graph, x: &[Id]) -> Id {
    let differ = all_different(g, x);
    not(g, &[differ])
}

/// It is zero at zero.
fn piecewise_linear(g: &mut Graph, operands: &[Id]) -> Id {
    let x = operands[operands.len() - 1];
    let zero = g.number(0.0);
    let mut terms = vec![g.mul(operands[0], x)];
    for piece in operands[..operands.len() - 1].windows(3).step_by(2) {
        let [past, at_zero] = [x, zero].map(|x| excess(g, &[x, piece[1]]));
        let turn = g.sub(piece[2], piece[0]);
        let run = g.sub(past, at_zero);
        terms.push(g.mul(turn, run));
    }
    g.sum(&terms)
}

fn operator(code: i32) -> Option<(Operator, Arity)> {
    use Arity::*;
    use Operator::*;
    Some(match code {
        0..=3 => (Named(["add", "sub", "mul", "div"][code as usize]), Fixed(2)),
        4 => (Built(remainder), Fixed(2)),
        5 | 76 | 78 => (Named("pow"), Fixed(2)),
        6 => (Built(excess), Fixed(2)),
        11 => (Built(|g, x| g.tree(x.to_vec(), |g, a, b| g.call2(&MIN, a, b)).expect("a list is not empty")), Listed),
        12 => (Built(|g, x| g.tree(x.to_vec(), |g, a, b| g.call2(&MAX, a, b)).expect("a list is not empty")), Listed),
        13..=16 => (Named(["floor", "ceil", "abs", "neg"][code as usize - 13]), Fixed(1)),
        20 => (Built(any), Fixed(2)),
        21 => (Built(all), Fixed(2)),
        22..=24 => (Named(["<", "<=", "=="][code as usize - 22]), Fixed(2)),
        // From 62 on, these compare a number with a count: `atleast`, `atmost`, `exactly` and their negations.
        62 => (Named("<="), Fixed(2)),
        66 => (Named("=="), Fixed(2)),
        68 => (Named("<"), Fixed(2)),
        28 | 63 => (Built(|g, x| g.call2(&LESS_EQUAL, x[1], x[0])), Fixed(2)),
        29 | 67 => (Built(|g, x| g.call2(&LESS, x[1], x[0])), Fixed(2)),
        30 | 69 => (Built(unequal), Fixed(2)),
        34 => (Built(not), Fixed(1)),
        35 | 72 => (Built(choice), Fixed(3)),
        37..=53 => (Named(FUNCTIONS[code as usize - 37]), Fixed(if code == 48 { 2 } else { 1 })),
        54 => (Named("sum"), Listed),
        55 => (Built(quotient), Fixed(2)),
        57 => (Built(|g, x| to_places(g, x, rounded)), Fixed(2)),
        58 => (Built(|g, x| to_places(g, x, truncated)), Fixed(2)),
        59 => (Built(count), Listed),
        60 => (Built(number_of), Listed),
        64 => (Built(piecewise_linear), Slopes),
        70 => (Built(all), Listed),
        71 => (Built(any), Listed),
        73 => (Built(equivalent), Fixed(2)),
        74 => (Built(all_different), Listed),
        75 => (Built(some_equal), Listed),
        77 => (Built(|g, x| g.powi(x[0], 2)), Fixed(1)),
        79 => (Built(|g, x| g.call(&LOGISTIC, x[0])), Fixed(1)),
        80 => (Built(signed_power), Fixed(2)),
        _ => return None,
    })
}

/// Keeps so many decimals. A fraction of a place does not count.
fn to_places(g: &mut Graph, x: &[Id], whole: fn(&mut Graph, Id) -> Id) -> Id {
    let ten = g.number(10.0);
    let places = truncated(g, x[1]);
    let scale = g.call2(&POW, ten, places);
    let scaled = g.mul(x[0], scale);
    let kept = whole(g, scaled);
    g.div(kept, scale)
}

fn opening(cursor: &mut Cursor) -> Result<(Operator, usize), Error> {
    let code = cursor.opcode()?;
    let (operator, arity) = operator(code).ok_or_else(|| match code {
        56 => refusal("`precision`"),
        61 | 65 => refusal("expressions of text"),
        _ => cursor.error(format!("sa-jit has no operator o{code}")),
    })?;
    cursor.end_line()?;
    if let Arity::Fixed(count) = arity {
        return Ok((operator, count));
    }
    let count = cursor.count()?;
    if count == 0 {
        return Err(cursor.error("a list of operands is empty"));
    }
    if [74, 75].contains(&code) && count > MOST_DIFFERENT {
        return Err(cursor.error(format!("`alldiff` may have {MOST_DIFFERENT} operands, and this has {count}")));
    }
    cursor.end_line()?;
    Ok((operator, if let Arity::Slopes = arity { 2 * count } else { count }))
}

/// `variables` has the node of each variable, and of each defined one that has been read.
pub fn read(cursor: &mut Cursor, g: &mut Graph, variables: &[Option<Id>]) -> Result<Id, Error> {
    // Each open operator, the place of its first operand, and their number.
    let mut open = Vec::<(Operator, usize, usize)>::new();
    let mut operands = Vec::new();
    loop {
        let leaf = match cursor.letter()? {
            'o' => {
                let (operator, count) = opening(cursor)?;
                open.push((operator, operands.len(), count));
                continue;
            }
            'n' => g.literal(Constant::typed(cursor.real()?)),
            's' => g.number(cursor.short()?.into()),
            'l' => g.number(cursor.integer()?.into()),
            'v' => variables[cursor.index(variables.len(), "variables")?]
                .ok_or_else(|| cursor.error("a defined variable is used before its definition"))?,
            'f' | 'h' => return Err(refusal("external functions")),
            other => return Err(cursor.error(format!("{other:?} cannot begin an expression"))),
        };
        cursor.end_line()?;
        operands.push(leaf);
        while let Some((operator, first, _)) = open.pop_if(|(_, first, count)| operands.len() == *first + *count) {
            let result = match operator {
                Operator::Named(name) => apply(g, name, &operands[first..])?,
                Operator::Built(operate) => operate(g, &operands[first..]),
            };
            operands.truncate(first);
            operands.push(result);
        }
        if open.is_empty() {
            return Ok(operands[0]);
        }
    }
}
