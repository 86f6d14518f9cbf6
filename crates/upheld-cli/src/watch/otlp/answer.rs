//! Responses, in the encoding of their request.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use http_body_util::{BodyExt, Full};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use prost::Message;
use serde_json::json;

use super::{Signal, Wire};

const RETRY_SECONDS: u8 = 1;
const ESCAPED_IN_GRPC: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// `google.rpc.Code`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Code {
    InvalidArgument = 3,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    Unimplemented = 12,
    Unavailable = 14,
    Unauthenticated = 16,
}

/// Why a request was not accepted.
#[derive(Debug, thiserror::Error)]
pub(in crate::watch) enum Refusal {
    #[error("the request needs the header `Authorization: Bearer` with the receiver's token")]
    NoToken,
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("the paths are /v1/traces, /v1/logs, /v1/metrics and /metrics, and those of OTLP's gRPC services")]
    NoSuchPath,
    #[error("the method must be {0}")]
    Method(&'static str),
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("the request is larger than the limit of {} KiB, before or after decompression; export smaller batches", .0 >> 10)]
    TooLarge(usize),
    #[error("the request has more than the limit of {0} spans, or as much in other parts; export smaller batches")]
    TooMany(usize),
    #[error("{0}")]
    BadData(String),
    #[error("the receiver's memory is full; try again")]
    Overloaded,
    #[error("the receiver is stopping; try again")]
    Stopping,
    #[error("the request's body did not come whole in time; try again")]
    Unfinished,
}

/// The records of an accepted request that were left out.
#[derive(Clone, PartialEq, Message)]
pub(in crate::watch) struct Rejected {
    #[prost(uint64, tag = "1")]
    pub(in crate::watch) count: u64,
    #[prost(string, tag = "2")]
    pub(in crate::watch) why: String,
}

/// Every signal's `Export…ServiceResponse`.
#[derive(Message)]
struct Exported {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<Rejected>,
}

/// `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, optional, tag = "3")]
    details: Option<AnyRetryInfo>,
}

/// A `google.protobuf.Any` that holds a `google.rpc.RetryInfo`.
#[derive(Message)]
struct AnyRetryInfo {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(message, required, tag = "2")]
    value: RetryInfo,
}

#[derive(Message)]
struct RetryInfo {
    #[prost(message, required, tag = "1")]
    retry_delay: Duration,
}

#[derive(Message)]
struct Duration {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

impl Refusal {
    /// Every name that [`Refusal::outcome`] gives.
    pub(in crate::watch) const OUTCOMES: [&str; 8] =
        ["unauthorized", "forbidden", "unsupported", "too_large", "bad_data", "overloaded", "stopping", "unfinished"];

    pub(super) fn outcome(&self) -> &'static str {
        self.codes().0
    }

    /// Its name in the metrics, and its codes. Exporters retry 503 and `UNAVAILABLE`, and none of the others.
    fn codes(&self) -> (&'static str, StatusCode, Code) {
        match self {
            Self::NoToken => ("unauthorized", StatusCode::UNAUTHORIZED, Code::Unauthenticated),
            Self::Forbidden(_) => ("forbidden", StatusCode::FORBIDDEN, Code::PermissionDenied),
            Self::NoSuchPath => ("unsupported", StatusCode::NOT_FOUND, Code::Unimplemented),
            Self::Method(_) => ("unsupported", StatusCode::METHOD_NOT_ALLOWED, Code::Unimplemented),
            Self::Unsupported(_) => ("unsupported", StatusCode::UNSUPPORTED_MEDIA_TYPE, Code::Unimplemented),
            Self::TooLarge(_) | Self::TooMany(_) => {
                ("too_large", StatusCode::PAYLOAD_TOO_LARGE, Code::ResourceExhausted)
            }
            Self::BadData(_) => ("bad_data", StatusCode::BAD_REQUEST, Code::InvalidArgument),
            Self::Overloaded => ("overloaded", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            Self::Stopping => ("stopping", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            Self::Unfinished => ("unfinished", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
        }
    }

    pub(super) fn respond(&self, wire: Wire) -> Response {
        let ((_, status, code), message) = (self.codes(), self.to_string());
        let is_retryable = code == Code::Unavailable;
        let encoded = || {
            let details = is_retryable.then(|| AnyRetryInfo {
                type_url: "type.googleapis.com/google.rpc.RetryInfo".to_owned(),
                value: RetryInfo { retry_delay: Duration { seconds: RETRY_SECONDS.into() } },
            });
            Status { code: code as i32, message: message.clone(), details }.encode_to_vec()
        };
        let mut response = match wire {
            Wire::Grpc => {
                let trailers = [
                    ("grpc-status", (code as i32).to_string()),
                    ("grpc-message", utf8_percent_encode(&message, ESCAPED_IN_GRPC).to_string()),
                    ("grpc-status-details-bin", BASE64_STANDARD_NO_PAD.encode(encoded())),
                    ("grpc-accept-encoding", "gzip".to_owned()),
                ];
                // With no body, the headers stand for the trailers.
                (trailers, with_body(StatusCode::OK, wire, Body::empty())).into_response()
            }
            Wire::Protobuf => with_body(status, wire, encoded()),
            Wire::Json => with_body(status, wire, json!({"code": code as i32, "message": message}).to_string()),
        };
        let mut add = |name, value| response.headers_mut().insert(name, value);
        match (self, wire) {
            (_, Wire::Grpc) => None,
            (Self::NoToken, _) => add(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            (Self::Method(method), _) => add(header::ALLOW, HeaderValue::from_static(method)),
            _ if is_retryable => add(header::RETRY_AFTER, u16::from(RETRY_SECONDS).into()),
            _ => None,
        };
        response
    }
}

pub(super) fn accepted(wire: Wire, signal: Signal, rejected: Option<Rejected>) -> Response {
    match wire {
        Wire::Protobuf => with_body(StatusCode::OK, wire, Exported { partial_success: rejected }.encode_to_vec()),
        Wire::Json => {
            let counted = if signal == Signal::Logs { "rejectedLogRecords" } else { "rejectedSpans" };
            let partial =
                |Rejected { count, why }| json!({"partialSuccess": {counted: count.to_string(), "errorMessage": why}});
            with_body(StatusCode::OK, wire, rejected.map_or_else(|| json!({}), partial).to_string())
        }
        Wire::Grpc => {
            let message = Exported { partial_success: rejected }.encode_to_vec();
            let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            let trailers =
                HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"))]);
            let body = Full::new(Bytes::from(framed)).with_trailers(async { Some(Ok::<_, Infallible>(trailers)) });
            with_body(StatusCode::OK, wire, Body::new(body))
        }
    }
}

fn with_body(status: StatusCode, wire: Wire, body: impl Into<Body>) -> Response {
    (status, [(header::CONTENT_TYPE, wire.media_type())], body.into()).into_response()
}
