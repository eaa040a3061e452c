//! What all pictures share: colours, axes and ticks.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use std::ops::Range;

pub type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

// From the palette of Okabe and Ito, which colour-blind readers can tell apart.
pub const INK: RGBColor = RGBColor(0, 114, 178);
pub const ACCENT: RGBColor = RGBColor(213, 94, 0);
const OTHER_COLOURS: [RGBColor; 5] =
    [RGBColor(0, 158, 115), RGBColor(204, 121, 167), RGBColor(230, 159, 0), RGBColor(86, 180, 233), BLACK];
pub const GREY: RGBColor = RGBColor(110, 110, 110);
/// For what is not feasible.
pub const SHADE: RGBColor = RGBColor(228, 228, 228);
pub const FONT: (&str, u32) = ("sans-serif", 17);

/// The most curves that a legend names.
pub const MOST_LABELS: usize = 10;

/// For the curve `k` of `count`: a colour of its own while the palette lasts, and otherwise a shade between two.
pub fn colour(k: usize, count: usize) -> RGBColor {
    let palette = [&[INK, ACCENT][..], &OTHER_COLOURS].concat();
    if count <= palette.len() {
        return palette[k];
    }
    let share = k as f64 / (count - 1) as f64;
    let mix = |from: u8, to: u8| (f64::from(from) * (1.0 - share) + f64::from(to) * share) as u8;
    RGBColor(mix(INK.0, ACCENT.0), mix(INK.1, ACCENT.1), mix(INK.2, ACCENT.2))
}

/// Holds the positive numbers on a logarithmic axis.
pub fn decades(numbers: impl Iterator<Item = f64>) -> Range<f64> {
    let exponents = span(numbers.map(|x| x.log10().min(100.0)).filter(|&exponent| exponent > -100.0), 0.0);
    0.99 * 10f64.powf(exponents.start.floor())..1.01 * 10f64.powf(exponents.end.ceil())
}

/// Holds the finite numbers with a margin, and is never empty or so wide that an axis cannot be drawn.
pub fn span(numbers: impl IntoIterator<Item = f64>, margin: f64) -> Range<f64> {
    let finite = numbers.into_iter().filter(|x| x.is_finite()).map(|x| x.clamp(-1e150, 1e150));
    let (lo, hi) = finite.fold((f64::MAX, f64::MIN), |(lo, hi), x| (lo.min(x), hi.max(x)));
    let (lo, hi) = if lo > hi { (0.0, 0.0) } else { (lo, hi) };
    let is_flat = hi - lo <= 1e-12 * hi.abs().max(1e-130);
    let pad = if is_flat { (0.1 * hi.abs()).max(1.0) } else { margin * (hi - lo) };
    lo - pad..hi + pad
}

/// The shortest spelling of a tick, which hides the rounding error in its place.
pub fn tick(x: &f64) -> String {
    let x: f64 = format!("{x:.11e}").parse().unwrap_or(*x);
    if x == 0.0 || (1e-3..1e5).contains(&x.abs()) { format!("{}", x + 0.0) } else { format!("{x:e}") }
}

/// The tick at zero comes out of a sum, with a rounding error that is all its digits.
pub fn ticks(axis: Range<f64>) -> impl Fn(&f64) -> String {
    move |x| tick(if axis.start <= 0.0 && x.abs() < 1e-9 * (axis.end - axis.start) { &0.0 } else { x })
}

/// The first sentence of a report, without the coordinates if it is too long for a picture.
pub fn title_of(report: &str) -> String {
    const LONGEST: usize = 72;
    let line = report.lines().next().unwrap_or_default().replace("the global ", "");
    let line = line.split(". ").next().unwrap_or_default();
    let title = match (line.split_once(" at "), line.rsplit_once(": ")) {
        (Some((value, _)), Some((_, verdict))) if line.chars().count() > LONGEST => format!("{value}: {verdict}"),
        _ => line.into(),
    };
    if title.chars().count() > LONGEST { title.chars().take(LONGEST - 1).chain(['…']).collect() } else { title }
}

/// A titled chart with labelled axes. It is a macro because each kind of axis has a type of its own.
macro_rules! chart {
    ($canvas:expr, $title:expr, $x:expr, $y:expr, $x_name:expr, $y_name:expr) => {{
        let mut builder = ChartBuilder::on($canvas);
        if !$title.is_empty() {
            builder.caption($title, ("sans-serif", 21));
        }
        let mut chart = builder
            .margin(14)
            .margin_right(30)
            .x_label_area_size(48)
            .y_label_area_size(84)
            .build_cartesian_2d($x, $y)?;
        let x_ticks = super::canvas::ticks(chart.x_range());
        let y_ticks = super::canvas::ticks(chart.y_range());
        let mut mesh = chart.configure_mesh();
        let (width, height) = $canvas.dim_in_pixel();
        let room = |pixels: u32| (pixels as usize).clamp(3, 8);
        mesh.disable_mesh()
            .x_labels(room(width / 95))
            .y_labels(room(height / 55))
            .label_style(super::canvas::FONT)
            .x_desc($x_name)
            .y_desc($y_name);
        mesh.x_label_formatter(&x_ticks).y_label_formatter(&y_ticks).draw()?;
        chart
    }};
}
pub(super) use chart;
