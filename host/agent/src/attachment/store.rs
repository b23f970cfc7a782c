//! The life of an attachment, from its upload to its deletion.

use std::{
    collections::HashSet,
    fs,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;
use toolcell::{Access, Error, ErrorKind, Host, Ownership, Result, Sandbox};

use super::{
    Attachment, AttachmentRecord, AttachmentState, AttachmentStorage, Upload,
    dir::{AttachmentDir, io_error, write_atomically},
};
use crate::util::{
    blocking, create_private_dir, hash_name, invalid, millis, now, random_name, sha256, storage,
    timestamp, to_json,
};

/// The store in which the bundled plugin records what it has promoted and discarded.
const DECISIONS: &str = "attachments";

/// Who may read an attachment: one member in one session. This always comes from a turn, and never
/// from a tool's arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reader {
    pub(crate) tenant: String,
    pub(crate) member: Option<String>,
    pub(crate) conversation: String,
    /// The session's uid.
    pub(crate) session: String,
}

impl Reader {
    fn scope(&self) -> String {
        hash_name((&self.member, &self.conversation))
    }

    fn key(&self) -> String {
        hash_name((self.scope(), &self.session))
    }
}

/// The attachments that a turn's member has sent to the session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TurnAttachments {
    #[serde(rename = "owner")]
    pub(crate) reader: Reader,
    pub(crate) ids: Vec<String>,
}

/// The attachments of all tenants.
pub(crate) struct AttachmentStore {
    storage: Arc<dyn AttachmentStorage>,
    /// It has one subdirectory for each tenant.
    dir: PathBuf,
    _temporary: Option<TempDir>,
    ttl: Duration,
}

impl AttachmentStore {
    /// Opens the store, and starts the task that deletes what has expired.
    pub(crate) fn open(backend: Arc<dyn AttachmentStorage>, ttl: Duration) -> Result<Arc<Self>> {
        let (dir, temporary) = match backend.local_dir() {
            Some(dir) => (dir.join("attachments"), None),
            None => {
                let temporary =
                    TempDir::new().map_err(storage("can't make a directory for attachments"))?;
                (temporary.path().join("attachments"), Some(temporary))
            }
        };
        let store = Arc::new(Self { storage: backend, dir, _temporary: temporary, ttl });
        tokio::spawn(keep_sweeping(Arc::downgrade(&store)));
        Ok(store)
    }

