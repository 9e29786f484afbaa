use std::collections::VecDeque;
use std::time::{SystemTime, UNIX_EPOCH};

use base64_simd::STANDARD as BASE64;
use paperclip_protocol::sse::{Item, Parser};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

pub const SECRET: &str = "a secret that is long enough for HS256";

pub fn now_seconds() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

pub fn sign(claims: &Value, secret: &str) -> String {
    jsonwebtoken::encode(&Default::default(), claims, &jsonwebtoken::EncodingKey::from_secret(secret.as_bytes()))
        .unwrap()
}

/// A start request for the scripted handler.
pub fn clip(id: &str, steps: Value) -> Value {
    json!({ "clip_id": id, "model": "script", "messages": [], "options": { "steps": steps } })
}

pub fn envelope(id: &str, data: impl Into<Value>) -> Value {
    json!({ "paperclip_id": id, "timestamp": 1, "version": "1.2", "payload": { "type": "note", "data": data.into() } })
}

pub fn message(from: &str, sequence_id: u64, kind: &str, payload: Value) -> Value {
    json!({ "channel": "chn_a", "type": kind, "from": from, "sequence_id": sequence_id, "timestamp": 1, "payload": payload })
}

pub fn with(mut object: Value, field: &str, value: impl Into<Value>) -> Value {
    object[field] = value.into();
    object
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    http: reqwest::Client,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.json().await.unwrap_or_default() }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{self:?}");
        self.body
    }

    /// Returns the error, whose message must hold `words`, and be one that an end user may read.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str, words: &str) -> &Value {
        let error = &self.body["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{self:?}");
        assert!(error["message"].as_str().unwrap().contains(words) && error["suggestion"].is_string(), "{error}");
        for text in ["message", "suggestion"].map(|field| error[field].as_str().unwrap()) {
            let is_for_the_operator =
                [" --", "PAPERCLIP_", "upstream", "restart"].iter().any(|word| text.contains(word));
            assert!(text.ends_with('.') && !is_for_the_operator, "{text}");
        }
        error
    }
}

impl Client {
    pub fn new(url: String) -> Self {
        #[allow(deprecated)]
        rustls::crypto::ring::default_provider().install_default().ok();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, http, headers: HeaderMap::new() }
    }

    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name, value.as_bytes().try_into().unwrap());
        client
    }

    pub fn login(&self, mut claims: Value) -> Self {
        claims.as_object_mut().unwrap().entry("exp").or_insert((now_seconds() as u64 + 3600).into());
        self.header("authorization", &format!("Bearer {}", sign(&claims, SECRET)))
    }

    /// `path` is under `/api/v1/clip/` unless it begins with a slash.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = if path.starts_with('/') { "" } else { "/api/v1/clip/" };
        self.http.request(method, format!("{}{base}{path}", self.url)).headers(self.headers.clone())
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::GET, path)).await
    }

    pub async fn post_text(&self, path: &str, body: String) -> Answer {
        let request = self.request(Method::POST, path).header("content-type", "application/json");
        Answer::of(request.header("accept", "application/json").body(body)).await
    }

    pub async fn start(&self, request: &Value) -> Answer {
        self.post_text("start", request.to_string()).await
    }

    pub async fn cancel(&self, id: &str, attempt: Option<u32>) -> Answer {
        let request = self.request(Method::POST, &format!("{id}/cancel"));
        Answer::of(if attempt.is_some() { request.json(&json!({ "attempt": attempt })) } else { request }).await
    }

    pub async fn delete(&self, id: &str) -> Answer {
        Answer::of(self.request(Method::DELETE, id)).await
    }

    pub async fn upload(&self, file_id: &str, part: u32, bytes: impl Into<reqwest::Body>) -> Answer {
        Answer::of(self.request(Method::PUT, &format!("files/{file_id}/{part}")).body(bytes)).await
    }

    pub async fn publish(&self, envelope: &Value) -> Answer {
        self.post_text("/api/agent/publish", envelope.to_string()).await
    }

    pub async fn send(&self, message: &Value) -> Answer {
        self.post_text(&format!("channels/{}/messages", message["channel"].as_str().unwrap()), message.to_string())
            .await
    }

    /// `cursor` may go on with more of the query.
    pub async fn stream(&self, cursor: &str) -> Events {
        Events::of(self.request(Method::GET, &format!("stream?cursor={cursor}"))).await
    }

    /// Starts a clip and reads it to its end.
    pub async fn run(&self, request: &Value) -> Vec<Value> {
        Events::of(self.request(Method::POST, "start").json(request)).await.messages().await
    }

    /// The messages until the stream closes.
    pub async fn read(&self, cursor: &str) -> Vec<Value> {
        self.stream(cursor).await.messages().await
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub name: String,
    pub id: Option<String>,
    pub data: Value,
}

pub struct Events {
    pub response: Response,
    parser: Parser,
    id: Option<String>,
    ready: VecDeque<Event>,
}

impl Events {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200, "{:?}", response.text().await);
        Self { response, parser: Parser::default(), id: None, ready: VecDeque::new() }
    }

    /// `None` once the connection has closed or broken.
    pub async fn next(&mut self) -> Option<Event> {
        while self.ready.is_empty() {
            let bytes = self.response.chunk().await.ok()??;
            let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
            let mut report = |item: Item<'_>| match item {
                Item::Event { name, data } => {
                    let data = serde_json::from_slice(data).unwrap();
                    self.ready.push_back(Event { name: text(name), id: self.id.take(), data });
                }
                Item::Field { name: b"id", value } => self.id = Some(text(value)),
                other => panic!("{other:?}"),
            };
            self.parser.feed(&bytes, &mut report).unwrap();
        }
        self.ready.pop_front()
    }

    /// The data of the next event with this name.
    pub async fn named(&mut self, name: &str) -> Value {
        loop {
            let event = self.next().await.unwrap_or_else(|| panic!("closed before an event named {name:?}"));
            if event.name == name {
                return event.data;
            }
        }
    }

    pub async fn message(&mut self) -> Value {
        self.named("").await
    }

    /// Reads on to the next message of this type.
    pub async fn reach(&mut self, kind: &str) -> Value {
        loop {
            let message = self.message().await;
            if message["type"] == kind {
                return message;
            }
        }
    }

    pub async fn all(mut self) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }

    pub async fn messages(self) -> Vec<Value> {
        self.all().await.into_iter().filter(|event| event.name.is_empty()).map(|event| event.data).collect()
    }
}

/// One field of each message.
pub fn column(messages: &[Value], field: &str) -> Value {
    messages.iter().map(|message| message[field].clone()).collect()
}

/// The bytes of all chunks, having checked that `seq` and `chunk_id` run from 1 without a hole.
#[track_caller]
pub fn output(frames: &[Value]) -> String {
    let (mut seq, mut chunk_id, mut bytes) = (1, 1, Vec::new());
    for frame in frames {
        let span = frame["span"].as_u64().unwrap_or(1);
        assert_eq!(frame["seq"], seq);
        seq += span;
        if let Some(chunk) = frame["chunk"].as_str() {
            assert_eq!(frame["chunk_id"], chunk_id);
            chunk_id += span;
            BASE64.decode_append(chunk, &mut bytes).unwrap();
        }
    }
    String::from_utf8(bytes).unwrap()
}

/// `completed`, or the last frame's error code.
#[track_caller]
pub fn outcome(frames: &[Value]) -> &str {
    let last = frames.last().unwrap();
    last["error"]["code"].as_str().or(last["type"].as_str()).unwrap()
}
