//! `/v1/attachments`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    extract::{Path, Query},
    http::StatusCode,
};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio_util::io::StreamReader;
use toolcell_agent::{AttachmentState, Upload};
use utoipa::{IntoParams, ToSchema};

use super::Binary;
use crate::{error::Result, http::caller::Caller};

#[derive(Serialize, ToSchema)]
pub(super) struct Attachment {
    id: String,
    file_name: String,
    media_type: String,
    size: u64,
    sha256: String,
    /// `received`, `ready`, `promoted`, `discarded` or `expired`.
    #[schema(value_type = String)]
    state: AttachmentState,
    expires_at: u64,
}

impl From<toolcell_agent::Attachment> for Attachment {
    fn from(attachment: toolcell_agent::Attachment) -> Self {
        Self {
            id: attachment.id,
            file_name: attachment.file_name,
            media_type: attachment.media_type,
            size: attachment.size,
            sha256: attachment.sha256,
            state: attachment.state,
            expires_at: attachment.expires_at,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct UploadQuery {
    file_name: String,
    /// Default: what its name and content say.
    media_type: Option<String>,
    /// The conversation of the session that it is for, if that session has one.
    conversation: Option<String>,
    /// What it is called where it comes from. The same again is not stored twice.
    source: Option<String>,
    /// What its SHA-256 must be.
    sha256: Option<String>,
}

/// Store a file, for a later message
#[utoipa::path(post, path = "/v1/attachments", params(UploadQuery), request_body(content = Binary, content_type = "application/octet-stream"), responses((status = CREATED, body = Attachment)))]
pub(super) async fn create_attachment(
    Extension(caller): Extension<Arc<Caller>>,
    Query(query): Query<UploadQuery>,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    let mut upload =
        Upload::new(query.file_name).conversation(query.conversation.unwrap_or_default());
    if let Some(media_type) = query.media_type {
        upload = upload.media_type(media_type);
    }
    if let Some(source) = query.source {
        upload = upload.source(source);
    }
    if let Some(sha256) = query.sha256 {
        upload = upload.sha256(sha256);
    }
    let _permit = caller.quota.attachments.acquire().await;
    let content = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    Ok((StatusCode::CREATED, Json(caller.sessions.attach(upload, content).await?.into())))
}

/// Get what has become of an attachment
#[utoipa::path(get, path = "/v1/attachments/{attachment}", responses((status = OK, body = Attachment)))]
pub(super) async fn get_attachment(
    Extension(caller): Extension<Arc<Caller>>,
    Path(attachment): Path<String>,
) -> Result<Json<Attachment>> {
    Ok(Json(caller.sessions.attachment(&attachment).await?.into()))
}
