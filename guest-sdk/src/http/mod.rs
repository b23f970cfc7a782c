//! A small HTTP client, for the hosts and connections that the tool is granted.
//!
//! ```no_run
//! use toolcell_sdk::http;
//!
//! // The host knows the URL and the credentials of `issues`.
//! let open: Vec<String> = http::get("connection://issues/open").send()?.check()?.json()?;
//! # Ok::<(), http::Error>(())
//! ```
//!
//! A request can't be rolled back: it has happened even if the call fails afterwards.

mod wire;

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use serde::{Serialize, de::DeserializeOwned};

use self::wire::Body;

const MOST_REDIRECTS: usize = 10;

/// How much of a failed response [`Response::check`] quotes.
const QUOTED: u64 = 2 << 10;

/// Why a request failed, in a sentence that can go to a model as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;

/// Starts a `GET`.
pub fn get(url: impl Into<String>) -> Request {
    Request::new("GET", url)
}

/// Starts a `POST`.
pub fn post(url: impl Into<String>) -> Request {
    Request::new("POST", url)
}

/// A request that is yet to be sent.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    is_download: bool,
}

impl Request {
    /// `url` starts with `http://`, `https://` or `connection://`.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let (method, url) = (method.to_ascii_uppercase(), url.into());
        Self { method, url, headers: Vec::new(), body: Vec::new(), is_download: false }
    }

    /// Adds a parameter to the query, escaped so that it stays one whatever it holds.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let escape = |text| {
            wire::escape(text, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
        };
        self.url.truncate(self.url.find('#').unwrap_or(self.url.len()));
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url = format!("{}{separator}{}={}", self.url, escape(name), escape(value));
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { body: bytes.into(), ..self }
    }

    /// Sets the body to a value as JSON.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        let bytes = serde_json::to_vec(value).map_err(|error| Error(error.to_string()))?;
        Ok(self.header("content-type", "application/json").body(bytes))
    }

    /// Gives the response the time of a download: 120 s rather than 30, unless the operator says
    /// otherwise.
    pub fn download(self) -> Self {
        Self { is_download: true, ..self }
    }

    /// Sends it, and follows up to ten redirects. No credentials go with those.
    ///
    /// Any status is a response; [`Response::check`] makes an error of a bad one.
    pub fn send(mut self) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let response = wire::send(&self)?;
            let (301..=303 | 307 | 308, Some(next)) =
                (response.status, response.header("location"))
            else {
                return Ok(response);
            };
            if !next.starts_with("http://") && !next.starts_with("https://") {
                return Err(Error(format!("{} redirects to {next}, which is not HTTP", self.url)));
            }
            self.url = next.into();
            let becomes_get = match response.status {
                303 => self.method != "HEAD",
                status => status < 303 && self.method == "POST",
            };
            if becomes_get {
                (self.method, self.body) = ("GET".into(), Vec::new());
            }
            // Any other header might be a credential.
            self.headers.retain(|(name, _)| {
                ["accept", "accept-language", "range", "user-agent"].contains(&name.as_str())
                    || (name == "content-type" && !becomes_get)
            });
        }
        Err(Error(format!(
            "there are more than {MOST_REDIRECTS} redirects, the last to {}",
            self.url
        )))
    }
}

/// A response, whose body is still to be read: whole, or as a stream through [`Read`].
pub struct Response {
    status: u16,
    url: String,
    headers: Vec<(String, String)>,
    body: Body,
}

impl Response {
    /// Such as 200.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Where it came from, after any redirects.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The first header of a name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// All headers, with their names in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Makes an error of a status from 400 up, with the start of the body.
    pub fn check(mut self) -> Result<Self> {
        if self.status < 400 {
            return Ok(self);
        }
        let mut start = Vec::new();
        drop(self.by_ref().take(QUOTED).read_to_end(&mut start));
        Err(Error(format!(
            "HTTP {} from {}: {}",
            self.status,
            self.url,
            String::from_utf8_lossy(&start).trim()
        )))
    }

    /// The whole body.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes).map_err(|error| Error(error.to_string()))?;
        Ok(bytes)
    }

    /// The whole body, with `�` for what is malformed. It is decoded as its byte order mark or
    /// its [charset](Self::charset) says, or else as UTF-8.
    pub fn text(self) -> Result<String> {
        let encoding = self.encoding();
        Ok(encoding.decode(&self.bytes()?).0.into_owned())
    }

    /// The `charset` that its `content-type` declares.
    pub fn charset(&self) -> Option<&str> {
        self.header("content-type")?.split(';').find_map(|parameter| {
            let (name, value) = parameter.split_once('=')?;
            name.trim().eq_ignore_ascii_case("charset").then(|| value.trim().trim_matches('"'))
        })
    }

    fn encoding(&self) -> &'static Encoding {
        let label = self.charset().unwrap_or_default();
        Encoding::for_label_no_replacement(label.as_bytes()).unwrap_or(UTF_8)
    }

    /// The whole body, parsed.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        let (url, bytes) = (self.url.clone(), self.bytes()?);
        serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
            .map_err(|error| Error(format!("{url} did not send the expected JSON: {error}")))
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(io::Error::other)
    }
}

impl std::fmt::Debug for Response {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Response")
            .field("status", &self.status)
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}
