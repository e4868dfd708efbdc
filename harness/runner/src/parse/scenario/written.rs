//! A scenario as its file spells it, and how a written step becomes a typed one.

use std::time::Duration;

use hostcheck_mocks::{Call, Script};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::case::{Era, Os};
use super::file::FileEntry;
use super::request::{Choice, PromptUse, Request};
use super::server::{ScopeChanges, ServerEntry};
use super::step::{Browse, Capture, HostCommand, Intent, LaunchOptions, Observation, Opening, Signal, Step};
use crate::parse::check::Checks;
use crate::parse::config_kind::Scope;
use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::input::Input;
use crate::parse::key::Key;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::limits::ProcessLimits;
use crate::parse::one_or_many::OneOrMany;
use crate::parse::terminal::{Size, Terminal};

/// Long enough that no host answers it without asking its model.
const DEFAULT_PROMPT: &str = "Use the available tools as needed, then report back.";

/// One behaviour of a host, and how to observe it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Scenario")]
pub struct ScenarioFile {
    pub title: String,
    /// The ids of the rules that it tests.
    #[serde(default)]
    pub rules: Vec<String>,
    /// In a probe, the capabilities that it measures.
    #[serde(default)]
    pub measures: Vec<String>,
    /// The scenario makes sense only with the revisions of this era.
    pub era: Option<Era>,
    /// Needed only when no cited rule has a dialect.
    pub dialect: Option<String>,
    /// Capabilities that the host must have, and features that its adapter must declare.
    #[serde(default)]
    pub needs: Vec<String>,
    pub os: Option<Os>,
    /// It names an address that is not loopback, so it runs only where hosts cannot reach the network.
    #[serde(default)]
    pub private_network: bool,
    /// Seconds that a correct host spends waiting.
    #[serde(default)]
    pub waits_s: f64,
    #[serde(default)]
    pub env: EnvChanges,
    pub cwd: Option<String>,
    /// `false` leaves out the adapter's `trust` setting.
    pub trusted: Option<bool>,
    /// More text to replace with a named placeholder in the golden.
    #[serde(default)]
    pub redact: IndexMap<String, Expression>,
    #[serde(default)]
    pub mock: IndexMap<String, Script>,
    #[serde(default)]
    pub file: Vec<FileEntry>,
    #[serde(default)]
    pub server: IndexMap<String, ServerEntry>,
    #[serde(default)]
    pub scope: IndexMap<Scope, ScopeChanges>,
    pub step: Vec<WrittenStep>,
    /// A second execution with the one cause removed, in which what did not happen must happen.
    #[serde(default)]
    pub control: WrittenControl,
    /// Variables of all variants.
    #[serde(default)]
    #[expect(dead_code, reason = "for the schema: the variants are taken out before the rest is read")]
    var: IndexMap<String, Value>,
    /// The variables of each variant.
    #[serde(default)]
    #[expect(dead_code, reason = "for the schema: the variants are taken out before the rest is read")]
    variant: IndexMap<String, IndexMap<String, Value>>,
    /// Variables with a case for each of their values.
    #[serde(default)]
    #[expect(dead_code, reason = "for the schema: the variants are taken out before the rest is read")]
    each: IndexMap<String, Vec<Value>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Control")]
pub struct WrittenControl {
    /// The variables that differ in the control.
    var: IndexMap<String, Value>,
    /// What must happen in the control, beside the opposite of each check of absence.
    pub expect: OneOrMany<Checks>,
}

/// Steps that several scenarios include.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Steps")]
pub struct StepsFile {
    pub step: Vec<WrittenStep>,
}

/// Exactly one intent, with options and checks.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub struct WrittenStep {
    turn: Option<Turn>,
    resume: Option<Turn>,
    inventory: Option<Nothing>,
    login: Option<String>,
    logout: Option<String>,
    add: Option<String>,
    remove: Option<String>,
    run: Option<Vec<String>>,
    open: Option<Opening>,
    answer: Option<Choice>,
    /// The text for the one field of a form.
    fill: Option<String>,
    /// The same, but the form is not sent.
    draft: Option<String>,
    /// The prompt that goes to the model in place of a sampling request's own.
    edit_sampling: Option<String>,
    list_tools: Option<String>,
    add_folder: Option<String>,
    /// A prompt, whose last argument is only begun.
    complete: Option<PromptUse>,
    clear: Option<Nothing>,
    dismiss: Option<Nothing>,
    interrupt: Option<Nothing>,
    details: Option<String>,
    reconnect: Option<String>,
    reload: Option<Nothing>,
    use_prompt: Option<PromptUse>,
    r#type: Option<String>,
    press: Option<OneOrMany<Key>>,
    paste: Option<String>,
    /// The terminal's new size.
    resize: Option<Size>,
    settle: Option<Nothing>,
    pause_ms: Option<u32>,
    browse: Option<Browse>,
    signal: Option<Signal>,
    close: Option<Nothing>,
    write: Option<OneOrMany<FileEntry>>,
    release: Option<String>,
    wait: Option<Nothing>,
    /// Stands for the steps in the file `ID.steps.toml` of a scenario folder.
    pub include: Option<String>,
    /// More variables for the included steps.
    with: Option<IndexMap<String, Value>>,

