//! How the function behaves far away: Assumptions 1(ii) and 3, and whether it rises at all.

use super::assumptions::Judgement;
use crate::budget::{Budget, Stream};
use crate::interval::{Decoration, Interval};
use crate::ir::Scalar;
use crate::linalg::spectrum;
use crate::local::{Goal, minimise_each};
use crate::nlp::Nlp;
use crate::verify::{Frame, Ray, lower_triangle};
use rand::RngExt;

/// The distances at which points are sampled, as multiples of the frame's.
const SHELLS: [f64; 3] = [1e2, 1e3, 1e4];
/// So far out that leading terms rule.
const FAR: f64 = 1e6;

/// The extremes seen on one shell, each with the point that gave it.
struct Shell {
    value: f64,
    growth: (f64, Vec<f64>),
    least_curvature: (f64, Vec<f64>),
    most_curvature: (f64, Vec<f64>),
}

pub struct Far<'a> {
    nlp: &'a Nlp,
    frame: &'a Frame,
    budget: &'a Budget,
    /// The cones that a proof may try.
    tries: usize,
    shells: std::cell::OnceCell<[Shell; 3]>,
}

impl<'a> Far<'a> {
    pub fn new(nlp: &'a Nlp, frame: &'a Frame, effort: u64, budget: &'a Budget) -> Self {
        let cost = 300 * nlp.len() * nlp.gradient_tape().nodes.len();
        Self { nlp, frame, budget, tries: (effort / cost as u64).min(200) as usize, shells: Default::default() }
    }

    /// Random points, the axes, and the floors of valleys, which is where the gradient is least.
    fn shell(&self, factor: f64) -> Shell {
        let (nlp, frame, mut random) = (self.nlp, self.frame.scaled(factor), self.budget.random(Stream::FarShells));
        let (inner, sides, mut points) = (frame.inner(), frame.open_sides(), Vec::new());
        for &(i, sign) in sides.iter().step_by(sides.len().div_ceil(12).max(1) | 1) {
            let mut region = nlp.region.clone();
            region.axes.iter_mut().zip(&inner).for_each(|(axis, &side)| axis.range = side);
            region.axes[i].range = Interval::point(frame.centre[i] + sign * frame.radii[i]);
            let mut starts = vec![frame.centre.clone(), nlp.region.near_point(&mut random)];
            starts.iter_mut().for_each(|x| region.clamp(x));
            points.push(starts[0].clone());
            points
                .extend(minimise_each(nlp, &region, starts, Goal::bottom(200), &|| false).into_iter().map(|end| end.x));
            for _ in 0..(100 / nlp.len().pow(2)).max(1) {
                let mut x: Vec<f64> =
                    inner.iter().map(|side| side.lo + side.width() * random.random::<f64>()).collect();
                x[i] = frame.centre[i] + sign * frame.radii[i] * random.random_range(1.0..1.5);
                points.push(x);
            }
        }
        let none = |extreme: f64| (extreme, Vec::new());
        let mut shell = Shell {
            value: f64::INFINITY,
            growth: none(f64::INFINITY),
            least_curvature: none(0.0),
            most_curvature: none(0.0),
        };
        let (mut evaluator, mut gradient) = (nlp.compiled.evaluator(), vec![0.0; nlp.len()]);
        for x in points {
            let value = evaluator.gradient(&x, &mut gradient);
            shell.value = shell.value.min(value);
            let curvatures =
                evaluator.hessian(&x).ok().and_then(|hessian| spectrum(&hessian)).map(|found| found.values);
            let most = match &curvatures {
                Some(values) => values.iter().fold(0.0, |most, value| value.abs().max(most)),
                None if value.is_infinite() => f64::INFINITY,
                None => continue,
            };
            if most > shell.most_curvature.0 {
                shell.most_curvature = (most, x.clone());
            }
            let Some(curvatures) = curvatures else { continue };
            let squared: f64 = x.iter().zip(&frame.centre).map(|(x, centre)| (x - centre).powi(2)).sum();
            let growth =
                (gradient.iter().map(|slope| slope * slope).sum::<f64>() - curvatures.iter().sum::<f64>()) / squared;
            if growth < shell.growth.0 {
                shell.growth = (growth, x.clone());
            }
            if curvatures[0] < shell.least_curvature.0.min(-1e-12 * most) {
                shell.least_curvature = (curvatures[0], x);
            }
        }
        shell
    }

    fn shells(&self) -> &[Shell; 3] {
        self.shells.get_or_init(|| SHELLS.map(|factor| self.shell(factor)))
    }

    fn witness(&self, what: &str, (amount, x): &(f64, Vec<f64>)) -> String {
        let place =
            self.nlp.variables.iter().zip(x).take(6).map(|(variable, x)| format!("{} = {x:.4e}", variable.name));
        format!("{what} {amount:.3e} at {}", place.collect::<Vec<_>>().join(", "))
    }

    /// Whether the function is smooth on the whole region, and `test` passes on its Hessian in every far cone.
    fn proves(&self, test: impl Fn(&[Ray], &[Ray]) -> bool) -> bool {
        let (far, hessian) = (self.frame.scaled(FAR), || self.nlp.hessian_tape());
        let is_smooth = |range: Interval| range.decoration == Decoration::Smooth;
        self.tries >= 2
            && is_smooth(self.nlp.tape().value(&far.inner()))
            && far.holds_outside(self.tries, |cone| {
                is_smooth(self.nlp.tape().value(cone).range) && test(cone, &hessian().values(cone))
            })
    }

