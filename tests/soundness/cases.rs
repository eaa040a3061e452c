//! Problems with logic or a permutation, against every one of their cases.

use super::{BRIEF, Exact, NUMBERS, Random, Tally, Term, binary, cases, decimal, definitions, minimize, prove};
use crate::{Problem, Status};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Checks what both commands say of a problem whose minimum lies between the ends of `truth`, or which has no point.
fn check(tally: &mut Tally, text: &str, truth: Option<(Exact, Exact)>) {
    let problem = Problem::parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    let (found, proof) = (minimize(&problem, 30.0 * BRIEF), prove(&problem, 30.0 * BRIEF));
    for (status, proved, lower, upper) in [
        (found.status(), found.proved(), found.lower(), found.upper()),
        (proof.status(), proof.proved(), proof.lower(), proof.upper()),
    ] {
        if let Some((lower, (_, most))) = lower.zip(truth.as_ref()) {
            tally.claim("lower bound", binary(lower) <= *most, text);
        }
        if let Some(upper) = upper {
            tally.claim("upper bound", truth.as_ref().is_some_and(|(least, _)| *least <= binary(upper)), text);
        }
        if proved {
            let has_none = matches!(status, Status::Infeasible | Status::Undefined);
            tally.claim(if has_none { "no feasible point" } else { "proved" }, has_none == truth.is_none(), text);
        }
    }
    if let (Some(value), true, Some((least, most))) = (found.value(), found.proved(), truth) {
        let slack = decimal("1e-7") * binary(value.abs().max(1.0));
        tally.claim("value", least - &slack <= binary(value) && binary(value) <= most + slack, text);
    }
}

fn assert_sound(tally: Tally, count: u64) {
    println!("{:#?}", tally.checked);
    assert_eq!(tally.false_claims, [""; 0]);
    // A short run, as under emulation, may meet no problem that is infeasible.
    let kinds = if count >= 60 { 5 } else { 4 };
    assert!(tally.checked.len() >= kinds, "{:?}", tally.checked);
    assert!(tally.checked["value"] as u64 >= count / 3, "{:?}", tally.checked);
}

