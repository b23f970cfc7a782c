//! `/v1/attachments`.

use axum::{
    Extension, Json,
    body::Body,
    extract::{Path, Query},
    http::StatusCode,
};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio_util::io::StreamReader;
use toolcell::{Access, Member};
use toolcell_agent::{AttachmentState, Upload};
use utoipa::{IntoParams, ToSchema};

use super::{Binary, Caller, Result};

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
    fn from(
        toolcell_agent::Attachment {
            id,
            file_name,
            media_type,
            size,
            sha256,
            state,
            expires_at,
            ..
        }: toolcell_agent::Attachment,
    ) -> Self {
        Self { id, file_name, media_type, size, sha256, state, expires_at }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct About {
    file_name: String,
    /// Default: what its name and content say.
    media_type: Option<String>,
    /// That of the session that it is for, if that has one.
    conversation: Option<String>,
    /// What it is called where it comes from. The same again is not stored twice.
    source: Option<String>,
    /// What its SHA-256 must be.
    sha256: Option<String>,
}

/// Store a file, for a message of the same member
#[utoipa::path(post, path = "/v1/attachments", params(About), request_body(content = Binary, content_type = "application/octet-stream"), responses((status = CREATED, body = Attachment)))]
pub(super) async fn create_attachment(
    Extension(caller): Extension<Caller>,
    Query(about): Query<About>,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    caller.need(Access::Read)?;
    let upload = Upload::new(about.file_name).conversation(about.conversation.unwrap_or_default());
    let upload = caller.member.iter().fold(upload, |upload, member| upload.member(member.name()));
    let upload = about.media_type.into_iter().fold(upload, Upload::media_type);
    let upload = about
        .source
        .into_iter()
        .fold(about.sha256.into_iter().fold(upload, Upload::sha256), Upload::source);
    let _turn = caller.quota.attachments.acquire().await;
    let content = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    Ok((StatusCode::CREATED, Json(caller.sessions.attach(upload, content).await?.into())))
}

/// Get what has become of an attachment that the caller has stored
#[utoipa::path(get, path = "/v1/attachments/{attachment}", responses((status = OK, body = Attachment)))]
pub(super) async fn get_attachment(
    Extension(caller): Extension<Caller>,
    Path(attachment): Path<String>,
) -> Result<Json<Attachment>> {
    caller.need(Access::Read)?;
    let member = caller.member.as_deref().map(Member::name);
    Ok(Json(caller.sessions.attachment_of(member, &attachment).await?.into()))
}
