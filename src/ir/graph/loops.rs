//! Keeps a long sum as a loop. Its term is built once, of inputs that stand for a row's index and data.
//!
//! The parts of the term that read only those become columns, with the values that constant folding would give them.
//! The parts that read none become the loop's arguments.

use super::Graph;
use crate::budget::{Budget, Random};
use crate::interval::{Decoration, Interval};
use crate::ir::column::{Column, drawn_rows};
use crate::ir::func::{ABS, MAX, MIN, Trait};
use crate::ir::structure::WeightedSum;
use crate::ir::tape::Loop;
use crate::ir::totals::Sums;
use crate::ir::{Constant, Datum, Id, Node, Tape};
use std::sync::Arc;

/// The inputs from this one on are no variables, but stand for the [`Rows::sources`].
const FIRST_SOURCE: u32 = 1 << 31;
/// A sum of so many terms is a loop wherever it can be.
pub const LONG_LOOP: usize = 50_000;
/// A shorter one is a loop if it has so many rows and cells of data, and loses nothing by that.
pub const FEWEST_ROWS: usize = 100;
const FEWEST_CELLS: usize = 1000;
/// A term with more nodes is not worth one piece of machine code.
const LARGEST_TERM: usize = 2000;
/// A number whose enclosure is wider than this share of it, some tens of roundings, is folded exactly.
const LOOSE: f64 = 1e-14;
/// The rows between two looks at the clock, and between two clearings of the graph in which they are folded.
const BATCH: usize = 4096;
/// A loop is sampled only if it is so many times as long as its sample.
const LEAST_SAVING: usize = 3;
/// The rows of each loop that [`Tape::with_rows_in_view`] shows.
const ROWS_IN_VIEW: usize = 12;

/// What differs from row to row.
pub enum Source {
    /// An index that steps once in `stride` rows, and begins again after `length` steps.
    Index { from: i64, length: usize, stride: usize },
    /// Each number stands for the decimal that it prints as.
    Data(Arc<[f64]>),
}

pub struct Rows {
    pub count: usize,
    pub sources: Vec<Source>,
    /// The number of the first source. Those before it belong to the loops round this one.
    pub first: usize,
}

impl Source {
    fn at(&self, row: usize) -> f64 {
        match self {
            Self::Index { from, length, stride } => (from + (row / stride % length) as i64) as f64,
            Self::Data(numbers) => numbers[row],
        }
    }
}

impl Rows {
    /// Each row's number, and `None` for a row at which the time is found to be over.
    fn until_over(&self, budget: &Budget) -> impl Iterator<Item = Option<usize>> {
        (0..self.count).map(|row| if row % BATCH == 0 && budget.is_over() { None } else { Some(row) })
    }

    /// The first output of a tape of the sources, as it would be folded if it were written out.
    fn folded(&self, tape: &Tape, row: usize, scratch: &mut Graph) -> Constant {
        if scratch.nodes.len() > BATCH {
            *scratch = Graph { recomputed: scratch.recomputed, ..Graph::default() };
        }
        let output = scratch.import(tape, |g, k| g.literal(Constant::typed(self.sources[k].at(row))))[0];
        *scratch.constant(output).expect("constants fold")
    }

    /// The sum of a tape of the sources over the rows. `None` if the time is over.
    fn folded_sum(&self, tape: &Tape, budget: &Budget) -> Option<Constant> {
        let mut scratch = Graph::default();
        let mut sum = Constant::exact(0.0);
        for row in self.until_over(budget) {
            sum = sum + self.folded(tape, row?, &mut scratch);
        }
        Some(sum)
    }

    /// The values of a tape of the sources. `None` if it is in doubt whether some row has a value.
    fn column(&self, tape: &Tape, budget: &Budget) -> Option<Column> {
        match tape.nodes[..] {
            [Node::Input(k)] if let Source::Data(numbers) = &self.sources[k as usize] => {
                return Some(Column::of_decimals(numbers));
            }
            [Node::Input(k), ref rest @ ..] if matches!(rest, [] | [Node::Neg(_)]) => {
                let sign = if rest.is_empty() { 1.0 } else { -1.0 };
                let numbers = (0..self.count).map(|row| sign * self.sources[k as usize].at(row) + 0.0);
                return Some(Column::of_decimals(&numbers.collect()));
            }
            _ => {}
        }
        let read = tape.inputs_read();
        let mut data = Vec::with_capacity(self.count);
        let mut scratch = Graph::default();
        let mut numbers = vec![0.0; self.sources.len()];
        let mut ranges = vec![Interval::ZERO; self.sources.len()];
        let mut values = Vec::new();
        let mut enclosures = Vec::new();
        for row in self.until_over(budget) {
            let row = row?;
            for &k in &read {
                numbers[k] = self.sources[k].at(row);
                ranges[k] = Datum::decimal(numbers[k]).range();
            }
            let mut value = tape.value_in(&numbers, &mut values);
            let mut range = tape.value_in(&ranges, &mut enclosures);
            let is_narrow = range.width() <= LOOSE * range.distance_from_zero() && range.lo.ceil() > range.hi;
            if !(range.decoration > Decoration::Partial && range.contains(value) && (range.is_point() || is_narrow)) {
                Constant { value, range, .. } = self.folded(tape, row, &mut scratch);
            }
            if !range.is_empty() && range.decoration == Decoration::Partial {
                return None;
            }
            data.push(Datum::new(value, range));
        }
        Some(data.into_iter().collect())
    }
}

