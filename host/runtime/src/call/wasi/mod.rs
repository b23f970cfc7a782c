//! WASI 0.2, so that stock toolchains work: clocks, randomness, standard streams, the sandbox's
//! files and environment, HTTP and TCP to granted hosts, and TLS for store backends.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

mod capture;
mod config;
mod descriptor;
mod filesystem;
mod http;
mod sockets;
mod stdio;
mod streams;
mod tls;

use toolcell_sandbox::name_as_text;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::{
    WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView,
    p2::bindings::{
        cli::{environment, stderr, stdin, stdout},
        filesystem::{preopens, types},
        sockets::ip_name_lookup,
    },
};

pub(super) use self::capture::{Capture, STDERR_TAIL, tail};
use self::http::Http;
use super::guest::Guest;

/// The most random bytes in one request.
const MAX_RANDOM: u64 = 1 << 20;

/// Each part is made on first use, which most calls never get to.
#[derive(Default)]
pub(super) struct Wasi {
    context: Option<Box<WasiCtx>>,
    http: Option<Box<Http>>,
    tls: Option<wasmtime_wasi_tls::WasiTlsCtx>,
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
    stdin::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    stdout::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    stderr::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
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
    wasi.max_random_size(MAX_RANDOM);
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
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

impl environment::Host for Guest {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.context.as_ref().map(|context| context.env()).unwrap_or_default())
    }

    fn get_arguments(&mut self) -> wasmtime::Result<Vec<String>> {
        let argv = self.process().into_iter().flat_map(|process| &process.invocation.argv);
        Ok(argv.map(|argument| name_as_text(argument)).collect())
    }

    fn initial_cwd(&mut self) -> wasmtime::Result<Option<String>> {
        self.wasi.knows_cwd = true;
        Ok(self.context.as_ref().map(|context| context.cwd().into()))
    }
}
