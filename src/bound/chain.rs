//! Bounds a chain by dynamic programming over cells, so that the work grows with its length, not exponentially.
//!
//! Each variable's range is cut into cells. A round bounds every link on each surviving pair of cells, takes the least
//! sums along the chain both ways (the min-sum algorithm), drops the pairs through which no sum is low enough, and
//! halves the rest.

use super::confine::is_bounded;
use crate::budget::{Budget, LANE_SPEED_UP};
use crate::interval::round::add_down;
use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::ir::ad;
use crate::ir::lanes::intervals::{Encloser, Pack, first_lanes};
use crate::ir::lanes::simd::Width;
use crate::ir::parts::Chain;
use crate::nlp::Nlp;

/// With fewer variables, branch and bound does as well.
const FEWEST_VARIABLES: usize = 4;
/// The most pairs that may survive a round, about 500 MB.
const MOST_PAIRS: usize = 20_000_000;
/// After so many halvings, a cell is only a few doubles wide.
const MOST_ROUNDS: usize = 48;
/// The pairs that a thread bounds between looks at the clock, about a millisecond's worth.
const CHUNK: usize = 2048;

/// The places of a cell of a link's first variable and of a cell of its second.
type Pair = [u32; 2];

pub struct ChainBound {
    chain: Chain,
    /// For each link, the tape of its value and its two slopes.
    gradients: Vec<Tape>,
    /// For each variable in the chain's order, its cells.
    cells: Vec<Vec<Interval>>,
    /// For each link, the pairs that survive.
    pairs: Vec<Vec<Pair>>,
    /// The lowest cutoff so far, and so a lower bound on all that was dropped.
    floor: f64,
    pub lower: f64,
    /// Interval operations so far.
    pub work: u64,
    /// The pairs that have been bounded.
    pub boxes: u64,
    rounds: usize,
}

/// `slope (x - at)`. Taking it from one link and adding it to the next changes no sum, but makes both flat at `at`.
#[derive(Clone, Copy, Default)]
struct Tilt {
    slope: f64,
    at: f64,
}

/// The sum of two lower bounds, rounded down. An infinite one is an empty cell, which no other link can make up for.
fn add_bounds(a: f64, b: f64) -> f64 {
    if a.max(b) == f64::INFINITY { f64::INFINITY } else { add_down(a, b) }
}

impl ChainBound {
    /// `None` unless the problem is a chain on a bounded box.
    pub fn new(nlp: &Nlp) -> Option<Self> {
        let outer = nlp.outer();
        if !nlp.is_plain() || outer.len() < FEWEST_VARIABLES || !is_bounded(&outer) {
            return None;
        }
        let chain = Chain::of(nlp.tape())?;
        Some(Self {
            gradients: chain.links.iter().map(|link| ad::gradient(link, 2)).collect(),
            cells: chain.order.iter().map(|&i| vec![outer[i]]).collect(),
            pairs: vec![vec![[0, 0]]; chain.links.len()],
            chain,
            floor: f64::INFINITY,
            lower: f64::NEG_INFINITY,
            work: 0,
            boxes: 0,
            rounds: 0,
        })
    }

