//! Sits between a channel and rmcp's service loop, to see messages in the order in which they arrive.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerNotification,
};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::snapshot::List;
use crate::failure::Failure;
use crate::transport::channel::Channel;

/// How long closing may take, as with the DELETE of an HTTP session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// What the interceptor reports to the owner of its connection.
#[derive(Debug, Clone, Default)]
pub(super) struct Events {
    /// The lists that the server has said are out of date.
    pub(super) stale: watch::Sender<Vec<List>>,
    /// How many entries have been taken off `stale`.
    refreshed: watch::Sender<usize>,
    /// Cancelled by either side once the connection is over.
    pub(super) ended: CancellationToken,
}

impl Events {
    /// Waits until the lists hold every change that has been reported so far.
    pub(super) async fn up_to_date(&self) {
        // Later changes do not count, since a server may report one with every list.
        let goal = *self.refreshed.borrow() + self.stale.borrow().len();
        self.ended.run_until_cancelled(self.refreshed.subscribe().wait_for(|count| *count >= goal)).await;
    }

    /// Takes the first list off `stale`.
    pub(super) fn mark_refreshed(&self) {
        self.stale.send_modify(|lists| drop(lists.drain(..1)));
        self.refreshed.send_modify(|count| *count += 1);
    }

    pub(super) fn mark_stale(&self, list: List) {
        // The first entry may be the one that is being fetched right now, too early to hold this change.
        self.stale.send_modify(|stale| {
            if !stale.iter().skip(1).any(|waiting| *waiting == list) {
                stale.push(list);
            }
        });
    }
}

pub(super) struct Interceptor {
    channel: Box<dyn Channel>,
    events: Events,
    probe: Probe,
}

/// rmcp waits a fixed 10 s for an answer to `server/discover`. The interceptor shortens that by answering in the
/// server's place.
enum Probe {
    Unwatched,
    Expected(Duration),
    Sent {
        id: RequestId,
        wait: Duration,
        deadline: Instant,
    },
    /// An answer may still come, and must not be taken for another request's.
    GivenUp(RequestId),
}

impl Interceptor {
    pub(super) fn new(channel: Box<dyn Channel>, events: Events, probe_wait: Option<Duration>) -> Self {
        Self { channel, events, probe: probe_wait.map_or(Probe::Unwatched, Probe::Expected) }
    }

    async fn next(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = match &self.probe {
                Probe::Sent { id, deadline, .. } => match timeout_at(*deadline, self.channel.receive()).await {
                    Ok(message) => message?,
                    Err(_) => {
                        let id = id.clone();
                        self.probe = Probe::GivenUp(id.clone());
                        return Some(JsonRpcMessage::error(ErrorData::invalid_request("no answer", None), Some(id)));
                    }
                },
                _ => self.channel.receive().await?,
            };
            let answered = match &message {
                JsonRpcMessage::Response(response) => Some(Some(&response.id)),
                JsonRpcMessage::Error(error) => Some(error.id.as_ref()),
                _ => None,
            };
            match (&self.probe, answered) {
                (Probe::GivenUp(id), Some(answered)) if answered.is_none_or(|answered| answered == id) => continue,
                (Probe::Sent { wait, .. }, Some(_)) => self.probe = Probe::Expected(*wait),
                _ => {}
            }
            return Some(message);
        }
    }
}

impl rmcp::transport::Transport<RoleClient> for Interceptor {
    type Error = Failure;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Failure>> + Send + 'static {
        if let (Probe::Expected(wait), JsonRpcMessage::Request(request)) = (&self.probe, &message)
            && matches!(request.request, ClientRequest::DiscoverRequest(_))
        {
            self.probe = Probe::Sent { id: request.id.clone(), wait: *wait, deadline: Instant::now() + *wait };
        }
        // rmcp lets unfinished sends delay its exit by seconds.
        let sent = self.events.ended.clone().run_until_cancelled_owned(self.channel.send(message));
        async { sent.await.unwrap_or(Err(Failure::Closed)) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.next().await;
        match &message {
            None => self.events.ended.cancel(),
            Some(JsonRpcMessage::Notification(notification)) => match notification.notification {
                ServerNotification::ToolListChangedNotification(_) => self.events.mark_stale(List::Tools),
                ServerNotification::ResourceListChangedNotification(_) => self.events.mark_stale(List::Resources),
                ServerNotification::PromptListChangedNotification(_) => self.events.mark_stale(List::Prompts),
                _ => {}
            },
            Some(_) => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), Failure> {
        let _ = timeout(CLOSE_TIMEOUT, self.channel.close()).await;
        Ok(())
    }
}
