//! The command as a solver of AMPL's protocol. The Python tests drive it from Pyomo.
#![cfg(feature = "cli")]

use std::f64::consts::FRAC_1_SQRT_2;
use std::process::Command;

/// The exit status, what it printed, and the solution file.
fn solved(model: &str, arguments: &[&str], variable: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.nl"), model).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sa-jit"));
    let output = command
        .args(["m", "-AMPL"])
        .args(arguments)
        .env("sa_jit_options", variable)
        .current_dir(&folder)
        .output()
        .unwrap();
    let solution = std::fs::read_to_string(folder.path().join("m.sol")).unwrap_or_default();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), solution)
}

const DISC: &str = include_str!("data/disc.nl");

#[test]
fn the_solution_file_has_options_duals_values_and_a_code() {
    for model in [DISC.into(), DISC.replace('\n', "\r\n")] {
        let (status, printed, solution) = solved(&model, &["prove=1"], "seed 3  time = 20");
        let (message, rest) = solution.split_once("\n\nOptions\n3\n1\n1\n0\n1\n1\n2\n2\n").unwrap();
        assert!(status == 0 && printed.trim() == message && message.contains("optimum, proved"), "{printed}");
        let numbers: Vec<f64> = rest.strip_suffix("objno 0 0\n").unwrap().lines().map(|x| x.parse().unwrap()).collect();
        assert!(numbers.len() == 3 && numbers.iter().all(|x| (x + FRAC_1_SQRT_2).abs() < 1e-6), "{solution}");
    }
}

#[test]
fn contradictory_bounds_are_infeasible() {
    let (status, _, solution) = solved(&DISC.replace("b\n3\n", "b\n0 2 1\n"), &[], "");
    assert!(status == 0 && solution.ends_with("objno 0 200\n"), "{solution}");
}

#[test]
fn bad_options_and_files_are_named() {
    for (model, option, cause) in [
        (DISC, "json=1", "`json`"),
        (DISC, "time=soon", "soon"),
        (DISC, "prove=2", "`prove`"),
        (&DISC[..150], "", "cut short"),
    ] {
        let (status, printed, solution) = solved(model, &[], option);
        assert!(status == 2 && printed.contains(cause) && solution.is_empty(), "{printed}");
    }
}

#[test]
fn a_lone_v_gives_the_version() {
    let output = Command::new(env!("CARGO_BIN_EXE_sa-jit")).arg("-v").output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stdout, concat!("sa-jit ", env!("CARGO_PKG_VERSION"), "\n").as_bytes());
}

/// Of two variables with no linear terms in the objective. The last `integers` of them are whole.
fn small(rows: usize, integers: usize, segments: &str) -> String {
    let entries = 2 * rows;
    let header =
        format!("g3 1 1 0|2 {rows} 1 0 0|{rows} 1|0 0|2 2 2|0 0 0 1|0 0 {integers} 0 0|{entries} 0|0 0|0 0 0 0 0");
    format!("{header}|{segments}|").replace('|', "\n")
}

/// The result code, and the values of the two variables.
fn ending(model: &str, options: &[&str]) -> (u32, [f64; 2]) {
    let (_, printed, solution) = solved(model, options, "threads=1");
    let last: Vec<&str> = solution.lines().rev().take(3).collect();
    let number = |line: &str| line.parse().unwrap_or_else(|_| panic!("{printed}"));
    (last[0].strip_prefix("objno 0 ").unwrap().parse().unwrap(), [number(last[2]), number(last[1])])
}

#[test]
fn a_negative_base_has_its_whole_powers() {
    for integers in [1, 0] {
        let (code, point) = ending(&small(0, integers, "O0 0|o5|v0|v1|b|0 -2 1|0 1 3"), &[]);
        assert!(code < 100 && point == [-2.0, 3.0], "{code} at {point:?}");
    }
}

#[test]
fn both_ends_of_a_range_are_decimals() {
    // Only (1, 1) is allowed. As a double, 0.3 is below 0.1 + 0.2, and 0.1 is above a tenth.
    for (ends, factors) in [("0.25 0.3", "0 0.1|1 0.2"), ("0.1 0.12", "0 0.3|1 -0.2"), ("-0.3 -0.25", "0 -0.1|1 -0.2")]
    {
        let segments = format!("C0|n0|O0 0|o0|v0|v1|r|0 {ends}|b|0 0 2|0 0 2|J0 2|{factors}");
        assert_eq!(ending(&small(1, 2, &segments), &["prove=1"]), (0, [1.0, 1.0]), "{ends}");
    }
}

#[test]
fn a_start_without_a_value_is_not_used() {
    let entropy = "C0|n0|O0 0|o0|o2|v0|o43|v0|o2|v1|o43|v1|x2|0 0|1 0|r|4 1|b|2 0|2 0|J0 2|0 1|1 1";
    for option in ["prove=0", "prove=1"] {
        let (code, point) = ending(&small(1, 0, entropy), &[option]);
        assert!(code < 100 && point.iter().all(|x| (x - 0.5).abs() < 1e-6), "{code} at {point:?}");
    }
}
