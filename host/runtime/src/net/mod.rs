//! The network as guests get it: granted hosts only, and credentials that they never hold.

mod address;
mod client;
mod connection;
mod failure;
mod gate;
mod http;
mod link;
mod mask;
mod pattern;
mod response;
mod secret;

use std::{collections::BTreeMap, net::IpAddr};

pub(crate) use address::{Reach, reach};
pub(crate) use connection::{Connection, SCHEME};
pub(crate) use failure::Failure;
pub(crate) use gate::Gate;
pub use link::Link;
pub(crate) use mask::Mask;
pub use pattern::HostPattern;
pub(crate) use pattern::{Destination, parse_host};
pub(crate) use response::Incoming;
pub use secret::SecretRequest;
pub(crate) use secret::{Asker, SecretCallback, Template};

use self::{
    client::{Clients, Trust},
    pattern::{LOCALHOST, LOOPBACK},
};
use crate::{
    Error, Result,
    config::{Config, ConnectionConfig},
    grant::includes,
    tenant::Tenancy,
};

/// What all of a host's calls share.
pub(crate) struct Network {
    connections: Vec<Connection>,
    names: BTreeMap<String, Vec<IpAddr>>,
    callback: Option<SecretCallback>,
    trust: Trust,
    clients: Clients,
}

impl Network {
    pub(crate) fn new(config: &Config, callback: Option<SecretCallback>) -> Result<Self> {
        let trust = config.network.ca_file.as_deref().map(|file| Trust::default().with(file));
        let trust = trust.transpose().map_err(|why| Error::config(format!("[network]: {why}")))?;
        let trust = trust.unwrap_or_default();
        let connections =
            config.connections.iter().map(|(name, own)| Connection::new(name, own, &trust));
        let connections = connections.collect::<Result<_>>()?;
        let names = config.network.names.iter().map(|(name, addresses)| match parse_host(name) {
            Some(url::Host::Domain(name)) => Ok((name, addresses.clone())),
            _ => Err(Error::config(format!("[network.names]: `{name}` is not a host's name"))),
        });
        Ok(Self {
            connections,
            names: names.collect::<Result<_>>()?,
            callback,
            trust,
            clients: Clients::default(),
        })
    }

    /// The connections that a list names.
    fn connections(&self, list: &[String]) -> impl Iterator<Item = &Connection> {
        self.connections.iter().filter(|connection| includes(list, &connection.name))
    }

    /// A tenant's own connections, and those of the config that have other names.
    pub(crate) fn in_sight_of<'a>(
        &'a self,
        tenancy: Option<&'a Tenancy>,
    ) -> impl Iterator<Item = &'a Connection> + Clone {
        let own = tenancy.map_or(&[][..], |tenancy| &tenancy.connections);
        own.iter()
            .chain(self.connections.iter().filter(|any| own.iter().all(|own| own.name != any.name)))
    }

    /// Makes one that is not the config's.
    pub(crate) fn connect(&self, name: &str, config: &ConnectionConfig) -> Result<Connection> {
        Connection::new(name, config, &self.trust)
    }

    /// Says which secret one of these connections lacks.
    pub(crate) fn check(&self, list: &[String]) -> Result<()> {
        let check = |connection: &Connection| connection.check(self.has_callback());
        self.connections(list).try_for_each(check).map_err(Error::config)
    }

    pub(crate) fn has_callback(&self) -> bool {
        self.callback.is_some()
    }

    pub(crate) fn asker<'a>(&'a self, tenant: &'a str, member: Option<&'a str>) -> Asker<'a> {
        Asker { callback: self.callback.as_ref(), tenant, member }
    }

    /// The secrets of all connections, but for those that a callback gives.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.connections.iter().flat_map(Connection::known_secrets)
    }

    async fn resolve(&self, name: &str) -> Result<Vec<IpAddr>, String> {
        let found = match self.names.get(name) {
            _ if name == LOCALHOST => Ok(LOOPBACK.into()),
            Some(addresses) => Ok(addresses.clone()),
            None => (tokio::net::lookup_host((name, 0)).await)
                .map(|found| found.map(|address| address.ip().to_canonical()).collect()),
        };
        match found {
            Ok(addresses) if !addresses.is_empty() => Ok(addresses),
            Ok(_) => Err(format!("{name} has no address")),
            Err(error) => Err(format!("can't find {name}: {error}")),
        }
    }
}

/// An error with its causes, which is where HTTP libraries say what happened.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let mut words = Vec::from_iter(chain.map(ToString::to_string));
    words.dedup();
    words.join(": ")
}
