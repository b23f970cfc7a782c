//! Manages tenants together with their sessions and attachments, which [`toolcell::Tenants`] knows
//! nothing of. The descriptions here are the JSON of the routes under `/v1/tenants`.
//!
//! Every change goes through the state, so a server in another process follows at once.

mod export;

use std::{collections::BTreeMap, fmt, fs::File, io, time::Duration};

use futures_util::future::BoxFuture;
use serde::Serialize;
use toolcell::{Error, ErrorKind, Grants, Host, Result, TenantConnection};
use toolcell_agent::Sessions;
use utoipa::ToSchema;

/// One tenant, which need not exist yet.
pub struct Tenant {
    inner: toolcell::Tenant,
    sessions: Sessions,
}

/// A tenant's settings, without its secrets.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Tenant)]
#[non_exhaustive]
pub struct Description {
    /// Its name.
    pub name: String,
    /// What narrows its calls and requests.
    #[schema(value_type = GrantsShape)]
    pub grants: Grants,
    /// Its own connections, by name.
    pub connections: BTreeMap<String, Connection>,
    /// Whether a removal has begun and not ended.
    pub removing: bool,
}

/// What narrows every call and request of a tenant. It gives nothing that the config does not.
/// A key that is left out narrows nothing, and `*` in a list stands for everything.
#[derive(Serialize, ToSchema)]
#[schema(as = Grants)]
#[serde(deny_unknown_fields)]
pub(crate) struct GrantsShape {
    /// `none`, `read` or `write`.
    files: Option<String>,
    tools: Option<Vec<String>>,
    stores: Option<Vec<String>>,
    hosts: Option<Vec<String>>,
    /// Which of the config's connections it may use. It may always use its own.
    connections: Option<Vec<String>>,
}

/// A connection of the tenant's own.
#[derive(Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Connection {
    /// What its requests must start with.
    pub url: String,
    /// The names of its headers. The values are never shown again.
    pub headers: Vec<String>,
}

/// What a tenant has used. All but `stored_bytes` count from when the tenant was added.
#[derive(Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Tool calls and commands, not counting those inside them.
    pub calls: u64,
    /// The bytes of their arguments, and of files, attachments and values that are sent.
    pub bytes_in: u64,
    /// The bytes of their results, and of files and values that are fetched.
    pub bytes_out: u64,
    /// The tokens that models have read.
    pub input_tokens: u64,
    /// The tokens that models have written.
    pub output_tokens: u64,
    /// Its sandboxes' files as they are now, its spills, and its values in SQLite.
    pub stored_bytes: u64,
}

/// A token that has been made for a tenant. Only its digest is stored.
#[derive(Serialize, ToSchema)]
#[non_exhaustive]
pub struct Token {
    /// For revoking it.
    pub id: String,
    /// The token itself, only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The user that it names. Without one, it is the user of its member's name, or else the tenant's own.
    pub user: Option<String>,
    /// The member whose rights narrow its requests.
    pub member: Option<String>,
    /// In milliseconds since 1970.
    pub created_at: u64,
    /// In milliseconds since 1970, if it expires.
    pub expires_at: Option<u64>,
}

impl From<toolcell::Token> for Token {
    fn from(token: toolcell::Token) -> Self {
        Self {
            id: token.id,
            token: None,
            user: token.user,
            member: token.member,
            created_at: token.created_at,
            expires_at: token.expires_at,
        }
    }
}

impl Tenant {
    /// The tenant of a name, on the host of `sessions`.
    pub fn new(sessions: &Sessions, name: &str) -> Result<Self> {
        Ok(Self { inner: sessions.host().tenants().get(name)?, sessions: sessions.tenant(name)? })
    }

    /// Adds the tenant.
    ///
    /// # Errors
    /// [`AlreadyExists`](ErrorKind::AlreadyExists) if it is there, and [`Invalid`](ErrorKind::Invalid)
    /// if a grant names a tool, a store or a connection that does not exist.
    pub async fn add(&self, grants: Grants) -> Result<()> {
        self.check_names(&grants, &Grants::default())?;
        self.inner.create(grants).await
    }

