//! Checking a server's certificate by libpq's rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;

use super::settings::{Settings, is_private};
use crate::error::{Problem, StoreResult};

const GROUP_READ: u32 = 0o040;

/// The TLS configuration for these settings. It reads the files that they name.
pub(super) fn client_config(settings: &Settings) -> StoreResult<ClientConfig> {
    #[allow(deprecated, reason = "the other provider takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier {
        trust: Trust::read(settings, &provider)?,
        checks_name: settings.sslmode() == "verify-full",
        provider: Arc::clone(&provider),
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(certificate) = existing_file(settings, "sslcert", "postgresql.crt") else {
        return Ok(builder.with_no_client_auth());
    };
    let key = existing_file(settings, "sslkey", "postgresql.key").filter(|file| is_private(file, GROUP_READ));
    let key = key.ok_or_else(|| unusable("sslkey", "it must be a file that only its owner can read"))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable("sslkey", error))?;
    builder.with_client_auth_cert(read_pem(&certificate, "sslcert")?, key).map_err(|error| unusable("sslcert", error))
}

fn existing_file(settings: &Settings, key: &str, default: &str) -> Option<PathBuf> {
    settings.file(key, &format!(".postgresql/{default}")).filter(|file| file.exists())
}

fn read_pem<T: PemObject>(file: &Path, key: &str) -> StoreResult<Vec<T>> {
    T::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unusable(key, error))
}

fn unusable(key: &str, reason: impl std::fmt::Display) -> Problem {
    Problem::BadUrl(format!("its {key} cannot be used ({reason})"))
}

/// The root certificates, which are the only ones trusted.
#[derive(Debug)]
struct Trust {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Trust {
    /// Whatever the mode, a root file that exists is used. Without one, only the modes that verify fail.
    fn read(settings: &Settings, provider: &Arc<CryptoProvider>) -> StoreResult<Option<Self>> {
        let roots = if settings.get("sslrootcert") == Some("system") {
            rustls_native_certs::load_native_certs().certs
        } else if let Some(file) = existing_file(settings, "sslrootcert", "root.crt") {
            read_pem(&file, "sslrootcert")?
        } else if settings.sslmode().starts_with("verify") {
            return Err(Problem::BadUrl(
                "there is no root certificate to verify the server by; set sslrootcert to its file, or to system"
                    .into(),
            ));
        } else {
            return Ok(None);
        };
        let revocations = existing_file(settings, "sslcrl", "root.crl").map(|file| read_pem(&file, "sslcrl"));
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(provider))
            .with_crls(revocations.transpose()?.unwrap_or_default())
            .enforce_revocation_expiration()
            .build()
            .map_err(|error| unusable("sslrootcert", error))?;
        Ok(Some(Self { roots, chains }))
    }
}

#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

/// Whether a certificate with no alternative names has this host as its common name, which may start with `*.`.
fn has_only_common_name(certificate: &Certificate, host: &str) -> bool {
    let contents = certificate.tbs_certificate();
    let mut attributes = contents.subject().iter();
    let Some(common_name) = attributes.find(|attribute| attribute.oid == COMMON_NAME) else { return false };
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let is_named = |name: &str| common_name.value.value().eq_ignore_ascii_case(name.as_bytes());
    matches!(contents.get_extension::<SubjectAltName>(), Ok(None))
        && (is_named(host) || wildcard.as_deref().is_some_and(is_named))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let certificate = Certificate::from_der(end_entity).map_err(|_| CertificateError::BadEncoding)?;
        let contents = certificate.tbs_certificate();
        // A self-signed certificate is usually marked as an authority, which the web's rules refuse in a server.
        if contents.subject() == contents.issuer() && trust.roots.contains(end_entity) {
            let [start, end] = [contents.validity().not_before, contents.validity().not_after];
            if !(start.to_unix_duration().as_secs()..=end.to_unix_duration().as_secs()).contains(&now.as_secs()) {
                return Err(CertificateError::Expired.into());
            }
        } else {
            match trust.chains.verify_server_cert(end_entity, intermediates, host, ocsp_response, now) {
                // The name is checked last, so the chain is good.
                Ok(_) | Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        if self.checks_name && !has_only_common_name(&certificate, &host.to_str()) {
            verify_server_name(&ParsedCertificate::try_from(end_entity)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // By its key alone, a certificate of X.509 version 1 serves too.
        let key = Certificate::from_der(certificate)
            .and_then(|certificate| certificate.tbs_certificate().subject_public_key_info().to_der())
            .map_err(|_| CertificateError::BadEncoding)?;
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
