//! Writes a model that had no text as a formula in the variables `x[0]`, `x[1]` and so on. Constants become doubles.

use crate::ir::func::{
    EQUAL, Func, LESS, LESS_EQUAL, LN_COSH, LN_ERFC, LOG_ADD_EXP, LOGISTIC, RE_W, WHOLE_POW, X_LN_X,
};
use crate::ir::{Id, Node, Tape};
use crate::model::Model;
use std::fmt::Write;

/// A part that is nested deeper, or longer, gets a definition, so that the text is read and written in linear time.
const DEEPEST: usize = 20;
const LONGEST: usize = 400;

/// How tightly a text holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Power,
    Atom,
}

#[derive(Clone)]
struct Part {
    text: String,
    binding: Binding,
    depth: usize,
}

impl Part {
    fn atom(text: String) -> Self {
        Self { text, binding: Binding::Atom, depth: 0 }
    }

    fn at_least(&self, binding: Binding) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }
}

fn number(x: f64) -> String {
    if x.is_finite() { format!("{x:?}").trim_end_matches(".0").into() } else { "(0/0)".into() }
}

/// A call, in terms of the language's functions if it has no name for this one.
fn call(function: Func, a: &str, b: &str) -> String {
    let name = function.name;
    match function {
        f if [&LESS, &LESS_EQUAL, &EQUAL].contains(&f) => format!("if({a} {name} {b}, 1, 0)"),
        f if f == &LOGISTIC => format!("(1/(1 + exp(-({a}))))"),
        f if f == &LOG_ADD_EXP => format!("ln(exp({a}) + exp({b}))"),
        f if f == &WHOLE_POW => format!("pow({a}, round({b}))"),
        f if f == &X_LN_X => format!("(({a})*ln({a}))"),
        f if f == &LN_COSH => format!("ln(cosh({a}))"),
        f if f == &LN_ERFC => format!("ln(erfc({a}))"),
        f if f == &RE_W => format!("(sqrt(pi)*voigt({a}, sqrt(0.5), {b}))"),
        f if f.arity == 1 => format!("{name}({a})"),
        _ => format!("{name}({a}, {b})"),
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    definitions: usize,
}

impl Writer {
    fn define(&mut self, body: &str) -> Part {
        self.definitions += 1;
        let _ = writeln!(self.text, "t{} = {body}", self.definitions);
        Part::atom(format!("t{}", self.definitions))
    }

    fn node(&mut self, tape: &Tape, node: Node, parts: &[Part], inputs: &[Part]) -> (String, Binding) {
        let at = |id: Id, binding: Binding| parts[id.index()].at_least(binding);
        let plain = |id: Id| &parts[id.index()].text;
        match node {
            Node::Input(i) => (inputs[i as usize].text.clone(), inputs[i as usize].binding),
            Node::Const(c) => {
                let value = tape.constants[c as usize].value;
                (number(value), if value < 0.0 { Binding::Sum } else { Binding::Atom })
            }
            Node::Neg(a) => (format!("-{}", at(a, Binding::Power)), Binding::Sum),
            Node::Add(a, b) | Node::Sum(a, b) => (format!("{} + {}", plain(a), at(b, Binding::Product)), Binding::Sum),
            Node::Sub(a, b) => (format!("{} - {}", plain(a), at(b, Binding::Product)), Binding::Sum),
            Node::Mul(a, b) | Node::Chain(a, b) => {
                (format!("{}*{}", at(a, Binding::Product), at(b, Binding::Power)), Binding::Product)
            }
            Node::Div(a, b) => (format!("{}/{}", at(a, Binding::Product), at(b, Binding::Power)), Binding::Product),
            Node::Powi(a, n) => (format!("{}^{n}", at(a, Binding::Atom)), Binding::Power),
            Node::Select(c, a, b) => (format!("if({} == 1, {}, {})", plain(c), plain(a), plain(b)), Binding::Atom),
            Node::Call(f, a, b) => (call(f, plain(a), plain(b)), Binding::Atom),
            Node::Arguments(..) => (String::new(), Binding::Atom),
            Node::Total(k, list) => {
                let repeated = &tape.loops[k as usize];
                let mut inputs: Vec<Part> = tape.arguments(list).iter().map(|id| parts[id.index()].clone()).collect();
                for column in &repeated.columns {
                    let cells: Vec<String> = column.iter().map(|datum| number(datum.value)).collect();
                    inputs.push(self.define(&format!("[{}]", cells.join(", "))));
                }
                (format!("sum({})", self.outputs(&repeated.term, &inputs)[0]), Binding::Atom)
            }
        }
    }

    /// Defines what the outputs share, and returns their texts.
    fn outputs(&mut self, tape: &Tape, inputs: &[Part]) -> Vec<String> {
        let uses = tape.use_counts();
        let mut parts = Vec::<Part>::with_capacity(tape.nodes.len());
        for (id, node) in tape.iter() {
            let (text, binding) = self.node(tape, node, &parts, inputs);
            let is_flat = usize::from(matches!(node, Node::Add(..) | Node::Sum(..) | Node::Sub(..)));
            let depth = node.operands().iter().map(|id| parts[id.index()].depth + 1 - is_flat).max().unwrap_or(0);
            let is_named = uses[id.index()] > 1 || depth > DEEPEST || text.len() > LONGEST;
            let can_be_named = !node.is_leaf() && !matches!(node, Node::Arguments(..));
            parts.push(if is_named && can_be_named { self.define(&text) } else { Part { text, binding, depth } });
        }
        tape.outputs.iter().map(|id| parts[id.index()].text.clone()).collect()
    }
}

pub fn formula(model: &Model) -> String {
    let tape = model.joined();
    let mut writer = Writer::default();
    let names: Vec<Part> = (0..model.variables.len()).map(|k| Part::atom(format!("x[{k}]"))).collect();
    let outputs = writer.outputs(&tape, &names);
    let read = tape.inputs_read();
    let mut lines = Vec::new();
    let end = |x: f64| if x.is_finite() { number(x) } else { x.to_string() };
    let mut objective = format!("{} {}", if model.maximize { "maximize" } else { "minimize" }, outputs[0]);
    for (k, variable) in model.variables.iter().enumerate() {
        let range = variable.range();
        let kind = if variable.integer { "integer " } else { "" };
        if variable.integer || range.lo.is_finite() || range.hi.is_finite() {
            lines.push(format!("{kind}x[{k}] in [{}, {}]", end(range.lo), end(range.hi)));
        }
        if read.binary_search(&k).is_err() {
            objective += &format!(" + 0*x[{k}]");
        }
    }
    lines.push(objective);
    for (row, value) in model.rows.iter().zip(&outputs[1..]) {
        let lo = row.allowed.lo;
        let hi = row.allowed.hi;
        let sides = if lo == hi { vec![("==", lo)] } else { vec![(">=", lo), ("<=", hi)] };
        let sides = sides.into_iter().filter(|(_, end)| end.is_finite());
        lines.extend(sides.map(|(comparison, end)| format!("subject to {value} {comparison} {}", number(end))));
    }
    writer.text + &lines.join("\n")
}
