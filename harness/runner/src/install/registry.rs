//! The registries that hosts come from, and how each spells names and versions.

use regex_lite::Regex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Registry {
    Npm,
    Pypi,
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).expect("the expression is valid").is_match(text)
}

// Names and versions become arguments of an installer, and a version names a folder. So none may be an option, a path
// or a URL.
impl Registry {
    pub(super) fn is_name(self, text: &str) -> bool {
        match self {
            Self::Npm => matches(r"^(@\w[\w.-]*/)?\w[\w.-]*$", text),
            // With any extras, as in `acme[mcp]`.
            Self::Pypi => matches(r"^\w[\w.-]*(\[[\w.,-]+\])?$", text),
        }
    }

    pub(super) fn is_version(self, text: &str) -> bool {
        match self {
            Self::Npm => matches(r"^\d+\.\d+\.\d+([-+][\w.+-]+)?$", text),
            // The normal form of PEP 440, which is how pip lists versions.
            Self::Pypi => matches(r"^(\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z\d.]+)?$", text),
        }
    }

    /// A version that is no pre-release.
    pub fn is_release(self, text: &str) -> bool {
        let is_early = match self {
            Self::Npm => text.contains('-'),
            Self::Pypi => matches(r"^[^+]*(a|b|rc|dev)\d", text),
        };
        self.is_version(text) && !is_early
    }

    pub(super) fn is_tag(self, text: &str) -> bool {
        match self {
            Self::Npm => matches(r"^[a-z][a-z-]+$", text),
            Self::Pypi => text == "latest",
        }
    }

    /// What stands between a name and a version.
    pub(super) fn separator(self) -> &'static str {
        match self {
            Self::Npm => "@",
            Self::Pypi => "==",
        }
    }

    /// A name with an exact version.
    pub(super) fn is_pin(self, text: &str) -> bool {
        text.rsplit_once(self.separator()).is_some_and(|(name, version)| self.is_name(name) && self.is_version(version))
    }
}

#[cfg(test)]
mod tests {
    use super::Registry::Pypi;

    #[test]
    fn versions_on_pypi_follow_pep_440() {
        for release in ["3", "2026.1", "1.2.3.4", "1!2.0", "1.0.post1", "1.0+cuda12"] {
            assert!(Pypi.is_release(release), "{release}");
        }
        for early in ["1.0a1", "1.0b2", "1.0rc1", "1.0.dev3", "1.0.post1.dev1"] {
            assert!(Pypi.is_version(early) && !Pypi.is_release(early), "{early}");
        }
        for other in ["", "1.*", ">=1", "1.0-beta.1", "../1", "1.0 --pre", "1.0\n"] {
            assert!(!Pypi.is_version(other), "{other}");
        }
    }
}
