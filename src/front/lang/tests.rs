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
