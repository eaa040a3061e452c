//! Runs a job for each row of a grid, on all cores, and prints the rows in order.

mod flag;
mod grid;
mod line;

use crate::cli::answer::Answer;
use crate::cli::args::{Input, Job};
use crate::cli::failure::{Failure, contained};
use crate::cli::plot;
use crate::cli::terminal::{self, Exit, Output};
use crate::cli::values::{Axis, Setting};
use crate::{Builder, Options, Tail};
use grid::Grid;
use line::{Columns, Line};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Instant;

/// Rows that are read beforehand, to learn their variables.
const PROBES: usize = 32;
/// The rows whose tails are drawn.
const MOST_TAILS: usize = 1000;

/// A row that is done, reduced to what is printed.
struct Done {
    line: Line,
    json: Option<String>,
    failure: Option<Failure>,
    is_answered: bool,
    /// Kept only for a plot.
    tail: Option<Tail>,
}

/// Prints a sweep's rows as they come, and keeps what its plot needs.
struct Printer<'a> {
    flags: &'a Input,
    grid: &'a Grid<'a>,
    /// The variables that later rows will have.
    variables: Vec<String>,
    /// Known once a row has an answer.
    columns: Option<Columns>,
    /// Failed rows wait for the first answer: if none comes, the fault is in the command and not in a value.
    held: Vec<Done>,
    printed: usize,
    unanswered: usize,
    /// For each row so far, the number to draw.
    heights: Vec<Option<f64>>,
    tails: Vec<(String, Tail)>,
}

impl Printer<'_> {
    fn take(&mut self, mut done: Done) {
        if let Some(tail) = done.tail.take() {
            self.tails.push((label(self.grid.settings(self.heights.len())), tail));
        }
        self.unanswered += usize::from(!done.is_answered);
        self.heights.push(done.line.number(self.flags.plot_of.as_deref()).filter(|_| done.is_answered));
        if self.columns.is_none() && done.failure.is_none() {
            let columns = self.columns.insert(Columns::of(&done.line, &self.variables));
            if !self.flags.json {
                terminal::print(&columns.header(self.grid.settings(0).map(|(name, _)| name)));
            }
        }
        self.held.push(done);
        let Some(columns) = &self.columns else { return };
        for Done { line, json, .. } in self.held.drain(..) {
            let swept = self.grid.settings(self.printed).map(|(_, value)| value);
            terminal::print(&json.unwrap_or_else(|| columns.line(swept, &line)));
            self.printed += 1;
        }
    }
}

pub fn run(job: &Job, builder: &Builder) -> Result<Exit, Failure> {
    let flags = job.input();
    if job.options().stats && !flags.json {
        return Err(
            Failure::new("a sweep's CSV has no place for --stats").with_help("add --json, in which each row has them")
        );
    }
    let grid = Grid::of(job, builder)?;
    let mut printer = Printer {
        flags,
        grid: &grid,
        variables: probe(job, &grid, builder)?,
        columns: None,
        held: Vec::new(),
        printed: 0,
        unanswered: 0,
        heights: Vec::new(),
        tails: Vec::new(),
    };
    each_in_order(job, &grid, builder, |done| printer.take(done));
    let Printer { columns, held, printed, unanswered, heights, tails, .. } = printer;
    let Some(columns) = columns else {
        return held.into_iter().find_map(|done| done.failure).map_or(Ok(Exit::Interrupted), Err);
    };
    if unanswered > 0 && terminal::output() == Output::Open {
        terminal::note(&format!("warning: {unanswered} of {printed} rows have no full answer; see their status"));
    }
    let drawn = flags.plot_of.as_ref().unwrap_or(&columns.summary[0]);
    if flags.plot_of.is_some() && heights.iter().all(Option::is_none) {
        return Err(Failure::new(format!("no row has a number `{drawn}` to draw"))
            .with_help("name one of the columns of the sweep"));
    }
    if let Some(path) = &flags.plot {
        plot::save(path, |canvas| match job {
            Job::Tail { .. } if flags.plot_of.is_none() => plot::tails(canvas, &tails),
            _ => {
                let (across, curves) = curves(&grid, &heights);
                plot::sweep(
                    canvas,
                    [across.map_or("row", |axis| &axis.name), drawn],
                    across.is_some_and(|axis| axis.is_logarithmic),
                    &curves,
                )
            }
        })?;
    }
    Ok(Exit::Answered)
}

fn probed_rows(grid: &Grid) -> impl Iterator<Item = usize> {
    let count = PROBES.min(grid.rows);
    (0..count).map(move |k| k * (grid.rows - 1) / (count - 1).max(1))
}

/// The times that all rows of a tail can afford, so that they are compared at the same ones.
fn shared_times(grid: &Grid, builder: &Builder, options: &Options) -> Vec<f64> {
    let of_row =
        |row| grid.problem(row, builder).build_within(options)?.times_of_tail(&grid.options(row, options.clone()));
    let lists = probed_rows(grid).filter_map(|row| contained(|| of_row(row)).ok()?.ok());
    lists.reduce(|all, own| all.into_iter().filter(|time| own.contains(time)).collect()).unwrap_or_default()
}

