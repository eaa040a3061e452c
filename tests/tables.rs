//! Tables as instruments and spreadsheets save them, and the table that a fit writes. Each holds the line 1.5 + 0.5 x.
#![cfg(feature = "cli")]

mod program;

use sa_jit::{Error, Fit, Options, Problem, Table};
use std::io::{Cursor, Write};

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
    assert!(fit("y ~ a + b x", Table::read(twice, None, None)).unwrap_err().help().unwrap().contains("Some((1, 4))"));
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

#[track_caller]
fn assert_refused(model: &str, table: Result<Table, Error>, cause: &str) {
    let refusal = fit(model, table).map(|found| found.to_string()).unwrap_err();
    assert!(refusal.message().contains(cause), "{refusal}");
}

#[test]
fn every_row_is_used_and_nothing_else() {
    for text in [
        "g,x,y\nY,0,1.5\nY,1,2\nN,2,2.5\nN,3,3\n",
        "g,x,y\nGood,0,1.5\nAverage,1,2\nPoor,2,2.5\nAverage,3,3\n",
        "g,x,y\nA,0,1.5\nB,1,2\nC,2,2.5\nD,3,3\nSumme,6,9\n",
        "g,x,y\nA,0,1.5\nB,1,2\nC,2,2.5\nD,3,3\nMean,1.5,2.25\nSD,1.29,0.65\n",
        "id,x,y,u,v,w\nblank,0,1.5,nd,nd,nd\n2,1,2,1,1,1\n3,2,2.5,1,1,1\nctrl,3,3,,,\n",
        "x,y\n0,1.5\n1,2\nNA,NA\nlamp changed\n2,2.5\nx,y\n3,3\n\nSource: a survey, 2024\n",
        "well,x,y\n,0s,0s\n,21.5 °C,21.6 °C\nA,0,1.5\nB,1,2\nC,2,2.5\nD,3,3\n",
        "! bench 4\n! x y\n0.0D+00 1.5D+00\n1 2 ! run 2\n2 2.5\n3 3\n",
        "x,0,1,2,3\nz,4,1,8,2\ny,1.5,2,2.5,3\n",
        "x（s）,y,note\n0,1.5,\"Main St, 12\nLeeds, 5\"\n1,2,\n2,2.5,\n3,3,\n",
        "x\ty\tz\n0:00:00\t1.5\t1\n0:00:01\t2\t1\n0:00:02\t2.5\t1\n0:00:03\t3\t1\n0:00:00\n0:00:00\n",
    ] {
        assert_eq!(assert_line("y ~ a + b x", Table::parse(text)).rows(), 4, "{text}");
    }
}

#[test]
fn a_line_with_two_readings_is_refused_by_its_number() {
    for (text, cause) in [
        ("x,y\n0,1.5\n1,2\nERR,ERR\n2,2.5\n3,3\n", "line 4"),
        ("x,y\n0,1.5\n1,2\n\nsensor,reset\n2,2.5\n3,3\n", "line 5"),
        ("x,y\n0;1.5\n1,2\n2,2.5\n3,3\n", "line 2"),
        ("x,y\n0,1.5\n1,2\n2,2.5\n>3,>3\n", "line 5"),
        ("x,y\n0,1.5\n1,2\n2,2.5\n7,5\n10,11\n", "line 6"),
        ("g,x,y\nA,0,1.5\nB,1,2\nC,2,2.5\nTotal,4,9\n", "line 5"),
        ("g,x,y\nWorld,13,11\nA,1,2\nB,2,2.5\nC,10,6.5\n", "line 2"),
        ("x,z,y,w\n0,0,1.5,9\n1,2,9\n2,0,2.5,9\n3,0,3,9\n", "line 3"),
        ("x,y\n1,1,200\n2,2,400\n3,3,600\n", "line 1"),
        ("x,y,note\n0,1.5,a\n1,2,\"\n2,2.5,\"\n3,3,b\n", "line 3"),
        ("x;y\n1;950\n2;1.950\n3;2.950\n", "thousands"),
        ("x,y\n0,1.5\n1,-9999\n2,2.5\n", "code for no value"),
        ("x,-y\n0,1.5\n1,2\n2,2.5\n", "negative"),
        ("x,y\n20:00,1\n06:00,2\n12:00,3\n", "went round"),
        ("x,y\n59:59.0,1\n00:00.0,2\n00:01.0,3\n", "went round"),
        ("x,y\n1/2/2024,1\n1/3/2024,2\n1/4/2024,3\n", "day or the month"),
    ] {
        assert_refused("y ~ a + b x", Table::parse(text), cause);
    }
    let bare = Table::parse("ctrl,1,2.1\n2,2,2.4\n3,3,3.1\n4,4,3.5\n");
    assert_refused("y ~ a + b x", bare.and_then(|table| table.name("x", "2")?.name("y", "3")), "line 1");
}

