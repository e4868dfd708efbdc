//! One small case for each key of an adapter, which holds only if the key has its effect.

use crate::parse::adapter::{Adapter, CommandName, IntentKey, Interface, InterfaceName, SettingName};
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::template::names_in;

/// How long the server takes in a trial of a timeout, and the limits on either side of that.
const DELAY_MS: u32 = 6000;
const SHORT_LIMIT_MS: u32 = 2000;
const LONG_LIMIT_MS: u32 = 40_000;

const SERVERS_TO_FIND: u32 = 8;

const IS_LISTED: &str = "[[step]]\nturn = {}\nexpect.mock.probe.listed = true";
const CALL: &str = "[[step]]\nturn.calls = [{ mock = 'probe', tool = 'echo' }]";
const ANOTHER_SERVER: &str = "[mock.other]\ntools = ['echo']\n[server.other]";
const STARTS_ONLY_THE_OTHER: &str = "[[step]]\nturn = {}\nexpect.mock = { other.listed = true, probe.started = false }";
const UNITS: &str = "Check the key's name, and its unit: use {{seconds}} or {{ms}}, whichever the host expects.";
const SPELLING: &str = "Compare the entry above with one that works, and check the spelling of the key.";

pub struct KeyTrial {
    /// As the adapter spells it.
    pub key: String,
    /// What the key must bring about.
    pub effect: &'static str,
    pub advice: &'static str,
    /// A scenario without its title and rules.
    pub scenario: String,
}

/// The mock `probe` and its server, each with more keys, and then the steps.
pub fn scenario(transport: Transport, mock: &str, server: &str, steps: &str) -> String {
    let mock = if transport == Transport::Tcp { &format!("tcp = true\n{mock}") } else { mock };
    format!("[mock.probe]\ntools = ['echo']\n{mock}\n[server.probe]\ntransport = '{transport}'\n{server}\n{steps}\n")
}

fn trial(key: impl Into<String>, effect: &'static str, advice: &'static str, scenario: String) -> KeyTrial {
    KeyTrial { key: key.into(), effect, advice, scenario }
}

/// For all keys beyond those that the first stages of the check have tried.
pub fn trials(adapter: &Adapter) -> Vec<KeyTrial> {
    let mut trials = Vec::new();
    if adapter.scope.contains_key(&Scope::Project) {
        let advice = "Check its `path` and `key`. A host that reads a project's file only once it trusts the folder \
                      also needs a `setting.trust` that works.";
        let scenario = scenario(Transport::Stdio, "", "scope = 'project'", IS_LISTED);
        trials.push(trial("scope.project", "a project's server is used", advice, scenario));
    }
    trials.extend(adapter.server.keys().flat_map(|transport| of_server(adapter, *transport)));
    trials.extend(adapter.setting.keys().flat_map(|setting| of_setting(adapter, *setting)));
    trials.extend(adapter.command.keys().filter_map(|command| of_command(adapter, *command)));
    trials.extend((!adapter.tools.search.is_empty()).then(of_search));
    trials.extend(of_references(adapter));
    trials.extend(adapter.interfaces().flat_map(|(name, interface)| of_interface(name, interface)));
    trials
}

/// A search that finds one tool may still stop at the end of its first page.
fn of_search() -> KeyTrial {
    let numbers = || 1..=SERVERS_TO_FIND;
    let server = |n| format!("[mock.probe{n}]\ntools = ['echo{n}']\n[server.probe{n}]\n");
    let tools = Vec::from_iter(numbers().map(|n| format!("probe{n}/echo{n}")));
    let scenario = format!(
        "{}[[step]]\nturn = {{}}\nexpect.model.offered = {tools:?}\n",
        String::from_iter(numbers().map(server))
    );
    let advice = "The search must find every tool at once. If its results come in pages, ask for a larger page.";
    trial("tools.search", "the tools of many servers are found", advice, scenario)
}

fn of_server(adapter: &Adapter, transport: Transport) -> Vec<KeyTrial> {
    let (key, mut trials) = (format!("server.{transport}"), Vec::new());
    if transport != Transport::Stdio {
        trials.push(trial(&key, "a server is reached", SPELLING, scenario(transport, "", "", IS_LISTED)));
    }
    let passed = [
        ("args", "arguments arrive", "args = ['one', 'two']", "args = ['one', 'two']"),
        ("env", "variables arrive", "env.PROBE_VALUE = 'given'", "env.PROBE_VALUE = 'given'"),
        ("headers", "headers arrive", "headers.X-Probe = 'given'", "headers.x-probe = 'given'"),
    ];
    for (placeholder, effect, server, check) in passed {
        let template = adapter.server[&transport].iter();
        let mut users = template.filter(|(_, value)| names_in(value).iter().any(|name| name == placeholder));
        let suits_transport = (placeholder == "headers") != (transport == Transport::Stdio);
        if let Some((field, _)) = users.next().filter(|_| suits_transport) {
            let steps = format!("[[step]]\nturn = {{}}\nexpect.mock.probe.{check}");
            trials.push(trial(format!("{key}.{field}"), effect, SPELLING, scenario(transport, "", server, &steps)));
        }
    }
    trials
}

