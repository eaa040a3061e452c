//! All real solutions of a system of equations: by intervals, and where those cannot finish, by Newton's method from
//! many starts and from the minima of the residuals.

mod newton;

use crate::budget::{Budget, SEARCH_SHARE, Stream};
use crate::claims::optimum::Standard;
use crate::claims::roots::RootClaims;
use crate::error::Error;
use crate::global::{Request, driver};
use crate::ir::{Constant, Graph, Tape};
use crate::model::Model;
use crate::nlp::Nlp;
use crate::nlp::constraints::Row;
use crate::search::SearchOptions;
use crate::verify::{Feasible, Zeros};
use rand::RngExt;

// Efforts, all chosen by trial.
/// The work is divided by these for the intervals, the starts and the search.
const ISOLATION_DIVISOR: u64 = 2;
const STARTS_DIVISOR: u64 = 10;
const SEARCH_DIVISOR: u64 = 40;
/// The part of a time limit that intervals get, and the part of the rest that the starts get.
const ISOLATION_SHARE: f64 = 0.7;
const STARTS_SHARE: f64 = 0.7;
/// The starts end after this many in a row have found nothing new, and as many more for each root.
const FRUITLESS: usize = 50;
/// Of points that cannot be isolated, such as those of a curve, so many are listed.
const MOST_SAMPLES: usize = 10;
/// In units, the distance at which a point needs no test to be known.
const SAME: f64 = 1e-12;
/// What the test of a point costs for each cube of the number of unknowns, in compiled operations.
const TEST_COST: u64 = 20;

pub struct Solved {
    pub claims: RootClaims,
    /// Whether intervals got through all of the region, though they may have left some places undecided.
    pub is_searched: bool,
    /// Whether more points were found that cannot be isolated than are listed.
    pub has_continuum: bool,
}

struct Hunt<'a> {
    nlp: &'a Nlp,
    zeros: Zeros<'a>,
    samples: usize,
    work: u64,
}

impl Hunt<'_> {
    /// Returns whether it found a new root.
    fn descend_from(&mut self, start: Vec<f64>, budget: &Budget) -> bool {
        let nlp = self.nlp;
        let before = self.zeros.list().len();
        let x = newton::descend(nlp, start, &mut self.work, budget);
        let is_known = self.zeros.list().iter().any(|zero| nlp.region.distance(zero.x(), &x) < SAME);
        if is_known || !x.iter().all(|x| x.is_finite()) || !nlp.is_feasible(&x) {
            return false;
        }
        self.work += TEST_COST * (nlp.len() as u64).pow(3);
        if !self.zeros.isolate_at(&x, budget) && self.samples < MOST_SAMPLES {
            self.zeros.suggest(&x, budget);
            self.samples += self.zeros.list().len() - before;
        }
        self.zeros.list().len() > before
    }

    fn restart(&mut self, budget: &Budget) {
        let region = &self.nlp.region;
        let mut random = budget.random(Stream::Roots);
        let mut fruitless = 0;
        let enough = self.work.saturating_add(budget.work());
        for k in 0usize.. {
            let is_done = fruitless > FRUITLESS * (1 + self.zeros.list().len()) || self.samples == MOST_SAMPLES;
            if is_done || self.work > enough || self.zeros.is_full() || budget.is_over() {
                break;
            }
            let mut start = if k == 0 { region.origin() } else { region.near_point(&mut random) };
            if k % 2 == 1 {
                // A discretised curve is smooth, which independent coordinates never are.
                let level = start[random.random_range(0..start.len())];
                let arch = random.random_bool(0.5);
                let height = |i: usize| {
                    if arch { (std::f64::consts::PI * (i + 1) as f64 / (region.len() + 1) as f64).sin() } else { 1.0 }
                };
                start = region.axes.iter().enumerate().map(|(i, axis)| axis.admit(level * height(i))).collect();
            }
            fruitless = if self.descend_from(start, budget) { 0 } else { fruitless + 1 };
        }
    }

    /// The least residuals that the annealing search finds are starts too.
    fn search(&mut self, budget: &Budget) -> Result<(), Error> {
        let residuals = || self.nlp.least_violation(&vec![1.0; self.nlp.rows.len()]).minimised();
        let Some((model, offset)) = budget.attempt(residuals) else { return Ok(()) };
        let request = Request { standard: Standard::plain(offset), search: SearchOptions::default() };
        let compile = || budget.prepare(|| Nlp::new(model.clone())).map(Into::into);
        let outcome = match driver::solve(&model, compile, request, &budget.unwatched()) {
            Err(error) if error.is_stopped() => return Ok(()),
            outcome => outcome?,
        };
        for minimum in outcome.minima {
            self.descend_from(minimum.at.x, &budget.with_grace());
        }
        Ok(())
    }

    /// With fewer equations than real unknowns, one regular solution is part of a curve, on which intervals cannot end.
    fn is_on_a_curve(&mut self, budget: &Budget) -> bool {
        let nlp = self.nlp;
        let real = nlp.variables.iter().filter(|variable| !variable.integer && !variable.range().is_point()).count();
        if nlp.rows.iter().filter(|row| row.allowed.is_point()).count() >= real {
            return false;
        }
        self.restart(budget);
        self.samples == MOST_SAMPLES && self.zeros.list().iter().any(|zero| Feasible::near(nlp, zero.x()).is_some())
    }
}

