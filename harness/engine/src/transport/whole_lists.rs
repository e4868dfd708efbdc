//! Keeps a list of tools as plain JSON where rmcp's types would drop the `execution` member of 2025-11-25.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{CustomResult, JsonRpcMessage, JsonRpcResponse, RequestId, ServerJsonRpcMessage, ServerResult};
use serde_json::Value;

/// The response in `frame`, if it lists tools that say whether they run as tasks.
pub(super) fn parse(frame: &[u8]) -> Option<ServerJsonRpcMessage> {
    let (id, result) = list_in(frame)?;
    Some(JsonRpcMessage::response(result, id))
}

fn list_in(frame: &[u8]) -> Option<(RequestId, ServerResult)> {
    let text = str::from_utf8(frame).ok().filter(|text| text.contains("\"taskSupport\""))?;
    let response: JsonRpcResponse<Value> = serde_json::from_str(text).ok()?;
    response.result["tools"]
        .is_array()
        .then(|| (response.id, ServerResult::CustomResult(CustomResult(response.result))))
}

/// Such lists from lines that rmcp's own transport reads.
#[derive(Clone, Default)]
pub(super) struct WholeLists(Arc<Mutex<HashMap<RequestId, ServerResult>>>);

impl WholeLists {
    /// A function to be shown all bytes, before rmcp reads them. It ignores lines over `limit`.
    pub(super) fn watcher(&self, limit: usize) -> impl FnMut(&[u8]) + use<> {
        let (lists, mut line) = (self.0.clone(), Vec::new());
        move |bytes| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                if line.len() <= limit {
                    line.extend_from_slice(piece);
                }
                if piece.ends_with(b"\n") {
                    lists.lock().unwrap_or_else(PoisonError::into_inner).extend(list_in(&std::mem::take(&mut line)));
                }
            }
        }
    }

    /// Puts the whole list back into the response that rmcp made of it.
    pub(super) fn restore(&self, mut message: ServerJsonRpcMessage) -> ServerJsonRpcMessage {
        if let JsonRpcMessage::Response(response) = &mut message
            && let Some(whole) = self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&response.id)
        {
            response.result = whole;
        }
        message
    }
}
