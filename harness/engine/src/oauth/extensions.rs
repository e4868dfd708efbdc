//! The settings for those parts of authorization that neither vendor's page has, and so neither dialect.

use std::path::PathBuf;

use serde::Deserialize;

use crate::credential::Credential;
use crate::failure::Failure;
use crate::files;

/// Below the home folder. It holds for every server.
const FILE: &str = ".hostcheck-oauth.json";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Extensions {
    /// The client id wherever a server takes client ID metadata documents.
    pub(crate) client_metadata_url: Option<String>,
    /// Ask for tokens that are bound to a key.
    pub(crate) dpop: bool,
    /// With this, tokens are obtained without a person.
    pub(crate) grant: Option<UnattendedGrant>,
    /// The client that asks for that grant. A sign-in takes its id from the dialect.
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<String>,
    /// The PEM file of a P-256 key in PKCS #8, in place of a secret.
    pub(crate) signing_key: Option<PathBuf>,
    /// The only authorization server that may see these credentials.
    pub(crate) issuer: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum UnattendedGrant {
    ClientCredentials,
    Enterprise(IdentityProvider),
    /// A JWT that someone else has issued, such as a workload's identity.
    Assertion {
        jwt: String,
    },
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IdentityProvider {
    pub(crate) issuer: String,
    pub(crate) id_token: String,
    /// The client's id there, if it has another one.
    pub(crate) client_id: Option<String>,
}

impl Extensions {
    pub(crate) fn load(credential: &Credential) -> Result<Self, Failure> {
        let read = files::read_json(&credential.sandbox.home().join(FILE));
        Ok(read.map_err(|error| Failure::Protocol(error.to_string()))?.unwrap_or_default())
    }
}
