use super::evolution::Evolution;
use super::*;
use crate::budget::{Activity, Budget, Random};
use crate::interval::Interval;
use crate::linalg::Matrix;
use crate::nlp::Found;
use crate::nlp::region::{Axis, Region};
use crate::outcome::Stop;
use std::sync::Arc;

/// A kinked bowl with its lowest point at (1, -2), of which only values can be had.
struct BlackBox(Region);

impl Evaluator for BlackBox {
    fn region(&self) -> &Region {
        &self.0
    }

    fn has(&self, ability: Ability) -> bool {
        ability == Ability::Values
    }

    fn batch(&self) -> Batch<'_> {
        Box::new(|points: &Matrix| points.row_iter().map(|x| 1.0 + (x[0] - 1.0).abs() + (x[1] + 2.0).abs()).collect())
    }

    fn precision(&self) -> f64 {
        1e-7
    }

    fn noise(&self, _: &[f64]) -> f64 {
        0.0
    }

    fn step_cost(&self) -> u64 {
        100
    }
}

/// A method whose every run ends at one value.
struct Fixed {
    value: f64,
    is_scout: bool,
    is_conclusive: bool,
}

impl Method for Fixed {
    fn name(&self) -> &'static str {
        "fixed"
    }

    fn needs(&self) -> Ability {
        Ability::Values
    }

    fn is_scout(&self) -> bool {
        self.is_scout
    }

    fn expected_steps(&self, _: &dyn Evaluator) -> u64 {
        1
    }

    fn run(&self, _: &dyn Evaluator, _: &RunPlan, _: Random) -> Run {
        let proposals = vec![Found { x: vec![self.value; 2], value: self.value }];
        Run { proposals, steps: 1, is_conclusive: self.is_conclusive, ..Run::new(1) }
    }
}

fn searched(arms: Vec<Arm>, budget: &Budget) -> Search {
    let axes = vec![Axis::new(Interval::new(-5.0, 5.0), false, Vec::new()); 2];
    let mut search = Search::new(Arc::new(BlackBox(Region { axes })), arms, SearchOptions::default());
    let never = Pause { runs: usize::MAX, value: f64::NEG_INFINITY, persists: false };
    assert_eq!(search.run(never, budget), Some(Stop::Agreement));
    search
}

#[test]
fn a_function_without_derivatives_gets_only_the_methods_that_need_none() {
    let mut arms = vec![Arm::new(Hopping::default(), 1.0)];
    arms.extend(Evolution::sizes_for(2).into_iter().map(|method| Arm::new(method, 1.0)));
    let budget = Budget::plain();
    budget.keep_ledger();
    let search = searched(arms, &budget);
    let best = &search.candidates()[0].x;
    assert!((best[0] - 1.0).abs() < 1e-6 && (best[1] + 2.0).abs() < 1e-6, "{best:?}");
    assert_eq!(budget.ledger().into_keys().collect::<Vec<_>>(), [Activity::Method("CMA-ES")]);
}

#[test]
fn scouts_that_agree_end_a_search_alone_only_if_they_are_conclusive() {
    let outcome = |scouts_value: f64, is_conclusive: bool| {
        let scout = Fixed { value: scouts_value, is_scout: true, is_conclusive };
        let other = Fixed { value: 2.0, is_scout: false, is_conclusive: false };
        let search = searched(vec![Arm::new(scout, 1.0), Arm::new(other, 1.0)], &Budget::plain());
        (search.best(), search.runs())
    };
    assert_eq!(outcome(3.0, true), (3.0, 0));
    assert_eq!(outcome(1.0, false), (1.0, 4));
    assert_eq!(outcome(3.0, false).0, 2.0);
}
