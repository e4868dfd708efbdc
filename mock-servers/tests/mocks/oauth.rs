use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hostcheck_mocks::{Authority, Browser, VisitError};
use jsonwebtoken::get_current_timestamp;
use sha2::{Digest, Sha256};
use url::Url;

use crate::*;

// The example of RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

fn authorize_url(origin: &str, client: &str, more: &str) -> String {
    format!(
        "{origin}/oauth/authorize?response_type=code&client_id={client}&redirect_uri=http://127.0.0.1:1/back&state=s\
         &code_challenge={CHALLENGE}&code_challenge_method=S256&{more}"
    )
}

async fn callback(served: &Served, client: &str, more: &str) -> Result<Value, VisitError> {
    let browser = Browser::new(served.journal.clone(), None);
    let url = browser.visit(&authorize_url(&served.origin, client, more), true).await?;
    Ok(Url::parse(&url).unwrap().query_pairs().into_owned().collect())
}

async fn token(served: &Served, form: Value) -> Value {
    json_of(client().post(served.url("/oauth/token")).form(&form)).await
}

fn exchange(callback: &Value, verifier: &str) -> Value {
    json!({ "grant_type": "authorization_code", "client_id": "app", "code": callback["code"], "code_verifier": verifier })
}

async fn sign_in(served: &Served, more: &str) -> Value {
    token(served, exchange(&callback(served, "app", more).await.unwrap(), VERIFIER)).await
}

async fn refresh(served: &Served, old: &Value) -> Value {
    token(served, json!({ "grant_type": "refresh_token", "client_id": "app", "refresh_token": old["refresh_token"] }))
        .await
}

async fn use_token(served: &Served, tokens: &Value, message: &Value) -> u16 {
    status_of(served.post(message).bearer_auth(tokens["access_token"].as_str().unwrap())).await
}

