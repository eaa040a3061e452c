//! Builds a model piece by piece. Every front end ends here.
//!
//! A front end adds variables, builds expressions of them in the graph, and names the objective and the rows. Names
//! are only labels for reports: what belongs together is said by [`Builder::array`].

use super::logic::{self, OpenEdge};
use super::nonlinear_program::{Model, Row};
use super::variable::{Element, Variable, label};
use crate::interval::Interval;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::limits;

/// An array of variables: a vector, a matrix, or one of higher rank.
#[derive(Clone, Copy)]
pub struct Array(usize);

#[derive(Default)]
pub struct Builder {
    /// The expressions. Input `k` is the variable numbered `k`.
    pub graph: Graph,
    /// The variables by number, which is the order in which they were added. Bounds, integrality and start values are
    /// set here.
    pub variables: Vec<Variable>,
    array_names: Vec<String>,
    /// The numbers of the model's variables in its order, and of the columns that follow them as inputs.
    arrangement: Option<(Vec<usize>, Vec<usize>)>,
    maximize: bool,
    formula: Vec<Id>,
    rows: Vec<Row>,
    row_values: Vec<Id>,
}

impl Builder {
    /// Adds a continuous variable with no bounds, and returns its number.
    pub fn variable(&mut self, name: &str) -> usize {
        self.variables.push(Variable::free(name.into()));
        self.variables.len() - 1
    }

    /// Begins an array. Its shape is that of the elements that it is given, which need not fill a rectangle.
    pub fn array(&mut self, name: &str) -> Array {
        self.array_names.push(name.into());
        Array(self.array_names.len() - 1)
    }

    /// Adds a free variable as the element of an array at these indices, and returns its number.
    pub fn element(&mut self, Array(array): Array, indices: &[i64]) -> usize {
        let free = Variable::free(label(&self.array_names[array], indices));
        self.variables.push(Variable { element: Some(Element { array, indices: indices.into() }), ..free });
        self.variables.len() - 1
    }

    pub fn objective(&mut self, formula: Id, maximize: bool) {
        self.formula = vec![formula];
        self.maximize = maximize;
    }

    /// Adds, in place of an objective, the two sides of one more response of a model that is to be fitted.
    pub fn regression(&mut self, observed: Id, predicted: Id) {
        let residual = self.graph.sub(observed, predicted);
        self.formula.extend([residual, observed, predicted]);
    }

    /// Adds outputs to the formula, after all responses, and returns their places.
    pub fn outputs(&mut self, nodes: &[Id]) -> std::ops::Range<usize> {
        self.formula.extend(nodes);
        self.formula.len() - nodes.len()..self.formula.len()
    }

    /// Adds the constraint that `value` is within `allowed`.
    pub fn row(&mut self, label: String, value: Id, allowed: Interval) {
        self.add_row(Row::new(label, allowed), value);
    }

    pub fn add_row(&mut self, row: Row, value: Id) {
        self.rows.push(row);
        self.row_values.push(value);
    }

    pub fn row_value(&self, row: usize) -> Id {
        self.row_values[row]
    }

    /// Makes each of these rows say that its condition, which is 1 or 0, holds. The variables must have their bounds.
    /// Fails with the place in the list of one whose points are no closed set.
    pub fn require(&mut self, conditions: &[(usize, Id)]) -> Result<(), (usize, OpenEdge)> {
        if conditions.is_empty() {
            return Ok(());
        }
        let truths = self.graph.extract(&conditions.iter().map(|&(_, truth)| truth).collect::<Vec<_>>());
        let values = self.graph.import(&logic::violations(&truths, &self.variables)?, Graph::input);
        for (&(j, _), value) in conditions.iter().zip(values) {
            self.row_values[j] = value;
            self.rows[j].allowed = -Interval::NON_NEGATIVE;
            self.rows[j].is_logic = true;
        }
        Ok(())
    }

