//! Writing a case's abstract servers and settings in the host's own format.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::action::Environment;
use super::resolver::{Locals, Resolver};
use super::skip::SkipReason;
use crate::parse::adapter::{FileContents, SettingName, Shape, name_fields};
use crate::parse::config_format::ConfigFormat;
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::env::EnvChanges;
use crate::parse::merge::{Lists, merge};
use crate::parse::scenario::{Content, FileEntry, ScopeChanges, ServerEntry, Setup};
use crate::parse::template::{as_text, names_in};

/// What an adapter's templates come to in one case.
pub struct Config<'a> {
    pub resolver: Resolver<'a>,
    /// The content of each file, by its path.
    documents: IndexMap<String, Value>,
    env: Environment,
    /// What settings add to each server's entry.
    of_every_entry: Value,
    /// The arguments that settings ask for.
    pub options: Vec<String>,
    pub login_options: Vec<String>,
}

impl<'a> Config<'a> {
    pub fn new(resolver: Resolver<'a>) -> Self {
        let (adapter, sandbox) = (resolver.adapter, &resolver.bindings.sandbox);
        let always = [
            ("HOME", sandbox.below("home")),
            ("TMPDIR", sandbox.below("tmp")),
            ("PATH", format!("{}:/usr/bin:/bin", sandbox.below("bin"))),
            ("BROWSER", sandbox.browser()),
            (crate::os::SANDBOX_VARIABLE, sandbox.below("")),
        ];
        let mut env = Environment::from(always.map(|(name, value)| (name.to_owned(), value)));
        env.extend(resolver.bindings.passed_env.clone());
        let (documents, of_every_entry) = (IndexMap::new(), Map::new().into());
        let mut config =
            Self { resolver, documents, env, of_every_entry, options: Vec::new(), login_options: Vec::new() };
        config.env = config.changed_env(&adapter.env, &Locals::new());
        config.merge_files(&adapter.file, &Locals::new());
        config
    }

    fn table(&mut self, template: &Map<String, Value>, locals: &Locals) -> Value {
        self.resolver.json(&template.clone().into(), locals).unwrap_or_default()
    }

    /// The environment so far, with an adapter's changes.
    pub fn changed_env(&mut self, changes: &EnvChanges, locals: &Locals) -> Environment {
        let mut env = self.env.clone();
        for (name, template) in changes {
            match template.0.as_deref().and_then(|text| self.resolver.json(&text.into(), locals)) {
                Some(value) => env.insert(name.clone(), as_text(&value).into_owned()),
                None => env.remove(name),
            };
        }
        env
    }

    fn merge_into(&mut self, path: String, content: Value) {
        merge(self.documents.entry(path).or_default(), content, Lists::Join);
    }

    pub fn merge_files(&mut self, files: &FileContents, locals: &Locals) {
        for (path, template) in files {
            let (path, content) = (self.resolver.text(path, locals), self.table(template, locals));
            self.merge_into(path, content);
        }
    }

    /// Applies a setting, and returns what it adds to the server's entry. `transport` is that of the server which
    /// asks for it.
    fn apply(&mut self, name: SettingName, transport: Option<Transport>, locals: &Locals) -> Value {
        let found = self.resolver.adapter.setting.get(&name).filter(|setting| {
            transport.zip(setting.transports.as_ref()).is_none_or(|(transport, only)| only.contains(&transport))
        });
        let Some(setting) = found else {
            if let Some(transport) = transport.filter(|_| !name.is_optional()) {
                self.resolver.skip(SkipReason::NoSetting(name, transport));
            }
            return Map::new().into();
        };
        self.merge_files(&setting.file, locals);
        self.env = self.changed_env(&setting.env, locals);
        self.login_options.extend(self.resolver.list(&setting.login_args, locals));
        let options = self.resolver.list(&setting.args, locals);
        // A host may refuse a flag given twice, as two servers with one timeout would give it.
        if !options.is_empty() && !self.options.windows(options.len()).any(|given| given == options) {
            self.options.extend(options);
        }
        self.table(&setting.entry, locals)
    }

    /// For a portable case with TLS. One that only names `{{tls.NAME}}` may also rely on the adapter's `{{ca}}`.
    pub fn trust_our_authority(&mut self, is_required: bool) {
        if is_required {
            self.resolver.require(self.resolver.adapter.setting.get(&SettingName::Authority), "setting.authority");
        }
        self.of_every_entry = self.apply(SettingName::Authority, None, &Locals::new());
    }

    /// Has the host write its log, and returns where it does so.
    pub fn keep_log(&mut self) -> Vec<String> {
        self.apply(SettingName::Log, None, &Locals::new());
        let paths = self.resolver.require(self.resolver.adapter.log.as_deref(), "log").unwrap_or_default();
        self.resolver.list(paths, &Locals::new())
    }

