//! Landscapes, the theorems and the process's laws, against closed forms.

use sa_jit::{Basis, Kind, Landscape, Options, Problem};

fn map(text: &str) -> Landscape {
    Problem::parse(text).unwrap().landscape(&Options::new().tau(0.1)).unwrap()
}

/// The derivative is `12 x (x + 2)(x - 1)`: wells of -32 and -5, and a pass of 0.
const WELLS: &str = "3x^4 + 4x^3 - 12x^2";

#[test]
fn the_critical_depth_is_the_climb_out_of_the_deepest_trap() {
    for (text, depth, points) in [
        (WELLS, 5.0, 3),
        ("maximize 7 - 3x^4 - 4x^3 + 12x^2", 5.0, 3),
        ("u = (x - 300)/1e4; 1e-20 (3u^4 + 4u^3 - 12u^2)", 5e-20, 3),
        ("w(u) = 3u^4 + 4u^3 - 12u^2; w(x) + 2w(y)", 10.0, 9),
        ("w(u) = 3u^4 + 4u^3 - 12u^2; w(0.6x + 0.8y) + (0.6y - 0.8x)^2 + (z - x)^2", 5.0, 3),
        ("x in [-1, 2]; -x^2", 1.0, 3),
        ("x in [-1, 2]; y in [-1, 1]; (y - 0.1x)^2 - x^2", 1.0, 3),
        ("(x^2 - 1)^2", 0.0, 3),
    ] {
        let found = map(text);
        assert!((found.critical_depth().unwrap() - depth).abs() <= 1e-9 * depth, "{text}: {found}");
        assert_eq!(found.critical_points().len(), points, "{text}");
    }
}

#[test]
fn only_what_was_proved_is_called_proved() {
    assert!(map(WELLS).complete() && map(WELLS).critical_depth_basis() == Basis::Proved);
    assert!(!map("(x^2 + y^2 - 1)^2").complete() && !map("x^2/1e6 + sin(1e5 x)").complete());
    assert_eq!(map("(x^2 - 1)^2").assumptions().unique_minimum().basis(), Basis::Sampled);
    for text in ["x^3 - 3x", "-exp(-x^2)", "sin(x)"] {
        assert_eq!((map(text).critical_depth(), map(text).critical_depth_basis()), (None, Basis::Undefined), "{text}");
    }
}

#[test]
fn conditions_at_infinity() {
    for (text, expected) in [
        ("x^2 + x y + y^2", [true, true, true]),
        (WELLS, [true, true, false]),
        ("100(y - x^2)^2 + (1 - x)^2", [false, false, false]),
        ("sqrt(1 + x^2)", [false, true, true]),
    ] {
        let found = map(text);
        let all = found.assumptions();
        assert_eq!(
            [all.growth(), all.curvature(), all.lipschitz()].map(|each| each.holds()),
            expected.map(Some),
            "{found}"
        );
    }
}

#[test]
fn the_escape_rate_follows_eyring_and_kramers() {
    let expected = (36.0f64 * 24.0).sqrt() / std::f64::consts::TAU * (-50.0f64).exp();
    assert!((map(WELLS).eyring_kramers().unwrap().rate() / expected - 1.0).abs() < 1e-10);
}

#[test]
fn a_run_is_told_whether_the_theorem_covers_it() {
    let rate = |options: Options| {
        Problem::parse(WELLS).unwrap().minimize(&options.delta(1.0)).unwrap().theory().unwrap().rate()
    };
    assert_eq!((rate(Options::new().e(4.0)), rate(Options::new().e(10.0).theta(0.5))), (None, None));
    assert_eq!(rate(Options::new().e(10.0)), Some(0.1));
    assert!((rate(Options::new().e_auto()).unwrap() - 1.0 / 7.0).abs() < 1e-12);
}

#[test]
fn a_quadratic_well_has_the_gibbs_tail() {
    // In two variables f is exponentially distributed, and with such curvature the law keeps up with the cooling.
    let problem = Problem::parse("1000(x^2 + x y + y^2)").unwrap();
    let options = Options::new().e(1.0).delta(0.5).times(&[0.5]);
    let expected = (std::f64::consts::E + 0.5).powf(-0.5);
    for (options, error) in [(options.clone().exact(true), 0.003), (options.theta(0.0).eta0(2e-5), 0.03)] {
        assert!((problem.tail(&options).unwrap().tail()[0].probability() - expected).abs() < error);
    }
}

