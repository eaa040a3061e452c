//! Calls what the manual and the crate's documentation show, with the types spelt out, so that a change which would
//! break a user's program fails here.

use sa_jit::{
    Annealing, Assumption, Assumptions, Basis, Builder, Constraint, CriticalPoint, Error, Escape, Evaluation, Fit,
    Hessian, Landscape, Method, Minimum, Moment, Options, Problem, Progress, Proof, Run, Sample, Seconds, Sense,
    Solution, Status, Stop, Table, Tail, TailPoint, Theory, Values, Verdict,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::fmt::{Debug, Display};

const WELLS: &str = "x^4 - 3x^2 + 0.5x";

/// Each getter has this type, and gives what the JSON has under its name, or under the key after `as`.
macro_rules! getters {
    ($record:expr; $($name:ident $(as $key:literal)?: $type:ty),* $(,)?) => {{
        let record = &$record;
        let json = json!(record);
        $(
            let got: $type = record.$name();
            assert_eq!(Some(&json!(got)), json.get([$($key,)? stringify!($name)][0]), "{}", stringify!($name));
        )*
        is_record(record.to_owned());
    }};
}

macro_rules! result {
    ($kind:ident, $result:expr; $($rest:tt)*) => {{
        let result: &$kind = &$result;
        getters!(*result; schema: u32, variables: &[String], sense: Sense, warnings: &[String], reading: Option<&str>, $($rest)*);
        let text: String = result.to_json();
        let report: String = result.to_string();
        let read: Result<$kind, Error> = $kind::from_json(&text);
        assert_eq!(read.unwrap().to_string(), report);
    }};
}

fn is_record<T: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static>(_: T) {}

fn near(got: f64, expected: f64) {
    assert!((got - expected).abs() < 1e-5, "{got} is not {expected}");
}

#[test]
fn problems_are_built_and_evaluated() -> Result<(), Error> {
    fn is_shared<T: Debug + Send + Sync>(_: &T) {}
    let builder: Builder = Problem::builder("a = 1; r = a x^2 y; minimize r; x in [0, 4]").set("a", 3.0).show("r");
    let problem: Problem = builder.clone().build()?;
    is_shared(&problem);
    let (names, bounds): (&[String], Vec<(f64, f64)>) = (problem.variables(), problem.bounds());
    assert_eq!((names, bounds[0]), (&["x".to_string(), "y".to_string()][..], (0.0, 4.0)));
    let at: &[f64] = &[1.0, 2.0];
    let derivatives: (f64, Vec<f64>, Vec<Vec<f64>>) = (problem.value(at)?, problem.gradient(at)?, problem.hessian(at)?);
    assert_eq!(derivatives, (6.0, vec![12.0, 3.0], vec![vec![12.0, 6.0], vec![6.0, 0.0]]));
    assert_eq!(Problem::parse("2x")?.to_string(), "2*x");

    let evaluation = problem.eval(&[("x", 1.0), ("y", 2.0)])?;
    result!(Evaluation, evaluation; point: &Values, value: Option<f64>, gradient: &Values, hessian: &[Vec<Option<f64>>]);
    let values: &Values = evaluation.gradient();
    let parts: (Option<f64>, &[f64], Vec<(&str, f64)>) = (values.get("y"), values.as_slice(), values.iter().collect());
    assert_eq!(parts, (Some(3.0), &[12.0, 3.0][..], vec![("x", 12.0), ("y", 3.0)]));
    assert_ne!(*values, Values::default());
    Ok(())
}

#[test]
fn errors_say_what_and_where() {
    fn is_error<T: std::error::Error + Clone + Send + Sync + 'static>(_: &T) {}
    let error: Error = Problem::parse("1/2x").unwrap_err();
    is_error(&error);
    let (message, help, position): (&str, Option<&str>, Option<(usize, usize)>) =
        (error.message(), error.help(), error.position());
    assert!(error.to_string().contains(message) && help.is_some());
    assert_eq!(position.unwrap().0, 1);
}

#[test]
fn solutions_have_their_getters() -> Result<(), Error> {
    let watcher = |progress: &Progress| {
        let (seconds, _, _): (f64, Option<f64>, Option<f64>) = (progress.seconds(), progress.best(), progress.gap());
        seconds >= 0.0
    };
    let options: Options = Options::default().method(Method::Langevin).e(2.0).eta0(0.01).theta(0.6).delta(0.5);
    let options = options.chains(64usize).steps(500u64).seed(1u64).threads(1usize).start("x", -1.0);
    let problem = Problem::parse(WELLS)?;
    let solution = problem.minimize(&options.clone().std_errors(true).on_progress(watcher))?;
    near(solution.value().unwrap(), -2.872457);
    result!(Solution, solution; status: Status, value: Option<f64>, point: Option<&Values>, hessian: Option<&Hessian>,
        minima: &[Minimum], proved: bool, target_met: Option<bool>, shown: &Values, constraints: &[Constraint],
        std_errors: Option<&Values>, theory: Option<&Theory>, run: &Run);
    getters!(solution.minima()[0]; value: Option<f64>, point: &Values, hessian: &Hessian);
    getters!(*solution.hessian().unwrap(); verdict: Verdict, basis: Basis, eigenvalues: &[f64], index: usize, zero_modes: usize);
    let run = solution.run();
    getters!(*run; method: Method, seed: u64, chains: usize, agreeing: Option<usize>, chain_steps: u64, stop: Stop,
        seconds: &Seconds, annealing: Option<&Annealing>, history: &[Moment]);
    getters!(*run.seconds(); compile: f64, search: f64, total: f64);
    getters!(*run.annealing().unwrap(); e as "E": f64, eta0: f64, theta: f64, time: f64, tamed: f64, rejected: f64,
        in_best_well: Option<f64>);
    getters!(run.history()[0]; chain_steps: u64, best: Option<f64>, temperature: Option<f64>);
    getters!(*solution.theory().unwrap(); e as "E": f64, delta: f64, critical_depth: Option<f64>,
        critical_depth_basis: Basis, above_critical_depth: Option<bool>, rate: Option<f64>, best_e as "best_E": Option<f64>,
        steps_qualify: Option<bool>, assumptions: Option<&Assumptions>);

    assert_eq!(problem.minimize(&Options::new().e_auto().time(60.0).target(-2.0))?.target_met(), Some(true));
    let constrained = Problem::parse("x^2; subject to x + x^3 >= 2")?.minimize(&Options::new())?;
    getters!(constrained.constraints()[0]; label: &str, active: bool, violation: Option<f64>, multiplier: Option<f64>);
    Ok(())
}

#[test]
fn proofs_landscapes_tails_and_samples_have_their_getters() -> Result<(), Error> {
    let problem = Problem::parse(WELLS)?;
    result!(Proof, problem.prove(&Options::new().tol(1e-8))?; proved: bool, lower: Option<f64>, upper: Option<f64>,
        point: Option<&Values>, unique: bool, status: Status, stop: Stop, seconds: f64);

    let landscape = problem.landscape(&Options::new().tau(0.2))?;
    near(landscape.critical_depth().unwrap(), 1.66931);
    result!(Landscape, landscape; status: Status, critical_points: &[CriticalPoint], complete: bool,
        critical_depth: Option<f64>, critical_depth_basis: Basis, deepest_trap: Option<usize>, assumptions: &Assumptions,
        eyring_kramers: Option<&Escape>);
    getters!(landscape.critical_points()[1]; point: &Values, value: Option<f64>, index: usize, eigenvalues: &[f64],
        verdict: Verdict, is_optimum: bool, joins: Option<[usize; 2]>, depth: Option<f64>, exit: Option<usize>,
        eyring_kramers: Option<&Escape>);
    getters!(*landscape.eyring_kramers().unwrap(); rate: f64, time: Option<f64>);
    getters!(*landscape.assumptions(); nondegenerate: &Assumption, growth: &Assumption, curvature: &Assumption,
        unique_minimum: &Assumption, unique_saddles: &Assumption, dominant_barrier: &Assumption, lipschitz: &Assumption);
    getters!(*landscape.assumptions().growth(); holds: Option<bool>, basis: Basis, why: &str);

    let tail = problem.tail(&Options::new().e(2.0).times(&[1.0]).exact(true))?;
    result!(Tail, tail; minimum: f64, start: &Values, tail: &[TailPoint], theory: &Theory, run: Option<&Run>);
    getters!(tail.tail()[0]; t: f64, probability: f64, standard_error: Option<f64>);

    let sample = problem.sample(&Options::new().tau(1.0).steps(200))?;
    result!(Sample, sample; tau: f64, mean: &Values, variance: &Values, mean_f: Option<f64>, run: &Run);
    let draws: &[Vec<f64>] = sample.draws();
    assert_eq!(draws[0].len(), 1);
    Ok(())
}

#[test]
fn fits_have_their_getters() -> Result<(), Error> {
    let parsed: Table = Table::parse("T (s),y,s\n1,2,1\n2,4,1\n3,6.1,1\n")?.name("x", "T (s)")?;
    let built: Table = Table::new().column("x", &[1.0, 2.0, 3.0])?.text_column("y", &["2", "4", "6.1"])?;
    for table in [parsed, built.column("s", &[1.0; 3])?] {
        let fit =
            Problem::builder("y ~ a x").data(table.clone()).fit(&Options::new().sigma("s").absolute_sigma(true))?;
        near(fit.parameters().as_slice()[0], 28.3 / 14.0);
        result!(Fit, fit; parameters: &Values, std_errors: &Values, shown: &Values, rss: f64, rows: usize,
            degrees_of_freedom: usize, r_squared: Option<f64>, columns: &[String], sigma: Option<&str>,
            absolute_sigma: bool, run: &Run);
    }
    Ok(())
}

#[test]
fn words_keep_their_spellings() {
    fn spelt<T: Copy + Eq + Debug + Display + Serialize + DeserializeOwned>(words: &str, variants: &[T]) {
        assert_eq!(variants.iter().map(T::to_string).collect::<Vec<_>>().join(" "), words);
        assert_eq!(json!(variants), words.split(' ').collect::<Value>());
    }
    use {Basis as B, Method as M, Status as S};
    let statuses = [S::Minimum, S::Unbounded, S::NotAttained, S::Infeasible, S::Undefined];
    spelt("minimum unbounded not_attained infeasible undefined", &statuses);
    spelt("minimize maximize", &[Sense::Minimize, Sense::Maximize]);
    spelt("nondegenerate degenerate nonsmooth", &[Verdict::Nondegenerate, Verdict::Degenerate, Verdict::Nonsmooth]);
    let bases = [B::Proved, B::Estimate, B::Sampled, B::Unknown, B::Undefined, B::NotComputed];
    spelt("proved estimate sampled unknown undefined not_computed", &bases);
    let stops = [Stop::Proved, Stop::Agreement, Stop::Work, Stop::Time, Stop::Target, Stop::Interrupted];
    spelt("proved agreement work time target interrupted", &stops);
    let methods = [M::Auto, M::Langevin, M::Underdamped, M::Exchange, M::Levy, M::StateDependent];
    spelt("auto langevin underdamped exchange levy state-dependent", &methods);
    assert_eq!("levy".parse::<Method>().unwrap(), M::Levy);
}

#[test]
fn claims_say_what_is_attained_and_where_the_optimum_lies() -> Result<(), Error> {
    let problem = Problem::parse(WELLS)?;
    let solution = problem.minimize(&Options::new())?;
    result!(Solution, solution; attained: Option<bool>, lower: Option<f64>, upper: Option<f64>);
    getters!(solution.minima()[0]; share: Option<f64>);
    result!(Proof, problem.prove(&Options::new())?; attained: Option<bool>);
    assert_eq!(json!((Status::NotFound, Verdict::Unknown)), json!(["not_found", "unknown"]));
    Ok(())
}

#[test]
fn reading_heeds_options_and_tables_join() -> Result<(), Error> {
    let options: Options = Options::new().time(60.0).since(std::time::Instant::now());
    let table: Table = Table::new().column("u", &[2.0])?.join(Table::new().column("v", &[3.0, 4.0])?);
    let problem: Problem = Problem::builder("u[1] v[2] x").data(table).build_within(&options)?;
    assert_eq!(problem.value(&[1.0])?, 8.0);
    let is_stopped: bool = Problem::parse("1/2x").unwrap_err().is_stopped();
    assert!(!is_stopped);
    Ok(())
}

#[test]
fn a_proof_counts_its_boxes() -> Result<(), Error> {
    let proof = Problem::parse(WELLS)?.prove(&Options::new())?;
    result!(Proof, proof; boxes: Option<u64>);
    assert!(proof.boxes() > Some(0));
    Ok(())
}

#[test]
fn annealing_takes_schedules_and_gives_traces() -> Result<(), Error> {
    let problem = Problem::parse(WELLS)?;
    let brief = Options::new().chains(16).steps(50);
    let control = brief.clone().method(Method::Control).ratio(100.0).entropy(0.02).discount(1e-3).trace(true);
    let solution = problem.minimize(&control)?;
    let annealing: &Annealing = solution.run().annealing().unwrap();
    getters!(*annealing; schedule: Option<&str>, ratio: Option<f64>, capped: Option<f64>, control: Option<&sa_jit::Control>);
    getters!(*annealing.control().unwrap(); entropy: f64, discount: f64, cells: usize, residual: f64);
    let (trace, columns): (&[Vec<f64>], [&str; 5]) = (solution.run().trace(), Run::TRACE_COLUMNS);
    assert_eq!((trace[0].len(), columns), (6, ["chain", "step", "t", "temperature", "f"]));
    problem.minimize(&brief.method(Method::Levy).power(0.6).level(-2.0).alpha(1.2, 1.9))?;

    let tail = problem.tail(&Options::new().schedule("1").exact(true).times(&[1.0]))?;
    result!(Tail, tail; schedule: Option<&str>);
    getters!(*tail.theory(); applies: Option<bool>);
    let landscape = problem.landscape(&Options::new())?;
    getters!(landscape.critical_points()[0]; kind: Option<sa_jit::Kind>, also_joins: &[usize]);
    let kinds = [sa_jit::Kind::Minimum, sa_jit::Kind::Saddle, sa_jit::Kind::Maximum];
    assert_eq!(
        json!((kinds, Method::InfiniteSwapping)),
        json!([["minimum", "saddle", "maximum"], "infinite-swapping"])
    );
    let refusal: Error = Problem::builder(WELLS).set("a", 1.0).build().unwrap_err();
    let name: Option<&str> = refusal.unknown_setting();
    assert_eq!(name, Some("a"));
    Ok(())
}

#[test]
fn a_solution_says_whether_it_lists_every_tie() -> Result<(), Error> {
    let more: bool = Problem::parse(WELLS)?.minimize(&Options::new())?.more_ties();
    assert!(!more);
    Ok(())
}

#[test]
fn equations_are_solved_and_arrays_are_given() -> Result<(), Error> {
    let table: Table = Table::new().column("b", &[4.0])?;
    let builder: Builder = Problem::builder("h = 2x; x^2 = b[1]; x in [0, 5]").array("b", &table)?.show("h");
    let roots: sa_jit::Roots = builder.solve(&Options::new())?;
    use sa_jit::Roots;
    result!(Roots, roots; roots: &[sa_jit::Root], count: usize, complete: bool, stop: Stop, seconds: f64);
    getters!(roots.roots()[0]; point: &Values, verified: bool, shown: &Values);
    near(roots.roots()[0].shown().as_slice()[0], 4.0);

    let cubic = Problem::parse("x^3 - 3x")?.minimize(&Options::new())?;
    result!(Solution, cubic; other_extrema: &[Minimum]);
    Ok(())
}

#[test]
fn nl_files_are_read_and_bounds_are_given() -> Result<(), Error> {
    let model: sa_jit::Nl = sa_jit::Nl::parse(include_bytes!("data/disc.nl"), "a\nb\n", "disc\n")?;
    let builder: Builder = model.builder().bounds(&[(-2.0, 2.0), (0.0, 2.0)]);
    near(builder.build()?.minimize(&Options::new())?.value().unwrap(), -1.0);
    let solution: String = model.solve(&Options::new(), false);
    assert!(solution.ends_with("objno 0 0\n"));
    Ok(())
}

#[test]
fn fits_have_intervals_losses_curves_and_stacked_tables() -> Result<(), Error> {
    use sa_jit::{Alternative, Curves, Loss};
    let losses: [Loss; 3] = [Loss::Huber, Loss::Cauchy, "soft_l1".parse()?];
    assert_eq!(json!(losses), json!(["huber", "cauchy", "soft_l1"]));
    let table = || Table::parse("x,y\n0,1\n1,3\n2,2\n3,4\n");
    Problem::builder("y ~ a + b x").data(table()?).fit(&Options::new().loss(Loss::Huber).loss_scale(9.0))?;
    let options = Options::new().sigmas(&["2 + 0x"]).ci(95.0).local(true);
    let fit = Problem::builder("c = 2a; y ~ a + b x").data(table()?).stack(table()?).show("c").fit(&options)?;
    result!(Fit, fit; covariance: &[Vec<Option<f64>>], correlation: &[Vec<Option<f64>>], ci: Option<f64>,
        intervals: Option<&std::collections::BTreeMap<String, [Option<f64>; 2]>>, alternatives: &[Alternative],
        shown_errors: Option<&Values>, reduced_chi_squared: Option<f64>, aic: Option<f64>, bic: Option<f64>,
        loss: Option<f64>, loss_function: Option<Loss>, loss_scale: Option<f64>, local: bool);
    let _: fn(&Alternative) -> &Values = Alternative::parameters;
    let _: fn(&Alternative) -> f64 = Alternative::rss;
    let (curves, mut csv): (&Curves, Vec<u8>) = (fit.curves().unwrap(), Vec::new());
    let predicted: Vec<(String, Vec<f64>)> = curves.predict(&Table::new().column("x", &[10.0])?)?;
    near(predicted[0].1[0], 9.3);
    let written: std::io::Result<()> = curves.write_csv(&mut csv);
    assert!(written.is_ok() && csv.starts_with(b"x,y,"));
    #[cfg(feature = "files")]
    let _: Table = Table::read(b"x,y\n1,2\n", None::<&str>, Some((1u64, 2u64)))?;
    Ok(())
}

#[test]
fn every_command_keeps_statistics_on_request() -> Result<(), Error> {
    let problem = Problem::parse(WELLS)?;
    let options: Options = Options::new().stats(true);
    macro_rules! check {
        ($kind:ident, $result:expr) => {{
            let result = $result?;
            result!($kind, result; stats: &[sa_jit::Stat]);
            let read = result.stats().iter().find(|stat| stat.name() == "read").expect(stringify!($kind));
            getters!(*read; kind: &str, name: &str, calls: u64, work: u64, seconds: f64, gains: u64);
            assert_eq!((read.kind(), read.calls()), ("phase", 1));
            assert!(result.to_string().contains("\nStatistics "));
        }};
    }
    use sa_jit::Roots;
    check!(Solution, problem.minimize(&options));
    check!(Proof, problem.prove(&options));
    check!(Landscape, problem.landscape(&options));
    check!(Tail, problem.tail(&options.clone().e(2.0).times(&[1.0]).chains(16)));
    check!(Sample, problem.sample(&options.clone().tau(1.0).steps(200)));
    check!(Roots, Problem::builder("x^2 = 2").solve(&options));
    check!(Fit, Problem::builder("y ~ a x").data(Table::parse("x,y\n1,2\n2,4\n3,6.1\n")?).fit(&options));

    let plain = problem.minimize(&Options::new())?;
    assert!(plain.stats().is_empty() && !plain.to_json().contains("stats"));
    assert_eq!(plain.point(), problem.minimize(&options)?.point());
    Ok(())
}
