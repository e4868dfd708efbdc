//! Completion and logging.

use crate::*;

#[tokio::test]
async fn suggestions_begin_with_what_was_typed() {
    let served =
        serve("prompts = [{ name = 'a', arguments = ['town'] }]\ncompletions.town = ['Oslo', 'Bern', 'Osaka']");
    let declared = json_of(served.post(&initialize("2025-11-25"))).await;
    assert_eq!(declared["result"]["capabilities"]["completions"], json!({}));
    let params = json!({ "ref": { "type": "ref/prompt", "name": "a" }, "argument": { "name": "town", "value": "Os" } });
    let answer = served.session("2025-11-25").await.ask(&request(1, "completion/complete", params)).await;
    assert_eq!(answer["result"]["completion"], json!({ "values": ["Oslo", "Osaka"], "total": 2, "hasMore": false }));
}

#[tokio::test]
async fn log_messages_below_the_hosts_level_are_left_out() {
    let served = serve(
        "tools = ['a']\n[[rule]]\non = 'tools/call'\ndo = [{ log = 'calm' }, { log = { data = 'fire', level = 'error' } }]",
    );
    let session = served.session("2025-11-25").await;
    let mut stream = Events::open(session.post(&call(1, "a"))).await;
    assert_eq!(stream.message().await["params"], json!({ "level": "info", "data": "calm" }));

    let set_level = |id, level| request(id, "logging/setLevel", json!({ "level": level }));
    assert_eq!(session.ask(&set_level(2, "loud")).await["error"]["code"], -32602);
    assert_eq!(session.ask(&set_level(3, "warning")).await["result"], json!({}));
    let mut stream = Events::open(session.post(&call(4, "a"))).await;
    assert_eq!(stream.message().await["params"]["data"], "fire");
}