fn of_setting(adapter: &Adapter, name: SettingName) -> Vec<KeyTrial> {
    let allowed = adapter.setting[&name].transports.as_deref().unwrap_or(&[Transport::Stdio]);
    let transport = allowed.first().copied().unwrap_or_default();
    let key = format!("setting.{name}");
    let one = |effect, scenario| vec![trial(&key, effect, SPELLING, scenario)];
    match name {
        // These only let other things work, and those are tried.
        SettingName::Portable | SettingName::Trust | SettingName::Approve | SettingName::Oauth => Vec::new(),
        SettingName::Authority => {
            one("a server is reached over HTTPS", scenario(Transport::Http, "http.tls = {}", "", IS_LISTED))
        }
        SettingName::ClientCertificate => {
            let (mock, server) = ("http.tls.client_certificate = true", "client_certificate = true");
            one("a certificate is presented", scenario(Transport::Http, mock, server, IS_LISTED))
        }
        // The scenarios that read the log show by themselves whether it works.
        SettingName::Log => Vec::new(),
        SettingName::Disabled => {
            let steps = format!("{ANOTHER_SERVER}\n{STARTS_ONLY_THE_OTHER}");
            one("a disabled server is left alone", scenario(transport, "", "enabled = false", &steps))
        }
        SettingName::Required => {
            let steps = "[[step]]\nturn = {}\nexpect = { mock.probe.started = true, exit.min = 1 }";
            let refusal = "rule = [{ on = '*', do = [{ error = { code = -32603, message = 'down' } }] }]";
            one("a required server that fails ends the run", scenario(transport, refusal, "required = true", steps))
        }
        SettingName::Cwd => {
            let steps = "[[file]]\npath = 'inner'\ndir = true\n[[step]]\nturn = {}\nexpect.mock.probe.cwd = '{{project}}/inner'";
            one("a server starts in its folder", scenario(transport, "", "cwd = '{{project}}/inner'", steps))
        }
        SettingName::Deny => {
            // A client may refuse the call before it starts the server, so a turn without one shows that it works.
            let steps = format!("{CALL}\nexpect.mock.probe.called = []\n{IS_LISTED}\nexpect.whole_run = true");
            one("a denied tool is not called", scenario(transport, "", "deny = ['echo']", &steps))
        }
        SettingName::ClientId => {
            let steps = sign_in(adapter, "match.oauth_authorize.params.client_id = 'given'");
            let scenario = scenario(Transport::Http, "oauth.clients = ['given']", "client_id = 'given'", &steps);
            one("a sign-in uses the client id", scenario)
        }
        SettingName::ClientSecret => {
            let steps = sign_in(adapter, "match.oauth_token.token = 1");
            let (mock, server) =
                ("oauth.clients = [{ id = 'a', secret = 'b' }]", "client_id = 'a'\nclient_secret = 'b'");
            one("a sign-in uses the secret", scenario(Transport::Http, mock, server, &steps))
        }
        SettingName::Scopes => {
            let steps = sign_in(adapter, "match.oauth_authorize.scopes.'$has' = ['one', 'two']");
            let scenario = scenario(Transport::Http, "oauth = {}", "scopes = ['one', 'two']", &steps);
            one("a sign-in asks for the scopes", scenario)
        }
        SettingName::ClientMetadataUrl => {
            let url = "'https://mcp.hostcheck.test/client.json'";
            let steps = sign_in(adapter, &format!("match.oauth_authorize.params.client_id = {url}"));
            let (mock, server) = ("oauth.client_id_documents = true", format!("client_metadata_url = {url}"));
            one("a sign-in uses the document's URL", scenario(Transport::Http, mock, &server, &steps))
        }
        // These work only together, and the probes of the extensions try them.
        SettingName::SigningKey
        | SettingName::ClientCredentials
        | SettingName::IdentityProvider
        | SettingName::IdToken
        | SettingName::Dpop => Vec::new(),
        SettingName::CallbackPort => {
            let steps = sign_in(adapter, "match.oauth_authorize.params.redirect_uri.'$contains' = ':{{free_port}}'");
            let scenario = scenario(Transport::Http, "oauth = {}", "callback_port = '{{free_port}}'", &steps);
            one("a sign-in comes back to the port", scenario)
        }
        SettingName::Ping => {
            let steps = format!("{CALL}\nexpect.event.match.received.message.method = 'ping'");
            let slow = "delay = { on = 'tools/call', ms = 2500 }";
            one("a server is pinged", scenario(transport, slow, "ping_ms = 1000", &steps))
        }
        SettingName::SchemaOrigin => {
            let added = "{ name = 'linked', output_schema.'$ref' = '{{origin.probe}}/schema.json' }";
            let rule = format!("rule = [{{ on = 'start', do = [{{ add_tools = [{added}] }}] }}]");
            let steps = format!("{}\nexpect.event.match.http.path = '/schema.json'", CALL.replace("echo", "linked"));
            one("a schema is fetched", scenario(transport, &rule, "schema_origin = '{{origin.probe}}'", &steps))
        }
        SettingName::ToolTimeout => of_tool_timeout(&key, transport, adapter.model),
        SettingName::StartupTimeout => of_startup_timeout(&key, transport),
    }
}

