//! What a problem is made from. Each struct reads the fields of its namesake in `sa_jit/_sources.py`.

use crate::errors::{refusal, shielded};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use sa_jit::{Builder, Error, Nl, Problem, Table, Trace};

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The real parts and the imaginary ones.
    Complex(PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>),
    Text(Vec<String>),
}

#[derive(FromPyObject)]
pub enum Data<'py> {
    Columns { columns: Vec<(String, Cells<'py>)> },
    Files { contents: Vec<Vec<u8>>, sheet: Option<String>, lines: Option<(u64, u64)> },
}

impl Data<'_> {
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
                        Cells::Numbers(numbers) => table.column(header, &numbers.as_array().to_vec())?,
                        Cells::Complex(re, im) => {
                            table.complex_column(header, &re.as_array().to_vec(), &im.as_array().to_vec())?
                        }
                        Cells::Text(texts) => table.text_column(header, texts)?,
                    };
                }
                Ok(vec![named(table)?])
            }
        }
    }
}

#[derive(FromPyObject)]
enum Setting<'py> {
    /// A vector, or the columns of a matrix.
    Array(Vec<PyReadonlyArray1<'py, f64>>),
    Number(f64),
}

impl Setting<'_> {
    fn apply(&self, name: &str, builder: Builder) -> Result<Builder, Error> {
        let columns = match self {
            Self::Number(value) => return Ok(builder.set(name, *value)),
            Self::Array(columns) => columns,
        };
        let mut table = Table::new();
        for (column, k) in columns.iter().zip(1..) {
            table = table.column(&format!("c{k}"), &column.as_array().to_vec())?;
        }
        builder.array(name, &table)
    }
}

#[derive(FromPyObject)]
struct Formula<'py> {
    text: String,
    settings: Vec<(String, Setting<'py>)>,
    shown: Vec<String>,
    data: Option<Data<'py>>,
    column_names: Vec<(String, String)>,
    condition: Option<String>,
}

impl Formula<'_> {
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
struct Recording<'py> {
    variables: Vec<(String, f64, f64, bool)>,
    steps: Vec<(String, Vec<usize>)>,
    numbers: Vec<f64>,
    columns: Vec<PyReadonlyArray1<'py, f64>>,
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
    fn from_formula(formula: Formula<'_>) -> PyResult<Self> {
        shielded(|| formula.builder().map(Self).map_err(refusal))
    }

    #[staticmethod]
    fn from_recording(recording: Recording<'_>) -> PyResult<Self> {
        let Recording { variables, steps, numbers, columns, objective, rows, observed } = recording;
        let columns = columns.iter().map(|column| column.as_array().to_vec()).collect();
        let trace = Trace { variables, steps, numbers, columns, objective, rows, observed };
        shielded(|| Builder::of_trace(trace).map(Self).map_err(refusal))
    }

    #[staticmethod]
    fn from_nl(file: NlFile) -> PyResult<Self> {
        shielded(|| Ok(Self(Nl::parse(&file.contents, &file.names, &file.labels).map_err(refusal)?.builder())))
    }
}
