//! Ways that lead to infinity.

use super::{Lowest, STRIDE, polished, trend};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::local::{Goal, minimise_each};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::outcome::Status;

/// Of many variables, only those most likely to be on their way somewhere are followed.
const MOST_FOLLOWED: usize = 3;

/// Holds a variable ever further out, and minimises over the others.
pub fn towards_infinity(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<(Status, Found)> {
    let axes = &nlp.region.axes;
    let out = |i: usize| (best.x[i] - axes[i].landmarks[0].centre) / axes[i].unit;
    let is_open = |&i: &usize| {
        if out(i) > 0.0 { axes[i].range.hi == f64::INFINITY } else { axes[i].range.lo == f64::NEG_INFINITY }
    };
    let mut open: Vec<usize> = (0..axes.len()).filter(is_open).filter(|&i| out(i).abs() > 1.0).collect();
    open.sort_by(|&a, &b| out(b).abs().total_cmp(&out(a).abs()));
    open.into_iter().take(MOST_FOLLOWED).find_map(|i| follow(nlp, best, i, budget))
}

fn follow(nlp: &Nlp, best: &Found, i: usize, budget: &Budget) -> Option<(Status, Found)> {
    let (mut region, centre) = (nlp.region.clone(), nlp.region.axes[i].landmarks[0].centre);
    // The other variables may follow the held one in proportion, in inverse proportion, or not at all.
    let mut stride = |from: &Found, factor: f64| {
        let held = centre + (from.x[i] - centre) * factor;
        (held.abs() < 1e300 && nlp.region.axes[i].range.contains(held) && !budget.is_over()).then_some(())?;
        let guesses = [1.0, factor, 1.0 / factor, factor * factor].map(|scale| {
            let mut x: Vec<f64> = from.x.iter().zip(&region.axes).map(|(x, axis)| axis.admit(x * scale)).collect();
            x[i] = held;
            x
        });
        region.axes[i].range = Interval::point(held);
        let ends = minimise_each(nlp, &region, guesses.into(), Goal::bottom(100), &|| false);
        let end = ends
            .into_iter()
            .map(|end| (nlp.enclose(&end.x), end))
            .filter(|(range, _)| !range.is_empty())
            .min_by(|a, b| a.0.hi.total_cmp(&b.0.hi))?
            .1;
        Some(polished(nlp, &region, end, budget))
    };
    let noise = |at: &Found| 4.0 * nlp.enclose(&at.x).width() + 1e-14 * at.value.abs();
    let mut way = vec![best.clone()];
    while way.len() < 4
        && let Some(next) = stride(&way[way.len() - 1], STRIDE)
    {
        if next.value > best.value + noise(best).max(noise(&next)) {
            return None;
        }
        way.push(next);
    }
    // The search may have gone so far that the falls are lost in rounding; nearer in, they can still be seen.
    let is_clear = |pair: &[Found]| pair[0].value - pair[1].value > 100.0 * noise(&pair[1]).max(noise(&pair[0]));
    let clear_run = |way: &[Found]| way.windows(2).take_while(|pair| is_clear(pair)).count();
    while clear_run(&way) < 3 && way.len() < 600 && (way[0].x[i] - centre).abs() > 0.05 * nlp.region.axes[i].unit {
        let Some(before) = stride(&way[0], 1.0 / STRIDE).filter(|before| before.value.is_finite()) else { break };
        way.insert(0, before);
    }
    let values: Vec<f64> = way[..=clear_run(&way)].iter().map(|point| point.value).collect();
    let status = trend(&values);
    let witness =
        way.iter().filter(|point| point.value.is_finite()).min_by(|a, b| a.value.total_cmp(&b.value))?.clone();
    let is_still_falling = clear_run(&way) + 1 == way.len() || way.iter().any(|point| point.value == f64::NEG_INFINITY);
    // An exponential's falls vanish within one stride. But its slope keeps its sign, where a valley's floor has none.
    let mut nearby: Vec<Interval> =
        best.x.iter().map(|&x| Interval::around(x) * Interval::new(1.0 - 1e-9, 1.0 + 1e-9)).collect();
    nearby[i] = Interval::point(best.x[i]).hull(nearby[i]);
    let slope = nlp.gradient_tape().values(&nearby)[i + 1] * Interval::point((best.x[i] - centre).signum());
    let fades =
        values.len() > 1 && values[values.len() - 2] - values[values.len() - 1] < 1e7 * noise(&way[values.len() - 1]);
    match status {
        Some(Status::Unbounded) if is_still_falling || !fades && slope.hi < 0.0 => Some((Status::Unbounded, witness)),
        Some(Status::NotAttained) if is_still_falling || fades => Some((Status::NotAttained, witness)),
        _ if nlp.underflows(best) && way[0].value > 1e-200 => Some((Status::NotAttained, witness)),
        _ => (slope.hi <= 0.0 && slope.lo < 0.0 && nlp.tape().value(&nearby).decoration != Decoration::Defined)
            .then_some((Status::NotAttained, witness)),
    }
}

/// The variable that has gone farthest towards an infinite bound, if any has gone far, and how far in its own units.
pub fn farthest_out(region: &Region, x: &[f64]) -> Option<(usize, f64)> {
    let origin = region.origin();
    let is_open = |&i: &usize| region.axes[i].range.contains(f64::INFINITY.copysign(x[i] - origin[i]));
    let distances = (0..region.len()).filter(is_open).map(|i| (i, (x[i] - origin[i]).abs() / region.axes[i].unit));
    distances.filter(|&(_, out)| out > 30.0).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Holds the farthest unbounded variable ever further out, to see whether the value goes on falling.
pub fn along_constraints(nlp: &Nlp, best: &Found, lowest: Lowest) -> Option<Status> {
    let mut region = nlp.region.clone();
    let origin = region.origin();
    let (i, out) = farthest_out(&nlp.region, &best.x)?;
    let (mut x, reach) = (best.x.clone(), out.min(300.0) / out);
    x.iter_mut().zip(&origin).for_each(|(x, origin)| *x = origin + (*x - origin) * reach);
    let first = x[i] - origin[i];
    let way = (0..4).map(|k| {
        x[i] = nlp.region.axes[i].admit(origin[i] + first * STRIDE.powi(k));
        region.axes[i].range = Interval::point(x[i]);
        region.clamp(&mut x);
        lowest(&region, &x).inspect(|end| x.clone_from(&end.x)).map(|end| end.value)
    });
    let status = trend(&way.collect::<Option<Vec<f64>>>()?)?;
    // A minimum that is merely far away has a rise beyond it.
    x.clone_from(&best.x);
    x[i] = nlp.region.axes[i].admit(origin[i] + 2.0 * (best.x[i] - origin[i]));
    region.axes[i].range = Interval::point(x[i]);
    let is_beaten = lowest(&region, &x).map_or(out > 1e9, |beyond| beyond.value <= best.value);
    is_beaten.then_some(status)
}
