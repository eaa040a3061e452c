//! The sizes past which input is refused. `docs/limits.md` lists them for users.

/// Bytes of problem text.
pub const TEXT_BYTES: usize = 8 << 20;
pub const NL_BYTES: usize = 256 << 20;
/// Brackets inside one another.
pub const BRACKET_DEPTH: usize = 200;
/// Definitions, calls and brackets that are open at once while a formula is written out.
pub const EXPANSION_DEPTH: usize = 500_000;
/// Terms of all sums, products, bounds and constraints together.
pub const TERMS: u64 = 4_000_000;
/// Pieces of formula once sums and functions are written out.
pub const EXPANDED_SIZE: u64 = 30_000_000;
pub const VARIABLES: usize = 200_000;
/// Elements of all permutations. A term that reads two of them is tabulated for each pair of values.
pub const PERMUTED: usize = 5_000;
/// Whole numbers up to this size are doubles, and so are their neighbours and their whole quotients.
pub const LARGEST_WHOLE: f64 = 1e15;
pub const DERIVATIVE_ORDER: usize = 20;
/// Operations in the integrals and the like that are inside another. A triple integral is within it, and a fourfold one is not.
pub const NESTED_OPERATIONS: usize = 2_000_000;
pub const DIGITS: usize = 250;
pub const CONSTRAINTS: usize = 300_000;
/// Operations in all constraints, where what several have in common counts in each.
pub const CONSTRAINT_SIZE: usize = 6_000_000;
/// The greatest whole number whose neighbours are doubles too.
pub const WHOLE: f64 = 9_007_199_254_740_991.0;
/// Variables for which a whole Hessian is formed on request.
pub const DENSE_HESSIAN: usize = 2_000;
pub const CHAINS: usize = 4_000_000;
/// Numbers in the working memory of all chains together.
pub const CHAIN_NUMBERS: usize = 200_000_000;
/// The hottest temperature over the coldest.
pub const RATIO: f64 = 1e12;
/// Stable noise of a lower index makes jumps that overflow.
pub const LEAST_ALPHA: f64 = 0.5;
pub const THREADS: usize = 1_024;
/// Steps of all chains together in a tail that has no time limit.
pub const TAIL_STEPS: f64 = 1e11;
pub const TABLE_BYTES: usize = 512 << 20;
pub const TABLE_CELLS: usize = 50_000_000;
pub const TABLE_COLUMNS: usize = 10_000;
/// Parameters of a model that is fitted.
pub const PARAMETERS: usize = 10_000;
/// Those of them that groups do not separate, and those for which a result lists the whole covariance.
pub const LINKED_PARAMETERS: usize = 1_000;
/// Parameters that one row of its data can read.
pub const PARAMETERS_OF_A_ROW: usize = 200;
pub const RESPONSES: usize = 200;
/// States of a model's differential equations.
pub const STATES: usize = 200;
/// The states of differential equations, times their parameters, times the times at which they are read.
pub const SENSITIVITIES: usize = 100_000_000;
