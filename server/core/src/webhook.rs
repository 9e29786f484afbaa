//! Posts a message that is signed as Standard Webhooks describes.

use std::time::Duration;

use base64_simd::STANDARD as BASE64;
use reqwest::Client;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use ring::hmac;
use url::Url;

use crate::clock::now_ms;
use crate::http_client;

pub const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Webhook {
    url: Url,
    key: hmac::Key,
    client: Client,
}

impl Webhook {
    /// A secret that begins with `whsec_` is base64. Any other is taken as its own bytes.
    pub fn new(url: Url, secret: &str) -> Result<Self, String> {
        let secret = match secret.trim().strip_prefix("whsec_") {
            Some(base64) => base64_simd::forgiving_decode_to_vec(base64.as_bytes())
                .map_err(|_| "its secret begins with whsec_, but does not go on in base64")?,
            None => secret.trim().into(),
        };
        if secret.is_empty() {
            return Err("its secret is empty".into());
        }
        let client = http_client::build(&url, &HeaderMap::new())?;
        Ok(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &secret), client })
    }

    /// The error says why the message was not taken.
    pub(crate) async fn post(&self, id: &str, body: Vec<u8>) -> Result<(), String> {
        let timestamp = now_ms() / 1000;
        let mut signature = hmac::Context::with_key(&self.key);
        signature.update(format!("{id}.{timestamp}.").as_bytes());
        signature.update(&body);
        let request = self.client.post(self.url.clone()).timeout(TIMEOUT).header(CONTENT_TYPE, "application/json");
        let request = request
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", BASE64.encode_to_string(signature.sign())));
        // A URL can hold a password.
        let status = request.body(body).send().await.map_err(|cause| format!("{:?}", cause.without_url()))?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}
