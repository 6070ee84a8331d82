use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result};

/// Fetches at most `limit` bytes, trusting the system's certificates and using its proxy settings. `progress` is told
/// the bytes received and expected.
pub fn download(url: &str, limit: u64, progress: &dyn Fn(u64, u64)) -> Result<Vec<u8>> {
    let failed = |problem: &dyn std::fmt::Display| Error::Download { url: url.into(), problem: problem.to_string() };
    #[allow(deprecated, reason = "the other provider is a long C build, and what is fetched is public")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_secs(3600)));
    let body = config.build().new_agent().get(url).call().map_err(|error| failed(&error))?.into_body();
    let expected = body.content_length().unwrap_or(0);
    let (mut source, mut bytes) = (body.into_with_config().limit(limit).reader(), Vec::new());
    while source.by_ref().take(1 << 18).read_to_end(&mut bytes).map_err(|error| failed(&error))? > 0 {
        progress(bytes.len() as u64, expected);
    }
    Ok(bytes)
}
