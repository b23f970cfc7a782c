//! Who is paired with which Telegram account.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use toolcell::{Error, ErrorKind, Host, Result, names::check_name};

use crate::{
    api::{Api, types::User},
    config::{self, config_error},
    roles::{EffectiveRole, NOBODY, Roles},
    state::{
        records::{Records, check_format, millis, now},
        registry::Registry,
    },
};

const DEFAULT_CODE_LIFE: Duration = Duration::from_hours(1);
const MAX_CODE_DAYS: u32 = 30;

/// How many attempts an account has in each period.
const MAX_ATTEMPTS: u32 = 5;
const ATTEMPT_PERIOD: Duration = Duration::from_mins(15);

/// How long Telegram gets to tell the bot's name.
const NAME_TIMEOUT: Duration = Duration::from_secs(5);

/// A member, and the account that speaks for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paired {
    /// The member's name.
    pub member: String,
    /// Their roles. With none, they have the role `member`.
    pub roles: Vec<String>,
    /// Telegram's id of the account.
    pub user_id: i64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Code {
    member: String,
    roles: Vec<String>,
    expires_at: u64,
    /// The key of the update that has used it, which may be handled again after a crash.
    used_by: Option<String>,
}

/// When the period began, and how many attempts have been made in it.
type Attempts = (u64, u32);

pub(crate) enum Redeemed {
    As(String),
    Wrong,
    /// The account is past the limit. `is_first` is true for the first attempt past it.
    TooOften {
        is_first: bool,
    },
}

/// The members of a host's channel. Changes hold from their next message, in any process.
pub struct Team {
    host: Host,
    pub(crate) roles: Roles,
    pub(crate) registry: Registry,
    /// The pairings, by the member's name.
    members: Records<Paired>,
    /// An index from an account's id to the member's name. An entry may be out of date.
    users: Records<String>,
    /// The pairing codes, by their hashes.
    codes: Records<Code>,
    attempts: Records<Attempts>,
    /// Holds the name of the bot that last ran.
    bot: Records<String>,
}

fn hash(code: &str) -> String {
    blake3::hash(code.trim().to_lowercase().as_bytes()).to_string()
}

impl Team {
    /// Opens the team of a host's tenant. This needs no token, and does not contact Telegram.
    pub async fn open(host: &Host) -> Result<Self> {
        let roles = Roles::new(host, config::load(host.configuration())?.unwrap_or_default().roles);
        check_format(host).await?;
        Ok(Self {
            host: host.clone(),
            roles,
            registry: Registry::open(host).await?,
            members: Records::open(host, "members").await?,
            users: Records::open(host, "users").await?,
            codes: Records::open(host, "codes").await?,
            attempts: Records::open(host, "tries").await?,
            bot: Records::open(host, "bot").await?,
        })
    }

    /// Makes a code that pairs whoever first sends it as `/start CODE`, in place of the member's
    /// earlier account, roles and codes. It lasts an hour, or `life`, which is at most 30 days.
    pub async fn pair(
        &self,
        member: &str,
        roles: &[String],
        life: Option<Duration>,
    ) -> Result<String> {
        let invalid = |message: &str| Error::new(ErrorKind::Invalid, message);
        let life = life.unwrap_or(DEFAULT_CODE_LIFE);
        check_name("member", member)?;
        for role in roles {
            self.roles.check(role)?;
        }
        if member == NOBODY {
            return Err(invalid("`nobody` stands for no member; choose another name"));
        }
        if life.is_zero() || life > Duration::from_hours(24) * MAX_CODE_DAYS {
            return Err(invalid("a code's life must be above zero, and at most 30 days"));
        }
        self.withdraw_codes(member).await?;
        let code = format!("{:020x}", rand::random::<u128>() >> 48);
        let record = Code {
            member: member.into(),
            roles: roles.into(),
            expires_at: now() + millis(life),
            used_by: None,
        };
        self.codes.put(hash(&code), &record).await?;
        Ok(code)
    }

    /// A link that opens the bot in Telegram, and sends it a [code](Self::pair) at a tap. It asks
    /// Telegram for the bot's name. If it can't, it uses the name of the bot that last ran here.
    pub async fn link(&self, code: &str) -> Result<String> {
        let username = match self.ask_username().await {
            Ok(username) => username,
            Err(error) => self.bot.get("username").await?.ok_or(error)?,
        };
        Ok(format!("https://t.me/{username}?start={code}"))
    }

