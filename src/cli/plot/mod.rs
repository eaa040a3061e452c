//! Pictures of results: SVG files, and a small one for the terminal.

mod canvas;
mod charts;
mod contour;
mod fit;
mod roots;
mod solution;
mod surface;
mod tails;
mod tree;

pub use charts::{Curve, sweep};
pub use surface::{Mark, Window, sketch};
pub use tails::tails;

use crate::cli::answer::Answer;
use crate::cli::failure::Failure;
use crate::cli::flags::in_shell;
use crate::cli::{files, terminal};
use crate::{Curves, Fit, Landscape, Problem, Proof, Solution, Tail};
use canvas::{Canvas, Drawn, title_of};
use plotters::prelude::*;
use std::io;
use std::path::Path;

fn svg(draw: impl FnOnce(&Canvas) -> Drawn) -> io::Result<String> {
    // The backend that writes files itself passes over their errors.
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (800, 540)).into_drawing_area();
    canvas.fill(&WHITE).and_then(|()| draw(&canvas)).and_then(|()| canvas.present()).map_err(io::Error::other)?;
    drop(canvas);
    Ok(terminal::printable(&svg).into_owned())
}

pub fn save(path: &Path, draw: impl FnOnce(&Canvas) -> Drawn) -> Result<(), Failure> {
    files::write(path, |file| file.write_all(svg(draw)?.as_bytes()))
}

fn landscape(canvas: &Canvas, landscape: &Landscape, problem: &Problem) -> Drawn {
    let title = title_of(&landscape.findings(in_shell));
    if problem.variables().len() > 2 {
        return tree::draw(canvas, landscape, &title);
    }
    Window::round(problem, Mark::of(landscape)).draw(canvas, &title)
}

fn fit(canvas: &Canvas, fit: &Fit) -> Drawn {
    fit.curves().and_then(Curves::drawing).map_or(Ok(()), |drawing| fit::draw(canvas, &drawing))
}

pub fn answer(canvas: &Canvas, answer: &Answer) -> Drawn {
    match answer {
        Answer::Solution(found, problem) => solution::draw(canvas, found, Some(problem)),
        Answer::Evaluation(evaluation, problem) => {
            Window::round(problem, vec![Mark::at(evaluation.point().as_slice(), evaluation.value())]).draw(canvas, "")
        }
        Answer::Landscape(mapped, problem) => landscape(canvas, mapped, problem),
        Answer::Proof(proof, problem) => solution::draw_proof(canvas, proof, problem),
        Answer::Fit(fitted) => fit(canvas, fitted),
        Answer::Roots(roots, system) => roots::draw(canvas, roots, system, &title_of(&answer.report())),
        Answer::Tail(tail) => tails(canvas, &[(String::new(), tail.clone())]),
        Answer::Sample(sample) => charts::sample(canvas, sample),
    }
}

fn figure(draw: impl FnOnce(&Canvas) -> Drawn) -> Result<String, Failure> {
    svg(draw).map_err(|why| Failure::new(format!("cannot draw the result: {why}")))
}

/// The SVG that `--plot` draws of a fit.
pub fn figure_of_fit(fitted: &Fit) -> Result<String, Failure> {
    figure(|canvas| fit(canvas, fitted))
}

/// The SVG that `--plot` draws of a result of this kind, which is the name of its type.
pub fn figure_of_json(kind: &str, json: &str, problem: Option<&Problem>) -> Result<String, Failure> {
    match (kind, problem) {
        ("Solution", _) => {
            Solution::from_json(json).map(|found| figure(|canvas| solution::draw(canvas, &found, problem)))?
        }
        ("Tail", _) => Tail::from_json(json).map(|tail| figure(|canvas| tails(canvas, &[(String::new(), tail)])))?,
        ("Proof", Some(problem)) => {
            Proof::from_json(json).map(|proof| figure(|canvas| solution::draw_proof(canvas, &proof, problem)))?
        }
        ("Landscape", Some(problem)) => {
            Landscape::from_json(json).map(|mapped| figure(|canvas| landscape(canvas, &mapped, problem)))?
        }
        _ => Err(Failure::new("this result was stored without its problem, which its picture needs")),
    }
}
