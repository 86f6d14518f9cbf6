//! Streamable HTTP: we listen for clients, and are a client of the server.

pub(crate) mod events;
mod exchange;
mod headers;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::rt::TokioExecutor;
use tokio::net::TcpListener;
use tokio::sync::mpsc::Sender;
use upheld::model::Text;
use upheld::model::limits::MESSAGE_BYTES;

use self::events::Event;
use self::exchange::Exchange;
use super::relay::wire::{self, HEADER_MISMATCH, INTERNAL_ERROR, INVALID_REQUEST};
use super::relay::{Relay, Routed};
use crate::serving::{locked, say, stop_signal};

const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
/// Less than servers commonly keep a connection. A call that is sent as one closes would have to stay reserved.
const IDLE_TIME: Duration = Duration::from_secs(1);

type Upstream = Box<dyn Fn(Request) -> ResponseFuture + Send + Sync>;

struct Proxy {
    relay: Arc<Mutex<Relay>>,
    url: Uri,
    upstream: Upstream,
    allowed_hosts: Vec<String>,
    exchanges: AtomicU64,
    /// The calls that wait for an answer, which comes in another request, and the streams of their responses.
    held: Mutex<HashMap<Text, (Exchange, Sender<Event>)>>,
}

/// Serves until a signal comes.
pub(crate) fn run(
    relay: &Arc<Mutex<Relay>>,
    url: &Uri,
    listen: SocketAddr,
    allowed_hosts: &[String],
) -> io::Result<u8> {
    let proxy = Proxy {
        relay: Arc::clone(relay),
        url: url.clone(),
        upstream: upstream(url)?,
        allowed_hosts: allowed_hosts.to_vec(),
        exchanges: AtomicU64::new(1),
        held: Mutex::default(),
    };
    let app = Router::new().fallback(handle).with_state(Arc::new(proxy));
    tokio::runtime::Runtime::new()?.block_on(async {
        let signal = stop_signal()?;
        let listener = TcpListener::bind(listen).await;
        let listener = listener.map_err(|error| io::Error::other(format!("cannot listen on {listen}: {error}")))?;
        say(&format!("listening on http://{}{}", listener.local_addr()?, url.path()));
        tokio::select! {
            served = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app) => served.map(|()| 0),
            _ = signal => Ok(0),
        }
    })
}

fn upstream(url: &Uri) -> io::Result<Upstream> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(TIME_TO_CONNECT));
    connector.enforce_http(false);
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_idle_timeout(IDLE_TIME);
    if url.scheme_str() == Some("http") {
        let client = builder.build(connector);
        return Ok(Box::new(move |request| client.request(request)));
    }
    #[expect(deprecated, reason = "its successor only adds a choice of provider, and one is built")]
    let secure = HttpsConnectorBuilder::new().with_native_roots()?.https_only().enable_http1();
    let client = builder.build(secure.wrap_connector(connector));
    Ok(Box::new(move |request| client.request(request)))
}

async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if let Err((status, why)) = headers::admit(&head, proxy.url.path(), &proxy.allowed_hosts) {
        return refusal(status, why);
    }
    let is_post = head.method == axum::http::Method::POST;
    let exchange = Exchange::new(&proxy, head);
    if !is_post {
        return exchange.respond(Routed::default()).await;
    }
    let body = match Limited::new(body, MESSAGE_BYTES).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, &super::too_long());
        }
        Err(_) => return refusal(StatusCode::BAD_REQUEST, "the body was cut short"),
    };
    let [method, name] = ["mcp-method", "mcp-name"].map(|name| headers::text(&exchange.headers, name));
    if !wire::agrees_with(&body, method, name) {
        let why = "the Mcp-Method or Mcp-Name header disagrees with the body";
        return json(StatusCode::BAD_REQUEST, wire::refusal(&body, HEADER_MISMATCH, why));
    }
    let Some(routed) = exchange.with_relay(move |relay, channel| relay.client_sent(channel, &body)).await else {
        return stopping();
    };
    match routed {
        Routed { asks: Some(name), to_client: Some(question), .. } => {
            let (sender, body) = events::stream();
            let _ = sender.try_send(Event::of(question));
            locked(&proxy.held).insert(name, (exchange, sender));
            ([(header::CONTENT_TYPE, headers::EVENTS), (header::CACHE_CONTROL, "no-cache")], body).into_response()
        }
        Routed { resumes: Some(ref name), .. } => {
            if let Some((call, sender)) = locked(&proxy.held).remove(name) {
                tokio::spawn(call.respond_on(sender, routed));
            }
            StatusCode::ACCEPTED.into_response()
        }
        Routed { to_server: Some(_), .. } if exchange.outlives_its_client() => {
            tokio::spawn(exchange.respond(routed)).await.unwrap_or_else(|_| stopping())
        }
        Routed { to_server: Some(_), .. } => exchange.respond(routed).await,
        Routed { to_client: Some(text), is_rejected: true, .. } => json(StatusCode::BAD_REQUEST, text),
        Routed { to_client: Some(text), .. } => json(StatusCode::OK, text),
        Routed { is_rejected: true, .. } => refusal(StatusCode::BAD_REQUEST, "a call needs an id"),
        Routed { .. } => StatusCode::ACCEPTED.into_response(),
    }
}

fn json(status: StatusCode, text: impl Into<Body>) -> Response {
    (status, [(header::CONTENT_TYPE, headers::JSON)], text.into()).into_response()
}

fn refusal(status: StatusCode, why: &str) -> Response {
    json(status, wire::error("null", INVALID_REQUEST, why))
}

fn stopping() -> Response {
    json(StatusCode::INTERNAL_SERVER_ERROR, wire::error("null", INTERNAL_ERROR, "the proxy is stopping"))
}
