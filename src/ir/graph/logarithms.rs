//! Takes products by way of their factors' logarithms, so that `x^150 exp(-x)` has its value although `x^150` has none.
//!
//! Each new form is the same real function on the same domain, so what is proved of it holds of the formula as typed.

use super::Graph;
use super::domain::{Domain, Spacing, spacings};
use super::factors::{Factor, Product, REACH, STEEP, is_product, logarithm_of, steepness};
use crate::interval::Interval;
use crate::ir::func::{ABS, EXP, GAMMA, LESS, LGAMMA, LN, POW, SIGN, SIN, SQRT, Trait};
use crate::ir::{Constant, Id, Loop, Node, Tape};
use rustc_hash::FxHashMap;

/// A factor that can be zero has no logarithm, so its root of this order is taken. That extends the range of doubles
/// as many times, and costs three digits.
const ROOT: i64 = 1024;
/// The nodes that may be opened for each one of the tape. Products that share their factors could take far more.
const WORK_PER_NODE: usize = 20;

/// What is known of each node over the domain.
struct Facts {
    ranges: Vec<Interval>,
    spacings: Vec<Spacing>,
    /// The range of `2/x` holds zero, which it never is.
    is_never_zero: Vec<bool>,
}

impl Facts {
    fn of(tape: &Tape, domain: &Domain) -> Self {
        let ranges = tape.values_of_all(&domain.ranges);
        let is_never_zero = tape.scan(|id, node, before: &[bool]| {
            let of = |id: Id| before[id.index()];
            match node {
                _ if !ranges[id.index()].contains(0.0) => true,
                Node::Neg(a) | Node::Div(a, _) => of(a),
                Node::Powi(a, n) => n < 0 || of(a),
                Node::Mul(a, b) => of(a) && of(b),
                Node::Add(a, b) | Node::Sum(a, b) => {
                    (of(a) || of(b)) && ranges[a.index()].lo >= 0.0 && ranges[b.index()].lo >= 0.0
                }
                Node::Call(f, a, _) => f == &EXP || ((f == &POW || f == &SQRT) && of(a)),
                _ => false,
            }
        });
        Self { ranges, spacings: spacings(tape, &domain.spacings), is_never_zero }
    }
}

/// A factor that is never negative, but may be zero.
enum Vanishing {
    /// `size^exponent`, where `size` is the absolute value of `base`.
    Whole { base: Id, size: Id, exponent: i64 },
    /// `(base^exponent)^times`, whose exponent may be zero where `may_be_one`.
    Power { base: Id, exponent: Id, times: i64, may_be_one: bool },
}

/// A product in a new graph: its sign, times `rest`, times `vanishing`, times the exponential of `logarithms`.
#[derive(Default)]
struct Sorted {
    is_negative: bool,
    rest: Vec<Id>,
    vanishing: Vec<Vanishing>,
    logarithms: Vec<Id>,
}

/// Sorts the factors of a product of `tape` into `g`, in which its nodes have the `ids`.
struct Sorter<'a> {
    g: &'a mut Graph,
    tape: &'a Tape,
    ids: &'a [Id],
    facts: &'a Facts,
    sorted: Sorted,
}

impl<'a> Sorter<'a> {
    fn new(g: &'a mut Graph, tape: &'a Tape, ids: &'a [Id], facts: &'a Facts) -> Self {
        Self { g, tape, ids, facts, sorted: Sorted::default() }
    }

    /// `None` if some factor's domain cannot be kept.
    fn sort(mut self, product: &Product, keeps_mild: bool) -> Option<Sorted> {
        self.sorted.is_negative = product.is_negated;
        for factor in &product.factors {
            // A divisor that is also multiplied must still leave out its zeros.
            let keeps_domain = factor.exponent < 0 || !factor.divides;
            if keeps_mild && keeps_domain && factor.is_mild(self.tape, &self.facts.ranges) {
                self.keep(self.ids[factor.base.index()], factor.exponent);
            } else {
                self.add(factor)?;
            }
        }
        Some(self.sorted)
    }

    fn keep(&mut self, base: Id, exponent: i64) {
        self.sorted.rest.push(self.g.powi(base, exponent));
    }

    fn add_logarithm(&mut self, logarithm: Id, times: i64) {
        self.sorted.logarithms.push(self.g.scale(Constant::exact(times as f64), logarithm));
    }

