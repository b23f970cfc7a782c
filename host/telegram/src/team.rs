//! Who is paired with which Telegram account.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use toolcell::{
    Error, ErrorKind, Host, Result,
    layers::{HostExt, check_name},
};

use crate::{
    api::{Api, types::User},
    config::{self, unusable},
    records::{Records, check_format, millis, now},
    registry::Registry,
    roles::{NOBODY, Roles, Standing},
};

const LIFE: Duration = Duration::from_hours(1);
const LONGEST_LIFE_DAYS: u32 = 30;

/// How many tries an account has in a period.
const TRIES: (u32, Duration) = (5, Duration::from_mins(15));

/// How long Telegram gets to tell the bot's name.
const NAME_TIMEOUT: Duration = Duration::from_secs(5);

/// A member, and the account that speaks for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paired {
    /// Their name.
    pub member: String,
    /// With none, they have the role `member`.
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

/// Since when, and how many.
type Tries = (u64, u32);

pub(crate) enum Redeemed {
    As(String),
    Wrong,
    /// `is_first` for the first try past the limit.
    TooOften {
        is_first: bool,
    },
}

/// The members of a host's channel. Changes hold from their next message, in any process.
pub struct Team {
    host: Host,
    pub(crate) roles: Roles,
    pub(crate) registry: Registry,
    /// By member. It is the truth, and `users` only an index.
    members: Records<Paired>,
    users: Records<String>,
    /// By their hashes.
    codes: Records<Code>,
    tries: Records<Tries>,
    /// Has the name of the bot that last ran.
    bot: Records<String>,
}

fn hash(code: &str) -> String {
    blake3::hash(code.trim().to_lowercase().as_bytes()).to_string()
}

impl Team {
    /// It needs no token, and asks Telegram nothing.
    pub async fn open(host: &Host) -> Result<Self> {
        let roles = Roles::new(host, config::load(host)?.unwrap_or_default().roles)?;
        check_format(host).await?;
        Ok(Self {
            host: host.clone(),
            roles,
            registry: Registry::open(host).await?,
            members: Records::open(host, "members").await?,
            users: Records::open(host, "users").await?,
            codes: Records::open(host, "codes").await?,
            tries: Records::open(host, "tries").await?,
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
        let (invalid, life) =
            (|why: &str| Error::new(ErrorKind::Invalid, why), life.unwrap_or(LIFE));
        check_name("member", member)?;
        roles.iter().try_for_each(|role| self.roles.check(role))?;
        if member == NOBODY {
            return Err(invalid("`nobody` stands for no member; choose another name"));
        }
        if life.is_zero() || life > Duration::from_hours(24) * LONGEST_LIFE_DAYS {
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
        self.codes.put(hash(&code), &record).await.map(|()| code)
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
        let token = self.host.telegram_secret("token").await.map_err(unusable)?;
        let token = token.ok_or_else(|| unusable("it has no `token`"))?;
        let api = Api::new(&config::load(&self.host)?.unwrap_or_default().api_url, token)?;
        match timeout(NAME_TIMEOUT, api.call::<User>("getMe", json!({}))).await {
            Ok(Ok(me)) => Ok(me.username),
            Ok(Err(failure)) => Err(Error::new(ErrorKind::Unavailable, failure.why)),
            Err(_) => Err(Error::new(ErrorKind::Timeout, "Telegram has not answered in time")),
        }
    }

    pub(crate) async fn remember_bot(&self, username: &str) -> Result<()> {
        self.bot.put("username", &username.into()).await
    }

    /// Takes a member's account and codes away, and them out of all chats. A turn of theirs that
    /// has begun goes on, until the channel is restarted.
    pub async fn unpair(&self, member: &str) -> Result<()> {
        let had_codes = self.withdraw_codes(member).await?;
        match self.release(member).await? || had_codes {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::NotFound,
                format!("`{member:.128}` is not paired; `toolcell telegram members` shows who is"),
            )),
        }
    }

    /// In name order.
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

    async fn release(&self, member: &str) -> Result<bool> {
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

    pub(crate) async fn of_user(&self, user: i64) -> Result<Option<Paired>> {
        let Some(name) = self.users.get(user).await? else { return Ok(None) };
        Ok(self.member(&name).await?.filter(|paired| paired.user_id == user))
    }

    /// Of someone who is paired, or is one of the config's `[members]`.
    pub(crate) async fn standing(&self, name: &str) -> Result<Option<Standing>> {
        let roles = self
            .member(name)
            .await?
            .map(|paired| paired.roles)
            .or_else(|| self.roles.knows(name).then(Vec::new));
        Ok(roles.map(|roles| self.roles.standing(name, &roles)))
    }

    /// Counts a try at `what`, and returns by how many the account is past the limit.
    pub(crate) async fn count_try(&self, what: &str, user: i64) -> Result<u32> {
        let count = |tries: &mut Option<Tries>| {
            let (since, count) =
                tries.filter(|(since, _)| now() < since + millis(TRIES.1)).unwrap_or((now(), 0));
            tries.insert((since, count.saturating_add(1))).1.saturating_sub(TRIES.0)
        };
        self.tries.update(format!("{what}/{user}"), count).await
    }

    pub(crate) async fn redeem(&self, code: &str, user: i64, update: &str) -> Result<Redeemed> {
        if let excess @ 1.. = self.count_try("code", user).await? {
            return Ok(Redeemed::TooOften { is_first: excess == 1 });
        }
        let claim = |code: &mut Option<Code>| {
            let code =
                code.as_mut().filter(|code| code.used_by.is_some() || now() < code.expires_at)?;
            (code.used_by.get_or_insert_with(|| update.into()) == update).then(|| code.clone())
        };
        let Some(Code { member, roles, .. }) = self.codes.update(hash(code), claim).await? else {
            return Ok(Redeemed::Wrong);
        };
        let earlier = [self.of_user(user).await?, self.member(&member).await?];
        for other in earlier
            .iter()
            .flatten()
            .filter(|other| (&other.member, other.user_id) != (&member, user))
        {
            self.release(&other.member).await?;
        }
        self.users.put(user, &member).await?;
        self.members.put(&member, &Paired { member: member.clone(), roles, user_id: user }).await?;
        self.tries.delete(format!("code/{user}")).await?;
        Ok(Redeemed::As(member))
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.codes.prune(LONGEST_LIFE_DAYS).await?;
        self.tries.prune(1).await
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").finish_non_exhaustive()
    }
}
