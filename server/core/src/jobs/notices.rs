//! Tells a route's `notify` address how each of its jobs has ended. A notice is a lease that is held in the same change
//! that ends the job, and is released once the address has taken it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::handler::Handler;
use crate::memory::Memory;
use crate::store::{End, Header, Lease, Notice, Store, StoreError, StoreFault};
use crate::upstream::JsonRef;
use crate::webhook;
use crate::wire::ErrorBody;

const CONCURRENT_NOTICES: usize = 32;
const MIN_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(3600);
const MAX_AGE: Duration = Duration::from_secs(7 * 86_400);

pub fn notice(id: String, clip: &str, header: &Header, model: &str, error: Option<&Error>) -> Notice {
    // A lease is a key, so it must stay small.
    let error = error.map(|error| ErrorBody { details: None, ..error.0.clone() });
    Notice {
        id,
        clip: clip.into(),
        attempt: header.attempt,
        model: model.into(),
        user: header.owner.clone(),
        fingerprint: header.fingerprint.clone(),
        ended_at: now_ms(),
        error: error.and_then(|error| serde_json::to_string(&error).ok()),
    }
}

#[derive(Serialize)]
struct Event<'a> {
    r#type: &'static str,
    timestamp: String,
    data: EventData<'a>,
}

#[derive(Serialize)]
struct EventData<'a> {
    clip_id: &'a str,
    attempt: u32,
    model: &'a str,
    user: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<JsonRef<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<JsonRef<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorBody>,
}

#[derive(Clone)]
pub struct Notifier {
    store: Arc<dyn Store>,
    handler: Arc<dyn Handler>,
    memory: Memory,
    senders: Arc<Semaphore>,
}

impl Notifier {
    pub fn new(store: Arc<dyn Store>, handler: Arc<dyn Handler>, memory: Memory) -> Self {
        Self { store, handler, memory, senders: Arc::new(Semaphore::new(CONCURRENT_NOTICES)) }
    }

    /// Sends the notices in the background. If all senders are busy, they stay lapsed and come up again.
    pub fn send_all(&self, notices: Vec<Notice>) {
        let wanted = notices.len();
        let notices = Arc::new(Mutex::new(notices.into_iter()));
        for permit in (0..wanted).map_while(|_| self.senders.clone().try_acquire_owned().ok()) {
            let (notifier, notices) = (self.clone(), notices.clone());
            tokio::spawn(async move {
                let next = || notices.lock().next();
                while let Some(notice) = next() {
                    if let Err(cause) = notifier.send(notice).await {
                        tracing::warn!(%cause, "cannot read or update a notice");
                    }
                }
                drop(permit);
            });
        }
    }

    async fn send(&self, notice: Notice) -> Result<(), StoreError> {
        let lease = Lease::Notice(notice.clone());
        if !self.store.take(&lease, 2 * webhook::TIMEOUT).await? {
            return Ok(());
        }
        let sent = match self.handler.route(&notice.model).notify {
            Some(webhook) => {
                let body = self.body(&notice).await?;
                let _memory = self.memory.charge(body.len());
                webhook.post(&format!("msg_{}", notice.id), body).await
            }
            // In a rolling deploy, another node may have the route.
            None => Err("its route has no `notify` on this node".into()),
        };
        let age = Duration::from_millis(now_ms().saturating_sub(notice.ended_at));
        match sent {
            Ok(()) => {}
            Err(cause) if age > MAX_AGE => tracing::error!(clip_id = notice.clip, cause, "gave up a notice"),
            Err(cause) => {
                tracing::warn!(clip_id = notice.clip, cause, "a notice was not taken");
                return self.store.hold(&lease, (age / 2).clamp(MIN_WAIT, MAX_WAIT)).await;
            }
        }
        self.store.release(&lease).await
    }

    async fn body(&self, notice: &Notice) -> Result<Vec<u8>, StoreError> {
        let [handshake, completed] = match self.first_and_last_frames(notice).await {
            Err(cause) if StoreFault::is_damage(&cause) => [None, None],
            frames => frames?,
        };
        let error: Option<ErrorBody> = notice.error.as_deref().map(serde_json::from_str).transpose()?;
        let ended_at = DateTime::from_timestamp_millis(notice.ended_at as i64).unwrap_or_default();
        Ok(serde_json::to_vec(&Event {
            r#type: match &error {
                None => "job.completed",
                Some(error) if error.code == ErrorCode::Cancelled => "job.cancelled",
                Some(_) => "job.failed",
            },
            timestamp: ended_at.to_rfc3339_opts(SecondsFormat::Millis, true),
            data: EventData {
                clip_id: &notice.clip,
                attempt: notice.attempt,
                model: &notice.model,
                user: notice.user.as_deref(),
                meta: field(&handshake, "meta"),
                result: field(&completed, "result").filter(|_| error.is_none()),
                error,
            },
        })?)
    }

    /// The clip's handshake and its `completed` frame, as far as it still has them.
    async fn first_and_last_frames(&self, notice: &Notice) -> Result<[Option<Bytes>; 2], StoreError> {
        let Some(first) = self.store.read(&notice.clip, 0, 1).await? else { return Ok([None, None]) };
        let handshake = first.messages.into_iter().next();
        // After an erasure, the id may be another request's.
        if first.log.header.owner != notice.user || first.log.header.fingerprint != notice.fingerprint {
            return Ok([None, None]);
        }
        if first.log.end != Some(End::Completed) {
            return Ok([handshake, None]);
        }
        let last = self.store.read(&notice.clip, first.log.head - 1, 1).await?;
        Ok([handshake, last.and_then(|mut page| page.messages.pop())])
    }
}

fn field<'a>(frame: &'a Option<Bytes>, name: &str) -> Option<JsonRef<'a>> {
    Some(JsonRef::parse(frame.as_ref()?).ok()?.get(name)).filter(|value| !value.is_null())
}