    args: Vec<String>,
    env: EnvChanges,
    cwd: Option<String>,
    /// Text for the host's standard input.
    input: Option<String>,
    /// Start the host on a terminal.
    terminal: Option<Terminal>,
    /// Start the host under these limits.
    limits: Option<ProcessLimits>,
    /// Leave the process running under this name.
    background: Option<String>,
    /// The running process that the step addresses.
    session: Option<String>,
    /// The model's calls, for a step other than `turn`.
    calls: Option<Vec<Call>>,
    /// Checks to wait for.
    until: Option<Checks>,
    capture: IndexMap<String, Capture>,
    /// What must have happened for the step to say anything. Nobody is blamed if it has not.
    given: OneOrMany<Checks>,
    expect: OneOrMany<Checks>,
    /// Pin the exit code and output.
    golden: bool,
    /// Pin these files.
    golden_files: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Turn {
    prompt: Option<String>,
    #[serde(default)]
    calls: Vec<Call>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

impl WrittenStep {
    /// `at` is its place in the file.
    pub fn typed(mut self, at: &KeyPath) -> Result<Step, Mistake> {
        require(self.include.is_none(), &at.key("include"), "included steps cannot include others")?;
        require(self.with.is_none(), &at.key("with"), "`with` needs `include`")?;
        let turn_calls = self.turn.as_mut().or(self.resume.as_mut()).map(|turn| std::mem::take(&mut turn.calls));
        let has_two_scripts = self.calls.is_some() && turn_calls.as_ref().is_some_and(|calls| !calls.is_empty());
        require(!has_two_scripts, &at.key("calls"), "give `calls` or `turn.calls`, not both")?;

        let mut intent = self.take_intent().map_err(|cause| (at.clone(), cause))?;
        let Self { args, env, cwd, input, terminal, limits, background, session, until, .. } = self;
        if let Intent::Start(command, options) = &mut intent {
            require(session.is_none(), &at.key("session"), "this step starts a process; use `background`")?;
            let stays_running = matches!(command, HostCommand::Open(_)) || until.is_some();
            let background = background.or(stays_running.then(|| "main".to_owned()));
            *options = LaunchOptions { args, env, cwd, input, terminal, limits, background };
        } else {
            let has_lists = !args.is_empty() || !env.is_empty();
            let has_texts = cwd.is_some() || input.is_some() || background.is_some();
            let has_options = has_lists || has_texts || terminal.is_some() || limits.is_some();
            let cause = "only a step that starts the host takes args, env, cwd, input, terminal, limits and background";
            require(!has_options, at, cause)?;
        }
        let Self { calls, capture, given, expect, golden, golden_files, .. } = self;
        let (given, expect) = (given.to_vec(), expect.to_vec());
        let observation = Observation { until, capture, given, expect, golden, golden_files };
        Ok(Step { intent, session, calls: calls.or(turn_calls), observation, origin: at.clone() })
    }

    fn take_intent(&mut self) -> Result<Intent, String> {
        let start = |command| Intent::Start(command, LaunchOptions::default());
        let in_session = self.session.is_some();
        let start_or_ask = |command, request| if in_session { Intent::Request(request) } else { start(command) };
        let prompt = |turn: Turn| turn.prompt.unwrap_or_else(|| DEFAULT_PROMPT.to_owned());
        let turn = |prompt: String| start_or_ask(HostCommand::Turn(prompt.clone()), Request::Turn(prompt));
        let login = |server: String| start_or_ask(HostCommand::Login(server.clone()), Request::Login(server));
        let given = [
            self.turn.take().map(prompt).map(turn),
            self.resume.take().map(prompt).map(HostCommand::Resume).map(start),
            self.inventory.take().map(|_| start_or_ask(HostCommand::Inventory, Request::Inventory)),
            self.login.take().map(login),
            self.logout.take().map(HostCommand::Logout).map(start),
            self.add.take().map(HostCommand::Add).map(start),
            self.remove.take().map(HostCommand::Remove).map(start),
            self.run.take().map(HostCommand::Run).map(start),
            self.open.take().map(HostCommand::Open).map(start),
            self.answer.map(Request::Answer).map(Intent::Request),
            self.fill.take().map(Request::Fill).map(Intent::Request),
            self.draft.take().map(Request::Draft).map(Intent::Request),
            self.edit_sampling.take().map(Request::EditSampling).map(Intent::Request),
            self.list_tools.take().map(Request::ListTools).map(Intent::Request),
            self.add_folder.take().map(Request::AddFolder).map(Intent::Request),
            self.complete.take().map(Request::Complete).map(Intent::Request),
            self.clear.take().map(|_| Intent::Request(Request::Clear)),
            self.dismiss.take().map(|_| Intent::Request(Request::Dismiss)),
            self.interrupt.take().map(|_| Intent::Request(Request::Interrupt)),
            self.details.take().map(Request::Details).map(Intent::Request),
            self.reconnect.take().map(Request::Reconnect).map(Intent::Request),
            self.reload.take().map(|_| Intent::Request(Request::Reload)),
            self.use_prompt.take().map(Request::UsePrompt).map(Intent::Request),
            self.r#type.take().map(Input::Line).map(Intent::Input),
            self.press.take().map(|keys| Intent::Input(Input::Press(keys.to_vec()))),
            self.paste.take().map(Input::Paste).map(Intent::Input),
            self.resize.map(Intent::Resize),
            self.settle.take().map(|_| Intent::Settle),
            self.pause_ms.map(|ms| Intent::Pause(Duration::from_millis(ms.into()))),
            self.browse.map(Intent::Browse),
            self.signal.map(Intent::Signal),
            self.close.take().map(|_| Intent::Close),
            self.write.take().map(|files| Intent::Write(files.to_vec())),
            self.release.take().map(Intent::Release),
            self.wait.take().map(|_| Intent::Wait),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(intent), None) => Ok(intent),
            (Some(a), Some(b)) => Err(format!("a step has one intent, not `{}` and `{}`", a.name(), b.name())),
            (None, _) => Err("this step has no intent, such as `turn = {}` or `inventory = {}`".into()),
        }
    }
}
