//! The HTTP client for an address that the operator has named.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, redirect};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Node and uvicorn close an idle connection after 5 s. A job that is sent on it just then would fail.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Every request carries `headers`.
pub fn build(url: &Url, headers: &HeaderMap) -> Result<Client, String> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the URL must start with http:// or https://".into());
    }
    crate::tls::install();
    let builder = || {
        // No limit on the whole request, which would cut a healthy stream. A redirect would carry the key elsewhere.
        let builder = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .redirect(redirect::Policy::none())
            .default_headers(headers.clone());
        // HTTP_PROXY would get the key and the prompts of a backend on this machine, which it cannot even reach.
        if is_on_this_machine(url) { builder.no_proxy() } else { builder }
    };
    // Building loads the system's CA certificates. Plain HTTP needs them only for a proxy that speaks HTTPS.
    let built = match builder().build() {
        Err(_) if url.scheme() == "http" => builder().tls_certs_only([]).build(),
        built => built,
    };
    built.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        format!("cannot set up TLS: {cause}. Install ca-certificates, or set SSL_CERT_FILE")
    })
}

pub fn is_on_this_machine(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => IpAddr::from(address),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        Some(Host::Domain(name)) => return name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}