    /// Makes a permutation of numbers that must all differ, if they are integer variables with just enough values for that.
    pub fn make_permutation(&mut self, members: &[Id]) -> bool {
        let number = |&id: &Id| if let Node::Input(i) = self.graph[id] { Some(i as usize) } else { None };
        let Some(mut numbers) = members.iter().map(number).collect::<Option<Vec<usize>>>() else { return false };
        numbers.sort_unstable();
        numbers.dedup();
        let variables = || numbers.iter().map(|&i| &self.variables[i]);
        let is_plain =
            |variable: &Variable| variable.integer && variable.choices.is_none() && variable.permutation.is_none();
        let hull = variables().map(Variable::range).fold(Interval::EMPTY, Interval::hull);
        let values = hull.hi - hull.lo + 1.0;
        let permuted = self.variables.iter().filter(|variable| variable.permutation.is_some()).count() + members.len();
        let suits = numbers.len() == members.len() && values == members.len() as f64 && permuted <= limits::PERMUTED;
        if !suits || !variables().all(is_plain) {
            return false;
        }
        numbers.iter().for_each(|&i| self.variables[i].permutation = Some((numbers[0], hull.lo as i64)));
        true
    }

    /// Adds the constraint that `value` is between two ends, which stand for the decimals that they print as.
    ///
    /// A row's own ends are doubles. So the end nearer to zero moves into the value, which is then stretched, by less
    /// than a rounding, until the other end falls on a double.
    pub fn row_between(&mut self, label: String, value: Id, lower: f64, upper: f64) {
        let (near, far) = if lower.abs() <= upper.abs() { (lower, upper) } else { (upper, lower) };
        let is_double = |end: f64| end.is_infinite() || Constant::typed(end).is(end);
        let is_two_sided = far.is_finite() && far != near;
        if near.is_infinite() || (is_two_sided && is_double(near) && is_double(far)) {
            return self.row(label, value, Interval::new(lower, upper));
        }
        let end = self.graph.literal(Constant::typed(near));
        let mut value = self.graph.sub(value, end);
        let mut reach = far - near;
        if is_two_sided && reach.is_finite() {
            let width = (Constant::typed(far) - Constant::typed(near)).settled();
            reach = width.value;
            value = self.graph.scale(Constant::exact(reach).divide(width).settled(), value);
        }
        self.row(label, value, Interval::new(reach.min(0.0), reach.max(0.0)));
    }