    /// Runs `work` on a blocking thread under the tenant's lock, and repeats it after a conflict.
    async fn with_dir<T: Send + 'static>(
        &self,
        tenant: &str,
        work: impl Fn(AttachmentDir) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let dir = self.dir.join(hash_name(tenant));
        let storage = Arc::clone(&self.storage);
        blocking(move || {
            loop {
                match work(AttachmentDir::lock(&*storage, &dir)?) {
                    Err(error) if error.kind() == ErrorKind::Conflict => {}
                    result => return result,
                }
            }
        })
        .await
    }

    async fn record(&self, tenant: &str, id: &str) -> Result<Option<AttachmentRecord>> {
        let id = id.to_owned();
        self.with_dir(tenant, move |dir| dir.get(&id)).await
    }

    /// Finds an earlier upload from the same source that still has its content.
    pub(crate) async fn find_upload(
        &self,
        tenant: &str,
        upload: &Upload,
    ) -> Result<Option<Attachment>> {
        let Some(id) = id_from_source(upload) else { return Ok(None) };
        match self.record(tenant, &id).await? {
            Some(record) if record.has_content() => {
                check_same_owner(upload, &record)?;
                check_hash(upload, &record.attachment.sha256)?;
                Ok(Some(record.attachment))
            }
            _ => Ok(None),
        }
    }

    pub(crate) async fn add(
        &self,
        tenant: &str,
        upload: Upload,
        content: Vec<u8>,
    ) -> Result<Attachment> {
        let (sha256, content) =
            blocking(move || Ok((sha256(&content), Bytes::from(content)))).await?;
        check_hash(&upload, &sha256)?;
        let attachment = Attachment {
            id: id_from_source(&upload).unwrap_or_else(|| format!("att_{}", random_name())),
            media_type: upload.type_of(&content),
            file_name: upload.file_name.clone(),
            size: content.len() as u64,
            sha256,
            state: AttachmentState::Received,
            expires_at: now().saturating_add(millis(self.ttl)),
        };
        let record = AttachmentRecord::new(attachment, scope(&upload), &upload);
        self.with_dir(tenant, move |dir| match dir.get(&record.attachment.id)? {
            Some(earlier) if earlier.has_content() => {
                check_same_owner(&upload, &earlier)?;
                Ok(earlier.attachment)
            }
            _ => {
                dir.add(&record, content.clone())?;
                Ok(record.attachment.clone())
            }
        })
        .await
    }

    /// Finds an attachment that the caller may see.
    pub(crate) async fn get(&self, caller: &Host, id: &str) -> Result<(Attachment, Ownership)> {
        match self.record(caller.tenant_name(), id).await? {
            Some(record) if is_visible(caller, &record) => {
                Ok((record.attachment, record.ownership))
            }
            _ => Err(not_found(id)),
        }
    }

    /// Replaces an attachment's ownership if it is still `old`, and returns whether it was.
    pub(crate) async fn swap_ownership(
        &self,
        tenant: &str,
        id: &str,
        old: Ownership,
        new: Ownership,
    ) -> Result<bool> {
        let id = id.to_owned();
        self.with_dir(tenant, move |dir| {
            let mut record = dir.get(&id)?.ok_or_else(|| not_found(&id))?;
            if record.ownership != old {
                return Ok(false);
            }
            record.ownership = new.clone();
            dir.put(&record)?;
            Ok(true)
        })
        .await
    }

    /// Finds an attachment that `member` has uploaded.
    pub(crate) async fn get_own(
        &self,
        tenant: &str,
        member: Option<&str>,
        id: &str,
    ) -> Result<Attachment> {
        match self.record(tenant, id).await? {
            Some(record) if record.is_from(member) => Ok(record.attachment),
            _ => Err(not_found(id)),
        }
    }

    pub(crate) async fn ids(&self, tenant: &str) -> Result<Vec<String>> {
        self.with_dir(tenant, |dir| dir.ids()).await
    }

    /// Opens an attachment's content, if it still has any, whoever its reader is.
    pub(crate) async fn open_content(
        &self,
        tenant: &str,
        id: &str,
    ) -> Result<(Attachment, Option<fs::File>)> {
        let id = id.to_owned();
        self.with_dir(tenant, move |dir| {
            let record = dir.get(&id)?.ok_or_else(|| not_found(&id))?;
            if !record.has_content() {
                return Ok((record.attachment, None));
            }
            let file = fs::File::open(dir.content(&record)?).map_err(io_error)?;
            Ok((record.attachment, Some(file)))
        })
        .await
    }

    pub(crate) async fn remove_all(&self, tenant: &str) -> Result<()> {
        self.with_dir(tenant, AttachmentDir::remove).await
    }

    /// Gives attachments to the reader's session. If one of them can't be given, none is.
    pub(crate) async fn bind(
        &self,
        caller: &Host,
        reader: Reader,
        ids: Vec<String>,
    ) -> Result<Vec<Attachment>> {
        let caller = caller.clone();
        let scope = reader.scope();
        let key = reader.key();
        self.with_dir(&reader.tenant, move |dir| {
            let mut records = Vec::new();
            for id in unique(&ids) {
                let record = dir
                    .get(id)?
                    .filter(|record| record.scope == scope && is_visible(&caller, record));
                let record = record.ok_or_else(|| not_found(id))?;
                check_available(&caller, &record, &key)?;
                records.push(record);
            }
            for record in records.iter_mut().filter(|record| record.reader.is_none()) {
                record.reader = Some(key.clone());
                record.attachment.state = AttachmentState::Ready;
                dir.put(record)?;
            }
            Ok(records.into_iter().map(|record| record.attachment).collect())
        })
        .await
    }

    /// Whether an attachment is the reader's and still has its content.
    pub(crate) async fn is_readable(&self, reader: &Reader, id: &str) -> Result<bool> {
        let record = self.record(&reader.tenant, id).await?;
        Ok(record.is_some_and(|record| record.has_content() && record.reader == Some(reader.key())))
    }

    /// Reads an attachment's content, if it [is readable](Self::is_readable) and matches its hash.
    pub(crate) async fn read(&self, reader: &Reader, id: &str) -> Result<Option<Vec<u8>>> {
        let id = id.to_owned();
        let key = Some(reader.key());
        self.with_dir(&reader.tenant, move |dir| match dir.get(&id)? {
            Some(record) if record.has_content() && record.reader == key => {
                let bytes = fs::read(dir.content(&record)?).map_err(io_error)?;
                Ok((sha256(&bytes) == record.attachment.sha256).then_some(bytes))
            }
            _ => Ok(None),
        })
        .await
    }

    /// Changes an attachment's state, if it is the reader's and has not been discarded.
    pub(crate) async fn mark(
        &self,
        reader: &Reader,
        id: String,
        state: AttachmentState,
    ) -> Result<()> {
        let key = Some(reader.key());
        self.with_dir(&reader.tenant, move |dir| {
            let Some(mut record) = dir.get(&id)? else { return Ok(()) };
            if record.reader != key || record.attachment.state == AttachmentState::Discarded {
                return Ok(());
            }
            record.attachment.state = state;
            dir.put(&record)
        })
        .await
    }

    /// Brings the directory that a turn's calls see up to date, and returns its path. There is no
    /// such directory if it would be empty.
    pub(crate) async fn update_view(&self, turn: &TurnAttachments) -> Result<Option<PathBuf>> {
        let ids = turn.ids.clone();
        let scope = turn.reader.scope();
        let key = turn.reader.key();
        self.with_dir(&turn.reader.tenant, move |dir| {
            let mut listed = Vec::new();
            for id in unique(&ids) {
                let record = dir.get(id)?.filter(|record| record.reader.as_ref() == Some(&key));
                let Some(record) = record else { continue };
                let mut entry = json!(record.attachment);
                entry["expires_at"] = timestamp(record.attachment.expires_at).into();
                if record.has_content() {
                    entry["path"] = format!("/attachments/{}", dir.link(&record, &key)?).into();
                }
                listed.push(entry);
            }
            if listed.is_empty() {
                return Ok(None);
            }
            let view = dir.view(&key);
            let index_file = view.join("index.json");
            let index = to_json(&json!({ "scope": scope, "attachments": listed }));
            if !fs::read(&index_file).is_ok_and(|old| old == index.as_bytes()) {
                create_private_dir(&view).map_err(io_error)?;
                write_atomically(&index_file, index.as_bytes())?;
            }
            Ok(Some(view))
        })
        .await
    }

    /// Promotes and discards attachments as committed calls have decided. A decision is deleted
    /// only after it has been carried out, so after a crash it is carried out again.
    pub(crate) async fn apply_decisions(
        &self,
        turn: &TurnAttachments,
        sandbox: &Sandbox,
    ) -> Result<()> {
        let decisions = sandbox.store(DECISIONS);
        for id in &turn.ids {
            let key = format!("state/{id}");
            let Some(decision) = decisions.get(&key).await? else { continue };
            if let Ok(state @ (AttachmentState::Promoted | AttachmentState::Discarded)) =
                serde_json::from_str(&decision.value)
            {
                self.mark(&turn.reader, id.clone(), state).await?;
                self.update_view(turn).await?;
            }
            decisions.delete(&key).await?;
        }
        Ok(())
    }
}

