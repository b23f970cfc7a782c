//! Outgoing TCP, to granted addresses.

use std::net::SocketAddr;

use toolcell_sandbox::CallName;
use wasmtime_wasi::{WasiCtxBuilder, sockets::SocketAddrUse};

use super::Capture;
use crate::{
    grant::{Grant, Need},
    lent::Lent,
};

pub(super) fn allow(wasi: &mut WasiCtxBuilder, lent: &Lent, capture: Capture) {
    if !lent.grant.tool.0.requests.hosts.is_empty() {
        let gate = Gate { grant: lent.grant.clone(), name: lent.name.clone(), capture };
        wasi.allow_tcp(true).socket_addr_check(move |address, purpose| {
            Box::pin(gate.clone().admits(address, purpose))
        });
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
