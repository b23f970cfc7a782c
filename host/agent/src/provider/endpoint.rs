//! A provider's address, and the connections to it.

use std::{net::IpAddr, sync::OnceLock, time::Duration};

use reqwest::{Client, Url, redirect};
use toolcell::{Result, net::error_chain};

use super::{Api, ResponseFailure, config_error};
use crate::util::hash_name;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Endpoint {
    pub(super) api: Api,
    /// Whether this is OpenAI's or Anthropic's own server.
    pub(super) is_vendor: bool,
    /// A hash that identifies the server and the API in threads, which should not hold an address.
    pub(super) id: String,
    /// Where the user has set the address and the key, for errors to point to.
    pub(super) url_setting: String,
    pub(super) key_setting: String,
    base_url: Url,
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    /// The API `openai` is Responses at OpenAI's own address, where current models take tools in
    /// no other way. At any other address it is Chat Completions, which every imitator has.
    ///
    /// `table` is the config's table that describes the provider, if there is one.
    pub(super) fn new(setting: &str, base_url: Option<&str>, table: Option<&str>) -> Result<Self> {
        let api = Api::from_setting(setting).ok_or_else(|| {
            config_error(format!(
                "`api` under {} is \"anthropic\", \"openai\", \"openai-chat\" or \"openai-responses\", not {setting:?}",
                table.unwrap_or("[providers]")
            ))
        })?;
        let (url_setting, key_setting) = match table {
            Some(table) => (format!("`url` under {table}"), format!("`api_key` under {table}")),
            None => (api.variable("BASE_URL"), api.variable("API_KEY")),
        };
        let vendor = api.vendor_url();
        let base_url = Url::parse(base_url.unwrap_or(vendor).trim().trim_end_matches('/'))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                config_error(format!("the base URL ({url_setting}) must be like {vendor}"))
            })?;
        let is_vendor = is_vendor(api, base_url.host_str().unwrap_or_default());
        let api =
            if setting.eq_ignore_ascii_case("openai") && !is_vendor { Api::Chat } else { api };
        let id = hash_name((api.name(), base_url.origin().ascii_serialization()));
        Ok(Self { api, is_vendor, id, url_setting, key_setting, base_url, client: OnceLock::new() })
    }

    /// The base URL with these segments added. Each is escaped.
    pub(super) fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base_url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub(super) fn client(&self) -> Result<&Client, ResponseFailure> {
        let client = self.client.get_or_init(|| self.build_client());
        client.as_ref().map_err(|why| ResponseFailure::fatal(why.clone()))
    }

    fn build_client(&self) -> Result<Client, String> {
        // A redirect would take the key to another server.
        // Over HTTP/2, all sessions would queue for the streams of one connection.
        let mut builder = Client::builder()
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("toolcell/", env!("CARGO_PKG_VERSION")));
        let host = self.base_url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            builder = builder.no_proxy();
        }
        if self.base_url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| error_chain(&error))
    }
}

/// OpenAI has regional hosts too, such as `eu.api.openai.com`.
fn is_vendor(api: Api, host: &str) -> bool {
    match api {
        Api::Chat | Api::Responses => host == "api.openai.com" || host.ends_with(".api.openai.com"),
        Api::Anthropic => host == "api.anthropic.com",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_and_the_address_choose_the_api() {
        let cases = [
            ("openai", None, "https://api.openai.com/v1/responses"),
            (
                "OpenAI",
                Some("https://eu.api.openai.com/v1/"),
                "https://eu.api.openai.com/v1/responses",
            ),
            ("openai-chat", None, "https://api.openai.com/v1/chat/completions"),
            (
                "openai",
                Some("https://xapi.openai.com/v1"),
                "https://xapi.openai.com/v1/chat/completions",
            ),
            ("openai-responses", Some("http://a.test/v1?v=1"), "http://a.test/v1/responses?v=1"),
            ("anthropic", None, "https://api.anthropic.com/v1/messages"),
        ];
        for (setting, base_url, expected) in cases {
            let endpoint = Endpoint::new(setting, base_url, None).unwrap();
            assert_eq!(endpoint.url(endpoint.api.path()).as_str(), expected);
        }
    }
}
