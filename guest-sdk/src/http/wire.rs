//! One exchange over `wasi:http`.

use std::fmt::Write;

use wasip2::{
    http::{
        outgoing_handler,
        types::{
            ErrorCode, Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, RequestOptions,
            Scheme, http_error_code,
        },
    },
    io::streams::{InputStream, OutputStream, StreamError},
};

use super::{Error, Request, Response, Result};

/// The stream is its parent's child, and has to be dropped first.
pub(super) struct Body {
    stream: InputStream,
    _parent: IncomingBody,
}

impl Body {
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        while !buffer.is_empty() {
            match self.stream.blocking_read(buffer.len() as u64) {
                Ok(bytes) if bytes.is_empty() => {}
                Ok(bytes) => {
                    buffer[..bytes.len()].copy_from_slice(&bytes);
                    return Ok(bytes.len());
                }
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(error)) => {
                    return Err(http_error_code(&error).map_or_else(
                        || {
                            Error(
                                error
                                    .to_debug_string()
                                    .trim_start_matches("internal error: ")
                                    .into(),
                            )
                        },
                        explain,
                    ));
                }
            }
        }
        Ok(0)
    }
}

pub(super) fn send(request: &Request) -> Result<Response> {
    let (outgoing, options) = (prepare(request)?, RequestOptions::new());
    if request.is_download {
        options.set_between_bytes_timeout(Some(u64::MAX)).map_err(broken)?;
    }
    let body = outgoing.body().map_err(broken)?;
    let pending = outgoing_handler::handle(outgoing, Some(options)).map_err(explain)?;
    // If the body is not taken, the response says why.
    if write_all(body.write().map_err(broken)?, &request.body).is_ok() {
        drop(OutgoingBody::finish(body, None));
    } else {
        drop(body);
    }
    pending.subscribe().block();
    let response = pending.get().ok_or(()).flatten().map_err(broken)?.map_err(explain)?;
    let text =
        |(name, value): (String, Vec<u8>)| (name, String::from_utf8_lossy(&value).into_owned());
    let headers = response.headers().entries().into_iter().map(text).collect();
    let parent = response.consume().map_err(broken)?;
    let body = Body { stream: parent.stream().map_err(broken)?, _parent: parent };
    Ok(Response { status: response.status(), url: request.url.clone(), headers, body })
}

fn prepare(Request { method, url, headers, .. }: &Request) -> Result<OutgoingRequest> {
    let fields = Fields::new();
    for (name, value) in headers {
        fields.append(name, value.as_bytes()).map_err(|_| {
            Error(format!(
                "the header {name:?} is the host's to set, or has a character that headers can't"
            ))
        })?;
    }
    let malformed = |()| {
        Error(format!(
            "`{url:.200}` is not a URL like https://example.com/path or connection://NAME/path"
        ))
    };
    let whole = url.trim().split('#').next().unwrap_or_default();
    let (scheme, rest) = whole.split_once("://").ok_or(()).map_err(malformed)?;
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        "connection" => Scheme::Other("connection".into()),
        _ => return Err(malformed(())),
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let path = escape(path, |byte| byte.is_ascii_graphic() && !b"\"<>`".contains(&byte));
    let root = if path.starts_with('/') { "" } else { "/" };

    let request = OutgoingRequest::new(fields);
    (request.set_method(&Method::Other(method.clone())))
        .map_err(|()| Error(format!("{method:?} is not a method, such as GET or POST")))?;
    (request.set_scheme(Some(&scheme)))
        .and_then(|()| request.set_authority(Some(authority)))
        .and_then(|()| request.set_path_with_query(Some(&[root, &path].concat())))
        .map_err(malformed)?;
    Ok(request)
}

fn write_all(stream: OutputStream, mut bytes: &[u8]) -> std::result::Result<(), StreamError> {
    while !bytes.is_empty() {
        stream.subscribe().block();
        let (now, later) = bytes.split_at(bytes.len().min(stream.check_write()? as usize));
        if !now.is_empty() {
            stream.write(now)?;
        }
        bytes = later;
    }
    Ok(())
}

/// Percent-encodes the bytes that are not `plain`.
pub(super) fn escape(text: &str, plain: impl Fn(u8) -> bool) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        let _infallible = if plain(byte) {
            escaped.write_char(byte.into())
        } else {
            write!(escaped, "%{byte:02X}")
        };
        escaped
    })
}

fn explain(code: ErrorCode) -> Error {
    match code {
        ErrorCode::InternalError(Some(why)) => Error(why),
        other => Error(format!("the request failed: {other:?}")),
    }
}

fn broken((): ()) -> Error {
    Error("the host does not keep to wasi:http".into())
}
