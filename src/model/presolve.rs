//! Presolve: a smaller model with the same minima, for the search to work on.
//!
//! It merges rows that limit the same expression, eliminates variables that a row defines, tightens bounds, and drops rows
//! that the bounds imply. Its arithmetic is rounded, so its minima are only proposals, to be verified in the original.

use super::propagate::Propagator;
use super::{Bound, Model, Variable};
use crate::interval::Interval;
use crate::ir::func::{MAX, MIN};
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::linalg::gather;
use rustc_hash::FxHashMap;

/// Each pass eliminates only variables whose definitions do not read each other.
const MOST_PASSES: usize = 4;
/// In a model with more rows, only a variable that one row alone reads is eliminated, or the rows would fill in.
const FEW_ROWS: usize = 30;
/// Two ends that agree to this share are one.
const SAME_END: f64 = 1e-14;
/// A bound that is found is worth having if it leaves at most this share of the variable's range.
const WIDTH_LEFT: f64 = 0.5;
/// A bound that rows imply is loosened by this share, since a minimum on both it and them would be degenerate.
const MARGIN: f64 = 0.01;
/// A bound this many times every number in the rows and bounds is the overestimate of a long chain of rows. It says
/// nothing of where to look.
const OVERESTIMATE: f64 = 10.0;
/// From so many variables on, none of them whole, it takes too long to compile a second model that is smaller by less than
/// one part in so many.
const MANY_VARIABLES: usize = 500;
const LEAST_SAVING: usize = 100;

pub struct Presolved {
    pub model: Model,
    /// The place in the original of each of its variables.
    places: Vec<usize>,
    /// All variables of the original, as functions of those that are left.
    postsolve: Tape,
}

impl Presolved {
    /// The point of the presolved model that stands for one of the original.
    pub fn select(&self, x: &[f64]) -> Vec<f64> {
        gather(x, &self.places)
    }

    /// The point of the original that one of the presolved model stands for.
    pub fn restore(&self, x: &[f64]) -> Vec<f64> {
        self.postsolve.values(x)
    }
}

/// How an output depends on each variable that it reads: by a constant slope, or else in some other way.
pub(super) fn slopes(tape: &Tape) -> Vec<Vec<(usize, Option<f64>)>> {
    let mut extract = tape.extractor();
    let of_output = |&output: &Id| {
        let mut slopes = Vec::new();
        let mut curved = Vec::new();
        for (weight, term) in WeightedSum::of(tape, output, |_, _| false).terms {
            match tape[term] {
                Node::Input(i) if weight.value.is_normal() => slopes.push((i as usize, Some(weight.value))),
                _ => curved.push(term),
            }
        }
        slopes.extend(extract(&curved).inputs_read().into_iter().map(|i| (i, None)));
        slopes.sort_by_key(|&(i, slope)| (i, slope.is_some()));
        slopes.dedup_by_key(|&mut (i, _)| i);
        slopes
    };
    tape.outputs.iter().map(of_output).collect()
}

fn with_rows(mut model: Model, is_kept: &[bool]) -> Model {
    let kept = || (0..is_kept.len()).filter(|&j| is_kept[j]);
    let outputs: Vec<Id> = kept().map(|j| model.row_values.outputs[j]).collect();
    model.rows = kept().map(|j| model.rows[j].clone()).collect();
    model.row_values = model.row_values.extract(&outputs).into();
    model
}

