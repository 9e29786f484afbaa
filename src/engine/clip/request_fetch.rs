//! Asks the server what a clip that was started elsewhere was asked to do.

use crate::boundary::{Accept, Body, HttpRequest};
use crate::engine::context::Context;
use crate::engine::json::RawJson;
use crate::engine::request::{API, REQUEST_TIMEOUT_MS, RetryingRequest};

#[derive(Debug, Default)]
pub struct RequestFetch {
    request: RetryingRequest,
    /// The server has sent the request, or has refused to.
    is_over: bool,
}

impl RequestFetch {
    /// Returns the request once.
    pub fn poll(&mut self, id: &str, is_wanted: bool, cx: &mut Context) -> Option<RawJson> {
        if let Some(answer) = cx.poll_answer(&mut self.request, REQUEST_TIMEOUT_MS) {
            self.is_over = true;
            return RawJson::parse(answer.ok()?.text());
        }
        if is_wanted && !self.is_over && self.request.is_due(&mut cx.io) {
            let path = format!("{API}/{id}/request");
            let get = HttpRequest { method: "GET", path, accept: Accept::Json, user: None, body: Body::None };
            self.request.send(&mut cx.io, get);
        }
        None
    }
}
