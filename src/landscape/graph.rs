//! Floods the graph of minima and saddles from below, which gives each minimum its depth. This is Kruskal's algorithm,
//! and its merges form the disconnectivity graph (Becker and Karplus 1997).

use super::points::Point;
use crate::ir::parts::Sets;
use crate::outcome::Verdict;
use crate::sorting::SortByValue;

/// The way out of a well.
#[derive(Clone, Copy)]
pub struct Exit {
    pub depth: f64,
    pub saddle: usize,
}

pub struct Flood {
    /// For each minimum but the best, its lowest way to a lower one.
    pub exits: Vec<Option<Exit>>,
    /// The minima that tie for lowest.
    pub global: Vec<usize>,
    /// For each other minimum that connects to one of those: its place, and its climb to get there. Highest first.
    pub traps: Vec<(usize, Exit)>,
    pub is_connected: bool,
    /// Two saddles of one height, or one degenerate saddle twice, at which some best route tops out.
    pub ambiguous: Option<[usize; 2]>,
}

/// The minima that are joined below the water's level. Each basin goes by its lowest minimum.
struct Basins<'a> {
    points: &'a [Point],
    sets: Sets,
    /// The minima in each basin.
    members: Vec<Vec<usize>>,
}

impl Basins<'_> {
    /// The deepest basin beside a saddle and another, unless all are one.
    fn parted_by(&mut self, saddle: usize) -> Option<[usize; 2]> {
        let mut basins: Vec<usize> = self.points[saddle].joins.iter().map(|&end| self.sets.find(end)).collect();
        basins.sort_by(|&a, &b| self.points[a].at.value.total_cmp(&self.points[b].at.value).then(a.cmp(&b)));
        basins.dedup();
        basins.first_chunk().copied()
    }

    fn merge(&mut self, deep: usize, shallow: usize) {
        let moved = std::mem::take(&mut self.members[shallow]);
        self.members[deep].extend(moved);
        self.sets.join(deep, shallow);
    }

    /// Among saddles of one height that have just been flooded: two that lead into one basin, or a degenerate one.
    fn ambiguity(&mut self, saddles: &[usize]) -> Option<[usize; 2]> {
        let points = self.points;
        let mut by_basin: Vec<(usize, usize)> =
            saddles.iter().map(|&saddle| (self.sets.find(points[saddle].joins[0]), saddle)).collect();
        by_basin.sort_unstable();
        if let Some(twins) = by_basin.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Some([twins[0].1, twins[1].1]);
        }
        let &flat = saddles.iter().find(|&&saddle| points[saddle].class.verdict != Verdict::Nondegenerate)?;
        Some([flat, flat])
    }
}

pub fn flood(points: &[Point]) -> Flood {
    let value = |k: usize| points[k].at.value;
    let lowest_first = |keep: fn(&Point) -> bool| {
        let mut kept: Vec<usize> = (0..points.len()).filter(|&k| keep(&points[k])).collect();
        kept.sort_ascending(|&k| value(k));
        kept
    };
    let minima = lowest_first(|point| point.is_minimum);
    let saddles = lowest_first(Point::is_pass);
    let global: Vec<usize> = minima.iter().copied().filter(|&k| points[k].ties(&points[minima[0]])).collect();

    let members = (0..points.len()).map(|k| vec![k]).collect();
    let mut basins = Basins { points, sets: Sets::new(points.len()), members };
    let mut exits = vec![None; points.len()];
    let mut traps = Vec::new();
    let mut ambiguous = None;
    for level in saddles.chunk_by(|&a, &b| points[a].ties(&points[b])) {
        let bridges: Vec<usize> = level.iter().copied().filter(|&saddle| basins.parted_by(saddle).is_some()).collect();
        for &saddle in &bridges {
            while let Some([deep, shallow]) = basins.parted_by(saddle) {
                let exit = |from: usize| Exit { depth: value(saddle) - value(from), saddle };
                if global.contains(&deep) && !global.contains(&shallow) {
                    traps.extend(basins.members[shallow].iter().map(|&trap| (trap, exit(trap))));
                }
                exits[shallow] = Some(exit(shallow));
                basins.merge(deep, shallow);
            }
        }
        ambiguous = ambiguous.or_else(|| basins.ambiguity(&bridges));
    }
    traps.sort_descending(|(_, trap)| trap.depth);
    Flood { is_connected: traps.len() + global.len() == minima.len(), exits, global, traps, ambiguous }
}
