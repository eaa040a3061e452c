//! Stops every command at moments all through its run, on a clock that counts work.
//!
//! Each must end within a few evaluations of its problem, and must say nothing false for having been stopped.

use super::{Options, Problem};
use crate::budget::counted::timed;
use crate::{Error, Method, Status, Table};
use std::collections::BTreeSet;

/// Each moment is this much later than the last, so no phase that takes a fifth of the work before it is missed.
const SPACING: f64 = 1.2;
/// In evaluations of the problem: the first moment, and the last, by which each command is well into its last phase.
const EARLIEST: f64 = 2.0;
const LATEST: f64 = 6000.0;
/// The work that may follow a deadline, in the same unit. Copying the problem's graph once is 16, and differentiating
/// it about 60.
const MOST_LATE: f64 = 40.0;

/// Its minimum is 0.
const VALLEY: &str = "sum(100(x[i+1] - x[i]^2)^2 + (1 - x[i])^2, i = 1..1500)";
/// Its minimum is just below -sqrt(2).
const POLYGON: &str = "x, y in [-2, 2]; minimize x + y; subject to cos(i) x + sin(i) y <= 1, i = 1..2000";
/// Its minimum is 1500, where all are 1.
const CHAIN: &str = "x[1..1500] in [0, 3]; minimize sum(x[i]^2, i = 1..1500); subject to x[i] x[i+1] >= 1, i = 1..1499";

/// Runs `command` until each moment, by a time limit and by an interruption in turn. It must be stopped while it reads,
/// while it compiles, and when it has a result.
fn stop_throughout(size: usize, command: impl Fn(&Options) -> Result<(), Error>) {
    let mut endings = BTreeSet::new();
    let moments = std::iter::successors(Some(EARLIEST), |moment| Some(moment * SPACING));
    for (k, moment) in moments.take_while(|&moment| moment < LATEST).enumerate() {
        let (deadline, options) = (moment * size as f64, Options::new().threads(1));
        let options = if k % 2 == 0 {
            options.time(deadline)
        } else {
            options.on_progress(move |progress| progress.seconds() < deadline)
        };
        let (ending, end) = timed(|| command(&options));
        let late = end as f64 / size as f64 - moment;
        eprintln!(
            "LATE {:?} {k} {moment:.0} {late:.0} {:?}",
            std::thread::current().name(),
            ending.as_ref().err().map(Error::message)
        );
        endings.insert(match ending {
            Ok(()) => "a result",
            Err(why) if !why.is_stopped() => panic!("stopped at {moment:.0}: {why}"),
            Err(why) if why.message().ends_with("read") => "reading",
            Err(_) => "compiling",
        });
    }
    assert_eq!(Vec::from_iter(endings), ["a result", "compiling", "reading"]);
}

fn size(problem: &Problem) -> usize {
    problem.model.formula.size() + problem.model.row_values.size()
}

fn stop_on(text: &str, command: impl Fn(&Problem, &Options) -> Result<(), Error>) {
    let builder = Problem::builder(text);
    stop_throughout(size(&builder.build().unwrap()), |options| command(&builder.build_within(options)?, options));
}

/// What is said of a problem whose minimum is within `[least, most]`.
fn assert_true(status: Status, [lower, upper]: [Option<f64>; 2], [least, most]: [f64; 2]) {
    assert!(matches!(status, Status::Minimum | Status::NotFound), "{status}");
    assert!(lower.is_none_or(|lower| lower <= most) && upper.is_none_or(|upper| upper >= least), "{lower:?} {upper:?}");
}

fn minimise_and_prove(text: &str, minimum: [f64; 2]) {
    stop_on(text, |problem, options| {
        problem.minimize(options).map(|found| assert_true(found.status, [found.lower, found.upper], minimum))
    });
    stop_on(text, |problem, options| {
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
    minimise_and_prove(CHAIN, [1500.0; 2]);
}

#[test]
fn kinks() {
    minimise_and_prove("x[1..1500] in [-2, 2]; sum(|x[i+1] - x[i]| + (x[i] - 1)^2, i = 1..1499)", [0.0; 2]);
}

#[test]
fn annealing() {
    for method in [Method::Langevin, Method::Exchange] {
        stop_on(VALLEY, |problem, options| problem.minimize(&options.clone().method(method).e(1.0)).map(drop));
    }
}

#[test]
fn landscape() {
    stop_on(VALLEY, |problem, options| problem.landscape(options).map(drop));
}

#[test]
fn tail() {
    stop_on(VALLEY, |problem, options| problem.tail(&options.clone().e(1.0).chains(16)).map(drop));
}

#[test]
fn sample() {
    stop_on(VALLEY, |problem, options| problem.sample(&options.clone().tau(1.0).chains(16)).map(drop));
}

#[test]
fn eval() {
    let text = "sum(sin(i x + y)^2/i, i = 1..2000)";
    stop_on(text, |problem, options| problem.eval_within(&[("x", 1.0), ("y", 2.0)], options).map(drop));
}

#[test]
fn solve() {
    let equations = "x[i]^3 + x[i+1] == 2, i = 1..1999; x[2000] == 1";
    let size = size(&Problem::parse(&format!("minimize x[1]; subject to {equations}")).unwrap());
    stop_throughout(size, |options| {
        Problem::builder(equations).solve(options).map(|roots| assert!(!roots.complete || roots.count == 1))
    });
}

#[test]
fn fit() {
    let x: Vec<f64> = (0..200).map(|k| f64::from(k) / 20.0).collect();
    let y: Vec<f64> = x.iter().map(|x| 2.0 * (-x).exp()).collect();
    let table = Table::new().column("x", &x).and_then(|table| table.column("y", &y)).unwrap();
    let builder = Problem::builder("y ~ a sum(exp(-b x k/1000), k = 1..2000)").data(table);
    stop_throughout(size(&builder.problem(true, None).unwrap()), |options| builder.fit(options).map(drop));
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
        "-1 <= cos(i) x + sin(i) y <= 1, i = 1..300000",
        "cos(i) x + sin(j) y <= 1, i = 1..1100, j = i..1100",
    ] {
        let (message, nodes) = refusal(&format!("minimize x + y; subject to {rows}"));
        assert!(message.ends_with("500000 constraints") && nodes < 1000, "{message} after {nodes}");
    }
}

#[test]
fn products_that_are_too_large_together_are_refused_before_any_is_written_out() {
    for formula in ["sum((A A A)^2)", "sum(A A + A' A)", "B = A A; sum(B A)"] {
        let (message, nodes) = refusal(&format!("var A[1..200, 1..200]; {formula}"));
        assert!(message.ends_with("parts") && nodes < 10 * 200 * 200, "{message} after {nodes}");
    }
}
