//! Managing tenants, for the admin routes and `toolcell tenant`. It is hidden from the docs, and
//! changes freely.
//!
//! All of it goes through the state, so a server in another process follows at once.

mod export;
mod token;

use std::collections::BTreeMap;

use serde::Serialize;
pub use token::Token;
pub(crate) use token::{PREFIX, digest};
pub use toolcell::layers::{Grants, OwnConnection};
use toolcell::{
    Error, ErrorKind, Host, Result,
    layers::{HostExt, TenantExt, Terms, Used},
};
use toolcell_agent::{Sessions, layers::SessionsExt};
use utoipa::ToSchema;

/// One tenant, which need not be there yet.
pub struct Tenant {
    host: Host,
    sessions: Sessions,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tenant)]
pub struct Description {
    pub name: String,
    #[schema(value_type = GrantsShape)]
    pub grants: Grants,
    /// Its own, by name.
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
    /// Of the config's. Its own it may always use.
    connections: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct Connection {
    pub url: String,
    /// Only their names. The values are never shown again.
    pub headers: Vec<String>,
}

/// All but `stored_bytes` count from when the tenant was added.
#[derive(Serialize, ToSchema)]
pub struct Usage {
    /// Tool calls and commands, not counting those inside them.
    pub calls: u64,
    /// Of their arguments, and of files, attachments and values that are sent.
    pub bytes_in: u64,
    /// Of their results, and of files and values that are fetched.
    pub bytes_out: u64,
    /// What models have read.
    pub input_tokens: u64,
    /// What they have written.
    pub output_tokens: u64,
    /// Its sandboxes' files as they are now, its spills, and its values in SQLite.
    pub stored_bytes: u64,
}

/// Up to `limit` names, in order.
pub async fn list(host: &Host, after: &str, limit: u32) -> Result<Vec<String>> {
    Ok(host.state().0.tenants(after, limit).await?)
}

impl Tenant {
    pub fn new(sessions: &Sessions, name: &str) -> Result<Self> {
        let sessions = sessions.tenant(name)?;
        Ok(Self { host: sessions.host().clone(), sessions })
    }

    fn name(&self) -> &str {
        self.host.state().1.as_str()
    }

    /// Refuses a tool or a store that does not exist. Names that the tenant had `before` pass, so
    /// that a plugin which has left the config holds up no other change.
    fn check_names(&self, grants: &Grants, before: &Grants) -> Result<()> {
        fn added<'a>(
            now: &'a Option<Vec<String>>,
            before: &'a Option<Vec<String>>,
        ) -> impl Iterator<Item = &'a String> {
            now.iter().flatten().filter(move |name| !before.iter().any(|old| old.contains(name)))
        }
        let names = self.sessions.rule_names();
        let invalid = |why| Error::new(ErrorKind::Invalid, why);
        for tool in added(&grants.tools, &before.tools) {
            names.check_tool(tool).map_err(invalid)?;
        }
        for store in added(&grants.stores, &before.stores) {
            names.check_store(store).map_err(invalid)?;
        }
        Ok(())
    }

    pub async fn add(&self, grants: Grants) -> Result<()> {
        self.check_names(&grants, &Grants::default())?;
        match self.host.enrol(Terms { grants, ..Terms::default() }).await? {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::AlreadyExists,
                format!("there is a tenant `{}` already", self.name()),
            )),
        }
    }

    pub fn describe(&self) -> Result<Description> {
        let (account, Terms { grants, connections }) = self.host.account()?;
        let shown = |(name, OwnConnection { url, headers })| {
            (name, Connection { url, headers: headers.into_keys().collect() })
        };
        let connections = connections.into_iter().map(shown).collect();
        Ok(Description {
            name: self.name().into(),
            grants,
            connections,
            removing: account.is_leaving,
        })
    }

    pub async fn change_grants(&self, change: impl Fn(&mut Grants) + Send + Sync) -> Result<()> {
        self.host
            .change_terms(|terms| {
                let before = terms.grants.clone();
                change(&mut terms.grants);
                self.check_names(&terms.grants, &before)
            })
            .await
    }

    /// It takes the place of the config's connection of that name.
    pub async fn connect(&self, name: &str, connection: OwnConnection) -> Result<()> {
        if !self.host.can_use_connection(name) {
            let why = format!(
                r#"nothing could use a connection `{name:.100}`; name it as one in the config is, or give a plugin `connections = ["*"]` there"#
            );
            return Err(Error::new(ErrorKind::Invalid, why));
        }
        self.host
            .change_terms(|terms| {
                terms.connections.insert(name.into(), connection.clone());
                Ok(())
            })
            .await
    }

    pub async fn disconnect(&self, name: &str) -> Result<()> {
        let missing = || {
            Error::new(
                ErrorKind::NotFound,
                format!("the tenant `{}` has no connection `{name:.100}`", self.name()),
            )
        };
        self.host
            .change_terms(|terms| {
                // Or the grant would pass to the config's connection of that name.
                terms
                    .grants
                    .connections
                    .iter_mut()
                    .for_each(|names| names.retain(|granted| granted != name));
                terms.connections.remove(name).map(drop).ok_or_else(missing)
            })
            .await
    }

    pub async fn usage(&self) -> Result<Usage> {
        let ((state, tenant), account) = (self.host.state(), self.host.account()?.0);
        let Used { calls, bytes_in, bytes_out, input_tokens, output_tokens } =
            state.used(account.id).await?;
        Ok(Usage {
            calls,
            bytes_in,
            bytes_out,
            input_tokens,
            output_tokens,
            stored_bytes: state.stored_bytes(tenant).await?,
        })
    }

    /// Its tokens stop working first. After a failure it stays shut out, and this can be called
    /// again. Returns a line for each store whose backend can't be emptied.
    pub async fn remove(&self) -> Result<Vec<String>> {
        let ((state, tenant), _) = (self.host.state(), self.host.account()?);
        self.host.stores().await?;
        state.dismiss(tenant).await?;
        self.sessions.erase().await?;
        self.host.erase().await
    }
}
