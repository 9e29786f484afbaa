//! Real engines in several tabs, against a model server, network and cache that misbehave on a seeded schedule.
//!
//! `PAPERCLIP_SCHEDULES=1000000` sets how many schedules run. `PAPERCLIP_SCHEDULES=17..18` runs number 17 alone, and
//! prints each of its steps.

mod agents;
mod checks;
mod ending;
mod list;
mod network;
mod server;
mod storage;
mod user;
mod weather;
mod world;

use std::collections::BTreeSet;

use self::weather::Trouble;
use self::world::World;
use crate::support::for_seeds;

#[test]
fn no_schedule_loses_repeats_or_splices_anything() {
    let wanted = std::env::var("PAPERCLIP_SCHEDULES").unwrap_or("10000".into());
    let (first, end) = wanted.split_once("..").unwrap_or(("0", &wanted));
    let [first, end] = [first, end].map(|n| n.parse::<u64>().expect("PAPERCLIP_SCHEDULES is a count or a range"));
    let (mut met, mut steps, mut opened_offline) = (BTreeSet::new(), 0, 0);
    for_seeds(first..end, |rng| {
        let mut world = World::new(rng.fork(), end - first == 1);
        world.live_through_the_storm();
        opened_offline += world.end();
        steps += world.steps;
        met.append(&mut world.weather.met);
    });
    println!("{} schedules took {steps} steps, and {opened_offline} clips opened offline", end - first);
    if end - first >= 1_000 {
        assert_eq!(met, Trouble::RATES.iter().map(|rate| rate.0).collect(), "some trouble never came about");
        assert!(opened_offline > (end - first) / 2);
    }
}