/// Rows that are multiples of one another, but for their constants, become one. Two inequalities may make an equality.
fn merge_rows(mut model: Model) -> Model {
    let mut first_of: FxHashMap<Vec<(Id, u64)>, (usize, f64, f64)> = FxHashMap::default();
    let mut is_kept = vec![true; model.rows.len()];
    for (j, &output) in model.row_values.outputs.iter().enumerate() {
        let WeightedSum { offset, terms } = WeightedSum::of(&model.row_values, output, |_, _| false);
        let Some(lead) = terms.first().map(|(weight, _)| weight.value).filter(|lead| lead.is_normal()) else {
            continue;
        };
        let shape = terms.iter().map(|&(weight, term)| (term, (weight.value / lead).to_bits())).collect();
        let (first, first_lead, first_offset) = *first_of.entry(shape).or_insert((j, lead, offset.value));
        let allowed = model.rows[j].allowed;
        let kept = model.rows[first].allowed;
        let [a, b] = [allowed.lo, allowed.hi].map(|end| (end - offset.value) * (first_lead / lead) + first_offset);
        let lo = a.min(b).max(kept.lo);
        let hi = a.max(b).min(kept.hi);
        let is_equality = (hi - lo).abs() <= SAME_END * first_offset.abs();
        if first != j && offset.value.is_finite() && (lo <= hi || is_equality) {
            model.rows[first].allowed = Interval::new(lo, if is_equality { lo } else { hi });
            is_kept[j] = false;
        }
    }
    with_rows(model, &is_kept)
}

/// A variable, and the row that gives its value: the one at which the row is at `end`.
struct Definition {
    variable: usize,
    row: usize,
    slope: f64,
    end: f64,
    /// If the row is an inequality, the bound towards which the objective pushes the variable.
    stop: Option<f64>,
}

/// How one variable enters the model.
#[derive(Clone)]
struct Usage {
    /// Its slope in the objective, if that is constant.
    cost: Option<f64>,
    /// The rows that read it.
    readers: usize,
}

/// The definition of a variable by a row in which it has a constant slope, if that is exact and worth having.
fn definition(model: &Model, variable: usize, usage: &Usage, row: usize, slope: f64) -> Option<Definition> {
    let Variable { integer, lower, upper, .. } = model.variables[variable];
    if integer || lower.strict || upper.strict {
        return None;
    }
    let range = model.variables[variable].range();
    let allowed = model.rows[row].allowed;
    let is_alone = usage.readers == 1;
    if allowed.is_point() {
        let is_free = range.lo.is_infinite() && range.hi.is_infinite();
        let is_worth_it = (is_alone && usage.cost.is_some()) || (is_free && model.rows.len() <= FEW_ROWS);
        return is_worth_it.then_some(Definition { variable, row, slope, end: allowed.lo, stop: None });
    }
    // It goes the cheap way until the row or its bound stops it. Going the other way, it can always meet the row.
    let cost = usage.cost.filter(|&cost| cost != 0.0 && is_alone)?;
    let (stop, far) = if cost > 0.0 { (range.lo, range.hi) } else { (range.hi, range.lo) };
    let end = if cost * slope > 0.0 { allowed.lo } else { allowed.hi };
    let is_exact = end.is_finite() && far.is_infinite() && !allowed.is_bounded();
    is_exact.then_some(Definition { variable, row, slope, end, stop: Some(stop) })
}

/// Definitions that do not read each other, and leave at least one variable. `whole` is the model's joined tape.
fn definitions(model: &Model, whole: &Tape) -> Vec<Definition> {
    let slopes = slopes(whole);
    let n = model.variables.len();
    let mut usages = vec![Usage { cost: Some(0.0), readers: 0 }; n];
    slopes[0].iter().for_each(|&(i, slope)| usages[i].cost = slope);
    slopes[1..].iter().flatten().for_each(|&(i, _)| usages[i].readers += 1);
    let mut is_defined = vec![false; n];
    let mut is_read = vec![false; n];
    let mut found = Vec::new();
    for (row, slopes) in slopes[1..].iter().enumerate() {
        let mut unread = slopes.iter().filter(|&&(i, _)| !is_read[i]);
        if found.len() + 1 < n
            && slopes.iter().all(|&(i, _)| !is_defined[i])
            && let Some(definition) = unread.find_map(|&(i, slope)| definition(model, i, &usages[i], row, slope?))
        {
            is_defined[definition.variable] = true;
            slopes.iter().for_each(|&(i, _)| is_read[i] = true);
            found.push(definition);
        }
    }
    found
}

