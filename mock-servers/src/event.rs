//! What the mocks record. Scenarios match on the JSON form, which `docs/mocks.md` lists.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// HTTP headers by lower-case name. Repeated headers are joined with `, `.
pub type Headers = BTreeMap<String, String>;

/// Query or form parameters, decoded.
pub type Parameters = BTreeMap<String, String>;

/// One thing that a mock, the model or the browser saw or did.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    /// A stdio process started. Instances count from 1, and `args` leaves out `argv[0]`.
    Start { instance: u32, pid: u32, args: Vec<String>, env: BTreeMap<String, String>, cwd: String },
    /// The host's child is a launcher, which now starts the server.
    Launcher { pid: u32 },
    /// The host closed the process's stdin.
    Eof { instance: u32 },
    /// The process got `TERM`, `INT` or `HUP`.
    Signal { instance: u32, name: String },
    /// The process is gone.
    Stop { instance: u32, cause: StopCause, code: Option<i32> },
    /// A well-formed message reached the MCP server.
    Received {
        connection: u32,
        transport: Transport,
        message: Value,
        headers: Headers,
        framing: Option<Frame>,
        /// For a response or a cancellation, the method of the request whose id it names.
        about: Option<String>,
    },
    /// The MCP server sent a message.
    Sent {
        connection: u32,
        message: Value,
        /// For a response, the method of the request.
        about: Option<String>,
    },
    /// Bytes on stdin that are not in the mock's framing.
    Unreadable { connection: u32, text: String, looks_like: Option<Frame> },
    /// A framed message that is not valid JSON-RPC or MCP.
    Malformed { problem: String, text: String },
    /// A scripted action did not apply, such as a request for a capability that the host lacks.
    Skipped { connection: u32, reason: String },
    /// A TLS handshake ended. One that succeeds is recorded only by a mock with `http.tls`.
    Tls { version: Option<TlsVersion>, client_certificate: bool, error: Option<String> },
    /// A request reached a proxy. `target` is the host and port asked for, and `refused` the status of a refusal.
    Proxy { method: String, target: String, headers: Headers, refused: Option<u16> },
    /// An HTTP request arrived. Requests count from 1.
    Http {
        request: u32,
        method: String,
        path: String,
        query: Parameters,
        headers: Headers,
        /// True on the MCP endpoints.
        mcp: bool,
        /// The JSON-RPC method in the body.
        rpc: Option<String>,
        tls: bool,
    },
    /// The mock began its answer to an HTTP request.
    HttpResponse { request: u32, method: String, path: String, rpc: Option<String>, status: u16 },
    /// The mock's own checks turned an HTTP request away before it reached the MCP server.
    Refused { request: u32, status: u16, reason: String, message: Option<Value> },
    /// The host hung up on a stream, a WebSocket or a request that was not fully answered.
    StreamClosed { request: u32, method: String, path: String, rpc: Option<String> },
    /// The host presented an access token to an MCP endpoint. `token` counts the tokens issued, from 1.
    Bearer { token: Option<u32>, issued_by: Option<String>, accepted: bool, rpc: Option<String> },
    /// The host asked for a metadata document.
    OauthMetadata { document: Document, path: String, found: bool },
    /// Dynamic client registration.
    OauthRegister { metadata: Value, client_id: Option<String>, error: Option<String> },
    /// An authorization request.
    OauthAuthorize { params: Parameters, scopes: Vec<String>, error: Option<String> },
    /// A token request.
    OauthToken { params: Parameters, client_auth: ClientAuth, token: Option<u32>, error: Option<String> },
    /// A revocation request, and the kind of token that it named.
    OauthRevoke { params: Parameters, revoked: Option<TokenKind> },
    /// The host ran the browser's command.
    BrowserOpened { url: String },
    /// The browser finished a visit.
    BrowserVisit { url: String, callback: Option<String>, status: Option<u16>, error: Option<String> },
    /// The host asked the model for the next step of a conversation. `tools` includes those that a search found.
    ModelRequest {
        #[serde(default = "main_conversation")]
        conversation: String,
        api: Api,
        tools: Vec<OfferedTool>,
        text: String,
    },
    /// A request outside every conversation, such as for a title or a token count, or one that serves a server.
    ModelAside(Aside),
    /// The model refused a request, as a real provider would.
    ModelRejected { reason: String },
    /// The model used the host's tool search, which is no call of its script.
    ModelSearch { conversation: String, name: String, arguments: Value },
    /// The host answered a search.
    ModelFound { conversation: String, text: String, is_error: Option<bool> },
    /// The model made the call at this place in the conversation's script, counted from 0.
    ModelCall {
        #[serde(default = "main_conversation")]
        conversation: String,
        index: usize,
        name: String,
        id: String,
        arguments: Value,
    },
    /// The wanted tool was not offered.
    ModelMiss {
        #[serde(default = "main_conversation")]
        conversation: String,
        index: usize,
        mock: Option<String>,
        tool: Option<String>,
    },
    /// The host returned a call's result. `is_error` is absent where the API has no such flag.
    ModelResult {
        #[serde(default = "main_conversation")]
        conversation: String,
        index: usize,
        text: String,
        is_error: Option<bool>,
        media: Vec<String>,
    },
    /// The model gave a sub-agent its final answer.
    ModelHandback { conversation: String },
    /// The model gave the main conversation's turn its final answer.
    ModelDone {},
}

