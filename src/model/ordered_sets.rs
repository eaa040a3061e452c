//! Special ordered sets (Beale and Tomlin 1970), as binary variables and rows.

use super::propagate::Propagator;
use super::{Bound, Model, Row, Variable};
use crate::interval::Interval;
use crate::ir::{Constant, Graph, Id};

/// Variables in some order, of which all are zero but for one run of neighbours.
pub struct OrderedSet {
    pub members: Vec<usize>,
    /// The length of that run: 1 or 2.
    pub width: usize,
}

/// The rows that make a variable with this side zero unless `is_on` is 1. Only a side that has no end needs a product.
fn switched(g: &mut Graph, variable: usize, side: Interval, is_on: Id) -> Vec<(Id, Interval)> {
    let x = g.input(variable);
    if !side.is_bounded() {
        let is_off = g.one_minus(is_on);
        return vec![(g.mul(x, is_off), Interval::ZERO)];
    }
    let ends = [(side.lo, Interval::NON_NEGATIVE), (side.hi, -Interval::NON_NEGATIVE)];
    let row = |(end, allowed): (f64, Interval)| {
        let limit = g.scale(Constant::exact(end), is_on);
        (g.sub(x, limit), allowed)
    };
    ends.into_iter().filter(|&(end, _)| end != 0.0).map(row).collect()
}

impl Model {
    /// The model in which these sets hold too. Each gets a binary variable for each run, after the model's own.
    pub fn with_ordered_sets(mut self, sets: &[OrderedSet]) -> Self {
        if sets.is_empty() {
            return self;
        }
        let mut sides: Vec<Interval> = self.variables.iter().map(Variable::outer).collect();
        if !Propagator::new(&self).narrow(&mut sides, 0..self.variables.len(), &mut 0) {
            return self;
        }
        let (mut g, mut outputs) = Graph::of(&self.joined());
        for (OrderedSet { members, width }, number) in sets.iter().zip(1..) {
            let mut runs = Vec::new();
            for run in 1..=members.len() + 1 - width {
                runs.push(g.input(self.variables.len()));
                let free = Variable::free(format!("sos[{number},{run}]"));
                self.variables.push(Variable {
                    lower: Bound::closed(0.0),
                    upper: Bound::closed(1.0),
                    integer: true,
                    ..free
                });
            }
            let mut rows = vec![(g.sum(&runs), Interval::ONE)];
            for (k, &member) in members.iter().enumerate() {
                let is_on = g.sum(&runs[(k + 1).saturating_sub(*width)..runs.len().min(k + 1)]);
                rows.extend(switched(&mut g, member, sides[member], is_on));
            }
            for (value, allowed) in rows {
                outputs.push(value);
                self.rows.push(Row::new(format!("special ordered set {number}"), allowed));
            }
        }
        self.with_outputs(&g, &outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{feasible_grid, model};

    #[test]
    fn a_set_allows_just_the_points_whose_nonzero_members_are_in_one_run() {
        let members = [2, 0, 3, 1];
        for width in [1, 2] {
            let plain = model("x[1..2] in [-0.5, 1]; x[3..4] in [0, 1]; minimize sum(x[i], i = 1..4)");
            let is_one_run = |x: &Vec<f64>| {
                let nonzero: Vec<usize> = (0..4).filter(|&k| x[members[k]] != 0.0).collect();
                nonzero.first().zip(nonzero.last()).is_none_or(|(first, last)| last - first < width)
            };
            let expected: Vec<_> = feasible_grid(&plain).into_iter().filter(is_one_run).collect();
            let mut allowed = feasible_grid(&plain.with_ordered_sets(&[OrderedSet { members: members.into(), width }]));
            allowed.iter_mut().for_each(|x| x.truncate(4));
            allowed.dedup();
            assert_eq!(allowed, expected);
        }
    }
}
