//! Fetches and reads a JSON Web Key Set (RFC 7517).

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyAlgorithm, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use reqwest::Client;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

pub const ALGORITHMS: [Algorithm; 3] = [Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA];
const MAX_SET_BYTES: usize = 1 << 20;

pub struct PublicKey {
    id: Option<String>,
    algorithm: Algorithm,
    pub key: DecodingKey,
}

impl PublicKey {
    /// `None` for a key that is not for signatures of one of our algorithms. RFC 7517 says to pass over those.
    fn read(json: &RawValue) -> Option<Self> {
        let jwk: Jwk = serde_json::from_str(json.get()).ok()?;
        let (algorithm, name) = match &jwk.algorithm {
            AlgorithmParameters::RSA(_) => (Algorithm::RS256, KeyAlgorithm::RS256),
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => {
                (Algorithm::ES256, KeyAlgorithm::ES256)
            }
            AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
                (Algorithm::EdDSA, KeyAlgorithm::EdDSA)
            }
            _ => return None,
        };
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let is_for_signatures = jwk.common.public_key_use.is_none_or(|usage| usage == PublicKeyUse::Signature);
        let is_for_algorithm = jwk.common.key_algorithm.is_none_or(|stated| stated == name);
        (is_for_signatures && is_for_algorithm).then_some(Self { id: jwk.common.key_id, algorithm, key })
    }

    /// `kid` is optional, in a key and in a token.
    pub fn may_have_signed(&self, header: &Header) -> bool {
        self.algorithm == header.alg && (self.id.is_none() || header.kid.is_none() || self.id == header.kid)
    }
}

pub async fn fetch(client: &Client, url: &Url) -> Result<Vec<PublicKey>, String> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<Box<RawValue>>,
    }
    let body = download(client, url).await?;
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let set: KeySet = serde_json::from_slice(json).map_err(|cause| format!("it is not a key set ({cause})"))?;
    // A provider that signs tokens has a key, so this is a fault of its own and must log nobody out.
    if set.keys.is_empty() {
        return Err("it lists no key".into());
    }
    let keys: Vec<_> = set.keys.iter().filter_map(|key| PublicKey::read(key)).collect();
    if keys.is_empty() {
        tracing::warn!("--jwks-url lists no key for RS256, ES256 or EdDSA, so it logs nobody in");
    }
    Ok(keys)
}

async fn download(client: &Client, url: &Url) -> Result<Vec<u8>, String> {
    let describe = |error: reqwest::Error| {
        let outermost: &dyn std::error::Error = &error.without_url();
        std::iter::successors(Some(outermost), |cause| cause.source()).last().unwrap_or(outermost).to_string()
    };
    let mut response = client.get(url.clone()).send().await.map_err(describe)?;
    if !response.status().is_success() {
        return Err(format!("it answered {}", response.status()));
    }
    let mut body = Vec::new();
    while let Some(piece) = response.chunk().await.map_err(describe)? {
        body.extend_from_slice(&piece);
        if body.len() > MAX_SET_BYTES {
            return Err(format!("it is larger than {MAX_SET_BYTES} bytes"));
        }
    }
    Ok(body)
}
