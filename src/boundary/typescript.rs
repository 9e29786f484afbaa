//! Writes `js/bridge/boundary.ts` from the boundary's types, and fails when the committed one has drifted.

use std::{env, fs, path::Path};

use ts_rs::TS;

use super::*;

const COMMAND: &str = "UPDATE_WIRE=1 cargo test --workspace --lib generated";

const PRELUDE: &str = "import type { ErrorBody } from '../wire'

/** The JSON text of a `T`. */
export type JsonText<T> = string & { readonly parsed?: T }
";

fn declaration<T: TS>() -> String {
    let config = ts_rs::Config::new().with_large_int("number");
    format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config))
}

#[test]
fn generated_typescript_matches_the_boundary() {
    let declarations = [
        declaration::<Config>(),
        declaration::<StreamKind>(),
        declaration::<Command>(),
        declaration::<Call>(),
        declaration::<AgentAddress>(),
        declaration::<ClipQuery>(),
        declaration::<PreparedStart>(),
        declaration::<Event>(),
        declaration::<Field>(),
        declaration::<Connection>(),
        declaration::<ClipStatus>(),
        declaration::<UploadProgress>(),
        declaration::<ShownQuestion>(),
        declaration::<CacheStatus>(),
        declaration::<Outcome>(),
        declaration::<ClipRow>(),
        declaration::<Diagnostics>(),
        declaration::<CacheDiagnostics>(),
        declaration::<StreamDiagnostics>(),
        declaration::<HttpRequest>(),
        declaration::<Accept>(),
        declaration::<Body>(),
        declaration::<SendFailure>(),
    ];
    let typescript = format!("// Generated from src/boundary/ by: {COMMAND}\n{PRELUDE}{}", declarations.concat());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("js/bridge/boundary.ts");
    if env::var_os("UPDATE_WIRE").is_some() {
        fs::write(&path, &typescript).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
    assert!(committed == typescript, "boundary.ts has drifted from src/boundary/. Regenerate it with: {COMMAND}");
}
