//! Why a case cannot run on a host.

use crate::parse::adapter::SettingName;
use crate::parse::config_kind::Transport;
use crate::parse::scenario::Os;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SkipReason {
    #[error("needs {needed}, and this is {actual}")]
    Os { needed: Os, actual: String },
    #[error("needs {meaning} (feature `{name}`)")]
    Feature { name: String, meaning: String },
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
    #[error("needs a host that talks to the scripted model")]
    NoModel,
    #[error("this host's config has nothing that matches `{0}`")]
    NothingToReplace(String),
}

pub fn in_words(reasons: &[SkipReason]) -> String {
    reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
