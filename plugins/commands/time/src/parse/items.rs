//! The items of a date, which may come in any order.

use jiff::civil::Time;

use super::token::{
    Number,
    Token::{
        self, Ago, DayShift, Decimal, LocalZone, Meridian, Month, Ordinal, Signed, Symbol,
        Unsigned, Weekday,
    },
    Unit,
};

pub(super) const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) enum Zone {
    Minutes(i64),
    Local(usize),
}

/// What is added to the rest.
#[derive(Default)]
pub(super) struct Shift {
    pub(super) months: i64,
    pub(super) days: i64,
    pub(super) nanoseconds: i128,
}

#[derive(Default)]
pub(super) struct Items {
    pub(super) year: Option<i64>,
    pub(super) month_and_day: Option<(i64, i64)>,
    pub(super) time: Option<Time>,
    pub(super) zone: Option<Zone>,
    /// An ordinal and a weekday, as in `next monday`.
    pub(super) weekday: Option<(i64, i64)>,
    pub(super) shift: Option<Shift>,
}

impl Items {
    pub(super) fn read(mut tokens: &[Token]) -> Option<Self> {
        let mut items = Self::default();
        while !tokens.is_empty() {
            tokens = &tokens[items.add(tokens)?..];
        }
        Some(items)
    }

    /// Adds the first item, and returns how many tokens it has.
    fn add(&mut self, tokens: &[Token]) -> Option<usize> {
        match *tokens {
            [Unsigned(year), Signed(month), Signed(day), Symbol(b'T'), ..] => {
                self.set_date(Some(year), -month.signed(), -day.signed())?;
                Some(4 + self.add_time(&tokens[4..])?)
            }
            [Unsigned(year), Signed(month), Signed(day), ..] => {
                self.set_date(Some(year), -month.signed(), -day.signed()).map(|()| 3)
            }
            [
                Unsigned(first),
                Symbol(b'/'),
                Unsigned(second),
                Symbol(b'/'),
                Unsigned(third),
                ..,
            ] => {
                let [year, month, day] =
                    if first.digits >= 4 { [first, second, third] } else { [third, first, second] };
                self.set_date(Some(year), month.value, day.value).map(|()| 5)
            }
            [Unsigned(month), Symbol(b'/'), Unsigned(day), ..] => {
                self.set_date(None, month.value, day.value).map(|()| 3)
            }
            [Unsigned(day), Month(month), Unsigned(year), ..] => {
                self.set_date(Some(year), month, day.value).map(|()| 3)
            }
            [Unsigned(day), Month(month), Signed(year), ..]
            | [Month(month), Signed(day), Signed(year), ..] => self
                .set_date(Some(year), month, day.value)
                .filter(|()| year.is_negative)
                .map(|()| 3),
            [Month(month), Unsigned(day), Symbol(b','), Unsigned(year), ..] => {
                self.set_date(Some(year), month, day.value).map(|()| 4)
            }
            [Unsigned(day), Month(month), ..] | [Month(month), Unsigned(day), ..] => {
                self.set_date(None, month, day.value).map(|()| 2)
            }

            [Weekday(day), Symbol(b','), ..] => set(&mut self.weekday, (0, day)).map(|()| 2),
            [Weekday(day), ..] => set(&mut self.weekday, (0, day)).map(|()| 1),
            [Ordinal(count) | Unsigned(Number { value: count, .. }), Weekday(day), ..] => {
                set(&mut self.weekday, (count, day)).map(|()| 2)
            }

            [Token::Zone(minutes), Signed(_), Token::Unit(_), ref rest @ ..] => {
                set(&mut self.zone, Zone::Minutes(minutes))
                    .filter(|()| rest.first() != Some(&Ago))
                    .map(|()| 1)
            }
            [Token::Zone(minutes), ..] => {
                let (more, length) =
                    if let [_, Signed(_), ..] = tokens { offset(&tokens[1..])? } else { (0, 0) };
                set(&mut self.zone, Zone::Minutes(minutes + more)).map(|()| 1 + length)
            }
            [LocalZone(index), ..] => set(&mut self.zone, Zone::Local(index)).map(|()| 1),

            [DayShift(days), ..] => Some(1 + self.add_shift(days, Unit::Days(1), &[])),
            [Token::Unit(unit), ..] => Some(1 + self.add_shift(1, unit, &tokens[1..])),
            [Ordinal(count), Token::Unit(unit), ..] => {
                Some(2 + self.add_shift(count, unit, &tokens[2..]))
            }
            [Unsigned(count) | Signed(count), Token::Unit(unit), ..] => {
                Some(2 + self.add_shift(count.signed(), unit, &tokens[2..]))
            }
            [Decimal { nanoseconds, .. }, Token::Unit(Unit::Seconds(1)), ref rest @ ..] => {
                let is_ago = rest.first() == Some(&Ago);
                self.shift.get_or_insert_default().nanoseconds +=
                    if is_ago { -nanoseconds } else { nanoseconds };
                Some(2 + usize::from(is_ago))
            }

            [Unsigned(number), Signed(_), Token::Unit(_), ref rest @ ..] => {
                self.add_number(number).filter(|()| rest.first() != Some(&Ago)).map(|()| 1)
            }
            [Unsigned(_), Symbol(b':') | Meridian(_) | Signed(_), ..] => self.add_time(tokens),
            [Unsigned(number), ..] => self.add_number(number).map(|()| 1),
            _ => None,
        }
    }

