//! The native half of the Python package. Results cross as JSON, which `sa_jit/_results.py` wraps.

#[expect(dead_code, reason = "its `main` is for the program")]
#[path = "../../src/bin/sa-jit/main.rs"]
mod program;

use program::*;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyTuple};
use sa_jit::{Builder, Error, Nl, Options, Run, Table, Trace};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use terminal::printable;

pyo3::create_exception!(sa_jit, FormulaError, PyValueError, "A formula, a table or an option was refused.");

pyo3::create_exception!(sa_jit, TraceError, FormulaError, "A function cannot be traced, or disagrees with its trace.");

fn refusal(error: Error) -> PyErr {
    FormulaError::new_err(printable(&error.to_string()))
}

/// Every call from Python goes through this. PyO3 would raise a panic as something that `except Exception` misses.
fn shielded<T>(call: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    failure::contained(call).unwrap_or_else(|bug| Err(PyRuntimeError::new_err(bug.message)))
}

/// A result's JSON and its report.
type Printed = (String, String);

/// The same with a trace, if there is one. NumPy is not loaded otherwise.
type Traced<'py> = (String, String, Option<Bound<'py, PyArray2<f64>>>);

fn rows_of<'py>(py: Python<'py>, run: Option<&Run>) -> PyResult<Option<Bound<'py, PyArray2<f64>>>> {
    let rows = run.map(Run::trace).filter(|rows| !rows.is_empty());
    Ok(rows.map(|rows| PyArray2::from_vec2(py, rows)).transpose()?)
}

macro_rules! printed {
    ($result:expr) => {
        $result.map(|result| (result.to_json(), printable(&result.to_string())))
    };
}

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Cells(Vec<String>),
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

/// The fields of a [`Trace`].
#[derive(FromPyObject)]
struct Recording<'py>(
    Vec<(String, f64, f64, bool)>,
    Vec<(String, Vec<usize>)>,
    Vec<f64>,
    Vec<PyReadonlyArray1<'py, f64>>,
    usize,
    Vec<(String, usize, f64, f64)>,
    Option<usize>,
);

/// What a problem is made from. Each is a tuple, of a length of its own.
enum Source<'py> {
    Formula(Formula<'py>),
    Function(Recording<'py>),
    /// The bytes of an `.nl` file, and the texts of the `.col` and `.row` files.
    Nl((Vec<u8>, String, String)),
}

impl<'py> FromPyObject<'_, 'py> for Source<'py> {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match source.len()? {
            3 => source.extract().map(Self::Nl),
            7 => source.extract().map(Self::Function),
            _ => source.extract().map(Self::Formula),
        }
    }
}

impl Source<'_> {
    fn builder(self) -> Result<Builder, Error> {
        match self {
            Self::Formula(formula) => formula.builder(),
            Self::Nl((bytes, names, labels)) => Ok(Nl::parse(&bytes, &names, &labels)?.builder()),
            Self::Function(Recording(variables, steps, numbers, columns, objective, rows, observed)) => {
                let columns = columns.iter().map(|column| column.as_array().to_vec()).collect();
                Builder::of_trace(Trace { variables, steps, numbers, columns, objective, rows, observed })
            }
        }
    }
}

#[derive(FromPyObject)]
enum Data<'py> {
    Columns(Vec<(String, Column<'py>)>),
    /// Each one's bytes, and the sheet and the lines to read.
    Files(Vec<Vec<u8>>, Option<String>, Option<(u64, u64)>),
}

impl Data<'_> {
    fn tables(&self, names: &[(String, String)]) -> Result<Vec<Table>, Error> {
        let tables = match self {
            Self::Files(files, sheet, lines) => {
                files.iter().map(|bytes| Table::read(bytes, sheet.as_deref(), *lines)).collect()
            }
            Self::Columns(columns) => {
                vec![columns.iter().try_fold(Table::new(), |table, (header, column)| match column {
                    Column::Numbers(numbers) => table.column(header, &numbers.as_array().to_vec()),
                    Column::Cells(cells) => table.text_column(header, cells),
                })]
            }
        };
        tables
            .into_iter()
            .map(|table| names.iter().try_fold(table?, |table, (name, header)| table.name(name, header)))
            .collect()
    }
}

/// Its text, settings, names to show, columns and names for columns.
#[derive(FromPyObject)]
struct Formula<'py>(String, Vec<(String, Setting<'py>)>, Vec<String>, Option<Data<'py>>, Vec<(String, String)>);

impl Formula<'_> {
    fn builder(&self) -> Result<Builder, Error> {
        let Self(text, set, show, data, names) = self;
        let builder =
            set.iter().try_fold(sa_jit::Problem::builder(text), |builder, (name, value)| value.apply(name, builder))?;
        let builder = show.iter().fold(builder, |builder, name| builder.show(name));
        let Some(data) = data else { return Ok(builder) };
        Ok(data.tables(names)?.into_iter().fold(builder, Builder::stack))
    }
}

