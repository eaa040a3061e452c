//! The slopes of all outputs: the function's own, or else by finite differences within the bounds.

use super::caller::Caller;
use super::task::{End, Point};
use crate::linalg::Matrix;

/// A step is a share of its coordinate, or of this share of its unit if that is more.
const LEAST_SIZE: f64 = 0.01;
/// A step that changes no output is made so many times longer, twice at most.
const LENGTHENING: f64 = 300.0;
const MOST_TRIES: usize = 3;
const BATCH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Differences {
    Forward,
    /// With a step that is long enough for the noise of a numerical solver.
    Coarse,
    Central,
}

impl Differences {
    /// The best shares for rounding alone are its square root, and for central differences its cube root.
    fn share(self) -> f64 {
        match self {
            Self::Forward => 3e-8,
            Self::Coarse => 1e-6,
            Self::Central => 6e-6,
        }
    }
}

/// A column for each variable. It is zero for one that is held, or beside which the function has no value.
pub fn slopes(caller: &Caller, at: &Point, units: &[f64], kind: Differences) -> Result<Matrix, End> {
    if let Some(slopes) = caller.given_slopes(at) {
        return Ok(slopes);
    }
    let mut slopes = Matrix::zeros(at.outputs.len(), at.x.len());
    let length = |k: usize| {
        let step = kind.share() * at.x[k].abs().max(LEAST_SIZE * units[k]);
        let (lower, upper) = caller.task.limits(k);
        if upper - at.x[k] < step.min(at.x[k] - lower) { -step } else { step }
    };
    let mut steps: Vec<(usize, f64)> = caller.continuous.iter().map(|&k| (k, length(k))).collect();
    let signs: &[f64] = if kind == Differences::Central { &[1.0, -1.0] } else { &[1.0] };
    for _ in 0..MOST_TRIES {
        let moved = |&(k, step): &(usize, f64), sign: f64| {
            let mut x = at.x.clone();
            x[k] = caller.task.nearest(k, x[k] + sign * step);
            x
        };
        // A batch of all of them would take the square of the variables in memory.
        let mut again = Vec::new();
        for batch in steps.chunks(BATCH) {
            let points = batch.iter().flat_map(|step| signs.iter().map(|&sign| moved(step, sign))).collect();
            for (&(k, step), sides) in batch.iter().zip(caller.at_each(points)?.chunks(signs.len())) {
                let inside = |side: usize| sides.get(side).filter(|point| point.value.is_finite()).unwrap_or(at);
                let (ahead, behind) = (inside(0), inside(1));
                if ahead.x[k] == behind.x[k] {
                    again.push((k, -step));
                } else if ahead.outputs == at.outputs && behind.outputs == at.outputs {
                    again.push((k, LENGTHENING * step));
                } else {
                    let rises = ahead.outputs.iter().zip(&*behind.outputs).map(|(a, b)| a - b);
                    let run = ahead.x[k] - behind.x[k];
                    slopes.column_mut(k).iter_mut().zip(rises).for_each(|(slope, rise)| *slope = rise / run);
                }
            }
        }
        steps = again;
    }
    Ok(slopes)
}
