//! Finds the problem's text and its tables: on the command line, in files or on standard input.

use crate::cli::args::{Input, Job};
use crate::cli::failure::Failure;
use crate::cli::flags::in_shell;
use crate::cli::terminal;
use crate::limits;
use crate::{Builder, Nl, Problem, Table};
use clap::CommandFactory;
use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Often enough for Ctrl-C to feel immediate.
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// Seconds past a time limit that reading may take, so that a small file is read under any limit.
const GRACE: f64 = 0.1;

/// A file's bytes, or those of standard input for `-`. A long file is refused unread, and a stream at the limit.
fn read(path: &str, most_bytes: usize) -> Result<Vec<u8>, Failure> {
    let name = if path == "-" { "standard input" } else { path };
    let unreadable = |why: std::io::Error| Failure::new(format!("cannot read {name}: {why}"));
    let (source, length): (Box<dyn Read>, u64) = if path == "-" {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        (Box::new(file), length)
    };
    let mut bytes = Vec::new();
    let most = most_bytes as u64;
    if length <= most {
        bytes.reserve(length as usize + 1);
        source.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if length.max(bytes.len() as u64) > most {
        return Err(Failure::new(format!("{name} is longer than {} MiB", most >> 20)));
    }
    Ok(bytes)
}

/// Reading can block, so `work` runs on a thread that is abandoned at Ctrl-C or once `is_late`.
fn attend<T: Send + 'static>(
    is_late: impl Fn() -> bool,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, done) = mpsc::channel();
    let worker = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    worker.map_err(|why| Failure::new(format!("cannot start reading: {why}")))?;
    loop {
        match done.recv_timeout(LOOK_EVERY) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Disconnected) => return Err(Failure::new("the input could not be read")),
            Err(RecvTimeoutError::Timeout) => terminal::catch_ctrl_c(),
        }
        if terminal::is_cancelled() || is_late() {
            return Err(Failure::stopped("the run ended while its input was being read"));
        }
    }
}

/// Each file's table.
fn tables(paths: Vec<String>, input: &Input, is_late: impl Fn() -> bool) -> Result<Vec<Table>, Failure> {
    let sheet = input.sheet.clone();
    let lines = input.lines;
    attend(is_late, move || {
        let table = |path: &String| match Table::read(&read(path, limits::TABLE_BYTES)?, sheet.as_deref(), lines) {
            Err(why) if paths.len() > 1 => {
                let why = why.spelt(in_shell);
                let failure = Failure::new(format!("in {path}, {}", why.message()));
                Err(why.help().into_iter().fold(failure, Failure::with_help))
            }
            table => Ok(table?),
        };
        paths.iter().map(table).collect()
    })
}

/// The model in `STUB.nl`, with the names in `STUB.col` and `STUB.row` if they are there.
pub fn nl(stub: &str) -> Result<Nl, Failure> {
    let [names, labels] = ["col", "row"]
        .map(|ending| format!("{stub}.{ending}"))
        .map(|path| if Path::new(&path).exists() { read(&path, limits::NL_BYTES) } else { Ok(Vec::new()) });
    Ok(Nl::parse(&read(&format!("{stub}.nl"), limits::NL_BYTES)?, &decoded(&names?), &decoded(&labels?))?)
}

/// The name and the path in `--data NAME=FILE`, unless a file is called all that.
pub fn as_array(data: &str) -> Option<(&str, &str)> {
    let is_name =
        |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    data.split_once('=').filter(|(name, _)| is_name(name) && !Path::new(data).exists())
}

fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A mistyped command or file name would otherwise be minimised as a variable.
fn slip(argument: &str, has_more: bool) -> Option<Failure> {
    let path = Path::new(argument);
    let is_word = argument.chars().all(|c| c.is_alphanumeric() || c == '_');
    let commands = crate::cli::args::Cli::command()
        .get_subcommands()
        .map(|command| command.get_name().to_string())
        .collect::<Vec<_>>();
    let is_like = |command: &str| strsim::osa_distance(&argument.to_lowercase(), command) <= command.len().div_ceil(4);
    let extension = path.extension().and_then(|end| end.to_str()).filter(|end| end.chars().all(char::is_alphabetic));
    let is_file_name = extension.is_some() && argument.chars().all(|c| c.is_alphanumeric() || "._-/\\:".contains(c));
    let as_problem_file = path.with_extension("sa");
    let letters = argument.chars().filter(|c| c.is_alphabetic()).count();
    let help = if is_word
        && argument.len() > 2
        && let Some(command) = commands.iter().find(|command| is_like(command))
    {
        format!("did you mean `sa-jit {command} PROBLEM`? The command comes first")
    } else if is_word && ["minimize", "minimise", "run"].iter().any(|command| is_like(command)) {
        "to minimise, give just the formula: sa-jit \"x^2 - x\"".into()
    } else if (is_file_name || !argument.contains('.')) && as_problem_file.is_file() && argument.len() > 2 {
        format!("did you mean `{}`?", as_problem_file.display())
    } else if is_file_name && !has_more {
        "a problem's file must end in .sa or .nl; a table goes with `sa-jit fit MODEL FILE`, or --data".into()
    } else if is_word && !has_more && letters > 2 && argument.starts_with(char::is_alphabetic) {
        format!("see sa-jit --help; for a variable of that name, write \"minimize {argument}\"")
    } else {
        return None;
    };
    Some(Failure::new(format!("`{argument}` is not a formula, a .sa file or a command here")).with_help(help))
}

