//! The command line, which the program and the Python package both run. It is no part of the stable interface.

mod ampl;
mod answer;
mod args;
mod commands;
mod failure;
mod files;
mod flags;
mod input;
mod plot;
mod sweep;
mod terminal;
mod values;

pub use commands::{save_figure, save_residuals};
pub use failure::{Failure, contained};
pub use plot::{figure_of_fit, figure_of_json};
pub use terminal::{printable, progress_line};

use args::Cli;
use clap::Parser;
use clap::error::ErrorKind;
use failure::Cause;
use std::ffi::OsString;
use terminal::{Exit, Output};

/// Runs a command, and returns its exit status. The first argument is the program's name.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let wants_json = arguments.iter().any(|argument| argument == "--json");
    let is_ampl = arguments.get(2).is_some_and(|argument| argument == ampl::FLAG);
    let outcome = contained(|| if is_ampl { ampl::run(&arguments) } else { commands::run(parse(arguments)?) });
    let exit = match outcome.flatten() {
        Ok(_) if terminal::output() == Output::Failed => Exit::BadInput,
        Ok(_) if terminal::is_cancelled() && !is_ampl => Exit::Interrupted,
        Ok(exit) => exit,
        Err(failure) => report(&failure, wants_json),
    };
    exit as u8
}

/// A request for help or for the version is answered here, and ends the process.
fn parse(mut arguments: Vec<OsString>) -> Result<Cli, Failure> {
    // Pyomo asks for the version so.
    if let [_, only] = &mut arguments[..]
        && only == "-v"
    {
        *only = "--version".into();
    }
    match Cli::try_parse_from(with_formulas_last(arguments)) {
        Err(error) if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => error.exit(),
        parsed => Ok(parsed?),
    }
}

fn report(failure: &Failure, wants_json: bool) -> Exit {
    terminal::note(&failure.rendered);
    if wants_json {
        terminal::print(&failure.json_line());
    }
    match failure.cause {
        Cause::Stopped if terminal::is_cancelled() => Exit::Interrupted,
        Cause::Stopped => Exit::NotReached,
        Cause::Bug => Exit::Bug,
        Cause::BadInput => Exit::BadInput,
    }
}

/// The arguments, with a formula that starts with a minus moved behind `--`, where it cannot be taken for a flag.
fn with_formulas_last(arguments: Vec<OsString>) -> Vec<OsString> {
    const SWITCHES: [&str; 9] = [
        "--json",
        "--no-times",
        "--stats",
        "--local",
        "--std-errors",
        "--absolute-sigma",
        "--exact",
        "--help",
        "--version",
    ];
    if arguments.iter().any(|argument| argument == "--") {
        return arguments;
    }
    let is_flag = |text: &str| {
        text.strip_prefix("--").is_some_and(|name| {
            name.split('=').next().is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        })
    };
    let mut kept = Vec::new();
    let mut moved = Vec::new();
    let mut is_value = false;
    for argument in arguments {
        let text = argument.to_string_lossy();
        let is_formula = !is_value && text.starts_with('-') && !is_flag(&text) && !["-", "-h", "-V"].contains(&&*text);
        is_value = !is_value && is_flag(&text) && !text.contains('=') && !SWITCHES.contains(&&*text);
        if is_formula {
            moved.push(argument);
        } else {
            kept.push(argument);
        }
    }
    if !moved.is_empty() {
        kept.push("--".into());
    }
    [kept, moved].concat()
}
