//! Turns polynomials into linear forms, by giving each monomial a column.

use super::polynomial::{Factors, Monomials, Polynomial, UNIT};
use crate::budget::{NODE_WORK, checkpoint};
use crate::interval::Interval;
use crate::ir::func::{EXP, Func, LN, X_LN_X};
use crate::ir::parts::Sets;
use crate::model::Variable;
use crate::relax::curve::{Curve, enclosure};
use crate::relax::form::{Entries, Form, LinearRow, Side, is_whole, merged};
use crate::relax::lifted::{Column, Definition};
use crate::relax::shape::Shape;
use crate::relax::squares::Squares;
use num_rational::Rational64;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    /// A product of powers of positive columns is the exponential of a sum of logarithms, in which a geometric program is
    /// convex.
    Logarithmic,
}

pub struct Columns {
    style: Style,
    pub list: Vec<Column>,
    pub monomials: Monomials,
    /// Rows that follow from the definitions.
    pub redundant: Vec<LinearRow>,
    /// Whether the logarithmic style would differ by more than powers of single columns.
    pub has_positive_products: bool,
    /// Whether each column is known not to be zero, since something is divided by it or takes its logarithm.
    is_nonzero: Vec<bool>,
    pub of_monomials: FxHashMap<usize, usize>,
    of_calls: FxHashMap<(Func, usize), usize>,
    curves: FxHashMap<Func, Curve>,
}

/// Quadratic terms of a polynomial that are connected by the columns they share.
#[derive(Default)]
struct QuadraticPart {
    /// In ascending order.
    columns: Vec<usize>,
    /// Each term's place in the polynomial, and the places in `columns` of its lower and its higher column.
    terms: Vec<(usize, usize, usize)>,
}

impl QuadraticPart {
    /// The part as a sum of squares, or minus the part if it is to be bounded from above.
    fn squares(&self, polynomial: &Polynomial, side: Side) -> Option<Squares> {
        let mut triangle = Vec::new();
        for &(term, low, high) in &self.terms {
            let share = Interval::point(if low == high { 1.0 } else { 0.5 });
            triangle.push((high, low, side.signed(polynomial[term].1) * share));
        }
        Squares::of(self.columns.len(), &triangle)
    }
}

/// Groups a polynomial's quadratic terms, given the two columns of each term that is one.
fn quadratic_parts(pairs: &[Option<(usize, usize)>]) -> Vec<QuadraticPart> {
    let mut columns: Vec<usize> = pairs.iter().flatten().flat_map(|&(a, b)| [a, b]).collect();
    columns.sort_unstable();
    columns.dedup();
    let rank = |j: usize| columns.partition_point(|&k| k < j);
    let mut sets = Sets::new(columns.len());
    for &(a, b) in pairs.iter().flatten() {
        sets.join(rank(a), rank(b));
    }
    let mut parts = BTreeMap::<usize, QuadraticPart>::new();
    let mut places = Vec::new();
    for (k, &j) in columns.iter().enumerate() {
        let part = parts.entry(sets.find(k)).or_default();
        places.push(part.columns.len());
        part.columns.push(j);
    }
    for (term, pair) in pairs.iter().enumerate() {
        if let Some((a, b)) = *pair {
            parts.entry(sets.find(rank(a))).or_default().terms.push((term, places[rank(a)], places[rank(b)]));
        }
    }
    parts.into_values().collect()
}

impl Columns {
    pub fn new(variables: &[Variable], sides: &[Interval], style: Style) -> Self {
        let column = |(variable, &range): (&Variable, &Interval)| Column {
            definition: Definition::Variable,
            shape: None,
            is_whole: variable.integer,
            range,
        };
        let list: Vec<Column> = variables.iter().zip(sides).map(column).collect();
        let binary = list.iter().map(|column| column.is_whole && column.range.lo >= 0.0 && column.range.hi <= 1.0);
        Self {
            style,
            monomials: Monomials::new(binary.collect()),
            list,
            redundant: Vec::new(),
            has_positive_products: false,
            is_nonzero: variables.iter().map(|variable| variable.lower.strict && variable.lower.at.is(0.0)).collect(),
            of_monomials: FxHashMap::default(),
            of_calls: FxHashMap::default(),
            curves: FxHashMap::default(),
        }
    }

    pub fn range(&self, j: usize) -> Interval {
        self.list[j].range
    }

    pub fn note_nonzero(&mut self, j: usize) {
        self.is_nonzero[j] = true;
    }

    pub fn is_nonzero(&self, j: usize) -> bool {
        self.is_nonzero[j]
    }

    pub fn is_positive(&self, j: usize) -> bool {
        self.range(j).lo > 0.0 || (self.range(j).lo == 0.0 && self.is_nonzero[j])
    }

