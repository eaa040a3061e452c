//! The assumptions that speak of critical points: 1(i) and 2.

use super::graph::{Exit, Flood};
use super::points::Point;
use crate::claims::critical::{Judgement, LandscapeClaims};
use crate::outcome::Verdict;

/// Judges the assumptions from the list of points, as far as that can be trusted.
pub struct Assessor<'a> {
    pub points: &'a [Point],
    pub flood: &'a Flood,
    pub claims: LandscapeClaims,
    /// Words for a point.
    pub name: &'a dyn Fn(&Point) -> String,
}

impl Assessor<'_> {
    fn at(&self, k: usize) -> String {
        (self.name)(&self.points[k])
    }

    pub fn nondegenerate(&self) -> Judgement {
        match self.points.iter().position(|point| point.class.verdict != Verdict::Nondegenerate) {
            Some(k) if self.points[k].class.verdict == Verdict::Unknown => {
                Judgement::unknown(format!("the Hessian at {} could not be judged", self.at(k)))
            }
            Some(k) => {
                Judgement::sampled(false, format!("the point {} is {}", self.at(k), self.points[k].class.verdict))
            }
            None => self.claims.nondegenerate(self.points.len()),
        }
    }

    /// Assumption 3 fails if some listed point is not smooth.
    pub fn roughness(&self) -> Option<Judgement> {
        let k = self.points.iter().position(|point| point.class.verdict == Verdict::Nonsmooth)?;
        Some(Judgement::sampled(false, format!("the formula is not smooth at {}", self.at(k))))
    }

    pub fn unique_minimum(&self) -> Judgement {
        match self.flood.global[..] {
            [] => Judgement::unknown("no minimum was found"),
            [k] if self.points[k].has_copies => {
                Judgement::sampled(false, format!("other points tie with {}", self.at(k)))
            }
            [k] => self.claims.unique_minimum(format!("the lowest point is {}", self.at(k))),
            [a, b, ..] => Judgement::sampled(false, format!("{} and {} tie to rounding error", self.at(a), self.at(b))),
        }
    }

    pub fn unique_saddles(&self) -> Judgement {
        match self.flood.ambiguous {
            Some([a, b]) if a == b => {
                Judgement::sampled(false, format!("a best route tops out at a flat or sharp pass, {}", self.at(a)))
            }
            Some([a, b]) => {
                Judgement::sampled(false, format!("a best route tops out at both {} and {}", self.at(a), self.at(b)))
            }
            None if !self.flood.is_connected => Judgement::unknown("no route was found between some of the minima"),
            None => self.claims.about_routes("no best route has two highest passes"),
        }
    }

    pub fn dominant_barrier(&self) -> Judgement {
        let noise = |&(trap, exit): &(usize, Exit)| self.points[trap].noise + self.points[exit.saddle].noise;
        match &self.flood.traps[..] {
            _ if self.flood.global.len() != 1 => Judgement::unknown("it presumes a single global minimum"),
            _ if !self.flood.is_connected => Judgement::unknown("no route was found between some of the minima"),
            [] => self.claims.about_routes("there is no other minimum"),
            [a, b, ..] if a.1.depth - b.1.depth <= noise(a) + noise(b) => {
                Judgement::sampled(false, format!("{} and {} are equally deep", self.at(a.0), self.at(b.0)))
            }
            [deepest, ..] => self.claims.about_routes(format!("the deepest trap is {}", self.at(deepest.0))),
        }
    }
}