    fn add(&mut self, factor: &Factor) -> Option<()> {
        let ids = self.ids;
        let is_odd = factor.exponent % 2 != 0;
        let logarithm = match self.tape[factor.base] {
            Node::Const(c) => {
                let (logarithm, is_negative) = logarithm_of(self.tape.constants[c as usize])?;
                self.sorted.is_negative ^= is_negative && is_odd;
                self.g.literal(logarithm)
            }
            Node::Call(f, a, _) if f == &EXP => ids[a.index()],
            Node::Call(f, a, _) if f == &GAMMA => {
                // At the negative whole numbers it has no value, and so no sign.
                if is_odd && self.facts.ranges[a.index()].lo < 0.0 && self.facts.spacings[a.index()] < Spacing::Whole {
                    self.sorted.rest.push(self.g.sign_of_gamma(ids[a.index()]));
                }
                self.g.call(&LGAMMA, ids[a.index()])
            }
            Node::Call(f, a, b) if f == &POW => return self.add_power(a, b, factor),
            _ if factor.is_exponential(self.tape) => self.g.call(&LN, ids[factor.base.index()]),
            _ => {
                self.add_whole_power(factor);
                return Some(());
            }
        };
        self.add_logarithm(logarithm, factor.exponent);
        Some(())
    }

    fn add_power(&mut self, a: Id, b: Id, factor: &Factor) -> Option<()> {
        let base = self.ids[a.index()];
        let exponent = self.ids[b.index()];
        let times = factor.exponent;
        let may_be_one = self.facts.ranges[b.index()].contains(0.0);
        let is_never_zero = self.facts.is_never_zero[a.index()]
            || self.facts.ranges[b.index()].hi < 0.0
            || (factor.divides && !may_be_one);
        if is_never_zero {
            let logarithm = self.g.call(&LN, base);
            let logarithm = self.g.mul(exponent, logarithm);
            self.add_logarithm(logarithm, times);
        } else if factor.divides && times >= 0 {
            return None;
        } else {
            self.sorted.vanishing.push(Vanishing::Power { base, exponent, times, may_be_one });
        }
        Some(())
    }

    fn add_whole_power(&mut self, factor: &Factor) {
        let base = self.ids[factor.base.index()];
        let range = self.facts.ranges[factor.base.index()];
        let mut exponent = factor.exponent;
        let is_odd = factor.exponent % 2 != 0;
        let size = if range.lo >= 0.0 {
            base
        } else if range.hi <= 0.0 {
            self.sorted.is_negative ^= is_odd;
            self.g.neg(base)
        } else {
            // One power is kept to carry the sign.
            if is_odd {
                self.keep(base, exponent.signum());
                exponent -= exponent.signum();
            }
            self.g.call(&ABS, base)
        };
        if factor.divides || self.facts.is_never_zero[factor.base.index()] {
            let logarithm = self.g.call(&LN, size);
            self.add_logarithm(logarithm, exponent);
        } else if exponent > 0 {
            self.sorted.vanishing.push(Vanishing::Whole { base, size, exponent });
        }
    }
}

impl Graph {
    fn sign_of_gamma(&mut self, a: Id) -> Id {
        let zero = self.number(0.0);
        let one = self.number(1.0);
        let angle = self.scale(Constant::PI, a);
        let is_positive = self.call2(&LESS, zero, a);
        let sine = self.call(&SIN, angle);
        let alternating = self.call(&SIGN, sine);
        self.select(is_positive, one, alternating)
    }

    fn signed_product(&mut self, factors: Vec<Id>, is_negative: bool) -> Id {
        let product = self.tree(factors, Self::mul).unwrap_or_else(|| self.number(1.0));
        if is_negative { self.neg(product) } else { product }
    }

    /// `base^(exponent * times / order)`.
    fn root_of_power(&mut self, base: Id, exponent: Id, times: i64, order: i64) -> Id {
        let exponent = self.scale(Constant::exact(times as f64).divide(Constant::exact(order as f64)), exponent);
        self.call2(&POW, base, exponent)
    }
}

