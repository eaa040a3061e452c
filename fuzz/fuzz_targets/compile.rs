//! Any problem that can be read can be compiled, differentiated, searched, proved, mapped and solved, and its results
//! stored.
#![no_main]

use sa_jit::{Landscape, Options, Problem, Proof, Roots, Solution};

macro_rules! report_and_store {
    ($kind:ident, $result:expr) => {
        if let Ok(result) = $result {
            assert_eq!($kind::from_json(&result.to_json()).unwrap().to_json(), result.to_json());
            drop(result.to_string());
        }
    };
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.contains('=') && text.len() % 2 == 0 {
        report_and_store!(Roots, Problem::builder(text).solve(&Options::new().threads(1).time(0.005)));
    }
    let Some(problem) = Problem::parse(text).ok().filter(|problem| problem.variables().len() < 50) else { return };
    let (x, options) = (vec![0.7; problem.variables().len()], Options::new().threads(1).time(0.002));
    drop((problem.gradient(&x), problem.hessian(&x)));
    match text.len() % 4 {
        0 => report_and_store!(Proof, problem.prove(&options)),
        1 => report_and_store!(Landscape, problem.landscape(&options)),
        2 => report_and_store!(Solution, problem.minimize(&options.e(1.0).chains(8))),
        _ => report_and_store!(Solution, problem.minimize(&options)),
    }
});
