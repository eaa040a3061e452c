//! Constraints and integers, against closed forms from the optimality conditions.

use sa_jit::{Options, Problem, Solution, Status, Verdict};

fn solve(text: &str) -> Solution {
    Problem::parse(text).unwrap().minimize(&Options::new()).unwrap()
}

const SOLVED: [(&str, f64); 6] = [
    ("x + y; subject to x^2 + y^2 <= 2", -2.0),
    ("maximize x y z; x, y, z in [0, 9]; subject to x y + y z + x z == 12", 8.0),
    ("1e-9x + 1e6y; x, y >= 0; subject to x y == 1e3", 2.0),
    ("x[1..4] in [-9, 9]; sum((x[i] + i)^2, i = 1..4); subject to x[i] <= x[i+1], i = 1..3", 5.0),
    ("integer x, y; maximize 5x + 4y; x, y >= 0; subject to 6x + 4y <= 24; subject to x + 2y <= 6", 20.0),
    ("integer k; (k - 2.6)^2 + (x - k)^2", 0.16),
];

#[test]
fn finds_and_encloses_constrained_optima() {
    for (text, optimum) in SOLVED {
        let solution = solve(text);
        assert!((solution.value().unwrap() / optimum - 1.0).abs() < 1e-9, "{text}\n{solution}");
        assert_eq!(solution.hessian().unwrap().verdict(), Verdict::Nondegenerate, "{text}");
        let proof = Problem::parse(text).unwrap().prove(&Options::new()).unwrap();
        assert!(
            proof.proved() && proof.lower().unwrap() <= optimum && optimum <= proof.upper().unwrap(),
            "{text}\n{proof}"
        );
    }
}

#[test]
fn reports_multipliers_and_the_lagrangians_curvature() {
    let solution = solve("x + y; subject to x^2 + y^2 <= 2; subject to x <= y + 5");
    let [circle, slack] = solution.constraints() else { panic!("{solution}") };
    assert!(circle.active() && (circle.multiplier().unwrap() - 0.5).abs() < 1e-12 && !slack.active());
    assert!((solution.hessian().unwrap().eigenvalues()[0] - 1.0).abs() < 1e-12);
    assert_eq!(solve("x^2 + y^2; subject to x^2 + y^2 == 1").hessian().unwrap().verdict(), Verdict::Degenerate);
}

#[test]
fn no_success_without_a_minimum() {
    for (text, status) in [
        ("x + y; subject to x^2 + y^2 <= 1; subject to x + y >= 3", Status::Infeasible),
        ("x; subject to x - y >= 1; subject to x - y <= 0", Status::Infeasible),
        ("integer k; k; subject to 2k == 3", Status::Infeasible),
        ("3; subject to 1 <= 0", Status::Infeasible),
        ("x; subject to y >= x^2", Status::Unbounded),
        ("y; x >= 0; subject to x y >= 1", Status::NotAttained),
    ] {
        assert_eq!(solve(text).status(), status, "{text}");
    }
    assert!(solve("x + y; subject to x^2 + y^2 <= 1; subject to x + y >= 3").proved());
}

#[test]
fn commands_that_cannot_honour_constraints_refuse() {
    for text in [SOLVED[0].0, SOLVED[5].0] {
        let problem = Problem::parse(text).unwrap();
        let options = Options::new().e(1.0).tau(1.0);
        assert!(problem.minimize(&options).is_err() && problem.landscape(&options).is_err());
        assert!(problem.tail(&options).is_err() && problem.sample(&options).is_err());
    }
}

#[test]
fn constraints_may_be_listed_as_textbooks_list_them() {
    for text in [
        "minimize x + 2y subject to x y >= 8, x > 0, y > 0, x <= 2",
        "minimize x + 2y subject to x, y > 0 and x y >= 8 and x in [1, 2]",
        "minimize x + 2y; subject to x + y >= 0; x y = 8; 2x <= 4; x > 0",
        "x + 2y; subject to x y >= 8; subject to x, y >= 1; x <= y - 2; x <= 2",
        "v[1] + 2v[2]; subject to v[i] > 0, i = 1..2; v[1] v[2] >= 8; v[1] <= 2",
        "minimize x + 2y\nsubject to:\n  x y >= 8\n  x^2 <= 4, y > 0\n",
    ] {
        assert!((solve(text).value().unwrap() - 10.0).abs() < 1e-9, "{text}");
    }
    assert!(Problem::parse("x^2 + y^2; subject to x > y").is_err());
}

#[test]
fn a_degenerate_or_switched_row_is_met_as_well_as_doubles_allow() {
    for (text, optimum) in [
        ("maximize 5p; p in [0, 20]; integer on in [0, 1]; subject to (p - 12)^2 <= 400(1 - on); p <= 2 + 30 on", 60.0),
        ("maximize x + 9k; x in [0, 5]; integer k in [0, 1]; subject to x <= 1 + 1e9(1 - k)", 10.0),
        ("maximize 5p; p in [0, 20]; subject to (p - 12)^2 <= 0", 60.0),
    ] {
        let solution = solve(text);
        assert!((solution.value().unwrap() / optimum - 1.0).abs() < 1e-8, "{text}\n{solution}");
    }
}