    /// Writes the servers of a portable case, but for those that its steps add. Steps sign in to `signed_in`.
    pub fn add_servers(&mut self, setup: &Setup, added_later: &[&str], signed_in: &[&str]) {
        let mut of_every_entry = self.of_every_entry.clone();
        merge(&mut of_every_entry, self.apply(SettingName::Portable, None, &Locals::new()), Lists::Join);
        if setup.trusted != Some(false) {
            merge(&mut of_every_entry, self.apply(SettingName::Trust, None, &Locals::new()), Lists::Join);
        }
        let mut scopes: IndexMap<Scope, Map<String, Value>> =
            setup.scopes.keys().map(|scope| (*scope, Map::new())).collect();
        if self.resolver.adapter.scope.contains_key(&Scope::User) {
            scopes.entry(Scope::User).or_default();
        }
        for (key, server) in &setup.servers {
            let entry = self.entry(key, server, &of_every_entry, server.oauth || signed_in.contains(&key.as_str()));
            if !added_later.contains(&key.as_str()) {
                scopes.entry(server.scope).or_default().insert(server.name(key).to_owned(), entry);
            }
        }
        for (scope, servers) in scopes {
            self.add_scope(scope, servers, setup.scopes.get(&scope).unwrap_or(&ScopeChanges::default()));
        }
    }

    fn add_scope(&mut self, scope: Scope, servers: Map<String, Value>, changes: &ScopeChanges) {
        let Some(path) = self.resolver.scope_path(scope) else { return };
        let file = &self.resolver.adapter.scope[&scope];
        if !changes.formats.is_empty() && !changes.formats.contains(&file.format()) {
            self.resolver.skip(SkipReason::OtherFormat(scope, file.format()));
        }
        let own_keys = self.resolver.list(&file.key, &Locals::new());
        // Going on would test an unchanged file and pass for nothing.
        if changes.key.as_ref() == Some(&own_keys) {
            self.resolver.skip(SkipReason::OwnKey);
        }
        // A list cannot share the root with the rest of the file, so servers that a case moves there go by name.
        let shape = if changes.key.as_ref().is_some_and(Vec::is_empty) { Shape::Map } else { file.shape };
        let keys = changes.key.clone().unwrap_or(own_keys);
        let nested = keys.into_iter().rfold(shape.arrange(servers), |inner, key| Value::from_iter([(key, inner)]));
        let mut content = self.table(&file.content, &Locals::new());
        merge(&mut content, nested, Lists::Join);
        if !content.is_array() {
            merge(&mut content, changes.extra.clone().into(), Lists::Join);
        } else if !changes.extra.is_empty() {
            self.resolver.skip(SkipReason::RootIsList);
        }
        self.merge_into(path, content);
    }

    pub fn server_locals(&mut self, key: &str, server: &ServerEntry) -> Locals {
        let endpoint = match server.endpoint() {
            Some(endpoint) => Some(endpoint.to_owned()),
            None => self.resolver.value(&server.endpoint_placeholder(key)),
        };
        let unless_empty = |table: Map<String, Value>| (!table.is_empty()).then_some(table.into());
        vec![
            ("server", Some(server.name(key).into())),
            ("command", endpoint.clone().map(Value::from)),
            ("url", endpoint.map(Value::from)),
            ("args", Some(server.args.clone().into())),
            ("env", unless_empty(server.env.clone())),
            ("headers", unless_empty(server.headers_as_json())),
        ]
    }

