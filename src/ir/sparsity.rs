//! Which second derivatives of a tape can be other than zero, and how few Hessian-vector products reveal them all.

use super::{Id, Node, Tape};
use crate::budget::{NODE_WORK, checkpoint};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Indices that may be handled in finding one pattern. It allows any pattern whose matrix could be factored.
const EFFORT: usize = 20_000_000;

/// The pattern of a symmetric matrix: for each column, its rows in ascending order.
pub struct Pattern(pub Vec<Vec<u32>>);

/// Pairs of nodes such that the Hessian can join any variable under the one to any under the other.
fn interactions(tape: &Tape, variables: usize) -> Vec<(Id, Id)> {
    let varies = super::ad::varying(&tape.nodes, variables);
    let mut reached = vec![false; tape.nodes.len()];
    reached[tape.outputs[0].index()] = true;
    let mut pairs = Vec::new();
    for (id, node) in tape.iter().rev() {
        if !reached[id.index()] || !varies[id.index()] {
            continue;
        }
        match node {
            // This joins all the variables under it, so nothing further down can add to the pattern.
            Node::Powi(..) | Node::Call(..) | Node::Total(..) => {
                pairs.push((id, id));
                continue;
            }
            Node::Mul(a, b) | Node::Chain(a, b) if varies[a.index()] && varies[b.index()] => pairs.push((a, b)),
            Node::Div(_, b) if varies[b.index()] => pairs.push((id, b)),
            _ => {}
        }
        node.operands().iter().for_each(|operand| reached[operand.index()] = true);
    }
    pairs
}

/// The variables under some nodes of a tape. Equal sets are stored once.
#[derive(Default)]
struct Supports {
    sets: Vec<Rc<[u32]>>,
    set_of: FxHashMap<Id, usize>,
}

impl Supports {
    /// Only `roots` and the nodes that they share get a set, so a long sum does not get one for each partial sum.
    fn of(tape: &Tape, variables: usize, roots: impl Iterator<Item = Id>, effort: &mut usize) -> Option<Self> {
        let mut users = vec![0u32; tape.nodes.len()];
        roots.for_each(|root| users[root.index()] = 2);
        for (id, node) in tape.iter().rev() {
            if users[id.index()] > 0 {
                node.operands().iter().for_each(|operand| users[operand.index()] += 1);
            }
        }
        let mut supports = Self::default();
        let mut known: FxHashMap<Rc<[u32]>, usize> = FxHashMap::default();
        for (root, _) in tape.iter().filter(|(id, _)| users[id.index()] > 1) {
            let mut set = Vec::new();
            let mut pending = vec![root];
            while let Some(id) = pending.pop() {
                match (supports.set_of.get(&id), tape[id]) {
                    (Some(&shared), _) => {
                        *effort = effort.checked_sub(supports.sets[shared].len())?;
                        set.extend_from_slice(&supports.sets[shared]);
                    }
                    (None, Node::Input(i)) if (i as usize) < variables => set.push(i),
                    (None, node) => pending.extend(node.operands()),
                }
            }
            checkpoint(NODE_WORK + set.len());
            set.sort_unstable();
            set.dedup();
            let index = *known.entry(set.into()).or_insert_with_key(|set| {
                supports.sets.push(set.clone());
                supports.sets.len() - 1
            });
            supports.set_of.insert(root, index);
        }
        Some(supports)
    }
}

impl Pattern {
    /// The pattern of the first output's Hessian by the first `variables` inputs, unless it is too dense to list.
    pub fn of_hessian(tape: &Tape, variables: usize) -> Option<Self> {
        let pairs = interactions(tape, variables);
        let mut effort = EFFORT;
        let supports = Supports::of(tape, variables, pairs.iter().flat_map(|&(a, b)| [a, b]), &mut effort)?;
        let blocks: FxHashSet<(usize, usize)> = (pairs.iter())
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .map(|(a, b)| (supports.set_of[a], supports.set_of[b]))
            .collect();
        let mut partners: Vec<Vec<usize>> = vec![Vec::new(); variables];
        for (a, b) in blocks {
            effort = effort.checked_sub(supports.sets[a].len() * supports.sets[b].len())?;
            supports.sets[a].iter().for_each(|&column| partners[column as usize].push(b));
        }
        let column = |partners: Vec<usize>| {
            let mut rows: Vec<u32> = partners.iter().flat_map(|&set| supports.sets[set].iter().copied()).collect();
            rows.sort_unstable();
            rows.dedup();
            rows.shrink_to_fit();
            rows
        };
        Some(Self(partners.into_iter().map(column).collect()))
    }
}

/// Groups of columns, such that the matrix times the sum of each group's unit vectors shows every entry.
///
/// Columns that share no row are grouped greedily (Curtis, Powell and Reid, 1974). A dense column stands alone, and
/// by symmetry gives its row too, which then keeps no others apart (Powell and Toint, 1979).
pub struct Colouring {
    pub colours: Vec<usize>,
    pub count: usize,
    is_dense: Vec<bool>,
}

impl Colouring {
    pub fn of(Pattern(columns): &Pattern) -> Self {
        // At most the root of the non-zeros can be this long, and each shorter one forces fewer colours than that.
        let dense_length = columns.iter().map(Vec::len).sum::<usize>().isqrt().max(1);
        let is_dense: Vec<bool> = columns.iter().map(|rows| rows.len() >= dense_length).collect();
        let mut colours = vec![0; columns.len()];
        // For each colour, the last column that could not take it.
        let mut barred_for: Vec<usize> = Vec::new();
        for j in (0..columns.len()).filter(|&j| !is_dense[j]) {
            let rows = columns[j].iter().map(|&i| i as usize).filter(|&i| !is_dense[i]);
            for other in rows.flat_map(|i| &columns[i]).map(|&k| k as usize).filter(|&k| k < j && !is_dense[k]) {
                barred_for[colours[other]] = j;
            }
            colours[j] = barred_for.iter().position(|&column| column != j).unwrap_or(barred_for.len());
            if colours[j] == barred_for.len() {
                barred_for.push(j);
            }
        }
        let mut count = barred_for.len();
        for j in (0..columns.len()).filter(|&j| is_dense[j]) {
            colours[j] = count;
            count += 1;
        }
        Self { colours, count, is_dense }
    }

    /// The row and the colour at which the products hold entry `(i, j)` of the pattern.
    pub fn source(&self, i: usize, j: usize) -> (usize, usize) {
        if self.is_dense[i] { (j, self.colours[i]) } else { (i, self.colours[j]) }
    }
}
