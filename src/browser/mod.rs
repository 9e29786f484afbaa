//! The engine in a JavaScript runtime: its transports, its cache, its timers, and the class that `js/bridge` calls.

mod blobs;
mod body;
mod cache;
mod core;
mod driver;
mod event_source;
mod fetch;
mod globals;
mod host;
mod locks;
mod page;

// A third of the size of the default allocator.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
