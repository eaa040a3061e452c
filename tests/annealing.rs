//! The named dynamics, their schedules and their traces.

use sa_jit::{Method, Options, Problem, Run, Tail};

/// Wells of -32 at -2 and of -5 at 1, and a pass of 0, so that E* is 5.
const WELLS: &str = "3x^4 + 4x^3 - 12x^2";

fn problem(text: &str) -> Problem {
    Problem::parse(text).unwrap()
}

fn last_chance(tail: &Tail) -> f64 {
    tail.tail().last().unwrap().probability()
}

fn trapped(method: Method) -> Options {
    Options::new().method(method).delta(10.0).start("x", 1.0).eta0(0.002).theta(0.0).chains(128).times(&[100.0])
}

#[test]
fn infinite_swapping_leaves_a_trap_that_holds_plain_annealing() {
    let chance = |method| last_chance(&problem(WELLS).tail(&trapped(method).e(1.2)).unwrap());
    let plain = chance(Method::Langevin);
    let swapping = chance(Method::InfiniteSwapping);
    assert!(plain > 0.85 && swapping < 0.05, "{plain} and {swapping}");
}

#[test]
fn control_leaves_the_trap_and_refuses_three_variables() {
    assert!(last_chance(&problem(WELLS).tail(&trapped(Method::Control)).unwrap()) < 0.05);
    let refusal = problem("x^2 + y^2 + z^2").minimize(&Options::new().method(Method::Control)).unwrap_err();
    assert!(refusal.to_string().contains("one or two variables, and this has 3"), "{refusal}");
}

#[test]
fn a_constant_schedule_gives_the_gibbs_measure() {
    // At the temperature 2, x is a standard normal number, and x^2 > 1 has the chance erfc(1/sqrt 2).
    let options = Options::new().schedule("2").delta(1.0).times(&[20.0]);
    let exact = last_chance(&problem("x^2").tail(&options.clone().exact(true)).unwrap());
    let chains = last_chance(&problem("x^2").tail(&options.eta0(0.005).theta(0.0).chains(4096)).unwrap());
    assert!((exact - 0.31731).abs() < 2e-3 && (chains - 0.31731).abs() < 0.025, "{exact} and {chains}");
}

#[test]
fn a_trace_follows_the_schedule_and_the_formula() {
    let options = Options::new().schedule("E/(1 + t)").e(3.0).eta0(0.01).theta(0.0).steps(5000).chains(40).trace(true);
    let solution = problem("maximize 1 - x^2 - 2y^2").minimize(&options).unwrap();
    let rows = solution.run().trace();
    for row in rows {
        let &[_, step, t, temperature, f, x, y] = &row[..] else { panic!("{row:?} has not {:?}", Run::TRACE_COLUMNS) };
        assert!((t - 0.01 * step).abs() < 1e-9 && (temperature * (1.0 + t) / 3.0 - 1.0).abs() < 1e-9, "{row:?}");
        assert!((f - (1.0 - x * x - 2.0 * y * y)).abs() < 1e-9, "{row:?}");
    }
    let first: Vec<f64> = rows.iter().filter(|row| row[0] == 0.0).map(|row| row[1]).collect();
    assert!((500..=1002).contains(&first.len()) && rows.len() == 16 * first.len(), "{}", rows.len());
    assert_eq!((first[0], first[first.len() - 1]), (0.0, 5000.0));
}

#[test]
fn a_schedule_that_gives_no_temperature_is_named() {
    let run = |schedule: &str| problem(WELLS).minimize(&Options::new().schedule(schedule).eta0(0.01).theta(0.0));
    for (schedule, cause) in [("1/(1 + k)", "reads `k`"), ("-1", "negative"), ("1 +", "in the schedule")] {
        let refusal = run(schedule).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let cut_short = run("1 - t").unwrap();
    assert!(cut_short.warnings()[0].contains("so the run ended there"), "{cut_short}");
    assert!((cut_short.run().annealing().unwrap().time() - 1.0).abs() < 0.02, "{cut_short}");
}

#[test]
fn with_theta_given_all_methods_keep_one_clock() {
    let time = |method| {
        let solution = problem(WELLS).minimize(&Options::new().method(method).theta(0.6).steps(500).chains(16));
        solution.unwrap().run().annealing().unwrap().time()
    };
    for method in [Method::Underdamped, Method::Exchange, Method::InfiniteSwapping, Method::Levy, Method::Control] {
        assert_eq!(time(method), time(Method::Langevin), "{method}");
    }
}

#[test]
fn steps_that_meet_a_cap_are_counted() {
    let capped = |method, start: f64| {
        let options = Options::new().method(method).e(0.01).start("x", start).steps(50).chains(16);
        let options = if method == Method::StateDependent { options.level(1.0) } else { options };
        problem("x^4 + x^2").minimize(&options).unwrap().run().annealing().unwrap().capped()
    };
    for method in [Method::Underdamped, Method::StateDependent] {
        assert!(capped(method, 30.0) > Some(0.01) && capped(method, 0.0) < Some(0.01), "{method}");
    }
    assert_eq!(capped(Method::Langevin, 30.0), None);
}
