//! Runs on a function that is known only point by point: a Python black box, or a template with this call's data.

use crate::Printed;
use crate::arrays::Numbers;
use crate::errors::{as_keyword, refusal, shielded};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use sa_jit::cli::printable;
use sa_jit::{End, Function, Options, Outcome, Point, Task};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A template agrees with its function to this share of the outputs, and the next of what the variables add to them.
const AGREEMENT: f64 = 1e-9;
const AGREEMENT_NEAR_ZERO: f64 = 1e-11;

/// The fields of `Request` in `sa_jit/_pointwise.py`, in order.
type Request<'py> =
    (Vec<(f64, f64, bool)>, Option<Vec<f64>>, Vec<(f64, f64)>, Flags, Limits, Option<Bound<'py, PyAny>>);
/// `is_squares`, `is_system`, `wants_curvature`, `looks_elsewhere` and `is_first`.
type Flags = (bool, bool, bool, bool, bool);
/// `most_calls`, `target`, `time` and `seed`.
type Limits = (Option<u64>, Option<f64>, Option<f64>, Option<u64>);

/// The first exception of a run, which ends it.
#[derive(Clone, Default)]
struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    fn unless<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        // A daemon thread can outlive the interpreter, and `attach` would then panic.
        let keep = |error| self.0.lock().map(|mut first| *first = first.take().or(Some(error)));
        Python::try_attach(|py| call(py).map_err(keep).ok())?
    }

    fn take(&self) -> Option<PyErr> {
        self.0.lock().ok()?.take()
    }
}

/// One run. It tells a Python callback of the improvements of a function.
struct Run<F> {
    function: F,
    task: Task,
    options: Options,
    callback: Option<Py<PyAny>>,
    raised: Raised,
}

impl<F: Function> Function for Run<F> {
    fn values(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        self.function.values(points)
    }

    fn slopes(&self, x: &[f64]) -> Option<Vec<f64>> {
        self.function.slopes(x)
    }

    fn has_slopes(&self) -> bool {
        self.function.has_slopes()
    }

    fn is_cheap(&self) -> bool {
        self.function.is_cheap()
    }

    fn batch(&self) -> usize {
        self.function.batch()
    }

    fn improved(&self, point: &Point) -> bool {
        let Some(callback) = &self.callback else { return true };
        self.raised.unless(|py| callback.call1(py, (PyArray1::from_slice(py, &point.x), point.value))?.is_truthy(py))
            == Some(true)
    }
}

impl<F: Function> Run<F> {
    fn new(function: F, request: Request<'_>, raised: Raised) -> Self {
        let (variables, start, rows, flags, (most_calls, target, time, seed), callback) = request;
        let (is_squares, is_system, wants_curvature, looks_elsewhere, is_first) = flags;
        let task = Task {
            variables,
            start,
            is_squares,
            is_system,
            rows,
            most_calls,
            target,
            wants_curvature,
            looks_elsewhere,
            is_first,
        };
        let signals = raised.clone();
        let watcher = move |_: &_| signals.unless(|py| py.check_signals()).is_some();
        let mut options = Options::new().seed(seed.unwrap_or(0)).on_progress(watcher);
        if let Some(time) = time {
            options = options.time(time);
        }
        Self { function, task, options, callback: callback.map(Bound::unbind), raised }
    }

    fn minimize(&self, py: Python<'_>, is_local: bool, threads: usize) -> PyResult<Outcome> {
        let options = self.options.clone().local(is_local).threads(threads);
        py.detach(|| self.task.minimize(self, &options)).map_err(refusal)
    }

