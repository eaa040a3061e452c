//! The rounds of branch and cut on one lifted form: steps at the root, plunges, searches of neighbourhoods, and restarts.

use super::branching::Branching;
use super::completion::better_as_it_is;
use super::neighbourhood::Neighbourhoods;
use super::node::Node;
use super::plunge::Plunger;
use super::pseudocost::Pseudocosts;
use super::root::Root;
use super::solver::NodeSolver;
use crate::bound::tree::{Brancher, Explored, Round, Tree};
use crate::budget::{Activity, Budget, INTERVAL_COST, Random, Stream};
use crate::relax::{Lifted, Pool, Relaxation};
use rand::{RngExt, SeedableRng};

/// Neighbourhoods get this share of the other work. A search that finds a better point is charged less than it took, and
/// each one in a row that finds none is charged more, up to a limit.
const NEIGHBOURHOOD_SHARE: f64 = 0.25;
const SUCCESS_PRICE: f64 = 0.25;
const FAILURE_PRICE: f64 = 1.1;
const HIGHEST_PRICE: f64 = 5.0;
/// The search of a neighbourhood ends after so many nodes or interval operations with no gain.
const NEIGHBOURHOOD_NODES: u64 = 300;
const NEIGHBOURHOOD_WORK: u64 = 8_000_000;
/// With fewer integers, the tree itself is as quick as any neighbourhood's.
const FEWEST_INTEGERS: usize = 12;
/// The tree begins again if the cutoff has fixed this share of the integers, or has cut the root's gap to this share and
/// can narrow nonconvex terms. The tree that is given up may have taken so many times the root's work.
const FIXED_FOR_A_RESTART: f64 = 0.25;
const GAP_FOR_A_RESTART: f64 = 0.5;
const WORK_LOST_IN_A_RESTART: u64 = 10;

/// A neighbourhood that is being searched.
struct Search {
    tree: Tree<RelaxedBrancher>,
    first_cutoff: f64,
    /// The tree's nodes and work when it last proposed a point.
    at_last_gain: [u64; 2],
}

/// How things stood when the work on the root last began and ended.
#[derive(Default)]
struct Start {
    open_integers: usize,
    cutoff: f64,
    work: [u64; 2],
}

pub struct RelaxedBrancher {
    plunger: Plunger,
    root: Root,
    start: Start,
    /// The cutoff that the root has been narrowed by.
    cutoff: f64,
    /// `None` in a tree that is itself the search of one.
    neighbourhoods: Option<Neighbourhoods>,
    search: Option<Box<Search>>,
    /// The interval operations of those searches, and what is counted against their share.
    searching_work: u64,
    charged_work: u64,
    /// The searches since the last that gained.
    failures: i32,
}

pub fn relaxed_tree(lifted: Lifted, round: Round) -> Tree<RelaxedBrancher> {
    let branching = Branching { pseudocosts: Pseudocosts::new(lifted.columns.len()), work: 0 };
    let sides = lifted.ranges();
    let solver = NodeSolver::new(Relaxation::new(lifted, round.best.guide()), sides, Pool::default());
    let plunger = Plunger::new(solver, branching, round.budget.random(Stream::Tree));
    RelaxedBrancher::tree(plunger, Some(Neighbourhoods::default()), round.cutoff)
}

impl Brancher for RelaxedBrancher {
    type Node = Node;
    const NAME: &'static str = "relaxation tree";

    fn dive_count(&self, _: usize, _: &Budget) -> usize {
        1
    }

    fn dive(&mut self, mut roots: Vec<Node>, queued: usize, round: Round) -> Explored<Node> {
        let mut explored = Explored::new(Vec::new());
        let Some(lowest) = roots.pop() else { return explored };
        let work_before = self.work();
        let nodes_before = self.plunger.solver.nodes;
        if self.heed_cutoff(round).is_none() {
            explored.replaces_queue = true;
        } else if !self.root.is_finished() {
            explored.open.extend(self.step_at_root(lowest, round));
            self.propose_root(round, &mut explored);
        } else if self.wants_restart() {
            self.root = Root::new(false, self.neighbourhoods.is_none());
            self.start = self.start_here();
            explored.open.push(Node::root(lowest.lower));
            explored.replaces_queue = true;
        } else if self.search.is_some() || self.begin_search(round) {
            self.search_on(round, &mut explored);
            explored.open.push(lowest);
        } else {
            self.plunger.plunge(lowest, queued, round, &mut explored);
        }
        explored.work = self.work() - work_before;
        explored.nodes = self.plunger.solver.nodes - nodes_before;
        explored
    }
}

impl RelaxedBrancher {
    fn tree(plunger: Plunger, neighbourhoods: Option<Neighbourhoods>, cutoff: f64) -> Tree<Self> {
        let root = Root::new(true, neighbourhoods.is_none());
        let mut brancher = Self {
            plunger,
            root,
            start: Start::default(),
            cutoff: f64::INFINITY,
            neighbourhoods,
            search: None,
            searching_work: 0,
            charged_work: 0,
            failures: 0,
        };
        brancher.start = Start { cutoff, ..brancher.start_here() };
        Tree::new(brancher, Some(Node::root(f64::NEG_INFINITY)), cutoff)
    }

    fn work(&self) -> u64 {
        self.plunger.work() + self.searching_work
    }

    /// Whether it has only integers to split on.
    pub fn has_exact_planes(&self) -> bool {
        !self.plunger.is_spatial.contains(&true)
    }

