//! Bounds a chain by dynamic programming over cells, so that the work grows with its length, not exponentially.
//!
//! Each round bounds every link on each surviving pair of cells, takes the least sums along the chain both ways, drops
//! the pairs through which no sum is low enough, and halves the rest.

use super::bound::best_centre;
use crate::budget::Budget;
use crate::interval::round::add_down;
use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::ir::ad;
use crate::ir::parts::Chain;
use crate::nlp::Nlp;

/// About 500 MB.
const MOST_PAIRS: usize = 20_000_000;
const MOST_ROUNDS: usize = 48;
const CHUNK: usize = 2048;

pub struct Lattice {
    chain: Chain,
    gradients: Vec<Tape>,
    /// For each variable in the chain's order, its cells.
    cells: Vec<Vec<Interval>>,
    /// For each link, the places of its two cells.
    pairs: Vec<Vec<[u32; 2]>>,
    pub lower: f64,
    pub work: u64,
    rounds: usize,
}

/// `slope (x - at)`. Taking it from one link and adding it to the next changes no sum, but makes both flat at `at`.
#[derive(Clone, Copy, Default)]
struct Tilt {
    slope: f64,
    at: f64,
}

impl Lattice {
    pub fn new(nlp: &Nlp) -> Option<Self> {
        let outer = Some(nlp.outer())
            .filter(|sides| nlp.is_plain() && sides.len() > 3 && sides.iter().all(|side| side.magnitude() < 1e300))?;
        let chain = Chain::of(nlp.tape())?;
        Some(Self {
            gradients: chain.links.iter().map(|link| ad::gradient(link, 2)).collect(),
            cells: chain.order.iter().map(|&i| vec![outer[i]]).collect(),
            pairs: vec![vec![[0, 0]]; chain.links.len()],
            chain,
            lower: f64::NEG_INFINITY,
            work: 0,
            rounds: 0,
        })
    }

    pub fn is_done(&self) -> bool {
        self.rounds >= MOST_ROUNDS
            || self.pairs.iter().any(Vec::is_empty)
            || self.pairs.iter().map(Vec::len).sum::<usize>() > MOST_PAIRS
    }

    fn bound(&self, link: usize, pair: [u32; 2], tilts: &[Tilt], values: &mut Vec<Interval>) -> f64 {
        let (sides, gradient) = ([0, 1].map(|end| self.cells[link + end][pair[end] as usize]), &self.gradients[link]);
        let tilt = [0, 1].map(|end| Interval::point([1.0, -1.0][end] * tilts[link + end].slope));
        let tilted = |value: Interval, at: [Interval; 2]| {
            value + [0, 1].map(|end| tilt[end] * (at[end] - Interval::point(tilts[link + end].at))).into_iter().sum()
        };
        let value = gradient.value_in(&sides, values);
        let slopes = [0, 1].map(|end| values[gradient.outputs[end + 1].index()] + tilt[end]);
        if value.decoration < Decoration::Continuous || !slopes.iter().all(|slope| slope.is_bounded()) {
            return tilted(value, sides).lo;
        }
        let centre = [0, 1].map(|end| Interval::point(best_centre(sides[end], slopes[end])));
        let there = tilted(self.chain.links[link].value_in(&centre, values), centre);
        let mean_value = there + slopes[0] * (sides[0] - centre[0]) + slopes[1] * (sides[1] - centre[1]);
        tilted(value, sides).lo.max(if there.is_empty() { f64::NEG_INFINITY } else { mean_value.lo })
    }

