//! Logs in Redis Streams, shared by any number of nodes. The operations themselves are in `store.lua`.

mod job;
mod link;
mod list;
mod page;

use std::time::Duration;

use bytes::Bytes;
use paperclip_core::async_trait;
use redis::{Client, FromRedisValue, InfoDict, RedisError, Script, ToRedisArgs};

use self::link::Link;
use paperclip_core::store::{
    Append, Appended, JobChange, JobRecord, LOG_OVERHEAD_BYTES, Lease, ListQuery, ListedClip, Log, NewLog, Page,
    Result, StateRule, StorageStatus, Store, StoreError, StoreFault, UploadPart, Watch, Watchers, new_epoch,
};

/// The version of the layout, which is part of every key.
const FORMAT: u32 = 1;

const SCRIPT: &str = concat!(include_str!("keys.lua"), include_str!("lists.lua"), include_str!("store.lua"));

/// Redis's words for no room in its memory, and for none on its disk.
const FULL: [&str; 2] = ["OOM", "MISCONF"];
/// The script's own word, and what Redis says of a key that something else has changed.
const DAMAGED: [&str; 3] = ["DAMAGED", "WRONGTYPE", "equal or smaller than the target stream"];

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
        let store = Self { link, script: Script::new(SCRIPT), prefix, watchers };
        match store.index_released().await {
            // The server must start on a store that is full or damaged, so that clips can be erased.
            Err(cause) if StoreFault::of(&cause).is_some() => tracing::warn!(%cause, "cannot list earlier clips yet"),
            outcome => outcome?,
        }
        Ok(store)
    }

    /// Adds to the lists what version 0.1.0 has stored since this last ran on any node.
    async fn index_released(&self) -> Result<()> {
        while self.call::<bool>("index_released", None::<&str>).await? {}
        Ok(())
    }

    async fn call<T: FromRedisValue>(&self, operation: &str, arguments: impl ToRedisArgs + Send) -> Result<T> {
        let mut connection = self.link.connection().await?;
        let mut call = self.script.arg((operation, &self.prefix, &*connection.run));
        call.arg(arguments).invoke_async(&mut connection.commands).await.map_err(classify)
    }

    async fn list_leases(&self, operation: &str) -> Result<Vec<Lease>> {
        let leases: Vec<String> = self.call(operation, None::<&str>).await?;
        // A kind that only a newer node knows is left to that node.
        Ok(leases.iter().filter_map(|lease| serde_json::from_str(lease).ok()).collect())
    }

    async fn page(&self, operation: &str, arguments: impl ToRedisArgs + Send) -> Result<Option<Page>> {
        let reply: Option<Vec<u8>> = self.call(operation, arguments).await?;
        reply.map(|bytes| page::parse(&bytes.into()).ok_or_else(unreadable)).transpose()
    }
}

/// Redis 6 wraps a script's error in words of its own, so the error's code does not tell.
fn classify(error: RedisError) -> StoreError {
    let text = error.to_string();
    // Damage comes first, since its text has an id, which may hold any word.
    if DAMAGED.iter().any(|words| text.contains(words)) {
        StoreFault::damaged(text)
    } else if FULL.iter().any(|words| text.contains(words)) {
        StoreFault::Full.into()
    } else {
        error.into()
    }
}

fn unreadable() -> StoreError {
    StoreFault::damaged("a log's header or states cannot be read")
}

