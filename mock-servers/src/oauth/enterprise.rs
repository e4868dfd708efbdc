//! Enterprise-managed authorization: an identity provider trades an ID token for a grant (an ID-JAG, by RFC 8693),
//! and an authorization server that trusts it trades the grant for an access token (RFC 7523).

use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::Value;

use super::context::Oauth;
use super::error::{OauthError, require};
use crate::event::Parameters;
use crate::grants::{Grant, IdentityGrant};
use crate::util::{object, random_id};

pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
pub const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const ID_JAG: &str = "urn:ietf:params:oauth:token-type:id-jag";
const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
const LIFE_S: u64 = 300;

/// The identity provider's answer to a token exchange.
pub fn exchange(oauth: Oauth, client_id: &str, params: &Parameters) -> Result<Value, OauthError> {
    let has = |name: &str, value: &str| params.get(name).is_some_and(|given| given == value);
    require(has("requested_token_type", ID_JAG), ("invalid_request", "`requested_token_type` must name an ID-JAG"))?;
    require(has("subject_token_type", ID_TOKEN), ("invalid_request", "`subject_token_type` must name an ID token"))?;
    let is_known = oauth.options.id_tokens.iter().any(|token| has("subject_token", token));
    require(is_known, ("invalid_grant", "The ID token is unknown"))?;
    let audience = params.get("audience").ok_or(("invalid_request", "`audience` is missing"))?;

    let (grant, now) = (oauth.new_grant(client_id, params), get_current_timestamp());
    let scope = Some(grant.scopes.join(" ")).filter(|scope| !scope.is_empty()).map(Value::from);
    let claims = object([
        ("iss", Some(grant.issuer.clone().into())),
        ("sub", Some("mock-user".into())),
        ("aud", Some(audience.clone().into())),
        ("resource", grant.resource.clone().map(Value::from)),
        ("client_id", Some(client_id.into())),
        ("jti", Some(grant.id.clone().into())),
        ("iat", Some(now.into())),
        ("exp", Some((now + LIFE_S).into())),
        ("scope", scope.clone()),
    ]);
    // Only a mock redeems it, by looking it up, so nobody needs the key.
    let header = Header { typ: Some("oauth-id-jag+jwt".to_owned()), ..Header::default() };
    let token = jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(random_id().as_bytes()))
        .map_err(|_| ("server_error", "The grant could not be signed"))?;
    let issued = IdentityGrant { grant, audience: audience.clone() };
    oauth.request.server.journal.grants().identity_grants.insert(token.clone(), issued);
    Ok(object([
        ("issued_token_type", Some(ID_JAG.into())),
        ("access_token", Some(token.into())),
        ("token_type", Some("N_A".into())),
        ("expires_in", Some(LIFE_S.into())),
        ("scope", scope),
    ]))
}

/// What the authorization server allows for an ID-JAG.
pub fn redeem(oauth: Oauth, client_id: &str, params: &Parameters) -> Result<Grant, OauthError> {
    let journal = &oauth.request.server.journal;
    let issued = params.get("assertion").and_then(|token| journal.grants().identity_grants.get(token).cloned());
    let IdentityGrant { grant, audience } = issued
        .filter(|issued| Some(&issued.grant.issuer) == oauth.options.identity_provider.as_ref())
        .ok_or(("invalid_grant", "The assertion is no grant of the identity provider"))?;
    require(
        audience.trim_end_matches('/') == oauth.own_issuer(),
        ("invalid_grant", "The grant is for another server"),
    )?;
    require(grant.client_id == client_id, ("invalid_grant", "The grant is for another client"))?;
    Ok(Grant { scopes: grant.scopes, resource: grant.resource, ..oauth.new_grant(client_id, params) })
}
