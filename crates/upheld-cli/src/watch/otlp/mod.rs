//! The protocol: OTLP over HTTP and gRPC, on any of the ports, and the page of metrics.

mod answer;
mod body;
mod listen;

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, header};
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

pub(super) use self::answer::{Refusal, Rejected};
use self::body::Buffer;
pub(super) use self::listen::serve;
use super::budget::Budget;
use super::intake::Intake;
use super::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// How a request is encoded, and so its response.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    Json,
    Protobuf,
    Grpc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    Traces,
    Logs,
    Metrics,
}

pub(super) struct Receiver {
    pub(super) token: Option<String>,
    pub(super) request_bytes: usize,
    pub(super) budget: Arc<Budget>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) intake: Intake,
}

impl Receiver {
    async fn answer(self: Arc<Self>, request: Request, is_loopback: bool) -> Response {
        let (head, mut body) = request.into_parts();
        let wire = Wire::of(&head.headers);
        let answer = match self.admit(&head) {
            Ok(()) if head.uri.path() == "/metrics" => self.metrics_page(&head, is_loopback),
            Ok(()) => self.export(&head, wire, &mut body).await,
            Err(refusal) => Err(refusal),
        };
        body::discard(body).await;
        answer.unwrap_or_else(|refusal| {
            let outcome = refusal.outcome();
            self.metrics.count_request(outcome);
            self.metrics.complain(outcome, || format!("refused a request: {refusal}"));
            refusal.respond(wire.unwrap_or(Wire::Json))
        })
    }

    fn admit(&self, head: &Parts) -> Result<(), Refusal> {
        // A browser puts this header on every POST, even where a page has pointed its own name at this machine.
        if head.headers.contains_key(header::ORIGIN) {
            return Err(Refusal::Forbidden("a web page may not call the receiver"));
        }
        let Some(token) = &self.token else { return Ok(()) };
        let given = text(&head.headers, header::AUTHORIZATION.as_str()).and_then(|given| given.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, given)| given);
        if given.trim_start().as_bytes().ct_eq(token.as_bytes()).into() { Ok(()) } else { Err(Refusal::NoToken) }
    }

    fn metrics_page(&self, head: &Parts, is_loopback: bool) -> Result<Response, Refusal> {
        if ![Method::GET, Method::HEAD].contains(&head.method) {
            return Err(Refusal::Method("GET"));
        }
        // A page's GET of its own origin has no `Origin`, so there only the name gives it away.
        let named = text(&head.headers, header::HOST.as_str()).and_then(|host| host.parse::<Authority>().ok());
        let host = named.as_ref().or(head.uri.authority()).map_or("localhost", Authority::host);
        let is_own = host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if is_loopback && self.token.is_none() && !is_own {
            return Err(Refusal::Forbidden("with no token, ask for the metrics at `localhost` or at an address"));
        }
        Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], self.metrics.page(&self.budget)).into_response())
    }

    async fn export(self: &Arc<Self>, head: &Parts, wire: Option<Wire>, body: &mut Body) -> Result<Response, Refusal> {
        let (signal, is_grpc) = Signal::at(head.uri.path()).ok_or(Refusal::NoSuchPath)?;
        if head.method != Method::POST {
            return Err(Refusal::Method("POST"));
        }
        let types =
            "the Content-Type must be application/x-protobuf or application/json, and for gRPC application/grpc";
        let wire = wire.filter(|wire| (*wire == Wire::Grpc) == is_grpc).ok_or(Refusal::Unsupported(types))?;
        // One endpoint is often set for every signal, and a refusal would fill the exporter's log.
        if signal == Signal::Metrics {
            self.metrics.count_request("ignored");
            return Ok(answer::accepted(wire, signal, None));
        }
        let is_gzip = is_gzip(&head.headers, wire)?;
        let received = Buffer::new(self.request_bytes, self.budget.share()).receive(body).await?;
        let receiver = Arc::clone(self);
        let taken = tokio::task::spawn_blocking(move || {
            let plain = received.unwrapped(wire, is_gzip, receiver.budget.share())?;
            receiver.intake.take(plain.message(), wire, receiver.budget.share())
        });
        let rejected = taken.await.unwrap_or(Err(Refusal::Stopping))?;
        self.metrics.count_request("accepted");
        Ok(answer::accepted(wire, signal, rejected))
    }
}

impl Wire {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let given = text(headers, header::CONTENT_TYPE.as_str())?.split(';').next()?.trim().to_ascii_lowercase();
        let given = given.strip_suffix("+proto").unwrap_or(&given);
        [Self::Json, Self::Protobuf, Self::Grpc].into_iter().find(|wire| wire.media_type() == given)
    }

    fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Protobuf => "application/x-protobuf",
            Self::Grpc => "application/grpc",
        }
    }
}

impl Signal {
    /// With whether the path is gRPC's.
    fn at(path: &str) -> Option<(Self, bool)> {
        match path {
            "/v1/traces" => Some((Self::Traces, false)),
            "/v1/logs" => Some((Self::Logs, false)),
            "/v1/metrics" => Some((Self::Metrics, false)),
            "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => Some((Self::Traces, true)),
            "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => Some((Self::Logs, true)),
            "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export" => Some((Self::Metrics, true)),
            _ => None,
        }
    }
}

fn is_gzip(headers: &HeaderMap, wire: Wire) -> Result<bool, Refusal> {
    let name = if wire == Wire::Grpc { "grpc-encoding" } else { "content-encoding" };
    match text(headers, name).unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "identity" | "none" => Ok(false),
        "gzip" | "x-gzip" => Ok(true),
        _ => Err(Refusal::Unsupported("the compression must be gzip, or none")),
    }
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
