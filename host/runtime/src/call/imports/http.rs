//! `toolcell:plugin/http`.

use std::time::Duration;

use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{DEFAULT_FORBIDDEN_HEADERS, RequestOptions};

use super::{
    Guest,
    bindings::toolcell::plugin::http::{Error, Host, Request, Response},
    outside_a_call,
};
use crate::net::{Egress, Failure};

impl Host for Guest {
    async fn send(&mut self, request: Request) -> wasmtime::Result<Result<Response, Error>> {
        let egress = self.egress().ok_or_else(outside_a_call)?;
        let too_large = Failure::Limit(self.limiter.exceeded("the response").to_string());
        let response = exchange(&egress, request, self.limiter.capacity()).await;
        Ok(response.and_then(|whole| whole.ok_or(too_large)).map_err(|failure| match failure {
            Failure::Denied(why) => Error::Denied(why),
            Failure::Invalid(why) => Error::Invalid(why),
            Failure::TimedOut(why) => Error::TimedOut(why),
            Failure::Limit(why) => Error::Limit(why),
            Failure::Other(why) => Error::Other(why),
        }))
    }
}

/// None if the body has more than `most` bytes.
async fn exchange(
    egress: &Egress,
    request: Request,
    most: u64,
) -> Result<Option<Response>, Failure> {
    let Request { method, url, headers, body, is_download } = request;
    let parsed = url::Url::parse(url.trim())
        .ok()
        .filter(|url| ["http", "https", crate::net::SCHEME].contains(&url.scheme()));
    let url = parsed.ok_or_else(|| {
        Failure::Invalid(format!(
            "`{url:.200}` is not a URL like https://example.com/path or connection://NAME/path"
        ))
    })?;
    let mut builder = http::Request::builder().method(method.as_str()).uri(url.as_str());
    for (name, value) in headers {
        builder = builder.header(name, value);
    }
    let request = builder.body(Full::from(body).map_err(Into::into).boxed_unsync());
    let mut request =
        request.map_err(|error| Failure::Invalid(format!("the request is malformed: {error}")))?;
    request.headers_mut().remove(http::header::CONTENT_LENGTH);
    if let Some(name) =
        DEFAULT_FORBIDDEN_HEADERS.iter().find(|name| request.headers().contains_key(*name))
    {
        return Err(Failure::Invalid(format!("the header {name:?} is the host's to set")));
    }

    let between_bytes_timeout = is_download.then_some(Duration::MAX);
    let options = RequestOptions { between_bytes_timeout, ..RequestOptions::default() };
    let (head, mut incoming) = egress.send(request, options).await?.into_parts();
    let mut body = Vec::new();
    while let Some(bytes) = incoming.next().await? {
        if (body.len() + bytes.len()) as u64 > most {
            return Ok(None);
        }
        body.extend_from_slice(&bytes);
    }
    let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let headers =
        head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
    Ok(Some(Response { status: head.status.as_u16(), headers, body }))
}
