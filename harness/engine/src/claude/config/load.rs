//! Reads every source, in order, and resolves them into one config.

use std::path::PathBuf;

use super::diagnostic::Origin;
use super::entry::{Kind, Strings};
use super::expand::Env;
use super::layer::{Hold, Layer, MANAGED_KEY};
use super::places::{PROJECT_FILE, Places};
use super::precedence::{Config, Envs, resolve};
use super::reader::{Reader, origin};
use super::settings::{Merged, Permissions, Settings, Trust, merge};
use super::source::Source;
use super::state::State;
use super::{plugin, state};
use crate::files::FileError;
use crate::json::Json;

/// What the command line and the controlling program add to the files.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Servers from `mcp_set_servers`.
    pub set_servers: Json,
    /// Servers from `--mcp-config`, which the `mcp` commands ignore.
    pub flag_layers: Vec<Layer>,
    pub only_given: bool,
    pub plugin_dirs: Vec<PathBuf>,
    pub settings: Settings,
    /// Whether the host runs a session, as opposed to one of the `mcp` commands.
    pub is_session: bool,
    /// With `-p` nobody can be asked, and a project's servers and variables count without trust or approval.
    pub is_headless: bool,
}

pub struct Loaded {
    pub config: Config,
    pub permissions: Permissions,
    /// Each file that was looked for, in order, whether or not it exists.
    pub consulted: Vec<(Source, PathBuf)>,
    /// The host must not go on without the state file, or it would start servers that were switched off.
    pub state_error: Option<FileError>,
}

pub fn load(places: &Places, given: &Given, process_env: &Env) -> Loaded {
    let mut reader = Reader::default();
    reader.consulted.push((Source::User, places.state_file.clone()));
    let (mut state, state_error) = match state::read(places) {
        Ok(state) => (state, None),
        Err(error) => (State::default(), Some(error)),
    };
    for problem in state.problems.drain(..) {
        reader.report(Source::User, &places.state_file, problem);
    }

    let is_exclusive = places.exclusive_file().exists();
    let holds_programs = !given.is_session && !is_familiar(places, &state);
    let (mut settings, managed_layer) = read_settings(&mut reader, places, given, &state, is_exclusive);
    let mut layers = vec![managed_layer];
    layers.extend(reader.server_file(Source::Managed, &places.exclusive_file()));
    if !is_exclusive {
        let request = Origin { source: Source::Session, location: "mcp_set_servers".to_owned() };
        layers.push(Layer::new(request, given.set_servers.clone()));
        layers.extend(given.flag_layers.iter().filter(|_| given.is_session).cloned());
        if !given.only_given {
            layers.extend(reader.server_file(Source::Ide, &places.config_dir.join("ide.json")));
            layers.extend(state.layers);
            for folder in &places.project_folders {
                layers.extend(reader.server_file(Source::Project, &folder.join(PROJECT_FILE)));
            }
            layers.extend(plugin::layers(&mut reader, places, &settings, &given.plugin_dirs));
            layers.extend(reader.server_file(Source::Connector, &places.config_dir.join("connectors.json")));
        }
    }

    let takes_project_env = given.is_session && !is_exclusive;
    let settings_env = if takes_project_env { settings.session_env } else { settings.env.clone() };
    let with = |added: Strings| -> Env { process_env.clone().into_iter().chain(added).collect() };
    let envs = Envs { usual: with(settings.env), of_plugins: with(settings_env.clone()) };
    settings.decisions.disabled.extend(state.disabled);
    let mut config = resolve(layers, settings.decisions, &envs);
    if holds_programs {
        hold_programs_from_elsewhere(&mut config);
    }
    config.settings_env = settings_env;
    config.diagnostics.extend(reader.diagnostics);
    config.diagnostics.sort_by_key(|diagnostic| diagnostic.origin.source);
    Loaded { config, permissions: settings.permissions, consulted: reader.consulted, state_error }
}

/// For the `mcp` commands, a trusted subfolder or the home folder is nearly as good as a trusted workspace.
fn is_familiar(places: &Places, state: &State) -> bool {
    state.trusted || state.in_trusted_folder || places.cwd == places.home
}

/// A program that was not set up for this project may still run what it finds in the working directory.
fn hold_programs_from_elsewhere(config: &mut Config) {
    for server in config.servers.values_mut() {
        if server.entry.kind == Kind::Stdio && !matches!(server.source, Source::Project | Source::Local) {
            server.hold.get_or_insert(Hold::UntrustedFolder);
        }
    }
}

/// All settings added up, and the servers of the managed ones.
fn read_settings(
    reader: &mut Reader,
    places: &Places,
    given: &Given,
    state: &State,
    is_exclusive: bool,
) -> (Merged, Layer) {
    let mut files = vec![
        (Source::User, state.global_settings.clone()),
        reader.settings(Source::User, &places.config_dir.join("settings.json")),
    ];
    // Started in the home folder, the project's settings file is the user's.
    let project_file = places.cwd.join(".claude/settings.json");
    if project_file != places.config_dir.join("settings.json") {
        files.push(reader.settings(Source::Project, &project_file));
    }
    files.push((Source::Local, state.project_settings.clone()));
    if places.cwd != places.main_checkout {
        files.push(reader.settings(Source::Local, &places.cwd.join(".claude/settings.local.json")));
    }
    files.push(reader.settings(Source::Local, &places.main_checkout.join(".claude/settings.local.json")));
    files.push((Source::Session, given.settings.clone()));

    let managed_file = places.managed_dir.join("managed-settings.json");
    let (_, mut managed) = reader.settings(Source::Managed, &managed_file);
    let servers = std::mem::take(&mut managed.managed_mcp_servers);
    files.push((Source::Managed, managed));
    // A project cannot hold back the organization's servers by itself.
    let only_the_project_allows = (files.iter())
        .all(|(source, it)| matches!(source, Source::Project | Source::Local) || it.allowed_mcp_servers.is_none());
    if only_the_project_allows && is_exclusive {
        files.iter_mut().for_each(|(_, settings)| settings.allowed_mcp_servers = None);
    }
    let keys = vec![MANAGED_KEY.to_owned()];
    let trust = Trust {
        trusted: state.trusted,
        never_asks: !given.is_session || given.is_headless,
        local_approves: !given.is_session && is_familiar(places, state),
    };
    let mut merged = merge(files, trust);
    merged.decisions.approve_all |= given.is_headless;
    (merged, Layer { keys, ..Layer::new(origin(Source::Managed, &managed_file), servers) })
}

/// The variables of this process.
pub fn process_env() -> Env {
    std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
}
