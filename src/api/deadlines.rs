//! Stops every command at moments all through its run, on a clock that counts work.
//!
//! Each must end within some tens of evaluations of its problem, and must say nothing false for having been stopped.

use super::{Options, Problem};
use crate::budget::counted::timed;
use crate::{Error, Method, Status, Table};
use std::collections::BTreeSet;

/// Each moment is this many times as far from the start of the run as the one before, or from its end.
const SPACING: f64 = 1.4;
/// In evaluations of the problem: the least such distance, and the end of a run that would go on for longer.
const NEAREST: f64 = 10.0;
const LATEST: f64 = 2000.0;
/// The work that may follow a deadline, in the same unit. It checks the result, and may finish one step of a method.
const MOST_LATE: f64 = 120.0;
/// A proof under constraints may also finish a turn of the simplex method, which is so many operations at any size.
const SIMPLEX_TURN: usize = 3_000_000;

/// The minimum is 0.
const VALLEY: &str = "sum(100(x[i+1] - x[i]^2)^2 + (1 - x[i])^2, i = 1..600)";
/// The minimum is just below -sqrt(2).
const POLYGON: &str = "x, y in [-2, 2]; minimize x + y; subject to cos(i) x + sin(i) y <= 1, i = 1..600";
/// The minimum is 600, where all are 1.
const CHAIN: &str = "x[1..600] in [0, 3]; minimize sum(x[i]^2, i = 1..600); subject to x[i] x[i+1] >= 1, i = 1..599";
/// Two wells, and few enough variables to be mapped.
const WELLS: &str = "(x^2 - 1)^2 + x/5 + sum((x - sin(i))^2/1000, i = 1..600)";

/// Runs `command` until each moment, by a time limit and by an interruption in turn. The moments must come while it
/// reads, while it compiles, and when it has a result.
fn stop_throughout(size: usize, last_turn: usize, command: impl Fn(&Options) -> Result<(), Error>) {
    let mut endings = BTreeSet::new();
    let mut overruns = Vec::new();
    let mut run_until = |moment: f64, is_interrupted: bool| {
        let deadline = moment * size as f64;
        let options = Options::new().threads(1);
        let options = if is_interrupted {
            options.on_progress(move |progress| progress.seconds() < deadline)
        } else {
            options.time(deadline)
        };
        let (ending, work) = timed(|| command(&options));
        endings.insert(match ending {
            Ok(()) => "a result",
            Err(why) if !why.is_stopped() => panic!("stopped at {moment:.0}: {why}"),
            Err(why) if why.message().ends_with("read") => "reading",
            Err(_) => "compiling",
        });
        let end = work as f64 / size as f64;
        if end > moment + MOST_LATE + (last_turn / size) as f64 {
            overruns.push(format!("stopped at {moment:.0}, it ran until {end:.0}"));
        }
        end
    };
    let end = run_until(LATEST, true).min(LATEST);
    let distances = std::iter::successors(Some(NEAREST), |distance| Some(distance * SPACING));
    for (k, distance) in distances.take_while(|&distance| distance < end).enumerate() {
        run_until(distance, k % 2 == 0);
        if end < LATEST {
            run_until(end - distance, k % 2 == 1);
        }
    }
    assert_eq!(overruns, [""; 0]);
    assert_eq!(Vec::from_iter(endings), ["a result", "compiling", "reading"]);
}

fn size(problem: &Problem) -> usize {
    problem.model.formula.size() + problem.model.row_values.size()
}

fn stop_on(text: &str, command: impl Fn(&Problem, &Options) -> Result<(), Error>) {
    stop_allowing(0, text, command);
}

fn stop_allowing(last_turn: usize, text: &str, command: impl Fn(&Problem, &Options) -> Result<(), Error>) {
    let builder = Problem::builder(text);
    let size = size(&builder.build().unwrap());
    stop_throughout(size, last_turn, |options| command(&builder.build_within(options)?, options));
}

/// What is said of a problem whose minimum is within `[least, most]`.
fn assert_true(status: Status, [lower, upper]: [Option<f64>; 2], [least, most]: [f64; 2]) {
    assert!(matches!(status, Status::Minimum | Status::NotFound), "{status}");
    assert!(lower.is_none_or(|lower| lower <= most) && upper.is_none_or(|upper| upper >= least), "{lower:?} {upper:?}");
}

fn minimise_and_prove(text: &str, minimum: [f64; 2]) {
    let last_turn = if text.contains("subject to") { SIMPLEX_TURN } else { 0 };
    stop_allowing(last_turn, text, |problem, options| {
        problem.minimize(options).map(|found| assert_true(found.status, [found.lower, found.upper], minimum))
    });
    stop_allowing(last_turn, text, |problem, options| {
        problem.prove(options).map(|proof| assert_true(proof.status, [proof.lower, proof.upper], minimum))
    });
}

