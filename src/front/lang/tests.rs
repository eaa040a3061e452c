//! Printing a formula and reading it back gives the same function.

use super::{Context, read};
use crate::budget::Random;
use crate::testing::{formula, seeded};
use proptest::prelude::*;
use rand::SeedableRng;

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn printing_keeps_the_meaning(seed: u64, x in -3.0..3.0, y in -3.0..3.0) {
        let typed = read(&formula(&mut Random::seed_from_u64(seed)), &Context::default()).unwrap();
        let printed = read(&typed.reading, &Context::default()).unwrap();
        let [a, b]: [f64; 2] = [&typed, &printed].map(|model| model.formula.value(&[x, y]));
        prop_assert!(a == b || (a.is_nan() && b.is_nan()), "{}: {a} and {b}", typed.reading);
    }
}

#[test]
fn bounds_and_exponents_use_true_values() {
    let range = |bounds: &str| {
        let range = crate::testing::model(&format!("k; {bounds}")).variables[0].range();
        (range.lo, range.hi)
    };
    assert_eq!(range("integer k; k in [cos(pi/2), 1000^(1/3)]"), (0.0, 10.0));
    assert_eq!(range("integer k; log2(8) < k < sqrt(6)^2"), (4.0, 5.0));
    assert_eq!(range("integer k; k in [1 + 1e-30, 5 - 1e-30]"), (2.0, 4.0));
    assert_eq!(range("k >= 2.5; k >= floor(ln(1000)/ln(10)); k <= pi/2 + 2").0, 3.0);
    assert_eq!(crate::testing::tape("x^log2(8) + sum(i, i = 1..sqrt(16))").value(&[-2.0]), 2.0);
}

#[test]
fn what_cannot_be_decided_is_refused() {
    let cases = [
        ("k; integer k; k in [0, one]", "too close"),
        ("k; k in [0, floor(one)]", "cannot be decided"),
        ("k^one", "cannot be decided"),
        ("sum(k, i = 1..one)", "cannot be decided"),
        ("sum(k, i = 1..3 + 1e-30)", "only close to 3"),
        ("k; k in [1 + 1e-30, 1]", "no value"),
    ];
    for (text, reason) in cases {
        let text = format!("one = sin(1)^2 + cos(1)^2; {text}");
        let error = super::read(&text, &super::Context::default()).err().unwrap_or_else(|| panic!("{text} was read"));
        assert!(error.message().contains(reason), "{text}: {error}");
    }
}

#[test]
fn a_constant_that_may_be_undefined_stays_in_the_function() {
    for constant in ["ln(-1)", "0/0", "asin(sqrt(2)^2/2 + 1e-17)", "sqrt(sin(1)^2 + cos(1)^2 - 1)"] {
        let (model, offset) = crate::testing::model(&format!("x^2 + {constant}")).minimised();
        assert!(offset.is(0.0) && !model.formula.value(&[crate::ir::Constant::exact(1.0)]).is_defined(), "{constant}");
    }
}
