//! Models as books phrase them, with conditions, logic and permutations, against worked answers.

use sa_jit::{Options, Problem, Solution, Status};

fn solved(text: &str) -> Solution {
    let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    // What the report shows as the reading must be the same problem.
    let reading = problem.to_string();
    assert_eq!(Problem::parse(&reading).unwrap_or_else(|error| panic!("{reading}\n{error}")).to_string(), reading);
    problem.minimize(&Options::new()).unwrap()
}

#[track_caller]
fn assert_values(cases: &[(&str, f64)], must_be_proved: bool) {
    for &(text, expected) in cases {
        let found = solved(text);
        assert_eq!(found.status(), Status::Minimum, "{text}\n{found}");
        assert!((found.value().unwrap() - expected).abs() <= 1e-8 * expected.abs().max(1.0), "{text}\n{found}");
        assert!(found.proved() || !must_be_proved, "{text}\n{found}");
    }
}

#[test]
fn problems_are_read_as_they_are_printed() {
    let cases = [
        ("min x^2 + y^2 s.t. x + y = 1", 0.5),
        ("Maximize A = xy subject to 2x + y = 2400", 720_000.0),
        ("f(x) = 3x^4 - 16x^3 + 18x^2 on [-1, 4]", -27.0),
        ("x > 0, 2x + 800/x", 80.0),
        ("min x + 1/x for x > 0", 2.0),
        ("minimize x^2 + y^2 where x + 2y = 5", 5.0),
        ("max (x - 1)(3 - x)", 1.0),
        ("Max -x^2 + 4x", 4.0),
        ("x in (0, 10); x + 9/x", 6.0),
        ("x in (0, 4]; (x - 5)^2", 1.0),
        ("(x-1)^2 + (y-4)^2; y^2 = 2x", 5.0),
        ("min x + y; xy >= 4; x, y > 0", 4.0),
        ("r = x + y; max x; y >= 1; 3 >= r; x <= 2r", 2.0),
        ("MAX 3X + 2Y\nST\nX + Y <= 4\nX + 3Y <= 6\nX, Y >= 0\nEND", 12.0),
        ("max: 2x + 3y; c1: x + y =< 4; x >= 0, y >= 0", 12.0),
        ("max z = 8x1 + 5x2 s.t. x1 + x2 ≤ 6, 9x1 + 5x2 ≤ 45, x1, x2 ≥ 0 and integer", 40.0),
        ("Minimize 4a + 12b + 18c, subject to a + 3c >= 3, 2b + 2c >= 5, and a, b, c >= 0.", 36.0),
        ("min 2x1 - x2 such that x1 - x2 >= -3, x1 >= 0, x2 unrestricted in sign", -3.0),
        ("var n >= 0, <= 9, integer; var b binary; maximize z: 3*n - 4*b; s.t. link: n <= 5*b;", 11.0),
        ("max x + y s.t. x + y <= 7.5, x, y ∈ ℤ, x, y >= 0", 7.0),
        (
            "c = [4, 2, 5]; min sum(c[j] x[j] for j in 1..3); sum(x[j], j = 1, 2, ..., 3) >= 2; x[j] >= 0 for all j = 1..3",
            4.0,
        ),
        (r"\max_{x,y} xy \quad \text{s.t.} \quad x + y = 10", 25.0),
        (r"NMinimize[{(x - 2.6)^2 + (y - 0.1)^2, Element[{x, y}, Integers], x <= 1 || x >= 4}, {x, y}]", 1.97),
        // The words stay free as names.
        ("Max = 3; permutation = 2; binomial = 1; (x - Max)^2 + permutation binomial", 2.0),
        ("Z = [1.5, 4]; x in Z; (x - 2)^2", 0.25),
        ("v = [1, 5]; max(abs(v - x))", 2.0),
    ];
    assert_values(&cases, false);
    assert_eq!(solved("x in [0, 4); (x - 5)^2").status(), Status::NotAttained);
}

