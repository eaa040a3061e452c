//! `interp(x, X, Y)`, which joins points by lines.

use super::Expander;
use super::constant::Purpose;
use super::value::Value;
use crate::error::{Error, Span};
use crate::front::lang::ast::Expr;
use crate::ir::func::{LESS_EQUAL, MAX, MIN};
use crate::ir::{Graph, Id};

/// The first height, and the rise along each line as far as `x` reaches. Unlike a choice among lines, this shows the
/// prover that the function is continuous.
fn polyline(g: &mut Graph, x: Id, places: &[Id], heights: &[Id]) -> Id {
    let mut terms = vec![heights[0]];
    for (ends, heights) in places.windows(2).zip(heights.windows(2)) {
        let [run, rise] = [ends, heights].map(|pair| g.sub(pair[1], pair[0]));
        let slope = g.div(rise, run);
        let past_start = g.call2(&MAX, x, ends[0]);
        let on_line = g.call2(&MIN, past_start, ends[1]);
        let covered = g.sub(on_line, ends[0]);
        terms.push(g.mul(slope, covered));
    }
    let [above, below] =
        [(places[0], x), (x, places[places.len() - 1])].map(|(low, high)| g.call2(&LESS_EQUAL, low, high));
    let is_within = g.mul(above, below);
    let value = g.sum(&terms);
    g.only_where(is_within, value)
}

impl<'a> Expander<'a> {
    pub(super) fn interpolated(&mut self, arguments: &'a [Expr], span: Span) -> Result<Value, Error> {
        let x = self.value(&arguments[0])?;
        let places = self.constants(&arguments[1], Purpose::Abscissa).map_err(|error| {
            error
                .with_help("the variable comes first, then the table of places, then that of values: `interp(x, X, Y)`")
        })?;
        let heights = self.value(&arguments[2])?;
        let heights: Vec<Id> = self.items(heights).into_iter().map(|y| self.real(y, span)).collect::<Result<_, _>>()?;
        if places.len() < 2 || places.len() != heights.len() {
            let error =
                span.error(format!("`interp` is given {} place(s) and {} value(s)", places.len(), heights.len()));
            return Err(error.with_help("it takes two tables of one length, with at least two entries"));
        }
        let mut points: Vec<_> = places.into_iter().zip(heights).collect();
        if points[0].0.value > points[1].0.value {
            points.reverse();
        }
        if let Some(pair) = points.windows(2).find(|pair| !(pair[0].0.value < pair[1].0.value)) {
            let message =
                format!("the places must all rise or all fall, but {} is beside {}", pair[0].0.value, pair[1].0.value);
            return Err(arguments[1].span.error(message).with_help("sort the points, and give each place once"));
        }
        self.quota.spend((points.len() * self.items(x).len()) as u64, span)?;
        let (places, heights): (Vec<Id>, Vec<Id>) =
            points.into_iter().map(|(place, height)| (self.model.graph.literal(place), height)).unzip();
        self.real_elementwise(&[x], span, &|g, x| polyline(g, x[0], &places, &heights))
    }
}
