//! A compiled program: its blocks' code and tables, and the move to the wide tier.

use super::code::{Block, Routines};
use super::layout::places;
use super::plan::Plan;
use super::workspace::Workspace;
use crate::budget::{Budget, NODE_WORK, checkpoint};
use crate::error::Error;
use crate::ir::Tape;
use crate::ir::lanes::simd::{Aligned, Target, Tier, VECTOR};
use crate::ir::program::{Port, Ports, Program};
use fearless_simd::Level;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// So many instructions take some tens of milliseconds, and are compiled however little time there is.
const ALWAYS_COMPILED: usize = 10_000;
/// The wide tier is compiled once the first has run about as long as that takes: so many operations on one lane, and
/// so many more for each instruction. The first is about a millisecond, most of it the encoder's start.
const WIDENING_OVERHEAD: u64 = 20_000_000;
const WIDENING_COST: u64 = 4_000;
/// What a call of a function counts for, in operations.
const CALL_COST: usize = 20;

/// Threads share a kernel, each with a [`Workspace`] of its own.
pub struct Kernel {
    pub(super) blocks: Vec<Block>,
    /// In place of blocks, a tape to interpret for each lane. Its outputs follow its inputs in the cells.
    interpreted: Option<Tape>,
    ports: Ports,
    sums: Vec<Range<usize>>,
    cells: usize,
    scratch: usize,
    lanes: usize,
    level: Level,
    /// Vectors still to run before the move to the wide tier, or zero if there is no move to come.
    until_wide: AtomicU64,
    #[cfg(test)]
    operations: usize,
}

#[inline(never)]
fn interpret(tape: &Tape, workspace: &mut Workspace, active: usize) {
    let mut points = vec![vec![0.0; tape.inputs]; active];
    points.iter_mut().enumerate().for_each(|(lane, point)| workspace.get(0, lane, point));
    let outputs: Vec<Vec<f64>> = if tape.has_operators() {
        tape.values_of_all_at_each(&points).iter().map(|values| tape.at_outputs(values)).collect()
    } else {
        points.iter().map(|point| tape.values(point)).collect()
    };
    outputs.iter().enumerate().for_each(|(lane, outputs)| workspace.put(tape.inputs, lane, outputs));
}

impl Kernel {
    /// A large program is given up between two blocks, as soon as the budget is over.
    pub(in crate::codegen) fn new(
        program: &Program,
        lanes: usize,
        target: Target,
        budget: &Budget,
    ) -> Result<Self, Error> {
        let alone = program.is_straight();
        let mut blocks = Vec::new();
        let mut scratch = 0;
        let mut instructions = 0;
        let mut operations = 1;
        for block in program.blocks.iter().filter(|block| block.rows > 0 && !block.writes.is_empty()) {
            let in_range =
                |column: &Vec<u32>| column.len() == block.rows && column.iter().all(|&c| (c as usize) < program.cells);
            assert!(block.reads.iter().chain(&block.writes).all(in_range), "a block names a cell that does not exist");
            let (places, table) = places(block, alone);
            let (plan, shared) = Plan::new(program, block, &places, table.len(), lanes, target.width);
            if instructions > ALWAYS_COMPILED && budget.is_over() {
                return Err(Error::stopped_while("compiled"));
            }
            checkpoint(NODE_WORK * (plan.size() + block.rows));
            let calls: usize = plan.stages.iter().flat_map(|stage| &stage.calls).map(|call| call.count).sum();
            instructions += plan.size();
            operations += block.rows * (plan.size() + CALL_COST * calls);
            scratch = scratch.max(plan.scratch);
            blocks.push(Block::new(plan, block, &table, shared, program.cells)?);
        }
        let until_wide = match target.tier {
            Tier::Automatic => {
                (WIDENING_OVERHEAD + WIDENING_COST * instructions as u64).div_ceil((VECTOR * operations) as u64)
            }
            Tier::Wide => 1,
            Tier::Cranelift => 0,
        };
        Ok(Self {
            blocks,
            interpreted: None,
            ports: program.ports.clone(),
            sums: if alone { Vec::new() } else { program.sums.clone() },
            cells: program.cells,
            scratch,
            lanes,
            level: target.width.level(),
            until_wide: until_wide.into(),
            #[cfg(test)]
            operations,
        })
    }

    /// A kernel with no machine code, for a tape whose loops fill the processor's vectors with rows.
    pub(in crate::codegen) fn interpreting(tape: Tape, ports: Ports, lanes: usize, target: Target) -> Self {
        Self {
            blocks: Vec::new(),
            cells: tape.inputs + tape.outputs.len(),
            interpreted: Some(tape),
            ports,
            sums: Vec::new(),
            scratch: 0,
            lanes,
            level: target.width.level(),
            until_wide: 0.into(),
            #[cfg(test)]
            operations: 0,
        }
    }

    /// The first cell of a named input or output.
    #[inline]
    pub fn cell(&self, port: Port) -> usize {
        self.ports.cells(port).start
    }

    /// What a port holds in one lane.
    pub fn read(&self, workspace: &Workspace, port: Port, lane: usize) -> Vec<f64> {
        self.ports.cells(port).map(|cell| workspace.row(cell)[lane]).collect()
    }

    /// Doubles in a workspace, for each lane.
    pub fn footprint(&self) -> usize {
        self.cells + self.scratch
    }

    pub fn workspace(&self) -> Workspace {
        Workspace { numbers: Aligned::zeros(self.footprint() * self.lanes), lanes: self.lanes }
    }

    /// Computes the first `active` lanes, and perhaps a few more.
    #[inline]
    pub fn run(&self, workspace: &mut Workspace, active: usize) {
        #[cfg(test)]
        crate::budget::counted::advance(self.operations / VECTOR);
        if let Some(tape) = &self.interpreted {
            return interpret(tape, workspace, active);
        }
        if self.until_wide.load(Relaxed) > 0 {
            self.count_run(active);
        }
        let (cells, scratch, routines) = self.begin(workspace, active);
        for block in &self.blocks {
            block.run(cells, scratch, &routines);
        }
    }

    /// Clears the sums, and returns the cells, the scratch rows and what calls of functions need.
    #[inline(always)]
    pub(super) fn begin<'a>(
        &self,
        workspace: &'a mut Workspace,
        active: usize,
    ) -> (&'a mut [f64], &'a mut [f64], Routines) {
        for sums in &self.sums {
            workspace.numbers[sums.start * self.lanes..sums.end * self.lanes].fill(0.0);
        }
        let (cells, scratch) = workspace.numbers.split_at_mut(self.cells * self.lanes);
        (cells, scratch, Routines { level: self.level, lanes: self.lanes, active })
    }

    /// Both tiers give the same bits, so it does not matter that threads race to the move.
    #[inline(never)]
    fn count_run(&self, active: usize) {
        let vectors = active.div_ceil(VECTOR) as u64;
        let before = self.until_wide.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(vectors)));
        if before.is_ok_and(|left| (1..=vectors).contains(&left)) {
            self.blocks.iter().for_each(Block::widen);
        }
    }
}
