//! Feeds a streamed answer to the engine, at as little cost to the page as can be.

use std::rc::Rc;

use js_sys::{Array, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamGetReaderOptions, ReadableStreamReadResult, ReadableStreamReaderMode, Response};

use super::driver::Driver;
use super::globals::{deferred, global, now, set_timeout};
use crate::engine::OperationId;

/// The most that is read, or held in wasm memory, at a time.
const READ_BYTES: u32 = 1 << 20;
/// After this much work the page gets a turn.
const BUSY_MS: u64 = 16;

// The user's own `fetch` may answer with anything of this shape, so unlike web-sys these catch what it throws.
#[wasm_bindgen]
extern "C" {
    type Body;
    #[wasm_bindgen(method, catch, js_name = getReader)]
    fn reader(this: &Body, options: Option<ReadableStreamGetReaderOptions>) -> Result<Reader, JsValue>;

    type Reader;
    #[wasm_bindgen(method, catch)]
    fn read(this: &Reader, into: Option<Uint8Array>) -> Result<Promise, JsValue>;
}

/// However a read fails, the stream has closed.
pub async fn read(driver: &Rc<Driver>, operation: OperationId, response: &Response) {
    let mut feeder = Feeder { driver, operation, buffer: Vec::new(), busy_ms: 0, pause: None };
    let body = response.body().map(JsCast::unchecked_into::<Body>);
    let _ = match body.as_ref().and_then(reader) {
        Some((reader, buffer)) => read_stream(&reader, buffer, &mut feeder).await,
        None => read_whole(response, &mut feeder).await,
    };
    feeder.feed();
}

/// Most of what a browser spends on a read goes to a new buffer, so it gets ours where the stream takes one.
fn reader(body: &Body) -> Option<(Reader, Option<Uint8Array>)> {
    let options = ReadableStreamGetReaderOptions::new();
    options.set_mode(ReadableStreamReaderMode::Byob);
    match global().document().and_then(|_| body.reader(Some(options)).ok()) {
        Some(reader) => Some((reader, Some(Uint8Array::new_with_length(READ_BYTES)))),
        None => Some((body.reader(None).ok()?, None)),
    }
}

/// A polyfill of `fetch` has no stream. The engine then sees no bytes in time, and polls.
async fn read_whole(response: &Response, feeder: &mut Feeder<'_>) -> Result<(), JsValue> {
    let text = JsFuture::from(response.text()?).await?.as_string().unwrap_or_default();
    feeder.driver.run(|engine| engine.handle_bytes(feeder.operation, text.as_bytes()));
    Ok(())
}

/// A read is pending also while the page has its turn. Safari holds back bytes that arrive when none is, until more
/// arrive (WebKit bugs 319542 and 322545).
async fn read_stream(reader: &Reader, mut buffer: Option<Uint8Array>, feeder: &mut Feeder<'_>) -> Result<(), JsValue> {
    let reuses_buffer = buffer.is_some();
    while feeder.driver.is_open(feeder.operation) {
        let read = reader.read(buffer)?;
        if let Some(pause) = feeder.pause.as_ref().filter(|_| !feeder.buffer.is_empty())
            && JsFuture::from(Promise::race(&Array::of2(pause, &read))).await?.is_undefined()
        {
            feeder.pause = None;
            feeder.feed();
        }
        let result: ReadableStreamReadResult = JsFuture::from(read).await?.unchecked_into();
        if !result.is_object() || result.get_done() == Some(true) || !result.get_value().is_object() {
            break;
        }
        let bytes: Uint8Array = result.get_value().unchecked_into();
        feeder.take(&bytes).await?;
        buffer = reuses_buffer.then(|| Uint8Array::new(&bytes.buffer()));
    }
    Ok(())
}

/// Copies bytes into wasm memory, and gives them to the engine unless the page is having its turn.
struct Feeder<'a> {
    driver: &'a Rc<Driver>,
    operation: OperationId,
    /// What the engine has yet to get.
    buffer: Vec<u8>,
    busy_ms: u64,
    /// Resolves when the page has had its turn.
    pause: Option<Promise>,
}

impl Feeder<'_> {
    async fn take(&mut self, bytes: &Uint8Array) -> Result<(), JsValue> {
        let total = bytes.length();
        for start in (0..total).step_by(READ_BYTES as usize) {
            let end = total.min(start.saturating_add(READ_BYTES));
            let size = (end - start) as usize;
            if let Some(pause) = self.pause.take_if(|_| self.buffer.len() + size > READ_BYTES as usize) {
                JsFuture::from(pause).await?;
                self.feed();
            }
            let piece = bytes.subarray(start, end).to_vec();
            if self.buffer.is_empty() {
                self.buffer = piece;
            } else {
                self.buffer.extend_from_slice(&piece);
            }
            if self.pause.is_none() {
                self.feed();
            }
        }
        Ok(())
    }

    fn feed(&mut self) {
        let (began, bytes) = (now(), std::mem::take(&mut self.buffer));
        if !bytes.is_empty() {
            self.driver.run(|engine| engine.handle_bytes(self.operation, &bytes));
        }
        self.busy_ms += now().saturating_sub(began);
        if self.busy_ms >= BUSY_MS {
            let (pause, resolver) = deferred();
            set_timeout(&resolver, 0.0);
            (self.pause, self.busy_ms) = (Some(pause), 0);
        }
    }
}
