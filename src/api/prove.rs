//! An enclosure of the global minimum, and its report.

use super::record::{answer, finite, result};
use super::{Options, Problem, Values, text};
use crate::bound::Bounds;
use crate::claims::inequality::Truth;
use crate::claims::optimum::Standard;
use crate::error::Error;
use crate::global::{Outcome, Request, driver, inequality};
use crate::outcome::{Sense, Status, Stop};
use crate::phrase::{OptionName, Spelling};
use crate::search::SearchOptions;

/// The relative gap at which a proof is closed, unless another is asked for.
const TOLERANCE: f64 = 1e-6;
/// A point that is not verified is shown if it beats the verified one by this share of its value, or of 1.
const CLEARLY_LOWER: f64 = 1e-6;

result! {
    /// Two numbers between which the global minimum lies; after `maximize`, the global maximum.
    Proof {
        /// Whether the two are within the tolerance.
        proved: bool => bool,
        /// For an inequality, whether it holds wherever both sides have a value, if that was decided. If it does not, `point`
        /// shows that. `proved` then says whether it was decided, and the ends are absent.
        holds: Option<bool> => Option<bool>,
        /// Whether the problem is an inequality.
        #[serde(default)]
        inequality: bool => bool,
        /// The lower end. It is true in real arithmetic, also if the proof did not close. Absent if no finite bound is known.
        lower: Option<f64> => Option<f64>,
        /// The upper end, which is as sure as the lower.
        upper: Option<f64> => Option<f64>,
        /// The best point known.
        point: Option<Values> => Option<&Values>,
        /// The value there, if that point meets the constraints only to their tolerance, and so bounds nothing.
        unverified_value: Option<f64> => Option<f64>,
        /// Whether it was shown that just one point attains the optimum.
        unique: bool => bool,
        /// Whether some point attains the optimum, if that is proved either way.
        attained: Option<bool> => Option<bool>,
        /// Whether the problem has a minimum. Unless `attained` says so, this is the search's opinion.
        status: Status => Status,
        /// Why the work ended.
        stop: Stop => Stop,
        /// How many boxes were bounded.
        boxes: Option<u64> => Option<u64>,
        /// How long it took.
        #[serde(default, skip_serializing_if = "super::record::is_forgotten")]
        seconds: f64 => f64,
    }
}

impl Problem {
    /// Encloses the global minimum by interval arithmetic, or decides an inequality. It reads the options `tol`, `time`, `threads` and `seed`.
    pub fn prove(&self, options: &Options) -> Result<Proof, Error> {
        match self.model.inequality {
            Some(inequality) => self.decide(inequality.is_strict, options),
            None => self.proving(options).map(|(proof, _)| proof),
        }
    }

    fn decide(&self, is_strict: bool, options: &Options) -> Result<Proof, Error> {
        let budget = self.budget(options)?;
        if self.model.has_permutations() {
            return Err(Error::new("an inequality cannot be over a permutation")
                .with_help("minimise the difference of its sides"));
        }
        let truth = inequality::decide(&self.model.by_places(), is_strict, &budget)?;
        let (holds, point) = match truth {
            _ if self.model.notes.has_estimated() => (None, None),
            Truth::Holds => (Some(true), None),
            Truth::Fails(x) => (Some(false), Some(self.point(&self.model.chosen(&x)))),
            Truth::Unknown => (None, None),
        };
        let proof = answer!(Proof, self.model, self.not_enclosed(), {
            proved: holds.is_some(),
            holds,
            inequality: true,
            lower: None,
            upper: None,
            point,
            unverified_value: None,
            unique: false,
            attained: None,
            status: if holds.is_some() { Status::Minimum } else { Status::NotFound },
            stop: if holds.is_some() { Stop::Proved } else { budget.halt().unwrap_or(Stop::Work) },
            boxes: None,
            seconds: self.reading_seconds + budget.seconds(),
        });
        Ok(Proof { stats: super::stats::stats(&budget), ..proof })
    }

    fn not_enclosed(&self) -> Option<String> {
        let warning =
            "nothing can be proved: a differential equation, or a singular or infinite integral, has no enclosure";
        self.model.notes.has_estimated().then(|| warning.into())
    }

