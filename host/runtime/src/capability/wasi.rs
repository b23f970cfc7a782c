//! WASI 0.2, so that stock toolchains work: clocks, randomness, captured output, the sandbox's
//! environment, and TCP to granted addresses. No directory is preopened.

use std::net::SocketAddr;

use toolcell_sandbox::CallName;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView, sockets::SocketAddrUse};

use super::{Guest, capture::Capture};
use crate::{
    Access,
    grant::{Grant, Need},
};

/// The most random bytes in one request.
const MAX_RANDOM: u64 = 1 << 20;

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.take().unwrap_or_else(|| Box::new(self.build_wasi()));
        WasiCtxView { ctx: self.wasi.insert(wasi), table: &mut self.table }
    }
}

impl Guest {
    fn build_wasi(&mut self) -> WasiCtx {
        let capture = self.capture().clone();
        let mut wasi = WasiCtxBuilder::new();
        wasi.stdout(capture.clone()).stderr(capture.stderr()).max_random_size(MAX_RANDOM);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let Some(lent) = &self.lent else { return wasi.build() };

        // The environment is part of the sandbox, as its files are.
        if lent.grant.check(Need::Files(Access::Read)).is_ok() {
            wasi.envs(&Vec::from_iter(lent.sandbox.env()));
        }
        if !lent.grant.tool.0.requests.hosts.is_empty() {
            let gate = Gate { grant: lent.grant.clone(), name: lent.name.clone(), capture };
            wasi.allow_tcp(true).socket_addr_check(move |address, purpose| {
                Box::pin(gate.clone().admits(address, purpose))
            });
        }
        wasi.build()
    }
}

/// Decides on each use of a socket.
#[derive(Clone)]
struct Gate {
    grant: Grant,
    name: Option<CallName>,
    capture: Capture,
}

impl Gate {
    async fn admits(self, address: SocketAddr, purpose: SocketAddrUse) -> bool {
        let admitted = match purpose {
            // What `connect` does by itself. Listening is refused below.
            SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => {
                return true;
            }
            SocketAddrUse::TcpConnect => self.grant.check(Need::Connect(address)),
            _ => Err(format!(
                "the plugin `{}` may only make outgoing TCP connections",
                self.grant.tool.plugin()
            )),
        };
        let admitted = match (admitted, self.name) {
            // The network can't be rolled back, so a named call must never get here twice. The
            // task is there because this future has to be `Sync`.
            (Ok(()), Some(name)) => {
                match tokio::spawn(async move { name.record(None).await }).await {
                    Ok(recorded) => recorded.map_err(|error| error.to_string()),
                    Err(error) => Err(error.to_string()),
                }
            }
            (admitted, _) => admitted,
        };
        admitted.map_err(|why| self.capture.refused(why)).is_ok()
    }
}
