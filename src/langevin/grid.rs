//! Cells for the Fokker-Planck equation: a window that holds nearly all the mass, finest where the function is low.

use crate::budget::Budget;
use crate::interval::Interval;
use crate::nlp::Nlp;

/// Mass this many temperatures above the highest level of interest is left out: its density is down by 5e-5.
const RIM: f64 = 10.0;
/// The places along a variable at which the need for cells is measured, and the steps across the other one at each.
const PROFILE: usize = 4000;
const ACROSS: u32 = 150;
/// The window grows by this share of its width in each round. So many rounds widen it 1e25 times.
const GROWTH: f64 = 0.03;
const MOST_ROUNDS: usize = 2000;
/// A window that is a point counts as this share of the unit wide, and that share of its place, so that it can grow.
const SEED_OF_UNIT: f64 = 1e-7;
const SEED_OF_PLACE: f64 = 1e-13;
/// Cells widen by this share for each temperature of height above the highest level of interest.
const COARSENING: f64 = 0.4;

/// The cells' edges along one variable.
pub struct Edges(pub Vec<f64>);

impl Edges {
    pub fn cells(&self) -> usize {
        self.0.len() - 1
    }

    pub fn width(&self, cell: usize) -> f64 {
        self.0[cell + 1] - self.0[cell]
    }

    pub fn centre(&self, cell: usize) -> f64 {
        0.5 * (self.0[cell] + self.0[cell + 1])
    }

    /// Shares a unit of mass between the two nearest cells, so that its mean is `x`.
    pub fn share(&self, x: f64) -> [(usize, f64); 2] {
        let below = (0..self.cells()).rfind(|&cell| self.centre(cell) <= x).unwrap_or(0);
        let above = (below + 1).min(self.cells() - 1);
        let gap = self.centre(above) - self.centre(below);
        let weight = if above == below { 0.0 } else { ((x - self.centre(below)) / gap).max(0.0) };
        [(below, 1.0 - weight), (above, weight)]
    }
}

/// The least value over the other variable's window, if there is another.
fn lowest(nlp: &Nlp, window: &[Interval], i: usize, at: f64) -> f64 {
    let mut x = vec![at; window.len()];
    let mut evaluator = nlp.compiled.evaluator();
    let Some(other) = (0..window.len()).find(|&other| other != i) else { return evaluator.value_at(&x) };
    let values = (0..=ACROSS).map(|k| {
        x[other] = window[other].lo + window[other].width() * f64::from(k) / f64::from(ACROSS);
        evaluator.value_at(&x)
    });
    values.fold(f64::INFINITY, f64::min)
}

/// How finely each stretch of each variable needs to be cut.
pub struct Layout {
    window: Vec<Interval>,
    /// For each variable, the running total of the need along the window.
    needs: Vec<Vec<f64>>,
}

/// Grows a box from the landmarks until each face is above `rim` or at a bound. `None` if it never stops.
pub fn window(nlp: &Nlp, landmarks: &[Vec<f64>], rim: f64, budget: &Budget) -> Option<Vec<Interval>> {
    let axes = &nlp.region.axes;
    let hull = |i: usize| landmarks.iter().fold(Interval::EMPTY, |hull, x| hull.hull(Interval::point(x[i])));
    let mut window: Vec<Interval> = (0..axes.len()).map(hull).collect();
    for _ in (0..=MOST_ROUNDS).take_while(|_| !budget.is_over()) {
        let before = window.clone();
        for (i, axis) in axes.iter().enumerate() {
            let step = GROWTH * window[i].width().max(SEED_OF_UNIT * axis.unit + SEED_OF_PLACE * window[i].magnitude());
            let [down, up] = [window[i].lo, window[i].hi].map(|end| lowest(nlp, &window, i, end) < rim);
            window[i] = (window[i] + Interval::new(-step * f64::from(down), step * f64::from(up))).meet(axis.range);
        }
        if window == before {
            return window.iter().all(|side| side.width() > 0.0).then_some(window);
        }
    }
    None
}

impl Layout {
    /// Holds the `landmarks`, and all round them that is not far above `top` at the temperature `hottest`.
    /// `None` if no window does, or the budget ends first.
    pub fn new(nlp: &Nlp, landmarks: &[Vec<f64>], top: f64, hottest: f64, budget: &Budget) -> Option<Self> {
        let window = window(nlp, landmarks, top + RIM * hottest, budget)?;
        let mut needs = Vec::new();
        for (i, side) in window.iter().enumerate() {
            let mut total = 0.0;
            let mut totals = Vec::with_capacity(PROFILE);
            for k in 0..PROFILE {
                if budget.is_over() {
                    return None;
                }
                let x = side.lo + side.width() * (k as f64 + 0.5) / PROFILE as f64;
                let height = (lowest(nlp, &window, i, x) - top).clamp(0.0, RIM * hottest) / hottest;
                total += 1.0 / (1.0 + COARSENING * if height.is_nan() { RIM } else { height });
                totals.push(total);
            }
            needs.push(totals);
        }
        Some(Self { window, needs })
    }

    /// A variable that the problem does not have gets one cell.
    pub fn edges(&self, i: usize, cells: usize) -> Edges {
        let Some(totals) = self.needs.get(i) else { return Edges(vec![0.0, 1.0]) };
        let edge = |k: usize| {
            let wanted = totals[PROFILE - 1] * k as f64 / cells as f64;
            let at = totals.partition_point(|&total| total < wanted).min(PROFILE - 1);
            let before = if at == 0 { 0.0 } else { totals[at - 1] };
            let place = at as f64 + (wanted - before) / (totals[at] - before);
            self.window[i].lo + self.window[i].width() * place / PROFILE as f64
        };
        Edges((0..=cells).map(edge).collect())
    }
}
