//! The Hessian's verdict and what a landscape claims, against closed forms.

use sa_jit::{Basis, Hessian, Landscape, Options, Problem, Verdict};

fn hessian(text: &str) -> Hessian {
    Problem::parse(text).unwrap().minimize(&Options::new()).unwrap().hessian().unwrap().clone()
}

fn map(text: &str) -> Landscape {
    Problem::parse(text).unwrap().landscape(&Options::new()).unwrap()
}

#[test]
fn only_a_true_slope_holds_a_variable_on_its_bound() {
    for text in ["(0.1x - 0.3)^4; x in [3, 4]", "(x^2 - 2)^4; x in [sqrt(2), 2]"] {
        assert_eq!(hessian(text).verdict(), Verdict::Degenerate, "{text}");
    }
    let held = hessian("x + (y - x)^2; x in [sqrt(2), 2]");
    assert_eq!((held.basis(), held.eigenvalues()), (Basis::Proved, &[2.0][..]));
}

/// The determinant is 3, and the greater eigenvalue 2e9.
#[test]
fn a_small_eigenvalue_has_all_its_digits() {
    let found = hessian("1e-9x^2 + x y + 1e9y^2");
    assert_eq!(found.basis(), Basis::Proved);
    assert!((found.eigenvalues()[0] / 1.5e-9 - 1.0).abs() < 1e-12, "{found:?}");
}

/// The first is the same after any shift, which an estimate of the extreme eigenvalues cannot show.
#[test]
fn what_is_too_large_to_judge_is_unknown() {
    assert_eq!(hessian("sum((x[i+1] - x[i] - 1)^2, i = 1..500)").verdict(), Verdict::Unknown);
    assert_eq!(hessian("sum((x[i] - 1)^2, i = 1..400) + sum(x[i], i = 1..400)^2").verdict(), Verdict::Nondegenerate);
}

/// The well at 0 is behind a pass of 2.5e-7 at 5e-4.
#[test]
fn a_minimum_on_a_bound_is_kept_beside_its_pass() {
    for text in ["1e-3x - x^2; x in [0, 1e6]", "0.001x - x^2 + (y - 1)^2; x in [0, 1e6]"] {
        let found = map(text);
        assert_eq!((found.critical_points().len(), found.complete()), (3, true), "{text}: {found}");
        assert!((found.critical_depth().unwrap() / 2.5e-7 - 1.0).abs() < 1e-9, "{text}: {found}");
    }
}

#[test]
fn a_high_plateau_is_no_rise_but_an_exponential_is() {
    assert_eq!(map("1e120 x^2/(1 + x^2)").critical_depth(), None);
    assert_eq!(map("1e120 atan(x)^2").critical_depth(), None);
    for text in ["cosh(x)", "exp(x) + exp(-2x)"] {
        assert_eq!(map(text).critical_depth_basis(), Basis::Proved, "{text}");
    }
}

/// The well at 0 is 2.5e-7 deep, and the doubles there are 1e-7 apart.
#[test]
fn a_depth_that_is_lost_in_rounding_is_not_proved() {
    assert_ne!(map("x in [0, 1]; abs(1e9 + 1e-3x - x^2)").critical_depth_basis(), Basis::Proved);
}

#[test]
fn a_clock_that_overflows_does_not_stop_the_steps() {
    let options = Options::new().eta0(1e308).steps(20).chains(16);
    let solution = Problem::parse("x^4 - 3x^2 + 0.5x").unwrap().minimize(&options).unwrap();
    assert_eq!(solution.run().chain_steps(), 320);
}
