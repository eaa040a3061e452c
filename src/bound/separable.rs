//! A formula that is a sum of independent groups, perhaps under a monotone function, has a proof for each group.

use super::incumbent::Incumbent;
use super::prover::{GAP_SHARE, Goal, Prover};
use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::{Func, Trait};
use crate::ir::parts::{splits, sum_of};
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::linalg::gather;
use crate::nlp::Nlp;

/// The monotone functions that are peeled off, one inside another. It only caps the cost.
const MOST_LAYERS: usize = 20;
/// The groups' gap is sought among the powers of two up to this one, up and down, times the formula's gap.
const MOST_DOUBLINGS: i32 = 200;
/// However flat the outer function, the groups' gap is at most this share of their sum.
const LOOSEST_GAP: f64 = 1e-3;

/// `offset + weight * function(inner)`, for an increasing function.
struct Layer {
    offset: Constant,
    weight: Constant,
    function: Func,
}

/// The layers round a formula, outermost first, and the node inside them.
fn peel(tape: &Tape) -> (Vec<Layer>, Id) {
    let mut layers = Vec::new();
    let mut inner = tape.outputs[0];
    while let WeightedSum { offset, terms } = WeightedSum::of(tape, inner, |_, _| false)
        && let [(weight, term)] = terms[..]
        && let Node::Call(function, argument, _) = tape[term]
        && function.has(Trait::Increasing)
        && weight.is_ordinary()
        && layers.len() < MOST_LAYERS
    {
        layers.push(Layer { offset, weight, function });
        inner = argument;
    }
    (layers, inner)
}

/// The layers as a function of `s`, where the node inside them is `sign * (s + offset)`.
fn outer_function(layers: &[Layer], sign: Constant, offset: Constant) -> Tape {
    let mut graph = Graph::default();
    let affine = |graph: &mut Graph, value: Id, weight: Constant, offset: Constant| {
        let scaled = graph.scale(weight, value);
        let offset = graph.literal(offset);
        graph.add(scaled, offset)
    };
    let input = graph.input(0);
    let mut value = affine(&mut graph, input, sign, sign * offset);
    for layer in layers.iter().rev() {
        let called = graph.call(layer.function, value);
        value = affine(&mut graph, called, layer.weight, layer.offset);
    }
    graph.extract(&[value])
}

struct Group {
    /// The places of its variables in the whole.
    places: Vec<usize>,
    nlp: Nlp,
    prover: Prover,
}

pub struct Separable {
    /// The formula as a function of the sum of the groups. It never falls.
    outer: Tape,
    groups: Vec<Group>,
    /// The best point of the whole, verified on the formula itself.
    pub best: Incumbent,
    /// The lower bound of the formula's natural extension.
    natural: f64,
}

impl Separable {
    /// `None` if the problem does not split.
    pub fn new(whole: &Nlp) -> Result<Option<Self>, Error> {
        if !whole.rows.is_empty() || whole.len() < 2 {
            return Ok(None);
        }
        let tape = whole.tape();
        let (layers, inner) = peel(tape);
        if !splits(tape, inner) {
            return Ok(None);
        }
        let reversals = layers.iter().filter(|layer| layer.weight.value < 0.0).count();
        let sign = Constant::exact(if reversals % 2 == 1 { -1.0 } else { 1.0 });
        let (sum, offset) = whole.with_only(sum_of(tape, vec![(sign, inner)])).minimised();
        let outer = outer_function(&layers, sign, offset);
        let Some(pieces) = sum.split() else { return Ok(None) };
        let mut groups = Vec::new();
        for piece in pieces {
            let nlp = Nlp::new(piece.model)?;
            groups.push(Group { places: piece.places, prover: Prover::new(&nlp), nlp });
        }
        Ok(Some(Self { outer, groups, best: Incumbent::NONE, natural: tape.value(&whole.outer()).lo }))
    }

