//! What may be called proved of critical points: a verdict, a complete list, the critical depth, and the assumptions
//! of Tang and Zhou.

use crate::model::Variable;
use crate::outcome::Basis;
use crate::verify::{Census, Classification, Coercive, FarFact, FarProof};

/// A depth is a difference of two values, so this keeps a proved one within a millionth of itself, as for a minimum.
const DEPTH_ACCURACY: f64 = 5e-7;

/// What a verdict on a Hessian rests on.
pub fn verdict_basis(class: &Classification) -> Basis {
    if class.is_proved() { Basis::Proved } else { Basis::Estimate }
}

/// The verdict on one assumption.
#[derive(Clone)]
pub struct Judgement {
    holds: Option<bool>,
    basis: Basis,
    why: String,
}

impl Judgement {
    pub fn sampled(holds: bool, why: impl Into<String>) -> Self {
        Self { holds: Some(holds), basis: Basis::Sampled, why: why.into() }
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self { holds: None, basis: Basis::Unknown, why: why.into() }
    }

    pub fn at_infinity(proof: FarProof, variables: &[Variable]) -> Self {
        let along = |what: &str, i: usize| format!("{what} without limit as {} runs to infinity", variables[i].name);
        let (holds, why) = match proof.fact() {
            FarFact::GradientGrows => {
                (true, "|grad f|^2 - laplacian f outgrows a multiple of |x|^2 in every direction".into())
            }
            FarFact::CurvatureIsBoundedBelow => (true, "Gershgorin's discs are bounded below everywhere".into()),
            FarFact::CurvatureFalls(i) => (false, along("a second derivative falls", i)),
            FarFact::HessianIsBounded => (true, "the Hessian is bounded everywhere".into()),
            FarFact::HessianGrows(i) => (false, along("the Hessian grows", i)),
        };
        Self { holds: Some(holds), basis: Basis::Proved, why }
    }

    fn holding(is_proved: bool, why: impl Into<String>) -> Self {
        Self { holds: Some(true), basis: if is_proved { Basis::Proved } else { Basis::Sampled }, why: why.into() }
    }

    /// The verdict on two conditions together: a failure outweighs a doubt, and a doubt a success.
    pub fn and(self, other: Self) -> Self {
        let weight = |judgement: &Self| match (judgement.holds, judgement.basis) {
            (Some(true), Basis::Proved) => 0,
            (Some(true), _) => 1,
            (None, _) => 2,
            (Some(false), Basis::Proved) => 4,
            (Some(false), _) => 3,
        };
        if weight(&other) > weight(&self) { other } else { self }
    }

    /// Whether it holds, what that rests on, and why.
    pub fn into_parts(self) -> (Option<bool>, Basis, String) {
        (self.holds, self.basis, self.why)
    }
}

/// What intervals showed of one group of coupled variables.
#[derive(Clone, Copy)]
pub struct GroupEvidence {
    pub census: Option<Census>,
    pub coercive: Option<Coercive>,
}

/// What follows for a sum of groups that share no variable.
#[derive(Clone, Copy)]
pub struct LandscapeClaims {
    /// Every critical point of every group is known, and none is degenerate.
    all_found: bool,
    /// All critical points are found and the function rises at infinity, so that the lowest of them is its minimum.
    lowest_is_global: bool,
    /// The lowest is global, and it is known which minima each saddle joins: on a line its neighbours, and with one
    /// minimum no two.
    routes_are_known: bool,
    /// The list has every combination of the groups' points.
    all_listed: bool,
}

impl LandscapeClaims {
    pub fn new(groups: &[GroupEvidence], all_listed: bool) -> Self {
        let has_routes = |census: Census| census.minima() == 1 || (census.variables() == 1 && census.minima() > 0);
        let all_found = groups.iter().all(|group| group.census.is_some());
        let lowest_is_global = all_found && groups.iter().all(|group| group.coercive.is_some());
        let routes_are_known = lowest_is_global && groups.iter().all(|group| group.census.is_some_and(has_routes));
        Self { all_found, lowest_is_global, routes_are_known, all_listed }
    }

    /// Whether the list has every critical point.
    pub fn is_complete(self) -> bool {
        self.all_found && self.all_listed
    }

    /// Assumption 1(i), where none of the `listed` points is degenerate.
    pub fn nondegenerate(self, listed: usize) -> Judgement {
        if self.all_found {
            Judgement::holding(true, "the list is complete, and each point passed the interval test")
        } else {
            Judgement::holding(false, format!("at the {listed} points found"))
        }
    }

    /// Assumption 2(i), where one listed minimum is lower than the others by more than their enclosures.
    pub fn unique_minimum(self, why: String) -> Judgement {
        Judgement::holding(self.lowest_is_global, why)
    }

    /// An assumption that holds of the listed minima and saddles.
    pub fn about_routes(self, why: impl Into<String>) -> Judgement {
        Judgement::holding(self.routes_are_known && self.all_listed, why)
    }

    /// What the critical depth rests on, where so many listed minima tie for lowest. `doubt` is the widest enclosure of
    /// a value that it may depend on.
    pub fn depth_basis(self, lowest_minima: usize, depth: f64, doubt: f64) -> Basis {
        let is_resolved = depth.is_finite() && doubt <= DEPTH_ACCURACY * depth;
        if self.routes_are_known && lowest_minima == 1 && is_resolved { Basis::Proved } else { Basis::Estimate }
    }
}