/// A step in which the host signs in, and one of whose events is as described.
fn sign_in(adapter: &Adapter, event: &str) -> String {
    let intent = if adapter.command.contains_key(&CommandName::Login) { "login = 'probe'" } else { "turn = {}" };
    format!("[[step]]\n{intent}\nexpect.event.{event}")
}

/// The same server under a short and a long limit, since a default or a wrong unit could pass for either alone.
fn of_tool_timeout(key: &str, transport: Transport, has_model: bool) -> Vec<KeyTrial> {
    let mock =
        format!("rule = [{{ on = 'tools/call', do = [{{ delay_ms = {DELAY_MS} }}, {{ text = 'late answer' }}] }}]");
    let cancelled = "match.received.message.method = 'notifications/cancelled'";
    let (gives_up, waits) = if has_model {
        let result = |test| format!("model.results = [{{ text.{test} = 'late answer' }}]");
        (result("lacks"), result("contains"))
    } else {
        let answered = "match.sent.about = 'tools/call'";
        (
            format!("any = [{{ event.{cancelled} }}, {{ event = {{ {answered}, count = 0 }} }}]"),
            format!("event = [{{ {answered} }}, {{ {cancelled}, count = 0 }}]"),
        )
    };
    let under = |limit_ms: u32, check: String| {
        let steps = format!("{CALL}\nexpect.mock.probe.called = ['echo']\nexpect.{check}");
        scenario(transport, &mock, &format!("tool_timeout_ms = {limit_ms}"), &steps)
    };
    vec![
        trial(key, "a call ends at a short limit", UNITS, under(SHORT_LIMIT_MS, gives_up)),
        trial(key, "a call goes on under a long limit", UNITS, under(LONG_LIMIT_MS, waits)),
    ]
}

fn of_startup_timeout(key: &str, transport: Transport) -> Vec<KeyTrial> {
    let mock = format!("rule = [{{ on = 'start', do = [{{ delay_ms = {DELAY_MS} }}] }}]");
    let under = |limit_ms: u32, is_listed: bool| {
        let steps = format!("[[step]]\nturn = {{}}\nexpect.mock.probe = {{ started = true, listed = {is_listed} }}");
        scenario(transport, &mock, &format!("startup_timeout_ms = {limit_ms}"), &steps)
    };
    vec![
        trial(key, "a start ends at a short limit", UNITS, under(SHORT_LIMIT_MS, false)),
        trial(key, "a start goes on under a long limit", UNITS, under(LONG_LIMIT_MS, true)),
    ]
}

