//! Floods the graph of minima and passes from below, which gives each minimum its depth.

use super::points::Point;
use crate::ir::parts::Sets;
use crate::outcome::Verdict;

/// The way out of a well.
#[derive(Clone, Copy)]
pub struct Exit {
    pub depth: f64,
    pub pass: usize,
}

pub struct Flood {
    /// For each minimum but the best, its lowest way to a lower one.
    pub exits: Vec<Option<Exit>>,
    /// The minima that tie for lowest.
    pub global: Vec<usize>,
    /// For each other minimum that connects to one of those: its place, and its climb to get there. Highest first.
    pub traps: Vec<(usize, Exit)>,
    pub is_connected: bool,
    /// Two passes of one height, or one degenerate pass twice, at which some best route tops out.
    pub ambiguous: Option<[usize; 2]>,
}

pub fn flood(points: &[Point]) -> Flood {
    let value = |k: usize| points[k].at.value;
    let sorted = |keep: fn(&Point) -> bool| {
        let mut kept: Vec<usize> = (0..points.len()).filter(|&k| keep(&points[k])).collect();
        kept.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
        kept
    };
    let (minima, passes) = (sorted(|point| point.is_minimum), sorted(|point| point.joins.is_some()));
    let global: Vec<usize> = minima.iter().copied().filter(|&k| points[k].ties(&points[minima[0]])).collect();
    let (mut sets, mut members) = (Sets::new(points.len()), (0..points.len()).map(|k| vec![k]).collect::<Vec<_>>());
    let (mut exits, mut traps, mut ambiguous) = (vec![None; points.len()], Vec::new(), None);
    for level in passes.chunk_by(|&a, &b| points[a].ties(&points[b])) {
        let sides = |sets: &mut Sets, pass: usize| points[pass].joins.unwrap_or_default().map(|end| sets.find(end));
        let bridges: Vec<usize> =
            level.iter().copied().filter(|&pass| matches!(sides(&mut sets, pass), [a, b] if a != b)).collect();
        for &pass in &bridges {
            let mut ends = sides(&mut sets, pass);
            ends.sort_by(|&a, &b| value(a).total_cmp(&value(b)).then(a.cmp(&b)));
            let [low, high] = ends;
            if low != high {
                let exit = |from: usize| Exit { depth: value(pass) - value(from), pass };
                let joined = std::mem::take(&mut members[high]);
                if global.contains(&low) && !global.contains(&high) {
                    traps.extend(joined.iter().map(|&trap| (trap, exit(trap))));
                }
                exits[high] = Some(exit(high));
                members[low].extend(joined);
                sets.join(low, high);
            }
        }
        let mut basins: Vec<(usize, usize)> = bridges.iter().map(|&pass| (sides(&mut sets, pass)[0], pass)).collect();
        basins.sort_unstable();
        let twins = basins.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| [pair[0].1, pair[1].1]);
        let flat = bridges.iter().find(|&&pass| points[pass].class.verdict != Verdict::Nondegenerate);
        ambiguous = ambiguous.or(twins).or(flat.map(|&pass| [pass; 2]));
    }
    traps.sort_by(|a, b| b.1.depth.total_cmp(&a.1.depth));
    Flood { is_connected: traps.len() + global.len() == minima.len(), exits, global, traps, ambiguous }
}
