//! Accepts connections, and drops those that stall.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// More wait their turn. Each may also have a file open, and a process often gets 1,024.
const MAX_CONNECTIONS: usize = 400;
/// For a request's head, and so for an idle connection.
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
/// For a client to finish sending what was refused.
const LINGER: Duration = Duration::from_secs(10);
const REST_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Until the process is told to stop.
pub async fn accept(listener: std::net::TcpListener, router: Router) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, room) =
        (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    tokio::spawn(async move {
        while let Ok(place) = room.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(REST_AFTER_FAILURE).await;
                continue;
            };
            let router = router.clone();
            tokio::spawn(async move {
                // A client that has gone is no news.
                answer(stream, router).await.ok();
                drop(place);
            });
        }
    });
    told_to_stop().await
}

async fn answer(stream: TcpStream, router: Router) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut stream = connection.without_shutdown().await.map_err(io::Error::other)?.io.into_inner();
    // Closing with an upload unread would reset the connection before the client has read why.
    stream.shutdown().await?;
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}

async fn told_to_stop() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            outcome = tokio::signal::ctrl_c() => outcome,
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}