    /// The fields of `Answer` in `sa_jit/_pointwise.py`, in order.
    fn answer<'py>(&self, py: Python<'py>, outcome: &Outcome) -> PyResult<Bound<'py, PyTuple>> {
        let array = |numbers: &[f64]| PyArray1::from_slice(py, numbers);
        let by_columns = |numbers: &[f64], rows: usize| -> PyResult<Bound<'py, PyArray2<f64>>> {
            array(numbers).reshape_with_order([rows, numbers.len() / rows], numpy::npyffi::NPY_ORDER::NPY_FORTRANORDER)
        };
        let [slopes, inverse] = [&outcome.slopes, &outcome.inverse]
            .map(|matrix| matrix.as_ref().map(|matrix| by_columns(matrix.as_slice(), matrix.nrows())).transpose());
        let end = match outcome.end {
            End::Settled => "settled",
            End::Target => "target",
            End::Calls => "calls",
            End::Time => "time",
            End::Interrupted => "interrupted",
            End::Stuck => "stuck",
            End::Unbounded => "unbounded",
        };
        let nowhere = vec![f64::NAN; self.task.variables.len()];
        let best = outcome.best.as_ref();
        let with_value = |point: &Point| (array(&point.x), point.value);
        let fields = [
            end.into_bound_py_any(py),
            array(best.map_or(&nowhere, |best| &best.x)).into_bound_py_any(py),
            best.map_or(f64::INFINITY, |best| best.value).into_bound_py_any(py),
            best.map_or(f64::INFINITY, |best| best.violation).into_bound_py_any(py),
            array(best.map_or(&[], |best| &best.outputs)).into_bound_py_any(py),
            outcome.calls_for_slopes.into_bound_py_any(py),
            outcome.improvements.into_bound_py_any(py),
            outcome.minima.iter().map(with_value).collect::<Vec<_>>().into_bound_py_any(py),
            slopes?.into_bound_py_any(py),
            inverse?.into_bound_py_any(py),
            (&outcome.multipliers).into_bound_py_any(py),
            outcome.elsewhere.as_ref().map(with_value).into_bound_py_any(py),
            self.raised.take().map(|error| error.into_value(py)).into_bound_py_any(py),
            outcome.calls.into_bound_py_any(py),
        ];
        PyTuple::new(py, fields.into_iter().collect::<PyResult<Vec<_>>>()?)
    }
}

fn numbers(array: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    Ok(array.extract::<Numbers>()?.0)
}

struct BlackBox {
    /// Takes a list of points, and a list to fill with their outputs as they are finished.
    evaluate: Py<PyAny>,
    slopes: Option<Py<PyAny>>,
    batch: usize,
    raised: Raised,
}

impl Function for BlackBox {
    fn values(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut values = Vec::new();
        self.raised.unless(|py| {
            let finished = PyList::new(py, points.iter().map(|_| py.None()))?;
            let arrays: Vec<_> = points.iter().map(|x| PyArray1::from_slice(py, x)).collect();
            let ending = self.evaluate.call1(py, (arrays, &finished));
            values = finished.iter().map(|outputs| numbers(&outputs).unwrap_or_default()).collect();
            ending
        });
        values
    }

    fn slopes(&self, x: &[f64]) -> Option<Vec<f64>> {
        let slopes = self.slopes.as_ref()?;
        self.raised.unless(|py| numbers(&slopes.bind(py).call1((PyArray1::from_slice(py, x),))?))
    }

    fn has_slopes(&self) -> bool {
        self.slopes.is_some()
    }

    fn batch(&self) -> usize {
        self.batch
    }
}

/// The point at which a run begins.
#[pyfunction]
pub fn first_point(
    py: Python<'_>,
    variables: Vec<(f64, f64, bool)>,
    start: Option<Vec<f64>>,
) -> PyResult<Bound<'_, PyArray1<f64>>> {
    let task = Task { variables, start, ..Task::default() };
    task.check().map_err(refusal)?;
    Ok(PyArray1::from_vec(py, task.first_point()))
}

/// The answer's fields, and a search's JSON and report. Each of the `threads` has up to `batch` calls under way.
#[pyfunction]
pub fn minimize_by_calls<'py>(
    request: Request<'py>,
    evaluate: Bound<'py, PyAny>,
    slopes: Option<Py<PyAny>>,
    is_local: bool,
    threads: usize,
    batch: usize,
) -> PyResult<(Bound<'py, PyTuple>, Option<Printed>)> {
    shielded(|| {
        let (py, began, raised) = (evaluate.py(), Instant::now(), Raised::default());
        let run =
            Run::new(BlackBox { evaluate: evaluate.unbind(), slopes, batch, raised: raised.clone() }, request, raised);
        let outcome = run.minimize(py, is_local, threads)?;
        let solution = (!is_local).then(|| run.task.solution(&outcome, &run.options, began.elapsed().as_secs_f64()));
        let printed =
            solution.map(|solution| (solution.to_json(), printable(&solution.report(as_keyword)).into_owned()));
        Ok((run.answer(py, &outcome)?, printed))
    })
}

