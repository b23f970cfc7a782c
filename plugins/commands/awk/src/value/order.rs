//! Comparing and sorting values.

use std::cmp::Ordering;

use super::{NumberFormat, Value};
use crate::locale;

/// Compares as the operators do. NaN has no order.
#[inline]
pub(crate) fn compare(
    left: &Value,
    right: &Value,
    format: &NumberFormat,
    ignore_case: bool,
) -> Option<Ordering> {
    if !matches!(right, Value::String(_))
        && let Some(left) = left.comparable_number()
        && let Some(right) = right.comparable_number()
    {
        return left.partial_cmp(&right);
    }
    Some(compare_bytes(&left.bytes(format), &right.bytes(format), ignore_case))
}

fn compare_bytes(left: &[u8], right: &[u8], ignore_case: bool) -> Ordering {
    if ignore_case {
        locale::lowercase(left).cmp(&locale::lowercase(right))
    } else {
        left.cmp(right)
    }
}

/// An element of an array that is being sorted.
pub(crate) struct Entry {
    pub(crate) index: Value,
    pub(crate) value: Value,
}

/// One of the orders that gawk has a name for, such as `@val_num_desc`.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    is_by_value: bool,
    kind: Kind,
    is_descending: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    String,
    Number,
    /// Numbers come before strings.
    Type,
}

impl Order {
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        let (name, direction) = str::from_utf8(name).ok()?.rsplit_once('_')?;
        let (is_by_value, kind) = match name {
            "@ind_str" => (false, Kind::String),
            "@ind_num" => (false, Kind::Number),
            "@val_str" => (true, Kind::String),
            "@val_num" => (true, Kind::Number),
            "@val_type" => (true, Kind::Type),
            _ => return None,
        };
        let is_descending = direction == "desc";
        (is_descending || direction == "asc").then_some(Self { is_by_value, kind, is_descending })
    }

    pub(crate) fn compare(
        self,
        [left, right]: [&Entry; 2],
        format: &NumberFormat,
        ignore_case: bool,
    ) -> Ordering {
        let as_strings = |left: &Value, right: &Value| {
            compare_bytes(&left.bytes(format), &right.bytes(format), ignore_case)
        };
        let [a, b] = if self.is_by_value {
            [&left.value, &right.value]
        } else {
            [&left.index, &right.index]
        };
        let arrays_last = a.as_array().is_some().cmp(&b.as_array().is_some());
        let ordering = arrays_last.then_with(|| match self.kind {
            Kind::String => as_strings(a, b),
            Kind::Number => compare_numbers(a.number(), b.number()).then_with(|| as_strings(a, b)),
            Kind::Type => match (a.comparable_number(), b.comparable_number()) {
                (Some(a), Some(b)) => compare_numbers(a, b),
                (None, None) => as_strings(a, b),
                (a, b) => a.is_none().cmp(&b.is_none()),
            },
        });
        let ordering = ordering.then_with(|| match self.kind {
            Kind::Number => Ordering::Equal,
            _ => as_strings(&left.index, &right.index),
        });
        if self.is_descending { ordering.reverse() } else { ordering }
    }
}

/// NaN comes last.
fn compare_numbers(left: f64, right: f64) -> Ordering {
    left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
}

/// A stable sort. Unlike the standard library's, it allows a program's own comparison to fail, or
/// to be inconsistent.
pub(crate) fn merge_sort<T, E>(
    mut items: Vec<T>,
    compare: &mut impl FnMut([&T; 2]) -> Result<Ordering, E>,
) -> Result<Vec<T>, E> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let second_half = items.split_off(items.len() / 2);
    let mut left = merge_sort(items, compare)?.into_iter();
    let mut right = merge_sort(second_half, compare)?.into_iter();
    while let ([a, ..], [b, ..]) = (left.as_slice(), right.as_slice()) {
        merged.extend(if compare([a, b])?.is_gt() { right.next() } else { left.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
