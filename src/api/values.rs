//! Numbers by variable name.

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::Arc;

/// A number for each name: a point, a gradient or a list of parameters, in the order of the variables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    names: Arc<[String]>,
    numbers: Vec<f64>,
}

impl Values {
    pub(crate) fn new(names: &Arc<[String]>, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self { names: names.clone(), numbers: numbers.into_iter().map(|number| number + 0.0).collect() }
    }

    /// The number for a name such as `x` or `p[1,2]`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.iter().find(|&(candidate, _)| candidate == name).map(|(_, number)| number)
    }

    /// The numbers alone.
    pub fn as_slice(&self) -> &[f64] {
        &self.numbers
    }

    /// Each name with its number.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.names.iter().map(String::as_str).zip(self.numbers.iter().copied())
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder;

        impl<'de> Visitor<'de> for InOrder {
            type Value = Values;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an object from names to numbers")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Values, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry::<String, Option<f64>>().transpose());
                let (names, numbers): (Vec<_>, Vec<_>) = entries.collect::<Result<_, _>>()?;
                Ok(Values::new(&names.into(), numbers.into_iter().map(|number| number.unwrap_or(f64::NAN))))
            }
        }

        deserializer.deserialize_map(InOrder)
    }
}

/// By name, the lower and the upper end. An end that is open is absent.
pub type Intervals = std::collections::BTreeMap<String, [Option<f64>; 2]>;
