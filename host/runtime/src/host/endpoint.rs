//! The host's own use of a connection, such as that of an agent's MCP servers.

use std::sync::Arc;

use crate::{
    Error, ErrorKind, Result,
    call::Caller,
    host::Host,
    net::{ConnectionClient, Launcher, max_message},
    plugin::NATIVE,
    policy::{Grantee, Member, Rights},
};

/// One of the config's or the tenant's connections, opened for your program's own use.
pub enum Endpoint {
    /// It has a `url`.
    Http(ConnectionClient),
    /// It has a `command`.
    Program(Launcher),
}

impl Endpoint {
    /// Checks that the config or the host's tenant has a connection of this name.
    ///
    /// # Errors
    /// [`Config`](ErrorKind::Config), with the nearest name.
    pub fn check(host: &Host, connection: &str) -> Result<()> {
        let network = &host.services.network;
        let caller = host.caller()?;
        if network.programs.contains_key(connection)
            || network.visible_to(caller.connections()).any(|any| any.name == connection)
        {
            return Ok(());
        }
        Err(network.unknown(connection))
    }

    /// Opens a connection for the host's tenant, and for `member` if there is one.
    ///
    /// # Errors
    /// As [`Endpoint::check`]. [`Denied`](ErrorKind::Denied) if the rights of the member or the
    /// tenant leave the connection out, and [`NotSupported`](ErrorKind::NotSupported) for a program
    /// unless the tenant is `local`.
    pub fn open(host: &Host, connection: &str, member: Option<Arc<Member>>) -> Result<Self> {
        let services = &host.services;
        let caller = Caller::identify(services, &host.principal.for_call(member)?)?;
        let mut visible = services.network.visible_to(caller.connections());
        let Some(found) = visible.find(|any| any.name == connection) else {
            return Self::program(host, connection, caller.member.as_deref());
        };
        let rights = Rights { connections: vec![connection.into()], ..Rights::default() };
        let grantee = Grantee {
            tool: connection.into(),
            plugin: NATIVE.into(),
            table: format!("connections.{connection}"),
            read_only: false,
            requests: rights.clone(),
            allowed: rights,
        };
        let grant = caller.grant(grantee.into(), services);
        grant.check_quietly(found.permission()).map_err(Error::denied)?;
        Ok(Self::Http(ConnectionClient::new(caller.egress(grant, services), found.url.as_str())))
    }

    fn program(host: &Host, connection: &str, member: Option<&Member>) -> Result<Self> {
        let network = &host.services.network;
        let program =
            network.programs.get(connection).ok_or_else(|| network.unknown(connection))?;
        if let Some(member) = member.filter(|member| !member.may_use_connection(connection)) {
            let name = member.name();
            return Err(Error::denied(format!("the member `{name}` may not use `{connection}`")));
        }
        if !host.is_local() {
            let why = "it is a program of this machine, and those are for the tenant `local` only";
            return Err(Error::new(ErrorKind::NotSupported, why));
        }
        Ok(Self::Program(Launcher {
            network: Arc::clone(network),
            program: Arc::clone(program),
            tenant: host.principal.tenant.clone(),
            member: member.map(|member| member.name().into()),
            state_dir: host.services.state_dir.clone(),
            max_message: max_message(host.services.limits()),
        }))
    }
}
