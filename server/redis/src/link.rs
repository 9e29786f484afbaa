//! Keeps a node connected to Redis, with one connection for commands and one for announcements.
//!
//! The library's own reconnection would hide a restart, and epochs depend on noticing each one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use redis::aio::{MultiplexedConnection, PubSubSink, PubSubStream};
use redis::{AsyncConnectionConfig, Client, InfoDict};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::page;
use paperclip_core::store::{Result, Watchers};

/// How long a command waits for a connection, and then for its answer.
const TIMEOUT: Duration = Duration::from_secs(10);
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Connection {
    pub commands: MultiplexedConnection,
    /// Names the Redis process at the other end. It differs after a restart or a failover.
    pub run: Arc<str>,
}

type Request = (String, oneshot::Sender<()>);

/// Dropping it closes both connections.
pub struct Link {
    current: watch::Receiver<Option<Connection>>,
    requests: mpsc::UnboundedSender<Request>,
}

impl Link {
    /// Announces to `watchers` what is published on `<channel_prefix><id>`.
    pub async fn open(client: Client, channel_prefix: String, watchers: Watchers) -> Result<Self> {
        let first = connect(&client).await?;
        let (publisher, current) = watch::channel(None);
        let (requests, receiver) = mpsc::unbounded_channel();
        let subscriptions = Subscriptions { requests: receiver, ids: HashSet::new(), prefix: channel_prefix, watchers };
        tokio::spawn(async move {
            tokio::select! {
                () = keep_connected(&client, first, &publisher, subscriptions) => {}
                () = publisher.closed() => {}
            }
        });
        Ok(Self { current, requests })
    }

    pub async fn connection(&self) -> Result<Connection> {
        if let Some(connection) = &*self.current.borrow() {
            return Ok(connection.clone());
        }
        let mut current = self.current.clone();
        let connected = timeout(TIMEOUT, current.wait_for(Option::is_some)).await;
        connected.ok().and_then(|connection| connection.ok()?.clone()).ok_or_else(|| "Redis is not connected".into())
    }

    /// Returns once no later change of `id` can be missed. The subscription lasts while `id` is watched.
    pub async fn subscribe(&self, id: &str) -> Result<()> {
        let (confirm, confirmed) = oneshot::channel();
        self.requests.send((id.into(), confirm))?;
        // An unconfirmed request was cut by a drop. The reconnection subscribes it, and makes its reader read again.
        let _ = timeout(TIMEOUT, confirmed).await.map_err(|_| "Redis is not connected")?;
        Ok(())
    }
}

type Connected = (Connection, PubSubSink, PubSubStream);

async fn connect(client: &Client) -> Result<Connected> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
    let mut commands = client.get_multiplexed_async_connection_with_config(&config).await?;
    let run = check(&mut commands).await?;
    let (sink, stream) = timeout(TIMEOUT, client.get_async_pubsub()).await??.split();
    Ok((Connection { commands, run }, sink, stream))
}

/// The token of this run of Redis, if it is fit to hold logs.
async fn check(commands: &mut MultiplexedConnection) -> Result<Arc<str>> {
    let info: InfoDict = redis::cmd("INFO").query_async(commands).await?;
    let field = |name| info.get::<String>(name).unwrap_or_default();
    if field("role") != "master" || field("loading") == "1" || field("cluster_enabled") == "1" {
        return Err("Redis must be a primary that has loaded its data, and not in cluster mode".into());
    }
    if field("maxmemory") != "0" && field("maxmemory_policy").starts_with("allkeys") {
        return Err("Redis may evict parts of a log: set its maxmemory-policy to noeviction".into());
    }
    Ok(field("run_id").get(..6).ok_or("Redis's INFO has no run_id")?.into())
}

async fn keep_connected(
    client: &Client,
    mut connected: Connected,
    current: &watch::Sender<Option<Connection>>,
    mut subscriptions: Subscriptions,
) {
    let (watchers, prefix_bytes) = (subscriptions.watchers.clone(), subscriptions.prefix.len());
    loop {
        let (connection, sink, stream) = connected;
        current.send_replace(Some(connection.clone()));
        let announce = stream.for_each(|message| {
            let id = message.get_channel_name().get(prefix_bytes..).unwrap_or_default();
            watchers.announce(id, page::parse(&message.get_payload_bytes().to_vec().into()));
            std::future::ready(())
        });
        let cause = tokio::select! {
            () = announce => "the connection closed".into(),
            Err(cause) = subscriptions.serve(connection, sink) => cause,
        };
        current.send_replace(None);
        tracing::warn!(%cause, "lost Redis");
        connected = reconnect(client).await;
        tracing::info!("reconnected to Redis");
    }
}

async fn reconnect(client: &Client) -> Connected {
    let mut logged = String::new();
    loop {
        match connect(client).await.map_err(|cause| cause.to_string()) {
            Ok(connected) => return connected,
            Err(cause) if cause == logged => {}
            Err(cause) => {
                tracing::warn!(%cause, "cannot reconnect to Redis");
                logged = cause;
            }
        }
        sleep(RECONNECT_INTERVAL).await;
    }
}

struct Subscriptions {
    requests: mpsc::UnboundedReceiver<Request>,
    ids: HashSet<String>,
    prefix: String,
    watchers: Watchers,
}

impl Subscriptions {
    /// Runs until either connection fails.
    async fn serve(&mut self, mut connection: Connection, mut sink: PubSubSink) -> Result<()> {
        if !self.ids.is_empty() {
            self.change(&sink, &Vec::from_iter(self.ids.clone()), true).await?;
            self.watchers.announce_all();
        }
        let mut checks = interval(CHECK_INTERVAL);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut requests = Vec::new();
        loop {
            tokio::select! {
                1.. = self.requests.recv_many(&mut requests, usize::MAX) => {
                    let (mut ids, confirmations): (Vec<String>, Vec<_>) = requests.drain(..).unzip();
                    ids.retain(|id| self.ids.insert(id.clone()));
                    self.change(&sink, &ids, true).await?;
                    for confirm in confirmations {
                        let _ = confirm.send(());
                    }
                }
                _ = checks.tick() => {
                    let unwatched: Vec<String> = self.ids.extract_if(|id| !self.watchers.is_watched(id)).collect();
                    self.change(&sink, &unwatched, false).await?;
                    timeout(TIMEOUT, sink.ping::<redis::Value>()).await??;
                    if check(&mut connection.commands).await? != connection.run {
                        return Err("a proxy switched to another Redis".into());
                    }
                }
            }
        }
    }

    /// One command an id: the library takes the first confirmation of a command for all of its channels.
    async fn change(&self, sink: &PubSubSink, ids: &[String], subscribe: bool) -> Result<()> {
        let commands = ids.iter().map(|id| {
            let (mut sink, channel) = (sink.clone(), format!("{}{id}", self.prefix));
            async move { if subscribe { sink.subscribe(channel).await } else { sink.unsubscribe(channel).await } }
        });
        timeout(TIMEOUT, try_join_all(commands)).await??;
        Ok(())
    }
}