    /// A variable along whose axis `test` passes on the Hessian.
    fn axis_where(&self, test: impl Fn(&[Ray]) -> bool) -> Option<&str> {
        let (far, inner) = (self.frame.scaled(FAR), self.frame.inner());
        let found = far.open_sides().into_iter().take(self.tries).find(|&(i, sign)| {
            let side = |j: usize| if far.is_open(j) { sign * f64::from(i == j) } else { inner[j].mid() };
            let line = far.cone(&(0..inner.len()).map(|j| Interval::point(side(j))).collect::<Vec<_>>());
            self.nlp.tape().value(&line).range.decoration == Decoration::Smooth
                && test(&self.nlp.hessian_tape().values(&line))
        });
        found.map(|(i, _)| &*self.nlp.variables[i].name)
    }

    /// Whether the function climbs without limit in every direction, as it must for the critical depth to exist.
    pub fn rises(&self, top: f64) -> Judgement {
        let far = self.frame.scaled(FAR);
        let climbs = |value: Ray| value.range.lo > top && (value.outgrows(1) || value.range.lo > 1e100);
        if far.holds_outside(self.tries, |cone| climbs(self.nlp.tape().value(cone))) {
            return Judgement::proved(true, "");
        }
        let [near, middle, far] = self.shells().each_ref().map(|shell| shell.value);
        Judgement::sampled(
            far == f64::INFINITY || (far > top && far - middle > 0.5 * (middle - near).abs() && middle > near),
            "",
        )
    }

    pub fn growth(&self) -> Judgement {
        let n = self.nlp.len();
        if self.frame.open_sides().is_empty() {
            return Judgement::unknown("it is a condition at infinity, and the variables are bounded");
        }
        let grows = |cone: &[Ray], hessian: &[Ray]| {
            let slopes = self.nlp.gradient_tape().values(cone);
            let terms = (0..n).map(|i| slopes[i + 1].whole_power(2) - lower_triangle(hessian, i, i));
            terms.fold(Ray::flat(Interval::ZERO), |sum, term| sum + term).outgrows(2)
        };
        if self.proves(grows) {
            return Judgement::proved(true, "|grad f|^2 - laplacian f outgrows a multiple of |x|^2 in every direction");
        }
        let [near, _, far] = self.shells().each_ref().map(|shell| &shell.growth);
        if far.0 == f64::INFINITY {
            Judgement::sampled(true, "the gradient overflows at every far point that was tried")
        } else {
            let holds = far.0 > 0.0 && far.0 >= 0.05 * near.0;
            Judgement::sampled(holds, self.witness("far out, the least (|grad f|^2 - laplacian f)/|x|^2 seen is", far))
        }
    }

    pub fn curvature(&self) -> Judgement {
        let n = self.nlp.len();
        let gershgorin = |hessian: &[Ray], i: usize| {
            let others = (0..n).filter(|&j| j != i).map(|j| lower_triangle(hessian, i, j).either_sign());
            others.fold(lower_triangle(hessian, i, i), |sum, entry| sum + entry).range.lo.is_finite()
        };
        if self.proves(|_, hessian| (0..n).all(|i| gershgorin(hessian, i))) {
            return Judgement::proved(true, "Gershgorin's discs are bounded below everywhere");
        } else if let Some(name) =
            self.axis_where(|hessian| (0..n).any(|i| (-lower_triangle(hessian, i, i)).outgrows(1)))
        {
            return Judgement::proved(
                false,
                format!("a second derivative falls without limit as {name} runs to infinity"),
            );
        }
        self.sampled_bound(|shell| &shell.least_curvature, "an eigenvalue is")
    }

    pub fn lipschitz(&self) -> Judgement {
        if self.proves(|_, hessian| hessian.iter().all(|entry| entry.range.is_bounded())) {
            return Judgement::proved(true, "the Hessian is bounded everywhere");
        } else if let Some(name) =
            self.axis_where(|hessian| hessian.iter().any(|&entry| entry.outgrows(1) || (-entry).outgrows(1)))
        {
            return Judgement::proved(false, format!("the Hessian grows without limit as {name} runs to infinity"));
        }
        self.sampled_bound(|shell| &shell.most_curvature, "an eigenvalue has the size")
    }

    fn sampled_bound(&self, extreme: fn(&Shell) -> &(f64, Vec<f64>), what: &str) -> Judgement {
        if self.frame.open_sides().is_empty() {
            return Judgement::unknown("the formula was not shown to be smooth within its bounds");
        }
        let [near, middle, far] = self.shells().each_ref().map(extreme);
        if far.0.is_infinite() || (far.0.abs() > 2.0 * middle.0.abs() && middle.0.abs() > 2.0 * near.0.abs()) {
            return Judgement::sampled(false, self.witness(what, far) + ", and it grows with the distance");
        }
        Judgement::sampled(true, "the extreme eigenvalue does not grow from one far shell of points to the next")
    }
}
