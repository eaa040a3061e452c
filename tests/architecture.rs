//! Imports go one way: a module imports only those listed before it in `src/lib.rs`, and no siblings form a circle.
//! Only the command line names flags.
//!
//! The sources are read as text. Unit tests may import anything, and a directory's own `mod.rs` is not a sibling of its
//! files, but a name that it re-exports counts as an import of the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A path from the crate's root, such as `["fit", "search"]`.
type Name = Vec<String>;
/// Each file's code, by its module.
type Sources = BTreeMap<Name, String>;

fn read(directory: &Path, module: &[String], sources: &mut Sources) {
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module, &[stem.into()]].concat();
        if ["main", "tests", "testing"].contains(&stem) {
            continue;
        } else if path.is_dir() {
            read(&path, &inner, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|&line| line != "mod tests {");
            let code: Vec<&str> = lines.map(|line| line.split("//").next().unwrap()).collect();
            let name = if ["mod", "lib"].contains(&stem) { module.to_vec() } else { inner };
            sources.insert(name, code.join("\n"));
        }
    }
}

fn sources() -> Sources {
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
    sources
}

/// Adds the paths that `text` begins with, such as `super::{a, b::C}`, and returns the rest of the text.
fn paths<'a>(text: &'a str, mut name: Name, found: &mut Vec<Name>) -> &'a str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        loop {
            rest = paths(rest, name.clone(), found);
            let end = rest.find([',', '}']).unwrap();
            if rest[end..].starts_with('}') {
                return &rest[end + 1..];
            }
            rest = &rest[end + 1..];
        }
    }
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    match word {
        "crate" => name.clear(),
        "super" => drop(name.pop()),
        "self" | "" => {}
        _ => name.push(word.into()),
    }
    if let Some(rest) = rest.strip_prefix("::") {
        return paths(rest, name, found);
    }
    found.push(name);
    rest
}

/// The module whose file defines a name.
fn home(name: &[String], sources: &Sources) -> Name {
    let depth = (0..=name.len()).rfind(|&depth| sources.contains_key(&name[..depth])).unwrap();
    let module = &name[..depth];
    let mut exported = Vec::new();
    for line in sources[module].split("\npub").skip(1) {
        if let Some((visibility, rest)) = line.split_once(" use ")
            && ["", "(crate)", "(super)"].contains(&visibility)
        {
            paths(rest, module.to_vec(), &mut exported);
        }
    }
    match exported.iter().find(|source| source.last() == name.get(depth) && source.len() != depth + 1) {
        Some(source) if sources.contains_key(&source[..source.len() - 1]) => home(source, sources),
        _ => module.to_vec(),
    }
}

/// Each pair of siblings of which the first, or a file under it, imports from the second or a file under that.
fn imports(sources: &Sources) -> BTreeSet<(Name, Name)> {
    let mut pairs = BTreeSet::new();
    for (module, code) in sources {
        let mut names = Vec::new();
        for (at, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
            if !code[..at].ends_with(|c: char| c.is_alphanumeric() || "_:".contains(c)) {
                paths(&code[at..], module.clone(), &mut names);
            }
        }
        for other in names.iter().map(|name| home(name, sources)) {
            if let Some(fork) = module.iter().zip(&other).position(|(a, b)| a != b) {
                pairs.insert((module[..=fork].to_vec(), other[..=fork].to_vec()));
            }
        }
    }
    pairs
}

/// The imports that lie on a circle, or between two.
fn circles(sources: &Sources) -> Vec<String> {
    let mut pairs: BTreeSet<(String, String)> =
        imports(sources).iter().map(|(from, to)| (from.join("/"), to.join("/"))).collect();
    loop {
        let (importers, imported): (BTreeSet<String>, BTreeSet<String>) = pairs.iter().cloned().unzip();
        let before = pairs.len();
        pairs.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if pairs.len() == before {
            return pairs.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

/// The imports of a top-level module that the root lists after the importer.
fn backward(sources: &Sources) -> Vec<String> {
    let place = |module: &Name| sources[&Name::new()].find(&format!("mod {};", module[0])).unwrap();
    let wrong = imports(sources).into_iter().filter(|(from, to)| from.len() == 1 && place(to) > place(from));
    wrong.map(|(from, to)| format!("{} -> {}", from[0], to[0])).collect()
}

#[test]
fn modules_import_only_those_listed_before_them() {
    assert_eq!(backward(&sources()), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = sources();
    assert!(imports(&sources).len() > 100, "the sources were not read");
    assert_eq!(circles(&sources), [""; 0]);
}

/// The lines of code with two dashes before a letter or a placeholder, which can stand only in a string.
fn flags(code: &str) -> Vec<&str> {
    let names_a_flag =
        |line: &&str| line.split("--").skip(1).any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '{'));
    code.lines().filter(names_a_flag).collect()
}

#[test]
fn only_the_command_line_names_flags() {
    let (cli, library): (Sources, Sources) =
        sources().into_iter().partition(|(module, _)| module.starts_with(&["cli".into()]));
    assert!(cli.values().flat_map(|code| flags(code)).count() > 10, "flags are not seen");
    assert_eq!(library.values().flat_map(|code| flags(code)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn faults_are_seen_through_braces_inline_paths_and_re_exports() {
    let files = [
        ("", "mod a;\nmod b;"),
        ("a", "fn f() { crate::b::g() }"),
        ("b", "mod x;\npub use x::{Other, X};"),
        ("b x", "use super::{\n    y::{self, Y},\n    w,\n};"),
        ("b y", "use super::z::Z;"),
        ("b z", "use crate::b::X;"),
        ("b w", ""),
    ];
    let sources = files.map(|(name, code)| (name.split_whitespace().map(String::from).collect(), code.into())).into();
    assert_eq!(backward(&sources), ["a -> b"]);
    assert_eq!(circles(&sources), ["b/x -> b/y", "b/y -> b/z", "b/z -> b/x"]);
}
