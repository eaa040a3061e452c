//! Output that repeats, problems from streams, and what the pictures show.
#![cfg(feature = "cli")]

mod program;

use program::{WELLS, json, number, sa_jit, text};
use sa_jit::{Proof, Solution};

#[test]
fn the_timing_goes_to_standard_error() {
    for command in
        [&[WELLS][..], &["prove", WELLS], &["solve", "x^2 = 2"], &["sample", WELLS, "--tau", "1", "--steps", "200"]]
    {
        let output = sa_jit(command).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("Took "), "{command:?}");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), text(command).1);
        let quiet = [command, &["--no-times", "--json", "--stats"]].concat();
        assert!(!text(&quiet).1.contains("seconds"), "{command:?}");
    }
}

#[test]
fn json_without_times_repeats_and_opens() {
    let arguments = ["(seconds - 2)^2", "--json", "--no-times"];
    let (_, printed) = text(&arguments);
    assert_eq!(printed, text(&arguments).1);
    let solution = Solution::from_json(&printed).unwrap();
    assert_eq!((solution.point().unwrap().as_slice(), solution.to_json().as_str()), (&[2.0][..], printed.trim_end()));
    assert!(Proof::from_json(&text(&["prove", WELLS, "--json", "--no-times"]).1).unwrap().proved());
}

#[cfg(unix)]
#[test]
fn the_example_suite_of_snapshots_passes() {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_sa-jit")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let output =
        std::process::Command::new("sh").arg("examples/snapshots/check.sh").env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[cfg(unix)]
#[test]
fn a_problem_is_read_from_a_stream() {
    for path in ["/dev/stdin", "/dev/fd/0"] {
        assert_eq!(number(&program::json_with_input(&[path], "(x - 1)^2 + 3").1["value"]), 3.0);
    }
}

#[test]
fn a_logarithmic_sweep_has_round_values() {
    let (_, rows) = text(&["(x - a)^2", "--sweep", "a=1e-3:1e3:7:log"]);
    let values: Vec<f64> = rows.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap()).collect();
    assert_eq!(values, [0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]);
    assert_eq!(json(&["(x - a)^2", "--sweep", "a=0:1:3:log"]).0, 2);
}

#[test]
fn swept_tails_are_compared_at_the_same_times() {
    let (_, rows) = text(&["tail", WELLS, "--E", "2", "--sweep", "theta=0.3,0.9", "--json"]);
    let times =
        |row: &str| sa_jit::Tail::from_json(row).unwrap().tail().iter().map(|point| point.t()).collect::<Vec<_>>();
    let [first, second] = &rows.lines().map(times).collect::<Vec<_>>()[..] else { panic!("{rows}") };
    assert!(first == second && !first.is_empty(), "{first:?} {second:?}");
}

/// The words of a picture, and how many points its lines have.
fn picture(arguments: &[&str]) -> (Vec<String>, usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("p.svg");
    assert_eq!(text(&[arguments, &["--plot", path.to_str().unwrap()]].concat()).0, 0, "{arguments:?}");
    let svg = std::fs::read_to_string(path).unwrap();
    let points = svg.lines().filter(|line| line.starts_with("<polyline")).map(|line| line.matches(',').count()).sum();
    (svg.lines().filter(|line| !line.starts_with('<')).map(String::from).collect(), points)
}

#[test]
fn each_kind_of_problem_has_its_picture() {
    for (arguments, words, least_points) in [
        (&[WELLS][..], &["x", "global minimum, proved"][..], 500),
        (&["maximize u v; subject to u^2 + v^2 <= 1"], &["u", "v"], 2000),
        (&["sum((w[i] - i^2)^2, i = 3..60)"], &["w", "index"], 58),
        (&["(p - 1)^2 + (q - p)^2 + (r - q)^4"], &["p", "q", "r", "proved bound"], 500),
        (&[WELLS, "--E", "1.2"], &["E*", "% of chains", "temperature"], 500),
    ] {
        let (found, points) = picture(arguments);
        let is_there = |word: &&str| found.iter().any(|line| line == word || (word.len() > 5 && line.ends_with(word)));
        assert!(words.iter().all(is_there) && points >= least_points, "{arguments:?}: {found:?}, {points}");
    }
}

#[test]
fn a_table_after_a_formula_is_pointed_to_its_option() {
    let output = sa_jit(&["sum((counts - m)^2)", "examples/decay.csv"]).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("`--data examples/decay.csv`"));
}
