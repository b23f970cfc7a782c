//! Values of the config that refer to secrets: `${VARIABLE}`, `${file:PATH}` and `${callback:NAME}`.

use std::{env, fmt, fs, path::PathBuf, str::FromStr, sync::Arc};

use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::decode_text;
use crate::{Error, Result};

/// What the host asks [`HostBuilder::secrets`](crate::HostBuilder::secrets) for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecretRequest {
    /// The `NAME` of `${callback:NAME}`.
    pub name: String,
    /// The tenant whose call needs the secret.
    pub tenant: String,
    /// The member that the call is made for.
    pub member: Option<String>,
}

pub(crate) type SecretCallback =
    Arc<dyn Fn(SecretRequest) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// Whom a secret is read for, and the embedder's callback that answers `${callback:NAME}`.
#[derive(Clone, Copy, Default)]
pub(crate) struct SecretContext<'a> {
    pub(crate) callback: Option<&'a SecretCallback>,
    pub(crate) tenant: &'a str,
    pub(crate) member: Option<&'a str>,
}

/// Text of the config in which `${VARIABLE}`, `${file:PATH}` and `${callback:NAME}` stand for
/// secrets. `$${` is a plain `${`. [`Host::secret`](crate::Host::secret) reads it.
///
/// ```
/// let header: toolcell::config::Secret = "Bearer ${GITHUB_TOKEN}".parse()?;
/// # Ok::<(), toolcell::Error>(())
/// ```
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret {
    parts: Vec<Part>,
    /// Whether its files' paths have been joined to the config's directory.
    is_resolved: bool,
}

#[derive(Clone)]
enum Part {
    Text(String),
    Variable(String),
    File(PathBuf),
    Callback(String),
}

/// A [`Secret`] that has been read.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct SecretValue {
    /// The whole text, with the secrets filled in.
    pub text: String,
    /// Each secret that was filled in, for a [`Mask`](crate::net::Mask).
    pub secrets: Vec<String>,
}

impl Secret {
    /// Takes `text` as it is, so that `${` has no meaning in it.
    pub fn literal(text: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(text.into())], is_resolved: true }
    }

    /// Returns the text, unless a secret in it is missing or needs a callback.
    pub(crate) fn known_text(&self) -> Option<String> {
        self.parts.iter().map(|part| part.read().ok()).collect()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.parts.iter().filter_map(|part| match part {
            Part::File(path) => Some(path),
            _ => None,
        })
    }

    /// Applies `resolve` to the path of each file, unless the paths have been resolved before.
    pub(crate) fn resolve_paths(&mut self, resolve: impl Fn(&mut PathBuf)) {
        if std::mem::replace(&mut self.is_resolved, true) {
            return;
        }
        for part in &mut self.parts {
            if let Part::File(path) = part {
                resolve(path);
            }
        }
    }

    /// Fails if a secret is missing. A callback is not asked, because it answers for one call.
    pub(crate) fn check(&self, has_callback: bool) -> Result<()> {
        for part in &self.parts {
            if !(has_callback && matches!(part, Part::Callback(_))) {
                part.read()?;
            }
        }
        Ok(())
    }

    /// Whether the text around its secrets has a control character other than a tab.
    pub(crate) fn has_control_character(&self) -> bool {
        let is_control = |c: char| c.is_ascii_control() && c != '\t';
        self.parts.iter().any(|part| matches!(part, Part::Text(text) if text.contains(is_control)))
    }

    /// Whether [`Self::fill`] may return other text later.
    pub(crate) fn may_change(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::File(_) | Part::Callback(_)))
    }

    /// The secrets that can be read now without a callback.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.parts.iter().filter(|part| part.is_secret()).filter_map(|part| part.read().ok())
    }

    /// As [`Self::fill`], without a callback.
    pub(crate) fn read(&self) -> Result<SecretValue> {
        let mut value = SecretValue::default();
        for part in &self.parts {
            value.push(part, part.read()?);
        }
        Ok(value)
    }

    /// Reads the secrets anew, so that one that has been replaced takes effect at once.
    pub(crate) async fn fill(&self, context: SecretContext<'_>) -> Result<SecretValue> {
        let mut value = SecretValue::default();
        for part in &self.parts {
            let text = match (part, context.callback) {
                (Part::Callback(name), Some(callback)) => {
                    let request = SecretRequest {
                        name: name.clone(),
                        tenant: context.tenant.into(),
                        member: context.member.map(Into::into),
                    };
                    callback(request).await.ok_or_else(|| {
                        let whom = context.member.unwrap_or(context.tenant);
                        Error::config(format!("there is no secret `{name}` for `{whom}`"))
                    })?
                }
                _ => part.read()?,
            };
            value.push(part, text);
        }
        Ok(value)
    }
}

impl SecretValue {
    fn push(&mut self, part: &Part, text: String) {
        self.text.push_str(&text);
        if part.is_secret() {
            self.secrets.push(text);
        }
    }
}

impl Part {
    fn is_secret(&self) -> bool {
        !matches!(self, Self::Text(_))
    }

    /// White space around a secret is removed, and an empty secret counts as missing.
    fn read(&self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Variable(name) => match env::var(name) {
                Ok(text) if !text.trim().is_empty() => Ok(text.trim().into()),
                Err(env::VarError::NotUnicode(_)) => {
                    Err(Error::config(format!("the variable {name} is not UTF-8")))
                }
                _ => Err(Error::config(format!("the variable {name} is not set"))),
            },
            Self::File(path) => {
                let shown = path.display();
                let bytes = fs::read(path).map_err(|error| {
                    Error::config(format!("can't read {shown}: {error}")).with_source(error)
                })?;
                match decode_text(&bytes).map_err(|error| error.about(&shown))?.trim() {
                    "" => Err(Error::config(format!("{shown} is empty"))),
                    text => Ok(text.into()),
                }
            }
            Self::Callback(name) => Err(Error::config(format!(
                "`${{callback:{name}}}` needs a program that embeds toolcell to answer it"
            ))),
        }
    }

    /// Parses what is between `${` and `}`.
    fn parse(inside: &str) -> Option<Self> {
        let is_variable = inside.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match inside.split_once(':') {
            Some(("file", path)) if !path.is_empty() => Some(Self::File(path.into())),
            Some(("callback", name)) if !name.is_empty() => Some(Self::Callback(name.into())),
            None if is_variable && !inside.is_empty() => Some(Self::Variable(inside.into())),
            _ => None,
        }
    }
}

impl FromStr for Secret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::config(
                "write a secret as ${VARIABLE}, ${file:PATH} or ${callback:NAME}, and a plain `${` as `$${`",
            )
        };
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                parts.push(Part::Text([before, "${"].concat()));
                rest = after;
                continue;
            }
            let (inside, after) = after.split_once('}').ok_or_else(malformed)?;
            parts.push(Part::Text(before.into()));
            parts.push(Part::parse(inside).ok_or_else(malformed)?);
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        Ok(Self { parts, is_resolved: false })
    }
}

impl TryFrom<String> for Secret {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// Shows nothing of the text, since a secret may have been written into the config as it is.
impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl fmt::Debug for SecretValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SecretValue(..)")
    }
}
