//! The life of an attachment, from its upload to its end.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use toolcell::{
    Error, ErrorKind, Host, Result, Sandbox,
    layers::{HostExt, Remote},
};

use super::{
    Attachment, AttachmentState, Upload,
    record::{Record, Shelf, failed, replace},
};
use crate::{
    config::Settings,
    util::{
        blocking, create_private_dir, invalid, millis, name_for, now, random_name, sha256, storage,
        timestamp, to_json,
    },
};

/// Where the bundled plugin leaves word of what it has promoted and discarded.
const STORE: &str = "attachments";

/// Who may read an attachment. It always comes from a turn, and never from a tool's arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) tenant: String,
    pub(crate) member: Option<String>,
    pub(crate) conversation: String,
    pub(crate) session: String,
}

impl Owner {
    fn scope(&self) -> String {
        name_for((&self.member, &self.conversation))
    }

    fn key(&self) -> String {
        name_for((self.scope(), &self.session))
    }
}

/// The attachments that an owner has sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub(crate) owner: Owner,
    pub(crate) ids: Vec<String>,
}

pub(crate) struct Vault {
    dir: PathBuf,
    /// For a host that lives in memory.
    _temporary: Option<TempDir>,
    remote: Option<Arc<Remote>>,
    largest: u64,
    ttl: Duration,
}

fn missing(id: &str) -> Error {
    Error::new(
        ErrorKind::NotFound,
        format!("there is no attachment `{id:.100}` of this member and conversation"),
    )
}

impl Vault {
    pub(crate) fn open(host: &Host, settings: &Settings) -> Result<Arc<Self>> {
        let remote = host.state().0.remote();
        let state_dir = remote.map_or(host.state_dir(), |remote| remote.dir());
        let temporary = state_dir
            .is_none()
            .then(TempDir::new)
            .transpose()
            .map_err(storage("can't make a directory for attachments"))?;
        let dir = state_dir
            .or(temporary.as_ref().map(TempDir::path))
            .map(|dir| dir.join("attachments"))
            .unwrap_or_default();
        let vault = Arc::new(Self {
            dir,
            _temporary: temporary,
            remote: remote.cloned(),
            largest: settings.attachment_size.0,
            ttl: settings.attachment_ttl.0,
        });
        tokio::spawn(sweep(Arc::downgrade(&vault)));
        Ok(vault)
    }

