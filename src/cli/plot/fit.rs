//! A fit's data, curves and bands above its residuals; and complex data in their plane.

use super::canvas::{Canvas, Chart, Drawn, FONT, GREY, MOST_LABELS, colour, span, tick, ticks};
use crate::api::fit::drawing::{CurvePoint, Dot, Drawing, Series};
use plotters::prelude::*;
use std::ops::Range;

/// An axis is logarithmic if over this share of the numbers would lie in that share of a linear one.
const CROWDED: (f64, f64) = (0.25, 0.02);
/// With more rows than this, dots are smaller.
const MOST_LARGE_DOTS: usize = 150;
/// With more rows than this, error bars would hide the dots.
const MOST_BARS: usize = 400;
/// Responses whose sizes differ by more than this factor get panels of their own, up to so many.
const UNLIKE: f64 = 20.0;
const MOST_PANELS: usize = 4;

#[derive(Clone)]
struct Axis {
    title: String,
    range: Range<f64>,
    /// On a logarithmic axis, the power of ten at which a zero is drawn, if there is one.
    decades: Option<Option<f64>>,
}

impl Axis {
    fn linear(title: &str, numbers: impl IntoIterator<Item = f64>, margin: f64) -> Self {
        Self { title: title.into(), range: span(numbers, margin), decades: None }
    }

    /// Doses and frequencies are often spaced by decades, which a linear axis would pile up at one end.
    fn suiting(title: &str, numbers: &[f64], margin: f64, may_hold_zero: bool) -> Self {
        let positive = || numbers.iter().copied().filter(|&x| x > 0.0);
        let least = positive().fold(f64::MAX, f64::min);
        let most = positive().fold(0.0, f64::max);
        let is_crowded = positive().filter(|&x| x < CROWDED.1 * most).count() as f64 > CROWDED.0 * numbers.len() as f64;
        if !is_crowded || numbers.iter().any(|&x| x < 0.0 || (x == 0.0 && !may_hold_zero)) {
            return Self::linear(title, numbers.iter().copied(), margin);
        }
        let zero = numbers.contains(&0.0).then(|| (least.log10() - 0.5).floor());
        Self { title: title.into(), range: span(positive().map(f64::log10).chain(zero), margin), decades: Some(zero) }
    }

    fn place(&self, x: f64) -> f64 {
        match self.decades {
            Some(zero) => x.log10().max(zero.unwrap_or(f64::NEG_INFINITY)),
            None => x,
        }
    }

    fn within(&self, x: f64) -> f64 {
        self.place(x).clamp(self.range.start, self.range.end)
    }

    fn label(&self, place: &f64) -> String {
        match self.decades {
            Some(zero) if zero == Some(place.round()) => "0".into(),
            Some(_) => tick(&10f64.powf(place.round())),
            None => ticks(self.range.clone())(place),
        }
    }

    /// On a logarithmic axis, so few that each is a whole power.
    fn labels(&self, most: usize) -> usize {
        self.decades.map_or(most, |_| most.min((self.range.end - self.range.start) as usize + 1))
    }
}

fn chart<'a, 'b>(
    area: &'a Canvas<'b>,
    x: &Axis,
    y: &Axis,
) -> Result<Chart<'a, 'b>, DrawingAreaErrorKind<std::io::Error>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(8).margin_right(24).x_label_area_size(if x.title.is_empty() { 6 } else { 46 }).y_label_area_size(88);
    let mut chart = builder.build_cartesian_2d(x.range.clone(), y.range.clone())?;
    let across = |place: &f64| if x.title.is_empty() { String::new() } else { x.label(place) };
    let up = |place: &f64| y.label(place);
    let (width, height) = area.dim_in_pixel();
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh().x_labels(x.labels(width as usize / 90)).y_labels(y.labels((height as usize / 45).max(4)));
    mesh.label_style(FONT)
        .x_desc(&x.title)
        .y_desc(&y.title)
        .x_label_formatter(&across)
        .y_label_formatter(&up)
        .draw()?;
    Ok(chart)
}

