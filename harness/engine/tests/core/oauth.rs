use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

use hostcheck_engine::{Credential, Failure, Json, Login, LoginError, LoginOptions, Sandbox, logout};
use url::{Url, form_urlencoded};
use wiremock::matchers::{body_string_contains, header};

use super::*;

/// A server that is also its own authorization server. It issues the token `first`, and `second` on a refresh.
struct Protected {
    server: MockServer,
    remote: Remote,
    _scratch: tempfile::TempDir,
}

fn form(text: &[u8]) -> HashMap<String, String> {
    form_urlencoded::parse(text).into_owned().collect()
}

impl Protected {
    async fn start() -> Self {
        let server = healthy().await;
        let base = server.uri();
        let challenge = format!(r#"Bearer resource_metadata="{base}/resource", scope="read""#);
        Mock::given(path("/mcp"))
            .and(|request: &Request| !request.headers.contains_key("authorization"))
            .respond_with(ResponseTemplate::new(401).insert_header("www-authenticate", challenge))
            .mount(&server)
            .await;
        let metadata = json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/authorize"),
            "token_endpoint": format!("{base}/token"),
            "registration_endpoint": format!("{base}/register"),
            "revocation_endpoint": format!("{base}/revoke"),
            "code_challenge_methods_supported": ["S256"],
        });
        let tokens = |name: &str| json!({ "token_type": "Bearer", "access_token": name, "refresh_token": format!("{name}-refresh") });
        let documents = [
            ("/resource", "", json!({ "resource": base, "authorization_servers": [base] })),
            ("/.well-known/oauth-authorization-server", "", metadata),
            ("/register", "", json!({ "client_id": "registered", "redirect_uris": [] })),
            ("/token", "grant_type=authorization_code", tokens("first")),
            ("/token", "grant_type=refresh_token", tokens("second")),
        ];
        for (at, body, document) in documents {
            let response = ResponseTemplate::new(200).set_body_json(document);
            Mock::given(path(at)).and(body_string_contains(body)).respond_with(response).mount(&server).await;
        }
        let scratch = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::at(scratch.path(), scratch.path(), &[]).unwrap();
        let credential =
            Credential { sandbox, file: scratch.path().join("auth.json"), member: "grants", key: NAME.into() };
        Self { remote: Remote { credential: Some(credential), ..remote(&server) }, server, _scratch: scratch }
    }

    fn credential(&self) -> &Credential {
        self.remote.credential.as_ref().unwrap()
    }

    /// Plays the browser, and returns the query of the authorization URL.
    async fn sign_in_with_state(&self, state: Option<&str>) -> Result<HashMap<String, String>, LoginError> {
        let login = Login::begin(&self.remote, LoginOptions::default()).await?;
        let query = form(Url::parse(login.url()).unwrap().query().unwrap().as_bytes());
        let response = [("code", "code"), ("state", state.unwrap_or(&query["state"]))];
        let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        tokio::spawn(browser.get(Url::parse_with_params(&query["redirect_uri"], response).unwrap()).send());
        login.finish(None).await.map(|()| query)
    }

    async fn signed_in() -> (Self, ConnectionManager) {
        let protected = Self::start().await;
        protected.sign_in_with_state(None).await.unwrap();
        let (connections, status) = start(spec(protected.remote.clone())).await;
        assert_eq!(status, Status::Connected);
        (protected, connections)
    }

    async fn forms_sent_to(&self, endpoint: &str) -> Vec<HashMap<String, String>> {
        received(&self.server, endpoint).await.iter().map(|request| form(&request.body)).collect()
    }
}

#[tokio::test]
async fn a_sign_in_is_stored_privately_beside_what_the_file_held() {
    let protected = Protected::start().await;
    assert_eq!(start(spec(protected.remote.clone())).await.1, Status::NeedsSignIn);
    let query = protected.sign_in_with_state(None).await.unwrap();
    assert_eq!([&query["client_id"], &query["scope"], &query["code_challenge_method"]], ["registered", "read", "S256"]);
    let file = &protected.credential().file;
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);

    std::fs::write(file, r#"{ "other": "kept" }"#).unwrap();
    protected.sign_in_with_state(None).await.unwrap();
    assert!(protected.credential().is_stored() && std::fs::read_to_string(file).unwrap().contains("kept"));
}

#[tokio::test]
async fn a_response_with_another_state_is_not_exchanged() {
    let protected = Protected::start().await;
    assert!(protected.sign_in_with_state(Some("stale")).await.unwrap_err().to_string().contains("wrong state"));
    assert!(protected.forms_sent_to("/token").await.is_empty());
}

#[tokio::test]
async fn parallel_calls_share_one_refresh_for_the_same_resource() {
    let (protected, connections) = Protected::signed_in().await;
    let stale = rpc("tools/call").and(header("authorization", "Bearer first"));
    stale.respond_with(ResponseTemplate::new(401)).mount(&protected.server).await;

    futures::future::try_join_all((0..4).map(|_| connections.call_tool(NAME, "echo", Json::new()))).await.unwrap();
    let resources: Vec<_> =
        protected.forms_sent_to("/token").await.iter().map(|form| form["resource"].clone()).collect();
    assert_eq!(resources, [protected.server.uri(), protected.server.uri()]);
}

#[tokio::test]
async fn a_second_401_asks_for_a_sign_in() {
    let (protected, connections) = Protected::signed_in().await;
    rpc("tools/call").respond_with(ResponseTemplate::new(401)).expect(2).mount(&protected.server).await;
    assert_eq!(
        connections.call_tool(NAME, "echo", Json::new()).await,
        Err(Failure::NeedsSignIn { scope: None }.into())
    );
}

#[tokio::test]
async fn the_next_sign_in_adds_the_scope_that_a_403_named() {
    let (protected, connections) = Protected::signed_in().await;
    let refusal = ResponseTemplate::new(403)
        .insert_header("www-authenticate", r#"Bearer error="insufficient_scope", scope="write""#);
    rpc("tools/call").respond_with(refusal).mount(&protected.server).await;

    let outcome = connections.call_tool(NAME, "echo", Json::new()).await;
    assert_eq!(outcome, Err(Failure::NeedsSignIn { scope: Some("write".into()) }.into()));
    assert_eq!(protected.sign_in_with_state(None).await.unwrap()["scope"], "write read");
}

#[tokio::test]
async fn a_token_goes_neither_to_another_url_nor_over_a_configured_header() {
    let (protected, _) = Protected::signed_in().await;
    let other = healthy().await;
    start(spec(Remote { url: remote(&other).url, ..protected.remote.clone() })).await;
    assert!(!received(&other, "initialize").await[0].headers.contains_key("authorization"));

    start(spec(Remote { headers: vec![("authorization".into(), "Key own".into())], ..protected.remote.clone() })).await;
    let last = received(&protected.server, "initialize").await.pop().unwrap();
    assert_eq!(last.headers.get_all("authorization").iter().collect::<Vec<_>>(), ["Key own"]);
}

#[tokio::test]
async fn signing_out_removes_the_grant_although_revocation_fails() {
    let (protected, _) = Protected::signed_in().await;
    assert!(logout(&protected.remote).await.unwrap());
    assert!(!logout(&protected.remote).await.unwrap());
    let revoked: Vec<_> = protected.forms_sent_to("/revoke").await.iter().map(|form| form["token"].clone()).collect();
    assert_eq!(revoked, ["first-refresh", "first"]);
}
