//! What may be said of a problem's minimum: whether there is one, and whether the best value is proved.

use crate::bound::{Attained, Bounds, MOST_ROUNDING, Unique};
use crate::ir::Constant;
use crate::model::FEASIBLE;
use crate::outcome::Status;
use crate::verify::Escape;

/// The share of the value's size within which a plain run must close its gap. `docs/proofs.md` promises it.
const PLAIN_TOLERANCE: f64 = 1e-9;
/// A point that meets its constraints only to [`FEASIBLE`] can have a value this share below the true minimum.
const CONSTRAINT_SLACK: f64 = 10.0 * FEASIBLE;
/// An additive constant that is known less well than this leaves the value's printed digits in doubt.
const CONSTANT_TOLERANCE: f64 = 1e-12;

/// How tight a proof must be.
#[derive(Clone, Copy)]
pub struct Standard {
    /// `prove`'s tolerance, or `None` in a plain run.
    pub tolerance: Option<f64>,
    /// The formula's additive constant, which the function that is minimised leaves out.
    pub offset: Constant,
    /// Whether that function is the formula's logarithm, so that a gap in it is a share of the formula's size.
    is_logarithm: bool,
}

impl Standard {
    pub fn plain(offset: Constant) -> Self {
        Self { tolerance: None, offset, is_logarithm: false }
    }

    pub fn proof(tolerance: f64, offset: Constant) -> Self {
        Self { tolerance: Some(tolerance), ..Self::plain(offset) }
    }

    /// This standard as it applies to the formula's logarithm, which has the given additive constant.
    pub fn for_logarithm(&self, offset: Constant) -> Self {
        Self { tolerance: self.tolerance.map(f64::ln_1p), offset, is_logarithm: true }
    }

    /// The size by which a gap is judged. Neither a large nor a cancelled constant may loosen it.
    fn size(&self, upper: f64) -> f64 {
        if self.is_logarithm { 1.0 } else { upper.abs().min((upper + self.offset.value).abs()) }
    }

    /// The widest gap that counts as closed.
    pub fn allowed_gap(&self, upper: f64, spread: f64) -> f64 {
        if !upper.is_finite() {
            return 0.0;
        }
        let size = self.size(upper);
        match self.tolerance {
            None => PLAIN_TOLERANCE * size,
            Some(tolerance) => tolerance * size.max(spread.min(1.0)),
        }
    }

    /// The allowed gap, or the rounding error if that is greater, within its cap.
    fn slack(&self, bounds: Bounds, spread: f64) -> f64 {
        let rounding = bounds.rounding().min(MOST_ROUNDING * self.size(bounds.upper()).max(spread.min(1.0)));
        self.allowed_gap(bounds.upper(), spread).max(rounding)
    }

    /// The highest value that closed bounds still call the minimum.
    pub fn highest_confirmed(&self, bounds: Bounds, spread: f64) -> f64 {
        bounds.lower() + self.slack(bounds, spread)
    }

    /// Whether the bounds are near enough to each other.
    pub fn is_met(&self, bounds: Bounds, spread: f64) -> bool {
        let gap = self.allowed_gap(bounds.upper(), spread);
        let Some(tolerance) = self.tolerance else {
            return bounds.upper() - bounds.lower() <= self.slack(bounds, spread);
        };
        let typed = bounds.shifted(&self.offset);
        let rounding = typed.rounding().min(tolerance.min(MOST_ROUNDING) * typed.upper().abs());
        typed.upper().is_finite() && typed.upper() - typed.lower() <= gap.max(rounding)
    }
}

/// What is known of the function that is minimised.
#[derive(Clone)]
pub struct Evidence {
    pub bounds: Bounds,
    pub escape: Option<Escape>,
    pub unique: Option<Unique>,
    pub attained: Option<Attained>,
    /// The value that will be reported, if a feasible point was found. It can only withhold a claim.
    pub value: Option<f64>,
    /// Whether the value that will be reported is too small for a double.
    pub underflows: bool,
    /// How much the function varies near the best point.
    pub spread: f64,
    pub has_rows: bool,
    /// Whether the search ended before it had spent its usual effort.
    pub is_cut_short: bool,
}

impl Evidence {
    /// The evidence of a run that tried no proof, on a problem without rows.
    pub fn without_proof(value: Option<f64>, escape: Option<Escape>, bounds: Bounds, is_cut_short: bool) -> Self {
        Self {
            bounds,
            escape,
            unique: None,
            attained: None,
            value,
            underflows: false,
            spread: 0.0,
            has_rows: false,
            is_cut_short,
        }
    }

