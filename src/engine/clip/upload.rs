//! Large attachments, in parts. Only a part that failed is sent again.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::boundary::{Body, UploadProgress};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::request::{API, REQUEST_TIMEOUT_MS, Refusal, RetryingRequest};
use crate::engine::under_way::{MAX_PARTS_AT_ONCE, Queue};
use crate::protocol::code::ErrorCode;

/// The slowest uplink that a request is given time for.
pub const SLOWEST_BYTES_PER_MS: u64 = 10;

/// How far an upload has got. It is stored with its job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Upload {
    /// The id and size of each.
    files: Vec<(String, u64)>,
    /// Fixed with the first part, since a start that is sent again must not change.
    pub part_bytes: u64,
    /// Parts are numbered through all files. The server has those below this number.
    pub done: u64,
}

/// The requests for the parts from `Upload::done` on. `None` stands for a part that has arrived.
#[derive(Debug, Default)]
pub struct PartRequests(VecDeque<Option<RetryingRequest>>);

struct Part {
    file: usize,
    number: u64,
    start: u64,
    end: u64,
}

impl Upload {
    pub fn new(files: Vec<(String, u64)>) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    fn part(&self, mut number: u64) -> Option<Part> {
        for (file, &(_, size)) in self.files.iter().enumerate() {
            let count = size.div_ceil(self.part_bytes.max(1));
            if number < count {
                let start = number * self.part_bytes;
                return Some(Part { file, number, start, end: size.min(start.saturating_add(self.part_bytes)) });
            }
            number -= count;
        }
        None
    }

    fn part_after_done(&self, place: usize) -> Option<Part> {
        self.part(self.done.saturating_add(place as u64))
    }

    pub fn progress(&self, requests: &PartRequests) -> Option<UploadProgress> {
        let size_of = |files: &[(String, u64)]| files.iter().map(|file| file.1 as f64).sum::<f64>();
        let total = size_of(&self.files);
        let mut sent = self.part(self.done).map_or(total, |part| size_of(&self.files[..part.file]) + part.start as f64);
        for (place, _) in requests.0.iter().enumerate().filter(|(_, request)| request.is_none()) {
            sent += self.part_after_done(place).map_or(0, |part| part.end - part.start) as f64;
        }
        // An empty sum is -0.
        self.has_files().then_some(UploadProgress { sent: sent.abs(), total })
    }

    /// Whether the server has every part.
    pub fn poll(&mut self, id: &Rc<str>, requests: &mut PartRequests, cx: &mut Context) -> Result<bool, Refusal> {
        if !self.has_files() {
            return Ok(true);
        }
        let has_begun = self.done > 0 && self.part_bytes > 0 || !requests.0.is_empty();
        if !has_begun && !self.begin(cx)? {
            return Ok(false);
        }
        self.take_answers(requests, cx)?;
        while requests.iter().count() < MAX_PARTS_AT_ONCE as usize && self.part_after_done(requests.0.len()).is_some() {
            requests.0.push_back(Some(RetryingRequest::default()));
        }
        for (place, request) in requests.0.iter_mut().enumerate() {
            if let Some(request) = request
                && request.is_due(&mut cx.io)
                && !cx.under_way.must_wait(Queue::Parts)
                && let Some(Part { file, number, start, end }) = self.part_after_done(place)
            {
                let path = format!("{API}/files/{}/{number}", self.files[file].0);
                let put = cx.write_request("PUT", path, Body::Part { id: id.clone(), file, start, end });
                request.send(&mut cx.io, put);
                cx.under_way.parts += 1;
            }
        }
        Ok(requests.0.is_empty())
    }

    /// False until `hello` has stated the limits.
    fn begin(&mut self, cx: &mut Context) -> Result<bool, ClientError> {
        let Some(limits) = cx.server.take_limits()? else { return Ok(false) };
        if self.files.iter().any(|file| file.1 > limits.attachment_bytes) {
            let message =
                format!("An attachment is larger than the server's limit of {} bytes.", limits.attachment_bytes);
            return Err(ClientError::new(ErrorCode::TooLarge, &message));
        }
        (self.part_bytes, self.done) = (limits.part_bytes, 0);
        Ok(true)
    }

    fn take_answers(&mut self, requests: &mut PartRequests, cx: &mut Context) -> Result<(), Refusal> {
        let timeout = REQUEST_TIMEOUT_MS + self.part_bytes / SLOWEST_BYTES_PER_MS;
        for part in &mut requests.0 {
            if let Some(answer) = part.as_mut().and_then(|request| cx.poll_answer(request, timeout)) {
                answer?;
                *part = None;
            }
        }
        while requests.0.pop_front_if(|part| part.is_none()).is_some() {
            self.done += 1;
        }
        Ok(())
    }
}

impl PartRequests {
    /// Whether a part has arrived, or has failed for another reason than who is signed in.
    pub fn has_passed_user_check(&self) -> bool {
        let has_failed =
            |part: &RetryingRequest| part.last_failure().is_some_and(|its| its.code != ErrorCode::WrongUser);
        self.0.iter().any(|part| part.as_ref().is_none_or(has_failed))
    }

    pub fn iter(&self) -> impl Iterator<Item = &RetryingRequest> {
        self.0.iter().flatten()
    }
}
