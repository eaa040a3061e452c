//! The native half of the Python package. Results cross as JSON, which `sa_jit/_results.py` wraps.

mod arrays;
mod errors;
mod pointwise;
mod run;
mod source;

use errors::{FormulaError, TraceError, as_keyword, refusal, shielded};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArray};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyTuple};
use run::{run, run_until_interrupted};
use sa_jit::cli::{self, Failure, printable};
use sa_jit::{Error, Fit, Run};
use source::{Data, Unread};
use std::path::PathBuf;

/// A result's JSON and its report.
type Printed = (String, String);

/// A result's JSON, its report, and its trace if it has one. NumPy is not loaded otherwise.
type Traced<'py> = (String, String, Option<Bound<'py, PyArray2<f64>>>);

fn rows_of<'py>(py: Python<'py>, run: Option<&Run>) -> PyResult<Option<Bound<'py, PyArray2<f64>>>> {
    let rows = run.map(Run::trace).filter(|rows| !rows.is_empty());
    Ok(rows.map(|rows| PyArray2::from_vec2(py, rows)).transpose()?)
}

macro_rules! printed {
    ($result:expr) => {{
        let result = &$result;
        (result.to_json(), printable(&result.report(as_keyword)).into_owned())
    }};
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
    fn new(source: &Unread, bounds: Option<Vec<(f64, f64)>>, keywords: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut builder = source.0.clone();
        if let Some(bounds) = bounds {
            builder = builder.bounds(&bounds);
        }
        shielded(|| run(keywords, |options| builder.build_within(options)).map(Self))
    }

    /// The variables' names, in the order in which points list them.
    #[getter]
    fn variables(&self) -> Vec<String> {
        self.0.variables().to_vec()
    }

    /// The formula's value at `x`, which is NaN where it is undefined.
    fn value(problem: &Bound<'_, Self>, x: &Bound<'_, PyAny>) -> PyResult<f64> {
        shielded(|| at(problem, x, sa_jit::Problem::value))
    }

    /// The formula's exact gradient at `x`.
    fn gradient<'py>(problem: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        shielded(|| Ok(PyArray1::from_slice(x.py(), &at(problem, x, sa_jit::Problem::gradient)?)))
    }

    /// The formula's exact Hessian at `x`.
    fn hessian<'py>(problem: &Bound<'py, Self>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        shielded(|| Ok(PyArray2::from_vec2(x.py(), &at(problem, x, sa_jit::Problem::hessian)?)?))
    }

    fn _outputs(problem: &Bound<'_, Self>, x: &Bound<'_, PyAny>) -> PyResult<Vec<(f64, f64)>> {
        shielded(|| at(problem, x, sa_jit::Problem::outputs))
    }

    fn __str__(&self) -> PyResult<String> {
        shielded(|| Ok(printable(&self.0.to_string()).into_owned()))
    }

    fn _minimize<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<Traced<'py>> {
        shielded(|| {
            let (solution, interruption) = run_until_interrupted(keywords, |options| self.0.minimize(options))?;
            let (json, report) = printed!(solution);
            if let Some(interruption) = interruption {
                interruption.value(keywords.py()).setattr("_printed", (json, report))?;
                return Err(interruption);
            }
            Ok((json, report, rows_of(keywords.py(), Some(solution.run()))?))
        })
    }

    fn _prove(&self, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
        shielded(|| run(keywords, |options| Ok(printed!(self.0.prove(options)?))))
    }

    fn _landscape(&self, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
        shielded(|| run(keywords, |options| Ok(printed!(self.0.landscape(options)?))))
    }

    fn _tail<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<Traced<'py>> {
        shielded(|| {
            let tail = run(keywords, |options| self.0.tail(options))?;
            let (json, report) = printed!(tail);
            Ok((json, report, rows_of(keywords.py(), tail.run())?))
        })
    }

    fn _sample<'py>(&self, keywords: &Bound<'py, PyDict>) -> PyResult<(String, String, Bound<'py, PyArray2<f64>>)> {
        shielded(|| {
            let sample = run(keywords, |options| self.0.sample(options))?;
            let (json, report) = printed!(sample);
            Ok((json, report, PyArray2::from_vec2(keywords.py(), sample.draws())?))
        })
    }
}

/// A fit with its compiled model and its data.
#[pyclass(frozen, module = "sa_jit._native")]
struct FittedModel(Fit);

fn os_error(failure: Failure) -> PyErr {
    PyOSError::new_err(failure.message)
}

impl FittedModel {
    fn curves(&self) -> &sa_jit::Curves {
        self.0.curves().expect("a fit that was not read from JSON has its model")
    }
}

#[pymethods]
impl FittedModel {
    /// Each response's label and its values on other data.
    fn predict(&self, py: Python<'_>, data: Data, names: Vec<(String, String)>) -> PyResult<Vec<(String, Vec<f64>)>> {
        shielded(|| {
            let tables = data.tables(&names).map_err(refusal)?;
            py.detach(|| self.curves().predict(&tables[0])).map_err(refusal)
        })
    }

    /// Each response's label and its data less its fit.
    fn residuals(&self, py: Python<'_>) -> PyResult<Vec<(String, Vec<f64>)>> {
        shielded(|| py.detach(|| self.curves().residuals()).map_err(refusal))
    }

    fn figure(&self, py: Python<'_>) -> PyResult<String> {
        shielded(|| py.detach(|| cli::figure_of_fit(&self.0)).map_err(os_error))
    }

    fn save_residuals(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        shielded(|| py.detach(|| cli::save_residuals(&self.0, &path)).map_err(os_error))
    }
}

/// The SVG of a result, given its class's name and its JSON.
#[pyfunction]
fn figure(py: Python<'_>, kind: &str, json: &str, problem: Option<&Compiled>) -> PyResult<String> {
    let draw = || cli::figure_of_json(kind, json, problem.map(|problem| &problem.0));
    shielded(|| py.detach(draw).map_err(|failure| FormulaError::new_err(failure.message)))
}

#[pyfunction]
fn save_figure(svg: &str, path: PathBuf) -> PyResult<()> {
    shielded(|| cli::save_figure(svg, &path).map_err(os_error))
}

#[pyfunction]
fn fit(source: &Unread, keywords: &Bound<'_, PyDict>) -> PyResult<(String, String, FittedModel)> {
    shielded(|| {
        let fit = run(keywords, |options| source.0.fit(options))?;
        let (json, report) = printed!(fit);
        Ok((json, report, FittedModel(fit)))
    })
}

#[pyfunction]
fn solve(source: &Unread, keywords: &Bound<'_, PyDict>) -> PyResult<Printed> {
    shielded(|| run(keywords, |options| Ok(printed!(source.0.solve(options)?))))
}

/// The report of the solution that has this JSON.
#[pyfunction]
fn report_of(json: &str) -> PyResult<String> {
    shielded(|| Ok(printed!(sa_jit::Solution::from_json(json).map_err(refusal)?).1))
}

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::pointwise::{Template, first_point, minimize_by_calls};
    #[pymodule_export]
    use super::{
        Compiled, FittedModel, FormulaError, TraceError, Unread, command, figure, fit, report_of, save_figure, solve,
    };
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
