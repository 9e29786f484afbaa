//! The server over real sockets and real stores, as one binary because each takes seconds to link.

#[macro_use]
mod support;

mod channels;
mod clips;
mod damage;
mod erasing;
mod full;
mod imports;
mod jobs;
mod limits;
mod lists;
mod logins;
mod memory;
mod process;
mod reading;
mod released;
mod sessions;
mod sharing;
mod stalls;
mod store;
mod store_jobs;
mod uploads;
mod users;
