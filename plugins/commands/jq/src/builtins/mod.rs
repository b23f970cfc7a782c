//! The builtins that are written in Rust.

mod collections;
mod context;
mod control;
mod formats;
mod math;
mod regex;
mod state;
mod time;

use std::array;

pub(crate) use context::{Context, Jq};
use jaq_core::{Cv, ValXs, native::bome};

use crate::value::{Result, Value};

type Builtin = jaq_core::native::Fun<Jq>;

/// A builtin that makes one value of its input and of the values of its arguments.
macro_rules! function {
    ($name:expr, |$input:pat_param $(, $argument:ident)*| $body:expr) => {{
        const COUNT: usize = <[&str]>::len(&[$(stringify!($argument)),*]);
        let native = jaq_core::Native::new(|call| {
            $crate::builtins::apply::<COUNT>(call, |$input, [$($argument),*]| $body)
        });
        ($name, jaq_core::native::v(COUNT), native)
    }};
}
use function;

/// It is kept out of line, so that the many builtins share its code.
#[inline(never)]
fn apply<const COUNT: usize>(
    (mut scope, input): Cv<'_, Jq>,
    function: fn(Value, [Value; COUNT]) -> Result,
) -> ValXs<'_, Value> {
    let mut arguments = array::from_fn(|_| scope.pop_var());
    arguments.reverse();
    bome(function(input, arguments))
}

/// The first with a given name and number of arguments counts, so ours come before jaq's.
pub(crate) fn all() -> impl Iterator<Item = Builtin> {
    let ours = [
        collections::all,
        control::all,
        formats::all,
        math::all,
        regex::all,
        state::all,
        time::all,
    ];
    ours.into_iter().flat_map(|all| all()).chain(jaq_core::funs()).chain(jaq_std::base_funs())
}
