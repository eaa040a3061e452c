//! The ground that the walks cover when a formula has bounds and nothing else.

use super::chain;
use super::episodes::{EFFORT, Terrain};
use crate::budget::Random;
use crate::ir::parts::Chain;
use crate::local::{Bfgs, Descent, Starts};
use crate::nlp::Nlp;
use crate::nlp::region::Region;
use std::ops::Range;

/// The most numbers in the memory of the descents that run together.
const DESCENT_NUMBERS: usize = 400_000;

pub struct Bounded<'a> {
    nlp: &'a Nlp,
    groups: Vec<Range<usize>>,
    chain: Option<Chain>,
}

impl<'a> Bounded<'a> {
    pub fn new(nlp: &'a Nlp) -> Self {
        let groups = crate::model::groups(&nlp.variables);
        Self { nlp, groups, chain: Chain::of(nlp.tape()) }
    }
}

impl Terrain for Bounded<'_> {
    fn region(&self) -> &Region {
        &self.nlp.region
    }

    fn groups(&self) -> &[Range<usize>] {
        &self.groups
    }

    fn cost(&self) -> u64 {
        self.nlp.compiled.cost() + 70 * self.nlp.len() as u64 + 500
    }

    fn descend(&self, starts: &mut dyn Starts) {
        let lanes = (DESCENT_NUMBERS / (20 * self.nlp.len()).max(1)).clamp(2, 16);
        Bfgs::new(self.nlp, self.region(), lanes).run(starts);
    }

    fn seeds(&self, effort: usize, random: &mut Random) -> (Vec<Vec<f64>>, u64) {
        let Some(links) = &self.chain else { return (Vec::new(), 0) };
        // The interpreter takes about this many times as long as compiled code.
        let per_pair = 20 * chain::ROUNDS as u64 * self.nlp.compiled.cost();
        let count = ((effort as u64 * 100 * self.cost()).min(EFFORT / 20) / per_pair).isqrt().clamp(3, 200);
        (vec![chain::seed(links, self.region(), count as usize, random)], count * count * per_pair / self.cost())
    }

    fn noise(&self, x: &[f64]) -> f64 {
        4.0 * self.nlp.rounding_error(x)
    }

    fn confirm(&self, x: &[f64], value: f64) -> f64 {
        if self.region().is_within(x, 100.0) && value.is_finite() {
            return value;
        }
        let enclosure = self.nlp.enclose(x);
        match enclosure.hi {
            _ if enclosure.is_empty() => f64::INFINITY,
            most if most - value <= 1e-12 * value.abs() => value,
            most => most,
        }
    }
}
