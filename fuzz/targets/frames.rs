//! Whatever a server sends, the fast paths agree with the general one, the engine neither panics nor spins, JavaScript
//! gets valid JSON, and the cache gives back what was shown.
#![no_main]

#[expect(dead_code, reason = "each target uses a part of it")]
#[path = "../../tests/engine/support/mod.rs"]
mod support;

use paperclip::protocol::frame::{Frame, scan};
use support::page::Page;
use support::tab::{Storage, address};
use support::wire;

/// Most lines are put into a frame with the right `seq`, which a fuzzer would rarely guess.
fn event(id: &str, seq: usize, line: &[u8]) -> Vec<u8> {
    let start = format!(r#"{{"seq":{seq},"#);
    let base64 = |bytes| base64_simd::STANDARD.encode_to_string(bytes);
    let (name, data) = match line {
        [b'r', data @ ..] => ("", data.to_vec()),
        [b's', data @ ..] => ("event:sync\n", [br#"{"stream":""#, id.as_bytes(), b"\",", data, b"}"].concat()),
        [b'p', data @ ..] => ("event:ping\n", data.to_vec()),
        [b'g', data @ ..] => ("event:gone\n", data.to_vec()),
        [b'j', item @ ..] => ("", format!(r#"{start}"kind":"json","chunk":"{}"}}"#, base64(item)).into()),
        [b'"', ..] => ("", [start.as_bytes(), line, b"}"].concat()),
        text => ("", format!(r#"{start}"chunk":"{}"}}"#, base64(text)).into()),
    };
    assert!(scan(&data).is_none_or(|frame| Some(frame) == Frame::parse(&data)));
    [name.as_bytes(), b"data:", &data, b"\n\n"].concat()
}

fn read(id: &str, setup: u8, reads: &[Vec<u8>]) -> Page {
    let mut page = Page::new();
    if setup & 4 > 0 {
        page.hello = Some((404, String::new()));
    }
    page.watch(id, Storage::Cached);
    if id == "chn_a" {
        page.run(|tab| {
            tab.bind(1, address(id, "a"), "text");
            tab.say(2, address(id, "a"), Some("b"), "text", "{}");
        });
        page.wait(100);
    }
    let connection = page.connect("/stream");
    if setup & 8 > 0 {
        page.send(&connection, wire::sync(id, "e", 1, 0));
    }
    reads.iter().for_each(|bytes| page.send(&connection, bytes));
    page
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [setup, lines @ ..] = input else { return };
    let id = ["clp_a", "clp_a", "pc-a", "chn_a"][usize::from(setup & 3)];
    let events: Vec<_> = lines.split(|&byte| byte == b'\n').zip(1..).map(|(line, seq)| event(id, seq, line)).collect();
    let mut page = read(id, *setup, &events);
    let content = page.shown(id).content.clone();
    // A `sync` may replace the history, also in the read that ended it.
    if id == "chn_a" || events.iter().any(|event| event.windows(4).any(|word| word == b"sync")) {
        return page.wait(1_000);
    }
    // Tokens in one read are merged.
    assert_eq!(read(id, *setup, &[events.concat()]).shown(id).content, content);
    page.wait(1_000);
    page.reload();
    page.watch(id, Storage::Cached);
    assert_eq!(page.shown(id).content, content);
});
