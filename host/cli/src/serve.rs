//! `toolcell serve` and `warm`.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use toolcell_server::http::Server;

use crate::{options::Options, session, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The address to listen on. With port 0, a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411")]
    listen: SocketAddr,
    #[command(flatten)]
    options: Options,
}

pub(crate) async fn run(Arguments { listen, options }: Arguments) -> Result<()> {
    let host = options.host().await?;
    let server = Server::new(host.clone(), session::open(&host).build().await?)?;
    let server = options.named_sandbox(&host).await?.into_iter().fold(server, Server::sandbox);
    let server = options.timeout.into_iter().fold(server, Server::timeout);
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("can't listen on {listen}; choose another with --listen"))?;
    host.warm();

    terminal::line(format_args!("http://{}", listener.local_addr()?))?;
    if let Some(token) = server.made_token() {
        terminal::line(format_args!("Authorization: Bearer {token}"))?;
    }
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    Ok(server.serve(listener, stop).await?)
}

pub(crate) async fn warm(options: &Options) -> Result<()> {
    let host = options.host().await?;
    let count = host.compile().await?;
    ensure!(
        host.load_errors().is_empty(),
        "not everything could be loaded; see the warnings above"
    );
    terminal::say(format_args!("{count} components are compiled."));
    Ok(())
}
