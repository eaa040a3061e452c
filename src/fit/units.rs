//! The likely size of each parameter, by dimensional analysis.
//!
//! The terms of a sum are alike in size, a function's argument is about 1, and a state changes by its own size in some
//! time. In logarithms these are linear equations, which are solved by least squares for any such time. In a model with no
//! differential equation, a length along its predictor takes the place of that time. The sizes only guide a search, and
//! their weights were chosen by trial.

use super::data::Data;
use crate::ir::func::{ATAN2, HYPOT, POW, SQRT, Trait};
use crate::ir::{Id, Node};
use crate::linalg::{Matrix, Vector, least_squares};
use crate::model::regression::{Input, SIDES};
use rustc_hash::FxHashMap;

const OF_DATA: f64 = 3.0;
const OF_ARGUMENTS: f64 = 0.5;
const OF_INITIAL_VALUES: f64 = 0.2;
/// With which every size is drawn towards 1, so that all are determined.
const OF_UNITY: f64 = 1e-3;

/// The most parameters times nodes that are analysed.
const LARGEST: usize = 2_000_000;

/// A model's predictor.
#[derive(Clone, Copy)]
pub struct Along {
    pub input: usize,
    /// Whether it keeps far from zero, so that only its difference from something is a length.
    pub is_offset: bool,
}

/// For each parameter, the logarithm of its size as `a + b ln(time)`.
pub fn sizes(data: &Data, along: Option<Along>) -> FxHashMap<usize, [f64; 2]> {
    let formulas = &data.formulas;
    let mut unknowns = FxHashMap::default();
    let tape = &formulas.model.formula;
    let [rates, initial] =
        formulas.regression.equations.as_ref().map_or([0..0, 0..0], |own| [own.rates.clone(), own.initial.clone()]);
    let parameters =
        tape.inputs_read().into_iter().filter(|&i| matches!(formulas.input(i), None | Some(Input::Grouped { .. })));
    unknowns.extend(parameters.zip(rates.len()..));
    if (rates.len() + unknowns.len()) * tape.nodes.len() > LARGEST {
        return FxHashMap::default();
    }
    // A form has a coefficient for each state and parameter, then a constant, and last one for the time.
    let n = rates.len() + unknowns.len();
    let unit = |k: usize, by: f64| Vector::from_fn(n + 2, |i, _| if i == k { by } else { 0.0 });
    let number = |size: f64| size.is_normal().then(|| unit(n, size.abs().ln()));
    let greatest = |cells: &[f64]| cells.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    let column = |i: usize| {
        let own = data.measured().filter_map(|own| {
            own.columns
                .get(own.formula.inputs.binary_search(&i).ok()?.checked_sub(own.formula.slots + own.formula.states)?)
        });
        let constants = data.measured().filter_map(|own| {
            let dynamics = formulas.dynamics.as_ref()?;
            own.experiment
                .as_ref()?
                .constants
                .get(dynamics.inputs.binary_search(&i).ok()?.checked_sub(dynamics.system.parameters)?)
        });
        own.map(|cells| greatest(cells)).chain(constants.map(|x| x.abs())).reduce(f64::max)
    };

    let mut forms = Vec::<Option<Vector>>::new();
    let mut rows = Vec::new();
    let mut alike = |a: &Option<Vector>, b: &Option<Vector>, weight: f64| {
        rows.extend(a.as_ref().zip(b.as_ref()).map(|(a, b)| (a - b) * weight))
    };
    // For each node that is a multiple of an offset predictor, a length along that over its size.
    let mut shares = Vec::<Option<Vector>>::new();
    for &node in &tape.nodes {
        let share = node.operands().into_iter().find_map(|id| shares[id.index()].clone());
        shares.push(match node {
            Node::Input(i) if along.is_some_and(|own| own.is_offset && own.input == i as usize) => {
                column(i as usize).and_then(number).map(|size| unit(n + 1, 1.0) - size)
            }
            Node::Neg(_) | Node::Mul(..) | Node::Div(..) => share.clone(),
            _ => None,
        });
        let of = |id: Id| forms[id.index()].clone();
        let mut joined = |a: Id, b: Id| {
            alike(&of(a), &of(b), 1.0);
            of(a).zip(of(b)).map(|(a, b)| (a + b) / 2.0).or(of(a)).or(of(b))
        };
        forms.push(match node {
            Node::Const(c) => number(tape.constants[c as usize].value),
            Node::Input(i) => match (formulas.input(i as usize), unknowns.get(&(i as usize))) {
                (Some(&Input::State { state: k, .. }), _) | (_, Some(&k)) => Some(unit(k, 1.0)),
                _ if along.is_some_and(|own| !own.is_offset && own.input == i as usize) => Some(unit(n + 1, 1.0)),
                _ => column(i as usize).map_or_else(|| Some(unit(n + 1, 1.0)), number),
            },
            Node::Neg(a) => of(a),
            Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) | Node::Select(_, a, b) => {
                joined(a, b).map(|size| share.into_iter().fold(size, |size, share| size + share))
            }
            Node::Mul(a, b) => of(a).zip(of(b)).map(|(a, b)| a + b),
            Node::Div(a, b) => of(a).zip(of(b)).map(|(a, b)| a - b),
            Node::Powi(a, power) => of(a).map(|a| a * power as f64),
            Node::Call(f, a, _) if f == &SQRT => of(a).map(|a| a / 2.0),
            Node::Call(f, a, b) if f.has(Trait::Piecewise) || f == &HYPOT || f == &ATAN2 => {
                joined(a, b).map(|size| if f.name.contains(['<', '=']) || f == &ATAN2 { size * 0.0 } else { size })
            }
            Node::Call(f, a, b) if f == &POW => {
                alike(&of(b), &number(1.0), 1.0);
                of(a).map(|a| a * tape.constant(b).map_or(1.0, |power| power.value))
            }
            Node::Call(_, a, _) => {
                alike(&of(a), &number(1.0), OF_ARGUMENTS);
                number(1.0)
            }
            _ => None,
        });
    }
    let output = |k: usize| &forms[tape.outputs[k].index()];
    for response in 0..formulas.regression.responses.len() {
        let observed = data.measured().filter(|own| own.response == Some(response)).map(|own| greatest(&own.observed));
        alike(output(SIDES * response + 2), &number(observed.fold(0.0, f64::max)), OF_DATA);
    }
    for (state, (rate, initial)) in rates.zip(initial).enumerate() {
        alike(output(rate), &Some(unit(state, 1.0) - unit(n + 1, 1.0)), 1.0);
        alike(output(initial), &Some(unit(state, 1.0)), OF_INITIAL_VALUES);
    }
    rows.extend((0..n).map(|k| unit(k, OF_UNITY)));

    let matrix = Matrix::from_fn(rows.len(), n, |i, k| rows[i][k]);
    let solved = [n, n + 1].map(|k| {
        least_squares(matrix.clone(), &Vector::from_fn(rows.len(), |i, _| -rows[i][k])).unwrap_or(Vector::zeros(n))
    });
    let members =
        |i: usize| if let Some(Input::Grouped { members, .. }) = formulas.input(i) { members.clone() } else { vec![i] };
    unknowns
        .into_iter()
        .flat_map(|(i, k)| members(i).into_iter().map(move |i| (i, k)))
        .map(|(i, k)| (i, [solved[0][k], solved[1][k]]))
        .collect()
}
