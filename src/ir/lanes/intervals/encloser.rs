//! Runs tapes on packs of boxes.

use super::marks::LaneSet;
use super::pack::Pack;
use super::sweep::{Backwards, Demand, forwards};
use crate::interval::Interval;
use crate::ir::lanes::simd::{Width, dispatch, lanes_of};
use crate::ir::{Tape, hc4_revise};

/// A node takes 192 bytes in lanes, so a tape with more nodes than this is interpreted, one box at a time.
const MOST_NODES: usize = 500_000;

/// One thread's working memory.
pub struct Encloser {
    width: Width,
    nodes: Vec<Pack>,
    outputs: Vec<Pack>,
    demands: Vec<Demand>,
    interpreted: Vec<Interval>,
}

impl Encloser {
    pub fn new(width: Width) -> Self {
        Self { width, nodes: Vec::new(), outputs: Vec::new(), demands: Vec::new(), interpreted: Vec::new() }
    }

    /// The error bounds of the vector routines hold only for fused multiply-adds.
    fn takes(&self, tape: &Tape) -> bool {
        self.width.has_fma() && tape.nodes.len() <= MOST_NODES && tape.loops.is_empty()
    }

    /// Encloses each output, in the `live` lanes.
    pub fn enclose(&mut self, tape: &Tape, sides: &[Pack], live: LaneSet) -> &[Pack] {
        self.outputs.clear();
        if self.takes(tape) {
            let nodes = &mut self.nodes;
            dispatch!(self.width.level(), simd => forwards(simd, tape, sides, live, nodes));
            self.outputs.extend(tape.outputs.iter().map(|id| self.nodes[id.index()]));
        } else {
            self.outputs.resize(tape.outputs.len(), Pack::splat(Interval::ALL));
            for lane in lanes_of(live.into()) {
                self.interpret(tape, sides, lane);
                for (pack, id) in self.outputs.iter_mut().zip(&tape.outputs) {
                    pack.set(lane, self.interpreted[id.index()]);
                }
            }
        }
        &self.outputs
    }

    /// HC4-revise, straight after [`Self::enclose`] with the same tape and sides. Returns the `live` lanes in which
    /// some point is left.
    pub fn revise(&mut self, tape: &Tape, allowed: &[Interval], sides: &mut [Pack], live: LaneSet) -> LaneSet {
        if self.takes(tape) {
            self.demands.clear();
            self.demands.resize(tape.nodes.len(), Demand::default());
            let nodes = &mut self.nodes[..];
            let demands = &mut self.demands[..];
            return dispatch!(self.width.level(), simd => Backwards { simd, nodes, demands }.run(tape, allowed, sides, live));
        }
        let mut kept = 0;
        for lane in lanes_of(live.into()) {
            let mut lane_sides = self.interpret(tape, sides, lane);
            kept |= LaneSet::from(hc4_revise(tape, &mut self.interpreted, allowed, &mut lane_sides)) << lane;
            sides.iter_mut().zip(lane_sides).for_each(|(pack, side)| pack.set(lane, side));
        }
        kept
    }

    /// Returns the lane's box.
    fn interpret(&mut self, tape: &Tape, sides: &[Pack], lane: usize) -> Vec<Interval> {
        let lane_sides: Vec<Interval> = sides.iter().map(|side| side.get(lane)).collect();
        tape.run(&lane_sides, &mut self.interpreted);
        lane_sides
    }
}
