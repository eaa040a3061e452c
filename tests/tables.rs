//! Tables as instruments and spreadsheets save them, and the table that a fit writes. Each holds the line 1.5 + 0.5 x.
#![cfg(feature = "cli")]

mod program;

use sa_jit::{Error, Fit, Options, Problem, Table};

const WORKBOOK: &[u8] = include_bytes!("data/line.xlsx");

fn fit(model: &str, table: Result<Table, Error>) -> Result<Fit, Error> {
    Problem::builder(model).data(table?).fit(&Options::new())
}

#[track_caller]
fn assert_line(model: &str, table: Result<Table, Error>) -> Fit {
    let found = fit(model, table).unwrap();
    assert!(found.parameters().as_slice().iter().zip([1.5, 0.5]).all(|(a, b)| (a - b).abs() < 1e-9), "{found}");
    found
}

#[test]
fn the_block_with_the_models_columns_is_read() {
    for text in [
        "Gain 2.5\nPoints: 3\nRange 0 2\n\nx\ty\n0\t1.5\n1\t2\n2\t2.5\nElapsed: 4 s\nDone\n",
        "x    y\n---- ----\n0    1.5\n1    2\n2    2.5\n",
        "p,q\n1,9\n2,7\n3,8\n4,1\n\nx,y\n0,1.5\n1,2\n2,2.5\n\nr,s\n1,1\n2,2\n3,3\n",
        "\"x\" \"y\"\n\"1\" 0 1.5\n\"2\" 1 2\n\"3\" 2 2.5\n",
        "x,y\n2024-02-28,1.5\n2024-02-29,2\n2024-03-01,2.5\n",
        "x,y\n10:59:59,1.5\n11:00:00,2\n11:00:01,2.5\n",
    ] {
        assert_eq!(assert_line("y ~ a + b x", Table::parse(text)).rows(), 3, "{text}");
    }
    assert_line("leaf.area ~ a + b row", Table::parse("leaf.area\n2\n2.5\n3\n"));
    let twice = b"x,y\n0,9\n1,7\n2,8\n\nx,y\n0,1.5\n1,2\n2,2.5\n";
    assert_line("y ~ a + b x", Table::read(twice, None, Some((6, 9))));
    assert!(fit("y ~ a + b x", Table::read(twice, None, None)).unwrap().warnings()[0].contains("block"));
}

#[test]
fn a_workbook_gives_the_sheet_with_the_models_columns() {
    assert_line("y ~ a + b x", Table::read(WORKBOOK, None, None));
    assert_line("y ~ a + b day", Table::read(WORKBOOK, Some("line"), None));
    for (bytes, sheet, cause) in [
        (WORKBOOK, Some("lines"), "no sheet `lines`"),
        (&WORKBOOK[..900], None, "cannot be read as a workbook"),
        (b"x,y\n1,2\n", Some("line"), "not a workbook"),
    ] {
        assert!(Table::read(bytes, sheet, None).unwrap_err().message().contains(cause), "{cause}");
    }
}

#[test]
fn files_are_stacked_and_labels_are_written_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b, out, plot] =
        ["a.csv", "b.csv", "out.csv", "fit.svg"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&a, "g,x,y\n=A1<b>,0,1.5\n=A1<b>,1,2\n=A1<b>,2,2.5\n").unwrap();
    std::fs::write(&b, "y;x;g\n4;0;two\n4,5;1;two\n5;2;two\n").unwrap();
    let (_, by_file) = program::json(&["fit", "y ~ a[file] + b x", &a, &b]);
    assert!((program::number(&by_file["parameters"]["a[2]"]) - 4.0).abs() < 1e-9, "{by_file}");
    assert_eq!(program::text(&["fit", "y ~ a[g] + b x", &a, &b, "--out", &out, "--plot", &plot]).0, 0);
    let [out, plot] = [out, plot].map(|path| std::fs::read_to_string(path).unwrap());
    assert!(out.starts_with("g,x,y,fit,residual,fit_lower,fit_upper\n'=A1<b>,0,1.5,"), "{out}");
    assert!(plot.contains("=A1&lt;b&gt;") && !plot.contains("<b>"));
}

#[test]
fn labels_that_look_like_numbers_or_gaps_keep_their_spelling() {
    let table = Table::parse("g,y\nnone,1\n01,2\nA,3\n01,2\nnone,1\n");
    let found = fit("y ~ a[g]", table).unwrap();
    assert_eq!((found.rows(), found.variables().len()), (5, 3), "{found}");
    for (name, mean) in [("a[none]", 1.0), ("a[01]", 2.0), ("a[A]", 3.0)] {
        assert!((found.parameters().get(name).unwrap() - mean).abs() < 1e-12, "{found}");
    }
    let misspelt = fit("y ~ a[group]", Table::parse("g,y\nA,1\nB,2\n")).unwrap_err();
    assert!(misspelt.help().unwrap().contains("no column `group`: its columns are g, y"), "{misspelt}");
}

#[test]
fn a_clock_runs_on_through_the_day_after_midnight() {
    assert_line("y ~ a + b x/3600", Table::parse("x,y\n23:00,1.5\n01:00,2.5\n14:00,9\n"));
}

#[test]
fn stacked_tables_are_checked_as_single_ones_are() -> Result<(), Error> {
    let plain = Table::parse("x,y\n0,1.5\n1,2\n")?;
    let uneven = Table::new().column("x", &[0.0, 1.0, 2.0])?.join(Table::new().column("y", &[1.0])?);
    for (other, cause) in [(uneven, "has 1 rows"), (Table::parse("x,y,y\n0,1,2\n1,2,3\n")?, "more than one column")] {
        let refusal =
            Problem::builder("y ~ a + b x").data(plain.clone()).stack(other).fit(&Options::new()).unwrap_err();
        assert!(refusal.message().contains(cause), "{refusal}");
    }
    Ok(())
}