/// The runs of a curve that lie within the chart.
fn runs(points: impl Iterator<Item = (f64, f64)>, x: &Axis, y: &Axis) -> Vec<Vec<(f64, f64)>> {
    let points: Vec<(f64, f64)> = points.map(|(a, b)| (x.place(a), y.place(b))).collect();
    points
        .split(|(a, b)| !x.range.contains(a) || !y.range.contains(b))
        .filter(|run| run.len() > 1)
        .map(<[_]>::to_vec)
        .collect()
}

/// In the corner that has the fewest of these points.
fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>, points: &[(f64, f64)], x: &Axis, y: &Axis) -> Drawn {
    let share = |axis: &Axis, place: f64| (place - axis.range.start) / (axis.range.end - axis.range.start);
    let crowd = |right: bool, upper: bool| {
        let is_near = |share: f64, is_high: bool| if is_high { share > 0.65 } else { share < 0.35 };
        points.iter().filter(|(a, b)| is_near(share(x, *a), right) && is_near(share(y, *b), upper)).count()
    };
    use SeriesLabelPosition::*;
    let corners =
        [(UpperRight, true, true), (UpperLeft, false, true), (LowerRight, true, false), (LowerLeft, false, false)];
    let (corner, ..) =
        corners.into_iter().min_by_key(|&(_, right, upper)| crowd(right, upper)).expect("there are four");
    let mut labels = chart.configure_series_labels();
    labels.position(corner).label_font((FONT.0, 14)).background_style(WHITE.mix(0.85)).border_style(GREY).draw()
}

fn all_dots(series: &[Series]) -> impl Iterator<Item = &Dot> {
    series.iter().flat_map(|series| &series.dots)
}

struct Figure<'a> {
    all: &'a [Series],
    x: Axis,
    rows: usize,
}