    /// Whether another round would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        self.rounds >= MOST_ROUNDS
            || self.pairs.iter().any(Vec::is_empty)
            || self.pairs.iter().map(Vec::len).sum::<usize>() > MOST_PAIRS
    }

    /// Bounds, prunes and halves the pairs. Returns the middle of the most promising cells, unless time ran out. `best`
    /// is the best point known.
    pub fn round(&mut self, best: Option<&[f64]>, cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        let bounds = self.bound_pairs(&self.tilts(best), budget)?;
        let before = self.sums_before(&bounds);
        let after = self.sums_after(&bounds);
        self.floor = self.floor.min(cutoff);
        let links = self.pairs.len();
        self.lower = self.lower.max(before[links].iter().copied().fold(self.floor, f64::min));

        // The promising cells are a path through the links, on which each pair begins where the last one ended.
        let mut promising = vec![0.0; links + 1];
        let mut path_end = None;
        for link in 0..links {
            let mut lowest: Option<(Pair, f64)> = None;
            let mut survivors = Vec::new();
            for (&[a, b], &bound) in self.pairs[link].iter().zip(&bounds[link]) {
                let least_sum = add_bounds(add_bounds(before[link][a as usize], bound), after[link + 1][b as usize]);
                if least_sum <= cutoff {
                    survivors.push([a, b]);
                }
                let is_on_path = path_end.is_none_or(|cell| cell == a);
                if is_on_path && lowest.is_none_or(|(_, sum)| least_sum.total_cmp(&sum).is_lt()) {
                    lowest = Some(([a, b], least_sum));
                }
            }
            let pair = lowest.map_or([0, 0], |(pair, _)| pair);
            for end in 0..2 {
                promising[self.chain.order[link + end]] = self.cells[link + end][pair[end] as usize].mid();
            }
            path_end = Some(pair[1]);
            self.pairs[link] = survivors;
        }
        self.rounds += 1;
        if !self.is_done() {
            self.halve();
        }
        Some(promising)
    }

    /// For each variable, the tilt that makes the link before it flat at the best point. The chain's ends have none.
    fn tilts(&self, best: Option<&[f64]>) -> Vec<Tilt> {
        let order = &self.chain.order;
        let mut tilts = vec![Tilt::default(); order.len()];
        let Some(best) = best else { return tilts };
        for k in 1..order.len() - 1 {
            let slope = self.gradients[k - 1].values(&[best[order[k - 1]], best[order[k]]])[2];
            tilts[k] = Tilt { slope: if slope.is_finite() { slope } else { 0.0 }, at: best[order[k]] };
        }
        tilts
    }

    /// A lower bound for each pair of each link, unless time runs out.
    fn bound_pairs(&mut self, tilts: &[Tilt], budget: &Budget) -> Option<Vec<Vec<f64>>> {
        let links = self.pairs.len();
        let chunks: Vec<(usize, &[Pair])> =
            (0..links).flat_map(|link| self.pairs[link].chunks(CHUNK).map(move |chunk| (link, chunk))).collect();
        let bounded = budget.map(chunks.len(), |k| {
            if budget.is_over() {
                return None;
            }
            let (link, pairs) = chunks[k];
            let mut encloser = Encloser::new(Width::chosen());
            let mut bounds = Vec::with_capacity(pairs.len());
            for pairs in pairs.chunks(Pack::LANES) {
                bounds.extend_from_slice(&self.bound(link, pairs, tilts, &mut encloser)[..pairs.len()]);
            }
            Some(bounds)
        });
        let mut bounds = vec![Vec::new(); links];
        for (&(link, pairs), bounded) in chunks.iter().zip(bounded) {
            bounds[link].extend(bounded?);
            let operations = pairs.len().next_multiple_of(Pack::LANES) * 2 * self.gradients[link].size();
            self.work += operations as u64 / LANE_SPEED_UP;
            self.boxes += pairs.len() as u64;
        }
        Some(bounds)
    }

    /// The better of the natural extension and the mean-value form of one tilted link.
    fn bound(&self, link: usize, pairs: &[Pair], tilts: &[Tilt], encloser: &mut Encloser) -> [f64; Pack::LANES] {
        let live = first_lanes(pairs.len());
        let cell = |end: usize, k: usize| self.cells[link + end][pairs[k.min(pairs.len() - 1)][end] as usize];
        let sides = [0, 1].map(|end| Pack::from_fn(|k| cell(end, k)));
        let number = |x: f64| Pack::splat(Interval::point(x));
        let tilt_slopes = [tilts[link].slope, -tilts[link + 1].slope].map(number);
        let tilted = |value: Pack, at: &[Pack; 2]| {
            (0..2).fold(value, |sum, end| sum + tilt_slopes[end] * (at[end] - number(tilts[link + end].at)))
        };
        let values = encloser.enclose(&self.gradients[link], &sides, live);
        let slopes = [0, 1].map(|end| values[end + 1] + tilt_slopes[end]);
        let mut range = tilted(values[0], &sides);
        let has_form = live & values[0].at_least(Decoration::Continuous) & slopes[0].bounded() & slopes[1].bounded();
        let centre = [0, 1].map(|end| sides[end].baumann_centre(&slopes[end]));
        let at_centre = tilted(encloser.enclose(&self.chain.links[link], &centre, has_form)[0], &centre);
        let form = at_centre + slopes[0] * (sides[0] - centre[0]) + slopes[1] * (sides[1] - centre[1]);
        range.meet_in(has_form & !form.empties(), &form);
        std::array::from_fn(|k| range.get(k).lo)
    }

    /// An infinite sum for each cell of each variable.
    fn unreached(&self) -> Vec<Vec<f64>> {
        self.cells.iter().map(|cells| vec![f64::INFINITY; cells.len()]).collect()
    }

    /// For each cell, the least sum of the chain's constant and the links before it.
    fn sums_before(&self, bounds: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut least = self.unreached();
        least[0].fill(self.chain.offset.range.lo);
        for (link, pairs) in self.pairs.iter().enumerate() {
            for (&[a, b], &bound) in pairs.iter().zip(&bounds[link]) {
                let sum = add_bounds(least[link][a as usize], bound);
                least[link + 1][b as usize] = least[link + 1][b as usize].min(sum);
            }
        }
        least
    }

    /// For each cell, the least sum of the links after it.
    fn sums_after(&self, bounds: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut least = self.unreached();
        least[self.pairs.len()].fill(0.0);
        for (link, pairs) in self.pairs.iter().enumerate().rev() {
            for (&[a, b], &bound) in pairs.iter().zip(&bounds[link]) {
                let sum = add_bounds(least[link + 1][b as usize], bound);
                least[link][a as usize] = least[link][a as usize].min(sum);
            }
        }
        least
    }

    /// Halves each cell that some pair still uses, forgets the others, and makes four pairs of each one.
    fn halve(&mut self) {
        const UNUSED: u32 = u32::MAX;
        for (k, cells) in self.cells.iter_mut().enumerate() {
            let mut halves = Vec::new();
            let mut new_places = vec![UNUSED; cells.len()];
            // The variable is the second of the link before it and the first of the link after it, where those exist.
            for (link, end) in [(k.wrapping_sub(1), 1), (k, 0)] {
                for pair in self.pairs.get_mut(link).into_iter().flatten() {
                    let old = pair[end] as usize;
                    if new_places[old] == UNUSED {
                        new_places[old] = halves.len() as u32;
                        let cell = cells[old];
                        halves.extend([Interval::new(cell.lo, cell.mid()), Interval::new(cell.mid(), cell.hi)]);
                    }
                    pair[end] = new_places[old];
                }
            }
            *cells = halves;
        }
        for pairs in &mut self.pairs {
            *pairs = pairs.iter().flat_map(|&[a, b]| [[a, b], [a, b + 1], [a + 1, b], [a + 1, b + 1]]).collect();
        }
    }
}