    async fn on_shelf<T: Send + 'static>(
        &self,
        tenant: &str,
        work: impl Fn(Shelf) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (dir, remote) = (self.dir.join(name_for(tenant)), self.remote.clone());
        blocking(move || {
            loop {
                match work(Shelf::lock(dir.clone(), remote.clone(), false)?) {
                    Err(error) if error.kind() == ErrorKind::Conflict => {}
                    result => return result,
                }
            }
        })
        .await
    }

    pub(crate) async fn sweep_bucket(&self) -> Result<()> {
        match &self.remote {
            Some(remote) => super::bucket::sweep(remote).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn receive(
        &self,
        tenant: &str,
        upload: Upload,
        content: impl AsyncRead + Unpin,
    ) -> Result<Attachment> {
        let scope = name_for((&upload.member, &upload.conversation));
        let id = format!(
            "att_{}",
            upload.source.as_ref().map_or_else(random_name, |source| name_for((&scope, source)))
        );
        let (name, expected) = (format!("{:?}", upload.file_name), upload.sha256.clone());
        let verified = |attachment: Attachment| match expected.as_deref().map(str::trim) {
            Some(expected) if !expected.eq_ignore_ascii_case(&attachment.sha256) => {
                Err(invalid(format!(
                    "{name} has the SHA-256 {}, and not {expected:.100}; send it again",
                    attachment.sha256
                )))
            }
            _ => Ok(attachment),
        };
        let own_id = id.clone();
        if let Some(first) = self
            .on_shelf(tenant, move |shelf| shelf.get(&own_id))
            .await?
            .filter(Record::has_content)
        {
            return verified(first.attachment);
        }
        let mut bytes = Vec::new();
        let read = content.take(self.largest.saturating_add(1)).read_to_end(&mut bytes).await;
        if read.map_err(|error| invalid(format!("can't read {name}: {error}")))? as u64
            > self.largest
        {
            let why = format!(
                "{name} is larger than the {} bytes that an attachment may have (`attachment_size` under [sessions])",
                self.largest
            );
            return Err(Error::new(ErrorKind::Limit, why));
        }
        let (sha256, bytes) =
            blocking(move || Ok((sha256(&bytes), bytes::Bytes::from(bytes)))).await?;
        let attachment = verified(Attachment {
            id,
            media_type: upload.type_of(&bytes),
            file_name: upload.file_name,
            size: bytes.len() as u64,
            sha256,
            state: AttachmentState::Received,
            expires_at: now().saturating_add(millis(self.ttl)),
        })?;
        let member = upload.member;
        self.on_shelf(tenant, move |shelf| {
            match shelf.get(&attachment.id)?.filter(Record::has_content) {
                Some(first) => Ok(first.attachment),
                None => shelf
                    .add(
                        &Record::new(attachment.clone(), scope.clone(), member.as_deref()),
                        bytes.clone(),
                    )
                    .map(|()| attachment.clone()),
            }
        })
        .await
    }

    pub(crate) async fn get(&self, tenant: &str, id: &str) -> Result<Attachment> {
        let id = id.to_owned();
        self.on_shelf(tenant, move |shelf| {
            Ok(shelf.get(&id)?.ok_or_else(|| missing(&id))?.attachment)
        })
        .await
    }

    pub(crate) async fn get_own(
        &self,
        tenant: &str,
        member: Option<&str>,
        id: &str,
    ) -> Result<Attachment> {
        let own_id = id.to_owned();
        match self.on_shelf(tenant, move |shelf| shelf.get(&own_id)).await? {
            Some(record) if record.is_from(member) => Ok(record.attachment),
            _ => Err(missing(id)),
        }
    }

    pub(crate) async fn ids(&self, tenant: &str) -> Result<Vec<String>> {
        self.on_shelf(tenant, |shelf| shelf.ids()).await
    }

    /// Whoever its owner is.
    pub(crate) async fn open_content(
        &self,
        tenant: &str,
        id: &str,
    ) -> Result<(Attachment, Option<fs::File>)> {
        let id = id.to_owned();
        self.on_shelf(tenant, move |shelf| {
            let record = shelf.get(&id)?.ok_or_else(|| missing(&id))?;
            let content = record
                .has_content()
                .then(|| fs::File::open(shelf.content(&record)?).map_err(failed));
            Ok((record.attachment, content.transpose()?))
        })
        .await
    }

    pub(crate) async fn erase(&self, tenant: &str) -> Result<()> {
        self.on_shelf(tenant, Shelf::remove).await
    }

    /// Gives all of them to the owner's session, or none.
    pub(crate) async fn bind(&self, owner: Owner, ids: Vec<String>) -> Result<Vec<Attachment>> {
        self.on_shelf(&owner.tenant.clone(), move |shelf| {
            let mut records = Vec::<Record>::new();
            for id in &ids {
                let record = shelf.get(id)?.filter(|record| record.scope == owner.scope()).ok_or_else(|| missing(id))?;
                if !record.has_content() {
                    return Err(Error::new(ErrorKind::NotFound, format!("the attachment `{id}` has expired or was discarded; attach the file again")));
                }
                if record.owner.as_ref().is_some_and(|other| *other != owner.key()) {
                    return Err(Error::new(ErrorKind::Denied, format!("the attachment `{id}` belongs to another session; attach the file again")));
                }
                if records.iter().all(|other| other.attachment.id != *id) {
                    records.push(record);
                }
            }
            for record in records.iter_mut().filter(|record| record.owner.is_none()) {
                (record.owner, record.attachment.state) = (Some(owner.key()), AttachmentState::Ready);
                shelf.put(record)?;
            }
            Ok(records.into_iter().map(|record| record.attachment).collect())
        })
        .await
    }

    /// An attachment's content, if it is still there, the owner's, and what it was. Unless it
    /// `is_wanted`, that is left empty.
    pub(crate) async fn read(
        &self,
        owner: Owner,
        id: String,
        is_wanted: bool,
    ) -> Result<Option<Vec<u8>>> {
        self.on_shelf(&owner.tenant.clone(), move |shelf| {
            match shelf
                .get(&id)?
                .filter(|record| record.has_content() && record.owner == Some(owner.key()))
            {
                Some(record) if is_wanted => {
                    let bytes = fs::read(shelf.content(&record)?).map_err(failed)?;
                    Ok((sha256(&bytes) == record.attachment.sha256).then_some(bytes))
                }
                found => Ok(found.map(|_| Vec::new())),
            }
        })
        .await
    }

    /// Changes the state of one that is the owner's and has not been discarded.
    pub(crate) async fn mark(
        &self,
        owner: &Owner,
        id: String,
        state: AttachmentState,
    ) -> Result<()> {
        let key = Some(owner.key());
        self.on_shelf(&owner.tenant, move |shelf| match shelf.get(&id)? {
            Some(mut record)
                if record.owner == key && record.attachment.state != AttachmentState::Discarded =>
            {
                record.attachment.state = state;
                shelf.put(&record)
            }
            _ => Ok(()),
        })
        .await
    }

    /// Brings the directory that the owner's calls see up to date. There is none if it would be empty.
    pub(crate) async fn view(&self, Holding { owner, ids }: Holding) -> Result<Option<PathBuf>> {
        self.on_shelf(&owner.tenant.clone(), move |shelf| {
            let (key, mut listed, mut seen) =
                (owner.key(), Vec::new(), std::collections::HashSet::new());
            for id in ids.iter().filter(|id| seen.insert(*id)) {
                let Some(record) =
                    shelf.get(id)?.filter(|record| record.owner.as_ref() == Some(&key))
                else {
                    continue;
                };
                let mut entry = json!(record.attachment);
                entry["expires_at"] = timestamp(record.attachment.expires_at).into();
                if record.has_content() {
                    entry["path"] = format!("/attachments/{}", shelf.link(&record, &key)?).into();
                }
                listed.push(entry);
            }
            let (dir, is_empty) = (shelf.view(&key), listed.is_empty());
            let index = to_json(&json!({ "scope": owner.scope(), "attachments": listed }));
            if !is_empty
                && !fs::read(dir.join("index.json")).is_ok_and(|old| old == index.as_bytes())
            {
                create_private_dir(&dir).map_err(failed)?;
                replace(&dir.join("index.json"), index.as_bytes())?;
            }
            Ok((!is_empty).then_some(dir))
        })
        .await
    }

    /// Carries out what committed calls have decided. After a crash it is simply done again.
    pub(crate) async fn absorb(&self, holding: &Holding, sandbox: &Sandbox) -> Result<()> {
        let store = sandbox.store(STORE);
        for id in &holding.ids {
            let key = format!("state/{id}");
            let Some(word) = store.get(&key).await? else { continue };
            if let Ok(state @ (AttachmentState::Promoted | AttachmentState::Discarded)) =
                serde_json::from_str(&word.value)
            {
                self.mark(&holding.owner, id.clone(), state).await?;
                self.view(holding.clone()).await?;
            }
            store.delete(&key).await?;
        }
        Ok(())
    }
}

/// At the start, and then from time to time while the vault lives.
async fn sweep(vault: Weak<Vault>) {
    while let Some((dir, remote, ttl)) =
        vault.upgrade().map(|vault| (vault.dir.clone(), vault.remote.clone(), vault.ttl))
    {
        let all =
            move || {
                fs::read_dir(dir).into_iter().flatten().flatten().try_for_each(|tenant| {
                    Shelf::lock(tenant.path(), remote.clone(), true)?.sweep()
                })
            };
        if let Err(error) = blocking(all).await {
            tracing::warn!("can't delete the attachments that have expired: {error}");
        }
        tokio::time::sleep(ttl.clamp(Duration::from_millis(100), Duration::from_mins(10))).await;
    }
}