/// Divides the arguments of `fit` into the model and its tables.
fn model_and_tables(arguments: &[String]) -> Result<(&[String], &[String]), Failure> {
    let [_, between @ .., _] = arguments else {
        return Err(Failure::new("`fit` needs a model and a table")
            .with_help("for example sa-jit fit \"y ~ a exp(-b x)\" data.csv"));
    };
    // A model that the shell has split is followed by what are no files.
    let are_files = between.iter().all(|path| path.contains(['.', '/']) || Path::new(path).is_file());
    Ok(arguments.split_at(if are_files { 1 } else { arguments.len() - 1 }))
}

/// Whether it is `/dev/stdin`, or what a shell's `<(...)` stands for. No formula begins with a slash.
fn is_stream(path: &str) -> bool {
    path.starts_with("/dev/") || path.starts_with("/proc/self/fd/")
}

/// Begins the problem that the arguments hold or name.
fn source(arguments: &[String], is_late: impl Fn() -> bool) -> Result<Builder, Failure> {
    match arguments {
        [path] if let Some(stub) = path.strip_suffix(".nl").map(String::from) => {
            attend(is_late, move || Ok(nl(&stub)?.builder()))
        }
        [path] if path == "-" || path.ends_with(".sa") || is_stream(path) => {
            let path = path.clone();
            attend(is_late, move || Ok(Problem::builder(&decoded(&read(&path, limits::TEXT_BYTES)?))))
        }
        [first, ..] if let Some(slip) = slip(first, arguments.len() > 1) => Err(slip),
        [formula] => Ok(Problem::builder(formula)),
        [_, file] if Path::new(file).is_file() && file.contains('.') => {
            let help =
                format!("to read its columns in the formula, write `--data {file}`; to fit a model, `sa-jit fit`");
            Err(Failure::new(format!("`{file}` follows the problem")).with_help(help))
        }
        several => {
            let joined = several[..several.len().min(15)].join(" ");
            let help =
                format!("put it in quotes, so that the shell neither splits it nor expands its `*`: \"{joined}\"");
            Err(Failure::new("the problem must be one argument").with_help(help))
        }
    }
}

/// The job's problem, with its tables and its settings. The job's time counts from `started`.
pub fn builder(job: &Job, started: Instant) -> Result<Builder, Failure> {
    let input = job.input();
    // In a sweep the limit is each row's. One that is not positive is refused later.
    let limit = job.options().time.filter(|&time| time > 0.0 && input.sweep.is_empty());
    let is_late = || limit.is_some_and(|limit| started.elapsed().as_secs_f64() > limit + GRACE);
    let data_paths: Vec<String> = input.data.iter().filter(|data| as_array(data).is_none()).cloned().collect();
    // The tables after a model go one under another, and those of `--data` side by side.
    let are_stacked = matches!(job, Job::Fit { .. }) && data_paths.is_empty();
    let (problem, paths) =
        if are_stacked { model_and_tables(&input.problem)? } else { (&input.problem[..], &data_paths[..]) };

    let mut builder = source(problem, is_late)?;
    for (name, value) in &input.set {
        builder = builder.set(name, *value);
    }
    if let Some(condition) = &input.condition {
        builder = builder.rows_where(condition);
    }
    for name in job.shown() {
        builder = builder.show(name);
    }
    for (name, path) in input.data.iter().filter_map(|data| as_array(data)) {
        builder = builder.array(name, &tables(vec![path.into()], input, is_late)?[0])?;
    }
    if paths.is_empty() && !input.column.is_empty() {
        return Err(Failure::new("--column needs a table").with_help("give one with --data FILE"));
    }
    if paths.is_empty() {
        return Ok(builder);
    }
    let named = |table: Table| input.column.iter().try_fold(table, |table, (name, header)| table.name(name, header));
    let tables = tables(paths.to_vec(), input, is_late)?;
    if !are_stacked {
        return Ok(builder.data(named(tables.into_iter().fold(Table::new(), Table::join))?));
    }
    for table in tables {
        builder = builder.stack(named(table)?);
    }
    Ok(builder)
}
