//! Arithmetic.

use std::{
    ops::{Add, Div, Mul, Neg, Rem, Sub},
    rc::Rc,
};

use super::{Error, Object, Result, Value};

impl Value {
    fn numbers(&self, other: &Self, verb: &str) -> Result<(f64, f64)> {
        self.as_number().zip(other.as_number()).ok_or_else(|| self.cannot_be(other, verb))
    }

    pub(crate) fn cannot_be(&self, other: &Self, verb: &str) -> Error {
        self.error(format_args!("and {} cannot be {verb}", other.describe()))
    }
}

impl Add for Value {
    type Output = Result;

    fn add(self, other: Self) -> Result {
        Ok(match (self, other) {
            (Self::Null, value) | (value, Self::Null) => value,
            (Self::String(a), Self::String(b)) => [a, b].concat().into(),
            (Self::Array(mut a), Self::Array(b)) => {
                Rc::make_mut(&mut a).extend(Rc::unwrap_or_clone(b));
                Self::Array(a)
            }
            (Self::Object(mut a), Self::Object(b)) => {
                Rc::make_mut(&mut a).extend(Rc::unwrap_or_clone(b));
                Self::Object(a)
            }
            (a, b) => a.numbers(&b, "added").map(|(a, b)| Self::Number(a + b))?,
        })
    }
}

impl Sub for Value {
    type Output = Result;

    fn sub(self, other: Self) -> Result {
        if let (Self::Array(a), Self::Array(b)) = (&self, &other) {
            return Ok(a.iter().filter(|item| !b.contains(item)).cloned().collect());
        }
        self.numbers(&other, "subtracted").map(|(a, b)| Self::Number(a - b))
    }
}

impl Mul for Value {
    type Output = Result;

    fn mul(self, other: Self) -> Result {
        match (self, other) {
            (Self::String(text), count) | (count, Self::String(text))
                if let Some(count) = count.as_number() =>
            {
                repeat(&text, count)
            }
            (Self::Object(mut a), Self::Object(b)) => {
                merge(Rc::make_mut(&mut a), &b);
                Ok(Self::Object(a))
            }
            (a, b) => a.numbers(&b, "multiplied").map(|(a, b)| Self::Number(a * b)),
        }
    }
}

fn repeat(text: &str, count: f64) -> Result {
    if count < 0.0 || count.is_nan() {
        Ok(Value::Null)
    } else if count * text.len() as f64 >= i32::MAX.into() {
        Err(Error::str("Repeat string result too long"))
    } else {
        Ok(text.repeat(count as usize).into())
    }
}

fn merge(into: &mut Object, from: &Object) {
    for (key, value) in from {
        match (into.entry(key.clone()).or_default(), value) {
            (Value::Object(into), Value::Object(from)) => merge(Rc::make_mut(into), from),
            (old, new) => *old = new.clone(),
        }
    }
}

impl Div for Value {
    type Output = Result;

    fn div(self, other: Self) -> Result {
        match (self.as_str(), other.as_str()) {
            (Some(""), Some(_)) => Ok(Self::Array(Rc::default())),
            (Some(text), Some("")) => Ok(text.matches(|_| true).map(Self::from).collect()),
            (Some(text), Some(separator)) => Ok(text.split(separator).map(Self::from).collect()),
            _ => match self.numbers(&other, "divided")? {
                (_, 0.0) => Err(self.cannot_be(&other, "divided because the divisor is zero")),
                (a, b) => Ok(Self::Number(a / b)),
            },
        }
    }
}

impl Rem for Value {
    type Output = Result;

    fn rem(self, other: Self) -> Result {
        let (a, b) = self.numbers(&other, "divided (remainder)")?;
        if a.is_nan() || b.is_nan() {
            Ok(Self::Number(f64::NAN))
        } else if b as i64 == 0 {
            Err(self.cannot_be(&other, "divided (remainder) because the divisor is zero"))
        } else {
            Ok(Self::Number((a as i64).wrapping_rem(b as i64) as f64))
        }
    }
}

impl Neg for Value {
    type Output = Result;

    fn neg(self) -> Result {
        match self {
            Self::Number(value) => Ok(Self::Number(0.0 - value)),
            Self::Literal(literal) => Ok(literal.negated()),
            other => Err(other.error("cannot be negated")),
        }
    }
}
