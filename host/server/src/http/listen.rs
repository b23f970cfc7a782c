//! Connections: how many, how slow, and how they end.

use std::{pin::pin, sync::Arc, time::Duration};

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

use super::{App, config::count};

pub(super) async fn serve(
    app: &Arc<App>,
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (mut stop, mut connections, graceful) =
        (pin!(stop), JoinSet::new(), GracefulShutdown::new());
    let (mut http, patience) =
        (http1::Builder::new(), app.settings.client_timeout.0.min(Duration::from_hours(24)));
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < count(app.settings.max_connections) => match accepted {
                Ok((socket, _)) => {
                    tune(&socket, patience);
                    let service = TowerToHyperService::new(router.clone());
                    connections.spawn(graceful.watch(http.serve_connection(TokioIo::new(socket), service)));
                }
                // Most likely there are no descriptors left, until some connection ends.
                Err(error) => {
                    tracing::warn!("can't accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    app.is_closing.send_replace(true);
    let drained = async {
        graceful.shutdown().await;
        app.runs.settled().await;
    };
    if timeout(app.settings.drain.0, drained).await.is_err() {
        tracing::warn!("not all has ended within `drain` under [server]; the rest is stopped");
    }
}

/// On Linux, a client that stops reading is dropped too.
fn tune(socket: &TcpStream, patience: Duration) {
    drop(socket.set_nodelay(true));
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(
        socket,
        patience.as_millis().try_into().unwrap_or(u32::MAX),
    );
}
