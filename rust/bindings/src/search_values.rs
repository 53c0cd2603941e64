//! The values of a search index's metadata, and conditions on them.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyString};
use textmill_core::search::{Condition, Value};

use crate::error::InputError;
use crate::strings::with_text;

/// `textmill.search.metadata` has made other types plain.
pub fn with_value<T>(value: &Bound<'_, PyAny>, visit: impl FnOnce(Value<'_>) -> T) -> PyResult<T> {
    if let Ok(text) = value.cast::<PyString>() {
        return with_text(text, |text| visit(Value::Text(text)));
    }
    Ok(visit(if value.is_none() {
        Value::Missing
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Value::Flag(flag.is_true())
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Value::Real(number.value())
    } else {
        let whole =
            value.extract::<i64>().map(i128::from).or_else(|_| value.extract::<u64>().map(i128::from));
        Value::Whole(
            whole.map_err(|_| InputError::new_err("a whole number in metadata has at most 64 bits"))?,
        )
    }))
}

#[derive(IntoPyObject)]
pub enum PythonValue<'a> {
    Flag(bool),
    Whole(i128),
    Real(f64),
    Text(&'a str),
}

impl PythonValue<'_> {
    pub fn of(value: Value<'_>) -> Option<PythonValue<'_>> {
        match value {
            Value::Missing => None,
            Value::Flag(flag) => Some(PythonValue::Flag(flag)),
            Value::Whole(number) => Some(PythonValue::Whole(number)),
            Value::Real(number) => Some(PythonValue::Real(number)),
            Value::Text(text) => Some(PythonValue::Text(text)),
        }
    }
}

/// `textmill.search.metadata.Condition`
#[derive(FromPyObject)]
pub struct PythonCondition<'py>(String, Vec<Bound<'py, PyAny>>, Option<[Bound<'py, PyAny>; 2]>);

impl PythonCondition<'_> {
    pub fn converted(self) -> PyResult<Condition> {
        let PythonCondition(key, values, ends) = self;
        let values =
            values.iter().map(|value| with_value(value, |value| value.equals())).collect::<PyResult<_>>()?;
        let between = |[low, high]: [_; 2]| {
            with_value(&low, |low| with_value(&high, |high| Value::between(low, high)))?
        };
        Ok(Condition { key, values, range: ends.map(between).transpose()? })
    }
}
