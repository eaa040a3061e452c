//! Functions whose names are not reserved. Each is a function only where its name can be nothing else: before a round
//! bracket, in a problem that has no variable, definition or column of that name.

use crate::ir::func::{
    BESSEL_I, BESSEL_J, DIGAMMA, EQUAL, ERFC, ERFCX, EXP, FLOOR, Func, GAMMA, LAMBERT_W, LESS, LESS_EQUAL, RE_W, SIGN,
    SQRT,
};
use crate::ir::{Constant, Graph, Id};

/// Begins the name of a word that a notation has shown to be one, as `np.` does. No typed name can begin so.
pub const MARK: char = '.';

/// A binomial coefficient of more factors is not multiplied out.
const MOST_FACTORS: i64 = 500;

#[derive(Clone, Copy)]
pub enum Part {
    Real,
    Imaginary,
    Argument,
    Conjugate,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Function(Func),
    /// A formula, and how many numbers it may take.
    Formula(&'static [usize], fn(&mut Graph, &[Id]) -> Id),
    /// A function of an order and a number.
    Bessel(Func),
    Part(Part),
    Interpolation,
    Integral,
    Derivative,
    CumulativeSum,
    Mean,
    Dot,
    Norm,
}

pub struct Word {
    pub name: &'static str,
    /// Other names, in the pasted notations.
    aliases: &'static [&'static str],
    pub meaning: Meaning,
    /// Arguments for a message.
    pub example: &'static str,
}

const fn word(name: &'static str, aliases: &'static [&'static str], meaning: Meaning, example: &'static str) -> Word {
    Word { name, aliases, meaning, example }
}

pub static WORDS: [Word; 23] = [
    word("erfcx", &[], Meaning::Function(&ERFCX), "x"),
    word("digamma", &["PolyGamma"], Meaning::Function(&DIGAMMA), "x"),
    word("lambertw", &["LambertW", "ProductLog"], Meaning::Function(&LAMBERT_W), "x"),
    word("INT", &[], Meaning::Function(&FLOOR), "x"),
    word("normcdf", &["ndtr", "NORMSDIST"], Meaning::Formula(&[1, 3], normal_distribution), "x"),
    word("normpdf", &[], Meaning::Formula(&[1, 3], normal_density), "x, mean, sigma"),
    word("binomial", &["Binomial", "comb", "nchoosek", "COMBIN"], Meaning::Formula(&[2], binomial), "n, k"),
    word("integral", &["Integrate", "NIntegrate", "integrate"], Meaning::Integral, "t^2, t = 0..x"),
    word("diff", &[], Meaning::Derivative, "x^3, x"),
    word("cumsum", &["Accumulate"], Meaning::CumulativeSum, "v"),
    word("interp", &[], Meaning::Interpolation, "x, X, Y"),
    word("heaviside", &["Heaviside", "HeavisideTheta"], Meaning::Formula(&[1], heaviside), "x"),
    word("factorial", &["Factorial", "FACT"], Meaning::Formula(&[1], factorial), "x"),
    word("voigt", &["voigt_profile"], Meaning::Formula(&[3], voigt), "x, sigma, gamma"),
    word("besselj", &["BesselJ", "jv", "jn"], Meaning::Bessel(&BESSEL_J), "0, x"),
    word("besseli", &["BesselI", "iv"], Meaning::Bessel(&BESSEL_I), "0, x"),
    word("re", &["Re", "real"], Meaning::Part(Part::Real), "z"),
    word("im", &["Im", "imag"], Meaning::Part(Part::Imaginary), "z"),
    word("arg", &["Arg", "angle"], Meaning::Part(Part::Argument), "z"),
    word("conj", &["Conjugate", "conjugate"], Meaning::Part(Part::Conjugate), "z"),
    word("mean", &["Mean", "AVERAGE"], Meaning::Mean, "v"),
    word("dot", &["Dot", "SUMPRODUCT"], Meaning::Dot, "a, b"),
    word("norm", &["Norm"], Meaning::Norm, "v"),
];

/// The word that has this name or alias.
pub fn spelled(name: &str) -> Option<&'static Word> {
    let name = name.trim_start_matches(MARK);
    WORDS.iter().find(|word| word.name == name || word.aliases.contains(&name))
}

/// Applies a word that stands for a formula.
pub fn formula_of(g: &mut Graph, name: &str, arguments: &[Id]) -> Option<Id> {
    match spelled(name)?.meaning {
        Meaning::Formula(counts, formula) if counts.contains(&arguments.len()) => Some(formula(g, arguments)),
        _ => None,
    }
}

impl Word {
    pub fn takes(&self, count: usize) -> bool {
        match self.meaning {
            Meaning::Function(_) | Meaning::Part(_) | Meaning::Mean => count == 1,
            Meaning::Formula(counts, _) => counts.contains(&count),
            Meaning::Interpolation => count == 3,
            Meaning::Derivative => count == 2 || count == 3,
            Meaning::CumulativeSum => count == 1,
            // It takes a range.
            Meaning::Integral => false,
            Meaning::Bessel(_) | Meaning::Dot => count == 2,
            Meaning::Norm => count == 1 || count == 2,
        }
    }
}

