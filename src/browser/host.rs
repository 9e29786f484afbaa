//! What TypeScript provides. No method that takes news calls the user's code or this module, so views of wasm memory
//! stay valid while it runs.

use js_sys::{Promise, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use web_sys::{AbortSignal, Blob, EventSource};

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = r#"
import type * as boundary from '../js/bridge/boundary'

/** A start request as it is stored and sent. After a reload it has only what the cache had. */
export interface StoredRequest<Request = unknown> {
  summary?: unknown
  request?: Request
  /** The files that are too large to go inline. */
  files?: Blob[]
}

export interface Host {
  baseUrl: string
  withCredentials: boolean
  /** Names the database, and the tab's own values. The job that warms up a page has none. */
  storageName: string | undefined
  /** The server's host, whose connections the tabs share out. There is none outside a browser. */
  serverHost: string | undefined
  /** Rejects with a `SendFailure`. */
  send(request: boundary.HttpRequest, signal: AbortSignal, stored?: Promise<StoredRequest>): Promise<Response>
  /** Calls `take` with the bytes of the source's events, many at a time. */
  batchEvents(source: EventSource, take: (bytes: Uint8Array) => void): void
  handleEvent(event: boundary.Event): void
  /** `blob`, if any, has the same bytes as `records`. */
  handleContent(id: string, records: Uint8Array<ArrayBuffer>, isRestored: boolean, blob?: Blob): void
  makeBlob(bytes: Uint8Array<ArrayBuffer>): Blob
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type Host;

    #[wasm_bindgen(method, getter, js_name = baseUrl)]
    pub fn base_url(this: &Host) -> String;
    #[wasm_bindgen(method, getter, js_name = withCredentials)]
    pub fn with_credentials(this: &Host) -> bool;
    #[wasm_bindgen(method, getter, js_name = storageName)]
    pub fn storage_name(this: &Host) -> Option<String>;
    #[wasm_bindgen(method, getter, js_name = serverHost)]
    pub fn server_host(this: &Host) -> Option<String>;

    #[wasm_bindgen(method)]
    pub fn send(this: &Host, request: JsValue, signal: &AbortSignal, stored: Option<Promise>) -> Promise;
    #[wasm_bindgen(method, js_name = batchEvents)]
    pub fn batch_events(this: &Host, source: &EventSource, take: &JsValue);
    #[wasm_bindgen(method, js_name = handleEvent)]
    pub fn handle_event(this: &Host, event: JsValue);
    #[wasm_bindgen(method, js_name = handleContent)]
    pub fn handle_content(this: &Host, id: &str, records: &[u8], is_restored: bool, blob: Option<Blob>);
    #[wasm_bindgen(method, js_name = handleContent)]
    pub fn handle_segment(this: &Host, id: &str, records: &Uint8Array, is_restored: bool);
    #[wasm_bindgen(method, js_name = makeBlob)]
    pub fn make_blob(this: &Host, bytes: &[u8]) -> Blob;

    #[wasm_bindgen(extends = js_sys::Object)]
    pub type StoredRequest;

    #[wasm_bindgen(method, getter)]
    pub fn summary(this: &StoredRequest) -> JsValue;
    #[wasm_bindgen(method, getter)]
    pub fn request(this: &StoredRequest) -> JsValue;
    #[wasm_bindgen(method, setter)]
    pub fn set_request(this: &StoredRequest, request: &JsValue);
    #[wasm_bindgen(method, getter)]
    pub fn files(this: &StoredRequest) -> JsValue;
    #[wasm_bindgen(method, setter)]
    pub fn set_files(this: &StoredRequest, files: &JsValue);
}

/// One of our own types as a plain object. Only a count past 2⁵³ can fail, which takes a damaged cache.
pub fn to_js(value: &impl Serialize) -> JsValue {
    value.serialize(&serde_wasm_bindgen::Serializer::new().serialize_missing_as_null(true)).unwrap_or_default()
}
