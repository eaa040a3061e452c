//! Writes a syntax tree in the core language, with every product and call spelt out.

use super::ast::{
    Bounds, Comparison, Comparisons, Condition, Constraints, Expr, Form, Operator, Range, Requirement, Statement,
    Target,
};
use super::stack::with_stack;
use std::fmt::{Display, Formatter, Result, from_fn};

/// If it `has_claim`, that is left without `subject to`.
pub fn problem(statements: &[Statement], has_claim: bool) -> String {
    let shown = statements.iter().filter(|statement| !matches!(statement, Statement::State(..)));
    shown
        .map(|statement| if has_claim { format!("{statement:#}") } else { statement.to_string() })
        .collect::<Vec<_>>()
        .join("; ")
}

fn joined<T: Display>(items: impl IntoIterator<Item = T> + Clone, separator: &str) -> impl Display {
    from_fn(move |f| {
        let mut items = items.clone().into_iter().enumerate();
        items.try_for_each(|(at, part)| write!(f, "{}{part}", if at == 0 { "" } else { separator }))
    })
}

fn trailing(ranges: &[Range]) -> impl Display {
    trailing_with(ranges, ", ")
}

/// An interval follows the `lead`.
pub fn trailing_with(ranges: &[Range], lead: &str) -> impl Display {
    from_fn(move |f| {
        ranges.iter().try_for_each(|range| {
            let Range { index, from, to, .. } = range;
            if range.is_continuous {
                write!(f, "{lead}{index} in [{from}, {to}]")
            } else {
                write!(f, ", {index} = {from}..{to}")
            }?;
            range.conditions.iter().try_for_each(|(condition, _)| write!(f, ", {}", outermost(condition)))
        })
    })
}

/// Without brackets round the whole, unless a list would take its `and` for a joint.
pub fn outermost(condition: &Condition) -> impl Display {
    from_fn(move |f| match condition {
        Condition::Any(parts) => joined(parts, " or ").fmt(f),
        Condition::Implies(parts) => joined(&**parts, " => ").fmt(f),
        _ => condition.fmt(f),
    })
}

/// How tightly an expression holds together.
fn binding(expr: &Expr) -> u8 {
    match expr.form {
        Form::Sum(_) => 0,
        Form::Negated(_) => 1,
        Form::Product(_) => 2,
        Form::Tower(_) => 3,
        _ => 4,
    }
}

/// In brackets, unless it binds at least this tightly.
fn operand(expr: &Expr, at_least: u8) -> impl Display {
    from_fn(move |f| if binding(expr) < at_least { write!(f, "({expr})") } else { expr.fmt(f) })
}

fn chain(f: &mut Formatter, items: &[(bool, Expr)], symbols: [&str; 2], first: u8, rest: u8) -> Result {
    operand(&items[0].1, first).fmt(f)?;
    items[1..]
        .iter()
        .try_for_each(|(inverse, part)| write!(f, "{}{}", symbols[usize::from(*inverse)], operand(part, rest)))
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> Result {
        with_stack(|| match &self.form {
            Form::Number(text, _) => f.write_str(text.trim_end_matches('.')),
            Form::Name(name) => f.write_str(name),
            Form::Text(text) if text.contains('"') => write!(f, "'{text}'"),
            Form::Text(text) => write!(f, "\"{text}\""),
            Form::Indexed(name, indices) => write!(f, "{name}[{}]", joined(indices, ", ")),
            Form::Negated(inner) => write!(f, "-{}", operand(inner, 3)),
            Form::Sum(terms) => chain(f, terms, [" + ", " - "], 1, 2),
            Form::Product(factors) => {
                operand(&factors[0].1, if binding(&factors[0].1) == 2 { 3 } else { 1 }).fmt(f)?;
                factors[1..]
                    .iter()
                    .try_for_each(|(operator, factor)| write!(f, "{}{}", operator.get(), operand(factor, 3)))
            }
            Form::Transposed(inner) => write!(f, "{}'", operand(inner, 4)),
            Form::Slice(Some(ends)) => write!(f, "{}..{}", ends.0, ends.1),
            Form::Slice(None) => f.write_str(":"),
            Form::Word(word, arguments) => write!(f, "{}({})", word.name, joined(arguments, ", ")),
            Form::Fold(reduction, array) => write!(f, "{}({array})", reduction.name()),
            Form::Tower(storeys) => chain(f, storeys, ["^", "^-"], 4, 4),
            Form::BuiltIn(function, arguments) => write!(f, "{}({})", function.name, joined(arguments, ", ")),
            Form::Call(name, arguments) => write!(f, "{name}({})", joined(arguments, ", ")),
            Form::Primed(name, order, argument) => write!(f, "{name}{}({argument})", "'".repeat(*order)),
            Form::Integral(body, ranges) => {
                write!(f, "integral({body}")?;
                ranges.iter().try_for_each(|range| write!(f, ", {} = {}..{}", range.index, range.from, range.to))?;
                f.write_str(")")
            }
            Form::If(parts) => write!(f, "if({}, {}, {})", parts.0, parts.1, parts.2),
            Form::Reduce(reduction, body, ranges) => write!(f, "{}({body}{})", reduction.name(), trailing(ranges)),
            Form::Total(inner) => inner.fmt(f),
            Form::Length(name) => write!(f, "len({name})"),
            Form::List(entries) => write!(f, "[{}]", joined(entries, ", ")),
        })
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Self::Beside | Self::Star | Self::Elements => "*",
            Self::BesideAsMatrix | Self::Matrix => " @ ",
            Self::ElementsOfMatrices => " .* ",
            Self::Over => "/",
        })
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> Result {
        Self::SPELLINGS.iter().filter(|(_, comparison)| comparison == self).try_for_each(|(text, _)| f.write_str(text))
    }
}