#[test]
fn conditions_choose_among_indices() {
    let cases = [
        ("x[1..4] in [0, 1]; maximize sum((x[i] - x[j])^2, i = 1..4, j = 1..4, i != j)", 8.0),
        ("x[1..4] in [0, 1]; maximize d; abs(x[i] - x[j]) >= d, i = 1..4, j = 1..4, i < j", 1.0 / 3.0),
        ("c = [3, 0, 6]; x^2 + sum(1/c[i], i = 1..3, c[i] > 0)", 0.5),
        ("x[i] >= i, i = 1..4, mod(i, 2) == 0; x[1..4] >= 0; sum(x)", 6.0),
        // So long a sum stays a loop.
        ("sum((x - i)^2, i = 1..60000, i < 3 or i == 6)", 14.0),
    ];
    assert_values(&cases, false);
}

#[test]
fn names_and_multipliers_are_reported() {
    let found = solved("var x >= 0; var y >= 0, <= 6; maximize profit: 3x + 5y; subject to plant: 3x + 2y <= 18");
    assert_eq!(found.constraints()[0].name(), Some("plant"));
    assert_eq!(
        found.bound_multipliers().iter().map(|(name, rate)| (name, rate.round())).collect::<Vec<_>>(),
        [("y", 3.0)]
    );
    assert!(found.to_string().contains("plant: multiplier 1\nMultipliers of active bounds: 3 for y."), "{found}");
    let ranged = solved("maximize sum(x[i], i = 1..2); cap: i x[i] <= 1, i = 1..2");
    assert_eq!(ranged.constraints()[1].name(), Some("cap[2]"));
    assert_eq!(solved("x in [3, 4]; x^2").bound_multipliers().get("x"), Some(6.0));
    // The two constraints share the pull in any way.
    assert_eq!(solved("x >= 0; min x + y; x + y >= 1; y >= 1 + x; y >= 1 - x").bound_multipliers().get("x"), None);
}

#[test]
fn logic_is_proved() {
    let cases = [
        ("s1, s2 in [0, 20]; minimize max(s1 + 3, s2 + 4); subject to s1 + 3 <= s2 or s2 + 4 <= s1", 7.0),
        ("binary y; x in [0, 10]; maximize 3x - 20y; y == 0 => x <= 0", 10.0),
        ("max x + y s.t. if x > 2 then y <= 1, x, y in [0, 4]", 6.0),
        ("min (x - 1)^2 s.t. x <= -1 or x >= 2.5", 2.25),
        ("min (x - 2)^2 + (y - 2)^2 s.t. x^2 + y^2 == 2 or (x >= 4 and y <= 1)", 2.0),
        // An alternative that has no value only fails, in whichever place it stands.
        ("min x s.t. ln(x) >= 1 or y == 0, x in [-1, 5], y in [0, 1]", -1.0),
        // A bound so loose that a switch would leak.
        ("x in [0, 1e12]; binary y; min 5y - min(x, 3); y == 0 => x <= 0", 0.0),
        ("integer x, y; min x + y s.t. x > y, y >= 1, x != 2", 4.0),
        ("integer x[1..3]; x[1..3] in [1, 9]; min sum(x); alldifferent(x[i] + i, i = 1..3); alldifferent(x)", 6.0),
        // Three jobs on one machine, with no horizon.
        (
            "t = [3, 1, 2]; s[1..3] >= 0; min sum(s + t); s[i] + t[i] <= s[j] or s[j] + t[j] <= s[i], i = 1..3, j = 1..3, i < j",
            10.0,
        ),
    ];
    assert_values(&cases, true);
    let none = solved("min x s.t. x <= 0 or x >= 3, 1 <= x, x <= 2");
    assert!(none.status() == Status::Infeasible && none.proved(), "{none}");
    assert_eq!(solved("min x s.t. x <= 0 or x >= 3").status(), Status::Unbounded);
}

