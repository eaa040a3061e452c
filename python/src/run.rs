//! Turns keywords into options, and runs a command under them.

use crate::errors::{FormulaError, as_keyword, refusal};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sa_jit::cli::progress_line;
use sa_jit::{Error, Options};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// A run that ends sooner shows no progress.
const QUIET_SECONDS: f64 = 1.0;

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
            let mut options = options;
            for pair in value.call_method0("items")?.try_iter()? {
                let (name, x): (String, f64) = pair?.extract()?;
                options = options.start(&name, x);
            }
            options
        }
        "stats" => options.stats(value.extract()?),
        "digits" => options.digits(value.extract()?),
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

pub fn run<T: Send>(
    keywords: &Bound<'_, PyDict>,
    work: impl FnOnce(&Options) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (result, interruption) = run_until_interrupted(keywords, work)?;
    interruption.map_or(Ok(result), Err)
}

/// Works on another thread without the interpreter's lock, while this one watches for Ctrl-C. After that, it returns the
/// result so far with the exception.
pub fn run_until_interrupted<T: Send>(
    keywords: &Bound<'_, PyDict>,
    work: impl FnOnce(&Options) -> Result<T, Error> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let py = keywords.py();
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = cancelled.clone();
    let (teller, news) = mpsc::sync_channel(1);
    let mut options = Options::new().spelling(as_keyword).on_progress(move |progress| {
        if progress.seconds() > QUIET_SECONDS {
            let _ = teller.try_send(progress_line(progress));
        }
        !flag.load(Relaxed)
    });
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        options = with_option(options, name.extract()?, &value)
            .map_err(|why| FormulaError::new_err(format!("`{name}` cannot be {value:?}: {}", why.value(py))))?;
    }
    let mut shown = None;
    let display = &mut shown;
    let outcome = py.detach(move || {
        let options = &options;
        std::thread::scope(|scope| {
            let (alive, ended) = mpsc::channel::<()>();
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || (work(options), alive).0)?;
            let mut interruption = None;
            while ended.recv_timeout(Duration::from_millis(50)) == Err(mpsc::RecvTimeoutError::Timeout) {
                // A daemon thread can outlive the interpreter, and `attach` would then panic.
                let signals =
                    Python::try_attach(|py| py.check_signals().and_then(|()| show(py, display, news.try_recv().ok())));
                cancelled.fetch_or(!matches!(signals, Some(Ok(()))), Relaxed);
                interruption = interruption.or(signals.and_then(Result::err));
            }
            match worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(result) => Ok((result, interruption)),
                Err(error) => Err(interruption.unwrap_or_else(|| refusal(error))),
            }
        })
    });
    shown.map(|display| display.call_method0(py, "close")).transpose()?;
    outcome
}

/// Hands a line of progress to a notebook's display, which is made at the first.
fn show(py: Python<'_>, display: &mut Option<Py<PyAny>>, line: Option<String>) -> PyResult<()> {
    let Some(line) = line else { return Ok(()) };
    let display = match display {
        Some(display) => display,
        None => display.insert(py.import("sa_jit._notebook")?.call_method0("Progress")?.unbind()),
    };
    display.call_method1(py, "show", (line,)).map(drop)
}
