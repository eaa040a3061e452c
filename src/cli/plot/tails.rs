//! Tails against time, on logarithmic axes, beside the theorem's slope.

use super::canvas::{Canvas, Drawn, FONT, GREY, MOST_LABELS, chart, colour, decades, tick};
use crate::{Method, Tail, TailPoint};
use plotters::element::DashedPathElement;
use plotters::prelude::*;

fn short(x: f64) -> String {
    tick(&format!("{x:.3e}").parse().unwrap_or(x))
}

fn rows(tail: &Tail) -> impl DoubleEndedIterator<Item = &TailPoint> {
    tail.tail().iter().filter(|row| row.probability() > 1e-100)
}

fn points(tail: &Tail) -> impl Iterator<Item = (f64, f64)> {
    rows(tail).map(|row| (row.t(), row.probability()))
}

/// A line of the theorem's slope through the last point, since its height is unknown.
fn guide(tail: &Tail) -> Option<[(f64, f64); 2]> {
    let rate = tail.theory().rate()?;
    let last = rows(tail).next_back()?;
    let first = rows(tail).find(|row| row.t() >= 1.0)?;
    Some([(last.t(), last.probability()), (first.t(), last.probability() * (last.t() / first.t()).powf(rate))])
}

/// What all the tails have in common.
fn title(tails: &[(String, Tail)]) -> String {
    let facts: [fn(&Tail) -> String; 3] = [
        |tail| tail.run().map_or(Method::Langevin, |run| run.method()).to_string(),
        |tail| {
            tail.schedule().map_or(format!("E = {}", short(tail.theory().e())), |formula| format!("tau = {formula}"))
        },
        |tail| format!("delta = {}", short(tail.theory().delta())),
    ];
    let common = facts.iter().filter_map(|fact| {
        let first = fact(&tails.first()?.1);
        tails.iter().all(|(_, tail)| fact(tail) == first).then_some(first)
    });
    common.collect::<Vec<_>>().join(", ")
}

/// Each tail has a label, which is empty if it stands alone.
pub fn tails(canvas: &Canvas, tails: &[(String, Tail)]) -> Drawn {
    let all = || tails.iter().flat_map(|(_, tail)| points(tail).chain(guide(tail).into_iter().flatten()));
    let times = decades(all().map(|point| point.0));
    let heights = decades(all().map(|point| point.1));
    let floor = heights.start;
    let mut chart = chart!(canvas, &title(tails), times.log_scale(), heights.log_scale(), "t", "P(f > min f + delta)");
    for (k, (label, tail)) in tails.iter().enumerate() {
        let ink = colour(k, tails.len());
        let line = ink.stroke_width(2);
        let process = if tail.run().is_some() { "chains, with one standard error" } else { "continuous process" };
        let slope = tail.theory().rate().map_or(String::new(), |rate| format!("; theorem's slope -{rate:.3}"));
        let series = chart.draw_series(LineSeries::new(points(tail), line.filled()).point_size(3))?;
        if k % tails.len().div_ceil(MOST_LABELS) == 0 {
            series
                .label(format!("{}{slope}", if label.is_empty() { process } else { label }))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
        }
        chart.draw_series(rows(tail).filter_map(|row| {
            let p = row.probability();
            let error = row.standard_error()?;
            Some(ErrorBar::new_vertical(row.t(), (p - error).max(floor), p, p + error, ink, 8))
        }))?;
        chart
            .draw_series(guide(tail).map(|guide| DashedPathElement::new(guide, 8, 5, ink.mix(0.6).stroke_width(2))))?;
    }
    if tails.iter().any(|(_, tail)| guide(tail).is_some()) {
        chart
            .draw_series(None::<Circle<(f64, f64), u32>>)?
            .label("the theorem's slope; its height is unknown")
            .legend(|(x, y)| DashedPathElement::new([(x, y), (x + 20, y)], 8, 5, GREY.stroke_width(2)));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(FONT)
        .background_style(WHITE.mix(0.8))
        .border_style(GREY)
        .draw()
}
