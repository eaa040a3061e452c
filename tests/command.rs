//! The command line, as a script sees it.
#![cfg(feature = "cli")]

mod program;

use program::{WELLS, json, json_with_input, number, sa_jit};
use serde_json::Value;
use std::io::Write;

#[test]
fn the_scheme_finds_both_wells_at_every_vector_width() {
    for width in ["", "avx2", "baseline"] {
        let output = sa_jit(&[WELLS, "--E", "1.2", "--json"]).env("SA_JIT_SIMD", width).output().unwrap();
        let out: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!((number(&out["point"]["x"]) + 1.264458978647181).abs() < 1e-14);
        assert!((number(&out["minima"][1]["value"]) + 1.64842513146686).abs() < 1e-13);
    }
}

#[test]
fn the_thread_count_does_not_change_the_result() {
    let text = "x^2 + y^2 - 3cos(5x) - 3cos(5y) + 0.1x y";
    for flags in [&["--E", "0.5", "--chains", "1000", "--steps", "3000"][..], &["--method", "exchange"], &[]] {
        let [one, three] = ["1", "3"].map(|threads| json(&[&[text, "--threads", threads], flags].concat()).1);
        assert_eq!((&one["minima"], &one["run"]["history"]), (&three["minima"], &three["run"]["history"]));
    }
}

#[test]
fn verdicts_need_no_threshold() {
    for (text, verdict) in [
        ("x^4", "degenerate"),
        ("1e-9x^2 + 1e9y^2", "nondegenerate"),
        ("abs(x)", "nonsmooth"),
        ("-x^2 + x^4", "nondegenerate"),
    ] {
        assert_eq!(json(&[text, "--E", "1"]).1["hessian"]["verdict"], verdict, "{text}");
    }
}

#[test]
fn a_start_on_a_saddle_does_not_end_there() {
    let (_, out) = json(&[
        "x^2 + (y^2 - 1)^2",
        "--E",
        "1e-300",
        "--start",
        "x=0",
        "--start",
        "y=0",
        "--chains",
        "1",
        "--steps",
        "1",
    ]);
    assert!(out["minima"].as_array().unwrap().iter().all(|minimum| minimum["value"] == 0.0));
}

#[test]
fn a_maximum_is_described_as_typed() {
    let (_, out) = json_with_input(&["-", "--set", "a=3"], "\u{feff}a = 1\r\nmaximize 5 - (x - a)^2\r\n");
    assert_eq!((number(&out["value"]), number(&out["point"]["x"])), (5.0, 3.0));
    assert_eq!((number(&out["hessian"]["eigenvalues"][0]), &out["hessian"]["index"]), (-2.0, &1.into()));
}

#[test]
fn bad_flags_are_refused_as_json() {
    let flags = [
        ["--E", "-1"],
        ["--E", "nan"],
        ["--chains", "0"],
        ["--theta", "2"],
        ["--set", "b=1"],
        ["--start", "y=1"],
        ["--start", "x=9"],
        ["--method", "fast"],
    ];
    for flag in flags {
        let (status, out) = json(&[&["x^2; x in [-1, 1]"], &flag[..]].concat());
        assert!(status == 2 && out["error"]["message"].is_string(), "{flag:?}");
    }
}

#[test]
fn a_target_out_of_reach_still_prints_the_best() {
    let (status, out) = json(&[WELLS, "--target", "-3", "--time", "0.1"]);
    assert_eq!((status, number(&out["value"]).floor()), (3, -3.0));
}

#[test]
fn a_closed_pipe_is_not_a_crash() {
    let mut child = sa_jit(&["-"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(WELLS.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn cancelling_keeps_the_best_so_far() {
    let options = sa_jit::Options::new().e(1.0).steps(1 << 40).on_progress(|_| false);
    let solution = sa_jit::Problem::parse(WELLS).unwrap().minimize(&options).unwrap();
    assert_eq!((solution.run().stop(), solution.value().map(f64::floor)), (sa_jit::Stop::Interrupted, Some(-3.0)));
}

#[test]
fn slips_are_not_minimised_as_variables() {
    for (arguments, hint) in
        [(&["landscap", "x^2"][..], "landscape"), (&["wells.txt"], ".sa"), (&["x^2", "+", "3"], "quotes")]
    {
        let (status, out) = json(arguments);
        assert!(status == 2 && out["error"]["help"].as_str().unwrap().contains(hint), "{out}");
    }
    assert_eq!(json(&[WELLS, "--time", "1000", "--E", "1", "--plot", "/no/such/folder/a.svg"]).0, 2);
}

#[test]
fn completions_and_the_manual_know_the_flags_of_every_command() {
    for (arguments, flag) in [(&["completions", "bash"][..], "--absolute-sigma"), (&["man"], r"absolute\-sigma")] {
        let (status, out) = program::text(arguments);
        assert!(status == 0 && out.contains(flag) && out.contains("landscape"), "{arguments:?}");
    }
}

#[test]
fn tables_are_read_as_spreadsheets_save_them() {
    let text = "t (\u{b5}s)\ty\r\n1\t2\r\n2\t4\r\n";
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = text.chars().map(|character| character as u8).collect();
    // The character that is lost from Latin-1 is in no name.
    for bytes in [utf16, latin1] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let (_, fit) = json(&["fit", "y ~ a t", file.path().to_str().unwrap()]);
        assert!((number(&fit["parameters"]["a"]) - 2.0).abs() < 1e-12);
        assert_eq!(fit["warnings"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn messages_spell_options_as_flags() {
    for (arguments, advice) in [
        (&["sum(x[i], i = 1..n)"][..], "or with --set n=10"),
        (&["eval", "x[1] y", "--at", "y=1"], "as in --at 'x[1]=1'"),
        (&["w[1..2] in [0, 1]; w' C w"], "give --data C=FILE"),
        (&["fit", "u ~ a time", "examples/decay.csv"], "use --column x=\"Its header\" or --column x=1"),
        (&["x^2 + y^2 + z^2", "--method", "control"], "`--method control` needs"),
        (&["x^2 + a", "--sweep", "a=0,1", "--stats"], "add --json"),
    ] {
        let output = program::sa_jit(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(advice) && output.status.code() == Some(2), "{message}");
    }
}