/// The model with its strict bounds closed, and a tape of what the strict bounds and rows want below zero.
fn closed(model: &Model, strict_rows: &[usize]) -> (Model, Tape) {
    let (mut graph, values) = Graph::of(&model.row_values);
    let mut model = model.clone();
    let mut margins = strict_rows.iter().map(|&j| values[j]).collect::<Vec<_>>();
    for (i, variable) in model.variables.iter_mut().enumerate() {
        for (bound, sign) in [(&mut variable.lower, -1.0), (&mut variable.upper, 1.0)] {
            if std::mem::take(&mut bound.strict) && bound.at.value.is_finite() {
                let x = graph.input(i);
                let end = graph.literal(bound.at);
                let past = graph.sub(x, end);
                margins.push(graph.scale(Constant::exact(sign), past));
            }
        }
    }
    (model, graph.extract(&margins))
}

/// `strict_rows` are the rows that must be below zero, not just at most zero.
pub fn solve(model: &Model, strict_rows: &[usize], budget: &Budget) -> Result<Solved, Error> {
    let (model, margins) = budget.prepare(|| Ok(closed(model, strict_rows)))?;
    let nlp = budget.prepare(|| Nlp::new(model.clone()))?;
    // Intervals and Newton's method ask for these where they cannot stop.
    budget.prepare(|| nlp.constraints.compile())?;
    budget.prepare(|| Ok(nlp.constraints.rows.iter().map(Row::gradient).collect::<Vec<_>>()))?;
    let searching = budget.share_of_time(SEARCH_SHARE);
    let part = |divisor: u64, share: f64| {
        searching.share_of_time(share).with_work(if budget.has_deadline() { u64::MAX } else { budget.work() / divisor })
    };
    let mut hunt = Hunt { nlp: &nlp, zeros: Zeros::new(&nlp), samples: 0, work: 0 };
    let mut is_searched = false;
    if !hunt.is_on_a_curve(&part(STARTS_DIVISOR, 1.0 - ISOLATION_SHARE)) {
        (hunt.zeros, hunt.samples) = (Zeros::new(&nlp), 0);
        is_searched = hunt.zeros.isolate_all(&part(ISOLATION_DIVISOR, ISOLATION_SHARE));
        if !is_searched && !hunt.zeros.is_full() {
            hunt.restart(&part(STARTS_DIVISOR, STARTS_SHARE));
        }
        if !is_searched && !hunt.zeros.is_full() && hunt.samples < MOST_SAMPLES {
            hunt.search(&searching.with_work(budget.work() / SEARCH_DIVISOR))?;
        }
    }
    hunt.zeros.finish(&margins);
    Ok(Solved { claims: RootClaims::of(&hunt.zeros), is_searched, has_continuum: hunt.samples == MOST_SAMPLES })
}
