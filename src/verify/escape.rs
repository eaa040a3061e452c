//! Evidence that a formula has no minimum: it keeps falling along a path that never ends.
//!
//! The value is taken at distances that grow, or shrink, by a fixed factor. If its falls die away it has a limit that
//! is not attained; if they do not, it is unbounded. Enclosures show that each fall is real, but only finitely many are
//! seen, so this is evidence and not a proof.

use super::limit::limit;
use crate::interval::{Decoration, Interval};
use crate::ir::hc4_revise;
use crate::nlp::{Found, Nlp};

/// The factor between distances on a path.
pub const STRIDE: f64 = 4.0;
/// A value below this is taken for a tail that has faded towards zero: far below the rounding error of a true zero.
pub const FADED: f64 = 1e-40;
/// Falls that keep at least this share of their size from one stride to the next do not die away. Those of a logarithm
/// keep all of it, and those of `x^-0.02` just this much.
const LASTING: f64 = 0.97;
/// The falls in a row that make a trend.
const TREND: usize = 3;
/// A fall is clear if it is this many times the error of the values.
const CLEAR: f64 = 100.0;
/// A last clear fall within this many errors of nothing explains why no more are seen.
const FADING: f64 = 1e7;
/// How well a local minimisation knows a value, as a share of it, with no rows and with some.
const FREE_PRECISION: f64 = 1e-14;
const CONSTRAINED_PRECISION: f64 = 1e-12;
/// How well a local minimisation knows a coordinate, as a share of it.
const PLACE_PRECISION: f64 = 1e-9;
/// A value below this is about to overflow, and a witness is brought back to one above `PRINTABLE`.
const OVERFLOWING: f64 = -1e300;
const PRINTABLE: f64 = -1e100;
/// The variables that are moved out one at a time from an overflow.
const MOST_ALONE: usize = 20;
/// Halving takes about so many steps to cross the range of doubles. A problem with more variables gets only a few.
const HALVINGS: usize = 1100;
const MOST_VARIABLES_FOR_HALVING: usize = 100;
const FEW_HALVINGS: usize = 20;
/// A coordinate that changes by more than this factor in a stride is on its way to infinity or to zero.
const MOVING: f64 = 1.01;
/// A profile that begins above this and ends in an underflow has truly fallen.
const ABOVE_UNDERFLOW: f64 = 1e-200;

/// That the formula was seen to fall on and on.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    unbounded: bool,
}

/// An escape, and a point far along its path.
pub type Witnessed = (Escape, Found);

fn has_left_doubles(at: &Found) -> bool {
    at.x.iter().any(|x| x.is_infinite())
}

/// Narrows a box by one pass of HC4 over the rows. Returns whether any point is left.
fn narrow_by_rows(nlp: &Nlp, sides: &mut [Interval]) -> bool {
    let rows = &nlp.row_values;
    hc4_revise(rows, &mut rows.values_of_all(sides), &nlp.constraints.allowed(), sides)
}

/// Whether the value keeps overflowing as the `moved` variables go ever farther out from the best point.
fn overflows_outward(nlp: &Nlp, best: &Found, moved: &[usize]) -> bool {
    let factors = std::iter::successors(Some(STRIDE), |factor| Some(factor * factor));
    factors.take_while(|factor| factor.is_finite()).all(|factor| {
        let mut x = best.x.clone();
        for &i in moved {
            x[i] = (x[i] + (factor - 1.0) * (x[i] - nlp.region.axes[i].centre())).clamp(-f64::MAX, f64::MAX);
        }
        nlp.enclose(&x).magnitude() > -OVERFLOWING
    })
}

impl Escape {
    pub(super) const TO_A_LIMIT: Self = Self { unbounded: false };
    pub(super) const UNBOUNDED: Self = Self { unbounded: true };

    /// Whether the falls did not die away.
    pub fn is_unbounded(self) -> bool {
        self.unbounded
    }

    /// What the last few values on a path, in order, say of its end.
    pub(super) fn of_trend(values: &[f64]) -> Option<Self> {
        let falls: Vec<f64> = values.windows(2).map(|pair| pair[0] - pair[1]).collect();
        let last_falls = falls.last_chunk::<TREND>()?;
        if !last_falls.iter().all(|&fall| fall > 0.0) {
            return None;
        }
        Some(Self { unbounded: last_falls[TREND - 1] >= LASTING * LASTING * last_falls[0] })
    }

    /// Falls as slow as those of `-ln(ln(x))` seem to die away. The formula's own `limit` tells that they do not.
    pub(super) fn given(self, limit: f64) -> Self {
        Self { unbounded: self.unbounded || limit == f64::NEG_INFINITY }
    }

