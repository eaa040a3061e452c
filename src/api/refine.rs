//! Refines a minimum or a root to many digits, and looks for formulas that match a minimum.

use super::digits::{ClosedForms, Digits};
use super::{Problem, Solution};
use crate::budget::Budget;
use crate::global::Outcome;
use crate::interval::precise::Real;
use crate::ir::{Constant, Graph, Tape, ad};
use crate::model::Variable;
use crate::outcome::Verdict;
use crate::verify::closed_form::ClosedForm;
use crate::verify::{meaning, refined};
use std::collections::BTreeMap;

/// Digits are worked to so many more bits than they need.
const SPARE_BITS: usize = 96;
const MOST_UNKNOWNS: usize = 200;
/// A formula is tried if it agrees with a double to this share, and matches if it agrees to the next, at so many bits.
const CANDIDATE: f64 = 1e-13;
const MATCH: f64 = 1e-50;
const MATCH_BITS: usize = 208;
/// A plain run looks for formulas only with so few variables and nodes.
const FEW_VARIABLES: usize = 6;
const FEW_NODES: usize = 80;

fn bits(digits: usize) -> usize {
    (digits as f64 * std::f64::consts::LOG2_10) as usize + SPARE_BITS
}

fn decimal(x: &Real, digits: usize) -> Option<String> {
    let size = x.interval().magnitude();
    let is_lost = x.sign().is_none() && size < 10f64.powi(-(digits as i32));
    x.decimal(digits).or_else(|| is_lost.then(|| format!("0 ± 1e{}", size.log10().ceil())))
}

/// The equations that hold at a minimum, with the multipliers of the active rows as further inputs.
struct Stationarity {
    system: Tape,
    unknowns: Vec<usize>,
    start: Vec<Constant>,
}

