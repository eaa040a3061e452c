//! The text report of a fit.

use crate::api::Fit;
use crate::api::text::{self, counted, digits, estimate};
use crate::outcome::Status;
use crate::phrase::Spelling;
use std::collections::BTreeMap;
use std::fmt::{Formatter, Result};

/// Correlations from this size on are named, up to so many.
const STRONG: f64 = 0.95;
const MOST_CORRELATIONS: usize = 4;
const MOST_PARAMETERS: usize = 100;
const MOST_RUNAWAYS: usize = 8;
/// More definitions than this get a line each.
const INLINE: usize = 4;

/// A name's stem, and its index or its closing digits.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.find('[').unwrap_or(name.trim_end_matches(|c: char| c.is_ascii_digit()).len()))
}

fn named(name: &str, value: f64, error: f64) -> String {
    if value.is_nan() { format!("{name} has no value") } else { format!("{name} = {}", estimate(value, error)) }
}

impl Fit {
    /// The places of the parameters, with those of one peak or group together: `a1, b1, a2, b2`, and then the rest.
    fn in_order(&self) -> Vec<usize> {
        let names: Vec<(&str, &str)> = self.variables.iter().map(|name| split(name)).collect();
        let mut endings = BTreeMap::<&str, Vec<&str>>::new();
        for &(stem, ending) in &names {
            endings.entry(stem).or_default().push(ending);
        }
        let group = |&k: &usize| {
            let (stem, ending) = names[k];
            let family = &endings[stem];
            let has_fellows =
                family.len() > 1 && endings.iter().any(|(&other, theirs)| other != stem && theirs == family);
            if has_fellows { family.iter().position(|&other| other == ending) } else { Some(usize::MAX) }
        };
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_cached_key(group);
        order
    }

    fn estimates(&self, f: &mut Formatter<'_>) -> Result {
        let values = self.parameters.as_slice();
        let errors = self.std_errors.as_slice();
        let line = |k: usize| named(&self.variables[k], values[k], errors[k]);
        let order: Vec<usize> = self.in_order().into_iter().take(MOST_PARAMETERS).collect();
        let width = order.iter().map(|&k| line(k).chars().count()).max().unwrap_or(0);
        for &k in &order {
            let Some((ci, [lower, upper])) =
                self.ci.zip(self.intervals.as_ref().and_then(|all| all.get(&self.variables[k])))
            else {
                writeln!(f, "  {}", line(k))?;
                continue;
            };
            let near = [lower, upper]
                .iter()
                .filter_map(|end| Some((end.as_ref()? - values[k]).abs()))
                .filter(|&apart| apart > 0.0)
                .fold(f64::NAN, f64::min);
            let end = |end: &Option<f64>| end.map_or("open".into(), |end| text::to_error(end, near));
            writeln!(f, "  {:width$}   {ci}% interval [{}, {}]", line(k), end(lower), end(upper))?;
        }
        text::more(f, values.len(), MOST_PARAMETERS)?;
        let error = |k: usize| self.shown_errors.as_ref().map_or(f64::NAN, |errors| errors.as_slice()[k]);
        let shown: Vec<String> = self.shown.iter().enumerate().map(|(k, (name, x))| named(name, x, error(k))).collect();
        match shown.len() {
            0 => Ok(()),
            1..=INLINE => writeln!(f, "There, {}.", shown.join(", ")),
            count => {
                writeln!(f, "There,\n  {}", shown[..count.min(MOST_PARAMETERS)].join("\n  "))?;
                text::more(f, count, MOST_PARAMETERS)
            }
        }
    }

    fn correlations(&self, f: &mut Formatter<'_>) -> Result {
        let mut strong = Vec::new();
        for (second, row) in self.variables.iter().zip(&self.correlation) {
            for (first, &r) in self.variables.iter().take_while(|&first| first != second).zip(row) {
                if let Some(r) = r
                    && r.abs() >= STRONG
                {
                    strong.push((first, second, r));
                }
            }
        }
        if strong.is_empty() {
            return Ok(());
        }
        strong.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
        let listed =
            strong.iter().take(MOST_CORRELATIONS).map(|(first, second, r)| format!("{first} and {second} ({r:.3})"));
        let more = if strong.len() > MOST_CORRELATIONS { ", and more" } else { "" };
        writeln!(f, "Strongly correlated: {}{more}.", listed.collect::<Vec<_>>().join(", "))
    }

    pub(crate) fn write_report(&self, f: &mut Formatter, spelling: Spelling) -> Result {
        let found = match self.status {
            Some(Status::NotAttained) => {
                let names = text::shortened(self.runaways.iter().cloned(), MOST_RUNAWAYS);
                let verb = if self.runaways.len() == 1 { "runs" } else { "run" };
                writeln!(f, "no best fit: it improves as {names} {verb} to infinity")?;
                "Where the search stopped"
            }
            Some(Status::NotFound) => "unfinished fit",
            _ if self.local => "local fit from the start",
            _ => "best fit found",
        };
        let measure = if self.sigma.is_some() { "chi-squared" } else { "residual sum of squares" };
        let robust = self.loss_function.zip(self.loss).zip(self.loss_scale);
        let robust = robust.map_or(String::new(), |((name, loss), scale)| {
            format!("{name} loss {} at the scale {}, ", digits(loss, 10), digits(scale, 3))
        });
        let r_squared = self.r_squared.map_or(String::new(), |share| format!(", R² {}", digits(share, 7)));
        writeln!(f, "{found}: {robust}{measure} {}{r_squared}", digits(self.rss, 10))?;
        text::reading(f, self.reading())?;
        self.estimates(f)?;
        for other in &self.alternatives {
            writeln!(f, "As good: {}.", text::differences(&other.parameters, &self.parameters, 5, 8))?;
        }
        self.correlations(f)?;
        let freedom = counted(self.degrees_of_freedom, "degree of freedom", "degrees of freedom");
        writeln!(f, "{} of {}; {freedom}.", counted(self.rows, "row", "rows"), self.columns.join(", "))?;
        if let Some(sigma) = &self.sigma {
            let reduced = self
                .reduced_chi_squared
                .map_or(String::new(), |value| format!("Reduced chi-squared {}. ", digits(value, 3)));
            let how = if self.absolute_sigma && self.loss.is_none() {
                "absolute"
            } else {
                "relative: the standard errors are scaled by the scatter"
            };
            writeln!(f, "{reduced}The uncertainties in {sigma} count as {how}.")?;
        }
        self.run.evidence(f, false, spelling)?;
        self.run.ending(f)
    }
}
