//! Requests of the host's own, such as those to an agent's MCP servers.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use http::{Request, Response};

use super::{Failure, Gate, Incoming};
use crate::{
    Error, ErrorKind, Host, Member, NativeTool, Output, Result,
    grant::{Grant, Need, Rights},
    lent::denied,
};

/// A member's way to one connection, under the checks and the masking that a guest's requests get.
#[derive(Clone)]
pub struct Link(Arc<Gate>);

impl Link {
    /// Fails if the member or their tenant may not use it.
    pub fn new(host: &Host, connection: &str, member: Arc<Member>) -> Result<Self> {
        let connections = vec![connection.to_owned()];
        let tenancy = host.find_tenancy()?;
        let found =
            host.shared.network.in_sight_of(tenancy.as_deref()).find(|any| any.name == connection);
        let tool =
            NativeTool::new(connection, "", true.into(), |_| async { Ok(Output::default()) });
        let rights = Rights { connections, ..Rights::default() };
        let grant = Grant::unchecked(
            tool.into_tool(rights, host.shared.engine.limits()),
            tenancy.clone(),
            Some(member),
        );
        found.map_or(Ok(()), |found| grant.judge(Need::Connection(found))).map_err(denied)?;
        Ok(Self(Gate::of(host, grant, host.shared.engine.shared_limits()).into()))
    }

    /// The body comes as it is asked for.
    pub async fn send(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<BoxStream<'static, Result<Bytes>>>> {
        let failed = |why: Failure| Error::new(ErrorKind::Tool, why.to_string());
        Ok(self.0.send_whole(request).await.map_err(failed)?.map(|body| {
            let next = move |mut body: Incoming| async move {
                Ok(body.next().await.map_err(failed)?.map(|bytes| (bytes, body)))
            };
            futures_util::stream::try_unfold(body, next).boxed()
        }))
    }
}
