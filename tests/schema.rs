//! Real output obeys `docs/schema.json`.
#![cfg(feature = "cli")]

mod program;

use program::WELLS;
use serde_json::Value;

#[test]
fn the_output_of_every_command_obeys_the_schema() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("schema.json", serde_json::from_str(include_str!("../docs/schema.json")).unwrap()).unwrap();
    let schema = compiler.compile("schema.json", &mut schemas).unwrap();
    let commands: [&[&str]; 23] = [
        &[WELLS, "--stats"],
        &["solve", "x^2 = 2", "--stats"],
        &["x^2 + a x", "--sweep", "a=0,2", "--stats"],
        &[WELLS],
        &[WELLS, "--E", "1.2"],
        &["x^3"],
        &["exp(x)"],
        &["sqrt(-1 - x^2)"],
        &["r = hypot(x, y); r^2; subject to x + y >= 1", "--show", "r", "--target", "1"],
        &["x; subject to x^2 <= -1"],
        &["(x - 1)^2 + y^4", "--std-errors"],
        &["x +"],
        &["x^2; x in [1, b]", "--sweep", "b=0,2"],
        &["eval", "ln(x) y", "--at", "x=-1", "--at", "y=1"],
        &["eval", "sqrt(x)", "--at", "x=0"],
        &["landscape", WELLS, "--tau", "0.001"],
        &["landscape", "x^3"],
        &["prove", WELLS],
        &["prove", "-x^2"],
        &["tail", WELLS, "--E", "2", "--times", "1,2"],
        &["tail", WELLS, "--E", "2", "--times", "1,2", "--exact"],
        &["sample", WELLS, "--tau", "1", "--steps", "100"],
        &["fit", "counts ~ a b exp(-time/tau)", "examples/decay.csv"],
    ];
    for arguments in commands {
        let (_, out) = program::text(&[arguments, &["--json"]].concat());
        let values: Vec<Value> = serde_json::Deserializer::from_str(&out).into_iter().map(Result::unwrap).collect();
        assert!(!values.is_empty(), "{arguments:?}");
        for mut value in values {
            schemas.validate(&value, schema).unwrap_or_else(|why| panic!("{arguments:?}: {why:#}"));
            value.as_object_mut().unwrap().retain(|key, _| key != "warnings" && key != "error");
            assert!(schemas.validate(&value, schema).is_err(), "{arguments:?}");
        }
    }
}
