use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::hjb::{Lattice, Parameters, Policy};
use super::levy::Levy;
use super::noise::Noise;
use super::{Cooling, Ensemble, Plan, Schedule, Variant};
use crate::budget::{Budget, Stream};
use crate::interval::Interval;
use crate::ir::lanes::simd::{Width, dispatch};
use crate::nlp::Nlp;
use crate::testing::model;
use fearless_simd::prelude::*;

fn budget() -> Budget {
    Budget::new(1, 2, None, None)
}

fn nlp(text: &str) -> Nlp {
    Nlp::new(model(text)).unwrap()
}

fn mean(numbers: &[f64], of: impl Fn(f64) -> f64) -> f64 {
    numbers.iter().map(|&x| of(x)).sum::<f64>() / numbers.len() as f64
}

/// The first coordinate of many chains after a long time at a fixed temperature.
fn settled(text: &str, variant: Variant, tau: f64, eta: f64, steps: u64) -> Vec<f64> {
    let nlp = nlp(text);
    let budget = budget();
    let schedule = Schedule { depth: tau, eta0: eta, theta: 0.0, cooling: Cooling::None };
    let plan = Plan { variant, schedule, is_traced: false, chains: 1 << 15, steps, starts: &[vec![0.5; nlp.len()]] };
    let mut ensemble = Ensemble::new(&nlp, &plan, &budget).unwrap();
    let mut xs = Vec::new();
    for steps in [steps, 100, 100, 100] {
        ensemble.advance(steps, f64::INFINITY);
        ensemble.each_cold(|_, x, _| xs.push(x[0]));
    }
    assert_eq!(xs.len(), 4 * plan.chains / plan.variant.copies());
    xs
}

#[track_caller]
fn assert_near(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() < tolerance, "{got} is not within {tolerance} of {expected}");
}

#[test]
fn noise_is_standard_normal_and_uncorrelated_at_every_width() {
    for width in Width::ALL {
        let mut noise = Noise::new(16, width.level(), |lane| budget().random(Stream::Chain(lane)));
        let mut z = Vec::new();
        for _ in 0..100_000 {
            dispatch!(width.level(), simd => noise.draw(3, |_, row| z.extend(row[0].normals(simd).iter().flat_map(|half| half.to_array()))));
        }
        let error = 4.0 / (z.len() as f64).sqrt();
        for (power, moment, deviation) in [(1, 0.0, 1.0), (2, 1.0, 1.5), (3, 0.0, 3.9), (4, 3.0, 9.8)] {
            assert_near(mean(&z, |z| z.powi(power)), moment, deviation * error);
        }
        for level in [-4.0, -2.0, -0.5, 0.0, 1.0, 3.0] {
            let share = pxfm::f_erfc(level / 2f64.sqrt()) / 2.0;
            assert_near(mean(&z, |z| f64::from(z > level)), share, (share * (1.0 - share)).sqrt() * error);
        }
        for lag in [1, 16, 32, 128] {
            let pairs: Vec<f64> = z.iter().zip(&z[lag..]).map(|(a, b)| a * b).collect();
            assert_near(mean(&pairs, |product| product), 0.0, error);
            assert_near(mean(&pairs, |product| product * product), 1.0, 5.0 * error);
        }
    }
}

#[test]
fn a_quadratic_well_has_the_variance_of_the_discrete_scheme() {
    let tau = 0.7;
    let eta = 0.1;
    let curvature = 4.0;
    let variance = mean(&settled("2x^2", Variant::Overdamped, tau, eta, 100), |x| x * x);
    assert_near(variance, tau / curvature / (1.0 - eta * curvature / 2.0), 0.004);
}

#[test]
fn reflection_keeps_the_gibbs_mean_in_a_box() {
    let exact = 0.5 - 1.0 / (2f64.exp() - 1.0);
    assert_near(mean(&settled("x; x in [0, 1]", Variant::Overdamped, 0.5, 0.002, 500), |x| x), exact, 0.005);
}

#[test]
fn setting_up_a_huge_ensemble_heeds_the_deadline() {
    let nlp = nlp("x^2");
    let late = Budget::new(1, 1, Some(0.0), None);
    let set_up = |chains: usize| {
        let schedule = Schedule { depth: 1.0, eta0: 0.1, theta: 0.0, cooling: Cooling::None };
        let starts = &[vec![0.0]];
        let plan = Plan { variant: Variant::Overdamped, schedule, is_traced: false, chains, steps: 1, starts };
        Ensemble::new(&nlp, &plan, &late).unwrap().chains()
    };
    assert_eq!(set_up(1000), 1000);
    assert!((1000..1_000_000).contains(&set_up(4_000_000)));
}

