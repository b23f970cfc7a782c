//! Files and spills, streamed.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use http_range_header::{RangeUnsatisfiableError, parse_range_header};
use serde::Deserialize;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use toolcell::{
    Access,
    layers::{HostExt, Reader, write_from},
};
use utoipa::IntoParams;

use super::{App, Binary, Caller, Failure, Result};

const PIECE: u64 = 256 << 10;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Which {
    /// Absolute, or from `/workspace`.
    path: String,
}

/// Download a file, as it is when the request arrives
#[utoipa::path(get, path = "/v1/sandboxes/{sandbox}/file",
    params(Which, ("Range" = Option<String>, Header, nullable = false, description = "One range of bytes")),
    responses((status = OK, body = Binary, content_type = "application/octet-stream"), (status = PARTIAL_CONTENT, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn download(
    Extension(caller): Extension<Caller>,
    Path(sandbox): Path<String>,
    Query(which): Query<Which>,
    headers: HeaderMap,
) -> Result<Response> {
    Ok(send(
        &caller,
        Reader::of_file(&caller.sandbox(&sandbox, Access::Read).await?, which.path).await?,
        &headers,
    ))
}

/// Download a result that was too large for a model
#[utoipa::path(get, path = "/v1/spills/{spill}",
    params(("spill" = String, Path, description = "What follows the slash in its ref"), ("Range" = Option<String>, Header, nullable = false, description = "One range of bytes")),
    responses((status = OK, body = Binary, content_type = "application/octet-stream"), (status = PARTIAL_CONTENT, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn read_spill(
    Extension(caller): Extension<Caller>,
    Path(spill): Path<String>,
    headers: HeaderMap,
) -> Result<Response> {
    caller.need(Access::Read)?;
    Ok(send(&caller, Reader::of_spill(&caller.host, &spill).await?, &headers))
}

/// A `Range` that is malformed, or has several parts, gets the whole, as HTTP allows.
fn send(caller: &Caller, reader: Reader, headers: &HeaderMap) -> Response {
    let (size, asked) =
        (reader.size(), headers.get(header::RANGE).and_then(|range| range.to_str().ok()));
    let ranges =
        asked.map(|asked| parse_range_header(asked).and_then(|ranges| ranges.validate(size)));
    let (status, range) = match &ranges {
        Some(Ok(ranges))
            if let [range] = &ranges[..]
                && size > 0 =>
        {
            (StatusCode::PARTIAL_CONTENT, *range.start()..range.end() + 1)
        }
        Some(Err(RangeUnsatisfiableError::Unsatisfiable)) => {
            let failure = Failure::new(
                StatusCode::RANGE_NOT_SATISFIABLE,
                format!("the range lies outside its {size} bytes"),
            );
            return ([(header::CONTENT_RANGE, format!("bytes */{size}"))], failure).into_response();
        }
        _ => (StatusCode::OK, 0..size),
    };
    let (start, end) = (range.start, range.end);
    caller.count(0, (end - start) as usize);
    let pieces = stream::try_unfold((reader, start), move |(mut reader, at)| async move {
        let piece = reader.read(at, PIECE.min(end - at)).await?;
        let next = at + piece.len() as u64;
        Ok::<_, toolcell::Error>((!piece.is_empty()).then_some((piece, (reader, next))))
    });
    let kinds = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    let mut response =
        (status, kinds, [(header::CONTENT_LENGTH, end - start)], Body::from_stream(pieces))
            .into_response();
    if status == StatusCode::PARTIAL_CONTENT {
        let span = HeaderValue::try_from(format!("bytes {start}-{}/{size}", end - 1));
        response.headers_mut().extend(span.map(|span| (header::CONTENT_RANGE, span)));
    }
    response
}

/// Upload a file, whole or not at all, and make its directories
#[utoipa::path(put, path = "/v1/sandboxes/{sandbox}/file", params(Which), request_body(content = Binary, content_type = "application/octet-stream"), responses((status = NO_CONTENT)))]
pub(super) async fn upload(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(sandbox): Path<String>,
    Query(which): Query<Which>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode> {
    let (sandbox, limit) =
        (caller.sandbox(&sandbox, Access::Write).await?, app.settings.upload_size.0);
    let check = |size: u64| match size > limit {
        true => Err(Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the file is larger than {limit} bytes (`upload_size` under [server])"),
        )),
        false => Ok(size),
    };
    check(
        headers
            .get(header::CONTENT_LENGTH)
            .and_then(|size| size.to_str().ok()?.parse().ok())
            .unwrap_or(0),
    )?;
    // It waits on disk until it is whole, so that a slow client keeps no lock on the sandbox.
    let failed = |error: std::io::Error| {
        Failure::new(StatusCode::INTERNAL_SERVER_ERROR, format!("can't take an upload: {error}"))
    };
    let spool = app
        .host
        .state_dir()
        .map_or_else(tempfile::tempfile, tempfile::tempfile_in)
        .map_err(failed)?;
    let (mut spool, mut pieces, mut size) =
        (tokio::fs::File::from_std(spool), body.into_data_stream(), 0);
    while let Some(piece) = pieces.next().await {
        let piece =
            piece.map_err(|error| Failure::invalid(format!("the body broke off: {error}")))?;
        size = check(size + piece.len() as u64)?;
        spool.write_all(&piece).await.map_err(failed)?;
    }
    spool.flush().await.and(spool.rewind().await).map_err(failed)?;
    write_from(&sandbox, &which.path, spool).await?;
    caller.count(size as usize, 0);
    Ok(StatusCode::NO_CONTENT)
}
