//! Any bytes are read as an `.nl` file, written as a formula and solved, or refused.
#![no_main]

use sa_jit::{Nl, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Nl::parse(bytes, "", "") {
        Ok(model) => {
            drop(model.builder().build().map(|problem| problem.to_string()));
            drop(model.solve(&Options::new().threads(1).time(0.002), bytes.len() % 2 == 0));
        }
        Err(error) => drop(error.to_string()),
    }
});
