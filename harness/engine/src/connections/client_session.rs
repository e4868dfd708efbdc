//! Requests on an open connection: cancellation, subscriptions and paged lists.
//!
//! Results stay JSON. rmcp's typed calls would fail a whole list for one odd tool, and a call for one unknown block.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use rmcp::model::{
    CancelledNotificationParam, ClientRequest, CustomRequest, ErrorCode, ProtocolVersion, RequestId,
    SubscriptionFilter, SubscriptionsListenRequest, SubscriptionsListenRequestParams,
};
use rmcp::service::{PeerRequestOptions, ServiceError};
use rmcp::{Peer, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::deadline::within;
use super::handler::RequestHandler;
use super::interceptor::Events;
use super::snapshot::{Lifetime, List, ServerInfo, ServerSnapshot, Tool};
use crate::backoff::Backoff;
use crate::failure::Failure;
use crate::json::Json;
use crate::lifetime::Tasks;
use crate::spec::{Lists, ServerSpec};

const MAX_PAGES: usize = 10_000;
/// How long a closing connection waits for its cancellations to go out.
const CANCELLATION_GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub(super) struct ClientSession {
    peer: Peer<RoleClient>,
    pub(super) handler: Arc<RequestHandler>,
    pub(super) events: Events,
    pub(super) cancellations: Tasks,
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
            let mut backoff = Backoff::default();
            while end.as_ref().is_err_and(|error| session.lost_stream(error)) {
                sleep(backoff.next_pause()).await;
                // Changes went unreported meanwhile.
                session.lists(wanted).into_iter().for_each(|list| session.events.mark_stale(list));
                end = session.peer.send_request(listen.clone()).await;
            }
        }));
    }

    /// Whether a tool call may ask to be run as a task, as 2025-11-25 has it.
    pub(super) fn takes_task_calls(&self) -> bool {
        let declared = |tasks: &Value| tasks["requests"]["tools"].get("call").is_some();
        let info = self.peer.peer_info().filter(|info| info.protocol_version == ProtocolVersion::V_2025_11_25);
        info.is_some_and(|info| info.capabilities.extra.get("tasks").is_some_and(declared))
    }

    pub(super) fn revision(&self) -> Option<ProtocolVersion> {
        Some(self.peer.peer_info()?.protocol_version.clone())
    }

    pub(super) fn is_modern(&self) -> bool {
        self.revision().is_some_and(|revision| !revision.has_initialize())
    }

    /// Whether one request's reply stream broke, rather than the connection.
    pub(super) fn lost_stream(&self, error: &ServiceError) -> bool {
        matches!(error, ServiceError::TransportClosed) && !self.events.ended.is_cancelled()
    }

    /// Replaces one of the server's lists, under the startup budget.
    pub(super) async fn fetch(
        &self,
        list: List,
        spec: &ServerSpec,
        server: &mut ServerSnapshot,
    ) -> Result<(), Failure> {
        let pages = match list {
            List::Tools => self.all_pages("tools/list", "tools", "name"),
            List::Resources => self.all_pages("resources/list", "resources", "uri"),
            List::Prompts => self.all_pages("prompts/list", "prompts", "name"),
        };
        let Pages { items, nameless, ttl } = match within(spec.budgets.startup, pages).await {
            // Servers often declare these two without serving them.
            Err(Failure::Rejected { code, .. })
                if list != List::Tools && ErrorCode(code) == ErrorCode::METHOD_NOT_FOUND =>
            {
                Default::default()
            }
            pages => pages?,
        };
        if self.is_modern() {
            server.lifetimes.insert(list, Lifetime { received: Instant::now(), ttl: ttl.unwrap_or_default() });
        }
        match list {
            List::Tools => {
                let tools = items.into_iter().map(|(name, definition)| Tool::parse(name, definition));
                server.tools = tools.filter(Tool::is_for_model).map(Arc::new).collect();
                server.skipped_tools = nameless;
            }
            List::Resources => server.resources = well_formed(items),
            List::Prompts => server.prompts = well_formed(items),
        }
        Ok(())
    }

    pub(super) async fn resource_templates(&self) -> Result<Vec<Value>, Failure> {
        let pages = self.all_pages("resources/templates/list", "resourceTemplates", "uriTemplate").await?;
        Ok(pages.items.into_values().map(Value::from).collect())
    }

    /// Items stand under `kind`, and are told apart by `key`. If a cursor is refused, the list is begun once more.
    async fn all_pages(&self, method: &str, kind: &str, key: &str) -> Result<Pages, Failure> {
        let (mut pages, mut cursors) = (Pages::default(), HashSet::new());
        let (mut params, mut has_restarted) = (json!({}), false);
        for _ in 0..MAX_PAGES {
            let mut page = match self.request(method, params, None).await {
                Err(ServiceError::McpError(_)) if !cursors.is_empty() && !has_restarted => {
                    (pages, cursors, params, has_restarted) = (Pages::default(), HashSet::new(), json!({}), true);
                    continue;
                }
                page => page?,
            };
            let ttl = Duration::from_millis(page["ttlMs"].as_u64().unwrap_or(0));
            pages.ttl = Some(pages.ttl.map_or(ttl, |shortest| shortest.min(ttl)));
            let Some(Value::Array(listed)) = page.get_mut(kind).map(Value::take) else {
                return Err(Failure::Protocol(format!("the result of {method} has no `{kind}` array")));
            };
            for item in listed {
                match (item[key].as_str().filter(|name| !name.is_empty()).map(str::to_owned), item) {
                    (Some(name), Value::Object(item)) => drop(pages.items.entry(name).or_insert(item)),
                    _ => pages.nameless.push(format!("an entry of {method} has no {key}")),
                }
            }
            match page["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({ "cursor": cursor }),
                _ => return Ok(pages),
            }
        }
        Err(Failure::Protocol(format!("{method} has more than {MAX_PAGES} pages")))
    }

    /// One request, which is cancelled at the server if this future is dropped or `idle` passes without progress.
    pub(super) async fn request(
        &self,
        method: &str,
        params: Value,
        idle: Option<Duration>,
    ) -> Result<Value, ServiceError> {
        // A request for a task is cancelled through its task alone.
        let is_cancellable = params.get("task").is_none();
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let options = idle.map(|idle| PeerRequestOptions::with_timeout(idle).reset_timeout_on_progress());
        let handle = self.peer.send_request_with_option(request, options.unwrap_or_default()).await?;
        let mut unanswered = CancelOnDrop { session: self, id: is_cancellable.then(|| handle.id.clone()) };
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

#[derive(Default)]
struct Pages {
    items: IndexMap<String, Json>,
    /// A remark for each item that had no name.
    nameless: Vec<String>,
    /// The shortest time to live among the pages.
    ttl: Option<Duration>,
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