#[test]
fn dates_and_times_count_from_one_origin() {
    for (header, cells, step) in [
        ("x", ["22:00:00", "25:00:00", "28:00:00"], 10_800.0),
        ("x", ["23:59:59", "1.00:00:00", "1 days 00:00:01"], 1.0),
        ("x (mm:ss)", ["00:30", "01:00", "01:30"], 30.0),
        ("x", ["2024-03-31T01:59:59+0100", "2024-03-31T03:00:00+0200", "2024-03-31T01:00:01Z"], 1.0),
        ("x", ["2024-01-01 00:00:00.001", "2024-01-01 00:00:00.002", "2024-01-01 00:00:00.003"], 0.001),
        ("x", ["01/30/24", "01/31/24", "02/01/24"], 1.0),
    ] {
        let [a, b, c] = cells;
        assert_line(&format!("y ~ a + b x/{step}"), Table::parse(&format!("{header},y\n{a},1.5\n{b},2\n{c},2.5\n")));
    }
    assert_line(
        "y ~ a + b x",
        Table::parse("x y\n2024-01-01 23:59:59 1.5\n2024-01-02 00:00:00 2\n2024-01-02 00:00:01 2.5\n"),
    );
    let spans = "start,finish,y\n2024-01-01,2024-01-02,2\n2024-01-05,2024-01-08,3\n2024-02-28,2024-03-01,2.5\n";
    assert_line("y ~ a + b (finish - start)", Table::parse(spans));
}

#[test]
fn labels_are_one_only_if_they_look_alike() {
    let found = fit("y ~ a[g]", Table::parse("g,y\nKöln,1\nKo\u{308}ln,3\nNa,5\nNa,7\n")).unwrap();
    assert_eq!(found.variables(), ["a[Köln]", "a[Na]"]);
    assert_refused("y ~ a[g]", Table::parse("g,y\nA,1\n,2\nB,5\n,7\n"), "repeat the one above");
    assert_refused("y ~ a[g]", Table::read(b"g,y\nM\xfcller,1\nM\xf6ller,2\n", None, None), "UTF-8");
    assert_refused("y ~ a + b Höhe", Table::read(b"H\xf6he,y\n0,1.5\n1,2\n", None, None), "UTF-8");
    assert_line("y ~ a + b x", Table::read(b"x (\xb0C),y\n0,1.5\n1,2\n2,2.5\n", None, None));
}

#[test]
fn files_in_different_units_are_not_stacked() -> Result<(), Error> {
    let [seconds, minutes] = ["s", "min"].map(|unit| Table::parse(&format!("x ({unit}),y\n0,1.5\n1,2\n")));
    let refusal = Problem::builder("y ~ a + b x").data(seconds?).stack(minutes?).fit(&Options::new()).unwrap_err();
    assert!(refusal.message().contains("`min` in file 2"), "{refusal}");
    Ok(())
}

#[test]
fn a_gap_shifts_no_index_and_shortens_no_other_column() -> Result<(), Error> {
    let table = Table::parse("u,v\n1,10\n,20\n4,40\n,50\n")?;
    let value = |text: &str| Problem::builder(text).data(table.clone()).build()?.value(&[]);
    for (text, expected) in [("sum(u) + sum(v)", 125.0), ("sum(u v)", 170.0), ("u[3]", 4.0), ("len(v)", 4.0)] {
        assert_eq!(value(text)?, expected, "{text}");
    }
    for text in ["u[2]", "sum(i u[i], i = 1..len(u))"] {
        assert!(value(text).unwrap_err().message().contains("line 3"), "{text}");
    }
    assert!(value("1 + 1").unwrap_err().message().contains("reads no column"));
    Ok(())
}

