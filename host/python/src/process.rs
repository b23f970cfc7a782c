//! The tokio runtime that all hosts share, and protection against `fork`.
//!
//! A forked child has none of its parent's threads, but shares the parent's database connections
//! and file locks. So the child must neither use nor drop anything that the parent has made.

use std::{process, sync::OnceLock};

use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::values::exception;

/// The runtime, with the id of the process that started it.
static STARTED: OnceLock<(u32, Runtime)> = OnceLock::new();

pub(crate) fn runtime() -> PyResult<&'static Runtime> {
    if is_forked() {
        let why = "this process was forked from one that had made a toolcell host, whose threads it lacks; \
                   make the first host after the fork, or start processes with multiprocessing's \"spawn\"";
        return Err(exception("forked", why));
    }
    if let Some((_, runtime)) = STARTED.get() {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread().thread_name("toolcell").enable_all().build()?;
    Ok(&STARTED.get_or_init(|| (process::id(), runtime)).1)
}

fn is_forked() -> bool {
    STARTED.get().is_some_and(|(owner, _)| *owner != process::id())
}

/// A value that only the process which made it may use. A forked child leaks it.
pub(crate) struct ProcessLocal<T>(Option<T>);

impl<T> ProcessLocal<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        runtime()?;
        Ok(self.0.as_ref().expect("only `into_inner` and `drop` take the value"))
    }

    pub(crate) fn into_inner(mut self) -> PyResult<(&'static Runtime, T)> {
        Ok((runtime()?, self.0.take().expect("only `into_inner` and `drop` take the value")))
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        match STARTED.get() {
            Some((_, runtime)) if self.0.is_some() && !is_forked() => {
                let _inside = runtime.enter();
                self.0 = None;
            }
            _ => std::mem::forget(self.0.take()),
        }
    }
}
