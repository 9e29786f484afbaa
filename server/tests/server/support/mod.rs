mod client;
mod deployment;
mod flaky;
mod list;
mod process;
mod redis;
mod script;
mod worker;

use std::time::Duration;

pub use self::redis::*;
pub use client::*;
pub use deployment::*;
pub use flaky::*;
pub use list::*;
pub use process::*;
pub use serde_json::{Value, json};
pub use worker::*;

/// Makes a test of each `async fn(Backend)` for every backend.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        on_every_backend!(@ sqlite, Backend::sqlite(), $($test),*);
        on_every_backend!(@ redis, Backend::redis().await, $($test),*);
    };
    (@ $name:ident, $backend:expr, $($test:ident),*) => {
        mod $name {
            use crate::support::Backend;
            $(
                #[tokio::test]
                async fn $test() {
                    crate::support::in_time(super::$test($backend)).await
                }
            )*
        }
    };
}

/// Turns a hang into a failure, however slow the machine.
pub async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(180), work).await.expect("it never finished")
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    in_time(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
}
