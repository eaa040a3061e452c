//! How formulas are read, differentiated, reported and refused.

use sa_jit::{Options, Problem};
use std::fs::read_to_string;

#[test]
fn expressions() {
    insta::glob!("expressions/*.sa", |path| {
        let problem = Problem::parse(&read_to_string(path).unwrap()).unwrap();
        let at: Vec<(&str, f64)> = problem.variables().iter().map(String::as_str).zip([0.25, 0.75]).collect();
        let report = problem.minimize(&Options::new()).unwrap().to_string();
        // The closing lines count work, which differs in the last digits from one processor to another.
        let answer: Vec<&str> =
            report.lines().take_while(|line| !line.contains("evidence") && !line.starts_with("Took")).collect();
        insta::assert_snapshot!(format!("{problem}\n\n{}\n{}", problem.eval(&at).unwrap(), answer.join("\n")));
    });
}

#[test]
fn errors() {
    insta::glob!("errors/*.sa", |path| {
        insta::assert_snapshot!(Problem::parse(&read_to_string(path).unwrap()).unwrap_err());
    });
}

/// What a hint offers to be typed: each quotation after one of these words, and its alternatives.
fn proposals(help: &str) -> Vec<&str> {
    let (pieces, mut found, mut is_offered) = (help.split('`').collect::<Vec<_>>(), Vec::new(), false);
    for pair in pieces.chunks_exact(2) {
        let offers = ["write ", "written ", "mean ", "as in ", "declare ", "minimise ", "example ", "try "];
        is_offered = offers.iter().any(|word| pair[0].ends_with(word)) || (is_offered && pair[0].ends_with("or "));
        found.extend((is_offered && pair[1].contains(char::is_alphanumeric)).then_some(pair[1]));
    }
    found
}

#[test]
fn no_hint_is_itself_refused() {
    let mut tried = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/errors")).unwrap() {
        let refusal = Problem::parse(&read_to_string(file.unwrap().path()).unwrap()).unwrap_err();
        for proposal in proposals(refusal.help().unwrap_or_default()) {
            // It is a formula, a statement about the names in it, or a system of equations.
            let names: Vec<&str> = ["a", "b", "p", "x", "y", "w", "n", "s", "bx", "sinx"]
                .into_iter()
                .filter(|name| proposal.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name))
                .collect();
            let index = if proposal.contains("[0]") { 0 } else { 1 };
            let indexed = |name: &&str| {
                if proposal.contains(&format!("{name}[")) { format!("{name}[{index}]") } else { name.to_string() }
            };
            let objective = names.iter().map(indexed).collect::<Vec<_>>().join(" + ");
            let is_read = match proposal.strip_prefix("sa-jit solve ") {
                Some(system) => Problem::builder(system.trim_matches('"')).solve(&Options::new()).is_ok(),
                None => Problem::parse(proposal)
                    .or_else(|_| Problem::parse(&format!("minimize {objective}; {proposal}")))
                    .or_else(|_| {
                        Problem::parse(&format!(
                            "binary y; var a[1..2], b[1..2]; minimize x + y + sum(a + b); {}",
                            proposal.replace("...", "x <= 1")
                        ))
                    })
                    .is_ok(),
            };
            assert!(is_read, "`{proposal}` is refused, but is proposed by\n{refusal}");
            tried += 1;
        }
    }
    assert!(tried >= 20, "{tried}");
}
