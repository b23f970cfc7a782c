//! Recording HTTP exchanges for a test case, and answering requests from one.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};

/// A recorded response, and the error that followed its body.
pub(crate) type RecordedAnswer = (Response<Bytes>, Option<String>);

/// Sees each request of a call that is recorded or replayed.
pub(crate) trait HttpRecorder: Send + Sync {
    /// In a replay, returns the recorded answer to `request`.
    fn answer(&self, request: &Request<Bytes>) -> Result<RecordedAnswer, String>;

    /// Starts to record an exchange.
    fn record(self: Arc<Self>, request: &Request<Bytes>) -> Box<dyn ExchangeRecorder>;
}

/// Records the response to one request as it arrives.
pub(crate) trait ExchangeRecorder: Send + Sync {
    fn head(&self, status: u16, headers: &HeaderMap);
    fn body(&self, bytes: &[u8]);
    fn failure(&self, why: &str);
}
