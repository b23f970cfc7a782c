//! Tokens. Each has a document under its digest, by which it is found, and another under its id, by
//! which it is listed and revoked.

use serde::{Deserialize, Serialize};
use toolcell_sandbox::{Result, Tenant, Token, check_name};

use super::handle::Bucket;

/// Its `link` is the id of the tenant's account under `tokens/`, and the digest under `tokens-of/`.
#[derive(Serialize, Deserialize)]
struct TokenDoc<L> {
    id: String,
    tenant: String,
    member: Option<String>,
    created_at: u64,
    expires_at: Option<u64>,
    link: L,
    user: Option<String>,
}

impl<L> TokenDoc<L> {
    fn new(token: Token, link: L) -> Self {
        let Token { id, tenant, member, created_at, expires_at, user } = token;
        Self { id, tenant, member, created_at, expires_at, link, user }
    }

    fn into_token(self) -> Token {
        let Self { id, tenant, member, created_at, expires_at, user, .. } = self;
        Token { id, tenant, member, created_at, expires_at, user }
    }
}

pub(super) async fn add(bucket: &Bucket, digest: &str, token: Token, account: i64) -> Result<()> {
    // The document that can revoke it comes first, so that no crash leaves a token that can't be.
    let key = format!("tokens-of/{}/{}", token.tenant, token.id);
    bucket.swap(&key, None, &TokenDoc::new(token.clone(), digest)).await?;
    bucket.swap(&format!("tokens/{digest}"), None, &TokenDoc::new(token, account)).await?;
    Ok(())
}

/// The id of the account that the token with this digest was made for, and the token.
pub(super) async fn find(bucket: &Bucket, digest: &str) -> Result<Option<(i64, Token)>> {
    let found = bucket.read::<TokenDoc<i64>>(&format!("tokens/{digest}")).await?;
    Ok(found.map(|found| (found.body.link, found.body.into_token())))
}

pub(super) async fn list(
    bucket: &Bucket,
    tenant: &Tenant,
    after: &str,
    limit: u32,
) -> Result<Vec<Token>> {
    let page = bucket
        .read_page::<TokenDoc<String>>(&format!("tokens-of/{tenant}"), after, limit as usize)
        .await?;
    Ok(page.into_iter().map(|(_, doc)| doc.into_token()).collect())
}

pub(super) async fn remove(bucket: &Bucket, tenant: &Tenant, id: &str) -> Result<bool> {
    if check_name("token", id).is_err() {
        return Ok(false);
    }
    let key = format!("tokens-of/{tenant}/{id}");
    let Some(found) = bucket.read::<TokenDoc<String>>(&key).await? else { return Ok(false) };
    bucket.delete(&format!("tokens/{}", found.body.link)).await?;
    bucket.delete(&key).await?;
    Ok(true)
}

/// Removes those of a tenant's tokens for which `is_unwanted` holds.
pub(super) async fn remove_where(
    bucket: &Bucket,
    tenant: &Tenant,
    is_unwanted: impl Fn(&Token) -> bool,
) -> Result<()> {
    for token in list(bucket, tenant, "", u32::MAX).await? {
        if is_unwanted(&token) {
            remove(bucket, tenant, &token.id).await?;
        }
    }
    Ok(())
}
