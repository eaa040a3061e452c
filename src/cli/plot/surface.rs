//! The formula round some marked points: a curve for one variable, and a contour map for the first two of more.

use super::canvas::{ACCENT, Canvas, Chart, Drawn, FONT, GREY, INK, MOST_LABELS, SHADE, chart, span};
use super::contour;
use crate::api::text;
use crate::{Kind, Landscape, Problem, Sense, Solution};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

/// The operations that the values for one picture may take.
const WORK: usize = 30_000_000;
/// The share of the values that a picture leaves out on the side of the walls, and of poles.
const WALLS: f64 = 0.1;
const CONTOURS: usize = 18;
/// The constraints whose edges are drawn.
const MOST_EDGES: usize = 24;

#[derive(Clone)]
pub struct Mark {
    x: Vec<f64>,
    value: f64,
    kind: Kind,
    is_pass: bool,
    /// For the deepest trap, the value at the top of the way out.
    climbs_to: Option<f64>,
    is_best: bool,
    /// The share of the chains that ended in its well.
    share: Option<f64>,
}

impl Mark {
    pub fn at(x: &[f64], value: Option<f64>) -> Self {
        Self {
            x: x.to_vec(),
            value: value.unwrap_or(f64::NAN),
            kind: Kind::Minimum,
            is_pass: false,
            climbs_to: None,
            is_best: false,
            share: None,
        }
    }

    pub fn best(x: &[f64], value: Option<f64>) -> Self {
        Self { is_best: true, ..Self::at(x, value) }
    }

    /// Its minima, the best first.
    pub fn of_solution(solution: &Solution) -> Vec<Self> {
        let minima = solution.minima().iter().enumerate();
        minima
            .map(|(k, minimum)| Self {
                is_best: k == 0,
                share: minimum.share(),
                ..Self::at(minimum.point().as_slice(), minimum.value())
            })
            .collect()
    }

    /// The place in a picture, in which one variable has its value above it.
    fn spot(&self) -> (f64, f64) {
        (self.x[0], self.x.get(1).copied().unwrap_or(self.value))
    }

    pub fn of(landscape: &Landscape) -> Vec<Self> {
        let sign = if landscape.sense() == Sense::Maximize { -1.0 } else { 1.0 };
        let marks = landscape.critical_points().iter().enumerate().map(|(k, point)| {
            let depth = landscape.critical_depth().filter(|_| landscape.deepest_trap() == Some(k));
            let climbs_to = depth.zip(point.value()).map(|(depth, value)| value + sign * depth);
            let kind = point.kind().unwrap_or(Kind::Saddle);
            let is_pass = point.joins().is_some();
            Self { kind, is_pass, climbs_to, ..Self::at(point.point().as_slice(), point.value()) }
        });
        marks.collect()
    }
}

pub struct Window<'a> {
    problem: &'a Problem,
    marks: Vec<Mark>,
    sides: Vec<Range<f64>>,
}

pub fn along(side: &Range<f64>, share: f64) -> f64 {
    side.start + share * (side.end - side.start)
}

/// The finite values.
fn ascending(grid: &[Vec<f64>]) -> Vec<f64> {
    let mut values: Vec<f64> = grid.iter().flatten().copied().filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    values
}

/// How many values of a problem a picture can have.
pub fn affordable(problem: &Problem) -> usize {
    WORK / (1 + problem.model.formula.size() + problem.model.row_values.size())
}

/// A stretch round some places: all between the bounds, unless the places would be lost in that.
pub fn side_round(places: impl IntoIterator<Item = f64>, margin: f64, (lo, hi): (f64, f64)) -> Range<f64> {
    let places: Vec<f64> = places.into_iter().collect();
    let side = match places[..] {
        [first, ..] if places.iter().all(|&x| (x - first).abs() <= 1e-6 * first.abs()) => {
            let reach = if first.abs() < 1e-9 { 1.0 } else { 1.25 * first.abs() };
            span([first - reach, first + reach], 0.0)
        }
        _ => span(places, margin),
    };
    let is_near = hi - lo < 30.0 * (side.end - side.start);
    span(if is_near { [lo, hi] } else { [side.start.max(lo), side.end.min(hi)] }, 0.0)
}

