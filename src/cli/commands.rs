//! Runs a command, prints its result and writes its files.

use crate::api::text;
use crate::cli::answer::Answer;
use crate::cli::args::{Cli, Command, Job};
use crate::cli::failure::Failure;
use crate::cli::plot::{self, Mark, Window};
use crate::cli::terminal::{self, Exit, Output};
use crate::cli::{files, input, sweep};
use crate::{Fit, Run};
use clap::CommandFactory;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Instant;

pub fn run(cli: Cli) -> Result<Exit, Failure> {
    let mut page = Vec::new();
    match cli.command {
        None => return run_job(&Job::Minimize(cli.minimize)),
        Some(Command::Job(job)) => return run_job(&job),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "sa-jit", &mut page)
        }
        Some(Command::Man) => manual(&mut page).map_err(|why| Failure::new(why.to_string()))?,
    }
    terminal::print(&String::from_utf8_lossy(&page));
    Ok(Exit::Answered)
}

/// One page, with a section for the options of each command.
fn manual(page: &mut Vec<u8>) -> std::io::Result<()> {
    let cli = Cli::command();
    clap_mangen::Man::new(cli.clone()).render(page)?;
    for command in cli.get_subcommands().filter(|command| command.get_opts().next().is_some()) {
        let mut section = Vec::new();
        clap_mangen::Man::new(command.clone()).render_options_section(&mut section)?;
        let heading = format!(".SH {} ", command.get_name().to_uppercase());
        page.extend(String::from_utf8_lossy(&section).replace(".SH ", &heading).bytes());
    }
    Ok(())
}

fn run_job(job: &Job) -> Result<Exit, Failure> {
    let flags = job.input();
    let started = Instant::now();
    let table = job.table_out();
    let outputs: Vec<&Path> = flags.plot.as_deref().into_iter().chain(table).collect();
    let inputs: Vec<&str> = flags
        .problem
        .iter()
        .map(String::as_str)
        .chain(flags.data.iter().map(|data| input::as_array(data).map_or(&**data, |(_, path)| path)))
        .collect();
    files::check(&outputs, &inputs)?;
    let builder = input::builder(job, started)?;
    if !flags.sweep.is_empty() {
        return sweep::run(job, &builder);
    }
    let answer = Answer::to(job, &builder, &terminal::watched(job.options()).since(started))?;
    for warning in answer.warnings() {
        terminal::note(&format!("warning: {warning}"));
    }
    let saved = save(&answer, table, flags.plot.as_deref());
    if flags.json {
        saved.map_err(|failure| failure.beside(answer.to_json()))?;
        answer.print_json();
        return Ok(answer.exit());
    }
    terminal::print(&answer.report());
    if let Answer::Landscape(landscape, problem) = &answer
        && std::io::stdout().is_terminal()
        && (1..=2).contains(&problem.variables().len())
    {
        terminal::print(&plot::sketch(&Window::round(problem, Mark::of(landscape))));
    }
    if let Some(timing) = answer.timing().filter(|_| terminal::output() == Output::Open) {
        terminal::note(&timing);
    }
    saved.map(|()| answer.exit())
}

/// Writes a picture, as `--plot` does.
pub fn save_figure(svg: &str, path: &Path) -> Result<(), Failure> {
    files::write(path, |file| file.write_all(svg.as_bytes()))
}

/// Writes a fit's table of residuals, as `--out` does.
pub fn save_residuals(fit: &Fit, path: &Path) -> Result<(), Failure> {
    save(&Answer::Fit(fit.clone()), Some(path), None)
}

/// Tries each file, whatever became of the other.
fn save(answer: &Answer, table: Option<&Path>, picture: Option<&Path>) -> Result<(), Failure> {
    let written = table.map_or(Ok(()), |path| files::write(path, |file| write_table(file, answer)));
    let drawn = picture.map_or(Ok(()), |path| match answer {
        Answer::Roots(roots, _) if roots.variables().len() > 2 => {
            Err(Failure::new("roots are drawn only in one or two variables").with_help("leave out --plot"))
        }
        _ => plot::save(path, |canvas| plot::answer(canvas, answer)),
    });
    match (written, drawn) {
        (Err(first), Err(second)) => Err(Failure::new(format!("{}; {}", first.message, second.message))),
        (written, drawn) => written.and(drawn),
    }
}

/// A sample's draws, a run's trace, or a fit's residuals.
fn write_table(file: &mut dyn Write, answer: &Answer) -> std::io::Result<()> {
    let (leading, variables, rows): (&[&str], _, _) = match answer {
        Answer::Sample(sample) => (&[], sample.variables(), sample.draws()),
        Answer::Solution(solution, _) => (&Run::TRACE_COLUMNS, solution.variables(), solution.run().trace()),
        Answer::Tail(tail) => (&Run::TRACE_COLUMNS, tail.variables(), tail.run().map_or(&[][..], Run::trace)),
        Answer::Fit(fit) => return fit.curves().map_or(Ok(()), |curves| curves.write_csv(file)),
        _ => return Ok(()),
    };
    let mut writer = csv::Writer::from_writer(file);
    let variables = variables.iter().map(|name| text::header(name, leading));
    writer.write_record(leading.iter().map(ToString::to_string).chain(variables))?;
    for row in rows {
        // The chain and the step are whole numbers.
        let (counts, numbers) = row.split_at(leading.len().min(2));
        writer.serialize((counts.iter().map(|&count| count as u64).collect::<Vec<_>>(), numbers))?;
    }
    writer.flush()
}
