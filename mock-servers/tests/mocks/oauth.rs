use hostcheck_mocks::{Authority, Browser, VisitError};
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
