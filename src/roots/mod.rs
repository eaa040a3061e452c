//! All real solutions of a system of equations. One that has a single solution needs only that found. Otherwise they
//! come from intervals, and where those cannot finish, from Newton's method: at the ends of a `homotopy`, from many
//! starts, and from the minima of the residuals.

mod homotopy;
mod linear;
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
use homotopy::Homotopy;
use rand::RngExt;

/// The work is divided by these for the intervals, the homotopy, the starts and the search.
const ISOLATION_DIVISOR: u64 = 2;
const HOMOTOPY_DIVISOR: u64 = 2;
const STARTS_DIVISOR: u64 = 10;
const SEARCH_DIVISOR: u64 = 40;
/// The part of a time limit that intervals get, and the part of the rest that the starts get.
const ISOLATION_SHARE: f64 = 0.7;
const STARTS_SHARE: f64 = 0.7;
/// The starts end after this many in a row have found nothing new, and as many more for each root.
const FRUITLESS: usize = 50;
/// Past so many unknowns, intervals go on only while they are likely to finish.
const SEVERAL: usize = 12;
/// Past so many, Newton's method comes first. Starts that are not smooth then seldom lead anywhere, so once it has found
/// a root, fewer are tried.
const MANY: usize = 30;
const FRUITLESS_AMONG_MANY: usize = 10;
/// Of points that cannot be isolated, such as those of a curve, so many are listed.
const MOST_SAMPLES: usize = 10;
/// In units, the distance at which a point needs no test to be known.
const SAME: f64 = 1e-12;
/// What the test of a point costs for each cube of the number of unknowns, in compiled operations.
const TEST_COST: u64 = 20;
/// The test of more unknowns than this is sparse.
const MOST_DENSE: usize = 100;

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
                tally.work += TEST_COST * (x.len().min(MOST_DENSE) as u64).pow(3);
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

    /// How many starts in a row may find nothing new.
    fn patience(&self, budget: &Budget) -> usize {
        let found = self.zeros.list().len();
        let is_brief = found > 0 && self.nlp.len() > MANY && !budget.has_deadline();
        (1 + found) * if is_brief { FRUITLESS_AMONG_MANY } else { FRUITLESS }
    }

    /// Runs Newton's method from the origin, and then from smooth and random starts in turn, for at most so many roots.
    fn restart(&mut self, most: usize, budget: &Budget) {
        let region = &self.nlp.region;
        let mut random = budget.random(Stream::Roots);
        let mut meter = Meter::new(budget);
        let mut fruitless = 0;
        for k in 0usize.. {
            if fruitless > self.patience(budget)
                || self.zeros.list().len() >= most
                || self.has_enough()
                || meter.is_exhausted()
            {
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

    /// Runs Newton's method from the real ends of a homotopy, if there is one within the budget. Returns whether there is.
    fn follow_homotopy(&mut self, budget: &Budget) -> bool {
        let Some(homotopy) = Homotopy::of(self.nlp, budget).filter(|homotopy| homotopy.is_within(budget)) else {
            return false;
        };
        let finishing = budget.with_grace();
        for end in homotopy.real_ends(budget) {
            if self.has_enough() || finishing.is_over() {
                break;
            }
            self.descend_from(self.nlp.region.admit(end), "Newton from the homotopy", &mut Meter::new(&finishing));
        }
        true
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
        self.restart(usize::MAX, budget);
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
    budget.prepare(|| Ok(nlp.constraints.rows.iter().map(|row| row.gradient()).collect::<Vec<_>>()))?;
    let (mut hunt, is_searched) = match by_factorisation(&nlp, budget) {
        Some(hunt) => (hunt, true),
        None => by_search(&nlp, budget)?,
    };
    hunt.zeros.finish(&margins);
    Ok(Solved { claims: RootClaims::of(&hunt.zeros), is_searched, has_continuum: hunt.samples == MOST_SAMPLES })
}

/// The complete list of a linear system that has one solution, or none within its bounds.
fn by_factorisation<'a>(nlp: &'a Nlp, budget: &Budget) -> Option<Hunt<'a>> {
    budget.account(Activity::Phase("factorisation"), |_| {
        let x = linear::solution(nlp)?;
        let mut hunt = Hunt::new(nlp);
        (hunt.zeros.isolate_at(&x, budget) && hunt.zeros.prove_alone()).then_some(hunt)
    })
}

/// The roots that all other methods find, and whether intervals got through the region.
fn by_search<'a>(nlp: &'a Nlp, budget: &Budget) -> Result<(Hunt<'a>, bool), Error> {
    // Newton's method asks for this where it cannot stop.
    budget.prepare(|| nlp.constraints.compile())?;
    let searching = budget.share_of_time(SEARCH_SHARE);
    // With a time limit, only the time ends a part.
    let part = |divisor: u64, share: f64| {
        searching.share_of_time(share).with_work(if budget.has_deadline() { u64::MAX } else { budget.work() / divisor })
    };
    let first_starts = || part(STARTS_DIVISOR, 1.0 - ISOLATION_SHARE);
    let mut hunt = Hunt::new(nlp);
    if hunt.is_on_a_curve(&first_starts()) {
        return Ok((hunt, false));
    }
    hunt = Hunt::new(nlp);
    if hunt.zeros.has_one_at_most() {
        hunt.restart(1, &first_starts());
        if hunt.zeros.prove_alone() {
            return Ok((hunt, true));
        }
        hunt = Hunt::new(nlp);
    }
    if nlp.len() > MANY {
        hunt.restart(usize::MAX, &first_starts());
        if !hunt.zeros.list().is_empty() && !budget.has_deadline() && !hunt.zeros.is_bounded() {
            return Ok((hunt, false));
        }
    }
    let is_searched = hunt.zeros.isolate_all(nlp.len() <= SEVERAL, &part(ISOLATION_DIVISOR, ISOLATION_SHARE));
    let may_have_missed = !is_searched || hunt.zeros.has_blind_spot || hunt.zeros.list().is_empty();
    if hunt.zeros.is_exhaustive() || !may_have_missed {
        return Ok((hunt, is_searched));
    }
    let is_followed =
        hunt.follow_homotopy(&searching.share_of_time(STARTS_SHARE).with_work(budget.work() / HOMOTOPY_DIVISOR));
    hunt.restart(usize::MAX, &part(STARTS_DIVISOR, STARTS_SHARE));
    let is_worth_a_search = !(is_searched || is_followed) || hunt.zeros.list().is_empty();
    if is_worth_a_search && !hunt.has_enough() {
        let searching = searching.with_work(budget.work() / SEARCH_DIVISOR);
        budget.account(Activity::Phase("search for least residuals"), |_| hunt.search(&searching))?;
    }
    Ok((hunt, is_searched))
}
