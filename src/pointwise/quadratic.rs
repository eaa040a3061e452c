//! Small dense quadratic problems: under linear rows, and within a ball and a box.

use crate::linalg::{Matrix, Vector, add_scaled, dot, spectrum};

/// A row is met within this share of the sizes of its terms.
const MET: f64 = 1e-13;
/// A normal of which less than this share lies outside the span of the active ones depends on them.
const DEPENDENT: f64 = 1e-9;
const CHANGES_PER_ROW: usize = 10;
/// Halvings of the bracket on the logarithm of a ball's multiplier, which spans so many decades.
const BISECTIONS: usize = 24;
const DECADES: i32 = 16;

/// `normal . step >= least`, or `==`.
#[derive(Clone)]
pub struct Side {
    pub normal: Vector,
    pub least: f64,
    pub is_equality: bool,
}

/// The QR factors of the active normals, which grow by a column at a time (Gram-Schmidt, done twice).
#[derive(Default)]
struct Basis {
    q: Vec<Vector>,
    /// Each column down to the diagonal.
    r: Vec<Vec<f64>>,
}

impl Basis {
    /// A vector's coordinates along `q`, and what is left of it.
    fn split(&self, vector: &Vector) -> (Vec<f64>, Vector) {
        let (mut along, mut rest) = (vec![0.0; self.q.len()], vector.clone());
        for _ in 0..2 {
            for (along, q) in along.iter_mut().zip(&self.q) {
                let part = dot(q.as_slice(), rest.as_slice());
                add_scaled(rest.as_mut_slice(), -part, q.as_slice());
                *along += part;
            }
        }
        (along, rest)
    }

    /// The combination of the normals that has these coordinates.
    fn shares(&self, mut along: Vec<f64>) -> Vec<f64> {
        for (j, column) in self.r.iter().enumerate().rev() {
            along[j] /= column[j];
            let share = along[j];
            add_scaled(&mut along[..j], -share, &column[..j]);
        }
        along
    }

    fn push(&mut self, normal: &Vector) {
        let (mut along, rest) = self.split(normal);
        along.push(rest.norm());
        self.q.push(rest / along[along.len() - 1]);
        self.r.push(along);
    }

    /// Givens' rotations make `r` triangular again.
    fn remove(&mut self, place: usize) {
        self.r.remove(place);
        for j in place..self.r.len() {
            let length = self.r[j][j].hypot(self.r[j][j + 1]);
            let (cos, sin) = (self.r[j][j] / length, self.r[j][j + 1] / length);
            for column in &mut self.r[j..] {
                (column[j], column[j + 1]) =
                    (cos * column[j] + sin * column[j + 1], cos * column[j + 1] - sin * column[j]);
            }
            self.r[j].pop();
            let (first, second) = (&self.q[j], &self.q[j + 1]);
            (self.q[j], self.q[j + 1]) = (first * cos + second * sin, second * cos - first * sin);
        }
        self.q.pop();
    }
}

/// The point that meets all the sides and is nearest to `point`, with their multipliers. `None` if there is none.
///
/// This is the dual method of Goldfarb and Idnani (1983): it adds the most violated side, and drops any whose
/// multiplier falls to zero on the way.
fn nearest_within(mut point: Vector, sides: &[Side]) -> Option<(Vector, Vec<f64>)> {
    let lengths: Vec<f64> = sides.iter().map(|side| side.normal.norm()).collect();
    let first_size = point.norm();
    let mut multipliers = vec![0.0; sides.len()];
    let mut active: Vec<usize> = Vec::new();
    let mut basis = Basis::default();
    for _ in 0..CHANGES_PER_ROW * (sides.len() + 1) {
        let lack = |j: usize, point: &Vector| sides[j].least - dot(sides[j].normal.as_slice(), point.as_slice());
        let size = first_size + point.norm();
        let distance = |j: usize| {
            let miss = if sides[j].is_equality { lack(j, &point).abs() } else { lack(j, &point) };
            (miss > MET * (sides[j].least.abs() + lengths[j] * size)).then(|| (j, miss / lengths[j]))
        };
        let violated = (0..sides.len()).filter(|j| !active.contains(j)).filter_map(distance);
        let Some((added, _)) = violated.max_by(|a, b| a.1.total_cmp(&b.1)) else { return Some((point, multipliers)) };
        let sign = lack(added, &point).signum();
        loop {
            let (along, rest) = basis.split(&(&sides[added].normal * sign));
            let shares = basis.shares(along);
            let is_independent = rest.norm() > DEPENDENT * lengths[added];
            let full = if is_independent { sign * lack(added, &point) / rest.norm_squared() } else { f64::INFINITY };
            let may_leave = |&place: &usize| !sides[active[place]].is_equality && shares[place] > 0.0;
            let leaving =
                (0..active.len()).filter(may_leave).map(|place| (place, multipliers[active[place]] / shares[place]));
            let leaving = leaving.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, length)| length < full);
            let length = Some(leaving.map_or(full, |(_, length)| length)).filter(|length| length.is_finite())?;
            point.axpy(length, &rest, 1.0);
            active.iter().zip(&shares).for_each(|(&j, share)| multipliers[j] -= length * share);
            multipliers[added] += sign * length;
            let Some((place, _)) = leaving else {
                active.push(added);
                break basis.push(&sides[added].normal);
            };
            multipliers[active.remove(place)] = 0.0;
            basis.remove(place);
        }
    }
    None
}