impl Display for Comparisons {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.first.fmt(f)?;
        self.rest.iter().try_for_each(|(comparison, side)| write!(f, " {comparison} {side}"))
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> Result {
        with_stack(|| match self {
            Self::Compare(comparisons) => comparisons.fmt(f),
            Self::Not(inner) => write!(f, "not ({inner})"),
            Self::All(parts) => write!(f, "({})", joined(parts, " and ")),
            Self::Any(parts) => write!(f, "({})", joined(parts, " or ")),
            Self::Implies(parts) => write!(f, "({})", joined(&**parts, " => ")),
        })
    }
}

impl Display for Requirement {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Compare(comparisons) => comparisons.fmt(f),
            Self::Logic(condition, _) => outermost(condition).fmt(f),
            Self::AllDifferent(terms, ranges, _) => {
                write!(f, "alldifferent({}{})", joined(terms, ", "), trailing(ranges))
            }
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let indices =
            self.indices.iter().map(|(from, to)| to.as_ref().map_or(from.to_string(), |to| format!("{from}..{to}")));
        if self.indices.is_empty() { self.name.fmt(f) } else { write!(f, "{}[{}]", self.name, joined(indices, ", ")) }
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let targets = joined(&self.targets, ", ");
        let ranges = trailing(&self.ranges);
        let less = |strict: bool| if strict { "<" } else { "<=" };
        let ends = match (&self.lower, &self.upper) {
            _ if self.is_permutation => return write!(f, "permutation {targets}"),
            _ if let Some(Expr { form: Form::List(choices), .. }) = &self.choices => {
                format!("{targets} in {{{}}}", joined(choices, ", "))
            }
            _ if let Some(table) = &self.choices => format!("{targets} in {table}"),
            (None, None) => return write!(f, "{} {targets}{ranges}", if self.integer { "integer" } else { "var" }),
            (Some((lower, false)), Some((upper, false))) => format!("{targets} in [{lower}, {upper}]"),
            (Some((lower, a)), Some((upper, b))) => format!("{lower} {} {targets} {} {upper}", less(*a), less(*b)),
            (Some((lower, strict)), None) => format!("{targets} {} {lower}", if *strict { ">" } else { ">=" }),
            (None, Some((upper, strict))) => format!("{targets} {} {upper}", less(*strict)),
        };
        write!(f, "{}{ends}{ranges}", if self.integer { "integer " } else { "" })
    }
}

/// Whether it could be the inequality that is to be proved, which `subject to` would make a condition of that.
pub fn is_claim(constraints: &Constraints) -> bool {
    let is_inequality =
        |(comparison, _): &(Comparison, Expr)| !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    constraints.is_bare
        && matches!(&constraints.all[..], [Requirement::Compare(chain)] if chain.rest.iter().all(is_inequality))
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Definition(definition) => match &definition.parameters {
                Some(parameters) => {
                    write!(f, "{}({}) = {}", definition.name, joined(parameters, ", "), definition.body)
                }
                None => write!(f, "{} = {}", definition.name, definition.body),
            },
            Self::Elements(elements) => {
                write!(f, "{} = {}{}", elements.target, elements.body, trailing(&elements.ranges))
            }
            Self::Imaginary(name) => write!(f, "imaginary {name}"),
            Self::State(..) => Ok(()),
            Self::Initial { state, time, value } => write!(f, "{state}({time}) = {value}"),
            Self::Bounds(bounds) => bounds.fmt(f),
            Self::Constraints(constraints) => {
                let name = constraints.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
                write!(
                    f,
                    "{}{name}{}{}",
                    if f.alternate() && is_claim(constraints) { "" } else { "subject to " },
                    joined(&constraints.all, ", "),
                    trailing_with(&constraints.ranges, " for all ")
                )
            }
            Self::Objective { maximize, formula, .. } => {
                write!(f, "{}{formula}", if *maximize { "maximize " } else { "" })
            }
            Self::Model { left, right, .. } => write!(f, "{left} ~ {right}"),
        }
    }
}
