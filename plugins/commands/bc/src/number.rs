//! Decimal numbers of any size. Results are truncated, never rounded.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use toolcell_command::{Error, Result};

/// The most bits that a power may have.
const MAX_BITS: u64 = 1 << 27;

/// `digits / 10^scale`.
#[derive(Clone, Default)]
pub(crate) struct Number {
    pub(crate) digits: BigInt,
    pub(crate) scale: u32,
}

pub(crate) fn power_of_ten(exponent: u32) -> BigInt {
    10_u64.checked_pow(exponent).map_or_else(|| BigInt::from(10).pow(exponent), BigInt::from)
}

impl Number {
    pub(crate) fn integer(value: impl Into<BigInt>) -> Self {
        Self { digits: value.into(), scale: 0 }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.digits.sign() == Sign::NoSign
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.digits.sign() == Sign::Minus
    }

    /// The integer part, or the nearest that an `i64` has.
    pub(crate) fn saturated(&self) -> i64 {
        let nearest = if self.is_negative() { i64::MIN } else { i64::MAX };
        self.digits_at(0).try_into().unwrap_or(nearest)
    }

    /// The digits that it would have at another scale.
    pub(crate) fn digits_at(&self, scale: u32) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.digits.clone(),
            Ordering::Greater => &self.digits * power_of_ten(scale - self.scale),
            Ordering::Less => &self.digits / power_of_ten(self.scale - scale),
        }
    }

    fn truncated(self, scale: u32) -> Self {
        if scale < self.scale { Self { digits: self.digits_at(scale), scale } } else { self }
    }

    /// The number of significant digits.
    pub(crate) fn length(&self) -> usize {
        self.digits.magnitude().to_string().len().max(self.scale as usize)
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        self.digits_at(scale).cmp(&other.digits_at(scale))
    }

    pub(crate) fn negated(self) -> Self {
        Self { digits: -self.digits, ..self }
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self { digits: self.digits_at(scale) + other.digits_at(scale), scale }
    }

    pub(crate) fn times(&self, other: &Self, scale: u32) -> Self {
        let exact = Self { digits: &self.digits * &other.digits, scale: self.scale + other.scale };
        exact.truncated(scale.max(self.scale).max(other.scale))
    }

    pub(crate) fn divided_by(&self, divisor: &Self, scale: u32) -> Result<Self> {
        if divisor.is_zero() {
            return Err(Error::new("divide by zero"));
        }
        Ok(Self { digits: self.digits_at(scale + divisor.scale) / &divisor.digits, scale })
    }

    /// What is left after dividing at `scale`.
    pub(crate) fn remainder(&self, divisor: &Self, scale: u32) -> Result<Self> {
        Ok(self.plus(&self.divided_by(divisor, scale)?.times(divisor, u32::MAX).negated()))
    }

    pub(crate) fn raised_to(&self, exponent: i64, scale: u32) -> Result<Self> {
        let size = self.digits.bits().saturating_sub(1).max(4 * u64::from(self.scale));
        let count = u32::try_from(exponent.unsigned_abs()).ok();
        let Some(count) = count.filter(|&count| size.saturating_mul(count.into()) <= MAX_BITS)
        else {
            return Err(Error::new("exponent too large in raise"));
        };
        let exact = Self { digits: self.digits.pow(count), scale: self.scale * count };
        if exponent < 0 {
            Self::integer(1).divided_by(&exact, scale)
        } else {
            Ok(exact.truncated(scale.max(self.scale)))
        }
    }

    pub(crate) fn square_root(&self, scale: u32) -> Result<Self> {
        if self.is_negative() {
            return Err(Error::new("square root of a negative number"));
        }
        if self.is_zero() || self.compare(&Self::integer(1)).is_eq() {
            return Ok(self.clone().truncated(0));
        }
        let scale = scale.max(self.scale);
        Ok(Self { digits: self.digits_at(2 * scale).sqrt(), scale })
    }
}
