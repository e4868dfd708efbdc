//! A key with which the client signs JSON Web Tokens.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::failure::Failure;

/// A P-256 key in PKCS #8.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SigningKey(#[serde(with = "hex")] Vec<u8>);

impl std::fmt::Debug for SigningKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("SigningKey")
    }
}

fn unusable(cause: impl std::fmt::Display) -> Failure {
    Failure::Protocol(format!("the signing key cannot be used: {cause}"))
}

impl SigningKey {
    pub(crate) fn generate() -> Result<Self, Failure> {
        let key = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        Ok(Self(key.map_err(unusable)?.as_ref().to_vec()))
    }

    pub(crate) fn read(pem: &Path) -> Result<Self, Failure> {
        let key = PrivatePkcs8KeyDer::from_pem_file(pem);
        let key = key.map_err(|error| unusable(format_args!("{}: {error}", pem.display())))?;
        Ok(Self(key.secret_pkcs8_der().to_vec()))
    }

    pub(crate) fn sign(&self, claims: &impl Serialize) -> Result<String, Failure> {
        self.encode(Header::new(Algorithm::ES256), claims)
    }

    /// A token of this type, with the public key in its header.
    pub(crate) fn sign_showing_key(&self, kind: &str, claims: &impl Serialize) -> Result<String, Failure> {
        let pair = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &self.0, &SystemRandom::new());
        let pair = pair.map_err(unusable)?;
        // One byte for the form, and then the two coordinates.
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|coordinate| BASE64_URL_SAFE_NO_PAD.encode(coordinate));
        let jwk = serde_json::from_value(json!({ "kty": "EC", "crv": "P-256", "x": x, "y": y })).map_err(unusable)?;
        self.encode(Header { typ: Some(kind.to_owned()), jwk, ..Header::new(Algorithm::ES256) }, claims)
    }

    fn encode(&self, header: Header, claims: &impl Serialize) -> Result<String, Failure> {
        jsonwebtoken::encode(&header, claims, &EncodingKey::from_ec_der(&self.0)).map_err(unusable)
    }
}
