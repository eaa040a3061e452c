//! The disconnectivity graph: each minimum is a branch, which joins a lower one's at the height of its way out.

use super::canvas::{ACCENT, Canvas, Drawn, FONT, INK, span, ticks};
use crate::Landscape;
use plotters::prelude::*;

const MOST_MINIMA: usize = 150;

pub fn draw(canvas: &Canvas, landscape: &Landscape, title: &str) -> Drawn {
    let points = landscape.critical_points();
    let count = points.iter().filter(|point| point.is_optimum()).count();
    let value = |k: usize| points[k].value().unwrap_or(0.0);
    // Passes are listed in the order in which they are flooded. Each basin keeps its minima from left to right.
    let mut basins: Vec<Vec<usize>> = (0..count).map(|k| vec![k]).collect();
    let mut basin_of: Vec<usize> = (0..count).collect();
    let mut joints = Vec::new();
    let passes = points.iter().enumerate().filter_map(|(pass, point)| Some((pass, point.joins()?, point.also_joins())));
    let pairs = passes.flat_map(|(pass, [one, other], more)| {
        [other].into_iter().chain(more.iter().copied()).map(move |other| (pass, [one, other]))
    });
    for (pass, ends) in pairs {
        let low = basin_of[ends[0]].min(basin_of[ends[1]]);
        let high = basin_of[ends[0]].max(basin_of[ends[1]]);
        if low != high {
            let joined = std::mem::take(&mut basins[high]);
            joined.iter().for_each(|&minimum| basin_of[minimum] = low);
            let at = if joints.len() % 2 == 0 { basins[low].len() } else { 0 };
            basins[low].splice(at..at, joined);
            if high < MOST_MINIMA {
                joints.push((high, low, value(pass)));
            }
        }
    }
    let order: Vec<usize> = basins.concat().into_iter().filter(|&minimum| minimum < MOST_MINIMA).collect();
    let x = |minimum: usize| order.iter().position(|&other| other == minimum).unwrap_or(0) as f64;
    let heights = span(order.iter().map(|&minimum| value(minimum)).chain(joints.iter().map(|joint| joint.2)), 0.08);
    let top = if landscape.sense() == crate::Sense::Maximize { heights.start } else { heights.end };
    let mut builder = ChartBuilder::on(canvas);
    builder.caption(title, ("sans-serif", 21)).margin(14).y_label_area_size(84);
    let mut chart = builder.build_cartesian_2d(-1.0..order.len() as f64, heights)?;
    let ticks = ticks(chart.y_range());
    chart.configure_mesh().disable_mesh().label_style(FONT).y_desc("f").y_label_formatter(&ticks).draw()?;
    for &minimum in &order {
        let joint = joints.iter().find(|joint| joint.0 == minimum);
        let (onto, height) = joint.map_or((minimum, top), |&(_, low, height)| (low, height));
        let is_deepest = landscape.deepest_trap() == Some(minimum);
        let foot = (x(minimum), value(minimum));
        let colour = if is_deepest { ACCENT } else { INK };
        chart.draw_series([PathElement::new([foot, (foot.0, height), (x(onto), height)], colour.stroke_width(2))])?;
        chart.draw_series([Circle::new(foot, 4, colour.filled())])?;
        let label = Text::new("\u{a0}E*", (foot.0, 0.5 * (foot.1 + height)), FONT.into_font().color(&ACCENT));
        chart.draw_series(is_deepest.then_some(label))?;
    }
    Ok(())
}
