//! The page's "Env Var Expansion" table.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::credentials;
use super::entry::{Entry, Strings, Target};

const OPTION_PREFIX: &str = "user_config.";

pub type Env = HashMap<String, String>;

/// What only a plugin's servers can refer to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PluginVars {
    pub root: String,
    pub data: String,
    pub project_dir: String,
    /// `None` if the manifest has no `userConfig`.
    pub options: Option<Strings>,
    /// The options that are required, and have no value.
    pub unset_options: Vec<String>,
}

/// What expansion noticed. Each set holds names, never values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct References {
    /// Neither set nor given a default, and so left as written.
    pub missing: IndexSet<String>,
    /// Credentials that were read as empty.
    pub blanked: IndexSet<String>,
    /// Variables of the host's own that went to a stdio server.
    pub host_only: IndexSet<String>,
    /// Options that the plugin's manifest does not declare.
    pub undeclared_options: IndexSet<String>,
    /// Options that it requires, and that have no value.
    pub unset_options: IndexSet<String>,
    /// `headersHelper` refers to a plugin option, so the server must not be used.
    pub option_in_helper: bool,
    /// A plugin option stands outside `env` and `headers`, and is left as written.
    pub misplaced_option: bool,
    /// A `${` starts no reference, as in another client's `${env:NAME}`, and is left as written.
    pub foreign_syntax: bool,
    /// A plugin's `${CLAUDE_PROJECT_DIR}` was replaced.
    pub project_dir: bool,
    /// A reference to a variable stands in the command line, the URL or a header.
    pub in_target: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    CommandLine,
    Env,
    Url,
    Header,
    Helper,
}

pub(super) struct Expander<'a> {
    env: &'a Env,
    plugin: Option<&'a PluginVars>,
    pub(super) seen: References,
}

pub fn expand(written: &Entry, env: &Env, plugin: Option<&PluginVars>) -> (Entry, References) {
    let mut expander = Expander::new(env, plugin);
    let mut entry = written.clone();
    let mut apply = |field, text: &mut String| *text = expander.text(field, text);
    match &mut entry.target {
        Target::Process(process) => {
            apply(Field::CommandLine, &mut process.command);
            process.args.iter_mut().for_each(|arg| apply(Field::CommandLine, arg));
            process.env.values_mut().for_each(|value| apply(Field::Env, value));
        }
        Target::Remote(remote) => {
            apply(Field::Url, &mut remote.url);
            remote.headers.values_mut().for_each(|value| apply(Field::Header, value));
            remote.headers_helper.iter_mut().for_each(|helper| apply(Field::Helper, helper));
        }
        Target::InProcess(_) => {}
    }
    (entry, expander.seen)
}

impl<'a> Expander<'a> {
    pub(super) fn new(env: &'a Env, plugin: Option<&'a PluginVars>) -> Self {
        Self { env, plugin, seen: References::default() }
    }

    pub(super) fn text(&mut self, field: Field, written: &str) -> String {
        let once = self.one_pass(field, written);
        if field != Field::Header {
            return once;
        }
        // The real host expands headers a second time. The names met then are parts of values, so none is reported.
        Self::new(self.env, None).one_pass(field, &once)
    }

    fn one_pass(&mut self, field: Field, text: &str) -> String {
        // No reference starts after the last brace, and leaving that part out keeps the scan linear.
        let (mut rest, tail) = text.split_at(text.rfind('}').map_or(0, |brace| brace + 1));
        let mut output = String::with_capacity(text.len());
        while let Some((before, opened)) = rest.split_once("${") {
            output.push_str(before);
            let Some((name, default, after)) = reference(opened) else {
                self.seen.foreign_syntax |= field != Field::Helper;
                output.push_str("${");
                rest = opened;
                continue;
            };
            let is_variable = !name.starts_with(OPTION_PREFIX);
            self.seen.in_target |= is_variable && matches!(field, Field::CommandLine | Field::Url | Field::Header);
            let as_written = &rest[before.len()..rest.len() - after.len()];
            output.push_str(self.value(field, name, default).unwrap_or(as_written));
            rest = after;
        }
        output + rest + tail
    }

    /// `None` leaves the reference as it was written.
    fn value<'b>(&mut self, field: Field, name: &str, default: Option<&'b str>) -> Option<&'b str>
    where
        'a: 'b,
    {
        if let Some(key) = name.strip_prefix(OPTION_PREFIX) {
            return self.option(field, key);
        }
        // With a default, these names are ordinary variables.
        if let Some(path) = self.plugin.and_then(|plugin| plugin.path(name)).filter(|_| default.is_none()) {
            self.seen.project_dir |= name == "CLAUDE_PROJECT_DIR";
            return Some(path);
        }
        match field {
            // The shell reads the environment itself.
            Field::Helper if self.plugin.is_none() => return None,
            Field::Helper => {
                return match self.env.get(name) {
                    Some(value) if credentials::looks_secret(name, value) => default.or(Some("")),
                    value => value.map(String::as_str).or(default),
                };
            }
            Field::Url | Field::Header if credentials::is_blanked(name) => {
                self.seen.blanked.insert(name.to_owned());
                return Some("");
            }
            _ if credentials::is_host_only(name) => drop(self.seen.host_only.insert(name.to_owned())),
            _ => {}
        }
        let value = self.env.get(name).map(String::as_str).or(default);
        if value.is_none() {
            self.seen.missing.insert(name.to_owned());
        }
        value
    }

    fn option(&mut self, field: Field, key: &str) -> Option<&'a str> {
        let PluginVars { options, unset_options, .. } = self.plugin?;
        match (field, options.as_ref().and_then(|options| options.get(key))) {
            (Field::Helper, _) => self.seen.option_in_helper = true,
            _ if options.is_none() => drop(self.seen.missing.insert(format!("{OPTION_PREFIX}{key}"))),
            _ if unset_options.iter().any(|unset| unset == key) => drop(self.seen.unset_options.insert(key.to_owned())),
            (_, None) => drop(self.seen.undeclared_options.insert(key.to_owned())),
            (Field::Env | Field::Header, Some(value)) => return Some(value),
            (Field::CommandLine | Field::Url, Some(_)) => self.seen.misplaced_option = true,
        }
        None
    }
}

/// Splits the text after a `${` into the name, the default and what follows the `}`, if a reference starts there.
fn reference(opened: &str) -> Option<(&str, Option<&str>, &str)> {
    let is_option = opened.starts_with(OPTION_PREFIX);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || (is_option && matches!(c, '.' | '-'));
    let (name, rest) = opened.split_at(opened.find(|c| !is_in_name(c))?);
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        return None;
    }
    if let Some(after) = rest.strip_prefix('}') {
        return Some((name, None, after));
    }
    let (default, after) = rest.strip_prefix(":-")?.split_once('}')?;
    Some((name, Some(default), after))
}

impl PluginVars {
    fn path(&self, name: &str) -> Option<&str> {
        match name {
            "CLAUDE_PLUGIN_ROOT" => Some(&self.root),
            "CLAUDE_PLUGIN_DATA" => Some(&self.data),
            "CLAUDE_PROJECT_DIR" => Some(&self.project_dir),
            _ => None,
        }
    }
}
