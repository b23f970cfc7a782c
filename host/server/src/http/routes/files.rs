//! Files and spills, streamed.

use std::{ops::Range, sync::Arc};

use axum::{
    Extension,
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use http_range_header::{RangeUnsatisfiableError, parse_range_header};
use serde::Deserialize;
use toolcell::{Reader, SpillRef};
use utoipa::IntoParams;

use super::Binary;
use crate::{
    error::{HttpError, Result},
    http::{app::App, caller::Caller},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct FileQuery {
    /// Absolute, or from `/workspace`.
    path: String,
}

/// Download a file, as it is when the request arrives
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/file",
    params(FileQuery, ("Range" = Option<String>, Header, nullable = false, description = "One range of bytes")),
    responses((status = OK, body = Binary, content_type = "application/octet-stream"), (status = PARTIAL_CONTENT, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn download(
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Query(query): Query<FileQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let reader = caller.sandbox(&sandbox).await?.files().open(&query.path).await?;
    Ok(respond(reader, &headers))
}

/// Download a result that was too large for a model
#[utoipa::path(get, path = "/v1/spills/{spill}",
    params(("spill" = String, Path, description = "What follows the slash in its ref"), ("Range" = Option<String>, Header, nullable = false, description = "One range of bytes")),
    responses((status = OK, body = Binary, content_type = "application/octet-stream"), (status = PARTIAL_CONTENT, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn read_spill(
    Extension(caller): Extension<Arc<Caller>>,
    Path(spill): Path<String>,
    headers: HeaderMap,
) -> Result<Response> {
    let reader = caller.host.spills().open(&spill_ref(&spill)?).await?;
    Ok(respond(reader, &headers))
}

fn spill_ref(id: &str) -> toolcell::Result<SpillRef> {
    Ok(SpillRef::named(id)?)
}

enum Requested {
    Whole,
    Part(Range<u64>),
    Unsatisfiable,
}

/// A `Range` that is malformed, or has several parts, gets the whole, as HTTP allows.
fn requested_range(headers: &HeaderMap, size: u64) -> Requested {
    let Some(text) = headers.get(header::RANGE).and_then(|range| range.to_str().ok()) else {
        return Requested::Whole;
    };
    match parse_range_header(text).and_then(|ranges| ranges.validate(size)).as_deref() {
        Ok([range]) if size > 0 => Requested::Part(*range.start()..range.end() + 1),
        Err(RangeUnsatisfiableError::Unsatisfiable) => Requested::Unsatisfiable,
        _ => Requested::Whole,
    }
}

fn respond(reader: Reader, headers: &HeaderMap) -> Response {
    let size = reader.size();
    match requested_range(headers, size) {
        Requested::Whole => stream_range(reader, 0..size),
        Requested::Part(range) => {
            let content_range = format!("bytes {}-{}/{size}", range.start, range.end - 1);
            let headers = [(header::CONTENT_RANGE, content_range)];
            (StatusCode::PARTIAL_CONTENT, headers, stream_range(reader, range)).into_response()
        }
        Requested::Unsatisfiable => {
            let message = format!("the range lies outside its {size} bytes");
            let error = HttpError::new(StatusCode::RANGE_NOT_SATISFIABLE, message);
            ([(header::CONTENT_RANGE, format!("bytes */{size}"))], error).into_response()
        }
    }
}

fn stream_range(reader: Reader, range: Range<u64>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    let length = [(header::CONTENT_LENGTH, range.end - range.start)];
    (headers, length, Body::from_stream(reader.into_stream(range))).into_response()
}

/// Upload a file, whole or not at all, and make its directories
#[utoipa::path(put, path = "/v1/sandboxes/{sandbox}/file", params(FileQuery), request_body(content = Binary, content_type = "application/octet-stream"), responses((status = NO_CONTENT)))]
pub(super) async fn upload(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(sandbox): Path<String>,
    Query(query): Query<FileQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode> {
    let sandbox = caller.sandbox(&sandbox).await?;
    let mut upload = sandbox.files().upload(&query.path).await?;
    let limit = app.settings.upload_size.0;
    let announced = headers.get(header::CONTENT_LENGTH);
    if let Some(size) = announced.and_then(|size| size.to_str().ok()?.parse().ok()) {
        check_size(size, limit)?;
    }
    let mut chunks = body.into_data_stream();
    let mut size = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|error| HttpError::invalid(format!("the body broke off: {error}")))?;
        size += chunk.len() as u64;
        check_size(size, limit)?;
        upload.write(&chunk).await?;
    }
    upload.finish().await?;
    Ok(StatusCode::NO_CONTENT)
}

fn check_size(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        let message =
            format!("the file is larger than {limit} bytes (`upload_size` under [server])");
        return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(())
}