/// What a node depends on.
#[derive(Clone, Copy, Default)]
struct Reads {
    variables: bool,
    sources: bool,
}

/// `None` if a source is of another loop, or goes into one.
fn reads(tape: &Tape, rows: &Rows) -> Option<Vec<Reads>> {
    let mut all: Vec<Reads> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let mut read = Reads::default();
        for operand in node.operands() {
            read.variables |= all[operand.index()].variables;
            read.sources |= all[operand.index()].sources;
        }
        match node {
            Node::Input(i) if i < FIRST_SOURCE => read.variables = true,
            Node::Input(i) if (i - FIRST_SOURCE) as usize >= rows.first => read.sources = true,
            Node::Input(_) => return None,
            _ if node.is_of_loop() && read.sources => return None,
            _ => {}
        }
        all.push(read);
    }
    Some(all)
}

/// The tape of a node that reads only sources, with those for its inputs.
fn of_sources(tape: &Tape, id: Id, rows: &Rows) -> Tape {
    let mut part = tape.extract(&[id]);
    part.renumber_inputs(rows.sources.len(), |i| i - FIRST_SOURCE as usize - rows.first);
    part
}

impl Loop {
    pub fn new(term: Tape, columns: Vec<Column>, rows: usize) -> Arc<Self> {
        Arc::new(Self::among(Sums::shared(&term, &columns, rows), 0, term, columns, rows))
    }

    pub fn is_worth_sampling(&self, size: usize) -> bool {
        self.rows / LEAST_SAVING >= size
    }

    /// A loop over `size` random rows, whose sum estimates this one's.
    pub fn sample(&self, size: usize, random: &mut Random) -> Arc<Self> {
        let rows = drawn_rows(self.rows, size, random);
        let mut term = self.term.clone();
        let weight = term.push_constant(Constant::exact(self.rows as f64 / rows.len() as f64));
        term.outputs = vec![term.push(Node::Mul(weight, term.outputs[0]))];
        Self::new(term, self.columns.iter().map(|column| column.select(&rows)).collect(), rows.len())
    }
}

impl Graph {
    /// Adds a source, and returns the node that stands for it.
    pub fn source(&mut self, rows: &mut Rows, source: Source) -> Id {
        rows.sources.push(source);
        self.intern(Node::Input(FIRST_SOURCE + (rows.first + rows.sources.len() - 1) as u32))
    }

    /// The number that a node has in each row, if that is a whole one.
    pub fn whole_numbers(&self, id: Id, rows: &Rows, budget: &Budget) -> Option<Vec<i64>> {
        let tape = self.extract(&[id]);
        if reads(&tape, rows)?[tape.outputs[0].index()].variables {
            return None;
        }
        let column = rows.column(&of_sources(&tape, tape.outputs[0], rows), budget)?;
        let is_whole = column.iter().all(|datum| datum.range().is_point() && datum.value.fract() == 0.0);
        is_whole.then(|| column.iter().map(|datum| datum.value as i64).collect())
    }

    pub fn total(&mut self, repeated: &Arc<Loop>, arguments: &[Id]) -> Id {
        let Some((&first, others)) = arguments.split_first() else { return self.literal(repeated.total(&[])) };
        let list = others.iter().fold(first, |list, &next| self.intern(Node::Arguments(list, next)));
        self.total_at(repeated, arguments, list)
    }

    /// Like [`Self::total`], where the `list` of the arguments is there already.
    pub(in crate::ir) fn total_at(&mut self, repeated: &Arc<Loop>, arguments: &[Id], list: Id) -> Id {
        if let Some(entries) = repeated.entries()
            && let Some(row) = self.constant(list).and_then(Constant::whole).and_then(|row| usize::try_from(row).ok())
            && row < repeated.rows
        {
            return self.literal(entries.constant(row));
        }
        if let Some(constants) = arguments.iter().map(|&id| self.constant(id).copied()).collect::<Option<Vec<_>>>() {
            return self.literal(repeated.total(&constants));
        }
        let k = self.tape.number_of(repeated);
        self.intern(Node::Total(k, list))
    }

