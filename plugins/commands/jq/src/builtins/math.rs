//! The functions of C's mathematics library that are in everyday use.

use super::{Builtin, function};
use crate::value::{Result, Value};

macro_rules! unary {
    ($($name:literal $method:ident)*) => {
        [$(function!($name, |input| Ok(number(&input)?.$method().into()))),*]
    };
}

macro_rules! binary {
    ($($name:literal $function:expr,)*) => {
        [$(function!($name, |_, a, b| Ok($function(number(&a)?, number(&b)?).into()))),*]
    };
}

pub(super) fn all() -> Vec<Builtin> {
    let mut all = vec![
        function!("nan", |_| Ok(f64::NAN.into())),
        function!("infinite", |_| Ok(f64::INFINITY.into())),
        function!("isnan", |input| Ok(input.as_number().is_some_and(f64::is_nan).into())),
        function!("isnormal", |input| Ok(input.as_number().is_some_and(f64::is_normal).into())),
        function!("exp10", |input| Ok(10_f64.powf(number(&input)?).into())),
    ];
    all.extend(unary! {
        "floor" floor "ceil" ceil "round" round "trunc" trunc "rint" round_ties_even
        "nearbyint" round_ties_even "fabs" abs "sqrt" sqrt "cbrt" cbrt
        "exp" exp "exp2" exp2 "expm1" exp_m1 "log" ln "log2" log2 "log10" log10 "log1p" ln_1p
        "sin" sin "cos" cos "tan" tan "asin" asin "acos" acos "atan" atan
        "sinh" sinh "cosh" cosh "tanh" tanh "asinh" asinh "acosh" acosh "atanh" atanh
    });
    all.extend(binary! {
        "pow" f64::powf,
        "atan2" f64::atan2,
        "hypot" f64::hypot,
        "fmin" f64::min,
        "fmax" f64::max,
        "fmod" std::ops::Rem::rem,
        "copysign" f64::copysign,
    });
    all
}

fn number(value: &Value) -> Result<f64> {
    value.as_number().ok_or_else(|| value.error("number required"))
}