#[tokio::test]
async fn each_layout_publishes_in_one_place() {
    const RESOURCE: &str = "/.well-known/oauth-protected-resource";
    let places = [
        ("resource_metadata = 'header'", "/resource-metadata/mcp"),
        ("resource_metadata = 'path'", &format!("{RESOURCE}/mcp")),
        ("resource_metadata = 'root'", RESOURCE),
        ("server_metadata = 'oauth'", "/.well-known/oauth-authorization-server/t"),
        ("server_metadata = 'oidc'", "/.well-known/openid-configuration/t"),
        ("server_metadata = 'oidc_appended'", "/t/.well-known/openid-configuration"),
    ];
    for group in places.chunks(3) {
        for (key, place) in group {
            let served = serve(&format!("[oauth]\nissuer_path = '/t'\n{key}"));
            for (_, tried) in group {
                assert_eq!(status_of(client().get(served.url(tried))).await == 200, tried == place, "{key}: {tried}");
            }
        }
    }
    let served = serve("oauth = { challenge_scope = 'read' }");
    let refusal = served.post(&initialize("2025-11-25")).send().await.unwrap();
    let expected = format!(r#"Bearer realm="mock", scope="read", resource_metadata="{}{RESOURCE}/mcp""#, served.origin);
    assert_eq!(refusal.headers()["www-authenticate"], expected);
    assert_eq!(field(&served.journal, "http", "mcp"), json!([true]));
}

#[tokio::test]
async fn a_code_needs_its_verifier_and_works_once() {
    let served = serve("oauth.clients = ['app']");
    let first = callback(&served, "app", "").await.unwrap();
    assert_eq!([&first["state"], &first["iss"]], ["s", served.origin.as_str()]);
    assert_eq!(token(&served, exchange(&first, "wrong")).await["error"], "invalid_grant");
    let second = exchange(&callback(&served, "app", "").await.unwrap(), VERIFIER);
    assert_eq!(use_token(&served, &token(&served, second.clone()).await, &initialize("2025-11-25")).await, 200);
    assert_eq!(token(&served, second).await["error"], "invalid_grant");
    assert!(matches!(callback(&served, "other", "").await, Err(VisitError::NoRedirect { status: 400, .. })));
}

#[tokio::test]
async fn registration_binds_the_redirect_uri() {
    for (exact, accepted) in [(false, true), (true, false)] {
        let served = serve(&format!("oauth.exact_redirect = {exact}"));
        let metadata = json!({ "redirect_uris": ["http://127.0.0.1:2/back"] });
        let registered = json_of(client().post(served.url("/oauth/register")).json(&metadata)).await;
        assert_eq!(callback(&served, registered["client_id"].as_str().unwrap(), "").await.is_ok(), accepted);
    }
}

#[tokio::test]
async fn a_secret_and_the_resource_are_compared_exactly() {
    let served =
        serve("oauth = { clients = [{ id = 'app', secret = 'a b' }], resource = 'urn:r', strict_resource = true }");
    assert_eq!(callback(&served, "app", "resource=urn:r/").await.unwrap()["error"], "invalid_target");
    let mut form = exchange(&callback(&served, "app", "resource=urn:r").await.unwrap(), VERIFIER);
    let basic =
        |form: &Value| json_of(client().post(served.url("/oauth/token")).basic_auth("app", Some("a+b")).form(form));
    assert_eq!(basic(&form).await["error"], "invalid_target");
    form["resource"] = "urn:r".into();
    assert_eq!(token(&served, form.clone()).await["error"], "invalid_client");
    assert_eq!(basic(&form).await["token_type"], "Bearer");
}

#[tokio::test]
async fn reusing_a_refresh_token_revokes_the_sign_in() {
    let served = serve(
        "oauth = { clients = ['app'], refresh = 'single_use' }
        rule = [{ on = 'initialize', nth = 1, do = ['expire_tokens'] }]",
    );
    let (hello, first) = (initialize("2025-11-25"), sign_in(&served, "").await);
    assert_eq!([use_token(&served, &first, &hello).await, use_token(&served, &first, &hello).await], [200, 401]);
    let second = refresh(&served, &first).await;
    assert_eq!(use_token(&served, &second, &hello).await, 200);
    assert_eq!(refresh(&served, &first).await["error"], "invalid_grant");
    assert_eq!(use_token(&served, &second, &hello).await, 401);
    assert_eq!(field(&served.journal, "bearer", "token"), json!([1, 1, 2, 2]));
}

#[tokio::test]
async fn a_tool_needs_its_scope_and_revocation_ends_access() {
    let served = serve("tools = ['w']\nhttp.stateless = true\noauth = { clients = ['app'], tool_scopes.w = 'write' }");
    assert_eq!(use_token(&served, &sign_in(&served, "scope=read").await, &call(1, "w")).await, 403);
    let tokens = sign_in(&served, "scope=read+write").await;
    assert_eq!(use_token(&served, &tokens, &call(1, "w")).await, 200);
    status_of(client().post(served.url("/oauth/revoke")).form(&json!({ "token": tokens["refresh_token"] }))).await;
    assert_eq!(field(&served.journal, "oauth_revoke", "revoked"), json!(["refresh"]));
    assert_eq!(use_token(&served, &tokens, &call(2, "w")).await, 401);
}

#[tokio::test]
async fn only_the_named_issuers_tokens_are_accepted() {
    let issuer = serve_in(Journal::new(), "issuer", "oauth.clients = ['app']");
    let script = format!("oauth = {{ clients = ['app'], issuer = '{}' }}", issuer.origin);
    let (served, hello) = (serve_in(issuer.journal.clone(), "docs", &script), initialize("2025-11-25"));
    assert_eq!(use_token(&served, &sign_in(&issuer, "").await, &hello).await, 200);
    assert_eq!(use_token(&served, &sign_in(&served, "").await, &hello).await, 401);
}

#[tokio::test]
async fn the_browser_waits_for_a_host_that_listens_late() {
    let served = serve("oauth.clients = ['app']");
    // A port that is bound, but on which nobody listens yet, refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url =
        authorize_url(&served.origin, "app", "").replace("127.0.0.1:1/", &format!("{}/", socket.local_addr().unwrap()));
    let browser = Browser::new(served.journal.clone(), None);
    let host = async {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        socket.listen(1).unwrap().accept().await.unwrap()
    };
    tokio::select! {
        _ = host => {}
        outcome = browser.visit(&url, false) => panic!("the browser gave up: {outcome:?}"),
    }
}

#[tokio::test]
async fn the_browser_trusts_only_its_authority_and_only_loopback() {
    let (served, authority) = (serve("oauth.clients = ['app']"), Authority::new().unwrap());
    let listener = Listener::bind().unwrap();
    let port = listener.port();
    served.mock.serve_http(listener, Some(&authority));
    let browser = |authority| Browser::new(served.journal.clone(), authority);
    for host in ["localhost", "127.0.0.1"] {
        let url =
            authorize_url(&format!("https://{host}:{port}"), "app", "").replace("http://127.0.0.1:1", &served.origin);
        assert!(browser(None).visit(&url, false).await.is_err());
        assert!(browser(Some(&authority)).visit(&url, false).await.unwrap().contains("code=mock-code-"));
    }
    assert_eq!(
        field(&served.journal, "http", "path"),
        json!(["/oauth/authorize", "/back", "/oauth/authorize", "/back"])
    );
    assert!(matches!(browser(None).visit("http://example.invalid/", false).await, Err(VisitError::NotLoopback(_))));
}

#[tokio::test]
async fn an_endpoint_takes_one_method_at_its_literal_path() {
    let served = serve("oauth = { endpoint_path = '/:tenant/*', revocation = false }");
    assert_eq!(status_of(client().get(served.url("/:tenant/*/authorize"))).await, 400);
    assert_eq!(status_of(client().head(served.url("/:tenant/*/authorize"))).await, 405);
    assert_eq!(status_of(client().get(served.url("/:tenant/*/token"))).await, 405);
    assert_eq!(status_of(client().post(served.url("/:tenant/*/revoke"))).await, 404);
    assert_eq!(status_of(client().get(served.url("/other/path/authorize"))).await, 404);
    assert_eq!(events(&served.journal, "oauth_authorize").len(), 1);
}

#[tokio::test]
async fn a_token_serves_only_the_resource_that_it_was_asked_for() {
    let served = serve("oauth.clients = ['app']");
    let own = &served.origin;
    for (resource, status) in [
        (format!("{own}/mcp"), 200),
        (own.to_uppercase(), 200),
        (format!("{own}/m"), 401),
        (format!("{own}/other/mcp"), 401),
        ("https://other.example/mcp".to_owned(), 401),
    ] {
        let tokens = sign_in(&served, &format!("resource={resource}")).await;
        assert_eq!(use_token(&served, &tokens, &initialize("2025-11-25")).await, status, "{resource}");
    }
}

#[tokio::test]
async fn a_short_verifier_is_refused_although_it_matches() {
    let served = serve("oauth.clients = ['app']");
    // The later parameter counts. This is the challenge for `a`.
    let callback =
        callback(&served, "app", "code_challenge=ypeBEsobvcr6wjGzmiPcTaeG7_gUfE5yuYB3ha_uSLs").await.unwrap();
    let refusal = token(&served, exchange(&callback, "a")).await;
    assert!(refusal["error_description"].as_str().unwrap().contains("43 to 128"), "{refusal}");
}

#[tokio::test]
async fn a_redirect_uri_has_no_fragment_and_may_be_left_out_if_it_is_the_only_one() {
    let served = serve(
        "oauth.clients = ['app', { id = 'one', redirect_uris = ['http://127.0.0.1:1/back'] },
                          { id = 'two', redirect_uris = ['http://127.0.0.1:1/back', 'http://127.0.0.1:1/b'] }]",
    );
    let metadata = json!({ "redirect_uris": ["http://127.0.0.1:1/back#part"] });
    let registered = json_of(client().post(served.url("/oauth/register")).json(&metadata)).await;
    assert_eq!(registered["error"], "invalid_redirect_uri");
    assert!(callback(&served, "app", "redirect_uri=http://127.0.0.1:1/back%23part").await.is_err());
    for (id, is_accepted) in [("one", true), ("two", false)] {
        let url = authorize_url(&served.origin, id, "").replace("redirect_uri", "unknown");
        assert_eq!(Browser::new(served.journal.clone(), None).visit(&url, true).await.is_ok(), is_accepted);
    }
}

