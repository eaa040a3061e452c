//! Probing: sets each binary column to 0 and to 1, and notes what propagation concludes (Savelsbergh 1994).

use super::domain::Domain;
use super::form::{Form, LinearRow, Side};
use super::lifted::Lifted;
use crate::interval::Interval;

/// An implied bound is kept if it takes this share off a side.
const WORTH_KEEPING: f64 = 0.02;
/// The most conflicts, and the most implied bounds, that are kept for each entry of the lifted form.
const KEPT_PER_ENTRY: usize = 10;

/// The statement that a binary column has a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal(pub usize);

impl Literal {
    pub fn new(column: usize, is_one: bool) -> Self {
        Self(2 * column + usize::from(is_one))
    }

    pub fn column(self) -> usize {
        self.0 / 2
    }

    /// Its truth, as a form that is 1 or 0.
    pub fn form(self) -> Form {
        let (slope, offset) =
            if self.0 % 2 == 1 { (Interval::ONE, Interval::ZERO) } else { (-Interval::ONE, Interval::ONE) };
        Form { entries: vec![(self.column(), slope)], offset }
    }

    pub fn at(self, point: &[f64]) -> f64 {
        if self.0 % 2 == 1 { point[self.column()] } else { 1.0 - point[self.column()] }
    }
}

/// A literal that holds a column to one value, as a closed plant does its output.
#[derive(Clone, Copy)]
pub struct Switch {
    pub off: Literal,
    pub rest: Interval,
}

#[derive(Clone, Default)]
pub struct Implications {
    /// For each literal, those that cannot hold with it, in ascending order. It is empty if there are none at all.
    pub(super) conflicts: Vec<Vec<Literal>>,
    /// Rows of two entries, each of which bounds its first column by a binary one.
    pub(super) bounds: Vec<LinearRow>,
    /// By column, in ascending order.
    switches: Vec<(usize, Switch)>,
}

/// What each value of a binary column leaves of another column's side.
struct Outcome {
    column: usize,
    sides: [Interval; 2],
}

/// The sides that setting a column narrows. `None` if it leaves no point.
fn consequences(lifted: &Lifted, domain: &mut Domain, binary: usize, value: f64) -> Option<Vec<(usize, Interval)>> {
    let mark = domain.mark();
    let changes = domain.restrict(lifted, [(binary, Interval::point(value))]).then(|| domain.changes_since(mark));
    domain.undo(mark);
    changes
}

/// Pairs up the consequences of 0 and of 1.
fn outcomes(consequences: [&[(usize, Interval)]; 2], sides: &[Interval]) -> Vec<Outcome> {
    let mut columns: Vec<usize> = consequences.into_iter().flatten().map(|change| change.0).collect();
    columns.sort();
    columns.dedup();
    let side = |changes: &[(usize, Interval)], j: usize| {
        changes.binary_search_by_key(&j, |change| change.0).map_or(sides[j], |place| changes[place].1)
    };
    columns
        .into_iter()
        .map(|column| Outcome { column, sides: consequences.map(|changes| side(changes, column)) })
        .collect()
}

impl Implications {
    /// Probes for about `work`, and narrows the box by what holds either way. `None` if no point is left.
    pub fn by_probing(lifted: &Lifted, domain: &mut Domain, work: u64) -> Option<Self> {
        let mut found = Self::default();
        let mut conflicts = Vec::new();
        let most = KEPT_PER_ENTRY * lifted.size() as usize;
        let end = domain.work + work;
        for binary in 0..lifted.variables {
            if domain.work > end || conflicts.len().max(found.bounds.len()) > most {
                break;
            } else if !lifted.is_binary(binary, &domain.sides) {
                continue;
            }
            let certain = match [0.0, 1.0].map(|value| consequences(lifted, domain, binary, value)) {
                [None, None] => return None,
                [Some(only), None] | [None, Some(only)] => only,
                [Some(zero), Some(one)] => {
                    let mut outcomes = outcomes([&zero, &one], &domain.sides);
                    outcomes.retain(|outcome| outcome.column != binary && outcome.column != lifted.objective);
                    domain.work += 10 + 4 * outcomes.len() as u64;
                    for outcome in &outcomes {
                        if lifted.is_binary(outcome.column, &domain.sides) {
                            conflicts.extend(outcome.conflicts(binary));
                        } else {
                            found.note_bounds(binary, outcome);
                        }
                    }
                    outcomes.iter().map(|outcome| (outcome.column, outcome.sides[0].hull(outcome.sides[1]))).collect()
                }
            };
            if !domain.restrict(lifted, certain) {
                return None;
            }
        }
        found.switches.sort_by_key(|entry| entry.0);
        found.conflicts.resize(if conflicts.is_empty() { 0 } else { 2 * lifted.columns.len() }, Vec::new());
        for (a, b) in conflicts.into_iter().flat_map(|[a, b]| [(a, b), (b, a)]) {
            found.conflicts[a.0].push(b);
        }
        for others in &mut found.conflicts {
            others.sort_unstable();
            others.dedup();
        }
        Some(found)
    }

    fn note_bounds(&mut self, binary: usize, &Outcome { column, sides }: &Outcome) {
        let width = sides[0].hull(sides[1]).width();
        for side in Side::BOTH {
            let [at_zero, at_one] = sides.map(|range| side.sign() * side.signed(range).lo);
            let rise = Interval::point(at_one) - Interval::point(at_zero);
            if rise.is_bounded() && rise.magnitude() > WORTH_KEEPING * if width.is_finite() { width } else { 0.0 } {
                let entries = vec![(column, side.signed(Interval::ONE)), (binary, -side.signed(rise))];
                self.bounds.push(LinearRow { entries, allowed: Interval::new(side.sign() * at_zero, f64::INFINITY) });
            }
        }
        for (is_one, rest) in [false, true].into_iter().zip(sides) {
            if rest.is_point() && width > 0.0 {
                self.switches.push((column, Switch { off: Literal::new(binary, is_one), rest }));
            }
        }
    }

    pub(super) fn switches_of(&self, column: usize) -> impl Iterator<Item = Switch> {
        let first = self.switches.partition_point(|entry| entry.0 < column);
        self.switches[first..].iter().take_while(move |entry| entry.0 == column).map(|entry| entry.1)
    }
}

impl Outcome {
    /// The pairs of literals that cannot both hold, if its column is binary too.
    fn conflicts(&self, binary: usize) -> impl Iterator<Item = [Literal; 2]> {
        let fixing = [false, true].into_iter().zip(self.sides).filter(|(_, side)| side.is_point());
        fixing.map(move |(is_one, side)| [Literal::new(binary, is_one), Literal::new(self.column, side.lo == 0.0)])
    }
}
