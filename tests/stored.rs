//! What users stored with an earlier release still opens, whole, and the flags that made it still work.
//!
//! Add to `tests/stored/`, and never edit what it has.
#![cfg(feature = "cli")]

mod program;

use sa_jit::{Error, Evaluation, Fit, Landscape, Options, Problem, Proof, Roots, Sample, Solution, Tail};
use serde_json::Value;

/// Each line has a command's `arguments` and the `result` that it printed.
fn stored() -> impl Iterator<Item = (Vec<String>, Value)> {
    let releases = [
        include_str!("stored/results-0.1.jsonl"),
        include_str!("stored/results-0.2.jsonl"),
        include_str!("stored/results-0.3.jsonl"),
    ];
    releases.into_iter().flat_map(str::lines).map(|line| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        (serde_json::from_value(entry["arguments"].take()).unwrap(), entry["result"].take())
    })
}

/// Whether `new` has every key of `old`, with values that `agree`.
fn holds(new: &Value, old: &Value, agree: &dyn Fn(&Value, &Value) -> bool) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old, agree)))
        }
        (Value::Array(items), Value::Array(before)) => {
            agree(&items.len().into(), &before.len().into())
                && items.iter().zip(before).all(|(new, old)| holds(new, old, agree))
        }
        _ => agree(new, old),
    }
}

fn reopened(command: &str, json: &str) -> Result<String, Error> {
    Ok(match command {
        "eval" => Evaluation::from_json(json)?.to_json(),
        "prove" => Proof::from_json(json)?.to_json(),
        "landscape" => Landscape::from_json(json)?.to_json(),
        "tail" => Tail::from_json(json)?.to_json(),
        "sample" => Sample::from_json(json)?.to_json(),
        "fit" => Fit::from_json(json)?.to_json(),
        "solve" => Roots::from_json(json)?.to_json(),
        _ => Solution::from_json(json)?.to_json(),
    })
}

#[test]
fn stored_results_open_whole() {
    for (arguments, result) in stored() {
        let again = serde_json::from_str(&reopened(&arguments[0], &result.to_string()).unwrap()).unwrap();
        assert!(holds(&again, &result, &|new, old| new == old), "{arguments:?}");
    }
}

#[test]
fn their_commands_still_give_the_same_keys() {
    let same_kind = |new: &Value, old: &Value| {
        new.is_null() || old.is_null() || std::mem::discriminant(new) == std::mem::discriminant(old)
    };
    for (arguments, result) in stored() {
        let (_, now) = program::json(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(holds(&now, &result, &same_kind), "{arguments:?} gave {now}");
    }
}

fn assert_minimum(text: &str, value: f64, point: &[(&str, f64)]) {
    let problem = Problem::parse(text).unwrap();
    assert_eq!(problem.variables(), point.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let solution = problem.minimize(&Options::new()).unwrap();
    assert!((solution.value().unwrap() - value).abs() < 1e-9);
    assert!(solution.point().unwrap().as_slice().iter().zip(point).all(|(got, (_, x))| (got - x).abs() < 1e-6));
}

#[test]
fn stored_problems_have_the_same_answers() {
    let point = [("e", 4.0), ("k", 2.0), ("s", 0.5), ("x[1]", 1.0), ("x[2]", 2.0), ("x[3]", 3.0)];
    assert_minimum(include_str!("stored/every-statement.sa"), 9.875, &point);
    let point = [
        ("b[1]", 1.0),
        ("b[2]", 0.0),
        ("d", 1.0),
        ("k", 2.0),
        ("omega", 2.0),
        ("u", 0.0),
        ("w[1]", 0.75),
        ("w[2]", 0.25),
    ];
    assert_minimum(include_str!("stored/statements-0.2.sa"), 5.75, &point);
    let point = [("a", 2.0), ("b", 2.0), ("p[1]", 1.0), ("p[2]", 2.0), ("p[3]", 3.0), ("x", 0.5), ("y", 3.0)];
    assert_minimum(include_str!("stored/statements-0.3.sa"), 47.25, &point);
    let point = [("T", std::f64::consts::LN_2), ("a", 0.5), ("c", 0.5)];
    assert_minimum(include_str!("stored/calculus-0.3.sa"), 1.0 / 3.0, &point);
}
