use super::read;
use crate::front::{lang, write};

/// The header of one objective in two variables, the first of them linear in it too.
fn file(expression: &str) -> String {
    let header = "g3 1 1 0\n 2 0 1 0 0\n 0 1\n 0 0\n 0 2 0\n 0 0 1 1\n 0 0 0 0 0\n 0 1\n 0 0\n 0 0 1 0 0\n";
    let rest = "V2 1 0\n1 2\nn1\nS0 1 priority\n0 3\nx1\n0 1.5\nr\nb\n0 -9 9\n2 -3\nk1\n0\nG0 1\n0 0.5\n";
    format!("{header}{rest}O0 0\n{}\n", expression.replace(' ', "\n"))
}

#[test]
fn operators_have_their_values_and_are_written_back() {
    // At (7, -2), where the defined variable is -3.
    for (expression, expected) in [
        ("o1 o2 v0 v1 o3 v2 s2", -12.5),
        ("o4 v0 v1", 1.0),
        ("o55 v0 v1", -3.0),
        ("o5 v1 l3", -8.0),
        ("o0 o6 v0 v1 o6 v1 v0", 9.0),
        ("o54 3 o11 3 v0 v1 v2 o12 2 v0 v1 o77 v1", 8.0),
        ("o35 o21 o29 v0 v1 o34 o24 v0 n1 n5 n6", 5.0),
        ("o35 o20 o28 v1 v0 o30 v0 n7 n5 n6", 6.0),
        ("o59 3 o22 v1 v0 o23 v0 v0 o73 o22 v0 v1 o22 v1 v0", 2.0),
        ("o0 o57 o3 v0 n6 n1 o58 o3 v1 n3 n1", 0.6),
        ("o64 3 n-1 n-5 n2 n4 n10 v0", 38.0),
        ("o57 o3 v0 n2 n0", 4.0),
        ("o57 o3 o0 v0 v1 n2 n0", 2.0),
        ("o57 o3 o0 v0 v1 n-2 n0.9", -2.0),
        ("o57 o2 v0 n35 n-1", 240.0),
        ("o57 o3 v0 n56 n2", 0.12),
        ("o58 o3 v0 v1 n0", -3.0),
        ("o79 v1", 1.0 / (1.0 + 2f64.exp())),
        ("o80 v1 n2", -4.0),
        ("o80 o2 v1 n2 n0.5", -2.0),
        ("o80 v1 v1", -0.25),
        ("o80 o0 v1 n2 n0", 1.0),
        ("o0 o59 3 v0 v1 n0 o73 v0 v1", 3.0),
        ("o60 4 n7 v0 v1 v0", 2.0),
        ("o54 3 o62 n1 v0 o63 n1 v0 o66 n7 v0", 2.0),
        ("o54 3 o67 n8 v0 o68 n7 v0 o69 n7 v0", 1.0),
        ("o48 v1 v1", -0.75 * std::f64::consts::PI),
        ("o43 o0 n1 o44 v1", (-2f64).exp().ln_1p()),
        ("o2 v0 o43 v0", 7.0 * 7f64.ln()),
        ("o3 n1 o0 n1 o44 v0", 1.0 / (1.0 + 7f64.exp())),
    ] {
        let model = read(file(expression).as_bytes(), "", "").unwrap().1.model;
        let again = lang::read(&write::formula(&model), &Default::default()).unwrap().model;
        for model in [model, again] {
            assert!((model.formula.value(&[7.0, -2.0]) - 3.5 - expected).abs() < 1e-14, "{expression}");
        }
    }
}

