//! Writes constraints out as the model's rows.

use super::ast::{Comparison, Comparisons, Constraints, Expr, Range, Requirement, Target};
use super::expand::{Expander, Value};
use super::print::trailing_with;
use crate::error::{Error, Span};
use crate::interval::Interval;
use crate::ir::func::EQUAL;
use crate::ir::{Id, Node};
use crate::model::logic::OpenEdge;
use crate::model::{Row, check_row_count};

/// In bytes, of a constraint's text.
const LONGEST_LABEL: usize = 200;

/// What a constraint is called in a report.
#[derive(Clone)]
struct Title {
    label: String,
    name: Option<String>,
    indices: Vec<i64>,
}

impl Title {
    fn new(expander: &Expander, text: &str, name: Option<&str>) -> Self {
        let cut = text.floor_char_boundary(LONGEST_LABEL);
        let mut label = format!("{}{}", &text[..cut], if cut < text.len() { "..." } else { "" });
        let indices = expander.indices_now();
        indices.iter().for_each(|(index, value)| label += &format!(", {index} = {value}"));
        Self { label, name: name.map(Into::into), indices: indices.into_iter().map(|(_, value)| value).collect() }
    }

    fn element(&self, k: i64) -> Self {
        Self {
            label: format!("{}, element {k}", self.label),
            name: self.name.clone(),
            indices: [&self.indices[..], &[k]].concat(),
        }
    }

    fn row(&self, suffix: &str, allowed: Interval) -> Row {
        let name = self.name.as_ref().map(|name| crate::model::label(name, &self.indices) + suffix);
        Row { name, ..Row::new(format!("{}{suffix}", self.label), allowed) }
    }
}

/// The constraints whose form depends on which variables are whole, which is known only once the bounds are in.
#[derive(Default)]
pub struct Pending {
    /// In a system to solve, the rows that were typed with `<` or `>`.
    strict_rows: Vec<usize>,
    /// Each row that is to say that a condition holds.
    conditions: Vec<(usize, Id, Span)>,
    all_different: Vec<(Title, Vec<Id>, Span)>,
    /// How many of those, which come first, were declared as permutations.
    permutations: usize,
}

/// Refuses `count` more rows, if there is no room for them.
fn expect_rows(expander: &Expander, count: usize, span: Span) -> Result<(), Error> {
    check_row_count(expander.model.row_count() + count).map_err(|why| span.error(why.message()))
}

/// Asks each element of a value to be zero.
pub fn zero(expander: &mut Expander, value: Value, text: &str, span: Span) -> Result<(), Error> {
    rows(expander, value, true, Title::new(expander, text, None), span)
}

/// Asks each element of a value to be zero, or else to be at most zero.
fn rows(expander: &mut Expander, value: Value, is_equality: bool, title: Title, span: Span) -> Result<(), Error> {
    let elements = expander.items(value);
    let is_array = expander.array(value).is_some();
    expander.spend_terms(if is_array { elements.len() as u64 } else { 0 }, span)?;
    expect_rows(expander, elements.len(), span)?;
    for (element, k) in elements.into_iter().zip(1..) {
        let title = if is_array { &title.element(k) } else { &title };
        match element {
            Value::Complex(re, im) if is_equality => {
                expander.model.add_row(title.row(", real part", Interval::ZERO), re);
                expander.model.add_row(title.row(", imaginary part", Interval::ZERO), im);
            }
            _ => {
                let value = expander.real(element, span)?;
                let allowed = Interval::new(if is_equality { 0.0 } else { f64::NEG_INFINITY }, 0.0);
                for (group, value) in expander.for_each_group(value) {
                    expander.model.add_row(title.row(&group, allowed), value);
                }
            }
        }
    }
    Ok(())
}

fn is_inequality(requirement: &Requirement) -> bool {
    let is_closed =
        |(comparison, _): &(Comparison, Expr)| matches!(comparison, Comparison::LessEqual | Comparison::GreaterEqual);
    matches!(requirement, Requirement::Compare(chain) if chain.rest.iter().all(is_closed))
}

