//! Proofs that the client holds the key to which its tokens are bound (DPoP, RFC 9449). rmcp has none.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderName, HeaderValue, Method};
use reqwest::Response;
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::failure::Failure;
use crate::signing_key::SigningKey;

pub(crate) const HEADER: HeaderName = HeaderName::from_static("dpop");

/// The last nonce from each URL. An authorization server and an MCP server may share an origin, but not a nonce.
static NONCES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

#[derive(Serialize)]
struct Claims<'a> {
    jti: uuid::Uuid,
    htm: &'a str,
    htu: &'a str,
    iat: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    ath: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nonce: Option<String>,
}

/// A proof for one request, with or without an access token.
pub(crate) fn proof(key: &SigningKey, method: &Method, url: &Url, token: Option<&str>) -> Result<HeaderValue, Failure> {
    let claims = Claims {
        jti: uuid::Uuid::new_v4(),
        htm: method.as_str(),
        htu: without_query(url),
        iat: jsonwebtoken::get_current_timestamp(),
        ath: token.map(|token| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token))),
        nonce: NONCES.lock().unwrap_or_else(PoisonError::into_inner).get(without_query(url)).cloned(),
    };
    key.sign_showing_key("dpop+jwt", &claims)?.try_into().map_err(|_| Failure::InvalidHeader(HEADER.to_string()))
}

/// Keeps the response's nonce for the next proof. Returns whether it had one.
pub(crate) fn keep_nonce(response: &Response) -> bool {
    let nonce = response.headers().get("dpop-nonce").and_then(|nonce| nonce.to_str().ok());
    if let Some(nonce) = nonce {
        let mut nonces = NONCES.lock().unwrap_or_else(PoisonError::into_inner);
        nonces.insert(without_query(response.url()).to_owned(), nonce.to_owned());
    }
    nonce.is_some()
}

pub(crate) fn asks_for_nonce(challenge: &str) -> bool {
    challenge.contains("use_dpop_nonce")
}

fn without_query(url: &Url) -> &str {
    &url[..Position::AfterPath]
}
