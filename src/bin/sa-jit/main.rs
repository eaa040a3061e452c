//! The `sa-jit` command. It uses only the library's public interface.

// The Python package includes this file as a module, and the paths through `crate` must hold there too.
pub(crate) mod ampl;
pub(crate) mod answer;
pub(crate) mod args;
pub(crate) mod commands;
pub(crate) mod failure;
pub(crate) mod files;
pub(crate) mod input;
pub(crate) mod plot;
pub(crate) mod sweep;
pub(crate) mod terminal;
pub(crate) mod values;

use args::Cli;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use failure::contained;
use std::ffi::OsString;
use std::process::ExitCode;
use terminal::{Exit, Output};

fn main() -> ExitCode {
    run(std::env::args_os().collect()).into()
}

/// Returns the exit status.
pub(crate) fn run(arguments: Vec<OsString>) -> u8 {
    // Pyomo asks for the version so, and finds it by its digits. The argument is also a formula.
    if arguments.len() == 2 && arguments[1] == "-v" {
        terminal::note(Cli::command().render_version().trim_end());
    }
    let wants_json = arguments.iter().any(|argument| argument == "--json");
    let is_ampl = arguments.len() > 2 && arguments[2] == ampl::FLAG;
    let outcome = match Cli::try_parse_from(with_formulas_last(arguments.clone())) {
        _ if is_ampl => contained(|| ampl::run(&arguments)).flatten(),
        Err(error) if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => error.exit(),
        Err(error) => Err(error.into()),
        Ok(cli) => contained(|| commands::run(cli)).flatten(),
    };
    (match outcome {
        Ok(_) if terminal::output() == Output::Failed => Exit::BadInput,
        Ok(_) if terminal::is_cancelled() && !is_ampl => Exit::Interrupted,
        Ok(exit) => exit,
        Err(failure) => {
            terminal::note(&failure.rendered);
            if wants_json {
                terminal::print(&failure.json_line());
            }
            match (failure.is_stopped, terminal::is_cancelled()) {
                (true, true) => Exit::Interrupted,
                (true, false) => Exit::NotReached,
                (false, _) if failure.is_bug => Exit::Bug,
                (false, _) => Exit::BadInput,
            }
        }
    }) as u8
}

/// The arguments, with a formula that starts with a minus moved behind `--`, where it cannot be taken for a flag.
fn with_formulas_last(arguments: Vec<OsString>) -> Vec<OsString> {
    const SWITCHES: [&str; 8] =
        ["--json", "--stats", "--local", "--std-errors", "--absolute-sigma", "--exact", "--help", "--version"];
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
        if is_formula { &mut moved } else { &mut kept }.push(argument);
    }
    if !moved.is_empty() {
        kept.push("--".into());
    }
    [kept, moved].concat()
}
