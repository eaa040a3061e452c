//! Input that is too large is refused, none makes a command panic, and users' text stays text.

mod program;

use program::{json, sa_jit, text};
use sa_jit::Problem;

#[test]
fn constraints_that_share_a_long_sum_are_refused() {
    let text = "s = sum(x[i]^2, i = 1..20000); minimize x[1]; subject to x[i] <= s, i = 1..20000";
    assert!(Problem::parse(text).unwrap_err().message().contains("operations in all"));
}

#[test]
fn a_large_product_that_fits_has_all_its_terms() {
    let problem = Problem::parse("var A[1..50, 1..50]; sum(A A)").unwrap();
    assert_eq!(problem.value(&[2.0; 2500]).unwrap(), 4.0 * 50.0 * 2500.0);
}

#[test]
fn no_command_panics_on_an_undefined_constant() {
    let methods = ["langevin", "underdamped", "exchange", "infinite-swapping", "levy", "state-dependent", "control"];
    let mut commands = vec![vec!["--E", "auto"], vec!["prove"], vec!["landscape"], vec!["sample", "--tau", "1"]];
    commands.extend([vec!["tail", "--E", "1"], vec!["tail", "--exact", "--E", "1"], vec!["solve"]]);
    commands.extend(methods.map(|method| vec!["--method", method]));
    for formula in ["sqrt(-1)", "maximize 0/0"] {
        for command in &commands {
            let (status, _) = text(&[&command[..], &[formula]].concat());
            assert!(matches!(status, 0..=2), "{command:?} {formula}: {status}");
        }
    }
    let (status, result) = json(&["sqrt(-1)", "--E", "1"]);
    assert_eq!((status, result["status"].as_str()), (1, Some("undefined")));
}

#[test]
fn a_sweep_goes_on_past_an_undefined_row() {
    let (status, rows) = text(&["a = 1; sqrt(a)", "--E", "1", "--sweep", "a=4,-1,9"]);
    let starts: Vec<Vec<&str>> = rows.lines().skip(1).map(|row| row.split(',').take(3).collect()).collect();
    assert_eq!(status, 0);
    assert_eq!(starts, [["4", "minimum", "2"], ["-1", "undefined", ""], ["9", "minimum", "3"]]);
}

/// Minimises `x^2`.
const SQUARE: &str = "g3 1 1 0\n1 0 1 0 0\n0 1\n0 0\n0 1 0\n0 0 0 1\n0 0 0 0 0\n0 1\n0 0\n0 0 0 0 0\n\
                      O0 0\no5\nv0\nn2\nb\n3\nk0\nG0 1\n0 0\n";

/// The output, the errors and the file `out` of a command on that model, whose variable has this name.
fn with_name(name: &str, arguments: &[&str]) -> [String; 3] {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.nl"), SQUARE).unwrap();
    std::fs::write(folder.path().join("m.col"), name).unwrap();
    let output = sa_jit(&[arguments, &["m.nl"]].concat()).current_dir(&folder).output().unwrap();
    let file = ["out.svg", "out.csv"].iter().find_map(|name| std::fs::read(folder.path().join(name)).ok());
    [output.stdout, output.stderr, file.unwrap_or_default()].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn control_characters_are_spelt_out() {
    let (name, spelt) = ("a\u{1b}[2J\u{9b}b", r"a\u001b[2J\u009bb");
    let [report, _, picture] = with_name(name, &["prove", "--plot", "out.svg"]);
    let [_, refusal, _] = with_name(name, &["--start", "other=1"]);
    for text in [report, picture, refusal] {
        assert!(text.contains(spelt) && !text.contains(['\u{1b}', '\u{9b}']), "{text}");
    }
    let [json, ..] = with_name(name, &["--json"]);
    assert!(json.contains(spelt));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["variables"][0], name);
}

#[test]
fn names_stay_text_in_csv_headers() {
    let [sweep, ..] = with_name("=1+1", &["--sweep", "seed=1,2"]);
    let [.., trace] = with_name("=1+1", &["--E", "1", "--steps", "10", "--trace", "out.csv"]);
    for table in [sweep, trace] {
        assert!(table.lines().next().unwrap().split(',').any(|header| header == "'=1+1"), "{table}");
    }
}
