use super::energy::Energy;
use super::walk::Walk;
use crate::budget::{Budget, Stream};
use crate::model::Sequencing;
use crate::testing::model;

/// The changes that a walk adds up must be those of the objective itself, whatever mixture of terms it has.
#[test]
fn the_changes_of_all_moves_add_up_to_that_of_the_objective() {
    let data = "n = 11; permutation p[1..n], q[1..7]; X = [3, 1, 4, 15, 9, 2, 6, 5, 35, 8, 97]; \
                a(u, v) = sin(X[u] + 2X[v]); s(u, v) = abs(X[u] - X[v]); minimize";
    let objectives = [
        "sum(s(p[i], p[i+1]), i = 1..n-1) + s(p[1], p[n])",
        "sum(a(p[i], p[i+1]), i = 1..n-1) + X[p[1]]",
        "sum(cos(i j + i) a(p[i], p[j]), i = 1..n, j = 1..n)",
        "sum(s(p[i], p[i+1]) - i s(p[i], p[i+2]), i = 1..n-2) + sum(a(q[i], p[i]) + s(q[i], q[mod(i, 7) + 1]), i = 1..7)",
        "sum(X[p[i]] max(0, sum(X[p[k]], k = 1..i) - 40), i = 1..n) + sum((y - X[q[i]])^2/i, i = 1..7); y in [0, 9]",
    ];
    let budget = Budget::plain();
    for objective in objectives {
        let problem = Sequencing::new(&model(&format!("{data} {objective}")));
        let energy = Energy::new(&problem, 1.0, &mut budget.random(Stream::Sizes));
        let mut walk = Walk::new(&energy, budget.random(Stream::Survey));
        let start = energy.value(&walk.order, &walk.others);
        for _ in 0..20 {
            walk.stage(energy.usual_step(), 100_000, &budget);
            let change = energy.value(&walk.order, &walk.others) - start;
            assert!(
                (walk.level - change).abs() < 1e-8 * start.abs().max(1.0),
                "{objective}: {} for {change}",
                walk.level
            );
        }
        assert!(walk.level != 0.0 && problem.order_at(&problem.point(&walk.order, 19)).is_some(), "{objective}");
    }
}
