//! All real solutions of a system of equations: by intervals, and where those cannot finish, by Newton's method from
//! many starts and from the minima of the residuals.

mod newton;

use crate::budget::{Activity, Budget, Meter, Random, SEARCH_SHARE, Stream};
use crate::claims::optimum::Standard;
use crate::claims::roots::RootClaims;
use crate::error::Error;
use crate::global::{Request, driver};
use crate::ir::{Constant, Graph, Tape};
use crate::model::Model;
use crate::nlp::Nlp;
use crate::nlp::region::Region;
use crate::search::SearchOptions;
use crate::verify::{Feasible, Zeros};
use rand::RngExt;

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

/// The roots that are known so far, and the ways to find more without intervals.
struct Hunt<'a> {
    nlp: &'a Nlp,
    zeros: Zeros<'a>,
    /// The listed points that could not be isolated.
    samples: usize,
}

/// A start whose coordinates are all one of `x`'s, or form an arch of that height. A discretised curve is smooth, which
/// independent coordinates never are.
fn smooth_start(region: &Region, x: &[f64], random: &mut Random) -> Vec<f64> {
    let level = x[random.random_range(0..x.len())];
    let is_arch = random.random_bool(0.5);
    let arch = |i: usize| (std::f64::consts::PI * (i + 1) as f64 / (x.len() + 1) as f64).sin();
    region.axes.iter().enumerate().map(|(i, axis)| axis.admit(if is_arch { level * arch(i) } else { level })).collect()
}

impl<'a> Hunt<'a> {
    fn new(nlp: &'a Nlp) -> Self {
        Self { nlp, zeros: Zeros::new(nlp), samples: 0 }
    }

    fn has_enough(&self) -> bool {
        self.zeros.is_full() || self.samples >= MOST_SAMPLES
    }

    /// Runs Newton's method from a start that the named method proposed. Returns whether it found a new root.
    fn descend_from(&mut self, start: Vec<f64>, method: &'static str, meter: &mut Meter) -> bool {
        let budget = meter.budget;
        budget.account(Activity::Method(method), |tally| {
            let listed = self.zeros.list().len();
            let x = newton::descend(self.nlp, start, &mut tally.work, budget);
            if self.is_worth_a_test(&x) {
                tally.work += TEST_COST * (x.len() as u64).pow(3);
                if !self.zeros.isolate_at(&x, budget) && self.samples < MOST_SAMPLES {
                    self.zeros.suggest(&x, budget);
                    self.samples += self.zeros.list().len() - listed;
                }
            }
            meter.spend(tally.work);
            tally.gains = (self.zeros.list().len() - listed) as u64;
            tally.gains > 0
        })
    }

    fn is_worth_a_test(&self, x: &[f64]) -> bool {
        let is_known = self.zeros.list().iter().any(|zero| self.nlp.region.distance(zero.x(), x) < SAME);
        !is_known && x.iter().all(|x| x.is_finite()) && self.nlp.is_feasible(x)
    }

    /// Runs Newton's method from the origin, and then from smooth and random starts in turn.
    fn restart(&mut self, budget: &Budget) {
        let region = &self.nlp.region;
        let mut random = budget.random(Stream::Roots);
        let mut meter = Meter::new(budget);
        let mut fruitless = 0;
        for k in 0usize.. {
            if fruitless > FRUITLESS * (1 + self.zeros.list().len()) || self.has_enough() || meter.is_exhausted() {
                break;
            }
            let start = if k == 0 { region.origin() } else { region.near_point(&mut random) };
            let is_new = if k % 2 == 1 {
                self.descend_from(smooth_start(region, &start, &mut random), "Newton from smooth starts", &mut meter)
            } else {
                self.descend_from(start, "Newton from random starts", &mut meter)
            };
            fruitless = if is_new { 0 } else { fruitless + 1 };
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
        let finishing = budget.with_grace();
        for minimum in outcome.minima {
            self.descend_from(minimum.at.x, "Newton from least residuals", &mut Meter::new(&finishing));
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
            let was_strict = std::mem::take(&mut bound.strict);
            if was_strict && bound.at.value.is_finite() {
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
    budget.prepare(|| Ok(nlp.constraints.rows.iter().map(|row| row.gradient()).collect::<Vec<_>>()))?;
    let searching = budget.share_of_time(SEARCH_SHARE);
    // With a time limit, only the time ends a part.
    let part = |divisor: u64, share: f64| {
        searching.share_of_time(share).with_work(if budget.has_deadline() { u64::MAX } else { budget.work() / divisor })
    };
    let mut hunt = Hunt::new(&nlp);
    let mut is_searched = false;
    if !hunt.is_on_a_curve(&part(STARTS_DIVISOR, 1.0 - ISOLATION_SHARE)) {
        hunt = Hunt::new(&nlp);
        is_searched = hunt.zeros.isolate_all(&part(ISOLATION_DIVISOR, ISOLATION_SHARE));
        if !is_searched {
            hunt.restart(&part(STARTS_DIVISOR, STARTS_SHARE));
        }
        if !is_searched && !hunt.has_enough() {
            let searching = searching.with_work(budget.work() / SEARCH_DIVISOR);
            budget.account(Activity::Phase("search for least residuals"), |_| hunt.search(&searching))?;
        }
    }
    hunt.zeros.finish(&margins);
    Ok(Solved { claims: RootClaims::of(&hunt.zeros), is_searched, has_continuum: hunt.samples == MOST_SAMPLES })
}
