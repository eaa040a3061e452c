//! Mixed-integer rounding, with the divisor and the complements that cut deepest (Marchand and Wolsey 2001).
//!
//! Let `sum a z <= b`, with no `z` negative, and let `f` be the fraction of `b`. Then `floor(b)` is at least the sum of
//! `(floor(a) + max(0, frac(a) - f)/(1 - f)) z` over the whole `z`, and of `min(0, a) z/(1 - f)` over the others.

use super::aggregate::Sum;
use super::base::Base;
use super::site::{AT_THE_LIMIT, FRACTIONAL, Site};
use crate::interval::round::{add_down, add_up, div_down, div_up};
use crate::relax::form::LinearRow;
use crate::sorting::SortByValue;

/// The most divisors and the most complements that are tried.
const MOST_TRIES: usize = 8;
/// The best divisor is also tried over these.
const REFINEMENTS: [f64; 3] = [2.0, 4.0, 8.0];
/// Past this, too few digits are left for the fraction of a limit.
const LARGEST_LIMIT: f64 = 1e9;
/// A cut must be at least this deep to be derived.
const LEAST_DEPTH: f64 = 1e-4;

/// A base in doubles, on which to try divisors.
struct Sketch {
    /// For each whole part: its place in the base, its weight, its value and its scale.
    whole: Vec<(usize, f64, f64, f64)>,
    /// For the other parts that have negative weights: their sum, and the squared length of those weights.
    real: [f64; 2],
    limit: f64,
}

impl Sketch {
    fn of(base: &Base) -> Self {
        let mut sketch = Self { whole: Vec::new(), real: [0.0; 2], limit: base.limit() };
        for (k, part) in base.parts.iter().enumerate() {
            if part.is_whole {
                sketch.whole.push((k, part.weight(), part.distance(), part.scale));
            } else if part.weight() < 0.0 {
                sketch.real[0] += part.weight() * part.distance();
                sketch.real[1] += (part.weight() * part.scale).powi(2);
            }
        }
        sketch
    }

    /// About how deep the cut with this divisor would be.
    fn depth(&self, divisor: f64, site: &Site) -> f64 {
        let inverse = 1.0 / divisor;
        let limit = self.limit * inverse;
        let fraction = limit - limit.floor();
        if !(FRACTIONAL..1.0 - FRACTIONAL).contains(&fraction) || limit.abs() > LARGEST_LIMIT {
            return 0.0;
        }
        let stretch = 1.0 / (1.0 - fraction);
        let mut excess = self.real[0] * inverse * stretch - limit.floor();
        let mut square = self.real[1] * (inverse * stretch).powi(2);
        for &(_, weight, value, scale) in &self.whole {
            let floor = (weight * inverse).floor();
            let factor = floor + (weight * inverse - floor - fraction).max(0.0) * stretch;
            excess += factor * value;
            square += (factor * scale).powi(2);
        }
        site.spend(2 + self.whole.len() / 2);
        excess / square.sqrt().max(f64::EPSILON)
    }

    fn complement(&mut self, k: usize, range: f64) {
        let (_, weight, value, _) = &mut self.whole[k];
        self.limit -= *weight * range;
        *weight = -*weight;
        *value = range - *value;
    }
}

/// The cut itself. Every coefficient is rounded down and the limit up.
fn derived(base: &Base, divisor: f64, sum: &mut Sum, site: &Site) -> Option<LinearRow> {
    let limit = div_up(base.limit(), divisor);
    let fraction = Some(add_up(limit, -limit.floor())).filter(|&fraction| fraction < 1.0)?;
    let mut factors = Vec::with_capacity(base.parts.len());
    for part in &base.parts {
        let weight = div_down(part.weight(), divisor);
        factors.push(if part.is_whole {
            let beyond = add_down(add_down(weight, -weight.floor()), -fraction).max(0.0);
            add_down(weight.floor(), div_down(beyond, add_up(1.0, -fraction)))
        } else {
            div_down(weight.min(0.0), add_down(1.0, -fraction))
        });
    }
    factors.iter().all(|factor| factor.is_finite()).then(|| base.cut(&factors, limit.floor(), sum, site))?
}

/// The deepest cut that is found, if any is deep enough.
pub fn rounding_cut(base: &mut Base, sum: &mut Sum, site: &Site) -> Option<LinearRow> {
    let mut sketch = Sketch::of(base);
    let mut inside: Vec<usize> = (0..sketch.whole.len()).filter(|&k| sketch.whole[k].2 > AT_THE_LIMIT).collect();
    inside.sort_descending(|&k| sketch.whole[k].2);
    inside.truncate(MOST_TRIES);
    let mut divisors: Vec<f64> =
        inside.iter().map(|&k| sketch.whole[k].1.abs()).filter(|size| size.is_normal()).collect();
    divisors.sort_by(f64::total_cmp);
    divisors.dedup();
    divisors.push(*divisors.last()? + 1.0);

    let deepest = |sketch: &Sketch, divisors: &[f64]| {
        let tried = divisors.iter().map(|&divisor| (sketch.depth(divisor, site), divisor));
        tried.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(depth, _)| depth > LEAST_DEPTH)
    };
    let (_, first) = deepest(&sketch, &divisors)?;
    let refined: Vec<f64> = REFINEMENTS.iter().map(|by| first / by).chain([first]).collect();
    let (mut depth, divisor) = deepest(&sketch, &refined)?;
    for k in inside {
        let part = &mut base.parts[sketch.whole[k].0];
        if part.range().is_finite() {
            sketch.complement(k, part.range());
            let complemented = sketch.depth(divisor, site);
            if complemented > depth + LEAST_DEPTH {
                depth = complemented;
                part.complement();
            } else {
                sketch.complement(k, part.range());
            }
        }
    }
    derived(base, divisor, sum, site)
}
