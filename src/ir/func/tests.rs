//! Enclosures against mpmath's values, which `tests/data/functions.py` tabulates.

use crate::interval::Interval;

#[test]
fn enclosures_hold_the_true_values_and_are_narrow() {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/functions.csv")).unwrap();
    assert!(table.lines().count() > 1000);
    for line in table.lines() {
        let (name, numbers) = line.split_once(',').unwrap();
        let [a, b, below, above] = numbers.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>()[..]
        else {
            panic!("{line}")
        };
        let function = super::all().find(|function| function.name == name).unwrap();
        let range = function.over(Interval::point(a), Interval::point(b));
        assert!(range.lo <= below && above <= range.hi, "{line}: {range:?}");
        assert!(range.width() <= 1e-9 * above.abs().max(1.0), "{line}: {range:?}");
    }
}
