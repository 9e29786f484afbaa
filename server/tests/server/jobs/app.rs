//! The app's side: a server that hands each request that it gets to the test, and the writer of a job.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use futures_util::stream;
use reqwest::Method;
use tokio::net::TcpSocket;
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::support::*;

pub struct App {
    pub url: String,
    /// While this is here, the port is taken and refuses connections.
    socket: Option<TcpSocket>,
    sender: mpsc::UnboundedSender<Call>,
    calls: Mutex<mpsc::UnboundedReceiver<Call>>,
}

pub struct Call {
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
    reply: oneshot::Sender<(StatusCode, Body)>,
}

impl App {
    pub fn down() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
        let (sender, calls) = mpsc::unbounded_channel();
        Self {
            url: format!("http://{}", socket.local_addr().unwrap()),
            socket: Some(socket),
            sender,
            calls: calls.into(),
        }
    }

    pub fn up() -> Self {
        let mut app = Self::down();
        app.listen();
        app
    }

    pub fn listen(&mut self) {
        let sender = self.sender.clone();
        let pass_on = async move |headers: HeaderMap, bytes: Bytes| {
            let (reply, replied) = oneshot::channel();
            let _ = sender.send(Call { headers, body: serde_json::from_slice(&bytes).unwrap(), bytes, reply });
            replied.await.unwrap_or((StatusCode::INTERNAL_SERVER_ERROR, Body::empty()))
        };
        let listener = self.socket.take().unwrap().listen(1024).unwrap();
        tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
    }

    pub async fn call(&self) -> Call {
        self.calls.lock().await.recv().await.unwrap()
    }

    pub fn has_no_call(&self) -> bool {
        self.calls.try_lock().unwrap().is_empty()
    }
}

impl Call {
    pub fn reply(self, status: u16, body: &str) {
        let _ = self.reply.send((status.try_into().unwrap(), body.to_owned().into()));
    }

    /// Answers 200, with each line that is sent to the result.
    pub fn stream(self) -> mpsc::UnboundedSender<Value> {
        let (sender, mut lines) = mpsc::unbounded_channel::<Value>();
        let lines = stream::poll_fn(move |context| {
            lines.poll_recv(context).map(|line| line.map(|line| Ok::<_, Infallible>(format!("{line}\n"))))
        });
        let _ = self.reply.send((StatusCode::OK, Body::from_stream(lines)));
        sender
    }

    /// A writer that calls `node`, and has not claimed the run.
    pub fn writer(&self, node: &Client) -> Writer {
        let path = self.body["writer"]["url"].as_str().unwrap().split_once("/api/v1/clip/").unwrap().1.into();
        let token = self.body["writer"]["token"].as_str().unwrap().into();
        Writer { node: node.clone(), path, token, claim: "first".into(), lines: 0, checkpoints: Value::Null }
    }
}

#[derive(Clone)]
pub struct Writer {
    pub node: Client,
    pub path: String,
    pub token: String,
    pub claim: String,
    pub lines: usize,
    pub checkpoints: Value,
}

impl Writer {
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.node
            .header("authorization", &format!("Bearer {}", self.token))
            .request(method, &format!("{}/{path}", self.path))
    }

    /// Another process with the same token.
    pub fn named(&self, claim: &str) -> Self {
        Self { claim: claim.into(), lines: 0, ..self.clone() }
    }

    pub async fn try_claim(&self, fields: Value) -> Answer {
        Answer::of(self.request(Method::POST, "claim").json(&with(fields, "claim", &*self.claim))).await
    }

    pub async fn claim(mut self, fields: Value) -> Self {
        self.checkpoints = self.try_claim(fields).await.ok()["checkpoints"].take();
        self
    }

    pub async fn send_text(&self, from: usize, body: String) -> Answer {
        Answer::of(self.request(Method::POST, &format!("lines?claim={}&from={from}", self.claim)).body(body)).await
    }

    /// Sends the lines of an array as the next ones, without counting them.
    pub async fn send(&self, lines: &Value) -> Answer {
        self.send_text(self.lines, lines.as_array().unwrap().iter().map(|line| format!("{line}\n")).collect()).await
    }

    pub async fn write(&mut self, lines: Value) {
        let written = self.send(&lines).await.ok();
        self.lines += lines.as_array().unwrap().len();
        assert_eq!(written["lines"], self.lines);
    }

    pub async fn heartbeat(&self) -> Answer {
        Answer::of(self.request(Method::POST, &format!("heartbeat?claim={}", self.claim))).await
    }

    /// The `reason` with which a write is refused.
    pub async fn refusal(&self) -> Value {
        self.send(&json!([{ "text": "late" }])).await.refused(409, "CLIP_CONFLICT", "")["reason"].clone()
    }
}
