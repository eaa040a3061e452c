//! The examples in the README and the manual run, and print what they show.
#![cfg(feature = "cli")]

use std::path::{Path, PathBuf};
use std::process::Command;

/// Digits of a timing, and of a statistic that depends on the processor, are not compared.
fn is_steady(line: &&str) -> bool {
    !["Took ", "chains ended", "independent searches"].iter().any(|word| line.contains(word))
}

/// Whether `printed` is the line `shown`, in which `...` stands for any text.
fn matches(shown: &str, printed: &str) -> bool {
    match shown.split_once("...") {
        None => shown == printed,
        Some((start, rest)) => printed
            .strip_prefix(start)
            .is_some_and(|after| rest.is_empty() || after.char_indices().any(|(at, _)| matches(rest, &after[at..]))),
    }
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = std::fs::read_dir("docs").unwrap().map(|page| page.unwrap().path());
    files.filter(|page| page.extension().is_some_and(|kind| kind == "md")).chain(["README.md".into()])
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-').collect()
    };
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        // Odd pieces between backticks are code, where `](` is no link.
        for link in text.split('`').step_by(2).flat_map(|prose| prose.split("](").skip(1)) {
            let link = link.split(')').next().unwrap();
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = std::fs::read_to_string(target).unwrap_or_else(|_| panic!("{page:?} links to {link}"));
            let found = target.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(heading.is_empty() || found, "{page:?} links to {link}");
        }
    }
}

#[test]
fn each_example_prints_what_the_page_shows() {
    let folder = Path::new(env!("CARGO_BIN_EXE_sa-jit")).parent().unwrap();
    let text: String = pages().map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<&str> = blocks.flat_map(|block| block.split("$ ").skip(1)).collect();
    assert!(examples.len() >= 5);
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap();
        let output = Command::new("/bin/sh").args(["-c", command]).env("PATH", folder).output().unwrap();
        assert!(output.status.success(), "{command}");
        let printed = String::from_utf8(output.stdout).unwrap();
        let mut printed = printed.lines();
        for line in shown.lines().filter(is_steady).filter(|&line| line != "...") {
            assert!(printed.any(|printed| matches(line, printed)), "{command} did not print\n{line}");
        }
    }
}