/// A traced function whose data come with each call. Its own constant columns follow those.
#[pyclass(frozen, module = "sa_jit._native")]
pub struct Template {
    template: sa_jit::Template,
    columns: Vec<Vec<f64>>,
}

/// The function's own outputs at a point, if the template's agree with them. `size` is that of others that they may
/// have cancelled from.
fn confirmed(bound: &sa_jit::Bound, real: &Bound<'_, PyAny>, x: &[f64], size: f64) -> PyResult<Option<Vec<f64>>> {
    let own = numbers(&real.call1((PyArray1::from_slice(real.py(), x),))?)?;
    let modelled = bound.outputs(x);
    let agree_within = |allowed: &dyn Fn(usize) -> f64| {
        let agrees = |(i, (a, b)): (usize, (&f64, &f64))| {
            if a.is_finite() {
                (a - b).abs() <= AGREEMENT * a.abs() + AGREEMENT_NEAR_ZERO * allowed(i)
            } else {
                !b.is_finite()
            }
        };
        own.len() == modelled.len() && own.iter().zip(&modelled).enumerate().all(agrees)
    };
    let by_terms = || {
        let slopes = bound.slopes(x).unwrap_or_default();
        agree_within(&|i| size + x.iter().enumerate().map(|(k, x)| (x * slopes[k * own.len() + i]).abs()).sum::<f64>())
    };
    Ok((agree_within(&|_| size) || by_terms()).then_some(own))
}

#[pymethods]
impl Template {
    #[new]
    fn new(
        variables: usize,
        steps: Vec<(String, Vec<usize>)>,
        numbers: Vec<f64>,
        data: Vec<(usize, usize, usize, usize)>,
        columns: Vec<Numbers>,
        outputs: Vec<usize>,
    ) -> PyResult<Self> {
        let columns = columns.into_iter().map(|column| column.0).collect();
        shielded(|| {
            let template = sa_jit::Template::new(variables, &steps, &numbers, &data, &outputs).map_err(refusal)?;
            Ok(Self { template, columns })
        })
    }

    /// The answer's fields, after a descent with these numbers and arrays as data. `None` unless they are finite, and
    /// the `real` function agrees with the template.
    fn descend<'py>(
        &self,
        request: Request<'py>,
        data: Vec<Bound<'py, PyAny>>,
        real: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        shielded(|| {
            let cells = |datum: &Bound<'py, PyAny>| match datum.cast::<pyo3::types::PyFloat>() {
                Ok(number) => Ok(vec![number.value()]),
                Err(_) => numbers(datum),
            };
            let data: Vec<Vec<f64>> = data.iter().map(cells).collect::<PyResult<_>>()?;
            let arrays: Vec<&[f64]> = data.iter().chain(&self.columns).map(Vec::as_slice).collect();
            let is_finite = data.iter().flatten().all(|cell| cell.is_finite());
            let Some(bound) = self.template.bind(request.0.len(), &arrays).filter(|_| is_finite) else {
                return Ok(None);
            };
            let run = Run::new(bound, request, Raised::default());
            run.task.check().map_err(refusal)?;
            let start = run.task.first_point();
            // Residuals are so many that those at the end tell enough.
            if (!run.task.is_squares || run.callback.is_some())
                && confirmed(&run.function, real, &start, 0.0)?.is_none()
            {
                return Ok(None);
            }
            let first = run.function.outputs(&start);
            if first.len() <= run.task.rows.len() || (!run.task.is_squares && first.len() > 1 + run.task.rows.len()) {
                return Ok(None);
            }
            let mut outcome = run.minimize(real.py(), true, 1)?;
            if let Some(best) = outcome.best.as_mut().filter(|_| outcome.end != End::Unbounded) {
                let size =
                    first.iter().filter(|output| output.is_finite()).fold(0.0, |size, output| output.abs().max(size));
                let Some(own) = confirmed(&run.function, real, &best.x, size)? else { return Ok(None) };
                best.outputs = own.into();
            }
            run.answer(real.py(), &outcome).map(Some)
        })
    }
}
