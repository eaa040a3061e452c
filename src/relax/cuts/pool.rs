//! The cuts that have been found, and the choice of those that go into the program.

use super::logic::{cliques, implied_bounds, triangles};
use super::separators::{gomory, paths};
use super::site::Site;
use crate::budget::{Activity, Budget, INTERVAL_COST};
use crate::interval::Interval;
use crate::relax::form::{Cut, LinearRow, midpoints};
use crate::relax::program::Program;
use crate::relax::relaxation::Relaxation;
use crate::sorting::SortByValue;
use std::cell::Cell;
use std::sync::Arc;

/// A cut must be this deep, in the columns' scales, and this share as deep as the deepest of its round.
const LEAST_DEPTH: f64 = 1e-4;
const SHARE_OF_THE_DEEPEST: f64 = 0.05;
/// Of two cuts whose normals have a greater cosine, only the deeper is taken.
const PARALLEL: f64 = 0.8;
/// A cut may have so many terms, and one more for so many columns. A longer one slows the program more than it helps.
const LONGEST_CUT: usize = 100;
const COLUMNS_FOR_A_TERM: usize = 7;
/// A round adds at most so many cuts, and one more for so many rows.
const MOST_ADDED: usize = 100;
const ROWS_FOR_A_CUT: usize = 4;
/// The most rows of the tableau that are tried in a round.
const MOST_GOMORY: usize = 100;
/// The pool forgets its oldest cuts once it has so many terms.
const MOST_TERMS: usize = 50_000;

/// All of its cuts hold on the root's box.
#[derive(Default)]
pub struct Pool {
    cuts: Vec<Arc<Cut>>,
    /// The row from which paths go on.
    next_path: usize,
    /// Interval operations so far.
    pub work: u64,
}

pub(super) fn site<'a>(
    relaxation: &'a Relaxation,
    program: &Program,
    sides: &'a [Interval],
    point: &'a [f64],
) -> Site<'a> {
    let Relaxation { lifted, implications, .. } = relaxation;
    let scales = (0..sides.len()).map(|j| program.scale(j)).collect();
    Site { lifted, implications, sides, point, scales, work: Cell::new(sides.len() as u64 / 4) }
}

/// The deepest of some cuts, of which no two are nearly parallel.
fn selected(site: &Site, cuts: impl Iterator<Item = Arc<Cut>>) -> Vec<Arc<Cut>> {
    let mut deep: Vec<(f64, Arc<Cut>)> =
        cuts.map(|cut| (site.depth(&cut.row), cut)).filter(|cut| cut.0 > LEAST_DEPTH).collect();
    deep.sort_descending(|entry| entry.0);
    let least = SHARE_OF_THE_DEEPEST * deep.iter().map(|cut| cut.0).find(|depth| depth.is_finite()).unwrap_or(0.0);
    let most = MOST_ADDED + site.lifted.rows.len() / ROWS_FOR_A_CUT;
    let mut chosen: Vec<Arc<Cut>> = Vec::new();
    // For each column, the chosen cuts that have it, with its share of their normals.
    let mut shares: Vec<Vec<(usize, f64)>> = vec![Vec::new(); if deep.is_empty() { 0 } else { site.sides.len() }];
    for (_, cut) in deep.into_iter().filter(|cut| cut.0 >= least) {
        let outward = if cut.row.allowed.hi.is_finite() { 1.0 } else { -1.0 } / site.length(&cut.row);
        let normal = || midpoints(&cut.row.entries).map(|(j, entry)| (j, outward * entry * site.scales[j]));
        let mut cosines = vec![0.0; chosen.len()];
        for (j, share) in normal() {
            shares[j].iter().for_each(|&(k, other)| cosines[k] += share * other);
            site.spend(1 + shares[j].len() / 8);
        }
        if cosines.iter().all(|&cosine| cosine < PARALLEL) {
            normal().for_each(|(j, share)| shares[j].push((chosen.len(), share)));
            chosen.push(cut);
        }
        if chosen.len() == most {
            break;
        }
    }
    chosen
}

/// The weights of the tableau's rows for the most fractional columns.
fn tableau(site: &Site, program: &mut Program) -> Vec<Vec<(usize, f64)>> {
    let fraction = |j: usize| (site.point[j] - site.point[j].round()).abs();
    let mut columns: Vec<usize> =
        (0..site.sides.len()).filter(|&j| site.is_fractional(j) && j != site.lifted.objective).collect();
    columns.sort_descending(|&k| fraction(k));
    let mut rows: Vec<_> = columns.into_iter().take(MOST_GOMORY).map(|j| program.simplex.tableau_weights(j)).collect();
    rows.sort_by_cached_key(Vec::len);
    rows
}