impl Sorted {
    /// The product itself. `x^150 exp(-x)` becomes `(x exp(-x/150))^150`, which is as smooth at zero as it was.
    fn value(mut self, g: &mut Graph) -> Id {
        let whole = self.vanishing.iter().filter_map(|factor| match *factor {
            Vanishing::Whole { exponent, .. } if exponent >= STEEP.into() => Some(exponent),
            _ => None,
        });
        let order = if self.vanishing.is_empty() { 1 } else { whole.fold(ROOT, i64::min) };
        let one = g.number(1.0);
        let sum = g.sum(&self.logarithms);
        let share = g.scale(Constant::exact(order as f64).whole_power(-1), sum);
        let mut roots = vec![g.call(&EXP, share)];
        for factor in self.vanishing {
            roots.push(match factor {
                Vanishing::Whole { base, exponent, .. } if exponent == order && order % 2 == 0 => base,
                Vanishing::Whole { size, exponent, .. } => g.root_of_power(size, one, exponent, order),
                Vanishing::Power { base, exponent, times, .. } => {
                    let root = g.root_of_power(base, exponent, times.abs(), order);
                    g.powi(root, times.signum())
                }
            });
        }
        let root = g.signed_product(roots, false);
        self.rest.push(g.powi(root, order));
        g.signed_product(self.rest, self.is_negative)
    }

    /// The product's logarithm, which has a value just where the product is positive.
    fn logarithm(mut self, g: &mut Graph) -> Id {
        for factor in self.vanishing {
            let (logarithm, times) = match factor {
                Vanishing::Whole { size, exponent, .. } => (g.call(&LN, size), exponent),
                Vanishing::Power { base, exponent, times, may_be_one: false } => {
                    let logarithm = g.call(&LN, base);
                    (g.mul(exponent, logarithm), times)
                }
                // `0^0` is 1, where `0 ln(0)` would be undefined.
                Vanishing::Power { base, exponent, times, .. } => {
                    let root = g.root_of_power(base, exponent, 1, ROOT);
                    (g.call(&LN, root), times * ROOT)
                }
            };
            self.logarithms.push(g.scale(Constant::exact(times as f64), logarithm));
        }
        let rest = g.signed_product(self.rest, self.is_negative);
        self.logarithms.push(g.call(&LN, rest));
        g.sum(&self.logarithms)
    }
}

/// The logarithm of a formula that is one product.
pub struct Logarithm {
    /// If `is_negative`, it is the logarithm of minus the formula, where that is positive.
    pub tape: Tape,
    pub is_negative: bool,
    /// The factors that can have either sign, if there are any.
    pub signed: Option<Tape>,
}

impl Tape {
    /// The products, and logarithms of products, that are steep enough to be looked into, each with its factors.
    fn steep_products(&self) -> Vec<(Id, Product)> {
        let steepness = steepness(self);
        if steepness.iter().all(|&steepness| steepness < STEEP) {
            return Vec::new();
        }
        let is_steep = |id: Id, least: u32| steepness[id.index()] >= least;
        // Each node that is to be replaced, with the root of its product.
        let mut roots: Vec<(Id, Id)> = Vec::new();
        let users = self.nodes.iter().filter(|&&node| !is_product(node));
        for id in users.flat_map(|node| node.operands()).chain(self.outputs.iter().copied()) {
            if is_steep(id, 2 * STEEP) && is_product(self[id]) {
                roots.push((id, id));
            }
        }
        roots.extend(self.iter().filter_map(|(id, node)| match node {
            Node::Call(f, a, _) if f.has(Trait::Logarithm) && is_steep(a, STEEP) => Some((id, a)),
            _ => None,
        }));
        roots.sort_unstable();
        roots.dedup();
        let mut work = WORK_PER_NODE * self.nodes.len();
        let mut products = Vec::new();
        for (id, root) in roots {
            let Some(product) = Product::of(self, root, &mut work) else { continue };
            let steep_factors = product.factors.iter().filter(|factor| is_steep(factor.base, 1)).count();
            if !is_product(self[id]) || steep_factors > 1 {
                products.push((id, product));
            }
        }
        products
    }

    /// Whether [`Self::within_range`] may have anything to do, whatever the domain.
    pub(super) fn has_steep_factors(&self) -> bool {
        let is_steep_alone =
            |factor: &Factor| !matches!(self[factor.base], Node::Add(..) | Node::Sum(..) | Node::Sub(..));
        self.steep_products().iter().any(|(_, product)| product.factors.iter().any(is_steep_alone))
    }

