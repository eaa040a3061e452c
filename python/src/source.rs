//! What a problem is made from. Each struct reads the fields of its namesake in `sa_jit/_sources.py`.

use crate::arrays::Numbers;
use crate::errors::{refusal, shielded};
use pyo3::prelude::*;
use sa_jit::{Builder, Error, Nl, Problem, Table, Trace};

#[derive(FromPyObject)]
pub enum Cells {
    Numbers(Numbers),
    /// The real parts and the imaginary ones.
    Complex(Numbers, Numbers),
    Text(Vec<String>),
}

#[derive(FromPyObject)]
pub enum Data {
    Columns { columns: Vec<(String, Cells)> },
    Files { contents: Vec<Vec<u8>>, sheet: Option<String>, lines: Option<(u64, u64)> },
}

impl Data {
    /// The tables, in which each of the `names` is given to the column with its header.
    pub fn tables(&self, names: &[(String, String)]) -> Result<Vec<Table>, Error> {
        let named = |table| names.iter().try_fold(table, |table: Table, (name, header)| table.name(name, header));
        match self {
            Self::Files { contents, sheet, lines } => {
                contents.iter().map(|bytes| named(Table::read(bytes, sheet.as_deref(), *lines)?)).collect()
            }
            Self::Columns { columns } => {
                let mut table = Table::new();
                for (header, cells) in columns {
                    table = match cells {
                        Cells::Numbers(numbers) => table.column(header, &numbers.0)?,
                        Cells::Complex(re, im) => table.complex_column(header, &re.0, &im.0)?,
                        Cells::Text(texts) => table.text_column(header, texts)?,
                    };
                }
                Ok(vec![named(table)?])
            }
        }
    }
}

#[derive(FromPyObject)]
enum Setting {
    /// A vector, or the columns of a matrix.
    Array(Vec<Numbers>),
    Number(f64),
}

impl Setting {
    fn apply(&self, name: &str, builder: Builder) -> Result<Builder, Error> {
        let columns = match self {
            Self::Number(value) => return Ok(builder.set(name, *value)),
            Self::Array(columns) => columns,
        };
        let mut table = Table::new();
        for (column, k) in columns.iter().zip(1..) {
            table = table.column(&format!("c{k}"), &column.0)?;
        }
        builder.array(name, &table)
    }
}

#[derive(FromPyObject)]
struct Formula {
    text: String,
    settings: Vec<(String, Setting)>,
    shown: Vec<String>,
    data: Option<Data>,
    column_names: Vec<(String, String)>,
    condition: Option<String>,
}

impl Formula {
    fn builder(&self) -> Result<Builder, Error> {
        let mut builder = Problem::builder(&self.text);
        for (name, setting) in &self.settings {
            builder = setting.apply(name, builder)?;
        }
        for name in &self.shown {
            builder = builder.show(name);
        }
        if let Some(condition) = &self.condition {
            builder = builder.rows_where(condition);
        }
        let Some(data) = &self.data else { return Ok(builder) };
        Ok(data.tables(&self.column_names)?.into_iter().fold(builder, Builder::stack))
    }
}

/// The fields of a [`Trace`].
#[derive(FromPyObject)]
struct Recording {
    variables: Vec<(String, f64, f64, bool)>,
    steps: Vec<(String, Vec<usize>)>,
    numbers: Vec<f64>,
    columns: Vec<Numbers>,
    objective: usize,
    rows: Vec<(String, usize, f64, f64)>,
    observed: Option<usize>,
}

#[derive(FromPyObject)]
struct NlFile {
    contents: Vec<u8>,
    names: String,
    labels: String,
}

/// A problem that has yet to be read.
#[pyclass(frozen, module = "sa_jit._native")]
pub struct Unread(pub Builder);

#[pymethods]
impl Unread {
    #[staticmethod]
    fn from_formula(formula: Formula) -> PyResult<Self> {
        shielded(|| formula.builder().map(Self).map_err(refusal))
    }

    #[staticmethod]
    fn from_recording(recording: Recording) -> PyResult<Self> {
        let Recording { variables, steps, numbers, columns, objective, rows, observed } = recording;
        let columns = columns.into_iter().map(|column| column.0).collect();
        let trace = Trace { variables, steps, numbers, columns, objective, rows, observed };
        shielded(|| Builder::of_trace(trace).map(Self).map_err(refusal))
    }

    #[staticmethod]
    fn from_nl(file: NlFile) -> PyResult<Self> {
        shielded(|| Ok(Self(Nl::parse(&file.contents, &file.names, &file.labels).map_err(refusal)?.builder())))
    }
}