    /// Whether the value is leaving the range of doubles, so that no path can be followed from there.
    pub fn is_overflowing(nlp: &Nlp, best: &Found) -> bool {
        best.value < OVERFLOWING && (has_left_doubles(best) || nlp.enclose(&best.x).hi < OVERFLOWING)
    }

    /// Whether a value that overflows may go on falling, towards a pole or towards infinity. Otherwise it is only
    /// large.
    fn may_fall_on(nlp: &Nlp, best: &Found) -> bool {
        let mut sides = nlp.outer();
        narrow_by_rows(nlp, &mut sides);
        let range = nlp.tape().value(&sides);
        if range.lo.is_finite() {
            return false;
        }
        let may_have_pole = range.decoration == Decoration::Partial;
        let outward = |i: usize| f64::INFINITY.copysign(best.x[i] - nlp.region.axes[i].centre());
        let open: Vec<usize> = (0..nlp.len()).filter(|&i| sides[i].contains(outward(i))).collect();
        may_have_pole
            || (!open.is_empty() && overflows_outward(nlp, best, &open))
            || open.iter().take(MOST_ALONE).any(|&i| overflows_outward(nlp, best, &[i]))
    }

    /// The escape of a best point that [`Self::is_overflowing`], with a witness nearer in whose value can be printed.
    pub fn by_overflow(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
        if !has_left_doubles(best) && !Self::may_fall_on(nlp, best) {
            return None;
        }
        let most_halvings = if nlp.len() > MOST_VARIABLES_FOR_HALVING { FEW_HALVINGS } else { HALVINGS };
        let mut witness = Found { x: best.x.iter().map(|x| x.clamp(-f64::MAX, f64::MAX)).collect(), ..*best };
        for _ in 0..most_halvings {
            let halfway =
                witness.x.iter().zip(&nlp.region.axes).map(|(x, axis)| axis.admit(0.5 * x + 0.5 * axis.centre()));
            witness = nlp.found(halfway.collect());
            if !(witness.value < 0.0 && nlp.is_feasible(&witness.x)) {
                break;
            }
            if witness.value > PRINTABLE {
                return Some((Self::UNBOUNDED, witness));
            }
        }
        Some((Self::UNBOUNDED, best.clone()))
    }

    /// `best` is on a bound that excludes its end, and `inside` is the lowest point found a little within it.
    pub fn at_open_bound(best: &Found, inside: Option<&Found>) -> Option<Witnessed> {
        inside.is_none_or(|inside| inside.value > best.value).then(|| (Self::TO_A_LIMIT, best.clone()))
    }
}

/// A point of a profile, and the error of its value.
struct Step {
    at: Found,
    noise: f64,
}

impl Step {
    fn is_clearly_above(&self, other: &Self) -> bool {
        self.at.value - other.at.value > CLEAR * self.noise.max(other.noise)
    }
}

/// The lowest points found with one variable held at each of several distances, from the inside out.
pub struct ValleyProfile<'a> {
    nlp: &'a Nlp,
    held: usize,
    steps: Vec<Step>,
    /// Whether a point within the last clear stride was seen just above the level at which it ends.
    fades_within: bool,
}

impl<'a> ValleyProfile<'a> {
    pub fn new(nlp: &'a Nlp, held: usize, first: Found) -> Self {
        let mut profile = Self { nlp, held, steps: Vec::new(), fades_within: false };
        profile.push_inward(first);
        profile
    }

