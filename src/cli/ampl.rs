//! `sa-jit STUB -AMPL`, as AMPL, Pyomo and JuMP call a solver.

use crate::cli::args::{Cli, Command, Job};
use crate::cli::failure::Failure;
use crate::cli::terminal::{self, Exit};
use crate::cli::{files, input};
use clap::Parser;
use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

pub const FLAG: &str = "-AMPL";
/// A shell cannot set the first.
const VARIABLES: [&str; 2] = ["sa-jit_options", "sa_jit_options"];
/// The flags that change how a model is solved. The others are about a formula, a report or a file.
const OPTIONS: [&str; 19] = [
    "prove", "time", "seed", "threads", "tol", "target", "start", "method", "E", "schedule", "power", "theta", "eta0",
    "chains", "steps", "ratio", "level", "alpha", "delta",
];

/// Each `key=value` or `key value`, in order.
fn pairs(text: &str) -> Result<Vec<(String, String)>, Failure> {
    let words =
        shlex::split(text).ok_or_else(|| Failure::new(format!("a quote is left open in the options `{text}`")))?;
    let mut words = words.into_iter().filter(|word| word != "=");
    let mut pairs = Vec::new();
    while let Some(word) = words.next() {
        let (key, value) = word.split_once('=').unwrap_or((&word, ""));
        if !OPTIONS.contains(&key) {
            return Err(Failure::new(format!("there is no option `{key}`"))
                .with_help(format!("the options are {}", OPTIONS.join(", "))));
        }
        pairs.push((key.into(), if value.is_empty() { words.next().unwrap_or_default() } else { value.into() }));
    }
    Ok(pairs)
}

/// The job that the same flags would make.
fn job(pairs: &[(String, String)]) -> Result<Job, Failure> {
    let proves = match pairs.iter().rfind(|(key, _)| key == "prove").map(|(_, value)| value.to_lowercase()).as_deref() {
        None | Some("0" | "false") => false,
        Some("1" | "true") => true,
        Some(other) => return Err(Failure::new(format!("the option `prove` is 0 or 1, not `{other}`"))),
    };
    let flags = pairs.iter().filter(|(key, _)| key != "prove").map(|(key, value)| format!("--{key}={value}"));
    let command = ["sa-jit"].into_iter().chain(proves.then_some("prove")).chain(["STUB"]);
    let cli = Cli::try_parse_from(command.map(String::from).chain(flags))?;
    Ok(if let Some(Command::Job(job)) = cli.command { *job } else { Job::Minimize(cli.minimize) })
}

pub fn run(arguments: &[OsString]) -> Result<Exit, Failure> {
    let started = Instant::now();
    let mut words = arguments[1..].iter().map(|word| word.to_string_lossy()).filter(|word| word != FLAG);
    let stub = words
        .next()
        .ok_or_else(|| Failure::new("-AMPL needs the name of an .nl file").with_help("sa-jit STUB -AMPL"))?;
    let stub = stub.strip_suffix(".nl").unwrap_or(&stub);
    let mut texts: Vec<String> = VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect();
    // A value with spaces is one argument, perhaps still in its quotes.
    let quoted = |word: &str| match word.split_once('=') {
        Some((key, value)) if !value.starts_with(['"', '\'']) => format!("{key}=\"{value}\""),
        _ => word.into(),
    };
    texts.extend(words.map(|word| quoted(&word)));
    let job = job(&pairs(&texts.join(" "))?)?;
    let path = format!("{stub}.sol");
    files::check(&[Path::new(&path)], &[])?;

    let options = terminal::watched(job.options()).since(started);
    let solution = input::nl(stub)?.solve(&options, matches!(job, Job::Prove { .. }));
    files::write(Path::new(&path), |file| file.write_all(solution.as_bytes()))?;
    terminal::print(&format!("{}\n", solution.split("\n\n").next().unwrap_or_default()));
    Ok(Exit::Answered)
}
