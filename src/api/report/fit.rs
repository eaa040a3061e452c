//! The text report of a fit.

use crate::api::Fit;
use crate::api::text::{self, Estimate, counted, digits};
use crate::outcome::Status;
use crate::phrase::Spelling;
use crate::sorting::SortByValue;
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

impl Fit {
    /// The places of the parameters, with those of one peak or group together: `a1, b1, a2, b2`, and then the rest.
    fn in_order(&self) -> Vec<usize> {
        let names: Vec<(&str, &str)> = self.variables.iter().map(|name| split(name)).collect();
        let mut endings = BTreeMap::<&str, Vec<&str>>::new();
        for &(stem, ending) in &names {
            endings.entry(stem).or_default().push(ending);
        }
        let has_fellows =
            |family: &Vec<&str>| family.len() > 1 && endings.values().filter(|&theirs| theirs == family).count() > 1;
        let mut places = BTreeMap::new();
        for (&stem, family) in endings.iter().filter(|(_, family)| has_fellows(family)) {
            places.extend(family.iter().enumerate().map(|(place, &ending)| ((stem, ending), place)));
        }
        let group = |&k: &usize| places.get(&names[k]).copied().unwrap_or(usize::MAX);
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_cached_key(group);
        order
    }

    fn estimates(&self, f: &mut Formatter<'_>) -> Result {
        let all = Estimate::all(&self.parameters, Some(&self.std_errors));
        let listed: Vec<Estimate> = self.in_order().into_iter().take(MOST_PARAMETERS).map(|k| all[k]).collect();
        text::estimates(f, &listed, self.ci.zip(self.intervals.as_ref()))?;
        text::more(f, all.len(), MOST_PARAMETERS)?;
        let shown: Vec<String> =
            Estimate::all(&self.shown, self.shown_errors.as_ref()).iter().map(Estimate::to_string).collect();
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
        strong.sort_descending(|entry| entry.2.abs());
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
        Ok(())
    }
}
