//! The clients, codes and tokens of a scenario's authorization servers.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::event::TokenKind;
use crate::script::oauth::Client;
use crate::util::random_id;

#[derive(Debug, Default)]
pub struct Grants {
    /// By the mock that registered them and their id.
    pub clients: HashMap<(String, String), Client>,
    pub codes: HashMap<String, Code>,
    pub access: HashMap<String, AccessToken>,
    pub refresh: HashMap<String, RefreshToken>,
    /// What identity providers have issued, by the text of each ID-JAG.
    pub identity_grants: HashMap<String, IdentityGrant>,
    /// The ids of the client assertions and DPoP proofs so far, since each is good once.
    pub used_jwts: HashSet<String>,
}

/// What one sign-in allowed.
#[derive(Clone, Debug)]
pub struct Grant {
    pub id: String,
    pub mock: String,
    pub issuer: String,
    pub client_id: String,
    pub scopes: Vec<String>,
    /// The server that it is for, if the client named one.
    pub resource: Option<String>,
    /// The thumbprint of the DPoP key to which it is bound.
    pub key: Option<String>,
}

#[derive(Clone, Debug)]
pub struct IdentityGrant {
    pub grant: Grant,
    /// The issuer that may redeem it.
    pub audience: String,
}

#[derive(Debug)]
pub struct Code {
    pub grant: Grant,
    pub redirect_uri: String,
    pub challenge: String,
}

#[derive(Clone, Debug)]
pub struct AccessToken {
    pub grant: Grant,
    pub number: u32,
    /// `None` once the token is revoked or made to expire.
    expiry: Option<Instant>,
}

#[derive(Debug)]
pub struct RefreshToken {
    pub grant: Grant,
    pub retired: bool,
}

impl AccessToken {
    pub fn is_live(&self) -> bool {
        self.expiry.is_some_and(|expiry| Instant::now() < expiry)
    }
}

impl Grants {
    /// Returns the token and its number.
    pub fn issue_access(&mut self, grant: Grant, seconds: u32) -> (String, u32) {
        let number = self.access.len() as u32 + 1;
        let token = format!("mock-access-{number}-{}", random_id());
        let expiry = Some(Instant::now() + Duration::from_secs(seconds.into()));
        self.access.insert(token.clone(), AccessToken { grant, number, expiry });
        (token, number)
    }

    pub fn issue_refresh(&mut self, grant: Grant) -> String {
        let token = format!("mock-refresh-{}", random_id());
        self.refresh.insert(token.clone(), RefreshToken { grant, retired: false });
        token
    }

    pub fn expire(&mut self) {
        self.access.values_mut().for_each(|token| token.expiry = None);
    }

    pub fn revoke_all(&mut self) {
        self.expire();
        self.refresh.clear();
    }

    pub fn revoke_grant(&mut self, id: &str) {
        self.access.values_mut().filter(|token| token.grant.id == id).for_each(|token| token.expiry = None);
        self.refresh.retain(|_, token| token.grant.id != id);
    }

    /// Revoking a refresh token takes its access tokens along, as RFC 7009 advises.
    pub fn revoke(&mut self, token: &str) -> Option<TokenKind> {
        if let Some(access) = self.access.get_mut(token) {
            access.expiry = None;
            return Some(TokenKind::Access);
        }
        let grant = self.refresh.remove(token)?.grant;
        self.revoke_grant(&grant.id);
        Some(TokenKind::Refresh)
    }

    pub fn forget_clients(&mut self) {
        self.clients.clear();
    }
}
