//! Encloses the minimum of a sum with kinks: from above by a point, and from below by the minimum of a smooth minorant.

use super::convex::ConvexMinimum;
use super::feasible::Feasible;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::model::convex::Convex;
use crate::model::kinked::Minorant;

/// Evidence of where the least value lies, and that it is attained: the objective is continuous on its closed bounds, and
/// rises without limit far away, as its strongly convex minorant does.
pub struct KinkedMinimum(Interval);

impl KinkedMinimum {
    /// `x` is the best point of the objective. `minimise` gives the minorant's best point, and roughly its Hessian there.
    pub fn at(
        minorant: &Minorant,
        x: &[f64],
        minimise: impl FnOnce(&Convex) -> Option<(Vec<f64>, Vec<f64>)>,
        budget: &Budget,
    ) -> Option<Self> {
        let Minorant { model, above } = minorant;
        let problem = Convex::of(model)?;
        let (lowest, hessian) = minimise(&problem)?;
        let below =
            ConvexMinimum::at(&problem, &model.variables, &Feasible::at(model, &lowest)?, &[], &hessian, budget)?;
        let upper = above.formula.value(Feasible::at(above, x)?.sides());
        (upper.decoration > Decoration::Partial).then(|| Self(Interval::new(below.value().lo, upper.hi)))
    }

    pub fn value(&self) -> Interval {
        self.0
    }
}
