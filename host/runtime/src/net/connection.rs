//! A URL, and the credentials that the host adds to the requests beneath it.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::RootCerts;
use crate::{
    Error, Result,
    config::ConnectionConfig,
    policy::{Destination, HostPattern, Permission, Secret, SecretContext},
};

/// Guests address a connection as `connection://NAME/path`.
pub(crate) const SCHEME: &str = "connection";

/// What is percent-encoded in the name of a tenant or a member, beside all that is not ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b',');

pub(crate) struct Connection {
    pub(crate) name: String,
    pub(crate) url: Url,
    pub(super) server: HostPattern,
    pub(super) trust: Option<RootCerts>,
    headers: Vec<(HeaderName, Secret)>,
    tenant_header: Option<HeaderName>,
    member_header: Option<HeaderName>,
}

impl Connection {
    pub(super) fn new(name: &str, config: &ConnectionConfig, roots: &RootCerts) -> Result<Self> {
        let invalid = |why: &str| Error::config(format!("[connections.{name}]: {why}"));
        config.check(name).map_err(|why| invalid(&why))?;
        let text = config.url.as_deref().unwrap_or_default();
        let url = Url::parse(text.trim()).ok().filter(|url| {
            let is_bare =
                url.username().is_empty() && url.password().is_none() && url.query().is_none();
            is_bare && matches!(url.scheme(), "http" | "https") && !text.contains("${")
        });
        let server = |url: &Url| {
            Some(HostPattern::server(url.host()?.to_owned(), url.port_or_known_default()?))
        };
        let (server, url) = url.and_then(|url| Some((server(&url)?, url))).ok_or_else(|| {
            invalid(r#"`url` must be like "https://api.example.com/v1"; guests see it, so secrets go in `headers`"#)
        })?;
        let trust = config.ca_file.as_deref().map(|file| roots.with(file)).transpose();
        let trust = trust.map_err(|why| invalid(&why))?;
        let headers = parse_names(&config.headers).map_err(|why| invalid(&why))?;
        let header_name = |name: &Option<String>| {
            name.as_deref().map(parse_name).transpose().map_err(|why| invalid(&why))
        };
        let tenant_header = header_name(&config.tenant_header)?;
        let member_header = header_name(&config.member_header)?;
        let is_taken = |name: &HeaderName| headers.iter().any(|(other, _)| other == name);
        let is_shared = tenant_header.is_some() && tenant_header == member_header;
        if is_shared || tenant_header.iter().chain(&member_header).any(is_taken) {
            return Err(invalid(
                "`tenant_header`, `member_header` and `headers` must all name different headers",
            ));
        }
        Ok(Self { name: name.into(), url, server, trust, headers, tenant_header, member_header })
    }

    /// What a call needs in order to use it.
    pub(crate) fn permission(&self) -> Permission<'_> {
        let ip = self.url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        let to =
            Destination { name: self.url.domain(), ip, port: self.url.port_or_known_default() };
        Permission::Connection(&self.name, to)
    }

    /// Fails if one of its secrets is missing.
    pub(super) fn check(&self, has_callback: bool) -> Result<(), String> {
        let checked = self.headers.iter().try_for_each(|(_, value)| value.check(has_callback));
        checked.map_err(|error| self.lacks(&error))
    }

    fn lacks(&self, why: &Error) -> String {
        format!("the connection `{}` lacks a secret: {why}", self.name)
    }

    /// Resolves `connection://NAME` followed by `rest`. Returns `None` if that leaves the connection.
    pub(super) fn join(&self, rest: &str) -> Option<Url> {
        let base = self.url[..url::Position::AfterPath].trim_end_matches('/');
        Url::parse(&[base, rest].concat()).ok().filter(|url| self.contains(url))
    }

    /// Whether a URL lies beneath this one, however a server may read its path.
    pub(super) fn contains(&self, url: &Url) -> bool {
        let decoded = |segment| percent_decode_str(segment).collect::<Vec<u8>>();
        let mut own = self.url.path().trim_end_matches('/').split('/');
        let mut other = url.path().split('/');
        url.origin() == self.url.origin()
            && own
                .all(|segment| other.next().is_some_and(|other| decoded(other) == decoded(segment)))
            && (self.url.path() == "/" || !other.any(may_climb))
    }

