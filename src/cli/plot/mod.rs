//! Pictures of results: SVG files, and a small one for the terminal.

mod canvas;
mod charts;
mod contour;
mod fit;
mod roots;
mod surface;
mod tails;
mod tree;

pub use charts::{Curve, sweep};
pub use surface::{Mark, Window, sketch};
pub use tails::tails;

use crate::Curves;
use crate::cli::answer::Answer;
use crate::cli::failure::Failure;
use crate::cli::{files, terminal};
use canvas::{Canvas, Drawn};
use plotters::prelude::*;
use std::io;
use std::path::Path;

pub fn save(path: &Path, draw: impl FnOnce(&Canvas) -> Drawn) -> Result<(), Failure> {
    files::write(path, |file| {
        // The backend that writes files itself passes over their errors.
        let mut svg = String::new();
        let canvas = SVGBackend::with_string(&mut svg, (800, 540)).into_drawing_area();
        canvas.fill(&WHITE).and_then(|()| draw(&canvas)).and_then(|()| canvas.present()).map_err(io::Error::other)?;
        drop(canvas);
        file.write_all(terminal::printable(&svg).as_bytes())
    })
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
        Answer::Fit(fit) => {
            fit.curves().and_then(Curves::drawing).map_or(Ok(()), |drawing| fit::draw(canvas, &drawing))
        }
        Answer::Roots(roots, system) => roots::draw(canvas, roots, system, &title()),
        Answer::Tail(tail) => tails(canvas, &[(String::new(), tail.clone())]),
        Answer::Sample(sample) => charts::sample(canvas, sample),
    }
}
