//! Encloses a loop's term on all its rows.
//!
//! The body runs in interval arithmetic. Products with columns of data, which are far more, are taken on *balls*: a midpoint
//! in floating point, and a radius that covers its rounding too (Rump 1999).

use super::rows::{BLOCK, Block, ByRows};
use super::stages::{Product, Source};
use crate::interval::{Decoration, Interval};
use crate::ir::lanes::intervals::{Encloser, LaneSet, Pack};
use crate::ir::lanes::simd::{VECTOR, Width, dispatch};

/// It covers any underflow, and its square is not subnormal, with which processors are slow.
const SMALLEST_RADIUS: f64 = 1e-140;

/// Bounds the relative error of a sum of so many products with data, whose doubles are rounded too.
#[inline(always)]
pub fn rounding(terms: usize) -> f64 {
    (terms + 4) as f64 * f64::EPSILON / 2.0 * (1.0 + 1e-6)
}

/// Makes up for the rounding of a computed radius, which is a sum of so many products, and for their underflow.
#[inline(always)]
pub fn widened(radius: f64, terms: usize) -> f64 {
    radius * (1.0 + 4.0 * rounding(terms)) + SMALLEST_RADIUS
}

/// An interval for each row of a block, as midpoints and radii.
#[derive(Clone)]
pub struct Balls {
    pub midpoints: [f64; BLOCK],
    pub radii: [f64; BLOCK],
    /// The worst of all. If it is `Partial`, the numbers mean nothing.
    pub decoration: Decoration,
}

impl Balls {
    pub const ZERO: Self = Self { midpoints: [0.0; BLOCK], radii: [0.0; BLOCK], decoration: Decoration::Smooth };

    /// Covers the packs. The midpoint or the radius of an unbounded interval is not finite.
    pub fn cover(&mut self, packs: &[Pack]) {
        self.decoration = Pack::as_balls(packs, &mut self.midpoints, &mut self.radii);
    }

    /// Widens each ball so that its product with a datum holds the exact one, even in a sum of so many.
    pub fn allow_for_rounding(&mut self, terms: usize) {
        for (radius, midpoint) in self.radii.iter_mut().zip(&self.midpoints) {
            *radius = for_products(*midpoint, *radius, terms);
        }
    }

    /// Becomes the products of each of the `factors` with its row's datum.
    #[inline(always)]
    pub fn multiply(&mut self, factors: &Self, column: &[f64]) -> &Self {
        for row in 0..column.len().min(BLOCK) {
            self.radii[row] =
                widened(for_products(factors.midpoints[row], factors.radii[row], 1) * column[row].abs(), 1);
            self.midpoints[row] = factors.midpoints[row] * column[row];
        }
        self
    }
}

#[inline(always)]
fn for_products(midpoint: f64, radius: f64, terms: usize) -> f64 {
    radius + rounding(terms) * midpoint.abs() + SMALLEST_RADIUS
}

/// The enclosures of a body's factors, for one block.
pub struct Ranges {
    pub block: Block,
    /// For each factor, a pack for each vector of rows. Rows that are repeated hold zero.
    pub factors: Vec<Vec<Pack>>,
}

impl ByRows {
    /// Encloses a linear form, with a pack for each vector of the block's rows.
    fn enclose_form(&self, form: &[Product], uniform: &[Interval], block: &Block) -> Vec<Pack> {
        let range = |product: &Product| {
            if product.is_subtracted { -uniform[product.uniform] } else { uniform[product.uniform] }
        };
        let mut balls = Balls::ZERO;
        let ones = [1.0; BLOCK];
        dispatch!(Width::chosen_level(), _simd => for product in form {
            let range = range(product);
            let midpoint = range.mid();
            let radius = for_products(midpoint, (range.hi - midpoint).max(midpoint - range.lo), form.len());
            let column = product.column.map_or(&ones[..], |k| &self.columns[k].values[block.rows.clone()]);
            for row in 0..column.len().min(BLOCK) {
                balls.midpoints[row] += midpoint * column[row];
                balls.radii[row] += radius * column[row].abs();
            }
            balls.decoration = balls.decoration.min(range.decoration);
        });
        let is_finite = balls.midpoints.iter().chain(&balls.radii).fold(true, |all, x| all & x.is_finite());
        let are_balls = is_finite && form.iter().all(|product| range(product).is_bounded());
        let pack = |first: usize| {
            if are_balls && balls.decoration == Decoration::Smooth {
                let radii = std::array::from_fn(|lane| widened(balls.radii[first + lane], form.len()));
                return Pack::of_balls(&balls.midpoints[first..][..VECTOR], radii);
            }
            let term = |product: &Product| {
                let factor = Pack::splat(range(product));
                product.column.map_or(factor, |k| factor * Pack::of_rows(&self.columns[k], block.rows.start + first))
            };
            form.iter().fold(Pack::splat(Interval::ZERO), |sum, product| sum + term(product))
        };
        (0..block.rows.len()).step_by(VECTOR).map(pack).collect()
    }

    /// Gives `visit` the enclosures for one block after another.
    pub fn ranges(&self, arguments: &[Interval], visit: &mut dyn FnMut(&Ranges)) {
        let body = &self.stages.body;
        let sources = &self.stages.sources;
        let uniform = self.stages.uniform.values(arguments);
        let mut encloser = Encloser::new(Width::chosen());
        let first_value = |source: &Source| if let Source::Uniform(k) = *source { uniform[k] } else { Interval::ZERO };
        let mut inputs: Vec<Pack> = sources.iter().map(first_value).map(Pack::splat).collect();
        let mut factors = vec![Vec::with_capacity(BLOCK / VECTOR); body.outputs.len()];
        for block in self.blocks() {
            let form = |source: &Source| match source {
                Source::Form(form) => self.enclose_form(form, &uniform, &block),
                _ => Vec::new(),
            };
            let forms: Vec<Vec<Pack>> = sources.iter().map(form).collect();
            factors.iter_mut().for_each(Vec::clear);
            for (vector, first) in block.rows.clone().step_by(VECTOR).enumerate() {
                for (i, source) in sources.iter().enumerate() {
                    match *source {
                        Source::Column(k) => inputs[i] = Pack::of_rows(&self.columns[k], first),
                        Source::Form(_) => inputs[i] = forms[i][vector],
                        Source::Uniform(_) => {}
                    }
                }
                for (packs, pack) in factors.iter_mut().zip(encloser.enclose(body, &inputs, LaneSet::MAX)) {
                    let pack = packs.push_mut(*pack);
                    (0..block.repeated).for_each(|lane| pack.set(lane, Interval::ZERO));
                }
            }
            let ranges = Ranges { block, factors };
            visit(&ranges);
            factors = ranges.factors;
        }
    }
}