    /// A signed number after a time of day is its zone, even in `12:00 +1 hour`.
    fn add_time(&mut self, tokens: &[Token]) -> Option<usize> {
        let (mut hour, minute, nanoseconds, mut length) = match *tokens {
            [Unsigned(hour), Symbol(b':'), Unsigned(minute), Symbol(b':'), second, ..] => {
                match second {
                    Unsigned(second) => {
                        (hour.value, minute.value, i128::from(second.value) * SECOND, 5)
                    }
                    Decimal { nanoseconds, has_sign: false } => {
                        (hour.value, minute.value, nanoseconds, 5)
                    }
                    _ => return None,
                }
            }
            [Unsigned(hour), Symbol(b':'), Unsigned(minute), ..] => {
                (hour.value, minute.value, 0, 3)
            }
            [Unsigned(hour), Meridian(_) | Signed(_), ..] => (hour.value, 0, 0, 1),
            _ => return None,
        };
        match tokens.get(length) {
            Some(Meridian(_)) if !(1..=12).contains(&hour) => return None,
            Some(Meridian(hours)) => {
                hour = hour % 12 + hours;
                length += 1;
            }
            Some(Signed(_)) => {
                let (minutes, zone_length) = offset(&tokens[length..])?;
                set(&mut self.zone, Zone::Minutes(minutes))?;
                length += zone_length;
            }
            _ => {}
        }
        self.set_time(hour, minute, nanoseconds).map(|()| length)
    }

    /// A bare number is a year, a date such as 20240131, or a time such as 1530.
    fn add_number(&mut self, number: Number) -> Option<()> {
        let Number { value, digits, .. } = number;
        let lacks_year =
            self.month_and_day.is_some() && self.year.is_none() && self.shift.is_none();
        if lacks_year && (self.time.is_some() || digits > 2) {
            self.year = Some(year(number));
            Some(())
        } else if digits > 4 {
            let year = Number { value: value / 10_000, digits: digits - 4, ..number };
            self.set_date(Some(year), value / 100 % 100, value % 100)
        } else if digits > 2 {
            self.set_time(value / 100, value % 100, 0)
        } else {
            self.set_time(value, 0, 0)
        }
    }

    /// Returns 1 if an `ago` follows, and else 0.
    fn add_shift(&mut self, count: i64, unit: Unit, rest: &[Token]) -> usize {
        let is_ago = rest.first() == Some(&Ago);
        let count = if is_ago { -count } else { count };
        let shift = self.shift.get_or_insert_default();
        match unit {
            Unit::Months(months) => shift.months = shift.months.saturating_add(count * months),
            Unit::Days(days) => shift.days = shift.days.saturating_add(count * days),
            Unit::Seconds(seconds) => shift.nanoseconds += i128::from(count * seconds) * SECOND,
        }
        usize::from(is_ago)
    }

    fn set_date(&mut self, given_year: Option<Number>, month: i64, day: i64) -> Option<()> {
        self.year = given_year.map(year);
        set(&mut self.month_and_day, (month, day))
    }

    fn set_time(&mut self, hour: i64, minute: i64, nanoseconds: i128) -> Option<()> {
        let second = (nanoseconds / SECOND).try_into().ok()?;
        let time = Time::new(
            hour.try_into().ok()?,
            minute.try_into().ok()?,
            second,
            (nanoseconds % SECOND) as i32,
        );
        set(&mut self.time, time.ok()?)
    }
}

/// Fails if the item has been given before.
fn set<T>(item: &mut Option<T>, value: T) -> Option<()> {
    item.replace(value).is_none().then_some(())
}

fn year(number: Number) -> i64 {
    match number {
        Number { digits: 2, value: value @ ..69, .. } => 2000 + value,
        Number { digits: 2, value, .. } => 1900 + value,
        Number { value, .. } => value,
    }
}

/// Reads `+1`, `+0100` or `+01:00`. Returns the minutes and the number of tokens.
fn offset(tokens: &[Token]) -> Option<(i64, usize)> {
    let [Signed(number), ref rest @ ..] = *tokens else { return None };
    let (minutes, length) = match rest {
        [Symbol(b':'), Unsigned(minutes), ..] => (number.value * 60 + minutes.value, 3),
        _ if number.digits <= 2 => (number.value * 60, 1),
        _ => (number.value / 100 * 60 + number.value % 100, 1),
    };
    (minutes <= 24 * 60).then_some((if number.is_negative { -minutes } else { minutes }, length))
}