fn not_found(id: &str) -> Error {
    let why = format!("there is no attachment `{id:.100}` of this member and conversation");
    Error::new(ErrorKind::NotFound, why)
}

fn scope(upload: &Upload) -> String {
    hash_name((&upload.member, &upload.conversation))
}

fn id_from_source(upload: &Upload) -> Option<String> {
    let source = upload.source.as_ref()?;
    let name = match &upload.user {
        // Two users who have the same member must not get each other's attachments.
        Some(user) if upload.user != upload.member => hash_name((scope(upload), source, user)),
        _ => hash_name((scope(upload), source)),
    };
    Some(format!("att_{name}"))
}

/// An attachment without an owner is visible to the member who has uploaded it, and to the tenant.
fn is_visible(caller: &Host, record: &AttachmentRecord) -> bool {
    if caller.user().is_none() {
        return true;
    }
    if record.ownership.owner.is_none() {
        return record.is_from(caller.member().map(|member| member.name()));
    }
    caller.access_to(&record.ownership) > Access::None
}

/// An earlier upload from the same source may have been assigned to someone else since.
fn check_same_owner(upload: &Upload, earlier: &AttachmentRecord) -> Result<()> {
    let owner = &earlier.ownership.owner;
    if upload.user.is_some() && owner.is_some() && *owner != upload.user {
        let why = "an attachment from this source belongs to another user; give another source";
        return Err(Error::new(ErrorKind::AlreadyExists, why));
    }
    Ok(())
}

fn check_hash(upload: &Upload, sha256: &str) -> Result<()> {
    match upload.sha256.as_deref().map(str::trim) {
        Some(expected) if !expected.eq_ignore_ascii_case(sha256) => Err(invalid(format!(
            "{:?} has the SHA-256 {sha256}, and not {expected:.100}; send it again",
            upload.file_name
        ))),
        _ => Ok(()),
    }
}

/// Fails unless the attachment can be given to the reader that has this key.
fn check_available(caller: &Host, record: &AttachmentRecord, key: &str) -> Result<()> {
    let refuse = |kind, why: &str| {
        let id = &record.attachment.id;
        Err(Error::new(kind, format!("the attachment `{id}` {why}; attach the file again")))
    };
    if caller.access_to(&record.ownership) < Access::Write {
        return refuse(ErrorKind::Denied, "is shared with you only for reading");
    }
    if !record.has_content() {
        return refuse(ErrorKind::NotFound, "has expired or was discarded");
    }
    if record.reader.as_ref().is_some_and(|reader| reader != key) {
        return refuse(ErrorKind::Denied, "belongs to another session");
    }
    Ok(())
}

fn unique(ids: &[String]) -> impl Iterator<Item = &String> {
    let mut seen = HashSet::new();
    ids.iter().filter(move |id| seen.insert(*id))
}

/// Sweeps each tenant's directory at the start, and then from time to time while the store lives.
async fn keep_sweeping(store: Weak<AttachmentStore>) {
    while let Some(store) = store.upgrade() {
        let dir = store.dir.clone();
        let storage = Arc::clone(&store.storage);
        let interval = store.ttl.clamp(Duration::from_millis(100), Duration::from_mins(10));
        drop(store);
        let sweep = move || {
            for tenant in fs::read_dir(dir).into_iter().flatten().flatten() {
                AttachmentDir::lock_exclusively(&*storage, &tenant.path())?.sweep()?;
            }
            Ok(())
        };
        if let Err(error) = blocking(sweep).await {
            tracing::warn!("can't delete the attachments that have expired: {error}");
        }
        tokio::time::sleep(interval).await;
    }
}