#[test]
fn an_endless_tail_is_refused_at_once() {
    let refusal = Problem::parse(WELLS).unwrap().tail(&Options::new().e(6.0).times(&[1e6])).unwrap_err();
    assert!(refusal.message().contains("would take"));
}

#[test]
fn each_well_gets_its_mass() {
    // Two Gaussians of variance 1/2 and weights 3 to 1, with a barrier of 16 between them.
    let problem = Problem::parse("-ln(3exp(-(x + 4)^2) + exp(-(x - 4)^2))").unwrap();
    let sample = problem.sample(&Options::new().tau(1.0).chains(512)).unwrap();
    assert!((sample.mean().as_slice()[0] + 2.0).abs() < 0.15 && (sample.variance().as_slice()[0] - 12.5).abs() < 0.6);
    assert!(sample.warnings().is_empty());
    assert!(problem.sample(&Options::new().tau(1.0).steps(30)).unwrap().warnings()[0].contains("not mixed"));
}

#[test]
fn a_strict_bound_is_no_critical_point() {
    let found = map("(x^2 - 1)^2 + 0.1x; -0.5 < x < 2");
    assert_eq!((found.critical_points().len(), found.critical_depth()), (2, None), "{found}");
    assert!(map("x; 0 < x < 1").critical_points().is_empty());
}

/// How many minima, saddles and maxima are listed.
fn kinds(found: &Landscape) -> [usize; 3] {
    let count = |kind| found.critical_points().iter().filter(|point| point.kind() == Some(kind)).count();
    [Kind::Minimum, Kind::Saddle, Kind::Maximum].map(count)
}

#[test]
fn a_flat_minimum_is_listed_once_however_it_is_written() {
    for text in ["x^4 - 4x^3 + 6x^2 - 4x + 1", "x^4 - 28x^3 + 294x^2 - 1372x + 2401 + (y - x)^2"] {
        let found = map(text);
        assert_eq!((kinds(&found), found.critical_depth()), ([1, 0, 0], Some(0.0)), "{found}");
    }
}

#[test]
fn stiff_turned_wells_far_from_the_origin_keep_their_pass() {
    for (stiffness, centre) in [(1e6, 1e3), (1e7, 1e4), (1e8, 1e5), (1e6, 1e6)] {
        let turned = format!("u = 0.6(x - {centre}) + 0.8(y + {centre}); v = 0.6(y + {centre}) - 0.8(x - {centre})");
        let found = map(&format!("{turned}; 3u^4 + 4u^3 - 12u^2 + {stiffness} v^2"));
        assert_eq!(kinds(&found), [2, 1, 0], "{found}");
        assert!((found.critical_depth().unwrap() - 5.0).abs() < 1e-6, "{found}");
    }
}

#[test]
fn a_monkey_saddle_joins_three_wells() {
    // Along the rays on which cos(3 angle) is -1, r^4 - r^3 has its least value of -27/256.
    let monkey = "u^3 - 3u v^2 + (u^2 + v^2)^2";
    for text in [format!("u = x; v = y; {monkey}"), format!("u = x - 3; v = y + 2; {monkey} + (z - x)^2")] {
        let found = map(&text);
        assert_eq!((kinds(&found), found.critical_depth()), ([3, 1, 0], Some(0.0)), "{found}");
    }
    // With u^4 + v^4 the well on the axis stays at -27/256, and the other two lie deeper.
    for text in ["u = x; v = y; 0", "u = x - 3; v = y + 2; (z - x)^2"] {
        let found = map(&format!("{text} + u^3 - 3u v^2 + u^4 + v^4"));
        assert!((found.critical_depth().unwrap() - 27.0 / 256.0).abs() < 1e-9, "{found}");
    }
}

#[test]
fn a_point_with_only_a_curved_way_down_is_no_minimum() {
    let found = map("(y - x^2)^2 - x^4/2 + x^6");
    assert_eq!((kinds(&found), found.critical_depth()), ([2, 1, 0], Some(0.0)), "{found}");
}

#[test]
fn each_kind_of_point_is_named() {
    assert_eq!(kinds(&map("x^3 - 3x + y^3 - 12y")), [1, 2, 1]);
}
