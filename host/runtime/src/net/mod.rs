//! The network: guests reach only the hosts that they are granted, and never hold a credential.
//!
//! The public items are for a program that uses the config's connections itself, as an agent does
//! for its MCP servers. [`Endpoint::open`](crate::Endpoint::open) is where that starts.

mod client;
mod connection;
mod connection_client;
mod egress;
mod failure;
mod mask;
mod program;
mod recorder;
mod request;
mod response;

use std::{collections::BTreeMap, net::IpAddr, path::Path, sync::Arc};

use self::{client::Clients, program::Program};
pub(crate) use self::{
    client::RootCerts,
    connection::{Connection, SCHEME},
    connection_client::max_message,
    egress::{BeforeNetwork, Egress},
    failure::Failure,
    recorder::{ExchangeRecorder, HttpRecorder, RecordedAnswer},
    response::Incoming,
};
pub use self::{connection_client::ConnectionClient, mask::Mask, program::Launcher};
use crate::{
    Error, Result,
    config::{Config, ConnectionConfig},
    names::{includes, suggestion},
    policy::{LOCALHOST, LOOPBACK, SecretCallback, SecretContext, parse_host},
};

/// What all of a host's calls share.
pub(crate) struct Network {
    /// The connections that have a `url`.
    connections: Vec<Connection>,
    /// The connections that have a `command`, which no guest can use.
    pub(crate) programs: BTreeMap<String, Arc<Program>>,

    names: BTreeMap<String, Vec<IpAddr>>,
    callback: Option<SecretCallback>,
    trust: Arc<RootCerts>,
    clients: Clients,
}

impl Network {
    pub(crate) fn new(config: &Config, callback: Option<SecretCallback>) -> Result<Self> {
        let trust = config.network.ca_file.as_deref().map(|file| RootCerts::default().with(file));
        let trust = trust.transpose().map_err(|why| Error::config(format!("[network]: {why}")))?;
        let trust = trust.unwrap_or_default();
        let mut connections = Vec::new();
        let mut programs = BTreeMap::new();
        for (name, own) in &config.connections {
            if let Some(command) = &own.command {
                programs.insert(name.clone(), Program::new(name, command, own)?.into());
            } else {
                connections.push(Connection::new(name, own, &trust)?);
            }
        }
        let names = config.network.names.iter().map(|(name, addresses)| match parse_host(name) {
            Some(url::Host::Domain(name)) => Ok((name, addresses.clone())),
            _ => Err(Error::config(format!("[network.names]: `{name}` is not a host's name"))),
        });
        let network = Self {
            connections,
            programs,

            names: names.collect::<Result<_>>()?,
            callback,
            trust: trust.into(),
            clients: Clients::default(),
        };
        match config.mcp.servers.iter().find(|name| !config.connections.contains_key(*name)) {
            Some(name) => Err(network.unknown(name).about("`servers` under [mcp]")),
            None => Ok(network),
        }
    }

    /// The names of all the config's connections.
    pub(crate) fn connection_names(&self) -> impl Iterator<Item = &str> {
        self.connections.iter().map(|any| &any.name).chain(self.programs.keys()).map(String::as_str)
    }

    pub(crate) fn unknown(&self, connection: &str) -> Error {
        let nearest = suggestion(connection, self.connection_names());
        Error::config(format!("the config has no [connections.{connection}]{nearest}"))
    }

    /// The connections that a list names.
    fn connections(&self, list: &[String]) -> impl Iterator<Item = &Connection> {
        self.connections.iter().filter(|connection| includes(list, &connection.name))
    }

    /// A tenant's own connections, and those of the config that have other names.
    pub(crate) fn visible_to<'a>(
        &'a self,
        own: &'a [Connection],
    ) -> impl Iterator<Item = &'a Connection> + Clone {
        own.iter()
            .chain(self.connections.iter().filter(|any| own.iter().all(|own| own.name != any.name)))
    }

    /// Makes a tenant's own connection.
    pub(crate) fn connect(&self, name: &str, config: &ConnectionConfig) -> Result<Connection> {
        Connection::new(name, config, &self.trust)
    }

    /// The authorities that all connections trust, and those of `ca_file`.
    pub(crate) fn trust_with(&self, ca_file: Option<&Path>) -> Result<Arc<RootCerts>, String> {
        match ca_file {
            Some(file) => self.trust.with(file).map(Arc::new),
            None => Ok(Arc::clone(&self.trust)),
        }
    }

    /// Fails if one of the connections in `list` lacks a secret.
    pub(crate) fn check(&self, list: &[String]) -> Result<()> {
        let check = |connection: &Connection| connection.check(self.has_callback());
        self.connections(list).try_for_each(check).map_err(Error::config)
    }

    pub(crate) fn has_callback(&self) -> bool {
        self.callback.is_some()
    }

    pub(crate) fn secret_context<'a>(
        &'a self,
        tenant: &'a str,
        member: Option<&'a str>,
    ) -> SecretContext<'a> {
        SecretContext { callback: self.callback.as_ref(), tenant, member }
    }

    /// The secrets of all connections, except those that a callback gives.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        let of_programs = self.programs.values().flat_map(|program| program.known_secrets());
        self.connections.iter().flat_map(Connection::known_secrets).chain(of_programs)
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

/// Joins the messages of `error` and of its sources with `: `. An HTTP library's own message seldom
/// says what happened.
pub fn error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let mut messages: Vec<_> = chain.map(ToString::to_string).collect();
    messages.dedup();
    messages.join(": ")
}
