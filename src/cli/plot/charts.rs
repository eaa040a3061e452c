//! Charts of numbers: a sample, a run's course and a sweep.

use super::canvas::{ACCENT, Canvas, Drawn, FONT, GREY, INK, MOST_LABELS, chart, colour, decades, span};

use crate::{Moment, Sample, Sense, Solution};
use plotters::element::DashedPathElement;
use plotters::prelude::*;

/// A label, and points.
pub type Curve = (String, Vec<(f64, f64)>);

pub fn sample(canvas: &Canvas, sample: &Sample) -> Drawn {
    const BINS: usize = 70;
    let shown = sample.variables().len().min(4);
    let panels = canvas
        .titled(&format!("Gibbs measure at tau = {}", sample.tau()), ("sans-serif", 21))?
        .split_evenly((shown.div_ceil(2), shown.min(2)));
    for (i, panel) in panels.iter().enumerate().take(shown) {
        let side = span(sample.draws().iter().map(|draw| draw[i]), 0.03);
        let width = (side.end - side.start) / BINS as f64;
        let mut density = [0.0; BINS];
        for draw in sample.draws() {
            density[(((draw[i] - side.start) / width) as usize).min(BINS - 1)] +=
                1.0 / (width * sample.draws().len() as f64);
        }
        let mut chart =
            chart!(panel, "", side.clone(), 0.0..span(density, 0.05).end, &sample.variables()[i], "density");
        let edge = |bin: usize| side.start + width * bin as f64;
        chart.draw_series(
            (0..BINS)
                .map(|bin| Rectangle::new([(edge(bin), 0.0), (edge(bin + 1), density[bin])], INK.mix(0.8).filled())),
        )?;
    }
    Ok(())
}

/// The moments of a run that have a number, against the work done.
fn course(solution: &Solution, of: fn(&Moment) -> Option<f64>) -> Vec<(f64, f64)> {
    let moments = solution.run().history().iter();
    moments.filter_map(|moment| Some((moment.chain_steps().max(1) as f64, of(moment)?))).collect()
}

/// The best value so far, and the bound on it that was proved in the end.
pub fn gap(canvas: &Canvas, solution: &Solution) -> Drawn {
    let mut points = course(solution, Moment::best);
    points.extend(solution.value().map(|value| (solution.run().chain_steps().max(1) as f64, value)));
    let bound = if solution.sense() == Sense::Maximize { solution.upper() } else { solution.lower() };
    // A run that is at its best from the start would otherwise get an axis of ten-digit numbers.
    let heights = span(points.iter().map(|point| point.1).chain(bound).flat_map(|y| [0.99 * y, 1.01 * y]), 0.1);
    let steps = decades(points.iter().map(|point| point.0).chain([1.0]));
    let mut chart = chart!(canvas, "", steps.clone().log_scale(), heights, "steps of all chains", "best value");
    chart.draw_series(LineSeries::new(points, INK.filled().stroke_width(2)).point_size(3))?;
    if let Some(bound) = bound {
        chart.draw_series([DashedPathElement::new(
            [(steps.start, bound), (steps.end, bound)],
            6,
            4,
            ACCENT.stroke_width(2),
        )])?;
        chart.draw_series([EmptyElement::at((steps.start, bound))
            + Text::new("proved bound", (6, -18), FONT.into_font().color(&ACCENT))])?;
    }
    Ok(())
}

pub fn cooling(canvas: &Canvas, solution: &Solution) -> Drawn {
    let points = course(solution, Moment::temperature);
    let heights = 0.0..span(points.iter().map(|point| point.1).chain([0.0]), 0.05).end;
    let steps = decades(points.iter().map(|point| point.0));
    let mut chart = chart!(canvas, "", steps.log_scale(), heights, "steps of all chains", "temperature");
    chart.draw_series(LineSeries::new(points, ACCENT.stroke_width(2))).map(drop)
}

/// A labelled curve for each value of a grid's other axes. It is broken where a row has no number.
pub fn sweep(canvas: &Canvas, [x, y]: [&str; 2], is_logarithmic: bool, curves: &[Curve]) -> Drawn {
    if is_logarithmic {
        let in_decades =
            |(label, points): &Curve| (label.clone(), points.iter().map(|&(x, y)| (x.log10(), y)).collect());
        return sweep(
            canvas,
            [&format!("log10({x})"), y],
            false,
            &curves.iter().map(in_decades).collect::<Vec<Curve>>(),
        );
    }
    let points = || curves.iter().flat_map(|(_, points)| points);
    let mut chart =
        chart!(canvas, "", span(points().map(|point| point.0), 0.03), span(points().map(|point| point.1), 0.08), x, y);
    for (k, (label, points)) in curves.iter().enumerate() {
        let style = colour(k, curves.len()).filled().stroke_width(2);
        let size = if points.len() > 100 { 0 } else { 3 };
        let runs = points.split(|point| point.1.is_nan());
        let series = chart.draw_series(runs.flat_map(|run| LineSeries::new(run.to_vec(), style).point_size(size)))?;
        if curves.len() > 1 && k % curves.len().div_ceil(MOST_LABELS) == 0 {
            series.label(label).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
    }
    if curves.len() < 2 {
        return Ok(());
    }
    chart.configure_series_labels().label_font(FONT).background_style(WHITE.mix(0.8)).border_style(GREY).draw()
}
