//! Proofs that a client holds the key to which its tokens are bound (DPoP, RFC 9449).

use axum::http::HeaderValue;
use axum::response::Response;
use jsonwebtoken::get_current_timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::context::{Oauth, digest};
use super::error::{OauthError, require};
use super::jwt;
use crate::script::oauth::Dpop;

pub const NONCE_NEEDED: &str = "use_dpop_nonce";
const MAX_AGE_S: u64 = 300;

#[derive(Deserialize)]
struct Claims {
    jti: String,
    htm: String,
    htu: String,
    iat: u64,
    ath: Option<String>,
    nonce: Option<String>,
}

/// Checks the request's proof as section 4.3 says, and returns the thumbprint of its key.
pub fn check(oauth: Oauth, access_token: Option<&str>) -> Result<String, OauthError> {
    let (request, invalid) = (oauth.request, |why| ("invalid_dpop_proof", why));
    let proof = request.header("dpop").ok_or(invalid("There is no proof"))?;
    let header = jwt::unverified_part(proof, 0).filter(|header| header["typ"] == "dpop+jwt");
    let key = header.ok_or(invalid("The proof is not a JWT of the type dpop+jwt"))?["jwk"].take();
    require(key.get("d").is_none(), invalid("The proof holds a private key"))?;
    let claims: Claims = (Deserialize::deserialize(&key).ok())
        .and_then(|key| jwt::verified(proof, &key, &[]))
        .ok_or(invalid("The proof is badly signed or lacks a claim"))?;

    let target = Url::parse(&format!("{}{}", request.origin, request.path())).ok();
    require(claims.htm == request.parts.method.as_str(), invalid("`htm` is not the method of the request"))?;
    require(Url::parse(&claims.htu).ok() == target, invalid("`htu` is not the URL without its query"))?;
    require(claims.iat.abs_diff(get_current_timestamp()) <= MAX_AGE_S, invalid("`iat` is not recent"))?;
    let is_for_token = access_token.is_none_or(|token| claims.ath == Some(digest(token)));
    require(is_for_token, invalid("`ath` is not the hash of the access token"))?;
    require(request.server.journal.grants().used_jwts.insert(claims.jti), invalid("The proof was used before"))?;
    let has_nonce = oauth.options.dpop != Dpop::Nonce || claims.nonce == Some(nonce(oauth));
    require(has_nonce, (NONCE_NEEDED, "The proof must hold the nonce of this server"))?;
    Ok(thumbprint(&key))
}

/// A refusal for want of the nonce supplies it.
pub fn supply_nonce(oauth: Oauth, error: &str, response: &mut Response) {
    if error == NONCE_NEEDED
        && let Ok(nonce) = HeaderValue::try_from(nonce(oauth))
    {
        response.headers_mut().insert("dpop-nonce", nonce);
    }
}

fn nonce(oauth: Oauth) -> String {
    format!("mock-nonce-{}", digest(&oauth.request.origin))
}

/// RFC 7638: the members that define the key, in alphabetical order.
fn thumbprint(key: &Value) -> String {
    let defining = ["crv", "e", "kty", "n", "x", "y"].into_iter();
    let members: Map<_, _> = defining.filter_map(|name| Some((name.to_owned(), key.get(name)?.clone()))).collect();
    digest(&Value::from(members).to_string())
}