impl<'a> Window<'a> {
    pub fn round(problem: &'a Problem, marks: Vec<Mark>) -> Self {
        let side = |(i, (lo, hi)): (usize, (f64, f64))| {
            let side = side_round(
                marks.iter().map(|mark| mark.x[i]),
                if problem.variables().len() == 1 { 0.3 } else { 0.5 },
                (lo, hi),
            );
            // An optimum on a bound needs room on its other side too.
            let margin = if marks.iter().any(|mark| mark.is_best) { 0.04 } else { 0.0 };
            span([side.start, side.end], margin)
        };
        Self { sides: problem.bounds().into_iter().enumerate().take(2).map(side).collect(), problem, marks }
    }

    /// Something of each point, by row and column. Any further variables stay at the first mark.
    fn sampled<T>(&self, rows: usize, columns: usize, of: impl Fn(&[f64]) -> T) -> Vec<Vec<T>> {
        let mut x = self.marks.first().map_or(vec![0.0; self.problem.variables().len()], |mark| mark.x.clone());
        let mut at = |shares: [f64; 2]| {
            x.iter_mut().zip(&self.sides).zip(shares).for_each(|((x, side), share)| *x = along(side, share));
            of(&x)
        };
        let share = |k: usize, count: usize| k as f64 / (count - 1).max(1) as f64;
        (0..rows)
            .map(|row| (0..columns).map(|column| at([share(column, columns), share(row, rows)])).collect())
            .collect()
    }

    fn grid(&self, rows: usize, columns: usize) -> Vec<Vec<f64>> {
        self.sampled(rows, columns, |x| self.problem.value(x).unwrap_or(f64::NAN))
    }

