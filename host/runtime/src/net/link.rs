//! The host's own use of a connection, such as that of an agent's MCP servers.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use http::{Request, Response};

use super::{Failure, Gate, Incoming, Launcher};
use crate::{
    Error, ErrorKind, Host, Member, NativeTool, Output, Result,
    grant::{Grant, Need, Rights},
    lent::denied,
};

/// Where a connection leads, for one member or for none.
pub enum Endpoint {
    /// It has a `url`.
    Http(Link),
    /// It has a `command`.
    Program(Launcher),
}

impl Endpoint {
    /// The error is [`Denied`](ErrorKind::Denied) if the rights of the member or their tenant
    /// leave the connection out.
    pub fn new(host: &Host, connection: &str, member: Option<Arc<Member>>) -> Result<Self> {
        let network = &host.shared.network;
        let tenancy = host.find_tenancy()?;
        let found = network.in_sight_of(tenancy.as_deref()).find(|any| any.name == connection);
        let Some(found) = found else { return Self::program(host, connection, member.as_deref()) };
        let tool =
            NativeTool::new(connection, "", true.into(), |_| async { Ok(Output::default()) });
        let rights = Rights { connections: vec![connection.into()], ..Rights::default() };
        let tool = tool.into_tool(rights, host.shared.engine.limits());
        let grant = Grant::unchecked(tool, tenancy.clone(), member);
        grant.judge(Need::Connection(found)).map_err(denied)?;
        let gate = Gate::of(host, grant, host.shared.engine.shared_limits());
        Ok(Self::Http(Link {
            gate: gate.into(),
            url: found.url.as_str().into(),
            max_body: max_message(host),
        }))
    }

    fn program(host: &Host, connection: &str, member: Option<&Member>) -> Result<Self> {
        let network = &host.shared.network;
        let program =
            network.programs.get(connection).ok_or_else(|| network.unknown(connection))?;
        if let Some(member) = member.filter(|member| !member.may_use_connection(connection)) {
            let name = member.name();
            return Err(denied(format!("the member `{name}` may not use `{connection}`")));
        }
        if !host.tenant.is_local() {
            let why = "it is a program of this machine, and those are for the tenant `local` only";
            return Err(Error::new(ErrorKind::NotSupported, why));
        }
        Ok(Self::Program(Launcher {
            host: host.clone(),
            program: Arc::clone(program),
            member: member.map(|member| member.name().into()),
        }))
    }
}

/// The most bytes of one message from a server. That leaves room for a result in base64 or twice over.
pub(super) fn max_message(host: &Host) -> usize {
    let result = host.shared.engine.limits().result.0;
    usize::try_from(result.saturating_mul(3).saturating_add(16 << 20)).unwrap_or(usize::MAX)
}

/// The way to a connection's URL, under the checks and the masking that a guest's requests get.
#[derive(Clone)]
pub struct Link {
    gate: Arc<Gate>,
    url: Arc<str>,
    max_body: usize,
}

impl Link {
    /// The connection's.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The body comes as it is asked for.
    pub async fn send(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<BoxStream<'static, Result<Bytes>>>> {
        let failed = |why: Failure| Error::new(ErrorKind::Tool, why.to_string());
        let next = move |(mut body, room): (Incoming, usize)| async move {
            let Some(bytes) = body.next().await.map_err(failed)? else { return Ok(None) };
            match room.checked_sub(bytes.len()) {
                Some(room) => Ok(Some((bytes, (body, room)))),
                None => Err(Error::new(
                    ErrorKind::Tool,
                    "its answer is far larger than `limits.result`",
                )),
            }
        };
        let response = self.gate.send_whole(request).await.map_err(failed)?;
        Ok(response
            .map(|body| futures_util::stream::try_unfold((body, self.max_body), next).boxed()))
    }
}