/// The value that a definition gives, from the `inputs` that stand for the other variables.
fn defined_value(g: &mut Graph, row: &Tape, definition: &Definition, inputs: &[Id], cost_is_positive: bool) -> Id {
    let rest = g.import(row, |_, i| inputs[i])[0];
    let past = g.shift(rest, -definition.end);
    let value = g.scale(Constant::exact(-1.0).divide(Constant::exact(definition.slope)), past);
    match definition.stop {
        Some(stop) if stop.is_finite() => {
            let stop = g.number(stop);
            g.call2(if cost_is_positive { &MAX } else { &MIN }, stop, value)
        }
        _ => value,
    }
}

/// Substitutes one set of definitions, if it has more than `too_few`. Returns whether it did.
fn eliminate(presolved: &mut Presolved, too_few: usize) -> bool {
    let mut model = presolved.model.clone();
    let whole = presolved.model.joined();
    let definitions = definitions(&model, &whole);
    if definitions.len() <= too_few {
        return false;
    }
    let mut is_kept = vec![true; model.variables.len()];
    definitions.iter().for_each(|definition| is_kept[definition.variable] = false);
    let kept: Vec<usize> = (0..is_kept.len()).filter(|&i| is_kept[i]).collect();
    let mut g = Graph::default();
    let mut inputs = vec![g.number(0.0); is_kept.len()];
    kept.iter().enumerate().for_each(|(k, &i)| inputs[i] = g.input(k));
    let mut extract = whole.extractor();
    for definition in &definitions {
        let row = extract(&[whole.outputs[1 + definition.row]]);
        let has_no_top = model.variables[definition.variable].range().hi.is_infinite();
        inputs[definition.variable] = defined_value(&mut g, &row, definition, &inputs, has_no_top);
    }
    // An equality gives way to the bounds of the variable that it defined.
    let mut outputs = g.import(&whole, |_, i| inputs[i]);
    let mut is_row_kept = vec![true; model.rows.len()];
    for &Definition { variable, row, stop, .. } in &definitions {
        let range = model.variables[variable].range();
        outputs[1 + row] = inputs[variable];
        model.rows[row].allowed = range;
        is_row_kept[row] = stop.is_none() && (range.lo.is_finite() || range.hi.is_finite());
    }
    model.variables = kept.iter().map(|&i| model.variables[i].clone()).collect();
    let restored = g.import(&presolved.postsolve, |_, i| inputs[i]);
    *presolved = Presolved {
        model: with_rows(model.with_outputs(&g, &outputs), &is_row_kept),
        places: gather(&presolved.places, &kept),
        postsolve: Tape { inputs: kept.len(), ..g.extract(&restored) },
    };
    true
}

/// The size of the largest finite number in a model's rows and bounds.
fn largest_number(model: &Model) -> f64 {
    let ranges = model.variables.iter().map(Variable::range).chain(model.rows.iter().map(|row| row.allowed));
    let constants = model.row_values.constants.iter().map(|constant| constant.value);
    let numbers = constants.chain(ranges.flat_map(|range| [range.lo, range.hi]));
    numbers.filter(|number| number.is_finite()).map(f64::abs).fold(0.0, f64::max)
}

