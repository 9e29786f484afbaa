//! Request bodies, within their limits.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use async_stream::try_stream;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, ready};
use tokio::time::timeout;

use crate::error::{Error, ErrorCode};
use crate::memory::{Memory, Reservation};

const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Limit {
    /// The subject of the refusal's sentence.
    pub what: &'static str,
    pub name: &'static str,
    pub bytes: usize,
}

impl Limit {
    fn check(self, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes { Err(Error::too_large(self.what, self.name, self.bytes)) } else { Ok(()) }
    }
}

pub fn is_json(media_type: &str) -> bool {
    media_type.split(';').next().is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"))
}

/// A form on another site can post any other type without asking first.
pub async fn require_json(request: Request, next: Next) -> Response {
    let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if request.method() == Method::POST && !request.body().is_end_stream() && !media_type.is_some_and(is_json) {
        let error = Error::new(ErrorCode::ValidationFailed, "A POST body needs `Content-Type: application/json`.");
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, error).into_response();
    }
    next.run(request).await
}

fn declared_length(request: &Request) -> usize {
    request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0)
}

pub fn pieces(request: Request, limit: Limit) -> Result<impl Stream<Item = Result<Bytes, Error>>, Error> {
    limit.check(declared_length(&request))?;
    let cut = || Error::new(ErrorCode::Interrupted, "The request stopped before its end.");
    let mut body = request.into_body().into_data_stream();
    Ok(try_stream! {
        let mut received = 0;
        while let Some(piece) = timeout(SILENCE_TIMEOUT, body.next()).await.map_err(|_| cut())? {
            let piece = piece.map_err(|_| cut())?;
            received += piece.len();
            limit.check(received)?;
            yield piece;
        }
    })
}

/// The whole body. Its declared length is reserved before its first byte is read, so a refusal comes at once.
pub async fn read(request: Request, limit: Limit, memory: &Memory) -> Result<(Vec<u8>, Reservation), Error> {
    let declared = declared_length(&request);
    let mut pieces = pin!(pieces(request, limit)?);
    let mut reservation = memory.try_reserve(declared)?;
    let mut body = Vec::with_capacity(declared);
    while let Some(piece) = pieces.try_next().await? {
        let length = body.len() + piece.len();
        if length > body.capacity() {
            let capacity = (length + length / 4).min(limit.bytes);
            reservation.try_grow_to(capacity)?;
            body.reserve_exact(capacity - body.len());
        }
        body.extend_from_slice(&piece);
    }
    Ok((body, reservation))
}

/// A body that is read to its end for a while even if the route refuses it. Closing a socket with unread bytes resets
/// it, and the sender would see a network error in place of the refusal.
pub fn drained_on_drop(body: Body) -> Body {
    if body.is_end_stream() { body } else { Body::from_stream(DrainedOnDrop(Some(body.into_data_stream()))) }
}

struct DrainedOnDrop(Option<BodyDataStream>);

impl Stream for DrainedOnDrop {
    type Item = Result<Bytes, axum::Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let piece = ready!(body.poll_next_unpin(context));
        if !matches!(piece, Some(Ok(_))) {
            self.0 = None;
        }
        Poll::Ready(piece)
    }
}

impl Drop for DrainedOnDrop {
    fn drop(&mut self) {
        if let Some(body) = self.0.take() {
            tokio::spawn(timeout(DRAIN_TIMEOUT, body.try_for_each(|_| async { Ok(()) })));
        }
    }
}