fn root_of_two(g: &mut Graph) -> Id {
    let two = g.number(2.0);
    g.call(&SQRT, two)
}

/// The distance from the mean in standard deviations, and the standard deviation, which is undefined unless it is positive.
fn standardised(g: &mut Graph, arguments: &[Id]) -> (Id, Id) {
    let &[x, mean, sigma] = arguments else { return (arguments[0], g.number(1.0)) };
    let zero = g.number(0.0);
    let is_positive = g.call2(&LESS, zero, sigma);
    let sigma = g.only_where(is_positive, sigma);
    let distance = g.sub(x, mean);
    (g.div(distance, sigma), sigma)
}

fn normal_density(g: &mut Graph, arguments: &[Id]) -> Id {
    let (z, sigma) = standardised(g, arguments);
    let square = g.powi(z, 2);
    let exponent = g.scale(Constant::exact(-0.5), square);
    let bell = g.call(&EXP, exponent);
    let two_pi = g.literal(Constant::exact(2.0) * Constant::PI);
    let root = g.call(&SQRT, two_pi);
    let area = g.mul(root, sigma);
    g.div(bell, area)
}

/// For a whole `k` it is a polynomial in `n`, and otherwise a ratio of gamma functions, which is zero at their poles.
fn binomial(g: &mut Graph, arguments: &[Id]) -> Id {
    let (n, k) = (arguments[0], arguments[1]);
    let rest = g.sub(n, k);
    let whole = |g: &Graph, id: Id| g.constant(id)?.whole();
    if let Some(count) = whole(g, k).filter(|&count| count <= MOST_FACTORS) {
        let count = whole(g, rest).filter(|&rest| rest >= 0).map_or(count, |rest| rest.min(count));
        let first = g.number(f64::from(count >= 0));
        return (0..count).fold(first, |so_far, j| {
            let factor = g.shift(n, -j as f64);
            let product = g.mul(so_far, factor);
            let divisor = g.number((j + 1) as f64);
            g.div(product, divisor)
        });
    }
    let zero = g.number(0.0);
    let [top, first, second] = [n, k, rest].map(|x| factorial(g, &[x]));
    let part = g.div(top, first);
    let ratio = g.div(part, second);
    let is_natural = g.call2(&LESS_EQUAL, zero, n);
    let at_a_pole = g.only_where(is_natural, zero);
    [k, rest].into_iter().fold(ratio, |ratio, x| {
        let is_negative = g.call2(&LESS, x, zero);
        let below = g.call(&FLOOR, x);
        let is_whole = g.call2(&EQUAL, x, below);
        let is_pole = g.select(is_negative, is_whole, zero);
        g.select(is_pole, at_a_pole, ratio)
    })
}

fn normal_distribution(g: &mut Graph, arguments: &[Id]) -> Id {
    let root = root_of_two(g);
    let (z, _) = standardised(g, arguments);
    let minus_x = g.neg(z);
    let scaled = g.div(minus_x, root);
    let tail = g.call(&ERFC, scaled);
    g.scale(Constant::exact(0.5), tail)
}

fn heaviside(g: &mut Graph, x: &[Id]) -> Id {
    let sign = g.call(&SIGN, x[0]);
    let doubled = g.shift(sign, 1.0);
    g.scale(Constant::exact(0.5), doubled)
}

fn factorial(g: &mut Graph, x: &[Id]) -> Id {
    let next = g.shift(x[0], 1.0);
    g.call(&GAMMA, next)
}

/// A Gaussian of standard deviation `sigma`, convolved with a Lorentzian of half-width `gamma`.
fn voigt(g: &mut Graph, arguments: &[Id]) -> Id {
    let [x, sigma, gamma] = [0, 1, 2].map(|k| arguments[k]);
    let pi = g.literal(Constant::PI);
    let squares = [x, gamma].map(|side| g.powi(side, 2));
    let sum = g.add(squares[0], squares[1]);
    let zero = g.number(0.0);
    let bottom = g.mul(pi, sum);
    let lorentzian = g.div(gamma, bottom);
    let is_lorentzian = g.call2(&EQUAL, sigma, zero);
    // The root is undefined for a negative `sigma`, and so is the profile.
    let root = g.call(&SQRT, sigma);
    let root_of_pi = g.call(&SQRT, pi);
    let root_of_two = root_of_two(g);
    let inverse = g.powi(root, -2);
    let scale = g.div(inverse, root_of_two);
    let [u, v] = [x, gamma].map(|side| g.mul(side, scale));
    let profile = g.call2(&RE_W, u, v);
    let height = g.div(scale, root_of_pi);
    let profile = g.mul(height, profile);
    g.select(is_lorentzian, lorentzian, profile)
}
