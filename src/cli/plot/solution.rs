//! The picture of a minimum, in the form that suits its variables.

use super::canvas::{ACCENT, Canvas, Drawn, FONT, GREY, INK, chart, span, title_of};
use super::charts;
use super::surface::{Mark, Window, affordable, along, side_round};
use crate::cli::flags::in_shell;
use crate::sorting::SortByValue;
use crate::{Options, Problem, Proof, Solution, Values};
use plotters::prelude::*;

const MOST_PANELS: usize = 4;
/// The main variables are chosen among the first so many.
const MOST_WEIGHED: usize = 40;
const PROFILE_POINTS: usize = 200;
/// An array of fewer elements is drawn as its single variables.
const SHORTEST_ARRAY: usize = 4;
/// The seconds that the wells of an annealed formula may take to map.
const MAPPING_TIME: f64 = 2.0;
/// The pixels of the panel beside the wells.
const COOLING_WIDTH: u32 = 270;

/// Each array's elements against their index, or against their place in it if it has several indices.
fn arrays(problem: &Problem, point: &Values) -> Vec<(String, Vec<(f64, f64)>)> {
    let variables: Vec<_> = problem.model.variables.iter().zip(point.as_slice()).collect();
    let array_of = |variable: &crate::model::Variable| variable.element.as_ref().map(|element| element.array);
    let runs = variables.chunk_by(|a, b| array_of(a.0) == array_of(b.0));
    let curve = |run: &[(&crate::model::Variable, &f64)]| {
        let index = |k: usize| match run[k].0.element.as_ref().map(|element| &element.indices[..]) {
            Some(&[index]) => index as f64,
            _ => (k + 1) as f64,
        };
        let name = run[0].0.name.split('[').next().unwrap_or_default();
        (name.into(), (0..run.len()).map(|k| (index(k), *run[k].1)).collect())
    };
    runs.filter(|run| run.len() >= SHORTEST_ARRAY && run[0].0.element.is_some()).take(MOST_PANELS).map(curve).collect()
}

fn draw_arrays(canvas: &Canvas, arrays: &[(String, Vec<(f64, f64)>)]) -> Drawn {
    let panels = canvas.split_evenly(if arrays.len() == 4 { (2, 2) } else { (arrays.len(), 1) });
    for (panel, (name, points)) in panels.iter().zip(arrays) {
        // Equal elements that differ by rounding would otherwise fill the axis.
        let heights = span(points.iter().flat_map(|point| [0.99 * point.1 - 1e-9, 1.01 * point.1 + 1e-9]), 0.08);
        let mut chart = chart!(panel, "", span(points.iter().map(|point| point.0), 0.03), heights, "index", name);
        let size = if points.len() > 100 { 0 } else { 3 };
        chart.draw_series(LineSeries::new(points.iter().copied(), INK.filled().stroke_width(2)).point_size(size))?;
    }
    Ok(())
}

