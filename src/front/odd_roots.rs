//! Refuses `x^(1/3)` where its base may be negative: textbooks take the real root there, and programs have no value.
//!
//! Enclosures clear most bases. For the rest, bisection looks for a point at which the base is surely negative.

use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::POW;
use crate::ir::{Node, Tape, hc4_revise};
use crate::model::regression::{Input, Regression};
use crate::model::{Model, Propagator, Variable};
use std::collections::VecDeque;
use std::sync::Arc;

/// The operations that all bisections of a problem share, some hundredths of a second.
const WORK: usize = 2_000_000;
const FEWEST_BOXES: usize = 2;
const MOST_BOXES: usize = 2000;
/// In so few variables, a bisection that finds no negative base is believed. Enclosures cannot clear one that only
/// touches zero, such as `x - x^2` on [0, 1].
const FEW_VARIABLES: usize = 3;
/// An enclosure that reaches no further below zero than this is put down to rounding.
const ROUNDING: f64 = 1e-12;
const NEGATIVE: Interval = Interval::new(f64::NEG_INFINITY, -f64::MIN_POSITIVE);

/// The powers of a formula whose exponents are fractions with odd denominators.
#[derive(Clone, Debug)]
pub struct OddRoots {
    /// An output for each: its base where its branch is taken, and zero elsewhere.
    pub bases: Tape,
    /// What to say of each, with a place in `text`.
    pub refusals: Vec<Arc<Error>>,
    pub text: Arc<str>,
}

/// The bounds, narrowed by the rows. A row with a power is left out, since it would itself rule out negative bases.
fn narrowed_bounds(model: &Model) -> Vec<Interval> {
    let tape = &model.row_values;
    let mut has_power: Vec<bool> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let is_power = node.is_of_loop() || matches!(node, Node::Call(f, ..) if f == &POW);
        has_power.push(is_power || node.operands().iter().any(|operand| has_power[operand.index()]));
    }
    let plain = model.rows.iter().cloned().zip(tape.outputs.iter().copied()).filter(|(_, id)| !has_power[id.index()]);
    let (rows, outputs): (Vec<_>, Vec<_>) = plain.unzip();
    let plain = Model { rows, row_values: tape.extract(&outputs).into(), ..model.clone() };
    let bounds = model.ranges();
    let mut sides = bounds.clone();
    let is_feasible = tape.inputs == sides.len() && Propagator::new(&plain).narrow(&mut sides, 0..bounds.len(), &mut 0);
    if is_feasible { sides } else { bounds }
}

/// The range of each input.
fn ranges(model: &Model, regression: &Regression, cells: &[(usize, Arc<[f64]>)]) -> Vec<Interval> {
    let mut ranges = narrowed_bounds(model);
    for input in &regression.inputs {
        ranges.push(match input {
            Input::Grouped(family) => family.members.values().map(|&i| ranges[i]).fold(Interval::EMPTY, Interval::hull),
            // The state of a differential equation takes no bounds, so a root of it, as in `W' = W^(2/3)`, is let be.
            _ => Interval::EMPTY,
        });
    }
    for (place, cells) in cells {
        ranges[*place] = cells.iter().map(|&cell| of_cell(cell)).fold(Interval::EMPTY, Interval::hull);
    }
    ranges
}

fn of_cell(cell: f64) -> Interval {
    if cell.is_finite() { Interval::point(cell) } else { Interval::EMPTY }
}

/// Where a side is cut in two.
fn middle(side: Interval) -> f64 {
    match (side.lo.is_finite(), side.hi.is_finite()) {
        (true, false) => side.lo + 1.0 + side.lo.abs(),
        (false, true) => side.hi - 1.0 - side.hi.abs(),
        _ => side.mid(),
    }
}

/// The value nearest to `x` that an input can take.
fn admitted(variable: Option<&Variable>, x: f64) -> f64 {
    match variable {
        Some(Variable { choices: Some(choices), .. }) => {
            choices[choices.partition_point(|choice| choice.value < x).min(choices.len() - 1)].value
        }
        Some(variable) if variable.integer => x.round(),
        _ => x,
    }
}

/// Whether a base may be negative in a box, after a look at so many parts of it.
fn may_be_negative(base: &Tape, variables: &[Option<&Variable>], whole_box: Vec<Interval>, boxes: usize) -> bool {
    let lowest = base.value(&whole_box).lo;
    if !(lowest < 0.0) {
        return false;
    }
    let free: Vec<usize> = (0..whole_box.len()).filter(|&i| whole_box[i].width() > 0.0).collect();
    let mut queue = VecDeque::from([(whole_box, 0)]);
    for _ in 0..boxes {
        let Some((mut sides, depth)) = queue.pop_front() else { break };
        if !hc4_revise(base, &mut base.values_of_all(&sides), &[NEGATIVE], &mut sides) {
            continue;
        }
        let point = sides.iter().zip(variables).map(|(&side, &variable)| admitted(variable, middle(side)));
        let value = base.value(&point.map(Interval::point).collect::<Vec<_>>());
        if !value.is_empty() && value.hi < 0.0 {
            return true;
        }
        let Some(&i) = free.get(depth % free.len().max(1)) else { break };
        let cut = middle(sides[i]);
        for half in [Interval::new(sides[i].lo, cut), Interval::new(cut, sides[i].hi)] {
            sides[i] = half;
            queue.push_back((sides.clone(), depth + 1));
        }
    }
    let is_in_a_branch = matches!(base[base.outputs[0]], Node::Select(..));
    !queue.is_empty() && free.len() > FEW_VARIABLES && lowest < -ROUNDING && !is_in_a_branch
}

impl OddRoots {
    /// `cells` are the columns of a fit, by their places among the inputs.
    pub fn check(&self, model: &Model, regression: &Regression, cells: &[(usize, Arc<[f64]>)]) -> Result<(), Error> {
        let ranges = ranges(model, regression, cells);
        let enclosures = self.bases.values(&ranges);
        let doubtful: Vec<usize> = (0..enclosures.len()).filter(|&k| enclosures[k].lo < 0.0).collect();
        let mut extract = self.bases.extractor();
        for &k in &doubtful {
            let mut base = extract(&[self.bases.outputs[k]]);
            let inputs = base.compact_inputs();
            let variables: Vec<Option<&Variable>> = inputs.iter().map(|&i| model.variables.get(i)).collect();
            let columns: Vec<Option<&[f64]>> =
                inputs.iter().map(|i| cells.iter().find(|(place, _)| place == i).map(|(_, cells)| &**cells)).collect();
            let rows = columns.iter().flatten().map(|cells| cells.len()).min().unwrap_or(1);
            let boxes = (WORK / (doubtful.len() * rows * base.size()).max(1)).clamp(FEWEST_BOXES, MOST_BOXES);
            let box_of = |row: usize| {
                let side =
                    |(&i, column): (&usize, &Option<&[f64]>)| column.map_or(ranges[i], |cells| of_cell(cells[row]));
                inputs.iter().zip(&columns).map(side).collect()
            };
            if (0..rows).any(|row| may_be_negative(&base, &variables, box_of(row), boxes)) {
                return Err(Error::clone(&self.refusals[k]).locate(&self.text));
            }
        }
        Ok(())
    }
}
