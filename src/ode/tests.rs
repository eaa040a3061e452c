use super::{Case, Course, Effort, Held, Nudge, System};
use crate::budget::Budget;
use crate::front::lang::{Context, read};
use crate::ir::{Graph, Tape};

const FINE: Effort = Effort { tolerance: 1e-10, most_steps: 100_000 };
const ROUGH: Effort = Effort { tolerance: 1e-5, most_steps: 1000 };

/// In the parameter `a`, the time `t` and the states `x`, `y` and `z`.
fn system(rates: &[&str], initial: &[&str]) -> System {
    let tape = |texts: &[&str], inputs: usize| {
        let mut graph = Graph::default();
        let mut output = |text: &&str| {
            let model = read(text, &Context::default()).unwrap().model;
            graph.import(&model.formula, |g, i| g.input("atxyz".find(&model.variables[i].name).unwrap()))[0]
        };
        let outputs: Vec<_> = texts.iter().map(&mut output).collect();
        Tape { inputs, ..graph.extract(&outputs) }
    };
    System::new(tape(rates, 2 + rates.len()), tape(initial, 1), 1, 0.0, Budget::endless()).unwrap()
}

fn at_times(times: &[f64]) -> Course {
    Course { times: times.to_vec(), ..Course::default() }
}

/// The trajectory with its derivatives by `a`.
fn solved(system: &System, a: f64, course: &Course, effort: Effort) -> Vec<f64> {
    system.solve(&[Case { inputs: &[a], by: Some(0) }], course, effort, Budget::endless()).0.remove(0).unwrap()
}

fn assert_near(got: &[f64], expected: &[f64], tolerance: f64) {
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs()), "{got:?} is not {expected:?}");
}

#[test]
fn each_lane_has_its_own_solution_and_its_derivative_both_ways_in_time() {
    let rates = [[0.5], [2.0], [7.0]];
    let times = [-1.0, 0.0, 0.3, 4.0];
    let cases = rates.each_ref().map(|inputs| Case { inputs, by: Some(0) });
    let trajectories =
        system(&["y", "-a^2 x"], &["0", "a"]).solve(&cases, &at_times(&times), FINE, Budget::endless()).0;
    for ([a], trajectory) in rates.into_iter().zip(trajectories.into_iter().map(Option::unwrap)) {
        assert_near(&trajectory[..4], &times.map(|t| (a * t).sin()), 1e-7);
        assert_near(&trajectory[8..12], &times.map(|t| t * (a * t).cos()), 1e-6);
    }
}

/// The values at 40 are the well-known ones, which scipy's Radau confirms.
#[test]
fn robertsons_stiff_reactions_take_few_steps() {
    let robertson = system(&["-a x + 1e4 y z", "a x - 1e4 y z - 3e7 y^2", "3e7 y^2"], &["1", "0", "0"]);
    let at =
        |a: f64, by| robertson.solve(&[Case { inputs: &[a], by }], &at_times(&[40.0, 1e5]), FINE, Budget::endless());
    let (trajectories, evaluations) = at(0.04, Some(0));
    let trajectory = trajectories[0].as_ref().unwrap();
    assert_near(&[trajectory[0], trajectory[2], trajectory[4]], &[0.7158270687, 9.185534765e-6, 0.2841637457], 1e-8);
    let [above, below] = [0.040004, 0.039996].map(|a| at(a, None).0[0].as_ref().unwrap()[1]);
    assert_near(&trajectory[7..8], &[(above - below) / 8e-6], 1e-4);
    assert!(evaluations < 50_000, "{evaluations}");
}

/// Prothero and Robinson's problem, whose solution is `sin(a t)`.
#[test]
fn a_stiff_solution_and_its_derivative_follow_their_forcing() {
    for rate in ["1e4", "1e6", "1e9"] {
        let forced = system(&[&format!("-{rate} (x - sin(a t)) + a cos(a t)")], &["0"]);
        let trajectories =
            forced.solve(&[Case { inputs: &[1.0], by: Some(0) }], &at_times(&[5.0]), FINE, Budget::endless()).0;
        assert_near(trajectories[0].as_ref().unwrap(), &[5f64.sin(), 5.0 * 5f64.cos()], 1e-7);
    }
}

#[test]
fn a_jump_is_passed_and_a_blow_up_ends_only_its_own_lane() {
    let cases = [[0.1], [9.0]];
    let cases = cases.each_ref().map(|inputs| Case { inputs, by: None });
    let (trajectories, evaluations) =
        system(&["if(t < 0.7, 0, a x^2)"], &["1"]).solve(&cases, &at_times(&[2.7]), FINE, Budget::endless());
    assert_near(trajectories[0].as_ref().unwrap(), &[1.25], 1e-8);
    assert!(trajectories[1].is_none() && evaluations < 50_000, "{evaluations}");
}

