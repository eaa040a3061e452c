//! A node of the tree, as a list of changes to the root's box.

use super::candidates::Candidate;
use crate::bound::tree::Subproblem;
use crate::interval::Interval;
use crate::relax::WarmStart;
use std::sync::Arc;

/// A node as it was when it was left, which its parts share.
#[derive(Default)]
pub struct Saved {
    /// The columns whose sides are narrower than at the root.
    pub changes: Vec<(usize, Interval)>,
    pub warm_start: WarmStart,
}

/// The half of a split that made a node.
#[derive(Clone, Copy)]
pub struct Half {
    pub candidate: Candidate,
    /// 0 for the lower half, and 1 for the upper.
    pub which: usize,
    /// The relaxation's value before the split.
    pub parent_value: f64,
}

pub struct Node {
    pub lower: f64,
    /// `None` for the root.
    pub saved: Option<Arc<Saved>>,
    /// The split that is still to be applied to that.
    pub half: Option<Half>,
    /// Whether its solution has been proposed as a point.
    pub has_proposed: bool,
}

impl Subproblem for Node {
    fn lower(&self) -> f64 {
        self.lower
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.saved.as_ref().map_or(0, |saved| size_of_val(&saved.changes[..]) + saved.warm_start.bytes())
    }
}

impl Node {
    pub fn root(lower: f64) -> Self {
        Self { lower, saved: None, half: None, has_proposed: false }
    }
}
