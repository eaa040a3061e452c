//! Proves an inequality with no tolerance, or refutes it. Branch and bound settles one that holds with room to spare. One
//! that is tight is a sum of squares, or has a box cut out round each point of contact, which leaves room elsewhere.

use super::driver;
use super::task::Request;
use crate::budget::Budget;
use crate::claims::inequality::{Reason, Truth};
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};
use crate::interval::Interval;
use crate::ir::func::MIN;
use crate::ir::{Constant, Graph, Node};
use crate::model::{Bound, Model, Variable};
use crate::nlp::Nlp;
use crate::search::SearchOptions;
use crate::verify::closed_form::{ClosedForm, fraction};
use crate::verify::{Contact, Positive, Squares, meaning};

/// The tolerances of a first look, and of a second where the margin is small but seems positive.
const TOLERANCES: [f64; 2] = [1e-4, 1e-13];
/// A look gets one part in so many of the run's work. So many looks may end without closing, and so many may be taken in all.
const SHARES_OF_WORK: u64 = 64;
const MOST_OPEN_LOOKS: usize = 12;
const MOST_LOOKS: usize = 500;
/// A point of contact is within the first share of a short formula, or, where the contact is flat, within the second of a
/// simple fraction.
const NEAR: [f64; 2] = [1e-9, 2e-2];
const SIMPLE: f64 = 100.0;
/// Points with one of these as each coordinate are tried first, since a plain counterexample is the most use.
const PLAIN: [f64; 5] = [0.0, 1.0, -1.0, 2.0, 0.5];

struct Prover<'a> {
    /// The whole problem, which a counterexample must be a point of.
    whole: &'a Model,
    is_strict: bool,
    budget: &'a Budget,
    looks: usize,
    open_looks: usize,
}

/// The exact points that `x` may stand for, the plainest first.
fn exact_points(variables: &[Variable], x: &[f64]) -> [Vec<Constant>; 3] {
    let snapped = |share: f64, form: &dyn Fn(f64) -> Option<Constant>| {
        let coordinate = |(variable, &x): (&Variable, &f64)| {
            let ends = [variable.lower.at, variable.upper.at, Constant::exact(0.0)];
            let at_end = ends.into_iter().find(|end| (end.value - x).abs() <= share * x.abs().max(1.0));
            at_end
                .or_else(|| form(x))
                .filter(|exact| variable.range().contains(exact.value))
                .unwrap_or_else(|| meaning(variable, x))
        };
        variables.iter().zip(x).map(coordinate).collect()
    };
    let simple = |x: f64| {
        fraction(x.abs(), NEAR[1], SIMPLE)
            .map(|(top, bottom)| Constant::exact((top as f64).copysign(x)).divide(Constant::exact(bottom as f64)))
    };
    [
        snapped(NEAR[1], &simple),
        snapped(NEAR[0], &|x| ClosedForm::of(x, NEAR[0] / 1e3).map(|form| form.value)),
        snapped(0.0, &|_| None),
    ]
}

/// The parts of a model that are outside a box.
fn outside(model: &Model, sides: &[Interval]) -> Vec<Model> {
    let mut parts = Vec::new();
    let mut inside = model.clone();
    for (i, side) in sides.iter().enumerate() {
        let range = model.variables[i].outer();
        let [lo, hi] = [side.lo, side.hi].map(|end| Some(Bound::closed(end)));
        let beyond = [(side.lo > range.lo, None, lo), (side.hi < range.hi, hi, None)];
        for (_, lower, upper) in beyond.into_iter().filter(|(is_cut, ..)| *is_cut) {
            let mut part = inside.clone();
            let variable = &mut part.variables[i];
            // Where it cannot be told whether a part has any point, it keeps them all.
            if variable.narrow(lower, upper, false).and_then(|()| variable.is_impossible()) != Ok(true) {
                parts.push(part);
            }
        }
        let mut narrowed = inside.variables[i].clone();
        if narrowed.narrow(lo, hi, false).and_then(|()| narrowed.is_impossible()) == Ok(false) {
            inside.variables[i] = narrowed;
        }
    }
    parts
}