#[test]
fn chains_never_rest_outside_the_domain() {
    assert!(settled("-sqrt(1 - x^2 - y^2)", Variant::Overdamped, 2.0, 0.05, 50).iter().all(|x| x.abs() <= 1.0));
}

#[test]
fn taming_keeps_a_quartic_from_overflowing() {
    assert!(settled("x^4 - 3x^2", Variant::Overdamped, 1.2, 1.0, 20).iter().all(|x| x.abs() < 15.0));
}

#[test]
fn baoab_has_the_exact_variance_in_a_quadratic_well() {
    assert_near(mean(&settled("2x^2", Variant::Underdamped, 0.7, 0.05, 200), |x| x * x), 0.7 / 4.0, 0.004);
}

/// Without exchanges, most chains would stay in the right-hand well, where they start.
#[test]
fn exchange_gives_each_well_its_gibbs_mass() {
    let weighted = |of: fn(f64) -> f64| {
        (-3000..3000)
            .map(|k| f64::from(k) / 1e3)
            .map(|x| of(x) * (-(x.powi(4) - 3.0 * x * x + 0.5 * x) / 0.25).exp())
            .sum::<f64>()
    };
    let got = mean(&settled("x^4 - 3x^2 + 0.5x", Variant::Exchange { ratio: 10.0 }, 0.25, 0.01, 6000), |x| x);
    assert_near(got, weighted(|x| x) / weighted(|_| 1.0), 0.015);
}

/// With the diffusion `D = tau + f`, the stationary density is `1/D^2`, whose half lies within `|x| < 0.4416` here.
/// The cap on the extra heat thins only the far tails, where 0.2% of the mass is.
#[test]
fn state_dependent_noise_has_its_stationary_law() {
    let xs = settled("x^2", Variant::StateDependent { level: None }, 1.0, 0.004, 1500);
    assert_near(mean(&xs, |x| f64::from(x.abs() < 0.4416)), 0.5, 0.012);
}

/// In a quadratic well of curvature `L`, stable noise gives `E cos(kx) = exp(-s |k|^alpha/(alpha L))`; here `s = 1`.
#[test]
fn levy_noise_has_its_characteristic_function() {
    let nlp = nlp("0.5x^2");
    let budget = budget();
    let alpha = 1.5;
    let potential = Potential::new(&nlp, 64, true, false, &Budget::plain()).unwrap();
    let mut chains = Chains::new(&potential, 0, 64, &budget, &|_| vec![0.0]);
    let mut probe = nlp.compiled.evaluator();
    let mut levy = Levy::new(&potential, Some([alpha; 2]), None, 1.0, budget.random(Stream::Block(0)));
    let mut xs = Vec::new();
    for _ in 0..40_000 {
        levy.step(&mut chains, &potential, &mut probe, 0.02, 1.0);
        xs.extend_from_slice(chains.cells.row(0));
    }
    for k in [0.5f64, 1.0, 2.0] {
        assert_near(mean(&xs, |x| (k * x).cos()), (-k.powf(alpha) / alpha).exp(), 0.015);
    }
}

/// The pair's law is the mean of the two ways of giving it Gibbs measures at 1 and 4. In `x^2/2` those are normal, and
/// the lesser of two normals' squares has a closed form.
#[test]
fn infinite_swapping_has_the_symmetrised_product_law() {
    let xs = settled("0.5x^2", Variant::InfiniteSwapping { ratio: 4.0 }, 1.0, 0.005, 1500);
    for a in [0.3, 1.0, 2.0] {
        let beyond = |variance: f64| pxfm::f_erfc(a / (2.0 * variance).sqrt());
        assert_near(mean(&xs, |x| f64::from(x.abs() > a)), beyond(1.0) * beyond(4.0), 0.01);
    }
}

