//! NumPy's vectors as Rust's.

use numpy::{PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

/// A copy of a vector of doubles.
pub struct Numbers(pub Vec<f64>);

impl<'py> FromPyObject<'_, 'py> for Numbers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut array: PyReadonlyArray1<f64> = object.extract()?;
        // A field of packed records, or an array that came in a message, may lie where Rust must not read a double.
        if !array.is_aligned() {
            array = object.call_method0("copy")?.extract()?;
        }
        Ok(Self(array.as_array().to_vec()))
    }
}
