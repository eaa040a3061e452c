//! Sweeps, as a script reads them.
#![cfg(feature = "cli")]

mod program;

use program::{number, sa_jit, text};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, BufReader};

fn rows(arguments: &[&str]) -> Vec<HashMap<String, String>> {
    let (status, out) = text(arguments);
    assert_eq!(status, 0);
    csv::Reader::from_reader(out.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn column<'a>(rows: &'a [HashMap<String, String>], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn every_row_is_in_order_and_in_the_lower_well() {
    let rows = rows(&["x^4 - 3x^2 + a x", "--sweep", "a=-1:1:100"]);
    assert_eq!(rows.len(), 100);
    for (k, row) in rows.iter().enumerate() {
        let [a, x] = ["a", "x"].map(|name| row[name].parse::<f64>().unwrap());
        assert!((a - (k as f64 / 49.5 - 1.0)).abs() < 1e-15 && a * x < 0.0, "{row:?}");
        assert!((4.0 * x * x * x - 6.0 * x + a).abs() < 1e-13, "{row:?}");
    }
}

#[test]
fn two_sweeps_make_a_grid() {
    let (_, out) = text(&["(x - a)^2 + b", "--sweep", "a=1,2", "--sweep", "b=0:1:3", "--json"]);
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = [1.0, 2.0].into_iter().flat_map(|a| [0.0, 0.5, 1.0].map(|b| (a, b)));
    assert_eq!(lines.len(), 6);
    for (line, (a, b)) in lines.iter().zip(expected) {
        assert_eq!(
            (&line["set"], number(&line["point"]["x"]), number(&line["value"])),
            (&json!({"a": a, "b": b}), a, b)
        );
    }
}

#[test]
fn a_value_that_fails_gets_a_row() {
    assert_eq!(column(&rows(&["a x^2", "--sweep", "a=-1,1"]), "status"), ["unbounded", "minimum"]);
    let rows = rows(&["x^2; x in [1, b]", "--sweep", "b=0,2,-1"]);
    assert_eq!((column(&rows, "status"), column(&rows, "x")), (vec!["error", "minimum", "error"], vec!["", "1", ""]));
}

#[test]
fn a_fault_of_the_command_is_refused_once() {
    for sweep in ["b=1,2", "a=1:2", "a=1:2:0", "a=1:2:1e9", "a=1,,2"] {
        assert_eq!(text(&["(x - a)^2", "--sweep", sweep]), (2, String::new()), "{sweep}");
    }
}

#[test]
fn a_swept_size_gets_a_column_for_each_variable() {
    let rows = rows(&["n = 1; sum((x[i] - i)^2, i = 1..n)", "--sweep", "n=1:3:3"]);
    assert_eq!(column(&rows, "x[3]"), ["", "", "3"]);
}

#[test]
fn definitions_are_shown_at_the_optimum() {
    let rows = rows(&["area = w (p/2 - w); maximize area", "--sweep", "p=4,8", "--show", "area"]);
    assert_eq!((column(&rows, "area"), column(&rows, "w")), (vec!["1", "4"], vec!["1", "2"]));
}

#[test]
fn a_row_is_printed_while_later_ones_still_run() {
    // The first row meets its target at once, and the second never does.
    let flags =
        ["sin(x y)^2 + sin(x + y)^2 + a", "--sweep", "a=0,2", "--target", "1", "--E", "1", "--time", "1000", "--json"];
    let mut child = sa_jit(&flags).spawn().unwrap();
    let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let is_running = child.try_wait().unwrap().is_none();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(is_running && serde_json::from_str::<Value>(&first).unwrap()["set"]["a"] == 0.0);
}

#[test]
fn flags_are_swept_unless_the_problem_has_the_name() {
    let annealed = |sweep: &str| {
        let (_, out) = text(&["x^4 - 3x^2 + 0.5x", "--steps", "200", "--sweep", sweep, "--json"]);
        out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["run"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(annealed("E=1,3").iter().map(|run| number(&run["annealing"]["E"])).collect::<Vec<_>>(), [1.0, 3.0]);
    let methods = annealed("method=langevin,levy");
    assert_eq!(
        (&methods[1]["method"], &methods[1]["annealing"]["time"]),
        (&json!("levy"), &methods[0]["annealing"]["time"])
    );
    assert_eq!(column(&rows(&["E = 1; (x - E)^2", "--sweep", "E=2,5"]), "x"), ["2", "5"]);
    assert_eq!(text(&["x^2", "--sweep", "seed=0.5,1"]).0, 2);
}

#[test]
fn a_swept_tail_draws_each_curve_with_a_legend() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tails.svg");
    let sweep = ["tail", "x^4 - 3x^2 + 0.5x", "--exact", "--times", "1,10,100", "--sweep", "E=1,4"];
    assert_eq!(text(&[&sweep[..], &["--plot", path.to_str().unwrap()]].concat()).0, 0);
    let drawing = std::fs::read_to_string(path).unwrap();
    assert!(["E = 1", "E = 4", "slope"].iter().all(|words| drawing.contains(words)), "{drawing}");
}
