//! Solves a model with permutations: rounds of annealing, ever longer until they agree, and for a small one a tree over
//! all orders. What an order leaves to be chosen is a problem of its own.

use super::cases::{Cases, Solve};
use super::outcome::{Effort, Findings};
use super::task::{Budgets, Request};
use crate::bound::{Bounds, Cover, Leaves, OrderTree};
use crate::budget::{Activity, Budget, Stream};
use crate::error::Error;
use crate::linalg::gather;
use crate::model::{Model, Sequencing};
use crate::outcome::Stop;
use crate::search::orders::{Cooling, End, Energy};
use crate::search::{Moment, SearchOptions, agreement};
use crate::sorting::SortByValue;
use rustc_hash::FxHashMap;

/// The runs of a round, whatever the number of threads.
const RUNS: usize = 4;
/// The work of a first run for each slot, and at the least.
const WORK_PER_SLOT: u64 = 40_000;
const LEAST_WORK: u64 = 400_000;
/// Runs that mostly miss the best value give way to ones that are so many times as long.
const LENGTHENING: u64 = 3;
/// Agreement needs so many runs of one length.
const FEWEST_RUNS: usize = 2 * RUNS;
const PATIENT_RUNS: usize = 6 * RUNS;
/// Without a time limit, annealing gets one part in so many of the run's work.
const PARTS_OF_WORK: u64 = 2;
/// While most runs break a row, its penalty grows by this factor, so many times at most.
const STRICTER: f64 = 4.0;
const MOST_STRICTER: i32 = 12;
/// Two runs agree if their values are within this share.
const SAME_VALUE: f64 = 1e-9;
/// The tree's first work, and its most in a plain run. It gets the second only while it looks like taking at most so many
/// times that.
const FIRST_PROOF: u64 = 100_000_000;
const PLAIN_PROOF: u64 = 2_000_000_000;
const PESSIMISM: f64 = 4.0;
/// The problem that an order leaves gets one part in so many of the run's work.
const SHARES_OF_WORK: u64 = 64;
/// The part of the time that is left for which the last round is planned.
const PLANNED_SHARE: f64 = 0.9;
/// The part of the time that annealing gets in `prove`.
const SEARCH_SHARE_IN_PROOF: f64 = 0.3;

/// The orders that have been solved.
struct Solved<'a> {
    model: &'a Model,
    problem: &'a Sequencing,
    cases: Cases<'a>,
    known: FxHashMap<Vec<u32>, (f64, Bounds, bool)>,
    budget: Budget,
    failure: Option<Error>,
}

impl Solved<'_> {
    /// An order's best value and bounds, and whether it attains its minimum. `others` are where to begin.
    fn order(&mut self, order: &[u32], others: &[f64]) -> (f64, Bounds, bool) {
        if let Some(&known) = self.known.get(order) {
            return known;
        }
        let mut x = self.problem.point(order, self.model.variables.len());
        if self.model.variables.iter().zip(&x).any(|(variable, &x)| !x.is_nan() && !variable.range().contains(x)) {
            return (f64::INFINITY, Bounds::NONE, false);
        }
        self.problem.places[order.len()..].iter().zip(others).for_each(|(&i, &value)| x[i] = value);
        let (model, places) = self.model.given_order(&x);
        let start = (!others.is_empty()).then(|| gather(&x, &places));
        let findings = self.cases.solve(&model, SearchOptions { start, ..SearchOptions::default() }, &self.budget);
        let Some(findings) = findings.map_err(|error| self.failure = Some(error)).ok().flatten() else {
            return (f64::INFINITY, Bounds::NONE, false);
        };
        let result = (findings.value(), findings.evidence.bounds, findings.evidence.attained.is_some());
        self.cases.offer(findings.moved(|rest| {
            let mut x = x.clone();
            places.iter().zip(rest).for_each(|(&i, &value)| x[i] = value);
            x
        }));
        self.known.insert(order.to_vec(), result);
        result
    }
}

impl Leaves for Solved<'_> {
    /// Where an order leaves a continuum, a tie must be solved too, to show that it has a best point.
    fn cutoff(&self) -> f64 {
        if self.problem.others.is_empty() {
            self.cases.cutoff()
        } else {
            self.cases.value().max(self.cases.cover.bounds().upper()).next_up()
        }
    }

    fn solve(&mut self, order: &[u32]) -> (Bounds, bool, u64) {
        let before = self.cases.work;
        let (_, bounds, is_attained) = self.order(order, &[]);
        (bounds, is_attained, self.cases.work - before)
    }
}

/// The annealing so far.
struct Rounds<'a> {
    energy: Energy<'a>,
    cooling: Cooling,
    /// How often the penalties have grown.
    strictness: i32,
    /// The work of a run, and the values of those of that length.
    length: u64,
    values: Vec<f64>,
    /// The values of the shorter runs.
    earlier: Vec<f64>,
    best: f64,
    runs: usize,
    work: u64,
    moves: u64,
    /// The last round's work in a second.
    pace: f64,
    history: Vec<Moment>,
}

