//! Proves how a function and its derivatives behave all the way to infinity, on the cones outside a frame.

use super::exterior::Frame;
use super::krawczyk::lower_triangle;
use super::ray::Ray;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::Scalar;
use crate::nlp::Nlp;

/// The cones begin at this multiple of the frame, so far out that leading terms rule.
const FAR: f64 = 1e6;
/// An operation on a [`Ray`] takes about as long as this many compiled ones. A rough estimate.
const RAY_COST: usize = 300;
/// The cones that one proof may try.
const MOST_CONES: u64 = 200;

/// That far enough out, the function is above all the critical values that were given.
#[derive(Clone, Copy)]
pub struct Coercive(());

#[derive(Clone, Copy)]
pub enum FarFact {
    /// `|grad f|^2 - laplacian f` outgrows a multiple of `|x|^2`.
    GradientGrows,
    CurvatureIsBoundedBelow,
    /// A second derivative falls without limit along this variable's axis.
    CurvatureFalls(usize),
    HessianIsBounded,
    /// A second derivative grows in size without limit along this variable's axis.
    HessianGrows(usize),
}

/// That a fact is true.
#[derive(Clone, Copy)]
pub struct FarProof(FarFact);

impl FarProof {
    pub fn fact(self) -> FarFact {
        self.0
    }
}

pub struct AtInfinity<'a> {
    nlp: &'a Nlp,
    near: &'a Frame,
    far: Frame,
    cones: usize,
    budget: &'a Budget,
}

impl<'a> AtInfinity<'a> {
    /// Each proof may spend the budget's work.
    pub fn new(nlp: &'a Nlp, frame: &'a Frame, budget: &'a Budget) -> Self {
        let cone_cost = (RAY_COST * nlp.len() * nlp.gradient_tape().size()) as u64;
        let cones = (budget.work() / cone_cost.max(1)).min(MOST_CONES) as usize;
        Self { nlp, near: frame, far: frame.scaled(FAR), cones, budget }
    }

    /// Whether the function climbs in every direction, and ends above `top`.
    pub fn rises_above(&self, top: f64) -> Option<Coercive> {
        let rises = self.far.holds_outside(self.cones, self.budget, |cone| {
            let value = self.nlp.tape().value(cone);
            value.range.lo > top && value.outgrows(1)
        });
        rises.then_some(Coercive(()))
    }

    /// A proof of [`FarFact::GradientGrows`], if one is found.
    pub fn growth(&self) -> Option<FarProof> {
        let grows = self.holds_everywhere(|cone, hessian| {
            let gradient = self.nlp.gradient_tape().values(cone);
            let terms = (0..cone.len()).map(|i| gradient[i + 1].whole_power(2) - lower_triangle(hessian, i, i));
            terms.fold(Ray::flat(Interval::ZERO), |sum, term| sum + term).outgrows(2)
        });
        grows.then_some(FarProof(FarFact::GradientGrows))
    }

    /// Whether the Hessian's eigenvalues are bounded below, by Gershgorin's discs, or surely are not.
    pub fn curvature(&self) -> Option<FarProof> {
        let n = self.nlp.len();
        let disc = |hessian: &[Ray], i: usize| {
            let others = (0..n).filter(|&j| j != i).map(|j| lower_triangle(hessian, i, j).either_sign());
            others.fold(lower_triangle(hessian, i, i), |sum, entry| sum + entry).range
        };
        if self.holds_everywhere(|_, hessian| (0..n).all(|i| disc(hessian, i).lo.is_finite())) {
            return Some(FarProof(FarFact::CurvatureIsBoundedBelow));
        }
        let axis = self.axis_where(|hessian| (0..n).any(|i| (-lower_triangle(hessian, i, i)).outgrows(1)))?;
        Some(FarProof(FarFact::CurvatureFalls(axis)))
    }

    /// Whether the Hessian is bounded, or surely is not.
    pub fn lipschitz(&self) -> Option<FarProof> {
        if self.holds_everywhere(|_, hessian| hessian.iter().all(|entry| entry.range.is_bounded())) {
            return Some(FarProof(FarFact::HessianIsBounded));
        }
        let axis = self.axis_where(|hessian| hessian.iter().any(|&entry| entry.outgrows(1) || (-entry).outgrows(1)))?;
        Some(FarProof(FarFact::HessianGrows(axis)))
    }

    fn is_smooth_on(&self, cone: &[Ray]) -> bool {
        self.nlp.tape().value(cone).range.decoration == Decoration::Smooth
    }

    /// Whether the function is smooth on the whole region, and `test` passes on each cone and the Hessian there.
    fn holds_everywhere(&self, test: impl Fn(&[Ray], &[Ray]) -> bool) -> bool {
        self.cones >= 2
            && self.nlp.tape().value(&self.far.inner()).decoration == Decoration::Smooth
            && self.far.holds_outside(self.cones, self.budget, |cone| {
                self.is_smooth_on(cone) && test(cone, &self.nlp.hessian_tape().values(cone))
            })
    }

    /// A variable along whose axis `test` passes on the Hessian.
    fn axis_where(&self, test: impl Fn(&[Ray]) -> bool) -> Option<usize> {
        let inner = self.near.inner();
        for (i, sign) in self.far.open_sides().into_iter().take(self.cones) {
            let direction = |j: usize| if self.far.is_open(j) { sign * f64::from(i == j) } else { inner[j].mid() };
            let face: Vec<Interval> = (0..inner.len()).map(|j| Interval::point(direction(j))).collect();
            let line = self.far.cone(&face);
            if self.is_smooth_on(&line) && test(&self.nlp.hessian_tape().values(&line)) {
                return Some(i);
            }
        }
        None
    }
}