    /// Shades what is outside the bounds or breaks an inequality, and in two variables draws the edges of the constraints.
    fn draw_region<'b, 'c: 'b>(&self, chart: &mut Chart<'b, 'c>, rows: usize, columns: usize) -> Drawn {
        let (across, up) = (chart.x_range(), chart.y_range());
        let place = |(x, y): contour::Place| {
            (
                along(&across, (x / (columns - 1) as f64).clamp(0.0, 1.0)),
                along(&up, (y / (rows - 1).max(1) as f64).clamp(0.0, 1.0)),
            )
        };
        let height = if rows == 1 { 1.0 } else { 0.5 };
        for (row, line) in self.sampled(rows, columns, |x| self.problem.is_allowed(x)).iter().enumerate() {
            let mut from = -0.5;
            for run in line.chunk_by(|a, b| a == b) {
                let corners = [(from, row as f64 - height), (from + run.len() as f64, row as f64 + height)];
                chart.draw_series((!run[0]).then(|| Rectangle::new(corners.map(place), SHADE.filled())))?;
                from += run.len() as f64;
            }
        }
        let model = &self.problem.model;
        if rows == 1 || model.rows.is_empty() {
            return Ok(());
        }
        let values = self
            .sampled(rows, columns, |x| model.row_values.values(x).into_iter().take(MOST_EDGES).collect::<Vec<f64>>());
        for (j, row) in model.rows.iter().enumerate().take(MOST_EDGES) {
            let grid: Vec<Vec<f64>> = values.iter().map(|line| line.iter().map(|values| values[j]).collect()).collect();
            for level in [row.allowed.lo, row.allowed.hi].into_iter().filter(|level| level.is_finite()) {
                let paths = contour::paths(&contour::segments(&grid, level)).into_iter();
                chart.draw_series(paths.map(|path| {
                    PathElement::new(path.into_iter().map(place).collect::<Vec<_>>(), BLACK.stroke_width(2))
                }))?;
            }
        }
        Ok(())
    }

    fn visible(&self) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(|mark| mark.value.is_finite())
    }

    fn has_several_kinds(&self) -> bool {
        self.marks.iter().any(|mark| mark.kind != self.marks[0].kind)
    }

    /// The values worth showing: those of the marks, and of the walls round them only a part.
    fn heights(&self, grid: &[Vec<f64>]) -> Range<f64> {
        let values = ascending(grid);
        let marked = || self.marks.iter().map(|mark| mark.value);
        if self.has_several_kinds() {
            let (all, marked) = (span(values, 0.04), span(marked(), 0.45));
            return span([marked.start.max(all.start), marked.end.min(all.end)], 0.0);
        }
        // The highest values are walls, unless they are not much beyond the others.
        let walls = (WALLS * values.len() as f64) as usize;
        let inner = span(values[walls..values.len() - walls].iter().copied(), 1.0);
        span(values.into_iter().filter(|value| inner.contains(value)).chain(marked()), 0.06)
    }

    /// The contours, the best first. Round an optimum they cover like areas, which shows a valley between high walls.
    fn levels(&self, grid: &[Vec<f64>], heights: &Range<f64>) -> Vec<f64> {
        let shares = (1..=CONTOURS).map(|k| (k as f64 / CONTOURS as f64).powf(1.3));
        let mut values = ascending(grid);
        if self.has_several_kinds() || values.is_empty() {
            return shares.map(|share| along(heights, share)).collect();
        }
        if self.problem.model.maximize {
            values.reverse();
        }
        shares.map(|share| values[(0.97 * share * values.len() as f64) as usize]).collect()
    }

    pub fn draw(&self, canvas: &Canvas, title: &str) -> Drawn {
        let names = self.problem.variables();
        let is_curve = self.sides.len() == 1;
        let Some(across) = self.sides.first() else { return canvas.titled(title, FONT).map(drop) };
        let points = affordable(self.problem);
        let cells = if is_curve { points.clamp(40, 1200) } else { points.isqrt().clamp(12, 200) };
        let rows = if is_curve { 1 } else { cells };
        let grid = self.grid(rows, cells);
        let heights = self.heights(&grid);
        let up = self.sides.get(1).unwrap_or(&heights);
        let mut chart =
            chart!(canvas, title, across.clone(), up.clone(), &names[0], names.get(1).map_or("f", String::as_str));
        self.draw_region(&mut chart, rows, cells)?;
        if is_curve {
            let points: Vec<(f64, f64)> =
                grid[0].iter().enumerate().map(|(k, &y)| (along(across, k as f64 / (cells - 1) as f64), y)).collect();
            let runs = points.split(|(_, y)| !heights.contains(y));
            chart.draw_series(runs.map(|run| PathElement::new(run, INK.stroke_width(2))))?;
        }
        let place = |(x, y): contour::Place| (along(across, x / (cells - 1) as f64), along(up, y / (cells - 1) as f64));
        let curves = |level: f64, style: ShapeStyle| {
            let paths = contour::paths(&contour::segments(&grid, level)).into_iter();
            paths.map(move |path| PathElement::new(path.into_iter().map(place).collect::<Vec<_>>(), style))
        };
        for (k, level) in self.levels(&grid, &heights).into_iter().enumerate().filter(|_| !is_curve) {
            chart.draw_series(curves(level, INK.mix(1.0 - 0.75 * (k + 1) as f64 / CONTOURS as f64).into()))?;
        }
        for (trap, top) in self.visible().filter_map(|mark| Some((mark, mark.climbs_to?))) {
            let style = ACCENT.stroke_width(2);
            let x = trap.x[0];
            let key = move |(x, y): (i32, i32)| PathElement::new([(x - 8, y), (x + 8, y)], style);
            if is_curve {
                let pass = self
                    .visible()
                    .filter(|mark| mark.is_pass)
                    .min_by(|a, b| (a.value - top).abs().total_cmp(&(b.value - top).abs()));
                chart.draw_series([DashedPathElement::new(
                    [(x, top), (pass.map_or(x, |pass| pass.x[0]), top)],
                    5,
                    4,
                    GREY,
                )])?;
                chart.draw_series([PathElement::new([(x, trap.value), (x, top)], style)])?.label("E*").legend(key);
            } else {
                chart.draw_series(curves(top, style))?.label("trap's value + E*").legend(key);
                chart
                    .draw_series([Circle::new(trap.spot(), 10, style)])?
                    .label("deepest trap")
                    .legend(move |at| Circle::new(at, 7, style));
            }
        }
        self.draw_marks(&mut chart)
    }

    /// A symbol for each mark, and a legend if they differ.
    fn draw_marks<'b, 'c: 'b>(&self, chart: &mut Chart<'b, 'c>) -> Drawn {
        let solid = BLACK.filled();
        let line = BLACK.stroke_width(2);
        let spots = |kind: Kind| self.visible().filter(move |mark| mark.kind == kind).map(Mark::spot);
        let has = |kind: Kind| spots(kind).next().is_some();
        if has(Kind::Minimum) {
            let dot = move |at| Circle::new(at, 5, solid);
            chart.draw_series(spots(Kind::Minimum).map(|at| Circle::new(at, 5, solid)))?.label("minimum").legend(dot);
        }
        if has(Kind::Saddle) {
            let cross = move |at| Cross::new(at, 5, line);
            chart.draw_series(spots(Kind::Saddle).map(|at| Cross::new(at, 5, line)))?.label("saddle").legend(cross);
        }
        if has(Kind::Maximum) {
            let peaks = spots(Kind::Maximum).map(|at| TriangleMarker::new(at, 7, solid));
            chart.draw_series(peaks)?.label("maximum").legend(move |at| TriangleMarker::new(at, 7, solid));
        }
        chart.draw_series(
            self.visible().filter(|mark| mark.is_best).map(|mark| Circle::new(mark.spot(), 7, ACCENT.filled())),
        )?;
        let font = FONT.into_font().color(&BLACK).pos(Pos::new(HPos::Center, VPos::Top));
        let label = |mark: &Mark| {
            Some(
                EmptyElement::at(mark.spot())
                    + Text::new(format!("{} of chains", text::percent(mark.share?)), (0, 9), font.clone()),
            )
        };
        chart.draw_series(self.visible().filter_map(label).take(MOST_LABELS))?;
        if self.has_several_kinds() {
            let mut legend = chart.configure_series_labels();
            legend
                .position(SeriesLabelPosition::UpperRight)
                .margin(16)
                .legend_area_size(18)
                .label_font(FONT)
                .background_style(WHITE)
                .border_style(GREY)
                .draw()?;
        }
        Ok(())
    }
}

