//! Convex sums over a matrix of data, with kinks, bounds and rows, whose minima are known exactly.

use super::super::{BRIEF, Exact, Random, Tally, binary, decimal, timed};
use super::{directions, dot, pick, tenths};
use crate::{Options, Problem, Table};
use num_traits::{Signed, ToPrimitive, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

pub struct PlantedSum {
    text: String,
    matrix: Vec<Vec<Exact>>,
    observed: Vec<Exact>,
    minimiser: Vec<Exact>,
    minimum: Exact,
}

fn listed(numbers: &[Exact]) -> String {
    format!("[{}]", numbers.iter().map(Exact::to_string).collect::<Vec<_>>().join(", "))
}

/// The numbers are short decimals, so each double prints as its number.
fn table(columns: &[Vec<Exact>]) -> Table {
    let doubles = |column: &Vec<Exact>| {
        column.iter().map(|x| x.numer().to_f64().unwrap() / x.denom().to_f64().unwrap()).collect::<Vec<f64>>()
    };
    columns.iter().fold(Table::new(), |table, column| table.column("", &doubles(column)).unwrap())
}

impl PlantedSum {
    /// Each term is least at a chosen point, and a linear cost balances the multipliers there.
    pub fn random(random: &mut Random) -> Self {
        let n = random.random_range(4..9);
        let rows = random.random_range(251..400);
        let scale = pick(random, &["1", "1", "1e-4", "100"]);
        let mut matrix: Vec<Vec<Exact>> =
            (0..n).map(|_| (0..rows).map(|_| tenths(random, 9) * &scale).collect()).collect();
        let likeness = pick(random, &["1", "1", "1e-2", "1e-5", "0"]);
        matrix[1] = matrix[0].iter().zip(&matrix[1]).map(|(first, second)| first + second * &likeness).collect();
        let w: Vec<Exact> = (0..n).map(|_| tenths(random, 9) * pick(random, &["0", "1", "1"]) / &scale).collect();
        let observed = (0..rows).map(|row| matrix.iter().zip(&w).map(|(column, w)| &column[row] * w).sum()).collect();

        let multiplier = |random: &mut Random| pick(random, &["0", "1e-6", "0.3", "5"]) * &scale;
        let kink = multiplier(random);
        let mut statements = vec![format!("var w[1..{n}]; r = X w - y")];
        let mut cost = Vec::new();
        for (i, w) in w.iter().enumerate() {
            let of_kink = &kink * if w.is_zero() { tenths(random, 10) } else { w.signum() };
            let is_held = random.random_ratio(1, 4);
            statements.extend(is_held.then(|| format!("w[{}] >= {w}", i + 1)));
            cost.push(if is_held { multiplier(random) - of_kink } else { -of_kink });
        }
        let count = random.random_range(0..5usize).saturating_sub(2);
        for row in directions(random, count, n).into_iter().filter(|row| !row.iter().all(Exact::is_zero)) {
            let (relation, slack) = *[("==", "0"), ("<=", "0"), ("<=", "0.5")].choose(random).unwrap();
            let weight = if slack == "0" { multiplier(random) } else { Exact::zero() };
            cost.iter_mut().zip(&row).for_each(|(cost, entry)| *cost -= &weight * entry);
            statements.push(format!(
                "subject to dot({}, w) {relation} {}",
                listed(&row),
                dot(&row, &w) + decimal(slack)
            ));
        }
        let shapes = [("r^2", 0), ("exp(r) - r", 1), ("sqrt(4 + r^2)", 2), ("cosh(r) + r^4", 1)];
        // The second kink's rows are all off it by 3, on the side where it is level.
        let kinked = [("abs(r) + max(r, 3)", 3), ("max(0.3r, -0.7r) - min(2 - r, -1) + r^2", 1)];
        let (shape, least) = *shapes.iter().chain(&kinked).collect::<Vec<_>>().choose(random).unwrap();
        statements.push(format!("minimize sum({shape}) + dot({}, w) + ({kink}) * norm(w, 1)", listed(&cost)));
        let length: Exact = w.iter().map(Exact::abs).sum();
        let minimum = decimal(&(*least * rows).to_string()) + dot(&cost, &w) + kink * length;
        Self { text: statements.join("\n"), matrix, observed, minimiser: w, minimum }
    }

    pub fn check(&self, tally: &mut Tally) {
        let text = &format!("{}\n# minimum {}", self.text, self.minimum);
        let builder = Problem::builder(text).array("X", &table(&self.matrix)).unwrap();
        let builder = builder.array("y", &table(std::slice::from_ref(&self.observed))).unwrap();
        let problem = builder.build().unwrap_or_else(|error| panic!("{text}\n{error}"));
        let proof = timed(|| problem.prove(&Options::new().threads(1).time(20.0 * BRIEF).stats(true))).0.unwrap();
        proof.lower().into_iter().for_each(|lower| tally.claim("lower bound", binary(lower) <= self.minimum, text));
        proof.upper().into_iter().for_each(|upper| tally.claim("upper bound", binary(upper) >= self.minimum, text));
        if proof.stats().iter().any(|stat| stat.name() == "strong convexity" && stat.gains() > 0) {
            tally.claim("strong convexity", proof.proved(), text);
            let size = self.minimiser.iter().map(Exact::abs).max().unwrap() + decimal("1");
            let is_near = |(&x, w): (&f64, &Exact)| (binary(x) - w).abs() <= &size * decimal("1e-3");
            tally.claim("point", proof.point().unwrap().as_slice().iter().zip(&self.minimiser).all(is_near), text);
        }
    }
}