enum Logic {
    /// `a x + b y + c`, its comparison with zero, and whether it has no value where `x` is 0.
    Compare([i32; 3], &'static str, bool),
    Join(&'static str, Box<[Logic; 2]>),
}

impl Logic {
    fn random(random: &mut Random, depth: u32) -> Self {
        if depth == 0 {
            let comparison = *["<=", ">=", "<", ">", "==", "!="].choose(random).unwrap();
            let is_partial = comparison == "==" && random.random_ratio(1, 2);
            return Self::Compare(
                [-2..=2, -2..=2, -4..=4].map(|range| random.random_range(range)),
                comparison,
                is_partial,
            );
        }
        let word = *["or", "or", "and", "=>", "or not"].choose(random).unwrap();
        Self::Join(
            word,
            Box::new([0, 1].map(|_| random.random_range(0..depth)).map(|depth| Self::random(random, depth))),
        )
    }

    fn text(&self) -> String {
        match self {
            Self::Compare([a, b, c], comparison, is_partial) => {
                format!("{a}*x + {b}*y + {c}{} {comparison} 0", if *is_partial { " + floor(0/x)" } else { "" })
            }
            Self::Join(word, parts) => format!("({}) {word} ({})", parts[0].text(), parts[1].text()),
        }
    }

    /// Whether it has this truth value. A comparison of something undefined has neither.
    fn is(&self, truth: bool, x: i32, y: i32) -> bool {
        match self {
            Self::Compare([a, b, c], comparison, is_partial) => {
                let sign = ["<", "=", ">"][((a * x + b * y + c).signum() + 1) as usize];
                let holds = if *comparison == "!=" { sign != "=" } else { comparison.contains(sign) };
                holds == truth && !(*is_partial && x == 0)
            }
            Self::Join(word, parts) => {
                let first = parts[0].is(truth != (*word == "=>"), x, y);
                let second = parts[1].is(truth != (*word == "or not"), x, y);
                if truth == (*word == "and") { first && second } else { first || second }
            }
        }
    }
}

#[test]
fn no_claim_about_logic_is_false() {
    let mut tally = Tally::default();
    for seed in 0..cases(600) / 10 {
        let random = &mut Random::seed_from_u64(seed);
        let rows = [2, 2, 1].map(|depth| Logic::random(random, depth));
        let (objective, slope) = (Term::random(random, 2, 1), *NUMBERS.choose(random).unwrap());
        // Half of the time only rows confine the variables, and too loosely for a switch.
        let bounds = if random.random() {
            "x, y in [-3, 3]"
        } else {
            "(x <= 3 and x >= -3 and y <= 3 and y >= -3) or x^2 + y^2 <= 0"
        };
        let listed = rows.iter().map(Logic::text).collect::<Vec<_>>().join("; ");
        let text = format!(
            "{}; integer x, y; minimize {} + {slope}*(x - y); {bounds}; {listed}",
            definitions(),
            objective.text()
        );
        let points = (-3..=3)
            .flat_map(|x| (-3..=3).map(move |y| (x, y)))
            .filter(|&(x, y)| rows.iter().all(|row| row.is(true, x, y)));
        let value = |(x, y): (i32, i32)| {
            Some(objective.at(&[x, y].map(|k| binary(k.into())))? + decimal(slope) * binary((x - y).into()))
        };
        check(&mut tally, &text, points.filter_map(value).min().map(|least| (least.clone(), least)));
    }
    assert_sound(tally, cases(600) / 10);
}

fn orders(length: usize) -> Vec<Vec<usize>> {
    let with_last =
        |shorter: Vec<usize>| (0..length).map(move |at| [&shorter[..at], &[length - 1], &shorter[at..]].concat());
    if length == 0 { vec![Vec::new()] } else { orders(length - 1).into_iter().flat_map(with_last).collect() }
}

#[test]
fn no_claim_about_a_permutation_is_false() {
    let mut tally = Tally::default();
    for seed in 0..cases(600) / 6 {
        let random = &mut Random::seed_from_u64(seed);
        let n = random.random_range(2..=5);
        let table: Vec<&str> = (0..n).map(|_| *NUMBERS.choose(random).unwrap()).collect();
        let [link, late, row] = [2, 1, 1].map(|depth| Term::random(random, 2, depth));
        let limit = *NUMBERS.choose(random).unwrap();
        let text = format!(
            "{}; T = [{}]; permutation p[1..{n}]; link(x, y) = {}; late(x, y) = {}; row(x, y) = {}; \
             minimize sum(i link(T[p[i]], T[p[i+1]]), i = 1..{n} - 1) + sum(late(p[i], sum(T[p[k]], k = 1..i)), i = 1..{n}); \
             subject to row(T[p[1]], p[{n}]) <= {limit}",
            definitions(),
            table.join(", "),
            link.text(),
            late.text(),
            row.text()
        );
        let value = |order: Vec<usize>| {
            let entry = |i: usize| decimal(table[order[i]]);
            let number = |k: usize| binary(k as f64 + 1.0);
            row.at(&[entry(0), number(order[n - 1])]).filter(|value| *value <= decimal(limit))?;
            let links = (1..n).map(|i| Some(number(i - 1) * link.at(&[entry(i - 1), entry(i)])?));
            links.chain((0..n).map(|i| late.at(&[number(order[i]), (0..=i).map(entry).sum()]))).sum::<Option<Exact>>()
        };
        check(&mut tally, &text, orders(n).into_iter().filter_map(value).min().map(|least| (least.clone(), least)));
    }
    assert_sound(tally, cases(600) / 6);
}

/// Random signs make some variables follow from the order, and others not. Each order's own problem is the oracle.
#[test]
fn no_claim_about_a_permutation_beside_continuous_variables_is_false() {
    let mut tally = Tally::default();
    for seed in 0..cases(600) / 10 {
        let random = &mut Random::seed_from_u64(seed);
        let mut pick = |choices: &[&'static str]| *choices.choose(random).unwrap();
        let mut model = format!(
            "T = [2, 0.5, 3]; u, v, w in [-4, 6]; minimize {} w + {} + u/8 + T[p[2]]/4",
            pick(&["1", "1", "-1"]),
            pick(&["v", "-v", "max(v, 1)", "v^2", "T[p[1]] v"])
        );
        for (left, right) in [("u", "T[p[1]]"), ("v", "u + T[p[2]]"), ("w", "v + T[p[3]]"), ("w", "u T[p[3]] - 1")] {
            model += &format!(
                "; subject to {} {left} {} {right}",
                pick(&["1", "1", "2", "-1"]),
                pick(&[">=", ">=", ">=", "<=", "=="])
            );
        }
        let ends = |order: Vec<usize>| {
            let given = format!("p = [{}, {}, {}]; {model}", order[0] + 1, order[1] + 1, order[2] + 1);
            let proof = prove(&Problem::parse(&given).unwrap(), 300.0 * BRIEF);
            assert!(proof.proved(), "{given}");
            Some((binary(proof.lower()?), binary(proof.upper()?)))
        };
        let truth = orders(3).into_iter().filter_map(ends).reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)));
        check(&mut tally, &format!("permutation p[1..3]; {model}"), truth);
    }
    assert_sound(tally, cases(600) / 10);
}
