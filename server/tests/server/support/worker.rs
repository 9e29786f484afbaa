use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

/// A worker for the real binary. It writes as much text as a request's `meta` says, and ends when it is released.
pub struct Worker {
    url: String,
    calls: Arc<AtomicUsize>,
    released: watch::Sender<bool>,
}

/// A start request for the worker.
pub fn work(id: &str, kilobytes: usize) -> Value {
    json!({ "clip_id": id, "model": "worker", "messages": [], "meta": kilobytes })
}

impl Worker {
    pub async fn start() -> Self {
        #[derive(Deserialize)]
        struct Request {
            meta: usize,
        }
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let worker = Self { url, calls: Arc::default(), released: watch::Sender::new(false) };
        let (calls, mut released) = (worker.calls.clone(), worker.released.subscribe());
        let answer = move |body: Body| async move {
            calls.fetch_add(1, SeqCst);
            let request: Request = serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap();
            let line = Bytes::from(format!("{}\n", json!({ "text": "x".repeat(1000) })));
            let last = async move {
                let _ = released.wait_for(|released| *released).await;
                Bytes::from("{\"done\":true}\n")
            };
            Body::from_stream(
                stream::repeat(line).take(request.meta).chain(stream::once(last)).map(Ok::<_, Infallible>),
            )
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        worker
    }

    /// The flags that point a server at this worker, and then `more`.
    pub fn flags<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["--upstream", &self.url, "--upstream-kind", "worker"], more].concat()
    }

    pub fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    /// Lets every job end, now and later.
    pub fn release(&self) {
        self.released.send_replace(true);
    }
}
