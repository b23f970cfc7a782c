//! `wasi:tls`: a store's backend has the host speak TLS over a socket that it has been granted.
//!
//! The host checks the server's certificate and name, and a guest can't switch that off.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use rustls::{CertificateError, pki_types::ServerName};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::{TlsConnector, client};
use wasmtime::component::Linker;
use wasmtime_wasi_tls::{
    Error, TlsProvider, TlsStream, TlsTransport, WasiTlsCtxBuilder, WasiTlsCtxView, WasiTlsView,
    p2::LinkOptions,
};

use super::Guest;
use crate::net::RootCerts;

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi_tls::p2::add_to_linker(linker, LinkOptions::default().tls(true))
}

impl WasiTlsView for Guest {
    fn tls(&mut self) -> WasiTlsCtxView<'_> {
        let ctx = self.wasi.tls.get_or_insert_with(|| {
            let config = self.context.as_ref().and_then(|context| context.backend.as_ref());
            let trust = config.map(|config| Arc::clone(&config.trust)).unwrap_or_default();
            WasiTlsCtxBuilder::new().provider(Box::new(Rustls(trust))).build()
        });
        WasiTlsCtxView { ctx, table: &mut self.table }
    }
}

/// The library's own provider trusts a built-in list of authorities, and no others.
struct Rustls(Arc<RootCerts>);

impl TlsProvider for Rustls {
    fn connect(
        &self,
        server_name: String,
        transport: Box<dyn TlsTransport>,
    ) -> Pin<Box<dyn Future<Output = Result<Box<dyn TlsStream>, Error>> + Send>> {
        let trust = Arc::clone(&self.0);
        Box::pin(async move {
            let name = ServerName::try_from(server_name).map_err(Error::msg)?;
            let connector =
                TlsConnector::from(Arc::new(trust.client_config().map_err(Error::msg)?));
            let stream = connector.connect(name, transport).await.map_err(explain)?;
            Ok(Box::new(Stream(stream)) as Box<dyn TlsStream>)
        })
    }
}

fn explain(error: io::Error) -> Error {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => Error::msg(
            "its certificate is from an unknown authority; to trust that, give the store a `ca_file`",
        ),
        _ => Error::msg(error),
    }
}

/// Only a type of this crate can be given the library's trait.
struct Stream(client::TlsStream<Box<dyn TlsTransport>>);

impl TlsStream for Stream {}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
