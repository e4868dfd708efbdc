//! The methods that MCP defines.

/// Every method that a client may send in some revision.
pub const CLIENT_METHODS: &[&str] = &[
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/result",
    "tasks/update",
    "tasks/cancel",
    "tasks/list",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/roots/list_changed",
];

/// Every method that a server may send in some revision.
pub const SERVER_METHODS: &[&str] = &[
    "ping",
    "roots/list",
    "elicitation/create",
    "sampling/createMessage",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/message",
    "notifications/elicitation/complete",
    "notifications/subscriptions/acknowledged",
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/tasks",
    "notifications/tasks/status",
];
