//! Progress, Ctrl-C and output.

use crate::{Options, Progress};
use indicatif::ProgressBar;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

/// The exit statuses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Answered = 0,
    NoMinimum = 1,
    BadInput = 2,
    NotReached = 3,
    /// A fault in the program itself. It is the status of any Rust program that panics.
    Bug = 101,
    Interrupted = 130,
}

/// The state of standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Open,
    /// The reader has had enough, as `head` does, which is no failure.
    Closed,
    Failed,
}

/// A run that ends sooner shows no progress.
const QUIET_SECONDS: f64 = 0.5;
/// The bytes that a pipe holds.
const OUTPUT_BUFFER: usize = 1 << 16;
/// XML forbids these too.
const NOT_CHARACTERS: [char; 2] = ['\u{fffe}', '\u{ffff}'];

static CANCELLED: AtomicBool = AtomicBool::new(false);
static OUTPUT: OnceLock<Output> = OnceLock::new();
static SPINNER: OnceLock<ProgressBar> = OnceLock::new();

pub fn is_cancelled() -> bool {
    CANCELLED.load(Relaxed)
}

/// The first Ctrl-C ends the run with its best result, and a second ends the process.
pub fn catch_ctrl_c() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // Without a handler Ctrl-C still ends the process, which is the next best thing.
        let _ = ctrlc::set_handler(|| {
            if CANCELLED.swap(true, Relaxed) {
                std::process::exit(Exit::Interrupted as i32);
            }
        });
    });
}

/// The time, the best value and the gap of a run that is under way.
pub fn progress_line(progress: &Progress) -> String {
    let best =
        progress.best().filter(|best| best.is_finite()).map_or(String::new(), |best| format!(", best {best:.10}"));
    let gap = progress.gap().map_or(String::new(), |gap| format!(", gap {gap:.2e}"));
    format!("{:.0} s{best}{gap}", progress.seconds())
}

/// Makes a run show progress and heed Ctrl-C. The handler's thread starts only once a run proves to be long.
pub fn watched(options: Options) -> Options {
    options.on_progress(|progress: &Progress| {
        catch_ctrl_c();
        if progress.seconds() > QUIET_SECONDS && std::io::stderr().is_terminal() {
            let line = format!("{}; Ctrl-C stops with the best so far", progress_line(progress));
            SPINNER.get_or_init(ProgressBar::new_spinner).set_message(line);
        }
        !is_cancelled()
    })
}

/// The text with its control characters spelt out, since a terminal would obey them and XML forbids them. The spelling
/// is JSON's, so JSON keeps its meaning.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Folding with no early exit lets the compiler test a vector of bytes at a time.
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n')) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if character.is_control() || NOT_CHARACTERS.contains(&character) => {
                shown.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => shown.push(character),
        }
    }
    shown.into()
}

fn clear_progress() {
    if let Some(spinner) = SPINNER.get() {
        spinner.finish_and_clear();
    }
}

/// Writes to standard error, which may be closed.
pub fn note(text: &str) {
    clear_progress();
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

pub fn output() -> Output {
    OUTPUT.get().copied().unwrap_or(Output::Open)
}

pub fn print(text: &str) {
    write_out(|out| out.write_all(printable(text).as_bytes()));
}

/// Writes JSON whose strings are [`printable`].
struct PrintableJson;

impl serde_json::ser::Formatter for PrintableJson {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, fragment: &str) -> std::io::Result<()> {
        writer.write_all(printable(fragment).as_bytes())
    }
}

/// Prints a line of JSON as it is made, since it can be tens of megabytes long.
pub fn print_json(result: &impl Serialize) {
    write_out(|out| {
        result.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, PrintableJson))?;
        out.write_all(b"\n")
    });
}

/// Writes to standard output and flushes. After a failure it writes no more, and the command goes on to its files.
fn write_out(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> std::io::Result<()>) {
    clear_progress();
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER, std::io::stdout().lock());
    if output() == Output::Open
        && let Err(why) = write(&mut out).and_then(|()| out.flush())
    {
        let state = if why.kind() == std::io::ErrorKind::BrokenPipe { Output::Closed } else { Output::Failed };
        if *OUTPUT.get_or_init(|| state) == Output::Failed {
            note(&format!("error: cannot write the result: {why}"));
        }
    }
}