impl Pool {
    /// The same cuts, for another tree.
    pub fn copy(&self) -> Self {
        Self { cuts: self.cuts.clone(), ..Self::default() }
    }

    pub fn extend(&mut self, cuts: impl IntoIterator<Item = Arc<Cut>>) {
        self.cuts.extend(cuts);
        let mut terms = 0;
        let is_too_old = |cut: &Arc<Cut>| {
            terms += cut.row.entries.len();
            terms > MOST_TERMS
        };
        if let Some(last) = self.cuts.iter().rposition(is_too_old) {
            self.cuts.drain(..=last);
        }
    }

    /// The new cuts that each separator finds at the program's solution.
    pub(super) fn separated(
        &mut self,
        relaxation: &Relaxation,
        program: &mut Program,
        site: &Site,
        budget: &Budget,
    ) -> Vec<Vec<LinearRow>> {
        let weights = tableau(site, program);
        let rows = |weights: &Vec<(usize, f64)>| {
            let numbers = weights.iter().filter(|(_, weight)| weight.is_normal());
            numbers.map(|&(i, weight)| (program.row(relaxation, i), weight)).collect()
        };
        let tableau: Vec<_> = weights.iter().map(rows).collect();
        let separators: [(&'static str, &mut dyn FnMut() -> Vec<LinearRow>); 5] = [
            ("implied bounds", &mut || implied_bounds(site)),
            ("clique cuts", &mut || cliques(site)),
            ("triangle cuts", &mut || triangles(site)),
            ("rounding and cover cuts", &mut || paths(site, &mut self.next_path)),
            ("Gomory cuts", &mut || gomory(site, &tableau)),
        ];
        let run = |(name, separate): (&'static str, &mut dyn FnMut() -> Vec<LinearRow>)| {
            budget.account(Activity::Contractor(name), |tally| {
                let before = site.work.get();
                let cuts = separate();
                tally.work = (site.work.get() - before) * INTERVAL_COST;
                tally.gains = u64::from(!cuts.is_empty());
                cuts
            })
        };
        separators.into_iter().map(run).collect()
    }

    /// Adds to the program the best cuts, new or known, for its solution on a box. Only those of the root's box are
    /// remembered. Returns whether there were any.
    pub fn separate(
        &mut self,
        relaxation: &Relaxation,
        program: &mut Program,
        sides: &[Interval],
        is_root: bool,
        budget: &Budget,
    ) -> bool {
        let point = program.point();
        let site = site(relaxation, program, sides, &point);
        let longest = LONGEST_CUT + sides.len() / COLUMNS_FOR_A_TERM;
        let found = self.separated(relaxation, program, &site, budget).into_iter().flatten();
        let new = found.filter(|row| row.entries.len() <= longest).map(|row| Arc::new(Cut { row, column: None }));
        let chosen = selected(&site, self.cuts.iter().cloned().chain(new));
        // A known cut has another holder, which is the pool.
        let new: Vec<_> = chosen.iter().filter(|cut| is_root && Arc::strong_count(cut) == 1).cloned().collect();
        self.extend(new);
        self.add(chosen, &site, program)
    }

    /// Adds to the program the best of the known cuts that its solution breaks. Returns whether there were any.
    pub fn recall(&mut self, relaxation: &Relaxation, program: &mut Program, sides: &[Interval]) -> bool {
        let point = program.point();
        let site = site(relaxation, program, sides, &point);
        let logical = [implied_bounds, cliques, triangles].into_iter().flat_map(|separate| separate(&site));
        let broken = self.cuts.iter().filter(|cut| site.depth(&cut.row) > LEAST_DEPTH).cloned();
        let chosen = selected(&site, broken.chain(logical.map(|row| Arc::new(Cut { row, column: None }))));
        self.add(chosen, &site, program)
    }

    fn add(&mut self, cuts: Vec<Arc<Cut>>, site: &Site, program: &mut Program) -> bool {
        self.work += site.work.get();
        cuts.iter().for_each(|cut| program.add_cut(cut.clone()));
        !cuts.is_empty()
    }
}
