//! The ten lines of counts that begin an `.nl` file.

use super::cursor::{Cursor, Encoding};
use crate::error::Error;
use crate::limits;
use std::ops::Range;

const MOST_OPTIONS: usize = 9;

pub struct Header {
    /// AMPL's own, which a solution file must repeat. A tolerance follows them if the second is 3.
    pub options: Vec<usize>,
    pub tolerance: Option<f64>,
    pub variables: usize,
    pub rows: usize,
    pub logical: usize,
    pub objectives: usize,
    /// Defined variables, which are numbered after the others.
    pub definitions: usize,
    /// The entries of all `J` segments, and of all `G` segments.
    pub non_zeros: [usize; 2],
    /// Integers are marked only by their places.
    pub integers: [Range<usize>; 4],
    pub binaries: Range<usize>,
}

/// One line, of which the first `needed` counts must be there.
fn counts<const N: usize>(cursor: &mut Cursor, needed: usize) -> Result<[usize; N], Error> {
    let mut counts = [0; N];
    for (k, count) in counts.iter_mut().enumerate() {
        match cursor.word() {
            "" if k >= needed || cursor.remaining() == 0 => break,
            word => *count = word.parse::<u32>().map_err(|_| cursor.error("the header lacks a count"))? as usize,
        }
    }
    cursor.end_line()?;
    Ok(counts)
}

pub fn refusal(what: &str) -> Error {
    Error::new(format!("sa-jit cannot honour {what}, which this model has"))
}

fn options(cursor: &mut Cursor) -> Result<(Vec<usize>, Option<f64>), Error> {
    let count = cursor.word().parse().unwrap_or(0).min(MOST_OPTIONS);
    let options: Vec<usize> = (0..count).map(|_| cursor.word().parse().unwrap_or(0)).collect();
    let tolerance = (options.get(1) == Some(&3)).then(|| cursor.word().parse().unwrap_or(0.0));
    cursor.end_line()?;
    Ok((options, tolerance))
}

impl Header {
    pub fn read(cursor: &mut Cursor) -> Result<Self, Error> {
        let format = cursor.letter()?.to_ascii_lowercase();
        if !"gbz".contains(format) {
            return Err(Error::new("this is not an .nl file, which begins with `g`, `b` or `z`"));
        }
        cursor.has_short_opcodes = format == 'z';
        let (options, tolerance) = options(cursor)?;
        let [variables, rows, objectives, _, _, logical] = counts(cursor, 3)?;
        let [_, _, complementary, nonlinear_complementary] = counts(cursor, 2)?;
        counts::<2>(cursor, 2)?;
        let [in_rows, in_objectives, in_both] = counts(cursor, 3)?;
        let [_, functions, arithmetic] = counts(cursor, 2)?;
        let [binary, integer, whole_in_both, whole_in_rows, whole_in_objectives] = counts(cursor, 5)?;
        let non_zeros = counts(cursor, 2)?;
        counts::<2>(cursor, 2)?;
        let definitions = counts::<5>(cursor, 5)?.iter().sum();

        let unsupported = [
            (complementary + nonlinear_complementary, "complementarity constraints"),
            (functions, "external functions"),
        ];
        if let Some((_, what)) = unsupported.iter().find(|(count, _)| *count > 0) {
            return Err(refusal(what));
        }
        let most = limits::TERMS as usize;
        for (count, most, things) in [
            (variables, limits::VARIABLES, "variables"),
            (rows, limits::CONSTRAINTS, "constraints"),
            (logical, limits::CONSTRAINTS, "logical constraints"),
            (objectives, most, "objectives"),
            (definitions, most, "defined variables"),
        ] {
            if count > most {
                return Err(Error::new(format!("the .nl file has {count} {things}, but the limit is {most}")));
            } else if count > cursor.remaining() {
                return Err(
                    cursor.error(format!("the header counts {count} {things}, for which the file is too short"))
                );
            }
        }
        let nonlinear = in_rows.max(in_objectives);
        if in_both > in_rows.min(in_objectives)
            || whole_in_both > in_both
            || whole_in_rows > in_rows - in_both
            || whole_in_objectives > nonlinear - in_rows
            || nonlinear + binary + integer > variables
        {
            return Err(cursor.error("the header's counts of variables contradict each other"));
        }
        cursor.encoding = match (format, arithmetic) {
            ('g', _) => Encoding::Text,
            (_, 0 | 1) => Encoding::LittleEndian,
            (_, 2) => Encoding::BigEndian,
            _ => return Err(cursor.error("its numbers are not IEEE doubles").with_help("write it as text")),
        };
        let last = |count: usize, end: usize| end - count..end;
        Ok(Self {
            options,
            tolerance,
            variables,
            rows,
            logical,
            objectives,
            definitions,
            non_zeros,
            integers: [
                last(whole_in_both, in_both),
                last(whole_in_rows, in_rows),
                last(whole_in_objectives, nonlinear),
                last(binary + integer, variables),
            ],
            binaries: last(binary, variables - integer),
        })
    }
}
