//! Reads AMPL's `.nl` files, as described in David Gay's "Writing .nl Files" (2005).

mod cursor;
mod expression;
mod header;
mod suffix;
#[cfg(test)]
mod tests;

pub use header::Header;

use super::Parsed;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Constant, Id};
use crate::limits;
use crate::model::Builder;
use cursor::Cursor;
use header::refusal;
use suffix::Suffixes;

/// A row or an objective, as its segments arrive.
#[derive(Clone, Copy, Default)]
struct Body {
    nonlinear: Option<Id>,
    linear: Option<Id>,
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    header: Header,
    builder: Builder,
    variables: Vec<Option<Id>>,
    /// The rows, and the objectives.
    bodies: [Vec<Body>; 2],
    /// The logical constraints, each 1 or 0.
    conditions: Vec<Option<Id>>,
    maximize: bool,
    non_zeros: [usize; 2],
    row_ends: Vec<(f64, f64)>,
    bounds: Vec<(f64, f64)>,
    suffixes: Suffixes,
}

impl Reader<'_> {
    fn expression(&mut self) -> Result<Id, Error> {
        self.cursor.end_line()?;
        expression::read(&mut self.cursor, &mut self.builder.graph, &self.variables)
    }

    /// Ends the line, and reads so many of an index and a number, but for the end of the last.
    fn pairs(&mut self, count: usize, among: usize, things: &str) -> Result<Vec<(usize, f64)>, Error> {
        let pair =
            |_| self.cursor.end_line().and_then(|()| Ok((self.cursor.index(among, things)?, self.cursor.real()?)));
        (0..count).map(pair).collect()
    }

    fn linear(&mut self, count: usize) -> Result<Id, Error> {
        let pairs = self.pairs(count, self.variables.len(), "variables")?;
        let mut terms = Vec::new();
        for (k, factor) in pairs.into_iter().filter(|&(_, factor)| factor != 0.0) {
            let variable =
                self.variables[k].ok_or_else(|| self.cursor.error("a variable is used before its definition"))?;
            terms.push(self.builder.graph.scale(Constant::typed(factor), variable));
        }
        Ok(self.builder.graph.sum(&terms))
    }

    fn ends(&mut self, count: usize) -> Result<Vec<(f64, f64)>, Error> {
        let cursor = &mut self.cursor;
        let ends = |_| {
            cursor.end_line()?;
            Ok(match cursor.letter()? {
                '0' => (cursor.real()?, cursor.real()?),
                '1' => (f64::NEG_INFINITY, cursor.real()?),
                '2' => (cursor.real()?, f64::INFINITY),
                '3' => (f64::NEG_INFINITY, f64::INFINITY),
                '4' => cursor.real().map(|end| (end, end))?,
                '5' => return Err(refusal("complementarity constraints")),
                other => return Err(cursor.error(format!("{other:?} is no kind of bound"))),
            })
        };
        (0..count).map(ends).collect()
    }

    /// Which row or objective a segment is of.
    fn body(&mut self, letter: char) -> Result<(usize, usize), Error> {
        let kind = usize::from("OG".contains(letter));
        let k = self.cursor.index(self.bodies[kind].len(), ["constraints", "objectives"][kind])?;
        let Body { nonlinear, linear } = self.bodies[kind][k];
        let is_repeated = if "CO".contains(letter) { nonlinear } else { linear }.is_some();
        if is_repeated {
            Err(self.cursor.error(format!("the segment {letter}{k} is there twice")))
        } else {
            Ok((kind, k))
        }
    }

    fn segment(&mut self) -> Result<(), Error> {
        let variables = self.header.variables;
        let rows = self.header.rows;
        match self.cursor.letter()? {
            letter @ ('C' | 'O') => {
                let (kind, k) = self.body(letter)?;
                self.maximize |= letter == 'O' && self.cursor.integer()? != 0 && k == 0;
                self.bodies[kind][k].nonlinear = Some(self.expression()?);
                return Ok(());
            }
            'L' => {
                let k = self.cursor.index(self.conditions.len(), "logical constraints")?;
                if self.conditions[k].is_some() {
                    return Err(self.cursor.error(format!("the segment L{k} is there twice")));
                }
                let condition = self.expression()?;
                self.conditions[k] = Some(expression::truth(&mut self.builder.graph, condition));
                return Ok(());
            }
            'V' => {
                let k = self.cursor.index(self.variables.len(), "variables")?;
                if self.variables[k].is_some() {
                    return Err(self.cursor.error(format!("variable {k} is defined twice")));
                }
                let count = self.cursor.count()?;
                let _ = self.cursor.integer()?;
                let linear = self.linear(count)?;
                let nonlinear = self.expression()?;
                self.variables[k] = Some(self.builder.graph.add(nonlinear, linear));
                return Ok(());
            }
            letter @ ('J' | 'G') => {
                let (kind, k) = self.body(letter)?;
                let count = self.cursor.count()?;
                self.non_zeros[kind] += count;
                self.bodies[kind][k].linear = Some(self.linear(count)?);
            }
            'r' => self.row_ends = self.ends(rows)?,
            'b' => self.bounds = self.ends(variables)?,
            'x' => {
                let count = self.cursor.count()?;
                for (k, start) in self.pairs(count, variables, "variables")? {
                    self.builder.variables[k].start = Some(start).filter(|start| start.is_finite());
                }
            }
            'd' => drop(self.cursor.count().and_then(|count| self.pairs(count, rows, "constraints"))?),
            'k' | 'K' => {
                for _ in 0..self.cursor.count()? {
                    self.cursor.end_line()?;
                    self.cursor.integer()?;
                }
            }
            'S' => self.suffixes.read(&mut self.cursor, variables)?,
            'F' => return Err(refusal("external functions")),
            other => return Err(self.cursor.error(format!("{other:?} cannot begin a segment"))),
        }
        self.cursor.end_line()
    }

    fn check_complete(&self) -> Result<(), Error> {
        let lacking = [
            (self.bodies.iter().flatten().any(|body| body.nonlinear.is_none()), "a constraint or an objective"),
            (self.conditions.contains(&None), "a logical constraint"),
            (self.row_ends.len() < self.header.rows, "the constraints' limits"),
            (self.bounds.len() < self.header.variables, "the variables' bounds"),
            (
                self.non_zeros[0] < self.header.non_zeros[0] || self.non_zeros[1] < self.header.non_zeros[1],
                "linear terms",
            ),
        ];
        match lacking.iter().find(|(lacks, _)| *lacks) {
            Some((_, what)) => Err(Error::new(format!("the .nl file lacks {what}, which its header counts"))
                .with_help("it may have been cut short; write it again")),
            None => Ok(()),
        }
    }

    fn finish(mut self, labels: &[&str]) -> Result<(Header, Parsed), Error> {
        let builder = &mut self.builder;
        let header = self.header;
        let values = self.bodies.map(|bodies| {
            let value = |body: &Body| {
                [body.nonlinear, body.linear].into_iter().flatten().reduce(|a, b| builder.graph.add(a, b))
            };
            bodies.iter().filter_map(value).collect::<Vec<Id>>()
        });
        for (j, (&value, &(lower, upper))) in values[0].iter().zip(&self.row_ends).enumerate() {
            let label = labels.get(j).map_or_else(|| format!("c[{j}]"), ToString::to_string);
            if lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY {
                builder.row_between(label, value, lower, upper);
            } else {
                let never = builder.graph.number(1.0);
                builder.row_between(label, never, 0.0, 0.0);
            }
        }
        let mut warnings = Vec::new();
        for (k, &(lower, upper)) in self.bounds.iter().enumerate() {
            let is_integer = header.integers.iter().any(|places| places.contains(&k));
            let (lower, upper) =
                if header.binaries.contains(&k) { (lower.max(0.0), upper.min(1.0)) } else { (lower, upper) };
            let mut variable = builder.variables[k].clone();
            // To a modelling language, bounds that contradict each other make an infeasible model and no error.
            match variable.narrow_to(lower, upper, is_integer) {
                Ok(()) => builder.variables[k] = variable,
                Err(why) => {
                    let never = builder.graph.number(1.0);
                    builder.row_between(why.message().into(), never, 0.0, 0.0);
                }
            }
        }
        let label = |k: usize| labels.get(header.rows + k).map_or_else(|| format!("l[{k}]"), ToString::to_string);
        let mut conditions = Vec::new();
        for (k, &truth) in self.conditions.iter().flatten().enumerate() {
            conditions.push((builder.row_count(), truth));
            builder.row(label(k), truth, Interval::ONE);
        }
        builder.require(&conditions).map_err(|(k, _)| {
            Error::new(format!(
                "the logical constraint `{}` needs real numbers to differ, so there may be no best point",
                label(k)
            ))
            .with_help("leave a gap, as in `x >= 5.001` for `x > 5`; a condition before `==>` must have `<` or `>`")
        })?;
        if let Some(&objective) = values[1].first() {
            builder.objective(objective, self.maximize);
        }
        if header.objectives > 1 {
            warnings.push("the file has several objectives, and the first is used".into());
        }
        let model = self.builder.finish().with_ordered_sets(&self.suffixes.ordered_sets()?);
        Ok((header, Parsed { model, warnings, has_all_whole_powers: true, ..Parsed::default() }))
    }
}

