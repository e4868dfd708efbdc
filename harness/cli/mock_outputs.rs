//! The files that `hostcheck mock` writes.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostcheck_runner::disk::{Output, check_outputs};
use hostcheck_runner::error::Result;

/// Refuses a certificate or journal that would replace the script, each other, or a file of another kind.
pub fn check(script: &Path, certificate: Option<&Path>, journal: Option<&Path>) -> Result<()> {
    let certificate = certificate.map(|path| Output { option: "--tls", path, is_same_kind: is_own_certificate });
    let journal = journal.map(|path| Output { option: "--journal", path, is_same_kind: is_journal });
    check_outputs(&Vec::from_iter(certificate.into_iter().chain(journal)), &[script])
}

/// A lone certificate of a mock's authority. Anyone else's, or one with a key beside it, is worth keeping.
fn is_own_certificate(pem: &str) -> bool {
    let body = pem.trim().strip_prefix("-----BEGIN CERTIFICATE-----");
    let body = body.and_then(|rest| rest.strip_suffix("-----END CERTIFICATE-----")).unwrap_or_default();
    let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).unwrap_or_default();
    String::from_utf8_lossy(&der).contains("hostcheck throwaway authority")
}

/// A journal opens with the start of the process, or with the first request.
fn is_journal(head: &str) -> bool {
    [r#"{"start":{"instance":"#, r#"{"http":{"request":"#].iter().any(|event| head.starts_with(event))
}
