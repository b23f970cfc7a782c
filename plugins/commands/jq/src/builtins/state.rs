//! The state of a `foreach`, which is a variable that changes. A filter names one by its number.

use std::{cell::RefCell, mem};

use jaq_core::{Bind, Native};

use super::{Builtin, Jq, function};
use crate::value::Value;

thread_local! {
    /// The place of a `foreach` that has ended is empty.
    static STATES: RefCell<Vec<Option<Value>>> = const { RefCell::new(Vec::new()) };
}

/// It frees its place when it is dropped.
struct State(usize);

pub(super) fn all() -> Vec<Builtin> {
    vec![
        // It makes a state of its input, and runs a filter on the state's number.
        (
            "!with_state",
            [Bind::Fun(())].into(),
            Native::<Jq>::new(|(mut scope, input)| {
                let (filter, scope) = scope.pop_fun();
                let state = State::new(input);
                let outputs = filter.run((scope, (state.0 as f64).into()));
                Box::new(outputs.inspect(move |_| {
                    let _kept_alive = &state;
                }))
            }),
        ),
        function!("!take", |number| Ok(replace(&number, Value::Null))),
        function!("!store", |input, number| {
            replace(&number, input.clone());
            Ok(input)
        }),
    ]
}

fn replace(number: &Value, new: Value) -> Value {
    let index = number.as_number().unwrap_or_default() as usize;
    STATES
        .with_borrow_mut(|states| states[index].as_mut().map(|state| mem::replace(state, new)))
        .unwrap_or_default()
}

impl State {
    fn new(value: Value) -> Self {
        STATES.with_borrow_mut(|states| {
            while states.pop_if(|state| state.is_none()).is_some() {}
            states.push(Some(value));
            Self(states.len() - 1)
        })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        STATES.with_borrow_mut(|states| states[self.0] = None);
    }
}
