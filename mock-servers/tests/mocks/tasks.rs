//! Tasks of 2025-11-25. Those of the extension are in `modern`.

use crate::*;

fn about_task(id: u32, method: &str) -> Value {
    request(id, method, json!({ "taskId": "task-1" }))
}

fn call_as_task(id: u32) -> Value {
    request(id, "tools/call", json!({ "name": "a", "task": {} }))
}

#[tokio::test]
async fn the_result_waits_for_the_work_and_names_its_task() {
    let served = serve("tools = [{ name = 'a', text = 'done', task.ms = 300 }]");
    let session = served.session("2025-11-25").await;
    assert_eq!(session.ask(&call(1, "a")).await["error"]["code"], -32601);
    assert_eq!(session.ask(&call_as_task(2)).await["result"]["task"]["status"], "working");
    let result = &session.ask(&about_task(3, "tasks/result")).await["result"];
    assert_eq!(result["content"][0]["text"], "done");
    assert_eq!(result["_meta"]["io.modelcontextprotocol/related-task"]["taskId"], "task-1");
    assert_eq!(session.ask(&about_task(4, "tasks/get")).await["result"]["status"], "completed");
    assert_eq!(session.ask(&about_task(5, "tasks/cancel")).await["error"]["code"], -32602);

    let earlier = served.session("2025-06-18").await.ask(&call(1, "a")).await;
    assert_eq!(earlier["result"]["content"][0]["text"], "done");
}

#[tokio::test]
async fn a_cancelled_task_stays_cancelled() {
    let served = serve("tools = [{ name = 'a', task.ms = 600000 }]");
    let session = served.session("2025-11-25").await;
    assert_eq!(session.ask(&about_task(1, "tasks/get")).await["error"]["code"], -32602);
    session.ask(&call_as_task(2)).await;
    assert_eq!(session.ask(&about_task(3, "tasks/cancel")).await["result"]["status"], "cancelled");
    assert_eq!(session.ask(&about_task(4, "tasks/get")).await["result"]["status"], "cancelled");
    assert_eq!(session.ask(&about_task(5, "tasks/result")).await["error"]["code"], -32603);
}

#[tokio::test]
async fn a_forgotten_task_is_neither_listed_nor_got() {
    let served = serve("tools = [{ name = 'a', task = { ms = 600000, forget = true } }]");
    let session = served.session("2025-11-25").await;
    session.ask(&call_as_task(1)).await;
    assert_eq!(session.ask(&request(2, "tasks/list", json!({}))).await["result"]["tasks"][0]["taskId"], "task-1");
    assert_eq!(session.ask(&about_task(3, "tasks/cancel")).await["result"]["status"], "cancelled");
    assert_eq!(session.ask(&request(4, "tasks/list", json!({}))).await["result"]["tasks"], json!([]));
    assert_eq!(session.ask(&about_task(5, "tasks/get")).await["error"]["code"], -32602);
}
