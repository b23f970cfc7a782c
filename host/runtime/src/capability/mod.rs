//! What the host lends to a guest: one module for each WIT interface, and WASI.
//!
//! A guest's input is never trusted here: no `unwrap`, no indexing, and every length is clamped
//! before anything is allocated for it.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

mod context;
mod exec;
mod fs;
mod http;
mod spill;
mod store;
mod tools;
mod wasi;

use std::sync::Arc;

use tokio::sync::{MappedMutexGuard, MutexGuard};
use toolcell_sandbox::{self as sandbox, Fs, Transaction};
use wasmtime::component::{HasSelf, Linker, ResourceTable, ResourceTableError};

use self::wasi::Wasi;
pub(crate) use self::wasi::{CONFIG_INTERFACES, TLS_INTERFACE};
use crate::{
    Access, Error, ErrorKind, config::Limits, engine::Limiter, grant::Need, lent::Lent,
    plugin::Plugin,
};

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction, reason = "generated")]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "tool",
        imports: { "toolcell:plugin/context": trappable, default: async | trappable },
        exports: { default: async },
        with: {
            "toolcell:plugin/fs.walker": toolcell_sandbox::Walker,
            "toolcell:plugin/spill.writer": toolcell_sandbox::SpillWriter,
        },
        trappable_error_type: {
            "toolcell:plugin/fs.error" => super::Fault,
            "toolcell:plugin/spill.error" => super::Fault,
            "toolcell:plugin/store.error" => super::Fault,
        },
    });
}

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction, reason = "generated")]
pub(crate) mod backend_bindings {
    // Its imports are among a tool's.
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolcell:host; world store-backend { export toolcell:plugin/backend@0.1.0; }",
        exports: { default: async },
    });
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasi::add_to_linker(linker)?;
    bindings::Tool::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

/// The most walkers, and the most spill writers, open at once. Each holds memory or a file.
const MAX_OPEN: usize = 16;

/// The host's side of one instance.
pub(crate) struct Guest {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) limiter: Limiter,
    limits: Arc<Limits>,
    /// None while the plugin describes itself, and while a backend is idle.
    lent: Option<Lent>,
    table: ResourceTable,
    walkers: usize,
    writers: usize,
    wasi: Wasi,
}

impl Guest {
    pub(crate) fn new(
        plugin: Arc<Plugin>,
        limits: Arc<Limits>,
        limiter: Limiter,
        lent: Option<Lent>,
    ) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits.handles as usize);

        Self { plugin, limiter, limits, lent, table, walkers: 0, writers: 0, wasi: Wasi::default() }
    }

    /// For an instance that is kept between operations.
    pub(crate) fn lend(&mut self, lent: Option<Lent>) {
        self.lent = lent;
    }

    fn lent(&self) -> Result<&Lent, Error> {
        self.lent.as_ref().ok_or_else(outside_a_call)
    }

    /// The transaction, if the call's grant covers `need`.
    fn granted(&mut self, need: Need<'_>) -> Result<MutexGuard<'_, Transaction>, Fault> {
        let lent = self.lent()?;
        lent.grant.check(need).map_err(Fault::Denied)?;
        let mut transaction = lent.transaction.borrow()?;
        transaction.fs.confine(lent.grant.paths());
        Ok(transaction)
    }

    fn files(&mut self, access: Access) -> Result<MappedMutexGuard<'_, Fs>, Fault> {
        Ok(MutexGuard::map(self.granted(Need::Files(access))?, |transaction| &mut transaction.fs))
    }

    /// For an answer that could not fit the guest.
    fn too_large(&self, what: &str) -> Fault {
        Fault::Failed(sandbox::Error::TooLarge(self.limiter.exceeded(what)))
    }
}

fn outside_a_call() -> Error {
    Error::new(ErrorKind::Trap, "it used a capability, and those are lent only to calls")
}

fn check_open(count: usize, what: &str) -> Result<(), Fault> {
    if count >= MAX_OPEN {
        let exceeded =
            sandbox::Exceeded::count(format!("the number of open {what}"), MAX_OPEN, "fixed");
        return Err(Fault::Failed(sandbox::Error::TooLarge(exceeded)));
    }
    Ok(())
}

/// Why a host function did not succeed. `?` hands the guest an error, unless the call can't go on.
#[expect(unreachable_pub, reason = "the generated traits name it")]
pub enum Fault {
    Failed(sandbox::Error),
    Denied(String),
    Trap(wasmtime::Error),
}

impl From<sandbox::Error> for Fault {
    fn from(error: sandbox::Error) -> Self {
        use sandbox::Error::{Backend, Damaged, Database, Io, Quota, Unavailable};
        match error {
            // The guest must not be able to carry on, and commit, after one of these.
            Quota(_) | Backend(_) | Damaged(_) | Database(_) | Io { .. } | Unavailable(_) => {
                Error::from(error).into()
            }
            _ => Self::Failed(error),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Trap(error.into())
    }
}

impl From<ResourceTableError> for Fault {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}
