//! An upstream that plays scripted answers and keeps what it was asked.

use std::sync::Arc;
use std::time::Duration;

use paperclip_server::handlers::{Upstream, UpstreamKind};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use crate::support::{Output, job, run};

pub const KEY: &str = "sk-test-key";

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Clean,
    /// The socket closes with no last HTTP chunk.
    Cut,
    /// The socket stays open and silent.
    Stall,
}

#[derive(Clone)]
pub struct Answer {
    pub head: String,
    /// Each is one HTTP chunk.
    pub pieces: Vec<Vec<u8>>,
    pub pause: Duration,
    pub ending: Ending,
}

impl Answer {
    pub fn status(status: u16, headers: &[&str], body: impl Into<Vec<u8>>) -> Self {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n");
        Self { head, pieces: vec![body.into()], pause: Duration::ZERO, ending: Ending::Clean }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::status(200, &[], body)
    }

    pub fn events(data: &[&str]) -> Self {
        Self::ok(data.iter().map(|data| format!("data: {data}\n\n")).collect::<String>())
    }

    pub fn json_events(events: &[Value]) -> Self {
        Self::ok(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
    }

    /// The recorded status, `Server` header and body.
    pub fn recorded(file: &str) -> Self {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/handlers/recordings");
        let head = std::fs::read_to_string(path.join(file).with_extension("headers")).unwrap();
        let server: Vec<_> = head.lines().filter(|line| line.starts_with("Server:")).collect();
        Self::status(head[9..12].parse().unwrap(), &server, std::fs::read(path.join(file)).unwrap())
    }

    pub fn in_pieces_of(self, bytes: usize) -> Self {
        Self { pieces: self.pieces.concat().chunks(bytes).map(Vec::from).collect(), ..self }
    }

    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

pub struct Mock {
    pub url: String,
    /// Each request's head, in lower case, and body.
    pub requests: Arc<Mutex<Vec<(String, Value)>>>,
    pub stalled: Arc<Notify>,
    pub closed: Arc<Notify>,
}

impl Mock {
    pub async fn start(answers: impl Into<Vec<Answer>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self { url, requests: Arc::default(), stalled: Arc::default(), closed: Arc::default() };
        let (requests, stalled, closed) = (mock.requests.clone(), mock.stalled.clone(), mock.closed.clone());
        let answers = answers.into();
        tokio::spawn(async move {
            for answer in answers {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let request = read_request(&mut socket).await;
                requests.lock().push(request);
                if play(&mut socket, &answer).await.is_ok() && answer.ending == Ending::Stall {
                    stalled.notify_one();
                    let _ = socket.read_u8().await;
                    closed.notify_one();
                }
            }
        });
        mock
    }

    pub fn upstream(&self, kind: UpstreamKind) -> Upstream {
        Upstream::new(kind, &self.url.parse().unwrap(), Some(KEY)).unwrap()
    }

    pub fn body(&self, number: usize) -> Value {
        self.requests.lock()[number].1.clone()
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> (String, Value) {
    let mut head = String::new();
    while socket.read_line(&mut head).await.unwrap() > 2 {}
    head.make_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    (head, serde_json::from_slice(&body).unwrap())
}

async fn play(socket: &mut BufReader<TcpStream>, answer: &Answer) -> std::io::Result<()> {
    socket.write_all(answer.head.as_bytes()).await?;
    for piece in answer.pieces.iter().filter(|piece| !piece.is_empty()) {
        socket.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat()).await?;
        if !answer.pause.is_zero() {
            tokio::time::sleep(answer.pause).await;
        }
    }
    socket.write_all(if answer.ending == Ending::Clean { b"0\r\n\r\n" } else { b"" }).await
}

/// Runs one plain job against one answer.
pub async fn ask(kind: UpstreamKind, answer: Answer) -> Output {
    run(&Mock::start([answer]).await.upstream(kind), job("Hello", json!({}))).await
}
