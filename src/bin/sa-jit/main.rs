//! The `sa-jit` command. It uses only the library's public interface.

mod answer;
mod args;
mod commands;
mod failure;
mod files;
mod input;
mod plot;
mod sweep;
mod terminal;
mod values;

use args::Cli;
use clap::Parser;
use clap::error::ErrorKind;
use std::ffi::OsString;
use std::process::ExitCode;
use terminal::{Exit, Output};

fn main() -> ExitCode {
    let arguments = with_formulas_last(std::env::args_os().collect());
    let wants_json = arguments.iter().any(|argument| argument == "--json");
    let outcome = match Cli::try_parse_from(arguments) {
        Err(error) if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => error.exit(),
        Err(error) => Err(error.into()),
        Ok(cli) => commands::run(cli),
    };
    ExitCode::from(match outcome {
        Ok(_) if terminal::output() == Output::Failed => Exit::BadInput,
        Ok(_) if terminal::is_cancelled() => Exit::Interrupted,
        Ok(exit) => exit,
        Err(failure) => {
            terminal::note(&failure.rendered);
            if wants_json {
                terminal::print(&failure.json_line());
            }
            match (failure.is_stopped, terminal::is_cancelled()) {
                (true, true) => Exit::Interrupted,
                (true, false) => Exit::NotReached,
                (false, _) => Exit::BadInput,
            }
        }
    } as u8)
}

/// The arguments, with a formula that starts with a minus moved behind `--`, where it cannot be taken for a flag.
fn with_formulas_last(arguments: Vec<OsString>) -> Vec<OsString> {
    const SWITCHES: [&str; 6] = ["--json", "--std-errors", "--absolute-sigma", "--exact", "--help", "--version"];
    if arguments.iter().any(|argument| argument == "--") {
        return arguments;
    }
    let is_flag = |text: &str| {
        text.strip_prefix("--").is_some_and(|name| {
            name.split('=').next().is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        })
    };
    let (mut kept, mut moved, mut is_value) = (Vec::new(), Vec::new(), false);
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
