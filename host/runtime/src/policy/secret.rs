//! Text of the config with secrets in it: `${VARIABLE}`, `${file:PATH}` and `${callback:NAME}`.

use std::{env, fmt, fs, path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::decode;

/// What the host asks [`HostBuilder::secrets`](crate::HostBuilder::secrets) for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecretRequest {
    /// The `NAME` of `${callback:NAME}`.
    pub name: String,
    /// Whose call needs it.
    pub tenant: String,
    /// On whose behalf that call is made.
    pub member: Option<String>,
}

pub(crate) type SecretCallback =
    Arc<dyn Fn(SecretRequest) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// Who a secret is wanted for, and who knows it.
#[derive(Clone, Copy, Default)]
pub(crate) struct SecretContext<'a> {
    pub(crate) callback: Option<&'a SecretCallback>,
    pub(crate) tenant: &'a str,
    pub(crate) member: Option<&'a str>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone)]
enum Part {
    Text(String),
    Variable(String),
    File(PathBuf),
    Callback(String),
}

/// A template's text, and the secrets in it.
#[derive(Default)]
pub(crate) struct Filled {
    pub(crate) text: String,
    pub(crate) secrets: Vec<String>,
}

impl Template {
    /// Text in which `${` means nothing.
    pub(crate) fn plain(text: &str) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    /// Its text, unless a secret in it is missing or needs a callback.
    pub(crate) fn known_text(&self) -> Option<String> {
        self.0.iter().map(|part| part.read().ok()).collect()
    }

    pub(crate) fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.0.iter_mut().filter_map(|part| match part {
            Part::File(path) => Some(path),
            _ => None,
        })
    }

    /// Says which secret is missing, of those that can be known to be before a call.
    pub(crate) fn check(&self, has_callback: bool) -> Result<(), String> {
        let checked =
            self.0.iter().filter(|part| !(has_callback && matches!(part, Part::Callback(_))));
        checked.map(Part::read).try_for_each(|read| read.map(drop))
    }

    /// Outside its secrets.
    pub(crate) fn has_control_character(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Text(text) if text.contains(|c: char| c.is_ascii_control() && c != '\t')))
    }

    /// Whether [`Self::fill`] may give other text later.
    pub(crate) fn may_change(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::File(_) | Part::Callback(_)))
    }

    /// The secrets that need no callback, as far as they are there.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .filter(|part| !matches!(part, Part::Text(_)))
            .filter_map(|part| part.read().ok())
    }

    /// Reads the secrets anew, so that one that has been replaced takes effect at once.
    pub(crate) async fn fill(&self, secret_context: SecretContext<'_>) -> Result<Filled, String> {
        let mut filled = Filled::default();
        for part in &self.0 {
            let text = match (part, secret_context.callback) {
                (Part::Callback(name), Some(callback)) => {
                    let (tenant, member) =
                        (secret_context.tenant.into(), secret_context.member.map(Into::into));
                    let whom = secret_context.member.unwrap_or(secret_context.tenant);
                    (callback(SecretRequest { name: name.clone(), tenant, member }).await)
                        .ok_or_else(|| format!("there is no secret `{name}` for `{whom}`"))?
                }
                _ => part.read()?,
            };
            filled.text.push_str(&text);
            filled.secrets.extend(Some(text).filter(|_| !matches!(part, Part::Text(_))));
        }
        Ok(filled)
    }
}

impl Part {
    fn read(&self) -> Result<String, String> {
        let (found, missing) = match self {
            Self::Text(text) => return Ok(text.clone()),
            Self::Variable(name) => match env::var(name) {
                Err(env::VarError::NotUnicode(_)) => {
                    (None, format!("the variable {name} is not UTF-8"))
                }
                found => (found.ok(), format!("the variable {name} is not set")),
            },
            Self::File(path) => match fs::read(path) {
                Ok(bytes) => {
                    let text =
                        decode(&bytes).map_err(|why| format!("{}: {why}", path.display()))?;
                    (Some(text), format!("{} is empty", path.display()))
                }
                Err(error) => (None, format!("can't read {}: {error}", path.display())),
            },
            Self::Callback(name) => (
                None,
                format!("`${{callback:{name}}}` needs a program that embeds toolcell to answer it"),
            ),
        };
        found.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or(missing)
    }
}

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const HOW: &str = "write a secret as ${VARIABLE}, ${file:PATH} or ${callback:NAME}, and a plain `${` as `$${`";
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                parts.push(Part::Text([before, "${"].concat()));
                rest = after;
                continue;
            }
            let (inside, after) = after.split_once('}').ok_or(HOW)?;
            let is_variable =
                inside.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let secret = match inside.split_once(':') {
                Some(("file", path)) if !path.is_empty() => Part::File(path.into()),
                Some(("callback", name)) if !name.is_empty() => Part::Callback(name.into()),
                None if is_variable && !inside.is_empty() => Part::Variable(inside.into()),
                _ => return Err(HOW),
            };
            parts.extend([Part::Text(before.into()), secret]);
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        Ok(Self(parts))
    }
}

/// A secret may have been written into the config as it is.
impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Template(..)")
    }
}
