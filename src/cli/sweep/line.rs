//! One answer as a line of CSV or of JSON.

use crate::api::text;
use crate::cli::answer::Answer;
use crate::cli::failure::{Cause, Failure};
use crate::cli::values::Setting;
use crate::{Annealing, Status, Values};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// What a line of CSV says of an answer.
#[derive(Default)]
pub struct Line {
    /// The command's own columns, named as its JSON keys. The first is the one that a plot draws.
    summary: Vec<(String, Value)>,
    status: String,
    /// Definitions, and then variables.
    named: Vec<(String, f64)>,
    notes: Vec<String>,
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(_) => value.to_string().trim_end_matches(".0").into(),
        _ => value.to_string(),
    }
}

fn pairs(values: &Values) -> impl Iterator<Item = (String, f64)> {
    values.iter().map(|(name, value)| (name.to_string(), value))
}

impl Line {
    pub fn of(outcome: &Result<Answer, Failure>) -> Self {
        let answer = match outcome {
            Ok(answer) => answer,
            // Every note starts with our own word, so a spreadsheet cannot take the user's text for a formula.
            Err(failure) => {
                return Self {
                    status: if failure.cause == Cause::Stopped { "not_found" } else { "error" }.into(),
                    notes: vec![format!("error: {}", failure.message)],
                    ..Self::default()
                };
            }
        };
        let mut line = Self {
            notes: answer.warnings().iter().map(|warning| format!("warning: {warning}")).collect(),
            status: "ok".into(),
            ..Self::default()
        };
        let summary = match answer {
            Answer::Solution(solution, _) => {
                line.status = solution.status().to_string();
                line.named.extend(pairs(solution.shown()).chain(solution.point().into_iter().flat_map(pairs)));
                line.named.extend(solution.std_errors().into_iter().flat_map(errors));
                if solution.target_met() == Some(false) {
                    line.note("the target was not reached");
                }
                let verdict = solution.hessian().map(|hessian| hessian.verdict());
                vec![
                    ("value", json!(solution.value())),
                    ("proved", json!(solution.proved())),
                    ("verdict", json!(verdict)),
                ]
            }
            Answer::Evaluation(evaluation, _) => {
                line.named.extend(pairs(evaluation.gradient()).map(|(name, slope)| (format!("d/d{name}"), slope)));
                vec![("value", json!(evaluation.value()))]
            }
            Answer::Landscape(landscape, _) => {
                line.status = landscape.status().to_string();
                vec![
                    ("critical_depth", json!(landscape.critical_depth())),
                    ("critical_depth_basis", json!(landscape.critical_depth_basis())),
                    ("critical_points", json!(landscape.critical_points().len())),
                    ("complete", json!(landscape.complete())),
                ]
            }
            Answer::Proof(proof, _) => {
                line.status = proof.status().to_string();
                line.named.extend(proof.point().into_iter().flat_map(pairs));
                vec![
                    ("lower", json!(proof.lower())),
                    ("upper", json!(proof.upper())),
                    ("proved", json!(proof.proved())),
                ]
            }
            Answer::Fit(fit) => {
                if let Some(status) = fit.status().filter(|&status| status != Status::Minimum) {
                    line.status = status.to_string();
                }
                line.named.extend(pairs(fit.shown()).chain(pairs(fit.parameters())).chain(errors(fit.std_errors())));
                vec![("rss", json!(fit.rss())), ("r_squared", json!(fit.r_squared()))]
            }
            Answer::Roots(roots, _) => {
                for (root, k) in roots.roots().iter().zip(1..) {
                    let values = pairs(root.shown()).chain(pairs(root.point()));
                    line.named.extend(values.map(|(name, x)| (format!("{name}({k})"), x)));
                }
                vec![("count", json!(roots.count())), ("complete", json!(roots.complete()))]
            }
            Answer::Tail(tail) => {
                let last = tail.tail().last();
                vec![
                    ("probability", json!(last.map(|last| last.probability()))),
                    ("t", json!(last.map(|last| last.t()))),
                    ("rate", json!(tail.theory().rate())),
                ]
            }
            Answer::Sample(sample) => {
                line.named.extend(
                    pairs(sample.mean())
                        .chain(pairs(sample.variance()).map(|(name, value)| (format!("variance({name})"), value))),
                );
                vec![("mean_f", json!(sample.mean_f()))]
            }
        };
        Self { summary: summary.into_iter().map(|(name, value)| (name.into(), value)).collect(), ..line }
    }

