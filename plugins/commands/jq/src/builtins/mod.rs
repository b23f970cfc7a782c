//! The builtins that are written in Rust.

mod collections;
mod context;
mod control;
mod formats;
mod math;
mod regex;
mod time;

pub(crate) use context::{Context, Jq};

type Builtin = jaq_core::native::Fun<Jq>;

/// A builtin that makes one value of its input and of the values of its arguments.
macro_rules! function {
    ($name:expr, |$input:pat_param $(, $argument:ident)*| $body:expr) => {{
        const COUNT: usize = <[&str]>::len(&[$(stringify!($argument)),*]);
        let native = jaq_core::Native::<$crate::builtins::Jq>::new(|(mut scope, input)| {
            let function = |$input: $crate::value::Value, [$($argument),*]: [$crate::value::Value; COUNT]|
                -> $crate::value::Result { $body };
            let mut arguments = std::array::from_fn(|_| scope.pop_var());
            arguments.reverse();
            jaq_core::native::bome(function(input, arguments))
        });
        ($name, jaq_core::native::v(COUNT), native)
    }};
}
use function;

/// The first with a given name and number of arguments counts, so ours come before jaq's.
pub(crate) fn all() -> impl Iterator<Item = Builtin> {
    let ours = [collections::all, control::all, formats::all, math::all, regex::all, time::all];
    ours.into_iter().flat_map(|all| all()).chain(jaq_core::funs()).chain(jaq_std::base_funs())
}
