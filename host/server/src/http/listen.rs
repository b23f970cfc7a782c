//! Accepts connections, within the limits on their number and slowness, and drains them at the end.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::app::App;

/// A longer `client_timeout` could overflow a timer.
const MAX_CLIENT_TIMEOUT: Duration = Duration::from_hours(24);

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub(super) async fn serve(
    app: &App,
    listener: TcpListener,
    router: Router,
    stopped: &CancellationToken,
) {
    let max_connections = usize::from(app.settings.max_connections.get());
    let client_timeout = app.settings.client_timeout.0.min(MAX_CLIENT_TIMEOUT);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(client_timeout);
    let mut connections = JoinSet::new();
    let graceful = GracefulShutdown::new();
    let mut stop = std::pin::pin!(stopped.cancelled());
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < max_connections => match accepted {
                Ok((socket, _)) => {
                    configure_socket(&socket, client_timeout);
                    let service = TowerToHyperService::new(router.clone());
                    let connection = http.serve_connection(TokioIo::new(socket), service);
                    connections.spawn(graceful.watch(connection));
                }
                // Most likely there are no descriptors left, until some connection ends.
                Err(error) => {
                    tracing::warn!("can't accept a connection: {error}");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
        }
    }
    drop(listener);
    app.is_closing.send_replace(true);
    let drained = async {
        graceful.shutdown().await;
        app.runs.drain().await;
    };
    if timeout(app.settings.drain.0, drained).await.is_err() {
        tracing::warn!("not all has ended within `drain` under [server]; the rest is stopped");
    }
}

/// On Linux, this also drops a client that stops reading. The connection works without these options,
/// so a failure to set them is ignored.
fn configure_socket(socket: &TcpStream, client_timeout: Duration) {
    let _ = socket.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(
        socket,
        client_timeout.as_millis().try_into().unwrap_or(u32::MAX),
    );
}
