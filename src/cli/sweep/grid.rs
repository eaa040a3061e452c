//! The combinations of a sweep's values.

use super::flag::Flag;
use crate::cli::args::Job;
use crate::cli::failure::Failure;
use crate::cli::terminal;
use crate::cli::values::{Axis, MOST_ROWS, Setting};
use crate::{Builder, Options};

/// Rows are numbered so that the last axis changes fastest.
pub struct Grid<'a> {
    pub axes: &'a [Axis],
    pub rows: usize,
    /// For each axis, the flag that it varies, unless it varies a name in the problem.
    flags: Vec<Option<Flag>>,
}

impl<'a> Grid<'a> {
    pub fn of(job: &'a Job, builder: &Builder) -> Result<Self, Failure> {
        let input = job.input();
        let axes = &input.sweep[..];
        let names = || axes.iter().map(|axis| &axis.name).chain(input.set.iter().map(|(name, _)| name));
        if let Some(axis) = axes.iter().find(|axis| names().filter(|name| **name == axis.name).count() > 1) {
            return Err(Failure::new(format!("`{}` is given twice", axis.name))
                .with_help("give it to one --sweep or one --set"));
        }
        let rows = axes.iter().fold(1, |rows: usize, axis| rows.saturating_mul(axis.values.len()));
        if rows > MOST_ROWS {
            return Err(
                Failure::new(format!("the sweep has more than {MOST_ROWS} rows")).with_help("split it into several")
            );
        }
        let mut grid = Self { axes, rows, flags: vec![None; axes.len()] };
        while let Some(k) = grid.next_flag(job, builder) {
            grid.flags[k] = Flag::named(&axes[k].name, job);
        }
        for (axis, flag) in axes.iter().zip(&grid.flags) {
            match flag {
                Some(flag) => flag.check(axis)?,
                None if matches!(axis.values[0], Setting::Method(_)) => {
                    return Err(Failure::new("this command takes no method"));
                }
                None => {}
            }
        }
        Ok(grid)
    }

    /// An axis that names a flag and nothing in the problem. Only reading the problem shows which names it has.
    fn next_flag(&self, job: &Job, builder: &Builder) -> Option<usize> {
        let open = || {
            (0..self.axes.len()).filter(|&k| self.flags[k].is_none() && Flag::named(&self.axes[k].name, job).is_some())
        };
        open().next()?;
        if let Some(k) = open().find(|&k| matches!(self.axes[k].values[0], Setting::Method(_))) {
            return Some(k);
        }
        let first = self.problem(0, builder);
        let options = terminal::watched(job.options());
        let fault = if matches!(job, Job::Fit { .. }) {
            first.fit(&options).err()
        } else {
            first.build_within(&options).err()
        }?;
        open().find(|&k| fault.unknown_setting() == Some(&self.axes[k].name))
    }

    /// Whether the rows differ in how they anneal.
    pub fn varies_annealing(&self) -> bool {
        self.flags.iter().flatten().any(|flag| matches!(flag, Flag::Method | Flag::E | Flag::Eta0 | Flag::Theta))
    }

    pub fn settings(&self, row: usize) -> impl Iterator<Item = (&'a str, Setting)> {
        self.axes.iter().scan(self.rows, move |stride, axis| {
            *stride /= axis.values.len();
            Some((axis.name.as_str(), axis.values[row / *stride % axis.values.len()]))
        })
    }

    pub fn problem(&self, row: usize, builder: &Builder) -> Builder {
        let mut builder = builder.clone();
        for ((name, setting), flag) in self.settings(row).zip(&self.flags) {
            if let (Setting::Number(value), None) = (setting, flag) {
                builder = builder.set(name, value);
            }
        }
        builder
    }

    pub fn options(&self, row: usize, mut options: Options) -> Options {
        for ((_, value), flag) in self.settings(row).zip(&self.flags) {
            if let Some(flag) = flag {
                options = flag.apply(options, value);
            }
        }
        options
    }
}
