//! A server in a process of its own, and its clients.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::BARE;
use crate::setup::{FILE, Setup, text};

const ADMIN: &str = "the-admin-token-of-the-benchmark";

pub(super) struct Served {
    child: Child,
    url: String,
    pub(super) home: PathBuf,
}

pub(super) struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

impl Served {
    /// With everything compiled. A call of the probe may take a second.
    pub(super) fn toolcell(setup: &Setup, config: &str) -> Result<Self> {
        let (home, probe) = (setup.dir()?, setup.dir()?.join("probe.wasm"));
        fs::write(&probe, setup.guest("probe")?)?;
        fs::write(
            home.join("config.toml"),
            format!("{config}\n[plugins.probe]\nsource = {probe:?}\ntimeout = '1s'"),
        )?;
        let toolcell = |words: &[&str]| {
            let mut command = Command::new(setup.target.join("release/toolcell"));
            command.args(words).env("TOOLCELL_ADMIN_TOKEN", ADMIN);
            command
        };
        let mut warm = toolcell(&["warm"]);
        ensure!(
            warm.env("TOOLCELL_HOME", &home)
                .env("TOOLCELL_CACHE", setup.target.join("code-cache"))
                .output()?
                .status
                .success()
        );
        Self::start(setup, &mut toolcell(&["serve", "--listen", "127.0.0.1:0"]), home)
    }

    pub(super) fn bare(setup: &Setup) -> Result<Self> {
        Self::start(setup, Command::new(env::current_exe()?).arg(BARE), setup.dir()?)
    }

    fn start(setup: &Setup, command: &mut Command, home: PathBuf) -> Result<Self> {
        let command = command
            .env("TOOLCELL_HOME", &home)
            .env("TOOLCELL_CACHE", setup.target.join("code-cache"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let url = BufReader::new(child.stdout.take().context("no pipe")?)
            .lines()
            .next()
            .context("the server did not start")??;
        Ok(Self { child, url, home })
    }

    pub(super) fn client(&self, token: &str) -> Result<Client> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Client { http, url: self.url.clone(), token: token.into() })
    }

    /// A new tenant, with sandboxes that hold [`FILE`].
    pub(super) fn tenant(&self, setup: &Setup, name: &str, sandboxes: &[&str]) -> Result<Client> {
        setup.run(async {
            let admin = self.client(ADMIN)?;
            admin.post("tenants", &json!({ "name": name }), None).await?;
            let made = admin.post(&format!("tenants/{name}/tokens"), &json!({}), None).await?;
            let client = self.client(made["token"].as_str().context("no token")?)?;
            for sandbox in sandboxes {
                client
                    .post(
                        "sandboxes",
                        &json!({ "name": sandbox, "files": { FILE: text(0) } }),
                        None,
                    )
                    .await?;
            }
            Ok(client)
        })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Of all its threads, in and out of the kernel.
    pub(super) fn cpu_seconds(&self) -> Result<f64> {
        crate::measure::cpu_seconds(self.id())
    }

    pub(super) fn open_files(&self) -> Result<f64> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.id()))?.count() as f64)
    }

    pub(super) fn disk(&self) -> Result<f64> {
        let du = Command::new("du").arg("-sk").arg(&self.home).output()?;
        Ok(str::from_utf8(&du.stdout)?
            .split_whitespace()
            .next()
            .context("no size")?
            .parse::<f64>()?
            * 1024.0)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

impl Client {
    pub(super) async fn call(
        &self,
        sandbox: &str,
        call: &Value,
        key: Option<String>,
    ) -> Result<Value> {
        self.post(&format!("sandboxes/{sandbox}/calls"), call, key).await
    }

    /// An error's text starts with the status.
    async fn post(&self, route: &str, body: &Value, key: Option<String>) -> Result<Value> {
        let request = self.http.post(format!("{}/v1/{route}", self.url)).bearer_auth(&self.token);
        let request =
            key.into_iter().fold(request, |request, key| request.header("idempotency-key", key));
        let response = request
            .header("content-type", "application/json")
            .body(body.to_string())
            .send()
            .await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{status}: {text}");
        Ok(serde_json::from_str(&text)?)
    }
}