#[test]
fn a_long_formula() {
    minimise_and_prove(VALLEY, [0.0; 2]);
}

#[test]
fn many_constraints_on_few_variables() {
    minimise_and_prove(POLYGON, [-1.415, -std::f64::consts::SQRT_2]);
}

#[test]
fn many_constraints_on_many_variables() {
    minimise_and_prove(CHAIN, [600.0; 2]);
}

#[test]
fn a_convex_formula_whose_proof_closes() {
    minimise_and_prove("sum((x[i+1] - x[i])^2 + (x[i] - 1)^2, i = 1..600)", [0.0; 2]);
}

#[test]
fn a_permutation() {
    let tour = "permutation p[1..300]; d(a, b) = abs(a - b); sum(d(p[i], p[mod(i, 300) + 1]), i = 1..300)";
    minimise_and_prove(tour, [598.0; 2]);
}

#[test]
fn logic() {
    minimise_and_prove(
        "s[1..20] >= 0; sum(s); subject to s[i] + i <= s[j] or s[j] + j <= s[i], i = 1..20, j = 1..20, i < j",
        [1330.0; 2],
    );
}

#[test]
fn kinks() {
    minimise_and_prove("x[1..600] in [-2, 2]; sum(|x[i+1] - x[i]| + (x[i] - 1)^2, i = 1..599)", [0.0; 2]);
}

#[test]
fn annealing() {
    for (text, method) in [(VALLEY, Method::Langevin), (WELLS, Method::Exchange)] {
        stop_on(text, |problem, options| problem.minimize(&options.clone().method(method).e(1.0).chains(16)).map(drop));
    }
}

#[test]
fn landscape() {
    for text in [VALLEY, WELLS] {
        stop_on(text, |problem, options| problem.landscape(options).map(drop));
    }
}

#[test]
fn tail() {
    stop_on(WELLS, |problem, options| problem.tail(&options.clone().e(1.0).chains(16)).map(drop));
}

#[test]
fn sample() {
    stop_on(WELLS, |problem, options| problem.sample(&options.clone().tau(1.0).chains(16)).map(drop));
}

#[test]
fn eval() {
    let text = "sum(sin(i x + y)^2/i, i = 1..600)";
    stop_on(text, |problem, options| problem.eval_within(&[("x", 1.0), ("y", 2.0)], options).map(drop));
}

#[test]
fn solve() {
    let equations = "x[i]^3 + x[i+1] == 2, i = 1..599; x[600] == 1";
    let size = size(&Problem::parse(&format!("minimize x[1]; subject to {equations}")).unwrap());
    stop_throughout(size, 0, |options| {
        Problem::builder(equations).solve(options).map(|roots| assert!(!roots.complete || roots.count == 1))
    });
}

#[test]
fn fit() {
    let x: Vec<f64> = (0..16).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| 2.0 * (-x).exp()).collect();
    let table = Table::new().column("x", &x).and_then(|table| table.column("y", &y)).unwrap();
    let builder = Problem::builder("y ~ a sum(exp(-b x k/1000), k = 1..600)").data(table);
    stop_throughout(size(&builder.problem(true, None).unwrap()), 0, |options| builder.fit(options).map(drop));
}

/// The message, and the nodes that were made before it.
fn refusal(text: &str) -> (String, usize) {
    let (problem, work) = timed(|| Problem::parse(text));
    (problem.unwrap_err().message().into(), work / crate::budget::NODE_WORK)
}

#[test]
fn too_many_constraints_are_refused_before_any_is_written_out() {
    for rows in [
        "cos(i) x + sin(i) y <= 1, i = 1..1300000",
        "-1 <= cos(i) x + sin(i) y <= 1, i = 1..200000",
        "cos(i) x + sin(j) y <= 1, i = 1..1100, j = i..1100",
    ] {
        let (message, nodes) = refusal(&format!("minimize x + y; subject to {rows}"));
        assert!(message.ends_with("300000 constraints") && nodes < 1000, "{message} after {nodes}");
    }
}

#[test]
fn products_that_are_too_large_together_are_refused_before_any_is_written_out() {
    for formula in ["sum((A A A)^2)", "sum(A A + A' A)", "B = A A; sum(B A)"] {
        let (message, nodes) = refusal(&format!("var A[1..150, 1..150]; {formula}"));
        assert!(message.ends_with("parts") && nodes < 10 * 150 * 150, "{message} after {nodes}");
    }
}
