//! Pictures of results: SVG files, and a small one for the terminal.

mod canvas;
mod charts;
mod contour;
mod surface;
mod tree;

pub use charts::sweep;
pub use surface::{Mark, Window, sketch};

use crate::answer::Answer;
use crate::failure::Failure;
use canvas::{Canvas, Drawn};
use plotters::prelude::*;
use std::path::{Path, PathBuf};

/// Creates an output file before the work starts, so that a bad path costs nothing. What it holds is kept until then.
pub fn reserve(path: &Path) -> Result<(), Failure> {
    let is_new = !path.exists();
    std::fs::OpenOptions::new().append(true).create(true).open(path).map_err(|why| cannot_write(path, why))?;
    if is_new { std::fs::remove_file(path).map_err(|why| cannot_write(path, why)) } else { Ok(()) }
}

pub fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write {}: {why}", path.display()), "")
}

pub fn save(path: Option<&PathBuf>, draw: impl FnOnce(&Canvas) -> Drawn) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let canvas = SVGBackend::new(path, (800, 540)).into_drawing_area();
    canvas
        .fill(&WHITE)
        .and_then(|()| draw(&canvas))
        .and_then(|()| canvas.present())
        .map_err(|why| cannot_write(path, why))
}

pub fn answer(canvas: &Canvas, answer: &Answer) -> Drawn {
    let title = || answer.report().lines().next().unwrap_or_default().replace("the global ", "");
    match answer {
        Answer::Solution(solution) => charts::run(canvas, solution),
        Answer::Evaluation(evaluation, problem) => {
            Window::round(problem, vec![Mark::at(evaluation.point().as_slice(), evaluation.value())]).draw(canvas, "")
        }
        Answer::Landscape(landscape, problem) if problem.variables().len() > 2 => {
            tree::draw(canvas, landscape, &title())
        }
        Answer::Landscape(landscape, problem) => Window::round(problem, Mark::of(landscape)).draw(canvas, &title()),
        Answer::Proof(proof, problem) => {
            let mark = proof.point().map(|point| Mark::at(point.as_slice(), problem.value(point.as_slice()).ok()));
            Window::round(problem, Vec::from_iter(mark)).draw(canvas, &title())
        }
        Answer::Fit(fit) => fit.drawing().map_or(Ok(()), |drawing| charts::fit(canvas, drawing)),
        Answer::Tail(tail) => charts::tail(canvas, tail),
        Answer::Sample(sample) => charts::sample(canvas, sample),
    }
}
