//! A nonlinear program, with what every algorithm needs of it: machine code, a region, and enclosures.

pub mod constraints;
pub mod kkt;
pub mod lagrangian;
mod landmarks;
mod periods;
pub mod projection;
pub mod region;
pub mod scales;
#[cfg(test)]
mod tests;

use crate::codegen::Compiled;
use crate::error::Error;
use crate::interval::{Decoration, Interval};
use crate::ir::ad;
use crate::ir::func::Trait;
use crate::ir::removable::Removable;
use crate::ir::{Id, Memo, Node, Tape};
use crate::linalg::sparse::Structure;
use crate::model::{FEASIBLE, Model, Variable};
use crate::nlp::constraints::Constraints;
use crate::nlp::lagrangian::Lagrangian;
use crate::nlp::region::Region;
use std::sync::OnceLock;

/// The nodes from which an enclosure takes far longer than looking it up.
const LONG_FORMULA: usize = 1000;

/// A point and its value. The value is infinite where the function is undefined.
#[derive(Clone, Debug)]
pub struct Found {
    pub x: Vec<f64>,
    pub value: f64,
}

pub struct Nlp {
    pub model: Model,
    pub compiled: Compiled,
    pub region: Region,
    /// Only the constrained search and the prover heed these; the other commands refuse a problem that has any.
    pub constraints: Constraints,
    lagrangian: OnceLock<Result<Lagrangian, Error>>,
    kkt_structure: OnceLock<Option<Structure>>,
    gradient: OnceLock<Tape>,
    product: OnceLock<Tape>,
    hessian: OnceLock<Tape>,
    removable: OnceLock<Removable>,
    enclosures: Memo<Interval>,
}

impl std::ops::Deref for Nlp {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

impl Nlp {
    /// Compiles a model that minimises.
    pub fn new(model: Model) -> Result<Self, Error> {
        let region = Region::new(&model.variables, &[&model.formula, &model.row_values]);
        Ok(Self {
            compiled: Compiled::new(model.formula.clone(), model.variables.len())?,
            region,
            constraints: Constraints::new(&model),
            model,
            lagrangian: OnceLock::new(),
            kkt_structure: OnceLock::new(),
            gradient: OnceLock::new(),
            product: OnceLock::new(),
            hessian: OnceLock::new(),
            removable: OnceLock::new(),
            enclosures: Memo::default(),
        })
    }

    pub fn len(&self) -> usize {
        self.variables.len()
    }

    /// Whether it has only bounds: no constraints and no integers.
    pub fn is_plain(&self) -> bool {
        self.constraints.is_empty() && !self.variables.iter().any(|variable| variable.integer)
    }

    pub fn tape(&self) -> &Tape {
        &self.compiled.tape
    }

    /// The Lagrangian, which is compiled when it is first asked for.
    pub fn lagrangian(&self) -> Result<&Lagrangian, Error> {
        self.lagrangian.get_or_init(|| Lagrangian::new(&self.model)).as_ref().map_err(Error::clone)
    }

    /// The pattern of the KKT matrix on all variables and then all rows. Its pairs are the Hessian's entries off the diagonal and then
    /// the Jacobian's, each in their own order. `None` if it is too large to factor.
    pub fn kkt_structure(&self) -> Option<&Structure> {
        let make = || {
            let hessian = self.lagrangian().ok()?.entries.iter().filter(|(i, j)| i != j).map(|&(i, j)| (j, i));
            let rows = self.constraints.rows.iter().zip(self.len()..);
            let jacobian = rows.flat_map(|(row, k)| row.variables.iter().map(move |&i| (i, k)));
            Structure::new(self.len() + self.rows.len(), hessian.chain(jacobian).collect())
        };
        self.kkt_structure.get_or_init(make).as_ref()
    }

    /// Outputs the value and then the gradient.
    pub fn gradient_tape(&self) -> &Tape {
        self.gradient.get_or_init(|| ad::gradient(self.tape(), self.len()))
    }

    /// Outputs the Hessian's lower triangle, row by row.
    pub fn hessian_tape(&self) -> &Tape {
        self.hessian.get_or_init(|| ad::hessian(self.gradient_tape()))
    }

