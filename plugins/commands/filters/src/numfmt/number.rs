//! Reading and showing numbers with prefixes such as K and Mi. They are exact fractions.

use toolcell_command::{Result, arguments::invalid};

use crate::decimal::Decimal;

const PREFIXES: &str = "KMGTPEZY";
/// GNU's floats hold no more digits than this.
const MOST_DIGITS: u32 = 18;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Units {
    None,
    Auto,
    Si,
    Iec,
    IecWithI,
}

#[derive(Clone, Copy)]
pub(super) enum Rounding {
    Up,
    Down,
    FromZero,
    TowardsZero,
    Nearest,
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    is_negative: bool,
    numerator: u128,
    denominator: u128,
    /// How many decimals it has been written with.
    decimals: u32,
}

impl Units {
    pub(super) fn parse(name: &str, is_for_input: bool) -> Result<Self> {
        Ok(match name {
            "none" => Self::None,
            "auto" if is_for_input => Self::Auto,
            "si" => Self::Si,
            "iec" => Self::Iec,
            "iec-i" => Self::IecWithI,
            _ => return Err(invalid("unit", name)),
        })
    }
}

impl Rounding {
    pub(super) fn parse(name: &str) -> Result<Self> {
        Ok(match name {
            "up" => Self::Up,
            "down" => Self::Down,
            "from-zero" => Self::FromZero,
            "towards-zero" => Self::TowardsZero,
            "nearest" => Self::Nearest,
            _ => return Err(invalid("way to round", name)),
        })
    }
}

impl Number {
    pub(super) fn parse(text: &str, units: Units) -> Option<Self> {
        let end = text.find(|next: char| !next.is_ascii_digit() && !"-.".contains(next));
        let (digits, suffix) = text.split_at(end.unwrap_or(text.len()));
        let decimal = Decimal::parse(digits).filter(|_| !digits.ends_with('.'))?;
        let number = Self {
            is_negative: digits.starts_with('-'),
            numerator: decimal.units.unsigned_abs(),
            denominator: 10_u128.pow(decimal.scale),
            decimals: decimal.scale,
        };
        if suffix.is_empty() {
            return (units != Units::IecWithI).then_some(number);
        }
        let mut letters = suffix.trim_start_matches([' ', '\t']).chars();
        let power = PREFIXES.find(letters.next()?)? as u32 + 1;
        let base: u128 = match (units, letters.as_str()) {
            (Units::Auto | Units::Si, "") => 1000,
            (Units::Iec, "") | (Units::Auto | Units::IecWithI, "i") => 1024,
            _ => return None,
        };
        Self { decimals: 0, ..number }.scaled(base.pow(power), 1)
    }

    pub(super) fn scaled(self, factor: u128, divisor: u128) -> Option<Self> {
        Some(Self {
            numerator: self.numerator.checked_mul(factor)?,
            denominator: self.denominator.checked_mul(divisor)?,
            ..self
        })
    }

    /// Returns the digits and the prefix, unless the number is too large.
    pub(super) fn show(
        self,
        units: Units,
        rounding: Rounding,
        precision: Option<u32>,
    ) -> Option<(String, String)> {
        let whole = self.numerator / self.denominator;
        let sign = |units: u128| if self.is_negative && units > 0 { "-" } else { "" };
        if units == Units::None {
            let scale = precision.unwrap_or(self.decimals);
            if whole.max(1).ilog10() + scale > MOST_DIGITS {
                return None;
            }
            let units = self.rounded(scale, rounding)?;
            return Some((
                format!("{}{}", sign(units), Decimal { units: units as i128, scale }),
                String::new(),
            ));
        }

        let base: u128 = if units == Units::Si { 1000 } else { 1024 };
        let mut power = whole.max(1).ilog(base);
        let scaled = self.scaled(1, base.pow(power))?;
        let scale = precision
            .map_or(u32::from(scaled.numerator / scaled.denominator < 10), |precision| {
                precision.min(3 * power)
            });
        let rounded = scaled.rounded(scale, rounding)?;
        let mut value = rounded as f64 / 10_f64.powi(scale as i32);
        if value >= base as f64 {
            value /= base as f64;
            power += 1;
        }
        let decimals = precision.unwrap_or(u32::from(value < 10.0 && power > 0)) as usize;
        if decimals > f64::DIGITS as usize - 4 || whole >= 10_u128.pow(27) {
            return None;
        }
        let prefix = match power.checked_sub(1) {
            None => String::new(),
            Some(index) => format!(
                "{}{}",
                PREFIXES.chars().nth(index as usize)?,
                if units == Units::IecWithI { "i" } else { "" }
            ),
        };
        Some((format!("{}{value:.decimals$}", sign(rounded)), prefix))
    }

    /// The magnitude, in units of its last decimal.
    fn rounded(self, decimals: u32, rounding: Rounding) -> Option<u128> {
        let Self { numerator, denominator, is_negative, .. } =
            self.scaled(10_u128.checked_pow(decimals)?, 1)?;
        let remainder = numerator % denominator;
        let grows = match rounding {
            Rounding::Up => !is_negative,
            Rounding::Down => is_negative,
            Rounding::FromZero => true,
            Rounding::TowardsZero => false,
            Rounding::Nearest => remainder >= denominator - remainder,
        };
        Some(numerator / denominator + u128::from(grows && remainder > 0))
    }
}
