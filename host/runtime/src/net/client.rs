//! HTTP clients that can dial nothing but addresses that have been checked.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    path::Path,
    sync::{Arc, OnceLock},
};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use parking_lot::Mutex;
use reqwest::{Client, Proxy, redirect};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use toolcell_text::decode_lossy;
use url::{Host, Url};

use crate::policy::LOCALHOST;

/// Past this many, the clients and their idle connections are dropped.
const MOST_CLIENTS: usize = 64;

/// The system's certificate authorities, and some more.
#[derive(Default)]
pub(crate) struct RootCerts {
    more: Vec<CertificateDer<'static>>,
    /// Reading the system's takes milliseconds, so it waits for the first `https`.
    roots: OnceLock<Arc<RootCertStore>>,
}

impl RootCerts {
    pub(super) fn with(&self, ca_file: &Path) -> Result<Self, String> {
        let unusable =
            |why: &dyn std::fmt::Display| format!("`ca_file` {}: {why}", ca_file.display());
        let bytes = std::fs::read(ca_file).map_err(|error| unusable(&error))?;
        // PEM is ASCII, so bytes that are malformed can only be in the comments around it.
        let (text, _) = decode_lossy(&bytes, None).map_err(|error| unusable(&error))?;
        let mut more = Vec::from_iter(CertificateDer::pem_slice_iter(text.as_bytes()).flatten());
        if more.is_empty() {
            more.push(bytes.into());
        }
        if RootCertStore::empty().add_parsable_certificates(more.clone()).0 == 0 {
            return Err(unusable(&"it holds no certificate, in PEM or DER"));
        }
        Ok(Self { more: [more, self.more.clone()].concat(), roots: OnceLock::new() })
    }

    fn roots(&self) -> &Arc<RootCertStore> {
        self.roots.get_or_init(|| {
            let (mut roots, system) =
                (RootCertStore::empty(), rustls_native_certs::load_native_certs());
            roots.add_parsable_certificates(system.certs.into_iter().chain(self.more.clone()));
            roots.into()
        })
    }

    /// For a connection that checks the server's certificate and name.
    pub(crate) fn client_config(&self) -> Result<ClientConfig, rustls::Error> {
        client_config(Arc::clone(self.roots()))
    }
}

fn client_config(roots: Arc<RootCertStore>) -> Result<ClientConfig, rustls::Error> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    Ok(ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

/// How a request gets to its server.
pub(super) enum Route {
    Direct(Vec<IpAddr>),
    Proxy(Intercept),
}

/// The origin, the addresses, and which roots are trusted. A request that has passed the checks
/// for these may use any open connection of their client.
type Key = (url::Origin, Vec<IpAddr>, usize);

#[derive(Default)]
pub(super) struct Clients {
    open: Mutex<HashMap<Key, Client>>,
    proxies: OnceLock<Matcher>,
}

impl Clients {
    /// The proxy that `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` choose. Loopback
    /// never has one, since there it would mean the proxy's own machine.
    pub(super) fn proxy(&self, url: &Url) -> Option<Intercept> {
        let is_loopback = match url.host()? {
            Host::Domain(name) => name == LOCALHOST,
            Host::Ipv4(ip) => ip.is_loopback(),
            Host::Ipv6(ip) => ip.to_canonical().is_loopback(),
        };
        let origin = url.origin().ascii_serialization().parse().ok()?;
        self.proxies.get_or_init(Matcher::from_env).intercept(&origin).filter(|_| !is_loopback)
    }

    pub(super) fn get(&self, url: &Url, route: Route, trust: &RootCerts) -> Result<Client, String> {
        let mut addresses = if let Route::Direct(all) = &route { all.clone() } else { Vec::new() };
        addresses.sort();
        let key = (url.origin(), addresses, std::ptr::from_ref(trust).addr());
        if let Some(client) = self.open.lock().get(&key) {
            return Ok(client.clone());
        }
        let client = build(url, route, trust).map_err(|error| super::causes(&*error))?;
        let mut open = self.open.lock();
        if open.len() >= MOST_CLIENTS {
            open.clear();
        }
        open.insert(key, client.clone());
        Ok(client)
    }
}

fn build(url: &Url, route: Route, trust: &RootCerts) -> Result<Client, Box<dyn std::error::Error>> {
    let roots = match (url.scheme(), &route) {
        ("http", Route::Direct(_)) => RootCertStore::empty().into(),
        _ => Arc::clone(trust.roots()),
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(client_config(roots)?)
        .redirect(redirect::Policy::none())
        .user_agent(concat!("toolcell/", env!("CARGO_PKG_VERSION")))
        .pool_max_idle_per_host(4)
        .no_proxy();
    let builder = match route {
        Route::Direct(addresses) => {
            let addresses = Vec::from_iter(addresses.into_iter().map(|ip| SocketAddr::new(ip, 0)));
            builder.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses)
        }
        Route::Proxy(through) => {
            let proxy = Proxy::all(through.uri().to_string())?;
            builder.proxy(
                through.basic_auth().cloned().into_iter().fold(proxy, Proxy::custom_http_auth),
            )
        }
    };
    Ok(builder.build()?)
}
