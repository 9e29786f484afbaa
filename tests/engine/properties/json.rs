//! The engine's borrowed JSON beside serde_json's trees.

use fastrand::Rng;
use paperclip::protocol::json::Json;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::mutate;
use crate::support::{for_seeds, pick};

fn string(rng: &mut Rng) -> String {
    let pieces =
        ["a", "é", "🦀", " ", "]", r#"\""#, r"\\", r"\/", r"\b\f\n\r\t", r"\u00E9", r"\ud83e\udd80", r"\u0000"];
    format!("\"{}\"", (0..rng.u8(..4)).map(|_| pick(rng, &pieces)).collect::<String>())
}

fn value(rng: &mut Rng, depth: u8) -> String {
    let text = match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => pick(rng, &["true", "false", "null"]).into(),
        1 => string(rng),
        2 => (rng.u64(..1 << 53) >> rng.u8(..53)).to_string(),
        3 => {
            let (sign, exponent) = (pick(rng, &["", "-"]), pick(rng, &["", "", "e2", "E+11", "e-7", "e0"]));
            format!("{sign}{}.{}{exponent}", rng.u16(..1000), rng.u64(..))
        }
        4 => format!("[{}]", (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect::<Vec<_>>().join(",")),
        _ => object(rng, depth - 1),
    };
    let spaces = ["", "", " ", "\r\n\t"];
    [pick(rng, &spaces), &text, pick(rng, &spaces)].concat()
}

fn object(rng: &mut Rng, depth: u8) -> String {
    let members: Vec<_> = (0..rng.u8(..5)).map(|_| string(rng) + ":" + &value(rng, depth)).collect();
    format!("{{{}}}", members.join(pick(rng, &[",", " , "])))
}

fn assert_same(json: Json, tree: &Value) {
    assert_eq!((json.is_null(), json.is_true()), (tree.is_null(), tree == true));
    assert_eq!((json.is_string(), json.is_array()), (tree.is_string(), tree.is_array()));
    assert_eq!(json.text().as_deref(), tree.as_str());
    assert_eq!(json.number().is_some(), tree.is_number());
    if let Some((ours, theirs)) = json.number().zip(tree.as_f64()) {
        assert!((ours - theirs).abs() <= theirs.abs() * 1e-12, "{ours} for {theirs}");
    }
    if let Some(count) = tree.as_u64() {
        assert_eq!(json.count(), count);
    }
    let elements = json.elements();
    assert_eq!(elements.len(), tree.as_array().map_or(0, Vec::len));
    elements.into_iter().enumerate().for_each(|(place, element)| assert_same(element, &tree[place]));
    if let Some(members) = tree.as_object() {
        assert_same_members(json.raw(), members);
    }
}

fn assert_same_members(text: &str, members: &Map<String, Value>) {
    for (key, tree) in members {
        let [json, absent] = Json::object(text.as_bytes(), [key.as_str(), "absent"]).expect(text);
        assert_same(json, tree);
        assert!(absent.is_null());
    }
}

#[test]
fn reads_what_serde_json_reads() {
    for_seeds(0..5_000, |rng| {
        let text = object(rng, 3);
        assert_same_members(&text, &serde_json::from_str(&text).unwrap());
    });
}

/// JavaScript parses what the engine passes on, so the engine must take nothing that is not JSON.
#[test]
fn refuses_what_serde_json_refuses() {
    let mut valid = 0;
    for_seeds(0..50_000, |rng| {
        let mut bytes = object(rng, 2).into_bytes();
        mutate(rng, &mut bytes);
        let is_object = |text: &str| text.trim().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok();
        let is_valid = std::str::from_utf8(&bytes).is_ok_and(is_object);
        assert_eq!(Json::object(&bytes, []).is_some(), is_valid, "{}", bytes.escape_ascii());
        valid += u32::from(is_valid);
    });
    assert!(valid > 5_000, "only {valid} mutations were valid");
}

#[test]
fn takes_a_bom_half_a_surrogate_pair_and_any_depth() {
    let text = format!("\u{feff}{{\"deep\":{}{},\"half\":\"a\\ud83eb\"}}", "[".repeat(100_000), "]".repeat(100_000));
    let [deep, half] = Json::object(text.as_bytes(), ["deep", "half"]).unwrap();
    assert_eq!((deep.raw().len(), half.string()), (200_000, "a\u{fffd}b".into()));
}
