//! The lines that a worker can only write in requests of its own: those that steer its job.

use paperclip_protocol::wire::RawJson;

use crate::upstream::json::JsonRef;

const MAX_NAME_BYTES: usize = 256;

/// Each command's field, with those that may stand beside it.
const COMMANDS: [(&str, &[&str]); 4] =
    [("step", &["result", "concurrent"]), ("ask", &["data", "timeout_ms"]), ("pause", &[]), ("detach", &[])];

pub enum Command {
    Step { name: String, result: Option<RawJson>, is_concurrent: bool },
    Ask { id: String, data: RawJson, timeout_ms: Option<u64> },
    Pause,
    Detach,
    Done { result: Option<RawJson> },
}

/// `None` for a line of output. An error is a clause about the line.
pub fn read(line: JsonRef<'_>) -> Result<Option<Command>, String> {
    let [step, ask, pause, detach, item_type] = line.fields(["step", "ask", "pause", "detach", "type"]);
    let mut given = COMMANDS.into_iter().zip([step, ask, pause, detach]).filter(|(_, value)| !value.is_null());
    // An item may have any further fields.
    let Some(((command, companions), value)) = given.next().filter(|_| item_type.is_null()) else { return Ok(None) };

    let (mut stranger, mut result) = (None, None);
    line.for_each_member(|name, value| {
        if name != command && !companions.contains(&name) && !value.is_null() {
            stranger.get_or_insert_with(|| name[..name.floor_char_boundary(100)].to_owned());
        }
        // A result of `null` is not the same as none.
        if name == "result" {
            result = Some(value);
        }
    });
    if let Some(stranger) = stranger {
        return Err(format!("has `{stranger}` beside `{command}`, which needs a line of its own"));
    }
    let name = || {
        let name = value.text().filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()));
        name.map(String::from).ok_or(format!("needs a string of 1 to {MAX_NAME_BYTES} bytes as its `{command}`"))
    };
    let [concurrent, data, timeout] = line.fields(["concurrent", "data", "timeout_ms"]);
    Ok(Some(match command {
        "step" => {
            let is_concurrent = concurrent.is_true();
            if !is_concurrent && !matches!(concurrent.as_json(), "null" | "false") {
                return Err("has a `concurrent` that is not true or false".into());
            }
            Command::Step { name: name()?, result: result.map(JsonRef::to_raw), is_concurrent }
        }
        "ask" => {
            let timeout_ms = timeout.read::<f64>().filter(|ms| *ms >= 0.0).map(|ms| ms.ceil() as u64);
            if timeout_ms.is_none() && !timeout.is_null() {
                return Err("has a `timeout_ms` that is not a number from 0 up".into());
            }
            Command::Ask { id: name()?, data: data.to_raw(), timeout_ms }
        }
        _ if !value.is_true() => return Err(format!("has a `{command}` that is not true")),
        "pause" => Command::Pause,
        _ => Command::Detach,
    }))
}
