//! Clears the fractions from a jump's arguments where the variables are whole, so that doubles land on its right side.
//!
//! In doubles `0.29 * 100` is below 29, and `mod(1, 0.1)` is nearly 0.1. `(29 * 100)/100` and `mod(10, 1)/10` are exact.

use super::Graph;
use super::domain::{Domain, Spacing, spacings};
use crate::ir::func::{Func, MOD, Trait};
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Id, Node, Tape};
use rustc_hash::FxHashMap;

/// With a greater common denominator, the numerators would soon be past the whole numbers that doubles hold.
const LARGEST_DENOMINATOR: i64 = 1_000_000_000;
/// Sums of more nodes are not opened, which bounds the work at each jump.
const MOST_OPENED: u32 = 200;

fn jumps(function: Func) -> bool {
    function.has(Trait::Piecewise) && function.has(Trait::Discontinuous)
}

/// The arguments of a jump as sums of multiples of whole numbers, and the least factor that makes the multiples whole.
struct Fractions {
    arguments: [WeightedSum; 2],
    denominator: i64,
}

impl Fractions {
    /// `None` if they are no such sums, or if doubles hold their constants exactly.
    fn of(tape: &Tape, arguments: [Id; 2], spacings: &[Spacing]) -> Option<Self> {
        let opened = std::cell::Cell::new(0);
        let is_term =
            |id: Id, _| opened.replace(opened.get() + 1) > MOST_OPENED || spacings[id.index()] == Spacing::Whole;
        let arguments = arguments.map(|id| WeightedSum::of(tape, id, is_term));
        let mut denominator: i64 = 1;
        for sum in &arguments {
            if sum.terms.iter().any(|(_, id)| spacings[id.index()] != Spacing::Whole) {
                return None;
            }
            for weight in sum.terms.iter().map(|(weight, _)| weight).chain([&sum.offset]) {
                let scaled = (*weight * Constant::exact(denominator as f64)).fraction()?;
                denominator =
                    denominator.checked_mul(*scaled.denom()).filter(|&product| product <= LARGEST_DENOMINATOR)?;
            }
        }
        (!denominator.unsigned_abs().is_power_of_two()).then_some(Self { arguments, denominator })
    }

    fn cleared(&self, g: &mut Graph, function: Func, ids: &[Id]) -> Id {
        let scale = Constant::exact(self.denominator as f64);
        let [a, b] = self.arguments.each_ref().map(|sum| {
            let offset = g.literal(sum.offset * scale);
            sum.terms.iter().fold(offset, |total, &(weight, id)| {
                let term = g.scale(weight * scale, ids[id.index()]);
                g.add(total, term)
            })
        });
        let denominator = g.literal(scale);
        if function == &MOD {
            let remainder = g.call2(&MOD, a, b);
            g.div(remainder, denominator)
        } else if function.arity == 2 {
            g.call2(function, a, b)
        } else {
            let quotient = g.div(a, denominator);
            g.call(function, quotient)
        }
    }
}

impl Tape {
    /// An equal function, with exact arguments for the jumps of whole numbers. `None` if it has no inexact ones.
    pub fn with_exact_jumps(&self, domain: &Domain) -> Option<Tape> {
        if !domain.spacings.contains(&Spacing::Whole) || !self.calls(jumps) {
            return None;
        }
        let spacings = spacings(self, &domain.spacings);
        let inexact = self.iter().filter_map(|(id, node)| match node {
            Node::Call(f, a, b) if jumps(f) && [a, b].iter().any(|id| spacings[id.index()] == Spacing::Discrete) => {
                Some((id, (f, Fractions::of(self, [a, b], &spacings)?)))
            }
            _ => None,
        });
        let inexact: FxHashMap<Id, (Func, Fractions)> = inexact.collect();
        if inexact.is_empty() {
            return None;
        }
        Some(self.rewritten(|g, id, ids| inexact.get(&id).map(|(f, fractions)| fractions.cleared(g, f, ids))))
    }
}
