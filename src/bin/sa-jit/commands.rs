//! Runs a command, prints its result and writes its files.

use crate::answer::Answer;
use crate::args::{Cli, Command, Job};
use crate::failure::Failure;
use crate::plot::{self, Mark, Window};
use crate::terminal::{self, Exit};
use crate::{files, input, sweep};
use clap::CommandFactory;
use sa_jit::{Run, as_text};
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Instant;

pub fn run(cli: Cli) -> Result<Exit, Failure> {
    let mut text = Vec::new();
    match cli.command {
        None => return run_job(&Job::Minimize(cli.minimize)),
        Some(Command::Job(job)) => return run_job(&job),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "sa-jit", &mut text)
        }
        Some(Command::Man) => manual(&mut text).map_err(|why| Failure::new(why.to_string(), ""))?,
    }
    terminal::print(&String::from_utf8_lossy(&text));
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
    let answer = Answer::to(job, &builder, &job.apply(terminal::watched().since(started)))?;
    answer.warnings().iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
    let saved = save(&answer, table, flags.plot.as_deref());
    if flags.json {
        saved.map_err(|failure| failure.beside(answer.to_json()))?;
        terminal::print(&(answer.to_json() + "\n"));
        return Ok(answer.exit());
    }
    terminal::print(&answer.report());
    if let Answer::Landscape(landscape, problem) = &answer
        && std::io::stdout().is_terminal()
        && (1..=2).contains(&problem.variables().len())
    {
        terminal::print(&plot::sketch(&Window::round(problem, Mark::of(landscape))));
    }
    saved.map(|()| answer.exit())
}

/// Tries each file, whatever became of the other.
pub fn save(answer: &Answer, table: Option<&Path>, picture: Option<&Path>) -> Result<(), Failure> {
    let written = table.map_or(Ok(()), |path| files::write(path, |file| write_table(file, answer)));
    let drawn = picture.map_or(Ok(()), |path| match answer {
        Answer::Roots(roots) if roots.variables().len() > 2 => {
            Err(Failure::new("roots are drawn only in one or two variables", "leave out --plot"))
        }
        _ => plot::save(path, |canvas| plot::answer(canvas, answer)),
    });
    match (written, drawn) {
        (Err(first), Err(second)) => Err(Failure::new(format!("{}; {}", first.message, second.message), "")),
        (written, drawn) => written.and(drawn),
    }
}

/// A sample's draws, a run's trace, or a fit's residuals.
fn write_table(file: &mut dyn Write, answer: &Answer) -> std::io::Result<()> {
    let (own, variables, rows): (&[&str], _, _) = match answer {
        Answer::Sample(sample) => (&[], sample.variables(), sample.draws()),
        Answer::Solution(solution) => (&Run::TRACE_COLUMNS, solution.variables(), solution.run().trace()),
        Answer::Tail(tail) => (&Run::TRACE_COLUMNS, tail.variables(), tail.run().map_or(&[][..], Run::trace)),
        Answer::Fit(fit) => return fit.curves().map_or(Ok(()), |curves| curves.write_csv(file)),
        _ => return Ok(()),
    };
    let mut writer = csv::Writer::from_writer(file);
    // A variable may be called `t`.
    let apart =
        variables.iter().map(|name| if own.contains(&name.as_str()) { format!("{name}'") } else { name.clone() });
    writer.write_record(own.iter().map(ToString::to_string).chain(apart.map(|name| as_text(&name))))?;
    for row in rows {
        // The chain and the step are whole numbers.
        let (counts, numbers) = row.split_at(own.len().min(2));
        writer.serialize((counts.iter().map(|&count| count as u64).collect::<Vec<_>>(), numbers))?;
    }
    writer.flush()
}
