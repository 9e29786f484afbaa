//! What a server writes.

pub const HANDSHAKE: &str = r#""type":"handshake","version":"1.2","attempt":1"#;
pub const COMPLETED: &str = r#""type":"completed""#;

pub fn hello(heartbeat_ms: u64, max_streams: usize) -> String {
    hello_for(None, heartbeat_ms, max_streams)
}

pub fn hello_for(user: Option<&str>, heartbeat_ms: u64, max_streams: usize) -> String {
    let limits = serde_json::json!({"part_bytes": 1000, "attachment_bytes": 100_000, "list_rows": 1000});
    let hello = serde_json::json!({"version": "1.2", "heartbeat_ms": heartbeat_ms, "max_streams": max_streams, "limits": limits, "user": user});
    hello.to_string()
}

pub fn control(name: &str, data: impl std::fmt::Display) -> String {
    format!("event: {name}\ndata: {data}\n\n")
}

pub fn sync(id: &str, epoch: &str, from: usize, head: usize) -> String {
    control("sync", format_args!(r#"{{"stream":"{id}","epoch":"{epoch}","from":{from},"head":{head}}}"#))
}

/// The `number`th event of a list on one connection.
pub fn rows(id: &str, epoch: &str, number: usize, rows: serde_json::Value) -> String {
    control("sync", serde_json::json!({"stream": id, "epoch": epoch, "from": number + 1, "head": number, "rows": rows}))
}

/// A clip's frame or a session's envelope. `members` are its other members, as JSON.
pub fn frame(id: &str, seq: usize, members: &str) -> String {
    let field = if id.starts_with("pc-") { "paperclip_id" } else { "clip_id" };
    format!("data: {{\"{field}\":\"{id}\",\"seq\":{seq},{members}}}\n\n")
}

pub fn chunk(chunk_id: usize, bytes: impl AsRef<[u8]>) -> String {
    let base64 = base64_simd::STANDARD.encode_to_string(bytes.as_ref());
    format!(r#""type":"streaming","chunk_id":{chunk_id},"chunk":"{base64}""#)
}
