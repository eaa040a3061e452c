//! Files are written whole or not at all, and reading heeds the time limit and Ctrl-C.
#![cfg(all(feature = "cli", target_os = "linux"))]

mod program;

use program::{WELLS, json, number, sa_jit};
use serde_json::Value;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command};
use tempfile::TempDir;

const SAMPLE: [&str; 6] = ["sample", "x^2", "--tau", "1", "--chains", "200"];

fn folder<const N: usize>(names: [&str; N]) -> (TempDir, [String; N]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = names.map(|name| folder.path().join(name).to_str().unwrap().into());
    (folder, paths)
}

fn sample_with<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&SAMPLE, flags].concat()
}

fn assert_fails((status, out): (i32, Value), cause: &str) {
    assert!(status == 2 && out["error"]["message"].as_str().unwrap().contains(cause), "{status} {out}");
}

fn make_pipe(path: &str) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// Leaves standard input open.
fn outcome(mut child: Child) -> (Option<i32>, Value) {
    let _input = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    for flag in ["--out", "--plot"] {
        let (folder, [path]) = folder(["old.svg"]);
        fs::write(&path, "old").unwrap();
        // Past the limit on a file's size, writing fails as on a full disk.
        let limited = ["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_sa-jit")];
        let output = Command::new("sh").args(limited).args(sample_with(&[flag, &path])).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_refused_problem_keeps_the_old_file() {
    let (_folder, [path]) = folder(["old.csv"]);
    fs::write(&path, "old").unwrap();
    assert_eq!(json(&["sample", "x^", "--tau", "1", "--out", &path]).0, 2);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
}

#[test]
fn a_full_device_is_reported_beside_the_result_and_spares_the_other_file() {
    let (_folder, [picture]) = folder(["a.svg"]);
    let (status, out) = json(&sample_with(&["--out", "/dev/full", "--plot", &picture]));
    assert_eq!(out["variables"][0], "x");
    assert_fails((status, out), "/dev/full");
    assert!(fs::read_to_string(picture).unwrap().trim_end().ends_with("</svg>"));
}

#[test]
fn an_input_is_never_overwritten() {
    let (_folder, [problem, table, link]) = folder(["a.sa", "a.csv", "link.svg"]);
    fs::write(&problem, "x^2").unwrap();
    fs::write(&table, "t,y\n1,2\n2,4\n").unwrap();
    symlink(&table, &link).unwrap();
    assert_fails(json(&["sample", &problem, "--tau", "1", "--out", &problem]), "an input");
    assert_fails(json(&sample_with(&["--data", &table, "--out", &table])), "an input");
    assert_fails(json(&["fit", "y ~ a t", &table, "--plot", &link]), "an input");
    let mut piped = sa_jit(&sample_with(&["--data", "-", "--out", &table]));
    assert_eq!(piped.stdin(File::open(&table).unwrap()).output().unwrap().status.code(), Some(2));
    assert_fails(json(&sample_with(&["--out", &link, "--plot", &link])), "two outputs");
    assert_eq!([problem, table].map(|path| fs::read_to_string(path).unwrap()), ["x^2", "t,y\n1,2\n2,4\n"]);
}

#[test]
fn a_replaced_file_keeps_its_link_and_its_permissions() {
    let (_folder, [file, link]) = folder(["a.csv", "link.csv"]);
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("a.csv", &link).unwrap();
    assert_eq!(json(&sample_with(&["--out", &link])).0, 0);
    assert!(fs::read_to_string(&file).unwrap().starts_with("x\n") && fs::read_link(link).is_ok());
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_named_pipe_is_written_if_it_has_a_reader_and_is_otherwise_given_up() {
    let (_folder, [pipe]) = folder(["pipe"]);
    make_pipe(&pipe);
    let arguments = sample_with(&["--out", &pipe]);
    assert_fails(json(&arguments), "nothing is reading");
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        move || fs::read_to_string(pipe).unwrap()
    });
    assert_eq!(json(&arguments).0, 0);
    assert!(reader.join().unwrap().lines().count() > 200);
}

#[test]
fn a_closed_or_full_standard_output_skips_no_file() {
    for is_full in [false, true] {
        let (_folder, [draws, picture, swept]) = folder(["a.csv", "a.svg", "b.svg"]);
        let sweep = vec!["(x - a)^2 + a", "--sweep", "a=1,2,3", "--plot", &swept];
        for arguments in [sample_with(&["--out", &draws, "--plot", &picture]), sweep] {
            let mut command = sa_jit(&arguments);
            if is_full {
                command.stdout(File::options().write(true).open("/dev/full").unwrap());
            } else {
                command.stdout(std::io::pipe().unwrap().1);
            }
            assert_eq!(command.output().unwrap().status.code(), Some(if is_full { 2 } else { 0 }));
        }
        assert!([draws, picture, swept].iter().all(|path| fs::metadata(path).unwrap().len() > 1000));
    }
}

#[test]
fn each_table_gives_its_columns() {
    let (_folder, [first, second]) = folder(["a.csv", "b.csv"]);
    fs::write(&first, "id,u\n1,2\n2,4\n").unwrap();
    fs::write(&second, "id,v\n1,10\n2,20\n3,30\n").unwrap();
    let with_both = |text| json(&[text, "--data", &first, "--data", &second]);
    let (_, out) = with_both("x^2 + sum(u[i], i = 1..len(u)) + sum(v[i], i = 1..len(v))");
    assert_eq!(number(&out["value"]), 66.0);
    assert_fails(with_both("(x - id[1])^2"), "`id`");
    assert_fails(with_both("(x - len(id))^2"), "`id`");
}

#[test]
fn the_time_limit_ends_a_wait_for_input() {
    let (_folder, [pipe]) = folder(["pipe"]);
    make_pipe(&pipe);
    for arguments in [&["-"][..], &["fit", "y ~ a x", "-"], &[WELLS, "--data", &pipe]] {
        let (status, out) = outcome(sa_jit(arguments).args(["--time", "0.05", "--json"]).spawn().unwrap());
        assert_eq!((status, &out["status"]), (Some(3), &"not_found".into()));
    }
}

#[test]
fn the_time_limit_ends_an_expansion() {
    let (status, out) = json(&["sum(sin(x + sqrt(i))^2, i = 1..3000000)", "--time", "0.01"]);
    assert!(status == 3 && out["error"]["message"].as_str().unwrap().contains("being read"), "{out}");
}

#[test]
fn ctrl_c_ends_a_wait_for_input() {
    let mut child = sa_jit(&["-", "--json"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"x^2 +").unwrap();
    // The handler's thread shows that the signal will be caught.
    let is_handler = |task: fs::DirEntry| fs::read(task.path().join("comm")).is_ok_and(|name| name == b"ctrl-c\n");
    let is_ready = (0..2000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten().any(is_handler)
    });
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let (status, out) = outcome(child);
    assert_eq!((is_ready, status, &out["status"]), (true, Some(130), &"not_found".into()));
}

#[test]
fn what_is_too_large_is_refused_before_the_time_can_run_out() {
    let (_folder, [table]) = folder(["large.csv"]);
    File::create(&table).unwrap().set_len(513 << 20).unwrap();
    assert_fails(json(&["fit", "y ~ a x", &table]), "longer than 512 MiB");
    // Written out, this would run out of time long before it reached the limit.
    assert_fails(json(&["sum(sum((x - i*j)^2, i = 1..2001), j = 1..2001)", "--time", "0.5"]), "terms");
}
