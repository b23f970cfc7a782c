//! Outgoing `wasi:http`.

use std::sync::Arc;

use futures_util::stream;
use http::{Request, Response, uri::Scheme};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use super::{Capture, Guest};
use crate::net::{Egress, Failure, SCHEME};

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

pub(super) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks {
    /// None outside a call.
    egress: Option<Arc<Egress>>,
    capture: Capture,
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let http = self.wasi.http.take().unwrap_or_else(|| {
            let hooks = Hooks { egress: self.egress(), capture: self.capture().clone() };
            Box::new(Http { context: WasiHttpCtx::new(), hooks })
        });
        let Http { context, hooks } = &mut **self.wasi.http.insert(http);
        WasiHttpCtxView { ctx: context, hooks, table: &mut self.table }
    }
}

impl WasiHttpHooks for Hooks {
    fn is_supported_scheme(&mut self, scheme: &Scheme) -> bool {
        ["http", "https", SCHEME].contains(&scheme.as_str())
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let egress = self.egress.clone();
        let capture = self.capture.clone();
        // The one case of `error-code` that can say why. Not every guest passes that on.
        let explained = move |why: Failure| {
            let why = why.to_string();
            capture.refused(why.clone());
            Error::InternalError(Some(why))
        };
        Box::new(async move {
            let egress = egress.ok_or(Error::HttpRequestDenied)?;
            let response =
                egress.send(request, options.unwrap_or_default()).await.map_err(&explained)?;
            let response = response.map(|body| {
                let frames = stream::try_unfold((body, explained), |(mut body, explained)| async {
                    let bytes = body.next().await.map_err(&explained)?;
                    Ok(bytes.map(|bytes| (Frame::data(bytes), (body, explained))))
                });
                StreamBody::new(futures_util::StreamExt::fuse(frames)).boxed_unsync()
            });
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}
