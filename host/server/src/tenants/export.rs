//! All that a tenant has, as one tar.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, Write},
};

use futures_util::{TryStreamExt, future::BoxFuture};
use serde_json::{json, value::RawValue};
use toolcell::{Error, ErrorKind, Host, Result, SpillRef, Store};
use toolcell_agent::Sessions;

use super::{Tenant, temporary_file};
use crate::error::skip_missing;

const FORMAT: u32 = 1;

/// What has been removed since it was listed is left out.
#[inline(never)]
pub(super) fn write(tenant: &Tenant, out: File) -> BoxFuture<'_, Result<File>> {
    Box::pin(async move {
        let host = tenant.sessions.host();
        let about = json!({
            "format": FORMAT,
            "tenant": tenant.describe().await?,
            "usage": tenant.usage().await?,
        });
        let mut archive = Archive(Some(tar::Builder::new(out)));
        archive.add_text("tenant.json".into(), format!("{about:#}\n")).await?;
        add_sandboxes(&mut archive, host).await?;
        add_stores(&mut archive, tenant).await?;
        add_spills(&mut archive, host).await?;
        add_sessions(&mut archive, &tenant.sessions).await?;
        add_attachments(&mut archive, &tenant.sessions).await?;
        archive.take()?.into_inner().map_err(failed)
    })
}

/// The builder is moved to a blocking thread for each file, and is lost if that fails.
struct Archive(Option<tar::Builder<File>>);

impl Archive {
    fn take(&mut self) -> Result<tar::Builder<File>> {
        self.0.take().ok_or_else(|| failed("it has failed before"))
    }

    async fn add(
        &mut self,
        path: String,
        mut content: impl Read + Seek + Send + 'static,
    ) -> Result<()> {
        let mut builder = self.take()?;
        let append = move || {
            let size = content.seek(io::SeekFrom::End(0))?;
            content.rewind()?;
            let mut header = tar::Header::new_gnu();
            header.set_size(size);
            header.set_mode(0o600);
            builder.append_data(&mut header, path, content.take(size))?;
            io::Result::Ok(builder)
        };
        self.0 = Some(tokio::task::spawn_blocking(append).await.map_err(failed)?.map_err(failed)?);
        Ok(())
    }

    async fn add_text(&mut self, path: String, text: String) -> Result<()> {
        self.add(path, io::Cursor::new(text)).await
    }
}

async fn add_sandboxes(archive: &mut Archive, host: &Host) -> Result<()> {
    for sandbox in host.sandboxes().await? {
        let file = temporary_file(host).map_err(failed)?;
        if let Some(tar) = skip_missing(sandbox.export(file).await)? {
            archive.add(format!("sandboxes/{}.tar", sandbox.name()), tar).await?;
        }
    }
    Ok(())
}

async fn add_stores(archive: &mut Archive, tenant: &Tenant) -> Result<()> {
    let mut lines = BufWriter::new(temporary_file(tenant.sessions.host()).map_err(failed)?);
    for store in tenant.inner.stores().await? {
        write_entries(&store, &mut lines).await?;
    }
    archive.add("stores.jsonl".into(), lines.into_inner().map_err(failed)?).await
}

async fn add_spills(archive: &mut Archive, host: &Host) -> Result<()> {
    for spill in host.spills().list().await? {
        if let Some(copy) = skip_missing(copy_spill(host, &spill).await)? {
            let reference = spill.to_string();
            let name = reference.rsplit('/').next().unwrap_or_default();
            archive.add(format!("spills/{name}"), copy).await?;
        }
    }
    Ok(())
}

async fn copy_spill(host: &Host, spill: &SpillRef) -> Result<File> {
    let reader = host.spills().open(spill).await?;
    let size = reader.size();
    let mut chunks = std::pin::pin!(reader.into_stream(0..size));
    let mut copy = temporary_file(host).map_err(failed)?;
    while let Some(chunk) = chunks.try_next().await? {
        copy.write_all(&chunk).map_err(failed)?;
        tokio::task::yield_now().await;
    }
    Ok(copy)
}

async fn add_sessions(archive: &mut Archive, sessions: &Sessions) -> Result<()> {
    for id in sessions.list(None, u64::MAX).await? {
        let export = sessions.export_session(&id).await?;
        let lines = export.entries.iter().flat_map(|entry| [entry, "\n"]).collect();
        archive.add_text(format!("sessions/{id}.jsonl"), lines).await?;
        if let Some(path) = export.recording.filter(|path| path.exists()) {
            let recording = File::open(path).map_err(failed)?;
            archive.add(format!("provider-events/{id}.jsonl"), recording).await?;
        }
    }
    Ok(())
}

async fn add_attachments(archive: &mut Archive, sessions: &Sessions) -> Result<()> {
    for id in sessions.attachment_ids().await? {
        let Some((about, content)) = skip_missing(sessions.open_attachment(&id).await)? else {
            continue;
        };
        archive.add_text(format!("attachments/{id}.json"), json!(about).to_string()).await?;
        if let Some(content) = content {
            archive.add(format!("attachments/{id}.bin"), content).await?;
        }
    }
    Ok(())
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Storage, format!("can't write the export: {error}"))
}

/// Writes a line for each entry. Values are not parsed, so numbers keep all their digits.
async fn write_entries(store: &Store, out: &mut impl Write) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Line<'a> {
        project: &'a str,
        store: &'a str,
        key: &'a str,
        value: Box<RawValue>,
        updated_at: u64,
    }
    let name = store.name();
    let mut cursor = None;
    loop {
        let page = match store.list("", cursor.as_deref(), 1000).await {
            Err(error) if error.kind() == ErrorKind::NotSupported => {
                let line = json!({ "project": store.project(), "store": name, "left_out": error.to_string() });
                return writeln!(out, "{line}").map_err(failed);
            }
            page => page?,
        };
        for entry in &page.entries {
            let value =
                RawValue::from_string(entry.value.replace(['\n', '\r'], " ")).map_err(failed)?;
            let line = Line {
                project: store.project(),
                store: name,
                key: &entry.key,
                value,
                updated_at: entry.updated_at,
            };
            serde_json::to_writer(&mut *out, &line).map_err(failed)?;
            writeln!(out).map_err(failed)?;
        }
        tokio::task::yield_now().await;
        cursor = page.cursor;
        if cursor.is_none() {
            return Ok(());
        }
    }
}