    /// The number in one of its columns, by default the first of its summary.
    pub fn number(&self, column: Option<&str>) -> Option<f64> {
        let Some(column) = column else { return self.summary.first()?.1.as_f64() };
        if let Some((_, value)) = self.named.iter().find(|(name, _)| name == column) {
            return Some(*value);
        }
        self.summary.iter().find(|(name, _)| name == column)?.1.as_f64()
    }

    pub fn add_annealing(&mut self, annealing: Option<&Annealing>) {
        self.summary.push(("in_best_well".into(), json!(annealing.and_then(Annealing::in_best_well))));
        self.summary.push(("time".into(), json!(annealing.map(Annealing::time))));
    }

    pub fn note(&mut self, note: &str) {
        self.notes.push(note.into());
    }
}

fn errors(values: &Values) -> impl Iterator<Item = (String, f64)> {
    pairs(values).map(|(name, error)| (format!("std_error({name})"), error))
}

/// The columns of a sweep's CSV. They are fixed by its first answer, and by the variables that later ones will have.
pub struct Columns {
    pub summary: Vec<String>,
    named: Vec<String>,
}

fn csv_line(cells: impl Iterator<Item = String>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells).expect("memory can be written");
    String::from_utf8_lossy(&writer.into_inner().expect("memory can be written")).into()
}

impl Columns {
    pub fn of(first: &Line, variables: &[String]) -> Self {
        let mut seen = HashSet::new();
        let named = first.named.iter().map(|(name, _)| name).chain(variables).filter(|name| seen.insert(*name));
        Self { summary: first.summary.iter().map(|(name, _)| name.clone()).collect(), named: named.cloned().collect() }
    }

    pub fn header<'a>(&self, swept: impl Iterator<Item = &'a str>) -> String {
        let mut fixed = vec!["status"];
        fixed.extend(self.summary.iter().map(String::as_str));
        let taken = [&fixed[..], &["note"]].concat();
        let mut cells: Vec<String> = swept.map(|name| text::header(name, &taken)).collect();
        cells.extend(fixed.into_iter().map(String::from));
        cells.extend(self.named.iter().map(|name| text::header(name, &taken)));
        csv_line(cells.into_iter().chain(["note".into()]))
    }

    pub fn line(&self, swept: impl Iterator<Item = Setting>, line: &Line) -> String {
        let number = |value: f64| cell(&json!(value));
        let mut unplaced: HashMap<&str, f64> = line.named.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        let mut cells: Vec<String> = swept.map(|value| cell(&value.to_json())).chain([line.status.clone()]).collect();
        cells.extend(
            (0..self.summary.len()).map(|k| line.summary.get(k).map_or(String::new(), |(_, value)| cell(value))),
        );
        cells.extend(self.named.iter().map(|name| unplaced.remove(name.as_str()).map_or(String::new(), number)));
        let strays = line.named.iter().filter(|(name, _)| unplaced.contains_key(name.as_str()));
        let notes =
            line.notes.iter().cloned().chain(strays.map(|(name, value)| format!("also {name} = {}", number(*value))));
        csv_line(cells.into_iter().chain([notes.collect::<Vec<_>>().join("; ")]))
    }
}

/// The answer's own object, with `set` as its first key.
pub fn json_line<'a>(settings: impl Iterator<Item = (&'a str, Setting)>, outcome: &Result<Answer, Failure>) -> String {
    let (status, object) = match outcome {
        Ok(answer) => ("", answer.to_json()),
        Err(failure) if failure.cause == Cause::Stopped => ("", failure.to_json().to_string()),
        Err(failure) => (r#""status":"error","#, failure.to_json().to_string()),
    };
    format!(
        "{{\"set\":{},{status}{}\n",
        settings.map(|(name, value)| (name, value.to_json())).collect::<Value>(),
        &object[1..]
    )
}
