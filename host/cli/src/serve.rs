//! `toolcell serve` and `warm`.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use toolcell::layers::HostExt;
use toolcell_server::http::Server;
use toolcell_telegram::Channel;

use crate::{
    options::{CallOptions, HostOptions},
    session, telegram, terminal,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The address to listen on. With port 0, a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411")]
    listen: SocketAddr,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(Arguments { listen, options }: Arguments) -> Result<()> {
    let host = options.host.build_for_sessions().await?;
    let server = Server::new(host.clone(), session::open(&host).build().await?)?;
    let server = options.sandbox.named(&host).await?.into_iter().fold(server, Server::sandbox);
    let server = options.timeout.into_iter().fold(server, Server::timeout);
    let channel = match Channel::is_configured(&host)? {
        true => Some(telegram::channel(&host, &options).await?),
        false => None,
    };
    let server = channel.iter().map(Channel::routes).fold(server, Server::merge);
    let (stop, stop_channel) = (until_signal()?, until_signal()?);
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("can't listen on {listen}; choose another with --listen"))?;
    host.prepare();

    terminal::line(format_args!("http://{}", listener.local_addr()?))?;
    if let Some(token) = server.made_token() {
        terminal::line(format_args!("Authorization: Bearer {token}"))?;
    }
    let channel = async {
        match channel {
            Some(channel) => channel.run_in_turn(stop_channel).await.map_err(anyhow::Error::from),
            None => Ok(()),
        }
    };
    tokio::try_join!(async { Ok(server.serve(listener, stop).await?) }, channel).map(drop)
}

/// Ends at SIGTERM or Ctrl-C, which it catches from now on.
pub(crate) fn until_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

pub(crate) async fn warm(options: &HostOptions) -> Result<()> {
    let host = options.build().await?;
    let count = host.warm().await?;
    ensure!(
        host.load_errors().is_empty(),
        "not everything could be loaded; see the warnings above"
    );
    terminal::say(format_args!("{count} components are compiled."));
    Ok(())
}
