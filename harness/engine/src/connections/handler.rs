//! The host's answers to a server's requests, whether sent as requests or, since 2026-07-28, inside a result.

use rmcp::model::{ClientConfig, ClientResult, CustomResult, ErrorCode, ErrorData, ServerNotification, ServerRequest};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use super::served_tasks::{RELATED_TASK, ServedTasks};
use crate::failure::Failure;
use crate::json::Json;
use crate::kept;
use crate::spec::{Client, Elicitation};

const SAMPLE: &str = "sampling/createMessage";
/// The code with which a host turns a sampling request down.
const SAMPLING_REJECTED: ErrorCode = ErrorCode(-1);

#[derive(Debug, Clone)]
pub(super) struct RequestHandler {
    client: Client,
    config: ClientConfig,
    /// Each call that is under way holds a receiver.
    open_calls: watch::Sender<()>,
    tasks: ServedTasks,
}

impl RequestHandler {
    pub(super) fn new(client: &Client) -> Result<Self, Failure> {
        let mut config = json!({
            "protocolVersion": client.protocol,
            "capabilities": client.capabilities,
            "clientInfo": { "name": client.name, "version": client.version },
        });
        if client.sampler.is_some() {
            config["capabilities"]["sampling"] = json!({ "tools": {} });
            let requests = json!({ "sampling": { "createMessage": {} } });
            config["capabilities"]["tasks"] = json!({ "list": {}, "cancel": {}, "requests": requests });
        }
        let config = serde_json::from_value(config).map_err(|error| Failure::Protocol(error.to_string()))?;
        Ok(Self { client: client.clone(), config, open_calls: watch::Sender::default(), tasks: ServedTasks::default() })
    }

    /// Until this is dropped, the server may use the model: the user has approved the call that it is serving.
    pub(super) fn open_call(&self) -> watch::Receiver<()> {
        self.open_calls.subscribe()
    }

    pub(super) fn declares_tasks(&self) -> bool {
        self.config.capabilities.supports_tasks()
    }

    /// The result for `request`, an object with `method` and `params`. Only declared capabilities are served.
    pub(super) async fn answer(&self, request: &Value) -> Result<Value, ErrorData> {
        let declared = &self.config.capabilities;
        let params = &request["params"];
        let runs_tasks = self.client.sampler.is_some();
        match (request["method"].as_str().unwrap_or_default(), &declared.elicitation) {
            ("ping", _) => Ok(json!({})),
            ("roots/list", _) if declared.roots.is_some() => {
                let uris = self.client.roots.iter().filter_map(|root| Url::from_file_path(root).ok());
                Ok(json!({ "roots": uris.map(|uri| json!({ "uri": uri.as_str() })).collect::<Vec<_>>() }))
            }
            ("elicitation/create", Some(modes)) => match params["mode"].as_str().unwrap_or("form") {
                "form" if modes.supports_form() => Ok(self.fill_form(&params["requestedSchema"])),
                "url" if modes.supports_url() => Ok(json!({ "action": "decline" })),
                mode => Err(ErrorData::invalid_params(format!("elicitation mode `{mode}` was not declared"), None)),
            },
            (SAMPLE, _) if let Some(sampler) = &self.client.sampler => {
                if self.open_calls.is_closed() {
                    return Err(ErrorData::new(SAMPLING_REJECTED, "sampling is served only during a call", None));
                }
                sampler.answer(params).await
            }
            ("tasks/get", _) if runs_tasks => self.tasks.get(params),
            ("tasks/result", _) if runs_tasks => self.tasks.result(params).await,
            ("tasks/cancel", _) if runs_tasks => self.tasks.cancel(params),
            ("tasks/list", _) if runs_tasks => self.tasks.list(params),
            (method, _) => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("Method not found: {method}"), None))
            }
        }
    }

    fn fill_form(&self, schema: &Value) -> Value {
        match self.client.elicitation {
            Elicitation::Decline => json!({ "action": "decline" }),
            Elicitation::AcceptDefaults => {
                let fields = schema["properties"].as_object().into_iter().flatten();
                let content: Json =
                    fields.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect();
                json!({ "action": "accept", "content": content })
            }
        }
    }
}

impl Service<RoleClient> for RequestHandler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let may_be_task = request.method() == SAMPLE && self.client.sampler.is_some();
        let (handler, request) = (self.clone(), json!(request));
        let work = async move { handler.answer(&request).await };
        let mut result = match context.meta.get(kept::TASK).filter(|_| may_be_task) {
            Some(asked) => self.tasks.begin(asked, work)?,
            None => work.await?,
        };
        if let Some(task) = context.meta.get(RELATED_TASK) {
            result["_meta"] = json!({ RELATED_TASK: task });
        }
        Ok(ClientResult::CustomResult(CustomResult(result)))
    }

    /// The notifications that matter are picked up by [`super::interceptor::Interceptor`].
    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }
}