/// The formula along the variables that change it most, with the others at the best point. It is grey where constraints fail.
fn draw_profiles(panels: &[Canvas], problem: &Problem, best: &[f64]) -> Drawn {
    let bounds = problem.bounds();
    let weighed = best.len().min(MOST_WEIGHED);
    let count = (affordable(problem) / weighed.max(1)).clamp(8, PROFILE_POINTS);
    let profile = |i: usize| {
        let side = side_round([best[i]], 0.0, bounds[i]);
        let mut x = best.to_vec();
        let point = |k: usize| {
            x[i] = along(&side, k as f64 / (count - 1) as f64);
            (x[i], problem.value(&x).unwrap_or(f64::NAN), problem.is_allowed(&x))
        };
        (i, (0..count).map(point).collect::<Vec<_>>())
    };
    let heights = |points: &[(f64, f64, bool)]| span(points.iter().map(|point| point.1), 0.06);
    let rise = |points: &[(f64, f64, bool)]| {
        let values = || points.iter().map(|point| point.1).filter(|value| value.is_finite());
        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
    };
    let mut profiles: Vec<_> = (0..weighed).map(profile).collect();
    profiles.sort_descending(|entry| rise(&entry.1));
    profiles.truncate(panels.len());
    profiles.sort_by_cached_key(|profile| profile.0);
    let value = problem.value(best).unwrap_or(f64::NAN);
    for (panel, (i, points)) in panels.iter().zip(profiles) {
        let (across, up) = (span(points.iter().map(|point| point.0), 0.03), heights(&points));
        let mut chart = chart!(panel, "", across, up.clone(), &problem.variables()[i], "f");
        let segments = points.array_windows().filter(|[a, b]| up.contains(&a.1) && up.contains(&b.1));
        let ink = |is_allowed: bool| if is_allowed { INK.stroke_width(2) } else { GREY.mix(0.5).stroke_width(2) };
        chart.draw_series(segments.map(|[a, b]| PathElement::new([(a.0, a.1), (b.0, b.1)], ink(a.2 && b.2))))?;
        chart.draw_series(value.is_finite().then(|| Circle::new((best[i], value), 5, ACCENT.filled())))?;
    }
    Ok(())
}

/// `beside` draws a last panel among the profiles, if there is one.
fn draw_point(
    canvas: &Canvas,
    problem: &Problem,
    best: &Values,
    others: Vec<Mark>,
    beside: Option<&dyn Fn(&Canvas) -> Drawn>,
) -> Drawn {
    let x = best.as_slice();
    if x.len() <= 2 {
        let best = Mark::best(x, problem.value(x).ok());
        return Window::round(problem, [best].into_iter().chain(others).collect()).draw(canvas, "");
    }
    let arrays = arrays(problem, best);
    if !arrays.is_empty() {
        return draw_arrays(canvas, &arrays);
    }
    let mut panels = canvas.split_evenly((2, 2));
    if let Some(draw) = beside {
        panels.pop().map_or(Ok(()), |last| draw(&last))?;
    }
    draw_profiles(&panels, problem, x)
}

/// The wells with the critical depth, and the share of the chains that ended in each.
fn draw_wells(canvas: &Canvas, problem: &Problem, solution: &Solution, best: &Values, minima: Vec<Mark>) -> Drawn {
    let mapped =
        (best.as_slice().len() <= 2).then(|| problem.landscape(&Options::new().time(MAPPING_TIME)).ok()).flatten();
    let Some(landscape) = mapped else { return draw_point(canvas, problem, best, minima, None) };
    Window::round(problem, [Mark::of(&landscape), Mark::of_solution(solution)].concat()).draw(canvas, "")
}

fn titled<'a>(canvas: &Canvas<'a>, report: &str) -> Result<Canvas<'a>, DrawingAreaErrorKind<std::io::Error>> {
    canvas.margin(8, 0, 0, 0).titled(&title_of(report), (FONT.0, 21))
}

pub fn draw(canvas: &Canvas, solution: &Solution, problem: Option<&Problem>) -> Drawn {
    let canvas = &titled(canvas, &solution.findings(in_shell))?;
    let Some((problem, best)) = problem.zip(solution.point()) else { return charts::gap(canvas, solution) };
    let minima = Mark::of_solution(solution);
    if solution.run().annealing().is_none() {
        return draw_point(canvas, problem, best, minima, Some(&|panel| charts::gap(panel, solution)));
    }
    let (left, right) = canvas.split_horizontally(canvas.dim_in_pixel().0 - COOLING_WIDTH);
    draw_wells(&left, problem, solution, best, minima)?;
    charts::cooling(&right, solution)
}

pub fn draw_proof(canvas: &Canvas, proof: &Proof, problem: &Problem) -> Drawn {
    let canvas = &titled(canvas, &proof.findings(in_shell))?;
    match proof.point() {
        Some(best) => draw_point(canvas, problem, best, Vec::new(), None),
        None => Window::round(problem, Vec::new()).draw(canvas, ""),
    }
}
