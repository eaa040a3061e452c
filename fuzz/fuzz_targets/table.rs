//! Any text is read as a table and fitted, as vectors and as a matrix, or refused.
#![no_main]

use sa_jit::{Options, Problem, Table};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(builder) = Table::parse(text).and_then(|table| Problem::builder("x sum(A' A)").array("A", &table)) {
        drop(builder.build());
    }
    let table = Table::parse(text).and_then(|table| table.name("x", "1")?.name("y", "2"));
    if let Ok(table) = &table {
        drop(Problem::builder("sum((x - a)^2) + (y[len(y)] - a)^2").data(table.clone()).build());
    }
    let fit = table.and_then(|table| Problem::builder("y ~ a + b x").data(table).fit(&Options::new().threads(1)));
    drop(fit.map_or_else(|error| error.to_string(), |fit| fit.to_string()));
});