/// The step that minimises `gradient . step + step' hessian step/2` on these sides, and their multipliers.
pub fn under_sides(hessian: &Matrix, gradient: &Vector, sides: &[Side]) -> Option<(Vector, Vec<f64>)> {
    let factor = hessian.clone().cholesky()?.unpack();
    let whitened = |side: &Side| Some(Side { normal: factor.solve_lower_triangular(&side.normal)?, ..*side });
    let sides: Vec<Side> = sides.iter().map(whitened).collect::<Option<_>>()?;
    let (point, multipliers) = nearest_within(-factor.solve_lower_triangular(gradient)?, &sides)?;
    Some((factor.tr_solve_lower_triangular(&point)?, multipliers))
}

/// A quadratic's minimum within a ball, for any Hessian (Moré and Sorensen, 1983).
fn in_ball(hessian: &Matrix, gradient: &Vector, radius: f64) -> Option<Vector> {
    let spectrum = spectrum(hessian)?;
    let slopes = spectrum.vectors.tr_mul(gradient);
    let least = spectrum.values[0].min(0.0);
    let entry =
        |k: usize, shift: f64| if slopes[k] == 0.0 { 0.0 } else { -slopes[k] / (spectrum.values[k] - least + shift) };
    let length = |shift: f64| (0..slopes.len()).map(|k| entry(k, shift).powi(2)).sum::<f64>().sqrt();
    let mut enough = 0.0;
    if least < 0.0 || length(0.0) > radius {
        enough = slopes.norm() / radius;
        let mut too_little = enough * 10f64.powi(-DECADES);
        for _ in 0..BISECTIONS {
            let middle = enough.sqrt() * too_little.sqrt();
            *(if length(middle) > radius { &mut too_little } else { &mut enough }) = middle;
        }
    }
    let mut step = Vector::from_fn(slopes.len(), |k, _| entry(k, enough));
    if least < 0.0 {
        step[0] = (radius * radius - step.norm_squared() + step[0] * step[0]).max(0.0).sqrt().copysign(step[0]);
    }
    Some(spectrum.vectors * step)
}

/// A low point within a ball and a box around zero. Each entry that leaves the box is held at its edge in turn.
pub fn in_ball_and_box(hessian: &Matrix, gradient: &Vector, radius: f64, room: &[(f64, f64)]) -> Vector {
    let mut step = Vector::zeros(gradient.len());
    let is_pressed = |k: usize| if gradient[k] > 0.0 { room[k].0 >= 0.0 } else { room[k].1 <= 0.0 };
    let mut free: Vec<usize> = (0..gradient.len()).filter(|&k| !is_pressed(k)).collect();
    while !free.is_empty() {
        let left = radius * radius - step.norm_squared();
        let slopes = (gradient + hessian * &step).select_rows(&free);
        let curvature = hessian.select_rows(&free).select_columns(&free);
        let Some(part) = (left > 0.0).then(|| in_ball(&curvature, &slopes, left.sqrt())).flatten() else { break };
        let clamped = |place: usize| part[place].clamp(room[free[place]].0, room[free[place]].1);
        let outside = (0..free.len()).filter(|&place| clamped(place) != part[place]);
        let Some(first) = outside.min_by(|&a, &b| (clamped(a) / part[a]).total_cmp(&(clamped(b) / part[b]))) else {
            free.iter().zip(&part).for_each(|(&k, &entry)| step[k] = entry);
            break;
        };
        step[free[first]] = clamped(first);
        free.remove(first);
    }
    step
}
