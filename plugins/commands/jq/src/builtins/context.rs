//! What builtins can reach while a filter runs.

use std::{cell::RefCell, hint::black_box, ptr};

use jaq_core::{DataT, Lut, data::HasLut};

use crate::{inputs::Inputs, value::Value};

/// How much of the stack a filter's recursion may use. The sandbox has 1 MiB, and Linux 8 MiB.
const STACK_LIMIT: usize = if cfg!(target_family = "wasm") { 700 << 10 } else { 6 << 20 };

/// Names our types to jaq.
pub(crate) struct Jq;

impl DataT for Jq {
    type V<'a> = Value;
    type Data<'a> = &'a Context<'a>;
}

pub(crate) struct Context<'a> {
    lut: &'a Lut<Jq>,
    pub(crate) inputs: RefCell<Inputs>,
    stack_start: usize,
}

impl<'a> Context<'a> {
    pub(crate) fn new(lut: &'a Lut<Jq>, inputs: Inputs) -> Self {
        Self { lut, inputs: RefCell::new(inputs), stack_start: stack_position() }
    }

    pub(super) fn is_stack_full(&self) -> bool {
        self.stack_start.abs_diff(stack_position()) > STACK_LIMIT
    }
}

impl<'a> HasLut<'a, Jq> for &'a Context<'a> {
    fn lut(&self) -> &'a Lut<Jq> {
        self.lut
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    ptr::from_ref(black_box(&marker)).addr()
}
