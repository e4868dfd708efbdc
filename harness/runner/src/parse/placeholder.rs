//! Every `{{placeholder}}`, and where it is valid.

use super::config_kind::Scope;
use crate::error::suggestion;

/// A part of a file in which placeholders can stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Scenario,
    /// Any string of an adapter but the path of a file to write.
    Adapter,
    /// The path of a file that an adapter writes.
    AdapterPath,
    Reference,
    /// The arguments in `[tools]`.
    Tools,
    /// A server's entry, and the commands that add one.
    ServerEntry,
    /// The settings and commands that concern one server.
    OfServer,
    Command,
    Turn,
    Add,
    Call,
    ValueSetting,
    TimeoutSetting,
    DenySetting,
    ScopesSetting,
    /// What is typed into a form.
    Form,
    /// What is typed to use a server's prompt.
    Prompt,
}

/// What a placeholder stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// This path below the sandbox.
    Path(&'static str),
    /// This file below the sandbox, which is there only in a case with TLS.
    TlsFile(&'static str),
    /// So many letters.
    Fill,
    OpenBraces,
    Model,
    ClosedPort,
    FreePort,
    MockCommand,
    /// An address of a mock: its port between these two texts.
    MockAddress {
        tls: bool,
        before: &'static str,
        after: &'static str,
    },
    ScopePath,
    ScopeName,
    Reference,
    Captured,
    StopNotice,
    UrlWarning,
    Hostcheck,
    AdapterFolder,
    Cache,
    /// The part of the adapter in which it stands gives its value.
    Local,
}

/// What follows the dot in a name such as `url.docs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Label {
    None,
    Optional,
    Any,
    Mock,
    Scope,
    /// A number, up to `MAX_FILL`.
    Length,
}

use Meaning::{Local, Path};
use Place::*;

const EVERYWHERE: &[Place] = &[Scenario, Adapter, AdapterPath];
const BOTH: &[Place] = &[Scenario, Adapter];

const fn address(tls: bool, before: &'static str, after: &'static str) -> Meaning {
    Meaning::MockAddress { tls, before, after }
}

const TABLE: &[(&str, Label, Meaning, &[Place])] = &[
    ("sandbox", Label::None, Path(""), EVERYWHERE),
    ("home", Label::None, Path("home"), EVERYWHERE),
    ("config", Label::None, Path("home/.config"), EVERYWHERE),
    ("project", Label::None, Path("project"), EVERYWHERE),
    ("tmp", Label::None, Path("tmp"), EVERYWHERE),
    ("bin", Label::None, Path("bin"), EVERYWHERE),
    ("mocks", Label::None, Path("mocks"), EVERYWHERE),
    ("system", Label::None, Path("system"), EVERYWHERE),
    ("open", Label::None, Meaning::OpenBraces, EVERYWHERE),
    ("browser", Label::None, Path(BROWSER), BOTH),
    ("ca", Label::None, Meaning::TlsFile(AUTHORITY), BOTH),
    ("client_cert", Label::None, Meaning::TlsFile(CLIENT_CERTIFICATE), BOTH),
    ("client_key", Label::None, Meaning::TlsFile(CLIENT_KEY), BOTH),
    ("fill", Label::Length, Meaning::Fill, &[Scenario]),
    ("model", Label::None, Meaning::Model, BOTH),
    ("closed_port", Label::None, Meaning::ClosedPort, BOTH),
    ("free_port", Label::Optional, Meaning::FreePort, BOTH),
    ("mock", Label::Mock, Meaning::MockCommand, &[Scenario]),
    ("url", Label::Mock, address(false, "http://127.0.0.1:", "/mcp"), &[Scenario]),
    ("sse", Label::Mock, address(false, "http://127.0.0.1:", "/sse"), &[Scenario]),
    ("ws", Label::Mock, address(false, "ws://127.0.0.1:", "/ws"), &[Scenario]),
    ("tcp", Label::Mock, address(false, "tcp://127.0.0.1:", ""), &[Scenario]),
    ("origin", Label::Mock, address(false, "http://127.0.0.1:", ""), &[Scenario]),
    ("port", Label::Mock, address(false, "", ""), &[Scenario]),
    ("tls", Label::Mock, address(true, "https://localhost:", ""), &[Scenario]),
    ("tls_port", Label::Mock, address(true, "", ""), &[Scenario]),
    ("scope", Label::Scope, Meaning::ScopePath, &[Scenario]),
    ("scope_name", Label::Scope, Meaning::ScopeName, &[Scenario]),
    ("ref", Label::Any, Meaning::Reference, &[Scenario]),
    ("captured", Label::Any, Meaning::Captured, &[Scenario]),
    ("stop_notice", Label::None, Meaning::StopNotice, &[Scenario]),
    ("url_warning", Label::None, Meaning::UrlWarning, &[Scenario]),
    ("hostcheck", Label::None, Meaning::Hostcheck, &[Adapter]),
    ("adapter_dir", Label::None, Meaning::AdapterFolder, &[Adapter]),
    ("cache", Label::None, Meaning::Cache, &[Adapter]),
    ("name", Label::None, Local, &[Reference, Add, Prompt, Tools]),
    ("names", Label::None, Local, &[Tools]),
    ("task", Label::None, Local, &[Tools]),
    ("uri", Label::None, Local, &[Tools]),
    ("default", Label::None, Local, &[Reference]),
    ("server", Label::None, Local, &[ServerEntry, OfServer, Tools]),
    ("command", Label::None, Local, &[ServerEntry]),
    ("args", Label::None, Local, &[ServerEntry]),
    ("env", Label::None, Local, &[ServerEntry]),
    ("url", Label::None, Local, &[ServerEntry]),
    ("headers", Label::None, Local, &[ServerEntry]),
    ("options", Label::None, Local, &[Command]),
    ("prompt", Label::None, Local, &[Turn]),
    ("arg_flags", Label::None, Local, &[Add]),
    ("env_flags", Label::None, Local, &[Add]),
    ("header_flags", Label::None, Local, &[Add]),
    ("value", Label::None, Local, &[ValueSetting, Add, Form]),
    ("scopes", Label::None, Local, &[ScopesSetting]),
    ("ms", Label::None, Local, &[TimeoutSetting]),
    ("seconds", Label::None, Local, &[TimeoutSetting]),
    ("tool", Label::None, Local, &[DenySetting, Call]),
    ("arguments", Label::None, Local, &[Call, Prompt, Tools]),
];

