//! How a client proves who it is at the token endpoint.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::context::Oauth;
use super::error::{OauthError, require};
use super::jwt;
use crate::event::{ClientAuth, Parameters};
use crate::script::oauth::Client;
use crate::web;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub struct Credentials {
    pub auth: ClientAuth,
    id: String,
    secret: Option<String>,
}

/// The claims of RFC 7523, section 3, apart from the times.
#[derive(Deserialize)]
struct Assertion {
    iss: String,
    sub: String,
    aud: Audience,
    jti: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Audience {
    One(String),
    Several(Vec<String>),
}

impl Credentials {
    pub fn of(oauth: Oauth, params: &Parameters) -> Self {
        let (auth, id, secret) = match (basic(oauth), params.get("client_secret"), params.get("client_assertion")) {
            (Some((id, secret)), ..) => (ClientAuth::ClientSecretBasic, Some(id), Some(secret)),
            (None, Some(secret), _) => (ClientAuth::ClientSecretPost, None, Some(secret.clone())),
            (None, None, Some(assertion)) => (ClientAuth::PrivateKeyJwt, jwt::unverified_subject(assertion), None),
            (None, None, None) => (ClientAuth::None, None, None),
        };
        let id = id.or_else(|| params.get("client_id").cloned()).unwrap_or_default();
        Self { auth, id, secret: secret.filter(|secret| !secret.is_empty()) }
    }

    pub fn authenticate(&self, oauth: Oauth, params: &Parameters) -> Result<Client, OauthError> {
        let client = oauth.client(&self.id)?;
        let is_allowed = oauth.options.client_auth.is_none_or(|only| only == self.auth);
        let as_registered = match self.auth {
            ClientAuth::PrivateKeyJwt => client.key.is_some(),
            _ => client.key.is_none() && client.secret == self.secret,
        };
        require(is_allowed && as_registered, ("invalid_client", "The client did not authenticate as registered"))?;
        if self.auth == ClientAuth::PrivateKeyJwt {
            check_assertion(oauth, &client, params)?;
        }
        Ok(client)
    }
}

fn basic(oauth: Oauth) -> Option<(String, String)> {
    let header = oauth.request.header("authorization")?;
    let (_, encoded) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    // RFC 6749 form-encodes both halves.
    let decode = |half| web::parameters(format!("={half}").as_bytes()).remove("").unwrap_or_default();
    pair.split_once(':').map(|(id, secret)| (decode(id), decode(secret)))
}

fn check_assertion(oauth: Oauth, client: &Client, params: &Parameters) -> Result<(), OauthError> {
    let invalid = |why| ("invalid_client", why);
    let is_jwt = params.get("client_assertion_type").is_some_and(|kind| kind == ASSERTION_TYPE);
    require(is_jwt, invalid("`client_assertion_type` does not name a JWT"))?;
    let signed = params.get("client_assertion").zip(client.key.as_ref());
    let claims: Assertion = signed
        .and_then(|(assertion, key)| jwt::verified(assertion, &key.jwk()?, &["exp"]))
        .ok_or(invalid("The assertion is badly signed, has expired, or lacks a claim"))?;
    require(claims.iss == client.id && claims.sub == client.id, invalid("`iss` and `sub` must be the client id"))?;

    // RFC 7523 allows the token endpoint too. The bare origin and the one with a slash are the same URL.
    let ours = [oauth.own_issuer(), oauth.endpoint("token")];
    let audiences = match claims.aud {
        Audience::One(only) => vec![only],
        Audience::Several(all) => all,
    };
    let is_ours = |audience: &String| ours.iter().any(|own| own == audience.trim_end_matches('/'));
    require(audiences.iter().any(is_ours), invalid("`aud` does not name this server"))?;
    let is_new = claims.jti.is_none_or(|id| oauth.request.server.journal.grants().used_jwts.insert(id));
    require(is_new, invalid("The assertion was used before"))
}