impl Problem {
    /// `None` unless the point is smooth and isolated, and has multipliers.
    fn stationarity(&self, solution: &Solution, outcome: &Outcome) -> Option<Stationarity> {
        let model = &self.minimised;
        let best = outcome
            .minima
            .first()
            .filter(|best| best.class.verdict == Verdict::Nondegenerate && outcome.logarithm.is_none())?;
        let x = &best.at.x;
        let is_free = |&i: &usize| {
            !model.variables[i].integer && model.variables[i].range().lo < x[i] && x[i] < model.variables[i].range().hi
        };
        let mut unknowns: Vec<usize> = (0..x.len()).filter(is_free).collect();
        let mut start: Vec<Constant> =
            model.variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x)).collect();
        if unknowns.len() > MOST_UNKNOWNS || !model.formula.loops.is_empty() || !model.row_values.loops.is_empty() {
            return None;
        }
        let (mut g, mut terms) = Graph::of(&model.formula);
        let rows = g.import(&model.row_values, Graph::input);
        let mut equations = Vec::new();
        for j in (0..rows.len()).filter(|&j| solution.constraints.get(j).is_some_and(|row| row.active)) {
            if !g.extract(&rows[j..=j]).inputs_read().iter().any(is_free) {
                continue;
            }
            let multiplier = best.multipliers.as_ref().filter(|known| known.is_unique[j])?.values[j];
            let allowed = model.rows[j].allowed;
            let end = if allowed.hi.is_infinite() || (multiplier < 0.0 && allowed.lo.is_finite()) {
                allowed.lo
            } else {
                allowed.hi
            };
            let input = g.input(start.len());
            equations.push(g.shift(rows[j], -end));
            terms.push(g.mul(input, rows[j]));
            unknowns.push(start.len());
            start.push(ClosedForm::of(multiplier, CANDIDATE).map_or(Constant::exact(multiplier), |form| form.value));
        }
        let (lagrangian, one) = (g.sum(&terms), g.number(1.0));
        let slopes = ad::adjoint(&mut g, lagrangian, one, x.len(), ad::Rule::Guarded);
        equations.extend(unknowns.iter().filter(|&&i| i < x.len()).map(|&i| slopes[i]).collect::<Option<Vec<_>>>()?);
        Some(Stationarity { system: Tape { inputs: start.len(), ..g.extract(&equations) }, unknowns, start })
    }

    /// The choices that places stand for, and the other numbers as they are.
    fn chosen_reals(&self, point: &[Real], bits: usize) -> Vec<Real> {
        let chosen = |(variable, x): (&Variable, &Real)| {
            variable.choices.as_ref().map_or(x.clone(), |choices| choices[x.interval().mid() as usize].real(bits))
        };
        self.model.variables.iter().zip(point).map(chosen).collect()
    }

    /// The value, and then the point.
    fn refined_minimum(
        &self,
        Stationarity { system, unknowns, start }: &Stationarity,
        bits: usize,
    ) -> Option<Vec<Real>> {
        let point =
            self.chosen_reals(&refined(system, unknowns, start.iter().map(|x| x.real(bits)).collect(), bits)?, bits);
        Some([self.model.formula.reals(&point, bits), point].concat())
    }

    fn by_name(&self, point: &[Real], digits: usize) -> Option<BTreeMap<String, String>> {
        self.names.iter().zip(point).map(|(name, x)| Some((name.clone(), decimal(x, digits)?))).collect()
    }

    fn closed_forms(&self, solution: &Solution, outcome: &Outcome) -> Option<ClosedForms> {
        let numbers = [&[solution.value?], solution.point.as_ref()?.as_slice()].concat();
        let forms: Vec<Option<ClosedForm>> = numbers.iter().map(|&x| ClosedForm::of(x, CANDIDATE)).collect();
        let mut equations = forms.iter().any(Option::is_some).then(|| self.stationarity(solution, outcome))??;
        // From a start that is right, one evaluation shows it.
        for &i in equations.unknowns.iter().filter(|&&i| i < self.names.len()) {
            equations.start[i] = forms[1 + i].as_ref().map_or(equations.start[i], |form| form.value);
        }
        let matched = |(form, x): (Option<ClosedForm>, Real)| {
            form.filter(|form| {
                (form.value.real(MATCH_BITS) - &x).interval().magnitude()
                    <= MATCH * if form.value.value == 0.0 { 1.0 } else { form.value.value.abs() }
            })
        };
        let mut texts = forms
            .into_iter()
            .zip(self.refined_minimum(&equations, MATCH_BITS)?)
            .map(matched)
            .map(|form| form.map(|form| form.text));
        let forms = ClosedForms { value: texts.next()?, point: self.names.iter().cloned().zip(texts).collect() };
        (forms.value.is_some() || forms.point.values().any(Option::is_some)).then_some(forms)
    }

    pub(super) fn add_digits(
        &self,
        solution: &mut Solution,
        outcome: &Outcome,
        digits: Option<usize>,
        budget: &Budget,
    ) {
        let is_small =
            self.names.len() <= FEW_VARIABLES && self.model.formula.size() + self.model.row_values.size() <= FEW_NODES;
        if is_small || digits.is_some() {
            solution.closed_form = budget.attempt(|| self.closed_forms(solution, outcome)).flatten();
        }
        let Some(digits) = digits else { return };
        let refine = || {
            let numbers = self.refined_minimum(&self.stationarity(solution, outcome)?, bits(digits))?;
            Some(Digits { value: decimal(&numbers[0], digits)?, point: self.by_name(&numbers[1..], digits)? })
        };
        solution.digits = budget.attempt(refine).flatten();
        solution.warnings.extend(solution.digits.is_none().then(|| NO_DIGITS.into()));
    }

    /// The digits of a root of a system with as many equations as real unknowns. `x` has the places of any choices.
    pub(super) fn digits_of_root(&self, x: &[f64], digits: usize) -> Option<BTreeMap<String, String>> {
        let model = &self.minimised;
        let unknowns: Vec<usize> =
            (0..x.len()).filter(|&i| !model.variables[i].integer && !model.variables[i].range().is_point()).collect();
        let (mut g, rows) = Graph::of(&model.row_values);
        let mut equations = Vec::new();
        for (&value, row) in rows.iter().zip(&model.rows).filter(|(_, row)| row.allowed.is_point()) {
            if g.extract(&[value]).inputs_read().iter().any(|i| unknowns.contains(i)) {
                equations.push(g.shift(value, -row.allowed.lo));
            }
        }
        let start =
            model.variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x).real(bits(digits))).collect();
        let system = (unknowns.len() <= MOST_UNKNOWNS).then(|| g.extract(&equations))?;
        self.by_name(&self.chosen_reals(&refined(&system, &unknowns, start, bits(digits))?, bits(digits)), digits)
    }
}

pub(super) const NO_DIGITS: &str =
    "more digits could not be verified: the answer must be smooth and non-degenerate, and made of elementary functions";
