//! Builtins that steer evaluation, or reach outside it.

use std::{io::Write, iter};

use jaq_core::{
    Bind, Cv, Exn, Native, ValT, ValX,
    box_iter::box_once,
    native::{bome, v},
};
use toolcell_command::{Stdout, inherited};

use super::{Builtin, Jq, function};
use crate::value::{Error, Result, Value};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        function!("null", |_| Ok(Value::Null)),
        function!("true", |_| Ok(true.into())),
        function!("false", |_| Ok(false.into())),
        function!("not", |input| Ok((!input.is_true()).into())),
        function!("stderr", |input| {
            let text = input.clone().into_string();
            let bytes = text.as_str().unwrap_or_default().as_bytes();
            Stdout.flush().and_then(|()| inherited(2)?.write_all(bytes)).map_err(Error::str)?;
            Ok(input)
        }),
        (
            "empty",
            v(0),
            Native::new(|_| Box::new(iter::empty())).with_paths(|_| Box::new(iter::empty())),
        ),
        (
            "error",
            v(0),
            Native::<Jq>::new(|(_, input)| bome(Err(Error::new(input))))
                .with_paths(|(_, (input, _))| box_once(Err(Error::new(input).into()))),
        ),
        (
            "inputs",
            v(0),
            Native::<Jq>::new(|(scope, _)| {
                let inputs = &scope.data().inputs;
                let values = iter::from_fn(|| inputs.borrow_mut().next().transpose());
                Box::new(values.map(|value| Ok(value.map_err(Error::str)?)))
            }),
        ),
        (
            "input_filename",
            v(0),
            Native::<Jq>::new(|(scope, _)| {
                bome(Ok(scope
                    .data()
                    .inputs
                    .borrow()
                    .file_name()
                    .map(Value::from)
                    .unwrap_or_default()))
            }),
        ),
        (
            "input_line_number",
            v(0),
            Native::<Jq>::new(|(scope, _)| {
                bome(Ok(scope.data().inputs.borrow().line_number().into()))
            }),
        ),
        renamed("limit", "_limit"),
        // The rest are what a program is rewritten with.
        renamed("path", "!path"),
        (
            "!modify",
            [Bind::Var(()), Bind::Fun(())].into(),
            Native::new(|call| box_once(modify(call))),
        ),
        (
            "!last",
            [Bind::Fun(())].into(),
            Native::<Jq>::new(|(mut scope, input)| {
                let (filter, scope) = scope.pop_fun();
                box_once(filter.run((scope, input)).try_fold(Value::Null, |_, next| next))
            }),
        ),
        (
            "!check_depth",
            v(0),
            Native::new(|call| box_once(check_depth(call)))
                .with_paths(|call| box_once(check_depth(call))),
        ),
    ]
}

/// One of jaq's builtins, under a name that a definition does not hide.
fn renamed(old: &str, new: &'static str) -> Builtin {
    let (_, arguments, native) = jaq_core::funs().find(|(name, ..)| *name == old).expect(old);
    (new, arguments, native)
}

/// Replaces what each path leads to with the first value of a filter, or deletes it if there is none.
fn modify((mut scope, mut input): Cv<'_, Jq>) -> ValX<'_, Value> {
    let (filter, filter_scope) = scope.pop_fun();
    let paths = scope.pop_var();
    let mut deleted = Vec::new();
    for path in paths.children()?.filter_map(Value::as_array) {
        let mut change = |old| filter.run((filter_scope.clone(), old)).next().transpose();
        if !input.update(path, &mut change)? {
            deleted.push(path);
        }
    }
    if !deleted.is_empty() {
        input.delete(&deleted)?;
    }
    Ok(input)
}

/// jaq recurses where a filter does, and would overflow the stack without a word.
fn check_depth<'a, T>((scope, input): Cv<'a, Jq, T>) -> Result<T, Exn<'a, Value>> {
    if scope.data().is_stack_full() {
        // This ends the run, because `try` or `?` would turn an error into a wrong result.
        toolcell_command::warn("error: the recursion is too deep");
        return Err(Exn::halt(5));
    }
    Ok(input)
}