#[test]
fn a_matrix_holds_no_labels_and_no_totals() {
    let sum = |text: &str| Problem::builder("sum(A)").array("A", &Table::parse(text)?)?.build()?.value(&[]);
    for text in ["4,6\n5,3\n", "plant,1,2\n1,4,6\n2,5,3\n", ",p,q,Total\na,4,6,10\nb,5,3,8\nTotal,9,9,18\n"] {
        assert_eq!(sum(text).unwrap(), 18.0, "{text}");
    }
    assert!(sum("plant,p,q\n1,4,6\n2,5,3\n").unwrap_err().message().contains("labels"));
}

fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Laid out in full, the sheets in this test and the next would take hundreds of gigabytes.
#[test]
fn an_opendocument_sheet_has_times_merged_cells_and_a_stray_one() {
    let text = |text: &str| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>");
    let row = |label: &str, second: u32| {
        format!(
            r#"<table:table-row>{label}<table:table-cell office:time-value="PT25H00M0{second}S"/>
            <table:table-cell office:value="{}"><text:p>rounded</text:p></table:table-cell></table:table-row>"#,
            1.5 + 0.5 * f64::from(second)
        )
    };
    let merged = r#"<table:table-cell table:number-rows-spanned="3">
        <office:annotation><text:p>a remark</text:p></office:annotation><text:p>R&amp;D</text:p></table:table-cell>"#;
    let covered = "<table:covered-table-cell/>";
    let content = format!(
        r#"<office:spreadsheet><table:table table:name="S"><table:table-row>{}</table:table-row>{}
        <table:table-row table:number-rows-repeated="1048571"><table:table-cell/></table:table-row>
        <table:table-row><table:table-cell table:number-columns-repeated="16383"/>{}</table:table-row>
        </table:table></office:spreadsheet>"#,
        ["g", "x", "y"].map(text).concat(),
        [row(merged, 0), row(covered, 1), row(covered, 2)].concat(),
        text("7"),
    );
    let found = assert_line("y ~ a[g] + b x", Table::read(&archive(&[("content.xml", &content)]), None, None));
    assert_eq!((found.rows(), &*found.variables()[0]), (3, "a[R&D]"));
}

#[test]
fn an_excel_sheet_has_merged_cells_and_a_stray_one() {
    let cell = |(place, text): (&str, &str)| match text.parse::<f64>() {
        Ok(_) => format!(r#"<c r="{place}"><v>{text}</v></c>"#),
        Err(_) => format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let rows = ["A1=g B1=x C1=y", "A2=p B2=0 C2=1.5", "B3=1 C3=2", "B4=2 C4=2.5", "XFD1048576=7"].map(|row| {
        format!("<row>{}</row>", row.split(' ').filter_map(|each| each.split_once('=')).map(cell).collect::<String>())
    });
    let sheet = format!(
        r#"<worksheet><sheetData>{}</sheetData><mergeCells><mergeCell ref="A2:A4"/></mergeCells></worksheet>"#,
        rows.concat()
    );
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="rId1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let bytes = archive(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="S" sheetId="1" r:id="rId1"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", &sheet),
    ]);
    assert_eq!(assert_line("y ~ a[g] + b x", Table::read(&bytes, None, None)).rows(), 3);
}

/// Lines of plain numbers are split many bytes at a time.
#[test]
fn a_long_plain_table_is_read_whatever_parts_its_cells_and_lines() {
    for (separator, ending) in [(",", "\n"), (";", "\r\n"), ("\t", "\r"), (" ", "\n"), ("  ", " \r\n"), (",", ",\n")] {
        let row =
            |k: i32| [format!("{k}"), format!("{:e}", f64::from(k * k) / 7.0), format!("{}", 1.5 + 0.5 * f64::from(k))];
        let mut lines: Vec<String> = (-150..170).map(|k| row(k).join(separator)).collect();
        lines.insert(0, ["x", "unused", "y"].join(separator));
        assert_eq!(assert_line("y ~ a + b x", Table::parse(&lines.join(ending))).rows(), 320);
        lines[200] = ["3", "0", "NA"].join(separator);
        lines.insert(100, "# a remark".into());
        assert_eq!(assert_line("y ~ a + b x", Table::parse(&(lines.join(ending) + ending))).rows(), 319);
        lines[50] = ["3", "0", "4-5"].join(separator);
        assert!(fit("y ~ a + b x", Table::parse(&lines.join(ending))).unwrap_err().message().contains("line 51"));
    }
}
