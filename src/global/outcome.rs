//! What a search ends with, and how the endings of a formula's independent pieces are joined.

use super::check::Minimum;
use super::minima::{MOST_MINIMA, is_tie};
use crate::search::Moment;
use crate::sorting::SortByValue;

use crate::bound::{Bounds, Vertex};
use crate::claims::optimum::{Claim, Evidence, Standard};
use crate::model::Model;
use crate::nlp::Found;
use crate::nlp::region::Region;
use crate::outcome::{Status, Stop, Verdict};
use crate::verify::{Classification, Multipliers, checked_value};

/// Past this many variables a point is so long that only one other minimum is listed.
const LONG_POINT: usize = 1000;

/// How much searching was done, and why it ended.
#[derive(Clone)]
pub struct Effort {
    pub stop: Stop,
    /// The chains of a named dynamics, or the independent runs of the search.
    pub chains: usize,
    /// How many of the independent searches reached the best value.
    pub agreeing: Option<usize>,
    pub chain_steps: u64,
    /// The boxes that the proof bounded.
    pub boxes: u64,
    pub history: Vec<Moment>,
}

impl Effort {
    pub fn none(stop: Stop) -> Self {
        Self { stop, chains: 0, agreeing: None, chain_steps: 0, boxes: 0, history: Vec::new() }
    }
}

/// All that is known of one problem, before anything is claimed.
pub struct Findings {
    /// Best first. If there is no minimum, the first is the witness.
    pub minima: Vec<Minimum>,
    /// The point behind the upper bound.
    pub verified: Option<Vec<f64>>,
    pub evidence: Evidence,
    pub effort: Effort,
}

pub struct Outcome {
    pub claim: Claim,
    /// Best first. If there is no minimum, the first is the witness.
    pub minima: Vec<Minimum>,
    /// The point behind the upper bound.
    pub verified: Option<Vec<f64>>,
    pub effort: Effort,
    /// The logarithm of the best value's size, if the problem was solved in logarithms.
    pub logarithm: Option<f64>,
}

impl Outcome {
    pub fn status(&self) -> Status {
        self.claim.status()
    }

    /// What is left if some interval was only an estimate.
    pub fn without_proof(mut self) -> Self {
        self.minima.iter_mut().for_each(|minimum| minimum.class.forget_evidence());
        if self.effort.stop == Stop::Proved {
            // The search ended at a bound, so its few runs are no evidence against it.
            self.effort.agreeing = None;
            self.effort.stop = Stop::Work;
        }
        Self { claim: self.claim.without_proof(), ..self }
    }
}

impl Findings {
    /// For a piece that the time did not reach: the value at its landmarks, and no verdict.
    pub fn unsearched(model: &Model, stop: Stop) -> Self {
        let region = Region::new(&model.variables, &[&model.formula]);
        let x: Vec<f64> = region.admit(region.origin());
        let value = checked_value(&model.formula, &model.variables, &x);
        let at = (value < f64::INFINITY).then_some(Found { x, value });
        Self {
            evidence: Evidence::without_proof(at.as_ref().map(|at| at.value), None, Bounds::NONE, true),
            minima: at.into_iter().map(|at| Minimum::new(at, Classification::of(Verdict::Unknown))).collect(),
            verified: None,
            effort: Effort::none(stop),
        }
    }