    /// Whether a sum is short, and would lose something as a loop. Jumps are made exact only where they are written out.
    pub fn is_better_written_out(&self, term: Id, rows: &Rows) -> bool {
        let columns = rows.sources.iter().filter(|source| matches!(source, Source::Data(_))).count();
        if rows.count >= LONG_LOOP {
            return false;
        } else if rows.count < FEWEST_ROWS || rows.count * columns < FEWEST_CELLS {
            return true;
        }
        let tape = self.extract(&[term]);
        let has_branch = tape.nodes.iter().any(|node| matches!(node, Node::Select(..)));
        has_branch || tape.calls(|f| f.has(Trait::Piecewise) && ![&ABS, &MAX, &MIN].contains(&f))
    }

    /// The sum of a term that is made of products of a part with no variable and a part with no data. That takes only the
    /// sums of the first parts, which are the sufficient statistics of a likelihood.
    fn sum_by_statistics(&mut self, tape: &Tape, reads: &[Reads], rows: &Rows, budget: &Budget) -> Option<Id> {
        let is_mixed = |id: Id| reads[id.index()].variables && reads[id.index()].sources;
        let is_data = |id: Id| !reads[id.index()].variables;
        let WeightedSum { offset, terms } = WeightedSum::of(tape, tape.outputs[0], |id, _| !is_mixed(id));
        let is_separable = |&(_, id): &(Constant, Id)| match tape[id] {
            _ if !is_mixed(id) => true,
            Node::Mul(a, b) => !is_mixed(a) && !is_mixed(b),
            Node::Div(a, b) => is_data(a) && !is_mixed(b),
            _ => false,
        };
        if !terms.iter().all(is_separable) {
            return None;
        }
        let count = Constant::exact(rows.count as f64);
        let mut parts = vec![self.literal(count * offset)];
        for (weight, id) in terms {
            let mut summed = |id: Id| {
                if !is_data(id) {
                    return Some(self.import(&tape.extract(&[id]), Self::input)[0]);
                }
                let column = rows.column(&of_sources(tape, id, rows), budget)?;
                Some(self.total(&Loop::new(Tape::identity(), vec![column], rows.count), &[]))
            };
            let (factor, part) = match tape[id] {
                Node::Mul(a, b) if is_mixed(id) => (weight, Node::Mul(summed(a)?, summed(b)?)),
                Node::Div(a, b) if is_mixed(id) => (weight, Node::Div(summed(a)?, summed(b)?)),
                _ => {
                    let part = summed(id)?;
                    parts.push(self.scale(if is_data(id) { weight } else { weight * count }, part));
                    continue;
                }
            };
            let product = self.build(part);
            parts.push(self.scale(factor, product));
        }
        Some(self.sum(&parts))
    }

    /// The sum of a term over the rows. `None` if it must be written out, or the time is over.
    pub fn sum_over(&mut self, term: Id, rows: &Rows, budget: &Budget) -> Option<Id> {
        let tape = self.extract(&[term]);
        let reads = reads(&tape, rows)?;
        let root = tape.outputs[0];
        if !reads[root.index()].variables {
            return Some(self.literal(rows.folded_sum(&of_sources(&tape, root, rows), budget)?));
        } else if let Some(sum) = self.sum_by_statistics(&tape, &reads, rows, budget) {
            return Some(sum);
        }

        let is_mixed = |id: Id| reads[id.index()].variables && reads[id.index()].sources;
        let mixed: Vec<(Id, Node)> = tape.iter().filter(|&(id, _)| is_mixed(id)).collect();
        if mixed.len() > LARGEST_TERM {
            return None;
        }
        let mut edge: Vec<Id> = mixed.iter().flat_map(|(_, node)| node.operands()).chain([root]).collect();
        edge.retain(|&id| !is_mixed(id) && tape.constant(id).is_none());
        edge.sort_unstable();
        edge.dedup();
        let (arguments, columns): (Vec<Id>, Vec<Id>) = edge.iter().partition(|id| reads[id.index()].variables);
        let mut cut = tape.clone();
        for (k, id) in arguments.iter().chain(&columns).enumerate() {
            cut.nodes[id.index()] = Node::Input(k as u32);
        }
        let columns = columns.iter().map(|&id| rows.column(&of_sources(&tape, id, rows), budget));
        let columns: Vec<Column> = columns.collect::<Option<_>>()?;
        // A number such as `factorial(200)` can be taken out of a product by its logarithm only while its definition is known.
        if rows.count < LONG_LOOP && tape.has_steep_factors() && !columns.iter().all(Column::is_moderate) {
            return None;
        }
        let repeated = Loop::new(Tape { inputs: edge.len(), ..cut.extract(&[root]) }, columns, rows.count);
        let arguments = self.import(&tape.extract(&arguments), Self::input);
        Some(self.total(&repeated, &arguments))
    }

