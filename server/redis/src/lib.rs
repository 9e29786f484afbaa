//! Logs in Redis Streams, shared by any number of nodes. The operations themselves are in `store.lua`.

mod link;
mod page;

use std::time::Duration;

use bytes::Bytes;
use paperclip_core::async_trait;
use redis::{Client, FromRedisValue, Script, ToRedisArgs};

use self::link::Link;
use paperclip_core::store::{
    Append, Appended, Lease, Log, NewLog, Page, Result, StateRule, Store, Watch, Watchers, new_epoch,
};

/// The version of the layout, which is part of every key.
const FORMAT: u32 = 1;

const DAMAGED: &str = "Redis holds a log that this version cannot read";

pub struct RedisStore {
    link: Link,
    script: Script,
    prefix: String,
    watchers: Watchers,
}

impl RedisStore {
    /// Takes a `redis://` or `rediss://` URL. It fails if Redis is away now, and reconnects by itself later.
    pub async fn connect(url: &str) -> Result<Self> {
        paperclip_core::tls::install();
        let client = Client::open(url)?;
        // Redis has one set of channels for all its databases, so the number keeps deployments apart.
        let prefix = format!("paperclip:v{FORMAT}:{}:", client.get_connection_info().redis_settings().db());
        let watchers = Watchers::default();
        let link = Link::open(client, format!("{prefix}changes:"), watchers.clone()).await?;
        Ok(Self { link, script: Script::new(include_str!("store.lua")), prefix, watchers })
    }

    async fn call<T: FromRedisValue>(&self, operation: &str, arguments: impl ToRedisArgs + Send) -> Result<T> {
        let mut connection = self.link.connection().await?;
        let mut call = self.script.arg((operation, &self.prefix, &*connection.run));
        Ok(call.arg(arguments).invoke_async(&mut connection.commands).await?)
    }

    async fn page(&self, operation: &str, arguments: impl ToRedisArgs + Send) -> Result<Option<Page>> {
        let reply: Option<Vec<u8>> = self.call(operation, arguments).await?;
        Ok(reply.map(|bytes| page::parse(&bytes.into()).ok_or(DAMAGED)).transpose()?)
    }
}

fn slices(messages: &[Bytes]) -> Vec<&[u8]> {
    messages.iter().map(AsRef::as_ref).collect()
}

#[async_trait]
impl Store for RedisStore {
    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>> {
        let expiry = match (new.header.expires, new.header.attempt) {
            (false, _) => "never",
            (true, 0) => "idle",
            (true, _) => "ended",
        };
        let (replaces, header) = (new.replaces.as_deref().unwrap_or_default(), serde_json::to_string(&new.header)?);
        let arguments = (id, replaces, &*new_epoch(), header, expiry, page::ending(new.end), slices(&new.messages));
        Ok(self.page("create", arguments).await?.map(|page| page.log))
    }

    async fn append(&self, id: &str, append: Append) -> Result<Appended> {
        let state = match &append.state {
            None => ("", "", String::new()),
            Some((agent, StateRule::Reset(rank))) => (&**agent, "reset", format!("{rank:020}")),
            Some((agent, StateRule::Advance(rank))) => (&**agent, "advance", format!("{rank:020}")),
            Some((agent, StateRule::Succeed(seq))) => (&**agent, "succeed", seq.to_string()),
        };
        let key = append.key.unwrap_or_default();
        let keep = append.keep.map(|keep| keep.to_string()).unwrap_or_default();
        let position = (&*append.epoch, append.after.map(|head| head.to_string()).unwrap_or_default());
        let arguments = (id, position, page::ending(append.end), key, state, keep, slices(&append.messages));
        Ok(self.call::<Option<u64>>("append", arguments).await?.map_or(Appended::Refused, Appended::At))
    }

    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        self.page("read", (id, after, max_bytes)).await
    }

    async fn snapshot(&self, id: &str) -> Result<Option<(Log, Vec<(u64, Bytes)>)>> {
        let Some(page) = self.page("snapshot", id).await? else { return Ok(None) };
        let mut states: Vec<_> = page.messages.iter().map(page::parse_state).collect::<Option<_>>().ok_or(DAMAGED)?;
        states.sort_by_key(|&(seq, _)| seq);
        Ok(Some((page.log, states)))
    }

    async fn watch(&self, id: &str) -> Result<Watch> {
        // In this order, or the link could drop the subscription as unwatched.
        let watch = self.watchers.watch(id);
        self.link.subscribe(id).await?;
        Ok(watch)
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.call("delete", id).await
    }

    async fn expire(&self, age: Duration) -> Result<()> {
        while self.call::<bool>("expire", age.as_millis()).await? {}
        Ok(())
    }

    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        self.call("hold", (serde_json::to_string(lease)?, ttl.as_millis())).await
    }

    async fn lapsed(&self) -> Result<Vec<Lease>> {
        let leases: Vec<String> = self.call("lapsed", None::<&str>).await?;
        // A kind that only a newer node knows is left to that node.
        Ok(leases.iter().filter_map(|lease| serde_json::from_str(lease).ok()).collect())
    }

    async fn forget(&self, lease: &Lease) -> Result<()> {
        self.call("forget", serde_json::to_string(lease)?).await
    }
}