fn with_option(options: Options, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Options> {
    Ok(match name {
        "E" if value.extract::<&str>().is_ok_and(|word| word == "auto") => options.e_auto(),
        "E" => options.e(value.extract()?),
        "absolute_sigma" => options.absolute_sigma(value.extract()?),
        "alpha" => {
            let [above, below] =
                value.extract().or_else(|why| value.extract().map(|both| [both; 2]).map_err(|_: PyErr| why))?;
            options.alpha(above, below)
        }
        "discount" => options.discount(value.extract()?),
        "entropy" => options.entropy(value.extract()?),
        "level" => options.level(value.extract()?),
        "power" => options.power(value.extract()?),
        "ratio" => options.ratio(value.extract()?),
        "schedule" => options.schedule(&value.str()?.to_cow()?),
        "trace" => options.trace(value.extract()?),
        "chains" => options.chains(value.extract()?),
        "delta" => options.delta(value.extract()?),
        "eta0" => options.eta0(value.extract()?),
        "exact" => options.exact(value.extract()?),
        "method" => options.method(value.extract::<&str>()?.parse().map_err(refusal)?),
        "seed" => options.seed(value.extract()?),
        "sigma" => options.sigmas(&value.extract::<String>().map(|one| vec![one]).or_else(|_| value.extract())?),
        "loss" => options.loss(value.extract::<&str>()?.parse().map_err(refusal)?),
        "loss_scale" => options.loss_scale(value.extract()?),
        "ci" => options.ci(value.extract()?),
        "local" => options.local(value.extract()?),
        "start" => {
            let mut items = value.call_method0("items")?.try_iter()?;
            items.try_fold(options, |options, item| {
                item?.extract().map(|(name, x): (String, f64)| options.start(&name, x))
            })?
        }
        "std_errors" => options.std_errors(value.extract()?),
        "steps" => options.steps(value.extract()?),
        "target" => options.target(value.extract()?),
        "tau" => options.tau(value.extract()?),
        "theta" => options.theta(value.extract()?),
        "threads" => options.threads(value.extract()?),
        "time" => options.time(value.extract()?),
        "times" => options.times(&value.extract::<Vec<f64>>()?),
        "tol" => options.tol(value.extract()?),
        _ => return Err(PyTypeError::new_err("there is no such option")),
    })
}

/// Works on another thread without the interpreter's lock, while this one watches for Ctrl-C.
fn run<T: Send>(keywords: &Bound<'_, PyDict>, work: impl FnOnce(&Options) -> Result<T, Error> + Send) -> PyResult<T> {
    let py = keywords.py();
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = cancelled.clone();
    let mut options = Options::new().on_progress(move |_| !flag.load(Relaxed));
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        options = with_option(options, name.extract()?, &value)
            .map_err(|why| FormulaError::new_err(format!("`{name}` cannot be {value:?}: {}", why.value(py))))?;
    }
    py.detach(|| {
        std::thread::scope(|scope| {
            let (alive, ended) = mpsc::channel::<()>();
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || (work(&options), alive).0)?;
            while ended.recv_timeout(Duration::from_millis(50)) == Err(mpsc::RecvTimeoutError::Timeout) {
                // A daemon thread can outlive the interpreter, and `attach` would then panic.
                let signals = Python::try_attach(|py| py.check_signals());
                cancelled.fetch_or(!matches!(signals, Some(Ok(()))), Relaxed);
                signals.transpose()?;
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(refusal)
        })
    })
}

/// Calls `then` with a point given as an array, a sequence or one number. An array of floats is not copied.
fn at<T>(
    problem: &Bound<'_, Compiled>,
    x: &Bound<'_, PyAny>,
    then: impl FnOnce(&sa_jit::Problem, &[f64]) -> Result<T, Error>,
) -> PyResult<T> {
    let is_plain = x.is_exact_instance_of::<PyUntypedArray>()
        || x.is_instance_of::<PyList>()
        || x.is_instance_of::<PyTuple>()
        || x.is_instance_of::<PyFloat>();
    // Anything else may have labels or a mask.
    let x = if is_plain { x.clone() } else { problem.call_method1("_ordered", (x,))? };
    let then = |x: &[f64]| then(&problem.get().0, x);
    let array = x.cast::<PyArray1<f64>>().ok().and_then(|array| array.try_readonly().ok());
    match array.as_ref().and_then(|array| array.as_slice().ok()) {
        Some(x) => then(x),
        None => then(&x.extract::<Vec<f64>>().or_else(|why| x.extract().map(|x| vec![x]).map_err(|_: PyErr| why))?),
    }
    .map_err(refusal)
}

