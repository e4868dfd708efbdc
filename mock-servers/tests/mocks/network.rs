//! The proxy, and TLS.

use hostcheck_mocks::{Authority, Listener, PROXIED_NAME};
use reqwest::{Certificate, Client, ClientBuilder, Identity, Proxy};
use serde_json::json;

use crate::{Served, client, field, initialize, serve};

/// Also returns the port on which it serves TLS.
fn serve_tls(script: &str, authority: &Authority) -> (Served, u16) {
    let (served, listener) = (serve(script), Listener::bind().unwrap());
    let port = listener.port();
    served.mock.serve_http(listener, Some(authority));
    (served, port)
}

fn trusting(authority: &Authority) -> ClientBuilder {
    // The first client chooses the provider of cryptography.
    client();
    let root = Certificate::from_pem(authority.certificate_pem().as_bytes()).unwrap();
    Client::builder().no_proxy().tls_certs_only([root])
}

/// The status of the answer to `initialize`, or the error with all its causes.
async fn connect(client: ClientBuilder, origin: &str) -> Result<u16, String> {
    let request = client.build().unwrap().post(format!("{origin}/mcp")).json(&initialize("2025-11-25"));
    request.send().await.map(|response| response.status().as_u16()).map_err(|error| format!("{error:?}"))
}

#[tokio::test]
async fn each_bad_certificate_has_only_its_own_fault() {
    let authority = Authority::new().unwrap();
    for (kind, cause) in [("expired", "Expired"), ("misnamed", "NotValidForName"), ("untrusted", "UnknownIssuer")] {
        let (served, port) = serve_tls(&format!("http.tls.certificate = '{kind}'"), &authority);
        let origin = format!("https://127.0.0.1:{port}");
        let error = connect(trusting(&authority), &origin).await.unwrap_err();
        assert!(error.contains(cause), "{kind}: {error}");
        served.mock.settle().await;
        assert!(field(&served.journal, "tls", "error")[0].is_string());
        assert_eq!(connect(trusting(&authority).tls_danger_accept_invalid_certs(true), &origin).await, Ok(200));
    }
}

#[tokio::test]
async fn a_mock_speaks_its_one_version_and_demands_a_client_certificate() {
    let authority = Authority::new().unwrap();
    let identity = authority.client_certificate_pem() + &authority.client_key_pem();
    for version in ["1.2", "1.3"] {
        let (served, port) =
            serve_tls(&format!("http.tls = {{ version = '{version}', client_certificate = true }}"), &authority);
        let origin = format!("https://localhost:{port}");
        let identified = trusting(&authority).identity(Identity::from_pem(identity.as_bytes()).unwrap());
        assert_eq!(connect(identified, &origin).await, Ok(200));
        assert!(connect(trusting(&authority), &origin).await.is_err());
        served.mock.settle().await;
        assert_eq!(field(&served.journal, "tls", "version"), json!([version, null]));
        assert_eq!(field(&served.journal, "tls", "client_certificate"), json!([true, false]));
    }
}

#[tokio::test]
async fn the_proxy_tunnels_and_forwards_for_those_who_know_its_password() {
    let authority = Authority::new().unwrap();
    let (docs, tls_port) = serve_tls("", &authority);
    let proxy = serve("http.proxy.login = { user = 'tester', password = 'right' }");
    let with = |password| trusting(&authority).proxy(Proxy::all(&proxy.origin).unwrap().basic_auth("tester", password));
    let (secure, plain) =
        (format!("https://{PROXIED_NAME}:{tls_port}"), docs.origin.replace("127.0.0.1", PROXIED_NAME));

    assert_eq!(connect(with("right"), &secure).await, Ok(200));
    assert_eq!(connect(with("right"), &plain).await, Ok(200));
    assert!(connect(with("wrong"), &secure).await.is_err());
    assert_eq!(connect(with("wrong"), &plain).await, Ok(407));
    assert_eq!(connect(with("right"), "http://elsewhere.invalid").await, Ok(403));

    assert_eq!(field(&proxy.journal, "proxy", "method"), json!(["CONNECT", "POST", "CONNECT", "POST", "POST"]));
    assert_eq!(field(&proxy.journal, "proxy", "refused"), json!([null, null, 407, 407, 403]));
    assert_eq!(field(&docs.journal, "http", "tls"), json!([true, false]));
    assert!(!field(&docs.journal, "http", "headers").to_string().contains("proxy-"));
}