    pub(super) fn proving(&self, options: &Options) -> Result<(Proof, Outcome), Error> {
        let budget = self.budget(options)?.showing(self.sign(), self.offset.value);
        let standard = Standard::proof(options.tol.unwrap_or(TOLERANCE), self.offset);
        let start = Some(self.model.places(&self.start(&[])?)).filter(|start| start.iter().any(|x| !x.is_nan()));
        let request = Request { standard, search: SearchOptions { start, ..SearchOptions::default() } };
        let outcome = driver::solve(&self.minimised, || self.nlp_within(&budget).cloned(), request, &budget)?;
        self.check_range(&outcome)?;
        let outcome = self.candid(outcome);
        let claim = outcome.claim;
        let (lower, upper) = self.bounds_as_typed(outcome.claim.bounds());
        let warning = self.near_miss(&outcome).or(self.not_enclosed());
        let is_lower =
            |value: f64| value + CLEARLY_LOWER * value.abs().max(1.0) < claim.bounds().upper() - self.offset.value;
        let searched = outcome.minima.first().filter(|_| claim.status() == Status::Minimum && !claim.is_proved());
        let unverified =
            searched.filter(|best| !self.model.rows.is_empty() && is_lower(best.at.value)).map(|best| &best.at);
        let shown = unverified.map(|at| &at.x).or(outcome.verified.as_ref());
        let proof = answer!(Proof, self.model, warning, {
            proved: claim.is_proved(),
            holds: None,
            inequality: false,
            lower,
            upper,
            point: shown.map(|x| self.point(&self.model.chosen(x))),
            unverified_value: unverified.map(|at| self.as_typed(at.value)),
            unique: claim.is_unique(),
            attained: claim.attained(),
            status: claim.status(),
            stop: outcome.effort.stop,
            boxes: Some(outcome.effort.boxes),
            seconds: self.reading_seconds + budget.seconds(),
        });
        Ok((Proof { stats: super::stats::stats(&budget), ..proof }, outcome))
    }

    /// The lower and upper bound on the formula's optimum, from those on the minimum of `sign * formula`.
    pub(super) fn bounds_as_typed(&self, bounds: Bounds) -> (Option<f64>, Option<f64>) {
        if self.model.maximize {
            (finite(-bounds.upper()), finite(-bounds.lower()))
        } else {
            (finite(bounds.lower()), finite(bounds.upper()))
        }
    }
}

impl Proof {
    fn write_truth(&self, f: &mut std::fmt::Formatter, spelling: Spelling) -> std::fmt::Result {
        let time = spelling(&OptionName::Time.alone());
        match (self.holds, &self.point) {
            (Some(true), _) => writeln!(f, "true, proved: it holds wherever both sides have a value"),
            (Some(false), Some(point)) if !self.variables.is_empty() => {
                writeln!(f, "false, proved: it fails at {}", text::point(point, 17, usize::MAX))
            }
            (Some(false), _) => writeln!(f, "false, proved"),
            (None, _) => {
                let advice = match self.stop {
                    Stop::Time => format!("bounds or more {time} may help"),
                    _ => "a margin between the sides may help, or bounds where there are none".into(),
                };
                writeln!(f, "undecided: no proof was found, and no point at which it surely fails; {advice}")
            }
        }?;
        text::reading(f, self.reading())
    }

    pub(crate) fn write_report(&self, f: &mut std::fmt::Formatter, spelling: Spelling) -> std::fmt::Result {
        if self.inequality {
            return self.write_truth(f, spelling);
        }
        if self.proved && self.point.is_none() {
            return writeln!(f, "proved: no point meets the constraints and gives the formula a value");
        }
        // Shortest round-trip digits could fall inside the true interval, so each end moves out by one double first.
        let [lower, upper] = [
            self.lower.map_or(f64::NEG_INFINITY, |x| text::outward(x, f64::next_down)),
            self.upper.map_or(f64::INFINITY, |x| text::outward(x, f64::next_up)),
        ];
        let best = match (self.sense, self.attained == Some(true) || self.unique) {
            (Sense::Maximize, true) => "maximum",
            (Sense::Maximize, false) => "supremum",
            (_, true) => "minimum",
            (_, false) => "infimum",
        };
        let best = if self.status == Status::NotAttained { "limit, which seems not to be attained," } else { best };
        let verdict = if self.proved { "proved" } else { "not closed" };
        writeln!(f, "{verdict}: the global {best} is in [{lower:?}, {upper:?}]")?;
        text::reading(f, self.reading())?;
        if let Some(point) = &self.point
            && !self.variables.is_empty()
        {
            match self.unverified_value {
                Some(value) => writeln!(
                    f,
                    "The best point known has the value {}. It meets the constraints to rounding, which was not verified:",
                    text::digits(value, 12)
                ),
                None => writeln!(
                    f,
                    "{}The best point known is:",
                    if self.unique { "Just one point attains it. " } else { "" }
                ),
            }?;
            text::grid(f, point)?;
        }
        let [time, tol] = [OptionName::Time, OptionName::Tol].map(|option| spelling(&option.alone()));
        let advice = match (self.stop, self.status) {
            (Stop::Proved, _) => "",
            (_, Status::NotFound) => " No point with a value was found in the time allowed.",
            (_, Status::Unbounded) => " The search suggests that the formula is unbounded.",
            (_, Status::Undefined | Status::Infeasible) => " No point was found at which the problem has a value.",
            _ => &format!(
                " The bounds are true, but not within the tolerance; more {time}, a greater {tol} or tighter bounds may help."
            ),
        };
        writeln!(f, "Gap {}.{advice}", text::digits(upper - lower, 2))
    }
}