/// `names` and `labels` are the texts of the `.col` and the `.row` file, or empty.
pub fn read(bytes: &[u8], names: &str, labels: &str) -> Result<(Header, Parsed), Error> {
    if bytes.len() > limits::NL_BYTES {
        return Err(Error::new(format!("the .nl file is longer than {} MiB", limits::NL_BYTES >> 20)));
    }
    let mut cursor = Cursor::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let header = Header::read(&mut cursor)?;
    let [names, labels] = [names, labels].map(|text| text.lines().collect::<Vec<_>>());
    let distinct = names.iter().take(header.variables).collect::<rustc_hash::FxHashSet<_>>().len();
    if (!names.is_empty() && distinct < header.variables) || (1..header.rows).contains(&labels.len()) {
        return Err(Error::new("the .col or .row file has too few names for the .nl file")
            .with_help("it may be of another model; write them all again, or remove it"));
    }
    let mut builder = Builder::default();
    let mut variables = vec![None; header.variables + header.definitions];
    for k in 0..header.variables {
        builder.variable(&names.get(k).map_or_else(|| format!("x[{k}]"), ToString::to_string));
        variables[k] = Some(builder.graph.input(k));
    }
    let bodies = [header.rows, header.objectives].map(|count| vec![Body::default(); count]);
    let mut reader = Reader {
        cursor,
        conditions: vec![None; header.logical],
        header,
        builder,
        variables,
        bodies,
        maximize: false,
        non_zeros: [0; 2],
        row_ends: Vec::new(),
        bounds: Vec::new(),
        suffixes: Suffixes::default(),
    };
    while !reader.cursor.is_at_end() {
        reader.segment()?;
    }
    reader.check_complete()?;
    reader.finish(&labels)
}
