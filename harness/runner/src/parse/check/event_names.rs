//! What the journal's kinds of event are called in a sentence.

const NAMES: &[(&str, &str)] = &[
    ("start", "start of a server"),
    ("launcher", "start of a launcher"),
    ("eof", "end of a server's input"),
    ("signal", "signal to a server"),
    ("stop", "end of a server's process"),
    ("received", "message from the host"),
    ("sent", "message from the server"),
    ("unreadable", "unreadable input"),
    ("malformed", "malformed message"),
    ("skipped", "skipped action of a mock"),
    ("tls", "TLS handshake"),
    ("proxy", "request to a proxy"),
    ("http", "HTTP request"),
    ("http_response", "HTTP response"),
    ("refused", "refused HTTP request"),
    ("stream_closed", "hang-up by the host"),
    ("bearer", "use of an access token"),
    ("oauth_metadata", "request for OAuth metadata"),
    ("oauth_register", "client registration"),
    ("oauth_authorize", "authorization request"),
    ("oauth_token", "token request"),
    ("oauth_revoke", "revocation request"),
    ("browser_opened", "opening of the browser"),
    ("browser_visit", "visit by the browser"),
    ("model_request", "request to the model"),
    ("model_aside", "side request to the model"),
    ("model_rejected", "refusal by the model API"),
    ("model_search", "tool search by the model"),
    ("model_found", "answer to a tool search"),
    ("model_handback", "end of a sub-agent"),
    ("model_call", "tool call by the model"),
    ("model_miss", "miss of a tool by the model"),
    ("model_result", "tool result for the model"),
];

pub(super) fn event_name(kind: &str) -> String {
    let name = NAMES.iter().find(|(known, _)| *known == kind);
    name.map_or_else(|| format!("`{kind}` event"), |(_, name)| (*name).to_owned())
}
