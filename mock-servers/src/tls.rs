//! A throwaway certificate authority, and the TLS settings that come from it.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose, date_time_ymd};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::event::TlsVersion;
use crate::script::network::{Certificate, TlsOptions};

/// A name that no resolver knows. The mock proxy and the stand-in browser take it for 127.0.0.1.
pub const PROXIED_NAME: &str = "mcp.hostcheck.test";
const NAMES: [&str; 3] = ["localhost", "127.0.0.1", PROXIED_NAME];

/// An authority, and the certificates that mocks and their clients present. Its own key never leaves memory.
#[derive(Clone, Debug)]
pub struct Authority(Arc<Certificates>);

#[derive(Debug)]
struct Certificates {
    root: rcgen::Certificate,
    valid: Identity,
    expired: Identity,
    misnamed: Identity,
    untrusted: Identity,
    client: Identity,
}

#[derive(Debug)]
struct Identity {
    certificate: rcgen::Certificate,
    key: KeyPair,
}

type Issuer = CertifiedIssuer<'static, KeyPair>;

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] rustls::Error),
}

impl Authority {
    pub fn new() -> Result<Self, TlsError> {
        let (root, stranger) = (issuer("hostcheck throwaway authority")?, issuer("hostcheck unknown authority")?);
        let server = |names| leaf(names, ExtendedKeyUsagePurpose::ServerAuth);
        let mut expired = server(&NAMES)?;
        expired.not_after = date_time_ymd(2020, 1, 1);
        Ok(Self(Arc::new(Certificates {
            valid: Identity::issue(&server(&NAMES)?, &root)?,
            expired: Identity::issue(&expired, &root)?,
            misnamed: Identity::issue(&server(&["other.hostcheck.test"])?, &root)?,
            untrusted: Identity::issue(&server(&NAMES)?, &stranger)?,
            client: Identity::issue(&leaf(&["client.hostcheck.test"], ExtendedKeyUsagePurpose::ClientAuth)?, &root)?,
            root: AsRef::<rcgen::Certificate>::as_ref(&root).clone(),
        })))
    }

    /// The authority's certificate, for a host to trust.
    pub fn certificate_pem(&self) -> String {
        self.0.root.pem()
    }

    /// A certificate that a mock with `client_certificate` accepts.
    pub fn client_certificate_pem(&self) -> String {
        self.0.client.certificate.pem()
    }

    pub fn client_key_pem(&self) -> String {
        self.0.client.key.serialize_pem()
    }

    pub(crate) fn acceptor(&self, options: &TlsOptions) -> TlsAcceptor {
        let identity = match options.certificate {
            Certificate::Valid => &self.0.valid,
            Certificate::Expired => &self.0.expired,
            Certificate::Misnamed => &self.0.misnamed,
            Certificate::Untrusted => &self.0.untrusted,
        };
        let versions = match options.version {
            None => rustls::ALL_VERSIONS,
            Some(TlsVersion::V1_2) => &[&rustls::version::TLS12],
            Some(TlsVersion::V1_3) => &[&rustls::version::TLS13],
        };
        let verifier = match options.client_certificate {
            true => WebPkiClientVerifier::builder_with_provider(roots(Some(self)).into(), provider()).build(),
            false => Ok(WebPkiClientVerifier::no_client_auth()),
        };
        let key = PrivatePkcs8KeyDer::from(identity.key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(versions)
            .expect("ring has cipher suites for both versions")
            .with_client_cert_verifier(verifier.expect("there is a root"))
            .with_single_cert(vec![identity.certificate.der().clone()], key.into())
            .expect("the key is the certificate's");
        Arc::new(config).into()
    }
}

impl Identity {
    fn issue(params: &CertificateParams, issuer: &Issuer) -> Result<Self, rcgen::Error> {
        let key = new_key()?;
        Ok(Self { certificate: params.signed_by(&key, issuer)?, key })
    }
}

fn issuer(name: &str) -> Result<Issuer, rcgen::Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(params, new_key()?)
}

fn leaf(names: &[&str], purpose: ExtendedKeyUsagePurpose) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, names[0]);
    params.extended_key_usages = vec![purpose];
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn roots(authority: Option<&Authority>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authority.map(|authority| CertificateDer::clone(authority.0.root.der())));
    roots
}

/// Client settings that trust this authority and no other.
pub fn trusting(authority: Option<&Authority>) -> Result<ClientConfig, rustls::Error> {
    Ok(ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots(authority))
        .with_no_client_auth())
}

#[allow(deprecated, reason = "ring builds quickly and lacks only post-quantum key exchange")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// rcgen's default curve, P-384, makes each handshake several times slower.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}
