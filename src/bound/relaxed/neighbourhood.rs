//! Boxes in which most integers are fixed, for a small tree to search: RENS (Berthold 2014), RINS (Danna, Rothberg and
//! Le Pape 2005), and clusters of variables that share rows. Their sizes follow how well those searches get through.

use super::solver::NodeSolver;
use crate::budget::Random;
use crate::interval::Interval;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

/// A relaxed value this near to a whole number is that number.
const WHOLE: f64 = 1e-4;
/// The share of the open integers that are free at first, and the factor by which that changes.
const FIRST_SHARE: f64 = 0.25;
const RESIZING: f64 = 1.25;
const SHARES: [f64; 2] = [0.01, 0.9];
/// A cluster does not spread through a longer row.
const LONGEST_LINK: usize = 50;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The integers that the relaxation leaves fractional may go either way, and the rest stay.
    Roundings,
    /// Those on which the relaxation and the best point differ are freed first.
    Differences,
    Cluster,
}

pub struct Neighbourhoods {
    searches: usize,
    kind: Kind,
    /// For each kind, the share of the open integers that it frees.
    shares: [f64; 3],
}

impl Default for Neighbourhoods {
    fn default() -> Self {
        Self { searches: 0, kind: Kind::Roundings, shares: [FIRST_SHARE; 3] }
    }
}

/// The first `count` of the `open` integers that a walk through the rows meets, from random ones.
fn cluster(solver: &NodeSolver, open: &[usize], count: usize, random: &mut Random) -> Vec<bool> {
    let lifted = &solver.relaxation.lifted;
    let mut is_met = vec![false; solver.root.len()];
    let mut met = 0;
    let mut frontier = std::collections::VecDeque::new();
    while met < count {
        let j = frontier.pop_front().unwrap_or_else(|| *open.choose(random).expect("some integer is open"));
        if !solver.root[j].is_point() && !std::mem::replace(&mut is_met[j], true) {
            met += usize::from(open.binary_search(&j).is_ok());
            let mut next: Vec<usize> =
                lifted.neighbours(j, LONGEST_LINK).filter(|&k| !is_met[k] && random.random()).collect();
            next.shuffle(random);
            frontier.extend(next);
        }
    }
    is_met
}

impl Neighbourhoods {
    /// The sides of the next neighbourhood, given a solution of the relaxation. `None` if it has no point below the cutoff.
    pub fn next(
        &mut self,
        solver: &mut NodeSolver,
        relaxed: &[f64],
        best: Option<&[f64]>,
        random: &mut Random,
    ) -> Option<Vec<Interval>> {
        self.kind = match best {
            Some(_) if self.searches % 2 == 1 => Kind::Differences,
            Some(_) if self.searches > 0 => Kind::Cluster,
            _ => Kind::Roundings,
        };
        self.searches += 1;
        let mut open: Vec<usize> =
            solver.relaxation.integers.iter().copied().filter(|&j| !solver.root[j].is_point()).collect();
        let freed = (self.shares[self.kind as usize] * open.len() as f64).ceil() as usize;
        let values = best.filter(|_| self.kind != Kind::Roundings).unwrap_or(relaxed);
        let mut is_wanted_free: Vec<bool> =
            (0..values.len()).map(|j| (relaxed[j] - values[j].round()).abs() > WHOLE).collect();
        if self.kind == Kind::Cluster {
            is_wanted_free = cluster(solver, &open, freed, random);
        }
        open.shuffle(random);
        open.sort_by_cached_key(|&j| is_wanted_free[j]);
        let unwanted = open.partition_point(|&j| !is_wanted_free[j]);
        let fixed =
            if self.kind == Kind::Roundings { unwanted.min(open.len() - freed / 2) } else { open.len() - freed };

        solver.domain.reset(&solver.root);
        solver.domain.work += 10 * open.len() as u64;
        for &j in &open[..fixed] {
            let mark = solver.domain.mark();
            if !solver.restrict(j, Interval::point(values[j].round())) {
                solver.domain.undo(mark);
            }
        }
        let between = open[unwanted..].iter().map(|&j| (j, Interval::new(relaxed[j].floor(), relaxed[j].ceil())));
        let is_left = self.kind != Kind::Roundings || solver.domain.restrict(&solver.relaxation.lifted, between);
        is_left.then(|| solver.domain.sides.clone())
    }

    /// Notes how the search of the last neighbourhood ended.
    pub fn learn(&mut self, is_through: bool, has_gained: bool) {
        let share = &mut self.shares[self.kind as usize];
        if !has_gained {
            *share = (*share * if is_through { RESIZING } else { 1.0 / RESIZING }).clamp(SHARES[0], SHARES[1]);
        }
    }
}