/// The stand-in browser's path below the sandbox.
pub const BROWSER: &str = "bin/xdg-open";
/// Likewise for the certificate of the authority behind the mocks' TLS, and for a client's certificate and key.
pub const AUTHORITY: &str = "mocks/authority.pem";
pub const CLIENT_CERTIFICATE: &str = "mocks/client.pem";
pub const CLIENT_KEY: &str = "mocks/client.key";
const MAX_FILL: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Placeholder<'a> {
    pub meaning: Meaning,
    /// What follows the dot, or nothing.
    pub label: &'a str,
    pub label_kind: Label,
    places: &'static [Place],
}

impl<'a> Placeholder<'a> {
    pub fn named(name: &'a str) -> Option<Self> {
        let (word, label) = name.split_once('.').map_or((name, None), |(word, label)| (word, Some(label)));
        let takes_label = |kind: Label| match (kind, label) {
            (Label::Optional, _) | (Label::None, None) | (Label::Any | Label::Mock, Some(_)) => true,
            (Label::Scope, Some(label)) => label.parse::<Scope>().is_ok(),
            (Label::Length, Some(label)) => label.parse().is_ok_and(|length: usize| length <= MAX_FILL),
            _ => false,
        };
        let &(_, label_kind, meaning, places) = TABLE.iter().find(|row| row.0 == word && takes_label(row.1))?;
        Some(Self { meaning, label: label.unwrap_or_default(), label_kind, places })
    }

    pub fn is_tls_file(name: &str) -> bool {
        Placeholder::named(name).is_some_and(|found| matches!(found.meaning, Meaning::TlsFile(_)))
    }

    /// Fails unless the name is valid in one of these places.
    pub fn valid_in(name: &'a str, places: &[Place]) -> Result<Self, String> {
        let is_valid = |valid: &[Place]| valid.iter().any(|place| places.contains(place));
        Self::named(name).filter(|found| is_valid(found.places)).ok_or_else(|| {
            let label = name.split_once('.').map_or("NAME", |(_, label)| label);
            let known = TABLE.iter().filter(|row| is_valid(row.3)).flat_map(|&(word, kind, ..)| match kind {
                Label::None | Label::Optional => vec![word.to_owned()],
                Label::Any | Label::Mock => vec![format!("{word}.{label}")],
                Label::Length => vec![format!("{word}.{MAX_FILL}")],
                Label::Scope => [Scope::User, Scope::Project].map(|scope| format!("{word}.{scope}")).into(),
            });
            format!("there is no placeholder `{name}` here{}", suggestion(name, known))
        })
    }
}

/// Each folder of a sandbox that has a placeholder: its name, and its path below the sandbox.
pub fn folders() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.iter().filter_map(|&(name, _, meaning, _)| match meaning {
        Path(path) if path != BROWSER => Some((name, path)),
        _ => None,
    })
}