    /// Works on the groups in parallel, and returns the results in their order.
    fn each<T: Send>(&mut self, budget: &Budget, work: impl Fn(&mut Group, &Budget) -> T + Sync) -> Vec<T> {
        let budget_of_one = budget.for_one_of(self.groups.len());
        budget.map_each(self.groups.iter_mut().collect(), |group| work(group, &budget_of_one))
    }

    /// Proposes a point to the whole, and its coordinates to each group.
    pub fn offer(&mut self, whole: &Nlp, x: &[f64], budget: &Budget) {
        self.best.offer(whole, x, budget);
        self.each(budget, |group, budget| {
            let x = gather(x, &group.places);
            group.prover.best.offer(&group.nlp, &x, budget);
        });
        self.gather(whole, budget);
    }

    /// Offers the point that is made of each group's best.
    fn gather(&mut self, whole: &Nlp, budget: &Budget) {
        let mut x = vec![0.0; whole.len()];
        for group in &self.groups {
            let Some(best) = group.prover.best.point() else { return };
            for (&i, &coordinate) in group.places.iter().zip(best) {
                x[i] = coordinate;
            }
        }
        self.best.offer(whole, &x, budget);
    }

    /// The interval from the sum of one number of each group, rounded down, to infinity.
    fn at_least(&self, number: fn(&Prover) -> f64) -> Interval {
        self.groups.iter().map(|group| Interval::new(number(&group.prover), f64::INFINITY)).sum()
    }

    pub fn boxes(&self) -> u64 {
        self.groups.iter().map(|group| group.prover.boxes()).sum()
    }

    pub fn lower(&self) -> f64 {
        if self.groups.iter().any(|group| group.prover.lower == f64::INFINITY) {
            return f64::INFINITY;
        }
        self.outer.value(&[self.at_least(|prover| prover.lower)]).lo.max(self.natural)
    }

    /// The widest gap in the groups' sum that the outer function does not stretch past `gap`.
    fn inner_gap(&self, gap: f64) -> f64 {
        let upper = self.at_least(|prover| prover.best.upper).lo;
        let top: f64 = self.outer.value(&[upper]);
        let fits = |&inner: &f64| top - self.outer.value(&[Interval::new(upper - inner, upper)]).lo <= GAP_SHARE * gap;
        let widest = (-MOST_DOUBLINGS..=MOST_DOUBLINGS).rev().map(|power| gap * 2f64.powi(power)).find(fits);
        widest.unwrap_or(0.0).min(gap.max(LOOSEST_GAP * upper.abs()))
    }

    fn open_groups(&self, gap: f64) -> usize {
        self.groups.iter().filter(|group| !group.prover.is_closed(gap)).count()
    }

    /// Shares the gap among the groups, and the work among those that are open. Returns whether more could help.
    pub fn advance(&mut self, whole: &Nlp, gap: f64, budget: &Budget) -> bool {
        let gap_share = self.inner_gap(gap) / self.groups.len() as f64;
        let open = self.open_groups(gap_share);
        let work_share = budget.with_work(budget.work() / open.max(1) as u64);
        let can_go_on = budget.account(Activity::Contractor("separable groups"), |tally| {
            let can_go_on = self.each(&work_share, |group, budget| {
                group.prover.advance(&group.nlp, Goal { gap: &|_| gap_share, target: None }, budget)
            });
            tally.gains = open.saturating_sub(self.open_groups(gap_share)) as u64;
            can_go_on
        });
        self.gather(whole, budget);
        budget.note_gap(self.best.upper - self.lower());
        can_go_on.contains(&true)
    }

    /// Whether each group has just one minimiser, and the outer function cannot level a higher point down to it.
    pub fn prove_unique(&mut self, budget: &Budget) -> bool {
        let rises_strictly = !self.outer.calls(|f| f.has(Trait::Piecewise) || f.has(Trait::Partial));
        rises_strictly
            && !self.each(budget, |group, budget| group.prover.prove_unique(&group.nlp, budget)).contains(&false)
    }
}
