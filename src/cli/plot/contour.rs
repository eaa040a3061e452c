//! Level curves, by marching squares.

pub type Place = (f64, f64);

/// The pieces of the curve on which `grid[row][column]` equals `level`, as (column, row).
pub fn segments(grid: &[Vec<f64>], level: f64) -> Vec<[Place; 2]> {
    let mut segments = Vec::new();
    for row in 1..grid.len() {
        for column in 1..grid[row].len() {
            let corners = [(column - 1, row - 1), (column, row - 1), (column, row), (column - 1, row)];
            let crossing = |k: usize| {
                let (x, y) = corners[k];
                let (next_x, next_y) = corners[(k + 1) % 4];
                let here = grid[y][x];
                let there = grid[next_y][next_x];
                let share = (level - here) / (there - here);
                let between = |a: usize, b: usize| a as f64 + share * (b as f64 - a as f64);
                ((here < level) != (there < level) && share.is_finite())
                    .then(|| (between(x, next_x), between(y, next_y)))
            };
            let crossings: Vec<Place> = (0..4).filter_map(crossing).collect();
            segments.extend(crossings.as_chunks::<2>().0);
        }
    }
    segments
}

/// Joins pieces that meet, which makes the file several times smaller.
pub fn paths(segments: &[[Place; 2]]) -> Vec<Vec<Place>> {
    let key = |(x, y): Place| ((x * 1e6).round() as i64, (y * 1e6).round() as i64);
    let mut ends = std::collections::HashMap::<_, Vec<usize>>::new();
    for (k, segment) in segments.iter().enumerate() {
        segment.iter().for_each(|&end| ends.entry(key(end)).or_default().push(k));
    }
    let mut used = vec![false; segments.len()];
    let mut paths = Vec::new();
    for first in segments {
        let mut path = vec![first[0]];
        for _ in 0..2 {
            while let Some(&k) = ends[&key(path[path.len() - 1])].iter().find(|&&k| !used[k]) {
                used[k] = true;
                path.push(segments[k][usize::from(key(segments[k][0]) == key(path[path.len() - 1]))]);
            }
            path.reverse();
        }
        if path.len() > 1 {
            paths.push(path);
        }
    }
    paths
}
