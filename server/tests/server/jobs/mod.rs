//! Jobs that outlive their server and their worker. The tests run the real binary, and play the worker themselves.

/// Makes a test of each `async fn(Storage)` for every store.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        on_every_store!(@ sqlite, Sqlite, $($test),*);
        on_every_store!(@ redis, Redis, $($test),*);
    };
    (@ $name:ident, $storage:ident, $($test:ident),*) => {
        mod $name {
            $(
                #[tokio::test]
                async fn $test() {
                    crate::support::in_time(super::$test(crate::jobs::cluster::Storage::$storage)).await
                }
            )*
        }
    };
}

mod app;
mod backups;
mod checkpoints;
mod cluster;
mod detaching;
mod limits;
mod lists;
mod monitoring;
mod notices;
mod questions;
mod requests;
mod restarts;
mod routes;
mod writes;