impl<'a> Rounds<'a> {
    fn first_length(problem: &Sequencing) -> u64 {
        LEAST_WORK.max(WORK_PER_SLOT * problem.places.len() as u64)
    }

    /// The energy and its temperatures, and the end of the descent that showed those.
    fn prepared(
        problem: &'a Sequencing,
        strictness: i32,
        budget: &Budget,
    ) -> Result<(Energy<'a>, Cooling, End), Error> {
        let severity = STRICTER.powi(strictness);
        let energy = budget.prepare(|| Ok(Energy::new(problem, severity, &mut budget.random(Stream::Sizes))))?;
        let (cooling, end) = energy.cooling(Self::first_length(problem), budget.random(Stream::Survey), budget);
        Ok((energy, cooling, end))
    }

    fn new(solved: &mut Solved<'a>, budget: &Budget) -> Result<Self, Error> {
        let (energy, cooling, end) = Self::prepared(solved.problem, 0, budget)?;
        let length = Self::first_length(solved.problem);
        let mut rounds = Self {
            energy,
            cooling,
            strictness: 0,
            length,
            values: Vec::new(),
            earlier: Vec::new(),
            best: f64::INFINITY,
            runs: 0,
            work: 0,
            moves: 0,
            pace: 0.0,
            history: Vec::new(),
        };
        rounds.take(vec![end], solved, budget);
        Ok(rounds)
    }

    /// Returns the values of these ends. Where an order decides all, only a new best is worth solving.
    fn take(&mut self, ends: Vec<End>, solved: &mut Solved, budget: &Budget) -> Vec<f64> {
        let mut values: Vec<f64> = ends.iter().map(|end| self.energy.value(&end.order, &end.others)).collect();
        let mut ranked: Vec<usize> = (0..ends.len()).collect();
        ranked.sort_ascending(|&k| values[k]);
        for k in ranked {
            let End { order, others, moves } = &ends[k];
            self.moves += moves;
            if !others.is_empty() || (values[k] < self.best && !self.agrees(values[k])) {
                let (value, ..) = solved.order(order, others);
                values[k] = if others.is_empty() && value < f64::INFINITY { values[k] } else { value };
            }
            self.best = self.best.min(values[k]);
        }
        budget.note_best(self.best);
        self.history.push(Moment { steps: self.moves, best: self.best, temperature: self.cooling.cold });
        values
    }

    fn agrees(&self, value: f64) -> bool {
        self.best.is_finite() && (value - self.best).abs() <= (SAME_VALUE * self.best.abs()).max(self.energy.noise())
    }

    fn hits(&self, values: &[f64]) -> usize {
        values.iter().filter(|&&value| self.agrees(value)).count()
    }

    /// The runs that count, and their hits. Shorter runs count only once enough of them have hit for misses not to matter.
    fn tally(&self) -> (usize, usize) {
        let (latest, earlier) = (self.hits(&self.values), self.hits(&self.earlier));
        if latest + earlier >= agreement::MOST_ASKED {
            (self.runs, latest + earlier)
        } else {
            (self.values.len(), latest)
        }
    }

    fn is_agreed(&self) -> bool {
        let (runs, hits) = self.tally();
        runs >= FEWEST_RUNS && hits >= agreement::asked(runs - hits)
    }

    /// Runs a round, if one fits in `room`. A run that is cut short is of little use, so the last is fitted to what is left.
    fn advance(&mut self, room: u64, solved: &mut Solved<'a>, budget: &Budget) -> Result<bool, Error> {
        let in_time = budget
            .seconds_left()
            .filter(|_| self.pace > 0.0)
            .map_or(u64::MAX, |left| (PLANNED_SHARE * left * self.pace) as u64);
        let most = room.min(in_time) / RUNS as u64;
        // Once shorter runs have reached the best value too, more runs serve better than longer ones.
        let patience = if self.hits(&self.earlier) > 0 { PATIENT_RUNS } else { RUNS };
        let is_missing = self.values.len() >= patience && 2 * self.hits(&self.values) < self.values.len();
        let wanted = if is_missing { self.length * LENGTHENING } else { self.length };
        // What would be left after this round is too little for a longer one.
        let length = if is_missing && most < wanted * (LENGTHENING + 1) { most } else { wanted.min(most) };
        if length < self.length && self.runs > 0 {
            return Ok(false);
        }
        if length != self.length {
            self.length = length;
            self.earlier.append(&mut self.values);
        }
        let began = budget.seconds();
        let ends = budget.account(Activity::Method("permutations"), |tally| {
            let stream = |k: usize| Stream::Run { search: 0, arm: 0, run: self.runs + k };
            let ends = budget.map(RUNS, |k| self.energy.anneal(self.cooling, length, budget.random(stream(k)), budget));
            tally.work = RUNS as u64 * length;
            ends
        });
        self.runs += RUNS;
        self.work += RUNS as u64 * length;
        self.pace = (RUNS as u64 * length) as f64 / (budget.seconds() - began);
        let values = self.take(ends, solved, budget);
        self.values.extend(&values);
        let is_lax = 2 * values.iter().filter(|&&value| value == f64::INFINITY).count() >= RUNS;
        if is_lax && self.strictness < MOST_STRICTER && !budget.is_over() {
            self.strictness += 1;
            let prepared = crate::error::unless_stopped(Self::prepared(solved.problem, self.strictness, budget))?;
            if let Some((energy, cooling, _)) = prepared {
                (self.energy, self.cooling) = (energy, cooling);
            }
        }
        Ok(true)
    }
}