impl Prover<'_> {
    /// All must hold.
    fn of_each(&mut self, parts: Vec<Model>) -> Result<Truth, Error> {
        let mut truth = Truth::Holds;
        for part in parts {
            match self.decide(&part)? {
                Truth::Holds => {}
                Truth::Unknown => truth = Truth::Unknown,
                fails => return Ok(fails),
            }
        }
        Ok(truth)
    }

    /// By the points near `x`: a counterexample, or a contact and the rest of the domain.
    fn round(&mut self, model: &Model, x: &[f64]) -> Result<Option<Truth>, Error> {
        let points = exact_points(&model.variables, x);
        for point in &points {
            if let Some(fails @ Truth::Fails(_)) = self.budget.attempt(|| Truth::at(self.whole, point, self.is_strict))
            {
                return Ok(Some(fails));
            }
        }
        for point in &points[..2] {
            let Some(Some(contact)) = self.budget.attempt(|| Contact::at(&model.formula, &model.variables, point))
            else {
                continue;
            };
            let is_end = |bound: &Bound, x: &Constant| {
                bound.strict && bound.at.value.is_finite() && x.compare(&bound.at).is_some_and(|order| order.is_eq())
            };
            let is_left_out = model
                .variables
                .iter()
                .zip(point)
                .any(|(variable, x)| is_end(&variable.lower, x) || is_end(&variable.upper, x));
            if let Truth::Holds = Truth::by(Reason::Contact(&contact, is_left_out), self.is_strict) {
                return self.of_each(outside(model, &contact.sides)).map(Some);
            }
        }
        Ok(None)
    }

    fn decide(&mut self, model: &Model) -> Result<Truth, Error> {
        if let Some(Some(positive)) = self.budget.attempt(|| Positive::of(&model.formula, &model.variables)) {
            return Ok(Truth::by(Reason::Positive(positive), self.is_strict));
        }
        let outer: Vec<Interval> = model.variables.iter().map(Variable::outer).collect();
        if let Some(Some(squares)) = self.budget.attempt(|| Squares::of(&model.formula, &outer))
            && let Truth::Holds = Truth::by(Reason::Squares(squares), self.is_strict)
        {
            return Ok(Truth::Holds);
        }
        let (minimised, offset) = model.minimised();
        for tolerance in TOLERANCES {
            if self.looks == MOST_LOOKS || (self.open_looks >= MOST_OPEN_LOOKS && !self.budget.has_deadline()) {
                break;
            }
            self.looks += 1;
            let budget = self.budget.with_work(self.budget.work() / SHARES_OF_WORK).share_of_time(0.25).unwatched();
            let request = Request { standard: Standard::proof(tolerance, offset), search: SearchOptions::default() };
            let compile = || Ok(budget.prepare(|| Nlp::new(minimised.clone()))?.into());
            let Some(outcome) = unless_stopped(driver::solve(&minimised, compile, request, &budget))? else { break };
            if let Truth::Holds = Truth::by(Reason::Bounds(outcome.claim.bounds()), self.is_strict) {
                return Ok(Truth::Holds);
            }
            self.open_looks += usize::from(!outcome.claim.is_proved());
            for x in outcome.minima.first().map(|best| &best.at.x).into_iter().chain(&outcome.verified) {
                if let Some(truth) = self.round(model, x)? {
                    return Ok(truth);
                }
            }
            if outcome.claim.bounds().upper() <= 0.0 || !outcome.claim.is_proved() {
                break;
            }
        }
        Ok(Truth::Unknown)
    }
}

/// Whether the objective is never negative, or if the inequality `is_strict`, positive, wherever it has a value.
pub fn decide(model: &Model, is_strict: bool, budget: &Budget) -> Result<Truth, Error> {
    for x in PLAIN {
        let point = vec![Constant::exact(x); model.variables.len()];
        if let Some(fails @ Truth::Fails(_)) = budget.attempt(|| Truth::at(model, &point, is_strict)) {
            return Ok(fails);
        }
    }
    // The least of several margins is proved one margin at a time.
    let (g, mut pending) = Graph::of(&model.formula);
    let mut margins = Vec::new();
    while let Some(id) = pending.pop() {
        match g[id] {
            Node::Call(f, a, b) if f == &MIN && margins.len() + pending.len() < MOST_LOOKS => pending.extend([b, a]),
            _ => margins.push(Model { formula: g.extract(&[id]).into(), ..model.clone() }),
        }
    }
    Prover { whole: model, is_strict, budget, looks: 0, open_looks: 0 }.of_each(margins)
}
