//! Cuts that follow from the logic of binary columns: implied bounds, cliques, and triangles of products.

use super::site::{AT_THE_LIMIT, FRACTIONAL, Site};
use crate::interval::Interval;
use crate::relax::form::{Form, LinearRow};
use crate::relax::lifted::Definition;
use crate::relax::probing::Literal;
use crate::sorting::SortByValue;
use rustc_hash::FxHashMap;

/// The most literals from which cliques are grown in a round.
const MOST_SEEDS: usize = 300;
/// The most pairs of products that are looked at in a round.
const MOST_PAIRS: usize = 2_000_000;

/// The bounds that probing found, and that the point breaks.
pub fn implied_bounds(site: &Site) -> Vec<LinearRow> {
    site.spend(site.implications.bounds.len());
    site.implications.bounds.iter().filter(|row| row.excess(site.point) > 0.0).cloned().collect()
}

/// Of literals that all conflict with each other, at most one holds. Each clique is grown greedily.
pub fn cliques(site: &Site) -> Vec<LinearRow> {
    let conflicts = &site.implications.conflicts;
    let truth = |literal: Literal| literal.at(site.point);
    let literals = (0..conflicts.len()).map(Literal);
    let mut seeds: Vec<Literal> =
        literals.filter(|&seed| !conflicts[seed.0].is_empty() && site.is_fractional(seed.column())).collect();
    seeds.sort_descending(|&k| truth(k));
    let mut cuts = Vec::new();
    for seed in seeds.into_iter().take(MOST_SEEDS) {
        let mut others = conflicts[seed.0].clone();
        others.sort_descending(|&k| truth(k));
        site.spend(2 * others.len());
        let mut clique = vec![seed];
        let mut total = truth(seed);
        for other in others {
            // Those that are false in the point make a broken clique stronger, but break none.
            if truth(other) < AT_THE_LIMIT && total < 1.0 + FRACTIONAL {
                break;
            }
            site.spend(clique.len());
            if clique[1..].iter().all(|member| conflicts[member.0].binary_search(&other).is_ok()) {
                clique.push(other);
                total += truth(other);
            }
        }
        if total > 1.0 + FRACTIONAL {
            let forms: Vec<Form> = clique.into_iter().map(Literal::form).collect();
            let sum = Form {
                offset: forms.iter().map(|form| form.offset).sum(),
                entries: forms.into_iter().flat_map(|form| form.entries).collect(),
            };
            cuts.push(sum.within(Interval::new(f64::NEG_INFINITY, 1.0)));
        }
    }
    cuts
}

/// For three binary columns whose products in pairs are columns too, Padberg's triangle inequalities (1989).
pub fn triangles(site: &Site) -> Vec<LinearRow> {
    let is_bit = |j: usize| site.lifted.columns[j].is_whole && site.sides[j].lo >= 0.0 && site.sides[j].hi <= 1.0;
    let mut products = FxHashMap::default();
    let mut partners: Vec<Vec<(usize, usize)>> = vec![Vec::new(); site.sides.len()];
    for (product, column) in site.lifted.columns.iter().enumerate() {
        if let Definition::Product(a, b) = column.definition
            && is_bit(a)
            && is_bit(b)
        {
            products.insert((a.min(b), a.max(b)), product);
            partners[a.min(b)].push((a.max(b), product));
        }
    }
    let mut cuts = Vec::new();
    let pairs = partners.iter().enumerate().flat_map(|(a, list)| {
        list.iter().enumerate().flat_map(move |(k, &first)| list[..k].iter().map(move |&second| (a, first, second)))
    });
    for (a, (b, ab), (c, ac)) in pairs.take(MOST_PAIRS) {
        site.spend(1);
        let Some(&bc) = products.get(&(b.min(c), b.max(c))) else { continue };
        let inequalities: [(&[(usize, f64)], f64); 4] = [
            (&[(a, 1.0), (b, 1.0), (c, 1.0), (ab, -1.0), (ac, -1.0), (bc, -1.0)], 1.0),
            (&[(a, -1.0), (ab, 1.0), (ac, 1.0), (bc, -1.0)], 0.0),
            (&[(b, -1.0), (ab, 1.0), (bc, 1.0), (ac, -1.0)], 0.0),
            (&[(c, -1.0), (ac, 1.0), (bc, 1.0), (ab, -1.0)], 0.0),
        ];
        for (terms, limit) in inequalities {
            if terms.iter().map(|&(j, factor)| factor * site.point[j]).sum::<f64>() > limit + FRACTIONAL {
                let entries = terms.iter().map(|&(j, factor)| (j, Interval::point(factor))).collect();
                cuts.push(Form { entries, offset: Interval::ZERO }.within(Interval::new(f64::NEG_INFINITY, limit)));
            }
        }
    }
    cuts
}
