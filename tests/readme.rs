//! The examples in the README and the manual run, and print what they show.
#![cfg(feature = "cli")]

use std::path::Path;
use std::process::Command;

/// Digits of a timing, and of a statistic that depends on the processor, are not compared.
fn is_steady(line: &&str) -> bool {
    !["Took ", "chains ended", "independent searches"].iter().any(|word| line.contains(word))
}

#[test]
fn each_example_prints_what_the_page_shows() {
    let folder = Path::new(env!("CARGO_BIN_EXE_sa-jit")).parent().unwrap();
    let pages = std::fs::read_dir("docs").unwrap().map(|page| page.unwrap().path()).chain(["README.md".into()]);
    let text: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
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
            assert!(printed.any(|printed| printed == line), "{command} did not print\n{line}");
        }
    }
}