/// The bounds so far.
fn cover(tree: Option<&OrderTree>, solved: &Solved) -> Cover {
    let mut cover = solved.cases.cover.clone();
    match tree {
        Some(tree) => tree.close(&mut cover),
        None => OrderTree::natural(solved.problem, &mut cover),
    }
    cover
}

/// Goes on with the tree in ever longer stretches, in a plain run only while it looks like ending.
fn prove(tree: &mut OrderTree, solved: &mut Solved, request: &Request, budget: &Budget) {
    let most = match (request.is_for_proof(), budget.has_deadline()) {
        (true, true) => u64::MAX,
        (true, false) => budget.work(),
        (false, _) => PLAIN_PROOF.min(budget.work()),
    };
    budget.account(Activity::Phase("proof"), |_| {
        while tree.work < most && solved.cases.ending(budget).is_none() {
            let is_hopeless = !request.is_for_proof() && tree.work as f64 > PESSIMISM * tree.progress * most as f64;
            if is_hopeless || tree.advance(most.min(tree.work + FIRST_PROOF), solved, budget) {
                break;
            }
        }
    })
}

pub fn solve(model: &Model, solve: Solve, request: &Request, budgets: &Budgets) -> Result<Findings, Error> {
    let budget = &budgets.searching;
    let problem = &budget.prepare(|| Ok(Sequencing::new(model)))?;
    let leaf_budget = budgets.concluding.with_work(budget.work() / SHARES_OF_WORK);
    let mut solved = Solved {
        model,
        problem,
        cases: Cases::new(solve, request),
        known: FxHashMap::default(),
        budget: leaf_budget,
        failure: None,
    };
    if let Some(order) = request.search.start.as_ref().and_then(|start| problem.order_at(start)) {
        solved.order(&order, &[]);
    }
    let searching = &budget.share_of_time(if request.is_for_proof() { SEARCH_SHARE_IN_PROOF } else { 1.0 });
    let mut rounds = budget.account(Activity::Phase("prepare"), |_| Rounds::new(&mut solved, budget))?;
    let most_tabulated = if request.is_for_proof() { PLAIN_PROOF } else { FIRST_PROOF };
    let mut tree = budget.attempt(|| OrderTree::new(problem, most_tabulated)).flatten();
    let fills_time = request.search.fills_time && budget.has_deadline();
    let mut has_tried_proof = false;
    let stop = loop {
        if let Some(stop) = solved.cases.ending(searching) {
            break stop;
        }
        if solved.cases.is_closed(&cover(tree.as_ref(), &solved)) {
            break Stop::Work;
        }
        if rounds.is_agreed()
            && !has_tried_proof
            && let Some(tree) = &mut tree
        {
            has_tried_proof = true;
            prove(tree, &mut solved, request, budget);
            rounds.best = rounds.best.min(solved.cases.value());
            continue;
        }
        if rounds.is_agreed() && request.search.target.is_none() && !fills_time {
            break Stop::Agreement;
        }
        let spent = rounds.work + solved.cases.work + tree.as_ref().map_or(0, |tree| tree.work);
        let room = if fills_time { u64::MAX } else { (budget.work() / PARTS_OF_WORK).saturating_sub(spent) };
        if !rounds.advance(room, &mut solved, searching)? {
            break if fills_time { Stop::Time } else { Stop::Work };
        }
        // The tree keeps step with the search while there is no point, and may show that there is none.
        if let Some(tree) = tree.as_mut().filter(|_| rounds.runs == RUNS || rounds.best == f64::INFINITY) {
            let until = (tree.work + FIRST_PROOF).max(rounds.work);
            budget.account(Activity::Phase("proof"), |_| tree.advance(until, &mut solved, budget));
            rounds.best = rounds.best.min(solved.cases.value());
        }
    };
    if !has_tried_proof && let Some(tree) = &mut tree {
        prove(tree, &mut solved, request, budget);
    }
    if let Some(error) = solved.failure {
        return Err(error);
    }
    solved.cases.cover = cover(tree.as_ref(), &solved);
    rounds.best = rounds.best.min(solved.cases.value());
    let (chains, agreeing) = rounds.tally();
    let effort = Effort {
        stop: budget.halt().unwrap_or(stop),
        chains,
        agreeing: (chains > 0).then_some(agreeing),
        chain_steps: rounds.moves,
        boxes: tree.map_or(0, |tree| tree.nodes),
        history: rounds.history,
    };
    Ok(solved.cases.conclude(!problem.allowed.is_empty() || !model.rows.is_empty(), effort))
}
