//! Requests on an open connection: budgets, cancellation, rounds of input, and paged lists.
//!
//! Results stay JSON. rmcp's typed calls would fail a whole list for one odd tool, and a call for one unknown block.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use rmcp::model::{
    CancelledNotificationParam, ClientRequest, CustomRequest, ErrorCode, RequestId, SubscriptionFilter,
    SubscriptionsListenRequest, SubscriptionsListenRequestParams,
};
use rmcp::service::{PeerRequestOptions, ServiceError};
use rmcp::{Peer, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::deadline::within;
use super::handler::RequestHandler;
use super::interceptor::Events;
use super::snapshot::{CallError, List, ServerInfo, ServerSnapshot, Tool};
use crate::failure::Failure;
use crate::json::Json;
use crate::lifetime::Tasks;
use crate::spec::{Budgets, Lists, ServerSpec};

const MAX_INPUT_ROUNDS: usize = 10;
const RESUBSCRIBE_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAGES: usize = 10_000;
/// How long a closing connection waits for its cancellations to go out.
const CANCELLATION_GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub(super) struct ClientSession {
    peer: Peer<RoleClient>,
    handler: Arc<RequestHandler>,
    pub(super) events: Events,
    cancellations: Tasks,
}

impl ClientSession {
    pub(super) fn new(peer: Peer<RoleClient>, handler: RequestHandler, events: Events) -> Self {
        Self { peer, handler: Arc::new(handler), events, cancellations: Tasks::default() }
    }

    pub(super) fn info(&self) -> Option<ServerInfo> {
        let server = self.peer.peer_info()?.server_info.clone();
        Some(server.map(|info| ServerInfo { name: info.name, version: info.version }).unwrap_or_default())
    }

    /// The lists that the dialect wants and the server declares.
    pub(super) fn lists(&self, wanted: Lists) -> Vec<List> {
        let Some(info) = self.peer.peer_info() else { return Vec::new() };
        let declared = &info.capabilities;
        [
            (List::Tools, declared.tools.is_some()),
            (List::Resources, declared.resources.is_some() && wanted == Lists::All),
            (List::Prompts, declared.prompts.is_some() && wanted == Lists::All),
        ]
        .into_iter()
        .filter_map(|(list, available)| available.then_some(list))
        .collect()
    }

    /// Since 2026-07-28 a server reports changed lists only to a client that asks.
    pub(super) async fn subscribe(&self, wanted: Lists) {
        let Some(info) = self.peer.peer_info().filter(|_| self.is_modern()) else { return };
        let declared = &info.capabilities;
        let mut filter = SubscriptionFilter::default();
        for list in self.lists(wanted) {
            let (asked, changes) = match list {
                List::Tools => {
                    (&mut filter.tools_list_changed, declared.tools.as_ref().and_then(|list| list.list_changed))
                }
                List::Resources => {
                    (&mut filter.resources_list_changed, declared.resources.as_ref().and_then(|list| list.list_changed))
                }
                List::Prompts => {
                    (&mut filter.prompts_list_changed, declared.prompts.as_ref().and_then(|list| list.list_changed))
                }
            };
            *asked = changes.filter(|&changes| changes);
        }
        if filter == SubscriptionFilter::default() {
            return;
        }
        let listen = SubscriptionsListenRequest::new(SubscriptionsListenRequestParams::new(filter));
        let listen = ClientRequest::SubscriptionsListenRequest(listen);
        let Ok(first) = self.peer.send_request_with_option(listen.clone(), Default::default()).await else { return };
        let session = self.clone();
        tokio::spawn(self.events.ended.clone().run_until_cancelled_owned(async move {
            let mut end = first.await_response().await;
            while end.as_ref().is_err_and(|error| session.lost_stream(error)) {
                sleep(RESUBSCRIBE_PAUSE).await;
                // Changes went unreported meanwhile.
                session.lists(wanted).into_iter().for_each(|list| session.events.mark_stale(list));
                end = session.peer.send_request(listen.clone()).await;
            }
        }));
    }

    fn is_modern(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }

    /// Whether one request's reply stream broke, rather than the connection.
    fn lost_stream(&self, error: &ServiceError) -> bool {
        matches!(error, ServiceError::TransportClosed) && !self.events.ended.is_cancelled()
    }

    /// Replaces one of the server's lists, under the startup budget.
    pub(super) async fn fetch(
        &self,
        list: List,
        spec: &ServerSpec,
        server: &mut ServerSnapshot,
    ) -> Result<(), Failure> {
        let (kind, key) = match list {
            List::Tools => ("tools", "name"),
            List::Resources => ("resources", "uri"),
            List::Prompts => ("prompts", "name"),
        };
        let (items, nameless) = match within(spec.budgets.startup, self.all_pages(kind, key)).await {
            // Servers often declare these two without serving them.
            Err(Failure::Rejected { code, .. })
                if list != List::Tools && ErrorCode(code) == ErrorCode::METHOD_NOT_FOUND =>
            {
                Default::default()
            }
            pages => pages?,
        };
        match list {
            List::Tools => {
                server.tools =
                    items.into_iter().map(|(name, definition)| Arc::new(Tool::parse(name, definition))).collect();
                server.skipped_tools = nameless;
            }
            List::Resources => server.resources = well_formed(items),
            List::Prompts => server.prompts = well_formed(items),
        }
        Ok(())
    }

    /// The items by their `key` member, and a remark for each that had none.
    async fn all_pages(&self, kind: &str, key: &str) -> Result<(IndexMap<String, Json>, Vec<String>), Failure> {
        let (mut items, mut nameless) = (IndexMap::new(), Vec::new());
        let mut cursors = HashSet::new();
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let mut page = self.request(&format!("{kind}/list"), params, None).await?;
            let Some(Value::Array(listed)) = page.get_mut(kind).map(Value::take) else {
                return Err(Failure::Protocol(format!("the result of {kind}/list has no `{kind}` array")));
            };
            for item in listed {
                match (item[key].as_str().filter(|name| !name.is_empty()).map(str::to_owned), item) {
                    (Some(name), Value::Object(item)) => drop(items.entry(name).or_insert(item)),
                    _ => nameless.push(format!("an entry of {kind}/list has no {key}")),
                }
            }
            match page["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({ "cursor": cursor }),
                _ => return Ok((items, nameless)),
            }
        }
        Err(Failure::Protocol(format!("{kind}/list has more than {MAX_PAGES} pages")))
    }

    /// A tool call, resource read or prompt fetch.
    pub(super) async fn call(&self, method: &str, params: Value, budgets: Budgets) -> Result<Value, CallError> {
        let rounds = self.with_input(method, params, budgets.idle);
        let outcome = match budgets.call {
            Some(limit) => timeout(limit, rounds).await.map_err(|_| Failure::TimedOut(limit))?,
            None => rounds.await,
        };
        outcome.map_err(|failure| match failure {
            Failure::TimedOut(idle) => CallError::Idle(idle),
            Failure::Unreachable(_) => {
                self.events.ended.cancel();
                failure.into()
            }
            other => other.into(),
        })
    }

    /// Repeats the request for as long as the server answers that it needs input.
    async fn with_input(&self, method: &str, params: Value, idle: Option<Duration>) -> Result<Value, Failure> {
        let mut next = params.clone();
        for _ in 0..MAX_INPUT_ROUNDS {
            let result = match self.request(method, next.clone(), idle).await {
                // 2026-07-28 cannot resume a reply stream, and has the client ask again instead.
                Err(error) if self.is_modern() && self.lost_stream(&error) => self.request(method, next, idle).await?,
                outcome => outcome?,
            };
            match result["resultType"].as_str() {
                None | Some("complete") => return Ok(result),
                Some("input_required") => {}
                Some(other) => return Err(Failure::Protocol(format!("the result type `{other}` is unknown"))),
            }
            next = params.clone();
            for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
                next["inputResponses"][key] = self.handler.answer(request)?;
            }
            if let Some(state) = result.get("requestState") {
                next["requestState"] = state.clone();
            }
        }
        Err(Failure::Protocol(format!("the server still asks for input after {MAX_INPUT_ROUNDS} rounds")))
    }

    /// One request, which is cancelled at the server if this future is dropped or `idle` passes without progress.
    async fn request(&self, method: &str, params: Value, idle: Option<Duration>) -> Result<Value, ServiceError> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let options = idle.map(|idle| PeerRequestOptions::with_timeout(idle).reset_timeout_on_progress());
        let handle = self.peer.send_request_with_option(request, options.unwrap_or_default()).await?;
        let mut unanswered = CancelOnDrop { session: self, id: Some(handle.id.clone()) };
        let result = handle.await_response().await;
        unanswered.id = None;
        Ok(json!(result?))
    }

    /// Lets pending cancellations go out, then fails whatever else is being sent.
    pub(super) async fn end(&self) {
        let _ = timeout(CANCELLATION_GRACE, self.cancellations.finished()).await;
        self.events.ended.cancel();
    }
}

fn well_formed<T: DeserializeOwned>(items: IndexMap<String, Json>) -> Vec<T> {
    items.into_values().filter_map(|item| serde_json::from_value(item.into()).ok()).collect()
}

struct CancelOnDrop<'a> {
    session: &'a ClientSession,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let peer = self.session.peer.clone();
            let params = CancelledNotificationParam::new(Some(id), Some("the host stopped waiting".to_owned()));
            self.session.cancellations.spawn(async move { peer.notify_cancelled(params).await.is_ok() });
        }
    }
}