#[test]
fn small_permutations_are_proved() {
    let cases = [
        ("integer p[1..4]; p[1..4] in [0, 3]; maximize sum(i p[i], i = 1..4); alldifferent(p)", 20.0),
        ("permutation p[1..4]; p[4] <= 2; maximize sum(i p[i], i = 1..4); p[1] == 3", 25.0),
        ("permutation p[1..3], q[1..3]; c = [1, 10, 100]; minimize sum(c[p[q[i]]] i, i = 1..3) + q[1] + p[1]", 126.0),
        ("permutation q[1..8]; minimize 0; abs(q[i] - q[j]) != j - i, i = 1..8, j = 1..8, i < j", 0.0),
        // Johnson's rule gives the order 3, 1, 4, 5, 2.
        (
            "T = [[3, 6], [5, 2], [1, 2], [6, 6], [7, 5]]; permutation p[1..5]; C[1..5, 1..2] >= 0; minimize C[5, 2]
             C[1, 1] >= T[p[1], 1]; C[i, 2] >= C[i, 1] + T[p[i], 2], i = 1..5
             C[i, k] >= C[i-1, k] + T[p[i], k], i = 2..5, k = 1..2",
            24.0,
        ),
        (
            "Y = [5, 1, 3]; permutation p[1..3]; a in [0, 9]; b in [-9, 9]; minimize 1 + sum((Y[p[i]] - a i - b)^2, i = 1..3)",
            1.0,
        ),
    ];
    assert_values(&cases, true);
    let none = solved("permutation q[1..3]; minimize 0; abs(q[i] - q[j]) != j - i, i = 1..3, j = 1..3, i < j");
    assert!(none.status() == Status::Infeasible && none.proved(), "{none}");
}

#[test]
fn larger_permutations_are_annealed() {
    let cases = [
        // The shortest tour of a grid with an even side has only steps of 1.
        (
            "permutation p[1..64]; d(a, b) = hypot(mod(a - 1, 8) - mod(b - 1, 8), ceil(a/8) - ceil(b/8))
             minimize sum(d(p[i], p[mod(i, 64) + 1]), i = 1..64)",
            64.0,
        ),
        // The shortest job goes first.
        ("permutation p[1..25]; minimize sum(sum(p[k], k = 1..i), i = 1..25)", 2925.0),
        // By the rearrangement inequality, it is the square of the sum of `i (21 - i)`.
        ("permutation p[1..20]; minimize sum(i j p[i] p[j], i = 1..20, j = 1..20)", 1540.0 * 1540.0),
    ];
    assert_values(&cases, false);
}

#[test]
fn a_permutation_is_solved_for_and_repeats_on_any_threads() {
    let roots = Problem::builder("permutation p[1..3]; p[1] + p[2] == 4").solve(&Options::new()).unwrap();
    assert_eq!(roots.count(), 2);
    let problem = Problem::parse("permutation p[1..14]; sum(sin(i p[i] + p[i+1]^2), i = 1..13)").unwrap();
    let [one, two] = [1, 2].map(|threads| problem.minimize(&Options::new().threads(threads)).unwrap());
    assert_eq!(one.point(), two.point());
}

#[test]
fn words_have_their_values() {
    for (text, expected) in [
        ("binomial(10, 3) + binomial(5, 7) + binomial(-3, 2) + binomial(4, -1)", 126.0),
        ("binomial(1000, 500)/2^1000", 0.025_225_018_178_360_8),
        ("binomial(x + 3, x) + binomial(x, x + 1) + binomial(x, 0.5) pi", 10.0 + 16.0 / 3.0),
        ("normpdf(x) + normpdf(x, 1, 2) + normcdf(x, 2, 5)", 0.053_990_966_513_188_06 + 0.176_032_663_382_149_76 + 0.5),
        ("interp(x, [0, 1, 5], [7, 3, 11]) + interp(x, [3, 2], [0, 4])", 9.0),
    ] {
        let problem = Problem::parse(&format!("{text} + 0x")).unwrap();
        assert!((problem.value(&[2.0]).unwrap() / expected - 1.0).abs() < 1e-12, "{text}");
    }
    for undefined in ["interp(x, [0, 1], [7, 3])", "normpdf(0, 0, -x)"] {
        assert!(Problem::parse(undefined).unwrap().value(&[2.0]).unwrap().is_nan(), "{undefined}");
    }
}
