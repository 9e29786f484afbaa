//! The handlers without a server. Upstreams are real sockets. `recordings/` holds raw answers of llama.cpp serving
//! SmolLM2-135M.

mod ai_sdk;
mod analyzer;
mod anthropic;
mod choice;
mod failures;
mod mock;
mod openai;
mod providers;
mod requests;
mod support;
mod worker;