    /// Returns the middle of the most promising cells. `best` is the best point known, or empty.
    pub fn round(&mut self, best: &[f64], cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        let (order, links) = (&self.chain.order, self.pairs.len());
        let mut tilts = vec![Tilt::default(); links + 1];
        for k in (1..links).filter(|_| !best.is_empty()) {
            let slope = self.gradients[k - 1].values(&[best[order[k - 1]], best[order[k]]])[2];
            tilts[k] = Tilt { slope: if slope.is_finite() { slope } else { 0.0 }, at: best[order[k]] };
        }
        let chunks: Vec<(usize, &[[u32; 2]])> =
            (0..links).flat_map(|k| self.pairs[k].chunks(CHUNK).map(move |chunk| (k, chunk))).collect();
        let bounded = budget.map(chunks.len(), |at| {
            let ((link, pairs), mut values) = (chunks[at], Vec::new());
            budget
                .halt()
                .is_none()
                .then(|| pairs.iter().map(|&pair| self.bound(link, pair, &tilts, &mut values)).collect::<Vec<f64>>())
        });
        let mut bounds = vec![Vec::new(); links];
        for (&(link, pairs), bounded) in chunks.iter().zip(bounded) {
            bounds[link].extend(bounded?);
            self.work += (pairs.len() * 2 * self.gradients[link].nodes.len()) as u64;
        }
        // An infinite bound is an empty cell, which no other link can make up for.
        let plus = |a: f64, b: f64| if a.max(b) == f64::INFINITY { f64::INFINITY } else { add_down(a, b) };
        let sweep = |from: usize| {
            let mut least: Vec<Vec<f64>> = self.cells.iter().map(|cells| vec![f64::INFINITY; cells.len()]).collect();
            least[from * links].fill(if from == 0 { self.chain.offset.range.lo } else { 0.0 });
            for link in (0..links).map(|step| if from == 0 { step } else { links - 1 - step }) {
                for (pair, &bound) in self.pairs[link].iter().zip(&bounds[link]) {
                    let sum = plus(least[link + from][pair[from] as usize], bound);
                    let reached = &mut least[link + 1 - from][pair[1 - from] as usize];
                    *reached = reached.min(sum);
                }
            }
            least
        };
        let (forward, backward) = (sweep(0), sweep(1));
        self.lower = self.lower.max(forward[links].iter().copied().fold(cutoff, f64::min));
        let (mut promising, mut last) = (vec![0.0; links + 1], None);
        for link in 0..links {
            let through = |(&[a, b], &bound): (&[u32; 2], &f64)| {
                ([a, b], plus(plus(forward[link][a as usize], bound), backward[link + 1][b as usize]))
            };
            let sums: Vec<([u32; 2], f64)> = self.pairs[link].iter().zip(&bounds[link]).map(through).collect();
            let onward = sums.iter().filter(|(pair, _)| last.is_none_or(|last| pair[0] == last));
            let pair = onward.min_by(|a, b| a.1.total_cmp(&b.1)).map_or([0, 0], |&(pair, _)| pair);
            (0..2).for_each(|end| promising[order[link + end]] = self.cells[link + end][pair[end] as usize].mid());
            last = Some(pair[1]);
            self.pairs[link] = sums.into_iter().filter(|&(_, sum)| sum <= cutoff).map(|(pair, _)| pair).collect();
        }
        self.rounds += 1;
        if !self.is_done() {
            self.halve();
        }
        Some(promising)
    }

    fn halve(&mut self) {
        for (k, cells) in self.cells.iter_mut().enumerate() {
            let (mut halves, mut places) = (Vec::new(), vec![u32::MAX; cells.len()]);
            for (link, end) in [(k.wrapping_sub(1), 1), (k, 0)] {
                for pair in self.pairs.get_mut(link).into_iter().flatten() {
                    let (cell, place) = (cells[pair[end] as usize], &mut places[pair[end] as usize]);
                    if *place == u32::MAX {
                        *place = halves.len() as u32;
                        halves.extend([Interval::new(cell.lo, cell.mid()), Interval::new(cell.mid(), cell.hi)]);
                    }
                    pair[end] = *place;
                }
            }
            *cells = halves;
        }
        for pairs in &mut self.pairs {
            *pairs = pairs.iter().flat_map(|&[a, b]| [[a, b], [a, b + 1], [a + 1, b], [a + 1, b + 1]]).collect();
        }
    }
}
