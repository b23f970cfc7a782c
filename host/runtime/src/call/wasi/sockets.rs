//! Outgoing TCP to granted hosts, and the lookup of their names.

use std::{
    net::{IpAddr, SocketAddr},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    vec,
};

use url::Host;
use wasmtime::{Result, component::Resource};
use wasmtime_wasi::{
    WasiCtxBuilder,
    p2::{
        DynPollable, Pollable, SocketError,
        bindings::sockets::{
            ip_name_lookup::{self, HostResolveAddressStream, ResolveAddressStream},
            network::{self, ErrorCode, IpAddress, Network},
        },
        subscribe,
    },
    runtime::{AbortOnDropJoinHandle, spawn},
    sockets::{SocketAddrUse, WasiSocketsView},
};

use super::{Capture, Guest};
use crate::{net::Egress, policy::parse_host};

pub(super) fn allow(wasi: &mut WasiCtxBuilder, egress: Arc<Egress>, capture: Capture) {
    wasi.allow_tcp(true).socket_addr_check(move |address, purpose| {
        let egress = Arc::clone(&egress);
        let capture = capture.clone();
        Box::pin(async move {
            admit(&egress, address, purpose).await.map_err(|why| capture.refused(why)).is_ok()
        })
    });
}

async fn admit(egress: &Egress, address: SocketAddr, purpose: SocketAddrUse) -> Result<(), String> {
    match purpose {
        // What `connect` does by itself. Listening is refused below.
        SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => Ok(()),
        SocketAddrUse::TcpConnect => egress.open(address).await,
        _ => Err("a plugin may only make outgoing TCP connections".into()),
    }
}

/// What a `resolve-address-stream` is. The bindings name wasmtime-wasi's type, of which only the
/// number is used.
enum Lookup {
    Pending(AbortOnDropJoinHandle<Option<Vec<IpAddr>>>),
    Done(Option<vec::IntoIter<IpAddr>>),
}

impl Lookup {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if let Self::Pending(task) = self {
            *self = Self::Done(std::task::ready!(Pin::new(task).poll(context)).map(Vec::into_iter));
        }
        Poll::Ready(())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Lookup {
    async fn ready(&mut self) {
        std::future::poll_fn(|context| self.poll(context)).await;
    }
}

impl ip_name_lookup::Host for Guest {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> Result<Resource<ResolveAddressStream>, SocketError> {
        let known = |ip: IpAddr| Lookup::Done(Some(vec![ip].into_iter()));
        let host = Some(&name).filter(|name| name.len() <= 1024).and_then(|name| parse_host(name));
        let lookup = match host.ok_or(ErrorCode::InvalidArgument)? {
            Host::Ipv4(ip) => known(ip.into()),
            Host::Ipv6(ip) => known(ip.into()),
            Host::Domain(name) => {
                let egress = self.egress().ok_or(ErrorCode::PermanentResolverFailure)?;
                let capture = self.capture().clone();
                Lookup::Pending(spawn(async move {
                    let found = async {
                        egress.check_name(&name, None).map(|()| egress.look_up(&name))?.await
                    };
                    found.await.map_err(|why| capture.refused(why)).ok()
                }))
            }
        };
        Ok(Resource::new_own(self.table.push(lookup)?.rep()))
    }
}

impl HostResolveAddressStream for Guest {
    fn resolve_next_address(
        &mut self,
        stream: Resource<ResolveAddressStream>,
    ) -> Result<Option<IpAddress>, SocketError> {
        let lookup: &mut Lookup = self.table.get_mut(&Resource::new_borrow(stream.rep()))?;
        let _pending = lookup.poll(&mut Context::from_waker(Waker::noop()));
        match lookup {
            Lookup::Pending(_) => Err(ErrorCode::WouldBlock.into()),
            Lookup::Done(None) => Err(ErrorCode::NameUnresolvable.into()),
            Lookup::Done(Some(addresses)) => Ok(addresses.next().map(Into::into)),
        }
    }

    fn subscribe(
        &mut self,
        stream: Resource<ResolveAddressStream>,
    ) -> Result<Resource<DynPollable>> {
        subscribe(&mut self.table, Resource::<Lookup>::new_borrow(stream.rep()))
    }

    fn drop(&mut self, stream: Resource<ResolveAddressStream>) -> Result<()> {
        self.table.delete(Resource::<Lookup>::new_own(stream.rep()))?;
        Ok(())
    }
}

// The lookup's bindings ask for these too.
impl network::Host for Guest {
    fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> Result<Option<ErrorCode>> {
        self.sockets().network_error_code(error)
    }
}

impl network::HostNetwork for Guest {
    fn drop(&mut self, network: Resource<Network>) -> Result<()> {
        network::HostNetwork::drop(&mut self.sockets(), network)
    }
}
