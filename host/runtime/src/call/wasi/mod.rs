//! WASI 0.2, so that stock toolchains work: clocks, randomness, captured output, the sandbox's
//! files and environment, HTTP and TCP to granted hosts, and TLS for store backends.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

mod capture;
mod config;
mod descriptor;
mod filesystem;
mod http;
mod sockets;
mod streams;
mod tls;

use std::sync::{Arc, Weak};

use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::{
    WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView,
    p2::{
        bindings::{
            cli::environment,
            filesystem::{preopens, types},
            sockets::ip_name_lookup,
        },
        pipe::MemoryInputPipe,
    },
};

pub(super) use self::capture::Capture;
use self::{descriptor::Open, http::Http, streams::Backlog};
use super::guest::Guest;

/// The most random bytes in one request.
const MAX_RANDOM: u64 = 1 << 20;

/// Each part is made on first use, which most calls never get to.
#[derive(Default)]
pub(super) struct Wasi {
    context: Option<Box<WasiCtx>>,
    http: Option<Box<Http>>,
    tls: Option<wasmtime_wasi_tls::WasiTlsCtx>,
    open: Vec<Weak<Open>>,
    /// The paths of the copies that keep files alive which were removed while open.
    unlinked: Vec<Arc<str>>,
    backlog: Option<Arc<Backlog>>,
    /// The bytes of the directory listings that the host keeps for the guest.
    listed: u64,
    /// Whether the guest has asked for its working directory, and so makes its paths absolute.
    knows_cwd: bool,
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    config::add_to_linker(linker)?;
    tls::add_to_linker(linker)?;
    linker.allow_shadowing(true);
    ip_name_lookup::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    environment::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    types::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    linker.allow_shadowing(false);
    Ok(())
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let context = self.wasi.context.take().unwrap_or_else(|| Box::new(build_context(self)));
        WasiCtxView { ctx: self.wasi.context.insert(context), table: &mut self.table }
    }
}

fn build_context(guest: &mut Guest) -> WasiCtx {
    let capture = guest.capture().clone();
    let mut wasi = WasiCtxBuilder::new();
    wasi.stdout(capture.clone()).stderr(capture.stderr()).max_random_size(MAX_RANDOM);
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    if let Some(process) = guest.process() {
        wasi.stdin(MemoryInputPipe::new(process.stdin.clone()));
    }
    if let Some(context) = &guest.context
        && let Some(recording) = &context.info.options.recording
    {
        recording.fake_clock_and_rng(&mut wasi);
    }
    if let Some(egress) = guest.egress() {
        sockets::allow(&mut wasi, egress, capture);
    }
    wasi.build()
}

/// Carries out the file writes that the guest has left without waiting for them, and removes
/// the copies of its unlinked files.
pub(super) async fn finish_writes(guest: &mut Guest) -> wasmtime::Result<()> {
    if let (Some(backlog), Some(context)) = (&guest.wasi.backlog, &guest.context) {
        Box::pin(backlog.finish(&context.transaction)).await.map_err(crate::Error::from)?;
    }
    if !guest.wasi.unlinked.is_empty() {
        Box::pin(descriptor::remove_copies(guest)).await.map_err(descriptor::errno)?;
    }
    Ok(())
}

impl environment::Host for Guest {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.context.as_ref().map(|context| context.env()).unwrap_or_default())
    }

    fn get_arguments(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.process().map(|process| process.argv.clone()).unwrap_or_default())
    }

    fn initial_cwd(&mut self) -> wasmtime::Result<Option<String>> {
        self.wasi.knows_cwd = true;
        Ok(self.context.as_ref().map(|context| context.cwd().into()))
    }
}
