//! The notifications and requests that a mock sends, in the form that the host's revision needs.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::Exchange;
use crate::mcp::message::{self, META_CAPABILITIES, META_LOG_LEVEL, META_SUBSCRIPTION};
use crate::mcp::server::Subscription;
use crate::mcp::session::Ending;
use crate::script::action::{Notify, Request};
use crate::script::log::{Level, Log};
use crate::util::object;

/// The notifications that 2026-07-28 sends only to subscribers, with the filter key that asks for each.
const SUBSCRIBED: [(&str, &str); 4] = [
    ("notifications/tools/list_changed", "toolsListChanged"),
    ("notifications/prompts/list_changed", "promptsListChanged"),
    ("notifications/resources/list_changed", "resourcesListChanged"),
    ("notifications/resources/updated", "resourceSubscriptions"),
];

impl Exchange {
    pub(super) fn notify(&mut self, notify: &Notify) {
        let message = message::call(&notify.method, notify.params.as_ref().map(|params| self.tokens().json(params)));
        let Some((_, key)) = SUBSCRIBED.iter().find(|(method, _)| self.modern && *method == notify.method) else {
            return self.send_unsolicited(message, notify.standalone);
        };
        let wants = |filter: &Value| match &filter[key] {
            Value::Array(uris) => uris.contains(&message["params"]["uri"]),
            wanted => wanted == true,
        };
        let subscribers: Vec<_> = (self.server.state().subscriptions.iter())
            .filter(|open| open.route.sender.is_open() && wants(&open.filter))
            .map(|open| (open.route.clone(), open.id.clone()))
            .collect();
        if subscribers.is_empty() {
            self.skip(format!("the host did not subscribe to {}", notify.method));
        }
        for (route, id) in subscribers {
            let mut message = message.clone();
            let mut params = message["params"].as_object().cloned().unwrap_or_default();
            params.insert("_meta".to_owned(), json!({ META_SUBSCRIPTION: id }));
            message["params"] = params.into();
            self.send_on(route, message);
        }
    }

    pub(super) fn subscribe(&mut self) {
        let (id, filter) = (self.id().cloned().unwrap_or_default(), self.params()["notifications"].clone());
        let params = json!({ "_meta": { META_SUBSCRIPTION: id }, "notifications": filter });
        self.send(message::call("notifications/subscriptions/acknowledged", Some(params)));
        let subscription = Subscription { connection: self.session.number, id, filter, route: self.route.clone() };
        self.server.state().subscriptions.push(subscription);
    }

    pub(super) async fn request(&mut self, place: usize, request: &Request) -> Ending {
        let method = request.method.as_str();
        let capabilities = match self.message.as_ref().and_then(|message| message.meta(META_CAPABILITIES)) {
            Some(stated) if self.modern => stated.clone(),
            _ => self.session.state().capabilities.clone(),
        };
        let capability = method.split('/').next().filter(|name| ["roots", "elicitation", "sampling"].contains(name));
        if let Some(missing) = capability.filter(|name| !request.force && capabilities.get(name).is_none()) {
            return self.skip(format!("the host did not declare {missing}"));
        }
        let params = request.params.as_ref().map(|params| self.tokens().json(params));
        if self.modern {
            if capability.is_none() || self.id().is_none() {
                return self.skip(format!("since 2026-07-28 a server cannot send {method} here"));
            }
            let input = object([("method", Some(method.into())), ("params", params)]);
            let state = format!("after-action-{}", place + 1);
            let result =
                json!({ "resultType": "input_required", "inputRequests": { "input": input }, "requestState": state });
            self.respond(|_| Ok(result));
            return Ending::Stopped;
        }
        let id = request.id.as_ref().map(|id| self.tokens().json(id));
        self.ask(&Request { params, id, ..request.clone() }).await.map_or(Ending::Stopped, |_| Ending::Done)
    }

    /// Sends a request as it is. Gives the response, `null` if that is not waited for, or nothing if the host has gone.
    pub(super) async fn ask(&mut self, request: &Request) -> Option<Value> {
        let mut message = message::call(&request.method, request.params.clone());
        let (id, response) = self.session.ask(&request.method, request.id.clone());
        message["id"] = id;
        self.send_unsolicited(message, request.standalone);
        if !request.wait {
            return Some(Value::Null);
        }
        self.flush();
        self.session.input_closed.run_until_cancelled(response).await.map(Result::unwrap_or_default)
    }

    /// Since 2026-07-28 a request gets log messages only if it names a level.
    pub(super) fn log(&mut self, Log { data, level, logger }: &Log) {
        let least = match self.modern {
            true => Level::deserialize(&self.params()["_meta"][META_LOG_LEVEL]).ok(),
            false => self.session.state().log_level.or(Some(Level::Debug)),
        };
        if least.is_none_or(|least| *level < least) {
            self.skip("the host did not ask for log messages of this level".to_owned());
            return;
        }
        let (logger, data) = (logger.as_deref().map(Value::from), self.tokens().json(data));
        let params = object([("level", Some(json!(level))), ("logger", logger), ("data", Some(data))]);
        self.send_unsolicited(message::call("notifications/message", Some(params)), false);
    }

    pub(super) async fn progress(&mut self, count: u32, every_ms: u64) {
        let token = self.params()["_meta"].get("progressToken").cloned();
        if token.is_none() {
            self.skip("the request carried no progress token".to_owned());
        }
        for step in 1..=count {
            // Even a sleep of no time waits for the timer's next tick, which would make a trickle of a flood.
            if every_ms > 0 {
                tokio::time::sleep(Duration::from_millis(every_ms)).await;
            }
            if let Some(token) = &token {
                let params = json!({ "progressToken": token, "progress": step, "total": count });
                self.send(message::call("notifications/progress", Some(params)));
            }
        }
    }
}
