//! Why a case cannot run on a host.

use indexmap::IndexSet;

use crate::parse::adapter::SettingName;
use crate::parse::config_format::ConfigFormat;
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::scenario::Os;
use crate::results::{Untested, Why};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SkipReason {
    #[error("needs {needed}, and this is {actual}")]
    Os { needed: Os, actual: String },
    #[error("needs {meaning} (the adapter does not declare the feature `{name}`)")]
    Feature { name: String, meaning: String },
    #[error("needs {meaning}, which the host was measured to lack (capability `{name}`)")]
    Capability { name: String, meaning: String },
    #[error("needs a host that opens with `initialize`, and this one speaks only later revisions")]
    NoHandshake,
    #[error("`{rule}` holds since version {since}, and this is {version}")]
    TooOld { rule: String, since: String, version: String },
    /// With the dotted key.
    #[error("the adapter has no `{0}`")]
    AdapterLacks(String),
    #[error("the adapter has no `setting.{0}` for {1}")]
    NoSetting(SettingName, Transport),
    #[error("the adapter's `server.{0}` does not pass `{1}`")]
    NotPassed(Transport, &'static str),
    #[error("adapters cannot add a server over {0}")]
    CannotAdd(Transport),
    #[error("needs a host that speaks the Agent Client Protocol")]
    NoAcp,
    #[error("ACP cannot give a server over {0}")]
    NotInAcp(Transport),
    #[error("needs a host that talks to the scripted model")]
    NoModel,
    #[error("this host's config has nothing that matches `{0}`")]
    NothingToReplace(String),
    #[error("is about another format than the {1} of this host's {0} config")]
    OtherFormat(Scope, ConfigFormat),
    #[error("puts the servers under another key, but this host reads that very key")]
    OwnKey,
    #[error("adds keys to the root of a config, and this host's is a list")]
    RootIsList,
}

pub fn in_words(reasons: &[SkipReason]) -> String {
    reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

impl SkipReason {
    /// The key that would remove this reason if the adapter had it.
    fn adapter_key(&self) -> Option<String> {
        match self {
            Self::AdapterLacks(key) => Some(key.clone()),
            Self::NoSetting(setting, _) => Some(format!("setting.{setting}")),
            Self::NotPassed(transport, _) => Some(format!("server.{transport}")),
            Self::NoModel => Some("model".to_owned()),
            _ => None,
        }
    }
}

/// What these reasons mean for a rule of the skipped case. One that shows that the case is not for this host is enough.
pub fn untested(rule: &str, reasons: &[SkipReason]) -> Untested {
    let keys: Option<IndexSet<String>> = reasons.iter().map(SkipReason::adapter_key).collect();
    let why = if keys.is_some() { Why::NotReached } else { Why::NotApplicable };
    Untested { adapter_keys: keys.into_iter().flatten().collect(), ..Untested::new(rule, why, in_words(reasons)) }
}
