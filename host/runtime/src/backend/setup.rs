//! From `[stores.NAME]` to a backend, and to the config that its instances get.

use std::{sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::{Host as UrlHost, Url};

use super::{Backend, Home, Loan};
use crate::{
    Access, Error, Host, Result, Tool,
    config::{Limits, PluginConfig, REDIS, StoreConfig, Time},
    grant::Rights,
    net::{HostPattern, Network, parse_host},
    plugin::{Declared, Plugin, Role, Source},
};

/// Well inside a call's own, so that it is the store that gets the blame.
const TIMEOUT: Duration = Duration::from_secs(10);

const REDIS_PORT: u16 = 6379;

impl Backend {
    pub(crate) async fn load(
        store: &str,
        config: &StoreConfig,
        mut granted: PluginConfig,
        source: Source,
        (limits, network): (&Limits, &Network),
    ) -> Result<Self> {
        network.check(granted.connections())?;
        if let Some(password) = &config.password {
            password.check(network.has_callback()).map_err(Error::config)?;
        }
        if let Some(url) = &config.url {
            let url = url.fill(Default::default()).await.map_err(Error::config)?;
            let (url, host, port) = parse(&url.text)?;
            if config.backend() == REDIS {
                check_redis_scheme(&url, config)?;
            }
            granted.hosts.get_or_insert_default().push(HostPattern::server(host, port));
        }
        granted.timeout.get_or_insert(Time(TIMEOUT));
        let plugin =
            Plugin::new(&format!("stores.{store}"), Role::Backend, source, &granted, limits);
        let all = || vec!["*".to_owned()];
        let requests = Rights {
            files: Access::Write,
            hosts: vec![HostPattern::ANY],
            connections: all(),
            commands: all(),
            ..Rights::default()
        };
        let declared = Declared { name: config.backend().into(), requests, ..Declared::default() };
        Ok(Self {
            store: store.into(),
            tool: Tool::new(plugin, declared),
            url: config.url.clone(),
            password: config.password.clone(),
            trust: network.trust_with(config.ca_file.as_deref()).map_err(Error::config)?,
            dir: config.dir.clone(),
            native: config.native,
            homes: Default::default(),
            keeps_versions: Default::default(),
            prunes: Default::default(),
        })
    }

    /// Reads its secrets anew.
    pub(super) async fn loan(&self, host: &Host, home: &Home) -> Result<Loan> {
        let asker = host.shared.network.asker(host.tenant.as_str(), None);
        let mut config: Map<_, _> =
            serde_json::from_str(&self.tool.0.plugin.config).unwrap_or_default();
        let mut secrets = Vec::new();
        if let Some(template) = &self.url {
            let text = template.fill(asker).await.map_err(Error::config)?.text;
            let (url, host, port) = parse(&text)?;
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (user, password) = (decoded(url.username()), url.password().map(decoded));
            let host = host.to_string().replace(['[', ']'], "");
            config.insert(
                "server".into(),
                json!({ "scheme": url.scheme(), "host": host, "port": port, "user": user, "path": url.path() }),
            );
            config.extend(password.clone().map(|password| ("password".into(), password.into())));
            config.insert("url".into(), text.into());
            secrets.extend(password);
        }
        if let Some(template) = &self.password {
            let password = template.fill(asker).await.map_err(Error::config)?.text;
            config.insert("password".into(), password.clone().into());
            secrets.push(password);
        }
        let native_dir = home.dir.clone().filter(|_| self.native);
        let trust = Arc::clone(&self.trust);
        Ok(Loan { config: Value::from(config).to_string(), secrets, trust, native_dir })
    }
}

fn check_redis_scheme(url: &Url, config: &StoreConfig) -> Result<()> {
    match url.scheme() {
        "redis" if config.ca_file.is_some() => {
            Err(Error::config("`ca_file` is for TLS; start `url` with rediss://, or remove it"))
        }
        "redis" | "rediss" => Ok(()),
        _ => Err(Error::config("`url` must start with redis://, or for TLS rediss://")),
    }
}

/// The error does not quote the URL, which may hold a password.
fn parse(text: &str) -> Result<(Url, UrlHost, u16)> {
    let parts = Url::parse(text.trim()).ok().and_then(|url| {
        let host = parse_host(url.host_str()?)?;
        let port = url
            .port_or_known_default()
            .or(url.scheme().starts_with(REDIS).then_some(REDIS_PORT))?;
        Some((url, host, port))
    });
    parts.ok_or_else(|| {
        Error::config(r#"`url` needs a host and a port, like "redis://127.0.0.1:6379"; a password with special characters goes in `password`"#)
    })
}
