//! Krawczyk's test for a zero of `n` equations `F` in `n` unknowns (Krawczyk 1969; Moore 1977).
//!
//! For a box `X`, a point `c` in it, an enclosure `J` of the Jacobian over `X`, and any matrix `Y`, let
//!
//! ```text
//! K = c - Y F(c) + (I - Y J)(X - c).
//! ```
//!
//! Every zero in `X` is in `K`. If `K` is strictly inside `X`, then `X` holds exactly one zero and every matrix in `J`
//! is invertible. `Y` need not be accurate, so it comes from floating point; all else is rounded outward.

use super::boxes::{centred, midpoint};
use crate::interval::Interval;
use crate::interval::round::{add_up, mul_up};
use crate::linalg::{Matrix, gather, is_finite, symmetric_inverse};
use crate::nlp::Nlp;

/// [`tighten`] stops when no side shrinks below this share of itself.
const STILL_SHRINKING: f64 = 0.999;
/// Among more than so many sides, rounding alone nearly always shrinks one that much, and the next share is asked for.
const MANY_SIDES: usize = 12;
const SHRINKING_AMONG_MANY: f64 = 0.1;
/// The most steps of [`tighten`]. Convergence ends quadratic, so this is reached only from a barely contracting start.
const MOST_TIGHTENINGS: usize = 60;

/// What is known of the equations on a box.
pub struct System<'a, J> {
    /// `X`.
    pub sides: &'a [Interval],
    /// `c`.
    pub centre: &'a [f64],
    /// Encloses `F(c)`.
    pub residual: &'a [Interval],
    /// Encloses the slope of an equation by an unknown, over `X`.
    pub jacobian: J,
    /// `Y`, best near the inverse of the Jacobian.
    pub preconditioner: &'a Matrix,
}

pub struct Image {
    /// Encloses `K`.
    pub sides: Vec<Interval>,
    /// The number of unknowns in which `K` is not strictly inside `X`.
    pub escapes: usize,
}

impl Image {
    /// The image of a box, from the offsets that it has from the centre.
    pub fn of(sides: &[Interval], centre: &[f64], offsets: impl Iterator<Item = Interval>) -> Self {
        let mut image = Self { sides: Vec::with_capacity(sides.len()), escapes: 0 };
        for ((side, &centre), offset) in sides.iter().zip(centre).zip(offsets) {
            // Offsets from the centre are compared, since a side may be only a few doubles wide.
            let centre = Interval::point(centre);
            let room_below = (Interval::point(side.lo) - centre).hi;
            let room_above = (Interval::point(side.hi) - centre).lo;
            if !(room_below < offset.lo && offset.hi < room_above) {
                image.escapes += 1;
            }
            image.sides.push(centre + offset);
        }
        image
    }

    /// For an image in only some `unknowns`: the same within a box of all the variables.
    pub fn within(self, sides: &[Interval], unknowns: &[usize]) -> Self {
        let mut sides = sides.to_vec();
        unknowns.iter().zip(self.sides).for_each(|(&i, side)| sides[i] = side);
        Self { sides, escapes: self.escapes }
    }

    pub fn proves_one_zero(&self) -> bool {
        self.escapes == 0
    }
}

impl<J: Fn(usize, usize) -> Interval> System<'_, J> {
    /// `None` if some enclosure is unbounded, so that nothing follows.
    pub fn krawczyk(&self) -> Option<Image> {
        let n = self.sides.len();
        if !self.residual.iter().chain(self.sides).all(|value| value.is_bounded()) {
            return None;
        }
        let spread = self.spread()?;
        let offset = |i: usize| {
            let step: Interval = (0..n).map(|k| Interval::point(self.preconditioner[(i, k)]) * self.residual[k]).sum();
            Interval::new(-spread[i], spread[i]) - step
        };
        Some(Image::of(self.sides, self.centre, (0..n).map(offset)))
    }

    /// The test for equations in only some `unknowns`. The box, its centre and the image have every variable, and the
    /// sides of the others are unchanged.
    pub fn krawczyk_in(self, unknowns: &[usize]) -> Option<Image> {
        let sides = self.sides;
        let restricted = System { sides: &gather(sides, unknowns), centre: &gather(self.centre, unknowns), ..self };
        Some(restricted.krawczyk()?.within(sides, unknowns))
    }

    /// An upper bound on `|I - Y J| r`, where `r = |X - c|`.
    ///
    /// `J` is taken as a midpoint `M` and a radius `R` (Rump 1999), so that the only step of cubic cost is the
    /// floating-point product `P` of `Y` and `M`. In any order of summation its error is at most `g |Y| |M|` with
    /// `g = n u / (1 - n u)` (Higham 2002, section 3.5), plus what underflow loses. So the bound is
    /// `|I - P| r + |Y| (R + g |M|) r`, plus that loss times the sum of `r`.
    fn spread(&self) -> Option<Vec<f64>> {
        let n = self.sides.len();
        let radii: Vec<f64> = (0..n).map(|j| (self.sides[j] - Interval::point(self.centre[j])).magnitude()).collect();
        // EPSILON is twice the unit roundoff u, which more than covers the denominator of g.
        let product_error = n as f64 * f64::EPSILON;
        let mut middle = Matrix::zeros(n, n);
        // `(R + g |M|) r`.
        let mut doubt = vec![0.0; n];
        for j in 0..n {
            for i in 0..n {
                let entry = (self.jacobian)(i, j);
                if !entry.is_bounded() {
                    return None;
                }
                let mid = entry.mid();
                let radius = add_up((entry - Interval::point(mid)).magnitude(), mul_up(product_error, mid.abs()));
                middle[(i, j)] = mid;
                doubt[i] = add_up(doubt[i], mul_up(radius, radii[j]));
            }
        }
        let product = self.preconditioner * middle;
        if !is_finite(&product) {
            return None;
        }
        // The sum starts at 1 to keep this out of the subnormal numbers, which are slow.
        let underflow = mul_up(n as f64 * f64::MIN_POSITIVE, radii.iter().copied().fold(1.0, add_up));
        let mut spread = vec![underflow; n];
        for j in 0..n {
            for i in 0..n {
                let miss = (Interval::point(f64::from(i == j)) - Interval::point(product[(i, j)])).magnitude();
                let term = add_up(mul_up(miss, radii[j]), mul_up(self.preconditioner[(i, j)].abs(), doubt[j]));
                spread[i] = add_up(spread[i], term);
            }
        }
        if spread.iter().all(|spread| spread.is_finite()) { Some(spread) } else { None }
    }
}