    /// The evidence for a sum of functions that share no variable.
    pub fn of_sum<'a>(pieces: impl Iterator<Item = &'a Self>) -> Self {
        let sum = pieces.cloned().reduce(|a, b| Self {
            bounds: a.bounds.plus(b.bounds),
            escape: a.escape.into_iter().chain(b.escape).max_by_key(|escape| escape.is_unbounded()),
            unique: a.unique.and(b.unique),
            attained: a.attained.and(b.attained),
            value: a.value.zip(b.value).map(|(a, b)| a + b),
            underflows: a.underflows || b.underflows,
            spread: a.spread + b.spread,
            has_rows: a.has_rows || b.has_rows,
            // One piece that was searched in vain is enough for the sum to have no value.
            is_cut_short: [&a, &b].iter().all(|piece| piece.is_cut_short || piece.value.is_some()),
        });
        sum.expect("a sum has pieces")
    }

    pub fn status(&self) -> Status {
        let nowhere = if self.has_rows { Status::Infeasible } else { Status::Undefined };
        let has_point = self.value.is_some() || self.bounds.upper().is_finite();
        match self.escape {
            _ if self.bounds.is_empty() => nowhere,
            _ if !has_point && self.is_cut_short => Status::NotFound,
            _ if !has_point => nowhere,
            // Falls as slow as those of `1/ln(x)` seem never to die away, but a lower bound shows that they must.
            Some(escape) if escape.is_unbounded() && !self.bounds.lower().is_finite() => Status::Unbounded,
            Some(_) => Status::NotAttained,
            None => Status::Minimum,
        }
    }

    /// Whether closed bounds speak of the value that will be reported, which was polished apart from them.
    fn confirms_value(&self, standard: &Standard) -> bool {
        let Some(value) = self.value else { return false };
        let lower = self.bounds.lower();
        let offset = standard.offset;
        let slack = standard.slack(self.bounds, self.spread);
        value - lower <= slack
            && lower - value <= slack + CONSTRAINT_SLACK * value.abs()
            && offset.range.width() <= CONSTANT_TOLERANCE * offset.value.abs().max(1.0)
            && !self.underflows
    }
}

/// Whether a result's status is proved. For a minimum, a closed gap is not enough: some point must attain it.
pub fn is_status_proved(status: Status, proved: bool, attained: Option<bool>) -> bool {
    proved && (attained == Some(true) || status != Status::Minimum)
}

/// What a result says of the minimum.
#[derive(Clone, Copy)]
pub struct Claim {
    status: Status,
    proved: bool,
    unique: bool,
    attained: Option<bool>,
    underflows: bool,
    bounds: Bounds,
}

impl Claim {
    pub fn of(evidence: &Evidence, standard: &Standard) -> Self {
        let status = evidence.status();
        let is_closed = standard.is_met(evidence.bounds, evidence.spread);
        // `prove` reports the bounds themselves. A plain run reports a value, which must be the minimum's.
        let is_answered =
            standard.tolerance.is_some() || (status == Status::Minimum && evidence.confirms_value(standard));
        let proved = evidence.bounds.is_empty() || (is_closed && is_answered);
        let unique = is_closed && evidence.unique.is_some();
        let attained = if evidence.bounds.is_empty() {
            Some(false)
        } else {
            (unique || evidence.attained.is_some()).then_some(true)
        };
        let bounds = evidence.bounds.shifted(&standard.offset);
        Self { status, proved, unique, attained, underflows: evidence.underflows, bounds }
    }

    /// The claim for `f`, from that for `ln(f)`, or for `-ln(-f)` if `f` `is_negative`. The run on the logarithm must
    /// have found a point.
    pub fn of_product(logarithm: Self, is_negative: bool, standard: &Standard) -> Self {
        let bounds = logarithm.bounds.of_product(is_negative);
        let status = match logarithm.status {
            Status::Unbounded if !is_negative => Status::NotAttained,
            status => status,
        };
        // An additive constant that cancels the product leaves a smaller size to judge the gap by.
        let is_cancelled = standard.size(bounds.upper()) < bounds.upper().abs();
        let proved = logarithm.proved && (!is_cancelled || standard.is_met(bounds, 0.0));
        Self { status, proved, bounds: bounds.shifted(&standard.offset), ..logarithm }
    }

    /// What is left if some interval was only an estimate.
    pub fn without_proof(self) -> Self {
        Self { proved: false, unique: false, attained: None, bounds: Bounds::NONE, ..self }
    }

    /// Whether the best value, or that of an independent part, is too small for a double.
    pub fn underflows(self) -> bool {
        self.underflows
    }

    pub fn status(self) -> Status {
        self.status
    }

    /// Whether the gap is closed, or it is proved that no point is feasible and has a value.
    pub fn is_proved(self) -> bool {
        self.proved
    }

    /// Whether some point attains the minimum, if that is proved either way.
    pub fn attained(self) -> Option<bool> {
        self.attained
    }

    pub fn is_unique(self) -> bool {
        self.unique
    }

    /// Bounds on the minimum, with the formula's additive constant.
    pub fn bounds(self) -> Bounds {
        self.bounds
    }
}
