//! The least that serves a call over HTTP: no token, tenant, quota, log or metric.

use anyhow::Result;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};
use toolcell::{Call, Host};

use crate::setup::{FILE, text};

/// The argument that makes this program be that server.
pub(crate) const BARE: &str = "--bare-server";

pub(crate) fn serve() -> Result<()> {
    Runtime::new()?.block_on(async {
        let host = Host::builder().build().await?;
        let sandbox = host.sandbox().file(FILE, text(0)).create().await?;
        let call = async move |Json(mut body): Json<Value>| {
            let arguments = body["arguments"].take();
            let output = host
                .call(&sandbox, Call::new(body["tool"].as_str().unwrap_or_default(), arguments))
                .await;
            output
                .map(|output| Json(json!({ "content": [{ "text": output.text() }] })))
                .map_err(|error| error.to_string())
        };
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}", listener.local_addr()?);
        Ok(axum::serve(listener, Router::new().route("/v1/sandboxes/box/calls", post(call)))
            .await?)
    })
}
