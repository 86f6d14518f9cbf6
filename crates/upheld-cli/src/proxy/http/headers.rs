//! Which requests are let in, and which headers are passed on.

use std::net::IpAddr;

use axum::http::header::{self, AsHeaderName};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode, Uri};

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
pub(super) const SESSION: &str = "mcp-session-id";

/// They describe one connection, or a body that may change.
const NOT_RELAYED: [&str; 12] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(super) fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let given = text(headers, header::CONTENT_TYPE).and_then(|given| given.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(wanted))
}

pub(super) fn is_compressed(headers: &HeaderMap) -> bool {
    headers.get_all(header::CONTENT_ENCODING).iter().any(|coding| !coding.as_bytes().eq_ignore_ascii_case(b"identity"))
}

pub(super) fn relayed(mut headers: HeaderMap) -> HeaderMap {
    let listed = text(&headers, header::CONNECTION).unwrap_or_default().to_owned();
    listed.split(',').map(str::trim).chain(NOT_RELAYED).for_each(|name| drop(headers.remove(name)));
    headers
}

/// A web page must not reach the proxy, from its own origin or by pointing its name at this machine.
pub(super) fn admit(request: &Parts, path: &str, allowed: &[String]) -> Result<(), (StatusCode, &'static str)> {
    let Parts { headers, method, uri, .. } = request;
    let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let is_trusted = |host: &str| {
        allowed.iter().map(String::as_str).chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
            || address(host).is_some_and(|address| address.is_loopback())
    };
    let host =
        text(headers, header::HOST).map_or_else(|| uri.authority().cloned(), |host| host.parse::<Authority>().ok());
    let mut origins = headers.get_all(header::ORIGIN).iter().map(|origin| Uri::try_from(origin.as_bytes()));
    if !host.is_some_and(|host| is_trusted(host.host()) || address(host.host()).is_some()) {
        Err((StatusCode::FORBIDDEN, "this Host is not allowed; see --allow-host"))
    } else if !origins.all(|origin| origin.is_ok_and(|origin| origin.host().is_some_and(is_trusted))) {
        Err((StatusCode::FORBIDDEN, "this Origin is not allowed; see --allow-host"))
    } else if uri.path() != path {
        Err((StatusCode::NOT_FOUND, "the proxy serves only the path of its server's URL"))
    } else if ![Method::POST, Method::GET, Method::DELETE, Method::OPTIONS].contains(method) {
        Err((StatusCode::METHOD_NOT_ALLOWED, "the method must be POST, GET or DELETE"))
    } else if method == Method::POST && (is_compressed(headers) || !has_type(headers, JSON)) {
        Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body must be application/json, and not compressed"))
    } else if [SESSION, "mcp-method", "mcp-name"].iter().any(|name| headers.get_all(*name).iter().count() > 1) {
        Err((StatusCode::BAD_REQUEST, "an MCP header is repeated"))
    } else {
        Ok(())
    }
}
