//! `toolcell serve` .

use std::net::SocketAddr;

use anyhow::{Context, Result};
use clap::Args;
use tokio::net::TcpListener;
use toolcell_server::http::Server;
use toolcell_telegram::Channel;

use crate::{options::CallOptions, session, signals::until_signal, telegram, terminal};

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
    let mut server = Server::new(host.clone(), session::builder(&host).build().await?)?;
    if let Some(sandbox) = options.sandbox.named(&host).await? {
        server = server.sandbox(sandbox);
    }
    if let Some(timeout) = options.timeout {
        server = server.timeout(timeout);
    }
    let mut channel = None;
    if Channel::is_configured(&host)? {
        let telegram = telegram::channel(&host, &options).await?;
        server = server.merge(telegram.routes());
        channel = Some(telegram);
    }
    let stop = until_signal()?;
    let stop_channel = until_signal()?;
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
    let server = async { Ok(server.serve(listener, stop).await?) };
    tokio::try_join!(server, channel)?;
    Ok(())
}
