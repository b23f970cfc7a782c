//! The host's own use of a connection, such as that of an agent's MCP servers.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream::BoxStream};
use http::{Request, Response};

use super::{Egress, Failure, Incoming};
use crate::{Error, ErrorKind, Result, policy::Limits};

/// The largest message to accept from a server. It leaves room for a result of the largest size that
/// is in base64, or is sent twice.
pub(crate) fn max_message(limits: &Limits) -> usize {
    let result = limits.result.0;
    usize::try_from(result.saturating_mul(3).saturating_add(16 << 20)).unwrap_or(usize::MAX)
}

/// Sends requests to a connection's URL, with the credentials, checks and masking that a guest's
/// requests get. Cheap to clone.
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

    /// The connection's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Sends a request. The body of the response is read as the stream is polled.
    ///
    /// # Errors
    /// [`Tool`](ErrorKind::Tool) if the request is refused, fails or passes a limit.
    pub fn send(
        &self,
        request: Request<Bytes>,
    ) -> BoxFuture<'_, Result<Response<BoxStream<'static, Result<Bytes>>>>> {
        let failed = |why: Failure| Error::new(ErrorKind::Tool, why.to_string()).with_source(why);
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
        Box::pin(async move {
            let response = self.egress.send_whole(request).await.map_err(failed)?;
            Ok(response
                .map(|body| futures_util::stream::try_unfold((body, self.max_body), next).boxed()))
        })
    }
}