#[tokio::test]
async fn token_errors_are_those_of_rfc_6749() {
    let served = serve("oauth.clients = ['app']");
    let tokens = sign_in(&served, "scope=read").await;
    let mut form = json!({ "client_id": "app", "refresh_token": tokens["refresh_token"], "scope": "read write" });
    assert_eq!(token(&served, form.clone()).await["error"], "invalid_request");
    form["grant_type"] = "refresh_token".into();
    assert_eq!(token(&served, form.clone()).await["error"], "invalid_scope");
    assert_eq!(refresh(&served, &tokens).await["scope"], "read");
    let refusal = client().post(served.url("/oauth/token")).basic_auth("app", Some("x")).form(&form).send().await;
    assert_eq!(refusal.unwrap().headers()["www-authenticate"], r#"Basic realm="mock""#);
}

/// A client's key pair.
struct Key(rcgen::KeyPair);

impl Key {
    fn new() -> Self {
        Self(rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap())
    }

    fn coordinates(&self) -> [String; 2] {
        let (x, y) = self.0.public_key_raw()[1..].split_at(32);
        [x, y].map(|half| BASE64_URL_SAFE_NO_PAD.encode(half))
    }

    /// Signs the claims with these changes, and shows `shown` as its public key.
    fn sign(&self, shown: &Self, mut claims: Value, changes: &Value) -> String {
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let [x, y] = shown.coordinates();
        let header =
            json!({ "alg": "ES256", "typ": "dpop+jwt", "jwk": { "kty": "EC", "crv": "P-256", "x": x, "y": y } });
        let key = jsonwebtoken::EncodingKey::from_ec_der(&self.0.serialize_der());
        jsonwebtoken::encode(&serde_json::from_value(header).unwrap(), &claims, &key).unwrap()
    }
}

#[tokio::test]
async fn an_assertion_needs_the_clients_key_and_the_right_claims_and_works_once() {
    let (key, now) = (Key::new(), get_current_timestamp());
    let [x, y] = key.coordinates();
    let jwk = format!("{{ kty = 'EC', crv = 'P-256', x = '{x}', y = '{y}' }}");
    let served =
        serve(&format!("oauth = {{ client_credentials = true, clients = ['app', {{ id = 'm', key = {jwk} }}] }}"));
    let error = async |signer: &Key, changes: Value| {
        let claims = json!({ "iss": "m", "sub": "m", "aud": served.origin, "exp": now + 60, "jti": "once" });
        let form = json!({
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": signer.sign(signer, claims, &changes),
        });
        token(&served, form).await["error"].take()
    };
    assert_eq!(error(&Key::new(), json!({})).await, "invalid_client");
    for wrong in [json!({ "iss": "app" }), json!({ "aud": "urn:other" }), json!({ "exp": now - 600 })] {
        assert_eq!(error(&key, wrong).await, "invalid_client");
    }
    assert_eq!([error(&key, json!({})).await, error(&key, json!({})).await], [Value::Null, "invalid_client".into()]);
    for (id, error) in [("m", "invalid_client"), ("app", "unauthorized_client")] {
        assert_eq!(
            token(&served, json!({ "grant_type": "client_credentials", "client_id": id })).await["error"],
            error
        );
    }
}

#[tokio::test]
async fn a_bound_token_needs_a_fresh_proof_from_its_key() {
    let served = serve("http.stateless = true\noauth = { clients = ['app'], dpop = 'required' }");
    let (key, other, now) = (Key::new(), Key::new(), get_current_timestamp());
    let form = exchange(&callback(&served, "app", "").await.unwrap(), VERIFIER);
    assert_eq!(token(&served, form.clone()).await["error"], "invalid_dpop_proof");
    let claims = json!({ "jti": "first", "htm": "POST", "htu": served.url("/oauth/token"), "iat": now });
    let request = client().post(served.url("/oauth/token")).header("dpop", key.sign(&key, claims, &json!({})));
    let tokens = json_of(request.form(&form)).await;
    let (token, hello) = (tokens["access_token"].as_str().unwrap(), initialize("2025-11-25"));
    let status = async |signer: &Key, shown: &Key, changes: Value| {
        let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token));
        let claims = json!({ "jti": "second", "htm": "POST", "htu": served.url("/mcp"), "iat": now, "ath": hash });
        let request = served.post(&hello).header("authorization", format!("DPoP {token}"));
        status_of(request.header("dpop", signer.sign(shown, claims, &changes))).await
    };
    for wrong in [
        json!({ "htm": "GET" }),
        json!({ "htu": served.url("/other/mcp") }),
        json!({ "iat": now - 600 }),
        json!({ "ath": null }),
        json!({ "jti": "first" }),
    ] {
        assert_eq!(status(&key, &key, wrong).await, 401);
    }
    assert_eq!(status(&other, &key, json!({})).await, 401);
    assert_eq!(status(&other, &other, json!({ "jti": "third" })).await, 401);
    assert_eq!(use_token(&served, &tokens, &hello).await, 401);
    assert_eq!(status(&key, &key, json!({})).await, 200);
}

#[tokio::test]
async fn an_identity_providers_grant_works_only_at_its_audience() {
    let company = serve_in(Journal::new(), "company", "oauth = { clients = ['app'], id_tokens = ['id'] }");
    let script = format!("oauth = {{ clients = ['app', 'other'], identity_provider = '{}' }}", company.origin);
    let served = serve_in(company.journal.clone(), "docs", &script);
    let error = async |id_token: &str, audience: &str, client: &str| {
        let exchange = json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:id-jag",
            "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
            "subject_token": id_token, "audience": audience, "client_id": "app",
        });
        let grant = token(&company, exchange).await["access_token"].as_str().unwrap_or("none").to_owned();
        let kind = "urn:ietf:params:oauth:grant-type:jwt-bearer";
        token(&served, json!({ "grant_type": kind, "assertion": grant, "client_id": client })).await["error"].take()
    };
    assert_eq!(error("id", &served.origin, "app").await, Value::Null);
    assert_eq!(error("unknown", &served.origin, "app").await, "invalid_grant");
    assert_eq!(error("id", &company.origin, "app").await, "invalid_grant");
    assert_eq!(error("id", &served.origin, "other").await, "invalid_grant");
}