    /// Adds a column, and returns its number.
    pub fn push(&mut self, definition: Definition, shape: Option<Shape>) -> usize {
        checkpoint(NODE_WORK);
        let is_whole = match &definition {
            Definition::Sum(form) => {
                is_whole(form.offset) && form.entries.iter().all(|&(j, by)| is_whole(by) && self.list[j].is_whole)
            }
            Definition::Product(a, b) => self.list[*a].is_whole && self.list[*b].is_whole,
            Definition::Curve(Curve::Whole(1..), a) => self.list[*a].is_whole,
            _ => false,
        };
        // An empty range is for the narrowing to find.
        let range = definition.over(|j| self.range(j));
        let range = if range.is_empty() { Interval::ALL } else { Interval::new(range.lo, range.hi) };
        self.is_nonzero.push(matches!(&definition, Definition::Curve(curve, _) if curve.is(&EXP)));
        self.list.push(Column { definition, shape: shape.map(Box::new), is_whole, range });
        self.list.len() - 1
    }

    /// A column that equals a form.
    pub fn of_form(&mut self, form: Form) -> usize {
        match form.entries[..] {
            [(j, by)] if by.is_point() && by.lo == 1.0 && form.offset.is_zero() => j,
            _ => self.push(Definition::Sum(form), None),
        }
    }

    /// The column of which column `j` is this function, if it is.
    fn argument_of(&self, j: usize, function: Func) -> Option<usize> {
        if let Definition::Curve(curve, a) = &self.list[j].definition { curve.is(function).then_some(*a) } else { None }
    }

    /// The column of a function of column `a`.
    pub fn call(&mut self, function: Func, a: usize) -> usize {
        if let Some(&known) = self.of_calls.get(&(function, a)) {
            return known;
        }
        if function == &LN
            && let Some(exponent) = self.argument_of(a, &EXP)
        {
            return exponent;
        }
        let curve = self.curves.entry(function).or_insert_with(|| Curve::call(function)).clone();
        let column = self.push(Definition::Curve(curve, a), None);
        self.of_calls.insert((function, a), column);
        column
    }

    fn of_factors(&mut self, factors: Factors) -> usize {
        let monomial = self.monomials.number(factors);
        self.of_monomial(monomial)
    }

    fn square(&mut self, j: usize) -> usize {
        self.of_factors(Factors::from_iter([(j, 2.into())]))
    }

    /// The column of a monomial, which is made if it is new.
    fn of_monomial(&mut self, monomial: usize) -> usize {
        if let Some(&known) = self.of_monomials.get(&monomial) {
            return known;
        }
        let factors = self.monomials.factors(monomial).clone();
        self.has_positive_products |= factors.iter().filter(|factor| self.is_positive(factor.0)).count() > 1;
        let is_exponential =
            |j: usize| self.argument_of(j, &EXP).is_some() || (self.style == Style::Logarithmic && self.is_positive(j));
        let (merging, rest): (Factors, Factors) = factors.iter().copied().partition(|factor| is_exponential(factor.0));
        let column = match factors[..] {
            _ if let Some(j) = self.monomials.as_column(monomial) => j,
            _ if let Some((x, log)) = self.monomials.as_pair(monomial)
                && self.argument_of(log, &LN) == Some(x) =>
            {
                self.call(&X_LN_X, x)
            }
            _ if let Some((a, b)) = self.monomials.as_pair(monomial)
                && let Some(shape) = self.perspective(a, b).or_else(|| self.perspective(b, a)) =>
            {
                self.push(Definition::Product(a, b), Some(shape))
            }
            _ if rest.is_empty() => {
                let entries = factors.iter().map(|&(j, power)| (self.call(&LN, j), enclosure(power))).collect();
                let exponent = self.of_form(Form { entries: merged(entries), offset: Interval::ZERO });
                self.call(&EXP, exponent)
            }
            [(j, power)] => {
                let shape = if power == Rational64::new(1, 2) { self.norm(j) } else { None };
                self.push(Definition::Curve(Curve::power(power), j), shape)
            }
            _ if merging.len() > 1 => self.product(rest, merging, &factors),
            _ => self.product_of_powers(&factors),
        };
        self.of_monomials.insert(monomial, column);
        column
    }

    /// A new column for the product of `a` and `b`, whose factors together are `both`.
    fn product(&mut self, a: Factors, b: Factors, both: &Factors) -> usize {
        let definition = Definition::Product(self.of_factors(a), self.of_factors(b));
        self.push(definition, Shape::monomial(both, |j| self.range(j)))
    }

    fn product_of_powers(&mut self, factors: &Factors) -> usize {
        let (above, below): (Factors, Factors) =
            factors.iter().copied().partition(|factor| factor.1 > Rational64::ZERO);
        if above.is_empty() || below.is_empty() {
            let (first, last) = factors.split_at(factors.len() - 1);
            return self.product(first.into(), last.into(), factors);
        }
        // A quotient times its denominator is its numerator, which the reciprocal's planes do not imply.
        let denominator = self.of_factors(below.iter().map(|&(j, power)| (j, -power)).collect());
        let numerator = self.of_factors(above.clone());
        let quotient = self.product(above, below, factors);
        let back = self.push(Definition::Product(quotient, denominator), None);
        let entries = vec![(numerator, -Interval::ONE), (back, Interval::ONE)];
        self.redundant.push(LinearRow { entries, allowed: Interval::ZERO });
        quotient
    }

