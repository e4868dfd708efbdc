//! Filters over ids.

use wildmatch::WildMatch;

/// A prefix or glob over case ids.
#[derive(Clone, Debug)]
pub struct Filter {
    pub text: String,
    glob: Option<WildMatch>,
    is_prefix: bool,
}

impl Filter {
    pub fn new(text: &str) -> Self {
        let text = text.strip_suffix(".toml").unwrap_or(text);
        let glob = text.contains(['*', '?']).then(|| WildMatch::new(text));
        Self { text: text.to_owned(), is_prefix: glob.is_none(), glob }
    }

    /// One that is no prefix: it matches only what it names.
    pub fn exact(text: &str) -> Self {
        Self { is_prefix: false, ..Self::new(text) }
    }

    pub fn matches(&self, case: &str) -> bool {
        self.names(case) || (self.is_prefix && case.starts_with(&self.text))
    }

    /// Like `matches`, but a plain id stands only for that case, or for its file's variants.
    pub fn names(&self, case: &str) -> bool {
        let file = case.split_once('@').map_or(case, |(file, _)| file);
        [case, file].iter().any(|id| self.glob.as_ref().map_or(*id == self.text, |glob| glob.matches(id)))
    }

    /// Whether a case of this file can match, judged without reading the file.
    pub fn may_match_in(&self, file: &str) -> bool {
        file.starts_with(self.text.split(['*', '?', '@']).next().unwrap_or_default())
    }
}

/// With no filters at all, every case is admitted.
pub fn admits(filters: &[Filter], case: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| filter.matches(case))
}
