//! A second try for exchanges that change nothing on the server, so that one passing fault does not cost a connection.

use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage};

use super::endpoint::ExchangeError;
use crate::failure::Failure;

const PAUSE: Duration = Duration::from_millis(200);

/// Runs the `exchange` that sends `message`, with a second try if the message is safe to repeat.
pub(super) async fn if_repeatable<T, E, F>(message: &ClientJsonRpcMessage, exchange: impl Fn() -> F) -> Result<T, E>
where
    E: MayPass,
    F: Future<Output = Result<T, E>>,
{
    if is_repeatable(message) { once_more(exchange).await } else { exchange().await }
}

/// Whether the message belongs to the handshake or asks for a list.
fn is_repeatable(message: &ClientJsonRpcMessage) -> bool {
    match message {
        JsonRpcMessage::Request(request) => {
            let method = request.request.method();
            method == "initialize" || method.ends_with("/list")
        }
        JsonRpcMessage::Notification(notification) => {
            matches!(notification.notification, ClientNotification::InitializedNotification(_))
        }
        _ => false,
    }
}

/// Runs `exchange`, and once more if its connection broke or a gateway could not serve it.
pub(super) async fn once_more<T, E, F>(exchange: impl Fn() -> F) -> Result<T, E>
where
    E: MayPass,
    F: Future<Output = Result<T, E>>,
{
    match exchange().await {
        Err(error) if error.may_pass() => {}
        outcome => return outcome,
    }
    tokio::time::sleep(PAUSE).await;
    exchange().await
}

pub(super) trait MayPass {
    fn may_pass(&self) -> bool;
}

impl MayPass for Failure {
    fn may_pass(&self) -> bool {
        matches!(self, Self::Closed | Self::Http { status: 502..=504, .. })
    }
}

impl MayPass for ExchangeError {
    fn may_pass(&self) -> bool {
        matches!(self, Self::Failed(failure) if failure.may_pass())
    }
}
