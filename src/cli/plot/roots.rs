//! A system's roots: in one variable on each equation's residual, and in two where the equations' curves cross.

use super::canvas::{Canvas, Drawn, FONT, GREY, MOST_LABELS, chart, colour, span};
use super::contour::{self, Place};
use super::surface::along;
use crate::{Problem, Roots};
use plotters::prelude::*;
use std::ops::Range;

const POINTS: usize = 3000;
const CELLS: usize = 300;
/// The part of a residual's values that is shown whole, so that a pole does not flatten the rest.
const SHOWN_SHARE: f64 = 0.9;
const LONGEST_LABEL: usize = 48;

/// The bounds if they are near the roots, and otherwise the roots with some room.
fn side(roots: &Roots, i: usize, (lo, hi): (f64, f64)) -> Range<f64> {
    let near = span(roots.roots().iter().map(|root| root.point().as_slice()[i]), 0.4);
    let near =
        if roots.count() == 0 { span([lo.max(hi.min(0.0) - 5.0), hi.min(lo.max(0.0) + 5.0)], 0.0) } else { near };
    let are_near = hi - lo < 30.0 * (near.end - near.start) || (roots.count() == 0 && (hi - lo).is_finite());
    span(if are_near { [lo, hi] } else { [near.start.max(lo), near.end.min(hi)] }, 0.0)
}

/// Each residual's graph in pieces, and the heights to show.
fn graphs(
    residual: impl Fn(usize, Place) -> f64,
    count: usize,
    across: &Range<f64>,
) -> (Vec<Vec<Vec<Place>>>, Range<f64>) {
    let places = || (0..POINTS).map(|k| along(across, k as f64 / (POINTS - 1) as f64));
    let graphs: Vec<Vec<Place>> = (0..count).map(|j| places().map(|x| (x, residual(j, (x, 0.0)))).collect()).collect();
    let heights = || graphs.iter().flatten().map(|&(_, y)| y).filter(|y| y.is_finite());
    let mut sizes: Vec<f64> = heights().map(f64::abs).collect();
    sizes.sort_by(f64::total_cmp);
    let most = 1.5 * sizes.get((SHOWN_SHARE * sizes.len() as f64) as usize).unwrap_or(&1.0);
    let up = span(heights().map(|y| y.clamp(-most, most)).chain([0.0]), 0.06);
    let pieces = |graph: &Vec<Place>| {
        let joined = graph.chunk_by(|a, b| up.contains(&a.1) && up.contains(&b.1) && (a.1 - b.1).abs() < most);
        joined.filter(|piece| piece.len() > 1).map(<[Place]>::to_vec).collect()
    };
    (graphs.iter().map(pieces).collect(), up)
}

/// The curve on which a residual is zero. Where it changes sign through a pole there is none.
fn curve(residual: impl Fn(Place) -> f64, across: &Range<f64>, up: &Range<f64>) -> Vec<Vec<Place>> {
    let place = |(x, y): Place| (along(across, x / (CELLS - 1) as f64), along(up, y / (CELLS - 1) as f64));
    let row = |y: usize| (0..CELLS).map(|x| residual(place((x as f64, y as f64)))).collect();
    let grid: Vec<Vec<f64>> = (0..CELLS).map(row).collect();
    let is_small = |&(x, y): &Place| {
        let ends = [grid[y.floor() as usize][x.floor() as usize], grid[y.ceil() as usize][x.ceil() as usize]];
        ends[0] == ends[1] || residual(place((x, y))).abs() <= ends[0].abs().min(ends[1].abs())
    };
    let mut segments = contour::segments(&grid, 0.0);
    segments.retain(|segment| segment.iter().any(is_small));
    contour::paths(&segments).into_iter().map(|path| path.into_iter().map(place).collect()).collect()
}

pub fn draw(canvas: &Canvas, roots: &Roots, system: &Problem, title: &str) -> Drawn {
    let names = roots.variables();
    let model = &system.model;
    let sides: Vec<Range<f64>> =
        system.bounds().into_iter().enumerate().map(|(i, bounds)| side(roots, i, bounds)).collect();
    let equations: Vec<usize> = (0..model.rows.len()).filter(|&j| model.rows[j].allowed.is_point()).collect();
    let labels: Vec<&str> = equations.iter().map(|&j| &*model.rows[j].label).take(MOST_LABELS).collect();
    let residual = |k: usize, (x, y): Place| model.row_values.values(&[x, y][..names.len()])[equations[k]];
    let (curves, up) = match sides.get(1) {
        Some(up) => ((0..labels.len()).map(|j| curve(|at| residual(j, at), &sides[0], up)).collect(), up.clone()),
        None => graphs(residual, labels.len(), &sides[0]),
    };
    let y_name = names.get(1).map_or("left side less right", String::as_str);
    let mut chart = chart!(canvas, title, sides[0].clone(), up, &names[0], y_name);
    if names.len() == 1 {
        chart.draw_series([PathElement::new([(sides[0].start, 0.0), (sides[0].end, 0.0)], GREY)])?;
    }
    for (j, (pieces, label)) in curves.into_iter().zip(&labels).enumerate() {
        let style = colour(j, labels.len()).stroke_width(2);
        let cut = label.floor_char_boundary(LONGEST_LABEL);
        chart
            .draw_series(pieces.into_iter().map(|piece| PathElement::new(piece, style)))?
            .label(format!("{}{}", &label[..cut], if cut < label.len() { "..." } else { "" }))
            .legend(move |(x, y)| PathElement::new([(x - 8, y), (x + 8, y)], style));
    }
    for (verified, label, style) in
        [(true, "verified root", BLACK.filled()), (false, "not verified", BLACK.stroke_width(2))]
    {
        let points =
            roots.roots().iter().filter(|root| root.verified() == verified).map(|root| root.point().as_slice());
        let dots: Vec<_> = points.map(|x| Circle::new((x[0], x.get(1).copied().unwrap_or(0.0)), 4, style)).collect();
        if !dots.is_empty() {
            chart.draw_series(dots)?.label(label).legend(move |at| Circle::new(at, 4, style));
        }
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).margin(16).legend_area_size(18).label_font(FONT);
    legend.background_style(WHITE.mix(0.85)).border_style(GREY).draw()
}