    fn entry(&mut self, key: &str, server: &ServerEntry, common: &Value, signs_in: bool) -> Value {
        let transport = server.transport;
        let mut entry = self.transport_entry(key, server).unwrap_or(Map::new().into());
        merge(&mut entry, common.clone(), Lists::Join);
        for (setting, mut locals) in requested_settings(server, signs_in) {
            locals.push(("server", Some(server.name(key).into())));
            merge(&mut entry, self.apply(setting, Some(transport), &locals), Lists::Join);
        }
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|key, _| !server.omit.contains(key));
        }
        merge(&mut entry, server.extra.clone().into(), Lists::Replace);
        entry
    }

    /// The adapter's `[server.TRANSPORT]`, filled in.
    fn transport_entry(&mut self, key: &str, server: &ServerEntry) -> Option<Value> {
        let (adapter, transport) = (self.resolver.adapter, server.transport);
        let template = self.resolver.require(adapter.server.get(&transport), format_args!("server.{transport}"))?;
        let passed = names_in(&template.clone().into());
        let given = [("args", server.args.len()), ("env", server.env.len()), ("headers", server.headers.len())];
        for (name, count) in given {
            if count > 0 && !passed.iter().any(|passed| passed == name) {
                self.resolver.skip(SkipReason::NotPassed(transport, name));
            }
        }
        let locals = self.server_locals(key, server);
        if !server.omit.iter().any(|key| key == "*") {
            return Some(self.table(template, &locals));
        }
        // An entry keeps its name in a list, as it does in a map.
        let is_in_list = adapter.scope.get(&server.scope).is_some_and(|file| file.shape == Shape::List);
        is_in_list.then(|| self.table(&name_fields(template), &locals))
    }

    /// The config files, with the case's changes to them.
    pub fn files(&mut self, setup: &Setup) -> Vec<FileEntry> {
        let by_path =
            setup.scopes.iter().filter_map(|(scope, changes)| Some((self.resolver.scope_path(*scope)?, changes)));
        let (changes, unchanged) = (by_path.collect::<IndexMap<_, _>>(), ScopeChanges::default());
        let mut files = Vec::new();
        for (path, document) in std::mem::take(&mut self.documents) {
            let format = ConfigFormat::of(&path);
            match format.write(&document) {
                Ok(text) => files.extend(self.changed_file(&path, text, changes.get(&path).unwrap_or(&&unchanged))),
                Err(cause) => self.resolver.errors.push(format!("could not write {path} as {format}: {cause}")),
            }
        }
        files
    }

    fn changed_file(&mut self, path: &str, text: String, changes: &ScopeChanges) -> Vec<FileEntry> {
        let mut text = changes.text.clone().unwrap_or(text);
        for (expression, replacement) in &changes.replace {
            // Going on would test an unchanged file and pass for nothing.
            if !expression.is_match(&text) {
                self.resolver.skip(SkipReason::NothingToReplace(expression.as_str().to_owned()));
            }
            text = expression.replace(&text, replacement).into_owned();
        }
        text = format!("{}{text}{}", changes.prefix, changes.suffix);
        if changes.crlf {
            text = text.replace('\n', "\r\n");
        }
        let real = changes.path.as_deref().unwrap_or(path);
        let file = FileEntry { path: real.to_owned(), content: Content::Text(text), mode: changes.mode };
        let link = changes.link.then(|| FileEntry::new(path, Content::Symlink(real.to_owned())));
        [file].into_iter().chain(link).collect()
    }
}

fn requested_settings(server: &ServerEntry, signs_in: bool) -> Vec<(SettingName, Locals)> {
    let flag = |on: bool| on.then(Locals::new);
    let value = |value: Option<Value>| value.map(|value| vec![("value", Some(value))]);
    let text = |text: &Option<String>| value(text.as_deref().map(Value::from));
    let time =
        |ms: Option<u64>| ms.map(|ms| vec![("ms", Some(ms.into())), ("seconds", Some(ms.div_ceil(1000).into()))]);
    let port = server.callback_port.as_ref().map(|port| as_text(port).parse::<u16>().map_or(port.clone(), Value::from));
    let scopes = vec![("scopes", Some(server.scopes.clone().into())), ("value", Some(server.scopes.join(" ").into()))];
    let requests = [
        (SettingName::Approve, flag(server.approved != Some(false))),
        (SettingName::Oauth, flag(signs_in)),
        (SettingName::Disabled, flag(server.enabled == Some(false))),
        (SettingName::ClientCertificate, flag(server.client_certificate)),
        (SettingName::Required, flag(server.required)),
        (SettingName::Cwd, text(&server.cwd)),
        (SettingName::ClientId, text(&server.client_id)),
        (SettingName::ClientSecret, text(&server.client_secret)),
        (SettingName::Scopes, (!server.scopes.is_empty()).then_some(scopes)),
        (SettingName::SigningKey, text(&server.signing_key)),
        (SettingName::ClientMetadataUrl, text(&server.client_metadata_url)),
        (SettingName::ClientCredentials, text(&server.client_credentials)),
        (SettingName::IdentityProvider, text(&server.identity_provider)),
        (SettingName::IdToken, text(&server.id_token)),
        (SettingName::Dpop, flag(server.dpop)),
        (SettingName::CallbackPort, value(port)),
        (SettingName::SchemaOrigin, text(&server.schema_origin)),
        (SettingName::ToolTimeout, time(server.tool_timeout_ms)),
        (SettingName::StartupTimeout, time(server.startup_timeout_ms)),
        (SettingName::Ping, time(server.ping_ms)),
    ];
    let denied = server.deny.iter().map(|tool| (SettingName::Deny, vec![("tool", Some(tool.as_str().into()))]));
    requests.into_iter().filter_map(|(setting, locals)| Some((setting, locals?))).chain(denied).collect()
}
