//! One request to the server, and its response on the way back.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use http_body_util::BodyExt;
use tokio::sync::mpsc::Sender;
use upheld::model::Text;
use upheld::model::limits::MESSAGE_BYTES;
use upheld::model::text::safe;

use super::events::{self, Event, Splitter};
use super::headers::{self, EVENTS, JSON, SESSION};
use super::{Proxy, json};
use crate::proxy::relay::wire::{self, INTERNAL_ERROR};
use crate::proxy::relay::{Channel, Relay, Routed};
use crate::proxy::too_long;
use crate::serving::{locked, say};

/// The statuses with which a server turns a request away unread: for its address, credentials, session, form or rate.
const NOT_TAKEN: [u16; 10] = [307, 308, 401, 403, 404, 405, 406, 413, 415, 429];

pub(super) struct Exchange {
    proxy: Arc<Proxy>,
    channel: Channel,
    method: Method,
    pub(super) headers: HeaderMap,
    /// The keys of the requests that were sent.
    requests: Vec<Text>,
}

/// The server's response, as far as it has been through the relay.
enum Reply {
    Events(Response),
    Whole {
        response: Response<Vec<u8>>,
        /// For the requests that it leaves without an answer.
        errors: Vec<String>,
    },
    Failure(Vec<String>),
}

impl Exchange {
    pub(super) fn new(proxy: &Arc<Proxy>, head: Parts) -> Self {
        let mut headers = headers::relayed(head.headers);
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if head.method == Method::POST {
            // With another charset, the server would read other text than we did.
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        let session = Text::from(headers::text(&headers, SESSION).unwrap_or_default());
        let exchange = if session.is_empty() { proxy.exchanges.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let channel = Channel { session, exchange };
        Self { proxy: Arc::clone(proxy), channel, method: head.method, headers, requests: Vec::new() }
    }

    /// A ledger blocks, so the relay is never used on a worker of the runtime. `None` while that shuts down.
    pub(super) async fn with_relay<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Relay, &Channel) -> T + Send + 'static,
    ) -> Option<T> {
        let (relay, channel) = (Arc::clone(&self.proxy.relay), self.channel.clone());
        tokio::task::spawn_blocking(move || work(&mut locked(&relay), &channel)).await.ok()
    }

    /// In a session, a client that hangs up cancels nothing, so the answer is still worth recording.
    pub(super) fn outlives_its_client(&self) -> bool {
        !self.channel.session.is_empty()
    }

    /// Responds as the server does, with our own answers to a part of a batch added.
    pub(super) async fn respond(mut self, Routed { to_server, to_client, requests, .. }: Routed) -> Response {
        self.requests = requests;
        let batch = |parts: Vec<String>| parts.into_iter().reduce(|all, part| wire::joined(&all, &part));
        match (self.send(to_server).await, to_client) {
            (Reply::Events(response), ours) => {
                let ((head, upstream), (sender, body)) = (response.into_parts(), events::stream());
                tokio::spawn(async move {
                    deliver(&sender, ours).await;
                    self.copy_events(upstream, &sender).await;
                });
                Response::from_parts(head, body)
            }
            (Reply::Whole { response, errors }, ours) if response.status().is_success() => {
                let Some(ours) = batch(ours.into_iter().chain(errors).collect()) else {
                    return response.map(Body::from);
                };
                let theirs = str::from_utf8(response.body()).ok().filter(|body| body.trim_start().starts_with('['));
                json(StatusCode::OK, theirs.map(|theirs| wire::joined(theirs, &ours)).unwrap_or(ours))
            }
            (Reply::Whole { response, .. }, _) => response.map(Body::from),
            (Reply::Failure(errors), ours) => {
                let text = batch(ours.into_iter().chain(errors).collect());
                json(
                    StatusCode::BAD_GATEWAY,
                    text.unwrap_or_else(|| wire::error("null", INTERNAL_ERROR, "the server failed")),
                )
            }
        }
    }

    /// Responds on the stream that carried our question.
    pub(super) async fn respond_on(
        mut self,
        sender: Sender<Event>,
        Routed { to_server, to_client, requests, .. }: Routed,
    ) {
        self.requests = requests;
        deliver(&sender, to_client).await;
        if to_server.is_none() {
            return;
        }
        if sender.is_closed() {
            self.give_up("the client has gone", true).await;
            return;
        }
        match self.send(to_server).await {
            Reply::Events(response) => self.copy_events(response.into_body(), &sender).await,
            Reply::Whole { response, errors } if errors.is_empty() => deliver(&sender, [response.into_body()]).await,
            Reply::Whole { errors, .. } | Reply::Failure(errors) => deliver(&sender, errors).await,
        }
    }

