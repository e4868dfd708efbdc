//! OAuth grants on disk.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::files::{self, FileError};
use crate::json::Json;
use crate::sandbox::{Lock, NewFile, Sandbox};
use crate::signing_key::SigningKey;

/// Where one server's grant is kept: at `[member][key]` in an owner-only JSON file, whose other content is left alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Credential {
    pub sandbox: Sandbox,
    pub file: PathBuf,
    pub member: &'static str,
    pub key: String,
}

/// Tokens, with all that is needed to refresh or revoke them at the server that issued them and nowhere else.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    pub(crate) server_url: String,
    /// The `resource` parameter exactly as it was authorized.
    pub(crate) resource: String,
    pub(crate) issuer: Option<String>,
    pub(crate) token_endpoint: String,
    pub(crate) revocation_endpoint: Option<String>,
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<Secret>,
    pub(crate) access_token: String,
    pub(crate) refresh_token: Option<String>,
    /// In milliseconds since 1970.
    pub(crate) expires_at: Option<u64>,
    pub(crate) scopes: Vec<String>,
    /// What the server has since asked for with a 403, for the next sign-in to request.
    pub(crate) missing_scopes: Vec<String>,
    /// The key of the DPoP proofs with which the tokens were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proof_key: Option<SigningKey>,
    /// The server bound the access token to that key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_bound: bool,
}

/// A client secret, by the way in which the token endpoint takes it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Secret {
    Basic(String),
    Post(String),
}

/// A token endpoint's answer.
#[derive(Default, Deserialize)]
pub(crate) struct Issued {
    pub(crate) access_token: String,
    pub(crate) token_type: Option<String>,
    pub(crate) refresh_token: Option<String>,
    pub(crate) expires_in: Option<u64>,
}

impl Grant {
    /// A server that sends no new refresh token means the old one to stay in use.
    pub(crate) fn accept(&mut self, issued: Issued) {
        self.access_token = issued.access_token;
        self.is_bound = issued.token_type.is_some_and(|kind| kind.eq_ignore_ascii_case("dpop"));
        self.refresh_token = issued.refresh_token.or(self.refresh_token.take());
        self.expires_at = issued.expires_in.map(|seconds| now().saturating_add(seconds.saturating_mul(1000)));
    }

    pub(crate) fn is_expired(&self) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now())
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

impl Credential {
    pub fn is_stored(&self) -> bool {
        self.load().is_some()
    }

    pub(crate) fn load(&self) -> Option<Grant> {
        let file: Value = files::read_json(&self.file).ok()??;
        Grant::deserialize(&file[self.member][&self.key]).ok()
    }

    /// Lets `edit` change or remove the grant. A file that does not parse is left as it is.
    pub(crate) fn update(&self, edit: impl FnOnce(&mut Option<Grant>)) -> Result<(), FileError> {
        self.sandbox.update(&self.file, NewFile::Private, |text| {
            let invalid = |error| FileError::new(&self.file, error);
            let text = text.filter(|text| !text.trim().is_empty()).unwrap_or("{}");
            let mut file: Json = serde_json::from_str(text).map_err(invalid)?;
            let before = Json::deserialize(file.get(self.member).unwrap_or(&json!({}))).map_err(invalid)?;
            let mut grant = before.get(&self.key).and_then(|stored| Grant::deserialize(stored).ok());
            edit(&mut grant);
            let mut grants = before.clone();
            match grant {
                Some(grant) => grants.insert(self.key.clone(), json!(grant)),
                None => grants.shift_remove(&self.key),
            };
            if grants == before {
                return Ok(None);
            }
            file.insert(self.member.to_owned(), grants.into());
            Ok(Some(format!("{:#}\n", Value::from(file))))
        })
    }

    /// Held while a refresh token is being spent or revoked, since many servers take each only once.
    pub(crate) async fn lock_refresh(&self) -> Option<Lock> {
        let credential = self.clone();
        tokio::task::spawn_blocking(move || credential.sandbox.lock(&credential.file, "refresh.lock")).await.ok()?.ok()
    }
}