/// A few lines of text that show a formula of one or two variables, with `o` at minima, `x` at saddles and `^` at maxima.
pub fn sketch(window: &Window) -> String {
    const SIZE: (usize, usize) = (14, 72);
    let is_curve = window.sides.len() == 1;
    let (rows, columns) = SIZE;
    let grid = window.grid(if is_curve { 1 } else { rows }, columns);
    let heights = window.heights(&grid);
    let cell = |side: &Range<f64>, x: f64, count: usize| {
        ((x - side.start) / (side.end - side.start) * (count - 1) as f64).round()
    };
    let shade = |row: usize, column: usize| match is_curve {
        true if cell(&heights, grid[0][column], rows) >= row as f64 => '░',
        true => ' ',
        false => [' ', '·', '░', '▒', '▓'][(cell(&heights, grid[row][column], 5) as usize).min(4)],
    };
    let mut lines: Vec<Vec<char>> =
        (0..rows).map(|row| (0..columns).map(|column| shade(row, column)).collect()).collect();
    for mark in &window.marks {
        let row = window.sides.get(1).map_or(cell(&heights, mark.value, rows), |side| cell(side, mark.x[1], rows));
        let column = cell(&window.sides[0], mark.x[0], columns);
        lines[(row as usize).min(rows - 1)][(column as usize).min(columns - 1)] = match mark.kind {
            Kind::Minimum => 'o',
            Kind::Maximum => '^',
            _ => 'x',
        };
    }
    let sides = window
        .sides
        .iter()
        .zip(window.problem.variables())
        .map(|(side, name)| format!("{name} from {:.3e} to {:.3e}", side.start, side.end));
    lines.iter().rev().map(|line| String::from_iter(line) + "\n").collect::<String>()
        + &sides.collect::<Vec<_>>().join(", ")
        + "\n"
}