#[test]
fn binary_files_read_as_text_does() {
    for (arithmetic, is_big) in [("1 1", false), ("2 1", true)] {
        let header: String = file("").split_inclusive('\n').take(10).collect();
        let mut bytes = header.replacen('g', "b", 1).replace("0 0 1 1", &format!("0 0 {arithmetic}")).into_bytes();
        let items =
            "V i2 i1 i0 i1 d2 n d1 S i0 i1 i3 a b c i0 i3 b 0 d-9 d9 2 d-3 G i0 i1 i0 d0.5 O i0 i1 o i2 v i2 s h-4";
        for word in items.split(' ') {
            let mut encoded = match word.split_at(1) {
                (letter, "") => letter.as_bytes().to_vec(),
                ("i", number) => number.parse::<i32>().unwrap().to_le_bytes().to_vec(),
                ("h", number) => number.parse::<i16>().unwrap().to_le_bytes().to_vec(),
                (_, number) => number.parse::<f64>().unwrap().to_le_bytes().to_vec(),
            };
            if is_big {
                encoded.reverse();
            }
            bytes.extend(encoded);
        }
        let model = read(&bytes, "", "").unwrap().1.model;
        assert!(model.maximize && model.formula.value(&[7.0, -2.0]) == 15.5 && model.variables[1].range().lo == -3.0);
        assert!((0..bytes.len()).all(|end| read(&bytes[..end], "", "").is_err()));
    }
}

#[test]
fn damaged_files_are_refused_with_the_cause() {
    let whole = file("o2 v0 n125");
    assert!((0..whole.len()).all(|end| read(&whole.as_bytes()[..end], "", "").is_err()));
    for (from, to, cause) in [
        (" 2 0 1 0 0", " 2000000000 0 1 0 0", "limit is 200000"),
        (" 2 0 1 0 0", " 2 200000 1 0 0", "too short"),
        (" 0 2 0", " 0 3 0", "contradict"),
        (" 0 1\n 0 0\n 0 2", " 0 1 1\n 0 0\n 0 2", "complementarity"),
        (" 0 0 1 1", " 0 1 1 1", "external functions"),
        ("1 priority\n0 3", "2 sos\n0 16\n1 16", "SOS"),
        ("v0", "v3", "line 28: it refers to number 3"),
        ("o2", "o56", "precision"),
        (" 2 0 1 0 0", " 2 0 1 0 0 1", "lacks a logical constraint"),
        ("n125", "n1x", "`1x`"),
        ("G0 1\n0 0.5\n", "", "lacks linear terms"),
    ] {
        let refusal = read(whole.replacen(from, to, 1).as_bytes(), "", "").err().unwrap();
        assert!(refusal.message().contains(cause), "{refusal}");
    }
}

#[test]
fn suffixes_that_rule_nothing_out_are_passed_over() {
    for suffix in ["1 ref\n0 3", "0 sosno", "2 sosno\n0 0\n1 0", "2 sosno\n0 -1\n1 -1", "2 sos\n0 16\n1 18"] {
        assert!(read(file("v0").replace("1 priority\n0 3", suffix).as_bytes(), "", "").is_ok(), "{suffix}");
    }
}

#[test]
fn a_suffix_of_constraints_may_number_them_past_the_length_of_the_file() {
    assert!(read(file("v0").replace("S0 1 priority\n0 3", "S1 1 lazy\n5000 1").as_bytes(), "", "").is_ok());
}

#[test]
fn depth_is_no_limit() {
    let model = read(file(&format!("{}v0", "o41 ".repeat(100_000))).as_bytes(), "", "").unwrap().1.model;
    assert!(model.formula.value(&[0.0, 1.0]) == 0.0 && write::formula(&model).len() < 1_000_000);
}

#[test]
fn logical_constraints_are_honoured() {
    let solved = |condition: &str| {
        let text =
            file("o77 v0").replace(" 2 0 1 0 0", " 2 0 1 0 0 1") + &format!("L0\n{}\n", condition.replace(' ', "\n"));
        let model = read(text.as_bytes(), "", "")?.1.model;
        crate::Problem::of_model(model).minimize(&crate::Options::new())
    };
    // The objective is `x^2 + x/2`.
    for (condition, expected) in [
        ("o20 o23 v0 n-2 o28 v0 n1", 1.5),
        ("o72 o22 v0 n3 o23 v0 n-1 n1", 0.5),
        ("o34 o21 o29 v0 n-3 o22 v0 n2", 5.0),
        ("o21 o24 o13 v0 v0 o74 3 o13 v0 n0 n-1", 1.5),
    ] {
        let found = solved(condition).unwrap();
        assert!((found.value().unwrap() - expected).abs() < 1e-8, "{condition}: {found}");
    }
    assert!(solved("o30 v0 n1").unwrap_err().message().contains("needs real numbers to differ"));
}
