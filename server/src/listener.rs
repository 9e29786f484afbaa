//! The binary's sockets.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use paperclip_server::{Error, ErrorCode};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Hyper's own 400 kB, which `axum::serve` cannot change, is most of the memory that an upload takes. A request's
/// headers must fit in it.
const BUFFER_BYTES: usize = 64 << 10;
/// How long a connection may go without a request. It outlasts the idle limit of usual proxies, so that they close first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);
/// How long a connection past the limit has to send the request that is then refused.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn resolve(host: &str, port: u16) -> io::Result<SocketAddr> {
    let addresses = lookup_host((host.trim_matches(['[', ']']), port)).await?;
    Ok(addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?)
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // After a restart every reader comes back at once.
    socket.listen(4096)
}

/// Serves until `stopping`, and returns when the answers that were under way have ended.
pub async fn serve(mut listener: TcpListener, router: Router, max_connections: usize, stopping: CancellationToken) {
    let mut http = http1::Builder::new();
    http.max_buf_size(BUFFER_BYTES).timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let connections = TaskTracker::new();
    let refusal = Router::new().fallback(async || {
        let message = "The server has too many connections (max_connections is reached).";
        ([(CONNECTION, "close")], Error::new(ErrorCode::RateLimited, message).retry_after(2000))
    });
    while let Some((socket, _)) = stopping.run_until_cancelled(Listener::accept(&mut listener)).await {
        // Each connection has buffers of its own, which the memory budget cannot see.
        if connections.len() >= max_connections {
            let refusing = http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(refusal.clone()));
            tokio::spawn(timeout(REFUSAL_TIMEOUT, refusing));
            continue;
        }
        // Without this, a small frame can wait 40 ms for the last one's acknowledgement.
        let _ = socket.set_nodelay(true);
        let connection = http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
        // A token of its own, or every frame on every connection would take one lock.
        let stopping = stopping.child_token();
        connections.spawn(async move {
            let mut connection = pin!(connection);
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}
