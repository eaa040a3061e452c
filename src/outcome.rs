//! The small vocabularies in which options are given and results reported.

use serde::{Deserialize, Serialize};

/// An enum whose variants have fixed spellings, in JSON and in `Display`.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

words! {
    /// Whether a problem has a minimum.
    Status {
        /// A minimum was found.
        Minimum = "minimum",
        /// The formula falls without limit. The point is a witness.
        Unbounded = "unbounded",
        /// The formula approaches a lowest value that no point reaches.
        NotAttained = "not_attained",
        /// No point was found that meets the constraints.
        Infeasible = "infeasible",
        /// No point was found at which the formula has a value.
        Undefined = "undefined",
        /// The time ran out, or the run was interrupted, before any feasible point with a value was seen, or a fit converged.
        /// Or the search stalled short of a local minimum, and the point is the best that it saw.
        NotFound = "not_found",
    }
}

words! {
    /// How a fit counts a residual `r`, with `z = (r/S)^2` for the scale `S`. Each is `z` for small residuals.
    Loss {
        /// `2 sqrt(z) - 1` past `z = 1`.
        Huber = "huber",
        /// `ln(1 + z)`.
        Cauchy = "cauchy",
        /// `2 (sqrt(1 + z) - 1)`.
        SoftL1 = "soft_l1",
    }
}

words! {
    /// Which way the objective is pushed.
    Sense {
        /// Towards its lowest value.
        Minimize = "minimize",
        /// Towards its highest value.
        Maximize = "maximize",
    }
}

words! {
    /// What the Hessian says of a critical point.
    Verdict {
        /// The Hessian is invertible, so the point is isolated.
        Nondegenerate = "nondegenerate",
        /// The Hessian is singular to working precision.
        Degenerate = "degenerate",
        /// The point is at a kink, a jump or the edge of the domain.
        Nonsmooth = "nonsmooth",
        /// It was not computed: the problem is too large, the run ended first, or the arithmetic failed.
        Unknown = "unknown",
    }
}

words! {
    /// The shape of a formula at a critical point.
    Kind {
        /// No point nearby is lower.
        Minimum = "minimum",
        /// Some points nearby are lower, and some higher.
        Saddle = "saddle",
        /// No point nearby is higher.
        Maximum = "maximum",
    }
}

words! {
    /// What a statement rests on.
    Basis {
        /// Interval arithmetic or algebra.
        Proved = "proved",
        /// Floating-point computation, or a search that may have missed something.
        Estimate = "estimate",
        /// The points that were tried.
        Sampled = "sampled",
        /// Nothing: the question is open.
        Unknown = "unknown",
        /// The quantity does not exist for this formula.
        Undefined = "undefined",
        /// It would have taken too long.
        NotComputed = "not_computed",
    }
}

words! {
    /// Why a run ended.
    Stop {
        /// The answer was proved.
        Proved = "proved",
        /// Enough independent searches reached the same best value.
        Agreement = "agreement",
        /// The work that was asked for, or allowed by default, was done.
        Work = "work",
        /// The time ran out.
        Time = "time",
        /// A point as good as the target was found.
        Target = "target",
        /// The progress callback asked to stop.
        Interrupted = "interrupted",
    }
}

words! {
    /// How to search.
    Method {
        /// Annealing over local minima, with temperatures and moves taken from the formula.
        Auto = "auto",
        /// The overdamped Langevin scheme of Tang and Zhou.
        Langevin = "langevin",
        /// Langevin dynamics with momentum.
        Underdamped = "underdamped",
        /// Replica exchange on a ladder of temperatures.
        Exchange = "exchange",
        /// Heavy-tailed noise.
        Levy = "levy",
        /// A temperature that rises with the height above the best value so far.
        StateDependent = "state-dependent",
        /// Pairs of copies that share two temperatures, as if they swapped infinitely often.
        InfiniteSwapping = "infinite-swapping",
        /// A temperature for each place, from the HJB equation; in one or two variables.
        Control = "control",
    }
}

/// `noun` says what kind of word it should have been.
fn parse_word<T: serde::de::DeserializeOwned>(word: &str, noun: &str) -> Result<T, crate::error::Error> {
    let word = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(word);
    T::deserialize(word).map_err(|why| crate::error::Error::new(why.to_string().replacen("variant", noun, 1)))
}

impl std::str::FromStr for Method {
    type Err = crate::error::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        parse_word(name, "method")
    }
}

impl std::str::FromStr for Loss {
    type Err = crate::error::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        parse_word(name, "loss")
    }
}
