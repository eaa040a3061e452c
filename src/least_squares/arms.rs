//! Chooses the methods of search that suit a least-squares problem.

use super::data::Data;
use super::evaluator::{Band, Projected};
use super::like::LikeTerms;
use super::probes::Probes;
use super::residuals::Residuals;
use super::scales::Scales;
use super::separation::Separation;
use super::spans::{Prior, Spans};
use super::stepwise::Stepwise;
use super::waves;
use crate::budget::Budget;
use crate::search::{Arm, Evaluator, Hopping, Method};
use std::sync::Arc;

/// What a model's formula shows of the ways in which other parameters give the same curve.
#[derive(Clone, Default)]
pub struct Symmetries {
    /// The parameters that are added to the argument of a wave.
    pub phases: Vec<usize>,
    pub like_terms: Option<LikeTerms>,
}

impl Symmetries {
    pub fn of(data: &Data, separation: &Separation) -> Self {
        Self { phases: waves::phases(data), like_terms: LikeTerms::of(data, separation) }
    }
}

/// A least-squares problem as a search needs it, and what its formula shows.
pub struct Structure {
    pub projected: Arc<Projected>,
    /// Best first.
    pub methods: Vec<Arc<dyn Method>>,
    pub symmetries: Symmetries,
}

impl Structure {
    /// The search sees only the `sample` of the rows. All of them tell how fast a wave they can resolve.
    pub fn of(sample: Arc<Residuals>, all: &Data, separation: &Separation, budget: &Budget) -> Self {
        let symmetries = Symmetries::of(&sample.data, separation);
        // Solutions of differential equations cost too much for basin hopping.
        if sample.data.segments.iter().any(|segment| segment.experiment.is_some()) {
            let separation = Separation { is_geometric: true, ..separation.clone() };
            let prior = Prior::of(&sample.data);
            let scales = prior.scales(&separation);
            let projected = Arc::new(Projected::new(sample, separation, scales, Band::Any));
            return Self { methods: vec![Arc::new(Spans::new(projected.clone(), prior))], projected, symmetries };
        }
        let scales = Scales::infer(separation, &sample.data, all, budget);
        let projected = Arc::new(Projected::new(sample, separation.clone(), scales, Band::BelowNyquist));
        let scout: Arc<dyn Method> =
            match symmetries.like_terms.as_ref().and_then(|like| Stepwise::new(&projected, like, budget)) {
                Some(stepwise) => Arc::new(stepwise),
                None => Arc::new(Probes::new(projected.clone())),
            };
        Self { projected, methods: vec![scout, Arc::new(Hopping("projected hopping"))], symmetries }
    }

    pub fn arms(&self) -> Vec<Arm> {
        self.methods.iter().map(|method| Arm::shared(method.clone(), 1.0)).collect()
    }

    /// A search of the problem with waves past the Nyquist limit allowed, if its rows can show those.
    pub fn with_fast_waves(&self) -> Option<(Arc<dyn Evaluator>, Vec<Arm>)> {
        let Projected { residuals, separation, scales, .. } = &*self.projected;
        if !scales.waves.may_be_faster() {
            return None;
        }
        let projected = Projected::new(residuals.clone(), separation.clone(), scales.clone(), Band::Any);
        Some((Arc::new(projected), vec![Arm::new(Hopping("hopping past Nyquist"), 1.0)]))
    }
}
