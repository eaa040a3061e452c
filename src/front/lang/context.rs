//! What a problem is given beside its text.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Context {
    /// Values for definitions or variables, by name.
    pub set: Vec<(String, f64)>,
    pub columns: Vec<(String, Arc<[f64]>)>,
    /// Definitions to evaluate at the optimum.
    pub show: Vec<String>,
    /// Whether the text is a model `y ~ ...`, in which a column stands for its entry in one row.
    pub fit: bool,
}