#[pyclass(subclass, frozen, module = "sa_jit._native")]
struct Compiled(sa_jit::Problem);

#[pymethods]
impl Compiled {
    #[new]
    fn new(source: Source<'_>, bounds: Option<Vec<(f64, f64)>>, keywords: &Bound<'_, PyDict>) -> PyResult<Self> {
        shielded(|| {
            let builder =
                bounds.iter().fold(source.builder().map_err(refusal)?, |builder, bounds| builder.bounds(bounds));
            run(keywords, |options| builder.build_within(options)).map(Self)
        })
    }

    /// The variables' names, in the order in which points list them.
    #[getter]
    fn variables(&self) -> Vec<String> {
        self.0.variables().to_vec()
    }

    /// The formula's value at `x`, which is NaN where it is undefined.
    fn value(this: &Bound<'_, Self>, x: &Bound<'_, PyAny>) -> PyResult<f64> {
        shielded(|| at(this, x, sa_jit::Problem::value))
    }

    /// The formula's exact gradient at `x`.
    fn gradient<'py>(this: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        shielded(|| Ok(PyArray1::from_slice(x.py(), &at(this, x, sa_jit::Problem::gradient)?)))
    }

    /// The formula's exact Hessian at `x`.
    fn hessian<'py>(this: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        shielded(|| Ok(PyArray2::from_vec2(x.py(), &at(this, x, sa_jit::Problem::hessian)?)?))
    }

    fn _outputs(this: &Bound<'_, Self>, x: &Bound<'_, PyAny>) -> PyResult<Vec<(f64, f64)>> {
        shielded(|| at(this, x, sa_jit::Problem::outputs))
    }

    fn __str__(&self) -> PyResult<String> {
        shielded(|| Ok(printable(&self.0.to_string())))
    }

    fn _minimize<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<Traced<'py>> {
        shielded(|| {
            let solution = run(keywords, |options| self.0.minimize(options))?;
            Ok((solution.to_json(), printable(&solution.to_string()), rows_of(keywords.py(), Some(solution.run()))?))
        })
    }

    fn _prove(&self, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
        shielded(|| run(keywords, |options| printed!(self.0.prove(options))))
    }

    fn _landscape(&self, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
        shielded(|| run(keywords, |options| printed!(self.0.landscape(options))))
    }

    fn _tail<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<Traced<'py>> {
        shielded(|| {
            let tail = run(keywords, |options| self.0.tail(options))?;
            Ok((tail.to_json(), printable(&tail.to_string()), rows_of(keywords.py(), tail.run())?))
        })
    }

    fn _sample<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<(String, String, Bound<'py, PyArray2<f64>>)> {
        shielded(|| {
            let sample = run(keywords, |options| self.0.sample(options))?;
            Ok((sample.to_json(), printable(&sample.to_string()), PyArray2::from_vec2(keywords.py(), sample.draws())?))
        })
    }
}

#[pyfunction]
fn fit(source: Source<'_>, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
    shielded(|| {
        let builder = source.builder().map_err(refusal)?;
        run(keywords, |options| printed!(builder.fit(options)))
    })
}

/// Each response's label and its values on other data.
#[pyfunction]
fn predict(
    source: Source<'_>,
    keywords: &Bound<'_, PyDict>,
    data: Data<'_>,
    names: Vec<(String, String)>,
) -> PyResult<Vec<(String, Vec<f64>)>> {
    shielded(|| {
        let builder = source.builder().map_err(refusal)?;
        let tables = data.tables(&names).map_err(refusal)?;
        run(keywords, |options| {
            builder
                .fit(options)?
                .curves()
                .zip(tables.first())
                .map_or(Ok(Vec::new()), |(curves, table)| curves.predict(table))
        })
    })
}

/// Writes a fit's figure, or else its table of residuals.
#[pyfunction]
fn save(source: Source<'_>, keywords: &Bound<'_, PyDict>, path: std::path::PathBuf, is_figure: bool) -> PyResult<()> {
    shielded(|| {
        let builder = source.builder().map_err(refusal)?;
        let fit = answer::Answer::Fit(run(keywords, |options| builder.fit(options))?);
        let (table, figure) = if is_figure { (None, Some(&*path)) } else { (Some(&*path), None) };
        commands::save(&fit, table, figure).map_err(|failure| pyo3::exceptions::PyOSError::new_err(failure.message))
    })
}

#[pyfunction]
fn solve(source: Source<'_>, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
    shielded(|| {
        let builder = source.builder().map_err(refusal)?;
        run(keywords, |options| printed!(builder.solve(options)))
    })
}

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| program::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Compiled, FormulaError, TraceError, command, fit, predict, save, solve};
}
