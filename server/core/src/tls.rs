/// Gives HTTP clients their TLS, unless the program has chosen its own provider.
#[allow(deprecated, reason = "the other provider, aws-lc, is slow to build")]
pub fn install() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