    fn step(&self, at: Found) -> Step {
        let precision = if self.nlp.rows.is_empty() { FREE_PRECISION } else { CONSTRAINED_PRECISION };
        Step { noise: 4.0 * self.nlp.enclose(&at.x).width().max(0.0) + precision * at.value.abs(), at }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn innermost(&self) -> &Found {
        &self.steps[0].at
    }

    pub fn outermost(&self) -> &Found {
        &self.steps[self.len() - 1].at
    }

    pub fn push_inward(&mut self, at: Found) {
        self.steps.insert(0, self.step(at));
    }

    /// `None` if the point is surely higher than the first.
    pub fn push_outward(&mut self, at: Found) -> Option<()> {
        let first = &self.steps[0];
        let next = self.step(at);
        if next.at.value > first.at.value + first.noise.max(next.noise) {
            return None;
        }
        self.steps.push(next);
        Some(())
    }

    /// Whether intervals show that no feasible point lies a stride beyond the far end.
    pub fn is_barred(&self) -> bool {
        let centre = self.nlp.region.axes[self.held].centre();
        let mut sides = self.nlp.outer();
        let place = centre + STRIDE * (self.outermost().x[self.held] - centre);
        sides[self.held] = Interval::point(place.clamp(-f64::MAX, f64::MAX));
        !narrow_by_rows(self.nlp, &mut sides)
    }

    /// The number of clear falls with which the profile begins.
    fn clear_falls(&self) -> usize {
        self.steps.windows(2).take_while(|pair| pair[0].is_clearly_above(&pair[1])).count()
    }

    pub fn shows_trend(&self) -> bool {
        self.clear_falls() >= TREND
    }

    /// Whether the clear falls end in one so small that the next would be lost in the noise.
    fn fades(&self) -> bool {
        let [.., before, last] = &self.steps[..=self.clear_falls()] else { return false };
        self.fades_within || before.at.value - last.at.value < FADING * last.noise
    }

    /// If a trend ends in a large fall and then none, the point before that fall. A valley's floor can begin like that.
    pub fn before_abrupt_end(&self) -> Option<&Found> {
        let falls = self.clear_falls();
        (falls >= TREND && falls + 1 < self.len() && !self.fades()).then(|| &self.steps[falls - 1].at)
    }

    /// Notes whether a point between [`Self::before_abrupt_end`] and the next shows the fall fading after all.
    pub fn note_on_last_stride(&mut self, at: &Found) {
        let last = &self.steps[self.clear_falls()];
        self.fades_within |= (CLEAR * last.noise..FADING * last.noise).contains(&(at.value - last.at.value));
    }

    fn has_a_rise(&self) -> bool {
        self.steps.windows(2).any(|pair| pair[1].is_clearly_above(&pair[0]))
    }

    /// The formula's slope outward near `at`. An exponential's falls vanish within one stride, but its slope keeps its
    /// sign, where a valley's floor has none. Rows would add slopes of their own, so with them nothing is known.
    fn slope_outward(&self, at: &Found) -> Interval {
        let blur = Interval::new(1.0 - PLACE_PRECISION, 1.0 + PLACE_PRECISION);
        let nearby: Vec<Interval> = at.x.iter().map(|&x| Interval::around(x) * blur).collect();
        if !self.nlp.rows.is_empty() || self.nlp.variables[self.held].integer {
            return Interval::ALL;
        }
        let values = self.nlp.gradient_tape().values(&nearby);
        let outward = (at.x[self.held] - self.nlp.region.axes[self.held].centre()).signum();
        if values[0].decoration == Decoration::Defined {
            Interval::ALL
        } else {
            values[self.held + 1] * Interval::point(outward)
        }
    }

    /// The formula's limit, if each variable goes on as it did in the last stride.
    fn limit(&self) -> f64 {
        let [.., before, last] = &self.steps[..] else { return f64::NAN };
        let onward = |(&before, &last): (&f64, &f64)| match last / before {
            ratio if ratio > MOVING => Interval::point(last).hull(Interval::around(last * f64::INFINITY)),
            ratio if ratio < 1.0 / MOVING => Interval::point(last).hull(Interval::ZERO),
            _ => Interval::new(before.min(last), before.max(last)),
        };
        limit(self.nlp.tape(), &before.at.x.iter().zip(&last.at.x).map(onward).collect::<Vec<_>>(), &last.at.x)
    }

    /// The escape that the profile shows, if any, and its lowest point. `best` is the point that it was made to test.
    pub fn judge(&self, best: &Found) -> Option<Witnessed> {
        let points = self.steps.iter().map(|step| &step.at).chain([best]);
        let witness = points.filter(|at| at.value.is_finite()).min_by(|a, b| a.value.total_cmp(&b.value))?;
        Some((self.escape(best)?.given(self.limit()), witness.clone()))
    }

    fn escape(&self, best: &Found) -> Option<Escape> {
        if self.fades_within && !self.has_a_rise() {
            return Some(Escape::TO_A_LIMIT);
        }
        let slope = self.slope_outward(best);
        let clear: Vec<f64> = self.steps[..=self.clear_falls()].iter().map(|step| step.at.value).collect();
        if let Some(trend) = Escape::of_trend(&clear) {
            let still_falls =
                clear.len() == self.len() || self.steps.iter().any(|step| step.at.value == f64::NEG_INFINITY);
            // If the clear falls end early, that must be the noise's doing and not the formula's.
            let is_hidden_by_noise = if trend.unbounded { !self.fades() && slope.hi < 0.0 } else { self.fades() };
            if still_falls || is_hidden_by_noise {
                return Some(trend);
            }
        }
        let underflows = self.nlp.underflows(best) && self.innermost().value > ABOVE_UNDERFLOW;
        let slopes_down = slope.hi <= 0.0 && slope.lo < 0.0 && !self.has_a_rise();
        (underflows || slopes_down).then_some(Escape::TO_A_LIMIT)
    }
}
