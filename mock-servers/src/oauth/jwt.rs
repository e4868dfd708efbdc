//! Reading the JSON Web Tokens that a host signs.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What the metadata offers, for client assertions and for DPoP.
pub const ALGORITHMS: [Algorithm; 5] =
    [Algorithm::ES256, Algorithm::ES384, Algorithm::RS256, Algorithm::PS256, Algorithm::EdDSA];

/// The claims, if this key signed them, they hold the `required` ones, and their times allow their use.
pub fn verified<Claims: DeserializeOwned>(token: &str, key: &Jwk, required: &[&str]) -> Option<Claims> {
    let algorithm = Some(jsonwebtoken::decode_header(token).ok()?.alg).filter(|it| ALGORITHMS.contains(it))?;
    let mut validation = Validation::new(algorithm);
    validation.set_required_spec_claims(required);
    (validation.validate_aud, validation.validate_nbf) = (false, true);
    Some(jsonwebtoken::decode(token, &DecodingKey::from_jwk(key).ok()?, &validation).ok()?.claims)
}

/// Who the token claims to be from, by which its key is found.
pub fn unverified_subject(token: &str) -> Option<String> {
    Some(unverified_part(token, 1)?["sub"].as_str()?.to_owned())
}

/// The header (0) or the claims (1), with the members that a typed form would drop.
pub fn unverified_part(token: &str, place: usize) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(place)?).ok()?).ok()
}
