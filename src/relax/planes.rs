//! Adds to the program the supporting planes of nonlinear terms. For convex terms that is outer approximation (Duran and
//! Grossmann 1986).

use super::curve::middle;
use super::form::{Cut, Form, LinearRow, Side, midpoints};
use super::lifted::Definition;
use super::probing::Switch;
use super::program::{Program, USEFUL_CUT};
use super::relaxation::Relaxation;
use crate::interval::Interval;
use crate::sorting::SortByValue;
use std::sync::Arc;

/// Roughly the interval operations for a supporting plane.
const PLANE_COST: u64 = 25;
/// A round that adds fewer planes also adds up to so many lazy rows, each broken by this share of its size.
const FEW_PLANES: usize = 200;
const MOST_LAZY: usize = 200;
const CLEARLY_BROKEN: f64 = 1e-5;
/// A switch that is on by less than this, or off by less, changes no plane.
const PARTLY: f64 = 1e-4;

impl Relaxation {
    /// The switch of a convex term's argument that is furthest off at a point, if any is partly so.
    fn switch(&self, column: usize, side: Side, sides: &[Interval], point: &[f64]) -> Option<Switch> {
        let Definition::Curve(curve, a) = &self.lifted.columns[column].definition else { return None };
        let off = |switch: &Switch| switch.off.at(point);
        let partly = self.implications.switches_of(*a).filter(|switch| (PARTLY..1.0 - PARTLY).contains(&off(switch)));
        let furthest = partly.max_by(|a, b| off(a).total_cmp(&off(b)))?;
        (curve.tangent_side(sides[*a]) == Some(side)).then_some(furthest)
    }

    /// The perspective cut (Frangioni and Gentile 2006): the tangent at where the argument would be if the switch were
    /// fully on, raised where it is off to the term's value at rest.
    fn perspective(
        &self,
        column: usize,
        side: Side,
        switch: Switch,
        sides: &[Interval],
        point: &[f64],
    ) -> Option<Form> {
        let &Definition::Curve(ref curve, a) = &self.lifted.columns[column].definition else { return None };
        let near = switch.rest.lo + (point[a] - switch.rest.lo) / (1.0 - switch.off.at(point));
        let line = curve.line(side, sides[a], near, self.lifted.columns[a].is_whole)?;
        let height = side.signed(curve.over(switch.rest) - (line.slope * switch.rest + line.offset));
        let rise = side.signed(Interval::point(height.lo.max(0.0)));
        let off = switch.off.form();
        let entries = vec![(a, line.slope), (off.entries[0].0, rise * off.entries[0].1)];
        let form = Form { entries, offset: line.offset + rise * off.offset };
        (height.is_number() && form.is_bounded()).then_some(form)
    }

    /// The row of the best plane for a term at a point.
    pub(super) fn plane(&self, column: usize, side: Side, sides: &[Interval], point: &[f64]) -> Option<LinearRow> {
        let switch = self.switch(column, side, sides, point);
        let perspective = switch.and_then(|switch| self.perspective(column, side, switch, sides, point));
        Some(perspective.or_else(|| self.lifted.support(column, side, sides, point))?.bounding(column, side))
    }

    /// The nearest plane of each term that is not fixed, at the variables `x` or else in the middle of the box.
    pub fn planes_at(&self, x: Option<&[f64]>, sides: &[Interval]) -> Vec<Arc<Cut>> {
        let middles: Vec<f64> = sides.iter().map(|&side| middle(side)).collect();
        let point = self.lifted.point(x.unwrap_or(&middles), sides);
        let open = self.supported.iter().filter(|&&(j, _)| !sides[j].is_point());
        let wanted = open.flat_map(|&(j, needs)| needs.sides().map(move |side| (j, side)));
        let cut = |(j, side)| Some(Arc::new(Cut { row: self.plane(j, side, sides, &point)?, column: Some(j) }));
        wanted.filter_map(cut).collect()
    }
}

impl Program {
    /// Adds the planes that the solution breaks. Returns whether there were any.
    pub(super) fn add_broken_planes(&mut self, relaxation: &Relaxation, sides: &[Interval]) -> bool {
        if relaxation.is_linear() {
            return false;
        }
        let lifted = &relaxation.lifted;
        let point = self.point();
        let known = self.cuts.len();
        for &(column, needs) in &relaxation.supported {
            let term = &lifted.columns[column];
            // A chord between whole numbers is above its curve, and a shape need not follow the parts' columns.
            let may_exceed = term.shape.is_some()
                || matches!(term.definition, Definition::Curve(_, a) if lifted.columns[a].is_whole);
            let shortfall = (term.definition.at(&point) - point[column]) / self.scale(column);
            self.work += 1;
            for side in needs.sides() {
                let is_met = side.sign() * shortfall <= USEFUL_CUT;
                if is_met && !may_exceed && relaxation.switch(column, side, sides, &point).is_none() {
                    continue;
                }
                self.work += PLANE_COST;
                let Some(row) = relaxation.plane(column, side, sides, &point) else { continue };
                if self.simplex.shortfall(midpoints(&row.entries), row.allowed.lo) > USEFUL_CUT {
                    self.add_cut(Arc::new(Cut { row, column: Some(column) }));
                }
            }
        }
        if self.cuts.len() < known + FEW_PLANES {
            self.add_broken_rows(relaxation, &point);
        }
        self.cuts.len() > known
    }

    /// Adds the lazy rows that a point breaks most.
    fn add_broken_rows(&mut self, relaxation: &Relaxation, point: &[f64]) {
        let mut broken = Vec::new();
        for cut in &relaxation.lazy {
            self.work += 1 + cut.row.entries.len() as u64 / 8;
            let excess = cut.row.excess(point);
            if excess > 0.0 {
                let size: f64 = midpoints(&cut.row.entries).map(|(j, entry)| entry.abs() * self.scale(j)).sum();
                broken.extend((excess > CLEARLY_BROKEN * size).then_some((excess / size, cut)));
            }
        }
        broken.sort_descending(|entry| entry.0);
        broken.into_iter().take(MOST_LAZY).for_each(|(_, cut)| self.add_cut(cut.clone()));
    }
}
