//! The file of routes.

use std::fs;

use tempfile::TempDir;

use super::app::App;
use super::cluster::job;
use super::notices::assert_signed;
use crate::support::*;

#[tokio::test]
async fn the_first_route_that_matches_takes_the_job() {
    in_time(async {
        let (folder, first, second, hook) = (TempDir::new().unwrap(), App::up(), App::up(), App::up());
        let routes = format!(
            "\u{FEFF}[[route]]\r\nmodels = ['research', 'risk-*']\r\nkind = 'Worker'\r\nurl = '{}'\r\n\
             notify = '{}'\r\nnotify_key_env = 'HOOK'\r\n\r\n\
             [[route]]\r\nmodels = ['r*']\r\nkind = 'worker'\r\nurl = '{}'\r\n",
            first.url, hook.url, second.url
        );
        fs::write(folder.path().join("routes.toml"), routes).unwrap();
        let server =
            Process::start_after("export HOOK=whsec_c2VjcmV0", folder.path(), &["--routes", "routes.toml"]).await;
        for (model, app) in [("risk-eu", &first), ("risk", &second)] {
            server.client.start(&with(job(model), "model", model)).await.ok();
            let call = app.call().await;
            assert_eq!(call.body["model"], model);
            call.reply(200, r#"{"done": true}"#);
        }
        assert_signed(&hook.call().await, b"secret");
        server.client.start(&with(job("clp_1"), "model", "chat")).await.refused(
            400,
            "VALIDATION_FAILED",
            "no model `chat`",
        );
    })
    .await
}

#[tokio::test]
async fn a_faulty_route_stops_the_start_and_says_why() {
    let folder = TempDir::new().unwrap();
    let route = "[[route]]\nmodels = ['a']\nkind = 'worker'\nurl = 'http://127.0.0.1:1'\n";
    let cases = [
        (String::new(), "no [[route]]"),
        (route.replace("worker", "gemini"), "does not support the kind `gemini`"),
        (route.replace("['a']", "[]"), "`models` needs"),
        (route.replace("models", "model"), "unknown field `model`"),
        (route.replace("http://", ""), "`url`: it needs a scheme"),
        (format!("{route}{route}key_env = 'MISSING'"), "route 2: the variable MISSING is not set"),
        (format!("{route}key_env = 'sk-pasted'"), "and not the key"),
        (format!("{route}notify = 'http://127.0.0.1:1'"), "`notify` needs"),
        (format!("{route}forward_headers = ['Host']"), "host cannot be forwarded"),
        (format!("{route}key_env = 'KEY'\nforward_headers = ['authorization']"), "beside `key_env`"),
    ];
    for (routes, words) in cases {
        fs::write(folder.path().join("routes.toml"), routes).unwrap();
        let output =
            in_time(binary(folder.path(), &["--routes", "routes.toml"]).env("KEY", "k").output()).await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && stderr.contains(words) && !stderr.contains("sk-pasted"), "{stderr}");
    }
}