/// Each pulse has the area 1, and lies far from any time that is asked for.
#[test]
fn a_short_pulse_is_not_stepped_over() {
    for (input, area) in [
        ("if(9 < t and t < 9.001, 1000, 0)", 1.0),
        ("100 max(0, 1 - 100abs(t - 9))", 1.0),
        ("100 exp(-pi (100(t - 9))^2)", 1.0),
        ("if(mod(t, 0.25) < 0.001, 1000, 0)", 400.0),
    ] {
        let solved = system(&[input], &["0"])
            .solve(&[Case { inputs: &[0.0], by: None }], &at_times(&[99.9]), FINE, Budget::endless())
            .0;
        assert_near(solved[0].as_ref().expect(input), &[area], 1e-7);
    }
}

/// For `a > 0` the solution is `1 - exp(a - t)` from `t = a` on, and for `a < 0` it is the mirror image.
#[test]
fn a_switch_that_moves_with_the_parameter_has_a_derivative() {
    for (rate, a, time) in [("if(t > a, 1, 0) - x", 2.0, 3.0), ("x - if(t < a, 1, 0)", -2.0, -3.0)] {
        let solved = system(&[rate], &["0"])
            .solve(&[Case { inputs: &[a], by: Some(0) }], &at_times(&[time]), FINE, Budget::endless())
            .0;
        let rest = (-1f64).exp();
        assert_near(solved[0].as_ref().unwrap(), &[1.0 - rest, -rest * a.signum()], 1e-6);
    }
}

/// Each has the area 1. The compartment is empty until then, so that nothing else gives the error a scale.
#[test]
fn no_shape_of_smooth_pulse_is_stepped_over() {
    for shape in [
        "2 (tanh(100(t - 57)) - tanh(100(t - 57.25)))",
        "4/(1 + exp(-300(t - 57))) - 4/(1 + exp(-300(t - 57.25)))",
        "500/cosh(1000(t - 31.7))^2",
        "100 exp(-pi (1e4 t^2 - 1.8e5 t + 8.1e5))",
        "200 exp(200(t - 70.3) - exp(200(t - 70.3)))",
        "1000 exp(-(1000(t - 12.3))^4)/(2 gamma(1.25))",
    ] {
        for (effort, tolerance) in [(FINE, 1e-7), (ROUGH, 1e-3)] {
            let pulse = system(&[&format!("a ({shape})")], &["0"]);
            let course = at_times(&[72.0]);
            assert_near(&solved(&pulse, 3.0, &course, effort), &[3.0, 1.0], 10.0 * tolerance);
            assert_near(&solved(&pulse, 0.0, &course, effort)[1..], &[1.0], 100.0 * tolerance);
        }
    }
}

/// `z` is `1e-30 (a t)^7/42`, beside a state of size 1.
#[test]
fn a_state_that_begins_at_zero_is_followed_however_small_it_stays() {
    let chain = system(&["a", "a (x - 1)^5", "1e-30 a y"], &["1", "0", "0"]);
    for (effort, tolerance) in [(FINE, 1e-8), (ROUGH, 1e-3)] {
        let trajectory = solved(&chain, 2.0, &at_times(&[1.5]), effort);
        let z = 1e-30 * 3f64.powi(7) / 42.0;
        assert_near(&[trajectory[2], trajectory[5]], &[z, 3.5 * z], tolerance);
    }
}

#[test]
fn a_held_input_keeps_its_value_until_the_next_both_ways_in_time() {
    let held = Held { inputs: vec![0], times: vec![-1.0, -0.5, 1.0, 2.0], values: vec![3.0, 5.0, -1.0, 4.0] };
    let course = Course { held: held.into(), ..at_times(&[-2.0, 1.5, 3.0]) };
    let cases = [Case { inputs: &[0.0], by: None }];
    let trajectories = system(&["a"], &["0"]).solve(&cases, &course, FINE, Budget::endless()).0;
    assert_near(trajectories[0].as_ref().unwrap(), &[-7.0, 4.5, 8.0], 1e-12);
}

#[test]
fn a_nudge_moves_a_state_after_it_is_read_and_damps_its_derivative() {
    let nudges = vec![Nudge { place: 0, state: 0, value: 10.0, share: 0.25 }];
    let trajectory = solved(&system(&["a"], &["0"]), 2.0, &Course { nudges, ..at_times(&[1.0, 2.0]) }, FINE);
    assert_near(&trajectory, &[2.0, 6.0, 1.0, 1.75], 1e-12);
}
