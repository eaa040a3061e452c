//! Reads a trace whose data come only with each call, as a row of stages. A sum over rows is a stage of its own.

use super::operation;
use crate::error::Error;
use crate::ir::{Constant, Graph, Id, Tape};

/// A number or a column among a call's arrays of data.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Datum {
    pub array: usize,
    pub first: usize,
    pub stride: usize,
    /// 0 for a single number.
    pub rows: usize,
}

/// What an input of a stage is.
#[derive(Clone, Copy)]
pub enum Source {
    Variable(usize),
    /// The result of this earlier stage.
    Total(usize),
    Datum(Datum),
}

pub struct Stage {
    /// Its inputs that depend on the variables come first.
    pub tape: Tape,
    pub sources: Vec<Source>,
    pub varying: usize,
    /// How often it is evaluated. With more than one row it has one output.
    pub rows: usize,
    /// Whether its rows are summed for later stages. Otherwise its values are outputs.
    pub is_total: bool,
}

/// `steps` and `numbers` are those of a [`Trace`](super::trace::Trace), in which `datum` takes a place in `data`. An output
/// that differs between rows stands for all of them.
pub fn read(
    variables: usize,
    steps: &[(String, Vec<usize>)],
    numbers: &[f64],
    data: &[Datum],
    outputs: &[usize],
) -> Result<Vec<Stage>, Error> {
    let damaged = || Error::new("the trace is damaged");
    let totals = steps.iter().filter(|(name, _)| name == "total").count();
    let mut graph = Graph::default();
    // Each step's node, and its rows.
    let mut nodes: Vec<(Id, usize)> = Vec::with_capacity(steps.len());
    let mut parts: Vec<(Vec<Id>, usize)> = Vec::new();
    for (name, operands) in steps {
        nodes.push(match (&**name, &operands[..]) {
            ("x", &[k]) if k < variables => (graph.input(k), 0),
            ("number", &[k]) if k < numbers.len() => (graph.literal(Constant::typed(numbers[k])), 0),
            ("datum", &[k]) if k < data.len() => (graph.input(variables + totals + k), data[k].rows),
            ("total", &[term]) if term < nodes.len() => {
                parts.push((vec![nodes[term].0], nodes[term].1));
                (graph.input(variables + parts.len() - 1), 0)
            }
            _ => {
                let operands: Vec<&(Id, usize)> =
                    operands.iter().map(|&k| nodes.get(k)).collect::<Option<_>>().ok_or_else(damaged)?;
                let ids: Vec<Id> = operands.iter().map(|(id, _)| *id).collect();
                (operation::apply(&mut graph, name, &ids)?, operands.iter().map(|(_, rows)| *rows).max().unwrap_or(0))
            }
        });
    }
    for &output in outputs {
        let &(id, rows) = nodes.get(output).ok_or_else(damaged)?;
        match parts[totals..].last_mut() {
            Some((ids, 0)) if rows == 0 => ids.push(id),
            _ => parts.push((vec![id], rows)),
        }
    }
    let source = |input: usize| match input.checked_sub(variables) {
        None => Source::Variable(input),
        Some(k) if k < totals => Source::Total(k),
        Some(k) => Source::Datum(data[k - totals]),
    };
    let all = graph.extract(&parts.iter().flat_map(|(ids, _)| ids).copied().collect::<Vec<_>>());
    let mut extract = all.extractor();
    let mut outputs = all.outputs.iter().copied();
    let mut stages = Vec::with_capacity(parts.len());
    for (k, (ids, rows)) in parts.into_iter().enumerate() {
        let mut tape = extract(&outputs.by_ref().take(ids.len()).collect::<Vec<_>>());
        let inputs = tape.compact_inputs();
        let varying = inputs.partition_point(|&input| input < variables + totals);
        let sources: Vec<Source> = inputs.into_iter().map(source).collect();
        if sources.iter().any(|source| matches!(source, Source::Datum(datum) if datum.rows != 0 && datum.rows < rows)) {
            return Err(damaged());
        }
        stages.push(Stage { tape, sources, varying, rows: rows.max(1), is_total: k < totals });
    }
    Ok(stages)
}
