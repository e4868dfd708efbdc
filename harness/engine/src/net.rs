//! HTTP clients, built on first use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, Identity, Response, StatusCode};
use url::{Host, Url};

use crate::failure::{Failure, root_cause};

const MAX_REDIRECTS: usize = 10;
const MAX_EXCERPT_BYTES: usize = 512;

/// The PEM files of a certificate to present, and of its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientCertificate {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// All in which two clients differ.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Setup {
    tls: bool,
    /// No proxy could reach this machine's own servers.
    is_local: bool,
    extra_roots: Option<PathBuf>,
    certificate: Option<ClientCertificate>,
}

static CLIENTS: Mutex<BTreeMap<Setup, Client>> = Mutex::new(BTreeMap::new());

/// A client for `url`, which goes through the proxy that the environment names.
pub(crate) fn client(url: &Url, extra_roots: Option<&Path>) -> Result<Client, Failure> {
    client_presenting(None, url, extra_roots)
}

pub(crate) fn client_presenting(
    certificate: Option<&ClientCertificate>,
    url: &Url,
    extra_roots: Option<&Path>,
) -> Result<Client, Failure> {
    let tls = match url.scheme() {
        "http" => false,
        "https" => true,
        _ => return Err(Failure::InvalidUrl),
    };
    let (extra_roots, certificate) = (extra_roots.map(Path::to_owned), certificate.cloned());
    let setup = Setup { tls, is_local: is_loopback(url), extra_roots, certificate };
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(&setup) {
        return Ok(client.clone());
    }
    let client = setup.build()?;
    clients.insert(setup, client.clone());
    Ok(client)
}

impl Setup {
    fn build(&self) -> Result<Client, Failure> {
        #[allow(deprecated, reason = "ring builds quickly and lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // No idle connections: a call sent on one that the server has just closed could not safely be sent again.
        let mut builder = Client::builder().pool_max_idle_per_host(0).redirect(Policy::custom(redirect));
        if self.is_local {
            builder = builder.no_proxy();
        }
        // Only a client for https pays for loading the system's certificates.
        builder = if self.tls { self.with_certificates(builder)? } else { builder.tls_certs_only([]) };
        builder.build().map_err(|error| Failure::Unreachable(root_cause(&error)))
    }

    fn with_certificates(&self, mut builder: ClientBuilder) -> Result<ClientBuilder, Failure> {
        if let Some(file) = &self.extra_roots {
            let roots = Certificate::from_pem_bundle(&read(file)?).map_err(|error| unusable(file, &error))?;
            builder = builder.tls_certs_merge(roots);
        }
        if let Some(ClientCertificate { certificate, key }) = &self.certificate {
            let both = [read(certificate)?, read(key)?].join(&b'\n');
            builder = builder.identity(Identity::from_pem(&both).map_err(|error| unusable(certificate, &error))?);
        }
        Ok(builder)
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn read(file: &Path) -> Result<Vec<u8>, Failure> {
    std::fs::read(file).map_err(|error| unusable(file, &error))
}

fn unusable(file: &Path, error: &(dyn std::error::Error + 'static)) -> Failure {
    Failure::Unreachable(format!("{}: {}", file.display(), root_cause(error)))
}

/// Follows only redirects that keep the method and body and show the headers to no other origin.
fn redirect(attempt: Attempt) -> reqwest::redirect::Action {
    let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    if attempt.previous().first().is_none_or(|first| first.origin() != attempt.url().origin()) {
        let refusal = format!("refused an HTTP {} redirect to another origin", attempt.status().as_u16());
        attempt.error(refusal)
    } else if keeps_request && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// The body, or as much of it as fits in `limit` bytes.
pub(crate) async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(limit);
    Ok(body)
}

/// An unwanted status with the start of its explanation.
pub(crate) fn http_failure(status: u16, body: &str) -> Failure {
    Failure::Http { status, body: body[..body.floor_char_boundary(MAX_EXCERPT_BYTES)].trim().to_owned() }
}

pub(crate) async fn refusal(response: Response) -> Failure {
    let status = response.status().as_u16();
    http_failure(status, &String::from_utf8_lossy(&body(response, MAX_EXCERPT_BYTES).await.unwrap_or_default()))
}

pub(crate) async fn successful(response: Response) -> Result<Response, Failure> {
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}
