//! HTTP clients that can dial nothing but addresses that have been checked.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroUsize,
    path::Path,
    sync::{Arc, OnceLock},
};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use lru::LruCache;
use parking_lot::Mutex;
use reqwest::{Client, Proxy, redirect};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use toolcell_text::decode_lossy;
use url::{Host, Url};

use crate::policy::LOCALHOST;

/// How many clients are kept. Past that, the least recently used is dropped with its connections.
const MAX_CLIENTS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The system's certificate authorities, and some more.
#[derive(Default)]
pub(crate) struct RootCerts {
    more: Vec<CertificateDer<'static>>,
    /// Filled at the first `https` request, because reading the system's takes milliseconds.
    roots: OnceLock<Arc<RootCertStore>>,
}

impl RootCerts {
    /// Returns these authorities and those of `ca_file`.
    pub(super) fn with(&self, ca_file: &Path) -> Result<Self, String> {
        let unusable =
            |why: &dyn std::fmt::Display| format!("`ca_file` {}: {why}", ca_file.display());
        let bytes = std::fs::read(ca_file).map_err(|error| unusable(&error))?;
        // PEM is ASCII, so bytes that are malformed can only be in the comments around it.
        let (text, _) = decode_lossy(&bytes, None).map_err(|error| unusable(&error))?;
        let mut more: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect();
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
            let mut roots = RootCertStore::empty();
            let system = rustls_native_certs::load_native_certs();
            roots.add_parsable_certificates(system.certs.into_iter().chain(self.more.clone()));
            roots.into()
        })
    }

    /// Returns the TLS settings for a connection that checks the server's certificate and name.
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

/// Identifies a client by its origin, its addresses and its trusted roots. A request that has passed
/// the checks for these may use any open connection of that client.
type Key = (url::Origin, Vec<IpAddr>, usize);

pub(super) struct Clients {
    open: Mutex<LruCache<Key, Client>>,
    proxies: OnceLock<Matcher>,
}

impl Default for Clients {
    fn default() -> Self {
        Self { open: Mutex::new(LruCache::sparse(MAX_CLIENTS)), proxies: OnceLock::new() }
    }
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
        if is_loopback {
            return None;
        }
        let origin = url.origin().ascii_serialization().parse().ok()?;
        self.proxies.get_or_init(Matcher::from_env).intercept(&origin)
    }

    pub(super) fn get(&self, url: &Url, route: Route, trust: &RootCerts) -> Result<Client, String> {
        let mut addresses = if let Route::Direct(all) = &route { all.clone() } else { Vec::new() };
        addresses.sort();
        let key = (url.origin(), addresses, std::ptr::from_ref(trust).addr());
        if let Some(client) = self.open.lock().get(&key) {
            return Ok(client.clone());
        }
        let client = build(url, route, trust).map_err(|error| super::error_chain(&*error))?;
        self.open.lock().put(key, client.clone());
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
            let addresses: Vec<_> =
                addresses.into_iter().map(|ip| SocketAddr::new(ip, 0)).collect();
            builder.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses)
        }
        Route::Proxy(through) => {
            let mut proxy = Proxy::all(through.uri().to_string())?;
            if let Some(auth) = through.basic_auth() {
                proxy = proxy.custom_http_auth(auth.clone());
            }
            builder.proxy(proxy)
        }
    };
    Ok(builder.build()?)
}
