//! `muse skills`. The engine runs no skills; these commands matter because they save the settings.

use serde_json::json;

use super::console::say;
use super::environment::Environment;
use super::error::Error;
use super::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let the model and the user invoke a skill
    Enable(Skill),
    /// Let only the user invoke a skill
    UserOnly(Skill),
    /// Turn a skill off
    Disable(Skill),
}

#[derive(clap::Args)]
pub struct Skill {
    name: String,
    #[arg(long, value_enum, default_value = "built-in")]
    scope: Scope,
}

#[derive(Clone, clap::ValueEnum)]
enum Scope {
    BuiltIn,
    User,
}

pub fn run(command: Command, environment: &Environment) -> Result<(), Error> {
    let (Skill { name, scope }, activation) = match command {
        Command::Enable(skill) => (skill, "on"),
        Command::UserOnly(skill) => (skill, "user-invocable-only"),
        Command::Disable(skill) => (skill, "off"),
    };
    let (group, base) = match scope {
        Scope::BuiltIn => ("bundled", "bundled://muse-core".into()),
        Scope::User => ("user", environment.places.config_dir.to_string_lossy()),
    };
    let path = format!("{base}/skills/{name}/SKILL.md");
    Settings::save(environment, json!({ "skills": { "activation": { group: { path: activation } } } }))?;
    say(format!("skill `{name}` is now {activation}"));
    Ok(())
}