/// By how much the `k`th comparison of a chain of inequalities is broken.
pub fn excess<'a>(expander: &mut Expander<'a>, chain: &'a Comparisons, k: usize) -> Result<Value, Error> {
    let (left, comparison, right) = expander.pairs(chain)?[k];
    let (low, high) = if matches!(comparison, Comparison::Greater | Comparison::GreaterEqual) {
        (right, left)
    } else {
        (left, right)
    };
    expander.arithmetic(Node::Sub, low, high, chain.first.span.to(chain.rest[k].1.span))
}

/// Asks the worst case of each inequality over some intervals to hold.
fn for_all<'a>(
    expander: &mut Expander<'a>,
    requirement: &'a Requirement,
    intervals: &'a [Range],
    name: Option<&str>,
) -> Result<(), Error> {
    let Requirement::Compare(chain) = requirement else { unreachable!("only inequalities come here") };
    for (k, (comparison, right)) in chain.rest.iter().enumerate() {
        let left = k.checked_sub(1).map_or(&chain.first, |k| &chain.rest[k].1);
        let span = left.span.to(right.span);
        let worst = expander.extreme(true, intervals, &mut |expander| excess(expander, chain, k), span)?;
        let text = format!("{left} {comparison} {right}{}", trailing_with(intervals, " for all "));
        rows(expander, worst, false, Title::new(expander, &text, name), span)?;
    }
    Ok(())
}