/// Tightens the bounds by propagation, and drops the rows that they imply. Returns whether any bound moved. Rows that
/// seem to have no solution are left for the prover.
fn tighten(model: &mut Model) -> bool {
    let propagator = Propagator::new(model);
    let mut sides: Vec<Interval> = model.variables.iter().map(Variable::outer).collect();
    if !propagator.narrow(&mut sides, 0..model.variables.len(), &mut 0) {
        return false;
    }
    let largest = OVERESTIMATE * largest_number(model);
    let mut has_changed = false;
    for (i, (variable, side)) in model.variables.iter_mut().zip(sides).enumerate() {
        let range = variable.range();
        let side = if side.width() < SAME_END * side.magnitude() { Interval::point(side.mid()) } else { side };
        let is_exact = variable.integer || side.is_point() || propagator.has_singleton_row(i);
        let length = if side.is_bounded() { side.width() } else { side.lo.abs().min(side.hi.abs()) };
        let margin = if is_exact { 0.0 } else { MARGIN * length };
        let side = Interval::new(side.lo - margin, side.hi + margin);
        let is_worth_it = is_exact || !(side.width() > WIDTH_LEFT * range.width());
        for (bound, end, old) in [
            (&mut variable.lower, side.lo.max(range.lo), range.lo),
            (&mut variable.upper, side.hi.min(range.hi), range.hi),
        ] {
            if is_worth_it && end != old && end.abs() <= largest && range.contains(end) {
                *bound = Bound::closed(end);
                has_changed = true;
            }
        }
    }
    let sides = model.ranges();
    let is_needed: Vec<bool> = (0..model.rows.len()).map(|j| !propagator.always_holds(j, &sides)).collect();
    *model = with_rows(std::mem::take(model), &is_needed);
    has_changed
}

impl Model {
    /// Presolves a model that minimises. `None` if there is nothing to gain.
    pub fn presolved(&self) -> Option<Presolved> {
        if self.rows.is_empty() {
            return None;
        }
        let n = self.variables.len();
        let mut identity = Tape::default();
        identity.outputs = (0..n).map(|i| identity.push(Node::Input(i as u32))).collect();
        let postsolve = Tape { inputs: n, ..identity };
        let mut presolved = Presolved { model: merge_rows(self.clone()), places: (0..n).collect(), postsolve };
        let is_large = n >= MANY_VARIABLES && !self.is_mixed_integer();
        let too_few = if is_large { n / LEAST_SAVING } else { 0 };
        for _ in 0..MOST_PASSES {
            if !eliminate(&mut presolved, too_few) {
                break;
            }
        }
        let has_new_bounds = tighten(&mut presolved.model);
        let removed = n - presolved.places.len() + self.rows.len() - presolved.model.rows.len();
        (removed > too_few || (has_new_bounds && !is_large)).then_some(presolved)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::model;

    /// The variables and rows that are left, and the whole point that `x` stands for, at which the values must agree.
    fn reduced(text: &str, x: &[f64]) -> (Vec<String>, usize, Vec<f64>) {
        let original = model(text);
        let presolved = original.presolved().unwrap();
        let whole = presolved.restore(x);
        assert_eq!(presolved.model.formula.value(x), original.formula.value(&whole), "{text}");
        assert_eq!(presolved.select(&whole), x);
        (presolved.model.names(), presolved.model.rows.len(), whole)
    }

    #[test]
    fn two_inequalities_make_an_equality_which_defines_a_variable() {
        let text = "minimize x^2 + y^2; subject to x + y^2 <= 3; -2x - 2y^2 <= -6";
        assert_eq!(reduced(text, &[2.0]), (vec!["y".into()], 0, vec![-1.0, 2.0]));
    }

    #[test]
    fn slacks_become_the_distance_that_they_measure() {
        let text = "s, t >= 0; minimize s + t; subject to x^3 - s + t == 1";
        assert_eq!(reduced(text, &[2.0]), (vec!["x".into()], 0, vec![7.0, 0.0, 2.0]));
        assert_eq!(reduced(text, &[-1.0]).2, [0.0, 2.0, -1.0]);
    }

    #[test]
    fn bounds_are_tightened_and_rows_that_they_imply_are_dropped() {
        let text = "integer j, k; j, k >= 0; minimize sin(j k); subject to 2j + 3k <= 7; j k <= 50";
        let model = model(text).presolved().unwrap().model;
        assert_eq!((model.variables[0].range().hi, model.variables[1].range().hi, model.rows.len()), (3.0, 2.0, 1));
    }
}
