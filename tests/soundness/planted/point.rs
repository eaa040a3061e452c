//! Problems whose rows are made to hold at a planted point, so that no bound may pass its value there.
//!
//! A search that finds the minimum hides an unsound bound. So the objective also drops at just that point, where no
//! search can see it, and some problems have a row that always holds but is never verified, which leaves the prover no cutoff.

use super::super::{BRIEF, Exact, NAMES, Random, Tally, Term, binary, decimal, definitions, minimize, prove};
use crate::{Problem, Status};
use num_traits::Signed;
use rand::RngExt;
use rand::seq::IndexedRandom;

const NEVER_VERIFIED: &str = "z in [1, 2]; subject to sin(z)^2 + cos(z)^2 == 1";

pub struct PlantedPoint {
    text: String,
    /// The objective at the point.
    value: Exact,
}

impl PlantedPoint {
    /// `None` if a formula has no value at the point.
    pub fn random(random: &mut Random) -> Option<Self> {
        let (mut statements, mut point, mut misses) = (vec![definitions()], Vec::new(), Vec::new());
        for name in NAMES {
            let is_whole = random.random_ratio(1, 4);
            let x = decimal(&format!("{}e-{}", random.random_range(-40..=40), if is_whole { 0 } else { 1 }));
            let [below, above] = [0, 1].map(|_| decimal(["0", "1", "3", "100"].choose(random).unwrap()));
            statements.push(format!(
                "{}{name} in [{}, {}]",
                if is_whole { "integer " } else { "" },
                &x - below,
                &x + above
            ));
            misses.push(format!("abs({name} - ({x}))"));
            point.push(x);
        }
        let (objective, depth) = (Term::random(random, 2, 2), decimal(["0", "0.01", "50"].choose(random).unwrap()));
        statements.push(format!("minimize {} + if({} <= 0, -{depth}, 0)", objective.text(), misses.join(" + ")));
        for _ in 0..random.random_range(1..=3) {
            let (row, relation) = (Term::random(random, 2, 2), ["<=", ">=", "=="].choose(random).unwrap());
            statements.push(format!("subject to 0 + {} {relation} {}", row.text(), row.at(&point)?));
        }
        statements.extend(random.random_ratio(1, 3).then(|| NEVER_VERIFIED.into()));
        Some(Self { text: statements.join("; "), value: objective.at(&point)? - depth })
    }

    pub fn check(&self, tally: &mut Tally) {
        let text = &format!("{}\n# a point has {}", self.text, self.value);
        let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let proof = prove(&problem, BRIEF);
        let solution = minimize(&problem, BRIEF);
        for lower in [proof.lower(), solution.lower()].into_iter().flatten() {
            tally.claim("lower bound", binary(lower) <= self.value, text);
        }
        for (status, proved) in [(proof.status(), proof.proved()), (solution.status(), solution.proved())] {
            tally.claim("has a point", !(proved && matches!(status, Status::Infeasible | Status::Undefined)), text);
        }
        if let (Status::Minimum, Some(value), Some(lower)) = (solution.status(), solution.value(), solution.lower()) {
            let slack = decimal("1e-5") * (binary(lower).abs() + decimal("1"));
            tally.claim("a value within its own bound", binary(value) + slack >= binary(lower), text);
        }
    }
}
