//! Where a turn's answer comes from.

use super::environment::Environment;
use super::settings::{ProviderName, Settings};
use crate::model::{Api, Model};

#[derive(clap::Args)]
pub struct ProviderFlags {
    /// `echo` repeats the prompt and calls no model [default: meta]
    #[arg(long)]
    provider: Option<ProviderName>,
    /// A Responses API endpoint
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model to ask for
    #[arg(long)]
    model: Option<String>,
}

pub enum Provider {
    Echo,
    Model(Model),
    /// There is no default endpoint: the engine never reaches a real service.
    Unconfigured,
}

impl Provider {
    /// A flag wins over the settings.
    pub fn choose(flags: ProviderFlags, settings: &Settings, environment: &Environment) -> Self {
        let members = &settings.members;
        if flags.provider.or(members.provider) == Some(ProviderName::Echo) {
            return Self::Echo;
        }
        let Some(base_url) = flags.base_url.or_else(|| members.endpoint_transport.as_ref()?.base_url.clone()) else {
            return Self::Unconfigured;
        };
        Self::Model(Model {
            api: Api::Responses { builtin_namespace: "muse" },
            base_url,
            name: flags.model.or_else(|| members.model.clone()).unwrap_or_else(|| "default".to_owned()),
            key: environment.places.variable("META_API_KEY").unwrap_or_default().to_string_lossy().into_owned(),
            extra_roots: None,
        })
    }
}
