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
fn a_lone_v_gives_the_version_and_is_still_a_formula() {
    let output = Command::new(env!("CARGO_BIN_EXE_sa-jit")).arg("-v").output().unwrap();
    assert!(output.stderr.starts_with(concat!("sa-jit ", env!("CARGO_PKG_VERSION")).as_bytes()));
    assert!(output.stdout.starts_with(b"no minimum"));
}
