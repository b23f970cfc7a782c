//! Exact decimal numbers of up to 38 digits.

use std::fmt::{self, Display};

/// The number `units / 10^scale`.
#[derive(Clone, Copy)]
pub(crate) struct Decimal {
    pub(crate) units: i128,
    pub(crate) scale: u32,
}

impl Decimal {
    /// Reads a number such as `-1.50`, `2e3` or `0x1F`. Its scale is the number of its decimals.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some((sign @ ("" | "+" | "-"), digits)) =
            text.split_once("0x").or(text.split_once("0X"))
        {
            let units = i128::from_str_radix(&format!("{sign}0{digits}"), 16)
                .ok()
                .filter(|_| !digits.is_empty())?;
            return Some(Self { units, scale: 0 });
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let units: i128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = fraction.len() as i32 - i32::from(exponent.parse::<i16>().ok()?);
        let power = 10_i128.checked_pow(scale.unsigned_abs())?;
        Some(match u32::try_from(scale) {
            Ok(scale) => Self { units, scale },
            Err(_) => Self { units: units.checked_mul(power)?, scale: 0 },
        })
    }

    /// The units of this number at another scale, rounded down.
    pub(crate) fn units_at(self, scale: u32) -> Option<i128> {
        let power = 10_i128.checked_pow(scale.abs_diff(self.scale))?;
        if scale < self.scale {
            Some(self.units.div_euclid(power))
        } else {
            self.units.checked_mul(power)
        }
    }
}

impl Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scale == 0 {
            return self.units.fmt(f);
        }
        let decimals = self.scale as usize;
        let mut digits = format!("{:0width$}", self.units.unsigned_abs(), width = decimals + 1);
        digits.insert(digits.len() - decimals, '.');
        f.pad_integral(self.units >= 0, "", &digits)
    }
}
