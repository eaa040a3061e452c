//! What the theorems of Tang and Zhou assume of a formula, and what they then say of a schedule.

use super::record::record;
use crate::landscape::Judgement;
use crate::outcome::Basis;

record! {
    /// The assumptions of Tang and Zhou.
    Assumptions {
        /// 1(i): every critical point is non-degenerate.
        nondegenerate: Assumption => &Assumption,
        /// 1(ii): `|grad f|^2 - laplacian f` grows at least as fast as `|x|^2`.
        growth: Assumption => &Assumption,
        /// 1(ii): the Hessian's eigenvalues are bounded below.
        curvature: Assumption => &Assumption,
        /// 2(i): there is one global minimum.
        unique_minimum: Assumption => &Assumption,
        /// 2(ii): the best route between two minima tops out at one pass.
        unique_saddles: Assumption => &Assumption,
        /// 2(iii): one barrier is higher than all others.
        dominant_barrier: Assumption => &Assumption,
        /// 3: the gradient is Lipschitz.
        lipschitz: Assumption => &Assumption,
    }
}

record! {
    /// The verdict on one assumption.
    Assumption {
        /// Whether it holds, if that is known.
        holds: Option<bool> => Option<bool>,
        /// Proved, sampled or unknown.
        basis: Basis => Basis,
        /// The reason, or a witness.
        why: String => &str,
    }
}

record! {
    /// What the theorems say of one cooling schedule.
    Theory {
        /// The schedule is `E/ln(e + t)`.
        #[serde(rename = "E")]
        e: f64 => f64,
        /// The tail is the chance of ending more than this above the minimum.
        delta: f64 => f64,
        /// E*, as in [`Landscape`](crate::Landscape).
        critical_depth: Option<f64> => Option<f64>,
        /// What E* rests on.
        critical_depth_basis: Basis => Basis,
        /// Whether the dynamics and the schedule are those of which the theorems speak.
        applies: Option<bool> => Option<bool>,
        /// Whether E > E*.
        above_critical_depth: Option<bool> => Option<bool>,
        /// The exponent `min(delta/E, (1 - E*/E)/2)` in the theorems' bound on the tail, if E > E* and the steps qualify.
        rate: Option<f64> => Option<f64>,
        /// The E that would give the greatest exponent: `E* + 2 delta`.
        #[serde(rename = "best_E")]
        best_e: Option<f64> => Option<f64>,
        /// Whether the step sizes meet conditions (6) and (7). The continuous process has no steps.
        steps_qualify: Option<bool> => Option<bool>,
        /// The assumptions, if the problem is small enough to examine them.
        assumptions: Option<Assumptions> => Option<&Assumptions>,
    }
}

pub(super) fn assumptions(judgements: [Judgement; 7]) -> Assumptions {
    let [nondegenerate, growth, curvature, unique_minimum, unique_saddles, dominant_barrier, lipschitz] =
        judgements.map(Judgement::into_parts).map(|(holds, basis, why)| Assumption { holds, basis, why });
    Assumptions { nondegenerate, growth, curvature, unique_minimum, unique_saddles, dominant_barrier, lipschitz }
}
