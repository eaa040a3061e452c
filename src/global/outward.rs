//! Follows a variable towards infinity: holds it ever further out, and minimises over the others.

use crate::budget::Budget;
use crate::interval::Interval;
use crate::local::interior::WARM;
use crate::local::{Goal, Solver};
use crate::model::Propagator;
use crate::nlp::Found;
use crate::nlp::region::Region;
use crate::sorting::SortByValue;
use crate::verify::{STRIDE, ValleyProfile, Witnessed};

/// Of many variables, only those farthest out are followed.
const MOST_FOLLOWED: usize = 3;
/// The strides that are taken beyond the best point.
const STRIDES_BEYOND: usize = 3;
/// Enough strides to come in from the largest double.
const MOST_STRIDES: usize = 600;
/// No stride comes nearer to the landmark than this, in units, or goes past `OUTERMOST`, where values overflow.
const INNERMOST: f64 = 0.05;
const OUTERMOST: f64 = 1e300;
/// The short steps in one stride. Each is a fifth of the distance, within which `exp(-x^2)` falls by less than 1e5.
const SHORT_STEPS: u8 = 8;
/// Where, in units, a way begins if the best point is too far out for the local solver to follow.
const FRESH_START: f64 = 300.0;
/// Steps of a descent from one stride to the next, which starts near its end.
const STEPS: usize = 100;
/// Ends of descents to try a polish on, which can fail to reach a feasible point.
const MOST_FINISHED: usize = 6;
/// With no rows, a polish of more variables than this costs more than its digits are worth.
const MOST_POLISHED: usize = 20;

/// The minimum near a point, within a region in which some variables are held.
pub fn finish(solver: &Solver, region: &Region, at: Found, budget: &Budget) -> Option<Found> {
    if solver.nlp.rows.is_empty() && region.len() > MOST_POLISHED {
        return Some(at);
    }
    solver.polish(region, &at.x, budget).map(|end| end.at)
}

pub fn towards_infinity(solver: &Solver, best: &Found, budget: &Budget) -> Option<Witnessed> {
    let region = &solver.nlp.region;
    let out = |i: usize| region.axes[i].distance_out(best.x[i]);
    // Only a function's tail can fade while a descent is still near. Without one, a way out would have been taken.
    let nearest = if solver.is_costly() && !solver.nlp.tape().calls(|_| true) { Region::FAR } else { 1.0 };
    let mut followed: Vec<usize> = (0..region.len()).filter(|&i| out(i) > nearest).collect();
    if solver.is_large() && !followed.is_empty() {
        // Following is costly here, and needless where the rows plainly bound the variable.
        let mut sides = solver.nlp.outer();
        Propagator::new(&solver.nlp).narrow(&mut sides, 0..region.len(), &mut 0);
        followed.retain(|&i| sides[i].contains(f64::INFINITY.copysign(best.x[i] - region.axes[i].centre())));
    }
    followed.sort_descending(|&k| out(k));
    followed.into_iter().take(MOST_FOLLOWED).find_map(|held| Follower { solver, held, budget }.follow(best))
}

struct Follower<'a> {
    solver: &'a Solver,
    held: usize,
    budget: &'a Budget,
}

impl Follower<'_> {
    /// The lowest point with the held variable `factor` times as far from its landmark as it is in `from`.
    fn stride(&self, from: &Found, factor: f64) -> Option<Found> {
        let nlp = &self.solver.nlp;
        let mut region = nlp.region.clone();
        let axis = &nlp.region.axes[self.held];
        let place = axis.centre() + (from.x[self.held] - axis.centre()) * factor;
        if !(place.abs() < OUTERMOST && axis.range.contains(place)) || self.budget.is_over() {
            return None;
        }
        let place = axis.admit(place);
        region.axes[self.held].range = Interval::point(place);
        if self.solver.is_large() {
            // An end that is only approximate could make a level valley look like a fall.
            return self
                .solver
                .descend_inside(&region, &from.x, WARM, self.budget)
                .filter(|end| end.is_exact)
                .map(|end| end.at);
        }
        // The other variables may follow the held one as its first or second power, or their inverses, or not at all.
        let guesses = [0, 1, -1, 2, -2].map(|power| {
            let scale = factor.powi(power);
            let mut x: Vec<f64> = from.x.iter().zip(&region.axes).map(|(x, axis)| axis.admit(x * scale)).collect();
            x[self.held] = place;
            x
        });
        // Far out the units no longer suit the solver, and a feasible guess can beat the descent from it.
        let mut ends: Vec<Found> =
            guesses.iter().filter(|x| nlp.is_feasible(x)).map(|x| nlp.found(x.clone())).collect();
        ends.extend(self.solver.minimise_each(&region, guesses.into(), Goal::bottom(STEPS), self.budget));
        ends.retain(|end| end.value < f64::INFINITY);
        let reached = ends.into_iter().map(|end| (nlp.enclose(&end.x), end));
        let mut reached: Vec<(Interval, Found)> = reached.filter(|(range, _)| !range.is_empty()).collect();
        reached.sort_ascending(|entry| entry.0.hi);
        reached.into_iter().take(MOST_FINISHED).find_map(|(_, end)| finish(self.solver, &region, end, self.budget))
    }

    /// Adds strides at the far end. `None` if the formula rises there: a minimum that is merely far away has a wall.
    fn extend(&self, way: &mut ValleyProfile) -> Option<()> {
        for _ in 0..STRIDES_BEYOND {
            let Some(next) = self.stride(way.outermost(), STRIDE) else { break };
            way.push_outward(next)?;
        }
        Some(())
    }

    /// Walks out from `best`, and then in until the values show a trend. `None` unless they fall towards infinity.
    fn follow(&self, best: &Found) -> Option<Witnessed> {
        let nlp = &self.solver.nlp;
        let out = |at: &Found| nlp.region.axes[self.held].distance_out(at.x[self.held]);
        let mut way = ValleyProfile::new(nlp, self.held, best.clone());
        self.extend(&mut way)?;
        // If no stride outward succeeded, a constraint or the domain may bar the way. Only very far out is the solver the likelier cause.
        let has_no_stride = way.len() == 1;
        if has_no_stride && (out(best) < Region::UNRESOLVED || way.is_barred()) {
            return None;
        }
        // The search may have gone so far that the falls are lost in rounding; nearer in, they can still be seen.
        while !way.shows_trend() && way.len() < MOST_STRIDES && out(way.innermost()) > INNERMOST {
            match self.stride(way.innermost(), 1.0 / STRIDE) {
                Some(before) if before.value.is_finite() => way.push_inward(before),
                _ if out(way.innermost()) > FRESH_START => return self.follow_afresh(best, out(best)),
                _ => break,
            }
        }
        self.judge(way, best)
    }

    /// An exponential's falls can vanish within one stride, so that stride is then walked in short steps.
    fn judge(&self, mut way: ValleyProfile, best: &Found) -> Option<Witnessed> {
        if let Some(mut from) = way.before_abrupt_end().cloned() {
            for _ in 1..SHORT_STEPS {
                let Some(next) = self.stride(&from, STRIDE.powf(1.0 / f64::from(SHORT_STEPS))) else { break };
                way.note_on_last_stride(&next);
                from = next;
            }
        }
        // Strides that the time cut short say nothing.
        if self.budget.is_over() { None } else { way.judge(best) }
    }

    fn follow_afresh(&self, best: &Found, out: f64) -> Option<Witnessed> {
        let mut way = ValleyProfile::new(&self.solver.nlp, self.held, self.stride(best, FRESH_START / out)?);
        self.extend(&mut way)?;
        self.judge(way, best)
    }
}