/// With the level above all that the chains reach, no heat is added. With one at 1, the density is `exp(-x^2)` within
/// `|x| < 1`, and `exp(-1)/x^4` beyond.
#[test]
fn a_fixed_level_heats_only_what_is_above_it() {
    let beyond = |level: f64| {
        let xs = settled("x^2", Variant::StateDependent { level: Some(level) }, 1.0, 0.004, 1500);
        mean(&xs, |x| f64::from(x.abs() > 1.0))
    };
    assert_near(beyond(100.0), pxfm::f_erfc(1.0), 0.008);
    let inner = 0.746824;
    let outer = (-1f64).exp() / 3.0;
    assert_near(beyond(1.0), outer / (inner + outer), 0.008);
}

const PARAMETERS: Parameters = Parameters { coldest: 0.01, hottest: 1.5, entropy: 0.02, discount: 0.01 };

fn policy(nlp: &Nlp, reach: f64, cells: usize) -> Policy {
    let lattice = Lattice { window: vec![Interval::new(-reach, reach); nlp.len()], cells };
    let policy = Policy::solve(nlp, lattice, PARAMETERS, &budget()).unwrap();
    assert!(policy.has_converged());
    policy
}

/// `-lambda ln` of the mean of the weight over the temperatures, and the mean temperature under it, by quadrature.
fn soft_minimum(laplacian: f64) -> (f64, f64) {
    let Parameters { coldest, hottest, entropy, .. } = PARAMETERS;
    let temperatures: Vec<f64> =
        (0..20_000).map(|k| coldest + (hottest - coldest) * (f64::from(k) + 0.5) / 2e4).collect();
    let least = (coldest * laplacian).min(hottest * laplacian);
    let weight = |u: f64| ((least - u * laplacian) / entropy).exp();
    let total = mean(&temperatures, weight);
    (least - entropy * total.ln(), mean(&temperatures, |u| u * weight(u)) / total)
}

/// In a well of curvature `k`, `v` is quadratic, with the curvature `k/(rho + 2k)`.
#[test]
fn the_hjb_temperature_in_a_quadratic_well_has_its_closed_form() {
    let curvature = |k: f64| k / (PARAMETERS.discount + 2.0 * k);
    let line = policy(&nlp("1.5x^2"), 3.0, 2000);
    let plane = policy(&nlp("1.5x^2 + 0.5y^2"), 3.0, 96);
    assert_near(line.temperature(&[0.7]), soft_minimum(curvature(3.0)).1, 2e-4);
    assert_near(plane.temperature(&[0.7, -1.0]), soft_minimum(curvature(3.0) + curvature(1.0)).1, 1e-3);
}

/// The residual is that of the differential equation, by central differences and the true gradient.
#[test]
fn the_hjb_solution_converges_at_first_order() {
    let nlp = nlp("x^4 - 3x^2 + 0.5x");
    let residual = |cells: usize| {
        let policy = policy(&nlp, 2.2, cells);
        let h = 4.4 / cells as f64;
        let f = |cell: usize| nlp.found(policy.lattice.centre(cell)).value;
        let least = (0..cells).map(f).fold(f64::INFINITY, f64::min);
        let at = |cell: usize| {
            let x = policy.lattice.centre(cell)[0];
            let v = &policy.costs[cell - 1..];
            let slope = (v[2] - v[0]) / (2.0 * h);
            let laplacian = (v[2] - 2.0 * v[1] + v[0]) / (h * h);
            let drift = (4.0 * x.powi(3) - 6.0 * x + 0.5) * slope;
            (PARAMETERS.discount * v[1] + drift - (f(cell) - least) - soft_minimum(laplacian).0).abs()
        };
        (2..19).map(|k| at(k * cells / 20)).fold(0.0, f64::max)
    };
    let [coarse, middle, fine] = [500, 1000, 2000].map(residual);
    assert!(fine < 0.05, "{fine}");
    assert_near(coarse / middle, 2.0, 0.3);
    assert_near(middle / fine, 2.0, 0.3);
}

#[test]
fn the_hjb_temperature_is_hot_in_a_trap_and_cold_at_the_global_minimum() {
    for (text, cells) in [("x^4 - 3x^2 + 0.5x", 2000), ("x^4 - 3x^2 + 0.5x + (y - 0.5x)^2", 64)] {
        let policy = policy(&nlp(text), 2.2, cells);
        let trap = policy.temperature(&[1.18, 0.59]);
        let best = policy.temperature(&[-1.26, -0.63]);
        assert!(trap > 0.9 * PARAMETERS.hottest && best < 0.05 * PARAMETERS.hottest, "{text}: {trap} and {best}");
    }
}
