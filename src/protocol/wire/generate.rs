//! Writes `schema.json` and `js/wire.ts` from the wire types, and fails when the committed ones have drifted.

use std::{env, fs, path::Path};

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::*;

const COMMAND: &str = "UPDATE_WIRE=1 cargo test -p paperclip-protocol --features wire generated";

fn definitions() -> Value {
    let mut generator = SchemaGenerator::default();
    macro_rules! add {
        ($($name:ty),*) => { $(generator.subschema_for::<$name>();)* };
    }
    add!(StartRequest, CancelRequest, Frame, Refusal, Envelope, ChannelMessage, StateReport, Published);
    add!(Hello, SyncEvent, PingEvent, GoneEvent, ErrorDetail);
    add!(RetryRequest, AnswerRequest, Writer, ClaimRequest, Claimed, Written);
    let mut definitions = Value::Object(generator.take_definitions(true));
    // Key order must not depend on which serde_json features the build has.
    definitions.sort_all_objects();
    definitions
}

fn comment(schema: &Value, indent: &str) -> String {
    schema["description"].as_str().map(|text| format!("{indent}/** {text} */\n")).unwrap_or_default()
}

/// The server takes `null` for an absent field; TypeScript just leaves the field out.
fn type_of(schema: &Value, indent: &str) -> String {
    let literal = |value: &Value| value.to_string().replace('"', "'");
    let mut parts = Vec::new();
    if let Some(name) = schema["$ref"].as_str() {
        parts.push(name.trim_start_matches("#/$defs/").to_owned());
    }
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(literal).collect::<Vec<_>>().join(" | ");
    }
    if let Some(value) = schema.get("const") {
        return literal(value);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("integer") => parts.push("number".into()),
        Some("array") => parts.push(format!("{}[]", type_of(&schema["items"], indent))),
        Some("object") => parts.push(object(schema, indent)),
        Some(name) => parts.push(name.into()),
        None => {}
    }
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        let choices = choices.iter().map(|choice| type_of(choice, indent)).filter(|choice| choice != "null");
        let union = choices.collect::<Vec<_>>().join(" | ");
        parts.push(if parts.is_empty() { union } else { format!("({union})") });
    }
    if parts.is_empty() { "unknown".into() } else { parts.join(" & ") }
}

fn object(schema: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let Some(properties) = schema["properties"].as_object() else {
        return format!("Record<string, {}>", type_of(&schema["additionalProperties"], indent));
    };
    let mut text = "{\n".to_owned();
    for (name, property) in properties {
        let required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mark = if required { "" } else { "?" };
        text += &format!("{}{inner}{name}{mark}: {}\n", comment(property, &inner), type_of(property, &inner));
    }
    if schema["additionalProperties"] == true {
        text += &format!("{inner}[field: string]: unknown\n");
    }
    text + indent + "}"
}

#[test]
fn generated_files_match_the_wire_types() {
    let definitions = definitions();
    let mut typescript = format!("// Generated from src/protocol/wire/ by: {COMMAND}\n");
    for (name, schema) in definitions.as_object().unwrap() {
        typescript += &format!("\n{}export type {name} = {}\n", comment(schema, ""), type_of(schema, ""));
    }
    let schema = json!({
        "$defs": definitions,
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("Paperclip protocol {}", crate::VERSION),
    });
    for (name, content) in [("schema.json", format!("{schema:#}\n")), ("js/wire.ts", typescript)] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
        if env::var_os("UPDATE_WIRE").is_some() {
            fs::write(&path, &content).unwrap();
        }
        let committed = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        assert!(committed == content, "{name} has drifted from the wire types. Regenerate it with: {COMMAND}");
    }
}