    /// The objective's removable singularities.
    pub fn removable(&self) -> &Removable {
        self.removable.get_or_init(|| Removable::of(self.tape()))
    }

    fn product_tape(&self) -> &Tape {
        self.product.get_or_init(|| ad::hessian_product(self.gradient_tape()))
    }

    /// A box that holds every real point within the bounds.
    pub fn outer(&self) -> Vec<Interval> {
        self.variables.iter().map(Variable::outer).collect()
    }

    /// Whether a point meets every row, to the tolerance of reported points.
    pub fn is_feasible(&self, x: &[f64]) -> bool {
        self.constraints.violation(x, &self.region) <= FEASIBLE
    }

    /// The true value at a point.
    pub fn enclose(&self, x: &[f64]) -> Interval {
        self.enclose_on(&Interval::points(x))
    }

    /// The values on a box. Several checks ask for the same one, so those of a long formula are remembered.
    pub fn enclose_on(&self, sides: &[Interval]) -> Interval {
        if self.tape().nodes.len() < LONG_FORMULA {
            return self.tape().value(sides);
        }
        self.enclosures.at(sides, || vec![self.tape().value(sides)])[0]
    }

    /// How far the computed value at `x` may be from the true one there, or at the doubles next to it. A jump is no error.
    pub fn rounding_error(&self, x: &[f64]) -> f64 {
        let nearby = self.enclose_on(&x.iter().map(|&x| Interval::around(x)).collect::<Vec<_>>());
        if nearby.decoration >= Decoration::Continuous && nearby.is_bounded() {
            nearby.width()
        } else {
            self.rounding_at(x)
        }
    }

    /// How far the computed value at `x` may be from the true one there. Where rounding may cross a jump, only the value's own last place counts.
    pub fn rounding_at(&self, x: &[f64]) -> f64 {
        let values = self.tape().values_of_all(&Interval::points(x));
        let may_jump = |(id, node): (Id, Node)| {
            matches!(node, Node::Call(f, ..) if f.has(Trait::Piecewise) || f.arity == 2)
                && node.apply(|id| Interval { decoration: Decoration::Smooth, ..values[id.index()] }).decoration
                    == Decoration::Defined
                && !values[id.index()].is_point()
        };
        let value = values[self.tape().outputs[0].index()];
        if value.decoration < Decoration::Continuous && self.tape().iter().any(may_jump) {
            f64::EPSILON * value.distance_from_zero()
        } else {
            value.width().max(0.0)
        }
    }

    /// Whether the value at this point is too small for a double, so that it only looks like a zero or a level floor.
    pub fn underflows(&self, at: &Found) -> bool {
        // The double is asked first, since that costs nothing.
        (at.value == 0.0 || Interval::point(at.value).has_underflowed()) && self.enclose(&at.x).has_underflowed()
    }

    /// Whether the formula has any function with a kink, a jump, an infinite slope or an edge to its domain.
    pub fn can_be_rough(&self) -> bool {
        self.tape().calls(|f| f.has(Trait::Piecewise) || f.has(Trait::Steep) || f.has(Trait::Partial))
    }

    /// Whether the objective is mostly sums over data, with no kink or jump. Newton's method is then the quickest way to
    /// finish, since lanes do not make other methods' many evaluations cheap.
    pub fn is_long_and_smooth(&self) -> bool {
        self.compiled.runs_over_rows() && !self.tape().calls(|f| f.has(Trait::Piecewise))
    }

    /// The point with the interpreter's value, which is more accurate than the vector routines'.
    pub fn found(&self, x: Vec<f64>) -> Found {
        let value: f64 = self.tape().value(&x);
        Found { x, value: if value.is_nan() { f64::INFINITY } else { value } }
    }

    /// Encloses the Hessian's columns `columns` over a box.
    pub fn enclose_hessian(&self, bounds: &[Interval], columns: &[usize]) -> Vec<Vec<Interval>> {
        let column = |&j: &usize| {
            let direction = (0..bounds.len()).map(|i| Interval::point(f64::from(i == j)));
            self.product_tape().values(&bounds.iter().copied().chain(direction).collect::<Vec<_>>())
        };
        columns.iter().map(column).collect()
    }
}
