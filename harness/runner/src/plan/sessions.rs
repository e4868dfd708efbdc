//! Mapping intents to a host's session or screen.

use std::time::Duration;

use agent_client_protocol_schema::v1::{
    EnvVariable, HttpHeader, McpServer, McpServerHttp, McpServerSse, McpServerStdio,
};

use super::action::{AcpStart, Action, Dialogue, Exchange, Readiness};
use super::resolver::Resolver;
use super::skip::SkipReason;
use crate::parse::adapter::{Command, IntentKey, Interface, InterfaceName, Protocol};
use crate::parse::config_kind::Transport;
use crate::parse::input::Input;
use crate::parse::scenario::{Opening, Request, ServerEntry, Setup};
use crate::parse::template::{as_text, braced};
use crate::parse::terminal::{Size, Terminal};

/// One interface of the host. Each method returns `None` only after it has noted a reason to skip.
pub struct Session<'a, 'r> {
    name: InterfaceName,
    pub interface: &'a Interface,
    resolver: &'r mut Resolver<'a>,
    setup: &'r Setup,
}

impl<'a, 'r> Session<'a, 'r> {
    pub fn of(name: InterfaceName, resolver: &'r mut Resolver<'a>, setup: &'r Setup) -> Option<Self> {
        let interface = resolver.require(resolver.adapter.interface(name), name)?;
        Some(Self { name, interface, resolver, setup })
    }

    /// The command that starts it.
    pub fn command(&self) -> Command {
        let Interface { args, env, greeting, terminal, .. } = self.interface;
        let terminal = match self.name {
            InterfaceName::Session => *terminal,
            InterfaceName::Screen => terminal.unwrap_or(Terminal::Wanted(true)).size(Size::WINDOW).map(Terminal::Sized),
        };
        let input = greeting.as_ref().map(|line| format!("{line}\n"));
        Command { args: args.clone(), env: env.clone(), input, terminal, ..Command::default() }
    }

    pub fn dialogue(&mut self, opening: &Opening) -> Option<Dialogue> {
        let interface = self.interface;
        if interface.protocol == Protocol::Acp {
            let is_given = |key: &String, server: &ServerEntry| {
                opening.servers.contains(key) || (interface.gives_servers && server.enabled != Some(false))
            };
            let setup = self.setup;
            let given = setup.servers.iter().filter(|(key, server)| is_given(key, server));
            return Some(Dialogue::Acp(AcpStart {
                auth_method: interface.auth_method.clone(),
                servers: given.map(|(key, _)| self.acp_server(key)).collect::<Option<_>>()?,
                allows_calls: self.setup.servers.values().all(|server| server.approved != Some(false)),
            }));
        }
        if !opening.servers.is_empty() {
            return self.refuse(SkipReason::NoAcp);
        }
        Some(Dialogue::Text(Box::new(Readiness {
            ready: self.resolver.filled(&interface.ready),
            opened: self.resolver.filled(&interface.opened),
            busy: self.resolver.filled(&interface.busy),
            ignore: self.resolver.filled(&interface.ignore),
            settle: interface.settle_ms.map(|ms| Duration::from_millis(ms.into())),
        })))
    }

    fn acp_server(&mut self, key: &str) -> Option<McpServer> {
        let server = &self.setup.servers[key];
        let (name, endpoint) = (server.name(key), server.endpoint().map(str::to_owned));
        let endpoint = endpoint.or_else(|| self.resolver.value(&server.endpoint_placeholder(key)))?;
        let headers = server.headers_as_json();
        let headers = headers.iter().map(|(name, value)| HttpHeader::new(name, as_text(value))).collect();
        Some(match server.transport {
            Transport::Stdio => {
                let env = server.env.iter().map(|(name, value)| EnvVariable::new(name, as_text(value))).collect();
                McpServer::Stdio(McpServerStdio::new(name, endpoint).args(server.args.clone()).env(env))
            }
            Transport::Http => McpServer::Http(McpServerHttp::new(name, endpoint).headers(headers)),
            Transport::Sse => McpServer::Sse(McpServerSse::new(name, endpoint).headers(headers)),
            other @ (Transport::Ws | Transport::Tcp) => return self.refuse(SkipReason::NotInAcp(other)),
        })
    }

    fn refuse<T>(&mut self, reason: SkipReason) -> Option<T> {
        self.resolver.skip(reason);
        None
    }

    pub fn action(&mut self, request: &Request) -> Option<Action> {
        let key = request.key();
        if key.continues_a_turn() && !self.resolver.adapter.model {
            self.resolver.skip(SkipReason::NoModel);
        }
        let is_left_to_acp = self.interface.protocol == Protocol::Acp && self.interface.inputs(key).is_none();
        match request {
            Request::Turn(prompt) if is_left_to_acp => {
                Some(Action::Send(Exchange { continues_a_turn: true, ..Exchange::of(Input::Line(prompt.clone())) }))
            }
            Request::Answer(choice) if is_left_to_acp && self.interface.can(key) => Some(Action::Permit(*choice)),
            Request::Interrupt if is_left_to_acp => Some(Action::Cancel),
            _ => self.exchange(request).map(Action::Send),
        }
    }

    pub fn exchange(&mut self, request: &Request) -> Option<Exchange> {
        let (intent, locals) = (request.key(), self.locals(request));
        let key = format!("{}.{intent}", self.name);
        let inputs = self.resolver.require(self.interface.inputs(intent), &key)?.to_vec();
        let inputs = self.resolver.filled_with(&inputs, &locals);
        let server_list = self.resolver.filled(&self.interface.server_list).filter(|_| intent == IntentKey::Inventory);
        let (continues_a_turn, is_typed_by_hand) = (intent.continues_a_turn(), intent == IntentKey::Complete);
        Some(Exchange { inputs, key: Some(key), continues_a_turn, is_typed_by_hand, server_list })
    }

    fn locals(&mut self, request: &Request) -> Vec<(&'static str, String)> {
        let mut locals = Vec::from_iter(request.server().map(|key| ("server", self.setup.server_name(key).to_owned())));
        match request {
            Request::Turn(prompt) => locals.push(("prompt", prompt.clone())),
            Request::Fill(value) | Request::Draft(value) | Request::EditSampling(value) | Request::AddFolder(value) => {
                locals.push(("value", value.clone()))
            }
            Request::UsePrompt(prompt) | Request::Complete(prompt) => {
                let quoted = |value: &String| if value.contains(' ') { format!("\"{value}\"") } else { value.clone() };
                let template = self.interface.prompt_argument.clone().unwrap_or_else(|| braced("value"));
                let written = |(name, value): (&String, &String)| {
                    self.resolver.filled_with(&template, &[("name", name.clone()), ("value", quoted(value))])
                };
                let arguments: Vec<String> = prompt.arguments.iter().map(written).collect();
                locals.extend([("name", prompt.name.clone()), ("arguments", arguments.join(" "))]);
            }
            _ => {}
        }
        locals
    }
}
