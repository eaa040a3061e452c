//! Declares result types: private fields, a getter for each, and the JSON key of the same name.

/// Turns a field into what its getter returns.
pub trait Lend<'a, To> {
    fn lend(&'a self) -> To;
}

impl<T: Copy> Lend<'_, T> for T {
    fn lend(&self) -> T {
        *self
    }
}

impl<'a, T> Lend<'a, &'a T> for T {
    fn lend(&'a self) -> &'a T {
        self
    }
}

impl<'a, T> Lend<'a, &'a [T]> for Vec<T> {
    fn lend(&'a self) -> &'a [T] {
        self
    }
}

impl<'a> Lend<'a, &'a str> for String {
    fn lend(&'a self) -> &'a str {
        self
    }
}

impl<'a, T> Lend<'a, Option<&'a T>> for Option<T> {
    fn lend(&'a self) -> Option<&'a T> {
        self.as_ref()
    }
}

impl<'a> Lend<'a, Option<&'a str>> for Option<String> {
    fn lend(&'a self) -> Option<&'a str> {
        self.as_deref()
    }
}

/// A result that may say how long it took.
pub trait Timed {
    /// The report's last line.
    fn timing(&self) -> Option<String> {
        None
    }

    /// Makes its timings NaN.
    fn forget(&mut self) {}
}

/// `field: Stored => Returned`. A field that a later release adds must be an `Option` or have a default.
macro_rules! record {
    ($(#[doc = $doc:literal])* $name:ident {
        $($(#[doc = $field_doc:literal])* $(#[serde $serde:tt])? $field:ident: $stored:ty => $returned:ty,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct $name {
            $($(#[doc = $field_doc])* $(#[serde $serde])? pub(crate) $field: $stored,)*
        }

        impl $name {
            $($(#[doc = $field_doc])*
            pub fn $field(&self) -> $returned {
                $crate::api::record::Lend::lend(&self.$field)
            })*
        }
    };
}

/// The whole result of a command: a record that starts with the keys that all results have. The type must
/// have a method `write_report`, and be `Timed`.
macro_rules! result {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        $crate::api::record::record! {
            $(#[doc = $doc])*
            $name {
                /// The version of the JSON format.
                schema: u32 => u32,
                /// The variables' names, in natural order.
                variables: Vec<String> => &[String],
                /// Whether the formula is minimised or maximised.
                sense: $crate::Sense => $crate::Sense,
                /// What the reader should know before trusting the result.
                warnings: Vec<String> => &[String],
                /// The problem as it was read, if a notation was translated or a name was split.
                reading: Option<String> => Option<&str>,
                $($fields)*
                /// On request, the work, time and gains of each phase, method and contractor.
                #[serde(default, skip_serializing_if = "Vec::is_empty")]
                stats: Vec<$crate::Stat> => &[$crate::Stat],
            }
        }

        impl $name {
            /// The result as one line of JSON. Numbers round-trip exactly; one that is not finite is `null`.
            pub fn to_json(&self) -> String {
                serde_json::to_string(self).expect("a result has only text for keys")
            }

            /// The report, with options as another interface than Rust's writes them.
            #[doc(hidden)]
            pub fn report(&self, spelling: $crate::phrase::Spelling) -> String {
                let timing = $crate::api::record::Timed::timing(self).map_or(String::new(), |line| line + "\n");
                format!("{}{timing}{}", self.findings(spelling), $crate::Stat::table(&self.stats))
            }

            /// The part of the report that is the same in every run.
            pub(crate) fn findings(&self, spelling: $crate::phrase::Spelling) -> String {
                std::fmt::from_fn(|f| self.write_report(f, spelling)).to_string()
            }

            /// Leaves all timings out of the JSON, so that it can be compared with another run's.
            pub fn forget_times(&mut self) {
                $crate::api::record::Timed::forget(self);
                self.stats.iter_mut().for_each(|stat| stat.seconds = f64::NAN);
            }

            /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
            pub fn from_json(json: &str) -> Result<Self, $crate::Error> {
                serde_json::from_str(json).map_err(|why| $crate::Error::new(format!("this is not a stored result: {why}")))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.report($crate::phrase::in_rust))
            }
        }
    };
}

/// The version of the format of results.
pub const SCHEMA: u32 = 1;

/// Builds a [`result!`] type for a problem, filling in the keys that all results have.
macro_rules! answer {
    ($name:ident, $model:expr, $warnings:expr, { $($fields:tt)* }) => {
        $name {
            schema: $crate::api::record::SCHEMA,
            variables: $model.names(),
            sense: if $model.maximize { $crate::Sense::Maximize } else { $crate::Sense::Minimize },
            warnings: $model.warnings.iter().cloned().chain($warnings).collect(),
            stats: Vec::new(),
            reading: $model.translated.then(|| $model.reading.clone()),
            $($fields)*
        }
    };
}

pub(crate) use {answer, record, result};

/// Whether a timing has been forgotten.
pub fn is_forgotten(seconds: &f64) -> bool {
    seconds.is_nan()
}

/// A number for a result, in which only finite ones are kept.
#[inline]
pub fn finite(number: f64) -> Option<f64> {
    number.is_finite().then_some(number + 0.0)
}