/// The conversation that the user's prompt opens. Its sub-agents are `agent-1`, `agent-2` and so on.
pub const MAIN_CONVERSATION: &str = "main";

fn main_conversation() -> String {
    MAIN_CONVERSATION.to_owned()
}

/// What a request outside every conversation asked of the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Aside {
    pub path: String,
    /// The start of its last message.
    pub text: String,
    /// The end of the text before that message.
    pub earlier: String,
    pub model: Option<String>,
    pub max_tokens: Option<u64>,
    /// The names of the tools that it offers.
    pub tools: Vec<String>,
    pub tool_choice: ToolChoice,
}

/// Whether a request lets the model call tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    /// It must call one.
    Required,
    /// It must call the one that the request names.
    Named,
}

/// A tool as the model was shown it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OfferedTool {
    /// `<namespace>__<name>` for a tool in a namespace.
    pub name: String,
    pub namespace: Option<String>,
    /// The mock that it came from.
    pub mock: Option<String>,
    /// Its name on that mock.
    pub tool: Option<String>,
    pub description: String,
    /// A string where the host describes the arguments in code.
    pub schema: Value,
    #[serde(default)]
    pub route: Route,
}

impl OfferedTool {
    /// Its name without the namespace.
    pub fn own_name(&self) -> &str {
        let namespace = self.namespace.as_ref();
        namespace.and_then(|it| self.name.strip_prefix(it)?.strip_prefix("__")).unwrap_or(&self.name)
    }
}

/// How the model reaches a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    #[default]
    Direct,
    /// The host defers it until a search has found it.
    Search,
    /// It is a function for the code that the host runs.
    Code,
}

/// Why a stdio process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    /// It finished by itself after its stdin was closed.
    Eof,
    /// Its script said so.
    Script,
    /// It died of a signal that it reported.
    Signal,
    /// It vanished, as under `SIGKILL`.
    Killed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
    Ws,
    Tcp,
}

/// How one message was framed on stdio.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    Line,
    ContentLength,
}

/// A model provider's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

/// An OAuth metadata document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Document {
    Resource,
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsVersion {
    #[serde(rename = "1.2")]
    V1_2,
    #[serde(rename = "1.3")]
    V1_3,
}

/// How a client proves itself to the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    None,
    ClientSecretBasic,
    ClientSecretPost,
    PrivateKeyJwt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Access,
    Refresh,
}