impl Figure<'_> {
    fn dot(&self, at: (f64, f64), k: usize) -> Circle<(f64, f64), i32> {
        Circle::new(at, if self.rows > MOST_LARGE_DOTS { 2 } else { 3 }, colour(k, self.all.len()).mix(0.7).filled())
    }

    /// One series alone has a dark line, which stands out from its dots.
    fn line(&self, k: usize) -> RGBColor {
        if self.all.len() == 1 { RGBColor(40, 40, 40) } else { colour(k, self.all.len()) }
    }

    /// The vertical axis for these series. It holds their data, error bars and components.
    fn vertical_axis(&self, title: &str, shown: &[&Series]) -> Axis {
        let dots = shown.iter().flat_map(|series| &series.dots);
        let heights: Vec<f64> = dots.clone().map(|dot| dot.observed).collect();
        let components = shown.iter().flat_map(|series| &series.components);
        let axis = Axis::suiting(title, &heights, 0.06, false);
        // A peak on a flat floor is crowded there too, so the places must also go by decades.
        if axis.decades.is_some() && self.x.decades.is_some() && components.clone().next().is_none() {
            return axis;
        }
        let bars = dots.flat_map(|dot| [dot.observed, dot.fitted, dot.observed - dot.sigma, dot.observed + dot.sigma]);
        let near_data = span(heights, 1.0);
        let parts = components.flat_map(|(_, values)| values).copied().filter(|value| near_data.contains(value));
        Axis::linear(title, bars.chain(parts), 0.06)
    }

    fn band(&self, chart: &mut Chart, k: usize, y: &Axis) -> Drawn {
        let x = &self.x;
        let is_drawn = |point: &&CurvePoint| {
            [point.x, point.y, point.lower, point.upper].into_iter().all(f64::is_finite)
                && x.range.contains(&x.place(point.x))
        };
        let points = self.all[k].curve.iter().filter(is_drawn);
        let lower = points.clone().map(|point| (x.place(point.x), y.within(point.lower)));
        let upper = points.map(|point| (x.place(point.x), y.within(point.upper)));
        let outline: Vec<(f64, f64)> = lower.chain(upper.rev()).filter(|(_, height)| !height.is_nan()).collect();
        let shade = self.line(k).mix(0.2).filled();
        let drawn = chart.draw_series([Polygon::new(outline, shade)])?;
        if self.all.len() == 1 {
            drawn
                .label("95% confidence band")
                .legend(move |(a, b)| Rectangle::new([(a, b - 5), (a + 20, b + 5)], shade));
        }
        Ok(())
    }

    fn components(&self, chart: &mut Chart, series: &Series, y: &Axis) -> Drawn {
        for (j, (name, values)) in series.components.iter().enumerate() {
            let style = colour(j + 1, series.components.len() + 1).stroke_width(1);
            let paths = runs(series.curve.iter().map(|point| point.x).zip(values.iter().copied()), &self.x, y);
            let drawn = chart.draw_series(paths.into_iter().map(|run| PathElement::new(run, style)))?;
            if series.components.len() < MOST_LABELS - 3 {
                drawn.label(name).legend(move |(a, b)| PathElement::new([(a, b), (a + 20, b)], style));
            }
        }
        Ok(())
    }

    fn error_bars(&self, chart: &mut Chart, k: usize, y: &Axis) -> Drawn {
        let ink = colour(k, self.all.len()).mix(0.6);
        let floor = if y.decades.is_some() { 0.0 } else { f64::NEG_INFINITY };
        let bar = |dot: &Dot| {
            let ends = [dot.observed - dot.sigma, dot.observed + dot.sigma];
            PathElement::new(ends.map(|end| (self.x.place(dot.x), y.within(end.max(floor)))), ink)
        };
        chart.draw_series(self.all[k].dots.iter().filter(|dot| dot.sigma.is_finite()).map(bar)).map(drop)
    }

    /// What a legend calls a series, in a panel of so many different responses.
    fn name(&self, series: &Series, responses: usize) -> String {
        if self.all.len() == 1 {
            "data".into()
        } else if series.group.is_empty() {
            series.title.clone()
        } else if responses > 1 {
            format!("{}, {}", series.title, series.group)
        } else {
            series.group.clone()
        }
    }

    fn panel(&self, area: &Canvas, which: &[usize]) -> Drawn {
        let shown: Vec<&Series> = which.iter().map(|&k| &self.all[k]).collect();
        let mut titles: Vec<&str> = shown.iter().map(|series| &*series.title).collect();
        titles.dedup();
        let y = self.vertical_axis(&titles.join(", "), &shown);
        let x = Axis { title: String::new(), ..self.x.clone() };
        let mut chart = chart(area, &x, &y)?;
        let mut points = Vec::new();
        for (&k, series) in which.iter().zip(shown) {
            self.band(&mut chart, k, &y)?;
            self.components(&mut chart, series, &y)?;
            if self.rows <= MOST_BARS {
                self.error_bars(&mut chart, k, &y)?;
            }
            let dots: Vec<(f64, f64)> = series.dots.iter().map(|dot| (x.place(dot.x), y.place(dot.observed))).collect();
            let drawn = chart.draw_series(dots.iter().map(|&at| self.dot(at, k)))?;
            if k % self.all.len().div_ceil(MOST_LABELS) == 0 {
                let ink = colour(k, self.all.len()).filled();
                drawn.label(self.name(series, titles.len())).legend(move |(a, b)| Circle::new((a + 10, b), 3, ink));
            }
            let line = self.line(k).stroke_width(2);
            let paths = runs(series.curve.iter().map(|point| (point.x, point.y)), &x, &y);
            let drawn = chart.draw_series(paths.into_iter().map(|run| PathElement::new(run, line)))?;
            if self.all.len() == 1 {
                drawn.label("fit").legend(move |(a, b)| PathElement::new([(a, b), (a + 20, b)], line));
            }
            points.extend(dots);
        }
        if which.len() == 1 && self.all.len() > 1 { Ok(()) } else { legend(&mut chart, &points, &x, &y) }
    }

    fn residuals(&self, area: &Canvas) -> Drawn {
        let miss = |dot: &Dot| (dot.observed - dot.fitted) / if dot.sigma.is_nan() { 1.0 } else { dot.sigma };
        let is_weighted = self.all[0].dots.iter().any(|dot| dot.sigma.is_finite());
        let misses = all_dots(self.all).flat_map(|dot| [miss(dot), -miss(dot)]);
        let y = Axis::linear(if is_weighted { "residual / σ" } else { "residual" }, misses, 0.1);
        let mut chart = chart(area, &self.x, &y)?;
        chart.draw_series([PathElement::new([(self.x.range.start, 0.0), (self.x.range.end, 0.0)], GREY)])?;
        for (k, series) in self.all.iter().enumerate() {
            chart.draw_series(series.dots.iter().map(|dot| self.dot((self.x.place(dot.x), miss(dot)), k)))?;
        }
        Ok(())
    }

    /// One unit is as long on both axes, so that a circle is one.
    fn plane(&self, area: &Canvas) -> Drawn {
        let (real, imaginary) = self.all.split_at(self.all.len() / 2);
        let [mut x, mut y] =
            [real, imaginary].map(|part| Axis::linear(&part[0].title, all_dots(part).map(|dot| dot.observed), 0.08));
        let (width, height) = area.dim_in_pixel();
        let pixels = [f64::from(width) - 120.0, f64::from(height) - 62.0];
        let per_pixel = ((x.range.end - x.range.start) / pixels[0]).max((y.range.end - y.range.start) / pixels[1]);
        for (axis, pixels) in [&mut x, &mut y].into_iter().zip(pixels) {
            let middle = axis.range.start.midpoint(axis.range.end);
            axis.range = middle - per_pixel * pixels / 2.0..middle + per_pixel * pixels / 2.0;
        }
        let mut chart = chart(area, &x, &y)?;
        for (k, (a, b)) in real.iter().zip(imaginary).enumerate() {
            chart.draw_series(a.dots.iter().zip(&b.dots).map(|(a, b)| self.dot((a.observed, b.observed), k)))?;
            let paths = runs(a.curve.iter().zip(&b.curve).map(|(a, b)| (a.y, b.y)), &x, &y);
            let line = if real.len() == 1 { BLACK } else { self.line(k) };
            chart.draw_series(paths.into_iter().map(|run| PathElement::new(run, line.stroke_width(2))))?;
        }
        Ok(())
    }

    /// The series of each panel.
    fn panels(&self) -> Vec<Vec<usize>> {
        let all: Vec<usize> = (0..self.all.len()).collect();
        let by_title: Vec<Vec<usize>> =
            all.chunk_by(|&a, &b| self.all[a].title == self.all[b].title).map(<[_]>::to_vec).collect();
        let size = |panel: &Vec<usize>| {
            panel.iter().flat_map(|&k| &self.all[k].dots).map(|dot| dot.observed.abs()).fold(0.0, f64::max)
        };
        let least = by_title.iter().map(size).fold(f64::MAX, f64::min);
        let most = by_title.iter().map(size).fold(0.0, f64::max);
        if most > UNLIKE * least && by_title.len() <= MOST_PANELS { by_title } else { vec![all] }
    }
}

pub fn draw(canvas: &Canvas, drawing: &Drawing) -> Drawn {
    let places: Vec<f64> = all_dots(&drawing.series).map(|dot| dot.x).collect();
    let figure =
        Figure { all: &drawing.series, x: Axis::suiting(&drawing.x_title, &places, 0.03, true), rows: places.len() };
    let (plane, rest) =
        canvas.split_horizontally(if drawing.is_complex { canvas.dim_in_pixel().0 * 9 / 20 } else { 0 });
    if drawing.is_complex {
        figure.plane(&plane)?;
    }
    let (above, below) = rest.split_vertically(rest.dim_in_pixel().1 * 7 / 10);
    let panels = figure.panels();
    for (area, which) in above.split_evenly((panels.len(), 1)).iter().zip(&panels) {
        figure.panel(area, which)?;
    }
    figure.residuals(&below)
}