    /// The shape of `w` times another column, if that is a curve of quotients by `w`. Disjunctions are written so.
    fn perspective(&self, w: usize, other: usize) -> Option<Shape> {
        let Definition::Curve(curve, argument) = &self.list[other].definition else { return None };
        let numerator = |j: usize| {
            let Definition::Product(x, by) = self.list[j].definition else { return None };
            matches!(self.list[by].definition, Definition::Curve(Curve::Whole(-1), of) if of == w).then_some(x)
        };
        let form = match &self.list[*argument].definition {
            Definition::Sum(form) => form.clone(),
            _ => Form { entries: vec![(*argument, Interval::ONE)], offset: Interval::ZERO },
        };
        let entries = form.entries.iter().map(|&(j, weight)| Some((numerator(j)?, weight))).collect::<Option<_>>()?;
        Shape::perspective(w, curve, Form { entries, ..form }).filter(|_| self.range(w).lo > 0.0)
    }

    /// The shape of a column's root, if it is a sum of squares.
    fn norm(&self, j: usize) -> Option<Shape> {
        let Definition::Sum(form) = &self.list[j].definition else { return None };
        let square = |&(k, weight): &(usize, Interval)| match self.list[k].definition {
            Definition::Curve(Curve::Whole(2), base) if weight.lo >= 0.0 => Some((base, weight.lo)),
            _ => None,
        };
        let squares = form.entries.iter().map(square).collect::<Option<Vec<_>>>()?;
        (form.offset.lo >= 0.0).then(|| Shape::norm(form.offset.lo, squares))
    }

    /// A form that equals the polynomial, and is to be bounded from these sides.
    pub fn form(&mut self, polynomial: Polynomial, sides: &[Side]) -> Form {
        let mut form = Form { entries: Vec::new(), offset: Interval::ZERO };
        let mut terms = merged(polynomial);
        if self.style == Style::Plain {
            terms = self.complete_squares(terms, sides, &mut form.entries);
        }
        for (monomial, coefficient) in terms {
            match monomial {
                UNIT => form.offset = coefficient,
                _ => form.entries.push((self.of_monomial(monomial), coefficient)),
            }
        }
        Form { entries: self.with_relative_entropies(merged(form.entries)), ..form }
    }

    /// Moves each connected quadratic part that is convex from one of the `sides` to `entries`, as squares. Returns the rest.
    fn complete_squares(&mut self, terms: Polynomial, sides: &[Side], entries: &mut Entries) -> Polynomial {
        let pairs: Vec<Option<(usize, usize)>> = terms.iter().map(|term| self.monomials.as_pair(term.0)).collect();
        if pairs.iter().flatten().all(|(a, b)| a == b) {
            return terms;
        }
        let mut is_moved = vec![false; terms.len()];
        for part in quadratic_parts(&pairs).into_iter().filter(|part| part.columns.len() > 1) {
            let Some((side, squares)) = sides.iter().find_map(|&side| Some((side, part.squares(&terms, side)?))) else {
                continue;
            };
            for linear in squares.forms() {
                let linear = linear.into_iter().map(|(k, coefficient)| (part.columns[k], coefficient)).collect();
                let base = self.of_form(Form { entries: linear, offset: Interval::ZERO });
                entries.push((self.square(base), side.signed(Interval::ONE)));
            }
            for (&j, rest) in part.columns.iter().zip(squares.diagonal) {
                entries.push((self.square(j), side.signed(rest)));
            }
            part.terms.iter().for_each(|&(term, ..)| is_moved[term] = true);
        }
        terms.into_iter().zip(is_moved).filter(|(_, is_moved)| !is_moved).map(|(term, _)| term).collect()
    }

    /// Joins each `x ln(y)` to an `x ln(x)` of the other sign, since their difference is convex.
    fn with_relative_entropies(&mut self, mut entries: Entries) -> Entries {
        let mut added = Vec::new();
        for k in 0..entries.len() {
            let (product, weight) = entries[k];
            if let Definition::Product(a, b) = self.list[product].definition
                && let Some((x, y)) =
                    [(a, b), (b, a)].into_iter().find_map(|(x, log)| Some((x, self.argument_of(log, &LN)?)))
                && let Some(&x_ln_x) = self.of_calls.get(&(&X_LN_X, x))
                && let Ok(place) = entries.binary_search_by_key(&x_ln_x, |entry| entry.0)
                && (entries[place].1 * weight).hi < 0.0
            {
                let parts = merged(vec![(x_ln_x, Interval::ONE), (product, -Interval::ONE)]);
                let difference = Definition::Sum(Form { entries: parts, offset: Interval::ZERO });
                let entropy = self.push(difference, Some(Shape::relative_entropy(x, y)));
                added.extend([(entropy, -weight), (x_ln_x, weight)]);
                entries[k].1 = Interval::ZERO;
            }
        }
        if added.is_empty() { entries } else { merged([entries, added].concat()) }
    }
}