    /// `left' M right` for a matrix of data, as a loop over its rows. Columns of the identity pick each row's entry of
    /// `left`, so that the form has derivatives and enclosures as any other loop does.
    pub fn bilinear(&mut self, left: &[Id], matrix: &[Arc<[f64]>], right: &[Id]) -> Id {
        let mut arguments = [left, right].concat();
        arguments.sort_unstable();
        arguments.dedup();
        let rows = left.len();
        let unit = |k: usize| (0..rows).map(|row| f64::from(row == k)).collect();
        let columns: Vec<Arc<[f64]>> = matrix.iter().cloned().chain((0..rows).map(unit)).collect();
        let mut term = Graph::default();
        let [by_matrix, by_identity] = [(right, 0), (left, matrix.len())].map(|(vector, first)| {
            let product = |(&entry, column): (&Id, usize)| {
                let argument = term.input(arguments.partition_point(|&other| other < entry));
                let cell = term.input(arguments.len() + column);
                term.mul(cell, argument)
            };
            let products: Vec<Id> = vector.iter().zip(first..).map(product).collect();
            term.sum(&products)
        });
        let product = term.mul(by_identity, by_matrix);
        let columns = columns.iter().map(Column::of_decimals).collect();
        self.total(&Loop::new(term.extract(&[product]), columns, rows), &arguments)
    }

    fn total_in_view(&mut self, repeated: &Arc<Loop>, list: Id) -> Id {
        let arguments = self.arguments(list);
        let zero = self.number(0.0);
        let mut sum = self.total(repeated, &arguments);
        for k in (0..ROWS_IN_VIEW).filter(|_| repeated.operator.is_none()) {
            let row = k * (repeated.rows - 1) / (ROWS_IN_VIEW - 1);
            let term = self.import_row(&repeated.term, repeated, row, |_, i| arguments[i]);
            let nothing = self.intern(Node::Mul(zero, term));
            sum = self.intern(Node::Add(sum, nothing));
        }
        sum
    }
}

impl Tape {
    /// This function, with each loop replaced by what `replace` builds of it and its arguments, if anything.
    fn with_loops_replaced(&self, mut replace: impl FnMut(&mut Graph, &Arc<Loop>, &[Id]) -> Option<Id>) -> Tape {
        self.rewritten(|g, id, ids| {
            let Node::Total(k, list) = self[id] else { return None };
            let arguments: Vec<Id> = self.arguments(list).iter().map(|id| ids[id.index()]).collect();
            replace(g, &self.loops[k as usize], &arguments)
        })
    }

    /// An estimate of this function, from `size` random rows of each long loop. `None` if no loop is long enough to gain.
    pub fn on_a_sample(&self, size: usize, random: &Random) -> Option<Tape> {
        let sampled = |graph: &mut Graph, repeated: &Arc<Loop>, arguments: &[Id]| {
            // Loops over one table draw the same rows, so that their errors may cancel.
            let sample = repeated.is_worth_sampling(size).then(|| repeated.sample(size, &mut random.clone()))?;
            Some(graph.total(&sample, arguments))
        };
        self.loops.iter().any(|repeated| repeated.is_worth_sampling(size)).then(|| self.with_loops_replaced(sampled))
    }

    /// An equal function, in which each loop that `is_chosen` is written out.
    pub fn written_out(&self, is_chosen: impl Fn(&Loop) -> bool) -> Tape {
        self.with_loops_replaced(|g, repeated, arguments| {
            if repeated.operator.is_some() || !is_chosen(repeated) {
                return None;
            }
            let terms: Vec<Id> = (0..repeated.rows)
                .map(|row| g.import_row(&repeated.term, repeated, row, |_, i| arguments[i]))
                .collect();
            Some(g.sum(&terms))
        })
    }

    /// An equal function, with a few terms of each loop written out and multiplied by zero, for what reads a formula's
    /// scales and domain off its nodes.
    pub fn with_rows_in_view(&self) -> Tape {
        let mut viewed = Graph::default();
        let ids = self.scan(|_, node, ids: &[Id]| match node.map(|operand| ids[operand.index()]) {
            Node::Const(c) => viewed.literal(self.constants[c as usize]),
            Node::Total(k, list) => viewed.total_in_view(&self.loops[k as usize], list),
            node => viewed.intern(node),
        });
        Tape { inputs: self.inputs, ..viewed.extract(&self.at_outputs(&ids)) }
    }
}