    /// Sets the headers that name the tenant and the member, and removes the guest's own values.
    pub(super) fn identify(&self, headers: &mut HeaderMap, secret_context: SecretContext<'_>) {
        let both = [
            (&self.tenant_header, Some(secret_context.tenant)),
            (&self.member_header, secret_context.member),
        ];
        for (header, name) in both {
            let Some(header) = header else { continue };
            headers.remove(header);
            let encoded = name.map(|name| utf8_percent_encode(name, ESCAPED).to_string());
            if let Some(value) = encoded.and_then(|name| HeaderValue::try_from(name).ok()) {
                headers.insert(header, value);
            }
        }
    }

    /// Sets its headers, in place of the guest's. Returns the secrets in them.
    pub(super) async fn authorize(
        &self,
        headers: &mut HeaderMap,
        secret_context: SecretContext<'_>,
    ) -> Result<Vec<String>, String> {
        let mut secrets = Vec::new();
        for (name, secret) in &self.headers {
            let filled = secret.fill(secret_context).await.map_err(|error| self.lacks(&error))?;
            let mut value = HeaderValue::from_str(&filled.text).map_err(|_| {
                format!(
                    "the header {name} of the connection `{}` has a control character",
                    self.name
                )
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
            // A credential may have been written into the config as plain text. It is masked too.
            if filled.secrets.is_empty() && name.as_str().split(['-', '_']).any(is_credential) {
                secrets.extend(filled.text.rsplit(' ').next().map(String::from));
            }
            secrets.extend(filled.secrets);
        }
        Ok(secrets)
    }

    pub(super) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.headers.iter().flat_map(|(_, secret)| secret.known_secrets())
    }
}

/// Whether a word in the name of a header or a variable says that its value is a credential.
pub(super) fn is_credential(word: &str) -> bool {
    let words = ["authorization", "cookie", "key", "apikey", "token", "secret", "password"];
    words.iter().any(|one| one.eq_ignore_ascii_case(word))
}

fn parse_name(name: &str) -> Result<HeaderName, String> {
    name.parse().map_err(|_| format!("`{name:.100}` can't name a header"))
}

fn parse_names(headers: &BTreeMap<String, Secret>) -> Result<Vec<(HeaderName, Secret)>, String> {
    let parse = |(name, value): (&String, &Secret)| {
        if value.has_control_character() {
            return Err(format!("the header {name:.100} has a control character"));
        }
        Ok((parse_name(name)?, value.clone()))
    };
    headers.iter().map(parse).collect()
}

/// Whether a server could read a path's segment as `..`. Parsing has resolved every plain `..`, but
/// some servers find more by decoding slashes, decoding twice, or dropping what follows a `;`.
fn may_climb(segment: &str) -> bool {
    let mut decoded = segment.to_owned();
    for _ in 0..3 {
        decoded = percent_decode_str(&decoded).decode_utf8_lossy().into_owned();
    }
    decoded.split(['/', '\\', ';', '\0']).any(|piece| piece.trim() == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(url: &str) -> Connection {
        let config = toml::from_str(&format!("url = '{url}'")).unwrap();
        Connection::new("api", &config, &RootCerts::default()).unwrap()
    }

    #[test]
    fn only_whole_segments_beneath_the_url_count() {
        let inside = "https://API.example.com:443/v1 /v1/ /v1?q=../x /v1/a/../b /v%31/x /v1/group%2Fproject /x/../v1/y";
        let outside = "/ /v10 /V1/x /v1/.. /v1/../admin /v1/%2e%2e/admin /v1/..%2fadmin /v1/%252e%252e/admin \
                       /v1/..;/admin /v1\\..\\admin /v1%2fx http://api.example.com/v1 https://api.example.com:444/v1 \
                       https://api.example.com.example.org/v1 https://api.example.com@example.org/v1";
        for api in ["https://api.example.com/v1", "https://api.example.com/v1/"].map(connection) {
            for (urls, expected) in [(inside, true), (outside, false)] {
                for url in urls.split_whitespace() {
                    assert_eq!(api.contains(&api.url.join(url).unwrap()), expected, "{url}");
                }
            }
            assert_eq!(api.join("/a?b").unwrap().as_str(), "https://api.example.com/v1/a?b");
            assert_eq!(api.join("/../admin"), None);
        }
    }
}