/// The variables of a few rows spread over the grid, since a swept size adds to them. Fails if none can be read.
fn probe(job: &Job, grid: &Grid, builder: &Builder) -> Result<Vec<String>, Failure> {
    if matches!(job, Job::Fit { .. } | Job::Solve { .. }) {
        return Ok(Vec::new());
    }
    let options = terminal::watched(job.options());
    let rows = probed_rows(grid).enumerate().take_while(|&(k, _)| k == 0 || !terminal::is_cancelled());
    let variables = |row| Ok(grid.problem(row, builder).build_within(&options)?.variables().to_vec());
    let mut read: Vec<_> = rows.map(|(_, row)| contained(|| variables(row)).flatten()).collect();
    let has_point = matches!(job, Job::Minimize(_) | Job::Prove { .. } | Job::Sample { .. });
    if read.iter().all(Result::is_err) {
        return read.swap_remove(0);
    }
    Ok(read.into_iter().flatten().flatten().filter(|_| has_point).collect())
}

fn each_in_order(job: &Job, grid: &Grid, builder: &Builder, mut take: impl FnMut(Done)) {
    terminal::catch_ctrl_c();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = job.options().threads.unwrap_or(cores);
    // Once nothing reads the rows, only a plot needs them.
    let has_plot = job.input().plot.is_some();
    let is_wanted = move || !terminal::is_cancelled() && (has_plot || terminal::output() == Output::Open);
    let workers = threads.min(cores).clamp(1, grid.rows);
    let mut options = job.options().threads(threads / workers).on_progress(move |_| is_wanted());
    if matches!(job, Job::Tail { .. }) && options.times.is_empty() && grid.varies_annealing() {
        options.times = shared_times(grid, builder, &options);
    }
    let solve = |at: usize| {
        let options = grid.options(at, options.clone().since(Instant::now()));
        let outcome = contained(|| Ok(Answer::to(job, &grid.problem(at, builder), &options)?)).flatten();
        let mut line = Line::of(&outcome);
        if grid.varies_annealing()
            && let Ok(Answer::Solution(solution, _)) = &outcome
        {
            line.add_annealing(solution.run().annealing());
        }
        if terminal::is_cancelled() {
            line.note("interrupted");
        }
        let json = job.input().json.then(|| line::json_line(grid.settings(at), &outcome));
        let is_answered = outcome.as_ref().is_ok_and(|answer| answer.exit() == Exit::Answered);
        let (tail, failure) = match outcome {
            Ok(Answer::Tail(tail)) if has_plot && at < MOST_TAILS => (Some(tail), None),
            other => (None, other.err()),
        };
        Done { line, json, is_answered, failure, tail }
    };
    // The channel is bounded, so a slow reader holds the workers back.
    let next = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::sync_channel(4 * workers);
    std::thread::scope(|scope| {
        for sender in vec![sender; workers] {
            let rows = std::iter::from_fn(|| is_wanted().then(|| next.fetch_add(1, Relaxed)));
            let solve = &solve;
            scope.spawn(move || {
                rows.take_while(|&at| at < grid.rows).try_for_each(|at| sender.send((at, solve(at))).ok())
            });
        }
        let mut early = BTreeMap::new();
        let mut due = 0;
        for (at, done) in receiver {
            early.insert(at, done);
            while let Some(done) = early.remove(&due) {
                take(done);
                due += 1;
            }
        }
    });
}

fn label<'a>(settings: impl Iterator<Item = (&'a str, Setting)>) -> String {
    let words = settings.map(|(name, value)| match value {
        Setting::Number(_) => format!("{name} = {value}"),
        Setting::Method(_) => value.to_string(),
    });
    words.collect::<Vec<_>>().join(", ")
}

/// The first axis that has numbers, and the heights along it for each setting of the others. With no such axis, the rows
/// stand side by side.
fn curves<'a>(grid: &Grid<'a>, heights: &[Option<f64>]) -> (Option<&'a Axis>, Vec<plot::Curve>) {
    let axis = grid.axes.iter().find(|axis| matches!(axis.values[0], Setting::Number(_)));
    let across = axis.map(|axis| &*axis.name);
    let mut curves: Vec<plot::Curve> = Vec::new();
    let mut places = BTreeMap::new();
    for (row, height) in heights.iter().enumerate() {
        let label = label(grid.settings(row).filter(|&(name, _)| Some(name) != across));
        let x = match grid.settings(row).find(|&(name, _)| Some(name) == across) {
            Some((_, Setting::Number(x))) => x,
            _ => (row + 1) as f64,
        };
        let place = *places.entry(label.clone()).or_insert_with(|| {
            curves.push((label, Vec::new()));
            curves.len() - 1
        });
        curves[place].1.push((x, height.unwrap_or(f64::NAN)));
    }
    (axis, curves)
}
