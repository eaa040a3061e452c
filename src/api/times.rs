//! How long each kind of result took. That is kept apart from its findings, since it differs from run to run.

use super::record::Timed;
use super::text::time_taken;
use super::{Evaluation, Fit, Landscape, Proof, Roots, Run, Sample, Seconds, Solution, Tail};
use crate::outcome::Stop;

fn of_run(run: &Run) -> Option<String> {
    Some(format!("{} (seed {}).", time_taken(run.stop, run.seconds.total)?, run.seed))
}

macro_rules! timed_by_its_run {
    ($($result:ty),*) => {$(
        impl Timed for $result {
            fn timing(&self) -> Option<String> {
                of_run(&self.run)
            }

            fn forget(&mut self) {
                self.run.seconds = Seconds::forgotten();
            }
        }
    )*};
}

timed_by_its_run!(Solution, Fit, Sample);

impl Timed for Proof {
    fn timing(&self) -> Option<String> {
        time_taken(if self.proved { Stop::Proved } else { self.stop }, self.seconds).map(|time| time + ".")
    }

    fn forget(&mut self) {
        self.seconds = f64::NAN;
    }
}

impl Timed for Roots {
    fn timing(&self) -> Option<String> {
        time_taken(self.stop, self.seconds).map(|time| time + ".")
    }

    fn forget(&mut self) {
        self.seconds = f64::NAN;
    }
}

impl Timed for Tail {
    fn forget(&mut self) {
        self.run.iter_mut().for_each(|run| run.seconds = Seconds::forgotten());
    }
}

impl Timed for Evaluation {}

impl Timed for Landscape {}