    async fn send(&self, message: Option<String>) -> Reply {
        let mut request = Request::new(message.map_or_else(Body::empty, Body::from));
        (*request.method_mut(), *request.uri_mut()) = (self.method.clone(), self.proxy.url.clone());
        *request.headers_mut() = self.headers.clone();
        let (mut head, body) = match (self.proxy.upstream)(request).await {
            Ok(response) => response.map(Body::new).into_parts(),
            Err(error) => {
                return self.fail(&format!("no answer from the server: {}", cause(&error)), error.is_connect()).await;
            }
        };
        let (status, is_not_taken) = (head.status, NOT_TAKEN.contains(&head.status.as_u16()));
        // A client that followed it would go round the proxy.
        if status.is_redirection() {
            let place = safe(headers::text(&head.headers, header::LOCATION).unwrap_or_default()).into_owned();
            return self.fail(&format!("the server redirects to `{place}`, so give that as --url"), is_not_taken).await;
        }
        if headers::is_compressed(&head.headers) {
            return self.fail("the server compressed its response, though it was asked not to", is_not_taken).await;
        }
        head.headers = headers::relayed(head.headers);
        if let Some(session) = headers::text(&head.headers, SESSION).filter(|_| self.channel.session.is_empty()) {
            let session = Text::from(session);
            self.with_relay(|relay, channel| relay.begin_session(channel, session)).await;
        }
        if status.is_success() && headers::has_type(&head.headers, EVENTS) {
            return Reply::Events(Response::from_parts(head, body));
        }
        let body = match axum::body::to_bytes(body, MESSAGE_BYTES).await {
            Ok(body) => self.relayed(body.into()).await,
            Err(error) => {
                return self.fail(&format!("cannot read the response: {}", cause(&error)), is_not_taken).await;
            }
        };
        // After a 202, the answer may still come on the session's own stream.
        let is_answered_later = status == StatusCode::ACCEPTED && !self.channel.session.is_empty();
        let why = format!("the server sent HTTP status {} and no answer", status.as_u16());
        let errors = if is_answered_later { Vec::new() } else { self.give_up(&why, is_not_taken).await };
        if status == StatusCode::NOT_FOUND && self.method == Method::GET
            || status.is_success() && self.method == Method::DELETE
        {
            let questions = self.with_relay(|relay, channel| relay.forget(channel)).await.unwrap_or_default();
            locked(&self.proxy.held).retain(|name, _| !questions.contains(name));
        }
        Reply::Whole { response: Response::from_parts(head, body), errors }
    }

    /// When the client closes its stream we close the server's, which is how 2026-07-28 cancels a call.
    async fn copy_events(&self, mut upstream: Body, sender: &Sender<Event>) {
        let mut splitter = Splitter::default();
        while splitter.held_bytes() <= MESSAGE_BYTES {
            // From an event with an id, the client can resume, and the answer then comes on that stream.
            let is_awaited = self.outlives_its_client() && !self.requests.is_empty() && !splitter.has_ids;
            let frame = tokio::select! {
                biased;
                frame = upstream.frame() => frame,
                () = sender.closed(), if !is_awaited => return,
            };
            let Some(Ok(frame)) = frame else { break };
            for mut event in splitter.feed(&frame.into_data().unwrap_or_default()) {
                if let Some(data) = event.data.take() {
                    event.data = Some(self.relayed(data).await);
                }
                let _ = sender.send(event).await;
            }
        }
        if splitter.held_bytes() > MESSAGE_BYTES {
            deliver(sender, self.give_up(&too_long(), false).await).await;
        } else if !splitter.has_ids || self.channel.session.is_empty() {
            deliver(sender, self.give_up("the server ended its stream before it answered", false).await).await;
        }
    }

    async fn relayed(&self, message: Vec<u8>) -> Vec<u8> {
        let relayed =
            self.with_relay(|relay, channel| relay.server_sent(channel, &message).map(Vec::from).unwrap_or(message));
        relayed.await.unwrap_or_default()
    }

    async fn fail(&self, why: &str, is_not_taken: bool) -> Reply {
        say(why);
        Reply::Failure(self.give_up(why, is_not_taken).await)
    }

    /// Errors for the requests that have had no answer.
    async fn give_up(&self, why: &str, is_not_taken: bool) -> Vec<String> {
        let (requests, why) = (self.requests.clone(), why.to_owned());
        let errors = self.with_relay(move |relay, channel| {
            if is_not_taken {
                relay.release(channel, &requests);
            }
            relay.lose(channel, &requests, &why)
        });
        errors.await.unwrap_or_default()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.channel.session.is_empty(), tokio::runtime::Handle::try_current()) {
            let (relay, channel) = (Arc::clone(&self.proxy.relay), self.channel.clone());
            runtime.spawn_blocking(move || locked(&relay).forget(&channel));
        }
    }
}

async fn deliver(sender: &Sender<Event>, messages: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
    for message in messages {
        let _ = sender.send(Event::of(message)).await;
    }
}

fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