    /// An equal function, whose loops have terms that are [`Self::within_range`]. `None` if they all are already.
    pub fn with_terms_within_range(&self, domain: &Domain) -> Option<Tape> {
        if !self.loops.iter().any(|repeated| repeated.term.has_steep_factors()) {
            return None;
        }
        let ranges = self.values_of_all(&domain.ranges);
        let spacings = spacings(self, &domain.spacings);
        Some(self.rewritten(|g, id, ids| {
            let Node::Total(k, list) = self[id] else { return None };
            let repeated = &self.loops[k as usize];
            let arguments = self.arguments(list);
            let term = repeated.term.within_range(&domain.of_term(repeated, &arguments, &ranges, &spacings))?;
            let arguments: Vec<Id> = arguments.iter().map(|id| ids[id.index()]).collect();
            Some(g.total(&Loop::new(term, repeated.columns.clone(), repeated.rows), &arguments))
        }))
    }

    /// An equal function, with logarithms in each product whose factors can overflow or underflow beside each other,
    /// and in each logarithm of a product that can. `None` if there is no such product.
    pub fn within_range(&self, domain: &Domain) -> Option<Tape> {
        let mut products = self.steep_products();
        if products.is_empty() {
            return None;
        }
        let within_reach = |range: &Interval| {
            let reach = REACH.max(2.0 * range.distance_from_zero());
            let limited = |end: f64| if end.is_finite() { end } else { reach.copysign(end) };
            Interval::new(limited(range.lo), limited(range.hi))
        };
        let near = self.values_of_all(&domain.ranges.iter().map(within_reach).collect::<Vec<_>>());
        let facts = Facts::of(self, domain);
        products.retain(|(id, product)| {
            if is_product(self[*id]) {
                product.has_offsetting_factors(self, &facts.ranges, &near)
            } else {
                product.may_leave_range(self, &near)
            }
        });
        if products.is_empty() {
            return None;
        }
        let products: FxHashMap<Id, Product> = products.into_iter().collect();
        Some(self.rewritten(|g, id, ids| {
            let product = products.get(&id)?;
            let is_value = is_product(self[id]);
            let sorted = Sorter::new(g, self, ids, &facts).sort(product, is_value)?;
            let Node::Call(f, ..) = self[id] else { return Some(sorted.value(g)) };
            let natural = sorted.logarithm(g);
            let e = g.literal(Constant::e());
            let per_nat = g.call(f, e);
            Some(if f == &LN { natural } else { g.mul(per_nat, natural) })
        }))
    }

    /// Whether the output grows or shrinks like an exponential or a high power.
    pub fn is_steep(&self) -> bool {
        steepness(self)[self.outputs[0].index()] >= STEEP
    }

    /// Whether the output is steep, and is no sum.
    pub fn is_steep_product(&self) -> bool {
        let root = self[self.outputs[0]];
        (is_product(root) || matches!(root, Node::Call(..))) && self.is_steep()
    }

    /// A logarithm from which the output's least value follows: its own if it is always positive, and else that of its
    /// negative values. `None` if it is a sum, or has no negative values but may be zero.
    pub fn logarithm(&self, domain: &Domain) -> Option<Logarithm> {
        let product = Product::of(self, self.outputs[0], &mut self.nodes.len())?;
        let varying: Vec<&Factor> =
            product.factors.iter().filter(|factor| self.constant(factor.base).is_none()).collect();
        if varying.len() < 2 && !varying.iter().any(|factor| factor.exponent != 1 || factor.is_transcendental(self)) {
            return None;
        }
        let mut g = Graph::default();
        let facts = Facts::of(self, domain);
        let ids = g.import_nodes(self, Graph::input, |_, _, _| None);
        let mut sorted = Sorter::new(&mut g, self, &ids, &facts).sort(&product, false)?;
        let is_negative = sorted.is_negative || !sorted.rest.is_empty();
        if !is_negative && !sorted.vanishing.is_empty() {
            return None;
        }
        sorted.is_negative ^= is_negative;
        let signed = (!sorted.rest.is_empty()).then(|| g.extract(&sorted.rest));
        let logarithm = sorted.logarithm(&mut g);
        Some(Logarithm { tape: Tape { inputs: self.inputs, ..g.extract(&[logarithm]) }, is_negative, signed })
    }
}
