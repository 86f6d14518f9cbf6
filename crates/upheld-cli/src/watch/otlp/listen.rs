//! Connections, each with bounded buffers and a bounded idle time.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Receiver;
use super::body::TIME_TO_SEND;

const IDLE_TIME: Duration = Duration::from_secs(60);
const HTTP1_BUFFER_BYTES: usize = 128 << 10;
const HTTP2_FRAME_BYTES: u32 = 64 << 10;
const HTTP2_STREAMS: u32 = 64;

/// A connection beyond the free `slots` waits in the system's queue.
pub(in crate::watch) async fn serve(mut listener: TcpListener, receiver: Arc<Receiver>, slots: Arc<Semaphore>) {
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        let Ok(slot) = Arc::clone(&slots).acquire_owned().await else { return };
        let receiver = Arc::clone(&receiver);
        tokio::spawn(async move {
            converse(stream, receiver).await;
            drop(slot);
        });
    }
}

async fn converse(stream: TcpStream, receiver: Arc<Receiver>) {
    let _ = stream.set_nodelay(true);
    let is_loopback = stream.local_addr().is_ok_and(|address| address.ip().to_canonical().is_loopback());
    let has_asked = Arc::new(AtomicBool::new(false));
    let asking = Arc::clone(&has_asked);
    let app = Router::new().fallback(move |request: Request| {
        asking.store(true, Relaxed);
        Arc::clone(&receiver).answer(request, is_loopback)
    });
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(HTTP1_BUFFER_BYTES);
    builder.http2().max_concurrent_streams(HTTP2_STREAMS).max_frame_size(HTTP2_FRAME_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(app)));
    while timeout(IDLE_TIME, connection.as_mut()).await.is_err() {
        if !has_asked.swap(false, Relaxed) {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(TIME_TO_SEND, connection).await;
            return;
        }
    }
}
