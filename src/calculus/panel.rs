//! The Chebyshev points of one stretch: their integral by Clenshaw and Curtis's rule, and the polynomial through them.

use std::sync::LazyLock;

pub const POINTS: usize = 32;
pub type Row = [f64; POINTS];

/// The last coefficients of the Chebyshev series, which estimate the error.
const TAIL: usize = 3;

struct Rule {
    /// From 0 to 1, ascending.
    places: Row,
    weights: Row,
    /// For each order, the weights of the samples in that coefficient of the Chebyshev series.
    coefficients: [Row; POINTS],
}

static RULE: LazyLock<Rule> = LazyLock::new(|| {
    let degree = (POINTS - 1) as f64;
    let angle = |j: usize| std::f64::consts::PI * j as f64 / degree;
    let half_at_ends = |j: usize| if j == 0 || j == POINTS - 1 { 0.5 } else { 1.0 };
    // What sample `j` adds to the coefficient of order `k`.
    let share = |k: usize, j: usize| 2.0 / degree * half_at_ends(k) * half_at_ends(j) * (k as f64 * angle(j)).cos();
    Rule {
        places: std::array::from_fn(|j| (0.5 * angle(j)).sin().powi(2)),
        weights: std::array::from_fn(|j| (0..POINTS).step_by(2).map(|k| share(k, j) / (1.0 - (k * k) as f64)).sum()),
        coefficients: std::array::from_fn(|k| std::array::from_fn(|j| share(k, j))),
    }
});

/// The points from one end to the other, each measured from the nearer.
pub fn points(from: f64, to: f64) -> Row {
    let places = &RULE.places;
    std::array::from_fn(|j| {
        if j < POINTS / 2 { from + (to - from) * places[j] } else { to - (to - from) * places[POINTS - 1 - j] }
    })
}

/// The size of the last coefficients of the samples' series.
pub fn tail(samples: &Row) -> f64 {
    RULE.coefficients.iter().rev().take(TAIL).map(|weights| crate::linalg::dot(weights, samples).abs()).sum()
}

/// The polynomial through the samples of a stretch.
pub struct Series(Row);

impl Series {
    pub fn through(samples: &Row) -> Self {
        Self(RULE.coefficients.each_ref().map(|weights| crate::linalg::dot(weights, samples)))
    }

    /// Its values at shares of the way along the stretch, by Clenshaw's recurrence.
    pub fn at<const N: usize>(&self, shares: &[f64; N]) -> [f64; N] {
        let x = shares.map(|share| 1.0 - 2.0 * share);
        let (mut last, mut before) = ([0.0; N], [0.0; N]);
        for coefficient in self.0[1..].iter().rev() {
            for j in 0..N {
                (last[j], before[j]) = (coefficient + 2.0 * x[j] * last[j] - before[j], last[j]);
            }
        }
        std::array::from_fn(|j| self.0[0] + x[j] * last[j] - before[j])
    }
}

/// An integral, that of its integrand's size, and an estimate of its error.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub value: f64,
    pub size: f64,
    pub error: f64,
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        *self = Self { value: self.value + other.value, size: self.size + other.size, error: self.error + other.error };
    }
}

impl Sum {
    pub fn of(samples: &Row, length: f64) -> Self {
        let summed = |row: &Row| length * crate::linalg::dot(&RULE.weights, row);
        Self { value: summed(samples), size: summed(&samples.map(f64::abs)), error: length * tail(samples) }
    }
}
