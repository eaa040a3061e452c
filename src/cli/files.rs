//! Writes the files that a command was asked for: each whole or not at all, and never over an input.

use crate::cli::failure::Failure;
use crate::cli::terminal;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use tempfile::NamedTempFile;

/// Linux follows no more symbolic links than this.
const MOST_LINKS: usize = 40;
/// Long enough for a named pipe's reader that was started together with the command.
const WAIT_FOR_READER: Duration = Duration::from_secs(2);

/// What a path leads to.
#[derive(PartialEq)]
enum Target {
    /// A regular file, or the place for a new one, with all links followed.
    File(PathBuf),
    /// A device, a pipe or an open descriptor, none of which can be replaced.
    Stream,
    StandardOutput,
}

fn target(path: &Path) -> io::Result<Target> {
    let mut path = std::path::absolute(path)?;
    // `canonicalize` would fail on a link to a file that is yet to be written, and would look through `/dev/stdout`.
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        if ["/dev/fd", "/proc/self/fd"].iter().any(|descriptors| folder == Path::new(descriptors)) {
            return Ok(if name == "1" { Target::StandardOutput } else { Target::Stream });
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path)?),
            Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Ok(Target::Stream),
            Err(why) if why.kind() != io::ErrorKind::NotFound => return Err(why),
            _ if path.to_string_lossy().ends_with(std::path::is_separator) => break,
            _ => return Ok(Target::File(folder.canonicalize()?.join(name))),
        }
    }
    Err(io::Error::other("this leads to no file"))
}

/// An empty file beside `file`, with its permissions. It is removed unless it is persisted.
fn draft_of(file: &Path) -> io::Result<NamedTempFile> {
    let folder = file.parent().expect("a target is a name in a folder");
    // With its own way of creating a file, the crate would keep a new one from other users.
    let draft = tempfile::Builder::new().prefix(".sa-jit-").make_in(folder, |path| File::create_new(path))?;
    // Renaming would also replace a file that may not be written.
    match OpenOptions::new().append(true).open(file) {
        Ok(old) => draft.as_file().set_permissions(old.metadata()?.permissions())?,
        Err(why) if why.kind() == io::ErrorKind::NotFound => {}
        Err(why) => return Err(why),
    }
    Ok(draft)
}

/// Opening a named pipe blocks until it has a reader, so that is left to a thread which can be abandoned.
fn open_stream(path: &Path) -> io::Result<File> {
    let path = path.to_owned();
    let (sender, opened) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(OpenOptions::new().append(true).open(path)).ok())?;
    opened.recv_timeout(WAIT_FOR_READER).unwrap_or_else(|_| Err(io::Error::other("nothing is reading from it")))
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write {}: {why}", path.display()))
}

/// Refuses bad outputs before the work starts, and changes none of them. An input of `-` is standard input.
pub fn check(outputs: &[&Path], inputs: &[&str]) -> Result<(), Failure> {
    let mut files = Vec::new();
    for &path in outputs {
        let Target::File(file) = target(path).map_err(|why| cannot_write(path, why))? else { continue };
        let is_this_file = |&input: &&str| {
            fs::canonicalize(if input == "-" { "/dev/stdin" } else { input }).is_ok_and(|at| at == file)
        };
        if inputs.iter().any(is_this_file) {
            return Err(cannot_write(path, "it is an input of this command"));
        }
        if files.contains(&file) {
            return Err(cannot_write(path, "it is named for two outputs"));
        }
        draft_of(&file).map_err(|why| cannot_write(path, why))?;
        files.push(file);
    }
    Ok(())
}

/// Gives `path` what `fill` writes. If anything fails, a file keeps what it held.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let pour = |sink: &mut dyn Write| {
        let mut buffered = BufWriter::new(sink);
        fill(&mut buffered)?;
        buffered.flush()
    };
    let written = target(path).and_then(|target| match target {
        Target::StandardOutput if io::stdout().is_terminal() => {
            let mut text = Vec::new();
            pour(&mut text).map(|()| terminal::print(&String::from_utf8_lossy(&text)))
        }
        Target::StandardOutput => pour(&mut io::stdout()),
        Target::Stream => pour(&mut open_stream(path)?),
        Target::File(file) => {
            let mut draft = draft_of(&file)?;
            pour(draft.as_file_mut())?;
            draft.as_file().sync_all()?;
            draft.persist(file)?;
            Ok(())
        }
    });
    written.map_err(|why| cannot_write(path, why))
}