/// The entry of a symmetric matrix that is stored as its lower triangle, row by row.
pub fn lower_triangle<T: Copy>(entries: &[T], i: usize, j: usize) -> T {
    entries[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
}

/// The test for the points of a box where the gradient vanishes in the `free` variables. The sides of the other
/// variables are unchanged.
///
/// The function must be smooth on the box, where `hessian` encloses its lower triangle.
pub fn stationary_image(nlp: &Nlp, sides: &[Interval], hessian: &[Interval], free: &[usize]) -> Option<Image> {
    if !hessian.iter().all(|entry| entry.is_number()) {
        return None;
    }
    let jacobian = |i: usize, j: usize| lower_triangle(hessian, free[i], free[j]);
    let preconditioner = symmetric_inverse(&Matrix::from_fn(free.len(), free.len(), |i, j| jacobian(i, j).mid()))?;
    let gradient = nlp.gradient_tape().values(&centred(sides, free));
    if !gradient.iter().all(|slope| slope.is_bounded()) {
        return None;
    }
    let residual = &gather(&gradient[1..], free);
    System { sides, centre: &midpoint(sides), residual, jacobian, preconditioner: &preconditioner }.krawczyk_in(free)
}

/// Contracts a box onto the one stationary point that it is known to hold.
pub fn tighten(nlp: &Nlp, sides: Vec<Interval>, free: &[usize]) -> Vec<Interval> {
    tighten_by(sides, free, |sides| stationary_image(nlp, sides, &nlp.hessian_tape().values(sides), free))
}

/// Contracts a box onto the one zero that it is known to hold, by meeting it with its Krawczyk image again and again.
pub(super) fn tighten_by(
    mut sides: Vec<Interval>,
    free: &[usize],
    image_of: impl Fn(&[Interval]) -> Option<Image>,
) -> Vec<Interval> {
    let share = if free.len() > MANY_SIDES { SHRINKING_AMONG_MANY } else { STILL_SHRINKING };
    for _ in 0..MOST_TIGHTENINGS {
        let Some(image) = image_of(&sides) else { break };
        let shrinks = free.iter().any(|&i| image.sides[i].width() < share * sides[i].width());
        for &i in free {
            sides[i] = sides[i].meet(image.sides[i]);
        }
        if !shrinks {
            break;
        }
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    fn image(text: &str, sides: &[Interval]) -> Image {
        let nlp = nlp(text);
        let free: Vec<usize> = (0..sides.len()).collect();
        stationary_image(&nlp, sides, &nlp.hessian_tape().values(sides), &free).unwrap()
    }

    #[test]
    fn traps_and_tightens_a_simple_zero() {
        // The gradient is (x^2 - 2 + y - x, x - y), which vanishes where both are the root of 2.
        let text = "x^3/3 - 2x - (x - y)^2/2";
        let sides = [Interval::new(1.35, 1.5); 2];
        assert!(image(text, &sides).proves_one_zero());
        for side in tighten(&nlp(text), sides.to_vec(), &[0, 1]) {
            assert!(side.contains(2f64.sqrt()) && side.width() < 1e-14, "{side:?}");
        }
    }

    #[test]
    fn keeps_both_of_two_zeros_and_claims_neither() {
        let image = image("x^3/3 - x", &[Interval::new(-1.1, 3.0)]);
        assert!(!image.proves_one_zero() && image.sides[0].contains(-1.0) && image.sides[0].contains(1.0));
    }

    #[test]
    fn refuses_a_multiple_zero_and_excludes_a_box_with_none() {
        assert!(!image("x^4", &[Interval::new(-1e-9, 2e-9)]).proves_one_zero());
        let side = Interval::new(2.0, 2.1);
        let image = image("x^3/3 - x", &[side]);
        assert!(!image.proves_one_zero() && image.sides[0].meet(side).is_empty());
    }

    #[test]
    fn allows_for_rounding_in_the_matrix_product() {
        // The double nearest 1/3, times 3, rounds to 1 but is 2^-54 less.
        let system = System {
            sides: &[Interval::UNIT],
            centre: &[0.0],
            residual: &[Interval::ZERO],
            jacobian: |_, _| Interval::point(3.0),
            preconditioner: &Matrix::from_element(1, 1, 1.0 / 3.0),
        };
        assert!(system.krawczyk().unwrap().sides[0].contains(2f64.powi(-54)));
    }
}
