//! The first things to try of an adapter, each of which builds on the one before.

use crate::parse::adapter::{Adapter, CommandName};

pub const STARTS: &str = "starts";
const CALL: &str = "turn.calls = [{ mock = 'probe', tool = 'echo' }]";

pub struct Stage {
    pub name: &'static str,
    /// What to change when it fails.
    pub advice: &'static str,
    pub step: String,
    /// A skip only means fewer scenarios.
    pub optional: bool,
}

pub fn stages(adapter: &Adapter) -> Vec<Stage> {
    let stage = |name, step: &str, advice| Stage { name, advice, step: step.into(), optional: false };
    let calls = format!("{CALL}\nexpect.mock.probe.called = ['echo']");
    let cannot_call = !adapter.model && !adapter.command.contains_key(&CommandName::Call);
    vec![
        stage(
            STARTS,
            "turn = {}\nexpect.exit = { max = 125 }",
            "Check `bin`, `args` and `version.args`. The host gets an empty environment and PATH=/usr/bin:/bin: name an \
             interpreter such as node in `programs`, and variables in `env` or `pass_env`.",
        ),
        stage(
            "reads our config",
            "turn = {}\nexpect.mock.probe.started = true",
            "The host must start the server and then end. If it stops early or never ends, mend `command.turn` (or \
             `command.connect`), or give it what it asks for in `env` or `file`. Otherwise compare the file above with \
             one that works, and mend `scope.user` and `server.stdio`. A host that starts no servers in an untrusted \
             folder needs `setting.trust`.",
        ),
        stage(
            "reaches a mock",
            "turn = {}\nexpect.mock.probe.listed = true",
            "The host started the server and did not list its tools. If it does not wait for servers, add its switch for \
             that to `env` or `command.turn`. The server speaks one JSON message a line.",
        ),
        Stage {
            optional: !adapter.model,
            ..stage(
                "reaches the model",
                "turn = {}\nexpect.model.offered = 'probe/echo'",
                "If there is a `model_request` above, the model was reached but not offered the tool: describe the host's \
                 tool search in `tools.search` or `tools.code` (see docs/model.md). If there is only a `model_aside`, \
                 the request had no tools or lacked the prompt. If there is neither, point the host at \
                 {{model}} with a dummy key, in `env` or `file`; most OpenAI-style hosts want {{model}}/v1. For a \
                 client with no model loop, remove `model` and give `command.connect`.",
            )
        },
        Stage {
            optional: cannot_call,
            ..stage(
                "calls a tool",
                &calls,
                "The call did not arrive. Most hosts refuse MCP tools in a headless run unless they are approved \
                 beforehand: say how in `setting.approve`. Without a model, check `command.call`.",
            )
        },
    ]
}