    /// Reads its settings.
    pub async fn describe(&self) -> Result<Description> {
        let info = self.inner.info().await?;
        let hide_values = |(name, connection): (String, TenantConnection)| {
            let headers = connection.headers.into_keys().collect();
            (name, Connection { url: connection.url, headers })
        };
        Ok(Description {
            name: self.inner.name().into(),
            grants: info.grants,
            connections: info.connections.into_iter().map(hide_values).collect(),
            removing: info.is_being_removed,
        })
    }

    /// Changes its grants, from its next call on. `change` runs again if someone else writes first.
    pub async fn change_grants(&self, change: impl Fn(&mut Grants) + Send + Sync) -> Result<()> {
        let checked_change = |grants: &mut Grants| {
            let before = grants.clone();
            change(grants);
            self.check_names(grants, &before)
        };
        self.inner.change_grants(checked_change).await
    }

    /// Refuses a tool or a store that does not exist. Names that the tenant had `before` pass, so
    /// that a plugin which has left the config holds up no other change.
    fn check_names(&self, grants: &Grants, before: &Grants) -> Result<()> {
        let names = self.sessions.known_names();
        let invalid = |error: Error| Error::new(ErrorKind::Invalid, error.to_string());
        for tool in added(&grants.tools, &before.tools) {
            names.check_tool(tool).map_err(invalid)?;
        }
        for store in added(&grants.stores, &before.stores) {
            names.check_store(store).map_err(invalid)?;
        }
        Ok(())
    }

    /// Gives it a connection of its own, which takes the place of the config's of that name.
    pub async fn connect(&self, name: &str, connection: TenantConnection) -> Result<()> {
        self.inner.connect(name, connection).await
    }

    /// Removes a connection of its own.
    pub async fn disconnect(&self, name: &str) -> Result<()> {
        self.inner.disconnect(name).await
    }

    /// Makes a token, which lasts for `life` or for ever. `member` is one of the config's `[members]`.
    pub async fn make_token(
        &self,
        user: Option<&str>,
        member: Option<&str>,
        life: Option<Duration>,
    ) -> Result<Token> {
        let (token, secret) = self.inner.create_token(user, member, life).await?;
        Ok(Token { token: Some(secret), ..token.into() })
    }

    /// Lists up to `limit` of its tokens, in the order of their ids.
    pub async fn tokens(&self, after: &str, limit: u32) -> Result<Vec<Token>> {
        Ok(self.inner.tokens(after, limit).await?.into_iter().map(Token::from).collect())
    }

    /// Revokes the token of an id, from its next request on.
    pub async fn revoke(&self, id: &str) -> Result<()> {
        self.inner.revoke_token(id).await
    }

    /// Reads what it has used.
    pub async fn usage(&self) -> Result<Usage> {
        let usage = self.inner.usage().await?;
        Ok(Usage {
            calls: usage.calls,
            bytes_in: usage.bytes_in,
            bytes_out: usage.bytes_out,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            stored_bytes: self.inner.stored_bytes().await?,
        })
    }

    /// Writes all that it has to `out`, as a tar without secrets. Each sandbox and each thread in it is
    /// consistent, but they are not all of the same moment.
    pub async fn export(&self, out: File) -> Result<File> {
        export::write(self, out).await
    }

    /// Removes it with all its data. Its tokens stop working first. After a failure it stays shut
    /// out, and this can be called again. Returns a line for each store whose backend can't be emptied.
    pub async fn remove(&self) -> Result<Vec<String>> {
        self.remove_boxed().await
    }

    #[inline(never)]
    fn remove_boxed(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async {
            self.inner.begin_removal().await?;
            self.sessions.remove_all().await?;
            self.inner.remove().await
        })
    }
}

impl fmt::Debug for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tenant").field("name", &self.inner.name()).finish_non_exhaustive()
    }
}

/// The names that a grant has `now`, and did not have `before`.
fn added<'a>(
    now: &'a Option<Vec<String>>,
    before: &'a Option<Vec<String>>,
) -> impl Iterator<Item = &'a String> {
    let before = before.as_deref().unwrap_or_default();
    now.iter().flatten().filter(move |name| !before.contains(name))
}

/// Makes a file without a name. It is on the state's disk, since `/tmp` may be small.
pub(crate) fn temporary_file(host: &Host) -> io::Result<File> {
    match host.state_dir() {
        Some(dir) => tempfile::tempfile_in(dir),
        None => tempfile::tempfile(),
    }
}