impl Pending {
    pub fn permutation<'a>(&mut self, expander: &mut Expander<'a>, target: &'a Target) -> Result<(), Error> {
        let elements = expander.declare_permutation(target)?;
        let title = Title::new(expander, &format!("permutation {}", target.name), None);
        self.all_different.push((title, elements, target.span));
        self.permutations += 1;
        Ok(())
    }

    pub fn constraints<'a>(&mut self, expander: &mut Expander<'a>, constraints: &'a Constraints) -> Result<(), Error> {
        let Constraints { name, all, ranges, .. } = constraints;
        let name = name.as_deref();
        let first_interval = ranges.iter().position(|range| range.is_continuous);
        if let Some((ranges, intervals)) =
            first_interval.map(|at| ranges.split_at(at)).filter(|_| all.iter().all(is_inequality))
        {
            return expander.each(ranges, &mut |expander| {
                all.iter().try_for_each(|each| for_all(expander, each, intervals, name))
            });
        }
        let repeats = expander.combinations(ranges)?;
        for requirement in all {
            // A product is printed as what it has turned out to be, so the texts wait for the first expansion.
            let mut texts: Vec<String> = Vec::new();
            match requirement {
                Requirement::Compare(chain) => {
                    expect_rows(expander, repeats * chain.rest.len(), chain.first.span)?;
                    expander.each(ranges, &mut |expander| self.chain(expander, chain, name, &mut texts))
                }
                Requirement::Logic(condition, span) => {
                    expect_rows(expander, repeats, *span)?;
                    expander.each(ranges, &mut |expander| {
                        let truth = expander.condition(condition, *span)?;
                        if expander.items(truth).len() > 1 {
                            let error =
                                span.error("logic on vectors could be meant element by element, or of them as wholes");
                            return Err(error.with_help(
                                "give an index and its range, or write `max(a - b) <= 0` for all of `a <= b`",
                            ));
                        }
                        texts.resize_with(1, || requirement.to_string());
                        self.require(expander, truth, &Title::new(expander, &texts[0], name), *span)
                    })
                }
                Requirement::AllDifferent(terms, inner, span) => expander.each(ranges, &mut |expander| {
                    let mut members = Vec::new();
                    expander.each(inner, &mut |expander| {
                        terms.iter().try_for_each(|term| numbers(expander, term, &mut members))
                    })?;
                    self.all_different.push((Title::new(expander, &requirement.to_string(), name), members, *span));
                    Ok(())
                }),
            }?;
        }
        Ok(())
    }

    fn chain<'a>(
        &mut self,
        expander: &mut Expander<'a>,
        chain: &'a Comparisons,
        name: Option<&str>,
        texts: &mut Vec<String>,
    ) -> Result<(), Error> {
        let side = |k: usize| k.checked_sub(1).map_or(&chain.first, |k| &chain.rest[k].1);
        for (k, (left, comparison, right)) in expander.pairs(chain)?.into_iter().enumerate() {
            let span = side(k).span.to(side(k + 1).span);
            if texts.len() == k {
                texts.push(format!("{} {comparison} {}", side(k), side(k + 1)));
            }
            let title = Title::new(expander, &texts[k], name);
            let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
            if comparison == Comparison::NotEqual || (is_strict && !expander.context.solve) {
                let truth = expander.compared(left, comparison, right, span)?;
                self.require(expander, truth, &title, span)?;
                continue;
            }
            let value = match comparison {
                Comparison::GreaterEqual | Comparison::Greater => expander.arithmetic(Node::Sub, right, left, span)?,
                _ => expander.arithmetic(Node::Sub, left, right, span)?,
            };
            let first = expander.model.row_count();
            rows(expander, value, comparison == Comparison::Equal, title, span)?;
            if is_strict {
                self.strict_rows.extend(first..expander.model.row_count());
            }
        }
        Ok(())
    }

    /// Keeps a row's place for each element of `truth`, which is 1 or 0.
    fn require(&mut self, expander: &mut Expander, truth: Value, title: &Title, span: Span) -> Result<(), Error> {
        let first = expander.model.row_count();
        rows(expander, truth, false, title.clone(), span)?;
        self.conditions.extend((first..expander.model.row_count()).map(|j| (j, expander.model.row_value(j), span)));
        Ok(())
    }

    /// Gives the rows their form. Returns those that are strict, which only a system to solve has.
    pub fn settle(mut self, expander: &mut Expander) -> Result<Vec<usize>, Error> {
        let seeks_minimum = !expander.context.solve && !expander.context.fit;
        for (k, (title, members, span)) in std::mem::take(&mut self.all_different).into_iter().enumerate() {
            if seeks_minimum && expander.model.make_permutation(&members) {
                continue;
            }
            if k < self.permutations && seeks_minimum {
                let error = span.error("these bounds or choices leave the permutation without some of its values");
                return Err(error.with_help("limit an element by a constraint, as in `subject to p[1] == 1`"));
            }
            expect_rows(expander, members.len() * members.len().saturating_sub(1) / 2, span)?;
            for (i, j) in (0..members.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
                let g = &mut expander.model.graph;
                let are_equal = g.call2(&EQUAL, members[i], members[j]);
                let differ = Value::Node(g.one_minus(are_equal));
                let label = format!("{}, elements {} and {}", title.label, i + 1, j + 1);
                self.require(expander, differ, &Title { label, ..title.clone() }, span)?;
            }
        }
        let conditions: Vec<(usize, Id)> = self.conditions.iter().map(|&(row, truth, _)| (row, truth)).collect();
        expander.model.require(&conditions).map_err(|(k, edge)| open_edge(edge, self.conditions[k].2))?;
        Ok(self.strict_rows)
    }
}

/// Adds the numbers of an expression to a list.
fn numbers<'a>(expander: &mut Expander<'a>, expr: &'a Expr, list: &mut Vec<Id>) -> Result<(), Error> {
    let value = expander.value(expr)?;
    let items = expander.items(value);
    expander.spend_terms(items.len() as u64, expr.span)?;
    items.into_iter().try_for_each(|item| expander.real(item, expr.span).map(|id| list.push(id)))
}

fn open_edge(edge: OpenEdge, span: Span) -> Error {
    let (message, help) = match edge {
        OpenEdge::Strict => (
            "a constraint on real numbers cannot use `<` or `>`, since its edge could not be reached",
            "use `<=` or `>=`, or declare the variables `integer`",
        ),
        OpenEdge::Negated => (
            "this lets a real number come as near as it likes to an edge that it may not reach",
            "before `=>` and after `not`, use `<` or `>`, as in `x > 5 => y == 1`",
        ),
        OpenEdge::Unequal => (
            "real numbers that must differ can come as near as they like, so there may be no best point",
            "declare the variables `integer`, or keep them apart, as in `abs(x - y) >= 0.01`",
        ),
    };
    span.error(message).with_help(help)
}
