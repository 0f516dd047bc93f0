//! Accepting connections. `axum::serve` would wait for ever for a request's headers.

use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tower_layer::Layer;

/// Answers until `stop` ends, and returns the connections that are still open. One that has not
/// sent a request's headers within `patience` is closed.
pub async fn accept(
    mut listener: TcpListener,
    router: Router,
    patience: Duration,
    stop: impl Future<Output = ()>,
) -> GracefulShutdown {
    let (open, mut http, mut stop) =
        (GracefulShutdown::new(), http1::Builder::new(), std::pin::pin!(stop));
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    loop {
        let (stream, peer) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => return open,
        };
        stream.set_nodelay(true).ok();
        let service = TowerToHyperService::new(Extension(ConnectInfo(peer)).layer(router.clone()));
        tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn a_client_that_never_finishes_its_headers_is_cut_off() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let mut clients = Vec::new();
        for sent in ["", "GET / HTTP/1.1\r\nHost: "] {
            let mut client = TcpStream::connect(address).await.unwrap();
            client.write_all(sent.as_bytes()).await.unwrap();
            clients.push(client);
        }
        let patience = Duration::from_millis(50);
        tokio::spawn(accept(listener, Router::new(), patience, std::future::pending()));
        for mut client in clients {
            let closed = tokio::time::timeout(Duration::from_secs(60), client.read_u8()).await;
            assert!(closed.expect("the server hangs up").is_err());
        }
    }
}