    async fn ask_username(&self) -> Result<String> {
        let settings = config::load(self.host.configuration())?.unwrap_or_default();
        let token = config::read_secret(&self.host, "token", &settings.token).await?;
        let token = token.ok_or_else(|| config_error("it has no `token`"))?;
        let api = Api::new(&settings.api_url, token)?;
        match timeout(NAME_TIMEOUT, api.call::<User>("getMe", json!({}))).await {
            Ok(Ok(me)) => Ok(me.username),
            Ok(Err(error)) => Err(Error::new(ErrorKind::Unavailable, error.message)),
            Err(_) => Err(Error::new(ErrorKind::Timeout, "Telegram has not answered in time")),
        }
    }

    pub(crate) async fn remember_bot(&self, username: &str) -> Result<()> {
        self.bot.put("username", &username.into()).await
    }

    /// Takes a member's account and codes away, and removes them from all chats. A turn of theirs that
    /// has begun goes on, until the channel is restarted.
    pub async fn unpair(&self, member: &str) -> Result<()> {
        let had_codes = self.withdraw_codes(member).await?;
        let was_paired = self.remove_pairing(member).await?;
        if !was_paired && !had_codes {
            return Err(Error::new(ErrorKind::NotFound, format!("`{member:.128}` is not paired")));
        }
        Ok(())
    }

    /// Lists the paired members, in name order.
    pub async fn members(&self) -> Result<Vec<Paired>> {
        Ok(self.members.all().await?.into_iter().map(|(_, paired)| paired).collect())
    }

    async fn withdraw_codes(&self, member: &str) -> Result<bool> {
        let mut had_any = false;
        for (hash, _) in self.codes.all().await?.iter().filter(|(_, code)| code.member == member) {
            had_any |= self.codes.delete(hash).await?;
        }
        Ok(had_any)
    }

    async fn remove_pairing(&self, member: &str) -> Result<bool> {
        let Some(paired) = self.member(member).await? else { return Ok(false) };
        self.registry.unlink_everywhere(paired.user_id).await?;
        self.members.delete(member).await
    }

    pub(crate) async fn member(&self, name: &str) -> Result<Option<Paired>> {
        match check_name("member", name) {
            Ok(()) => self.members.get(name).await,
            Err(_) => Ok(None),
        }
    }

    pub(crate) async fn paired_with(&self, user: i64) -> Result<Option<Paired>> {
        let Some(name) = self.users.get(user).await? else { return Ok(None) };
        Ok(self.member(&name).await?.filter(|paired| paired.user_id == user))
    }

    /// Returns `None` unless the name is that of a paired member, or of one of the config's `[members]`.
    pub(crate) async fn role_of(&self, name: &str) -> Result<Option<EffectiveRole>> {
        Ok(match self.member(name).await? {
            Some(paired) => Some(self.roles.effective(name, &paired.roles)),
            None if self.roles.is_configured_member(name) => Some(self.roles.effective(name, &[])),
            None => None,
        })
    }

    /// Counts an account's attempt at `what`, and returns by how many it is past the limit.
    pub(crate) async fn count_attempt(&self, what: &str, user: i64) -> Result<u32> {
        let count = |attempts: &mut Option<Attempts>| {
            let (since, count) = match *attempts {
                Some((since, count)) if now() < since + millis(ATTEMPT_PERIOD) => {
                    (since, count.saturating_add(1))
                }
                _ => (now(), 1),
            };
            *attempts = Some((since, count));
            count.saturating_sub(MAX_ATTEMPTS)
        };
        self.attempts.update(format!("{what}/{user}"), count).await
    }

    /// Pairs an account by a code, which the update with the key `update` has brought.
    pub(crate) async fn redeem(&self, code: &str, user: i64, update: &str) -> Result<Redeemed> {
        let excess = self.count_attempt("code", user).await?;
        if excess > 0 {
            return Ok(Redeemed::TooOften { is_first: excess == 1 });
        }
        let claim = |code: &mut Option<Code>| {
            let code = code.as_mut()?;
            if code.used_by.is_none() && now() < code.expires_at {
                code.used_by = Some(update.into());
            }
            (code.used_by.as_deref() == Some(update)).then(|| code.clone())
        };
        let Some(Code { member, roles, .. }) = self.codes.update(hash(code), claim).await? else {
            return Ok(Redeemed::Wrong);
        };
        let earlier = [self.paired_with(user).await?, self.member(&member).await?];
        for other in earlier.iter().flatten() {
            if other.member != member || other.user_id != user {
                self.remove_pairing(&other.member).await?;
            }
        }
        self.users.put(user, &member).await?;
        self.members.put(&member, &Paired { member: member.clone(), roles, user_id: user }).await?;
        self.attempts.delete(format!("code/{user}")).await?;
        Ok(Redeemed::As(member))
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.codes.prune(MAX_CODE_DAYS).await?;
        self.attempts.prune(1).await
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").finish_non_exhaustive()
    }
}
