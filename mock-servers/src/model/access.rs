//! How one host lets a model reach what it does not offer directly: deferred tools, tools in code, and sub-agents.

use std::sync::Arc;

use regex_lite::Regex;
use serde_json::Value;

/// The default describes a host that offers every tool directly, and has no sub-agents.
#[derive(Clone, Default)]
pub struct Access {
    /// The stages of one search, in order.
    pub search: Vec<SearchStage>,
    pub code: Option<Code>,
    pub delegation: Option<Delegation>,
    /// The call with which a turn must end, in place of a final text.
    pub finish: Option<HostCall>,
    /// Matches a passage that takes back the tools which it names, although requests still list them.
    pub withdrawn: Option<Regex>,
    /// A request whose latest messages match one of these is a side request.
    pub asides: Vec<Regex>,
}

/// Makes a call's arguments from named values.
pub type Template = Arc<dyn Fn(&[(&str, Value)]) -> Value + Send + Sync>;

/// A call of one of the host's own tools.
#[derive(Clone)]
pub struct HostCall {
    pub tool: String,
    pub arguments: Template,
}

#[derive(Clone)]
pub struct SearchStage {
    /// Its template gets `names`.
    pub call: HostCall,
    /// Finds what to search for: in the request at the first stage, and later in the results of the stage before.
    pub names: Option<Regex>,
    /// Joins the names into one string. Without it they are a list.
    pub separator: Option<String>,
    /// The most names that one call may hold.
    pub batch: usize,
    /// The host names every tool that it defers, so there is nothing to find when it names none.
    pub only_announced: bool,
}

#[derive(Clone)]
pub struct Code {
    /// Its template gets `name` and `arguments`.
    pub call: HostCall,
    /// Matches each function that the host describes, with the groups `name`, `description` and `schema`.
    pub definition: Regex,
}

#[derive(Clone)]
pub struct Delegation {
    /// Its template gets `task`.
    pub call: HostCall,
    /// The call returns before the sub-agent has finished.
    pub background: bool,
    /// The call with which a sub-agent must end, in place of a final text.
    pub finish: Option<HostCall>,
}
