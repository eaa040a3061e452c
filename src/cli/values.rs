//! Reads the values of flags.

use crate::Method;
use std::path::PathBuf;

/// Rows of a sweep, over all of its axes.
pub const MOST_ROWS: usize = 1_000_000;

/// A number, or a constant formula such as `pi/2`.
fn number(text: &str) -> Result<f64, String> {
    let formula = || crate::Problem::parse(text).ok()?.value(&[]).ok();
    text.trim().parse().ok().or_else(formula).ok_or_else(|| format!("`{text}` is not a number"))
}

#[derive(Clone, Copy)]
pub enum Depth {
    Auto,
    Given(f64),
}

pub fn depth(text: &str) -> Result<Depth, String> {
    if text == "auto" { Ok(Depth::Auto) } else { number(text).map(Depth::Given) }
}

pub fn method(name: &str) -> Result<Method, String> {
    name.trim().parse().map_err(|why: crate::Error| why.message().into())
}

/// Two numbers, or one that serves for both.
pub fn indices(text: &str) -> Result<[f64; 2], String> {
    let (above, below) = text.split_once(',').unwrap_or((text, text));
    Ok([number(above)?, number(below)?])
}

pub fn naming(text: &str) -> Result<(String, String), String> {
    let (name, header) = text.split_once('=').ok_or("write it as NAME=HEADER, such as t=\"Time (s)\"")?;
    Ok((name.trim().into(), header.into()))
}

pub fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as x=1.5")?;
    Ok((name.trim().into(), number(value)?))
}

/// Parses the value of `--plot`.
pub fn svg_path(text: &str) -> Result<PathBuf, String> {
    if text.to_lowercase().ends_with(".svg") {
        Ok(text.into())
    } else {
        Err("a plot is SVG, so its name must end in .svg".into())
    }
}

/// One value of a sweep.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Number(f64),
    Method(Method),
}

impl Setting {
    pub fn to_json(self) -> serde_json::Value {
        match self {
            Self::Number(number) => number.into(),
            Self::Method(method) => method.to_string().into(),
        }
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Method(method) => method.fmt(f),
        }
    }
}

/// One `--sweep`.
#[derive(Clone)]
pub struct Axis {
    pub name: String,
    pub values: Vec<Setting>,
    /// Whether each value is the same multiple of the last.
    pub is_logarithmic: bool,
}

impl Axis {
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write it as NAME=FROM:TO:COUNT, NAME=FROM:TO:COUNT:log or NAME=A,B,C, such as a=0:1:11";
        let (name, values) = text.split_once('=').ok_or(FORMS)?;
        let name: String = name.split_whitespace().collect();
        if name == "method" && values.split([',', ':']).any(|value| number(value).is_err()) {
            let values = values.split(',').map(|value| method(value).map(Setting::Method));
            return Ok(Self { name, values: values.collect::<Result<_, _>>()?, is_logarithmic: false });
        }
        let is_logarithmic = values.ends_with(":log");
        let values: Vec<f64> = match values.split(':').collect::<Vec<_>>()[..] {
            [list] => list.split(',').map(number).collect::<Result<_, _>>()?,
            [from, to, count] | [from, to, count, "log"] => match number(count)? {
                count if count.fract() == 0.0 && (2.0..=MOST_ROWS as f64).contains(&count) => {
                    let [from, to] = [number(from)?, number(to)?];
                    if is_logarithmic { geometric(from, to, count as usize)? } else { spaced(from, to, count as usize) }
                }
                _ => return Err(format!("in FROM:TO:COUNT the last is the number of values, from 2 to {MOST_ROWS}")),
            },
            _ => return Err(FORMS.into()),
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err("the values must be finite".into());
        }
        Ok(Self { name, values: values.into_iter().map(Setting::Number).collect(), is_logarithmic })
    }
}

/// Evenly spaced, with both ends. What misses a short decimal only by rounding is that decimal.
fn spaced(from: f64, to: f64, count: usize) -> Vec<f64> {
    let last = count - 1;
    let noise = 1e-15 * from.abs().max(to.abs());
    let at = |k: usize| {
        let share = k as f64 / last as f64;
        let value = from * (1.0 - share) + to * share;
        let short = [0.0, format!("{value:.9e}").parse().unwrap_or(value)].into_iter();
        short.filter(|_| k > 0 && k < last).find(|short| (short - value).abs() <= noise).unwrap_or(value)
    };
    (0..count).map(at).collect()
}

/// Values from one end to the other, with equal ratios.
fn geometric(from: f64, to: f64, count: usize) -> Result<Vec<f64>, String> {
    if !(from > 0.0 && to > 0.0) {
        return Err("with `log`, both ends must be above 0".into());
    }
    let power = |exponent: f64| {
        let value = 10f64.powf(exponent);
        format!("{value:.9e}")
            .parse()
            .ok()
            .filter(|short: &f64| (short - value).abs() <= 1e-13 * value)
            .unwrap_or(value)
    };
    let inner = spaced(from.log10(), to.log10(), count).into_iter().map(power).take(count - 1).skip(1);
    Ok([from].into_iter().chain(inner).chain([to]).collect())
}

pub fn loss(text: &str) -> Result<crate::Loss, String> {
    text.parse().map_err(|why: crate::Error| why.message().into())
}

pub fn lines(text: &str) -> Result<(u64, u64), String> {
    let end = |text: &str, open: u64| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
    let ends = text.split_once(':').and_then(|(from, to)| end(from, 1).zip(end(to, u64::MAX)));
    ends.filter(|&(from, to)| 1 <= from && from <= to)
        .ok_or_else(|| "write FROM:TO, counted from 1, as in 12:40".into())
}