    /// The nodes of the formula and of the rows so far.
    pub fn results(&self) -> Vec<Id> {
        [&self.formula[..], &self.row_values].concat()
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Gives the variables another order than that in which they were added. Those in `columns` stand for a fit's data:
    /// they are inputs of the tapes, after the others, but not variables of the model. Each number must appear once.
    pub fn arrange(&mut self, variables: Vec<usize>, columns: Vec<usize>) {
        debug_assert_eq!(variables.len() + columns.len(), self.variables.len());
        self.arrangement = Some((variables, columns));
    }

    /// A tape of these expressions, with the same inputs as the model's own.
    pub fn tape(&self, outputs: &[Id]) -> Tape {
        let mut position: Vec<usize> = (0..self.variables.len()).collect();
        if let Some((variables, columns)) = &self.arrangement {
            for (place, &number) in variables.iter().chain(columns).enumerate() {
                position[number] = place;
            }
        }
        let mut tape = self.graph.extract(outputs);
        tape.renumber_inputs(position.len(), |number| position[number]);
        tape
    }

    /// With no objective, the problem is only to meet the rows, and its formula is zero.
    pub fn finish(mut self) -> Model {
        if self.formula.is_empty() {
            self.formula.push(self.graph.number(0.0));
        }
        let formula = self.tape(&self.formula).into();
        let row_values = self.tape(&self.row_values).into();
        let variables = match self.arrangement {
            Some((order, _)) => order.iter().map(|&number| self.variables[number].clone()).collect(),
            None => self.variables,
        };
        Model { variables, maximize: self.maximize, formula, rows: self.rows, row_values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Bound, groups};
    use crate::{Options, Problem};

    fn at(value: f64) -> Option<Bound> {
        Some(Bound { at: Constant::exact(value), strict: false })
    }

    /// `(x - 3)^2 + (y - 3)^2 + (k - 2.4)^2`, with `low <= x + y - level <= high`, `y <= 0.5` and `k` whole.
    fn check_nearest_point_in_a_strip(level: f64, low: f64, high: f64, x_expected: f64) {
        let mut builder = Builder::default();
        // Names say nothing, so they may be alike and need not be names of the language.
        let [x, y, k] = ["a, b"; 3].map(|name| builder.variable(name));
        builder.variables[y].narrow(None, at(0.5), false).unwrap();
        builder.variables[k].narrow(at(-9.5), at(9.5), true).unwrap();
        let g = &mut builder.graph;
        let squares = [(x, 3.0), (y, 3.0), (k, 2.4)].map(|(number, centre)| {
            let input = g.input(number);
            let distance = g.shift(input, -centre);
            g.powi(distance, 2)
        });
        let sides = [g.input(x), g.input(y)];
        let objective = g.sum(&squares);
        let sum = g.sum(&sides);
        let height = g.shift(sum, -level);
        builder.objective(objective, false);
        builder.row("strip".into(), height, Interval::new(low, high));
        let solution = Problem::of_model(builder.finish()).minimize(&Options::new()).unwrap();
        let point = solution.point().unwrap().as_slice();
        assert!(point.iter().zip([x_expected, 0.5, 2.0]).all(|(got, x)| (got - x).abs() < 1e-6), "{point:?}");
    }

    #[test]
    fn a_model_without_text_is_solved() {
        check_nearest_point_in_a_strip(2.0, f64::NEG_INFINITY, 0.0, 1.5);
        check_nearest_point_in_a_strip(7.0, f64::NEG_INFINITY, 0.0, 3.0);
        check_nearest_point_in_a_strip(5.0, 0.0, 0.0, 4.5);
    }

    #[test]
    fn a_two_sided_row_holds_at_either_end() {
        for (low, high, x) in [(1.0, 2.0, 1.5), (5.0, 7.0, 4.5), (1.0, 7.0, 3.0)] {
            check_nearest_point_in_a_strip(0.0, low, high, x);
        }
    }

    #[test]
    fn the_rows_of_a_matrix_move_together_whatever_its_name() {
        let mut builder = Builder::default();
        let points = builder.array("");
        for indices in [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]] {
            builder.element(points, &indices);
        }
        assert_eq!(groups(&builder.finish().variables), [0..3, 3..6]);
    }

    #[test]
    fn an_arrangement_moves_variables_with_their_inputs() {
        let mut builder = Builder::default();
        let [t, b, a] = ["t", "b", "a"].map(|name| builder.variable(name));
        let inputs = [t, b, a].map(|number| builder.graph.input(number));
        let quotient = builder.graph.div(inputs[2], inputs[1]);
        builder.regression(inputs[0], quotient);
        builder.arrange(vec![a, b], vec![t]);
        let model = builder.finish();
        assert_eq!(model.names(), ["a", "b"]);
        assert_eq!(model.formula.values(&[6.0, 2.0, 10.0]), [7.0, 10.0, 3.0]);
    }

    #[test]
    fn a_given_start_overrides_the_models_own() {
        let mut builder = Builder::default();
        let [x, y, k, _] = ["x", "y", "k", "z"].map(|name| builder.variable(name));
        builder.variables[k].narrow(at(0.0), at(3.5), true).unwrap();
        for (number, start) in [(x, 1.0), (y, 2.0), (k, 7.2)] {
            builder.variables[number].start = Some(start);
        }
        let start = Problem::of_model(builder.finish()).start(&[("y".into(), -5.0)]).unwrap();
        assert_eq!(start[..3], [1.0, -5.0, 3.0]);
        assert!(start[3].is_nan());
    }
}