    fn open_integers(&self) -> usize {
        let solver = &self.plunger.solver;
        solver.relaxation.integers.iter().filter(|&&j| !solver.root[j].is_point()).count()
    }

    fn start_here(&self) -> Start {
        Start { open_integers: self.open_integers(), cutoff: self.cutoff, work: [self.plunger.work(); 2] }
    }

    /// Narrows the root by a new cutoff, and keeps the planes at the point that gave it. `None` if nothing is left.
    fn heed_cutoff(&mut self, round: Round) -> Option<()> {
        if round.cutoff < self.cutoff {
            self.cutoff = round.cutoff;
            let solver = &mut self.plunger.solver;
            solver.lower_cutoff(round.cutoff, self.root.bound()).then_some(())?;
            if !solver.relaxation.integers.is_empty() {
                solver.pool.extend(solver.relaxation.planes_at(round.best.guide(), &solver.root));
            }
        }
        Some(())
    }

    /// The root after one more step on it. `None` if nothing below the cutoff is left.
    fn step_at_root(&mut self, root: Node, round: Round) -> Option<Node> {
        let solver = &mut self.plunger.solver;
        solver.domain.reset(&solver.root);
        self.root.step(solver, round)?;
        let mut root = Node::root(root.lower.max(self.root.bound().map_or(f64::NEG_INFINITY, |bound| bound.lower)));
        if self.root.is_finished() {
            root.saved = Some(solver.save().into());
            self.plunger.is_spatial = solver.splitter().spatial_columns();
            self.start.work[1] = self.plunger.work();
        }
        Some(root)
    }

    /// A short proof may never get past the root, so its solution is tried at once. With integers, that is left to dives.
    fn propose_root(&mut self, round: Round, explored: &mut Explored<Node>) {
        let solver = &mut self.plunger.solver;
        if let Some(solved) = self.root.solved.as_ref().filter(|_| solver.relaxation.integers.is_empty())
            && let Some(x) = better_as_it_is(solver, &solved.point, round)
        {
            explored.propose(solved.value, &x);
        }
    }

    fn wants_restart(&self) -> bool {
        let Start { open_integers, cutoff, work: [began, ended] } = self.start;
        let lower = self.root.bound().map_or(f64::NEG_INFINITY, |bound| bound.lower);
        let has_fixed = (self.open_integers() as f64) < (1.0 - FIXED_FOR_A_RESTART) * open_integers as f64;
        let has_narrowed =
            self.cutoff - lower < GAP_FOR_A_RESTART * (cutoff - lower) && self.plunger.is_spatial.contains(&true);
        let is_young = self.plunger.work() - ended <= WORK_LOST_IN_A_RESTART * (ended - began);
        let may_confine = lower == f64::NEG_INFINITY && cutoff == f64::INFINITY && self.cutoff < cutoff;
        self.neighbourhoods.is_some() && (may_confine || (is_young && (has_fixed || has_narrowed)))
    }

    /// Begins the search of a neighbourhood, if those have not had their share. Returns whether it did.
    fn begin_search(&mut self, round: Round) -> bool {
        let is_due = self.charged_work as f64 <= NEIGHBOURHOOD_SHARE * self.plunger.work() as f64;
        let is_possible = is_due && !self.plunger.relaxed.is_empty() && self.open_integers() >= FEWEST_INTEGERS;
        let Some(neighbourhoods) = self.neighbourhoods.as_mut().filter(|_| is_possible) else { return false };
        let Plunger { solver, branching, relaxed, random, .. } = &mut self.plunger;
        let before = solver.work();
        let sides = neighbourhoods.next(solver, relaxed, round.best.guide(), random);
        self.charged_work += solver.work() - before + solver.relaxation.lifted.size();
        let Some(sides) = sides else { return false };
        let inner = NodeSolver::new(solver.relaxation.clone(), sides, solver.pool.copy());
        let plunger =
            Plunger::new(inner, Branching { work: 0, ..branching.clone() }, Random::seed_from_u64(random.random()));
        self.search = Some(Box::new(Search {
            tree: Self::tree(plunger, None, round.cutoff),
            first_cutoff: round.cutoff,
            at_last_gain: [0; 2],
        }));
        true
    }

    /// One round of that search.
    fn search_on(&mut self, round: Round, explored: &mut Explored<Node>) {
        let (Some(search), Some(neighbourhoods)) = (&mut self.search, &mut self.neighbourhoods) else { return };
        let tree = &mut search.tree;
        let before = tree.work;
        round.budget.account(Activity::Method("neighbourhoods"), |tally| {
            let proposal = tree.explore(round);
            tally.work = (tree.work - before) * INTERVAL_COST;
            tally.gains = u64::from(proposal.is_some());
            if let Some(x) = proposal {
                explored.propose(tree.lower(), &x);
                search.at_last_gain = [tree.nodes, tree.work];
            }
        });
        self.searching_work += tree.work - before;
        let [nodes, work] = search.at_last_gain;
        if !explored.has_proposal()
            && (tree.is_done() || tree.nodes > nodes + NEIGHBOURHOOD_NODES || tree.work > work + NEIGHBOURHOOD_WORK)
        {
            let has_gained = round.cutoff < search.first_cutoff;
            neighbourhoods.learn(tree.is_done(), has_gained);
            self.failures = if has_gained { 0 } else { self.failures + 1 };
            let price = if has_gained { SUCCESS_PRICE } else { FAILURE_PRICE.powi(self.failures).min(HIGHEST_PRICE) };
            self.charged_work += (price * tree.work as f64) as u64;
            self.search = None;
        }
    }
}
