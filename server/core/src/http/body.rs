//! Request bodies, within their limits.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use async_stream::try_stream;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::http::header::CONTENT_LENGTH;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, ready};
use tokio::time::timeout;

use crate::{Error, ErrorCode};

const MAX_SILENCE: Duration = Duration::from_secs(60);
const MAX_LINGER: Duration = Duration::from_secs(10);

/// What is limited, the limit's name, and its bytes.
pub struct Limit(pub &'static str, pub &'static str, pub usize);

pub fn is_json(media_type: &str) -> bool {
    media_type.split(';').next().is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"))
}

pub fn pieces(request: Request, Limit(what, name, limit): Limit) -> impl Stream<Item = Result<Bytes, Error>> {
    let declared = request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    let check = move |bytes: usize| if bytes > limit { Err(Error::too_large(what, name, limit)) } else { Ok(()) };
    let cut = || Error::new(ErrorCode::Interrupted, "The request's body stopped before its end");
    let mut body = request.into_body().into_data_stream();
    try_stream! {
        check(declared.unwrap_or(0))?;
        let mut received = 0;
        while let Some(piece) = timeout(MAX_SILENCE, body.next()).await.map_err(|_| cut())? {
            let piece = piece.map_err(|_| cut())?;
            received += piece.len();
            check(received)?;
            yield piece;
        }
    }
}

pub async fn read(request: Request, limit: Limit) -> Result<Vec<u8>, Error> {
    let append = |mut body: Vec<u8>, piece: Bytes| async move {
        body.extend_from_slice(&piece);
        Ok(body)
    };
    pieces(request, limit).try_fold(Vec::new(), append).await
}

/// A body that is read to its end for a while even if the route refuses it. Closing a socket with unread bytes resets
/// it, and the sender would see a network error in place of the refusal.
pub fn lingering(body: Body) -> Body {
    if body.is_end_stream() { body } else { Body::from_stream(Lingering(Some(body.into_data_stream()))) }
}

struct Lingering(Option<BodyDataStream>);

impl Stream for Lingering {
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

impl Drop for Lingering {
    fn drop(&mut self) {
        if let Some(body) = self.0.take() {
            tokio::spawn(timeout(MAX_LINGER, body.try_for_each(|_| async { Ok(()) })));
        }
    }
}
