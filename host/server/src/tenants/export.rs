//! All that a tenant has, as one tar.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, Write},
};

use serde_json::{json, value::RawValue};
use toolcell::{
    Error, ErrorKind, Result, Store,
    layers::{HostExt, Reader, TenantExt},
};
use toolcell_agent::layers::SessionsExt;

use super::Tenant;

const FORMAT: u32 = 1;

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Storage, format!("can't write the export: {error}"))
}

/// What has been removed since it was listed is left out.
fn if_there<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// None while a thread that may block has it.
struct Archive(Option<tar::Builder<File>>);

impl Archive {
    async fn add(
        &mut self,
        path: String,
        mut content: impl Read + Seek + Send + 'static,
    ) -> Result<()> {
        let mut builder = self.0.take().ok_or_else(|| failed("it has failed before"))?;
        let append = move || {
            let (mut header, size) = (tar::Header::new_gnu(), content.seek(io::SeekFrom::End(0))?);
            header.set_size(size);
            header.set_mode(0o600);
            content.rewind()?;
            builder.append_data(&mut header, path, content.take(size)).map(|()| builder)
        };
        self.0 = Some(tokio::task::spawn_blocking(append).await.map_err(failed)?.map_err(failed)?);
        Ok(())
    }

    async fn add_text(&mut self, path: String, text: String) -> Result<()> {
        self.add(path, io::Cursor::new(text)).await
    }
}

impl Tenant {
    /// Each sandbox and thread is of one moment, and the whole is not. No secret is in it.
    pub async fn export(&self, out: File) -> Result<File> {
        let about =
            json!({ "format": FORMAT, "tenant": self.describe()?, "usage": self.usage().await? });
        let mut archive = Archive(Some(tar::Builder::new(out)));
        archive.add_text("tenant.json".into(), format!("{about:#}\n")).await?;
        for sandbox in self.host.sandboxes().await? {
            if let Some(tar) = if_there(sandbox.export(self.scratch()?).await)? {
                archive.add(format!("sandboxes/{}.tar", sandbox.name()), tar).await?;
            }
        }
        let mut entries = BufWriter::new(self.scratch()?);
        for (name, store) in self.host.stores().await? {
            write_entries(&name, &store, &mut entries).await?;
        }
        archive.add("stores.jsonl".into(), entries.into_inner().map_err(failed)?).await?;
        self.export_spills(&mut archive).await?;
        self.export_sessions(&mut archive).await?;
        archive.0.ok_or_else(|| failed("it has failed before"))?.into_inner().map_err(failed)
    }

    /// A file with no name, on the state's disk.
    pub(crate) fn scratch(&self) -> Result<File> {
        self.host.state_dir().map_or_else(tempfile::tempfile, tempfile::tempfile_in).map_err(failed)
    }

    async fn export_spills(&self, archive: &mut Archive) -> Result<()> {
        let (state, tenant) = self.host.state();
        for spill in state.spills_of(tenant).await?.iter().map(ToString::to_string) {
            let name = spill.rsplit('/').next().unwrap_or_default();
            let copy = async {
                let (mut reader, mut copy) =
                    (Reader::of_spill(&self.host, name).await?, self.scratch()?);
                for offset in (0..reader.size()).step_by(1 << 20) {
                    copy.write_all(&reader.read(offset, 1 << 20).await?).map_err(failed)?;
                    tokio::task::yield_now().await;
                }
                Ok(copy)
            };
            if let Some(copy) = if_there(copy.await)? {
                archive.add(format!("spills/{name}"), copy).await?;
            }
        }
        Ok(())
    }

    async fn export_sessions(&self, archive: &mut Archive) -> Result<()> {
        for id in self.sessions.list(None, u64::MAX).await? {
            let (thread, recording) = self.sessions.stored(&id).await?;
            archive
                .add_text(
                    format!("sessions/{id}.jsonl"),
                    thread.iter().flat_map(|entry| [entry, "\n"]).collect(),
                )
                .await?;
            if let Some(file) = recording.filter(|file| file.exists()) {
                archive
                    .add(format!("provider-events/{id}.jsonl"), File::open(file).map_err(failed)?)
                    .await?;
            }
        }
        for id in self.sessions.attachment_ids().await? {
            let Some((about, content)) = if_there(self.sessions.open_attachment(&id).await)? else {
                continue;
            };
            archive.add_text(format!("attachments/{id}.json"), json!(about).to_string()).await?;
            if let Some(content) = content {
                archive.add(format!("attachments/{id}.bin"), content).await?;
            }
        }
        Ok(())
    }
}

/// A line each. Values keep their digits, and lose only their line breaks.
async fn write_entries(name: &str, store: &Store, out: &mut impl Write) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Line<'a> {
        project: &'a str,
        store: &'a str,
        key: &'a str,
        value: Box<RawValue>,
        updated_at: u64,
    }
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
