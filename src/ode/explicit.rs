//! The Runge-Kutta pair of orders 5 and 4 of Dormand and Prince (1980).

use super::system::{LANES, Line, Method, Rates, Step, lanes};

const NODES: [f64; 6] = [0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0];
/// The last row is the solution's own weights, so the last stage is the first of the next step.
const WEIGHTS: [&[f64]; 6] = [
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];
/// The method is stable while a step times a rate of decay is below 3.3. A step that accuracy limits is far shorter.
const EDGE: f64 = 1.0;

pub struct DormandPrince {
    states: usize,
    stages: [Vec<Line>; 7],
    /// Where the last two stages were evaluated, which is at one time.
    ends: [Vec<Line>; 2],
}

impl DormandPrince {
    pub fn new(size: usize, states: usize) -> Self {
        let zeros = |_| vec![[0.0; LANES]; size];
        Self { states, stages: std::array::from_fn(zeros), ends: std::array::from_fn(zeros) }
    }

    #[inline(always)]
    fn combined(stages: &[Vec<Line>], weights: &[f64], i: usize) -> Line {
        weights.iter().zip(stages).fold([0.0; LANES], |sum, (weight, stage)| lanes(|k| sum[k] + weight * stage[i][k]))
    }
}

impl Method for DormandPrince {
    const ORDER: i32 = 5;
    const IS_FOR_STIFF: bool = false;

    #[inline(always)]
    fn step(&mut self, rates: &mut Rates, step: Step, next: &mut [Line], errors: &mut [Line]) {
        let Step { t, y, h, has_moved, is_fresh } = step;
        if is_fresh {
            rates.at(t, y, &mut self.stages[0]);
        } else {
            for i in 0..y.len() {
                self.stages[0][i] = lanes(|k| if has_moved[k] { self.stages[6][i][k] } else { self.stages[0][i][k] });
            }
        }
        for (s, weights) in WEIGHTS.into_iter().enumerate() {
            let point = &mut self.ends[usize::from(s == 5)];
            for i in 0..y.len() {
                let slope = Self::combined(&self.stages, weights, i);
                point[i] = lanes(|k| y[i][k] + h[k] * slope[k]);
            }
            rates.at(&lanes(|k| t[k] + NODES[s] * h[k]), point, &mut self.stages[s + 1]);
        }
        next.copy_from_slice(&self.ends[1]);
        for i in 0..y.len() {
            let slope = Self::combined(&self.stages, &ERROR, i);
            errors[i] = lanes(|k| h[k] * slope[k]);
        }
    }

    /// The last two stages give the fastest rate (Hairer and Wanner, "Solving Ordinary Differential Equations II", IV.2).
    /// Each state counts by its own size, since a tiny one limits the step as much as any.
    #[inline(always)]
    fn was_at_edge(&self, k: usize, h: f64, size: impl Fn(usize) -> f64) -> bool {
        let apart =
            |a: &[Line], b: &[Line]| (0..self.states).map(|i| ((a[i][k] - b[i][k]) / size(i)).powi(2)).sum::<f64>();
        h * h * apart(&self.stages[6], &self.stages[5]) > EDGE * EDGE * apart(&self.ends[1], &self.ends[0])
    }
}