fn upload_name(owner: &str, file_id: &str) -> String {
    format!("{file_id}:{owner}")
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
        let counted = (new.header.owner.as_deref().unwrap_or_default(), LOG_OVERHEAD_BYTES);
        let arguments =
            (id, replaces, &*new_epoch(), header, counted, expiry, page::ending(new.end), slices(&new.messages));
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
        let standing = append.standing.as_ref().map(serde_json::to_string).transpose()?.unwrap_or_default();
        let arguments = (id, position, page::ending(append.end), key, state, keep, standing, slices(&append.messages));
        let reply: Option<(u64, u64)> = self.call("append", arguments).await?;
        let Some((seq, watching_nodes)) = reply else { return Ok(Appended::Refused) };
        // A job watches its own clip, so one of those nodes is this one.
        self.watchers.set_all_readers_local(id, watching_nodes == 1);
        Ok(Appended::At(seq))
    }

    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        self.page("read", (id, after, max_bytes)).await
    }

    async fn snapshot(&self, id: &str) -> Result<Option<(Log, Vec<(u64, Bytes)>)>> {
        let Some(page) = self.page("snapshot", id).await? else { return Ok(None) };
        let mut states: Vec<_> =
            page.messages.iter().map(page::parse_state).collect::<Option<_>>().ok_or_else(unreadable)?;
        states.sort_by_key(|&(seq, _)| seq);
        Ok(Some((page.log, states)))
    }

    async fn job(&self, id: &str) -> Result<Option<JobRecord>> {
        let reply: Option<(Vec<u8>, u64, Vec<u8>)> = self.call("job", id).await?;
        let Some((log, version, state)) = reply else { return Ok(None) };
        let log = page::parse(&log.into()).ok_or_else(unreadable)?.log;
        Ok(Some(JobRecord { log, version, state: state.into() }))
    }

    async fn job_entries(&self, id: &str, names: &[String]) -> Result<Vec<Option<Bytes>>> {
        let contents: Vec<Option<Vec<u8>>> = self.call("job_entries", (id, names)).await?;
        Ok(contents.into_iter().map(|content| content.map(Bytes::from)).collect())
    }

    async fn change_job(&self, id: &str, change: JobChange) -> Result<Option<Log>> {
        Ok(self.page("change_job", (id, job::arguments(&change)?)).await?.map(|page| page.log))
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

    async fn list(&self, ListQuery { owner, tag, limit }: &ListQuery) -> Result<Vec<ListedClip>> {
        let arguments = (owner.as_deref().unwrap_or_default(), tag.as_deref().unwrap_or_default(), limit);
        let rows: Vec<list::Row> = self.call("list", arguments).await?;
        Ok(rows.into_iter().map(list::parse).collect())
    }

    async fn owned_logs(&self, owner: &str, limit: usize) -> Result<Vec<String>> {
        self.index_released().await?;
        self.call("owned_logs", (owner, limit)).await
    }

    async fn expire(&self, age: Duration) -> Result<()> {
        while self.call::<bool>("expire", age.as_millis()).await? {}
        self.index_released().await
    }

    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        self.call("hold", (serde_json::to_string(lease)?, ttl.as_millis())).await
    }

    async fn lapsed(&self) -> Result<Vec<Lease>> {
        self.list_leases("lapsed").await
    }

    async fn leases(&self) -> Result<Vec<Lease>> {
        self.list_leases("leases").await
    }

    async fn forget(&self, lease: &Lease) -> Result<()> {
        self.call("forget", serde_json::to_string(lease)?).await
    }

    async fn take(&self, lease: &Lease, ttl: Duration) -> Result<bool> {
        self.call("take", (serde_json::to_string(lease)?, ttl.as_millis())).await
    }

    async fn release(&self, lease: &Lease) -> Result<()> {
        self.call("release", serde_json::to_string(lease)?).await
    }

    async fn status(&self) -> Result<StorageStatus> {
        let mut connection = self.link.connection().await?;
        let info: InfoDict = redis::cmd("INFO").query_async(&mut connection.commands).await?;
        let (bytes, limit) = (info.get("used_memory").unwrap_or(0), info.get("maxmemory").unwrap_or(0));
        Ok(StorageStatus { bytes, is_full: limit > 0 && bytes >= limit })
    }

    async fn stored_bytes(&self, owner: &str) -> Result<u64> {
        self.call("stored_bytes", owner).await
    }

    async fn count_upload(&self, part: UploadPart, limit: u64) -> Result<bool> {
        let UploadPart { owner, file_id, number, bytes } = part;
        self.call("count_upload", (upload_name(&owner, &file_id), owner, number, bytes, limit)).await
    }

    async fn forget_upload(&self, owner: &str, file_id: &str) -> Result<()> {
        self.call("forget_upload", upload_name(owner, file_id)).await
    }

    async fn forget_uploads_of(&self, owner: &str) -> Result<()> {
        let mut cursor = 0_u64;
        loop {
            cursor = self.call("forget_uploads_of", (owner, cursor)).await?;
            if cursor == 0 {
                return Ok(());
            }
        }
    }
}
