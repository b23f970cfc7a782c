//! The host's own use of a connection, such as that of an agent's MCP servers.

use std::sync::Arc;

use crate::{
    Error, ErrorKind, Result,
    call::Caller,
    host::Host,
    net::{ConnectionClient, Launcher, max_message},
    policy::{Grantee, Member, Rights},
};

/// Where a connection leads, for one member or for none.
pub enum Endpoint {
    /// It has a `url`.
    Http(ConnectionClient),
    /// It has a `command`.
    Program(Launcher),
}

impl Endpoint {
    /// The error is [`Denied`](ErrorKind::Denied) if the rights of the member or their tenant
    /// leave the connection out.
    pub fn new(host: &Host, connection: &str, member: Option<Arc<Member>>) -> Result<Self> {
        let services = &host.services;
        let caller = Caller::identify(services, &host.principal.for_call(member)?)?;
        let mut visible = services.network.visible_to(caller.connections());
        let Some(found) = visible.find(|any| any.name == connection) else {
            return Self::program(host, connection, caller.member.as_deref());
        };
        let rights = Rights { connections: vec![connection.into()], ..Rights::default() };
        let grantee = Grantee {
            tool: connection.into(),
            plugin: "native".into(),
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
