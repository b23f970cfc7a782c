//! The host's own use of a connection, such as that of an agent's MCP servers.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use http::{Request, Response};

use super::{Egress, Failure, Incoming};
use crate::{Error, ErrorKind, Result, policy::Limits};

/// The most bytes of one message from a server. That leaves room for a result in base64 or twice over.
pub(crate) fn max_message(limits: &Limits) -> usize {
    let result = limits.result.0;
    usize::try_from(result.saturating_mul(3).saturating_add(16 << 20)).unwrap_or(usize::MAX)
}

/// The way to a connection's URL, under the checks and the masking that a guest's requests get.
#[derive(Clone)]
pub struct ConnectionClient {
    egress: Arc<Egress>,
    url: Arc<str>,
    max_body: usize,
}

impl ConnectionClient {
    pub(crate) fn new(egress: Egress, url: &str) -> Self {
        Self { max_body: max_message(&egress.limits), egress: egress.into(), url: url.into() }
    }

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
        let response = self.egress.send_whole(request).await.map_err(failed)?;
        Ok(response
            .map(|body| futures_util::stream::try_unfold((body, self.max_body), next).boxed()))
    }
}
