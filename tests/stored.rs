//! What users stored with an earlier release still opens, whole, and the flags that made it still work.
//!
//! Add to `tests/stored/`, and never edit what it has.
#![cfg(feature = "cli")]

mod program;

use sa_jit::{Error, Evaluation, Fit, Landscape, Options, Problem, Proof, Sample, Solution, Tail};
use serde_json::Value;

/// Each line has a command's `arguments` and the `result` that it printed.
fn stored() -> impl Iterator<Item = (Vec<String>, Value)> {
    include_str!("stored/results-0.1.jsonl").lines().map(|line| {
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

#[test]
fn a_stored_problem_has_the_same_answer() {
    let problem = Problem::parse(include_str!("stored/every-statement.sa")).unwrap();
    assert_eq!(problem.variables(), ["e", "k", "s", "x[1]", "x[2]", "x[3]"]);
    let solution = problem.minimize(&Options::new()).unwrap();
    assert!((solution.value().unwrap() - 9.875).abs() < 1e-9);
    let expected = [4.0, 2.0, 0.5, 1.0, 2.0, 3.0];
    assert!(solution.point().unwrap().as_slice().iter().zip(expected).all(|(got, x)| (got - x).abs() < 1e-6));
}

fn stored_by_second_release() -> impl Iterator<Item = (Vec<String>, Value)> {
    include_str!("stored/results-0.2.jsonl").lines().map(|line| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        (serde_json::from_value(entry["arguments"].take()).unwrap(), entry["result"].take())
    })
}

#[test]
fn results_of_the_second_release_open_whole() {
    for (arguments, result) in stored_by_second_release() {
        let again = match arguments[0].as_str() {
            "solve" => sa_jit::Roots::from_json(&result.to_string()).unwrap().to_json(),
            command => reopened(command, &result.to_string()).unwrap(),
        };
        assert!(holds(&serde_json::from_str(&again).unwrap(), &result, &|new, old| new == old), "{arguments:?}");
    }
}

#[test]
fn commands_of_the_second_release_still_give_the_same_keys() {
    let same_kind = |new: &Value, old: &Value| {
        new.is_null() || old.is_null() || std::mem::discriminant(new) == std::mem::discriminant(old)
    };
    for (arguments, result) in stored_by_second_release() {
        let (_, now) = program::json(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(holds(&now, &result, &same_kind), "{arguments:?} gave {now}");
    }
}

#[test]
fn a_problem_of_the_second_release_has_the_same_answer() {
    let problem = Problem::parse(include_str!("stored/statements-0.2.sa")).unwrap();
    assert_eq!(problem.variables(), ["b[1]", "b[2]", "d", "k", "omega", "u", "w[1]", "w[2]"]);
    let solution = problem.minimize(&Options::new()).unwrap();
    assert!((solution.value().unwrap() - 5.75).abs() < 1e-9);
    let expected = [1.0, 0.0, 1.0, 2.0, 2.0, 0.0, 0.75, 0.25];
    assert!(solution.point().unwrap().as_slice().iter().zip(expected).all(|(got, x)| (got - x).abs() < 1e-6));
}