    /// For a linear program that was solved in exact fractions.
    pub fn at_vertex(model: &Model, vertex: Vertex) -> Self {
        let Vertex { x, multipliers: values, is_degenerate, level_edges, bounds, attained } = vertex;
        let multipliers =
            Some(Multipliers { is_unique: vec![!is_degenerate; values.len()], values, is_stationary: true });
        let at = Found { value: checked_value(&model.formula, &model.variables, &x), x };
        let mut class = Classification::of(if level_edges > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate });
        class.zero_modes = level_edges;
        let evidence = Evidence::without_proof(Some(at.value), None, bounds, false);
        Self {
            evidence: Evidence { attained: Some(attained), has_rows: true, ..evidence },
            verified: Some(at.x.clone()),
            minima: vec![Minimum { multipliers, ..Minimum::new(at, class) }],
            effort: Effort::none(Stop::Work),
        }
    }

    /// The best value at a feasible point, or infinity.
    pub fn value(&self) -> f64 {
        self.evidence.value.unwrap_or(f64::INFINITY)
    }

    /// Turns the evidence into a claim.
    pub fn judged(self, standard: &Standard) -> Outcome {
        let Self { minima, verified, evidence, mut effort } = self;
        let claim = Claim::of(&evidence, standard);
        if claim.is_proved() {
            effort.stop = Stop::Proved;
        }
        Outcome { claim, minima, verified, effort, logarithm: None }
    }

    /// The findings for a sum, from those for its pieces. `places` says where each piece's variables stand in the whole.
    pub fn join(places: &[Vec<usize>], pieces: &[Self]) -> Self {
        let count = places.iter().map(Vec::len).sum();
        let scatter = |points: Vec<&[f64]>| {
            let mut x = vec![0.0; count];
            for (places, point) in places.iter().zip(points) {
                places.iter().zip(point).for_each(|(&i, &value)| x[i] = value);
            }
            x
        };
        // The minimum of the whole that takes the best of each piece but one.
        let assemble = |(swapped, rank): (usize, usize)| {
            let picks =
                pieces.iter().enumerate().map(|(k, piece)| piece.minima.get(if k == swapped { rank } else { 0 }));
            let picked: Vec<&Minimum> = picks.collect::<Option<_>>()?;
            let x = scatter(picked.iter().map(|minimum| &minimum.at.x[..]).collect());
            let at = Found { x, value: picked.iter().map(|minimum| minimum.at.value).sum() };
            Some(Minimum::new(at, Classification::of_sum(picked.iter().map(|minimum| &minimum.class))))
        };
        let evidence = Evidence::of_sum(pieces.iter().map(|piece| &piece.evidence));
        let others = if evidence.escape.is_some() { Vec::new() } else { cheapest_swaps(pieces) };
        let most = if count > LONG_POINT { 2 } else { MOST_MINIMA };
        let mut minima: Vec<Minimum> = [(0, 0)].into_iter().chain(others).take(most).filter_map(assemble).collect();
        let unlisted = pieces.iter().filter_map(|piece| piece.minima.first()).any(|best| best.has_more_ties);
        let combinations = pieces.iter().map(|piece| ties(&piece.minima)).fold(1, usize::saturating_mul);
        let has_more_ties = unlisted || combinations > ties(&minima);
        if let Some(best) = minima.first_mut() {
            best.has_more_ties = has_more_ties;
        }
        let verified: Option<Vec<&[f64]>> = pieces.iter().map(|piece| piece.verified.as_deref()).collect();
        let effort = joint_effort(pieces, minima.first());
        Self { minima, verified: verified.map(scatter), evidence, effort }
    }
}

/// How many of a list have the value of its first.
fn ties(minima: &[Minimum]) -> usize {
    minima.iter().take_while(|other| is_tie(minima[0].at.value, other.at.value)).count()
}

/// Each piece and rank of a minimum other than the best, in order of what taking it instead would cost.
fn cheapest_swaps(pieces: &[Findings]) -> Vec<(usize, usize)> {
    let mut swaps: Vec<(usize, usize)> = Vec::new();
    for (k, piece) in pieces.iter().enumerate() {
        swaps.extend((1..piece.minima.len()).map(|rank| (k, rank)));
    }
    let cost = |&(k, rank): &(usize, usize)| pieces[k].minima[rank].at.value - pieces[k].minima[0].at.value;
    swaps.sort_ascending(cost);
    swaps
}

/// The evidence for the whole is that for its weakest piece, of those that have no proof.
fn joint_effort(pieces: &[Findings], best: Option<&Minimum>) -> Effort {
    let strength = |piece: &&Findings| {
        let rank = [Stop::Interrupted, Stop::Time, Stop::Work].iter().position(|&stop| stop == piece.effort.stop);
        let is_cut_short = matches!(piece.effort.stop, Stop::Interrupted | Stop::Time);
        (piece.evidence.bounds.are_within(0.0) && !is_cut_short, rank.unwrap_or(usize::MAX), piece.effort.agreeing)
    };
    let weakest = pieces.iter().min_by_key(strength).expect("a sum has pieces");
    let chain_steps = pieces.iter().map(|piece| piece.effort.chain_steps).sum();
    let end = best.map(|best| Moment { steps: chain_steps, best: best.at.value, temperature: f64::NAN });
    let boxes = pieces.iter().map(|piece| piece.effort.boxes).sum();
    Effort { chain_steps, boxes, history: end.into_iter().collect(), ..weakest.effort }
}