fn of_command(adapter: &Adapter, name: CommandName) -> Option<KeyTrial> {
    let command = &adapter.command[&name];
    let then_a_turn =
        |check: &str| format!("[[step]]\nadd = 'probe'\n[[step]]\nturn = {{}}\nexpect.mock.probe = {{ {check} }}");
    let signed_in = sign_in(adapter, "match.oauth_token.token = 1");
    let (effect, scenario) = match name {
        CommandName::Turn | CommandName::Connect | CommandName::Call => return None,
        CommandName::Resume => {
            let steps = "[[step]]\nturn.prompt = 'Remember the earlier words.'\n\
                         [[step]]\nresume = {}\nexpect.model.text.contains = 'the earlier words'";
            ("a turn goes on with the last conversation", scenario(Transport::Stdio, "", "", steps))
        }
        CommandName::Inventory => {
            let steps = "[[step]]\ninventory = {}\nexpect.output.contains = 'listed-name'";
            ("the listing names a server", scenario(Transport::Stdio, "", "name = 'listed-name'", steps))
        }
        CommandName::Login => ("a sign-in gets a token", scenario(Transport::Http, "oauth = {}", "", &signed_in)),
        CommandName::Logout => {
            let unused = "expect.event = { match.bearer.token = 1, count = 0 }";
            let steps = format!("{signed_in}\n[[step]]\nlogout = 'probe'\n[[step]]\nturn = {{}}\n{unused}");
            ("a token is not used after it", scenario(Transport::Http, "oauth = {}", "", &steps))
        }
        CommandName::AddStdio => {
            let value = if command.env_flag.is_empty() { "args = []" } else { "env.PROBE_VALUE = 'given'" };
            let steps = then_a_turn(&format!("listed = true, {value}"));
            ("an added server is used", scenario(Transport::Stdio, "", value, &steps))
        }
        CommandName::Remove => {
            let steps = format!("{ANOTHER_SERVER}\n[[step]]\nremove = 'probe'\n{STARTS_ONLY_THE_OTHER}");
            ("a removed server is not started", scenario(Transport::Stdio, "", "", &steps))
        }
        CommandName::AddByLink => {
            let steps = "[[step]]\nadd = 'probe'\nuntil.output.contains = 'given'\nexpect.output.contains = 'given'";
            ("the link's command is shown", scenario(Transport::Stdio, "", "by_link = true\nargs = ['given']", steps))
        }
        CommandName::AddHttp => {
            let header = if command.header_flag.is_empty() { "headers = {}" } else { "headers.x-probe = 'given'" };
            let steps = then_a_turn(&format!("listed = true, {header}"));
            ("an added server is used", scenario(Transport::Http, "", header, &steps))
        }
    };
    let advice = "Run the command line above by hand, and mend its `args`.";
    Some(trial(format!("command.{name}"), effect, advice, scenario))
}

/// Hosts differ in the fields in which they expand a reference, so any one will do.
fn of_references(adapter: &Adapter) -> Vec<KeyTrial> {
    let passes = |transport, placeholder: &str| {
        let template = adapter.server.get(&transport).cloned().unwrap_or_default();
        names_in(&template.into()).iter().any(|name| name == placeholder)
    };
    let trial_of = |form: &str, reference: &str| {
        let value = format!("'{{{{ref.{reference}}}}}'");
        let (mut server, mut more, mut checks) = (String::new(), String::new(), Vec::new());
        if passes(Transport::Stdio, "args") {
            server += &format!("args = [{value}]\n");
            checks.push("{ mock.probe.args = ['expanded'] }");
        }
        if passes(Transport::Stdio, "env") {
            server += &format!("env.PROBE_VALUE = {value}\n");
            checks.push("{ mock.probe.env.PROBE_VALUE = 'expanded' }");
        }
        if passes(Transport::Http, "headers") {
            more = format!("[mock.remote]\n[server.remote]\ntransport = 'http'\nheaders.X-Probe = {value}\n");
            checks.push("{ mock.remote.headers.x-probe = 'expanded' }");
        }
        let steps =
            format!("{more}[[step]]\nturn = {{}}\nenv.PROBE_SET = 'expanded'\nexpect.any = [{}]", checks.join(", "));
        let advice = "Write the reference as the host's documentation does.";
        let scenario = scenario(Transport::Stdio, "", &server, &steps);
        (!checks.is_empty()).then(|| trial(format!("reference.{form}"), "a reference is expanded", advice, scenario))
    };
    let plain = adapter.reference.plain.as_ref().and_then(|_| trial_of("plain", "PROBE_SET"));
    let default = adapter.reference.default.as_ref().and_then(|_| trial_of("default", "PROBE_UNSET:-expanded"));
    plain.into_iter().chain(default).collect()
}

/// The dialogs of an interface have no trial: a scenario that meets one names the key that did not get through.
fn of_interface(name: InterfaceName, interface: &Interface) -> Vec<KeyTrial> {
    let advice = "Check its `args`, what it is to type, and that `ready` or `opened` matches what the host shows. \
                  If an ACP session never starts the configured server, set `gives_servers = true`.";
    let trial_of = |(key, effect, step): (IntentKey, &'static str, &str)| {
        let screen = name == InterfaceName::Screen;
        let steps = format!("[[step]]\nopen.screen = {screen}\n[[step]]\nsession = 'main'\n{step}");
        trial(format!("{name}.{key}"), effect, advice, scenario(Transport::Stdio, "", "name = 'listed-name'", &steps))
    };
    let call = "turn.calls = [{ mock = 'probe', tool = 'echo' }]\nexpect.mock.probe.called = ['echo']";
    // A narrow list may break the name at its hyphen.
    let intents = [
        (IntentKey::Turn, "a turn in it calls a tool", call),
        (IntentKey::Inventory, "the listing names a server", "inventory = {}\nexpect.server_list.contains = 'listed'"),
    ];
    intents.into_iter().filter(|(key, ..)| interface.can(*key)).map(trial_of).collect()
}
