//! Mapping a step's intent to one host's commands.

use hostcheck_mocks::Call;
use serde_json::Value;

use super::action::{Action, Environment, Exchange, Launch};
use super::config::Config;
use super::resolver::Locals;
use super::sessions::Session;
use super::skip::SkipReason;
use crate::parse::adapter::{Answer, Command, CommandName, InterfaceName};
use crate::parse::config_kind::Transport;
use crate::parse::env::EnvChanges;
use crate::parse::scenario::{HostCommand, Intent, LaunchOptions, Opening, Request, Setup};
use crate::parse::terminal::Size;

const OPTIONS: &str = "{{options}}";

/// Each method returns `None` only after it has noted a reason to skip.
pub struct Commands<'a, 'c> {
    pub config: &'c mut Config<'a>,
    pub setup: &'c Setup,
    /// Some step of the case resumes a conversation.
    pub resumes: bool,
}

impl<'a> Commands<'a, '_> {
    /// `calls` are those that the model makes in this step, and `interface` is the one that it goes through.
    pub fn action(&mut self, intent: Intent, calls: &[Call], interface: Option<InterfaceName>) -> Option<Action> {
        Some(match intent {
            Intent::Start(command, options) => Action::Launch(Box::new(match interface {
                Some(interface) => self.open(interface, &command, &options)?,
                None => self.start(&command, &options, calls)?,
            })),
            Intent::Request(request) => self.session(interface?)?.action(&request)?,
            Intent::Input(input) => Action::Send(Exchange::of(input)),
            Intent::Resize(size) => Action::Resize(size),
            Intent::Settle => Action::Settle,
            Intent::Pause(time) => Action::Pause(time),
            Intent::Browse(how) => Action::Browse(how),
            Intent::Signal(signal) => Action::Signal(signal),
            Intent::Close => Action::Close,
            Intent::Write(files) => Action::Write(files),
            Intent::Release(barrier) => Action::Release(barrier),
            Intent::Wait => Action::Wait,
        })
    }

    fn start(&mut self, wanted: &HostCommand, options: &LaunchOptions, calls: &[Call]) -> Option<Launch> {
        let adapter = self.config.resolver.adapter;
        let server = |key| one("server", self.setup.server_name(key));
        let (name, locals) = match wanted {
            HostCommand::Turn(prompt) if adapter.model => (CommandName::Turn, one("prompt", prompt)),
            HostCommand::Turn(_) => self.turn_without_model(calls)?,
            HostCommand::Resume(prompt) => (CommandName::Resume, one("prompt", prompt)),
            HostCommand::Inventory => (CommandName::Inventory, Locals::new()),
            HostCommand::Login(key) => match self.setup.servers.get(key) {
                Some(entry) => (CommandName::Login, self.config.server_locals(key, entry)),
                None => (CommandName::Login, server(key)),
            },
            HostCommand::Logout(key) => (CommandName::Logout, server(key)),
            HostCommand::Add(key) => self.add(key)?,
            HostCommand::Remove(key) => (CommandName::Remove, server(key)),
            HostCommand::Run(args) => return Some(self.launch(&Command::default(), Locals::new(), args, options)),
            HostCommand::Version => {
                let args = self.config.resolver.require(adapter.version.args.clone(), "version.args")?;
                return Some(self.launch(&Command { args, ..Command::default() }, Locals::new(), &[], options));
            }
            HostCommand::Open(_) => return self.open(InterfaceName::Session, wanted, options),
        };
        let from_settings = match name {
            CommandName::Turn => [&self.config.options[..], &self.args_before_resume()].concat(),
            CommandName::Resume | CommandName::Connect | CommandName::Call => self.config.options.clone(),
            CommandName::Login => self.config.login_options.clone(),
            _ => Vec::new(),
        };
        let command = self.command(name)?;
        let mut launch = self.launch(command, locals, &from_settings, options);
        // A headless turn may read its input to the end before it does anything else.
        launch.takes_typing &= !matches!(wanted, HostCommand::Turn(_) | HostCommand::Resume(_));
        Some(launch)
    }

    fn args_before_resume(&self) -> Vec<String> {
        let resume = self.config.resolver.adapter.command.get(&CommandName::Resume).filter(|_| self.resumes);
        resume.map(|command| command.earlier_args.clone()).unwrap_or_default()
    }

    fn session(&mut self, name: InterfaceName) -> Option<Session<'a, '_>> {
        Session::of(name, &mut self.config.resolver, self.setup)
    }

    fn command(&mut self, name: CommandName) -> Option<&'a Command> {
        let resolver = &mut self.config.resolver;
        resolver.require(resolver.adapter.command.get(&name), format_args!("command.{name}"))
    }

    /// Starts a session. For `inventory` it stands in for a command.
    fn open(&mut self, name: InterfaceName, wanted: &HostCommand, options: &LaunchOptions) -> Option<Launch> {
        let mut session = self.session(name)?;
        let (dialogue, errand) = match wanted {
            HostCommand::Open(opening) => (session.dialogue(opening)?, None),
            _ => (session.dialogue(&Opening::default())?, Some(session.exchange(&Request::Inventory)?)),
        };
        let (command, sibling) = (session.command(), session.interface.sibling.as_ref());
        let mut launch = self.launch(&command, Locals::new(), &self.config.options.clone(), options);
        sibling.inspect(|name| launch.program.set_file_name(name));
        Some(Launch { dialogue: Some(dialogue), errand, takes_typing: true, ..launch })
    }

    /// A client with no model loop can stand in for a turn with no call, or with one call of a configured server.
    fn turn_without_model(&mut self, calls: &[Call]) -> Option<(CommandName, Locals)> {
        let locals = match calls {
            [] => return Some((CommandName::Connect, Locals::new())),
            // Only a model can wait for a barrier or release one.
            [call] if call.hold.is_none() && call.release.is_none() => self.call_locals(call),
            _ => None,
        };
        if locals.is_none() {
            self.config.resolver.skip(SkipReason::NoModel);
        }
        Some((CommandName::Call, locals?))
    }

    fn call_locals(&self, call: &Call) -> Option<Locals> {
        let (key, server) = self.setup.servers.iter().find(|(key, it)| call.mock.as_deref() == Some(it.mock(key)))?;
        let arguments = call.arguments.as_ref().map_or("{}".to_owned(), Value::to_string);
        Some([one("server", server.name(key)), one("tool", call.tool.as_ref()?), one("arguments", &arguments)].concat())
    }

    fn add(&mut self, key: &str) -> Option<(CommandName, Locals)> {
        let server = &self.setup.servers[key];
        let name = match server.transport {
            Transport::Stdio if server.by_link => CommandName::AddByLink,
            Transport::Stdio => CommandName::AddStdio,
            Transport::Http => CommandName::AddHttp,
            other => {
                self.config.resolver.skip(SkipReason::CannotAdd(other));
                return None;
            }
        };
        let command = self.command(name)?;
        let mut locals = self.config.server_locals(key, server);
        let with_flag =
            |arg: &String| self.config.resolver.list(&command.arg_flag, &vec![("value", Some(arg.as_str().into()))]);
        locals.push(("arg_flags", Some(server.args.iter().flat_map(with_flag).collect())));
        let repeated = [
            ("env_flags", "env_flag", &command.env_flag, server.env.clone()),
            ("header_flags", "header_flag", &command.header_flag, server.headers_as_json()),
        ];
        for (placeholder, adapter_key, flag, pairs) in repeated {
            if flag.is_empty() && !pairs.is_empty() {
                self.config.resolver.skip(SkipReason::AdapterLacks(format!("command.{name}.{adapter_key}")));
            }
            let mut flags = Vec::new();
            for (name, value) in pairs {
                flags.extend(
                    self.config.resolver.list(flag, &vec![("name", Some(name.into())), ("value", Some(value))]),
                );
            }
            locals.push((placeholder, Some(flags.into())));
        }
        Some((name, locals))
    }

    /// `more` are arguments that go before the step's own.
    fn launch(&mut self, command: &Command, mut locals: Locals, more: &[String], options: &LaunchOptions) -> Launch {
        locals.push(("options", Some([more, &options.args].concat().into())));
        let of_command = command.terminal.and_then(|terminal| terminal.size(Size::WIDE));
        let terminal = options.terminal.map_or(of_command, |terminal| terminal.size(of_command.unwrap_or(Size::WIDE)));
        let mut env = self.config.changed_env(&command.env, &locals);
        if terminal.is_some() {
            env.entry("TERM".to_owned()).or_insert_with(|| "xterm-256color".to_owned());
        }
        change(&mut env, &self.setup.env);
        change(&mut env, &options.env);

        let resolver = &mut self.config.resolver;
        let mut template = [&resolver.adapter.args[..], &command.args].concat();
        if !template.iter().any(|arg| arg == OPTIONS) {
            template.push(OPTIONS.to_owned());
        }
        let answer =
            |it: &Answer| Answer { after: resolver.filled(&it.after), input: resolver.text(&it.input, &locals) };
        let answers = command.answers.iter().map(answer).collect();
        let cwd = options.cwd.as_deref().or(self.setup.cwd.as_deref()).unwrap_or_default();
        Launch {
            program: resolver.bindings.program.clone(),
            args: resolver.list(&template, &locals),
            cwd: resolver.bindings.sandbox.absolute(cwd).to_string_lossy().into_owned(),
            input: options.input.clone().or(command.input.as_ref().map(|input| resolver.text(input, &locals))),
            takes_typing: options.background.is_some(),
            terminal,
            limits: options.limits,
            stop_at_model: command.stop_at_model,
            browse: command.browse,
            dialogue: None,
            errand: None,
            background: options.background.clone(),
            env,
            answers,
        }
    }
}

fn one(name: &'static str, value: &str) -> Locals {
    vec![(name, Some(value.into()))]
}

fn change(env: &mut Environment, changes: &EnvChanges) {
    for (name, value) in changes {
        match &value.0 {
            Some(text) => env.insert(name.clone(), text.clone()),
            None => env.remove(name),
        };
    }
}
