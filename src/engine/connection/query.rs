//! The request that reads a set of streams.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::boundary::{Accept, Body, HttpRequest};
use crate::engine::context::Context;
use crate::engine::dialect::Dialect;
use crate::engine::request::API;
use crate::engine::stream::{Fold, Stream};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Live,
    EventSource,
    /// `live=false`.
    Poll,
    /// The answer to a start request.
    Start,
    /// One session, from the endpoint that bare servers have too.
    Envelopes,
}

/// A service worker that caches answers to GET reads each to its end, which keeps open every connection that the page
/// closes, until the origin has none left. It leaves POST alone.
pub fn must_read_by_post(cx: &Context) -> bool {
    cx.io.page.has_service_worker && cx.server.dialect == Dialect::Marked
}

pub fn read_request<'a>(mode: Mode, streams: impl Iterator<Item = &'a Stream>, cx: &Context) -> HttpRequest {
    let mut path = format!("{API}/stream?{}", cx.stream_options());
    if mode == Mode::Poll {
        path += "&live=false";
    }
    for stream in streams {
        match mode {
            Mode::Envelopes => path = format!("/api/agent/stream?pc_id={}", stream.id),
            _ => path += &parameters(stream),
        }
    }
    HttpRequest {
        method: if must_read_by_post(cx) { "POST" } else { "GET" },
        path,
        accept: if mode == Mode::EventSource { Accept::EventSource } else { Accept::Stream },
        user: None,
        body: Body::None,
    }
}

fn parameters(stream: &Stream) -> String {
    let id = stream.remote_id();
    let mut text = format!("&cursor={id}:{}", stream.sequencer.seq);
    if !stream.sequencer.epoch.is_empty() {
        text += &format!(":{}", utf8_percent_encode(&stream.sequencer.epoch, NON_ALPHANUMERIC));
    }
    if stream.is_passive() {
        text += &format!("&passive={id}");
    }
    if let Fold::Channel(channel) = &stream.fold {
        channel.agents.iter().for_each(|agent| text += &format!("&agent={id}:{}", agent.address.id));
    }
    text
}
